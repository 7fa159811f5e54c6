//! The JIT against the interpreter, with each optimisation on and off.

use std::cell::Cell;

use ipujit_generator::{Case, Family};
use ipujit_jit::{Extension, Optimisation, Options, Path, Paths, Policy};
use ipujit_testkit::guest::{Guest, host_makes_plans};
use ipujit_testkit::report::{assert_passes, jit_matches_interpreter};
use ipujit_testkit::subject;

use crate::coverage;

/// Random programs are short, and should pass from one engine to the other on the way.
const SOON_HOT: Policy = Policy::WhenHot(200);

/// Windows are then interpreted, as at the start of a run on `auto`.
const NEVER_HOT: Policy = Policy::WhenHot(u32::MAX);

const PLANNED: [Path; 7] =
    [Path::Planned, Path::Nests, Path::Matrix, Path::FusedTrips, Path::FusedWorkers, Path::Unpipelined, Path::Retries];

/// How the JIT ran some cases.
#[derive(Debug, Default)]
struct Tally {
    cases: u64,
    /// How many of them ran any host code.
    compiled: u64,
    /// How many took each path.
    took: Paths,
    /// How often each was taken.
    total: Paths,
}

impl Tally {
    /// Compares one setting of the JIT with the interpreter on `case`.
    fn add(&mut self, options: Options, policy: Policy, case: Case) {
        let paths = Cell::new(Paths::default());
        assert_passes(case, |guest: &Guest| jit_matches_interpreter(guest, options, policy).map(|ran| paths.set(ran)));
        let paths = paths.get();
        self.cases += 1;
        self.compiled += u64::from(paths[Path::Compiled] + paths[Path::Planned] > 0);
        self.total += &paths;
        Path::ALL.into_iter().for_each(|path| self.took[path] += u64::from(paths[path] > 0));
    }

    #[track_caller]
    fn assert_took(&self, paths: &[Path], cases: u64) {
        for path in paths.iter().filter(|path| host_makes_plans() || !PLANNED.contains(path)) {
            assert!(self.took[*path] >= cases, "few cases took {path:?}: {self:?}");
        }
    }
}

fn compare(options: Options, policy: Policy, cases: impl IntoIterator<Item = Case>) -> Tally {
    let mut tally = Tally::default();
    cases.into_iter().for_each(|case| tally.add(options, policy, case));
    tally
}

#[track_caller]
fn compare_eagerly(options: Options, cases: impl Iterator<Item = Case>) -> Tally {
    let tally = compare(options, Policy::Eager, cases);
    // Without windows, contexts that run side by side are only stepped.
    let share = if options == options.without(Optimisation::Speculate) { 3 } else { 7 };
    assert!(tally.compiled >= tally.cases * share / 10, "little was compiled: {tally:?}");
    tally
}

fn of_each_family(seed: u64) -> [Case; Family::ALL.len()] {
    Family::ALL.map(|family| family.case(seed))
}

fn all_off() -> Options {
    Optimisation::ALL.into_iter().fold(Options::default(), Options::without)
}

#[test]
fn engines_agree_on_every_form() {
    let tally = compare(Options::default(), Policy::Eager, coverage::COVERING_SEEDS.iter().copied().map(Case::new));
    // A few cases race so closely that they are only stepped.
    assert!(tally.compiled >= tally.cases * 97 / 100, "{tally:?}");
}

#[test]
fn engines_agree_by_default() {
    compare_eagerly(Options::default(), (100_000..100_200).map(Case::new)).assert_took(&[Path::Planned], 10);
}

#[test]
fn engines_agree_on_races() {
    // The last meets its step limit just after a rollback.
    let tally = compare_eagerly(Options::default(), (0..100).chain([12_507]).map(|seed| Family::Racing.case(seed)));
    tally.assert_took(&[Path::Windows, Path::Rollbacks, Path::Stepped], 30);
}

#[test]
fn engines_agree_on_workers_that_divide_their_buffers() {
    let families = [Family::Disjoint, Family::OverReads, Family::NearMiss];
    let cases = (0..80).flat_map(|seed| families.map(|family| family.case(seed)));
    compare_eagerly(Options::default(), cases).assert_took(&PLANNED, 2);
}

#[test]
fn engines_agree_with_each_optimisation_off() {
    for (first, optimisation) in (200_000..).step_by(1000).zip(Optimisation::ALL) {
        let cases = (first..first + 3).flat_map(of_each_family).chain((first + 3..first + 20).map(Case::new));
        let tally = compare_eagerly(Options::default().without(optimisation), cases);
        let unused = match optimisation {
            Optimisation::HoistChecks | Optimisation::WideVectors => Path::Planned,
            Optimisation::FuseTrips => Path::FusedTrips,
            Optimisation::Speculate => Path::Windows,
            Optimisation::BatchMatrix => Path::Matrix,
            Optimisation::FlattenNests => Path::Nests,
            Optimisation::FuseWorkers => Path::FusedWorkers,
            Optimisation::Unpipeline => Path::Unpipelined,
            Optimisation::AssumeFinite => Path::Retries,
            _ => continue,
        };
        assert_eq!(tally.total[unused], 0, "{optimisation} is not off");
    }
}

#[test]
fn engines_agree_with_all_optimisations_off() {
    compare_eagerly(all_off(), (300_000..300_060).map(Case::new));
}

#[test]
fn engines_agree_on_lesser_hosts() {
    let on =
        |extension| compare_eagerly(Options::default().masking(extension), (500_000..500_012).flat_map(of_each_family));
    on(Extension::Avx512).assert_took(&[Path::Planned], 5);
    assert_eq!(on(Extension::Avx2).total[Path::Planned], 0);
}

#[test]
fn engines_agree_when_only_hot_code_is_compiled() {
    let tally = compare(Options::default(), SOON_HOT, (400_000..400_015).flat_map(of_each_family));
    assert!(tally.compiled >= 25, "little became hot: {tally:?}");
}

#[test]
fn engines_agree_when_windows_are_interpreted() {
    let tally = compare(Options::default(), NEVER_HOT, (600_000..600_020).flat_map(of_each_family));
    assert_eq!(tally.compiled, 0);
    tally.assert_took(&[Path::Windows, Path::Rollbacks], 15);
}

/// The seed decides the setting, so `FAMILIES=racing SEEDS=7..8` repeats a failure of racing seed 7.
#[test]
#[ignore = "takes minutes"]
fn engines_agree_in_a_long_run() {
    let all_on = Options::default();
    let mut settings = vec![(all_on, Policy::Eager); Optimisation::ALL.len()];
    settings.extend(Optimisation::ALL.map(|optimisation| (all_on.without(optimisation), Policy::Eager)));
    settings.extend([Extension::Avx2, Extension::Avx512].map(|extension| (all_on.masking(extension), Policy::Eager)));
    settings.extend([(all_off(), Policy::Eager), (all_on, SOON_HOT), (all_on, NEVER_HOT)]);
    let mut tally = Tally::default();
    for case in subject::long_run_cases() {
        let (options, policy) = settings[(case.seed % settings.len() as u64) as usize];
        tally.add(options, policy, case);
    }
    println!("{tally:#?}");
    assert!(tally.compiled > 0, "nothing was compiled");
}
