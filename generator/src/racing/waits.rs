//! Episodes in which parties wait for each other.

use ipujit_ir::MReg;

use super::{SEEN, SHARED};
use crate::Dice;
use crate::crew::RANK;
use crate::routine::Routine;

const ROUNDS: MReg = MReg(1);
/// What a word must reach to end a wait.
const AWAITED: MReg = MReg(5);
/// The first of the shared words that hold data. Those before it are for waiting on.
const DATA: u32 = 8;

impl Routine<'_> {
    /// Spins until the shared word at the byte offset in `offset` reaches [`AWAITED`], and at times counts the spins.
    fn wait_for(&mut self, offset: &str) {
        let (top, load) = (self.new_label(), self.rng.pick(&["ld32", "ld32", "ldz16", "ldz8"]));
        self.place(&top);
        self.main(format!("{load} $m3, {SHARED}, {offset}, 0"));
        if self.rng.chance(0.3) {
            self.main(format!("add {SEEN}, {SEEN}, 1"));
        }
        self.main(format!("cmpult $m3, $m3, {AWAITED}"));
        self.main(format!("brnz $m3, {top}"));
    }

    pub(super) fn flag(&mut self, setter: u32) {
        let (wait, after) = (self.new_label(), self.new_label());
        self.solo(format!("setzi {AWAITED}, 1"));
        self.solo(format!("cmpeq $m3, {RANK}, {setter}"));
        self.main(format!("brz $m3, {wait}"));
        self.delay();
        // At times the flag goes up before the data is there.
        let mut stores = [("$m9".to_owned(), DATA), (AWAITED.to_string(), 0)];
        stores.rotate_left(self.rng.pick(&[0, 0, 1]));
        for (register, word) in stores {
            self.main(format!("st32 {register}, {SHARED}, $mzero, {word}"));
            (0..self.rng.u8(..5)).for_each(|_| self.main("nop"));
        }
        self.main(format!("bri {after}"));
        self.place(&wait);
        self.wait_for("$mzero");
        self.place(&after);
        self.main(format!("ld32 $m3, {SHARED}, $mzero, {DATA}"));
        self.note("$m3");
    }

    /// Each party counts its arrivals in a word of its own, and waits for the words of all.
    pub(super) fn barrier(&mut self, parties: u32, rounds: u32) {
        self.argument(ROUNDS, rounds);
        self.solo(format!("zero {AWAITED}"));
        self.solo(format!("shl $m6, {RANK}, 2"));
        self.counted(ROUNDS, |routine| {
            routine.delay();
            routine.main(format!("st32 {SEEN}, {SHARED}, $m6, {DATA}"));
            routine.main(format!("add {AWAITED}, {AWAITED}, 1"));
            routine.main(format!("st32 {AWAITED}, {SHARED}, $m6, 0"));
            routine.solo(format!("setzi $m7, {parties}"));
            routine.solo("zero $m4");
            routine.counted(MReg(7), |routine| {
                routine.wait_for("$m4");
                routine.main("add $m4, $m4, 4");
            });
            routine.main(format!("ld32 $m3, {SHARED}, $m6, {}", DATA + 1));
            routine.note("$m3");
        });
    }

    pub(super) fn ring(&mut self, parties: u32, rounds: u32) {
        self.argument(ROUNDS, rounds);
        self.solo(format!("mov {AWAITED}, {RANK}"));
        self.counted(ROUNDS, |routine| {
            routine.wait_for("$mzero");
            routine.main(format!("ld32 $m3, {SHARED}, $mzero, {DATA}"));
            routine.note("$m3");
            routine.main(format!("st32 {SEEN}, {SHARED}, $mzero, {DATA}"));
            routine.main(format!("add $m3, {AWAITED}, 1"));
            routine.main(format!("st32 $m3, {SHARED}, $mzero, 0"));
            routine.main(format!("add {AWAITED}, {AWAITED}, {parties}"));
        });
    }
}
