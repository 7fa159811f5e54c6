//! Shows that random programs do not idle: they run every form of every instruction, and end in every way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ipujit_frontend::Form;
use ipujit_generator::Case;
use ipujit_ir::{AuxOp, Failure, MainOp};
use ipujit_testkit::subject;
use ipujit_tile::{Core, Interpreter, Observed, Observer};

/// The search for a form gives up after this many seeds.
const SEARCHED_SEEDS: u64 = 20_000;

/// Near the step limit the JIT leaves everything to the interpreter, so such cases would not cover it.
const AMPLE_STEPS: u64 = 10_000;

/// The bundles that ran, and those that faulted as they always must.
#[derive(Default)]
struct Executed(BTreeSet<u32>);

impl Observer for Executed {
    fn before(&mut self, core: &Core, _: &[u32]) {
        let bundle = &core.code.program().bundles[core.context.pc as usize];
        let always_faults = matches!(bundle.main_op(), MainOp::Fail(Failure::Trap(_) | Failure::Unsupported))
            || bundle.main.as_ref().is_some_and(|main| matches!(main.op, MainOp::PutCsr { csr, .. } if csr.0 == 255));
        if always_faults && *bundle.aux_op() == AuxOp::Nop {
            self.0.insert(core.context.pc);
        }
    }

    fn after(&mut self, _: &Core, bundle: u32, _: &[u32]) {
        self.0.insert(bundle);
    }
}

/// The forms that a case runs, as its source spells them, so that aliases count.
fn executed_forms(case: &Case) -> Vec<&'static Form> {
    let (guest, mut executed) = (subject::guest(case), Executed::default());
    subject::run(&guest, &mut Observed(&mut executed));
    let (program, lines) = (guest.code.program(), case.source.lines().collect::<Vec<_>>());
    let line = |&index: &u32| lines[program.sources.origin(program.bundles[index as usize].origin()).line as usize - 1];
    executed.0.iter().flat_map(|index| line(index).split(['{', ';', '}'])).filter_map(Form::of).collect()
}

/// Seeds whose cases together run every form.
pub(crate) static COVERING_SEEDS: LazyLock<Vec<u64>> = LazyLock::new(covering_seeds);

fn covering_seeds() -> Vec<u64> {
    let mut missing: Vec<_> = Form::all().iter().collect();
    let mut seeds = Vec::new();
    let cases = (0..SEARCHED_SEEDS).map(|seed| (seed, Case::new(seed)));
    for (seed, case) in cases.filter(|(_, case)| case.max_steps >= AMPLE_STEPS) {
        let (forms, before) = (executed_forms(&case), missing.len());
        missing.retain(|form| !forms.contains(form));
        seeds.extend((missing.len() < before).then_some(seed));
        if missing.is_empty() {
            return seeds;
        }
    }
    panic!("no case runs {missing:#?}");
}

#[test]
fn most_cases_run_to_their_end_and_the_rest_fault_in_every_way() {
    const CASES: u64 = 1000;
    let mut endings = BTreeMap::<_, u64>::new();
    let mut in_mid_loop = BTreeSet::new();
    let mut steps = Vec::new();
    for seed in 0..CASES {
        let outcome = subject::run(&subject::guest(&Case::new(seed)), &mut Interpreter);
        let ending = outcome.result.map_or_else(|fault| fault.kind.name(), |()| "ok");
        *endings.entry(ending).or_default() += 1;
        in_mid_loop.extend(outcome.tile.contexts.iter().any(|context| context.repeat.remaining > 1).then_some(ending));
        steps.push(outcome.tile.steps());
    }
    steps.sort_unstable();
    assert!(endings["ok"] > CASES * 6 / 10, "{endings:?}");
    assert!(steps[steps.len() / 2] > 100);
    for fault in ["invalid-address", "misaligned", "floating-point", "step-limit"] {
        assert!(in_mid_loop.contains(fault), "no {fault} inside a rpt");
    }
    for fault in ["invalid-pc", "invalid-operation", "unsupported"] {
        assert!(endings.contains_key(fault), "no {fault}");
    }
}
