//! The kernels of `codelets/`, each with input data of any size and the same calculation in plain Rust.
//!
//! The `demo` command, `tests/codelets` and the benchmarks all compile this module. The plain Rust gives
//! the expected results and is also timed, so it is written to be quick as well as clear.

pub mod chip;
pub mod clock;
mod data;
mod integer;
mod matrix;
mod movement;
mod vector;

use std::{fs, io};

use crate::{Assembler, Element, Job, Result, Tensor};
use half::f16;
use half::slice::HalfFloatSliceExt;

pub use integer::{Collatz, Distance};
pub use matrix::{Convolve, Matmul};
pub use movement::{Gather, Transpose, Zero};
pub use vector::{Outer, Segments, Sum, Variance};

/// The name of the job file among a demo's files.
pub const JOB_FILE: &str = "job.toml";

/// A job file of `codelets/` and its sources, embedded in the binary.
#[derive(Clone, Copy)]
pub struct Codelet {
    pub name: &'static str,
    pub job: &'static str,
    sources: &'static [(&'static str, &'static str)],
}

macro_rules! codelet {
    ($name:literal, $($source:literal),+) => {
        Codelet {
            name: $name,
            job: codelet!(text: $name, ".toml"),
            sources: &[("common.h", codelet!(text: "common.h")), $(($source, codelet!(text: $source))),+],
        }
    };
    (text: $($part:literal),+) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/codelets/", $($part),+))
    };
}
use codelet;

/// The inputs of one codelet at one size.
pub trait Example {
    /// The element type of the result.
    type Output: Element + Default;

    const CODELET: Codelet;

    /// The input tensors, under the names that the job gives them.
    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>>;

    fn output_shape(&self) -> Vec<usize>;

    fn output_len(&self) -> usize {
        self.output_shape().iter().product()
    }

    /// Does on the host what the codelet does on the tile.
    fn compute(&self, output: &mut [Self::Output]);

    /// The job, expecting what the host computes.
    fn demo(&self) -> Result<Demo> {
        let mut output = vec![Self::Output::default(); self.output_len()];
        self.compute(&mut output);
        self.demo_expecting(&output)
    }

    /// The job, expecting `output`.
    fn demo_expecting(&self, output: &[Self::Output]) -> Result<Demo> {
        let codelet = Self::CODELET;
        let texts = [(JOB_FILE, codelet.job)].into_iter().chain(codelet.sources.iter().copied());
        let texts = texts.map(|(name, text)| (name.to_owned(), text.into()));
        let tensors = self.inputs()?.into_iter().chain([("expected", shaped(output, &self.output_shape())?)]);
        let tensors = tensors.map(|(name, tensor)| (format!("{name}.npy"), tensor.to_npy()));
        Ok(Demo { files: texts.chain(tensors).collect() })
    }
}

/// Everything that a user would have in the folder of one job.
pub struct Demo {
    pub files: Vec<(String, Vec<u8>)>,
}

impl Demo {
    /// Loads the job just as a user's copy would be loaded, from a folder.
    pub fn job(&self) -> io::Result<Job> {
        self.job_with(Assembler::new())
    }

    /// The same, with the settings of `assembler`.
    pub fn job_with(&self, assembler: Assembler) -> io::Result<Job> {
        let folder = tempfile::tempdir()?;
        self.files.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
        Job::from_file_with(folder.path().join(JOB_FILE), assembler).map_err(io::Error::other)
    }
}

/// Makes an example at its usual size.
pub type MakeDemo = fn() -> Result<Demo>;

/// Every example for one tile.
pub const ALL: [(Codelet, MakeDemo); 12] = [
    entry::<Transpose>(),
    entry::<Gather>(),
    entry::<Zero>(),
    entry::<Variance>(),
    entry::<Outer<f32>>(),
    entry::<Outer<f16>>(),
    entry::<Matmul>(),
    entry::<Convolve>(),
    entry::<Sum>(),
    entry::<Segments>(),
    entry::<Collatz>(),
    entry::<Distance>(),
];

const fn entry<E: Example + Default>() -> (Codelet, MakeDemo) {
    (E::CODELET, || E::default().demo())
}

fn shaped<T: Element>(values: &[T], shape: &[usize]) -> Result<Tensor> {
    Tensor::from_slice(values).reshape(shape)
}

fn widen(halves: &[f16]) -> Vec<f32> {
    let mut floats = vec![0.0; halves.len()];
    halves.convert_to_f32_slice(&mut floats);
    floats
}
