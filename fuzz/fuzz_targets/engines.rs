//! The JIT against the interpreter, in all state.
//!
//! The input chooses a random case and the JIT's settings. The rest of it edits the case, so that the
//! fuzzer can build on a program that reached new code.

#![no_main]

use ipujit_generator::{Case, Family};
use ipujit_jit::{Optimisation, Options, Policy};
use ipujit_testkit::guest::Guest;
use ipujit_testkit::{report, scripts, subject};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use libfuzzer_sys::{Corpus, fuzz_target};

/// An edit may leave an endless loop.
const MAX_STEPS_IF_EDITED: u64 = 100_000;

fuzz_target!(|input: &[u8]| -> Corpus { compare(&mut Unstructured::new(input)).unwrap_or(Corpus::Reject) });

fn compare(input: &mut Unstructured) -> Result<Corpus> {
    let seed = input.arbitrary::<u32>()?.into();
    let (options, policy) = settings(input)?;
    let mut case = input.choose(&Family::ALL)?.case(seed);
    while !input.is_empty() {
        edit(&mut case, input)?;
        case.max_steps = case.max_steps.min(MAX_STEPS_IF_EDITED);
    }
    if subject::try_guest(&case).is_err() {
        return Ok(Corpus::Reject);
    }
    report::assert_passes(case, |guest: &Guest| match policy {
        Policy::Scripting => scripts::scripts_match_interpreter(guest, options).map(drop),
        _ => report::jit_matches_interpreter(guest, options, policy).map(drop),
    });
    Ok(Corpus::Keep)
}

/// Mostly the defaults, since one switch can hide the optimisations that depend on it.
fn settings(input: &mut Unstructured) -> Result<(Options, Policy)> {
    let off = input.arbitrary::<u16>()? & input.arbitrary::<u16>()? & input.arbitrary::<u16>()?;
    let switches = Optimisation::ALL.into_iter().enumerate().filter(|(bit, _)| off >> bit & 1 == 1);
    let options = switches.fold(Options::default(), |options, (_, optimisation)| options.without(optimisation));
    let policy = match input.arbitrary::<u8>()? {
        1 => Policy::WhenHot(input.arbitrary::<u8>()?.into()),
        192.. => Policy::Scripting,
        _ => Policy::Eager,
    };
    Ok((options, policy))
}

fn edit(case: &mut Case, input: &mut Unstructured) -> Result<()> {
    let state = &mut case.state;
    match input.int_in_range(0..=11)? {
        0 => case.max_steps = input.arbitrary::<u16>()?.into(),
        1 => state.main[input.choose_index(state.main.len())?] = input.arbitrary()?,
        2 => state.aux[input.choose_index(state.aux.len())?] = input.arbitrary()?,
        3 => state.sums[input.choose_index(state.sums.len())?] = input.arbitrary()?,
        _ => {
            let mut lines: Vec<_> = case.source.lines().map(str::to_owned).collect();
            edit_instructions(&mut lines, input)?;
            case.source = lines.join("\n") + "\n";
        }
    }
    Ok(())
}

/// Removes, copies, swaps or rewrites instructions. Labels and directives stay, so most results assemble.
fn edit_instructions(lines: &mut Vec<String>, input: &mut Unstructured) -> Result<()> {
    let is_instruction = |line: &str| !line.ends_with(':') && !line.trim_start().starts_with('.');
    let instructions: Vec<_> = (0..lines.len()).filter(|&index| is_instruction(&lines[index])).collect();
    let (target, other) = (*input.choose(&instructions)?, *input.choose(&instructions)?);
    match input.int_in_range(0..=7)? {
        0 => drop(lines.remove(target)),
        1 => lines.insert(target, lines[other].clone()),
        2 => lines[target] = lines[other].clone(),
        3 => lines.swap(target, other),
        _ => change_digit(&mut lines[target], input)?,
    }
    Ok(())
}

/// Changes a register or a constant, which breaks the roles that the generator keeps to.
fn change_digit(line: &mut String, input: &mut Unstructured) -> Result<()> {
    let operands = line.find(['$', ',']).unwrap_or(line.len());
    let digits: Vec<_> = (operands..line.len()).filter(|&index| line.as_bytes()[index].is_ascii_digit()).collect();
    if !digits.is_empty() {
        let index = *input.choose(&digits)?;
        line.replace_range(index..=index, &input.int_in_range(0..=9u8)?.to_string());
    }
    Ok(())
}
