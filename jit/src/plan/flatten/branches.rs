//! Branches: those within a trip become guards, and those that could end the loop become bounds.

use ipujit_ir::{Condition, IntOp, MReg, Operand};

use super::{Outcome, Tracer};
use crate::plan::registers::Content;
use crate::plan::{Linear, Obstacle, Test};

impl Tracer<'_> {
    /// Makes a branch go the way that keeps the loop going, which is to be taken or not.
    pub(super) fn stay(&mut self, when: Condition, is_taken: bool) -> Outcome {
        let (register, op, holds) = match when {
            Condition::Zero(register) => (register, IntOp::NotEqual, !is_taken),
            Condition::NonZero(register) => (register, IntOp::NotEqual, is_taken),
            Condition::Negative(register) => (register, IntOp::LessSigned, is_taken),
            Condition::NonNegative(register) => (register, IntOp::LessSigned, !is_taken),
            Condition::Always | Condition::CountDown(_) => return self.expect(when, is_taken),
        };
        match self.registers.plain[register.index()].clone() {
            Content::Test(test) if op == IntOp::NotEqual => {
                self.tests.push(Test { holds, ..*test });
                self.registers.write(register, Content::Linear(Linear::constant(holds.into())));
            }
            Content::Linear(x) if !self.registers.is_fixed(&x) => {
                self.tests.push(Test { op, x, y: Linear::constant(0), holds })
            }
            _ => self.expect(when, is_taken)?,
        }
        Ok(())
    }

    fn expect(&mut self, when: Condition, is_taken: bool) -> Outcome {
        if self.holds(when)? == is_taken { Ok(()) } else { Err(Obstacle::Leaves(self.index)) }
    }

    pub(super) fn holds(&mut self, when: Condition) -> Outcome<bool> {
        let mut value = |register| self.number(Operand::Register(register)).map(|value| value as i32);
        Ok(match when {
            Condition::Always => true,
            Condition::Zero(register) => value(register)? == 0,
            Condition::NonZero(register) => value(register)? != 0,
            Condition::Negative(register) => value(register)? < 0,
            Condition::NonNegative(register) => value(register)? >= 0,
            Condition::CountDown(counter) => {
                let count = value(counter)? as u32;
                self.registers.write(counter, Content::Linear(Linear::constant(count.saturating_sub(1))));
                count != 0
            }
        })
    }

    pub(super) fn count_down(&mut self, counter: MReg) -> Outcome {
        let count = self.linear(Operand::Register(counter))?;
        self.registers.write(counter, Content::Linear(count.plus(u32::MAX)));
        Ok(())
    }
}
