//! What the contexts of a launch have done that their registers no longer show.

use ipujit_ir::{Bundle, MainOp, Operand, Program, Registers, StateSet};
use ipujit_tile::{Context, ContextId};

use crate::calls::Calls;

/// What a bundle adds to a trail. Masks have a bit for each main register, and then for each auxiliary one.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    writes: u32,
    /// The registers that it writes without reading them.
    replaces: u32,
    is_control: bool,
}

impl Mark {
    pub(super) fn new(bundle: &Bundle) -> Self {
        let lanes = [bundle.main_op().effects(), bundle.aux_op().effects()];
        Self {
            writes: mask(bundle.effects().writes),
            replaces: lanes.iter().fold(0, |all, lane| all | mask(lane.writes) & !mask(lane.reads)),
            is_control: Calls::may_change_at(bundle) || matches!(bundle.main_op(), MainOp::Repeat { .. }),
        }
    }
}

fn mask(registers: StateSet) -> u32 {
    u32::from(registers.main) | u32::from(registers.aux) << 16
}

/// A bundle that wrote a register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Write {
    pub step: u64,
    pub bundle: u32,
}

/// Where the value of a register comes from.
#[derive(Clone, Copy, Default)]
pub(super) struct Lineage {
    /// The latest write that did not depend on the old value.
    pub set: Option<Write>,
    /// The latest write of any kind.
    pub changed: Option<Write>,
}

/// The trail of one context.
#[derive(Clone, Default)]
pub(super) struct Track {
    registers: [Lineage; 32],
    pub calls: Calls,
    /// The count that the latest `rpt` was given, and where that came from.
    pub repeat: (u32, Lineage),
}

impl Track {
    pub(super) fn lineage(&self, registers: Registers) -> Lineage {
        let members = (0..32).filter(|bit| mask(registers.into()) >> bit & 1 != 0).map(|bit| self.registers[bit]);
        members.fold(Lineage::default(), |a, b| Lineage { set: a.set.max(b.set), changed: a.changed.max(b.changed) })
    }

    fn follow_control(&mut self, program: &Program, index: u32, context: &Context) {
        let bundle = &program.bundles[index as usize];
        match *bundle.main_op() {
            MainOp::Repeat { count: Operand::Register(count), .. } => {
                self.repeat = (context.get(count), self.registers[count.index()])
            }
            MainOp::Repeat { count: Operand::Constant(count), .. } => self.repeat = (count, Lineage::default()),
            _ => self.calls.follow(bundle, index, context),
        }
    }
}

/// The trails of all contexts, since the launch began.
#[derive(Clone, Default)]
pub(super) struct Trail {
    tracks: Box<[Track; ContextId::COUNT]>,
    /// Who issued the latest bundle.
    pub latest: Option<ContextId>,
}

impl Trail {
    pub(super) fn of(&self, context: ContextId) -> &Track {
        &self.tracks[context.index()]
    }

    /// A worker that is started again keeps its registers, but is inside no call.
    pub(super) fn start(&mut self, context: ContextId) {
        self.tracks[context.index()].calls = Calls::default();
    }

    /// Follows a bundle that has left `context` as it is.
    #[inline]
    pub(super) fn follow(&mut self, program: &Program, mark: Mark, write: Write, context: &Context) {
        self.latest = Some(context.id);
        let (track, mut left) = (&mut self.tracks[context.id.index()], mark.writes);
        while left != 0 {
            let bit = left.trailing_zeros();
            let lineage = &mut track.registers[bit as usize];
            lineage.changed = Some(write);
            if mark.replaces >> bit & 1 != 0 {
                lineage.set = Some(write);
            }
            left &= left - 1;
        }
        if mark.is_control {
            track.follow_control(program, write.bundle, context);
        }
    }
}
