//! The names of the control and status registers.

use ipujit_ir::{Arch, Csr, Mode};

use super::{Availability, Error, Lane, Target};

const BOTH: Availability = Availability { only: None, needs_ipu21: false };
const WORKER: Availability = Availability { only: Some(Mode::Worker), ..BOTH };
const SUPERVISOR: Availability = Availability { only: Some(Mode::Supervisor), ..BOTH };
const WORKER_21: Availability = Availability { needs_ipu21: true, ..WORKER };
const SUPERVISOR_21: Availability = Availability { needs_ipu21: true, ..SUPERVISOR };

/// What `uget` and `uput` add to their operand.
pub(super) const UPPER_SPACE: u16 = 0x100;

pub(super) const NAMES: &[(&str, Csr, Availability)] = &[
    ("$PC", Csr::PC, BOTH),
    ("$DBG_DATA", Csr::DBG_DATA, BOTH),
    ("$DBG_BRK_ID", Csr::DBG_BRK_ID, BOTH),
    ("$WSR", Csr::WSR, WORKER),
    ("$VERTEX_BASE", Csr::VERTEX_BASE, WORKER),
    ("$WORKER_BASE", Csr::WORKER_BASE, WORKER),
    ("$REPEAT_COUNT", Csr::REPEAT_COUNT, WORKER),
    ("$REPEAT_FIRST", Csr::REPEAT_FIRST, WORKER),
    ("$REPEAT_END", Csr::REPEAT_END, WORKER),
    ("$COUNT_L", Csr::COUNT_L, WORKER),
    ("$COUNT_U", Csr::COUNT_U, WORKER),
    ("$FP_STS", Csr::FP_STS, WORKER),
    ("$FP_CLR", Csr::FP_CLR, WORKER),
    ("$FP_CTL", Csr::FP_CTL, WORKER),
    ("$PRNG_0_0", Csr::PRNG_0_0, WORKER),
    ("$PRNG_0_1", Csr::PRNG_0_1, WORKER),
    ("$PRNG_1_0", Csr::PRNG_1_0, WORKER),
    ("$PRNG_1_1", Csr::PRNG_1_1, WORKER),
    ("$PRNG_SEED", Csr::PRNG_SEED, WORKER),
    ("$TAS", Csr::TAS, WORKER),
    ("$FP_NFMT", Csr::FP_NFMT, WORKER_21),
    ("$FP_SCL", Csr::FP_SCL, WORKER_21),
    ("$SSR", Csr::SSR, SUPERVISOR),
    ("$CR", Csr::CR, SUPERVISOR),
    ("$TILE_ID", Csr::TILE_ID, SUPERVISOR),
    ("$FP_ICTL", Csr::FP_ICTL, SUPERVISOR),
    ("$FP_INFMT", Csr::FP_INFMT, SUPERVISOR_21),
    ("$FP_ISCL", Csr::FP_ISCL, SUPERVISOR_21),
    ("$CCCSLOAD", Csr::CCCSLOAD, SUPERVISOR),
    ("$CTXT_STS", Csr::CTXT_STS, SUPERVISOR),
    ("$SCOUNT_L", Csr::COUNT_L, SUPERVISOR),
    ("$SCOUNT_U", Csr::COUNT_U, SUPERVISOR),
];

/// The value that `name` (with its `$`) has in an expression, if it names a control and status register.
pub(crate) fn csr_number(name: &str, target: Target) -> Option<Result<i64, Error>> {
    let listed = NAMES.iter().find(|(known, ..)| *known == name);
    let (number, availability) = match listed {
        Some(&(_, csr, availability)) => (csr.0 % UPPER_SPACE, availability),
        None => (weight(name).or_else(|| worker_base(name))?, SUPERVISOR),
    };
    Some(target.check(&name, availability).map(|()| number.into()))
}

/// The operands by which an instruction in `lane` names the registers of `mode` on `arch`.
pub(crate) fn csr_operands(lane: Lane, mode: Mode, arch: Arch) -> impl Iterator<Item = i64> {
    let exists =
        move |availability: Availability| availability.on(arch) && availability.only.is_none_or(|only| only == mode);
    let named = NAMES
        .iter()
        .filter(move |&&(_, csr, availability)| exists(availability) && (csr.0 >= UPPER_SPACE) == (lane == Lane::Aux));
    named.map(|(_, csr, _)| (csr.0 % UPPER_SPACE).into())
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

/// The name by which the printer shows `csr` in code for `mode`.
pub(super) fn name(csr: Csr, mode: Mode) -> Option<&'static str> {
    let exists = |availability: Availability| availability.only.is_none_or(|only| only == mode);
    NAMES.iter().find(|&&(_, known, availability)| known == csr && exists(availability)).map(|(name, ..)| *name)
}
