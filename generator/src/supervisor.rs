//! What only the supervisor does: it loads weights, sets the workers' mode and launches them.

use ipujit_frontend::table::{Immediate, Kind};
use ipujit_ir::Mode;
use ipujit_ir::layout::MEMORY_BASE;

use crate::draw::has;
use crate::routine::Routine;
use crate::{Dice, data};

impl Routine<'_> {
    /// Writes a routine for workers, and launches it, at times again and again.
    pub(crate) fn launches(&mut self) {
        let worker = self.new_label();
        Routine::write(self.text, self.rng, self.style, Mode::Worker, &worker, |routine| routine.anything());
        if self.rng.chance(0.3) {
            let count = self.rng.u32(..3);
            self.count_down(count, |routine| routine.launch(&worker));
        } else {
            self.launch(&worker);
        }
    }

    fn launch(&mut self, worker: &str) {
        let [entry, state, ..] = self.roles.data[..] else { return };
        if self.rng.chance(0.6) {
            self.load_weights();
        }
        if self.rng.chance(0.3) {
            let control = data::fp_control(self.rng);
            self.constant(state, control);
            self.solo(format!("put $FP_ICTL, {state}"));
        }
        self.solo(format!("setzi {entry}, {worker}"));
        let words = self.rng.pick(&[0, 0, 4, 64]);
        if self.rng.chance(0.7) {
            self.constant(state, data::ARENA_CENTRE);
            self.solo(format!("runall {entry}, {state}, {words}"));
        } else {
            self.constant(state, data::ARENA_CENTRE - MEMORY_BASE);
            (0..self.rng.u32(1..=8)).for_each(|launch| self.solo(format!("run {entry}, {state}, {}", launch * words)));
        }
        if self.rng.chance(0.3) {
            self.straight();
        }
        if self.rng.chance(0.9) {
            self.solo("sync 2");
        }
    }

    pub(crate) fn load_weights(&mut self) {
        let (register, address) = (self.data_register(), self.address(0x1000, 16));
        self.constant(register, address);
        self.solo(format!("put $CCCSLOAD, {register}"));
        let forms = self.palette.such(|form| has(form, |kind| matches!(kind, Kind::Imm(Immediate::Weight(_)))));
        let form = self.rng.pick(&forms);
        for _ in 0..self.rng.u8(1..=12) {
            let load = self.one_of(&[form]);
            self.solo(load);
        }
    }
}
