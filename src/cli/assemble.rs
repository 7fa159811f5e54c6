//! `ipujit assemble`.

use std::path::PathBuf;

use clap::Args;

use super::Status;
use super::options::SourceOptions;
use super::output::{Failure, Outcome, complain, save};

/// Assemble one source into an ELF object for the tile
#[derive(Args)]
#[command(after_help = "Example:\n  ipujit assemble kernel.S -I include -o kernel.o")]
pub(super) struct Assemble {
    /// The assembly source
    source: PathBuf,
    /// The object file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    options: SourceOptions,
}

impl Assemble {
    pub(super) fn execute(self) -> Outcome {
        let object = self.options.assembler().file(&self.source).object_file()?;
        let is_output = |path: &std::path::Path| {
            path.canonicalize().is_ok_and(|path| self.output.canonicalize().is_ok_and(|output| output == path))
        };
        if let Some(source) = object.sources().find(|&path| is_output(path)) {
            return Err(Failure::Command(format!("the output would replace the source `{}`", source.display())));
        }
        object.warnings(true).for_each(|warning| complain(warning + "\n"));
        save(&self.output, object.bytes())?;
        Ok(Status::Ok)
    }
}
