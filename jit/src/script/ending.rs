//! What every launch of a script leaves behind, whatever its data.

use ipujit_tile::{Context, ContextId, Controls, FpMode, Repeat, Tile};

use super::conditions::uses_weight_pointer;
use super::constants::Places;
use super::trace::Trace;

pub(super) struct Ending {
    contexts: Vec<Finish>,
    words: Vec<(u32, [u8; 4])>,
    controls: Controls,
    moves_weight_pointer: bool,
}

/// That of one context that has run.
struct Finish {
    id: ContextId,
    /// All ones for each main register that holds data, and for the others their values.
    data: [u32; 16],
    constants: [u32; 16],
    pc: u32,
    steps: u64,
    stalls: u64,
    /// In cycles from the start of the launch.
    now: u64,
    repeat: Option<Repeat>,
    mode: FpMode,
}

impl Ending {
    pub(super) fn new(trace: &Trace, constants: &Places, [before, after]: [&Tile; 2]) -> Self {
        let finish = |(first, last): (&Context, &Context)| {
            let (id, known) = (last.id, constants.registers[last.id.index()].main);
            let data = std::array::from_fn(|register| if known >> register & 1 == 0 { u32::MAX } else { 0 });
            (last.steps > first.steps).then(|| Finish {
                id,
                data,
                constants: std::array::from_fn(|register| last.m[register] & !data[register]),
                pc: last.pc,
                steps: last.steps - first.steps,
                stalls: last.stalls - first.stalls,
                now: last.now() - trace.origin,
                repeat: trace.has_repeated[id.index()].then_some(last.repeat),
                mode: last.fpu.mode,
            })
        };
        Self {
            contexts: before.contexts.iter().zip(&after.contexts).filter_map(finish).collect(),
            words: constants.words.values(&after.shared.memory),
            controls: after.shared.controls(),
            moves_weight_pointer: trace.main_ops().any(uses_weight_pointer),
        }
    }

    /// The words that it writes.
    pub(super) fn len(&self) -> usize {
        self.words.len()
    }

    /// Ends a launch that began at the cycle `origin`.
    #[inline]
    pub(super) fn apply(&self, tile: &mut Tile, origin: u64) {
        for finish in &self.contexts {
            let context = &mut tile.contexts[finish.id.index()];
            context.m = std::array::from_fn(|register| {
                context.m[register] & finish.data[register] | finish.constants[register]
            });
            (context.pc, context.fpu.mode) = (finish.pc, finish.mode);
            context.repeat = finish.repeat.unwrap_or(Repeat { remaining: 0, ..context.repeat });
            context.steps += finish.steps;
            context.stalls += finish.stalls;
            context.wait_until(origin + finish.now);
        }
        let memory = tile.shared.memory.bytes_mut().as_chunks_mut().0;
        self.words.iter().for_each(|&(word, value)| memory[word as usize] = value);
        let Controls { weight_pointer, tile_id, debug_data, .. } = tile.shared.controls();
        let weight_pointer = if self.moves_weight_pointer { self.controls.weight_pointer } else { weight_pointer };
        tile.shared.set_controls(Controls { weight_pointer, tile_id, debug_data, ..self.controls });
    }
}
