//! A dataflow graph of single lanes.

use arrayvec::ArrayVec;
use ipujit_ir::BitOp;
use rustc_hash::FxHashMap;

use super::op::LaneOp;

/// A back end's name for a pointer or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Handle(pub(crate) u32);

impl Handle {
    /// Points at the tile's weights.
    pub(crate) const WEIGHTS: Self = Self(u32::MAX - 1);
}

/// A read of host memory that has been checked, but is emitted only when its value is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    pub(crate) pointer: Handle,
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
    Held { vector: Handle, lane: u8 },
    Loaded { load: Load, lane: u8 },
    Computed { node: usize, lane: u8 },
}

/// A register's worth of halves, low first.
pub(crate) type Word = [Half; 2];

/// Those of one node.
type Operands = ArrayVec<Word, 8>;

pub(crate) const fn constant(bits: u32) -> Word {
    [Half::Constant(bits as u16), Half::Constant((bits >> 16) as u16)]
}

pub(super) const ZERO: Word = constant(0);

/// The node of which `word` is the whole result, if there is one.
pub(super) fn whole_result(word: Word) -> Option<usize> {
    let [Half::Computed { node, lane: 0 }, Half::Computed { node: high, lane: 1 }] = word else { return None };
    (node == high).then_some(node)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) op: LaneOp,
    pub(crate) x: Word,
    pub(crate) y: Word,
}

/// One step in the lowering of one bundle. Its lanes may share a host vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    bundle: usize,
    number: usize,
}

/// Nodes in the order in which they were made, so that each follows its operands.
#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<(Node, Step)>,
    known: FxHashMap<Node, usize>,
    /// The inputs of dot products. Such a node has the position of its own in `x`, and its phase and unit in `y`.
    dot_inputs: Vec<Operands>,
    step: Step,
}

/// For each node, how it is used.
pub(crate) struct Uses {
    pub(crate) needed: Vec<bool>,
    /// Whether anything can see its bits, and not merely its value.
    pub(crate) observed: Vec<bool>,
}

impl Graph {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn op(&self, node: usize) -> LaneOp {
        self.nodes[node].0.op
    }

    pub(crate) fn operands(&self, node: usize) -> Operands {
        match self.nodes[node].0 {
            Node { op: LaneOp::Dot { .. }, x: [Half::Constant(position), _], .. } => {
                self.dot_inputs[usize::from(position)].clone()
            }
            Node { x, y, .. } => [x, y].into_iter().collect(),
        }
    }

    /// The phase and the unit of a dot product.
    pub(crate) fn weights(&self, node: usize) -> (u16, u16) {
        let [Half::Constant(phase), Half::Constant(unit)] = self.nodes[node].0.y else {
            unreachable!("it is a dot product")
        };
        (phase, unit)
    }

    /// What it takes to compute `roots`. With `all`, every node is needed, as when any can raise a flag.
    pub(crate) fn uses(&self, roots: impl Iterator<Item = Half>, all: bool, lazy_nans: bool) -> Uses {
        let node_of = |half| if let Half::Computed { node, .. } = half { Some(node) } else { None };
        let (mut needed, mut observed) = (vec![all; self.len()], vec![!lazy_nans; self.len()]);
        for node in roots.filter_map(node_of) {
            (needed[node], observed[node]) = (true, true);
        }
        for node in (0..self.len()).rev() {
            for word in if needed[node] { self.operands(node) } else { ArrayVec::new() } {
                for operand in word.into_iter().filter_map(node_of) {
                    needed[operand] = true;
                    observed[operand] |= self.op(node).sees_bits() || whole_result(word).is_none();
                }
            }
        }
        Uses { needed, observed }
    }

    /// The dot product of `inputs` with the weights of each of `units` in `phase`.
    pub(super) fn dots(&mut self, inputs: &[Word], phase: u8, units: std::ops::Range<usize>) -> Vec<Word> {
        if self.dot_inputs.last().is_none_or(|last| last[..] != *inputs) {
            self.dot_inputs.push(inputs.iter().copied().collect());
        }
        let position = u16::try_from(self.dot_inputs.len() - 1).expect("a plan's length is bounded");
        let weights = |unit| [phase.into(), unit as u16].map(Half::Constant);
        units
            .map(|unit| self.apply(LaneOp::Dot { terms: inputs.len() as u8 }, constant(position.into()), weights(unit)))
            .collect()
    }

    /// Starts on a bundle. Lanes are packed together only if they are made under the same `id`.
    pub(crate) fn begin_bundle(&mut self, id: usize) {
        self.step = Step { bundle: id, number: 0 };
    }

    pub(super) fn map(&mut self, op: LaneOp, x: &[Word]) -> Vec<Word> {
        self.zip(op, x, &[ZERO])
    }

    /// Applies `op` to each lane of `x`, and to the lanes of `y` repeated as often as needed.
    pub(super) fn zip(&mut self, op: LaneOp, x: &[Word], y: &[Word]) -> Vec<Word> {
        self.step.number += 1;
        x.iter().zip(y.iter().cycle()).map(|(&x, &y)| self.apply(op, x, y)).collect()
    }

    fn widens_a_result(&self, node: usize) -> bool {
        matches!(self.nodes[node].0, Node { op: LaneOp::Widen, x: [Half::Computed { node, .. }, _], .. } if self.op(node) == LaneOp::Narrow)
    }

    pub(crate) fn apply(&mut self, op: LaneOp, x: Word, y: Word) -> Word {
        let node = Node { op, x, y };
        match (node.op, node.x, node.y) {
            (LaneOp::Bits(BitOp::Or), moved, ZERO) | (LaneOp::Bits(BitOp::Or), ZERO, moved) => return moved,
            (LaneOp::Widen | LaneOp::Finite, ZERO, _) => return ZERO,
            (LaneOp::Widen, [Half::Computed { node, .. }, _], _) if self.nodes[node].0.op == LaneOp::Restore => {
                return self.nodes[node].0.x;
            }
            // Narrowing never gives an infinity.
            (LaneOp::Finite, x, _) if whole_result(x).is_some_and(|node| self.widens_a_result(node)) => return x,
            (LaneOp::Flush, x, _) if whole_result(x).is_some_and(|node| self.nodes[node].0.op.is_extreme()) => {
                return x;
            }
            _ => {}
        }
        let id = *self.known.entry(node).or_insert_with(|| {
            self.nodes.push((node, self.step));
            self.nodes.len() - 1
        });
        [0, u8::from(!node.op.gives_half())].map(|lane| Half::Computed { node: id, lane })
    }
}
