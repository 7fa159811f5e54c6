//! Seeded random programs, for comparing engines and checking analyses.
//!
//! There are several [families](Family). In the general one, instructions are drawn from the whole table. Registers have roles, such as pointer or counter, so that
//! most programs run to their end. Each case has a style and a small palette of instructions of its own,
//! since an optimisation is tested only by a program that lacks everything which turns it off.

mod control;
mod crew;
mod data;
mod draw;
mod memory;
mod pointers;
mod racing;
mod roles;
mod routine;
mod streaming;
mod supervisor;
mod team;

use fastrand::Rng;
use ipujit_ir::{Arch, Mode};

pub use self::data::InitialState;
use self::routine::{Routine, Text};
use self::team::Sharing;

/// A program with all that is needed to launch it. The same seed always gives the same case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The family that it was drawn from.
    pub family: Family,
    /// The seed that it was drawn with.
    pub seed: u64,
    /// The architecture to assemble for.
    pub arch: Arch,
    /// The assembly, with one label, directive or bundle on each line. It starts at [`Case::ENTRY`].
    pub source: String,
    /// The contexts that run it.
    pub start: Start,
    /// The address to pass as the vertex state.
    pub vertex_state: u32,
    /// The step limit. Some cases are meant to reach it.
    pub max_steps: u64,
    /// The tile before the launch.
    pub state: InitialState,
}

/// The contexts in which a case starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Worker 0.
    OneWorker,
    /// All six workers.
    AllWorkers,
    /// The supervisor.
    Supervisor,
}

impl Case {
    /// The global symbol at which every case starts.
    pub const ENTRY: &str = "main";

    /// The case of [`Family::General`] with this seed.
    pub fn new(seed: u64) -> Self {
        Family::General.case(seed)
    }
}

/// A kind of random program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Any instructions in any shape of control flow.
    General,
    /// Contexts race on shared words, spin on flags and meet at barriers, often beside a busy supervisor.
    Racing,
    /// Six workers divide their buffers, and none touches what another writes.
    Disjoint,
    /// The same, but dummy loads and pipelined loops read what a neighbour writes.
    OverReads,
    /// The same, but for a small flaw that makes the order of the workers matter.
    NearMiss,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 5] = [Self::General, Self::Racing, Self::Disjoint, Self::OverReads, Self::NearMiss];

    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::Racing => "racing",
            Self::Disjoint => "disjoint",
            Self::OverReads => "over-reads",
            Self::NearMiss => "near-miss",
        }
    }

    /// Its case with this seed.
    pub fn case(self, seed: u64) -> Case {
        // Neighbouring seeds would give this generator related streams.
        let rng = &mut Rng::with_seed(seed ^ (self as u64) << 56).fork();
        let general = self == Self::General;
        let style = if general { Style::new(rng) } else { Style::tame(rng) };
        let mut state = InitialState::new(rng);
        let max_steps = match rng.u8(..10) {
            0 => rng.u64(..3000) >> rng.u8(..5),
            _ => 100_000,
        };
        let mut text = Text::default();
        let start = match self {
            Self::General => {
                let start = rng.pick(&[Start::OneWorker, Start::OneWorker, Start::AllWorkers, Start::Supervisor]);
                let mode = if start == Start::Supervisor { Mode::Supervisor } else { Mode::Worker };
                Routine::write(&mut text, rng, &style, mode, Case::ENTRY, |routine| routine.anything());
                start
            }
            Self::Racing => racing::write(&mut text, rng, &style),
            Self::Disjoint => team::write(&mut text, rng, &style, Sharing::Disjoint),
            Self::OverReads => team::write(&mut text, rng, &style, Sharing::OverReads),
            Self::NearMiss => team::write(&mut text, rng, &style, Sharing::NearMiss),
        };
        let (source, vertex_state) =
            (text.finish(&mut state), if general { data::ARENA_CENTRE } else { memory::STATE });
        Case { family: self, seed, arch: style.arch, source, start, vertex_state, max_steps, state }
    }
}

/// What sets one case apart from another. Each `f32` is a probability.
struct Style {
    arch: Arch,
    /// That an operand ignores the roles of the registers.
    wildness: f32,
    /// That a constant is read from memory, where a compiler cannot see it.
    secrecy: f32,
    /// That a pointer starts so near the edge of a region that a loop may cross it.
    edginess: f32,
    /// That an instruction is arithmetic on pointers or strides.
    pointer_arithmetic: f32,
    /// Whether control and status registers are used.
    uses_system: bool,
    /// Whether there may be an instruction that always faults.
    may_fail: bool,
}

impl Style {
    fn new(rng: &mut Rng) -> Self {
        Self {
            arch: rng.pick(&[Arch::Ipu2, Arch::Ipu21]),
            wildness: rng.pick(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.005, 0.02, 0.1]),
            secrecy: rng.pick(&[0.0, 0.5, 1.0]),
            edginess: rng.pick(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.25]),
            pointer_arithmetic: rng.pick(&[0.0, 0.1, 0.3]),
            uses_system: rng.chance(0.25),
            may_fail: rng.chance(0.08),
        }
    }

    /// For programs whose contexts depend on each other, and which should seldom end early.
    fn tame(rng: &mut Rng) -> Self {
        Self { wildness: 0.0, edginess: 0.03, may_fail: false, ..Self::new(rng) }
    }
}

/// The draws that every part of the generator makes.
trait Dice {
    /// One of `choices`. Repeating one makes it likelier.
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T;

    fn chance(&mut self, probability: f32) -> bool;
}

impl Dice for Rng {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.usize(..choices.len())]
    }

    fn chance(&mut self, probability: f32) -> bool {
        self.f32() < probability
    }
}

#[cfg(test)]
mod tests {
    use ipujit_frontend::{Options, Source, assemble};

    use super::{Case, Family};

    #[test]
    fn a_seed_always_gives_the_same_case() {
        assert_eq!(Case::new(7), Case::new(7));
        assert_ne!(Case::new(7).source, Case::new(8).source);
    }

    #[test]
    fn every_case_assembles_to_valid_ir() {
        for (family, seed) in Family::ALL.into_iter().flat_map(|family| (0..500).map(move |seed| (family, seed))) {
            let case = family.case(seed);
            let program = assemble(&[Source::text("random.S", case.source)], &Options::for_arch(case.arch), &[]);
            let program = program.unwrap_or_else(|error| panic!("{family:?} {seed}: {}", error.render(false)));
            assert_eq!(ipujit_ir::verify(&program), Ok(()), "{family:?} {seed}");
        }
    }
}
