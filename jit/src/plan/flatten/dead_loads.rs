//! Finds loads whose registers are overwritten unread.
//!
//! Kernels make many, since one instruction steps two pointers only by loading through both. Once the trip is over,
//! nobody can tell what such a load saw, so it may meet anybody's stores.

use ipujit_ir::{StateSet, Transfer};

use crate::plan::streams::{Purpose, Touch};
use crate::plan::{Action, MainAction};

pub(super) fn discard(actions: &mut [Action], touches: &mut [Touch]) {
    // The auxiliary registers that something later reads. At the end of a trip all count.
    let mut live = u16::MAX;
    for Action { main, aux, .. } in actions.iter_mut().rev() {
        let (mut written, mut read) = (aux.effects().writes.aux, aux.effects().reads.aux);
        match main {
            MainAction::Compute(op) => read |= op.effects().reads.aux,
            MainAction::Move(moves) => moves.retain(|each| {
                match each.transfer {
                    Transfer::StoreAux(source) => read |= StateSet::from(source).aux,
                    Transfer::LoadAux(dst) if each.offset.is_none() && StateSet::from(dst).aux & live == 0 => {
                        touches[each.access].purpose = Purpose::Dead;
                    }
                    Transfer::LoadAux(dst) => written |= StateSet::from(dst).aux,
                    Transfer::LoadMain(_) | Transfer::LoadMainSigned(_) | Transfer::StoreMain(_) => {}
                }
                touches[each.access].purpose != Purpose::Dead
            }),
        }
        live = live & !written | read;
    }
}
