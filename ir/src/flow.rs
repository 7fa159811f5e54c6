//! Where control can go from a bundle, and which bundles an entry can reach.

use std::collections::BTreeSet;
use std::ops::Range;

use arrayvec::ArrayVec;

use crate::{AuxOp, Bundle, Condition, Failure, IntOp, MainOp, Operand, Program};

/// One way out of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    /// To the following bundle, which has this index. After a call, that is where the callee returns.
    Next(usize),
    /// To this bundle, by a branch, a call, or a `rpt` whose count is zero.
    Jump(usize),
    /// To an address held in a register.
    Computed,
    /// To this address, where no bundle starts.
    Outside(u32),
}

impl Successor {
    /// The index of the bundle, if it is known.
    pub const fn bundle(self) -> Option<usize> {
        match self {
            Self::Next(index) | Self::Jump(index) => Some(index),
            Self::Computed | Self::Outside(_) => None,
        }
    }
}

impl MainOp {
    /// Whether it does anything to the flow of control but pass it to the next bundle.
    pub const fn is_control(&self) -> bool {
        match self {
            Self::Branch { .. } | Self::Call { .. } | Self::Repeat { .. } | Self::Exit { .. } => true,
            Self::Run { .. } | Self::RunAll { .. } | Self::Sync { .. } | Self::Fail(_) => true,
            Self::Nop | Self::Int { .. } | Self::IntUnary { .. } | Self::Permute { .. } | Self::MoveIf { .. } => false,
            Self::FromAux { .. } | Self::Pack { .. } | Self::Memory(_) | Self::LoadWeights { .. } => false,
            Self::GetCsr { .. } | Self::PutCsr { .. } | Self::Host(_) => false,
        }
    }

    /// Whether it may stand in the body of a `rpt`, as all but the control and system instructions may.
    pub const fn is_repeatable(&self) -> bool {
        match self {
            Self::GetCsr { .. } | Self::PutCsr { .. } => false,
            // These stand for an instruction of any kind, and fault for themselves with the better message.
            Self::Fail(Failure::Unsupported | Failure::Invalid) => true,
            _ => !self.is_control(),
        }
    }
}

impl AuxOp {
    /// Whether it may stand in the body of a `rpt`, as all but the system instructions may.
    pub const fn is_repeatable(&self) -> bool {
        !matches!(self, Self::GetCsr { .. } | Self::PutCsr { .. })
    }
}

/// The ways out of the bundle at `index`. The return from the end of a `rpt` body to its start
/// belongs to the loop and not to a bundle, so it is not among them.
pub fn successors(program: &Program, index: usize) -> ArrayVec<Successor, 2> {
    let next = Successor::Next(index + 1);
    let jump = |target| match target {
        Operand::Constant(address) => program.bundle_at(address).map_or(Successor::Outside(address), Successor::Jump),
        Operand::Register(_) => Successor::Computed,
    };
    match *program.bundles[index].main_op() {
        MainOp::Exit { .. } | MainOp::Fail(_) => ArrayVec::new(),
        MainOp::Branch { when: Condition::Always, target } => ArrayVec::from_iter([jump(target)]),
        MainOp::Branch { target, .. } => [next, jump(target)].into(),
        MainOp::Call { target, .. } => [next, jump(Operand::Constant(target))].into(),
        MainOp::Repeat { .. } => match repeat_body(&program.bundles, index) {
            Some(body) => [next, Successor::Jump(body.end)].into(),
            None => ArrayVec::new(),
        },
        _ => ArrayVec::from_iter([next]),
    }
}

/// The body of the `rpt` at `index`, unless it leaves the program or holds what it may not, so that the `rpt` faults.
pub fn repeat_body(bundles: &[Bundle], index: usize) -> Option<Range<usize>> {
    let MainOp::Repeat { bundles: length @ 1.., .. } = *bundles[index].main_op() else { return None };
    let body = index + 1..index + 1 + usize::from(length);
    let is_repeatable = |bundle: &Bundle| bundle.main_op().is_repeatable() && bundle.aux_op().is_repeatable();
    (body.end < bundles.len() && bundles[body.clone()].iter().all(is_repeatable)).then_some(body)
}

/// The bundle whose address this one loads as a constant, as it might for `run`, `runall` or `br`.
pub(crate) fn loaded_code_address(program: &Program, bundle: &Bundle) -> Option<usize> {
    let MainOp::Int { op: IntOp::Or | IntOp::Add, x, y, .. } = *bundle.main_op() else { return None };
    match (x, y) {
        (Operand::Constant(address), zero) | (zero, Operand::Constant(address)) if zero.is_zero() => {
            program.bundle_at(address)
        }
        _ => None,
    }
}

/// The indices of the bundles that can be reached from the one at `entry`, in order: through branches,
/// calls, and code addresses that are loaded as constants. Addresses read from memory are not followed.
pub fn reachable(program: &Program, entry: usize) -> Vec<usize> {
    reachable_from(program, vec![entry])
}

/// The same from any of several bundles.
pub fn reachable_from(program: &Program, mut pending: Vec<usize>) -> Vec<usize> {
    let mut reached = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if let Some(bundle) = program.bundles.get(index)
            && reached.insert(index)
        {
            pending.extend(successors(program, index).into_iter().filter_map(Successor::bundle));
            pending.extend(loaded_code_address(program, bundle));
        }
    }
    reached.into_iter().collect()
}
