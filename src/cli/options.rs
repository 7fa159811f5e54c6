//! Options that several commands share.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ipujit::limits::{DEFAULT_MAX_STEPS, DEFAULT_MAX_TRIPS};
use ipujit::{Arch, Assembler, Job};

use super::output::warn;

/// Parses a variant of one of the library's enums, so that help and completions list them.
pub(super) fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = ipujit::Error> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().map(|&variant| name(variant))).try_map(|word| word.parse())
}

/// Whether a path that may be a source names a job file instead.
pub(super) fn is_job(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

#[derive(Args)]
#[command(next_help_heading = "Assembler and compiler options")]
pub(super) struct SourceOptions {
    /// Look for included files in this folder
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a preprocessor macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for missing symbols in the sources under this folder
    #[arg(short = 'L', long = "library", value_name = "DIR")]
    library: Vec<PathBuf>,
    /// The architecture [default: the job's, or ipu2]
    #[arg(long, value_parser = one_of(Arch::ALL, Arch::name))]
    arch: Option<Arch>,
    /// Switch off one of the JIT's optimisations
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(Assembler::optimisations()))]
    without: Vec<String>,
}

impl SourceOptions {
    pub(super) fn assembler(&self) -> Assembler {
        let assembler = self.arch.into_iter().fold(Assembler::new(), Assembler::arch);
        let assembler = self.include.iter().fold(assembler, Assembler::include);
        let assembler = self.library.iter().fold(assembler, Assembler::library);
        let assembler = self.without.iter().fold(assembler, Assembler::without);
        self.defines.iter().fold(assembler, Assembler::define)
    }
}

#[derive(Args)]
pub(super) struct JobOptions {
    /// The job file
    job: PathBuf,
    /// The most steps that one vertex launch may take
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STEPS)]
    max_steps: u64,
    /// The most trips that the `while` loops of a run may take
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_TRIPS)]
    max_trips: u64,
    /// Run tiles on this many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Use this one of the layouts that `sanitize --placements` tries
    #[arg(long, value_name = "N")]
    placement: Option<u64>,
    #[command(flatten)]
    sources: SourceOptions,
}

impl JobOptions {
    pub(super) fn load(&self) -> ipujit::Result<Job> {
        self.read().inspect(|job| warn(job.program()))
    }

    fn read(&self) -> ipujit::Result<Job> {
        let job = Job::from_file_with(&self.job, self.sources.assembler())?;
        let job = job.max_steps(self.max_steps).max_trips(self.max_trips).threads(self.threads.unwrap_or(0).into());
        Ok(self.placement.into_iter().fold(job, Job::placement))
    }

    /// A way to get `job` again after a machine has taken it. A chip's data is read anew, so as not to be held twice.
    pub(super) fn spare(&self, job: &Job) -> impl FnOnce() -> Option<Job> + use<'_> {
        let kept = (job.tile_count() == 1).then(|| job.clone());
        || kept.or_else(|| self.job.is_file().then(|| self.read().ok())?)
    }

    pub(super) fn name(&self) -> String {
        self.job.display().to_string()
    }
}
