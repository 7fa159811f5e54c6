//! A supervisor that stays busy while its workers run.

use ipujit_ir::{MReg, Mode};

use super::{SEEN, SHARED, Script};
use crate::crew::Crew;
use crate::routine::Routine;
use crate::{Dice, data};

impl Routine<'_> {
    /// Starts the workers at `entry`, and plays its own part in the slots that they leave.
    pub(super) fn direct(&mut self, script: &Script, entry: &str) {
        self.start(script.crew, entry);
        if self.rng.chance(0.3) {
            self.meddle();
        }
        self.play(script);
        if self.rng.chance(0.3) {
            self.start_latecomers(script);
        }
        if self.rng.chance(0.9) {
            self.solo("sync 2");
            self.meddle();
        }
    }

    /// Starts more workers, each as soon as a slot is free, which race on the words of some episode.
    fn start_latecomers(&mut self, script: &Script) {
        let (entry, (_, shared)) = (self.new_label(), self.rng.pick(&script.episodes));
        Routine::write(self.text, self.rng, self.style, Mode::Worker, &entry, |routine| {
            routine.rank(Crew::ALL);
            routine.constant(SHARED, shared + 32);
            routine.count();
        });
        let size = self.rng.u32(1..=9);
        self.start(Crew { size, one_by_one: true, own_state: false }, &entry);
    }

    /// Changes or reads what the workers may be using: a buffer, the weights, or the mode that they start in.
    pub(super) fn meddle(&mut self) {
        match (self.rng.u8(..6), self.rng.choice(&self.text.memory.buffers).cloned()) {
            (0..4, Some(buffer)) => {
                let (words, step) = (buffer.len() as u32 / 4, self.rng.pick(&[1, 2, 12, 50]));
                let first = self.rng.u32(..words);
                self.constant(MReg(5), buffer.start + 4 * first);
                self.constant(MReg(1), (words - first).div_ceil(step).min(60));
                let access = self.rng.pick(&["ld32step", "st32step"]);
                self.counted(MReg(1), |routine| {
                    routine.solo(format!("{access} $m3, $mzero, $m5+=, {step}"));
                    routine.solo(format!("add {SEEN}, {SEEN}, $m3"));
                });
            }
            (4, _) => {
                let control = data::fp_control(self.rng);
                self.constant(MReg(3), control);
                self.solo("put $FP_ICTL, $m3");
            }
            _ => self.load_weights(),
        }
    }
}
