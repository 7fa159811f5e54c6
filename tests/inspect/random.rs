//! Random programs, with a second run as the judge of what depends on an unset register.

use std::collections::BTreeSet;

use ipujit_frontend::{Options, Source, assemble};
use ipujit_generator::{Case, Start};
use ipujit_inspect::{FindingKind, NamedRegion, Profiler, Sanitizer, TraceFilter, Tracer};
use ipujit_ir::layout::MEMORY_END;
use ipujit_testkit::guest::Guest;
use ipujit_tile::{Fault, Observed, Observer, Tile, VertexKind};

/// All memory from here up is one tensor, which the job checks.
const ARENA: u32 = 0x60000;

/// The case, with `prologue` run first.
fn guest(case: &Case, prologue: &str) -> Guest {
    let label = format!("\n{}:\n", Case::ENTRY);
    let text = case.source.replacen(&label, &format!("{label}{prologue}"), 1);
    let program = assemble(&[Source::text("random.S", text)], &Options::for_arch(case.arch), &[]).unwrap();
    let entry = program.entries().find(|symbol| symbol.name == Case::ENTRY).unwrap().address;
    let kind = match case.start {
        Start::OneWorker => VertexKind::Worker,
        Start::AllWorkers => VertexKind::Multi,
        Start::Supervisor => VertexKind::Supervisor,
    };
    let mut guest = Guest::from_program(program, kind, entry).with_max_steps(case.max_steps.min(5000));
    guest.launch.state = case.vertex_state;
    case.state.memory.iter().fold(guest, |guest, (address, bytes)| guest.with_memory(*address, bytes))
}

fn run(guest: &Guest, observer: &mut impl Observer) -> (Tile, Result<(), Fault>) {
    let mut tile = guest.tile.clone();
    let outcome = tile.launch(&guest.code, &guest.launch, &mut Observed(observer));
    (tile, outcome)
}

#[test]
fn an_unset_register_that_changes_the_result_is_reported() {
    let regions = [NamedRegion::tensor("arena", ARENA, 1, &[(MEMORY_END - ARENA) as usize]).with_expectation()];
    let (options, mut changed, mut silent) = (Default::default(), 0, 0);
    for (seed, case) in (0..600).map(|seed| (seed, Case::new(seed))).filter(|(_, case)| case.start == Start::OneWorker)
    {
        // Traps are off, so that the one unset register has to be followed through arithmetic.
        let unset = seed as usize % 8;
        let mut prologue = format!("setzi $a{0}, 8\nuput $FP_CLR, $a{0}\nuput $TAS, $a{0}\n", (unset + 1) % 8);
        prologue += "uput $FP_CTL, $azero\nnop\n";
        prologue.extend((0..12).map(|index| format!("setzi $m{index}, {index}\n")));
        prologue.extend((0..8).filter(|&index| index != unset).map(|index| format!("setzi $a{index}, 0x3c00\n")));

        let guest = guest(&case, &prologue);
        let program = guest.code.program().clone();
        let mut sanitizer = Sanitizer::new(&program, &regions, &options).unwrap();
        let (first, Ok(())) = run(&guest, &mut sanitizer) else { continue };
        let is_reported = sanitizer.finish().iter().any(|finding| finding.kind == FindingKind::UndefinedValue);
        let mut second = guest.with_a(unset, &[0x4567_c3a9u32]);
        let is_same = second.try_run().is_ok() && second.tile.shared.memory == first.shared.memory;
        assert!(is_same || is_reported, "seed {seed}");
        (changed, silent) = (changed + u32::from(!is_same), silent + u32::from(!is_reported));
    }
    assert!(changed > 30 && silent > 30, "{changed} results changed, and {silent} runs were silent");
}

#[test]
fn the_tools_follow_any_program() {
    let regions = [NamedRegion::tensor("part", Case::new(0).vertex_state - 1001, 1, &[2003]).with_expectation()];
    for seed in 0..120 {
        let (guest, options) = (guest(&Case::new(seed), ""), Default::default());
        let program = guest.code.program();
        let mut sanitizer = Sanitizer::new(program, &regions, &options).unwrap();
        let sanitized = run(&guest, &mut sanitizer);
        if sanitizer.rewind().unwrap() {
            let _ = run(&guest, &mut sanitizer);
        }
        let places: Vec<_> = sanitizer.finish().iter().map(|finding| (finding.kind, finding.line)).collect();
        assert_eq!(places.len(), BTreeSet::from_iter(&places).len(), "seed {seed}");

        let mut profiler = Profiler::new(program, &regions);
        assert_eq!(run(&guest, &mut profiler), sanitized, "seed {seed}");
        let profile = profiler.finish(&sanitized.0);
        let by_line: u64 = profile.lines.iter().map(|line| line.cycles).sum();
        assert_eq!(by_line, profile.contexts.iter().map(|context| context.cycles).sum::<u64>(), "seed {seed}");
        assert_eq!(profile.steps, sanitized.0.steps(), "seed {seed}");

        let mut text = vec![];
        let _ = run(
            &guest,
            &mut Tracer::new(program, &regions, TraceFilter { steps: 0..300, ..Default::default() }, &mut text),
        );
        let numbered = str::from_utf8(&text).unwrap().lines().filter(|row| !row[..6].trim().is_empty()).count();
        assert_eq!(numbered as u64, profile.steps.min(300), "seed {seed}");
    }
}
