//! Control and status registers. To read one that a context lacks, or write one that is read-only, is a fault.

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{Csr, MReg, Mode};

use crate::{Context, Core, FaultKind, FpMode, Fpu, Prng, Weights};

/// In `$CR`: clears the consensus bit of `$SSR`.
const CLEAR_CONSENSUS: u32 = 1;
/// In `$CR`: sets it.
const SET_CONSENSUS: u32 = 2;
/// In `$CR`: zeroes the weights.
pub const ZERO_WEIGHTS: u32 = 4;

/// The position of `csr` among the `count` registers from `first`.
fn position(csr: Csr, first: Csr, count: usize) -> Option<usize> {
    Some(usize::from(csr.0.wrapping_sub(first.0))).filter(|&position| position < count)
}

/// The `n` of `$WORKERn_BASE`.
pub fn based_worker(csr: Csr) -> Option<usize> {
    position(csr, Csr::WORKER0_BASE, WORKERS)
}

/// Reads a register of the main lane, for the bundle at `pc`.
pub fn read(core: &Core, csr: Csr) -> Result<u32, FaultKind> {
    let Core { code, context, shared, .. } = core;
    Ok(match (context.id.mode(), csr) {
        (_, Csr::PC) => code.program().bundles[context.pc as usize].address(),
        (_, Csr::COUNT_L) => context.now() as u32,
        (_, Csr::COUNT_U) => (context.now() >> 32) as u32,
        (_, Csr::DBG_DATA) => shared.debug_data,
        (_, Csr::DBG_BRK_ID) => 0,
        (Mode::Worker, Csr::WSR) => context.id.index() as u32,
        (Mode::Worker, Csr::VERTEX_BASE) => context.get(MReg::VERTEX_BASE),
        (Mode::Worker, Csr::WORKER_BASE) => context.get(MReg::WORKER_BASE),
        // A loop's body cannot read these, so they describe the last loop that ran, if one has.
        (Mode::Worker, Csr::REPEAT_COUNT) => 0,
        (Mode::Worker, Csr::REPEAT_FIRST | Csr::REPEAT_END) if context.repeat.end == 0 => 0,
        (Mode::Worker, Csr::REPEAT_FIRST) => code.program().bundles[context.repeat.first as usize].address(),
        (Mode::Worker, Csr::REPEAT_END) => code.program().bundles[context.repeat.end as usize - 1].end(),
        (Mode::Supervisor, Csr::SSR) => shared.consensus.into(),
        (Mode::Supervisor, Csr::CR) => 0,
        (Mode::Supervisor, Csr::TILE_ID) => shared.tile_id,
        (Mode::Supervisor, Csr::FP_ICTL) => shared.initial_fp.control,
        (Mode::Supervisor, Csr::FP_INFMT) => shared.initial_fp.format,
        (Mode::Supervisor, Csr::FP_ISCL) => shared.initial_fp.scale,
        (Mode::Supervisor, Csr::CCCSLOAD) => shared.weight_pointer,
        (mode @ Mode::Supervisor, Csr::CTXT_STS) => return Err(FaultKind::UnsupportedCsr { csr, mode }),
        (Mode::Supervisor, _) if let Some(worker) = based_worker(csr) => shared.worker_bases[worker],
        (mode, _) => return Err(refusal(mode, csr, false)),
    })
}

/// The fault for a register of the main lane that a context of `mode` cannot read, or `write`.
pub(crate) fn refusal(mode: Mode, csr: Csr, write: bool) -> FaultKind {
    match (mode, csr) {
        (Mode::Supervisor, Csr(0xa0..=0xab)) => FaultKind::UnsupportedExchange,
        _ => FaultKind::InvalidCsr { csr, write },
    }
}

/// Whether a context of `mode` can write a register of the main lane.
pub(crate) fn is_writable(mode: Mode, csr: Csr) -> bool {
    let supervisors = matches!(csr, Csr::SSR | Csr::CR | Csr::FP_ICTL | Csr::FP_INFMT | Csr::FP_ISCL | Csr::CCCSLOAD)
        || based_worker(csr).is_some();
    csr == Csr::DBG_DATA || (mode == Mode::Supervisor && supervisors)
}

/// Writes a register that [`is_writable`].
pub(crate) fn write(core: &mut Core, csr: Csr, value: u32) {
    let shared = &mut *core.shared;
    match csr {
        Csr::DBG_DATA => shared.debug_data = value,
        // Working code writes back what it has read.
        Csr::SSR => {}
        Csr::CR => {
            shared.consensus = value & SET_CONSENSUS != 0 || (shared.consensus && value & CLEAR_CONSENSUS == 0);
            if value & ZERO_WEIGHTS != 0 {
                shared.weights = Weights::default();
            }
        }
        Csr::FP_ICTL => shared.initial_fp.control = value & FpMode::CONTROL_MASK,
        Csr::FP_INFMT => shared.initial_fp.format = value & FpMode::FORMAT_MASK,
        Csr::FP_ISCL => shared.initial_fp.scale = value & FpMode::SCALE_MASK,
        Csr::CCCSLOAD => shared.weight_pointer = value,
        _ => shared.worker_bases[usize::from(csr.0 - Csr::WORKER0_BASE.0)] = value,
    }
}

/// Reads a register of the auxiliary lane.
pub(crate) fn read_aux(context: &Context, csr: Csr) -> Result<u32, FaultKind> {
    let fpu = &context.fpu;
    Ok(match csr {
        Csr::FP_STS => fpu.status,
        Csr::FP_CLR | Csr::PRNG_SEED => 0,
        Csr::FP_CTL => fpu.mode.control,
        Csr::FP_NFMT => fpu.mode.format,
        Csr::FP_SCL => fpu.mode.scale,
        Csr::TAS => context.tas,
        _ if let Some(word) = position(csr, Csr::PRNG_0_0, 4) => bytemuck::cast_slice(&fpu.prng.0)[word],
        _ => return Err(FaultKind::InvalidCsr { csr, write: false }),
    })
}

/// Writes a register of the auxiliary lane.
pub(crate) fn write_aux(context: &mut Context, csr: Csr, value: u32) -> Result<(), FaultKind> {
    let fpu = &mut context.fpu;
    match csr {
        Csr::FP_CLR => {
            fpu.status &= !value;
            if value & Fpu::ZERO_ACCUMULATORS != 0 {
                (context.sums, context.staged) = Default::default();
            }
        }
        Csr::FP_CTL => fpu.mode.control = value & FpMode::CONTROL_MASK,
        Csr::FP_NFMT => fpu.mode.format = value & FpMode::FORMAT_MASK,
        Csr::FP_SCL => fpu.mode.scale = value & FpMode::SCALE_MASK,
        Csr::TAS => context.tas = value,
        Csr::PRNG_SEED => fpu.prng = Prng::seeded(value),
        _ if let Some(word) = position(csr, Csr::PRNG_0_0, 4) => {
            bytemuck::cast_slice_mut(&mut fpu.prng.0)[word] = value
        }
        _ => return Err(FaultKind::InvalidCsr { csr, write: true }),
    }
    Ok(())
}
