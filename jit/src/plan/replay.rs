//! Runs trips of a plan on symbols, which gives the graph of lanes that they compute.

use std::mem::offset_of;

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{BitOp, IntOp, MReg, MainOp, Operand, Pattern, Transfer};
use ipujit_tile::Context;
use rustc_hash::FxHashMap;

use super::{Action, Body, DRAW_BYTES, DRAWS_IN_A_ROW, MOST_POINTERS, MainAction, Move};
use crate::lanes::{AuxFile, Graph, Half, Handle, LaneOp, Load, Lowering, Word, constant};

/// What an address in a kernel counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Base {
    /// The start of a stream, for the first worker and the first trip of the replay.
    Stream(u8),
    /// The context of this worker, counted from the first.
    Context(u8),
    /// The random bits of the first worker and the first trip.
    Dice,
    Weights,
}

impl From<Base> for Handle {
    fn from(base: Base) -> Self {
        match base {
            Base::Stream(stream) => Self(stream.into()),
            Base::Context(worker) => Self(MOST_POINTERS as u32 + u32::from(worker)),
            Base::Dice => Self((MOST_POINTERS + WORKERS) as u32),
            Base::Weights => Self::WEIGHTS,
        }
    }
}

impl From<Handle> for Base {
    fn from(Handle(number): Handle) -> Self {
        match number.checked_sub(MOST_POINTERS as u32) {
            None => Self::Stream(number as u8),
            Some(worker) if worker < WORKERS as u32 => Self::Context(worker as u8),
            Some(next) if next == WORKERS as u32 => Self::Dice,
            Some(_) => Self::Weights,
        }
    }
}

/// Sixteen bits to be written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub(crate) base: Base,
    pub(crate) offset: i32,
    pub(crate) value: Half,
}

