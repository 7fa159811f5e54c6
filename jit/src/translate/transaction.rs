//! Compiles a run of bundles so that it happens wholly or not at all.
//!
//! Every check comes before the first change to memory or to the context. So a failed check needs only the
//! state from before the first bundle, and the interpreter runs the bundles again from there.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, SourceLoc, StackSlotData, StackSlotKind, Value};
use ipujit_ir::{AuxOp, Format, MatrixStep};

use super::journal::Notes;
use super::memory::{Proof, Store};
use super::random::Generator;
use super::state::{Cost, State};
use super::vectors::{Arithmetic, Gatherer, Schedule, Specials};
use super::{Translator, cut};
use crate::Optimisation;
use crate::emitter::CHECKED;
use crate::host::float_mode;
use crate::lanes::{Cells, Graph, Half, Load, Lowering, Word, draws};
use crate::runtime::{self, Exit, Frame, matrix};
use crate::target::Treatment;

/// One execution of a bundle.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) index: usize,
    /// For each access, what has been checked already.
    pub(super) proofs: [Option<Proof>; 3],
    /// Inside a counted loop, where a `brnzdec` is taken.
    pub(super) is_counted: bool,
}

/// A transaction that is being compiled.
pub(super) struct Transaction<'t, 'a> {
    pub(super) translator: &'t mut Translator<'a>,
    pub(super) state: &'t mut State,
    pub(super) gatherer: Gatherer,
    pub(super) stores: Vec<Store>,
    pub(super) notes: Option<Notes>,
    /// The state and the bundle from which the interpreter takes over if a check fails.
    before: (State, usize),
    /// The block that declines, once a check has needed it.
    decline: Option<Block>,
    graph: Graph,
    generator: Generator,
    batch: Vec<(MatrixStep, [Vec<Word>; 2])>,
    /// Where the matrix routine finds its batch.
    slots: Option<Value>,
    meaning: Option<&'a AuxOp>,
}

impl Translator<'_> {
    /// Compiles `steps`, all but the branching of any control operation, and declines where a check fails.
    pub(super) fn run(&mut self, state: &mut State, steps: &[Step]) {
        let bundles: Vec<usize> = steps.iter().map(|step| step.index).collect();
        for range in cut::transactions(&self.target, &bundles) {
            self.transact(state, &steps[range]);
        }
    }

    /// Compiles steps that [`cut::transactions`] keeps together.
    fn transact(&mut self, state: &mut State, steps: &[Step]) {
        let (before, notes) =
            ((state.clone(), steps[0].index), self.cursors.map(|cursors| Notes::new(cursors, state.fuel)));
        let cost = self.cost(steps.iter().map(|step| step.index));
        let matrix_steps = steps.iter().filter(|step| self.target.treatment(step.index) == Treatment::Matrix).count();
        let slots = (matrix_steps > 0).then(|| {
            state.aux.flush(&mut self.emit, Cells::ACCUMULATORS);
            state.aux.forget(Cells::ACCUMULATORS);
            let size = (matrix_steps * size_of::<matrix::Slot>()) as u32;
            let slot =
                self.emit.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4));
            self.emit.ins().stack_addr(I64, slot, 0)
        });
        let mut transaction = Transaction {
            translator: self,
            state,
            gatherer: Gatherer::default(),
            stores: Vec::new(),
            notes,
            before,
            decline: None,
            graph: Graph::default(),
            generator: Generator::default(),
            batch: Vec::new(),
            slots,
            meaning: None,
        };
        steps.iter().for_each(|step| transaction.trace(step));
        transaction.commit();
        state.charge(&mut self.emit, cost);
    }

    pub(super) fn cost(&self, bundles: impl Iterator<Item = usize>) -> Cost {
        let stalls = bundles.map(|index| self.target.code.stalls(index as u32, self.target.variant.mode) as i64);
        stalls.fold(Cost::default(), |cost, stalls| Cost { steps: cost.steps + 1, stalls: cost.stalls + stalls })
    }
}

impl Transaction<'_, '_> {
    /// Gives up the transaction if `condition` holds.
    pub(super) fn fail_if(&mut self, condition: Value) {
        let (state, index) = &self.before;
        let block = *self.decline.get_or_insert_with(|| self.translator.exit(state, *index, Exit::Decline));
        self.translator.emit.jump_if(condition, block, &[]);
    }

