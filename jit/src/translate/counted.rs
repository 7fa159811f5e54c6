//! The way into and out of counted loops.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{Loop, LoopKind, MReg, Operand, loop_at};
use ipujit_tile::Context;

use super::Translator;
use super::state::State;
use crate::Optimisation;
use crate::emitter::CHECKED;
use crate::plan::{CountedLoop, Counter};
use crate::runtime::{Exit, Frame};
use crate::site::Site;
use crate::target::Treatment;

/// A `brnzdec` loop without other control flow.
pub(super) struct CountDown {
    facts: Loop,
    counter: MReg,
}

impl<'a> Translator<'a> {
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
        // The engine takes up a loop that is worth a plan, or too long for the fuel.
        let hand_over = self.exit(&state, body.start, Exit::Continue);
        if let Some(site) =
            self.sites.iter().find(|site| site.counted.body == body && site.counted.counter == Counter::Repeat)
        {
            let is_long = self.is_worth_a_plan(site, trips);
            self.emit.jump_if(is_long, hand_over, &[]);
        }
        let turns = self.cost(body.clone()).turns();
        let needed = self.emit.ins().imul_imm_s(trips, turns);
        let is_short = self.emit.ins().icmp(IntCC::SignedLessThan, state.fuel, needed);
        self.emit.jump_if(is_short, hand_over, &[]);

        let decline = self.exit(&state, body.start, Exit::Decline);
        let state = self.trips(state, &facts, trips, decline);
        self.go_on(state, body.end);
    }

    /// Compiles the loop of the `rpt` at `index` for a context at the top of its body: as many trips as the fuel allows.
    pub(super) fn resume_repeat(&mut self, mut state: State, index: usize) {
        let facts = self.facts(index).expect("a legal rpt is a loop");
        let (body, turns) = (facts.body.clone(), self.cost(facts.body.clone()).turns());
        self.need_fuel(&state, body.start, turns);
        let decline = self.exit(&state, body.start, Exit::Decline);
        let remaining = self.emit.load_context(I32, offset_of!(Context, repeat.remaining));
        let remaining = self.emit.ins().uextend(I64, remaining);
        let allowed = self.emit.ins().udiv_imm_u(state.fuel, turns);
        let trips = self.emit.ins().umin(remaining, allowed);
        state.repeat = Some((remaining, body.clone()));

        let state = self.trips(state, &facts, trips, decline);
        let is_unfinished = self.emit.ins().icmp(IntCC::NotEqual, trips, remaining);
        let spent = self.exit(&state, body.start, Exit::Spent);
        self.emit.jump_if(is_unfinished, spent, &[]);
        self.leave(state, body.end, Exit::Continue);
    }

    /// Leaves a loop that branches back to `leader` to the engine if it is worth a plan, and has not just had none.
    pub(super) fn offer_loop(&mut self, state: &mut State, leader: usize) {
        let Some(site) = self.branching_sites().find(|site| site.counted.body.start == leader) else { return };
        let trips = if let Counter::Register(counter) = site.counted.counter {
            let count = state.main.read(&mut self.emit, counter);
            let count = self.emit.ins().uextend(I64, count);
            self.emit.ins().iadd_imm_s(count, 1)
        } else {
            self.emit.long(CountedLoop::MANY_TRIPS as i64)
        };
        let is_long = self.is_worth_a_plan(site, trips);
        let frame = self.emit.frame;
        let refused = self.emit.ins().load(I32, CHECKED, frame, offset_of!(Frame, refused) as i32);
        let is_new = self.emit.ins().icmp_imm_u(IntCC::NotEqual, refused, leader as i64);
        let (is_wanted, hand_over) = (self.emit.ins().band(is_long, is_new), self.exit(state, leader, Exit::Continue));
        self.emit.jump_if(is_wanted, hand_over, &[]);
    }

    /// A loop that only tests end is refused on its last trip. So it is offered again once it has been entered anew, as by
    /// a jump from the block at hand to bundle `index`.
    pub(super) fn forget_refusal(&mut self, index: usize) {
        let from = self.leader;
        let is_entered = |counted: &&CountedLoop| counted.body.contains(&index) && !counted.body.contains(&from);
        for counted in self
            .branching_sites()
            .map(|site| &site.counted)
            .filter(is_entered)
            .filter(|counted| counted.counter == Counter::Tests)
        {
            let (frame, none) = (self.emit.frame, self.emit.word(u32::MAX));
            let refused = self.emit.ins().load(I32, CHECKED, frame, offset_of!(Frame, refused) as i32);
            let is_this = self.emit.ins().icmp_imm_u(IntCC::Equal, refused, counted.body.start as i64);
            let refused = self.emit.ins().select(is_this, none, refused);
            self.emit.ins().store(CHECKED, refused, frame, offset_of!(Frame, refused) as i32);
        }
    }

    fn branching_sites(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        self.sites.iter().copied().filter(|site| site.counted.counter != Counter::Repeat)
    }

    fn is_worth_a_plan(&mut self, site: &Site, trips: Value) -> Value {
        let address = self.emit.long(site.least_trips.as_ptr() as i64);
        let least = self.emit.ins().load(I64, CHECKED, address, 0);
        self.emit.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, trips, least)
    }

    pub(super) fn count_down_at(&self, leader: usize) -> Option<CountDown> {
        self.extent
            .loops
            .iter()
            .find(|counted| counted.body.start == leader && matches!(counted.counter, Counter::Register(_)))?;
        let facts = self.facts(leader)?;
        let LoopKind::CountDown(counter) = facts.kind else { return None };
        let is_ours =
            |index| self.extent.members.contains(&index) && self.target.treatment(index) != Treatment::Interpret;
        let has_control =
            facts.body.clone().rev().skip(1).any(|index| self.target.bundle(index).main_op().is_control());
        (facts.body.clone().all(is_ours) && !has_control).then_some(CountDown { facts, counter })
    }

    /// Runs as many trips as the counter asks for and the fuel allows.
    pub(super) fn count_down(&mut self, mut state: State, CountDown { facts, counter }: CountDown) {
        let body = facts.body.clone();
        let turns = self.cost(body.clone()).turns() + self.taken_cost().turns();
        self.need_fuel(&state, body.start, turns);
        let decline = self.exit(&state, body.start, Exit::Decline);
        let count = state.main.read(&mut self.emit, counter);
        let count = self.emit.ins().uextend(I64, count);
        let (allowed, wanted) = (self.emit.ins().udiv_imm_u(state.fuel, turns), self.emit.ins().iadd_imm_s(count, 1));
        let trips = self.emit.ins().umin(wanted, allowed);

        let mut state = self.trips(state, &facts, trips, decline);
        let is_unfinished = self.emit.ins().icmp(IntCC::NotEqual, trips, wanted);
        let spent = self.exit(&state, body.start, Exit::Spent);
        self.emit.jump_if(is_unfinished, spent, &[]);
        // The last trip's branch was not taken after all.
        let (mut refund, zero) = (self.taken_cost(), self.emit.word(0));
        refund.stalls = -refund.stalls;
        state.charge(&mut self.emit, refund);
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
