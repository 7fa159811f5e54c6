//! Shrinks a case that fails a check, and describes it so that the description stands alone.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ipujit_generator::Case;
use ipujit_ir::{DumpFormat, dump};
use ipujit_jit::{Jit, Options, Paths, Policy, Statistics};
use ipujit_tile::Interpreter;

use crate::guest::Guest;
use crate::subject::{self, Outcome};

/// How often a guest is launched while waiting for it to become hot.
const WARM_UP_LAUNCHES: u32 = 40;

/// Says what is wrong with a guest's run, if anything is.
pub trait Check: Fn(&Guest) -> Result<(), String> {}

impl<F: Fn(&Guest) -> Result<(), String>> Check for F {}

/// Panics with a report unless `case` passes `check`.
pub fn assert_passes(case: Case, check: impl Check) {
    if let Some(report) = report(case, check) {
        panic!("{report}");
    }
}

/// Compares one setting of the JIT with the interpreter, and returns how the code was run.
pub fn jit_matches_interpreter(guest: &Guest, options: Options, policy: Policy) -> Result<Paths, String> {
    let jit = Jit::new(guest.code.clone(), options).map_err(|error| error.to_string())?;
    let (launches, mut steps) =
        (if matches!(policy, Policy::Eager | Policy::WhenHot(u32::MAX)) { 1 } else { WARM_UP_LAUNCHES }, 0);
    for _ in 0..launches {
        let outcome = subject::run(guest, &mut jit.engine(policy));
        matches_interpreter(guest, &outcome).map_err(|what| format!("{what}\n{options:?}, {policy:?}"))?;
        steps += outcome.tile.steps();
        if jit.statistics().functions > 0 {
            break;
        }
    }
    let Statistics { failures, paths, .. } = jit.statistics();
    match failures {
        0 if paths.steps() == steps => Ok(paths),
        0 => Err(format!("{steps} steps were counted as {paths:?}")),
        _ => Err(format!("Cranelift refused a function, {options:?}")),
    }
}

/// Compares `outcome` with the interpreter's.
pub fn matches_interpreter(guest: &Guest, outcome: &Outcome) -> Result<(), String> {
    let expected = subject::run(guest, &mut Interpreter);
    let difference = expected.tile.first_difference(&outcome.tile, &guest.code);
    if expected.result == outcome.result && difference.is_none() {
        return Ok(());
    }
    let state = difference.map_or("the state is equal".to_owned(), |difference| difference.to_string());
    Err(format!(
        "interpreter against engine: {state}; the results are {:?} against {:?}",
        expected.result, outcome.result
    ))
}

fn report(case: Case, check: impl Check) -> Option<String> {
    let check = |guest: &Guest| catch_unwind(AssertUnwindSafe(|| check(guest))).unwrap_or(Err("a panic".to_owned()));
    check(&subject::guest(&case)).err()?;
    let case = shrink(case, |case| subject::try_guest(case).is_ok_and(|guest| check(&guest).is_err()));
    let guest = subject::guest(&case);
    let (program, state, family, seed) = (guest.code.program(), &case.state, case.family, case.seed);

    let mut text =
        format!("{} seed {seed}: {}\n", family.name(), check(&guest).expect_err("shrinking keeps the failure"));
    writeln!(text, "{:?}, {:?}, at most {} steps", case.arch, case.start, case.max_steps).ok()?;
    writeln!(text, "$FP_ICTL {:#x}, $FP_INFMT {}, $FP_ISCL {}", state.fp_control, state.fp_format, state.fp_scale)
        .ok()?;
    writeln!(text, "$m {:x?}\n$a {:x?}", state.main, state.aux).ok()?;
    writeln!(
        text,
        "Memory, accumulators and weights are those of `Family::{family:?}.case({seed})`.\n\n{}",
        case.source
    )
    .ok()?;
    Some(text + &dump(program, &program.entries().collect::<Vec<_>>(), DumpFormat::Text))
}

/// Drops lines, and then halves of bundles, for as long as the case still fails.
fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
    let mut lines: Vec<_> = case.source.lines().map(str::to_owned).collect();
    let mut adopt = |lines: &mut Vec<String>, candidate: Vec<String>| {
        let before = std::mem::replace(&mut case.source, candidate.join("\n") + "\n");
        let adopted = case.source != before && fails(&case);
        if adopted {
            *lines = candidate
        } else {
            case.source = before
        }
        adopted
    };
    // Single lines come twice, as a label can go only after its branch.
    for length in [32, 16, 8, 4, 2, 1, 1] {
        let mut end = lines.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            let candidate = [&lines[..start], &lines[end..]].concat();
            adopt(&mut lines, candidate);
            end = start;
        }
    }
    for index in 0..lines.len() {
        let Some((main, aux)) = lines[index].split_once(" ; ") else { continue };
        for simpler in [format!("{main} ; fnop }}"), format!("  {{ nop ; {aux}")] {
            let candidate = [&lines[..index], &[simpler], &lines[index + 1..]].concat();
            if adopt(&mut lines, candidate) {
                break;
            }
        }
    }
    case
}

#[cfg(test)]
mod tests {
    use ipujit_tile::{Core, Engine, Stop};

    use super::*;

    /// The interpreter, except that it gets `$a0` wrong in any program with a `rpt`.
    struct Faulty;

    impl Engine for Faulty {
        fn issue(&mut self, core: &mut Core) -> Option<Stop> {
            let stop = Interpreter.issue(core);
            let mut texts = core.code.program().bundles.iter().flat_map(|bundle| &bundle.main);
            core.context.a[0] |= u32::from(texts.any(|main| main.text.starts_with("rpt")));
            stop
        }
    }

    #[test]
    fn a_wrong_engine_is_reported_with_a_small_program() {
        let check = |guest: &Guest| matches_interpreter(guest, &subject::run(guest, &mut Faulty));
        let (seed, text) =
            (0..20).find_map(|seed| Some((seed, report(Case::new(seed), check)?))).expect("some case has a rpt");
        assert!(text.starts_with(&format!("general seed {seed}: interpreter against engine: $a0 of ")), "{text}");
        let program: Vec<_> = text.split("\n\n").nth(1).expect("the program is the second paragraph").lines().collect();
        assert!(program.len() < Case::new(seed).source.lines().count() / 4, "{text}");
        assert!(program.iter().any(|line| line.contains("rpt ")), "{text}");
    }
}
