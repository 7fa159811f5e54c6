//! The `.if` family of directives.

use super::Assembler;
use super::syntax::{expected, leading_symbol, operands, string};
use crate::Diagnostic;
use crate::scan::find_unquoted;

type Test = for<'a> fn(&mut Assembler<'a, '_>, &'a str) -> Result<bool, Diagnostic>;

/// The directives that open a conditional.
const TESTS: [(&str, Test); 16] = [
    (".if", |asm, text| Ok(asm.constant(text)? != 0)),
    (".ifne", |asm, text| Ok(asm.constant(text)? != 0)),
    (".ifeq", |asm, text| Ok(asm.constant(text)? == 0)),
    (".ifgt", |asm, text| Ok(asm.constant(text)? > 0)),
    (".ifge", |asm, text| Ok(asm.constant(text)? >= 0)),
    (".iflt", |asm, text| Ok(asm.constant(text)? < 0)),
    (".ifle", |asm, text| Ok(asm.constant(text)? <= 0)),
    (".ifb", |_, text| Ok(text.is_empty())),
    (".ifnb", |_, text| Ok(!text.is_empty())),
    (".ifc", |_, text| same_text(text)),
    (".ifnc", |_, text| Ok(!same_text(text)?)),
    (".ifeqs", |_, text| same_strings(text)),
    (".ifnes", |_, text| Ok(!same_strings(text)?)),
    (".ifdef", |asm, text| Ok(asm.symbols.is_defined(leading_symbol(text)?.0))),
    (".ifndef", |asm, text| Ok(!asm.symbols.is_defined(leading_symbol(text)?.0))),
    (".ifnotdef", |asm, text| Ok(!asm.symbols.is_defined(leading_symbol(text)?.0))),
];

pub(super) fn names<'n>() -> impl Iterator<Item = &'n str> {
    TESTS.iter().map(|&(name, _)| name).chain([".elseif", ".else", ".endif"])
}

impl<'a> Assembler<'a, '_> {
    /// Obeys `directive` if it is a conditional one, which counts in skipped text too.
    pub(super) fn conditional(&mut self, directive: &str, text: &'a str) -> Result<bool, Diagnostic> {
        let is = |name: &str| directive.eq_ignore_ascii_case(name);
        if let Some((_, test)) = TESTS.iter().find(|(name, _)| is(name)) {
            let holds = self.conditionals.active() && test(self, text)?;
            let origin = self.origin();
            self.conditionals.begin(origin, holds);
        } else if is(".elseif") {
            let holds = self.conditionals.waiting() && self.constant(text)? != 0;
            self.conditionals.next_arm(directive, Some(holds))?;
        } else if is(".else") {
            operands::<0>(text)?;
            self.conditionals.next_arm(directive, None)?;
        } else if is(".endif") {
            operands::<0>(text)?;
            self.conditionals.end(directive)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// Quotes count here: `"a"` differs from `a`.
fn same_text(text: &str) -> Result<bool, Diagnostic> {
    let comma =
        find_unquoted(text, |text| text[0] == b',').ok_or_else(|| expected("two texts and a comma between", ""))?;
    Ok(text[..comma].trim() == text[comma + 1..].trim())
}

fn same_strings(text: &str) -> Result<bool, Diagnostic> {
    let [left, right] = operands(text)?;
    Ok(string(left)? == string(right)?)
}
