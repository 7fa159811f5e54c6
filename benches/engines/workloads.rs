//! What is measured: the examples at their usual sizes, and at sizes that leave little to each loop or each launch.

use half::f16;
use ipujit::samples::{
    Collatz, Convolve, Distance, Example, Gather, Matmul, Outer, Segments, Sum, Transpose, Variance, Zero,
};

use crate::Result;
use crate::measure::{Times, Tuned, measure};

const LONG: &str = "long loops";
const SHORT: &str = "short loops";
const SMALL: &str = "small tensors";
const BRANCHY: &str = "branchy integer code";
const SUPERVISOR: &str = "supervisor code";

pub(crate) struct Workload {
    pub(crate) group: &'static str,
    pub(crate) name: String,
    pub(crate) measure: Box<dyn Fn() -> Result<Times>>,
}

#[cfg(target_arch = "x86_64")]
macro_rules! tuned {
    ($name:ident) => {
        // SAFETY: `supported` checks every feature that a function of that module is compiled for.
        crate::tuned::supported().then_some(|example, output| unsafe { crate::tuned::$name(example, output) })
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! tuned {
    ($name:ident) => {
        None
    };
}

/// Every workload, group by group.
pub(crate) fn all() -> Vec<Workload> {
    vec![
        workload(LONG, "", Transpose::default(), tuned!(transpose)),
        workload(LONG, "", Gather::default(), tuned!(gather)),
        // The plain code is a call to `memset`, which is tuned already.
        workload(LONG, "", Zero::default(), None),
        workload(LONG, "", Variance::default(), tuned!(variance)),
        workload(LONG, "", Outer::<f32>::default(), tuned!(outer_f32)),
        workload(LONG, "", Outer::<f16>::default(), tuned!(outer_f16)),
        workload(LONG, "", Matmul::default(), tuned!(matmul)),
        workload(LONG, "", Convolve::default(), tuned!(convolve)),
        workload(LONG, "", Sum::default(), tuned!(sum)),
        workload(SHORT, "", Segments::default(), tuned!(segments)),
        workload(SHORT, ", 8 columns", Outer::<f32>::new(6144, 8), tuned!(outer_f32)),
        workload(SHORT, ", 8 x 16 blocks", Transpose::new(432, 8, 16), tuned!(transpose)),
        // What one tile gets of a layer: a few KiB.
        workload(SMALL, ", 2,048", Variance::new(2048), tuned!(variance)),
        workload(SMALL, ", 2,048", Gather::new(512, 2048), tuned!(gather)),
        workload(SMALL, ", 48 x 64", Outer::<f16>::new(48, 64), tuned!(outer_f16)),
        workload(SMALL, ", 96 x 16 x 16", Matmul::new(96, 16, 16), tuned!(matmul)),
        workload(BRANCHY, "", Collatz::default(), tuned!(collatz)),
        // Each cell needs the one before, so vectors would take another algorithm.
        workload(SUPERVISOR, "", Distance::default(), None),
        // Mostly loading weights and starting workers, which get one row each.
        workload(SUPERVISOR, ", 6 rows", Matmul::new(6, 256, 128), tuned!(matmul)),
    ]
}

fn workload<E: Example + 'static>(group: &'static str, size: &str, example: E, tuned: Option<Tuned<E>>) -> Workload {
    Workload { group, name: format!("{}{size}", E::CODELET.name), measure: Box::new(move || measure(&example, tuned)) }
}
