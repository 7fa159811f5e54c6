//! Episodes in which nobody waits.

use ipujit_ir::{MReg, Mode};

use super::{SEEN, SHARED, SHARED_WORDS};
use crate::Dice;
use crate::crew::{Crew, RANK};
use crate::routine::Routine;

const TRIPS: MReg = MReg(1);

impl Routine<'_> {
    /// Sets [`TRIPS`] to a number that may depend on the rank, and returns the most that it can be.
    fn choose_trips(&mut self) -> u32 {
        let (least, each) = (self.rng.pick(&[1, 1, 2, 5, 20, 100]), self.rng.pick(&[0, 0, 1, 7]));
        self.solo(format!("mul {TRIPS}, {RANK}, {each}"));
        self.solo(format!("add {TRIPS}, {TRIPS}, {least}"));
        least + 6 * each
    }

    pub(super) fn count(&mut self) {
        self.choose_trips();
        // All have one word, or smaller groups have one each.
        let mask = self.rng.pick(&[0, 0, 0, 4, 6]);
        self.solo(format!("and $m4, {RANK}, {mask}"));
        self.solo("shl $m4, $m4, 2");
        self.solo(format!("add $m5, {RANK}, 1"));
        let load = format!("{} $m3, {SHARED}, $m4, 0", self.rng.pick(&["ld32", "ld32", "ld32", "ldz16", "ldz8"]));
        let (store, note) = (format!("st32 $m3, {SHARED}, $m4, 0"), format!("add {SEEN}, {SEEN}, $m3"));
        let mut body = vec![&load[..], "add $m3, $m3, $m5", &store];
        for _ in 0..self.rng.u8(..3) {
            body.insert(self.rng.usize(..=body.len()), &note);
        }
        self.some_loop(TRIPS, |routine| routine.steps(&body));
    }

    pub(super) fn overwrite(&mut self) {
        self.choose_trips();
        let word = self.rng.u32(..2);
        self.counted(TRIPS, |routine| {
            routine.main(format!("st32 {SEEN}, {SHARED}, $mzero, {word}"));
            if routine.mode == Mode::Worker && routine.rng.chance(0.3) {
                routine.solo(format!("ld64 $a0:1, {SHARED}, $mzero, 0"));
                routine.solo(format!("atom $m3, $a{word}"));
            } else {
                (0..routine.rng.u8(..3)).for_each(|_| routine.main("nop"));
                routine.main(format!("ld32 $m3, {SHARED}, $mzero, {word}"));
            }
            routine.note("$m3");
        });
    }

    pub(super) fn histogram(&mut self) {
        let (trips, bins) = (self.choose_trips(), self.rng.pick(&[2, 4, SHARED_WORDS]));
        // With bins of its own for each party, only a rare stray index makes a race.
        let strays = self.rng.pick(&[1.0, 1.0, 0.02, 0.0]);
        let bin = |index| if self.rng.chance(strays) { self.rng.u32(..bins) } else { index % 7 };
        let data = (0..7 * trips).map(bin).map(|bin| 4 * bin as u8).collect();
        let data = self.text.memory.table(data);
        self.argument(MReg(5), data);
        self.solo(format!("mov $m6, {RANK}"));
        let [load, store] = ["ld32", "st32"].map(|access| format!("{access} $m3, {SHARED}, $m4, 0"));
        let body = ["ldz8step $m4, $m5, $m6+=, 7", &load, "add $m3, $m3, 1", &store];
        self.some_loop(TRIPS, |routine| routine.steps(&body));
    }

    pub(super) fn clock(&mut self) {
        let counter = if self.mode == Mode::Worker { "$COUNT_L" } else { "$SCOUNT_L" };
        for _ in 0..2 {
            self.main(format!("get $m3, {counter}"));
            self.note("$m3");
            self.delay();
        }
    }

    /// The earliest fault must win, and the others must have come just as far.
    pub(super) fn leave(&mut self, crew: Crew) {
        let (stay, test) = (self.new_label(), self.rng.pick(&["cmpeq", "cmpeq", "cmpult"]));
        let rank = self.rng.u32(..crew.size);
        self.solo(format!("{test} $m3, {RANK}, {rank}"));
        self.main(format!("brz $m3, {stay}"));
        self.delay();
        let way = self.rng.pick(&["exitz $mzero", "trap 0", "ld32 $m3, $mzero, $mzero, 0"]);
        self.solo(way);
        self.place(&stay);
        self.count();
    }
}
