//! The ways in which a launch can fail.

use ipujit_ir::layout::{MEMORY_BASE, MISSING_SYMBOL_BYTES, STACK_OVERFLOW_ADDRESS};
use ipujit_ir::{Csr, Failure, MainOp, Mode, OriginId, Program, Symbol, SymbolKind};

use crate::{ContextId, Fpu};

/// Why a bundle could not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant has its message")]
#[repr(u32)]
pub enum FaultKind {
    #[error("the {width}-byte access at {address:#x} lies outside tile memory")]
    InvalidAddress { address: u32, width: u8 },
    #[error("the {width}-byte access at {address:#x} lies outside the interleaved region, where it must be")]
    NotInterleaved { address: u32, width: u8 },
    #[error("the address {address:#x} is not a multiple of {width}")]
    Misaligned { address: u32, width: u8 },
    #[error("no instruction starts at {address:#x}")]
    InvalidPc { address: u32 },
    #[error("the address {address:#x} stands for a symbol that no source defines")]
    MissingSymbol { address: u32 },
    #[error("the stack overflowed")]
    StackOverflow,
    #[error("execution ran past the last instruction of the section")]
    EndOfSection,
    #[error("execution reached data, or a word that is no known instruction")]
    ExecutedData,
    #[error("the instruction is not valid")]
    InvalidInstruction,
    #[error("this kind of context does not have the instruction")]
    WrongMode,
    #[error("the body of the rpt holds a control or system instruction, or leaves the section")]
    InvalidRepeatBody,
    #[error("two loads of one instruction have the same destination")]
    SameDestination,
    #[error("this context cannot {} control register {:#x}", if *.write { "write" } else { "read" }, .csr.0)]
    InvalidCsr { csr: Csr, write: bool },
    #[error("runall found a worker still active; a sync must come first")]
    WorkersActive,
    #[error("the base of a worker cannot change while it is active; a sync must come first")]
    ActiveWorkerBase,
    #[error("a load of two weights must start at an even one")]
    OddWeight,
    #[error("a floating-point trap: {}", Fpu::flag_names(*.flags))]
    FloatingPoint { flags: u8 },
    #[error("the program executed trap {0}")]
    Trap(u8),
    #[error("the instruction is not supported, since its meaning is not public")]
    Unsupported,
    #[error("the register {} is not supported, since its meaning is not public", .csr.text(*.mode))]
    UnsupportedCsr { csr: Csr, mode: Mode },
    #[error("a sync with other tiles is not supported")]
    UnsupportedSync,
    #[error("the exchange registers are not supported")]
    UnsupportedExchange,
    #[error("the vertex reached the step limit")]
    StepLimit,
    #[error("the run was interrupted")]
    Interrupted,
}

impl FaultKind {
    /// The stable name used in reports. Kinds that hardware does not tell apart share one.
    pub const fn name(self) -> &'static str {
        match self {
            Self::InvalidAddress { .. } | Self::NotInterleaved { .. } => "invalid-address",
            Self::Misaligned { .. } => "misaligned",
            Self::InvalidPc { .. } | Self::EndOfSection => "invalid-pc",
            Self::MissingSymbol { .. } => "missing-symbol",
            Self::StackOverflow => "stack-overflow",
            Self::ExecutedData | Self::InvalidInstruction | Self::WrongMode | Self::InvalidRepeatBody => {
                "invalid-instruction"
            }
            Self::SameDestination
            | Self::InvalidCsr { .. }
            | Self::WorkersActive
            | Self::ActiveWorkerBase
            | Self::OddWeight => "invalid-operation",
            Self::FloatingPoint { .. } => "floating-point",
            Self::Trap(_) => "trap",
            Self::Unsupported | Self::UnsupportedCsr { .. } | Self::UnsupportedSync | Self::UnsupportedExchange => {
                "unsupported"
            }
            Self::StepLimit => "step-limit",
            Self::Interrupted => "interrupted",
        }
    }

    /// The address that was accessed or branched to, if that is the trouble.
    pub const fn address(self) -> Option<u32> {
        match self {
            Self::InvalidAddress { address, .. }
            | Self::NotInterleaved { address, .. }
            | Self::Misaligned { address, .. }
            | Self::InvalidPc { address }
            | Self::MissingSymbol { address } => Some(address),
            _ => None,
        }
    }

    /// Whether the auxiliary lane is to blame, rather than the main lane or the bundle as a whole.
    const fn is_auxiliary(self) -> bool {
        match self {
            Self::FloatingPoint { .. } => true,
            Self::InvalidCsr { csr, .. } => csr.is_auxiliary(),
            _ => false,
        }
    }
}

