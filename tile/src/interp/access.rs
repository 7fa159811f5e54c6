//! Bundles that load and store.

use ipujit_ir::Access;

use super::Flow;
use super::decode::{Action, Aux, Outcome, action};
use super::port::Addressing::{self, Gather, Indexed, Slot, Stepped};
use super::port::Direction::{self, LoadAux, LoadMain, StoreAux, StoreMain};
use super::port::{self, Form, Plan, Port, Window};
use crate::{Core, Shared};

/// Any store must come last, so that the loads see memory as it was.
#[inline(always)]
fn execute<const N: usize>(forms: [Form; N], ports: &[Port; N], aux: &impl Aux, core: &mut Core) -> Outcome {
    let mut plans = [Plan::default(); N];
    for i in 0..N {
        plans[i] = ports[i].plan(forms[i], core.context);
        ports[i].check(forms[i], plans[i])?;
    }
    aux.run(core)?;
    for i in 0..N {
        ports[i].step(forms[i], plans[i], core.context);
    }
    for i in 0..N {
        ports[i].transfer(forms[i], plans[i], core.context, &mut core.shared.memory);
    }
    Ok(Flow::Next)
}

/// Every action is [`execute`]. The common forms get a copy of their own, for speed.
pub(super) fn action_for(accesses: &[Access], aux: impl Aux) -> Action {
    let mut accesses = accesses.to_vec();
    accesses.sort_by_key(|access| access.transfer.is_store());
    let (forms, ports): (Vec<_>, Vec<_>) = accesses.iter().map(port::decode).unzip();
    match (&*forms, &*ports) {
        (&[form], &[port]) => one(form, [port], aux),
        (&[a, b], &[first, second]) => two([a, b], [first, second], aux),
        (&[a, b, c], &[first, second, third]) => three([a, b, c], [first, second, third], aux),
        _ => unreachable!("the verifier allows one to three accesses"),
    }
}

fn general<const N: usize>(forms: [Form; N], ports: [Port; N], aux: impl Aux) -> Action {
    action(move |core| execute(forms, &ports, &aux, core))
}

const fn paced(slot: u8) -> Form {
    Form(Slot(slot), if slot == 2 { StoreAux } else { LoadAux }, 8)
}

fn one(form @ Form(addressing, direction, width): Form, ports: [Port; 1], aux: impl Aux) -> Action {
    specialise!(
        addressing,
        WHERE: Addressing = [Indexed, Stepped] => specialise!(
            (direction, width),
            WHAT: (Direction, u8) = [
                (LoadMain, 2),
                (LoadMain, 4),
                (StoreMain, 4),
                (LoadAux, 2),
                (LoadAux, 4),
                (LoadAux, 8),
                (LoadAux, 16),
                (StoreAux, 4),
                (StoreAux, 8),
            ] => action(move |core| execute([Form(WHERE, WHAT.0, WHAT.1)], &ports, &aux, core)),
            else general([form], ports, aux)
        ),
        else specialise!(
            form,
            FORM: Form = [paced(2)] => action(move |core| execute([FORM], &ports, &aux, core)),
            else general([form], ports, aux)
        )
    )
}

fn two(forms: [Form; 2], ports: [Port; 2], aux: impl Aux) -> Action {
    const fn gather(width: u8) -> [Form; 2] {
        [Form(Gather { high: false }, LoadAux, width), Form(Stepped, LoadMain, 2)]
    }
    specialise!(
        forms,
        FORMS: [Form; 2] = [[paced(0), paced(1)], [paced(0), paced(2)], gather(2), gather(4), gather(8)] => {
            action(move |core| execute(FORMS, &ports, &aux, core))
        },
        else general(forms, ports, aux)
    )
}

fn three(forms: [Form; 3], ports: [Port; 3], aux: impl Aux) -> Action {
    specialise!(
        forms,
        FORMS: [Form; 3] = [[paced(0), paced(1), paced(2)]] => action(move |core| execute(FORMS, &ports, &aux, core)),
        else general(forms, ports, aux)
    )
}

/// Like every 128-bit load, that of two weights must be from the interleaved region.
pub(super) fn load_weights(shared: &mut Shared, first: u8, count: u8) -> Outcome {
    Window::new(8 * count, count > 1).check(shared.weight_pointer, 8 * count)?;
    for index in first..first + count {
        shared.weights.set(index.into(), port::load(&shared.memory, shared.weight_pointer));
        shared.weight_pointer += 8;
    }
    Ok(Flow::Next)
}
