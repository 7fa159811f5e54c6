//! Cases for the element-wise arithmetic of every vector type, computed in f64.

use crate::case::Case;
use crate::value::lanes;

/// Chosen so that every result is exact in f16, and each comparison holds in some lanes and not in others.
const X: [f64; 4] = [1.5, -4.0, 0.25, -0.5];
const Y: [f64; 4] = [1.5, 3.0, -2.0, -4.0];

type Operation<T> = (&'static str, fn(f64, f64) -> T);

const BROADCASTING: [Operation<f64>; 3] = [("add", |x, y| x + y), ("sub", |x, y| x - y), ("mul", |x, y| x * y)];
const OTHERS: [Operation<f64>; 4] = [
    ("absadd", |x, y| x.abs() + y.abs()),
    ("absmax", |x, y| x.abs().max(y.abs())),
    ("min", f64::min),
    ("max", f64::max),
];
const COMPARISONS: [Operation<bool>; 6] = [
    ("cmpeq", |x, y| x == y),
    ("cmpne", |x, y| x != y),
    ("cmplt", |x, y| x < y),
    ("cmple", |x, y| x <= y),
    ("cmpgt", |x, y| x > y),
    ("cmpge", |x, y| x >= y),
];

struct Vector {
    prefix: &'static str,
    lanes: usize,
    registers: &'static str,
    /// Each suffix with the lane that it repeats.
    broadcasts: &'static [(&'static str, usize)],
}

const VECTORS: [Vector; 4] = [
    Vector { prefix: "f32", lanes: 1, registers: "$a", broadcasts: &[] },
    Vector { prefix: "f32v2", lanes: 2, registers: "$ap", broadcasts: &[(":B", 0)] },
    Vector { prefix: "f16v2", lanes: 2, registers: "$a", broadcasts: &[(":BL", 0), (":BU", 1)] },
    Vector { prefix: "f16v4", lanes: 4, registers: "$ap", broadcasts: &[(":BL", 0), (":BU", 1)] },
];

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for vector in &VECTORS {
        let (float, mask) = (&vector.prefix[..3], format!("u{}", &vector.prefix[1..3]));
        for (name, operation) in OTHERS {
            cases.extend(vector.cases(name, None, float, operation));
        }
        for broadcast in vector.broadcasts.iter().copied().map(Some).chain([None]) {
            for (name, operation) in BROADCASTING {
                cases.extend(vector.cases(name, broadcast, float, operation));
            }
            for (name, holds) in COMPARISONS {
                cases.extend(vector.cases(name, broadcast, &mask, |x, y| -f64::from(holds(x, y)) + 0.0));
            }
        }
    }
    cases
}

impl Vector {
    /// As many cases as it takes to use all the inputs.
    fn cases(
        &self,
        name: &str,
        broadcast: Option<(&str, usize)>,
        result: &str,
        operation: impl Fn(f64, f64) -> f64,
    ) -> Vec<Case> {
        let Self { prefix, registers, .. } = self;
        let first = broadcast.map_or(format!("{registers}X"), |(suffix, _)| format!("$aX{suffix}"));
        let case = |(x, y): (&[f64], &[f64])| {
            let d = (0..self.lanes).map(|lane| operation(x[broadcast.map_or(lane, |(_, repeated)| repeated)], y[lane]));
            let (x, y, d) = (lanes(&prefix[..3], x), lanes(&prefix[..3], y), lanes(result, d));
            Case::new(&format!("{prefix}{name} {registers}D, {first}, {registers}Y | X={x} Y={y} | D={d}"))
        };
        X.chunks(self.lanes).zip(Y.chunks(self.lanes)).map(case).collect()
    }
}
