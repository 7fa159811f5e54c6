//! Plans a copy step as two passes over the tiles: each packs what it sends, and then each unpacks what it receives.
//!
//! So all reads come before all writes, no two threads touch one tile, and what is broadcast is packed once.

use super::runs::{Piece, Run};
use crate::job::Transfer;
use crate::layout::{Chip, Shard};
use crate::limits::MAX_COPY_PIECES;
use crate::tensor::Stretch;
use crate::threads::Pace;
use crate::{Error, Job, Result};

/// How many pieces are planned between two chances to cancel.
const PIECES_PER_POLL: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Exchange {
    /// For each tile.
    pub(crate) ports: Vec<Port>,
    /// For each copy of the step, the index of the tensor that it reads.
    pub(crate) sources: Vec<usize>,
    /// Of packing, and of unpacking.
    pub(crate) paces: [Pace; 2],
}

/// One tile's part in an exchange.
#[derive(Debug)]
pub(crate) struct Port {
    /// From the tile's addresses to offsets in its packet.
    pub(crate) sends: Vec<Run>,
    /// From offsets in the packets of tiles to its addresses.
    pub(crate) receives: Vec<Run>,
    /// The size of its packet.
    pub(crate) bytes_sent: u32,
    pub(crate) bytes_received: u32,
}

impl Exchange {
    /// `pieces` counts those of the whole job.
    pub(super) fn new(transfers: &[Transfer], job: &Job, chip: &Chip, pieces: &mut usize) -> Result<Self> {
        let mut cutter = Cutter { job, chip, pieces, incoming: vec![vec![]; job.tiles] };
        let sources = (0..).zip(transfers).map(|(position, transfer)| cutter.cut(position, transfer));
        let sources = sources.collect::<Result<_>>()?;

        let (mut incoming, mut outgoing) = (cutter.incoming, vec![vec![]; job.tiles]);
        for (tile, pieces) in incoming.iter_mut().enumerate() {
            job.check_cancelled()?;
            pieces.sort_by_key(|piece| piece.to);
            if let Some(pair) = pieces.windows(2).find(|pair| pair[0].to + pair[0].bytes > pair[1].to) {
                return Err(overlap([pair[0], pair[1]], tile, transfers, job, chip));
            }
            pieces.dedup_by(|next, last| {
                let follows =
                    (next.source, next.from, next.to) == (last.source, last.from + last.bytes, last.to + last.bytes);
                last.bytes += if follows { next.bytes } else { 0 };
                follows
            });
            pieces.iter().for_each(|&piece| outgoing[piece.source as usize].push(piece));
        }
        outgoing.iter_mut().for_each(pack);

        let port = |(mut receives, sends): (Vec<Piece>, &Vec<Piece>)| {
            job.check_cancelled()?;
            for piece in &mut receives {
                let packed = &outgoing[piece.source as usize];
                let within = packed[packed.partition_point(|each| each.from <= piece.from) - 1];
                piece.from = within.to + (piece.from - within.from);
            }
            let total = |pieces: &[Piece]| pieces.iter().map(|piece| piece.bytes).sum();
            Ok(Port {
                bytes_sent: total(sends),
                bytes_received: total(&receives),
                sends: runs(sends.clone()),
                receives: runs(receives),
            })
        };
        Ok(Self {
            ports: incoming.into_iter().zip(&outgoing).map(port).collect::<Result<_>>()?,
            sources,
            paces: Default::default(),
        })
    }
}

/// Turns what is read from one tile into disjoint pieces in address order, each with its offset in the packet.
fn pack(pieces: &mut Vec<Piece>) {
    pieces.sort_by_key(|piece| piece.from);
    pieces.dedup_by(|next, last| {
        let touches = next.from <= last.from + last.bytes;
        last.bytes = if touches { last.bytes.max(next.from + next.bytes - last.from) } else { last.bytes };
        touches
    });
    let mut end = 0;
    for piece in pieces {
        (piece.to, end) = (end, end + piece.bytes);
    }
}

/// The pieces of one copy from one tile tend to be evenly spaced.
fn runs(mut pieces: Vec<Piece>) -> Vec<Run> {
    pieces.sort_by_key(|piece| (piece.transfer, piece.source));
    Run::of(&pieces)
}

