//! Brings sixteen halves from wherever they are into one vector, in few instructions.

use std::array::from_fn;

use arrayvec::ArrayVec;

use super::code::{Address, Binary, Code, Pointer, Ternary, Unary, Vector};

/// Halves in a vector, and in each of its two lanes.
pub(super) const HALVES: usize = 16;
const LANE: usize = 8;

/// Where one half is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Whence {
    /// It does not matter what comes.
    Anywhere,
    Constant(u16),
    Memory(Address),
    /// At this position in a vector.
    Held(Vector, u8),
}

pub(super) type Wanted = [Whence; HALVES];

/// Sixteen bytes that one instruction can put into a lane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    Memory(Address, usize),
    Lane(Vector, bool),
}

/// A piece, and for each half of a lane its position there, if it comes from there.
type Share = (Piece, [Option<u8>; LANE]);

impl Code {
    /// A vector that starts with `halves`.
    pub(super) fn assemble(&mut self, halves: impl IntoIterator<Item = Whence>) -> Vector {
        let mut wanted = [Whence::Anywhere; HALVES];
        wanted.iter_mut().zip(halves).for_each(|(slot, half)| *slot = half);
        self.vector(&wanted)
    }

    fn vector(&mut self, wanted: &Wanted) -> Vector {
        let constants = only(wanted, |half| matches!(half, Whence::Constant(_)));
        let variable = only(wanted, |half| !matches!(half, Whence::Constant(_)));
        let bits = constants.map(|half| if let Whence::Constant(bits) = half { bits } else { 0 });
        if is_empty(&variable) {
            return self.constant(bits);
        }
        if is_empty(&constants) {
            return self.variable(wanted);
        }
        if wanted.chunks(2).all(|word| matches!(word, [Whence::Anywhere, Whence::Anywhere] | [_, Whence::Constant(0)]))
        {
            let halves = self.assemble(wanted.iter().step_by(2).copied());
            return self.unary(Unary::ZeroExtendHalves, halves);
        }
        let (others, bits) = (self.variable(&variable), self.constant(bits));
        self.merge((others, &variable), (bits, &constants))
    }

    fn variable(&mut self, wanted: &Wanted) -> Vector {
        let last = wanted.iter().rposition(|&half| half != Whence::Anywhere).unwrap_or(0);
        match run(wanted) {
            Some(Whence::Memory(at)) => return self.load(at, 2 * (last + 1).next_power_of_two()),
            Some(Whence::Held(vector, 0)) => return vector,
            _ => {}
        }
        if let Some(vector) =
            [1, 2, 4, 8].into_iter().filter(|&period| period <= last).find_map(|period| self.repeated(wanted, period))
        {
            return vector;
        }
        let loaded = only(wanted, |half| matches!(half, Whence::Memory(_)));
        let held = only(wanted, |half| matches!(half, Whence::Held(..)));
        if !is_empty(&loaded) && !is_empty(&held) {
            let (from_memory, from_vectors) = (self.variable(&loaded), self.variable(&held));
            return self.merge((from_memory, &loaded), (from_vectors, &held));
        }
        let [low, high] = [&wanted[..LANE], &wanted[LANE..]].map(shares);
        let pieces = low.len().max(high.len());
        let special = match is_empty(&loaded) {
            true => self.permuted(wanted, &low, &high),
            false if pieces > 1 && is_empty(&held) => self.transposed(wanted, pieces),
            false => None,
        };
        special.unwrap_or_else(|| self.piece_by_piece(wanted, &low, &high))
    }

    /// By a broadcast, if the halves repeat with this period.
    fn repeated(&mut self, wanted: &Wanted, period: usize) -> Option<Vector> {
        let mut pattern = [Whence::Anywhere; HALVES];
        for (position, &half) in wanted.iter().enumerate().filter(|(_, half)| **half != Whence::Anywhere) {
            let earlier = std::mem::replace(&mut pattern[position % period], half);
            if earlier != Whence::Anywhere && earlier != half {
                return None;
            }
        }
        if let Some(Whence::Memory(at)) = run(&pattern) {
            return Some(self.load_repeated(at, 2 * period));
        }
        let is_repeated = wanted.iter().filter(|&&half| half != Whence::Anywhere).count() > period;
        let once = is_repeated.then(|| self.variable(&pattern))?;
        Some(if period == LANE {
            self.binary(Binary::Join, once, once)
        } else {
            self.unary(Unary::Broadcast(2 * period as u8), once)
        })
    }

    /// By one instruction that crosses lanes, if whole words come from one vector and need that.
    fn permuted(&mut self, wanted: &Wanted, low: &[Share], high: &[Share]) -> Option<Vector> {
        let Piece::Lane(vector, _) = low.iter().chain(high).next()?.0 else { return None };
        let lies = |shares: &[Share], lane| shares.iter().all(|share| share.0 == Piece::Lane(vector, lane));
        let is_one_vector =
            low.iter().chain(high).all(|share| matches!(share.0, Piece::Lane(from, _) if from == vector));
        if !is_one_vector || (lies(low, false) && lies(high, true)) {
            return None;
        }
        let positions = wanted.map(|half| if let Whence::Held(_, position) = half { Some(position) } else { None });
        if high.is_empty() && coarsen(&positions, LANE).is_some() {
            return Some(self.unary(Unary::HighLane, vector));
        }
        if let Some(quads) = coarsen(&positions, 4) {
            return Some(self.unary(Unary::PermuteQuads(selector(&quads)), vector));
        }
        let words = coarsen(&positions, 2)?;
        let indices = self.constant(from_fn::<u32, 8, _>(|word| words[word].unwrap_or(0).into()));
        Some(self.binary(Binary::PermuteWords, indices, vector))
    }

