//! The switches that turn each optimisation off. Results never depend on them.

use std::fmt;
use std::str::FromStr;

/// A shortcut that the JIT takes unless told not to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimisation {
    /// Check each stream's whole range once, before its loop.
    HoistChecks,
    /// Run several trips of a loop as one, where no store can feed a later load.
    FuseTrips,
    /// In fused trips, look for NaNs and overflows once instead of repairing each result.
    Speculate,
    /// Make a NaN canonical only where its bits can be seen.
    LazyNans,
    /// Do floating-point arithmetic in host instructions instead of calling the tile's meanings.
    InlineFloat,
    /// Patch in the instructions that Cranelift lacks, instead of calling helpers.
    PatchMarkers,
    /// Look up exponentials, logarithms, tanh and sigmoid of halves in tables.
    HalfTables,
    /// Hand runs of AMP and SLIC steps to one vector routine.
    BatchMatrix,
    /// Let that routine use 512-bit vectors.
    WideVectors,
}

impl Optimisation {
    /// Every optimisation.
    pub const ALL: [Self; 9] = [
        Self::HoistChecks,
        Self::FuseTrips,
        Self::Speculate,
        Self::LazyNans,
        Self::InlineFloat,
        Self::PatchMarkers,
        Self::HalfTables,
        Self::BatchMatrix,
        Self::WideVectors,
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
}

impl Options {
    /// These options with one more optimisation off.
    #[must_use]
    pub fn without(self, optimisation: Optimisation) -> Self {
        Self { off: self.off | 1 << optimisation as u32 }
    }

    pub(crate) fn has(self, optimisation: Optimisation) -> bool {
        self.off & 1 << optimisation as u32 == 0
    }
}
