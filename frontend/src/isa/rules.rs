//! What the assembler refuses: operands out of range, and instructions in the wrong company.

use super::register::Group;
use super::{Class, Error, Immediate, Instruction, Kind, Lane, Target};

/// Refuses operands that the instruction cannot have, except those that `target` lets through.
pub(super) fn check_operands(instruction: &Instruction, target: Target) -> Result<(), Error> {
    let put_off = || invalid_operands(instruction).or_else(|| repeated_destination(instruction));
    let refusal = out_of_range(instruction, |immediate| immediate != Immediate::Target)
        .or_else(|| put_off().filter(|_| !target.allow_invalid_operands));
    refusal.map_or(Ok(()), Err)
}

/// Operands that `.allow_invalid_operands` lets through, but that the IR cannot hold.
pub(super) fn invalid_operands(instruction: &Instruction) -> Option<Error> {
    out_of_range(instruction, |immediate| immediate == Immediate::Target).or_else(|| misaligned_group(instruction))
}

pub(super) fn has_valid_operands(instruction: &Instruction) -> bool {
    instruction.operands().all(|(kind, value)| match kind {
        Kind::Imm(immediate) => immediate.accepts(value),
        _ => kind.group(value).is_some_and(Group::is_aligned),
    })
}

fn out_of_range(instruction: &Instruction, is_checked: impl Fn(Immediate) -> bool) -> Option<Error> {
    instruction.operands().enumerate().find_map(|(index, (kind, value))| {
        let Kind::Imm(immediate) = kind else { return None };
        (is_checked(immediate) && !immediate.accepts(value)).then(|| {
            let (position, mnemonic) = (index + 1, instruction.form.mnemonic());
            let requirement = immediate.requirement();
            let error = Error::new(format!("operand {position} of `{mnemonic}` is {value}, but must be {requirement}"));
            let is_data = matches!(immediate, Immediate::Value(..) | Immediate::LowOrHigh12);
            if is_data && mnemonic != "ldconst" {
                error.help("`ldconst` loads any 32-bit value into a register")
            } else {
                error
            }
        })
    })
}

fn misaligned_group(instruction: &Instruction) -> Option<Error> {
    let group =
        instruction.operands().filter_map(|(kind, first)| kind.group(first)).find(|group| !group.is_aligned())?;
    Some(
        Error::new(format!("`{group}` is misaligned"))
            .help(format!("the group must start at a multiple of {}", group.count)),
    )
}

/// The hardware raises an exception when the two loads of one instruction share a register.
pub(super) fn repeated_destination(instruction: &Instruction) -> Option<Error> {
    let mut destinations = instruction.aux_destinations();
    let shared = destinations.next()?.overlap(destinations.next()?)?;
    Some(written_twice(format!("both loads of `{}` write `{shared}`", instruction.form.mnemonic())))
}

fn written_twice(message: String) -> Error {
    Error::new(message).help("destinations must differ even if discarded; `$a8` to `$a15` all discard")
}

/// Refuses a bundle with the wrong lanes, an instruction that must stand alone, or a register written twice.
pub(crate) fn check_bundle(main: &Instruction, aux: &Instruction) -> Result<(), Error> {
    for (instruction, lane, place) in [(main, Lane::Main, "first"), (aux, Lane::Aux, "second")] {
        let mnemonic = instruction.form.mnemonic();
        if !instruction.form.can_bundle() {
            return Err(Error::new(format!("`{mnemonic}` cannot be part of a bundle")));
        }
        if instruction.form.lane() != lane {
            return Err(Error::new(format!("`{instruction}` cannot come {place} in a bundle"))
                .help("a bundle is a main instruction, such as `nop`, and then an auxiliary one, such as `fnop`"));
        }
    }
    let (main, aux) = (main.expanded(), aux.expanded());
    let shared =
        main.aux_destinations().find_map(|ours| aux.aux_destinations().find_map(|theirs| ours.overlap(theirs)));
    shared.map_or(Ok(()), |shared| Err(written_twice(format!("both halves of the bundle write `{shared}`"))))
}

/// Refuses a control or system instruction in the body of a `rpt`.
pub(crate) fn check_repeatable(instruction: &Instruction) -> Result<(), Error> {
    let class = match instruction.form.class() {
        Class::Plain => return Ok(()),
        Class::Control => "control",
        Class::System => "system",
    };
    Err(Error::new(format!(
        "the {class} instruction `{}` cannot be in the body of a `rpt`",
        instruction.form.mnemonic()
    )))
}
