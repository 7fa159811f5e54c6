//! Turns the IR into host code, and runs it as an [`Engine`] of the tile.
//!
//! Cranelift compiles everything general (`translate`). A counted loop may also get a `plan`, which becomes 256-bit code
//! (`wide`). Contexts run ahead of their turn only where `order` shows that nobody could tell. A launch that keeps
//! coming back gets a `script`, in which only its work on data is left.
//!
//! It leaves the tile exactly as the reference interpreter does: memory, registers, faults, steps and cycles.
//! All of ipujit's `unsafe` code is here.

#![allow(unsafe_code, reason = "this crate runs the code that it generates")]

mod cache;
mod context;
mod dispatch;
mod emitter;
mod engine;
mod explain;
mod extent;
mod host;
mod lanes;
mod options;
mod order;
mod paths;
mod plan;
mod reachable;
mod routine;
mod runtime;
mod script;
mod site;
mod target;
mod translate;
mod wide;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use engine::Policy;
use ipujit_tile::{Code, Engine};
pub use options::{Extension, Optimisation, Options};
pub use paths::{Path, Paths};
pub use reachable::Listing;

use crate::cache::Cache;
use crate::engine::JitEngine;
use crate::host::Features;
use crate::script::Library;
use crate::target::{Target, Variant};

/// The compiled form of one program. Any number of threads can run it at once.
pub struct Jit {
    code: Arc<Code>,
    options: Options,
    features: Features,
    cache: Cache,
    library: Library,
    /// Tells it from every other in the process.
    serial: u64,
}

impl Jit {
    /// Prepares to compile `code`. Nothing is compiled until it is run or asked for.
    pub fn new(code: Arc<Code>, options: Options) -> Result<Self, Error> {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Ok(Self {
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            code,
            options,
            features: Features::detect(options.masked()),
            library: Library::new(),
            cache: Cache::new(options.masked())?,
        })
    }

    /// An engine for tiles that run this program. It costs nothing to make, and adds to the statistics when it is dropped.
    pub fn engine(&self, policy: Policy) -> impl Engine + Send + '_ {
        JitEngine { jit: self, policy, paths: Paths::default(), forecast: Default::default() }
    }

    /// The work done so far.
    pub fn statistics(&self) -> Statistics {
        self.cache.statistics()
    }

    fn target(&self, variant: Variant) -> Target<'_> {
        Target { code: &self.code, variant, options: self.options, features: self.features }
    }
}

/// What a [`Jit`] has compiled and run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The time spent compiling.
    pub compile_time: Duration,
    /// Host functions.
    pub functions: usize,
    /// The bundles in them.
    pub bundles: usize,
    /// Functions that Cranelift refused, and scripts that failed their check. Their work is done in a slower way.
    pub failures: usize,
    /// How guest code has been run.
    pub paths: Paths,
}

/// Why code could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Cranelift cannot generate code for this machine.
    #[error("Cranelift has no back end for {0}")]
    UnsupportedHost(String),
    /// No bundle starts at the address.
    #[error("there is no code at {0:#x}")]
    NoCode(u32),
    /// Cranelift or the operating system refused.
    #[error("cannot compile: {0}")]
    Compile(String),
}

impl Error {
    fn compile(cause: impl std::fmt::Debug) -> Self {
        Self::Compile(format!("{cause:?}"))
    }
}
