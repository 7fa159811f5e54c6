//! Integer operations: on addresses and counts they are worked out, and on data they are left to lanes.

use ipujit_ir::{IntOp, MReg, MainOp, Operand};
use ipujit_tile::number;

use super::{Outcome, Tracer};
use crate::plan::registers::{Content, Origin, Packed};
use crate::plan::{Linear, Obstacle, Test};

impl Tracer<'_> {
    /// Follows `op`, and says whether lanes must compute it.
    pub(super) fn integer(&mut self, op: &MainOp) -> Outcome<bool> {
        let effects = op.effects();
        let is_data = |register: MReg| matches!(self.registers.plain[register.index()], Content::Data(_));
        let on_data = matches!(op, MainOp::FromAux { .. }) || effects.reads.main_registers().any(is_data);
        let (dst, value) = match *op {
            MainOp::IntUnary { .. } if on_data => return Err(Obstacle::Instruction(self.index)),
            MainOp::Int { dst, .. }
            | MainOp::Permute { dst, .. }
            | MainOp::MoveIf { dst, .. }
            | MainOp::FromAux { dst, .. }
                if on_data =>
            {
                effects.reads.main_registers().try_for_each(|register| self.use_as_data(register))?;
                self.registers.write(dst, Content::Data(Origin::Computed));
                return Ok(true);
            }
            MainOp::Int { op: op @ (IntOp::Add | IntOp::Sub), dst, x: Operand::Register(x), y }
                if x == dst && self.registers.packed[dst.index() / 2].is_some() =>
            {
                let distance = self.number(y)?;
                self.move_packed(dst, if op == IntOp::Add { distance } else { distance.wrapping_neg() });
                return Ok(false);
            }
            MainOp::Int {
                op: op @ (IntOp::Equal | IntOp::NotEqual | IntOp::LessSigned | IntOp::LessUnsigned),
                dst,
                x,
                y,
            } => {
                let content = self.compare(op, self.linear(x)?, self.linear(y)?);
                self.registers.write(dst, content);
                return Ok(false);
            }
            MainOp::Int { op, dst, x, y } => (dst, self.binary(op, dst, x, y)?),
            MainOp::IntUnary { op, dst, x } => (dst, Linear::constant(number::int_unary(op, self.register(x)?))),
            MainOp::Permute { pattern, dst, x, y } => {
                let permuted = number::permute(pattern, self.register(x)?.into(), self.register(y)?.into());
                (dst, Linear::constant(permuted as u32))
            }
            MainOp::MoveIf { dst, test, x } => {
                let source = if self.register(test)? != 0 { x } else { dst };
                (dst, self.linear(Operand::Register(source))?)
            }
            MainOp::Pack { dst, addresses } => {
                let [first, second, third] = addresses.map(|address| self.linear(Operand::Register(address)));
                self.registers.pack(dst, Packed { slots: [first?, second?, third?], keeps_top_bit: false });
                return Ok(false);
            }
            // Control is followed elsewhere, and anything else is an obstacle already.
            _ => return Ok(false),
        };
        self.registers.write(dst, Content::Linear(value));
        Ok(false)
    }

    pub(super) fn register(&mut self, register: MReg) -> Outcome<u32> {
        self.number(Operand::Register(register))
    }

    fn compare(&mut self, op: IntOp, mut x: Linear, mut y: Linear) -> Content {
        // An inner loop's pointer and its end may both move, and still meet on the same inner trip.
        if let (IntOp::Equal | IntOp::NotEqual, Some(distance)) = (op, x.plus_times(&y, u32::MAX)) {
            (x, y) = (distance, Linear::constant(0));
        }
        if !self.registers.is_fixed(&x) || !self.registers.is_fixed(&y) {
            return Content::Test(Box::new(Test { op, x, y, holds: true }));
        }
        let [x, y] = [x, y].map(|operand| operand.pin(self.context, self.guards));
        Content::Linear(Linear::constant(number::int(op, x, y)))
    }

    fn binary(&mut self, op: IntOp, dst: MReg, x: Operand, y: Operand) -> Outcome<Linear> {
        let (left, right) = (self.linear(x)?, self.linear(y)?);
        let zero = Linear::constant(0);
        let result = match op {
            // A step of a pointer. As a number, it keeps the accesses before and after it in one stream.
            IntOp::Add | IntOp::Sub
                if x == Operand::Register(dst)
                    && !self.registers.is_fixed(&left)
                    && self.registers.is_fixed(&right) =>
            {
                let step = self.number(y)?;
                Some(left.plus(if op == IntOp::Add { step } else { step.wrapping_neg() }))
            }
            IntOp::Add => left.plus_times(&right, 1),
            IntOp::Sub => left.plus_times(&right, u32::MAX),
            // A test of alignment gives the same on every trip, though the pointer moves.
            IntOp::And if let Some(mask) = right.as_constant() => {
                let low_bits = u32::MAX.unbounded_shr(mask.leading_zeros());
                Some(Linear::constant(left.pin_bits(low_bits, self.context, self.guards) & mask))
            }
            IntOp::Or if right == zero => Some(left),
            IntOp::Or if left == zero => Some(right),
            IntOp::Mul if self.registers.is_fixed(&right) => zero.plus_times(&left, self.number(y)?),
            IntOp::Mul => zero.plus_times(&right, self.number(x)?),
            IntOp::ShiftLeft => zero.plus_times(&left, number::int(op, 1, self.number(y)?)),
            _ => Some(Linear::constant(number::int(op, self.number(x)?, self.number(y)?))),
        };
        result.ok_or(Obstacle::Irregular)
    }

    /// An addition to a register of a packed pair moves the address in its low bits, as long as nothing carries.
    fn move_packed(&mut self, register: MReg, distance: u32) {
        let packed = self.registers.packed[register.index() / 2].as_mut().expect("the caller has looked");
        let slot = &mut packed.slots[register.index() % 2];
        self.uncarried.extend([slot.clone(), slot.plus(distance)]);
        *slot = slot.plus(distance);
    }
}
