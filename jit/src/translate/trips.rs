//! The trips of a counted loop that has no plan or is too short for one: one at a time, each access in its turn.

use std::ops::Range;

use cranelift_codegen::ir::types::{F32X4, I32};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ipujit_ir::{Induction, Loop, LoopKind, MReg, Place, StateSet, Walk};

use super::Translator;
use super::main_file::{MainFile, wrap_address};
use super::state::{Cost, State};
use super::streams::{Checker, Streams};
use super::transaction::Step;
use super::vectors::Gatherer;
use crate::emitter::Emitter;
use crate::lanes::Cells;
use crate::target::{Target, Treatment};

/// How the state that a body touches gets from one trip to the next.
struct Carried {
    /// Main registers that are block parameters. Inductions are not: they follow from the trip's number.
    main: Vec<MReg>,
    /// Blocks of cells that are block parameters.
    aux: Vec<Range<usize>>,
    /// Cells that calls use, and that therefore stay in the context.
    resident: Cells,
    reads: StateSet,
    writes: StateSet,
}

impl Carried {
    fn of(target: &Target, facts: &Loop) -> Self {
        let (mut reads, mut writes) = (StateSet::NONE, StateSet::NONE);
        let (mut live, mut resident) = (Cells::default(), Cells::default());
        let mut can_fault = target.variant.flags_matter;
        for index in facts.body.clone() {
            let effects = target.bundle(index).effects();
            live = Cells::from(effects.reads).minus(Cells::from(writes)).union(live);
            (reads, writes) = (reads | effects.reads, writes | effects.writes);
            match target.treatment(index) {
                Treatment::Meaning => resident = Cells::ALL,
                Treatment::Matrix => resident = Cells::ACCUMULATORS.union(resident),
                _ => {}
            }
        }
        // A cell that each trip writes before reading needs no carrying, unless a fault can show its old value.
        can_fault |= facts.streams.iter().any(|stream| !matches!(stream.walk, Walk::Strided(_)));
        let aux = Cells::from(writes).minus(resident).blocks();
        let aux = aux.filter(|block| can_fault || live.meets(block.clone().into())).collect();
        let is_induction = |register: MReg| {
            facts.kind == LoopKind::CountDown(register)
                || facts.inductions.iter().any(|induction| match induction.place {
                    Place::Register(moved) => moved == register,
                    Place::Slot(pair, _) => pair.low() == register || pair.high() == register,
                })
        };
        let main = writes.main_registers().filter(|&register| !is_induction(register)).collect();
        Self { main, aux, resident, reads, writes }
    }
}

/// A loop whose checks have been emitted.
struct Body<'b> {
    facts: &'b Loop,
    streams: Streams,
    carried: Carried,
    /// The state before the first trip.
    entry: State,
    /// What each induction moves by.
    strides: Vec<(Place, Value)>,
    trips: Value,
    cost: Cost,
}

/// The top of a trip.
struct Top {
    /// Trips left, this one included.
    left: Value,
    pointers: Vec<Value>,
    state: State,
}

