//! `ipujit debug`.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use ipujit::Debugger;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor, Helper, Highlighter, Hinter, Validator};

use super::Status;
use super::options::JobOptions;
use super::output::{Failure, Outcome, complain, print};

const PROMPT: &str = "(ipujit) ";

/// Step through a job, forwards and backwards, with gdb's commands
#[derive(Args)]
#[command(after_help = "\
Examples:
  ipujit debug job.toml
  ipujit debug job.toml < commands.txt

At the prompt, `help` lists the commands.")]
pub(super) struct Debug {
    /// The tile to debug
    #[arg(long, value_name = "N", default_value_t = 0)]
    tile: usize,
    #[command(flatten)]
    job: JobOptions,
}

impl Debug {
    pub(super) fn execute(self) -> Outcome {
        let interrupt = Arc::new(AtomicBool::new(false));
        let pressed = interrupt.clone();
        let mut debugger = self.job.load()?.cancel_when(move || pressed.load(Ordering::Relaxed)).debug(self.tile)?;
        let status = if debugger.ending().is_some() { Status::KernelWrong } else { Status::Ok };
        print(debugger.execute("thread")?)?;
        if io::stdin().is_terminal() {
            converse(debugger, &interrupt)
                .map_err(|cause| Failure::Command(format!("cannot use the terminal: {cause}")))?;
        } else {
            follow_script(debugger)?;
        }
        Ok(status)
    }
}

fn is_quit(line: &str) -> bool {
    matches!(line.trim(), "q" | "quit" | "exit")
}

/// Echoes each command, so that the output reads as a session. A bad one ends the script.
fn follow_script(mut debugger: Debugger) -> Result<(), Failure> {
    for line in io::stdin().lines() {
        let line = line.map_err(|cause| Failure::Command(format!("cannot read the commands: {cause}")))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if is_quit(line) {
            break;
        }
        if !line.is_empty() {
            print(format_args!("{PROMPT}{line}"))?;
            show(&debugger.execute(line)?)?;
        }
    }
    Ok(())
}

fn show(reply: &str) -> Result<(), Failure> {
    if reply.is_empty() { Ok(()) } else { print(reply) }
}

#[derive(Helper, Highlighter, Hinter, Validator)]
struct Session(Debugger);

impl Completer for Session {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.complete(&line[..at]))
    }
}

/// As in gdb, an empty line repeats the last command, and Ctrl-C stops only that.
fn converse(debugger: Debugger, interrupt: &Arc<AtomicBool>) -> rustyline::Result<()> {
    let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
    let mut editor = Editor::<Session, DefaultHistory>::with_config(config)?;
    editor.set_helper(Some(Session(debugger)));
    signal_hook::flag::register(signal_hook::consts::SIGINT, interrupt.clone())?;
    let mut command = String::new();
    loop {
        match editor.readline(PROMPT) {
            Ok(line) if is_quit(&line) => return Ok(()),
            Ok(line) if line.trim().is_empty() => {}
            Ok(line) => command = line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error),
        }
        interrupt.store(false, Ordering::Relaxed);
        match editor.helper_mut().expect("it was set above").0.execute(&command) {
            Ok(reply) if show(&reply).is_err() => return Ok(()),
            Ok(_) => {}
            Err(error) => complain(error.render(true)),
        }
    }
}
