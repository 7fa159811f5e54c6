//! Seeded random programs, for comparing engines and checking analyses.
//!
//! Instructions are drawn from the whole table. Registers have roles, such as pointer or counter, so that
//! most programs run to their end. Each case has a style and a small palette of instructions of its own,
//! since an optimisation is tested only by a program that lacks everything which turns it off.

mod control;
mod data;
mod draw;
mod pointers;
mod roles;
mod routine;
mod streaming;
mod supervisor;

use fastrand::Rng;
use ipujit_ir::{Arch, Mode};

pub use self::data::InitialState;
use self::routine::{Routine, Text};

/// A program with all that is needed to launch it. The same seed always gives the same case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The architecture to assemble for.
    pub arch: Arch,
    /// The assembly, with one label, directive or bundle on each line. It starts at [`Case::ENTRY`].
    pub source: String,
    /// The contexts that run it.
    pub start: Start,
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
    /// The address to pass as the vertex state.
    pub const VERTEX_STATE: u32 = data::ARENA_CENTRE;

    /// The case with this seed.
    pub fn new(seed: u64) -> Self {
        // Neighbouring seeds would give this generator related streams.
        let mut rng = Rng::with_seed(seed).fork();
        let style = Style::new(&mut rng);
        let start = rng.pick(&[Start::OneWorker, Start::OneWorker, Start::AllWorkers, Start::Supervisor]);
        let state = InitialState::new(&mut rng);
        let max_steps = match rng.u8(..10) {
            0 => rng.u64(..3000) >> rng.u8(..5),
            _ => 100_000,
        };
        let mut text = Text::default();
        let mode = if start == Start::Supervisor { Mode::Supervisor } else { Mode::Worker };
        Routine::write(&mut text, &mut rng, &style, mode, Self::ENTRY);
        Self { arch: style.arch, source: text.finish(), start, max_steps, state }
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

    use super::Case;

    #[test]
    fn a_seed_always_gives_the_same_case() {
        assert_eq!(Case::new(7), Case::new(7));
        assert_ne!(Case::new(7).source, Case::new(8).source);
    }

    #[test]
    fn every_case_assembles_to_valid_ir() {
        for seed in 0..1000 {
            let case = Case::new(seed);
            let program = assemble(&[Source::text("random.S", case.source)], &Options::for_arch(case.arch), &[]);
            let program = program.unwrap_or_else(|error| panic!("seed {seed}: {}", error.render(false)));
            assert_eq!(ipujit_ir::verify(&program), Ok(()), "seed {seed}");
        }
    }
}
