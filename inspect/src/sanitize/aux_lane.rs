//! Follows definedness through the auxiliary lane.
//!
//! Whatever can raise a floating-point flag reports its operands, and its result is followed only to see whether
//! it is dropped. Moves, masks,
//! classification and conversions from integers cannot trap, and only pass undefined lanes on. So does
//! arithmetic, once the program has itself switched the traps off.

use arrayvec::ArrayVec;
use ipujit_ir::{ARegs, AuxOp, AuxOperand, BitOp, Broadcast, FloatOp, FloatUnaryOp, Format, PairwiseOp, Shape};
use ipujit_tile::aux_lane::dataflow;

use super::Step;
use super::checker::Use;
use super::integer::{self, Known};
use super::shadow::{Shadow, low_bytes};

/// The shadows of the lanes of a vector.
pub(super) type Lanes = ArrayVec<Shadow, 8>;

impl Step<'_, '_> {
    #[inline]
    pub(super) fn aux_lane(&mut self, op: &AuxOp) {
        match *op {
            AuxOp::Nop => {}
            AuxOp::Bits { op, dst, x, y } => self.bits(op, dst, x, y),
            AuxOp::Permute { pattern, dst, x, y } => {
                let ([x0, x1], [y0, y1]) = (self.registers.pair(x), self.registers.pair(y));
                self.registers.set_group(dst, |index| integer::permute(pattern, [&x0, &x1, &y0, &y1], index));
            }
            AuxOp::Float { op, shape, dst, x, broadcast, y } => self.float(op, shape, dst, (x, broadcast), y),
            AuxOp::FloatUnary { op: FloatUnaryOp::Class, shape, dst, x } => {
                let mut codes = self.lanes(x, shape);
                codes.extend(std::iter::repeat_n(Shadow::DEFINED, 4 - codes.len()));
                self.write_lanes(dst, Format::F8, &codes);
            }
            AuxOp::FloatUnary { op: FloatUnaryOp::SymmetricUniform, shape, dst, x }
            | AuxOp::Convert { from: shape @ Shape { format: Format::I32 | Format::U32, .. }, dst, x, .. } => {
                self.write_lanes(dst, shape.format, &self.lanes(x, shape));
            }
            AuxOp::FloatUnary { shape, dst, x, .. } => self.unary(shape, 1, shape.format, dst, x),
            AuxOp::Convert { from, to, dst, x } => self.unary(from, 1, to, dst, x),
            AuxOp::Pairwise { op, lanes, dst, x } => {
                let to = if op == PairwiseOp::Sum { Format::F32 } else { Format::F16 };
                self.unary(Shape { format: Format::F16, lanes }, 2, to, dst, x);
            }
            AuxOp::Accumulate { term, shape, x, y } => {
                dataflow::accumulate(&mut self.accumulators(), term, shape, x, y)
            }
            AuxOp::Blend { shape, dst, x, y } => dataflow::blend(&mut self.accumulators(), shape.format, dst, x, y),
            AuxOp::ReadSums { dst } => dataflow::read_sums(&mut self.accumulators(), dst),
            AuxOp::Shift { format, chain, dst, x } => {
                dataflow::shift_through(&mut self.accumulators(), format, chain, dst, x)
            }
            AuxOp::Drain { stage, dst } => dataflow::drain(&mut self.accumulators(), stage, dst),
            AuxOp::Interleave { phase, dst, x, y } => dataflow::interleave(&mut self.accumulators(), phase, dst, x, y),
            AuxOp::Matrix { step, dst, x, partials } => self.matrix(step, dst, x, partials),
            AuxOp::RandomMask { shape, dst, x, keep } => {
                self.checker.consume(&self.registers.a[keep.indices().start], 0x1_ffff, Use::Arithmetic);
                self.write_lanes(dst, shape.format, &self.lanes(x, shape));
            }
            AuxOp::RandomBits { dst } | AuxOp::RandomGaussian { dst, .. } => self.define(dst),
            AuxOp::GetCsr { dst, csr } => {
                let shadow = self.control_register(csr);
                self.registers.set_group(dst, |_| shadow);
            }
            AuxOp::PutCsr { csr, x } => {
                let index = x.indices().start;
                self.put_csr(csr, self.core.context.a[index], self.registers.a[index]);
            }
        }
    }

