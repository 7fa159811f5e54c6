//! A machine instruction with all its operands known: lowering it and printing it.

use std::fmt;

use ipujit_ir::{ARegs, AuxOp, AuxOperand, Broadcast, Csr, Failure, MPair, MReg, MainOp, Mode, Operand};

use super::field::Field;
use super::form::{Fill, Form};
use super::register::Group;
use super::row::Meaning;
use super::{Immediate, Kind, Lane, Spread, rules};

/// The operation of either lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Op {
    /// Of the main lane.
    Main(MainOp),
    /// Of the auxiliary lane.
    Aux(AuxOp),
}

/// One machine instruction. `Display` prints it in canonical form.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub(super) form: &'static Form,
    values: Vec<i64>,
    mode: Mode,
}

/// The operations of a bundle. If either half can only fault, the bundle does nothing else.
pub(crate) fn lower_bundle(main: &Instruction, aux: &Instruction) -> (MainOp, AuxOp) {
    match (main.lower(), aux.lower()) {
        (Op::Main(fail @ MainOp::Fail(_)), _) | (_, Op::Main(fail @ MainOp::Fail(_))) => (fail, AuxOp::Nop),
        (Op::Main(main), Op::Aux(aux)) => (main, aux),
        _ => (MainOp::Fail(Failure::Invalid), AuxOp::Nop),
    }
}

impl Instruction {
    /// `values` has, for each operand of `form`, its value or the number of its first register.
    pub fn new(form: &'static Form, values: Vec<i64>, mode: Mode) -> Self {
        Self { form, values, mode }
    }

    /// What it does. An instruction that can only fault is a main operation, whatever its lane.
    pub fn lower(&self) -> Op {
        if rules::invalid_operands(self).is_some() {
            return Op::Main(MainOp::Fail(Failure::Invalid));
        }
        let real = self.expanded();
        match &real.form.row.meaning {
            Meaning::Main(lower) => Op::Main(lower(&real)),
            Meaning::Aux(lower) => Op::Aux(lower(&real)),
            Meaning::Unsupported(_) => Op::Main(MainOp::Fail(Failure::Unsupported)),
            Meaning::Alias(_) | Meaning::LoadConstant => unreachable!("`{self}` has been expanded"),
        }
    }

    /// Whether both of its loads write one register, which the assembler refuses.
    pub fn writes_twice(&self) -> bool {
        rules::repeated_destination(self).is_some()
    }

    /// Whether it can be the main half of a bundle with `aux`.
    pub fn bundles_with(&self, aux: &Self) -> bool {
        rules::check_bundle(self, aux).is_ok()
    }

    /// The real instruction, if this is an alias.
    pub(super) fn expanded(&self) -> Self {
        let Some(expansion) = &self.form.expansion else { return self.clone() };
        let values = expansion.fills.iter().map(|&fill| match fill {
            Fill::Operand(index) => self.values[index],
            Fill::Negated(index) => -self.values[index],
            Fill::Fixed(value) => value,
        });
        Self::new(&expansion.form, values.collect(), self.mode)
    }

    /// The same instruction written as `alias`, if it can be.
    pub(super) fn contracted(&self, alias: &'static Form) -> Option<Self> {
        let fills = &alias.expansion.as_ref().filter(|expansion| expansion.form == *self.form)?.fills;
        let value = |index| Some(self.values[fills.iter().position(|&fill| fill == Fill::Operand(index))?]);
        let short = Self::new(alias, (0..alias.operands().len()).map(value).collect::<Option<_>>()?, self.mode);
        (short.expanded().values == self.values && rules::has_valid_operands(&short)).then_some(short)
    }

