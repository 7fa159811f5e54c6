//! Times whole programs: what exchange adds to a stencil, what a second thread gains, and what planning and loading cost.

use std::time::{Duration, Instant};

use ipujit::{Buffer, DType, Engine, Field, Job, Machine, Program, Result, Step, Tensor, Vertex};

const TILES: usize = 1472;
const ROUNDS: u64 = 100;
/// A shared host can be slow for seconds on end, so each figure is the least of several, taken in turn with the others.
const TRIES: usize = 5;

fn main() -> Result<()> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/codelets");
    let program = Program::from_file(format!("{folder}/heat.S"))?;
    stencil(&program)?;
    planning(&program)?;
    overheads(&program)
}

/// The job of `codelets/heat.toml`, with blocks of any size.
fn heat(program: &Program, side: usize, with_copies: bool) -> Result<Job> {
    let shape = [32, 46, side + 2, side + 4];
    let plate = Tensor::from_slice(&vec![1f32; shape.iter().product()]).reshape(&shape)?;
    let round = |old: &str, new: &str| {
        let halos = [
            ("[:-1, :, -2, 2:-2]", "[1:, :, 0, 2:-2]"),
            ("[1:, :, 1, 2:-2]", "[:-1, :, -1, 2:-2]"),
            ("[:, :-1, 1:-1, -3]", "[:, 1:, 1:-1, 1]"),
            ("[:, 1:, 1:-1, 2]", "[:, :-1, 1:-1, -2]"),
        ];
        let copy = Step::copy(halos.map(|(from, to)| (format!("{old}{from}"), format!("{old}{to}"))));
        let state = [Field::ptr(old), Field::ptr(new), Field::length(old, Some(1)), Field::length(old, Some(2))];
        with_copies.then_some(copy).into_iter().chain([Step::execute([Vertex::multi("heat", state)])])
    };
    let job = Job::new(program).tiles(TILES).engine(Engine::Jit);
    let job = job.tensor("u", Buffer::new(plate.clone()).sharded()).tensor("v", Buffer::new(plate).sharded());
    Ok(job.step(Step::repeat(ROUNDS / 2, round("u", "v").chain(round("v", "u")))))
}

fn stencil(program: &Program) -> Result<()> {
    println!("| Block | {ROUNDS} rounds, ms | Kernels alone, ms | Outside the kernels | Two threads, ms | Speed-up |");
    println!("|---|--:|--:|--:|--:|--:|");
    for side in [64, 128] {
        let load = |(with_copies, threads)| heat(program, side, with_copies).and_then(|job| job.threads(threads).run());
        let mut machines = [(true, 1), (false, 1), (true, 2)].into_iter().map(load).collect::<Result<Vec<_>>>()?;
        let [whole, kernels, shared] = least(|case| machines[case].run())?.map(milliseconds);
        let (outside, speed_up) = (100.0 * (1.0 - kernels / whole), whole / shared);
        println!("| {side} x {side} | {whole:.0} | {kernels:.0} | {outside:.0}% | {shared:.0} | {speed_up:.2}x |");
    }
    Ok(())
}

/// Each element is a piece of its own, since the copy reverses the tensor.
fn planning(program: &Program) -> Result<()> {
    const PIECES: [usize; 3] = [7 * TILES, 68 * TILES, 680 * TILES];
    let load = |length: usize| {
        let blank = Buffer::blank(DType::U32, &[length]).sharded();
        Machine::new(Job::new(program).tiles(TILES).threads(1).tensor("a", blank.clone()).tensor("b", blank))
    };
    let mut machines = PIECES.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    let planned_only = Step::repeat(0, [Step::copy([("a[::-1]", "b")])]);
    let times = least::<3>(|case| machines[case].perform(&planned_only))?.map(milliseconds);
    println!("\n| Pieces | Planning, ms | For each, ns |\n|--:|--:|--:|");
    for (pieces, time) in PIECES.into_iter().zip(times) {
        println!("| {pieces} | {time:.2} | {:.0} |", time * 1e6 / pieces as f64);
    }
    Ok(())
}

fn overheads(program: &Program) -> Result<()> {
    const LAUNCHES: usize = 1000;
    let crowded = (0..1000)
        .fold(Job::new(program), |job, index| job.tensor(format!("t{index}"), Buffer::blank(DType::F32, &[8])));
    let mut machine = Machine::new(crowded)?;
    let no_rows = Vertex::multi("heat", [Field::ptr("t0"), Field::ptr("t1"), Field::value(2u32), Field::value(4u32)]);
    let chip = Job::new(program).tiles(TILES).tensor("x", Tensor::from_slice(&[1f32; 16384]));
    let [launches, load] = least(|case| match case {
        0 => (0..LAUNCHES).try_for_each(|_| machine.launch(&no_rows)),
        _ => Machine::new(chip.clone()).map(drop),
    })?;
    println!("\nA later launch beside 1,000 tensors: {:.1?}", launches / LAUNCHES as u32);
    println!("Loading {TILES} tiles of 64 KiB into the memory of an earlier machine: {load:.1?}");
    Ok(())
}

/// The least time of each of `N` cases.
fn least<const N: usize>(mut run: impl FnMut(usize) -> Result<()>) -> Result<[Duration; N]> {
    let mut best = [Duration::MAX; N];
    for case in (0..N).cycle().take(N * TRIES) {
        let start = Instant::now();
        run(case)?;
        best[case] = best[case].min(start.elapsed());
    }
    Ok(best)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
