//! Blocks, and the branches between them.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::{Condition, MReg, MainOp, Mode, Operand};
use ipujit_tile::timing::SUPERVISOR_TAKEN_BRANCH_STALLS;

use super::Translator;
use super::state::{Cost, State};
use super::transaction::Step;
use crate::emitter::CHECKED;
use crate::runtime::{Exit, Frame};
use crate::target::Treatment;

/// A computed branch tries this many return addresses before it asks the interpreter.
const GUESSED_RETURNS: usize = 8;

impl Translator<'_> {
    /// Compiles from `leader` to the next one, through any branches that are not taken.
    pub(super) fn block(&mut self, leader: usize) {
        let fuel = self.emit.enter(self.blocks[&leader])[0];
        let mut state = State::new(&self.emit, fuel);
        if let Some(counted) = self.count_down_at(leader) {
            return self.count_down(state, counted);
        }
        let mut steps = Vec::new();
        for index in leader.. {
            let is_ours =
                index == leader || (self.region.members.contains(&index) && !self.blocks.contains_key(&index));
            if !is_ours {
                self.run(&mut state, &steps);
                return self.go_on(state, index);
            }
            if self.target.treatment(index) == Treatment::Interpret {
                self.run(&mut state, &steps);
                return self.leave(state, index, Exit::Interpret);
            }
            let op = self.target.bundle(index).main_op();
            if let MainOp::Branch { target: Operand::Register(register), .. } = *op {
                self.run(&mut state, &steps);
                return self.computed_branch(state, index, register);
            }
            steps.push(Step { index, proofs: [None; 3], is_counted: false });
            if op.is_control() {
                self.run(&mut state, &std::mem::take(&mut steps));
                match self.transfer(state, index, op) {
                    Some(not_taken) => state = not_taken,
                    None => return,
                }
            }
        }
    }

    /// Ends the control operation `op`, and returns the state in which it falls through, if it can.
    fn transfer(&mut self, mut state: State, index: usize, op: &MainOp) -> Option<State> {
        let (when, address) = match *op {
            MainOp::Branch { when, target: Operand::Constant(address) } => (when, address),
            MainOp::Call { target, .. } => (Condition::Always, target),
            MainOp::Repeat { count, .. } => {
                self.repeat(state, index, count);
                return None;
            }
            _ => return Some(state),
        };
        let to = self.target.index_of(address).expect("other targets are interpreted");
        let Some(holds) = self.test(&mut state, when) else {
            self.take_branch(state, index, to);
            return None;
        };
        state.flush(&mut self.emit);
        self.when(holds, |translator| {
            let mut taken = state.clone();
            if let Condition::CountDown(counter) = when {
                let count = taken.main.read(&mut translator.emit, counter);
                let count = translator.emit.ins().iadd_imm_s(count, -1);
                taken.main.write(&mut translator.emit, counter, count);
            }
            translator.take_branch(taken, index, to);
        });
        Some(state)
    }

    fn test(&mut self, state: &mut State, when: Condition) -> Option<Value> {
        let (register, condition) = match when {
            Condition::Always => return None,
            Condition::Zero(register) => (register, IntCC::Equal),
            Condition::NonZero(register) | Condition::CountDown(register) => (register, IntCC::NotEqual),
            Condition::Negative(register) => (register, IntCC::SignedLessThan),
            Condition::NonNegative(register) => (register, IntCC::SignedGreaterThanOrEqual),
        };
        let value = state.main.read(&mut self.emit, register);
        Some(self.emit.ins().icmp_imm_s(condition, value, 0))
    }

    /// Compiles `path`, which must end in a jump, for when `condition` holds.
    pub(super) fn when(&mut self, condition: Value, path: impl FnOnce(&mut Self)) {
        let (taken, otherwise) = (self.emit.block(&[]), self.emit.block(&[]));
        self.emit.ins().brif(condition, taken, &[], otherwise, &[]);
        self.emit.enter(taken);
        path(self);
        self.emit.enter(otherwise);
    }

    fn computed_branch(&mut self, mut state: State, index: usize, register: MReg) {
        state.flush(&mut self.emit);
        let address = state.main.read(&mut self.emit, register);
        for &to in self.region.returns.iter().take(GUESSED_RETURNS) {
            let guess = self.target.bundle(to).address();
            let is_right = self.emit.ins().icmp_imm_u(IntCC::Equal, address, i64::from(guess));
            self.when(is_right, |translator| {
                let mut state = state.clone();
                let cost = translator.cost([index].into_iter());
                state.charge(&mut translator.emit, cost);
                translator.take_branch(state, index, to);
            });
        }
        self.leave(state, index, Exit::Interpret);
    }

    /// What a branch costs beyond its bundle when it is taken.
    pub(super) fn taken_cost(&self) -> Cost {
        let is_supervisor = self.target.variant.mode == Mode::Supervisor;
        Cost { steps: 0, stalls: if is_supervisor { SUPERVISOR_TAKEN_BRANCH_STALLS as i64 } else { 0 } }
    }

    /// The fuel at or below which a backward branch must return to the engine.
    pub(super) fn fuel_floor(&mut self) -> Value {
        let frame = self.emit.frame;
        self.emit.ins().load(I64, CHECKED, frame, offset_of!(Frame, floor) as i32)
    }

    pub(super) fn take_branch(&mut self, mut state: State, from: usize, to: usize) {
        let cost = self.taken_cost();
        state.charge(&mut self.emit, cost);
        if to <= from {
            state.flush(&mut self.emit);
            let floor = self.fuel_floor();
            let is_spent = self.emit.ins().icmp(IntCC::SignedLessThanOrEqual, state.fuel, floor);
            let exit = self.exit(&state, to, Exit::Backward);
            self.emit.jump_if(is_spent, exit, &[]);
        }
        self.go_on(state, to);
    }

    /// Continues at bundle `index`, in this function if it has a block for that.
    pub(super) fn go_on(&mut self, mut state: State, index: usize) {
        let Some(&block) = self.blocks.get(&index) else { return self.leave(state, index, Exit::Continue) };
        state.flush(&mut self.emit);
        self.emit.jump(block, &[state.fuel]);
    }
}
