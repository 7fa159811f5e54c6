//! The instruction set: one table, and the parser, checks and printer that read it.
#![allow(dead_code, unused_variables)]

use ipujit_ir::{Arch, AuxOp, MainOp, Mode};

/// What instructions are assembled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) arch: Arch,
    pub(crate) mode: Mode,
    /// `.allow_invalid_execution_mode` is in force.
    pub(crate) allow_other_mode: bool,
    /// `.allow_invalid_operands` is in force.
    pub(crate) allow_invalid_operands: bool,
}

/// Why an instruction is refused. The caller knows where it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

/// The half of a bundle in which an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Main,
    Aux,
}

/// The operation of either lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Main(MainOp),
    Aux(AuxOp),
}

/// An instruction as written, whose expressions have no values yet.
#[derive(Clone, Debug)]
pub(crate) struct Statement;

impl Statement {
    /// Parses the comma-separated `operands` of `mnemonic`, which may be in either case.
    pub(crate) fn parse(mnemonic: &str, operands: &str, target: Target) -> Result<Self, Error> {
        todo!()
    }

    /// The text of each operand that is an expression, in order: at most two.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// The mnemonic in lower case.
    pub(crate) fn mnemonic(&self) -> &'static str {
        todo!()
    }

    pub(crate) fn lane(&self) -> Lane {
        todo!()
    }

    /// How many 4-byte instructions it becomes, given those of its expressions that are known already.
    pub(crate) fn words(&self, values: &[Option<i64>]) -> Result<usize, Error> {
        todo!()
    }

    /// The instructions that it stands for, given the value of each expression.
    pub(crate) fn resolve(&self, values: &[i64]) -> Result<Vec<Instruction>, Error> {
        todo!()
    }
}

/// One machine instruction. `Display` prints it in canonical form.
#[derive(Clone, Debug)]
pub(crate) struct Instruction;

impl Instruction {
    pub(crate) fn lower(&self) -> Op {
        todo!()
    }
}

impl std::fmt::Display for Instruction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

/// Refuses a bundle with the wrong lanes, an instruction that must stand alone, or a register written twice.
pub(crate) fn check_bundle(main: &Instruction, aux: &Instruction) -> Result<(), Error> {
    todo!()
}

/// Refuses a control or system instruction in the body of a `rpt`.
pub(crate) fn check_repeatable(instruction: &Instruction) -> Result<(), Error> {
    todo!()
}

/// The value that `name` (with its `$`) has in an expression, if it names a control and status register.
pub(crate) fn csr_number(name: &str, target: Target) -> Option<Result<i64, Error>> {
    todo!()
}

/// The names and values of the flag operands (`TAMP_*`, `TSLIC_*`, `TSTACC_*` and so on), for the built-in header.
pub(crate) fn flag_constants(arch: Arch) -> Vec<(String, i64)> {
    todo!()
}

/// Every mnemonic, for near-miss suggestions.
pub(crate) fn mnemonics() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}

/// Whether `name`, in either case, is a mnemonic.
pub(crate) fn is_mnemonic(name: &str) -> bool {
    todo!()
}
