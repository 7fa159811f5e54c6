//! The form in which the interpreter holds a program: one closure for each bundle.

use std::fmt;

use ipujit_ir::{AuxOp, Bundle, MReg, MainOp, Mode, Operand};

use super::port::{self, Form, Port};
use super::{Flow, main_lane};
use crate::aux_lane::Prepared;
use crate::{Context, Core, FaultKind, legality, timing};

pub(super) type Outcome = Result<Flow, FaultKind>;

/// Runs both lanes of one bundle.
pub(super) type Action = Box<dyn Fn(&mut Core) -> Outcome + Send + Sync>;

pub(super) fn action(run: impl Fn(&mut Core) -> Outcome + Send + Sync + 'static) -> Action {
    Box::new(run)
}

/// A bundle, as a context of one mode sees it.
pub(crate) struct Decoded {
    pub(super) action: Action,
    pub(crate) stalls: u8,
    pub(crate) is_legal: bool,
    pub(super) precedes_repeat: bool,
    /// For observers: the accesses, in the IR's order.
    pub(super) ports: Box<[(Form, Port)]>,
    pub(super) loads_weights: bool,
}

impl fmt::Debug for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Decoded").finish_non_exhaustive()
    }
}

pub(crate) fn decode(bundles: &[Bundle], mode: Mode) -> Vec<Decoded> {
    let decode_one = |(index, (bundle, stalls)): (usize, (&Bundle, u8))| {
        let fault = legality::certain_fault(bundles, index, mode);
        let action = match (fault, bundle.aux_op()) {
            (Some(fault), _) => action(move |_| Err(fault)),
            (None, AuxOp::Nop) => main_lane::action_for(bundle, ()),
            (None, &aux) => main_lane::action_for(bundle, Prepared::new(aux)),
        };
        let precedes_repeat =
            bundles.get(index + 1).is_some_and(|next| matches!(next.main_op(), MainOp::Repeat { .. }));
        let ports = match bundle.main_op() {
            MainOp::Memory(accesses) => accesses.iter().map(port::decode).collect(),
            _ => Box::default(),
        };
        let loads_weights = matches!(bundle.main_op(), MainOp::LoadWeights { .. });
        Decoded { action, stalls, is_legal: fault.is_none(), precedes_repeat, ports, loads_weights }
    };
    bundles.iter().zip(timing::stalls(bundles, mode)).enumerate().map(decode_one).collect()
}

/// The auxiliary half of a bundle. Each action is compiled with and without one, since without it makes no call.
pub(super) trait Aux: Send + Sync + 'static {
    fn run(&self, core: &mut Core) -> Result<(), FaultKind>;
}

impl Aux for Prepared {
    #[inline(always)]
    fn run(&self, core: &mut Core) -> Result<(), FaultKind> {
        self.execute(core.context, &mut core.shared.weights)
    }
}

impl Aux for () {
    #[inline(always)]
    fn run(&self, _: &mut Core) -> Result<(), FaultKind> {
        Ok(())
    }
}

/// An operand as a register plus a constant, one of them zero, so that reading it takes no branch.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) register: MReg,
    pub(super) constant: u32,
}

impl Source {
    #[inline(always)]
    pub(super) fn read(self, context: &Context) -> u32 {
        context.get(self.register).wrapping_add(self.constant)
    }
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        match operand {
            Operand::Register(register) => Self { register, constant: 0 },
            Operand::Constant(constant) => Self { register: MReg::ZERO, constant },
        }
    }
}
