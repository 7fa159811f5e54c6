//! The guest's state at one point of the compiled code, as far as it is not in the context.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_tile::Context;

use super::main_file::MainFile;
use crate::emitter::Emitter;
use crate::lanes::{AuxFile, Cells};

/// Steps and stalls.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) steps: i64,
    pub(super) stalls: i64,
}

impl Cost {
    pub(super) fn turns(self) -> i64 {
        self.steps + self.stalls
    }
}

/// A copy of this is all that it takes to leave compiled code at the point where it was made.
#[derive(Clone)]
pub(super) struct State {
    pub(super) main: MainFile,
    pub(super) aux: AuxFile,
    /// Turns left.
    pub(super) fuel: Value,
    /// Stalls not yet added to the context's.
    stalls: Option<Value>,
    /// Inside a `rpt`, the trips left and the body.
    pub(super) repeat: Option<(Value, Range<usize>)>,
}

impl State {
    /// The state with everything in the context.
    pub(super) fn new(emit: &Emitter, fuel: Value) -> Self {
        Self { main: MainFile::default(), aux: AuxFile::new(emit.context.into()), fuel, stalls: None, repeat: None }
    }

    /// Charges `cost` once.
    pub(super) fn charge(&mut self, emit: &mut Emitter, cost: Cost) {
        let once = emit.long(1);
        self.charge_times(emit, cost, once);
    }

    pub(super) fn charge_times(&mut self, emit: &mut Emitter, cost: Cost, times: Value) {
        let turns = emit.ins().imul_imm_s(times, cost.turns());
        self.fuel = emit.ins().isub(self.fuel, turns);
        if cost.stalls != 0 {
            let stalls = emit.ins().imul_imm_s(times, cost.stalls);
            self.stalls = Some(self.stalls.map_or(stalls, |earlier| emit.ins().iadd(earlier, stalls)));
        }
    }

    /// Brings the context up to date, but for its `pc` and its steps. Values stay known.
    pub(super) fn flush(&mut self, emit: &mut Emitter) {
        self.main.flush(emit);
        self.aux.flush(emit, Cells::ALL);
        if let Some(stalls) = self.stalls.take() {
            let earlier = emit.load_context(I64, offset_of!(Context, stalls));
            let total = emit.ins().iadd(earlier, stalls);
            emit.store_context(total, offset_of!(Context, stalls));
        }
        if let Some((remaining, body)) = self.repeat.clone() {
            let fields = [
                (emit.ins().ireduce(I32, remaining), offset_of!(Context, repeat.remaining)),
                (emit.word(body.start as u32), offset_of!(Context, repeat.first)),
                (emit.word(body.end as u32), offset_of!(Context, repeat.end)),
            ];
            fields.into_iter().for_each(|(value, offset)| emit.store_context(value, offset));
        }
    }
}
