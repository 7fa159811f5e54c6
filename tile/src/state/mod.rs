//! Everything that a tile remembers.

mod arena;
mod context;
mod difference;
mod memory;
mod snapshot;
mod weights;

pub use arena::{Footprint, Vacancy, prefer_huge_pages};
pub use context::{Context, ContextId, Repeat};
pub use difference::{Difference, Location};
use ipujit_ir::layout::WORKERS;
pub use memory::Memory;
pub use snapshot::Snapshot;
pub use weights::{SingleWeights, Weights, WideWeights};

use crate::{Code, FpMode, stacks};

/// The state that all contexts of a tile share.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Shared {
    /// Tile memory.
    pub memory: Memory,
    /// The weights of the matrix unit.
    pub weights: Weights,
    /// `$CCCSLOAD`: where the next weights are loaded from.
    pub weight_pointer: u32,
    /// `$FP_ICTL`, `$FP_INFMT` and `$FP_ISCL`: the mode in which each worker starts.
    pub initial_fp: FpMode,
    /// `$WORKER0_BASE` to `$WORKER5_BASE`.
    pub worker_bases: [u32; WORKERS],
    /// `$TILE_ID`.
    pub tile_id: u32,
    /// `$DBG_DATA`.
    pub debug_data: u32,
    /// `$SSR.LC`: whether every worker's exit status has been true since this was last set.
    pub consensus: bool,
    /// Which workers have been started and have not exited.
    pub active: [bool; WORKERS],
}

/// All of [`Shared`] but memory and the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are those of `Shared`")]
pub struct Controls {
    pub weight_pointer: u32,
    pub initial_fp: FpMode,
    pub worker_bases: [u32; WORKERS],
    pub tile_id: u32,
    pub debug_data: u32,
    pub consensus: bool,
    pub active: [bool; WORKERS],
}

impl Shared {
    /// Its parts, joined.
    pub fn new(memory: Memory, weights: Weights, controls: Controls) -> Self {
        let Controls { weight_pointer, initial_fp, worker_bases, tile_id, debug_data, consensus, active } = controls;
        Self { memory, weights, weight_pointer, initial_fp, worker_bases, tile_id, debug_data, consensus, active }
    }

    /// A copy of its control registers.
    #[inline]
    pub fn controls(&self) -> Controls {
        let Self { weight_pointer, initial_fp, worker_bases, tile_id, debug_data, consensus, active, .. } = *self;
        Controls { weight_pointer, initial_fp, worker_bases, tile_id, debug_data, consensus, active }
    }

    /// Sets them all.
    #[inline]
    pub fn set_controls(&mut self, controls: Controls) {
        Controls {
            weight_pointer: self.weight_pointer,
            initial_fp: self.initial_fp,
            worker_bases: self.worker_bases,
            tile_id: self.tile_id,
            debug_data: self.debug_data,
            consensus: self.consensus,
            active: self.active,
        } = controls;
    }
}

/// One tile: six workers, a supervisor, and what they share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The contexts, by [`ContextId::index`].
    pub contexts: [Context; ContextId::COUNT],
    /// Memory, weights and the supervisor's control registers.
    pub shared: Shared,
}

impl Tile {
    /// Tile number `id` after reset, with the program's code and data in memory.
    pub fn new(code: &Code, id: u32) -> Self {
        Self::in_memory(Memory::default(), code, id)
    }

    /// The same, in `memory` that is all zeros.
    pub fn in_memory(mut memory: Memory, code: &Code, id: u32) -> Self {
        for data in code.program().code.iter().chain(&code.program().data) {
            let place = memory.get_mut(data.address, data.bytes.len()).expect("the linker keeps data in memory");
            place.copy_from_slice(&data.bytes);
        }
        let shared = Shared {
            memory,
            weights: Weights::default(),
            weight_pointer: 0,
            initial_fp: FpMode::default(),
            worker_bases: std::array::from_fn(|worker| stacks::scratch(worker).start),
            tile_id: id,
            debug_data: 0,
            consensus: true,
            active: [false; WORKERS],
        };
        Self { contexts: ContextId::ALL.map(|context| Context::new(context, id)), shared }
    }

    /// One of the seven contexts.
    pub fn context(&self, id: ContextId) -> &Context {
        &self.contexts[id.index()]
    }

    /// Bundles executed since reset, over all contexts.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.contexts.iter().map(|context| context.steps).sum()
    }

    /// Modelled tile cycles since reset.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.contexts.iter().map(Context::finish).fold(0, u64::max)
    }
}