    pub(super) fn define(&mut self, group: ARegs) {
        self.registers.set_group(group, |_| Shadow::DEFINED);
    }

    /// The shadow of a lane that arithmetic computes from `operands`, which are lanes too.
    pub(super) fn compute<'o>(&mut self, operands: impl IntoIterator<Item = &'o Shadow>) -> Shadow {
        let mut result = Shadow::DEFINED;
        for operand in operands.into_iter().filter(|operand| operand.undefined != 0) {
            let is_raced = operand.bits_from(|source| source.race().is_some()) != 0;
            let passed = if operand.unreported() == 0 || self.registers.are_traps_off && !is_raced {
                operand.spread(u32::MAX)
            } else if is_raced || self.core.context.fpu.mode.traps() != 0 {
                self.checker.consume(operand, u32::MAX, Use::Arithmetic);
                Shadow::DEFINED
            } else {
                self.checker.compute_with(operand)
            };
            result = result.or(passed);
        }
        result
    }

    /// The lanes of `group`, each wholly undefined if any of its bits is. A short group is repeated.
    pub(super) fn lanes(&self, group: ARegs, shape: Shape) -> Lanes {
        let (words, bytes) = (&self.registers.a[group.indices()], u32::from(shape.format.bytes()));
        let lane = |offset: u32| words[offset as usize / 4 % words.len()].spread(low_bytes(bytes) << (offset % 4 * 8));
        (0..u32::from(shape.lanes)).map(|index| lane(index * bytes)).collect()
    }

    /// Fills `dst` with lanes that are each wholly defined or wholly undefined, repeating them if need be.
    pub(super) fn write_lanes(&mut self, dst: ARegs, format: Format, lanes: &[Shadow]) {
        if lanes.iter().all(|lane| lane.undefined == 0) {
            return self.define(dst);
        }
        let lane_of = |offset: usize| &lanes[offset / usize::from(format.bytes()) % lanes.len()];
        self.registers.set_group(dst, |word| Shadow::gather(|byte| (lane_of(4 * word + byte), byte)));
    }

    fn float(&mut self, op: FloatOp, shape: Shape, dst: ARegs, (x, broadcast): (ARegs, Option<Broadcast>), y: ARegs) {
        let xs = self.lanes(x, Shape { lanes: shape.lanes.max(2), ..shape });
        let ys = self.lanes(y, if op == FloatOp::Clamp { Shape { lanes: 2, ..shape } } else { shape });
        let lane = |index: usize| {
            let x = &xs[broadcast.map_or(index, |half| usize::from(half == Broadcast::High))];
            self.compute(std::iter::once(x).chain(if op == FloatOp::Clamp { &ys[..] } else { &ys[index..=index] }))
        };
        let results: Lanes = (0..shape.lanes.into()).map(lane).collect();
        self.write_lanes(dst, shape.format, &results);
    }

    /// Each lane of the result is computed from `group` neighbouring lanes of `x`.
    fn unary(&mut self, from: Shape, group: usize, to: Format, dst: ARegs, x: ARegs) {
        let results: Lanes = self.lanes(x, from).chunks(group).map(|lanes| self.compute(lanes)).collect();
        self.write_lanes(dst, to, &results);
    }

    fn bits(&mut self, op: BitOp, dst: ARegs, x: ARegs, y: AuxOperand) {
        let op = integer::from_bit_op(op);
        let known = |group: ARegs, position: usize| {
            let index = group.indices().start + position;
            Known { value: self.core.context.a[index], shadow: &self.registers.a[index] }
        };
        let word = |position| match y {
            AuxOperand::Registers(y) if y == x && integer::cancels(op) => Shadow::DEFINED,
            AuxOperand::Registers(y) => integer::binary(op, known(x, position), known(y, position)),
            AuxOperand::Constant(y) => integer::binary(op, known(x, position), Known::constant(y)),
        };
        let result = [word(0), if dst.count > 1 { word(1) } else { Shadow::DEFINED }];
        self.registers.set_group(dst, |position| result[position]);
    }
}
