//! Control and status registers as operands.

use ipujit_ir::{Arch, Csr, Mode};

use super::{Availability, Error, Lane, Target};

const SUPERVISOR: Availability = Availability { only: Some(Mode::Supervisor), needs_ipu21: false };

/// Each named register, with where it exists.
pub(super) fn named() -> impl Iterator<Item = (&'static str, Csr, Availability)> {
    Csr::NAMES.iter().map(|&(name, csr, only)| {
        let needs_ipu21 = matches!(csr, Csr::FP_NFMT | Csr::FP_SCL | Csr::FP_INFMT | Csr::FP_ISCL);
        (name, csr, Availability { only, needs_ipu21 })
    })
}

/// The value that `name` (with its `$`) has in an expression, if it names a control and status register.
pub(crate) fn csr_number(name: &str, target: Target) -> Option<Result<i64, Error>> {
    let listed = named().find(|(known, ..)| *known == name);
    let (number, availability) = match listed {
        Some((_, csr, availability)) => (csr.operand(), availability),
        None => (weight(name).or_else(|| worker_base(name))?, SUPERVISOR),
    };
    Some(target.check(&name, availability).map(|()| number.into()))
}

/// The operands by which an instruction in `lane` names the registers of `mode` on `arch`.
pub fn csr_operands(lane: Lane, mode: Mode, arch: Arch) -> impl Iterator<Item = i64> {
    let exists =
        move |availability: Availability| availability.on(arch) && availability.only.is_none_or(|only| only == mode);
    named()
        .filter(move |&(_, csr, availability)| exists(availability) && csr.is_auxiliary() == (lane == Lane::Aux))
        .map(|(_, csr, _)| csr.operand().into())
}

/// `$CWEI_n_k` is weight `4n + k`.
fn weight(name: &str) -> Option<u16> {
    let (unit, word) = name.strip_prefix("$CWEI_")?.split_once('_')?;
    let (unit, word): (u16, u16) = (unit.parse().ok()?, word.parse().ok()?);
    (unit < 16 && word < 4).then(|| 4 * unit + word)
}

fn worker_base(name: &str) -> Option<u16> {
    let worker: u16 = name.strip_prefix("$WORKER")?.strip_suffix("_BASE")?.parse().ok()?;
    (usize::from(worker) < ipujit_ir::layout::WORKERS).then(|| Csr::WORKER0_BASE.0 + worker)
}
