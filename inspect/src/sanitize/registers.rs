//! The shadows of each context's registers, and what a launch does to them.

use std::ops::BitOr;

use ipujit_ir::{ARegs, Effects, MReg, OriginId, StateSet};
use ipujit_tile::{Context, stacks};

use super::Site;
use super::checker::Checker;
use super::report::Detail;
use super::shadow::Shadow;
use super::source::ShadowSource;
use crate::FindingKind;
use crate::calls::Calls;

const FRAME_POINTER: MReg = MReg(9);

/// The registers that a supervisor vertex must leave as it found them.
const PRESERVED: [(MReg, &str); 3] = [(FRAME_POINTER, "$m9"), (MReg::LINK, "$m10"), (MReg::STACK, "$sp")];

/// Registers of one context, one bit each: main, auxiliary, sums and staged words, 16 of each.
#[derive(Clone, Copy)]
pub(super) struct RegisterSet(u64);

impl RegisterSet {
    // These take the places of main registers, which are never undefined from 12 up.
    /// Stands for an operation that always needs following.
    pub(super) const ALWAYS: Self = Self(1 << 15);
    /// `$TAS`.
    pub(super) const SCALE: Self = Self(1 << 14);
    /// Stands for an operation that spoils `$TAS`, which needs following unless that is spoiled already.
    pub(super) const SCALE_IS_SET: Self = Self(1 << 13);

    const SPECIAL: u64 = 0xf000;

    pub(super) fn touched_by(Effects { reads, writes }: Effects) -> Self {
        let all = reads | writes;
        let files = [all.main, all.aux, all.sums, all.staged];
        Self(files.into_iter().rfold(0, |set, file| set << 16 | u64::from(file)) & !Self::SPECIAL)
    }

    /// Lets `load` set `shadows`, whose bits start at `first`, and keeps just those of them that are undefined.
    #[inline(always)]
    fn load(&mut self, shadows: &mut [Shadow], first: u8, load: impl FnOnce(&mut [Shadow])) {
        load(shadows);
        for (bit, shadow) in (first..).zip(shadows) {
            self.0 = self.0 & !(1 << bit) | u64::from(shadow.undefined != 0) << bit;
        }
    }

    #[inline]
    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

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
    /// What cannot take the short way: the registers with an undefined bit, as of the last [`Registers::review`].
    pub unusual: RegisterSet,
    /// Whether the program has switched off all floating-point traps: its own, or for the supervisor its workers'.
    pub are_traps_off: bool,
    /// Whether the body of a `rpt` has run since the launch.
    pub has_repeated: bool,
    pub stack: StackBudget,
    /// The values of [`PRESERVED`] at the start of the vertex.
    preserved: [u32; 3],
    /// The latest write to each of them.
    written_at: [Option<OriginId>; 3],
    pub calls: Calls,
    /// Whether the host passed arguments in registers. Such code is no vertex, and `$m9` is its own.
    is_routine: bool,
}

impl Registers {
    pub(super) fn new() -> Self {
        let file = |writable: usize, source: fn(u8) -> ShadowSource| {
            std::array::from_fn(|n| if n < writable { Shadow::unset(source(n as u8)) } else { Shadow::DEFINED })
        };
        let mut registers = Self {
            unusual: RegisterSet::ALWAYS,
            are_traps_off: false,
            has_repeated: false,
            m: file(MReg::WRITABLE, ShadowSource::Main),
            a: file(ARegs::WRITABLE, ShadowSource::Aux),
            sums: file(16, |unit| ShadowSource::Accumulator(2 * unit)),
            staged: file(16, |unit| ShadowSource::Accumulator(2 * unit + 1)),
            scale: Shadow::unset(ShadowSource::Scale),
            stack: StackBudget::default(),
            preserved: [0; 3],
            written_at: [None; 3],
            calls: Calls::default(),
            is_routine: false,
        };
        registers.review(RegisterSet(u64::MAX));
        registers
    }

    pub(super) fn give(&mut self, arguments: StateSet) {
        for (file, given) in [(&mut self.m, arguments.main), (&mut self.a, arguments.aux)] {
            (0..file.len()).filter(|index| given >> index & 1 != 0).for_each(|index| file[index] = Shadow::DEFINED);
        }
        self.is_routine = true;
        self.review(RegisterSet(u32::MAX.into()));
    }

