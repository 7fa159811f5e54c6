//! The debugger's commands, by gdb's names.

mod complete;
mod listings;
mod stops;
mod values;

use super::{Debugger, Motion, Refusal, context_named};

/// What a command answers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// The lines to show.
    pub text: String,
    /// Whether the command ran into the end of the run, so that its outcome should be shown too.
    pub has_ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Break,
    Watch,
    Delete,
    Run,
    Go(Motion, bool),
    GoTo,
    Select,
    Print,
    Examine,
    Backtrace,
    List,
    Info,
    Help,
}

/// Its names, the usual one first; its operands; what it does.
struct Command(&'static [&'static str], &'static str, Action, &'static str);

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    Command(&["break", "b"], "PLACE [worker N] [if CONDITION]", Action::Break, "Stop at a LINE, FILE:LINE, label or *ADDRESS"),
    Command(&["watch"], "EXPRESSION [worker N] [if CONDITION]", Action::Watch, "Stop at each write to memory or a register"),
    Command(&["delete", "d"], "[NUMBER...]", Action::Delete, "Remove breakpoints and watchpoints, or all"),
    Command(&["run", "r"], "", Action::Run, "Start again, and continue"),
    Command(&["continue", "c"], "[TIMES]", Action::Go(Motion::Continue, true), "Go to the next stop"),
    Command(&["step", "s", "stepi", "si"], "[TIMES]", Action::Go(Motion::Step, true), "Run one bundle of this context"),
    Command(&["next", "n", "nexti", "ni"], "[TIMES]", Action::Go(Motion::Next, true), "The same, stepping over a call"),
    Command(&["finish"], "", Action::Go(Motion::Finish, true), "Run until this call returns"),
    Command(&["reverse-continue", "rc"], "[TIMES]", Action::Go(Motion::Continue, false), "Go back to the last stop"),
    Command(&["reverse-step", "rs", "reverse-stepi", "rsi"], "[TIMES]", Action::Go(Motion::Step, false), "Go back one bundle of this context"),
    Command(&["reverse-next", "rn", "reverse-nexti", "rni"], "[TIMES]", Action::Go(Motion::Next, false), "The same, stepping over a call"),
    Command(&["reverse-finish"], "", Action::Go(Motion::Finish, false), "Go back to this call"),
    Command(&["goto"], "STEP | end", Action::GoTo, "Go to a step, as `trace` numbers them"),
    Command(&["thread", "t", "worker"], "[N | supervisor]", Action::Select, "Choose the context to look at and step"),
    Command(&["print", "p"], "[/TYPE] EXPRESSION", Action::Print, "Show a value, as it is or as x, d, u, f, f16, i8..."),
    Command(&["x"], "[/COUNT TYPE] ADDRESS", Action::Examine, "Show memory, as in `x/4f16 $m0`"),
    Command(&["backtrace", "bt", "where"], "", Action::Backtrace, "Show the calls that this context is inside"),
    Command(&["list", "l"], "[PLACE]", Action::List, "Show the source"),
    Command(&["info", "i"], "TOPIC", Action::Info, "Show registers, accumulators, weights, tensors, threads or breakpoints"),
    Command(&["help", "h"], "", Action::Help, "Show this list"),
];

impl Debugger {
    /// Obeys one line. A command may be shortened while it stays unique, and `#` starts a comment line.
    pub fn execute(&mut self, line: &str) -> Result<Reply, Refusal> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(Reply::default());
        }
        let (name, operand) =
            line.split_at(line.find(|each: char| !each.is_ascii_alphabetic() && each != '-').unwrap_or(line.len()));
        let (action, operand) = (action_named(if name.is_empty() { line } else { name })?, operand.trim());
        let text = match action {
            Action::Run | Action::Go(..) | Action::GoTo => return self.travel(action, operand),
            Action::Break => self.break_at(operand).map(|number| self.describe_point(number))?,
            Action::Watch => self.watch(operand).map(|number| self.describe_point(number))?,
            Action::Delete => self.delete_all(operand)?,
            Action::Select => {
                self.select(if operand.is_empty() { self.focus } else { context_named(operand)? });
                self.whereabouts()
            }
            Action::Print => self.print(operand)?,
            Action::Examine => self.examine(operand)?,
            Action::Backtrace => self.backtrace()?,
            Action::List => self.list(operand)?,
            Action::Info => self.info(operand)?,
            Action::Help => help(),
        };
        Ok(Reply { text, has_ended: false })
    }

    fn travel(&mut self, action: Action, operand: &str) -> Result<Reply, Refusal> {
        let number = || {
            operand.replace(['_', ','], "").parse::<u64>().map_err(|_| format!("expected a number, found `{operand}`"))
        };
        let outcome = match action {
            Action::Go(motion, is_forward) => {
                let times = if operand.is_empty() { 1 } else { number()? };
                self.go_again(motion, is_forward, times)
            }
            Action::Run => self.go_to(0).and_then(|()| {
                self.has_moved = false;
                self.go(Motion::Continue, true)
            }),
            _ => self.go_to(if operand == "end" { u64::MAX } else { number()? }),
        };
        let preface = match outcome {
            Err(Refusal::Interrupted) => "Interrupted.\n",
            Err(refusal) => return Err(refusal),
            Ok(()) if matches!(action, Action::Go(_, false)) && self.hit.is_none() => "The run begins here.\n",
            Ok(()) => "",
        };
        Ok(Reply { text: preface.to_owned() + &self.announcement(), has_ended: self.timeline.is_at_end() })
    }

    /// `continue` counts stops, and the other motions end at the first.
    fn go_again(&mut self, motion: Motion, is_forward: bool, times: u64) -> Result<(), Refusal> {
        for _ in 0..times {
            self.go(motion, is_forward)?;
            if self.hit.is_none() || motion != Motion::Continue && !self.stopping_points().is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn delete_all(&mut self, numbers: &str) -> Result<String, Refusal> {
        if numbers.is_empty() {
            self.points.clear();
        }
        for word in numbers.split_whitespace() {
            self.delete(word.parse().map_err(|_| format!("expected the number of a breakpoint, found `{word}`"))?)?;
        }
        Ok(String::new())
    }
}

fn action_named(name: &str) -> Result<Action, Refusal> {
    match COMMANDS.iter().find(|command| command.0.contains(&name)) {
        Some(command) => Ok(command.2),
        None => Ok(COMMANDS[unique("command", name, COMMANDS.iter().map(|command| command.0[0]))?].2),
    }
}

/// The position of the only one of `names` that begins with `start`.
fn unique<'a>(what: &'static str, start: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<usize, Refusal> {
    let matches: Vec<_> = names.clone().enumerate().filter(|(_, name)| name.starts_with(start)).collect();
    match matches[..] {
        [(position, _)] => Ok(position),
        [] => Err(Refusal::unknown(what, start, names)),
        _ => {
            Err(format!("the {what} could be {}", matches.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", "))
                .into())
        }
    }
}

fn help() -> String {
    let row = |Command(names, operands, _, purpose): &Command| {
        let usage = format!("{} {operands}", names[..names.len().min(2)].join(", "));
        format!("{usage:<44} {purpose}")
    };
    COMMANDS.iter().map(row).collect::<Vec<_>>().join("\n")
}
