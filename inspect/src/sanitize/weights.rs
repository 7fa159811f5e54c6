//! The shadows of the matrix unit's weights, which the supervisor sets and all workers use.

use ipujit_ir::layout::WEIGHTS;
use ipujit_tile::ContextId;

use super::Site;
use super::checker::Checker;
use super::order::Order;
use super::report::Detail;
use super::shadow::Shadow;
use super::source::ShadowSource;
use crate::FindingKind;

/// Each weight has a low and then a high word.
const WORDS: usize = 2 * WEIGHTS;

/// Masks have a bit for each word.
pub(super) struct Weights {
    pub words: [Shadow; WORDS],
    /// `$CCCSLOAD`.
    pub pointer: Shadow,
    /// The words with an undefined bit.
    undefined: u128,
    /// When the supervisor last changed each word, on the clock that orders contexts.
    changed_at: [u64; WORDS],
    /// The latest of those times.
    last_change: u64,
    /// The words that workers have used in this epoch.
    used: u128,
    /// For each of those, an instruction that did.
    users: [Option<Site>; WORDS],
}

impl Weights {
    pub(super) fn new() -> Self {
        Self {
            words: std::array::from_fn(|word| Shadow::unset(ShadowSource::Weight(word as u8 / 2))),
            pointer: Shadow::DEFINED,
            undefined: u128::MAX,
            changed_at: [0; WORDS],
            last_change: 0,
            used: 0,
            users: [None; WORDS],
        }
    }

    /// Whether a use of `words` by `who` can draw no finding, and leaves nothing new to remember.
    #[inline]
    pub(super) fn is_ordinary_use(&self, words: u128, who: ContextId, order: &Order) -> bool {
        words & (self.undefined | !self.used) == 0 && !order.overlaps_supervisor(who, self.last_change)
    }

    /// Follows a use of `word` by the instruction being checked.
    #[inline]
    pub(super) fn note_use(&mut self, word: usize, checker: &mut Checker) {
        if checker.order.overlaps_supervisor(checker.site.who, self.changed_at[word]) {
            report_race(word, checker);
        }
        self.used |= 1 << word;
        self.users[word] = Some(checker.site);
    }

    /// Follows the supervisor's change of `word`. A race is reported at the use, whichever of the two came first.
    pub(super) fn set(&mut self, word: usize, shadow: Shadow, checker: &mut Checker) {
        if let Some(user) = self.users[word].filter(|_| self.used >> word & 1 != 0) {
            let setter = std::mem::replace(&mut checker.site, user);
            report_race(word, checker);
            checker.site = setter;
        }
        self.undefined = self.undefined & !(1 << word) | u128::from(shadow.undefined != 0) << word;
        let now = checker.order.clock;
        (self.words[word], self.changed_at[word], self.last_change) = (shadow, now, now);
    }

    pub(super) fn excuse(&mut self, word: usize, shadow: Shadow) {
        self.undefined &= !(u128::from(shadow.undefined == 0) << word);
        self.words[word] = shadow;
    }

    pub(super) fn end_epoch(&mut self) {
        self.used = 0;
    }
}

#[cold]
fn report_race(word: usize, checker: &mut Checker) {
    let who = checker.site.who;
    checker.report(FindingKind::Race, |_| {
        let weight = format!("$CWEI_{}_{}", word / 8, word / 2 % 4);
        Detail::new(format!("{who} uses the weight {weight}, which the supervisor sets after the launch"))
    });
}
