//! The instruction set: one table, and the parser, checks, encoder, decoder, printer and reference that read it.
//!
//! A row of the [`table`] has one or more [`Form`]s, which differ in the kinds of their operands. The
//! registers of a [`Statement`] select its form, so its size is known before its symbols are. Once
//! they are, it becomes an [`Instruction`], which lowers to an operation of the IR.

mod csr;
mod encoding;
#[cfg(test)]
mod encoding_tests;
pub(crate) mod field;
mod flags;
mod form;
mod instruction;
mod operand;
mod reference;
mod register;
mod row;
mod rules;
mod statement;
mod table;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use ipujit_ir::{Arch, Mode};

pub(crate) use csr::csr_number;
pub use csr::csr_operands;
pub(crate) use encoding::{Decoded, IN_BUNDLE};
pub use flags::MatrixFlags;
pub(crate) use flags::flag_constants;
pub use form::Form;
pub(crate) use form::{is_mnemonic, mnemonics};
pub(crate) use instruction::lower_bundle;
pub use instruction::{Instruction, Op};
pub use operand::{Immediate, Kind, Spread};
pub use reference::instruction_reference;
pub(crate) use register::with_sigil;
pub use row::{Class, Lane};
pub(crate) use rules::{check_bundle, check_repeatable};
pub(crate) use statement::Statement;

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

impl Target {
    /// Refuses `name` if this target lacks it.
    fn check(self, name: &dyn Display, availability: Availability) -> Result<(), Error> {
        if !availability.on(self.arch) {
            return Err(Error::new(format!("`{name}` needs ipu21")).help("select the architecture `ipu21`"));
        }
        match availability.only {
            Some(mode) if mode != self.mode && !self.allow_other_mode => {
                let mode = mode_name(mode);
                Err(Error::new(format!("`{name}` is only for {mode} code"))
                    .help(format!("the directive `.{mode}` starts {mode} code")))
            }
            _ => Ok(()),
        }
    }
}

/// Where an instruction or a register exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Availability {
    /// The one mode that has it, if both do not.
    pub(crate) only: Option<Mode>,
    pub(crate) needs_ipu21: bool,
}

impl Availability {
    pub(crate) fn on(self, arch: Arch) -> bool {
        !self.needs_ipu21 || arch != Arch::Ipu2
    }
}

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Worker => "worker",
        Mode::Supervisor => "supervisor",
    }
}

/// Why an instruction is refused. The caller knows where it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Error {
    fn new(message: String) -> Self {
        Self { message, help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the one of `candidates` that `name` most nearly spells, if any is close.
    fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::nearest(name, candidates) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}
