//! Operations that are made of integer lanes, which only the wide back end has.

use ipujit_ir::IntOp::{self, *};

use super::graph::{Graph, Word, constant};
use super::op::LaneOp;

/// An operand: a lane, or the same number in all.
pub(super) trait Term: Copy {
    fn word(self) -> Word;
}

impl Term for Word {
    fn word(self) -> Word {
        self
    }
}

impl Term for i32 {
    fn word(self) -> Word {
        constant(self as u32)
    }
}

impl Graph {
    pub(super) fn int(&mut self, op: IntOp, x: impl Term, y: impl Term) -> Word {
        self.apply(LaneOp::Int(op), x.word(), y.word())
    }

    /// `x` with each step applied in turn.
    pub(super) fn chain<const N: usize>(&mut self, x: Word, steps: [(IntOp, i32); N]) -> Word {
        steps.into_iter().fold(x, |x, (op, y)| self.int(op, x, y))
    }

    /// `x` where `test` is one, and `y` where it is zero.
    pub(super) fn select(&mut self, test: Word, x: impl Term, y: impl Term) -> Word {
        let mask = self.int(Sub, 0, test);
        let (taken, kept) = (self.int(And, x, mask), self.int(AndNot, y, mask));
        self.int(Or, taken, kept)
    }

    /// The word whose bytes `lanes` picks from the two `sources`. Bytes that move alike move together.
    pub(crate) fn pick_bytes(&mut self, lanes: [u8; 4], sources: [Word; 2]) -> Word {
        let mut moves = std::collections::BTreeMap::<(usize, i32), i32>::new();
        for (to, from) in (0..).zip(lanes) {
            *moves.entry((usize::from(from / 4), 8 * (to - i32::from(from % 4)))).or_default() |= 0xff << (8 * to);
        }
        let mut result = None;
        for ((source, bits), mask) in moves {
            let moved = match bits {
                0 => sources[source],
                1.. => self.int(ShiftLeft, sources[source], bits),
                _ => self.int(ShiftRight, sources[source], -bits),
            };
            let part = self.int(And, moved, mask);
            result = Some(result.map_or(part, |result: Word| self.int(Or, result, part)));
        }
        result.expect("a word has bytes")
    }

    /// The sum of the twelve five-bit fields at the bottom of a 64-bit integer.
    pub(super) fn sum_of_fields(&mut self, [low, high]: [Word; 2]) -> Word {
        const EVERY_OTHER: i32 = 31 | 31 << 10 | 31 << 20;
        let (spilt, shifted) = (self.int(ShiftRight, low, 30), self.int(ShiftLeft, high, 2));
        let sixes = [low, self.int(Or, spilt, shifted)].map(|six| {
            let (even, odd) = (self.int(And, six, EVERY_OTHER), self.chain(six, [(ShiftRight, 5), (And, EVERY_OTHER)]));
            self.int(Add, even, odd)
        });
        // The product gathers the three sums in the place of the highest.
        let threes = self.int(Add, sixes[0], sixes[1]);
        self.chain(threes, [(Mul, 1 | 1 << 10 | 1 << 20), (ShiftRight, 20), (And, 0x3ff)])
    }
}
