//! The way into and out of the two kinds of counted loop.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{Loop, LoopKind, MReg, Operand, loop_at};

use super::Translator;
use super::state::State;
use crate::Optimisation;
use crate::region::UNCHECKED_STEPS;
use crate::runtime::Exit;
use crate::target::Treatment;

/// A `brnzdec` loop without other control flow.
pub(super) struct CountDown {
    facts: Loop,
    counter: MReg,
}

impl Translator<'_> {
    /// Compiles the loop of the `rpt` at `index`, whose own bundle has run.
    pub(super) fn repeat(&mut self, mut state: State, index: usize, count: Operand) {
        let facts = self.facts(index).expect("a legal rpt is a loop");
        let body = facts.body.clone();
        let count = state.main.operand(&mut self.emit, count);
        let count = self.emit.ins().band_imm_u(count, i64::from(REPEAT_COUNT_MASK));
        state.flush(&mut self.emit);
        let is_empty = self.emit.ins().icmp_imm_u(IntCC::Equal, count, 0);
        self.when(is_empty, |translator| translator.go_on(state.clone(), body.end));

        let trips = self.emit.ins().uextend(I64, count);
        state.repeat = Some((trips, body.clone()));
        let decline = self.exit(&state, body.start, Exit::Decline);
        let steps = self.emit.ins().imul_imm_s(trips, body.len() as i64);
        let needed = self.emit.ins().iadd_imm_s(steps, UNCHECKED_STEPS);
        let is_short = self.emit.ins().icmp(IntCC::SignedLessThan, state.fuel, needed);
        self.emit.jump_if(is_short, decline, &[]);

        let mut state = self.trips(state, &facts, trips, decline);
        state.repeat = Some((self.emit.long(0), body.clone()));
        self.go_on(state, body.end);
    }

    pub(super) fn count_down_at(&self, leader: usize) -> Option<CountDown> {
        let facts = self.facts(leader)?;
        let LoopKind::CountDown(counter) = facts.kind else { return None };
        let is_ours =
            |index| self.region.members.contains(&index) && self.target.treatment(index) != Treatment::Interpret;
        let has_control =
            facts.body.clone().rev().skip(1).any(|index| self.target.bundle(index).main_op().is_control());
        (counter.is_writable() && facts.body.clone().all(is_ours) && !has_control)
            .then_some(CountDown { facts, counter })
    }

    /// Runs as many trips as the counter asks for and the fuel allows.
    pub(super) fn count_down(&mut self, mut state: State, CountDown { facts, counter }: CountDown) {
        let body = facts.body.clone();
        let decline = self.exit(&state, body.start, Exit::Decline);
        let count = state.main.read(&mut self.emit, counter);
        let floor = self.fuel_floor();
        let spare = self.emit.ins().isub(state.fuel, floor);
        let is_short = self.emit.ins().icmp_imm_s(IntCC::SignedLessThan, spare, body.len() as i64);
        self.emit.jump_if(is_short, decline, &[]);
        // Rounding the length up saves a division. The loop is entered again if that stops it early.
        let allowed = self.emit.ins().ushr_imm_u(spare, i64::from(body.len().next_power_of_two().ilog2()));
        let (one, count) = (self.emit.long(1), self.emit.ins().uextend(I64, count));
        let (allowed, wanted) = (self.emit.ins().umax(allowed, one), self.emit.ins().iadd(count, one));
        let trips = self.emit.ins().umin(wanted, allowed);

        let mut state = self.trips(state, &facts, trips, decline);
        let mut cost = self.taken_cost();
        // The last trip's branch is dealt with below.
        cost.stalls = -cost.stalls;
        state.charge(&mut self.emit, cost);
        let left = self.emit.ins().isub(count, trips);
        let is_unfinished = self.emit.ins().icmp(IntCC::NotEqual, trips, wanted);
        self.when(is_unfinished, |translator| {
            let (mut state, left) = (state.clone(), translator.emit.ins().ireduce(I32, left));
            state.main.write(&mut translator.emit, counter, left);
            translator.take_branch(state, body.end - 1, body.start);
        });
        let zero = self.emit.word(0);
        state.main.write(&mut self.emit, counter, zero);
        self.go_on(state, body.end);
    }

    /// What the IR knows of the loop at `index`, less what we are told not to use.
    fn facts(&self, index: usize) -> Option<Loop> {
        let mut facts = loop_at(self.target.code.program(), index)?;
        if !self.target.options.has(Optimisation::HoistChecks) {
            facts.streams.iter_mut().for_each(|stream| stream.walk = ipujit_ir::Walk::Irregular);
            facts.inductions.clear();
            facts.carry_free.clear();
        }
        Some(facts)
    }
}
