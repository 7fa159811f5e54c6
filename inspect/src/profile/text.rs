//! Prints a profile for a terminal.

use std::fmt::{self, Display, Formatter};

use ipujit_ir::counted;

use super::report::{Row, mean, percent, ratio};
use super::{LineProfile, LoopProfile, Profile};
use crate::lines::{printable, short_place};

const BAR_WIDTH: f64 = 24.0;

/// The headings of [`LoopProfile::cells`].
pub(super) const LOOP_HEADINGS: [&str; 9] =
    ["runs", "trips", "cycles", "share", "cycles/trip", "main", "aux", "loaded/trip", "stored/trip"];

impl LoopProfile {
    pub(super) fn name(&self) -> String {
        format!("{} {}", self.kind, short_place(&self.file, self.line))
    }

    pub(super) fn cells(&self, busy_cycles: u64) -> [String; 9] {
        let per_trip = |bytes| format!("{} B", mean(ratio(bytes, self.trips)));
        [
            self.runs.to_string(),
            self.trips.to_string(),
            self.cycles.to_string(),
            percent(ratio(self.cycles, busy_cycles)),
            mean(self.cycles_per_trip),
            percent(self.main_lane_use),
            percent(self.aux_lane_use),
            per_trip(self.traffic.loaded),
            per_trip(self.traffic.stored),
        ]
    }
}

impl LineProfile {
    /// Executions, cycles and share. The cycles of a macro stand in brackets, as they are counted elsewhere too.
    pub(super) fn cells(&self, busy_cycles: u64) -> [String; 3] {
        let executions = match (self.never_run, self.executions) {
            (true, _) => "never".into(),
            (false, 0) => String::new(),
            (false, executions) => executions.to_string(),
        };
        let mark = if self.estimated { "~" } else { "" };
        match (self.cycles, self.macro_cycles) {
            (0, 0) => [executions, String::new(), String::new()],
            (0, cycles) => [executions, format!("({mark}{cycles})"), String::new()],
            (cycles, _) => [executions, format!("{mark}{cycles}"), percent(ratio(cycles, busy_cycles))],
        }
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.chip.fmt(f)?;
        self.print_source(f)?;
        self.print_loops(f)?;
        self.print_contexts(f)?;
        self.print_never_run(f)?;
        self.estimate_note().iter().try_for_each(|note| writeln!(f, "{note}"))?;
        let (cycles, steps) = (counted(self.cycles, "cycle"), counted(self.steps, "step"));
        writeln!(f, "{cycles}, {steps}, worker balance {}", percent(self.balance))
    }
}

impl Profile {
    fn print_source(&self, f: &mut Formatter) -> fmt::Result {
        let busy = self.busy_cycles();
        let width = (busy.to_string().len() + 2).max("executions".len());
        for (position, row) in self.rows(2).into_iter().enumerate() {
            let ([executions, cycles, share], rest) = match row {
                Row::File(name) => {
                    f.write_str(if position == 0 { "" } else { "\n" })?;
                    (["executions", "cycles", "share"].map(String::from), format!(" line  {}", printable(name)))
                }
                Row::Gap => (Default::default(), "  ...".into()),
                Row::Line(number, text, line) => {
                    (line.map(|line| line.cells(busy)).unwrap_or_default(), format!("{number:5}  {}", printable(text)))
                }
            };
            writeln!(f, "{executions:>width$} {cycles:>width$} {share:>5} {}", rest.trim_end())?;
        }
        writeln!(f)
    }

    /// A sentence for each hot loop.
    pub(super) fn limits(&self) -> impl Iterator<Item = String> {
        self.loops.iter().filter_map(|each| Some(format!("{} is limited by {}", each.name(), each.limit.as_ref()?)))
    }

    fn print_loops(&self, f: &mut Formatter) -> fmt::Result {
        if self.loops.is_empty() {
            return Ok(());
        }
        let row = |each: &LoopProfile| ("  ".repeat(each.depth) + &each.name(), each.cells(self.busy_cycles()));
        print_table(f, ("loop", LOOP_HEADINGS), self.loops.iter().map(row))?;
        let limits: String = self.limits().map(|limit| limit + "\n").collect();
        if limits.is_empty() { Ok(()) } else { writeln!(f, "{limits}") }
    }

    fn print_contexts(&self, f: &mut Formatter) -> fmt::Result {
        let rows = self.contexts.iter().filter(|context| context.launches > 0).map(|context| {
            let share = ratio(context.cycles, self.cycles);
            let bar = format!("{:.<1$}", "#".repeat((share * BAR_WIDTH).round() as usize), BAR_WIDTH as usize);
            let [launches, steps, cycles] = [context.launches, context.steps, context.cycles].map(|n| n.to_string());
            (context.name(), [launches, steps, cycles, percent(share), bar])
        });
        print_table(f, ("context", ["launches", "steps", "cycles", "busy", ""]), rows)
    }

    fn print_never_run(&self, f: &mut Formatter) -> fmt::Result {
        for lines in self.lines.chunk_by(|one, next| one.file == next.file).filter(|lines| !lines[0].estimated) {
            let stretches = lines.chunk_by(|one, next| one.never_run == next.never_run).filter(|run| run[0].never_run);
            let ranges = stretches.map(|run| match run {
                [first, .., last] => format!("{}-{}", first.line, last.line),
                _ => run[0].line.to_string(),
            });
            let ranges = ranges.collect::<Vec<_>>().join(", ");
            if !ranges.is_empty() {
                writeln!(f, "never run in {}: {ranges}", printable(&lines[0].file))?;
            }
        }
        Ok(())
    }
}

/// A column of names and columns of figures, each as wide as it needs to be.
pub(super) fn print_table<const N: usize>(
    f: &mut Formatter,
    (name, headings): (&str, [&str; N]),
    rows: impl Iterator<Item = (String, [String; N])>,
) -> fmt::Result {
    let rows: Vec<_> = std::iter::once((name.to_owned(), headings.map(String::from))).chain(rows).collect();
    let name_width = rows.iter().map(|(name, _)| name.chars().count()).fold(0, usize::max);
    let width = |column: usize| rows.iter().map(|(_, cells)| cells[column].len()).fold(0, usize::max);
    let widths: [usize; N] = std::array::from_fn(width);
    for (name, cells) in &rows {
        let cells: String = cells.iter().zip(widths).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        writeln!(f, "{name:name_width$}{}", cells.trim_end())?;
    }
    writeln!(f)
}