    /// By a tree of interleaves, if each element comes from another place in memory. The tree works on whole rows, so
    /// the vectors that want the neighbouring columns share most of it.
    fn transposed(&mut self, wanted: &Wanted, pieces: usize) -> Option<Vector> {
        let starts = |halves: usize| {
            let start = |element: &[Whence]| match run(element) {
                Some(Whence::Memory(at)) => Some(Some(at)),
                _ => is_empty(element).then_some(None),
            };
            wanted.chunks(halves).map(start).collect::<Option<ArrayVec<_, HALVES>>>()
        };
        let (halves, starts) = [4, 2, 1].into_iter().find_map(|halves| Some((halves, starts(halves)?)))?;
        let (low, high) = starts.split_at(starts.len() / 2);
        if 2 * pieces < low.len() {
            return None;
        }
        // Outside a stream a wide load might wait for narrower stores, or leave the object.
        let first = starts.iter().flatten().next()?;
        let in_streams = starts.iter().flatten().all(|at| matches!(at.pointer, Pointer::Stream(_)));
        let (mut column, bytes) =
            if in_streams { (first.offset.rem_euclid(16) as usize / (2 * halves), 16) } else { (0, 2 * halves) };
        let piece = |at: &Option<Address>| at.map(|at| Piece::Memory(at.plus(-((2 * halves * column) as i32)), bytes));
        let pieces: ArrayVec<_, LANE> = low.iter().map(piece).zip(high.iter().map(piece)).collect();
        let mut rows: ArrayVec<_, LANE> = pieces.into_iter().map(|(low, high)| self.joined(low, high)).collect();
        let mut bytes = 2 * halves as u8;
        while rows.len() > 1 {
            let (half, op) = (rows.len() / 2, Binary::Interleave { bytes, high: column >= rows.len() / 2 });
            let interleave =
                |pair: &[Option<Vector>]| Some(self.binary(op, pair[0].or(pair[1])?, pair[1].or(pair[0])?));
            (rows, column, bytes) = (rows.chunks(2).map(interleave).collect(), column % half, 2 * bytes);
        }
        rows[0]
    }

    /// The general way: a shuffle within lanes for each pair of pieces, and blends.
    fn piece_by_piece(&mut self, wanted: &Wanted, low: &[Share], high: &[Share]) -> Vector {
        let mut so_far: Option<(Vector, Wanted)> = None;
        for pair in 0..low.len().max(high.len()) {
            let lanes = [low.get(pair), high.get(pair)];
            let source = self.joined(lanes[0].map(|share| share.0), lanes[1].map(|share| share.0));
            let positions = from_fn(|half| lanes[half / LANE].and_then(|share| share.1[half % LANE]));
            let vector = self.shuffled(source.expect("a pair has a piece"), &positions);
            let filled = from_fn(|half| positions[half].map_or(Whence::Anywhere, |_| wanted[half]));
            so_far = Some(match so_far {
                None => (vector, filled),
                Some((earlier, had)) => {
                    let both = from_fn(|half| positions[half].map_or(had[half], |_| wanted[half]));
                    (self.merge((earlier, &had), (vector, &filled)), both)
                }
            });
        }
        so_far.expect("some half is wanted").0
    }

    fn joined(&mut self, low: Option<Piece>, high: Option<Piece>) -> Option<Vector> {
        let mut lowered = |piece| match piece {
            Piece::Memory(at, bytes) => self.load(at, bytes),
            Piece::Lane(vector, false) => vector,
            Piece::Lane(vector, true) => self.unary(Unary::HighLane, vector),
        };
        Some(match (low, high) {
            (low, None) => lowered(low?),
            (None, Some(Piece::Lane(vector, true))) => vector,
            (Some(Piece::Lane(x, false)), Some(Piece::Lane(y, true))) if x == y => x,
            (Some(Piece::Lane(x, upper)), Some(Piece::Lane(y, true))) => {
                self.binary(Binary::PermuteLanes(0x30 | u8::from(upper)), x, y)
            }
            (Some(Piece::Memory(x, 16)), Some(Piece::Memory(y, 16))) if y == x.plus(16) => self.load(x, 32),
            (low, Some(high))
                if let Piece::Memory(at, bytes) = high
                    && low.is_none_or(|low| low == high) =>
            {
                self.load_repeated(at, bytes)
            }
            (low, Some(high)) => {
                let (low, high) = (lowered(low.unwrap_or(high)), lowered(high));
                self.binary(Binary::Join, low, high)
            }
        })
    }

