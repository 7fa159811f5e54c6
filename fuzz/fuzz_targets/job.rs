//! Job files and `.npy` files through the library: read, laid out, run briefly and inspected.
//!
//! What precedes NumPy's magic string is the job, and the rest is the file `x.npy`.

#![no_main]

use std::hint::black_box;

use ipujit::{DType, Engine, Job, Machine, Result, Tensor};
use libfuzzer_sys::fuzz_target;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const KERNEL: &[u8] = include_bytes!("../../examples/scale.S");
const MAX_STEPS: u64 = 300;
/// Larger jobs are only read, since their cost is in proportion and would slow the search.
const MAX_TILES_RUN: usize = 8;

fuzz_target!(|input: &[u8]| {
    let magic = input.windows(NPY_MAGIC.len()).position(|bytes| bytes == NPY_MAGIC);
    let (job, npy) = input.split_at(magic.unwrap_or(input.len()));
    if !npy.is_empty() {
        read_and_write(npy, DType::ALL.get(npy.len() % (2 * DType::ALL.len())).copied());
    }
    if !names_folders(job) {
        let job = Job::from_memory("job.toml", &[("job.toml", job), ("scale.S", KERNEL), ("x.npy", npy)]);
        if let Err(error) = job.and_then(run) {
            assert!(error.render(false).starts_with("error"));
        }
    }
});

fn read_and_write(npy: &[u8], dtype: Option<DType>) {
    let Ok(tensor) = Tensor::from_npy(npy, dtype) else { return };
    let again = Tensor::from_npy(tensor.to_npy().as_slice(), None).expect("what was written can be read");
    assert_eq!((again.dtype(), again.shape(), again.as_bytes()), (tensor.dtype(), tensor.shape(), tensor.as_bytes()));
    black_box(tensor.to_string());
}

/// Whether the job has a key that leads to the disk.
fn names_folders(job: &[u8]) -> bool {
    let table = encoding_rs::UTF_8.decode(job).0;
    let table = toml::de::DeTable::parse(&table);
    table.is_ok_and(|table| ["include", "library"].into_iter().any(|key| table.get_ref().contains_key(key)))
}

fn run(job: Job) -> Result<()> {
    if job.tile_count() > MAX_TILES_RUN {
        return Ok(());
    }
    let job = job.engine(Engine::Interp).max_steps(MAX_STEPS).threads(1);
    let mut machine = Machine::new(job.clone())?;
    let outcome = machine.run().and_then(|()| machine.check());
    for name in machine.tensors() {
        black_box(machine.read(name).expect("a listed tensor can be read").to_string());
    }
    black_box(job.profile(0)?.to_html("job"));
    for finding in job.sanitize(1)?.findings {
        black_box(finding.to_string());
    }
    outcome
}
