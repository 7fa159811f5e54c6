//! What must hold at the start of a launch for it to take the steps of a trace.

use std::fmt;

use arrayvec::ArrayVec;
use ipujit_ir::{Csr, MReg, MainOp, counted};
use ipujit_tile::{Context, ContextId, Controls, Tile, VertexKind};

use super::constants::Places;
use super::trace::Trace;

pub(super) struct Conditions {
    kind: VertexKind,
    words: Vec<(u32, [u8; 4])>,
    /// By context and number, with the auxiliary registers after the main ones.
    registers: Vec<(ContextId, u8, u32)>,
    /// How each context that is live at the start has been started.
    starts: ArrayVec<(ContextId, [u32; 3]), { ContextId::COUNT }>,
    controls: Controls,
    /// Most vertices ignore these two, which differ from launch to launch and from tile to tile.
    reads_weight_pointer: bool,
    reads_tile_id: bool,
}

impl Conditions {
    pub(super) fn new(trace: &Trace, pinned: &Places, tile: &Tile) -> Self {
        let registers = tile.contexts.iter().zip(pinned.registers).flat_map(|(context, pinned)| {
            let numbers =
                (0..32).filter(move |number| (u32::from(pinned.aux) << 16 | u32::from(pinned.main)) >> number & 1 != 0);
            numbers.map(|number| (context.id, number, register(context, number)))
        });
        let is_live = |context: &&Context| {
            context.id.as_worker().map_or(trace.kind == VertexKind::Supervisor, |worker| tile.shared.active[worker])
        };
        let first_use = trace.main_ops().find(|op| uses_weight_pointer(op));
        Self {
            kind: trace.kind,
            words: pinned.words.values(&tile.shared.memory),
            registers: registers.collect(),
            starts: tile.contexts.iter().filter(is_live).map(|context| (context.id, start(context))).collect(),
            controls: tile.shared.controls(),
            reads_weight_pointer: first_use.is_some_and(|op| !matches!(op, MainOp::PutCsr { .. })),
            reads_tile_id: trace.main_ops().any(|op| matches!(op, MainOp::GetCsr { csr: Csr::TILE_ID, .. })),
        }
    }

    /// How many values of the program's own it asks for.
    pub(super) fn len(&self) -> usize {
        self.words.len() + self.registers.len()
    }

    /// Whether they hold for a launch of `kind` that has just been started on `tile`.
    #[inline]
    pub(super) fn hold(&self, tile: &Tile, kind: VertexKind) -> bool {
        let (memory, expected, found) =
            (tile.shared.memory.bytes().as_chunks().0, &self.controls, tile.shared.controls());
        let controls = Controls {
            weight_pointer: if self.reads_weight_pointer { found.weight_pointer } else { expected.weight_pointer },
            tile_id: if self.reads_tile_id { found.tile_id } else { expected.tile_id },
            debug_data: expected.debug_data,
            ..found
        };
        self.words.iter().all(|&(word, value)| memory[word as usize] == value)
            && (kind, &controls) == (self.kind, expected)
            && self.starts.iter().all(|&(id, values)| start(tile.context(id)) == values)
            && self.registers.iter().all(|&(id, number, value)| register(tile.context(id), number) == value)
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "on {}", counted(self.len(), "condition"))
    }
}

pub(super) fn uses_weight_pointer(op: &MainOp) -> bool {
    matches!(
        op,
        MainOp::LoadWeights { .. }
            | MainOp::GetCsr { csr: Csr::CCCSLOAD, .. }
            | MainOp::PutCsr { csr: Csr::CCCSLOAD, .. }
    )
}

#[inline]
fn start(context: &Context) -> [u32; 3] {
    [context.pc, context.get(MReg::WORKER_BASE), context.get(MReg::VERTEX_BASE)]
}

#[inline]
fn register(context: &Context, number: u8) -> u32 {
    (if number < 16 { &context.m } else { &context.a })[usize::from(number % 16)]
}
