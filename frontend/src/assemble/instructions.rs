//! Laying down instructions, and pairing them into bundles.

use ipujit_ir::OriginId;

use super::Assembler;
use super::expression::Expression;
use crate::isa::{self, Lane, Statement};
use crate::section::{Content, Item, SectionKind, Written};
use crate::{Diagnostic, limits};

/// A `{` that awaits its `}`.
#[derive(Clone, Copy)]
pub(super) struct OpenBundle {
    pub(super) origin: OriginId,
    /// The index of its first instruction in the section.
    start: usize,
    /// Whether a statement in it had an error, so that its count means nothing.
    pub(super) is_spoilt: bool,
}

impl<'a> Assembler<'a, '_> {
    pub(super) fn instruction(&mut self, mnemonic: &str, operands: &str) -> Result<(), Diagnostic> {
        limits::check_instruction(operands)?;
        let statement = Statement::parse(mnemonic, operands, self.target)
            .map_err(|error| if isa::is_mnemonic(mnemonic) { error.into() } else { self.unknown(mnemonic) })?;
        let arena = self.arena;
        let expressions = statement.expressions().map(|text| self.expression(arena.alloc_str(text.trim())));
        let expressions = expressions.collect::<Result<Vec<_>, _>>()?;
        let words = self.words(&statement, &expressions)?;
        if statement.mnemonic() == "ldconst" {
            self.refuse_in_bundle("`ldconst`")?;
        }
        self.prepare_for_code(&statement)?;
        let offset = self.grow(4 * words as u64, Content::Statements)?;
        let operands = expressions.into_iter().map(|expression| self.operand(expression)).collect();
        let first = Written { statement, operands, origin: self.origin() };
        let item = Item { offset, mode: self.target.mode, first, second: None, leniency: self.leniency };
        self.sections.current().code.push(item);
        Ok(())
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        const EXCHANGE: [&str; 8] =
            ["send", "sendoff", "sendpic", "sendpicp", "delay", "delaypic", "delayxpic", "sans"];
        if EXCHANGE.iter().any(|mnemonic| mnemonic.eq_ignore_ascii_case(name)) {
            return Diagnostic::error(format!("`{name}` is an exchange instruction, and those are not supported"))
                .help("move data between tiles with a `copy` step of the job");
        }
        let known = isa::mnemonics().map(|mnemonic| -> &str { mnemonic }).chain(self.macros.keys().copied());
        Diagnostic::error(format!("unknown instruction or macro `{name}`"))
            .suggest(name, known.chain(self.preprocessor_names.iter().copied()))
    }

    /// The size of `statement`, which may depend on an operand that must then be known by now.
    fn words(&mut self, statement: &Statement, expressions: &[Expression]) -> Result<usize, Diagnostic> {
        let values =
            expressions.iter().map(|expression| self.number_if_known(expression)).collect::<Result<Vec<_>, _>>()?;
        statement.words(&values).map_err(|error| {
            let unknown = expressions.iter().find_map(|expression| self.symbols.evaluate(expression).err());
            unknown.map_or(error.into(), |cause| self.explain(cause))
        })
    }

    fn prepare_for_code(&mut self, statement: &Statement) -> Result<(), Diagnostic> {
        let section = self.sections.current();
        if matches!(section.kind, SectionKind::Data | SectionKind::Discarded) {
            return Err(Diagnostic::error(format!(
                "an instruction cannot stand in `{}`, which is not a code section",
                section.name
            ))
            .help("return to code with `.text`, or give the section the flags \"ax\""));
        }
        if !section.size().is_multiple_of(4) {
            return Err(
                Diagnostic::error("this instruction is not on a 4-byte boundary").help("put `.align 4` after the data")
            );
        }
        section.kind = SectionKind::Code;
        if self.optimise && statement.mnemonic() == "rpt" {
            section.alignment = section.alignment.max(8);
        }
        Ok(())
    }

    pub(super) fn refuse_in_bundle(&mut self, what: &str) -> Result<(), Diagnostic> {
        let Some(open) = self.bundle else { return Ok(()) };
        let error = self.locate(Diagnostic::error(format!("{what} cannot stand within a bundle")));
        Err(error.labelled(&self.files.map, open.origin, "the bundle begins here"))
    }

    pub(super) fn open_bundle(&mut self) -> Result<(), Diagnostic> {
        self.refuse_in_bundle("another `{`")?;
        self.bundle =
            Some(OpenBundle { origin: self.origin(), start: self.sections.current().code.len(), is_spoilt: false });
        Ok(())
    }

    pub(super) fn close_bundle(&mut self) -> Result<(), Diagnostic> {
        let open = self.bundle.take().ok_or_else(|| Diagnostic::error("this `}` closes no bundle"))?;
        let code = &mut self.sections.current().code;
        let count = code.len() - open.start;
        if open.is_spoilt {
            return Ok(());
        }
        if count != 2 {
            let title = format!("a bundle holds two instructions, not {count}");
            if !self.leniency.bundles {
                let help = "pair one main and one auxiliary instruction; `nop` and `fnop` fill a lane";
                return Err(self.files.locate(Diagnostic::error(title).help(help), open.origin));
            }
            self.warn(Diagnostic::warning(title));
            return Ok(());
        }
        let mut second = code.remove(open.start + 1).first;
        let item = &mut code[open.start];
        if self.optimise && (item.first.statement.lane(), second.statement.lane()) == (Lane::Aux, Lane::Main) {
            std::mem::swap(&mut item.first, &mut second);
        }
        let padded_repeat = (item.first.statement.mnemonic(), second.statement.mnemonic()) == ("rpt", "fnop");
        if self.optimise && padded_repeat && !item.offset.is_multiple_of(8) {
            self.shrink(4);
        } else {
            item.second = Some(second);
        }
        Ok(())
    }
}
