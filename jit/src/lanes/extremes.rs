//! Minima and maxima, with the tile's rules for NaNs: a quiet one gives way, and a signalling one does not.

use ipujit_ir::{FloatOp, Format};

use super::graph::{Half, Word};
use super::lower::Lowering;
use super::op::{LaneOp, NanTest};

/// One operand's lanes.
pub(super) struct Operand {
    /// As f32.
    pub(super) values: Vec<Word>,
    /// As they were in their registers, which tells the two kinds of NaN apart.
    pub(super) bits: Vec<Word>,
}

impl Lowering<'_> {
    /// `op` is `Min`, `Max`, `AbsMax` or `Clamp`.
    pub(super) fn choose(&mut self, op: FloatOp, format: Format, operands: [Operand; 2]) -> Vec<Word> {
        let [x, y] = operands.map(|Operand { mut values, bits }| {
            if format == Format::F32 {
                values = self.graph.map(LaneOp::Flush, &values);
            }
            Operand { values: if op == FloatOp::AbsMax { self.magnitude(&values) } else { values }, bits }
        });
        if op != FloatOp::Clamp {
            let chosen =
                self.graph.zip(if op == FloatOp::Min { LaneOp::Min } else { LaneOp::Max }, &x.values, &y.values);
            let chosen = self.unless_signalling(format, chosen, &x.bits);
            return self.unless_signalling(format, chosen, &y.bits);
        }
        let mut result = x.values.clone();
        for (limit, op) in [LaneOp::Max, LaneOp::Min].into_iter().enumerate() {
            result = self.graph.zip(op, &result, &y.values[limit..=limit]);
            result = self.unless_signalling(format, result, &y.bits[limit..=limit]);
        }
        self.graph.zip(LaneOp::NanIf(NanTest::Any), &result, &x.values)
    }

    fn unless_signalling(&mut self, format: Format, chosen: Vec<Word>, bits: &[Word]) -> Vec<Word> {
        let is_quiet = |word: &Word| match (format, *word) {
            (Format::F16, [Half::Computed { node, .. }, _]) => {
                matches!(self.graph.op(node), LaneOp::Narrow | LaneOp::Restore)
            }
            (Format::F16, [Half::Constant(top), _]) => top & 0x7c00 != 0x7c00,
            (Format::F32, [_, Half::Constant(top)]) => top & 0x7f80 != 0x7f80,
            _ => super::graph::whole_result(*word).is_some_and(|node| self.graph.op(node).makes_nans()),
        };
        if bits.iter().all(is_quiet) {
            return chosen;
        }
        let test = if format == Format::F16 { NanTest::SignallingHalf } else { NanTest::SignallingSingle };
        self.graph.zip(LaneOp::NanIf(test), &chosen, bits)
    }
}
