//! Draws instructions from the table, with operands that suit the registers' roles.

use fastrand::Rng;
use ipujit_frontend::Form;
use ipujit_frontend::table::{Class, Immediate, Instruction, Kind, Lane, Op, csr_operands};
use ipujit_ir::{Arch, Csr, MReg, MainOp, Mode};

use crate::Dice;
use crate::roles::Pointer;
use crate::routine::Routine;

type Forms = Vec<&'static Form>;

/// The forms that one routine draws from.
pub(crate) struct Palette {
    /// Every form of the architecture and mode.
    all: Forms,
    integer: Forms,
    memory: Forms,
    pub(crate) aux: Forms,
}

impl Palette {
    pub(crate) fn new(rng: &mut Rng, arch: Arch, mode: Mode) -> Self {
        let all = Form::all().iter().filter(|form| form.exists(arch, mode)).collect();
        let mut palette = Self { all, integer: Vec::new(), memory: Vec::new(), aux: Vec::new() };
        let streaming_only = rng.chance(0.3);
        let main = |form: &Form| is_plain(form) && form.lane() == Lane::Main;
        let aux = |form: &Form| is_plain(form) && form.lane() == Lane::Aux && (!streaming_only || is_streaming(form));
        palette.integer = some_of(rng, palette.such(|form| main(form) && !has(form, is_address)));
        palette.memory = palette.such(|form| main(form) && has(form, is_address));
        palette.aux = some_of(rng, palette.such(aux));
        palette
    }

    pub(crate) fn such(&self, wanted: impl Fn(&Form) -> bool) -> Forms {
        self.all.iter().copied().filter(|form| wanted(form)).collect()
    }
}

fn some_of(rng: &mut Rng, mut forms: Forms) -> Forms {
    rng.shuffle(&mut forms);
    forms.truncate(rng.pick(&[1, 2, 4, 8, usize::MAX]));
    forms
}

pub(crate) fn has(form: &Form, wanted: impl Fn(Kind) -> bool) -> bool {
    form.operands().iter().any(|&kind| wanted(kind))
}

/// Whether it can stand anywhere, with no more preparation than the roles give.
fn is_plain(form: &Form) -> bool {
    let prepared = |kind| matches!(kind, Kind::MPackedDst | Kind::Imm(Immediate::Weight(_)));
    form.class() == Class::Plain && form.is_supported() && form.can_bundle() && !has(form, prepared)
}

/// Whether it is the kind of arithmetic that kernels spend their time on.
pub(crate) fn is_streaming(form: &Form) -> bool {
    let endings = ["add", "sub", "mul", "mac", "acc", "axpy", "mix", "tof16", "tof32"];
    form.mnemonic().starts_with('f') && endings.iter().any(|ending| form.mnemonic().ends_with(ending))
}

fn is_address(kind: Kind) -> bool {
    matches!(kind, Kind::MBase | Kind::MPointer | Kind::MPacked)
}

/// The registers among which an instruction's auxiliary operands are chosen.
#[derive(Clone, Copy)]
pub(crate) struct Wiring<'a> {
    pub(crate) results: &'a [u8],
    pub(crate) sources: &'a [u8],
}

const ANY_WIRING: Wiring = Wiring { results: &[0, 2, 4, 6, 0, 2, 4, 6, 8, 14], sources: &[0, 2, 4, 6, 0, 2, 4, 6, 14] };

/// Steps in elements, as kernels have them: by six is how workers share a buffer.
pub(crate) const STEPS: [i32; 12] = [1, 1, 1, 1, 6, 6, -1, -1, -6, 0, 2, 4];

