//! `ipujit dump`.

use std::iter::once;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use ipujit::{Assembler, Format, Job, Program, Stage};

use super::Status;
use super::options::{SourceOptions, is_job, one_of};
use super::output::{Failure, Outcome, print, warn};

/// The stage that comes before there is a program.
const PREPROCESSED: &str = "pp";

/// Print sources at a stage on their way to host code
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit dump kernel.S
  ipujit dump kernel.S --entry scale --stage host
  ipujit dump job.toml --stage plan
  ipujit dump -L kernels --entry scale
  ipujit dump kernel.S --format dot | dot -Tsvg > kernel.svg")]
pub(super) struct Dump {
    /// The files to assemble and link together, or one job file
    #[arg(required_unless_present_all = ["library", "entry"], value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Print only this global code symbol; `pp` and `asm` always print everything
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Preprocessed, assembled, the IR, Cranelift's IR, host code, or the plans of loops (for which a job is run)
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
        print(if self.stage == PREPROCESSED { self.preprocessed()? } else { self.at(self.stage.parse()?)? })?;
        Ok(Status::Ok)
    }

    fn preprocessed(&self) -> Result<String, Failure> {
        if self.format != Format::Text {
            return Err(Failure::Command("the `pp` stage can only be printed as text".to_owned()));
        }
        if self.sources.is_empty() || self.sources.iter().any(|path| is_job(path)) {
            return Err(Failure::Command("the `pp` stage needs the sources named on the command line".to_owned()));
        }
        if self.entry.is_some() {
            // Only linking tells whether there is such an entry.
            self.at(Stage::Asm)?;
        }
        Ok(self.sources.iter().fold(self.options.assembler(), Assembler::file).preprocess()?)
    }

    fn at(&self, stage: Stage) -> Result<String, Failure> {
        let program = self.program(stage).inspect(warn)?;
        let text = program.dump(self.entry.as_deref(), stage, self.format)?;
        if stage != Stage::Asm && program.entries().next().is_none() {
            let cause = "there is no entry to print: name one with `.globl`, or list all code with `--stage asm`";
            return Err(Failure::Command(cause.to_owned()));
        }
        Ok(text)
    }

    fn program(&self, stage: Stage) -> ipujit::Result<Program> {
        let assembler = self.entry.iter().fold(self.options.assembler(), Assembler::want);
        match &self.sources[..] {
            [job] if is_job(job) => {
                let job = Job::from_file_with(job, assembler)?;
                if stage == Stage::Plan {
                    job.rehearse()?;
                }
                Ok(job.program().clone())
            }
            _ => self.sources.iter().fold(assembler, Assembler::file).assemble(),
        }
    }
}
