//! `ipujit check`.

use std::path::{Path, PathBuf};

use clap::Args;
use ipujit::{Assembler, Job, Machine, Program};
use rayon::prelude::*;
use serde_json::json;

use super::Status;
use super::options::{SourceOptions, is_job};
use super::output::{Failure, Outcome, complain, print, tally};

/// Assemble each source on its own, and report its errors
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit check kernel.S --list
  ipujit check codelets -I include --arch ipu21 --compile")]
pub(super) struct Check {
    /// Sources, job files, and folders to search for assembly
    #[arg(required = true, value_name = "SOURCE|DIR")]
    paths: Vec<PathBuf>,
    /// Also compile every entry to host code
    #[arg(long)]
    compile: bool,
    /// Print the entries of each source
    #[arg(long, conflicts_with = "json")]
    list: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: SourceOptions,
}

/// What is kept of a source that assembled.
struct Accepted {
    entries: Vec<String>,
    warnings: Vec<String>,
}

type Checked = (PathBuf, ipujit::Result<Accepted>);

impl Check {
    pub(super) fn execute(self) -> Outcome {
        let results = self.check_all(&self.files()?);
        let (mut entries, mut failed) = (0, 0);
        for (file, result) in &results {
            match result {
                Ok(accepted) => {
                    entries += accepted.entries.len();
                    accepted.warnings.iter().for_each(|warning| complain(format_args!("{warning}\n")));
                    for entry in accepted.entries.iter().filter(|_| self.list) {
                        print(format_args!("{}: {entry}", file.display()))?;
                    }
                }
                Err(error) => {
                    failed += 1;
                    complain(error.render(true) + "\n");
                }
            }
        }
        let (sources, entries) = (tally(results.len(), "source"), tally(entries, "entry point"));
        print(match failed {
            _ if self.json => to_json(&results).to_string(),
            0 => format!("ok: {sources}, {entries}{}", if self.compile { ", all compiled" } else { "" }),
            _ => format!("failed: {failed} of {sources}"),
        })?;
        Ok(if failed == 0 { Status::Ok } else { Status::BadInput })
    }

    /// Each source, with the settings for it. A folder's own `include` folder is searched last.
    fn files(&self) -> Result<Vec<(PathBuf, Assembler)>, Failure> {
        let mut files = Vec::new();
        for path in &self.paths {
            let found = if path.is_dir() { Assembler::find_sources(path)? } else { vec![path.clone()] };
            if found.is_empty() {
                return Err(Failure::Command(format!("there are no assembly sources under `{}`", path.display())));
            }
            let include = Some(path.join("include")).filter(|folder| folder.is_dir());
            let assembler = include.into_iter().fold(self.options.assembler(), Assembler::include);
            files.extend(found.into_iter().map(|file| (file, assembler.clone())));
        }
        Ok(files)
    }

    /// A symbol that another of the files has as an entry draws no warning.
    fn check_all(&self, files: &[(PathBuf, Assembler)]) -> Vec<Checked> {
        let check = |(file, assembler): &(PathBuf, Assembler)| (file.clone(), self.check(file, assembler.clone()));
        let mut results: Vec<Checked> = files.par_iter().with_max_len(1).map(check).collect();
        let entries: Vec<_> =
            results.iter().flat_map(|(_, result)| result).flat_map(|each| each.entries.clone()).collect();
        results.par_iter_mut().zip(files).for_each(|((_, result), (file, assembler))| {
            if let Ok(accepted) = result
                && !accepted.warnings.is_empty()
                && !is_job(file)
                && let Ok(program) = load(file, entries.iter().fold(assembler.clone(), Assembler::declare))
            {
                accepted.warnings = program.warnings(true).collect();
            }
        });
        results
    }

    fn check(&self, file: &Path, assembler: Assembler) -> ipujit::Result<Accepted> {
        let program = load(file, assembler)?;
        program.check()?;
        if self.compile {
            program.compile()?;
        }
        Ok(Accepted {
            entries: program.entries().map(str::to_owned).collect(),
            warnings: program.warnings(true).collect(),
        })
    }
}

/// A job is also laid out, which finds its unknown entries and tensors.
fn load(file: &Path, assembler: Assembler) -> ipujit::Result<Program> {
    if !is_job(file) {
        return assembler.file(file).assemble();
    }
    let job = Job::from_file_with(file, assembler)?;
    let program = job.program().clone();
    Machine::new(job).map(|_| program)
}

fn to_json(results: &[Checked]) -> serde_json::Value {
    let source = |(path, result): &Checked| match result {
        Ok(Accepted { entries, .. }) => json!({ "path": path.to_string_lossy(), "entries": entries }),
        Err(error) => {
            let (file, line) = error.location().unzip();
            json!({ "path": path.to_string_lossy(), "error": { "message": error.message(), "file": file, "line": line } })
        }
    };
    let status = if results.iter().all(|(_, result)| result.is_ok()) { "ok" } else { "error" };
    json!({ "status": status, "sources": results.iter().map(source).collect::<Vec<_>>() })
}
