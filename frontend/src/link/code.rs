//! Lowering a code section to bundles.

use ipujit_ir::{AuxOp, Bundle, Failure, Instruction, MainOp, Mode, OriginId, Program};

use super::{Unit, rules};
use crate::Diagnostic;
use crate::isa::{self, Op, Statement};
use crate::object::{Item, Run, Section, Written};

/// An item, with the machine instructions that its first and second statements stand for.
pub(super) struct Encoded<'s> {
    pub(super) item: &'s Item,
    pub(super) first: Vec<isa::Instruction>,
    pub(super) second: Vec<isa::Instruction>,
}

/// Where an operation stands.
#[derive(Clone, Copy)]
struct Slot {
    address: u32,
    origin: OriginId,
    mode: Mode,
}

impl Slot {
    fn holding<T>(self, op: T, text: impl ToString) -> Option<Instruction<T>> {
        Some(Instruction { op, address: self.address, origin: self.origin, text: text.to_string().into() })
    }

    fn solo(self, instruction: &isa::Instruction) -> Bundle {
        match instruction.lower() {
            Op::Main(op) => Bundle { mode: self.mode, main: self.holding(op, instruction), aux: None },
            Op::Aux(op) => Bundle { mode: self.mode, main: None, aux: self.holding(op, instruction) },
        }
    }

    fn failing(self, failure: Failure, text: impl ToString) -> Bundle {
        Bundle { mode: self.mode, main: self.holding(MainOp::Fail(failure), text), aux: None }
    }

    fn after(self, words: usize) -> Self {
        Self { address: self.address + 4 * words as u32, ..self }
    }
}

/// Appends the bundles of `section`, which lies at `base`, and its guard.
pub(super) fn lower(
    unit: &Unit,
    section: &Section,
    base: u32,
    program: &mut Program,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let slot = |offset: u32, origin, mode| Slot { address: base + offset, origin: unit.origin(origin), mode };
    let (files, bundles) = (&unit.object.files, &mut program.bundles);
    let start = bundles.len();
    let items = section.code.iter().map(|item| encode(unit, item)).collect::<Result<Vec<_>, _>>()?;
    for (index, encoded) in items.iter().enumerate() {
        let Item { offset, mode, ref first, ref second, .. } = *encoded.item;
        let first = slot(offset, first.origin, mode);
        match second {
            Some(second) => {
                let valid = rules::check_pair(files, encoded, warnings)?;
                bundles.push(pair(encoded, first, slot(offset + 4, second.origin, mode), valid));
            }
            None => bundles.extend(encoded.first.iter().enumerate().map(|(word, solo)| first.after(word).solo(solo))),
        }
        if let Some(&MainOp::Repeat { bundles, .. }) = bundles.last().map(Bundle::main_op) {
            rules::check_repeat(files, section, &items[index..], bundles)?;
        }
    }
    for run in &section.data {
        let target =
            isa::Target { arch: program.arch, mode: run.mode, allow_other_mode: false, allow_invalid_operands: false };
        lower_data(run, slot(run.offset, run.origin, run.mode), target, bundles);
    }
    bundles[start..].sort_by_key(Bundle::address);
    bundles.extend(section.last.map(|(origin, mode)| {
        let end = slot(section.size.next_multiple_of(4), origin, mode);
        end.failing(Failure::EndOfSection, format_args!("(end of {})", section.name))
    }));
    Ok(())
}

fn encode<'s>(unit: &Unit, item: &'s Item) -> Result<Encoded<'s>, Diagnostic> {
    let instructions = |Written { statement, operands, origin }: &Written| {
        let values = operands.iter().map(|&operand| unit.value(unit.operand(operand)));
        statement.resolve(&values.collect::<Vec<_>>()).map_err(|error| unit.refusal(error.into(), operands, *origin))
    };
    Ok(Encoded {
        item,
        first: instructions(&item.first)?,
        second: item.second.as_ref().map_or(Ok(Vec::new()), instructions)?,
    })
}

fn pair(encoded: &Encoded, first: Slot, second: Slot, valid: bool) -> Bundle {
    let (main, aux) = (&encoded.first[0], &encoded.second[0]);
    let (main_op, aux_op) =
        if valid { isa::lower_bundle(main, aux) } else { (MainOp::Fail(Failure::Invalid), AuxOp::Nop) };
    Bundle { mode: first.mode, main: first.holding(main_op, main), aux: second.holding(aux_op, aux) }
}

/// Data among code faults when it is reached, except for words that encode an instruction we know.
fn lower_data(run: &Run, start: Slot, target: isa::Target, bundles: &mut Vec<Bundle>) {
    let mut reachable = true;
    for (index, word) in run.bytes.chunks(4).enumerate() {
        let decoded = word.try_into().ok().and_then(|word| Statement::decode(u32::from_le_bytes(word), target));
        match &decoded {
            Some(instruction) => bundles.push(start.after(index).solo(instruction)),
            None if reachable => bundles.push(start.after(index).failing(Failure::Data, "(data)")),
            None => {}
        }
        reachable = decoded.is_some();
    }
}
