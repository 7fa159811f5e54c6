//! Follows one trip through its inner loops and branches, and separates its work on data from its addresses.
//!
//! Addresses and counts are kept as sums over the registers. Where a number is needed, as for a stride, an inner count
//! or a branch, it is taken from the context at hand and becomes a guard.

mod accesses;
mod branches;
mod dead_loads;
mod integers;

use ipujit_ir::layout::REPEAT_COUNT_MASK;
use ipujit_ir::{AuxOp, Condition, MReg, MainOp, Mode, Operand, StateSet};
use ipujit_tile::{Context, Memory};

use super::motion::Strides;
use super::registers::{Content, Origin, Registers};
use super::streams::{self, Touch};
use super::{
    Action, Body, Bound, CountedLoop, Counter, DICE, Guard, Linear, MOST_DRAWS, MOST_EFFORT, MainAction, Obstacle,
    Plan, Reading, Stream, Test, effort,
};
use crate::lanes::draws;
use crate::target::Target;

/// Bounds the arithmetic on trips.
const MOST_TRIPS: u64 = 1 << 30;

type Outcome<T = ()> = Result<T, Obstacle>;

struct Tracer<'a> {
    target: &'a Target<'a>,
    context: &'a Context,
    /// If loads from fixed addresses are taken as constants, the memory that has them.
    constants: Option<&'a Memory>,
    guards: &'a mut Vec<Guard>,
    registers: Registers,
    /// The bundle being followed.
    index: usize,
    actions: Vec<Action>,
    touches: Vec<Touch>,
    /// Packed addresses that plain arithmetic moves, which must stay within their 21 bits.
    uncarried: Vec<Linear>,
    /// Registers whose data from the trip before is used.
    carried: Vec<MReg>,
    /// The access of each gather, with the register that holds its offset and where that came from.
    gathers: Vec<(usize, MReg, Origin)>,
    /// What keeps the loop going, besides its counter.
    tests: Vec<Test<Linear>>,
    steps: u64,
    stalls: u64,
    effort: u64,
}

pub(super) fn flatten(
    target: &Target,
    counted: &CountedLoop,
    context: &Context,
    constants: Option<&Memory>,
    guards: &mut Vec<Guard>,
) -> Outcome<Plan> {
    let mut tracer = Tracer {
        target,
        context,
        constants,
        guards,
        registers: Registers::at_top(target, counted),
        index: counted.body.start,
        actions: Vec::new(),
        touches: Vec::new(),
        uncarried: Vec::new(),
        carried: Vec::new(),
        gathers: Vec::new(),
        tests: Vec::new(),
        steps: 0,
        stalls: 0,
        effort: 0,
    };
    tracer.follow(counted)?;
    tracer.note_offsets()?;
    dead_loads::discard(&mut tracer.actions, &mut tracer.touches);
    let Tracer { guards, registers, actions, touches, uncarried, carried, tests, steps, stalls, .. } = tracer;
    if carried.iter().any(|register| !matches!(registers.plain[register.index()], Content::Data(_))) {
        return Err(Obstacle::Varies);
    }
    let strides = Strides::of(&registers, context, guards);
    let motion = strides.motion(&registers, uncarried)?;
    let (streams, places) = streams::group(&touches, &strides, context, guards)?;
    let counts_down = |counter| strides.stride(&Linear::of(ipujit_ir::Place::Register(counter))) == Some(u32::MAX);
    if guards.iter().any(|guard| !strides.stride(&guard.expression).is_some_and(|stride| guard.lasts(stride)))
        || matches!(counted.counter, Counter::Register(counter) if !counts_down(counter))
    {
        return Err(Obstacle::Varies);
    }
    let bound = |Test { op, x, y, holds }| Ok(Bound { op, x: strides.moving(&x)?, y: strides.moving(&y)?, holds });
    let bounds: Vec<Bound> = tests.into_iter().map(bound).collect::<Outcome<_>>()?;
    if counted.counter == Counter::Tests && bounds.is_empty() {
        return Err(Obstacle::Uncounted);
    }
    let draws = actions.iter().filter(|action| action.draws).count();
    if draws > 0 && streams.get(DICE).is_some_and(Stream::needs_pointer) {
        return Err(Obstacle::TooManyStreams);
    }
    let most_trips = MOST_DRAWS.checked_div(draws).map_or(MOST_TRIPS, |trips| trips as u64);
    let constants = guards.iter().filter(|guard| matches!(guard.reading, Reading::Load(_))).cloned().collect();
    let is_nest = steps > counted.body.len() as u64;
    let body = Body { actions, places, streams, data: registers.data().collect(), draws, wanted: StateSet::ALL };
    Ok(Plan { body, motion, steps, stalls, most_trips, bounds, constants, is_nest })
}

