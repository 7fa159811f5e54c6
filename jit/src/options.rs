//! The switches that turn each optimisation off. Results never depend on them.

use std::fmt;
use std::str::FromStr;

/// A shortcut that the JIT takes unless told not to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimisation {
    /// Check each stream's whole range once, before its loop.
    HoistChecks,
    /// Run several trips of a planned loop as one.
    FuseTrips,
    /// Run contexts ahead of their turn, and roll back if that could be told.
    Speculate,
    /// Make a NaN canonical only where its bits can be seen.
    LazyNans,
    /// Do floating-point arithmetic in host instructions instead of calling the tile's meanings.
    InlineFloat,
    /// Has no effect. Users may still name it.
    PatchMarkers,
    /// Look up exponentials, logarithms, tanh and sigmoid of halves in tables.
    HalfTables,
    /// Compile AMP and SLIC steps: in plans as lanes, and elsewhere as batches for one vector routine.
    BatchMatrix,
    /// Run loops from plans, in 256-bit vectors, and let the matrix routine use 512.
    WideVectors,
    /// Plan a loop together with the loops inside it.
    FlattenNests,
    /// Run six workers that share out a buffer as one stream.
    FuseWorkers,
    /// Undo the software pipelining of a planned loop.
    Unpipeline,
    /// Keep main registers in host registers from block to block.
    KeepRegisters,
    /// In planned loops, only watch for overflows and NaNs until one comes.
    AssumeFinite,
    /// Run a launch that keeps coming back from a script, with its control flow taken out.
    ScriptLaunches,
}

impl Optimisation {
    /// Every optimisation.
    pub const ALL: [Self; 15] = [
        Self::HoistChecks,
        Self::FuseTrips,
        Self::Speculate,
        Self::LazyNans,
        Self::InlineFloat,
        Self::PatchMarkers,
        Self::HalfTables,
        Self::BatchMatrix,
        Self::WideVectors,
        Self::FlattenNests,
        Self::FuseWorkers,
        Self::Unpipeline,
        Self::KeepRegisters,
        Self::AssumeFinite,
        Self::ScriptLaunches,
    ];

    /// The name by which users switch it off.
    pub fn name(self) -> &'static str {
        match self {
            Self::HoistChecks => "hoist-checks",
            Self::FuseTrips => "fuse-trips",
            Self::Speculate => "speculate",
            Self::LazyNans => "lazy-nans",
            Self::InlineFloat => "inline-float",
            Self::PatchMarkers => "patch-markers",
            Self::HalfTables => "half-tables",
            Self::BatchMatrix => "batch-matrix",
            Self::WideVectors => "wide-vectors",
            Self::FlattenNests => "flatten-nests",
            Self::FuseWorkers => "fuse-workers",
            Self::Unpipeline => "unpipeline",
            Self::KeepRegisters => "keep-registers",
            Self::AssumeFinite => "assume-finite",
            Self::ScriptLaunches => "script-launches",
        }
    }
}

impl fmt::Display for Optimisation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Optimisation {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|optimisation| optimisation.name() == name);
        known.ok_or_else(|| format!("`{name}` is not one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// Which optimisations are on. By default, all that the host allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    off: u32,
    masked: Option<Extension>,
}

/// Vector instructions that only some hosts have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extension {
    /// 256-bit vectors, with fused multiply-add and f16 conversions. Masking them masks AVX-512 too.
    Avx2,
    /// 512-bit vectors.
    Avx512,
}

impl Options {
    /// These options with one more optimisation off.
    #[must_use]
    pub fn without(self, optimisation: Optimisation) -> Self {
        Self { off: self.off | 1 << optimisation as u32, ..self }
    }

    /// These options on a host that seems to lack `extension`.
    #[must_use]
    pub fn masking(self, extension: Extension) -> Self {
        Self { masked: Some(extension), ..self }
    }

    pub(crate) fn masked(self) -> Option<Extension> {
        self.masked
    }

    pub(crate) fn has(self, optimisation: Optimisation) -> bool {
        self.off & 1 << optimisation as u32 == 0
    }
}
