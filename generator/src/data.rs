//! The registers and memory with which a case starts.

use std::array::from_fn;

use fastrand::Rng;
use ipujit_ir::layout::WEIGHTS;
use ipujit_ir::{ARegs, MReg};

use crate::Dice;

/// The middle of the interleaved region, from which pointers can stray far either way.
pub(crate) const ARENA_CENTRE: u32 = 0xb4000;
/// Numbers lie this far on each side of it. Beyond them, memory is zero.
pub(crate) const ARENA_REACH: u32 = 0x6000;
/// The address of a table of 16-bit offsets for gathers.
pub(crate) const OFFSET_TABLE: u32 = 0x70000;
const OFFSET_TABLE_WORDS: u32 = 1024;

/// The state of a tile before a case runs. Every context starts with the same registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InitialState {
    /// `$m0` upward.
    pub main: [u32; MReg::WRITABLE],
    /// `$a0` upward.
    pub aux: [u32; ARegs::WRITABLE],
    /// The sums of the accumulator units.
    pub sums: [u32; 16],
    /// Their staged words.
    pub staged: [u32; 16],
    /// `$TAS`.
    pub tas: u32,
    /// The weights of the matrix unit.
    pub weights: [u64; WEIGHTS],
    /// `$FP_ICTL`.
    pub fp_control: u32,
    /// `$FP_INFMT`.
    pub fp_format: u32,
    /// `$FP_ISCL`.
    pub fp_scale: u32,
    /// Runs of bytes, each with its address.
    pub memory: Vec<(u32, Vec<u8>)>,
}

impl InitialState {
    pub(crate) fn new(rng: &mut Rng) -> Self {
        let oddity = rng.pick(&[0.0, 0.0, 0.0, 0.002, 0.02, 0.3, 1.0]);
        let bad_offsets = rng.pick(&[0.0, 0.0, 0.0, 0.01]);
        let arena = (0..ARENA_REACH / 2).flat_map(|_| number(rng, oddity).to_le_bytes()).collect();
        let offsets = (0..OFFSET_TABLE_WORDS).flat_map(|_| offsets(rng, bad_offsets).to_le_bytes()).collect();
        Self {
            main: from_fn(|_| integer(rng)),
            aux: from_fn(|_| number(rng, oddity)),
            sums: from_fn(|_| number(rng, oddity)),
            staged: from_fn(|_| number(rng, oddity)),
            tas: number(rng, oddity),
            weights: from_fn(|_| u64::from(number(rng, oddity)) << 32 | u64::from(number(rng, oddity))),
            fp_control: fp_control(rng),
            fp_format: rng.u32(..4),
            fp_scale: if rng.bool() { 0 } else { rng.u32(..64) },
            memory: vec![(ARENA_CENTRE - ARENA_REACH, arena), (OFFSET_TABLE, offsets)],
        }
    }
}

/// A value for `$FP_CTL`: often the default, and otherwise any mix of its modes.
pub(crate) fn fp_control(rng: &mut Rng) -> u32 {
    let traps = if rng.chance(0.15) { rng.u32(1..8) } else { 0 };
    let (stochastic, nan_on_overflow) = (rng.chance(0.15), rng.chance(0.2));
    traps | u32::from(stochastic) << 19 | u32::from(nan_on_overflow) << 20
}

/// Two gather offsets. With the probability `bad`, they may be misaligned.
pub(crate) fn offsets(rng: &mut Rng, bad: f32) -> u32 {
    rng.u32(..) & if rng.chance(bad) { !0 } else { rng.pick(&[0x0ff8_0ff8, 0x0ff8_0ff8, 0xfff8_fff8]) }
}

pub(crate) fn integer(rng: &mut Rng) -> u32 {
    match rng.u8(..4) {
        0 => rng.pick(&[0, 1, 31, 32, 33, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff]),
        1 => rng.u32(..256),
        _ => rng.u32(..),
    }
}

/// Zero, the ends of the subnormal and normal ranges, infinity, NaNs, and numbers whose products just leave the range.
const ODD_F16: [u16; 12] = [0, 1, 0x03ff, 0x0400, 0x7bff, 0x7c00, 0x7c01, 0x7e00, 0x7fff, 0x5c00, 0x1c00, 0x3bff];
/// The same, and the limits of f16 and of the integers.
const ODD_F32: [u32; 18] = [
    0,
    1,
    0x007f_ffff,
    0x0080_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
    0x7fff_ffff,
    0x5f80_0000,
    0x2000_0000,
    0x3f7f_ffff,
    0x3f00_0000,
    0x477f_efff,
    0x477f_f000,
    0x3300_0000,
    0x4f00_0000,
    0x4f80_0000,
];

/// A word that is moderate both as one f32 and as two f16, except with the probability `oddity`.
pub(crate) fn number(rng: &mut Rng, oddity: f32) -> u32 {
    let moderate = |rng: &mut Rng| rng.u32(0x3c00..0x4080);
    let magnitudes = match rng.chance(oddity).then(|| rng.u8(..4)) {
        None => moderate(rng) << 16 | moderate(rng),
        Some(0) => return rng.pick(&ODD_F32) | rng.u32(..2) << 31,
        Some(1) => u32::from(rng.pick(&ODD_F16)) << 16 | u32::from(rng.pick(&ODD_F16)),
        Some(2) => moderate(rng) << 16 | u32::from(rng.pick(&ODD_F16)),
        Some(_) => rng.u32(..),
    };
    magnitudes | rng.u32(..) & 0x8000_8000
}
