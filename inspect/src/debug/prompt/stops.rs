//! Says where the debugger has stopped, and why.

use ipujit_tile::interp;

use crate::debug::expression::View;
use crate::debug::points::{Trigger, stored_part};
use crate::debug::{Debugger, Refusal};
use crate::lines::printable;

impl Debugger {
    /// The points that it has stopped for, and then where it stands.
    pub(super) fn announcement(&mut self) -> String {
        let mut lines = vec![];
        if self.hit.is_some_and(|hit| hit.is_arrival) {
            lines.push("Watched memory has changed between launches, by a copy or in a C++ vertex.".to_owned());
        }
        for (number, error) in self.stopping_points() {
            lines.push(match (error, self.change(number)) {
                (Some(Refusal::Request(reason)), _) => {
                    format!("The condition of point {number} has no value: {reason}")
                }
                (_, Some(change)) => format!("Watchpoint {number}: {change}"),
                (_, None) => format!("Breakpoint {number}"),
            });
        }
        lines.push(self.whereabouts());
        lines.join("\n")
    }

    /// The current context and its next bundle.
    pub(in crate::debug) fn whereabouts(&mut self) -> String {
        let (step, who, here) = (self.timeline.step, self.focus, self.here());
        match (self.is_running(who), self.timeline.is_at_end()) {
            (true, _) => format!("Step {step}, {who} at {}\n{}", self.subject.place_of(here), self.subject.quote(here)),
            (false, true) => format!("Step {step}: the run is over."),
            (false, false) => format!("Step {step}, {who} is not running."),
        }
    }

    pub(super) fn describe_point(&self, number: usize) -> String {
        let point = &self.points[&number];
        let text = printable(&point.text);
        match (&point.trigger, point.context) {
            (Trigger::Reaching, _) => {
                let mut bundles = point.bundles();
                let first = bundles.next().map(|bundle| self.subject.place_of(bundle)).unwrap_or_default();
                let others = Some(bundles.count()).filter(|&count| count > 0).map(|count| format!(" and {count} more"));
                format!("Breakpoint {number} at {first}{}: {text}", others.unwrap_or_default())
            }
            (Trigger::Writing(..), Some(context)) => format!("Watchpoint {number} in {context}: {text}"),
            _ => format!("Watchpoint {number}: {text}"),
        }
    }

    /// What the next bundle does to what a watchpoint watches. It is run on a copy of the tile.
    fn change(&mut self, number: usize) -> Option<String> {
        let (who, mut after) = (self.focus, self.timeline.tile.clone());
        let mut core = ipujit_tile::Core {
            code: &self.subject.code,
            context: &mut after.contexts[who.index()],
            shared: &mut after.shared,
        };
        let trigger = &self.points[&number].trigger;
        let stored = if let Trigger::Storing(watched, _) = trigger { stored_part(&core, watched) } else { None };
        interp::step(&mut core);
        let views = [self.view(), View { context: core.context, shared: core.shared, ..self.view() }];
        let (name, [old, new]) = match *trigger {
            Trigger::Reaching => return None,
            Trigger::Writing(registers, lanes) => {
                (self.subject.title(registers, self.here()), views.map(|view| Some(view.registers(registers, lanes))))
            }
            Trigger::Storing(_, lanes) => {
                let stored = stored?;
                let shape = vec![stored.len().div_ceil(lanes.bytes)];
                (
                    self.subject.map.element(stored.start),
                    views.map(|view| view.memory(stored.start, lanes, shape.clone()).ok()),
                )
            }
        };
        let [old, new] = [old?, new?].map(|array| self.show(&array));
        Some(if old == new { format!("{name} stays {old}") } else { format!("{name} goes from {old} to {new}") })
    }
}
