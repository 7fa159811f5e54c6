//! The rules for bundles and `rpt` bodies, which can be checked only once operands have values.

use ipujit_ir::OriginId;

use crate::files::Files;
use crate::isa::{self, Lane};
use crate::section::{Content, Item, Section};
use crate::{Diagnostic, limits};

/// An item, with the machine instructions that its first and second statements stand for.
pub(super) struct Encoded<'s> {
    pub(super) item: &'s Item,
    pub(super) first: Vec<isa::Instruction>,
    pub(super) second: Vec<isa::Instruction>,
}

/// Whether the halves of a bundle go together. That they do not is an error, unless a directive made it a warning.
pub(super) fn check_pair(files: &Files, encoded: &Encoded, warnings: &mut Vec<Diagnostic>) -> Result<bool, Diagnostic> {
    let Item { first, second: Some(second), leniency, .. } = encoded.item else { return Ok(true) };
    let Err(mut error) = isa::check_bundle(&encoded.first[0], &encoded.second[0]) else { return Ok(true) };
    if (first.statement.lane(), second.statement.lane()) == (Lane::Aux, Lane::Main) {
        error.help = Some("swap the two, or let `.allow_optimizations` do it".to_owned());
    }
    if !leniency.bundles {
        return Err(files.locate(error.into(), first.origin));
    }
    if warnings.len() < limits::WARNINGS {
        warnings.push(files.locate(Diagnostic::warning(error.message), first.origin));
    }
    Ok(false)
}

/// Checks the body of `bundles` bundles that follows the `rpt` with which `items` begin.
pub(super) fn check_repeat(
    files: &Files,
    section: &Section,
    items: &[Encoded],
    bundles: u16,
) -> Result<(), Diagnostic> {
    let Item { offset, first: repeat, second, leniency, .. } = items[0].item;
    if leniency.repeats {
        return Ok(());
    }
    let start = offset + if second.is_some() { 8 } else { 4 };
    check_body(section, start, &items[1..], bundles).map_err(|(error, culprit)| match culprit {
        Some(origin) => files.locate(error, origin).labelled(&files.map, repeat.origin, "in the body of this `rpt`"),
        None => files.locate(error, repeat.origin),
    })
}

/// An error comes with the instruction at fault, if that is not the `rpt`.
fn check_body(
    section: &Section,
    start: u32,
    following: &[Encoded],
    bundles: u16,
) -> Result<(), (Diagnostic, Option<OriginId>)> {
    if !start.is_multiple_of(8) {
        let help = "put a `nop` before the `rpt`, or switch between `rpt` alone and `{ rpt ; fnop }`";
        return Err((Diagnostic::error("the body of this `rpt` is not on an 8-byte boundary").help(help), None));
    }
    if section.alignment < 8 {
        let title = format!("a `rpt` needs its section, `{}`, to be 8-byte aligned", section.name);
        return Err((Diagnostic::error(title).help("put `.align 8` at the start of the section"), None));
    }
    let length =
        || format!("the second operand of `rpt` is the number of bundles less one, so this body has {bundles}");
    for (index, offset) in (start..).step_by(8).take(bundles.into()).enumerate() {
        if offset < section.size() && section.mark_at(offset).content != Content::Statements {
            // Raw words are judged when the loop is reached.
            return Ok(());
        }
        let Some(Encoded { item, first, second }) = following.get(index).filter(|next| next.item.offset == offset)
        else {
            return Err((
                Diagnostic::error("the body of this `rpt` runs past the end of the code").note(length()),
                None,
            ));
        };
        let Some(aux) = &item.second else {
            let error = Diagnostic::error("a `rpt` body holds only bundles").note(length());
            return Err((error.help("pair the instruction with `nop` or `fnop`"), Some(item.first.origin)));
        };
        for (instruction, origin) in [(&first[0], item.first.origin), (&second[0], aux.origin)] {
            isa::check_repeatable(instruction).map_err(|error| (error.into(), Some(origin)))?;
        }
    }
    Ok(())
}
