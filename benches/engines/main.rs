//! Times the JIT, the interpreter, plain Rust and tuned Rust on the same work, and prints Markdown tables.
//!
//! `cargo bench -- WORD...` runs only the workloads whose name or group contains one of the words.

#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "tuned code can only be entered through `unsafe`"))]

mod barrier;
mod measure;
mod report;
#[cfg(target_arch = "x86_64")]
mod tuned;
mod workloads;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A shared host can be slow for seconds on end, so each workload is measured at several moments.
const ROUNDS: usize = 5;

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
    let mut workloads = workloads::all();
    workloads.retain(|workload| wanted(&workload.name) || wanted(workload.group));
    if workloads.is_empty() && !wanted(barrier::GROUP) {
        eprintln!("no workload's name or group contains any of {words:?}");
        std::process::exit(2);
    }
    let mut results: Vec<report::Row> = Vec::new();
    for round in 1..=ROUNDS {
        eprintln!("round {round} of {ROUNDS}");
        for (position, workload) in workloads.iter().enumerate() {
            let times = (workload.measure)()?;
            match results.get_mut(position) {
                Some(row) => row.times.keep_least(times),
                None => results.push(report::Row { group: workload.group, name: workload.name.clone(), times }),
            }
        }
    }
    if !results.is_empty() {
        report::print(&results);
    }
    if wanted(barrier::GROUP) {
        barrier::print(ROUNDS)?;
    }
    Ok(())
}
