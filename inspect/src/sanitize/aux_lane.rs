//! Follows definedness through the auxiliary lane.
//!
//! Whatever can raise a floating-point flag consumes its operands, whether or not the result is kept. Moves, masks,
//! classification and conversions from integers cannot trap, and only pass undefined lanes on.

use ipujit_ir::{ARegs, AuxOp, AuxOperand, BitOp, Broadcast, Csr, FloatOp, FloatUnaryOp, Format, Shape};
use ipujit_tile::Fpu;

use super::Step;
use super::checker::Use;
use super::integer::{self, Known};
use super::main_lane::meaningful_bits;
use super::shadow::{Shadow, low_bytes};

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
            AuxOp::Float { op, shape, dst, x, broadcast, y } => {
                self.consume_broadcast(x, shape, broadcast);
                self.consume_lanes(y, if op == FloatOp::Clamp { Shape { lanes: 2, ..shape } } else { shape });
                self.define(dst);
            }
            AuxOp::FloatUnary { op: FloatUnaryOp::Class, shape, dst, x } => self.classify(shape, dst, x),
            AuxOp::FloatUnary { op: FloatUnaryOp::SymmetricUniform, shape, dst, x }
            | AuxOp::Convert { from: shape @ Shape { format: Format::I32 | Format::U32, .. }, dst, x, .. } => {
                self.map_lanes(shape.format, dst, x);
            }
            AuxOp::FloatUnary { shape, dst, x, .. } | AuxOp::Convert { from: shape, dst, x, .. } => {
                self.consume_lanes(x, shape);
                self.define(dst);
            }
            AuxOp::Pairwise { lanes, dst, x, .. } => {
                self.consume_lanes(x, Shape { format: Format::F16, lanes });
                self.define(dst);
            }
            AuxOp::Accumulate { term, shape, x, y } => self.accumulate(term, shape, x, y),
            AuxOp::Blend { shape, dst, x, y } => self.blend(shape, dst, x, y),
            AuxOp::ReadSums { dst } => {
                self.consume_sums(0..4);
                self.define(dst);
            }
            AuxOp::Shift { format, chain, dst, x } => self.shift(format, chain, dst, x),
            AuxOp::Drain { stage, dst } => self.drain(stage, dst),
            AuxOp::Interleave { phase, dst, x, y } => self.interleave(phase, dst, x, y),
            AuxOp::Matrix { step, dst, x, partials } => self.matrix(step, dst, x, partials),
            AuxOp::RandomMask { shape, dst, x, keep } => {
                self.checker.consume(&self.registers.a[keep.indices().start], 0x1_ffff, Use::Arithmetic);
                self.map_lanes(shape.format, dst, x);
            }
            AuxOp::GetCsr { dst, csr: Csr::TAS } => {
                let scale = self.registers.scale;
                self.registers.set_group(dst, |_| scale);
            }
            AuxOp::RandomBits { dst } | AuxOp::RandomGaussian { dst, .. } | AuxOp::GetCsr { dst, .. } => {
                self.define(dst)
            }
            AuxOp::PutCsr { csr, x } => self.put_aux_csr(csr, x.indices().start),
        }
    }

    #[inline]
    pub(super) fn define(&mut self, group: ARegs) {
        self.registers.set_group(group, |_| Shadow::DEFINED);
    }

    /// Checks the lanes of `group` that an operation of this shape reads.
    #[inline]
    pub(super) fn consume_lanes(&mut self, group: ARegs, shape: Shape) {
        let bytes = u32::from(shape.lanes * shape.format.bytes());
        for shadow in self.registers.a[group.indices()].iter().take(bytes.div_ceil(4) as usize) {
            self.checker.consume(shadow, low_bytes(bytes), Use::Arithmetic);
        }
    }

    #[inline]
    fn consume_broadcast(&mut self, x: ARegs, shape: Shape, broadcast: Option<Broadcast>) {
        match broadcast {
            None => self.consume_lanes(x, shape),
            Some(Broadcast::Low) => self.consume_lanes(x, Shape { lanes: 1, ..shape }),
            Some(Broadcast::High) => {
                self.checker.consume(&self.registers.a[x.indices().start], 0xffff_0000, Use::Arithmetic);
            }
        }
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

    /// Each lane of `dst` is undefined if any of that lane of `x` is.
    fn map_lanes(&mut self, format: Format, dst: ARegs, x: ARegs) {
        let words = self.registers.pair(x);
        let per_word = usize::from(4 / format.bytes());
        self.registers.set_group(dst, |position| {
            let lanes = [0, 1, 2, 3].map(|byte| lane(&words[position], format, byte * per_word / 4));
            Shadow::gather(|byte| (&lanes[byte], byte))
        });
    }

    fn classify(&mut self, shape: Shape, dst: ARegs, x: ARegs) {
        let words = self.registers.pair(x);
        let per_word = usize::from(4 / shape.format.bytes());
        let codes = [0, 1, 2, 3].map(|index| match index < usize::from(shape.lanes) {
            true => lane(&words[index / per_word], shape.format, index % per_word),
            false => Shadow::DEFINED,
        });
        self.registers.set_group(dst, |_| Shadow::gather(|byte| (&codes[byte], byte)));
    }

    fn put_aux_csr(&mut self, csr: Csr, index: usize) {
        let shadow = self.registers.a[index];
        if csr == Csr::TAS {
            self.registers.scale = shadow;
            return;
        }
        self.checker.consume(&shadow, meaningful_bits(csr), Use::Control);
        if csr == Csr::FP_CLR && self.core.context.a[index] & Fpu::ZERO_ACCUMULATORS != 0 {
            (self.registers.sums, self.registers.staged) = ([Shadow::DEFINED; 16], [Shadow::DEFINED; 16]);
        }
    }
}

/// A value that is wholly undefined if any of lane `index` of `word` is.
fn lane(word: &Shadow, format: Format, index: usize) -> Shadow {
    let bytes = u32::from(format.bytes());
    word.spread(low_bytes(bytes) << (8 * bytes * index as u32))
}
