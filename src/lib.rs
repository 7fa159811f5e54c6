//! An emulator and JIT compiler for the tiles of Graphcore IPUs. It needs neither the hardware nor Poplar.
//!
//! Assemble a [`Program`] once. Describe a [`Job`] on it, in code or [in a file](Job::from_file):
//! tensors, and vertices that point to them. Running it gives a [`Machine`], from which to read
//! tensors and cycle counts, or on which to run more.
//!
//! ```
//! use ipujit::{Buffer, Field, Job, Program, Tensor, Vertex};
//!
//! let program = Program::from_text(
//!     r"
//!     .globl square
//!     square:
//!       ld32 $m0, $mvertex_base, 0
//!       ld32 $m1, $mvertex_base, 1
//!       ld32 $m2, $mvertex_base, 2
//!       bri 2f
//!     1:
//!       ld32step $a0, $mzero, $m0+=, 1
//!       f32mul $a0, $a0, $a0
//!       st32step $a0, $mzero, $m2+=, 1
//!     2:
//!       brnzdec $m1, 1b
//!       exitz $mzero
//!     ",
//! )?;
//! for size in 0..50 {
//!     let x = (0..size).map(|i| i as f32 / 4.0);
//!     Job::new(&program)
//!         .tensor("x", Tensor::from_iter(x.clone()))
//!         .tensor("y", Buffer::expecting(x.map(|x| x * x).collect()))
//!         .vertex(Vertex::worker("square", [Field::span("x"), Field::ptr("y")]))
//!         .run()?;
//! }
//! # Ok::<(), ipujit::Error>(())
//! ```

mod bench;
mod class;
#[cfg_attr(not(feature = "cpp"), path = "cpp/absent.rs")]
mod cpp;
mod dump;
mod error;
mod finding;
mod inspect;
mod job;
mod layout;
pub mod limits;
mod machine;
mod meter;
mod mismatch;
mod named;
mod plan;
mod program;
/// The kernels of `ipujit demo`, which the tests and benchmarks run too. This is no part of the API.
#[doc(hidden)]
pub mod samples;
mod tensor;
mod threads;
#[cfg(feature = "cpp")]
mod twin;

pub use bench::Timing;
pub use class::{ClassField, VertexClass};
pub use dump::{Format, Stage};
pub use error::{Error, ErrorKind, Result};
pub use finding::Finding;
#[doc(no_inline)]
pub use half::f16;
pub use inspect::{Debugger, Motion, Position, Profile, Sanitized, TraceFilter};
pub use job::{Argument, Buffer, Engine, Field, FloatMode, Job, Pointer, Region, Slice, Step, Vertex, VertexKind};
pub use machine::{Checked, Machine};
pub use mismatch::Mismatch;
pub use program::{Arch, Assembler, ObjectFile, Program};
pub use tensor::{DType, Element, Tensor, Tolerance};
#[cfg(feature = "cpp")]
pub use twin::{Comparison, Twin, TwinReport, Verdict};

/// Runs the Rust examples of the README and the manual.
#[cfg(doctest)]
#[allow(rustdoc::invalid_codeblock_attributes, reason = "`file=NAME` is for the test that runs the other examples")]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/jobs.md")]
#[doc = include_str!("../docs/programs.md")]
struct Manual;
