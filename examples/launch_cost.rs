//! Measures what one case of a sweep costs once the program is compiled: building the job, laying it
//! out, loading a fresh tile, running and checking. Run it with `cargo run --release --example launch_cost`.

use std::time::{Duration, Instant};

use ipujit::{Buffer, Engine, Field, Job, Program, Tensor, Vertex};

const BATCHES: usize = 100;
const CASES: u32 = 20;

fn case(program: &Program, engine: Engine) -> ipujit::Result<()> {
    let job = Job::new(program)
        .tensor("x", Tensor::from_slice(&[2f32; 16]))
        .tensor("y", Buffer::expecting(Tensor::from_slice(&[5f32; 16])))
        .vertex(Vertex::multi("scale", [Field::span("x"), Field::ptr("y"), Field::value(2.5f32)]));
    job.engine(engine).run().map(drop)
}

fn main() -> ipujit::Result<()> {
    let program = Program::from_text(include_str!("scale.S"))?;
    for &engine in Engine::ALL {
        let mut least = Duration::MAX;
        for _ in 0..BATCHES {
            let start = Instant::now();
            (0..CASES).try_for_each(|_| case(&program, engine))?;
            least = least.min(start.elapsed() / CASES);
        }
        println!("{engine:<8}{least:.1?}");
    }
    Ok(())
}