    /// Each half from its position within the same lane of `source`.
    fn shuffled(&mut self, source: Vector, positions: &[Option<u8>; HALVES]) -> Vector {
        if (0..).zip(positions).all(|(half, position)| position.is_none_or(|position| position == half % LANE as u8)) {
            return source;
        }
        if let Some(words) = coarsen(positions, 2)
            && (0..4).all(|word| words[word].zip(words[word + 4]).is_none_or(|(low, high)| low == high))
        {
            let words: [_; 4] = from_fn(|word| words[word].or(words[word + 4]));
            return self.unary(Unary::ShuffleWords(selector(&words)), source);
        }
        let bytes = self.constant(from_fn::<u8, 32, _>(|byte| 2 * positions[byte / 2].unwrap_or(0) + byte as u8 % 2));
        self.binary(Binary::ShuffleBytes, source, bytes)
    }

    /// Two vectors as one, where each gives the halves that it lists.
    fn merge(&mut self, (x, of_x): (Vector, &Wanted), (y, of_y): (Vector, &Wanted)) -> Vector {
        let has = |halves: &Wanted, word: usize| !is_empty(&halves[2 * word..][..2]);
        if (0..8).all(|word| !(has(of_x, word) && has(of_y, word))) {
            return self.binary(Binary::BlendWords((0..8).map(|word| u8::from(has(of_y, word)) << word).sum()), x, y);
        }
        let mask = self.constant(of_y.map(|half| if half == Whence::Anywhere { 0 } else { u16::MAX }));
        self.ternary(Ternary::SelectBytes, mask, x, y)
    }
}

fn only(wanted: &Wanted, keep: impl Fn(Whence) -> bool) -> Wanted {
    wanted.map(|half| if keep(half) { half } else { Whence::Anywhere })
}

fn is_empty(halves: &[Whence]) -> bool {
    halves.iter().all(|&half| half == Whence::Anywhere)
}

/// Where the first half is, if the others follow it. Only a stream may be read before the first that matters.
fn run(halves: &[Whence]) -> Option<Whence> {
    let start = |(position, half): (usize, &Whence)| match *half {
        Whence::Memory(at) if halves[0] != Whence::Anywhere || matches!(at.pointer, Pointer::Stream(_)) => {
            Some(Whence::Memory(at.plus(-2 * position as i32)))
        }
        Whence::Held(vector, at) => Some(Whence::Held(vector, at.checked_sub(position as u8)?)),
        _ => None,
    };
    let mut starts = halves.iter().enumerate().filter(|(_, half)| **half != Whence::Anywhere).map(start);
    let first = starts.next()??;
    starts.all(|start| start == Some(first)).then_some(first)
}

/// The fewest pieces that hold the halves of one lane.
fn shares(lane: &[Whence]) -> ArrayVec<Share, LANE> {
    let mut order: ArrayVec<usize, LANE> = (0..LANE).collect();
    order.sort_by_key(|&half| if let Whence::Memory(at) = lane[half] { Some(at) } else { None });
    let mut shares = ArrayVec::<Share, LANE>::new();
    for half in order {
        let position_in = |piece| match (lane[half], piece) {
            (Whence::Memory(at), Piece::Memory(start, _)) if at.pointer == start.pointer => {
                Some((at.offset - start.offset) / 2)
            }
            (Whence::Held(vector, at), Piece::Lane(from, upper)) if vector == from => {
                Some(i32::from(at) - 8 * i32::from(upper))
            }
            _ => None,
        };
        let fits = |share: &Share| position_in(share.0).filter(|position| (0..8).contains(position));
        if !shares.iter().any(|share| fits(share).is_some()) {
            match lane[half] {
                Whence::Memory(at) => shares.push((Piece::Memory(at, 2), [None; LANE])),
                Whence::Held(vector, at) => shares.push((Piece::Lane(vector, at >= 8), [None; LANE])),
                Whence::Anywhere | Whence::Constant(_) => continue,
            }
        }
        let (position, share) =
            shares.iter_mut().find_map(|share| Some((fits(share)?, share))).expect("it has just been added");
        share.1[half] = Some(position as u8);
        if let Piece::Memory(_, bytes) = &mut share.0 {
            *bytes = (2 * position as usize + 2).next_power_of_two().max(*bytes);
        }
    }
    shares
}

/// The positions of halves as positions of elements of `halves`, if each element moves whole.
fn coarsen(positions: &[Option<u8>; HALVES], halves: usize) -> Option<ArrayVec<Option<u8>, HALVES>> {
    let element = |element: &[Option<u8>]| {
        let mut starts = (0..).zip(element).filter_map(|(half, position)| Some(position.as_ref()?.checked_sub(half)));
        let Some(first) = starts.next() else { return Some(None) };
        let start = first.filter(|start| usize::from(*start) % halves == 0 && starts.all(|other| other == first))?;
        Some(Some(start / halves as u8))
    };
    positions.chunks(halves).map(element).collect()
}

/// Four positions, in two bits each.
fn selector(positions: &[Option<u8>]) -> u8 {
    (0..4).map(|index| positions[index].unwrap_or(0) << (2 * index)).sum()
}
