//! The shapes of control flow: loops, branches, calls and ways to fail.

use std::fmt::Display;

use ipujit_frontend::table::{Class, Immediate, Kind};
use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{MReg, Mode};

use crate::draw::has;
use crate::routine::Routine;
use crate::{Dice, data};

impl Routine<'_> {
    /// Writes one piece of a routine, with others nested in it to at most `depth`.
    pub(crate) fn segment(&mut self, depth: u8) {
        let (worker, trips) = (self.mode == Mode::Worker, self.trips());
        match self.rng.u8(..24) {
            0..3 if worker => self.random_repeat(trips),
            3..7 if worker => self.streaming_loop(trips),
            7 if worker => self.matrix_loop(trips),
            8..10 if depth > 0 => self.count_down(trips, |routine| routine.straight()),
            10..14 if depth > 0 => self.count_down(trips, |routine| routine.block(depth - 1)),
            14 if depth > 0 => self.tangled_loop(trips, depth - 1),
            15..17 if depth > 0 => self.choice(depth - 1),
            17 if depth > 0 => self.call(depth - 1),
            18 if depth > 0 => self.computed_branch(depth - 1),
            19..22 if self.style.uses_system => self.system(),
            22 | 23 if self.style.may_fail => self.failure(),
            _ => self.straight(),
        }
    }

    fn block(&mut self, depth: u8) {
        for _ in 0..self.rng.u8(1..=2) {
            self.segment(depth);
        }
    }

    pub(crate) fn straight(&mut self) {
        for _ in 0..self.rng.u8(1..=5) {
            self.plain(false);
        }
        if self.rng.chance(0.1) {
            let constant = self.one_of(&self.palette.such(|form| form.class() == Class::Plain && !form.can_bundle()));
            self.solo(constant);
        }
    }

    fn trips(&mut self) -> u32 {
        let trips = match self.rng.u8(..10) {
            0 => 0,
            1 => 1,
            2..6 => self.rng.u32(2..10),
            6..8 => self.rng.u32(10..40),
            _ => self.rng.u32(40..400),
        };
        trips.min(self.trip_budget)
    }

    fn random_repeat(&mut self, trips: u32) {
        let (length, side_door) = (self.rng.pick(&[1, 1, 2, 2, 3, 4, 8]), self.rng.chance(0.05));
        let label = self.new_label();
        if side_door {
            self.branch_on_data(&label);
        }
        self.repeat(trips, |routine| {
            (1..length).for_each(|_| routine.plain(true));
            if side_door {
                routine.place(&label);
            }
            routine.plain(true);
        });
    }

    /// A `rpt` around the bundles that `body` writes.
    pub(crate) fn repeat(&mut self, trips: u32, body: impl FnOnce(&mut Self)) {
        let register = self.data_register();
        let count = match (self.rng.u8(..10), self.roles.borrowed.last()) {
            (0..3, _) => trips.to_string(),
            (3..6, _) if self.roles.step_unit == 1 && self.style.wildness > 0.05 => self.roles.step.to_string(),
            (3..5, Some(counter)) if self.trip_budget > 30 => counter.to_string(),
            _ => {
                let dropped = if self.rng.chance(0.03) { REPEAT_COUNT_MASK + 1 } else { 0 };
                self.constant(register, trips + dropped);
                register.to_string()
            }
        };
        let (first, end) = (self.new_label(), self.new_label());
        let repeat = format!("rpt {count}, ({end} - {first}) / 8 - 1");
        self.solo(".align 8");
        if self.rng.bool() {
            let aux = self.aux_instruction();
            self.bundle(repeat, aux);
        } else {
            self.solo("nop");
            self.solo(repeat);
        }
        self.place(&first);
        body(self);
        self.place(&end);
    }

    /// A `brnzdec` loop around what `body` writes, entered at its top or at its test.
    pub(crate) fn count_down(&mut self, count: u32, body: impl FnOnce(&mut Self)) {
        self.borrowing(|routine, counter| {
            let (top, test) = (routine.new_label(), routine.new_label());
            routine.constant(counter, count);
            if routine.rng.chance(0.2) {
                routine.main(format!("bri {test}"));
            }
            routine.place(&top);
            routine.repeated(count, body);
            routine.place(&test);
            routine.main(format!("brnzdec {counter}, {top}"));
        });
    }

    /// A `rpt` of `count` trips around the bundles that `body` writes, which changes no register itself.
    pub(crate) fn repeat_by(&mut self, count: impl Display, body: impl FnOnce(&mut Self)) {
        let (first, end) = (self.new_label(), self.new_label());
        self.solo(".align 8");
        self.bundle(format!("rpt {count}, ({end} - {first}) / 8 - 1"), "fnop");
        self.place(&first);
        body(self);
        self.place(&end);
    }

    /// Runs what `body` writes as often as `counter` says, and changes no other register.
    pub(crate) fn counted(&mut self, counter: MReg, body: impl FnOnce(&mut Self)) {
        let [top, test, after] = [(); 3].map(|()| self.new_label());
        let (before, again) = match self.rng.u8(..7) {
            0 | 1 => (format!("bri {test}"), format!("brnzdec {counter}, {top}")),
            2 | 3 => {
                (format!("brz {counter}, {after} \n add {counter}, {counter}, -1"), format!("brnzdec {counter}, {top}"))
            }
            4 => (format!("bri {test}"), format!("add {counter}, {counter}, -1 \n brpos {counter}, {top}")),
            5 => (
                format!("brz {counter}, {after}"),
                format!("add {counter}, {counter}, -1 \n brz {counter}, {after} \n bri {top}"),
            ),
            _ => (format!("brz {counter}, {after}"), format!("add {counter}, {counter}, -1 \n brnz {counter}, {top}")),
        };
        self.code(&before);
        self.place(&top);
        body(self);
        self.place(&test);
        self.code(&again);
        self.place(&after);
    }

    fn repeated(&mut self, trips: u32, body: impl FnOnce(&mut Self)) {
        let budget = self.trip_budget;
        self.trip_budget = (budget / (trips + 1)).max(3);
        body(self);
        self.trip_budget = budget;
    }

    /// A loop with more than one way in, out or round.
    fn tangled_loop(&mut self, trips: u32, depth: u8) {
        self.borrowing(|routine, counter| {
            let [top, middle, test, after] = [(); 4].map(|()| routine.new_label());
            routine.constant(counter, trips);
            if routine.rng.bool() {
                routine.branch_on_data(&middle);
            }
            routine.place(&top);
            routine.repeated(trips, |routine| {
                routine.segment(depth);
                match routine.rng.u8(..3) {
                    0 => routine.main(format!("brnzdec {counter}, {top}")),
                    1 => routine.branch_on_data(&after),
                    _ => routine.branch_on_data(&test),
                }
                routine.place(&middle);
                routine.segment(depth);
            });
            routine.place(&test);
            if routine.rng.chance(0.3) {
                routine.solo(format!("add {counter}, {counter}, -1"));
                routine.main(format!("brpos {counter}, {top}"));
            } else {
                routine.main(format!("brnzdec {counter}, {top}"));
            }
            routine.place(&after);
        });
    }

    fn branch_on_data(&mut self, label: &str) {
        let tested = self.data_register();
        if let Some(&counter) = self.roles.borrowed.last() {
            let mask = self.rng.pick(&[1, 3, 4, 15]);
            self.solo(format!("and {tested}, {counter}, {mask}"));
        }
        let test = self.rng.pick(&["z", "z", "nz", "nz", "neg", "pos"]);
        self.main(format!("br{test} {tested}, {label}"));
    }

    fn choice(&mut self, depth: u8) {
        let (otherwise, after) = (self.new_label(), self.new_label());
        self.branch_on_data(&otherwise);
        self.segment(depth);
        match self.rng.u8(..10) {
            0 => self.end(),
            1..5 => self.main(format!("bri {after}")),
            _ => {}
        }
        self.place(&otherwise);
        self.straight();
        self.place(&after);
    }

    fn call(&mut self, depth: u8) {
        let name = self.new_label();
        // The link is no counter, so it is kept out of `borrowed`, whose registers serve as indexes.
        let [_, .., link] = self.roles.data[..] else { return };
        self.roles.data.pop();
        let caller = std::mem::take(&mut self.lines);
        self.place(&name);
        self.block(depth);
        self.main(format!("br {link}"));
        let callee = std::mem::replace(&mut self.lines, caller);
        self.subroutines.extend(callee);
        self.roles.data.push(link);
        for _ in 0..self.rng.u8(1..=2) {
            self.main(format!("call {link}, {name}"));
        }
    }

    fn computed_branch(&mut self, depth: u8) {
        let [target, other, ..] = self.roles.data[..] else { return };
        let (first, second) = (self.new_label(), self.new_label());
        let tested = *self.roles.borrowed.last().unwrap_or(&self.roles.step);
        self.solo(format!("setzi {target}, {first}"));
        self.solo(format!("setzi {other}, {second}"));
        self.solo(format!("movz {target}, {tested}, {other}"));
        self.main(format!("br {target}"));
        self.place(&first);
        self.segment(depth);
        self.place(&second);
    }

    /// Reads or writes a control and status register.
    fn system(&mut self) {
        if self.mode == Mode::Worker && self.rng.bool() {
            let (control, clear) = (data::fp_control(self.rng), self.rng.u32(..16));
            let (csr, value) = self.rng.pick(&[("$FP_CTL", control), ("$FP_CLR", clear)]);
            self.solo(format!("ldconst $a7, {value:#x}"));
            return self.solo(format!("uput {csr}, $a7"));
        }
        let instruction = self.one_of(&self.palette.such(|form| has(form, |kind| kind == Kind::Imm(Immediate::Csr))));
        self.solo(instruction);
    }

    fn failure(&mut self) {
        let register = self.data_register();
        match self.rng.u8(..8) {
            0 => self.main(format!("br {register}")),
            1 => self.solo(format!("call {register}, missing")),
            2 => self.solo("strap"),
            3 => self.solo("trap 1"),
            4 if self.mode == Mode::Supervisor => self.solo("sync 1"),
            _ if self.mode == Mode::Supervisor => self.solo(".int 0"),
            _ => {
                let instruction = self.one_of(&self.palette.such(|form| !form.is_supported()));
                self.solo(instruction);
            }
        }
    }
}
