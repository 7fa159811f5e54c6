//! What it costs for workers to wait for each other.

use ipujit::{Buffer, Engine, Field, Job, Program, Tensor, Timing, Vertex};

use crate::Result;

pub(crate) const GROUP: &str = "barriers";
const ROUNDS: u32 = 200;
const WORDS: usize = 200;

pub(crate) fn print(rounds: usize) -> Result<()> {
    println!(
        "\nWorkers that meet after every 1,000 bundles, {ROUNDS} times, against the same work without the wait.\n"
    );
    println!("| work | JIT µs, meeting | JIT µs, not meeting | ratio | interpreter µs, meeting |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for entry in ["chain", "stream"] {
        let mut least = [f64::MAX; 3];
        for _ in 0..rounds {
            let ways = [(Engine::Jit, true), (Engine::Jit, false), (Engine::Interp, true)];
            for (least, (engine, meets)) in least.iter_mut().zip(ways) {
                *least = least.min(time(entry, engine, meets)?.steady.as_secs_f64() * 1e6);
            }
        }
        let [meeting, free, interpreted] = least;
        println!("| {entry} | {meeting:.0} | {free:.0} | {:.2} | {interpreted:.0} |", meeting / free);
    }
    Ok(())
}

fn time(entry: &str, engine: Engine, meets: bool) -> Result<Timing> {
    let input: Vec<u32> = (0..6 * WORDS as u32).collect();
    let mut expected = input.clone();
    for words in expected.chunks_mut(WORDS) {
        for _ in 0..ROUNDS {
            words.iter_mut().fold(1, |last, word| {
                *word = word.wrapping_mul(3).wrapping_add(if entry == "chain" { last } else { 1 });
                *word
            });
        }
    }
    let state = [Field::ptr("data"), Field::ptr("flags"), Field::value(ROUNDS), Field::value(u32::from(meets))];
    let job = Job::new(&Program::from_text(include_str!("barrier.S"))?)
        .tensor("data", Buffer::new(Tensor::from_slice(&input)).expect(Tensor::from_slice(&expected)))
        .tensor("flags", Tensor::from_slice(&[0u32; 6]))
        .vertex(Vertex::multi(entry, state));
    Ok(job.engine(engine).bench()?)
}