impl Routine<'_> {
    /// Writes one instruction or bundle that does not change the flow.
    pub(crate) fn plain(&mut self, must_bundle: bool) {
        if self.rng.chance(self.style.pointer_arithmetic) {
            for instruction in self.pointer_arithmetic() {
                if must_bundle { self.bundle(instruction, "fnop") } else { self.main(instruction) }
            }
        } else if self.mode == Mode::Supervisor || !must_bundle && self.rng.chance(0.3) {
            let main = self.main_instruction();
            self.solo(main);
        } else if !must_bundle && self.rng.chance(0.3) {
            let aux = self.aux_instruction();
            self.solo(aux);
        } else {
            let (main, aux) = (self.main_instruction(), self.aux_instruction());
            if main.bundles_with(&aux) { self.bundle(main, aux) } else { self.plain(must_bundle) }
        }
    }

    fn main_instruction(&mut self) -> Instruction {
        // Of all forms, few are paced or gather, but most real loops use them.
        let forms = match self.rng.u8(..10) {
            0..2 if self.mode == Mode::Worker => self
                .palette
                .such(|form| is_plain(form) && has(form, |kind| matches!(kind, Kind::MPacked | Kind::MCursor))),
            0..6 => self.palette.memory.clone(),
            _ => self.palette.integer.clone(),
        };
        self.one_of(&forms)
    }

    pub(crate) fn aux_instruction(&mut self) -> Instruction {
        self.one_of(&self.palette.aux.clone())
    }

    /// An instruction of one of `forms`, of which some must suit the roles.
    pub(crate) fn one_of(&mut self, forms: &[&'static Form]) -> Instruction {
        loop {
            let form = self.rng.pick(forms);
            let wild = self.rng.chance(self.style.wildness);
            let instruction = Instruction::new(form, self.operands(form, ANY_WIRING, wild), self.mode);
            // `ldconst` is the one alias that cannot be lowered, and it needs no check.
            let fits = match form.can_bundle().then(|| instruction.lower()) {
                Some(Op::Main(MainOp::Memory(accesses))) => {
                    wild || accesses.iter().all(|access| self.roles.allow(access))
                }
                Some(Op::Main(MainOp::PutCsr { csr, .. })) => {
                    wild || [Csr::DBG_DATA, Csr::CR, Csr::FP_ISCL].contains(&csr)
                }
                _ => true,
            };
            if fits && !instruction.writes_twice() {
                return instruction;
            }
        }
    }

    /// A value for each operand of `form`. If `wild`, one main register is any at all.
    pub(crate) fn operands(&mut self, form: &Form, wiring: Wiring, wild: bool) -> Vec<i64> {
        let pointer = self.rng.pick(&self.roles.pointers);
        let wild_index = wild.then(|| self.rng.usize(..=form.operands().len()));
        let operand = |(index, &kind)| match kind {
            Kind::ADst(count) => self.aux_group(wiring.results, count),
            Kind::ASrc(count) => self.aux_group(wiring.sources, count),
            Kind::ABroadcast(_) => self.aux_group(wiring.sources, 1),
            Kind::Imm(immediate) => self.immediate(form, immediate),
            Kind::MPacked | Kind::MPackedDst if wild_index == Some(index) => 2 * self.rng.i64(0..8),
            _ if wild_index == Some(index) => self.rng.i64(0..16),
            _ => self.main_register(form, kind, pointer).0.into(),
        };
        form.operands().iter().enumerate().map(operand).collect()
    }

    fn aux_group(&mut self, pairs: &[u8], count: u8) -> i64 {
        ((self.rng.pick(pairs) + self.rng.u8(..2)) / count * count).into()
    }

    fn main_register(&mut self, form: &Form, kind: Kind, pointer: Pointer) -> MReg {
        let (roles, rng) = (&self.roles, &mut *self.rng);
        match (kind, roles.gather) {
            (Kind::MBase, _) if has(form, |other| matches!(other, Kind::MDelta | Kind::MPointer)) => pointer.base,
            (Kind::MBase | Kind::MDelta | Kind::MPointer, _) => pointer.register,
            // A counter is small too, and makes an address move without a pointer.
            (Kind::MIndex, _) => rng.pick(&[roles.step, roles.step, *roles.borrowed.last().unwrap_or(&roles.step)]),
            (Kind::MStep, _) => roles.step,
            (Kind::MStrides, _) => rng.pick(&[roles.strides, roles.strides, roles.strides, MReg::ZERO]),
            (Kind::MPacked | Kind::MPackedDst, _) => rng.pick(&roles.packed).low(),
            (Kind::MCursor, Some(gather)) => gather.cursor,
            (Kind::MOffsets | Kind::MNextOffsets, Some(gather)) => gather.offsets,
            (Kind::MSrc, _) if rng.chance(0.3) => MReg(rng.u8(..16)),
            (Kind::MDst, _) if rng.chance(0.05) => MReg(rng.u8(12..16)),
            _ => rng.pick(&roles.data),
        }
    }

    fn immediate(&mut self, form: &Form, immediate: Immediate) -> i64 {
        let (least, greatest) = immediate.range().into_inner();
        loop {
            let value = match (immediate, self.rng.u8(..10)) {
                (Immediate::Csr, _) if !self.rng.chance(self.style.wildness) => {
                    self.rng.pick(&csr_operands(form.lane(), self.mode, self.style.arch).collect::<Vec<_>>())
                }
                (Immediate::LowOrHigh12, _) => self.rng.i64(0..4096) << self.rng.pick(&[0, 20]),
                (Immediate::Step, 0..9) => self.rng.pick(&STEPS).into(),
                (Immediate::Selectors(_), 0..3) => 0,
                (Immediate::Weight(count), _) if !self.rng.chance(self.style.wildness) => {
                    self.rng.i64(least..=greatest) & -i64::from(count)
                }
                (Immediate::Index, 0..9) | (Immediate::Value(..), 0..5) => self.rng.i64(-8..40),
                (Immediate::Value(..), 5) => self.rng.pick(&[least, greatest]),
                _ => self.rng.i64(least..=greatest),
            };
            if immediate.accepts(value) {
                return value;
            }
        }
    }
}