impl Tracer<'_> {
    fn follow(&mut self, counted: &CountedLoop) -> Outcome {
        while self.index < counted.body.end {
            let index = self.index;
            self.bundle()?;
            match *self.target.bundle(index).main_op() {
                MainOp::Branch { when: Condition::CountDown(counter), .. } if index + 1 == counted.body.end => {
                    // The last trip leaves a zero instead, which whoever runs the plan sees to.
                    self.count_down(counter)?;
                    return Ok(());
                }
                MainOp::Branch { when, .. } if index + 1 == counted.body.end => return self.stay(when, true),
                MainOp::Branch { when, target: Operand::Constant(address) } => {
                    self.index = match self.target.index_of(address).filter(|to| counted.body.contains(to)) {
                        Some(to) if self.holds(when)? => to,
                        Some(_) => index + 1,
                        None => self.stay(when, false).map(|()| index + 1)?,
                    };
                }
                MainOp::Repeat { count, bundles } => {
                    let (trips, end) = (self.number(count)? & REPEAT_COUNT_MASK, index + 1 + usize::from(bundles));
                    if u64::from(trips) * u64::from(bundles) > MOST_EFFORT {
                        return Err(Obstacle::TooLong);
                    }
                    for inner in (0..trips).flat_map(|_| index + 1..end) {
                        self.index = inner;
                        self.bundle()?;
                    }
                    self.registers.last_repeat =
                        (trips > 0).then_some(index + 1..end).or(self.registers.last_repeat.take());
                    self.index = end;
                }
                _ => self.index += 1,
            }
        }
        if counted.counter == Counter::Repeat { Ok(()) } else { Err(Obstacle::Leaves(self.index - 1)) }
    }

    /// All of the bundle at `index` but where it goes next.
    fn bundle(&mut self) -> Outcome {
        let bundle = self.target.bundle(self.index);
        self.steps += 1;
        self.stalls += self.target.code.stalls(self.index as u32, Mode::Worker);
        self.effort += effort(bundle.aux_op());
        if self.effort > MOST_EFFORT {
            return Err(Obstacle::TooLong);
        }
        let main = match bundle.main_op() {
            MainOp::Memory(accesses) => Some(MainAction::Move(self.accesses(accesses)?)),
            op => self.integer(op)?.then(|| MainAction::Compute(op.clone())),
        };
        if main.is_some() || *bundle.aux_op() != AuxOp::Nop {
            self.actions.push(Action {
                main: main.unwrap_or(MainAction::Compute(MainOp::Nop)),
                aux: *bundle.aux_op(),
                draws: draws(bundle.aux_op(), self.target.variant.stochastic),
                mode: None,
            });
        }
        Ok(())
    }

    /// An operand that is an address or a count.
    fn linear(&self, operand: Operand) -> Outcome<Linear> {
        match operand {
            Operand::Constant(constant) => Ok(Linear::constant(constant)),
            Operand::Register(register) => match &self.registers.plain[register.index()] {
                Content::Linear(linear) => Ok(linear.clone()),
                Content::Data(_) => Err(Obstacle::DependsOnData(self.index)),
                Content::Test(_) => Err(Obstacle::Varies),
                Content::Packed => Err(Obstacle::Packing(self.index)),
            },
        }
    }

    /// The value of an operand, which must then be the same on every trip.
    fn number(&mut self, operand: Operand) -> Outcome<u32> {
        Ok(self.linear(operand)?.pin(self.context, self.guards))
    }

    /// Makes `register` available to lanes.
    fn use_as_data(&mut self, register: MReg) -> Outcome {
        match &self.registers.plain[register.index()] {
            Content::Data(Origin::Carried) => self.carried.push(register),
            Content::Data(_) => {}
            Content::Linear(_) if !register.is_writable() || !self.registers.written.contains(register) => {}
            Content::Linear(_) | Content::Test(_) | Content::Packed => {
                let value = self.number(Operand::Register(register))?;
                self.actions.push(Action::set(register, value));
            }
        }
        Ok(())
    }
}