    pub(crate) fn mnemonic(&self) -> &'static str {
        self.form.mnemonic()
    }

    pub(super) fn has_expression(&self) -> bool {
        self.form.operands().iter().any(|kind| matches!(kind, Kind::Imm(_)))
    }

    /// The one mode in which it can run, if both do not have it.
    pub(crate) fn only_mode(&self) -> Option<Mode> {
        self.form.availability().only
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = (Kind, i64)> {
        self.form.operands().iter().copied().zip(self.values.iter().copied())
    }

    /// The auxiliary registers that it writes. No bundle can write a main register twice.
    pub(super) fn aux_destinations(&self) -> impl Iterator<Item = Group> {
        self.operands().filter(|(kind, _)| matches!(kind, Kind::ADst(_))).filter_map(|(kind, first)| kind.group(first))
    }
}

/// The operand at an index, as the IR wants it. Rows use these to lower their forms.
impl Instruction {
    pub(super) fn kind(&self, index: usize) -> Kind {
        self.form.operands()[index]
    }

    pub(super) fn value(&self, index: usize) -> i64 {
        self.values[index]
    }

    /// A negative value wraps.
    pub(super) fn word(&self, index: usize) -> u32 {
        self.values[index] as u32
    }

    pub(super) fn byte(&self, index: usize) -> u8 {
        self.values[index] as u8
    }

    pub(super) fn m(&self, index: usize) -> MReg {
        MReg(self.byte(index))
    }

    pub(super) fn pair(&self, index: usize) -> MPair {
        MPair(self.m(index))
    }

    pub(super) fn a(&self, index: usize) -> ARegs {
        let group = self.kind(index).group(self.values[index]).expect("the row names a register operand");
        ARegs::new(group.first, group.count)
    }

    pub(super) fn operand(&self, index: usize) -> Operand {
        match self.kind(index) {
            Kind::Imm(_) => Operand::Constant(self.word(index)),
            _ => Operand::Register(self.m(index)),
        }
    }

    pub(super) fn aux_operand(&self, index: usize) -> AuxOperand {
        match self.kind(index) {
            Kind::Imm(_) => AuxOperand::Constant(self.word(index)),
            _ => AuxOperand::Registers(self.a(index)),
        }
    }

    pub(super) fn broadcast(&self, index: usize) -> Option<Broadcast> {
        match self.kind(index) {
            Kind::ABroadcast(Spread::HighHalf) => Some(Broadcast::High),
            Kind::ABroadcast(Spread::Word | Spread::LowHalf) => Some(Broadcast::Low),
            _ => None,
        }
    }

    pub(super) fn csr(&self, index: usize) -> Csr {
        Csr::from_operand(self.byte(index), self.form.lane() == Lane::Aux)
    }
}

impl Instruction {
    fn write_immediate(&self, f: &mut fmt::Formatter<'_>, immediate: Immediate, index: usize) -> fmt::Result {
        let value = self.values[index];
        let name = match immediate {
            Immediate::Csr => self.csr(index).name(self.mode).map(str::to_owned),
            Immediate::Matrix(flags) => flags.name_of(value),
            _ => None,
        };
        match (name, immediate) {
            (Some(name), _) => f.write_str(&name),
            (_, Immediate::Selectors(bits)) => write!(f, "0b{value:0width$b}", width = bits.into()),
            (_, Immediate::Target) => write!(f, "{value:#x}"),
            (_, Immediate::LowOrHigh12) if value < 0 => write!(f, "{:#x}", self.word(index)),
            _ if value > 4095 => write!(f, "{value:#x}"),
            _ => write!(f, "{value}"),
        }
    }
}

impl Instruction {
    /// Its text, with the name that `symbol` gives to the contents of a field in place of the number.
    pub(crate) fn with_symbols(&self, symbol: impl Fn(Field) -> Option<String>) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write(f, |nth| self.field_of_expression(nth).and_then(&symbol)))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, name: impl Fn(usize) -> Option<String>) -> fmt::Result {
        f.write_str(self.form.mnemonic())?;
        let mut expressions = 0..;
        for (index, (kind, value)) in self.operands().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            if let Kind::Imm(immediate) = kind {
                match expressions.next().and_then(&name) {
                    Some(name) => f.write_str(&name)?,
                    None => self.write_immediate(f, immediate, index)?,
                }
            } else if let Some(group) = kind.group(value) {
                write!(f, "{group}{}", kind.suffix())?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, |_| None)
    }
}
