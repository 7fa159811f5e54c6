//! The registers and counters of one context.

use std::fmt;

use bytemuck::Pod;
use ipujit_ir::layout::WORKERS;
use ipujit_ir::{ARegs, MPair, MReg, Mode, Operand};

use crate::{Fpu, Prng, timing};

/// Names a worker or the supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ContextId(u8);

impl ContextId {
    /// Contexts on a tile.
    pub const COUNT: usize = WORKERS + 1;
    /// The supervisor.
    pub const SUPERVISOR: Self = Self(WORKERS as u8);
    /// Every context, by index.
    pub const ALL: [Self; Self::COUNT] = [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self::SUPERVISOR];

    /// Worker 0 to 5.
    #[inline]
    pub const fn worker(number: usize) -> Self {
        assert!(number < WORKERS, "a tile has six workers");
        Self(number as u8)
    }

    /// A worker's number, or 6 for the supervisor.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The number of the worker, if it is one.
    pub const fn as_worker(self) -> Option<usize> {
        if self.index() < WORKERS { Some(self.index()) } else { None }
    }

    /// Tile cycles from one of its turns to the next, when nothing holds it up.
    #[inline]
    pub const fn cycles_per_turn(self) -> u64 {
        timing::cycles_per_turn(self.mode())
    }

    /// The mode in which it runs.
    pub const fn mode(self) -> Mode {
        if self.index() < WORKERS { Mode::Worker } else { Mode::Supervisor }
    }
}

impl fmt::Display for ContextId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.as_worker() {
            Some(worker) => write!(f, "worker {worker}"),
            None => f.write_str("the supervisor"),
        }
    }
}

/// The `rpt` loop that a worker is in, or was in last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Repeat {
    /// Trips left, the current one included. Zero outside a loop.
    pub remaining: u32,
    /// The index of the body's first bundle.
    pub first: u32,
    /// The index of the bundle after the body.
    pub end: u32,
}

/// One thread of execution. The supervisor leaves the auxiliary lane's state unused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Context {
    /// The main registers. 12 and 13 hold a worker's bases, and 14 and 15 are always zero.
    pub m: [u32; 16],
    /// The auxiliary registers. Those from 8 are always zero.
    pub a: [u32; 16],
    /// The even accumulators, as raw bits.
    pub sums: [u32; 16],
    /// The odd accumulators, as raw bits.
    pub staged: [u32; 16],
    /// The floating-point mode and flags, and the random generator.
    pub fpu: Fpu,
    /// `$TAS`.
    pub tas: u32,
    /// The index of the next bundle.
    pub pc: u32,
    /// Bundles executed since reset.
    pub steps: u64,
    /// Turns lost since reset, beyond one for each step.
    pub stalls: u64,
    /// Tile cycles since reset in which it was stopped or waiting.
    pub idle: u64,
    /// The `rpt` in progress.
    pub repeat: Repeat,
    /// Which context this is.
    pub id: ContextId,
}

impl Context {
    /// The context `id` of tile number `tile`, after reset. No two start with the same random stream.
    pub fn new(id: ContextId, tile: u32) -> Self {
        let seed = tile.wrapping_mul(ContextId::COUNT as u32).wrapping_add(id.index() as u32);
        Self {
            m: [0; 16],
            a: [0; 16],
            sums: [0; 16],
            staged: [0; 16],
            fpu: Fpu { prng: Prng::at_reset(seed), ..Fpu::default() },
            tas: 0,
            pc: 0,
            steps: 0,
            stalls: 0,
            idle: 0,
            repeat: Repeat::default(),
            id,
        }
    }

    /// Issue slots used since reset.
    pub fn turns(&self) -> u64 {
        self.steps + self.stalls
    }

    /// Tile cycles since reset in which it ran.
    pub fn cycles(&self) -> u64 {
        self.turns() * timing::cycles_per_turn(self.id.mode())
    }

    /// The tile cycle from which it is ready for its next bundle.
    #[inline]
    pub fn now(&self) -> u64 {
        self.now_as(self.id.mode())
    }

    /// The same, for a caller that knows its mode.
    #[inline]
    pub(crate) fn now_as(&self, mode: Mode) -> u64 {
        self.idle + self.turns() * timing::cycles_per_turn(mode)
    }

    /// The tile cycle at which its work so far is over. For a worker that is the end of a round.
    pub fn finish(&self) -> u64 {
        self.now().saturating_sub(self.id.as_worker().unwrap_or(0) as u64)
    }

    /// Lets it idle until `cycle`, if that is later than now.
    #[inline]
    pub fn wait_until(&mut self, cycle: u64) {
        self.idle += cycle.saturating_sub(self.now());
    }

    /// Reads a main register.
    #[inline]
    pub fn get(&self, register: MReg) -> u32 {
        self.m[register.index()]
    }

    /// Writes a main register, unless it is read-only.
    #[inline]
    pub fn set(&mut self, register: MReg, value: u32) {
        if register.is_writable() {
            self.m[register.index()] = value;
        }
    }

    /// Reads a pair of main registers, low first.
    #[inline]
    pub fn pair(&self, pair: MPair) -> [u32; 2] {
        self.m.as_chunks().0[pair.low().index() / 2]
    }

    /// Writes a pair of main registers, unless it is read-only.
    #[inline]
    pub(crate) fn set_pair(&mut self, pair: MPair, value: [u32; 2]) {
        if pair.low().is_writable() {
            self.m.as_chunks_mut().0[pair.low().index() / 2] = value;
        }
    }

    /// Reads a main register or a constant.
    #[inline]
    pub fn operand(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Register(register) => self.get(register),
            Operand::Constant(value) => value,
        }
    }

    /// Reads the low end of a group of auxiliary registers as a `T` of 1, 2, 4, 8 or 16 bytes.
    #[inline]
    pub fn read<T: Pod>(&self, group: ARegs) -> T {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&self.a)[offset::<T>(group)..][..size_of::<T>()])
    }

    /// Writes a group of auxiliary registers, unless it is read-only. A `T` narrower than a register is repeated.
    #[inline]
    pub fn write<T: Pod>(&mut self, group: ARegs, value: T) {
        if group.is_writable() {
            let place = &mut bytemuck::bytes_of_mut(&mut self.a)[offset::<T>(group)..][..size_of::<T>().max(4)];
            for lane in place.chunks_exact_mut(size_of::<T>()) {
                lane.copy_from_slice(bytemuck::bytes_of(&value));
            }
        }
    }
}

/// Where a group starts in the register file. Groups are aligned already: the mask only spares a bounds check.
#[inline]
fn offset<T>(group: ARegs) -> usize {
    (usize::from(group.first & 15) * 4) & !(size_of::<T>() - 1)
}
