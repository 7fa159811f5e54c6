//! Times the JIT, the interpreter, plain Rust and tuned Rust on the same work, and prints Markdown tables.
//!
//! `cargo bench -- WORD...` runs only the workloads whose name or group contains one of the words.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "tuned code can only be entered through `unsafe`"))]

#[path = "../../src/demo/clock.rs"]
mod clock;
#[path = "../../src/demo/examples/mod.rs"]
#[expect(dead_code, reason = "the list of demos serves the `demo` command")]
mod examples;
mod measure;
mod report;
#[cfg(target_arch = "x86_64")]
mod tuned;
mod workloads;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// Keep only the workloads whose name or group contains one of these.
    words: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { words, .. } = Arguments::parse();
    let wanted = |text: &str| words.is_empty() || words.iter().any(|word| text.contains(word));
    let mut results = Vec::new();
    for workload in workloads::all().into_iter().filter(|workload| wanted(&workload.name) || wanted(workload.group)) {
        eprintln!("measuring {}", workload.name);
        let times = (workload.measure)()?;
        results.push(report::Row { group: workload.group, name: workload.name, times });
    }
    if results.is_empty() {
        eprintln!("no workload's name or group contains any of {words:?}");
        std::process::exit(2);
    }
    report::print(&results);
    Ok(())
}
