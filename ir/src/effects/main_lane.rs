//! The effects of the main lane's operations.

use super::{Effects, Resource};
use crate::{Access, Address, Condition, Csr, MReg, MainOp, Stride, Transfer};

impl MainOp {
    /// Like [`effects`](Self::effects), but with every register that is named, zero registers too.
    pub(super) fn named_effects(&self) -> Effects {
        let none = Effects::default();
        match *self {
            Self::Nop | Self::Fail(_) => none,
            Self::Int { dst, x, y, .. } => none.read(x).read(y).write(dst),
            Self::IntUnary { dst, x, .. } => none.read(x).write(dst),
            Self::Permute { dst, x, y, .. } => none.read(x).read(y).write(dst),
            Self::MoveIf { dst, test, x } => none.read(test).read(x).update(dst),
            Self::FromAux { dst, x } => none.read(x).write(dst),
            Self::Pack { dst, addresses } => addresses.into_iter().fold(none.write(dst), Effects::read),
            Self::Memory(ref accesses) => accesses.iter().fold(none, |all, access| all | access_effects(access)),
            Self::LoadWeights { .. } => none.read(Resource::Memory).update(Resource::System).write(Resource::Weights),
            Self::GetCsr { dst, csr: Csr::VERTEX_BASE } => {
                none.read(MReg::VERTEX_BASE).read(Resource::System).write(dst)
            }
            Self::GetCsr { dst, csr: Csr::WORKER_BASE } => {
                none.read(MReg::WORKER_BASE).read(Resource::System).write(dst)
            }
            Self::GetCsr { dst, .. } => none.read(Resource::System).write(dst),
            Self::PutCsr { csr: Csr::CR, x } => none.read(x).update(Resource::System).write(Resource::Weights),
            Self::PutCsr { x, .. } => none.read(x).update(Resource::System),
            Self::Branch { when, target } => condition_effects(when).read(target),
            Self::Call { link, .. } => none.write(link),
            Self::Repeat { count, .. } => none.read(count).update(Resource::System),
            Self::Exit { status } => condition_effects(status).update(Resource::System),
            Self::Run { entry, state, .. } | Self::RunAll { entry, state, .. } => {
                none.read(entry).read(state).update(Resource::System)
            }
            Self::Host(call) => call.arguments().fold(none.write(call.result()), |all, (_, place)| all.read(place)),
            Self::Sync { .. } => none.update(Resource::System),
        }
    }
}

fn condition_effects(condition: Condition) -> Effects {
    let none = Effects::default();
    match condition {
        Condition::Always => none,
        Condition::Zero(x) | Condition::NonZero(x) | Condition::Negative(x) | Condition::NonNegative(x) => none.read(x),
        Condition::CountDown(counter) => none.update(counter),
    }
}

fn access_effects(access: &Access) -> Effects {
    let none = Effects::default();
    let address = match access.address {
        Address::Indexed { base, delta, index } => none.read(base).read(delta).read(index),
        Address::Stepped { base, pointer, step } => none.read(base).read(step).update(pointer),
        Address::Packed { pair, stride: Stride::Unit, .. } => none.update(pair),
        Address::Packed { pair, stride: Stride::Field(strides, _), .. } => none.read(strides).update(pair),
        Address::Gather { base, deltas, .. } => none.read(base).read(deltas),
    };
    match access.transfer {
        Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst) => address.read(Resource::Memory).write(dst),
        Transfer::LoadAux(dst) => address.read(Resource::Memory).write(dst),
        Transfer::StoreMain(x) => address.read(x).write(Resource::Memory),
        Transfer::StoreAux(x) => address.read(x).write(Resource::Memory),
    }
}
