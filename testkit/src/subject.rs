//! Turns a random case into a guest, and runs it.

use std::ops::Range;

use ipujit_frontend::{Diagnostic, Options, Source, assemble};
use ipujit_generator::{Case, Family, InitialState, Start};
use ipujit_tile::{Engine, Fault, FpMode, Tile, VertexKind};

use crate::guest::Guest;

/// All that a launch leaves behind.
pub struct Outcome {
    pub tile: Tile,
    pub result: Result<(), Fault>,
}

pub fn try_guest(case: &Case) -> Result<Guest, Diagnostic> {
    let program = assemble(&[Source::text("random.S", &case.source)], &Options::for_arch(case.arch), &[])?;
    let entry = program.entries().find(|symbol| symbol.name == Case::ENTRY);
    let entry = entry.ok_or_else(|| Diagnostic::error("the entry is missing"))?.address;
    let kind = match case.start {
        Start::OneWorker => VertexKind::Worker,
        Start::AllWorkers => VertexKind::Multi,
        Start::Supervisor => VertexKind::Supervisor,
    };
    let mut guest = Guest::from_program(program, kind, entry).with_max_steps(case.max_steps);
    guest.launch.state = case.vertex_state;
    Ok(load(guest, &case.state))
}

/// The guest of a case as it was generated, which must assemble.
pub fn guest(case: &Case) -> Guest {
    try_guest(case).unwrap_or_else(|error| panic!("{}\n{}", error.render(false), case.source))
}

fn load(guest: Guest, state: &InitialState) -> Guest {
    let mut guest = guest.with_m(0, &state.main).with_a(0, &state.aux);
    for context in &mut guest.tile.contexts {
        (context.sums, context.staged, context.tas) = (state.sums, state.staged, state.tas);
    }
    let shared = &mut guest.tile.shared;
    state.weights.iter().enumerate().for_each(|(index, &word)| shared.weights.set(index, word));
    shared.initial_fp = FpMode { control: state.fp_control, format: state.fp_format, scale: state.fp_scale };
    state.memory.iter().fold(guest, |guest, (address, bytes)| guest.with_memory(*address, bytes))
}

/// Launches `guest` on a copy of its tile.
pub fn run(guest: &Guest, engine: &mut impl Engine) -> Outcome {
    let mut tile = guest.tile.clone();
    let result = tile.launch(&guest.code, &guest.launch, engine);
    Outcome { tile, result }
}

/// The cases of a long run: the `SEEDS=first..end` of each of `FAMILIES=racing,near-miss`, or by default of all.
pub fn long_run_cases() -> impl Iterator<Item = Case> {
    let range = std::env::var("SEEDS").unwrap_or("0..20000".to_owned());
    let seeds: Option<Range<u64>> =
        range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    let named = |name: &str| {
        let family = Family::ALL.into_iter().find(|family| family.name() == name);
        family.unwrap_or_else(|| panic!("FAMILIES should list some of {:?}", Family::ALL.map(Family::name)))
    };
    let families =
        std::env::var("FAMILIES").map_or(Family::ALL.to_vec(), |names| names.split(',').map(named).collect());
    let seeds = seeds.expect("SEEDS should look like 0..1000");
    seeds.flat_map(move |seed| families.clone().into_iter().map(move |family| family.case(seed)))
}
