//! Packs a pass's lanes into vectors, working back from what it writes.
//!
//! Neighbours in memory become neighbours in a vector, and so do their operands, all the way to the loads. Which trip or
//! worker a lane belongs to plays no part.

use arrayvec::ArrayVec;
use ipujit_tile::{Context, Weights};

use super::arithmetic::Rules;
use super::code::{Address, Binary, Code, Instruction, Pointer, Table, Ternary, Unary, VECTOR_BYTES, Vector};
use super::finite::Evidence;
use super::scratch::Scratch;
use super::shuffle::Whence;
use crate::lanes::{Graph, Half, LaneOp, Uses, Word, tables};
use crate::plan::{Base, DICE, Output, Pass};
use crate::runtime::functions;

const LANES: usize = 8;

type Pack = ArrayVec<usize, LANES>;

struct Packer<'a> {
    graph: &'a Graph,
    rules: Rules,
    code: Code,
    evidence: Evidence,
    /// For each node, the vector that holds it and the position of its first half there.
    homes: Vec<Option<(Vector, u8)>>,
    /// Whether anything can see the node's bits, and not merely its value.
    observed: Vec<bool>,
    /// A bit for each stream that the pass writes.
    written: u8,
}

pub(super) fn pack(graph: &Graph, pass: &Pass, rules: Rules) -> Code {
    let Uses { needed, observed } = graph.uses(pass.outputs.iter().map(|output| output.value), false, rules.lazy_nans);
    let (code, evidence) = Default::default();
    let bit = |output: &Output| if let Base::Stream(stream) = output.base { 1 << stream } else { 0 };
    let written = pass.outputs.iter().fold(0, |all, output| all | bit(output));
    let mut packer = Packer { graph, rules, code, evidence, homes: vec![None; graph.len()], observed, written };
    packer.prepare_dots((0..graph.len()).filter(|&node| needed[node] && matches!(graph.op(node), LaneOp::Dot { .. })));
    // Narrow stores wait for each other, until they have a vector of lanes to compute.
    let (mut waiting, mut nodes) = (Vec::new(), Vec::new());
    let mut stores = stores(&pass.outputs).peekable();
    while let Some(store) = stores.next() {
        waiting.push(store);
        packer.note_missing(store.iter().map(|output| output.value), &mut nodes);
        if nodes.is_empty()
            || nodes.len() >= LANES
            || !stores.peek().is_some_and(|next| are_kin(next[0].base, store[0].base))
        {
            packer.compute(std::mem::take(&mut nodes));
            waiting.drain(..).for_each(|store| packer.store(store));
        }
    }
    packer.evidence.weigh(&mut packer.code);
    packer.code
}

/// Whether stores to the two are likely to want the same operations.
fn are_kin(one: Base, other: Base) -> bool {
    one == other || matches!((one, other), (Base::Context(_), Base::Context(_)))
}

/// Cuts the outputs into the widest stores that there are.
fn stores(outputs: &[Output]) -> impl Iterator<Item = &[Output]> {
    let runs = outputs.chunk_by(|one, next| one.base == next.base && one.offset + 2 == next.offset);
    runs.flat_map(|mut run| {
        std::iter::from_fn(move || run.split_off(..(1 << run.len().checked_ilog2()?).min(VECTOR_BYTES / 2)))
    })
}

fn address(base: Base, offset: i32) -> Address {
    match base {
        Base::Stream(stream) => Address { pointer: Pointer::Stream(stream), offset },
        Base::Context(worker) => {
            Address { pointer: Pointer::Context, offset: offset + i32::from(worker) * size_of::<Context>() as i32 }
        }
        Base::Dice => Address { pointer: Pointer::Stream(DICE as u8), offset },
        Base::Weights => Address { pointer: Pointer::Weights, offset },
    }
}

