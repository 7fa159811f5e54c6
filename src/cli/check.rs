//! `ipujit check`.

use std::path::PathBuf;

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

/// What is kept of a source that assembled.
struct Accepted {
    entries: Vec<String>,
    warnings: Vec<String>,
}

type Checked = (PathBuf, ipujit::Result<Accepted>);

impl Check {
    pub(super) fn execute(self) -> Outcome {
        let check = |(file, assembler): (PathBuf, Assembler)| (file.clone(), self.check(&assembler.file(file)));
        let results: Vec<Checked> = self.files()?.into_par_iter().with_max_len(1).map(check).collect();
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
        let (sources, entries) = (counted(results.len(), "source"), counted(entries, "entry point"));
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

    fn check(&self, assembler: &Assembler) -> ipujit::Result<Accepted> {
        let program = assembler.assemble()?;
        if self.compile {
            program.compile()?;
        }
        Ok(Accepted {
            entries: program.entries().map(str::to_owned).collect(),
            warnings: program.warnings(true).collect(),
        })
    }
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
