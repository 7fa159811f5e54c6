//! The cycle model: how many turns each bundle takes, and how long a turn is.
//!
//! `docs/cycles.md` says where each figure comes from, and compares the model with hardware.

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{Arch, AuxOp, Bundle, Condition, FloatOp, FloatUnaryOp, Format, MainOp, Mode, Program};

/// Cycles from the issue of a supervisor instruction until its result can be used.
const PIPELINE_DEPTH: u8 = 6;

/// Cycles from the end of the round in which the last worker exits until the supervisor goes on from its `sync`.
pub(crate) const SYNC_LATENCY: u64 = 10;

/// What a supervisor's taken branch or call adds to its stalls. A worker's adds nothing.
pub const SUPERVISOR_TAKEN_BRANCH_STALLS: u64 = PIPELINE_DEPTH as u64 - 1;

/// What a function that the host computes is charged. Nothing is known of the real ones.
const HOST_CALL_TURNS: u8 = 40;

/// Tile cycles from one of a context's issue slots to its next.
pub(crate) const fn cycles_per_turn(mode: Mode) -> u64 {
    match mode {
        Mode::Worker => WORKERS as u64,
        Mode::Supervisor => 1,
    }
}

/// The turns that each bundle loses in a context of `mode`, beyond its own.
pub(crate) fn stalls(Program { bundles, arch, .. }: &Program, mode: Mode) -> Vec<u8> {
    match mode {
        Mode::Worker => bundles.iter().map(|bundle| worker_turns(bundle, *arch) - 1).collect(),
        Mode::Supervisor => supervisor_stalls(bundles),
    }
}

fn worker_turns(bundle: &Bundle, arch: Arch) -> u8 {
    if matches!(bundle.main_op(), MainOp::Host(_)) { HOST_CALL_TURNS } else { aux_turns(bundle.aux_op(), arch) }
}

/// Where the time depends on the data, this is the longest.
fn aux_turns(op: &AuxOp, arch: Arch) -> u8 {
    use FloatUnaryOp::*;
    match *op {
        AuxOp::Float { op: FloatOp::Div, .. } => 3,
        AuxOp::FloatUnary { op: Exp | Exp2, .. } if arch == Arch::Ipu21 => 1,
        AuxOp::FloatUnary { op, shape, .. } => match (shape.format, op) {
            (Format::F32, Reciprocal | Exp | Exp2) => 3,
            (Format::F32, ReciprocalSqrt) => 4,
            (Format::F32, Sqrt | Tanh | Sigmoid) => 5,
            (Format::F32, Ln | Log2) => 6,
            (Format::F16, Exp | Exp2 | Ln | Log2 | Sigmoid) => 2,
            _ => 1,
        },
        _ => 1,
    }
}

/// An instruction that reads a register still in the pipeline is issued again, a whole pipeline later. Only the
/// instructions that fall through to it matter, since the pipeline has drained after a taken branch.
fn supervisor_stalls(bundles: &[Bundle]) -> Vec<u8> {
    let (mut now, mut ready) = (0, [0; 16]);
    let stalls = |bundle: &Bundle| {
        let (op, effects) = (bundle.main_op(), bundle.effects());
        let hazard = effects.reads.main_registers().any(|source| ready[source.index()] > now);
        let wait = if hazard { PIPELINE_DEPTH } else { 0 };
        for written in effects.writes.main_registers() {
            ready[written.index()] = now + u64::from(wait + PIPELINE_DEPTH);
        }
        let turns = wait + supervisor_turns(op);
        now += u64::from(turns);
        if matches!(op, MainOp::Branch { when: Condition::Always, .. } | MainOp::Call { .. } | MainOp::Fail(_)) {
            ready = [0; 16];
        }
        turns - 1
    };
    bundles.iter().map(stalls).collect()
}

fn supervisor_turns(op: &MainOp) -> u8 {
    match op {
        MainOp::PutCsr { .. } | MainOp::Run { .. } | MainOp::RunAll { .. } | MainOp::Sync { .. } => PIPELINE_DEPTH,
        MainOp::Host(_) => HOST_CALL_TURNS,
        _ => 1,
    }
}
