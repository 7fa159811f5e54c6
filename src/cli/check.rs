//! `ipujit check`.

use std::path::{Path, PathBuf};

use clap::Args;
use ipujit::Assembler;
use rayon::prelude::*;
use serde_json::json;

use super::Status;
use super::options::SourceOptions;
use super::output::{Failure, Outcome, complain, counted, print};

/// Assemble each source on its own, and report its errors
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit check kernel.S --list
  ipujit check codelets -I include --arch ipu21 --compile")]
pub(super) struct Check {
    /// Files, and folders to search for assembly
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

/// The entries of one source, or why it was refused.
type Checked<'a> = (&'a Path, ipujit::Result<Vec<String>>);

impl Check {
    pub(super) fn execute(self) -> Outcome {
        let files = self.files()?;
        let results: Vec<Checked> =
            files.par_iter().with_max_len(1).map(|file| (file.as_path(), self.check(file))).collect();
        let (mut entries, mut failed) = (0, 0);
        for (file, result) in &results {
            match result {
                Ok(names) => {
                    entries += names.len();
                    names
                        .iter()
                        .filter(|_| self.list)
                        .try_for_each(|name| print(format_args!("{}: {name}", file.display())))?;
                }
                Err(error) => {
                    failed += 1;
                    complain(error.render(true) + "\n");
                }
            }
        }
        let (sources, entries) = (counted(files.len(), "source"), counted(entries, "entry point"));
        print(match failed {
            _ if self.json => to_json(&results).to_string(),
            0 => format!("ok: {sources}, {entries}{}", if self.compile { ", all compiled" } else { "" }),
            _ => format!("failed: {failed} of {sources}"),
        })?;
        Ok(if failed == 0 { Status::Ok } else { Status::BadInput })
    }

    fn files(&self) -> Result<Vec<PathBuf>, Failure> {
        let mut files = Vec::new();
        for path in &self.paths {
            let found = if path.is_dir() { Assembler::find_sources(path)? } else { vec![path.clone()] };
            if found.is_empty() {
                return Err(Failure::Command(format!("there are no assembly sources under `{}`", path.display())));
            }
            files.extend(found);
        }
        Ok(files)
    }

    fn check(&self, file: &Path) -> ipujit::Result<Vec<String>> {
        let program = self.options.assembler().file(file).assemble()?;
        if self.compile {
            program.compile()?;
        }
        Ok(program.entries().map(str::to_owned).collect())
    }
}

fn to_json(results: &[Checked]) -> serde_json::Value {
    let source = |(path, result): &Checked| match result {
        Ok(entries) => json!({ "path": path.to_string_lossy(), "entries": entries }),
        Err(error) => {
            let (file, line) = error.location().unzip();
            json!({ "path": path.to_string_lossy(), "error": { "message": error.message(), "file": file, "line": line } })
        }
    };
    let status = if results.iter().all(|(_, result)| result.is_ok()) { "ok" } else { "error" };
    json!({ "status": status, "sources": results.iter().map(source).collect::<Vec<_>>() })
}
