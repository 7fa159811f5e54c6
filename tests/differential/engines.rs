//! The JIT against the interpreter, with each optimisation on and off.

use std::cell::Cell;

use ipujit_generator::{Case, Family};
use ipujit_jit::{Optimisation, Options, Policy};

use crate::common::Guest;
use crate::report::{assert_passes, jit_matches_interpreter};
use crate::{coverage, subject};

/// Random programs are short, and should pass from one engine to the other on the way.
const SOON_HOT: Policy = Policy::WhenHot(200);

/// Compares one setting of the JIT on `cases`, and returns on how many of them it compiled code.
fn compare(options: Options, policy: Policy, cases: impl IntoIterator<Item = Case>) -> usize {
    let compiled = Cell::new(0);
    let check = |guest: &Guest| {
        compiled.set(compiled.get() + usize::from(jit_matches_interpreter(guest, options, policy)?));
        Ok(())
    };
    cases.into_iter().for_each(|case| assert_passes(case, check));
    compiled.get()
}

fn compare_eagerly(options: Options, cases: impl Iterator<Item = Case> + Clone) {
    let count = cases.clone().count();
    assert!(compare(options, Policy::Eager, cases) >= count * 8 / 10, "little was compiled");
}

fn of_each_family(seed: u64) -> [Case; Family::ALL.len()] {
    Family::ALL.map(|family| family.case(seed))
}

fn all_off() -> Options {
    Optimisation::ALL.into_iter().fold(Options::default(), Options::without)
}

#[test]
fn engines_agree_on_every_form() {
    let seeds = &coverage::COVERING_SEEDS;
    assert_eq!(compare(Options::default(), Policy::Eager, seeds.iter().copied().map(Case::new)), seeds.len());
}

#[test]
fn engines_agree_by_default() {
    compare_eagerly(Options::default(), (100_000..100_200).map(Case::new));
}

#[test]
fn engines_agree_on_races() {
    compare_eagerly(Options::default(), (0..100).map(|seed| Family::Racing.case(seed)));
}

#[test]
fn engines_agree_on_workers_that_divide_their_buffers() {
    for family in [Family::Disjoint, Family::OverReads, Family::NearMiss] {
        compare_eagerly(Options::default(), (0..80).map(|seed| family.case(seed)));
    }
}

#[test]
fn engines_agree_with_each_optimisation_off() {
    for (first, optimisation) in (200_000..).step_by(1000).zip(Optimisation::ALL) {
        let cases = (first..first + 3).flat_map(of_each_family).chain((first + 3..first + 20).map(Case::new));
        compare_eagerly(Options::default().without(optimisation), cases);
    }
}

#[test]
fn engines_agree_with_all_optimisations_off() {
    compare_eagerly(all_off(), (300_000..300_060).map(Case::new));
}

#[test]
fn engines_agree_when_only_hot_code_is_compiled() {
    let cases = (400_000..400_015).flat_map(of_each_family);
    assert!(compare(Options::default(), SOON_HOT, cases) >= 25, "little became hot");
}

/// The seed decides the setting, so `FAMILIES=racing SEEDS=7..8` repeats a failure of racing seed 7.
#[test]
#[ignore = "takes minutes"]
fn engines_agree_in_a_long_run() {
    let mut settings = vec![(Options::default(), Policy::Eager); Optimisation::ALL.len()];
    settings.extend(Optimisation::ALL.map(|optimisation| (Options::default().without(optimisation), Policy::Eager)));
    settings.extend([(all_off(), Policy::Eager), (Options::default(), SOON_HOT)]);
    let compare_one = |case: Case| {
        let (options, policy) = settings[(case.seed % settings.len() as u64) as usize];
        compare(options, policy, [case])
    };
    assert!(subject::long_run_cases().map(compare_one).sum::<usize>() > 0, "nothing was compiled");
}
