//! The back end for plans: 256-bit x86-64 code, which Cranelift cannot emit.
//!
//! [`pack`] turns lanes into the vector [`code`], with [`shuffle`] for moving operands and [`arithmetic`] for the
//! operations. [`schedule`] orders it, [`allocate`] picks registers, [`encode`] assembles it, and [`run`] calls it.

mod allocate;
mod arithmetic;
mod code;
mod encode;
mod pack;
mod run;
mod schedule;
mod shuffle;

use arithmetic::Rules;
use code::Pointer;
pub(crate) use run::{Scratch, Task, run};

use crate::lanes::Graph;
use crate::plan::{Plan, Routine};
use crate::target::Target;
use crate::{Error, Optimisation};

/// Routines may read this many bytes before and after a stream's accesses, and ignore them.
pub(crate) const OVERREACH: u32 = 32;

/// A routine as machine code.
pub(crate) struct Assembled {
    pub(crate) bytes: Vec<u8>,
    pub(crate) scratch_bytes: usize,
    /// Where among the bytes it starts.
    pub(crate) entry: usize,
}

pub(crate) fn assemble(target: &Target, plan: &Plan, graph: &Graph, routine: &Routine) -> Result<Assembled, Error> {
    let rules = Rules {
        nan_on_overflow: target.variant.nan_on_overflow,
        lazy_nans: target.options.has(Optimisation::LazyNans),
    };
    let code = pack::pack(graph, routine, rules);
    let streams = plan.streams.iter().filter(|stream| stream.needs_pointer());
    let steps: Vec<i32> = streams.map(|stream| stream.start.stride * routine.trips as i32).collect();
    let moves = |pointer| matches!(pointer, Pointer::Stream(stream) if steps[usize::from(stream)] != 0);
    let allocation = allocate::allocate(&code, &schedule::schedule(&code, moves));
    let (bytes, entry) = encode::encode(&allocation, &code.constants, &steps).map_err(Error::compile)?;
    Ok(Assembled { bytes, scratch_bytes: allocation.scratch_bytes, entry })
}
