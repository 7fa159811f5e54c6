//! What code is compiled for, and from that how each bundle is compiled.

use ipujit_ir::{AuxOp, Bundle, Condition, Csr, Format, MainOp, Mode, Operand};
use ipujit_tile::number::Fp8;
use ipujit_tile::{Code, FpMode};

use crate::host::Features;
use crate::lanes::{Need, need};
use crate::{Optimisation, Options};

/// The part of a context's state that compiled code takes as constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variant {
    pub(crate) mode: Mode,
    /// The program can read the sticky flags, or trap on them.
    pub(crate) flags_matter: bool,
    pub(crate) stochastic: bool,
    pub(crate) nan_on_overflow: bool,
    pub(crate) weight_format: Fp8,
    /// Other contexts may be running, so every access is noted.
    pub(crate) keeps_journal: bool,
}

impl Variant {
    pub(crate) const COUNT: usize = 64;

    #[inline]
    pub(crate) fn new(code: &Code, mode: Mode, float: FpMode, keeps_journal: bool) -> Self {
        Self {
            mode,
            flags_matter: code.flags_observable() || float.traps() != 0,
            stochastic: float.control & FpMode::STOCHASTIC != 0,
            nan_on_overflow: float.control & FpMode::NAN_ON_OVERFLOW != 0,
            weight_format: float.weight_format(),
            keeps_journal,
        }
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        let bits = [
            self.mode == Mode::Supervisor,
            self.flags_matter,
            self.stochastic,
            self.nan_on_overflow,
            self.weight_format == Fp8::F143,
            self.keeps_journal,
        ];
        bits.into_iter().fold(0, |index, bit| 2 * index + usize::from(bit))
    }
}

/// How a bundle is executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    /// By host instructions.
    Inline,
    /// Its auxiliary operation joins a batch for the matrix routine.
    Matrix,
    /// Its auxiliary operation is a call to the tile's meaning.
    Meaning,
    /// Compiled code returns, and the interpreter runs it.
    Interpret,
}

/// Everything that decides what is compiled for a bundle.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) code: &'a Code,
    pub(crate) variant: Variant,
    pub(crate) options: Options,
    pub(crate) features: Features,
}

impl<'a> Target<'a> {
    pub(crate) fn bundle(&self, index: usize) -> &'a Bundle {
        &self.code.program().bundles[index]
    }

    pub(crate) fn index_of(&self, address: u32) -> Option<usize> {
        self.code.index_of(address).map(|index| index as usize)
    }

    pub(crate) fn treatment(&self, index: usize) -> Treatment {
        let aux = self.bundle(index).aux_op();
        if !self.code.is_legal(index as u32, self.variant.mode) || !self.compiles_main(index) {
            return Treatment::Interpret;
        }
        match *aux {
            // It changes the variant.
            AuxOp::PutCsr { csr: Csr::FP_CTL | Csr::FP_NFMT, .. } => Treatment::Interpret,
            AuxOp::Matrix { step, .. } if step.input != Format::F8 && self.compiles_matrix() => Treatment::Matrix,
            _ if self.provides(need(aux)) => Treatment::Inline,
            _ => Treatment::Meaning,
        }
    }

    /// Whether the wide back end can compile `op`.
    pub(crate) fn has_lanes(&self, op: &AuxOp) -> bool {
        match (op, need(op)) {
            (AuxOp::Matrix { .. }, _) => self.compiles_matrix(),
            (_, Need::Function | Need::Integers) => self.options.has(Optimisation::InlineFloat),
            (_, need) => self.provides(need),
        }
    }

    fn compiles_main(&self, index: usize) -> bool {
        let bundle = self.bundle(index);
        let is_worker = self.variant.mode == Mode::Worker;
        match *bundle.main_op() {
            MainOp::Branch { target: Operand::Constant(target), .. } | MainOp::Call { target, .. } => {
                self.index_of(target).is_some()
            }
            MainOp::Branch { when, target: Operand::Register(_) } => {
                when == Condition::Always && *bundle.aux_op() == AuxOp::Nop
            }
            MainOp::Repeat { bundles, .. } => {
                (index + 1..=index + usize::from(bundles)).all(|body| self.treatment(body) != Treatment::Interpret)
            }
            MainOp::GetCsr { csr, .. } => is_worker && csr == Csr::WSR,
            MainOp::PutCsr { csr, .. } => !is_worker && csr == Csr::CCCSLOAD,
            MainOp::Run { .. } | MainOp::RunAll { .. } | MainOp::Sync { .. } | MainOp::Host(_) | MainOp::Fail(_) => {
                false
            }
            MainOp::Nop
            | MainOp::Exit { .. }
            | MainOp::Int { .. }
            | MainOp::IntUnary { .. }
            | MainOp::Permute { .. }
            | MainOp::MoveIf { .. }
            | MainOp::FromAux { .. }
            | MainOp::Pack { .. }
            | MainOp::Memory(_)
            | MainOp::LoadWeights { .. } => true,
        }
    }

    fn provides(&self, need: Need) -> bool {
        match need {
            Need::Bits => true,
            Need::Singles => self.features.singles && self.options.has(Optimisation::InlineFloat),
            Need::Halves | Need::Rounding => self.features.halves && self.provides(Need::Singles),
            Need::Unflagged => !self.variant.flags_matter && self.provides(Need::Singles),
            Need::Table => !self.variant.flags_matter && self.options.has(Optimisation::HalfTables),
            Need::Function | Need::Integers | Need::Meaning => false,
        }
    }

    fn compiles_matrix(&self) -> bool {
        self.features.vectors && self.provides(Need::Halves) && self.options.has(Optimisation::BatchMatrix)
    }
}
