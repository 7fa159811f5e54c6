//! The limits that keep a runaway source from taking the host's time, memory or stack.
//!
//! Each applies to one translation unit, and lies far above what real kernels need.

use crate::Diagnostic;

/// The size of one source file.
pub(crate) const SOURCE_BYTES: usize = 16 << 20;
/// The size of one ELF or `.gp` file. Unpacked, and again with its names and tables read, it may come to as much.
pub(crate) const OBJECT_BYTES: usize = 64 << 20;
/// Files within files, by `#include`.
pub(crate) const INCLUDE_DEPTH: usize = 200;
/// Macro invocations, repetitions and `.include`s within each other, and preprocessor macro
/// invocations within arguments.
pub(crate) const MACRO_DEPTH: usize = 200;
/// The parameters of one macro.
pub(crate) const MACRO_PARAMETERS: usize = 256;
/// Parentheses and operators within each other, and symbols defined by later symbols.
pub(crate) const EXPRESSION_DEPTH: usize = 200;
/// The text of one instruction, after expansion.
pub(crate) const INSTRUCTION_BYTES: usize = 64 << 10;
/// The text that the preprocessor may read and produce. The assembler's statements, and again its
/// expressions, may come to as much.
pub(crate) const EXPANSION_BYTES: usize = 64 << 20;
/// The errors that are reported.
pub(crate) const ERRORS: usize = 50;
/// The warnings that are kept.
pub(crate) const WARNINGS: usize = 20;

// What a thing counts against `EXPANSION_BYTES` beyond its text, so that many small ones are bounded too.
pub(crate) const TOKEN_COST: usize = 8;
pub(crate) const LINE_COST: usize = 32;
pub(crate) const FILE_COST: usize = 1024;

/// How much of [`EXPANSION_BYTES`] has been used.
#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.spent += bytes;
        if self.spent <= EXPANSION_BYTES {
            return Ok(());
        }
        Err(Diagnostic::error(format!("the source expands to more than the limit of {} MiB", EXPANSION_BYTES >> 20))
            .help("look for a macro, repetition or include that multiplies its text"))
    }
}

/// Refuses `depth` levels of `things` if that is more than `limit`.
pub(crate) fn check_depth(things: &str, depth: usize, limit: usize) -> Result<(), Diagnostic> {
    if depth <= limit {
        return Ok(());
    }
    Err(Diagnostic::error(format!("{things} are nested deeper than the limit of {limit}")))
}

/// Refuses operands longer than [`INSTRUCTION_BYTES`].
pub(crate) fn check_instruction(operands: &str) -> Result<(), Diagnostic> {
    if operands.len() <= INSTRUCTION_BYTES {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the instruction is longer than the limit of {} KiB", INSTRUCTION_BYTES >> 10)))
}

/// Refuses a macro with more than [`MACRO_PARAMETERS`] parameters.
pub(crate) fn check_parameters(count: usize) -> Result<(), Diagnostic> {
    if count <= MACRO_PARAMETERS {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the macro has more parameters than the limit of {MACRO_PARAMETERS}")))
}
