//! Why an input shows nothing.

/// The reason that an input counts neither as an agreement nor as a difference.
#[derive(Clone, Debug)]
pub(super) enum Discard {
    TooLarge,
    /// No job can be made of it, with this message.
    Refused(String),
    CppFaults(String),
    /// With the label of the nearest tensor.
    GoesOutside(String),
    Misaligned(String),
    /// The C++ stored nothing, or only what was there.
    ChangedNothing,
    ChangedTooLittle,
    /// The assembly reached a symbol that nothing defines, or an instruction that is not modelled.
    AssemblyCannotRun(String),
}

impl Discard {
    /// What it is counted under.
    pub(super) fn cause(&self) -> &'static str {
        match self {
            Self::TooLarge => "its tensors do not fit in a tile",
            Self::Refused(_) => "its fields cannot take the values",
            Self::CppFaults(_) => "its C++ faults",
            Self::GoesOutside(_) => "its C++ goes outside a tensor",
            Self::Misaligned(_) => "its C++ makes a misaligned access",
            Self::ChangedNothing => "its C++ changed nothing",
            Self::ChangedTooLittle => "its C++ changed nothing by more than the tolerance",
            Self::AssemblyCannotRun(_) => "its assembly cannot run",
        }
    }

    /// The reason to give for a vertex that it leaves not exercised.
    pub(super) fn reason(&self) -> String {
        let illegal = "no input was legal; on the first,";
        match self {
            Self::Refused(message) => format!("{illegal} {message}"),
            Self::CppFaults(message) => format!("{illegal} the C++ faults: {message}"),
            Self::GoesOutside(tensor) => format!("{illegal} the C++ goes outside {tensor}"),
            Self::Misaligned(tensor) => format!("{illegal} the C++ makes a misaligned access to {tensor}"),
            Self::AssemblyCannotRun(message) => format!("{}: {message}", self.cause()),
            Self::TooLarge | Self::ChangedNothing | Self::ChangedTooLittle => self.cause().to_owned(),
        }
    }
}