fn overlap(pieces: [Piece; 2], tile: usize, transfers: &[Transfer], job: &Job, chip: &Chip) -> Error {
    let [first, second] =
        [u32::min, u32::max].map(|pick| &transfers[pick(pieces[0].transfer, pieces[1].transfer) as usize].to);
    let Ok(tensor) = chip.tensor(second.tensor()) else { unreachable!("the copy has been cut") };
    let start = chip.mappings[tensor].on(tile).map_or(0, |shard| shard.elements.start);
    let (name, buffer) = &job.tensors[tensor];
    let element = buffer.form.coordinates(start + chip.region(tensor, tile).element_at(pieces[1].to) as usize);
    Error::input(format!("two copies of one step write `{name}{element}`"))
        .at(&second.site)
        .note(format!("`{}` overlaps `{}`", second.text, first.text))
}

/// Cuts copies at the edges of shards.
struct Cutter<'a> {
    job: &'a Job,
    chip: &'a Chip,
    pieces: &'a mut usize,
    /// For each tile, from the addresses of tiles to its own.
    incoming: Vec<Vec<Piece>>,
}

/// A copy's position in its step, and the indices of its tensors.
#[derive(Clone, Copy)]
struct Route {
    transfer: u32,
    from: usize,
    to: usize,
}

impl Cutter<'_> {
    /// Gives the index of the tensor that is read.
    fn cut(&mut self, position: u32, Transfer { from, to }: &Transfer) -> Result<usize> {
        let ((source, read), (target, written)) = (from.find(self.job, self.chip)?, to.find(self.job, self.chip)?);
        let [given, wanted] = [source, target].map(|tensor| self.job.tensors[tensor].1.form.dtype);
        let refusal = |why| {
            let (read, written) = (read.shape(), written.shape());
            let message = format!(
                "cannot copy `{}`, which is {given}{read:?}, to `{}`, which is {wanted}{written:?}",
                from.text, to.text
            );
            Error::input(message).at(&to.site).note(why)
        };
        if given != wanted {
            return Err(refusal("a copy does not convert"));
        }
        let stretches =
            read.stretches_to(&written).ok_or_else(|| refusal("the shapes must be equal, or broadcast as in NumPy"))?;
        let route = Route { transfer: position, from: source, to: target };
        stretches
            .into_iter()
            .try_for_each(|stretch| self.deliver(route, stretch))
            .map_err(|error| error.at(&to.site))?;
        Ok(source)
    }

    fn deliver(&mut self, route: Route, mut rest: Stretch) -> Result<()> {
        let mapping = &self.chip.mappings[route.to];
        if !mapping.is_sharded() {
            return mapping.shards.iter().try_for_each(|copy| self.fetch(route, rest, copy));
        }
        while rest.len > 0 {
            let shard = mapping.holding(rest.to);
            self.fetch(route, rest.take(shard.elements.end - rest.to), shard)?;
        }
        Ok(())
    }

    /// Adds the pieces of a stretch that lies within `target`. A tile reads its own copy of a tensor if it has one.
    fn fetch(&mut self, route: Route, mut rest: Stretch, target: &Shard) -> Result<()> {
        let (chip, mapping) = (self.chip, &self.chip.mappings[route.from]);
        let size = self.job.tensors[route.from].1.form.dtype.size();
        let address = |tensor, shard: &Shard, element: usize| {
            chip.region(tensor, shard.tile).address + ((element - shard.elements.start) * size) as u32
        };
        while rest.len > 0 {
            let own = mapping.on(target.tile).filter(|shard| shard.elements.contains(&rest.from));
            let source = own.unwrap_or_else(|| mapping.holding(rest.from));
            let Stretch { from, to, len } = rest.take(source.elements.end - rest.from);
            let (from, to) = (address(route.from, source, from), address(route.to, target, to));
            self.count_piece()?;
            self.incoming[target.tile].push(Piece {
                source: source.tile as u32,
                transfer: route.transfer,
                from,
                to,
                bytes: (len * size) as u32,
            });
        }
        Ok(())
    }

    fn count_piece(&mut self) -> Result<()> {
        *self.pieces += 1;
        if *self.pieces > MAX_COPY_PIECES {
            return Err(Error::input(format!(
                "the job's copies fall into too many pieces; the limit is {MAX_COPY_PIECES}"
            ))
            .note("a piece is a stretch that is contiguous both where it is read and where it is written"));
        }
        if self.pieces.is_multiple_of(PIECES_PER_POLL) { self.job.check_cancelled() } else { Ok(()) }
    }
}
