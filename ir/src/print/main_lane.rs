//! The text of the main lane's operations.

use std::fmt::{self, Display, Formatter};

use super::operands::Name;
use crate::{Access, Address, Atom, Condition, Expr, Failure, IntOp, MainOp, Operand, Passed, Stride, Transfer};

impl Display for MainOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Nop => f.write_str("nop"),
            Self::Int { op: IntOp::Or, dst, x, y } if y.is_zero() => write!(f, "{dst} = {x}"),
            Self::Int { op, dst, x, y } => write!(f, "{dst} = {} {x}, {y}", Name(op)),
            Self::IntUnary { op, dst, x } => write!(f, "{dst} = {} {x}", Name(op)),
            Self::Permute { pattern, dst, x, y } => write!(f, "{dst} = {pattern} {x}, {y}"),
            Self::MoveIf { dst, test, x } => write!(f, "{dst} = {x} if {test} != 0"),
            Self::FromAux { dst, x } => write!(f, "{dst} = {x}"),
            Self::Pack { dst, addresses: [x, y, z] } => write!(f, "{dst} = pack {x}, {y}, {z}"),
            Self::Memory(ref accesses) => {
                f.write_str(&accesses.iter().map(Access::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::LoadWeights { first, count } => {
                write!(f, "weights[{first}..{}] = load", u16::from(first) + u16::from(count))
            }
            Self::GetCsr { dst, csr } => write!(f, "{dst} = {csr}"),
            Self::PutCsr { csr, x } => write!(f, "{csr} = {x}"),
            Self::Branch { when: Condition::Always, target } => write!(f, "goto {target}"),
            Self::Branch { when, target } => write!(f, "goto {target} if {when}"),
            Self::Call { link, target } => write!(f, "{link} = call {target:#x}"),
            Self::Repeat { count, bundles } => write!(f, "repeat {count}, next {bundles}"),
            Self::Exit { status } => write!(f, "exit, status {status}"),
            Self::Run { entry, state, offset } => write!(f, "run {entry}, state {state} + {offset}"),
            Self::RunAll { entry, state, stride } => write!(f, "run_all {entry}, state {state}, stride {stride}"),
            Self::Sync { zone } => write!(f, "sync {zone}"),
            Self::Host(call) => {
                let arguments: Vec<_> =
                    call.arguments().map(|(kind, place)| format!("{} {place}", Name(kind))).collect();
                let function = format!("{:?}", call.function).to_lowercase();
                write!(f, "{} = host {} {function}({})", call.result(), Name(call.to), arguments.join(", "))
            }
            Self::Fail(Failure::Trap(number)) => write!(f, "fail trap {number}"),
            Self::Fail(failure) => write!(f, "fail {}", Name(failure)),
        }
    }
}

impl Display for Passed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aux(register) => register.fmt(f),
            Self::Word(register) => register.fmt(f),
            Self::Words([low, high]) => write!(f, "{low}:{}", high.index()),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Always => f.write_str("true"),
            Self::Zero(x) => write!(f, "{x} == 0"),
            Self::NonZero(x) => write!(f, "{x} != 0"),
            Self::Negative(x) => write!(f, "{x} < 0"),
            Self::NonNegative(x) => write!(f, "{x} >= 0"),
            Self::CountDown(x) => write!(f, "{x} != 0, counting down"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_place(format_args!("{} at [{}]", self.width, self.address_text())))
    }
}

impl Access {
    /// The transfer, with `place` for the memory.
    pub(super) fn with_place(&self, place: impl Display) -> String {
        match self.transfer {
            Transfer::LoadMain(dst) => format!("{dst} = load {place}"),
            Transfer::LoadMainSigned(dst) => format!("{dst} = load_signed {place}"),
            Transfer::LoadAux(dst) => format!("{dst} = load {place}"),
            Transfer::StoreMain(x) => format!("store {place} <- {x}"),
            Transfer::StoreAux(x) => format!("store {place} <- {x}"),
        }
    }

    /// The address and its step, in bytes.
    pub(super) fn address_text(&self) -> String {
        let plain = |register| Expr::from(Operand::Register(register));
        let bytes = |elements: Expr| &elements * &i32::from(self.width).into();
        match self.address {
            Address::Indexed { base, delta, index } => {
                (&(&plain(base) + &plain(delta)) + &bytes(index.into())).to_string()
            }
            Address::Stepped { base, pointer, step } if base.is_zero() => {
                format!("{pointer} += {}", bytes(step.into()))
            }
            Address::Stepped { base, pointer, step } => format!("{base} + ({pointer} += {})", bytes(step.into())),
            Address::Packed { pair, slot, stride } => {
                let elements = match stride {
                    Stride::Unit => 1.into(),
                    Stride::Field(strides, _) if strides.is_zero() => 0.into(),
                    Stride::Field(strides, field) => Atom::Field(strides, field).into(),
                };
                format!("{} += {}", Atom::Slot(pair, slot), bytes(elements))
            }
            Address::Gather { base, deltas, high } => {
                format!("{base} + {deltas}.{}", if high { "high" } else { "low" })
            }
        }
    }
}
