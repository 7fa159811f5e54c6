//! `info`, `backtrace` and `list`.

use ipujit_ir::{ARegs, MReg, Registers};
use ipujit_tile::ContextId;

use super::unique;
use crate::debug::{Debugger, Refusal};
use crate::lines::printable;
use crate::values::Lanes;

pub(super) const TOPICS: [&str; 6] = ["registers", "accumulators", "weights", "tensors", "threads", "breakpoints"];
/// The lines that `list` shows on each side.
const LINES_AROUND: u32 = 5;

impl Debugger {
    pub(super) fn info(&mut self, topic: &str) -> Result<String, Refusal> {
        let lines = match TOPICS[unique("topic", topic, TOPICS.into_iter())?] {
            "registers" => self.register_rows(),
            "accumulators" => vec![self.print("$sums")?, self.print("$staged")?],
            "weights" => vec![self.print("$weights")?],
            "tensors" => {
                let row = |tensor: &crate::NamedRegion| {
                    let (name, range) = (printable(&tensor.name), tensor.range());
                    format!(
                        "{name}: {}{:?} at {:#x}..{:#x}",
                        Lanes::of_tensor(tensor).name(),
                        tensor.shape,
                        range.start,
                        range.end
                    )
                };
                self.subject.map.tensors().map(row).collect()
            }
            "threads" => ContextId::ALL.map(|context| self.thread_row(context)).into(),
            _ => self.points.keys().map(|&number| self.describe_point(number)).collect(),
        };
        Ok(if lines.is_empty() { "There are none.".into() } else { lines.join("\n") })
    }

    pub(super) fn backtrace(&mut self) -> Result<String, Refusal> {
        if !self.is_running(self.focus) {
            return Err(format!("{} is not running", self.focus).into());
        }
        let bundles = std::iter::once(self.here()).chain(self.timeline.trail.of(self.focus).calls.innermost_first());
        let frame = |(depth, bundle)| {
            format!("#{depth}  {} at {}", self.subject.routine(bundle), self.subject.place_of(bundle))
        };
        Ok(bundles.enumerate().map(frame).collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn list(&self, place: &str) -> Result<String, Refusal> {
        let bundle = if place.is_empty() { self.here() } else { self.subject.locate(place, self.here())?[0] };
        let program = self.subject.program();
        let at = program.sources.origin(program.bundles[bundle as usize].origin());
        let lines = (1u32..)
            .zip(program.sources.file(at).text.lines())
            .filter(|(line, _)| line.abs_diff(at.line) <= LINES_AROUND);
        let row = |(line, text)| {
            format!("{} {line:<5} {}", if line == at.line { '>' } else { ' ' }, printable(text)).trim_end().to_owned()
        };
        Ok(lines.map(row).collect::<Vec<_>>().join("\n"))
    }

    /// Groups that have an alias come after the single registers.
    fn register_rows(&self) -> Vec<String> {
        let is_worker = self.focus.as_worker().is_some();
        let main = (0..if is_worker { 14 } else { MReg::WRITABLE as u8 }).map(|index| Registers::Main(MReg(index)));
        let aux = (0..ARegs::WRITABLE as u8).filter(|_| is_worker).map(|index| Registers::Aux(ARegs::new(index, 1)));
        let mut all: Vec<_> = main.chain(aux).collect();
        for alias in self.subject.aliases.near(self.subject.program(), self.here()) {
            if !all.contains(&alias.registers) {
                all.push(alias.registers);
            }
        }
        let row = |registers| {
            let lineage = self.timeline.trail.of(self.focus).lineage(registers);
            let history = lineage.changed.map(|_| self.history(registers, lineage)).unwrap_or_default();
            let (title, value) = (self.subject.title(registers, self.here()), self.show_registers(registers));
            format!("{title:<20} {value:<24} {history}").trim_end().to_owned()
        };
        all.into_iter().map(row).collect()
    }

    fn thread_row(&mut self, context: ContextId) -> String {
        let (mark, next) = (if context == self.focus { '*' } else { ' ' }, self.timeline.tile.context(context).pc);
        match self.is_running(context) {
            true => format!("{mark} {context} in {} at {}", self.subject.routine(next), self.subject.place_of(next)),
            false => format!("{mark} {context} is not running"),
        }
    }
}
