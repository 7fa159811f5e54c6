//! Which data steps must wait for those of other contexts: all that a different order could change.

use ipujit_ir::{MainOp, Resource};
use ipujit_tile::ContextId;
use rustc_hash::FxHashMap;

use super::facts::BundleFacts;
use super::trace::{Trace, TracedStep};
use super::words::{WORDS, Words};

/// The weights count as one more word.
const WEIGHTS: usize = WORDS;

/// The data step at `position` may run only once `other` has run `until` of its own.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) position: usize,
    pub(super) other: ContextId,
    pub(super) until: usize,
}

/// For each context, how many data steps it had run when it last did something to a word.
#[derive(Default)]
struct LastUses {
    written: [u32; ContextId::COUNT],
    touched: [u32; ContextId::COUNT],
}

pub(super) struct Dependences {
    /// For each word, a bit for each context that touches it, and one for whether any writes it.
    users: Vec<u8>,
    /// Those of the few words that contexts share.
    histories: FxHashMap<usize, LastUses>,
    /// How far each context has waited for each other already.
    awaited: [[u32; ContextId::COUNT]; ContextId::COUNT],
    /// For each instruction, whether it uses the weights, and then whether it writes them.
    weights: Vec<Option<bool>>,
}

const WRITTEN: u8 = 1 << ContextId::COUNT;

impl Dependences {
    pub(super) fn new(trace: &Trace) -> Self {
        let uses_weights = |instruction: &BundleFacts| {
            let writes = instruction.main.effects().writes.contains(Resource::Weights);
            (writes || instruction.aux_effects.reads.contains(Resource::Weights)).then_some(writes)
        };
        let weights: Vec<_> = trace.instructions.iter().map(uses_weights).collect();
        let mut users = vec![0; WORDS + 1];
        for step in &trace.steps {
            each_word(step, &trace.instructions[step.instruction as usize], &weights, |word, writes| {
                users[word] |= 1 << step.context.index() | if writes { WRITTEN } else { 0 };
            });
        }
        Self { users, histories: FxHashMap::default(), awaited: Default::default(), weights }
    }

    /// Adds to `waits` those of `step`, which is at `position` among the data steps of its context. Gives the number of
    /// words that it moves.
    #[inline]
    pub(super) fn note(
        &mut self,
        step: &TracedStep,
        instruction: &BundleFacts,
        position: usize,
        waits: &mut Vec<Wait>,
    ) -> usize {
        let (own, mut words) = (step.context.index(), 0);
        each_word(step, instruction, &self.weights, |word, writes| {
            words += 1;
            if self.users[word] & WRITTEN == 0 || self.users[word].count_ones() < 3 {
                return;
            }
            let history = self.histories.entry(word).or_default();
            let earlier = if writes { history.touched } else { history.written };
            for ((other, until), awaited) in ContextId::ALL.into_iter().zip(earlier).zip(&mut self.awaited[own]) {
                if other != step.context && until > *awaited {
                    *awaited = until;
                    waits.push(Wait { position, other, until: until as usize });
                }
            }
            history.touched[own] = position as u32 + 1;
            if writes {
                history.written[own] = position as u32 + 1;
            }
        });
        words
    }
}

/// Visits the data that `step` reads or writes.
#[inline]
fn each_word(
    step: &TracedStep,
    instruction: &BundleFacts,
    weights: &[Option<bool>],
    mut visit: impl FnMut(usize, bool),
) {
    for (transfer, span, _) in
        step.accesses(instruction).filter(|access| (step.found.left_out | step.found.dead) & access.2 == 0)
    {
        span.words().for_each(|word| visit(word, transfer.is_store()));
    }
    if let MainOp::LoadWeights { count, .. } = *instruction.main {
        Words::of(step.addresses[0], 8 * count).words().for_each(|word| visit(word, false));
    }
    weights[step.instruction as usize].into_iter().for_each(|writes| visit(WEIGHTS, writes));
}