impl Translator<'_> {
    /// Runs `trips` trips, at least one, for which there is fuel. It goes to `decline` before the first
    /// if a stream would leave memory. A `brnzdec` counts as taken every time.
    pub(super) fn trips(&mut self, mut state: State, facts: &Loop, trips: Value, decline: Block) -> State {
        let streams =
            Checker { emit: &mut self.emit, main: &mut state.main, trips, decline }.check(&self.target, facts);
        let body = self.prepare(state, facts, streams, trips);
        let first = self.arguments(&body, &mut body.entry.clone(), trips, body.streams.starts());
        let header = self.emit.block_for(&first);
        self.emit.jump(header, &first);
        self.each_trip(&body, header)
    }

    /// Reads all that the loop needs from the context.
    fn prepare<'b>(&mut self, mut entry: State, facts: &'b Loop, streams: Streams, trips: Value) -> Body<'b> {
        let (emit, carried) = (&mut self.emit, Carried::of(&self.target, facts));
        for register in (carried.reads | carried.writes).main_registers() {
            entry.main.read(emit, register);
        }
        let invariant = Cells::from(carried.reads).minus(carried.writes.into());
        entry.aux.hold(emit, &mut Gatherer::default(), invariant.minus(carried.resident));
        entry.aux.forget(carried.resident);
        let stride = |induction: &Induction| (induction.place, entry.main.evaluate(emit, &induction.stride));
        let mut strides: Vec<_> = facts.inductions.iter().map(stride).collect();
        let mut cost = self.cost(facts.body.clone());
        if let LoopKind::CountDown(counter) = facts.kind {
            strides.push((Place::Register(counter), self.emit.word(u32::MAX)));
            cost.stalls += self.taken_cost().stalls;
        }
        Body { facts, streams, carried, entry, strides, trips, cost }
    }

    fn each_trip(&mut self, body: &Body, header: Block) -> State {
        let parameters = self.emit.enter(header);
        let Top { left, pointers, mut state } = self.top(body, &parameters);
        let steps = self.steps(body, &pointers);
        self.run(&mut state, &steps);
        let left = self.emit.ins().iadd_imm_s(left, -1);
        let pointers = body.streams.advance(&mut self.emit, &pointers);
        let next = self.arguments(body, &mut state, left, pointers);
        self.emit.jump_if(left, header, &next);

        let mut after = self.after(body, body.trips);
        after.aux = state.aux;
        for &register in &body.carried.main {
            let value = state.main.read(&mut self.emit, register);
            after.main.write(&mut self.emit, register, value);
        }
        after
    }

    fn steps(&mut self, body: &Body, pointers: &[Value]) -> Vec<Step> {
        let proofs = body.streams.proofs(&mut self.emit, pointers);
        let step = |index| Step {
            index,
            proofs: [0, 1, 2].map(|access| proofs.get(&(index, access)).copied()),
            is_counted: true,
        };
        body.facts.body.clone().map(step).collect()
    }

    /// What a header's parameters are given: trips left, pointers, main registers, and blocks of cells.
    fn arguments(&mut self, body: &Body, state: &mut State, left: Value, pointers: Vec<Value>) -> Vec<Value> {
        let (emit, mut gatherer) = (&mut self.emit, Gatherer::default());
        state.aux.flush(emit, body.carried.resident);
        let mut arguments = [vec![left], pointers].concat();
        arguments.extend(body.carried.main.iter().map(|&register| state.main.read(emit, register)));
        for block in &body.carried.aux {
            let vector = gatherer.vector(emit, state.aux.get(block.clone()).as_flattened());
            arguments.push(emit.cast(F32X4, vector));
        }
        arguments
    }

    /// The inverse of [`Translator::arguments`].
    fn top(&mut self, body: &Body, parameters: &[Value]) -> Top {
        let (rest, vectors) = parameters.split_at(parameters.len() - body.carried.aux.len());
        let (rest, registers) = rest.split_at(rest.len() - body.carried.main.len());
        let (left, pointers) = (rest[0], rest[1..].to_vec());
        let done = self.emit.ins().isub(body.trips, left);
        let mut state = self.after(body, done);
        for (&register, &value) in body.carried.main.iter().zip(registers) {
            state.main.write(&mut self.emit, register, value);
        }
        state.aux.forget(body.carried.writes.into());
        for (block, &vector) in body.carried.aux.iter().zip(vectors) {
            state.aux.assign(block.clone(), vector.into());
        }
        Top { left, pointers, state }
    }

    /// The entry state with the counts and inductions of `done` trips later. Cranelift computes these only
    /// where they are used, which is mostly on the way out.
    fn after(&mut self, body: &Body, done: Value) -> State {
        let (emit, mut state) = (&mut self.emit, body.entry.clone());
        state.charge_times(emit, body.cost, done);
        if let Some((remaining, _)) = &mut state.repeat {
            *remaining = emit.ins().isub(*remaining, done);
        }
        let done = emit.ins().ireduce(I32, done);
        for &(place, stride) in &body.strides {
            let distance = emit.ins().imul(done, stride);
            advance(emit, &mut state.main, place, distance);
        }
        state
    }
}

fn advance(emit: &mut Emitter, main: &mut MainFile, place: Place, distance: Value) {
    match place {
        Place::Register(register) => {
            let start = main.read(emit, register);
            let moved = emit.ins().iadd(start, distance);
            main.write(emit, register, moved);
        }
        Place::Slot(pair, slot) => {
            let mut unpacked = main.read_pair(emit, pair);
            let moved = emit.ins().iadd(unpacked.addresses[usize::from(slot)], distance);
            unpacked.addresses[usize::from(slot)] = wrap_address(emit, moved);
            main.write_pair(pair, unpacked);
        }
    }
}
