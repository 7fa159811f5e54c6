//! The commands, their help texts and their exit statuses.

mod assemble;
mod bench;
mod check;
mod debug;
mod demo;
mod dump;
mod options;
mod output;
mod profile;
mod report;
mod run;
mod sanitize;
mod signals;
mod trace;
#[cfg(feature = "cpp")]
mod twin;
mod vertices;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ipujit::ErrorKind;

use output::{Failure, Outcome};

/// An emulator and JIT compiler for the tiles of Graphcore IPUs
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  ipujit demo                        run the built-in kernels on both engines
  ipujit demo gather --write work    save one as a job to start from
  ipujit run work/job.toml --out results
  ipujit sanitize work/job.toml --placements 20
  ipujit dump kernel.S -I include

Exit status:
  0  all is well
  1  the kernel is wrong: a fault, a mismatch or a sanitizer finding
  2  the command line or a file is wrong"
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Verify(run::Verify),
    Bench(bench::Bench),
    Sanitize(sanitize::Sanitize),
    Profile(profile::Profile),
    Trace(trace::Trace),
    Debug(debug::Debug),
    #[cfg(feature = "cpp")]
    Twin(twin::Twin),
    Vertices(vertices::Vertices),
    Check(check::Check),
    Assemble(assemble::Assemble),
    Dump(dump::Dump),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(ipujit completions bash)")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// How a command ended. The value is the exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Ok = 0,
    KernelWrong = 1,
    BadInput = 2,
}

impl Status {
    fn of(error: &ipujit::Error) -> Self {
        if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) { Self::KernelWrong } else { Self::BadInput }
    }
}

impl Arguments {
    pub(crate) fn execute(self) -> ExitCode {
        let outcome = match self.command {
            Command::Demo(command) => command.execute(),
            Command::Run(command) => command.execute(),
            Command::Verify(command) => command.execute(),
            Command::Bench(command) => command.execute(),
            Command::Sanitize(command) => command.execute(),
            Command::Profile(command) => command.execute(),
            Command::Trace(command) => command.execute(),
            Command::Debug(command) => command.execute(),
            #[cfg(feature = "cpp")]
            Command::Twin(command) => command.execute(),
            Command::Vertices(command) => command.execute(),
            Command::Check(command) => command.execute(),
            Command::Assemble(command) => command.execute(),
            Command::Dump(command) => command.execute(),
            Command::Completions { shell } => completions(shell),
        };
        ExitCode::from(outcome.unwrap_or_else(Failure::report) as u8)
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // Generating straight to a closed pipe would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_BIN_NAME"), &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(Status::Ok)
}