    /// The main lane reads, the auxiliary lane reads and writes, and the main lane's loads land last.
    fn trace(&mut self, step: &Step) {
        let target = self.translator.target;
        let bundle = target.bundle(step.index);
        let treatment = target.treatment(step.index);
        self.translator.emit.builder.set_srcloc(SourceLoc::new(bundle.address()));
        if treatment == Treatment::Meaning {
            self.state.aux.flush(&mut self.translator.emit, Cells::ALL);
        }
        let loads = self.main_lane(bundle.main_op(), step);
        self.graph.begin_bundle(step.index);
        let draws = treatment != Treatment::Meaning && draws(bundle.aux_op(), target.variant.stochastic);
        let dice = draws.then(|| self.generator.draw(&mut self.translator.emit));
        let mut lowering = Lowering { graph: &mut self.graph, file: &mut self.state.aux, dice, mode: None };
        match (treatment, bundle.aux_op(), self.slots) {
            (Treatment::Meaning, op, _) => {
                self.meaning = Some(op);
                self.state.aux.forget(Cells::ALL);
            }
            (Treatment::Matrix, &AuxOp::Matrix { step, dst, x, partials }, Some(pointer)) => {
                let offset = matrix::Slot::offsets(self.batch.len()).partials;
                self.batch.push((step, lowering.matrix_operands(step, x, partials)));
                lowering.matrix_results(step, dst, Load { pointer: pointer.into(), offset, width: 16 });
            }
            (_, op, _) => lowering.lower(op),
        }
        for (registers, load) in loads {
            self.state.aux.write(registers, &load);
        }
        if let Some(notes) = &mut self.notes {
            notes.turns += self.translator.cost(step.index..step.index + 1).turns();
        }
    }

    fn commit(mut self) {
        let target = self.translator.target;
        let specials = if target.variant.flags_matter { Specials::Refuse } else { Specials::Repair };
        let arithmetic = |specials| Arithmetic::new(specials, target.variant.nan_on_overflow);
        let graph = std::mem::take(&mut self.graph);
        let mut schedule = Schedule::new(&graph, self.roots(), specials, target.options);

        let mut early = arithmetic(specials);
        schedule.emit(&mut self.translator.emit, &mut self.gatherer, &mut early, self.slots);
        if let Some(failure) = early.failure(&mut self.translator.emit) {
            self.fail_if(failure);
        }
        if let Some(slots) = self.slots {
            // The routine changes the accumulators, so nothing after it may decline.
            self.call_matrix(slots);
            schedule.emit(&mut self.translator.emit, &mut self.gatherer, &mut arithmetic(Specials::Repair), None);
        }
        let stores = self.gather_stores();
        self.state.aux.hold(&mut self.translator.emit, &mut self.gatherer, Cells::default());
        if let Some(op) = self.meaning {
            self.call_meaning(op);
        }
        self.generator.commit(&mut self.translator.emit);
        self.notes.into_iter().for_each(|notes| notes.commit(&mut self.translator.emit));
        for (value, pointer) in stores {
            self.translator.emit.ins().store(CHECKED, value, pointer.base, pointer.offset);
        }
    }

    /// All that must be computed.
    fn roots(&self) -> impl Iterator<Item = Half> {
        let operands = self.batch.iter().flat_map(|(_, operands)| operands).flatten().flatten().copied();
        self.stores.iter().flat_map(Store::halves).copied().chain(operands).chain(self.state.aux.halves())
    }

    fn call_meaning(&mut self, op: &AuxOp) {
        let op = self.translator.emit.long(std::ptr::from_ref(op) as i64);
        self.call(runtime::run_meaning as *const (), &[op]);
    }

    fn call_matrix(&mut self, slots: Value) {
        let Translator { emit, target, .. } = &mut *self.translator;
        for (position, (step, [input, partials])) in self.batch.iter().enumerate() {
            let offsets = matrix::Slot::offsets(position);
            let fields = [
                (self.gatherer.piece(emit, input.as_flattened()), offsets.input),
                (self.gatherer.piece(emit, partials.as_flattened()), offsets.partials),
                (emit.word(step.phase.into()), offsets.phase),
            ];
            for (value, offset) in fields {
                emit.ins().store(CHECKED, value, slots, offset);
            }
        }
        let step = self.batch[0].0;
        let is_wide = target.features.wide_vectors && target.options.has(Optimisation::WideVectors);
        let narrows = self.batch.iter().any(|(step, _)| step.result == Format::F16);
        let must_fit = emit.word((narrows && target.variant.flags_matter).into());
        let arguments = [slots, emit.long(self.batch.len() as i64), emit.word(step.engines.into()), must_fit];
        self.call(matrix::routine(step, is_wide), &arguments);
    }

    /// Calls a routine that either changes the context or asks to fail. So it must be the last check.
    fn call(&mut self, routine: *const (), arguments: &[Value]) {
        let emit = &mut self.translator.emit;
        let (address, frame) = (emit.long(routine as i64), emit.frame);
        emit.ins().store(CHECKED, address, frame, offset_of!(Frame, routine) as i32);
        let failed = emit.call(float_mode::way_to(routine), &[&[emit.frame, emit.context], arguments].concat(), I32);
        self.fail_if(failed);
    }
}
