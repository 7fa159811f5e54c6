//! Why a loop has no plan.

use ipujit_ir::{Access, Address, MainOp, Mode, Operand, Transfer};

use super::{CountedLoop, MOST_EFFORT};
use crate::Optimisation;
use crate::target::{Target, Treatment};

/// What keeps a loop from having a plan, in the words of a kernel's author. A number is the bundle to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("`{0}` is switched off")]
    SwitchedOff(Optimisation),
    #[error("this host has no 256-bit vectors that ipujit can use")]
    Host,
    #[error("it runs on the supervisor")]
    Supervisor,
    #[error("the program reads the floating-point flags, or traps on them")]
    Flags,
    #[error("this instruction has no vector form")]
    Instruction(usize),
    #[error("this leaves the loop")]
    Leaves(usize),
    #[error("an address, a count or a branch here depends on loaded data")]
    DependsOnData(usize),
    #[error("this uses a packed address as a plain number, or the other way round")]
    Packing(usize),
    #[error("a stride, an inner count, a branch or an operand depends on the trip")]
    Varies,
    #[error("nothing that moves from trip to trip ends it")]
    Uncounted,
    #[error("an address does not move by the same amount on every trip")]
    Irregular,
    #[error("its accesses cannot all be aligned")]
    Misaligned,
    #[error("it uses too many separate pointers")]
    TooManyStreams,
    #[error("one trip is too long to flatten; its inner loops are planned instead")]
    TooLong,
}

impl Obstacle {
    pub(super) fn bundle(self) -> Option<usize> {
        use Obstacle::*;
        let (Instruction(index) | Leaves(index) | DependsOnData(index) | Packing(index)) = self else {
            return None;
        };
        Some(index)
    }
}

/// The first obstacle that shows without knowing any register.
pub(super) fn find(target: &Target, counted: &CountedLoop) -> Option<Obstacle> {
    let needed = [Optimisation::WideVectors, Optimisation::HoistChecks];
    match needed.into_iter().find(|&optimisation| !target.options.has(optimisation)) {
        Some(optimisation) => Some(Obstacle::SwitchedOff(optimisation)),
        None if !target.features.vectors => Some(Obstacle::Host),
        None if target.variant.mode == Mode::Supervisor => Some(Obstacle::Supervisor),
        None if target.variant.flags_matter => Some(Obstacle::Flags),
        None if counted.body.len() as u64 > MOST_EFFORT => Some(Obstacle::TooLong),
        None => counted.body.clone().find_map(|index| in_bundle(target, counted, index)),
    }
}

fn in_bundle(target: &Target, counted: &CountedLoop, index: usize) -> Option<Obstacle> {
    let bundle = target.bundle(index);
    if target.treatment(index) == Treatment::Interpret || !target.has_lanes(bundle.aux_op()) {
        return Some(Obstacle::Instruction(index));
    }
    let nested = || {
        let is_off = !target.options.has(Optimisation::FlattenNests);
        is_off.then_some(Obstacle::SwitchedOff(Optimisation::FlattenNests))
    };
    match *bundle.main_op() {
        MainOp::Branch { .. } if index + 1 == counted.body.end => None,
        MainOp::Branch { target: Operand::Constant(address), .. }
            if target.index_of(address).is_some_and(|to| counted.body.contains(&to)) =>
        {
            nested()
        }
        MainOp::Branch { target: Operand::Constant(_), .. } => None,
        MainOp::Repeat { bundles, .. } if index + usize::from(bundles) < counted.body.end => nested(),
        MainOp::Branch { .. } | MainOp::Call { .. } | MainOp::Repeat { .. } | MainOp::Exit { .. } => {
            Some(Obstacle::Leaves(index))
        }
        MainOp::Memory(ref accesses) if accesses.iter().all(has_lanes) => None,
        MainOp::Nop
        | MainOp::Int { .. }
        | MainOp::IntUnary { .. }
        | MainOp::Permute { .. }
        | MainOp::MoveIf { .. }
        | MainOp::FromAux { .. }
        | MainOp::Pack { .. } => None,
        _ => Some(Obstacle::Instruction(index)),
    }
}

/// Lanes are made of halves, and a gather fills auxiliary registers.
fn has_lanes(access: &Access) -> bool {
    let gathers = matches!(access.address, Address::Gather { .. });
    access.width > 1 && (!gathers || matches!(access.transfer, Transfer::LoadAux(_)))
}
