//! Follows definedness through integer and control operations.

use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{Condition, Csr, HostCall, IntOp, MPair, MReg, MainOp, Operand, Passed};
use ipujit_tile::{FpMode, Fpu, csr, number};

use super::Step;
use super::checker::Use;
use super::integer::{self, Known};
use super::registers::Registers;
use super::report::Detail;
use super::shadow::Shadow;
use super::source::ShadowSource;
use crate::FindingKind;

impl Step<'_, '_> {
    #[inline]
    pub(super) fn main_lane(&mut self, op: &MainOp, addresses: &[u32]) {
        let m = &self.registers.m;
        match *op {
            MainOp::Nop | MainOp::Exit { .. } | MainOp::Sync { .. } | MainOp::Fail(_) => {}
            MainOp::Int { op, dst, x, y } => self.registers.set(dst, self.integer(op, x, y)),
            MainOp::IntUnary { op, dst, x } => self.registers.set(dst, integer::unary(op, &m[x.index()])),
            MainOp::Permute { pattern, dst, x, y } => {
                let (x, y) = (&m[x.index()], &m[y.index()]);
                self.registers.set(dst, integer::permute(pattern, [x, x, y, y], 0));
            }
            MainOp::MoveIf { dst, test, x } => self.move_if(dst, test, x),
            MainOp::FromAux { dst, x } => self.registers.set(dst, self.registers.a[x.indices().start]),
            MainOp::Pack { dst, addresses } => self.pack(dst, addresses.map(|address| m[address.index()])),
            MainOp::Memory(ref accesses) => self.memory(accesses, addresses),
            MainOp::LoadWeights { first, count } => self.load_weights(first, count, addresses[0]),
            MainOp::GetCsr { dst, csr } => self.registers.set(dst, self.control_register(csr)),
            MainOp::Host(call) => self.host_call(call),
            MainOp::Call { link, .. } => self.registers.set(link, Shadow::DEFINED),
            MainOp::PutCsr { csr, x } => self.put_csr(csr, self.core.context.get(x), m[x.index()]),
            MainOp::Branch { when, target } => self.branch(when, target),
            MainOp::Repeat { count, .. } => self.repeat(count),
            MainOp::Run { entry, state, .. } | MainOp::RunAll { entry, state, .. } => {
                self.require(entry, u32::MAX, Use::Launch);
                self.require(state, u32::MAX, Use::Launch);
            }
        }
    }

