//! Sweeps a kernel over sizes and alignments against a reference, on both engines and under the sanitizer.
//!
//! Run it with `cargo run --example sweep`. The body of `main` works unchanged as a `#[test]`.

use ipujit::{Buffer, Engine, Field, Job, Program, Tensor, Vertex};

fn main() -> ipujit::Result<()> {
    let program = Program::from_text(include_str!("scale.S"))?;
    for (size, align) in (0..100).flat_map(|size| [(size, 4), (size, 8)]) {
        let x = (0..size).map(|i| i as f32 / 7.0);
        let job = Job::new(&program)
            .tensor("x", Buffer::new(Tensor::from_iter(x.clone())).align(align))
            .tensor("y", Buffer::expecting(x.map(|x| x * 2.5).collect()).align(align))
            .vertex(Vertex::multi("scale", [Field::span("x"), Field::ptr("y"), Field::value(2.5f32)]));
        job.clone().engine(Engine::Interp).run()?;
        job.clone().engine(Engine::Jit).run()?;
        assert_eq!(job.sanitize(0)?.findings, []);
    }
    Ok(())
}

#[test]
fn every_case_passes() -> ipujit::Result<()> {
    main()
}
