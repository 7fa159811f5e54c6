//! The shadows of each context's registers and of the weights, and what a launch does to them.

use ipujit_ir::{ARegs, MReg};
use ipujit_tile::{Context, stacks};

use super::checker::Checker;
use super::report::Detail;
use super::shadow::{Shadow, Source};
use crate::FindingKind;

const FRAME_POINTER: MReg = MReg(9);

/// The registers that a supervisor vertex must leave as it found them.
const PRESERVED: [(MReg, &str); 3] = [(FRAME_POINTER, "$m9"), (MReg::LINK, "$m10"), (MReg::STACK, "$sp")];

/// The part of a stack that a context may use.
#[derive(Clone, Copy, Default)]
pub(super) struct StackBudget {
    pub top: u32,
    /// What its entry declares, if anything.
    pub declared: Option<u32>,
}

/// The shadows of one context.
pub(super) struct Registers {
    pub m: [Shadow; 16],
    pub a: [Shadow; 16],
    pub sums: [Shadow; 16],
    pub staged: [Shadow; 16],
    pub scale: Shadow,
    pub stack: StackBudget,
    /// The values of [`PRESERVED`] at the start of the vertex.
    preserved: [u32; 3],
}

impl Registers {
    pub(super) fn new() -> Self {
        let file = |writable: usize, source: fn(u32) -> Source| {
            std::array::from_fn(|n| if n < writable { Shadow::unset(source(n as u32)) } else { Shadow::DEFINED })
        };
        Self {
            m: file(MReg::WRITABLE, Source::Main),
            a: file(ARegs::WRITABLE, Source::Aux),
            sums: file(16, |unit| Source::Accumulator(2 * unit)),
            staged: file(16, |unit| Source::Accumulator(2 * unit + 1)),
            scale: Shadow::unset(Source::Scale),
            stack: StackBudget::default(),
            preserved: [0; 3],
        }
    }

    pub(super) fn start(&mut self, context: &Context, declared: Option<u32>) {
        self.forget_loads();
        if context.id.as_worker().is_some() {
            self.scale = Shadow::unset(Source::Scale);
            self.stack = StackBudget { top: context.get(MReg::WORKER_BASE), declared };
            return;
        }
        for register in [MReg(0), MReg::LINK, MReg::STACK] {
            self.m[register.index()] = Shadow::DEFINED;
        }
        self.m[FRAME_POINTER.index()] = callers_frame_pointer();
        self.stack = StackBudget { top: stacks::stack(context.id).end, declared };
        self.preserved = PRESERVED.map(|(register, _)| context.get(register));
    }

    /// Reports the registers that a returning supervisor has not restored.
    pub(super) fn check_return(&self, context: &Context, checker: &mut Checker) {
        // The caller's `$m9` is often zero here, so an equal value alone would prove little.
        let is_lost = |register: MReg, value: u32| {
            let shadow = &self.m[register.index()];
            context.get(register) != value
                || register == FRAME_POINTER && !shadow.is_copy_of(&callers_frame_pointer(), u32::MAX)
        };
        let entries = PRESERVED.into_iter().zip(self.preserved);
        let lost: Vec<_> = entries.filter(|&((register, _), value)| is_lost(register, value)).collect();
        if !lost.is_empty() {
            checker.report(FindingKind::ClobberedRegister, |_| {
                let names: Vec<_> = lost.iter().map(|&((_, name), _)| name).collect();
                Detail::new(format!("the vertex returns with {} changed", names.join(" and ")))
                    .note("a supervisor vertex must leave $m9, $m10 and $sp as it found them")
            });
        }
    }

    /// Called when all earlier loads have become ordered against all later stores.
    pub(super) fn forget_loads(&mut self) {
        self.m[..MReg::WRITABLE].iter_mut().chain(&mut self.a[..ARegs::WRITABLE]).for_each(Shadow::forget_loads);
    }

    #[inline]
    pub(super) fn set(&mut self, register: MReg, shadow: Shadow) {
        if register.is_writable() {
            self.m[register.index()] = shadow;
        }
    }

    /// Sets each register of `group` to `shadow` of its position.
    #[inline]
    pub(super) fn set_group(&mut self, group: ARegs, shadow: impl Fn(usize) -> Shadow) {
        if group.is_writable() {
            for (position, register) in self.a[group.indices()].iter_mut().enumerate() {
                *register = shadow(position);
            }
        }
    }

    /// The shadows of a group of one or two registers; a single one comes twice.
    #[inline]
    pub(super) fn pair(&self, group: ARegs) -> [Shadow; 2] {
        [self.a[group.indices().start], self.a[group.indices().end - 1]]
    }
}

fn callers_frame_pointer() -> Shadow {
    Shadow::unset(Source::Caller(FRAME_POINTER.0.into()))
}

/// The shadows of the matrix unit's weights.
pub(super) struct Weights {
    /// The low and high word of each.
    pub words: [[Shadow; 2]; 64],
    /// When the supervisor last changed each, on the clock that orders contexts.
    pub changed_at: [u64; 64],
    /// `$CCCSLOAD`.
    pub pointer: Shadow,
}

impl Weights {
    pub(super) fn new() -> Self {
        let words = std::array::from_fn(|index| [Shadow::unset(Source::Weight(index as u32)); 2]);
        Self { words, changed_at: [0; 64], pointer: Shadow::DEFINED }
    }

    pub(super) fn set(&mut self, index: usize, words: [Shadow; 2], time: u64) {
        (self.words[index], self.changed_at[index]) = (words, time);
    }
}