    #[inline]
    pub(super) fn known(&self, operand: Operand) -> Known<'_> {
        match operand {
            Operand::Register(register) => {
                Known { value: self.core.context.get(register), shadow: &self.registers.m[register.index()] }
            }
            Operand::Constant(value) => Known::constant(value),
        }
    }

    /// Checks `bits` of a register. Once reported they count as defined.
    #[inline]
    pub(super) fn require(&mut self, register: MReg, bits: u32, usage: Use) {
        let shadow = &mut self.registers.m[register.index()];
        if !self.checker.consume(shadow, bits, usage) {
            shadow.undefined &= !bits;
        }
    }

    #[inline]
    fn integer(&self, op: IntOp, x: Operand, y: Operand) -> Shadow {
        if x == y && integer::cancels(op) { Shadow::DEFINED } else { integer::binary(op, self.known(x), self.known(y)) }
    }

    /// The bits that decide whether a register is zero: one defined bit that is set is enough.
    fn zero_test_bits(&self, register: MReg) -> u32 {
        let known = self.known(Operand::Register(register));
        if known.least() != 0 { !known.shadow.undefined } else { u32::MAX }
    }

    fn move_if(&mut self, dst: MReg, test: MReg, x: MReg) {
        let test_shadow = self.registers.m[test.index()];
        let chosen = if self.core.context.get(test) != 0 { x } else { dst };
        let result = match test_shadow.culprit(self.zero_test_bits(test)) {
            // Whichever way it goes, the bits in which the two values agree are known.
            Some(_) => {
                let [old, new] = [dst, x].map(|register| self.known(Operand::Register(register)));
                let either = old.shadow.combine(new.shadow, old.shadow.undefined | new.shadow.undefined);
                either.combine(&test_shadow.spread(u32::MAX), either.undefined | (old.value ^ new.value))
            }
            None => self.registers.m[chosen.index()],
        };
        self.registers.set(dst, result);
    }

    /// One undefined bit in an argument spoils the whole result.
    fn host_call(&mut self, call: HostCall) {
        let Registers { m, a, .. } = &*self.registers;
        let shadows = call.arguments().flat_map(|(_, place)| match place {
            Passed::Aux(register) => [&a[register.indices().start]; 2],
            Passed::Word(register) => [&m[register.index()]; 2],
            Passed::Words(registers) => registers.map(|register| &m[register.index()]),
        });
        let result = shadows.map(|shadow| shadow.spread(u32::MAX)).fold(Shadow::DEFINED, Shadow::or);
        match call.result() {
            Passed::Aux(register) => self.registers.set_group(register, |_| result),
            Passed::Word(register) => self.registers.set(register, result),
            Passed::Words(registers) => registers.into_iter().for_each(|register| self.registers.set(register, result)),
        }
    }

    fn pack(&mut self, dst: MPair, [first, second, third]: [Shadow; 3]) {
        let [low, high] = number::pack([first.undefined, second.undefined, third.undefined]);
        self.registers.set(dst.low(), third.combine(&first, low));
        self.registers.set(dst.high(), third.combine(&second, high));
    }

    /// The shadow of what a read of `csr` gives.
    pub(super) fn control_register(&self, csr: Csr) -> Shadow {
        match csr {
            Csr::TAS => self.registers.scale,
            Csr::REPEAT_FIRST | Csr::REPEAT_END if !self.registers.has_repeated => Shadow::unset(ShadowSource::Repeat),
            Csr::FP_CTL | Csr::FP_ICTL if !self.registers.are_traps_off => {
                Shadow::partly_unset(Fpu::ALL_FLAGS, ShadowSource::Traps)
            }
            _ => Shadow::DEFINED,
        }
    }

    /// Follows a write to a control register of either lane.
    pub(super) fn put_csr(&mut self, csr: Csr, value: u32, shadow: Shadow) {
        self.checker.consume(&shadow, meaningful_bits(csr), Use::Control);
        match csr {
            Csr::TAS => self.registers.scale = shadow,
            Csr::CCCSLOAD => self.weights.pointer = shadow,
            Csr::FP_CTL | Csr::FP_ICTL => {
                self.registers.are_traps_off = (value | shadow.undefined) & Fpu::ALL_FLAGS == 0
            }
            Csr::FP_CLR if value & Fpu::ZERO_ACCUMULATORS != 0 => {
                self.registers.sums.iter_mut().chain(&mut self.registers.staged).for_each(|word| word.undefined = 0);
            }
            Csr::CR if value & csr::ZERO_WEIGHTS != 0 => {
                for word in 0..self.weights.words.len() {
                    self.weights.set(word, Shadow::DEFINED, self.checker);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn branch(&mut self, when: Condition, target: Operand) {
        match when {
            Condition::Always => {}
            Condition::Negative(test) | Condition::NonNegative(test) => self.require(test, 1 << 31, Use::Branch),
            Condition::Zero(test) | Condition::NonZero(test) => {
                self.require(test, self.zero_test_bits(test), Use::Branch);
            }
            Condition::CountDown(counter) => {
                self.require(counter, u32::MAX, Use::Branch);
                self.registers.set(counter, Shadow::DEFINED);
            }
        }
        if let Operand::Register(target) = target {
            self.require(target, u32::MAX, Use::Branch);
        }
    }

    fn repeat(&mut self, count: Operand) {
        self.registers.has_repeated |= self.core.context.operand(count) & REPEAT_COUNT_MASK != 0;
        let Operand::Register(register) = count else { return };
        self.require(register, u32::MAX, Use::Count);
        let count = self.core.context.get(register);
        if count > REPEAT_COUNT_MASK {
            self.checker.report(FindingKind::RepeatOverflow, |_| {
                Detail::new(format!("the repeat count {} does not fit the 16-bit counter", count as i32))
                    .note(format!("only the low bits count here, so the body runs {} times", count & REPEAT_COUNT_MASK))
            });
        }
    }
}

/// The bits of a control register that must be defined when it is written. Kernels write junk to the others.
fn meaningful_bits(csr: Csr) -> u32 {
    match csr {
        Csr::FP_CTL | Csr::FP_ICTL => FpMode::CONTROL_MASK,
        Csr::FP_NFMT | Csr::FP_INFMT => FpMode::FORMAT_MASK,
        Csr::FP_SCL | Csr::FP_ISCL => FpMode::SCALE_MASK,
        Csr::FP_CLR => Fpu::ALL_FLAGS | Fpu::ZERO_ACCUMULATORS,
        // These are checked when they are used, as a pipelined loop may set one and never use it.
        Csr::TAS | Csr::CCCSLOAD | Csr::DBG_DATA => 0,
        _ => u32::MAX,
    }
}
