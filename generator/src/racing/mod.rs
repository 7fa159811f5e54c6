//! Programs whose results depend on the order in which contexts issue.
//!
//! A script is a list of episodes, which all parties go through: the workers, and a supervisor that has a slot. Each
//! episode sets up its own registers, and leaves what it saw in memory.

mod races;
mod supervisor;
mod waits;

use fastrand::Rng;
use ipujit_ir::layout::WORKERS;
use ipujit_ir::{MReg, Mode};

use crate::crew::{Crew, RANK};
use crate::routine::{Routine, Text};
use crate::team::Sharing;
use crate::{Case, Dice, Start, Style};

/// The address of the words that the parties of an episode share.
const SHARED: MReg = MReg(2);
/// A digest of all that a party has read in an episode.
const SEEN: MReg = MReg(11);

/// The shared words of an episode are followed by one for each party's digest.
const SHARED_WORDS: u32 = 16;

#[derive(Clone, Copy)]
enum Episode {
    /// All add to one word.
    Count,
    /// All store to one word, and look who was last.
    Overwrite,
    /// All add to bins that their data chooses.
    Histogram,
    /// All read the cycle counter.
    Clock,
    /// The party with this rank raises a flag, and the others wait for it.
    Flag { setter: u32 },
    /// All meet, again and again.
    Barrier { rounds: u32 },
    /// A token goes round.
    Ring { rounds: u32 },
    /// The workers divide a buffer, which may be the last kernel's output.
    Kernel,
    /// Random instructions, on buffers that all have.
    Random,
    /// One worker exits or faults.
    Leave,
}

struct Script {
    crew: Crew,
    /// The contexts that others may wait for. Their ranks count from 0.
    parties: u32,
    /// Each with the address of its shared words.
    episodes: Vec<(Episode, u32)>,
}

pub(crate) fn write(text: &mut Text, rng: &mut Rng, style: &Style) -> Start {
    let supervised = rng.bool();
    let crew = match rng.u8(..5) {
        0..3 if supervised => Crew { size: rng.pick(&[1, 2, 3, 4, 5, 5, 6]), one_by_one: true, own_state: true },
        _ => Crew { own_state: supervised && rng.bool(), ..Crew::ALL },
    };
    let parties = crew.size + u32::from(crew.size < WORKERS as u32);
    let episodes = (0..rng.u8(1..=4)).map(|_| (episode(rng, parties), text.memory.reserve(8 * SHARED_WORDS)));
    let script = Script { crew, parties, episodes: episodes.collect() };
    let entry = if supervised { "party" } else { Case::ENTRY };
    Routine::write(text, rng, style, Mode::Worker, entry, |routine| routine.play(&script));
    if !supervised {
        return Start::AllWorkers;
    }
    Routine::write(text, rng, style, Mode::Supervisor, Case::ENTRY, |routine| routine.direct(&script, entry));
    Start::Supervisor
}

fn episode(rng: &mut Rng, parties: u32) -> Episode {
    match rng.u8(..40) {
        0..6 => Episode::Count,
        6..9 => Episode::Overwrite,
        9..12 => Episode::Histogram,
        12..14 => Episode::Clock,
        14..20 => Episode::Flag { setter: rng.u32(..parties) },
        20..26 => Episode::Barrier { rounds: rng.pick(&[1, 1, 2, 3, 6]) },
        26..28 => Episode::Ring { rounds: rng.u32(1..4) },
        28..35 => Episode::Kernel,
        35..39 => Episode::Random,
        _ => Episode::Leave,
    }
}

impl Routine<'_> {
    fn play(&mut self, script: &Script) {
        // The vertex state holds parameters here, which random instructions should leave alone.
        self.roles.avoid_vertex_state();
        let (worker, mut output) = (self.mode == Mode::Worker, None);
        for &(episode, shared) in &script.episodes {
            self.rank(script.crew);
            if self.rng.bool() {
                self.delay();
            }
            self.argument(SHARED, shared);
            self.solo(format!("mov {SEEN}, {RANK}"));
            match episode {
                Episode::Count => self.count(),
                Episode::Overwrite => self.overwrite(),
                Episode::Histogram => self.histogram(),
                Episode::Clock => self.clock(),
                Episode::Flag { setter } => self.flag(setter),
                Episode::Barrier { rounds } => self.barrier(script.parties, rounds),
                Episode::Ring { rounds } => self.ring(script.parties, rounds),
                Episode::Leave if worker => self.leave(script.crew),
                Episode::Kernel if worker => {
                    let sharing = self.rng.pick(&[Sharing::Disjoint, Sharing::OverReads, Sharing::NearMiss]);
                    output = Some(self.kernel(script.crew, sharing, output));
                    continue;
                }
                Episode::Kernel | Episode::Leave => {
                    self.meddle();
                    continue;
                }
                Episode::Random => {
                    self.set_pointers();
                    self.segment(2);
                    continue;
                }
            }
            self.solo(format!("shl $m3, {RANK}, 2"));
            self.solo(format!("st32 {SEEN}, {SHARED}, $m3, {SHARED_WORDS}"));
        }
    }

    /// Folds `register` into the digest.
    fn note(&mut self, register: &str) {
        self.main(format!("mul {SEEN}, {SEEN}, 31"));
        self.main(format!("add {SEEN}, {SEEN}, {register}"));
    }

    /// Spends a time that may depend on the rank, without touching memory. It changes `$m9` and `$m10`.
    fn delay(&mut self) {
        let (least, each) = self.rng.pick(&[(0, 0), (0, 1), (0, 3), (12, -2), (30, 0), (0, 20), (150, 1), (400, 0)]);
        self.solo(format!("mul $m10, {RANK}, {each}"));
        let least = least + self.rng.i32(0..3);
        self.solo(format!("add $m10, $m10, {least}"));
        self.some_loop(MReg(10), |routine| routine.steps(&["add $m9, $m9, 1"]));
    }

    /// A loop of either kind, around what [`Self::steps`] writes.
    fn some_loop(&mut self, counter: MReg, body: impl FnOnce(&mut Self)) {
        if self.mode == Mode::Worker && self.rng.bool() {
            self.repeat_by(counter, body)
        } else {
            self.counted(counter, body)
        }
    }

    /// Writes main instructions, in bundles if this is a worker. Some of those hold it for several turns.
    fn steps(&mut self, instructions: &[&str]) {
        for instruction in instructions {
            match (self.mode, self.rng.u8(..8)) {
                (Mode::Supervisor, _) => self.solo(instruction),
                (_, 0) => {
                    let slow = self.rng.pick(&["f32sqrt $a4, $a6", "f32oox $a4, $a7", "f16v2exp $a5, $a7"]);
                    self.bundle(instruction, slow);
                }
                _ => self.bundle(instruction, "fnop"),
            }
        }
    }
}
