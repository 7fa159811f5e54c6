//! What the analyses of a trace need to know of a bundle.

use ipujit_ir::{
    ARegs, Access, AuxOp, AuxOperand, BitOp, Bundle, Csr, Effects, MReg, MainOp, Resource, StateSet, Transfer,
};
use ipujit_tile::FpMode;

/// A bundle in one floating-point mode. The mode counts as control, like a branch.
pub(super) struct BundleFacts<'a> {
    pub(super) index: u32,
    pub(super) mode: FpMode,
    pub(super) main: &'a MainOp,
    /// A read of the mode has become a constant, and a write of it nothing.
    pub(super) aux: AuxOp,
    /// Those of the main lane if it computes a value, and otherwise none.
    pub(super) computes: Effects,
    pub(super) aux_effects: Effects,
    /// It reads what decides an address, a branch or the mode, and writes pointers and counters that follow from that.
    pub(super) control: Effects,
    /// All the main registers that it reads.
    pub(super) operands: StateSet,
}

impl<'a> BundleFacts<'a> {
    pub(super) fn new(index: u32, bundle: &'a Bundle, mode: FpMode) -> Self {
        let (main, none) = (bundle.main_op(), Effects::default());
        let (computes, mut control) = match main {
            MainOp::Int { .. }
            | MainOp::IntUnary { .. }
            | MainOp::Permute { .. }
            | MainOp::MoveIf { .. }
            | MainOp::FromAux { .. }
            | MainOp::Host(_) => (main.effects(), none),
            MainOp::Memory(accesses) => {
                let addressing = |&access| Access { transfer: Transfer::LoadMain(MReg::ZERO), ..access };
                (none, MainOp::Memory(accesses.iter().map(addressing).collect()).effects())
            }
            _ => (none, main.effects()),
        };
        (control.reads, control.writes) = (control.reads.registers(), control.writes.registers());
        let of_mode = |csr| match csr {
            Csr::FP_CTL => Some(mode.control),
            Csr::FP_NFMT => Some(mode.format),
            Csr::FP_SCL => Some(mode.scale),
            _ => None,
        };
        let aux = match *bundle.aux_op() {
            AuxOp::GetCsr { dst, csr } if let Some(value) = of_mode(csr) => {
                AuxOp::Bits { op: BitOp::Or, dst, x: ARegs::ZERO, y: AuxOperand::Constant(value) }
            }
            op @ AuxOp::PutCsr { csr, .. } if of_mode(csr).is_some() => {
                control.reads = control.reads | op.effects().reads.registers();
                AuxOp::Nop
            }
            op => op,
        };
        let operands = main.effects().reads.main_part();
        Self { index, mode, main, aux, computes, aux_effects: effects_in(mode, &aux), control, operands }
    }

    pub(super) fn accesses(&self) -> &'a [Access] {
        if let MainOp::Memory(accesses) = self.main { accesses } else { &[] }
    }

    pub(super) fn rounds_stochastically(&self) -> bool {
        self.mode.control & FpMode::STOCHASTIC != 0
    }
}

/// Those of `op` on data. The mode is known, and nobody sees the flags.
fn effects_in(mode: FpMode, op: &AuxOp) -> Effects {
    let Effects { reads, writes } = op.effects();
    let only_rounds = reads.contains(Resource::FloatMode) && !matches!(op, AuxOp::RandomGaussian { .. });
    let mut ignored = StateSet::from(Resource::FloatMode) | Resource::Flags.into();
    if only_rounds && mode.control & FpMode::STOCHASTIC == 0 {
        ignored = ignored | Resource::Prng.into();
    }
    Effects { reads: reads.without(ignored), writes: writes.without(ignored) }
}
