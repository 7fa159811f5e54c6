//! Which bundles a context may run, whatever its registers hold.

use ipujit_ir::{Access, Address, AuxOp, Bundle, Failure, MainOp, Mode, Transfer};

use crate::{FaultKind, csr};

/// The fault that bundle `index` always raises in a context of `mode`, if any.
pub(crate) fn certain_fault(bundles: &[Bundle], index: usize, mode: Mode) -> Option<FaultKind> {
    let bundle = &bundles[index];
    match bundle.main_op() {
        MainOp::Fail(failure) => Some((*failure).into()),
        _ if !exists_in(bundle, mode) => Some(FaultKind::WrongMode),
        MainOp::Memory(accesses) if shares_a_destination(accesses) => Some(FaultKind::SameDestination),
        &MainOp::PutCsr { csr, .. } if !csr::is_writable(mode, csr) => Some(FaultKind::InvalidCsr { csr, write: true }),
        MainOp::Repeat { bundles: length, .. } => {
            let body = bundles[index + 1..].get(..usize::from(*length));
            let valid = body.is_some_and(|body| !body.is_empty() && body.iter().all(may_be_repeated));
            (!valid).then_some(FaultKind::InvalidRepeatBody)
        }
        _ => None,
    }
}

fn exists_in(bundle: &Bundle, mode: Mode) -> bool {
    let only = match bundle.main_op() {
        MainOp::FromAux { .. } | MainOp::Pack { .. } | MainOp::Repeat { .. } | MainOp::Exit { .. } => {
            Some(Mode::Worker)
        }
        MainOp::Memory(accesses) if accesses.iter().any(needs_a_worker) => Some(Mode::Worker),
        MainOp::LoadWeights { .. } | MainOp::Run { .. } | MainOp::RunAll { .. } | MainOp::Sync { .. } => {
            Some(Mode::Supervisor)
        }
        _ => None,
    };
    only.is_none_or(|only| only == mode) && (bundle.aux.is_none() || mode == Mode::Worker)
}

fn needs_a_worker(access: &Access) -> bool {
    matches!(access.transfer, Transfer::LoadAux(_) | Transfer::StoreAux(_))
        || matches!(access.address, Address::Packed { .. } | Address::Gather { .. })
}

/// `$azeros` twice counts.
fn shares_a_destination(accesses: &[Access]) -> bool {
    let mut loads = accesses.iter().filter(|access| matches!(access.transfer, Transfer::LoadAux(_)));
    loads.next().zip(loads.next()).is_some_and(|(first, second)| first.transfer == second.transfer)
}

fn may_be_repeated(bundle: &Bundle) -> bool {
    let main = match bundle.main_op() {
        MainOp::Nop
        | MainOp::Int { .. }
        | MainOp::IntUnary { .. }
        | MainOp::Permute { .. }
        | MainOp::MoveIf { .. }
        | MainOp::FromAux { .. }
        | MainOp::Pack { .. }
        | MainOp::Memory(_) => true,
        // It faults for itself, with the better message.
        MainOp::Fail(failure) => *failure == Failure::Unsupported,
        MainOp::LoadWeights { .. }
        | MainOp::GetCsr { .. }
        | MainOp::PutCsr { .. }
        | MainOp::Branch { .. }
        | MainOp::Call { .. }
        | MainOp::Repeat { .. }
        | MainOp::Exit { .. }
        | MainOp::Run { .. }
        | MainOp::RunAll { .. }
        | MainOp::Sync { .. } => false,
    };
    main && !matches!(bundle.aux_op(), AuxOp::GetCsr { .. } | AuxOp::PutCsr { .. })
}
