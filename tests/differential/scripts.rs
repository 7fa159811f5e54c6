//! Scripts against the interpreter, on tiles that differ from the one that each was made on.

use std::cell::Cell;

use ipujit_generator::{Case, Family};
use ipujit_jit::{Extension, Optimisation, Options, Path};
use ipujit_testkit::guest::{Guest, host_makes_plans};
use ipujit_testkit::report::assert_passes;
use ipujit_testkit::scripts::scripts_match_interpreter;
use ipujit_testkit::subject;

/// Says how many of `cases` ran from a script with their data changed.
fn compare(options: Options, cases: impl IntoIterator<Item = Case>) -> usize {
    let was_scripted = |case| {
        let steps = Cell::new(0);
        assert_passes(case, |guest: &Guest| {
            scripts_match_interpreter(guest, options).map(|paths| steps.set(paths[Path::Scripted]))
        });
        usize::from(steps.get() > 0)
    };
    cases.into_iter().map(was_scripted).sum()
}

#[test]
fn scripts_agree_on_each_family() {
    for family in Family::ALL {
        let scripted = compare(Options::default(), (700_000..700_040).map(|seed| family.case(seed)));
        assert!(scripted >= 8 || !host_makes_plans(), "{scripted} cases of {family:?} had scripts");
    }
}

#[test]
fn scripts_agree_with_each_optimisation_off() {
    for (first, optimisation) in (800_000..).step_by(1000).zip(Optimisation::ALL) {
        let cases = (first..first + 2).flat_map(|seed| Family::ALL.map(|family| family.case(seed)));
        let scripted = compare(Options::default().without(optimisation), cases);
        let has_scripts =
            host_makes_plans() && ![Optimisation::ScriptLaunches, Optimisation::WideVectors].contains(&optimisation);
        assert_eq!(scripted > 0, has_scripts, "without {optimisation}");
    }
}

#[test]
fn a_host_without_wide_vectors_has_no_scripts() {
    assert_eq!(compare(Options::default().masking(Extension::Avx2), (0..5).map(|seed| Family::Disjoint.case(seed))), 0);
}

/// Every other seed has an optimisation off, so `FAMILIES=racing SEEDS=7..8` repeats a failure of racing seed 7.
#[test]
#[ignore = "takes minutes"]
fn scripts_agree_in_a_long_run() {
    let (mut cases, mut scripted) = (0, 0);
    for case in subject::long_run_cases() {
        let off = Optimisation::ALL.get(case.seed as usize % (2 * Optimisation::ALL.len()));
        let options = off.into_iter().copied().fold(Options::default(), Options::without);
        (cases, scripted) = (cases + 1, scripted + compare(options, [case]));
    }
    println!("{scripted} of {cases} cases ran from a script with their data changed");
    assert!(scripted > 0 || !host_makes_plans());
}