impl From<Failure> for FaultKind {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Trap(number) => Self::Trap(number),
            Failure::Unsupported => Self::Unsupported,
            Failure::Data => Self::ExecutedData,
            Failure::EndOfSection => Self::EndOfSection,
            Failure::Invalid => Self::InvalidInstruction,
        }
    }
}

/// What ended a launch early. The faulting bundle has changed nothing and is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {context}, {kind}")]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// Who met it.
    pub context: ContextId,
    /// The index of the bundle. There is none when the launch's own entry is bad.
    pub bundle: Option<u32>,
}

impl Fault {
    /// Blames a missing symbol for a bad address at or a little past its placeholder, and likewise the stack.
    pub(crate) fn new(program: &Program, kind: FaultKind, context: ContextId, bundle: Option<u32>) -> Self {
        let kind = match (missing_symbol(program, kind), kind) {
            (Some(symbol), _) => FaultKind::MissingSymbol { address: symbol.address },
            (_, FaultKind::InvalidPc { address: STACK_OVERFLOW_ADDRESS }) => FaultKind::StackOverflow,
            (_, FaultKind::InvalidPc { address }) if is_unknown_word(program, address) => FaultKind::ExecutedData,
            _ => kind,
        };
        Self { kind, context, bundle }
    }

    /// The source line of the instruction to blame.
    pub fn origin(&self, program: &Program) -> Option<OriginId> {
        let bundle = &program.bundles[self.bundle? as usize];
        Some(bundle.aux.as_ref().filter(|_| self.kind.is_auxiliary()).map_or(bundle.origin(), |aux| aux.origin))
    }

    fn function<'p>(&self, program: &'p Program) -> Option<&'p Symbol> {
        program.function_at(program.bundles[self.bundle? as usize].address())
    }

    /// What went wrong, naming the missing symbol or the register.
    pub fn message(&self, program: &Program) -> String {
        match (missing_symbol(program, self.kind), self.kind) {
            (Some(symbol), _) => format!("the program reached `{}`, which no source defines", symbol.name),
            (None, FaultKind::InvalidCsr { csr, .. }) if let Some(name) = csr.name(self.context.mode()) => {
                format!("{}, {name}", self.kind)
            }
            (None, FaultKind::StackOverflow) if let Some(function) = self.function(program) => {
                let bytes = crate::stacks::stack(self.context).len();
                format!("the stack of {bytes} bytes overflowed in `{}`", function.name)
            }
            (None, kind) => kind.to_string(),
        }
    }
}

/// One bundle stands for a whole run of words that are no instructions.
fn is_unknown_word(program: &Program, address: u32) -> bool {
    let before = &program.bundles[..program.bundles.partition_point(|bundle| bundle.address() <= address)];
    address.is_multiple_of(4) && before.last().is_some_and(|last| *last.main_op() == MainOp::Fail(Failure::Data))
}

fn missing_symbol(program: &Program, kind: FaultKind) -> Option<&Symbol> {
    let address = kind.address().filter(|&address| address < MEMORY_BASE)?;
    let covers = |symbol: &&Symbol| address.wrapping_sub(symbol.address) < MISSING_SYMBOL_BYTES;
    let missing = program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Missing);
    missing.filter(covers).max_by_key(|symbol| symbol.address)
}