impl Packer<'_> {
    fn store(&mut self, outputs: &[Output]) {
        let value = self.vector(outputs.iter().map(|output| output.value));
        let (at, bytes) = (address(outputs[0].base, outputs[0].offset), 2 * outputs.len() as u8);
        self.code.add(Instruction::Store { at, bytes, value });
    }

    /// Converts the inputs of all dot products first. The way there is long, and the host cannot look so far ahead.
    fn prepare_dots(&mut self, dots: impl Iterator<Item = usize>) {
        let mut inputs: Vec<_> = dots.map(|node| self.graph.operands(node)).collect();
        inputs.dedup();
        for group in
            inputs.chunk_by(|one, next| one.len() == next.len()).flat_map(|alike| alike.chunks(LANES / alike[0].len()))
        {
            let mut missing = Vec::new();
            self.note_missing(group.iter().flatten().flatten().copied(), &mut missing);
            self.compute(missing);
            group.iter().flatten().for_each(|&input| _ = self.repeated_double(input));
        }
    }

    /// `input` as four doubles, if a vector holds it.
    fn repeated_double(&mut self, input: Word) -> Option<Vector> {
        let [Whence::Held(vector, at), _] = input.map(|half| self.whence(half)) else { return None };
        let lane = if at < 8 { vector } else { self.code.unary(Unary::HighLane, vector) };
        let doubles = self.code.unary(Unary::SinglesToDoubles, lane);
        Some(self.code.unary(Unary::RepeatQuad(at / 2 % 4), doubles))
    }

    fn note_missing(&self, halves: impl IntoIterator<Item = Half>, nodes: &mut Vec<usize>) {
        for half in halves {
            if let Half::Computed { node, .. } = half
                && self.homes[node].is_none()
                && !nodes.contains(&node)
            {
                nodes.push(node);
            }
        }
    }

    /// Computes `nodes`, and first whatever they need. A running sum makes that deep, so the stack is our own.
    fn compute(&mut self, nodes: Vec<usize>) {
        let mut stack = self.packs(nodes);
        while let Some(pack) = stack.last() {
            let (operands, mut missing) = (pack.iter().map(|&node| self.graph.operands(node)), Vec::new());
            let operands: ArrayVec<_, LANES> = operands.collect();
            if pack.iter().any(|&node| self.homes[node].is_none()) {
                // The inputs of dot products are converted together, and any other operands one position at a time.
                let is_dot = matches!(self.graph.op(pack[0]), LaneOp::Dot { .. });
                for position in 0..operands[0].len() {
                    if missing.is_empty() {
                        let words =
                            operands.iter().flat_map(|all| if is_dot { &all[..] } else { &all[position..=position] });
                        self.note_missing(words.flatten().copied(), &mut missing);
                    }
                }
                if missing.is_empty() {
                    self.emit(pack);
                }
            }
            if missing.is_empty() {
                stack.pop();
            }
            stack.extend(self.packs(missing));
        }
    }

    /// Groups nodes by their operation, with the first group last.
    fn packs(&self, nodes: Vec<usize>) -> Vec<Pack> {
        let mut packs: Vec<Pack> = Vec::new();
        for node in nodes {
            match packs.iter_mut().find(|pack| !pack.is_full() && self.graph.op(pack[0]) == self.graph.op(node)) {
                Some(pack) => pack.push(node),
                None => packs.push([node].into_iter().collect()),
            }
        }
        packs.reverse();
        packs
    }

    fn emit(&mut self, pack: &[usize]) {
        let (graph, op) = (self.graph, self.graph.op(pack[0]));
        let operand = |position: usize, halves: usize| {
            pack.iter().flat_map(move |&node| graph.operands(node)[position].into_iter().take(halves))
        };
        let mut is_seen = op.makes_nans() && pack.iter().any(|&node| self.observed[node]);
        let result = match op {
            LaneOp::Dot { terms } => {
                let mut quarters = pack.chunks(LANES / 2).map(|nodes| self.dots(nodes, terms.into()));
                let (low, high) = (quarters.next().expect("no pack is empty"), quarters.next());
                high.map_or(low, |high| self.code.binary(Binary::Join, low, high))
            }
            LaneOp::Gather { table, bytes, skip } => {
                self.look_up(Table::Guest(address(Base::Stream(table), skip.into())), bytes, operand(0, 1).collect())
            }
            LaneOp::Function(function) => {
                let x = self.vector(operand(0, 2));
                self.code.add(Instruction::Call {
                    function: functions::of(function) as usize,
                    lanes: pack.len() as u8,
                    x,
                })
            }
            LaneOp::LookUp(function) => {
                let table = tables::table(function, self.rules.nan_on_overflow).as_ptr() as usize;
                self.look_up(Table::Host(table), 2, operand(0, 1).collect())
            }
            _ => {
                let x = self.vector(operand(0, if op.takes_half() { 1 } else { 2 }));
                let y = self.vector(operand(1, 2));
                let cheaply = self
                    .rules
                    .assumes_finite
                    .then(|| self.evidence.lanes(&mut self.code, op, [x, y], pack.len()))
                    .flatten();
                is_seen &= cheaply.is_none();
                cheaply.unwrap_or_else(|| self.code.lanes(op, x, y, self.rules))
            }
        };
        let result = if is_seen { self.code.with_canonical_nans(result) } else { result };
        for (lane, &node) in (0..).zip(pack) {
            self.homes[node] = Some((result, if op.gives_half() { lane } else { 2 * lane }));
        }
    }

    /// Up to four dot products. The products are exact in f64, so fusing them into the sums changes nothing.
    fn dots(&mut self, nodes: &[usize], terms: usize) -> Vector {
        let mut sum = None;
        for term in 0..terms {
            let inputs: ArrayVec<_, 4> = nodes.iter().map(|&node| self.graph.operands(node)[term]).collect();
            let is_shared = inputs.iter().all(|&input| input == inputs[0]);
            let x = is_shared.then(|| self.repeated_double(inputs[0])).flatten().unwrap_or_else(|| {
                let singles = self.vector(inputs.into_iter().flatten());
                self.code.unary(Unary::SinglesToDoubles, singles)
            });
            let weight = |&node: &usize| {
                let (phase, unit) = self.graph.weights(node);
                let at = match terms {
                    4 => address(Base::Weights, Weights::wide_offset(phase.into(), term, unit.into()) as i32),
                    _ => Scratch::fp8_weight(self.rules.weight_format, phase.into(), term, unit.into()),
                };
                [0, 2, 4, 6].map(|byte| Whence::Memory(at.plus(byte)))
            };
            let weights = self.code.assemble(nodes.iter().flat_map(weight));
            sum = Some(match sum {
                None => self.code.binary(Binary::MulDoubles, x, weights),
                Some(sum) => self.code.ternary(Ternary::MulAddDoubles, sum, x, weights),
            });
        }
        self.code.unary(Unary::DoublesToSingles, sum.expect("there are terms"))
    }

    fn look_up(&mut self, table: Table, bytes: u8, indices: ArrayVec<Half, LANES>) -> Vector {
        // Indices are read straight from their stream, unless a store might come first.
        let in_stream = |&index: &Half| match self.whence(index) {
            Whence::Memory(at @ Address { pointer: Pointer::Stream(stream), .. })
                if self.written >> stream & 1 == 0 =>
            {
                Some(at)
            }
            _ => None,
        };
        let (places, staged) = match indices.iter().map(in_stream).collect::<Option<ArrayVec<_, LANES>>>() {
            Some(places) => (places, None),
            None => {
                let places =
                    (0..indices.len() as i32).map(|index| Address { pointer: Pointer::Scratch, offset: 2 * index });
                (places.collect(), Some(self.vector(indices)))
            }
        };
        let lane = |places: &[Address]| Instruction::LookUp {
            table,
            bytes,
            indices: places.iter().copied().collect(),
            staged,
        };
        let mut lanes = places.chunks(16 / usize::from(bytes)).map(|places| self.code.add(lane(places)));
        let (low, high) = (lanes.next().expect("no pack is empty"), lanes.next());
        high.map_or(low, |high| self.code.binary(Binary::Join, low, high))
    }

    fn vector(&mut self, halves: impl IntoIterator<Item = Half>) -> Vector {
        let places: ArrayVec<Whence, 16> = halves.into_iter().map(|half| self.whence(half)).collect();
        self.code.assemble(places)
    }

    fn whence(&self, half: Half) -> Whence {
        match half {
            Half::Constant(bits) => Whence::Constant(bits),
            Half::Loaded { load, lane } => {
                Whence::Memory(address(load.pointer.into(), load.offset + 2 * i32::from(lane)))
            }
            Half::Computed { node, lane } => {
                let (vector, first) = self.homes[node].expect("operands are computed first");
                Whence::Held(vector, first + lane)
            }
            Half::Held { .. } => unreachable!("a plan holds no vector"),
        }
    }
}
