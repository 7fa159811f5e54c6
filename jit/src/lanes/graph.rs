//! A dataflow graph of single lanes.

use std::collections::HashMap;

use cranelift_codegen::ir::Value;
use ipujit_ir::{BitOp, FloatUnaryOp, Relation, Rounding};

/// A read of host memory that has been checked, but is emitted only when its value is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    pub(crate) pointer: Value,
    pub(crate) offset: i32,
    pub(crate) width: u8,
}

impl Load {
    /// Word `index` of what is loaded. A single half is repeated to fill it.
    pub(crate) fn word(self, index: usize) -> Word {
        [0, 1].map(|half| Half::Loaded { load: self, lane: (2 * index as u8 + half) % (self.width / 2) })
    }
}

/// Where sixteen bits come from. Lanes count halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Half {
    Constant(u16),
    Held { vector: Value, lane: u8 },
    Loaded { load: Load, lane: u8 },
    Computed { node: usize, lane: u8 },
}

/// A register's worth of halves, low first.
pub(crate) type Word = [Half; 2];

pub(super) const fn constant(bits: u32) -> Word {
    [Half::Constant(bits as u16), Half::Constant((bits >> 16) as u16)]
}

pub(super) const ZERO: Word = constant(0);

/// The node of which `word` is the whole result, if there is one.
pub(super) fn whole_result(word: Word) -> Option<usize> {
    let [Half::Computed { node, lane: 0 }, Half::Computed { node: high, lane: 1 }] = word else { return None };
    (node == high).then_some(node)
}

/// What one lane does. Operands and results are f32 unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum LaneOp {
    /// From the f16 in the low half.
    Widen,
    /// To an f16 in the low half, under the tile's rules for overflow.
    Narrow,
    /// To one of the two nearest values that an f16 can have, by the random word `y`. It may overflow.
    Dither,
    /// To an f16 in the low half, of a value that was one, infinities included.
    Restore,
    /// A function from the f16 in the low half to another.
    LookUp(FloatUnaryOp),
    /// The operand, or zero if it is subnormal.
    Flush,
    /// The operand, or NaN if it is infinite.
    Finite,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Min,
    Max,
    Round(Rounding),
    Compare(Relation),
    FromSigned,
    FromUnsigned,
    Bits(BitOp),
}

impl LaneOp {
    pub(super) fn gives_half(self) -> bool {
        matches!(self, Self::Narrow | Self::Restore | Self::LookUp(_))
    }

    pub(super) fn takes_half(self) -> bool {
        matches!(self, Self::Widen | Self::LookUp(_))
    }

    fn is_extreme(self) -> bool {
        matches!(self, Self::Min | Self::Max)
    }

    /// Whether the result can show which NaN an operand was.
    pub(super) fn sees_bits(self) -> bool {
        self.takes_half() || matches!(self, Self::FromSigned | Self::FromUnsigned | Self::Bits(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) op: LaneOp,
    pub(super) x: Word,
    pub(super) y: Word,
}

/// One step in the lowering of one bundle. Its lanes, from any trip, may share a host vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Site {
    bundle: usize,
    step: usize,
}

/// Nodes in the order in which they were made, so that each follows its operands.
#[derive(Default)]
pub(crate) struct Graph {
    pub(super) nodes: Vec<(Node, Site)>,
    known: HashMap<Node, usize>,
    site: Site,
}

impl Graph {
    /// Starts on a bundle. Lanes are packed together only if they are made under the same `id`.
    pub(crate) fn begin_bundle(&mut self, id: usize) {
        self.site = Site { bundle: id, step: 0 };
    }

    pub(super) fn map(&mut self, op: LaneOp, x: &[Word]) -> Vec<Word> {
        self.zip(op, x, &[ZERO])
    }

    /// Applies `op` to each lane of `x`, and to the lanes of `y` repeated as often as needed.
    pub(super) fn zip(&mut self, op: LaneOp, x: &[Word], y: &[Word]) -> Vec<Word> {
        self.site.step += 1;
        x.iter().zip(y.iter().cycle()).map(|(&x, &y)| self.add(Node { op, x, y })).collect()
    }

    fn add(&mut self, node: Node) -> Word {
        match (node.op, node.x, node.y) {
            (LaneOp::Bits(BitOp::Or), moved, ZERO) | (LaneOp::Bits(BitOp::Or), ZERO, moved) => return moved,
            (LaneOp::Widen | LaneOp::Finite, ZERO, _) => return ZERO,
            (LaneOp::Widen, [Half::Computed { node, .. }, _], _) if self.nodes[node].0.op == LaneOp::Restore => {
                return self.nodes[node].0.x;
            }
            (LaneOp::Flush, x, _) if whole_result(x).is_some_and(|node| self.nodes[node].0.op.is_extreme()) => {
                return x;
            }
            _ => {}
        }
        let id = *self.known.entry(node).or_insert_with(|| {
            self.nodes.push((node, self.site));
            self.nodes.len() - 1
        });
        [0, u8::from(!node.op.gives_half())].map(|lane| Half::Computed { node: id, lane })
    }
}
