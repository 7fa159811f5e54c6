//! Which bundles a context may run, whatever its registers hold.

use ipujit_ir::{Access, Address, Bundle, MainOp, Mode, Transfer, repeat_body};

use crate::{FaultKind, csr};

/// The fault that bundle `index` always raises in a context of `mode`, if any.
pub(crate) fn certain_fault(bundles: &[Bundle], index: usize, mode: Mode) -> Option<FaultKind> {
    let bundle = &bundles[index];
    match bundle.main_op() {
        MainOp::Fail(failure) => Some((*failure).into()),
        _ if !exists_in(bundle, mode) => Some(FaultKind::WrongMode),
        MainOp::Memory(accesses) if shares_a_destination(accesses) => Some(FaultKind::SameDestination),
        &MainOp::PutCsr { csr, .. } if !csr::is_writable(mode, csr) => Some(csr::refusal(mode, csr, true)),
        MainOp::LoadWeights { first, count } if first % count != 0 => Some(FaultKind::OddWeight),
        MainOp::Repeat { .. } if repeat_body(bundles, index).is_none() => Some(FaultKind::InvalidRepeatBody),
        _ => None,
    }
}

fn exists_in(bundle: &Bundle, mode: Mode) -> bool {
    let only = match bundle.main_op() {
        MainOp::FromAux { .. } | MainOp::Pack { .. } | MainOp::Repeat { .. } | MainOp::Exit { .. } => {
            Some(Mode::Worker)
        }
        op @ MainOp::Host(_) if (op.effects().reads | op.effects().writes).aux != 0 => Some(Mode::Worker),
        MainOp::Memory(accesses) if accesses.iter().any(needs_a_worker) => Some(Mode::Worker),
        MainOp::LoadWeights { .. } | MainOp::Run { .. } | MainOp::RunAll { .. } | MainOp::Sync { .. } => {
            Some(Mode::Supervisor)
        }
        MainOp::Nop | MainOp::Int { .. } | MainOp::IntUnary { .. } | MainOp::Permute { .. } => None,
        MainOp::MoveIf { .. } | MainOp::Memory(_) | MainOp::GetCsr { .. } | MainOp::PutCsr { .. } => None,
        MainOp::Branch { .. } | MainOp::Call { .. } | MainOp::Host(_) | MainOp::Fail(_) => None,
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