    pub(super) fn start(&mut self, context: &Context, declared: Option<u32>) {
        (self.calls, self.written_at) = Default::default();
        if context.id.as_worker().is_some() {
            self.scale = Shadow::unset(ShadowSource::Scale);
            self.has_repeated = false;
            self.stack = StackBudget { top: context.get(MReg::WORKER_BASE), declared };
            return self.review(RegisterSet::SCALE);
        }
        for register in [MReg(0), MReg::LINK, MReg::STACK] {
            self.m[register.index()] = Shadow::DEFINED;
        }
        if !self.is_routine {
            self.m[FRAME_POINTER.index()] = callers_frame_pointer();
        }
        self.stack = StackBudget { top: stacks::stack(context.id).end, declared };
        self.preserved = PRESERVED.map(|(register, _)| context.get(register));
        self.review(RegisterSet(u16::MAX.into()));
    }

    /// Reports the registers that a returning supervisor has not restored.
    pub(super) fn check_return(&mut self, context: &Context, checker: &mut Checker) {
        let is_routine = std::mem::take(&mut self.is_routine);
        // The caller's `$m9` is often zero here, so an equal value alone would prove little.
        let is_lost = |register: MReg, value: u32| {
            let shadow = &self.m[register.index()];
            context.get(register) != value
                || register == FRAME_POINTER && !shadow.is_copy_of(&callers_frame_pointer(), u32::MAX)
        };
        let entries = PRESERVED
            .into_iter()
            .zip(self.preserved)
            .filter(|&((register, _), _)| !is_routine || register != FRAME_POINTER);
        let lost: Vec<_> = entries.filter(|&((register, _), value)| is_lost(register, value)).collect();
        let exit = checker.site;
        for ((register, name), _) in lost {
            let origin = self.written_at[register.index() - FRAME_POINTER.index()].unwrap_or(exit.origin);
            checker.begin_within(Site { origin, ..exit }, None);
            checker.report(FindingKind::ClobberedRegister, |names| {
                Detail::new(format!("the vertex returns with {name} changed"))
                    .note(format!("this is the last write to it before the return at {}", names.line(exit.origin)))
                    .note("a supervisor vertex must leave $m9, $m10 and $sp as it found them")
                    .shown_by(exit.origin)
            });
        }
    }

    /// Which of the registers that a supervisor must preserve are among `writes`, one bit each.
    pub(super) fn preserved_among(writes: StateSet) -> u8 {
        (writes.main >> FRAME_POINTER.index()) as u8 & ((1 << PRESERVED.len()) - 1)
    }

    pub(super) fn note_writes(&mut self, preserved: u8, origin: OriginId) {
        (0..PRESERVED.len())
            .filter(|bit| preserved >> bit & 1 != 0)
            .for_each(|bit| self.written_at[bit] = Some(origin));
    }

    /// Brings `unusual` up to date, given that only `touched` and `$TAS` may have changed.
    #[inline]
    pub(super) fn review(&mut self, touched: RegisterSet) {
        let mut left = touched.0 & !RegisterSet::SPECIAL;
        let scale = match self.scale.undefined {
            0 => RegisterSet::SCALE_IS_SET,
            u32::MAX => RegisterSet::SCALE,
            _ => RegisterSet::SCALE | RegisterSet::SCALE_IS_SET,
        };
        let mut unusual = self.unusual.0 & !(left | RegisterSet::SPECIAL) | (scale | RegisterSet::ALWAYS).0;
        let files = [&self.m, &self.a, &self.sums, &self.staged];
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            unusual |= u64::from(files[bit / 16][bit % 16].undefined != 0) << bit;
            left &= left - 1;
        }
        self.unusual = RegisterSet(unusual);
    }

    #[inline]
    pub(super) fn set(&mut self, register: MReg, shadow: Shadow) {
        if register.is_writable() {
            self.m[register.index()] = shadow;
        }
    }

    /// Lets `load` set a main register, which needs no review after it.
    #[inline(always)]
    pub(super) fn load_main(&mut self, index: u8, load: impl FnOnce(&mut [Shadow])) {
        self.unusual.load(&mut self.m[index.into()..][..1], index, load);
    }

    /// The same for `count` auxiliary registers.
    #[inline(always)]
    pub(super) fn load_aux(&mut self, first: u8, count: usize, load: impl FnOnce(&mut [Shadow])) {
        self.unusual.load(&mut self.a[first.into()..][..count], 16 + first, load);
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
    Shadow::unset(ShadowSource::Caller(FRAME_POINTER.0))
}
