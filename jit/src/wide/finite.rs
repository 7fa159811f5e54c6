//! Cheaper forms of the operations that spend most of their instructions on overflows and NaNs.
//!
//! They only gather evidence of those. A pass that has found any gives up before it has overwritten an input, and is
//! run again by code that does not assume.

use super::arithmetic::UNORDERED;
use super::code::{Binary, Code, Instruction, Unary, Vector};
use super::shuffle::HALVES;
use crate::lanes::LaneOp;

/// The greatest finite half, doubled as an integer to drop its sign.
const GREATEST_DOUBLED: u16 = 0x7bff << 1;

#[derive(Default)]
pub(super) struct Evidence {
    /// Has a half above [`GREATEST_DOUBLED`] if anything has been found.
    greatest: Option<Vector>,
    /// Eight narrowed halves, which wait for eight more.
    unpaired: Option<Vector>,
}

impl Evidence {
    /// `op` on the lowest `lanes` of its operands, if it has a cheaper form. The result has no NaN.
    pub(super) fn lanes(&mut self, code: &mut Code, op: LaneOp, [x, y]: [Vector; 2], lanes: usize) -> Option<Vector> {
        Some(match op {
            LaneOp::Narrow => {
                let halves = code.unary(Unary::SinglesToHalves, x);
                let wanted = lowest(code, halves, lanes, HALVES / 2);
                match self.unpaired.take() {
                    None => self.unpaired = Some(wanted),
                    Some(earlier) => self.add_halves(code, earlier, wanted),
                }
                halves
            }
            LaneOp::Min | LaneOp::Max => {
                let has_nan = code.binary(UNORDERED, x, y);
                let has_nan = lowest(code, has_nan, 2 * lanes, HALVES);
                self.add(code, has_nan);
                let (pick, join) =
                    if op == LaneOp::Min { (Binary::Min, Binary::Or) } else { (Binary::Max, Binary::And) };
                code.extreme_of_numbers(pick, join, x, y)
            }
            // What it tests is an operand of the extreme before it.
            LaneOp::NanIf(_) => x,
            _ => return None,
        })
    }

    /// Gives up if there is any.
    pub(super) fn weigh(mut self, code: &mut Code) {
        self.unpaired.into_iter().for_each(|halves| self.add_halves(code, halves, halves));
        if let Some(greatest) = self.greatest {
            let limit = code.constant([GREATEST_DOUBLED; HALVES]);
            let excess = code.binary(Binary::ExcessOfHalves, greatest, limit);
            code.add(Instruction::GiveUpIf(excess));
        }
    }

    fn add_halves(&mut self, code: &mut Code, low: Vector, high: Vector) {
        let halves = code.binary(Binary::Join, low, high);
        let doubled = code.binary(Binary::AddHalves, halves, halves);
        self.add(code, doubled);
    }

    fn add(&mut self, code: &mut Code, found: Vector) {
        self.greatest = Some(self.greatest.map_or(found, |greatest| code.binary(Binary::MaxHalves, greatest, found)));
    }
}

/// Clears all but the lowest `wanted` of so many `halves`, since the rest may hold anything.
fn lowest(code: &mut Code, vector: Vector, wanted: usize, halves: usize) -> Vector {
    if wanted == halves {
        return vector;
    }
    let mask = code.constant(std::array::from_fn::<u16, HALVES, _>(|half| if half < wanted { u16::MAX } else { 0 }));
    code.binary(Binary::And, vector, mask)
}
