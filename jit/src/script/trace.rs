//! Every step of one launch, in the hardware's order.

use ipujit_ir::{Csr, MainOp, StateSet};
use ipujit_tile::{Code, ContextId, Core, Engine, Fault, FpMode, Run, Stop, VertexKind, interp};
use rustc_hash::FxHashMap;

use super::facts::BundleFacts;
use super::refusal::Refusal;
use super::words::Words;

/// Bounds the memory that a trace takes.
pub(super) const MOST_STEPS: u64 = 1 << 20;
/// The main registers that one bundle can read.
pub(super) const MOST_OPERANDS: usize = 4;

/// One execution of a bundle.
#[derive(Clone, Copy)]
pub(super) struct TracedStep {
    /// Its position in [`Trace::instructions`].
    pub(super) instruction: u32,
    pub(super) context: ContextId,
    pub(super) addresses: [u32; 3],
    /// The values of its instruction's operands, lowest first.
    pub(super) operands: [u32; MOST_OPERANDS],
    pub(super) found: Findings,
}

/// What the analyses learn of a step. A mask has a bit for each of its accesses.
#[derive(Clone, Copy, Default)]
pub(super) struct Findings {
    /// From [`constants`](super::constants): the main registers that hold constants before it,
    pub(super) known: u16,
    /// whether the main lane computes no data,
    pub(super) computes_constant: bool,
    /// and the mask of the accesses that move constants.
    pub(super) moves_constant: u8,
    /// From [`liveness`](super::liveness): those of the latter that need not be made,
    pub(super) left_out: u8,
    /// the loads whose value no data step uses,
    pub(super) dead: u8,
    /// and what its context has yet to use after it.
    pub(super) live: StateSet,
    /// From [`sources`](super::sources).
    pub(super) source: u32,
}

impl TracedStep {
    /// The words of each of its accesses, with the bit that stands for that access.
    #[inline]
    pub(super) fn accesses<'a>(
        &self,
        instruction: &BundleFacts<'a>,
    ) -> impl DoubleEndedIterator<Item = (ipujit_ir::Transfer, Words, u8)> + use<'a> {
        let (accesses, addresses) = (instruction.accesses().iter().enumerate(), self.addresses);
        accesses.map(move |(number, access)| (access.transfer, Words::of(addresses[number], access.width), 1 << number))
    }
}

pub(super) struct Trace<'a> {
    pub(super) kind: VertexKind,
    /// The cycle at which it began.
    pub(super) origin: u64,
    pub(super) instructions: Vec<BundleFacts<'a>>,
    pub(super) steps: Vec<TracedStep>,
    /// For each context, whether it has been in a `rpt` loop.
    pub(super) has_repeated: [bool; ContextId::COUNT],
}

/// The interpreter, with a record.
struct Recorder<'a> {
    code: &'a Code,
    trace: Trace<'a>,
    known: FxHashMap<(u32, FpMode), u32>,
    refusal: Option<Refusal>,
}

impl<'a> Trace<'a> {
    /// Steps a launch that has not begun. Gives nothing if it is not over within `steps`.
    pub(super) fn of(code: &'a Code, run: &mut Run, steps: u64) -> Result<Option<Result<Self, Refusal>>, Fault> {
        let (kind, origin) = (run.schedule.launch().kind, run.schedule.origin());
        let trace =
            Self { kind, origin, instructions: Vec::new(), steps: Vec::new(), has_repeated: Default::default() };
        let mut recorder = Recorder { code, trace, known: FxHashMap::default(), refusal: None };
        run.step(&mut recorder, steps.min(MOST_STEPS))?;
        Ok(match run.next() {
            None => Some(recorder.refusal.map_or(Ok(recorder.trace), Err)),
            Some(_) => (steps >= MOST_STEPS).then_some(Err(Refusal::TooLong)),
        })
    }

    /// Each step's main operation, the first time that it ran in each mode.
    pub(super) fn main_ops(&self) -> impl Iterator<Item = &MainOp> {
        self.instructions.iter().map(|instruction| instruction.main)
    }
}

impl Engine for Recorder<'_> {
    #[inline]
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        let (context, instructions) = (&*core.context, &mut self.trace.instructions);
        let number = *self.known.entry((context.pc, context.fpu.mode)).or_insert_with(|| {
            let bundle = &self.code.program().bundles[context.pc as usize];
            instructions.push(BundleFacts::new(context.pc, bundle, context.fpu.mode));
            self.refusal = self.refusal.or(refusal(&instructions[instructions.len() - 1]));
            instructions.len() as u32 - 1
        });
        let instruction = &instructions[number as usize];
        let (addresses, operands, found) = Default::default();
        let mut step = TracedStep { instruction: number, context: context.id, addresses, operands, found };
        step.addresses.iter_mut().zip(interp::addresses(core)).for_each(|(noted, address)| *noted = address);
        for (noted, register) in step.operands.iter_mut().zip(instruction.operands.main_registers()) {
            *noted = context.get(register);
        }
        self.trace.steps.push(step);
        self.trace.has_repeated[context.id.index()] |= context.repeat.remaining != 0;
        interp::step(core)
    }
}

fn refusal(instruction: &BundleFacts) -> Option<Refusal> {
    let StateSet { main: operands, .. } = instruction.operands;
    match *instruction.main {
        _ if instruction.mode.traps() != 0 => Some(Refusal::Traps),
        _ if operands.count_ones() as usize > MOST_OPERANDS => Some(Refusal::TooVaried),
        MainOp::GetCsr { csr, .. } | MainOp::PutCsr { csr, .. } => {
            let recalls = [Csr::COUNT_L, Csr::COUNT_U, Csr::DBG_DATA, Csr::REPEAT_FIRST, Csr::REPEAT_END];
            recalls.contains(&csr).then_some(Refusal::History(instruction.index as usize))
        }
        _ => None,
    }
}
