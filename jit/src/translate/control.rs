//! Blocks, and the branches between them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::{Condition, MReg, MainOp, Mode, Operand};
use ipujit_tile::timing::SUPERVISOR_TAKEN_BRANCH_STALLS;

use super::Translator;
use super::state::{Cost, State};
use super::transaction::Step;
use crate::runtime::Exit;
use crate::target::Treatment;

/// A computed branch tries this many return addresses before it asks the interpreter.
const GUESSED_RETURNS: usize = 8;

impl Translator<'_> {
    /// Compiles from `leader` to the next one, through any branches that are not taken.
    pub(super) fn block(&mut self, leader: usize) {
        self.leader = leader;
        let fuel = self.emit.enter(self.blocks[&leader])[0];
        let mut state = State::new(&self.emit, fuel);
        if self.extent.is_resumed_loop {
            return self.resume_repeat(state, leader - 1);
        }
        self.offer_loop(&mut state, leader);
        if let Some(counted) = self.count_down_at(leader) {
            return self.count_down(state, counted);
        }
        self.need_fuel(&state, leader, self.longest_path(leader));
        let mut steps = Vec::new();
        for index in leader.. {
            if !self.is_in_block(leader, index) {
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

    fn is_in_block(&self, leader: usize, index: usize) -> bool {
        index == leader || (self.extent.members.contains(&index) && !self.blocks.contains_key(&index))
    }

    /// The most turns that the block of `leader` can take.
    fn longest_path(&self, leader: usize) -> i64 {
        let mut turns = self.taken_cost().turns();
        for index in (leader..).take_while(|&index| {
            self.is_in_block(leader, index) && self.target.treatment(index) != Treatment::Interpret
        }) {
            turns += self.cost(index..index + 1).turns();
            let op = self.target.bundle(index).main_op();
            if op.is_control() && !matches!(op, MainOp::Branch { when, .. } if *when != Condition::Always) {
                break;
            }
        }
        turns
    }

    /// Leaves before bundle `index` unless there is fuel for so many `turns`.
    pub(super) fn need_fuel(&mut self, state: &State, index: usize, turns: i64) {
        let is_spent = self.emit.ins().icmp_imm_s(IntCC::SignedLessThan, state.fuel, turns);
        let exit = self.exit(state, index, Exit::Spent);
        self.emit.jump_if(is_spent, exit, &[]);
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
            MainOp::Exit { status } => {
                let holds = self.test(&mut state, status).unwrap_or_else(|| self.emit.word(1));
                state.flush(&mut self.emit);
                self.when(holds, |translator| translator.leave(state.clone(), index + 1, Exit::ExitedTrue));
                self.leave(state, index + 1, Exit::ExitedFalse);
                return None;
            }
            _ => return Some(state),
        };
        let to = self.target.index_of(address).expect("other targets are interpreted");
        let Some(holds) = self.test(&mut state, when) else {
            self.take_branch(state, to);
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
            translator.take_branch(taken, to);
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
        for &to in self.extent.returns.iter().take(GUESSED_RETURNS) {
            let guess = self.target.bundle(to).address();
            let is_right = self.emit.ins().icmp_imm_u(IntCC::Equal, address, i64::from(guess));
            self.when(is_right, |translator| {
                let mut state = state.clone();
                let cost = translator.cost([index].into_iter());
                state.charge(&mut translator.emit, cost);
                translator.take_branch(state, to);
            });
        }
        self.leave(state, index, Exit::Interpret);
    }

    /// What a branch costs beyond its bundle when it is taken.
    pub(super) fn taken_cost(&self) -> Cost {
        let is_supervisor = self.target.variant.mode == Mode::Supervisor;
        Cost { steps: 0, stalls: if is_supervisor { SUPERVISOR_TAKEN_BRANCH_STALLS as i64 } else { 0 } }
    }

    fn take_branch(&mut self, mut state: State, to: usize) {
        let cost = self.taken_cost();
        state.charge(&mut self.emit, cost);
        self.go_on(state, to);
    }

    /// Continues at bundle `index`, in this function if it has a block for that.
    pub(super) fn go_on(&mut self, mut state: State, index: usize) {
        let Some(&block) = self.blocks.get(&index) else { return self.leave(state, index, Exit::Continue) };
        state.flush(&mut self.emit);
        self.forget_refusal(index);
        self.emit.jump(block, &[state.fuel]);
    }
}
