//! `ipujit dump`.

use std::iter::once;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use ipujit::{Assembler, Format, Stage};

use super::Status;
use super::options::{SourceOptions, one_of};
use super::output::{Failure, Outcome, print, warn};

/// The stage that comes before there is a program.
const PREPROCESSED: &str = "pp";

/// Print sources at a stage on their way to host code
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit dump kernel.S
  ipujit dump kernel.S --entry scale --stage host
  ipujit dump kernel.S --format dot | dot -Tsvg > kernel.svg")]
pub(super) struct Dump {
    /// The files to assemble and link together
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Print only this global code symbol; `pp` and `asm` always print everything
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Preprocessed, assembled, the IR, Cranelift's IR, or host code
    #[arg(long, default_value = Stage::Ir.name())]
    #[arg(value_parser = PossibleValuesParser::new(once(PREPROCESSED).chain(Stage::ALL.iter().map(|stage| stage.name()))))]
    stage: String,
    /// How to print the IR
    #[arg(long, default_value_t = Format::Text, value_parser = one_of(Format::ALL, Format::name))]
    format: Format,
    #[command(flatten)]
    options: SourceOptions,
}

impl Dump {
    pub(super) fn execute(self) -> Outcome {
        let assembler = self.sources.iter().fold(self.options.assembler(), Assembler::file);
        let assembler = self.entry.iter().fold(assembler, Assembler::want);
        print(match (self.stage.as_str(), self.format) {
            (PREPROCESSED, Format::Text) => assembler.preprocess()?,
            (PREPROCESSED, _) => return Err(Failure::Command("the `pp` stage can only be printed as text".to_owned())),
            (stage, format) => {
                assembler.assemble().inspect(warn)?.dump(self.entry.as_deref(), stage.parse()?, format)?
            }
        })?;
        Ok(Status::Ok)
    }
}
