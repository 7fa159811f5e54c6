//! The back end for plans: 256-bit x86-64 code, which Cranelift cannot emit.
//!
//! [`pack`] turns lanes into the vector [`code`], with [`shuffle`] for moving operands and [`arithmetic`] for the
//! operations. [`schedule`] orders it, [`allocate`] picks registers, [`encode`] assembles it, and [`run`] calls it.

mod allocate;
mod arithmetic;
mod code;
mod encode;
mod finite;
mod pack;
mod run;
mod schedule;
mod scratch;
mod shuffle;

pub(crate) use arithmetic::Rules;
use code::Pointer;
pub(crate) use code::VECTOR_BYTES;
pub(crate) use run::{Bases, Task, run};
pub(crate) use scratch::Scratch;

use crate::lanes::Graph;
use crate::plan::Pass;

/// Routines may read this many bytes before and after a stream's accesses, and ignore them.
pub(crate) const OVERREACH: u32 = 32;

/// A routine as machine code.
pub(crate) struct Assembled {
    pub(crate) bytes: Vec<u8>,
    pub(crate) scratch_bytes: usize,
    /// Where among the bytes it starts.
    pub(crate) entry: usize,
}

/// Assembles a loop over `pass`, after each of which the streams move by `steps`.
pub(crate) fn assemble(graph: &Graph, pass: &Pass, steps: &[i32], rules: Rules) -> Assembled {
    let code = pack::pack(graph, pass, rules);
    let moves = |pointer| matches!(pointer, Pointer::Stream(stream) if steps[usize::from(stream)] != 0);
    let allocation = allocate::allocate(&code, &schedule::schedule(&code, moves));
    let (bytes, entry) =
        encode::encode(&allocation, &code.constants, steps).expect("each instruction has fitting operands");
    Assembled { bytes, entry, scratch_bytes: allocation.scratch_bytes }
}