/// One worker, some trips into a loop.
pub(super) struct Replay<'a> {
    body: &'a Body,
    worker: u8,
    /// For each stream, how far each worker is from the one before.
    spacing: &'a [i32],
    pub(super) trips: i32,
    draws: usize,
    main: [Word; 16],
    aux: AuxFile,
    memory: FxHashMap<(Base, i32), Half>,
    /// All stores so far, in order.
    pub(super) stores: Vec<Output>,
    /// Whether a load has met one of them.
    pub(super) has_reloaded: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn new(body: &'a Body, worker: u8, spacing: &'a [i32]) -> Self {
        let pointer = Base::Context(worker).into();
        let main = std::array::from_fn(|index| match MReg(index as u8) {
            register if register.is_zero() => constant(0),
            register => Load { pointer, offset: home(register), width: 4 }.word(0),
        });
        let (aux, memory) = (AuxFile::new(pointer), FxHashMap::default());
        Self { body, worker, spacing, trips: 0, draws: 0, main, aux, memory, stores: Vec::new(), has_reloaded: false }
    }

    pub(super) fn trip(&mut self, graph: &mut Graph) {
        self.body.actions.iter().for_each(|action| self.act(graph, action));
        self.trips += 1;
    }

    /// The wanted registers and accumulators that the trips so far have written.
    pub(super) fn state(&self) -> Vec<Output> {
        let wanted = self.body.wanted;
        let main = self
            .body
            .data
            .iter()
            .filter(|&&register| wanted.contains(register))
            .map(|&register| (home(register), self.main[register.index()]));
        let base = Base::Context(self.worker);
        let halves = |(offset, word): (i32, Word)| {
            [0, 1].map(|half| Output { base, offset: offset + 2 * half, value: word[half as usize] })
        };
        main.chain(self.aux.changes(wanted.into())).flat_map(halves).collect()
    }

    /// Both lanes read before either writes, and loads see memory as it was.
    fn act(&mut self, graph: &mut Graph, action: &Action) {
        let mut loads = Vec::new();
        match &action.main {
            MainAction::Compute(op) => self.compute(graph, op),
            MainAction::Move(moves) => {
                let (stores, reads): (Vec<&Move>, Vec<_>) = moves.iter().partition(|each| each.transfer.is_store());
                loads.extend(reads.into_iter().map(|load| (load.transfer, self.load(graph, load))));
                stores.into_iter().for_each(|store| self.store(store));
            }
        }
        let dice = action.draws.then(|| self.draw());
        Lowering { graph, file: &mut self.aux, dice, mode: action.mode }.lower(&action.aux);
        for (transfer, halves) in loads {
            match (transfer, &halves[..]) {
                (Transfer::LoadAux(dst), _) => self.aux.write(dst, &halves),
                (Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst), &[low, high]) => self.set(dst, [low, high]),
                (Transfer::LoadMain(dst), _) => self.set(dst, [halves[0], Half::Constant(0)]),
                (Transfer::LoadMainSigned(dst), _) => {
                    let at_top = [Half::Constant(0), halves[0]];
                    self.set(dst, graph.apply(LaneOp::Int(IntOp::ShiftRightSigned), at_top, constant(16)));
                }
                (Transfer::StoreMain(_) | Transfer::StoreAux(_), _) => unreachable!("stores were set apart"),
            }
        }
    }

    fn draw(&mut self) -> [Half; 8] {
        let offset = (DRAW_BYTES * (usize::from(self.worker) + self.draws * DRAWS_IN_A_ROW)) as i32;
        self.draws += 1;
        let load = Load { pointer: Base::Dice.into(), offset, width: DRAW_BYTES as u8 };
        std::array::from_fn(|lane| Half::Loaded { load, lane: lane as u8 })
    }

    fn place(&self, access: usize) -> (u8, i32) {
        let (stream, offset) = self.body.places[access];
        let apart = self.spacing.get(stream).map_or(0, |spacing| spacing * i32::from(self.worker));
        (stream as u8, offset + self.trips * self.body.streams[stream].start.stride + apart)
    }

    fn load(&mut self, graph: &mut Graph, &Move { width, access, offset: gathered, .. }: &Move) -> Vec<Half> {
        let (stream, offset) = self.place(access);
        if let Some((register, high)) = gathered {
            let at = [self.main[register.index()][usize::from(high)], Half::Constant(0)];
            let part = |skip| graph.apply(LaneOp::Gather { table: stream, bytes: width.min(4), skip }, at, constant(0));
            return (0..width).step_by(4).flat_map(part).take(usize::from(width / 2)).collect();
        }
        let base = Base::Stream(stream);
        let half = |offset| {
            let stored = self.memory.get(&(base, offset)).copied();
            self.has_reloaded |= stored.is_some();
            stored.unwrap_or(Half::Loaded { load: Load { pointer: base.into(), offset, width: 2 }, lane: 0 })
        };
        (offset..offset + i32::from(width)).step_by(2).map(half).collect()
    }

    fn store(&mut self, &Move { transfer, width, access, .. }: &Move) {
        let halves = match transfer {
            Transfer::StoreMain(source) => self.main[source.index()].to_vec(),
            Transfer::StoreAux(source) => self.aux.read(source).into_flattened(),
            _ => unreachable!("loads were set apart"),
        };
        let (stream, start) = self.place(access);
        for (offset, value) in (start..start + i32::from(width)).step_by(2).zip(halves) {
            if self.body.streams[usize::from(stream)].reads.is_some() {
                self.memory.insert((Base::Stream(stream), offset), value);
            }
            self.stores.push(Output { base: Base::Stream(stream), offset, value });
        }
    }

    fn compute(&mut self, graph: &mut Graph, op: &MainOp) {
        let get = |register: MReg| self.main[register.index()];
        let operand = |operand| match operand {
            Operand::Register(register) => get(register),
            Operand::Constant(bits) => constant(bits),
        };
        let (dst, value) = match *op {
            MainOp::Int { op: IntOp::Or, dst, x, y } => {
                (dst, graph.apply(LaneOp::Bits(BitOp::Or), operand(x), operand(y)))
            }
            MainOp::Int { op, dst, x, y } => (dst, graph.apply(LaneOp::Int(op), operand(x), operand(y))),
            MainOp::Permute { pattern: Pattern::Halves(lanes), dst, x, y } => {
                (dst, lanes.map(|lane| [get(x), get(y)].as_flattened()[usize::from(lane)]))
            }
            MainOp::Permute { pattern: Pattern::Bytes(lanes), dst, x, y } => {
                (dst, graph.pick_bytes(lanes, [get(x), get(y)]))
            }
            MainOp::MoveIf { dst, test, x } => {
                let is_zero = graph.apply(LaneOp::Int(IntOp::Equal), get(test), constant(0));
                let mask = graph.apply(LaneOp::Int(IntOp::Sub), is_zero, constant(1));
                let taken = graph.apply(LaneOp::Bits(BitOp::And), get(x), mask);
                let kept = graph.apply(LaneOp::Bits(BitOp::AndNot), get(dst), mask);
                (dst, graph.apply(LaneOp::Bits(BitOp::Or), taken, kept))
            }
            MainOp::FromAux { dst, x } => (dst, self.aux.read(x)[0]),
            MainOp::Nop => return,
            _ => unreachable!("flattening leaves {op:?} to no lane"),
        };
        self.set(dst, value);
    }

    fn set(&mut self, register: MReg, value: Word) {
        if register.is_writable() {
            self.main[register.index()] = value;
        }
    }
}

fn home(register: MReg) -> i32 {
    (offset_of!(Context, m) + 4 * register.index()) as i32
}
