//! Runs a kernel on all 1,472 tiles of a chip, passes each tile's result to its neighbour, and runs it again.

use ipujit::{Buffer, DType, Field, Job, Program, Step, Tensor, Vertex};

const TILES: usize = 1472;
const LENGTH: usize = 64;

fn main() -> ipujit::Result<()> {
    let program = Program::from_text(include_str!("scale.S"))?;
    let x = Tensor::from_iter((0..TILES * LENGTH).map(|i| i as f32)).reshape(&[TILES, LENGTH])?;
    let double = Step::execute([Vertex::multi("scale", [Field::span("x"), Field::ptr("y"), Field::value(2f32)])]);
    let machine = Job::new(&program)
        .tiles(TILES)
        .tensor("x", Buffer::new(x).sharded())
        .tensor("y", Buffer::blank(DType::F32, &[TILES, LENGTH]).sharded())
        .step(double.clone())
        .step(Step::copy([("y[:-1]", "x[1:]"), ("y[-1]", "x[0]")]))
        .step(double)
        .run()?;

    let y = machine.read("y")?.to_vec::<f32>()?;
    assert_eq!(y[LENGTH + 3], 3.0 * 2.0 * 2.0);
    println!("{} steps on {TILES} tiles, in {} cycles", machine.steps(), machine.cycles());
    Ok(())
}

#[test]
fn data_reaches_the_neighbour() -> ipujit::Result<()> {
    main()
}
