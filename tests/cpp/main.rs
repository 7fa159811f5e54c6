//! Vertices called by name, their C++, and `twin`.

mod command;
#[path = "../common/compiler.rs"]
mod compiler;
mod faults;
mod fields;
#[path = "../../frontend/tests/frontend/graph_writer.rs"]
mod graph_writer;
mod numbers;
#[path = "../product/support.rs"]
#[expect(dead_code, reason = "the tests of the product use the rest")]
mod support;
mod twin;

use std::sync::Once;

use ipujit::{Assembler, Job, Program};
use support::Folder;

/// It is one line, so that a test's own text starts on line 2.
const PRELUDE: &str = "#include <poplar/Vertex.hpp>\nusing namespace poplar; ";

/// Every test comes here before it does anything else.
#[expect(unsafe_code, reason = "the compiler is named by the environment")]
fn prepare() {
    static READY: Once = Once::new();
    READY.call_once(|| {
        if let Some((name, path)) = compiler::setting() {
            // SAFETY: the other tests wait for this closure, so no thread reads the environment outside std's lock.
            unsafe { std::env::set_var(name, path) };
        }
    });
}

fn assembler(cpp: &str) -> Assembler {
    prepare();
    Assembler::new().text("kernel.cpp", format!("{PRELUDE}{cpp}"))
}

fn program(cpp: &str) -> Program {
    assembler(cpp).assemble().unwrap()
}

/// Reads a job whose source is `cpp`. Its own text starts on line 1.
fn job(cpp: &str, toml: &str) -> ipujit::Result<Job> {
    prepare();
    let (cpp, toml) = (format!("{PRELUDE}{cpp}"), format!("sources = ['kernel.cpp']{toml}"));
    Job::from_memory("job.toml", &[("job.toml", toml.as_bytes()), ("kernel.cpp", cpp.as_bytes())])
}

/// A folder with `kernel.cpp` and `job.toml`.
fn folder(cpp: &str, toml: &str) -> Folder {
    prepare();
    let folder = Folder::with_job(toml);
    folder.write("kernel.cpp", format!("{PRELUDE}{cpp}"));
    folder
}
