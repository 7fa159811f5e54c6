//! Lowering a code section to bundles, and the rules for bundles and `rpt` bodies.

use ipujit_ir::layout::MEMORY_BASE;
use ipujit_ir::{Bundle, Failure, Instruction, MainOp, Mode, OriginId};

use super::Unit;
use crate::isa::{self, Lane, Op};
use crate::object::{Item, Section, Written};
use crate::{Diagnostic, limits};

/// An item, with the machine instructions that its first and second statements stand for.
struct Resolved<'s> {
    item: &'s Item,
    first: Vec<isa::Instruction>,
    second: Vec<isa::Instruction>,
}

/// Appends the bundles of `section`, which lies at `base`, and its guard.
pub(super) fn lower(
    unit: &Unit,
    section: &Section,
    base: u32,
    bundles: &mut Vec<Bundle>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let start = bundles.len();
    let items = section.code.iter().map(|item| resolve(unit, item)).collect::<Result<Vec<_>, _>>()?;
    for (index, resolved) in items.iter().enumerate() {
        let Item { offset, mode, first, second, .. } = resolved.item;
        let address = base + offset;
        let lanes = resolved.first.iter().map(|instruction| (instruction, first.origin));
        let lanes = lanes.chain(resolved.second.iter().zip(second.iter().map(|second| second.origin)));
        let first_bundle = bundles.len();
        for ((instruction, origin), address) in lanes.zip((address..).step_by(4)) {
            if second.is_none() || bundles.len() == first_bundle {
                bundles.push(Bundle { mode: *mode, main: None, aux: None });
            }
            fill_lane(bundles.last_mut().expect("one was just pushed"), instruction, address, unit.origin(origin));
        }
        let paired = check_pair(unit, resolved, warnings)?;
        if !paired || !check_repeat(unit, section, &items[index..], &bundles[first_bundle])? {
            bundles[first_bundle] =
                failure(Failure::Invalid, resolved.first[0].to_string(), address, unit.origin(first.origin), *mode);
        }
    }
    for run in &section.data {
        bundles.push(failure(Failure::Data, "(data)".to_owned(), base + run.offset, unit.origin(run.origin), run.mode));
    }
    bundles[start..].sort_by_key(Bundle::address);
    if let Some((origin, mode)) = section.last {
        let address = base + section.size.next_multiple_of(4);
        bundles.push(failure(
            Failure::EndOfSection,
            format!("(end of {})", section.name),
            address,
            unit.origin(origin),
            mode,
        ));
    }
    Ok(())
}

fn resolve<'s>(unit: &Unit, item: &'s Item) -> Result<Resolved<'s>, Diagnostic> {
    let instructions = |Written { statement, operands, origin }: &Written| {
        let values = operands.iter().map(|&operand| unit.operand(operand)).map(|address| {
            // The last operand of `run` is an offset into memory, which a symbol is converted to.
            let from_memory = address.base.is_some() && statement.mnemonic() == "run";
            unit.value(address).wrapping_sub(if from_memory { MEMORY_BASE.into() } else { 0 })
        });
        statement.resolve(&values.collect::<Vec<_>>()).map_err(|error| unit.refusal(error.into(), operands, *origin))
    };
    Ok(Resolved {
        item,
        first: instructions(&item.first)?,
        second: item.second.as_ref().map_or(Ok(Vec::new()), instructions)?,
    })
}

fn fill_lane(bundle: &mut Bundle, instruction: &isa::Instruction, address: u32, origin: OriginId) {
    let text = instruction.to_string().into();
    match instruction.lower() {
        Op::Main(op) => bundle.main = Some(Instruction { op, address, origin, text }),
        Op::Aux(op) => bundle.aux = Some(Instruction { op, address, origin, text }),
    }
}

fn failure(failure: Failure, text: String, address: u32, origin: OriginId, mode: Mode) -> Bundle {
    Bundle {
        mode,
        main: Some(Instruction { op: MainOp::Fail(failure), address, origin, text: text.into() }),
        aux: None,
    }
}

/// Whether the two halves of a bundle go together. That they do not is an error, unless a directive has made it a warning.
fn check_pair(unit: &Unit, resolved: &Resolved, warnings: &mut Vec<Diagnostic>) -> Result<bool, Diagnostic> {
    let Item { first, second: Some(second), leniency, .. } = resolved.item else { return Ok(true) };
    let Err(mut error) = isa::check_bundle(&resolved.first[0], &resolved.second[0]) else { return Ok(true) };
    if (first.statement.lane(), second.statement.lane()) == (Lane::Aux, Lane::Main) {
        error.help = Some("swap the two, or let `.allow_optimizations` do it".to_owned());
    }
    if !leniency.bundles {
        return Err(unit.object.files.locate(error.into(), first.origin));
    }
    if warnings.len() < limits::WARNINGS {
        warnings.push(unit.object.files.locate(Diagnostic::warning(error.message), first.origin));
    }
    Ok(false)
}

/// Whether `bundle`, made from the first of `items`, is no `rpt` or has a valid body. An invalid
/// body is an error, unless a directive allows it.
fn check_repeat(unit: &Unit, section: &Section, items: &[Resolved], bundle: &Bundle) -> Result<bool, Diagnostic> {
    let &MainOp::Repeat { bundles, .. } = bundle.main_op() else { return Ok(true) };
    let repeat = items[0].item;
    let start = repeat.offset + (bundle.end() - bundle.address());
    let Err((error, culprit)) = check_body(section, start, &items[1..], bundles) else { return Ok(true) };
    let files = &unit.object.files;
    match culprit {
        _ if repeat.leniency.repeats => Ok(false),
        Some(origin) => {
            Err(files.locate(error, origin).labelled(&files.map, repeat.first.origin, "in the body of this `rpt`"))
        }
        None => Err(files.locate(error, repeat.first.origin)),
    }
}

/// Checks the `bundles` bundles from the offset `start`. An error comes with the instruction at fault, if that is not the `rpt`.
fn check_body(
    section: &Section,
    start: u32,
    following: &[Resolved],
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
        let Some(Resolved { item, first, second }) = following.get(index).filter(|next| next.item.offset == offset)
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
