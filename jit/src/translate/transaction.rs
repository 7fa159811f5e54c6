//! Compiles a run of bundles so that it happens wholly or not at all.
//!
//! Every check comes before the first change to memory or to the context. So a failed check needs only the
//! state from before the first bundle, and something else runs the bundles again from there.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, SourceLoc, StackSlotData, StackSlotKind, Value};
use ipujit_ir::{AuxOp, Format, MatrixStep};

use super::memory::{Proof, Store};
use super::random::Generator;
use super::state::{Cost, State};
use super::{Translator, plan};
use crate::Optimisation;
use crate::emitter::CHECKED;
use crate::lanes::{Arithmetic, Cells, Gatherer, Graph, Half, Load, Lowering, Schedule, Specials, Word, draws};
use crate::runtime::{self, Exit, matrix};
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

/// Where a failed check goes.
pub(super) enum Fallback {
    /// To the interpreter, with this state and bundle.
    Decline(Box<State>, usize),
    /// To a block that leads to the ordered loop.
    Ordered(Block),
}

/// A transaction that is being compiled.
pub(super) struct Transaction<'t, 'a> {
    pub(super) translator: &'t mut Translator<'a>,
    pub(super) state: &'t mut State,
    pub(super) gatherer: Gatherer,
    pub(super) stores: Vec<Store>,
    /// Whether the loop has made sure that no load reads what a waiting store writes.
    pub(super) is_independent: bool,
    fallback: Fallback,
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
        for range in plan::transactions(&self.target, &bundles, false) {
            let fallback = Fallback::Decline(Box::new(state.clone()), bundles[range.start]);
            self.transact(state, &steps[range], fallback);
        }
    }

    /// Compiles steps that [`plan::transactions`] keeps together.
    pub(super) fn transact(&mut self, state: &mut State, steps: &[Step], fallback: Fallback) {
        let is_fused = matches!(fallback, Fallback::Ordered(_));
        let specials = self.target.specials(is_fused);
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
            is_independent: is_fused,
            fallback,
            decline: None,
            graph: Graph::default(),
            generator: Generator::default(),
            batch: Vec::new(),
            slots,
            meaning: None,
        };
        steps.iter().for_each(|step| transaction.trace(step));
        transaction.commit(specials);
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
        let block = match &self.fallback {
            Fallback::Decline(state, index) => {
                *self.decline.get_or_insert_with(|| self.translator.exit(state, *index, Exit::Decline))
            }
            Fallback::Ordered(block) => *block,
        };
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
        let mut lowering = Lowering { graph: &mut self.graph, file: &mut self.state.aux, dice };
        match (treatment, bundle.aux_op(), self.slots) {
            (Treatment::Meaning, op, _) => {
                self.meaning = Some(op);
                self.state.aux.forget(Cells::ALL);
            }
            (Treatment::Matrix, &AuxOp::Matrix { step, dst, x, partials }, Some(pointer)) => {
                let offset = matrix::Slot::offsets(self.batch.len()).partials;
                self.batch.push((step, lowering.matrix_operands(step, x, partials)));
                lowering.matrix_results(step, dst, Load { pointer, offset, width: 16 });
            }
            (_, op, _) => lowering.lower(op),
        }
        for (registers, load) in loads {
            self.state.aux.write(registers, &load);
        }
    }

    fn commit(mut self, specials: Specials) {
        let target = self.translator.target;
        let arithmetic = |specials| Arithmetic::new(specials, target.variant.nan_on_overflow);
        let graph = std::mem::take(&mut self.graph);
        let mut schedule = Schedule::new(&graph, self.roots(), specials, target.options);

        let mut early = arithmetic(specials);
        schedule.emit(&mut self.translator.emit, &mut self.gatherer, &mut early, self.slots);
        if let Some(doubt) = early.doubt(&mut self.translator.emit) {
            self.fail_if(doubt);
        }
        if let Some(slots) = self.slots {
            // The routine changes the accumulators, so its results cannot be doubted any more.
            self.call_matrix(slots);
            schedule.emit(&mut self.translator.emit, &mut self.gatherer, &mut arithmetic(Specials::Repair), None);
        }
        let stores = self.gather_stores();
        self.state.aux.hold(&mut self.translator.emit, &mut self.gatherer, Cells::default());
        if let Some(op) = self.meaning {
            self.call_meaning(op);
        }
        self.generator.commit(&mut self.translator.emit);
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
        let failed = emit.call(routine, &[&[emit.frame, emit.context], arguments].concat(), I32);
        self.fail_if(failed);
    }
}
