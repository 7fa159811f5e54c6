//! The JIT against the interpreter, with each optimisation on and off.

use std::cell::Cell;
use std::ops::Range;

use ipujit_jit::{Optimisation, Options, Policy};

use crate::common::Guest;
use crate::report::{assert_passes, jit_matches_interpreter};
use crate::{coverage, subject};

/// Random programs are short, and should pass from one engine to the other on the way.
const SOON_HOT: Policy = Policy::WhenHot(200);

/// Compares one setting of the JIT on `seeds`, and returns on how many of them it compiled code.
fn compare(options: Options, policy: Policy, seeds: impl IntoIterator<Item = u64>) -> usize {
    let compiled = Cell::new(0);
    let check = |guest: &Guest| {
        compiled.set(compiled.get() + usize::from(jit_matches_interpreter(guest, options, policy)?));
        Ok(())
    };
    seeds.into_iter().for_each(|seed| assert_passes(seed, check));
    compiled.get()
}

fn compare_eagerly(options: Options, seeds: Range<u64>) {
    let count = seeds.clone().count();
    assert!(compare(options, Policy::Eager, seeds) >= count * 9 / 10, "little was compiled");
}

fn all_off() -> Options {
    Optimisation::ALL.into_iter().fold(Options::default(), Options::without)
}

#[test]
fn engines_agree_on_every_form() {
    let seeds = &coverage::COVERING_SEEDS;
    assert_eq!(compare(Options::default(), Policy::Eager, seeds.iter().copied()), seeds.len());
}

#[test]
fn engines_agree_by_default() {
    compare_eagerly(Options::default(), 100_000..100_200);
}

#[test]
fn engines_agree_with_each_optimisation_off() {
    for (first, optimisation) in (200_000..).step_by(1000).zip(Optimisation::ALL) {
        compare_eagerly(Options::default().without(optimisation), first..first + 25);
    }
}

#[test]
fn engines_agree_with_all_optimisations_off() {
    compare_eagerly(all_off(), 300_000..300_060);
}

#[test]
fn engines_agree_when_only_hot_code_is_compiled() {
    assert!(compare(Options::default(), SOON_HOT, 400_000..400_060) >= 20, "little became hot");
}

/// The seed decides the setting, so `SEEDS=7..8` repeats a failure of seed 7.
#[test]
#[ignore = "takes minutes"]
fn engines_agree_in_a_long_run() {
    let mut settings = vec![(Options::default(), Policy::Eager); Optimisation::ALL.len()];
    settings.extend(Optimisation::ALL.map(|optimisation| (Options::default().without(optimisation), Policy::Eager)));
    settings.extend([(all_off(), Policy::Eager), (Options::default(), SOON_HOT)]);
    let compare_one = |seed: u64| {
        let (options, policy) = settings[(seed % settings.len() as u64) as usize];
        compare(options, policy, [seed])
    };
    assert!(subject::long_run_seeds().map(compare_one).sum::<usize>() > 0, "nothing was compiled");
}
