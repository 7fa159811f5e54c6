//! Each kernel against host arithmetic, at sizes that reach every branch and every limit that it states.

use std::fmt::Debug;

use half::f16;
use ipujit::samples::{
    Collatz, Convolve, Demo, Distance, Example, Gather, Matmul, Outer, Segments, Sum, Transpose, Variance, Zero,
};
use ipujit::{Engine, ErrorKind};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Crowded layouts to sanitize each job in, besides its usual one.
const PLACEMENTS: u64 = 3;
const ENGINES: [Engine; 2] = [Engine::Interp, Engine::Jit];

fn sweep<Size: Copy + Debug, E: Example>(sizes: impl IntoIterator<Item = Size>, example: impl Fn(Size) -> E) {
    for size in sizes {
        if let Err(error) = check(example(size).demo()) {
            panic!("{} at size {size:?}:\n{error}", E::CODELET.name);
        }
    }
}

/// Both engines give what the job expects, and the sanitizer has nothing to say.
fn check(demo: ipujit::Result<Demo>) -> Result {
    let job = demo?.job()?;
    for engine in ENGINES {
        let mut machine = job.clone().engine(engine).run()?;
        // The second run starts from the registers, accumulators and results of the first.
        machine.run()?;
        machine.check()?;
    }
    let report = job.sanitize(PLACEMENTS)?;
    if let Some(finding) = report.findings.first() {
        return Err(finding.render(false).into());
    }
    report.error.map_or(Ok(()), |error| Err(error.into()))
}

fn pairs<A: Copy, B: Copy>(first: impl IntoIterator<Item = A>, second: &[B]) -> impl Iterator<Item = (A, B)> {
    first.into_iter().flat_map(move |a| second.iter().map(move |&b| (a, b)))
}

#[test]
fn transpose() {
    let sides = [(4, 4), (4, 12), (8, 4), (12, 8), (20, 28)];
    let largest = [(2, (684, 8)), (2, (8, 2044))];
    sweep(pairs([0, 1, 6, 7, 14], &sides).chain(largest), |(blocks, (rows, columns))| {
        Transpose::new(blocks, rows, columns)
    });
}

#[test]
fn gather() {
    sweep(pairs(0..=27, &[50]).chain([(5, 1), (60_001, 16_384)]), |(length, entries)| Gather::new(entries, length));
}

#[test]
fn zero() {
    sweep((0..=52).chain([280_003]), Zero::new);
}

#[test]
fn variance() {
    sweep((0..=27).chain([80_001]), Variance::new);
}

#[test]
fn outer_product() {
    let sizes = || pairs([0, 1, 5, 6, 7, 13], &[0, 1, 2, 3, 17]).chain([(1, 30_000), (30_000, 1)]);
    sweep(sizes(), |(rows, words)| Outer::<f32>::new(rows, 2 * words));
    sweep(sizes(), |(rows, words)| Outer::<f16>::new(rows, 4 * words));
}

#[test]
fn matmul() {
    // A worker's path changes at one, three and four rows.
    let rows = [0, 1, 6, 7, 12, 13, 17, 18, 19, 25, 61];
    let largest = [(19, (2048, 8)), (19, (16, 1024))];
    sweep(pairs(rows, &[(16, 8), (48, 24)]).chain(largest), |(rows, (inputs, outputs))| {
        Matmul::new(rows, inputs, outputs)
    });
}

#[test]
fn convolve() {
    sweep((0..=20).chain([30_001]), Convolve::new);
}

#[test]
fn sum() {
    sweep((0..=29).chain([48, 51, 100_003]), Sum::new);
}

#[test]
fn segments() {
    sweep(pairs([0, 1, 6, 7, 50], &[0, 1, 9, 1000]), |(segments, longest)| Segments::new(segments, longest));
}

#[test]
fn collatz() {
    sweep((0..=13).chain([500]), Collatz::new);
}

#[test]
fn distance() {
    sweep(pairs([0, 1, 2, 30], &[0, 1, 5, 41]), |(a, b)| Distance::new(a, b));
}

#[test]
fn integer_kernels_give_the_textbook_answers() -> Result {
    check(Collatz { x: vec![0, 1, 2, 27, 97, 77_031] }.demo_expecting(&[0, 0, 1, 111, 118, 350]))?;
    let words = Distance { a: b"sitting".into(), b: b"kitten".into() };
    check(words.demo_expecting(&[7, 7, 6, 5, 4, 4, 3]))
}

#[test]
fn a_wrong_expectation_is_caught() -> Result {
    let job = Collatz { x: vec![27] }.demo_expecting(&[112])?.job()?;
    for engine in ENGINES {
        assert_eq!(job.clone().engine(engine).run().unwrap_err().kind(), ErrorKind::Mismatch);
    }
    Ok(())
}
