//! Brings halves from wherever they are into one host vector, in few instructions.

use std::collections::HashMap;

use cranelift_codegen::ir::types::{F32X4, F64X2, I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use crate::emitter::Emitter;
use crate::lanes::{Half, Load};

/// Neighbouring lanes of a vector, from a multiple of their number.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) vector: Value,
    pub(super) lane: u8,
}

/// Knows where each computed node is, and which loads have been emitted. Since it loads late, it must
/// not be asked for a load after a store that could change it.
#[derive(Default)]
pub(crate) struct Gatherer {
    computed: HashMap<usize, Run>,
    loaded: HashMap<Load, Value>,
}

impl Gatherer {
    pub(super) fn place(&mut self, node: usize, run: Run) {
        self.computed.insert(node, run);
    }

    /// The half as a constant or a lane of a vector, which no later store can change.
    pub(crate) fn hold(&mut self, emit: &mut Emitter, half: Half) -> Half {
        match self.resolve(half) {
            Half::Loaded { load, lane } => Half::Held { vector: self.load(emit, load).into(), lane },
            settled => settled,
        }
    }

    /// A vector whose lowest lanes are these 1, 2, 4 or 8 halves.
    pub(crate) fn vector(&mut self, emit: &mut Emitter, halves: &[Half]) -> Value {
        let halves: Vec<Half> = halves.iter().map(|&half| self.resolve(half)).collect();
        let run = self.run(emit, &halves);
        lowest(emit, run, halves.len())
    }

    /// A value that is just these 2, 4 or 8 halves, of the type that stores fastest.
    pub(crate) fn piece(&mut self, emit: &mut Emitter, halves: &[Half]) -> Value {
        let halves: Vec<Half> = halves.iter().map(|&half| self.resolve(half)).collect();
        let run = self.run(emit, &halves);
        let ty = match (halves.len(), run.lane) {
            (2, 0) => F32X4,
            (2, _) => I32X4,
            (4, 0) => F64X2,
            (4, _) => I64X2,
            _ => return run.vector,
        };
        let vector = emit.cast(ty, run.vector);
        emit.ins().extractlane(vector, run.lane / halves.len() as u8)
    }

    fn resolve(&self, half: Half) -> Half {
        let Half::Computed { node, lane } = half else { return half };
        let run = self.computed[&node];
        Half::Held { vector: run.vector.into(), lane: run.lane + lane }
    }

    fn run(&mut self, emit: &mut Emitter, halves: &[Half]) -> Run {
        let at_start = |vector| Run { vector, lane: 0 };
        if let Some(words) = constant_words(halves) {
            return at_start(emit.words(words));
        }
        if let Some(load) = one_load(halves, emit.context) {
            return at_start(self.load(emit, load));
        }
        if let Some((vector, lanes)) = self.one_source(emit, halves) {
            let (first, count) = (lanes[0], lanes.len() as u8);
            if first % count == 0 && lanes.iter().copied().eq(first..first + count) {
                return Run { vector, lane: first };
            }
            return at_start(emit.shuffle(vector, vector, std::array::from_fn(|i| lanes[i % lanes.len()])));
        }
        let (low, high) = halves.split_at(halves.len() / 2);
        if low.len() == 4
            && halves.chunks(2).all(is_aligned_word)
            && let Some((x, from_x)) = self.one_source(emit, low)
            && let Some((y, from_y)) = self.one_source(emit, high)
        {
            let lanes = std::array::from_fn(|i| if i < 4 { from_x[i] } else { 8 + from_y[i - 4] });
            return at_start(emit.shuffle(x, y, lanes));
        }
        let runs = (self.run(emit, low), self.run(emit, high));
        interleave(emit, runs, low.len())
    }

    /// The vector that holds all of `halves`, if one does, and their lanes in it.
    fn one_source(&mut self, emit: &mut Emitter, halves: &[Half]) -> Option<(Value, Vec<u8>)> {
        let lanes = halves.iter().map(|&half| match (half, halves[0]) {
            (Half::Held { vector, lane }, Half::Held { vector: first, .. }) if vector == first => Some(lane),
            (Half::Loaded { load, lane }, Half::Loaded { load: first, .. }) if load == first => Some(lane),
            _ => None,
        });
        let lanes = lanes.collect::<Option<_>>()?;
        match self.hold(emit, halves[0]) {
            Half::Held { vector, .. } => Some((vector.into(), lanes)),
            _ => None,
        }
    }

    fn load(&mut self, emit: &mut Emitter, load: Load) -> Value {
        *self.loaded.entry(load).or_insert_with(|| emit.load_lanes(load.pointer.into(), load.offset, load.width))
    }
}

fn constant_words(halves: &[Half]) -> Option<[u32; 4]> {
    let mut words = [0; 4];
    for (lane, half) in halves.iter().enumerate() {
        let Half::Constant(bits) = *half else { return None };
        words[lane / 2] |= u32::from(bits) << (16 * (lane % 2));
    }
    Some(words)
}

/// The one load that reads exactly `halves`, if there is one and it pays.
fn one_load(halves: &[Half], context: Value) -> Option<Load> {
    let Half::Loaded { load: first, lane } = halves[0] else { return None };
    let whole = Load { offset: first.offset + 2 * i32::from(lane), width: 2 * halves.len() as u8, ..first };
    let in_line = halves.iter().zip(0..).all(|(half, index)| {
        matches!(*half, Half::Loaded { load, lane }
            if load.pointer == whole.pointer && load.offset + 2 * i32::from(lane) == whole.offset + 2 * index)
    });
    // Lone halves of one wide load share their shuffles. And the context was stored a moment ago, so a
    // load that spans two of those stores would wait for both.
    let pays = (whole.width > 2 || first.width == 2) && (whole.pointer != context.into() || whole.width <= first.width);
    (in_line && pays).then_some(whole)
}

fn is_aligned_word(word: &[Half]) -> bool {
    let lane = |half| match half {
        Half::Held { lane, .. } | Half::Loaded { lane, .. } => Some(lane),
        _ => None,
    };
    lane(word[0]).is_some_and(|low| low % 2 == 0 && lane(word[1]) == Some(low + 1))
}

fn lowest(emit: &mut Emitter, run: Run, count: usize) -> Value {
    if run.lane == 0 {
        return run.vector;
    }
    emit.shuffle(run.vector, run.vector, std::array::from_fn(|i| run.lane + (i % count) as u8))
}

/// Joins two runs of `count` lanes by the host's interleave. That joins the neighbouring runs of both
/// vectors too, so the columns of a transposition share their instructions.
fn interleave(emit: &mut Emitter, (low, high): (Run, Run), count: usize) -> Run {
    let (x, y, lane) = if low.lane == high.lane {
        (low.vector, high.vector, low.lane)
    } else {
        (lowest(emit, low, count), lowest(emit, high, count), 0)
    };
    let lanes = std::array::from_fn(|i| (lane & 4) + (i / (2 * count) * count + i % count + i / count % 2 * 8) as u8);
    Run { vector: emit.shuffle(x, y, lanes), lane: lane % 4 * 2 }
}
