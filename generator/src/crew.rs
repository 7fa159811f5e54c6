//! How workers that run one routine are started, and how each learns its part.

use std::array::from_fn;

use ipujit_ir::layout::{MEMORY_BASE, WORKERS};
use ipujit_ir::{MReg, Mode};

use crate::Dice;
use crate::memory::{STATE, STATE_ROW_WORDS};
use crate::routine::Routine;

/// Holds a worker's number in its crew, from 0. The supervisor's follows the last worker's.
pub(crate) const RANK: MReg = MReg(0);

/// The workers that run one routine.
#[derive(Clone, Copy)]
pub(crate) struct Crew {
    pub(crate) size: u32,
    /// Whether they are started one at a time.
    pub(crate) one_by_one: bool,
    /// Whether each is given its own row of the state. Otherwise it asks for its number, and is given the first row.
    pub(crate) own_state: bool,
}

impl Crew {
    /// As Poplar starts a `MultiVertex`.
    pub(crate) const ALL: Self = Self { size: WORKERS as u32, one_by_one: false, own_state: false };
}

/// A number that each worker has, and the way in which it finds it.
#[derive(Clone, Copy)]
pub(crate) enum Share {
    Equal(u32),
    /// This times the rank.
    Scaled(u32),
    /// A worker's part of this many things, when they are dealt out in turn.
    Dealt(u32),
    /// Its part of `total` things, when each in turn takes up to `most`.
    Block {
        total: u32,
        most: u32,
    },
    Listed([u32; WORKERS]),
}

impl Share {
    pub(crate) fn values(self) -> [u32; WORKERS] {
        from_fn(|index| {
            let rank = index as u32;
            match self {
                Self::Equal(value) => value,
                Self::Scaled(factor) => rank * factor,
                Self::Dealt(total) => (total + 5 - rank) / 6,
                Self::Block { total, most } => total.saturating_sub(rank * most).min(most),
                Self::Listed(values) => values[index],
            }
        })
    }
}

impl Routine<'_> {
    /// Sets [`RANK`].
    pub(crate) fn rank(&mut self, crew: Crew) {
        if self.mode == Mode::Supervisor {
            self.solo(format!("setzi {RANK}, {}", crew.size));
        } else if crew.own_state {
            self.share(crew, RANK, Share::Listed(Share::Scaled(1).values()));
        } else {
            self.solo(format!("get {RANK}, $WSR"));
            self.solo(format!("and {RANK}, {RANK}, 7"));
        }
    }

    /// A constant that may come from the vertex state.
    pub(crate) fn argument(&mut self, register: MReg, value: u32) {
        if self.mode == Mode::Worker && self.rng.chance(self.style.secrecy) {
            let index = self.text.memory.parameter([value; WORKERS]);
            self.solo(format!("ld32 {register}, $mvertex_base, $mzero, {index}"));
        } else {
            self.constant(register, value);
        }
    }

    /// Puts this worker's `share` in `register`. It may change `$m10`.
    pub(crate) fn share(&mut self, crew: Crew, register: MReg, share: Share) {
        match share {
            Share::Equal(value) => self.argument(register, value),
            Share::Scaled(1) => self.solo(format!("mov {register}, {RANK}")),
            Share::Scaled(factor) => {
                self.argument(register, factor);
                self.solo(format!("mul {register}, {register}, {RANK}"));
            }
            Share::Dealt(total) => {
                self.argument(register, total);
                self.code(&format!(
                    "add {register}, {register}, 5
                     sub {register}, {register}, {RANK}
                     setzi $m10, 0xaaab
                     mul {register}, {register}, $m10
                     shr {register}, {register}, 18"
                ));
            }
            Share::Block { total, most } => {
                self.argument(register, total);
                self.code(&format!(
                    "mul $m10, {RANK}, {most}
                     sub {register}, {register}, $m10
                     max {register}, {register}, 0
                     min {register}, {register}, {most}"
                ));
            }
            Share::Listed(values) => {
                let index = self.text.memory.parameter(values);
                if crew.own_state {
                    self.solo(format!("ld32 {register}, $mvertex_base, $mzero, {index}"));
                } else {
                    self.solo(format!("mul {register}, {RANK}, {}", 4 * STATE_ROW_WORDS));
                    self.solo(format!("ld32 {register}, $mvertex_base, {register}, {index}"));
                }
            }
        }
    }

    /// Has the supervisor start `crew` at `entry`.
    pub(crate) fn start(&mut self, crew: Crew, entry: &str) {
        let [target, state, ..] = self.roles.data[..] else { unreachable!("two data registers are never lent") };
        let words = if crew.own_state { STATE_ROW_WORDS } else { 0 };
        self.solo(format!("setzi {target}, {entry}"));
        if crew.one_by_one {
            self.constant(state, STATE - MEMORY_BASE);
            (0..crew.size).for_each(|rank| self.solo(format!("run {target}, {state}, {}", rank * words)));
        } else {
            self.constant(state, STATE);
            self.solo(format!("runall {target}, {state}, {words}"));
        }
    }
}
