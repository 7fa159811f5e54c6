//! A model of one IPU tile: its state, the meaning of every operation, and the order in which its contexts run.
//!
//! [`Tile::launch`] runs a vertex as a [`Run`], which an [`Engine`] moves on. The [`Interpreter`] is the reference that
//! every other engine must match: [`interp`] holds the meaning of the main lane, [`aux_lane`] that of the auxiliary
//! lane, and [`number`] the arithmetic of both.

pub mod aux_lane;
mod code;
pub mod csr;
mod engine;
mod fault;
pub mod guess;
mod host_mode;
pub mod interp;
mod legality;
pub mod number;
mod observer;
mod scheduler;
pub mod stacks;
mod state;
pub mod timing;

pub use code::Code;
pub use engine::{Core, Engine, Event, EventKind, Stop};
pub use fault::{Fault, FaultKind};
pub use host_mode::with_standard_floats;
pub use interp::{Interpreter, Observed};
pub use number::{FpMode, Fpu, Prng};
pub use observer::Observer;
pub use scheduler::{Launch, ROUND, Run, Schedule, Turn, VertexKind};
pub use state::{
    Context, ContextId, Controls, Difference, Footprint, Location, Memory, Repeat, Shared, SingleWeights, Snapshot,
    Tile, Vacancy, Weights, WideWeights, prefer_huge_pages,
};
