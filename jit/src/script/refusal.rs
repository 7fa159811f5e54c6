//! Why a vertex has no script, in the words of its author.

/// What keeps a launch from having a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it traps on floating-point flags")]
    Traps,
    #[error("this uses the clock, or a register that recalls an earlier launch")]
    History(usize),
    #[error("a branch or an address depends on the accumulators or on random bits")]
    ResultDecides,
    #[error("it takes too many steps")]
    TooLong,
    #[error("it has too many different runs of instructions")]
    TooVaried,
    #[error("its workers pass data to each other too often")]
    Entangled,
    #[error("it touches the first or last bytes of memory")]
    Edge,
    #[error("{0}")]
    Impossible(crate::plan::Obstacle),
    #[error("its script failed its check, which is a bug in ipujit")]
    Differs,
    #[error("{0}")]
    Worthless(Objection),
}

/// Why a script would be right, but of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Objection {
    #[error("much of its data decides branches or addresses")]
    DataDecides,
    #[error("nearly all of its steps only decide branches and addresses")]
    MostlyControl,
    #[error("it would be no quicker")]
    NoGain,
}
