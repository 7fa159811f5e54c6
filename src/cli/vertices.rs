//! `ipujit vertices`.

use std::path::PathBuf;

use clap::Args;
use ipujit::Assembler;

use super::Status;
use super::options::SourceOptions;
use super::output::{Failure, Outcome, print, warn};

/// List the vertices that can be called by name, with their fields
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit vertices kernel.cpp kernel.S
  ipujit vertices codelets.gp --json")]
pub(super) struct Vertices {
    /// C++ sources and .gp files, and any assembly that goes with them
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SourceOptions,
}

impl Vertices {
    pub(super) fn execute(self) -> Outcome {
        let program = self.sources.iter().fold(self.options.assembler(), Assembler::file).assemble()?;
        warn(&program);
        let vertices = program.vertices();
        if vertices.is_empty() {
            let hint = "only C++ and `.gp` files can, and a template needs an explicit instantiation";
            return Err(Failure::Command(format!("these sources describe no vertex: {hint}")));
        }
        print(match self.json {
            true => serde_json::json!({ "vertices": vertices }).to_string(),
            false => vertices.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        })?;
        Ok(Status::Ok)
    }
}
