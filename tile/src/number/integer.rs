//! Integer operations, permutations and packed addresses.

use ipujit_ir::layout::PACKED_ADDRESS_MASK;
use ipujit_ir::{IntOp, IntUnaryOp, Pattern};

use crate::guess::{ABS_OF_MINIMUM, SHIFT_MASK};

/// A two-operand integer operation.
#[inline]
pub fn int(op: IntOp, x: u32, y: u32) -> u32 {
    let (signed_x, signed_y) = (x as i32, y as i32);
    match op {
        IntOp::Add => x.wrapping_add(y),
        IntOp::Sub => x.wrapping_sub(y),
        IntOp::Mul => x.wrapping_mul(y),
        IntOp::MinSigned => signed_x.min(signed_y) as u32,
        IntOp::MaxSigned => signed_x.max(signed_y) as u32,
        IntOp::And => x & y,
        IntOp::AndNot => x & !y,
        IntOp::Or => x | y,
        IntOp::Xor => x ^ y,
        IntOp::Xnor => !(x ^ y),
        IntOp::ShiftLeft => x << (y & SHIFT_MASK),
        IntOp::ShiftRight => x >> (y & SHIFT_MASK),
        IntOp::ShiftRightSigned => (signed_x >> (y & SHIFT_MASK)) as u32,
        IntOp::Equal => (x == y).into(),
        IntOp::NotEqual => (x != y).into(),
        IntOp::LessSigned => (signed_x < signed_y).into(),
        IntOp::LessUnsigned => (x < y).into(),
    }
}

/// A one-operand integer operation.
#[inline]
pub fn int_unary(op: IntUnaryOp, x: u32) -> u32 {
    match op {
        IntUnaryOp::Abs => (x as i32).checked_abs().map_or(ABS_OF_MINIMUM, i32::cast_unsigned),
        IntUnaryOp::LeadingZeros => x.leading_zeros(),
        IntUnaryOp::LeadingSignBits => x.leading_zeros().max(x.leading_ones()) - 1,
        IntUnaryOp::CountOnes => x.count_ones(),
        IntUnaryOp::ReverseBitsInBytes => x.reverse_bits().swap_bytes(),
    }
}

/// The lanes that `pattern` picks. Operands and result are 64 bits for words, and otherwise 32.
#[inline]
pub fn permute(pattern: Pattern, x: u64, y: u64) -> u64 {
    match pattern {
        Pattern::Bytes(lanes) => pick(lanes, 8, x, y),
        Pattern::Halves(lanes) => pick(lanes, 16, x, y),
        Pattern::Words(lanes) => pick(lanes, 32, x, y),
    }
}

#[inline]
fn pick<const N: usize>(lanes: [u8; N], bits: usize, x: u64, y: u64) -> u64 {
    lanes.map(usize::from).into_iter().rev().fold(0, |result, lane| {
        let source = if lane < N { x } else { y };
        result << bits | (source >> (lane % N * bits)) & ((1 << bits) - 1)
    })
}

/// Three addresses as the low and high registers of a pair.
#[inline]
pub fn pack(addresses: [u32; 3]) -> [u32; 2] {
    (0..).zip(addresses).fold([0; 2], |pair, (index, address)| with_slot(pair, index, address))
}

/// Address 0, 1 or 2 of a pair.
#[inline]
pub fn slot([low, high]: [u32; 2], index: u8) -> u32 {
    PACKED_ADDRESS_MASK
        & match index {
            0 => low,
            1 => high,
            _ => low >> 21 | high >> 21 << 11,
        }
}

/// A pair with address 0, 1 or 2 replaced by the low 21 bits of `address`. The pair's top bit is kept.
#[inline]
pub(crate) fn with_slot([low, high]: [u32; 2], index: u8, address: u32) -> [u32; 2] {
    const MASK: u32 = PACKED_ADDRESS_MASK;
    let address = address & MASK;
    match index {
        0 => [low & !MASK | address, high],
        1 => [low, high & !MASK | address],
        _ => [low & MASK | address << 21, high & (MASK | 1 << 31) | address >> 11 << 21],
    }
}
