//! Counts of how guest code was run. They show that a fast path was taken, and where time went.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

/// A way of running guest code. Every step takes exactly one of the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Path {
    /// Steps that were interpreted in their turn.
    Stepped,
    /// Steps that were interpreted alone or ahead of their turn.
    Interpreted,
    /// Steps in Cranelift's code.
    Compiled,
    /// Steps in planned loops.
    Planned,
    /// Planned steps in loops that were flattened together with their inner loops.
    Nests,
    /// Planned steps in loops of the matrix unit.
    Matrix,
    /// Planned steps that ran several trips at a time.
    FusedTrips,
    /// Planned steps that ran six workers at a time.
    FusedWorkers,
    /// Planned steps with their software pipelining undone.
    Unpipelined,
    /// Passes of planned loops that met an overflow or a NaN, and were run again with more care.
    Retries,
    /// Windows in which contexts ran ahead, and that were kept.
    Windows,
    /// Windows that were rolled back.
    Rollbacks,
    /// Steps in those, which no other count includes.
    Undone,
}

impl Path {
    /// Every path.
    pub const ALL: [Self; 13] = {
        use Path::*;
        [
            Stepped,
            Interpreted,
            Compiled,
            Planned,
            Nests,
            Matrix,
            FusedTrips,
            FusedWorkers,
            Unpipelined,
            Retries,
            Windows,
            Rollbacks,
            Undone,
        ]
    };

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stepped => "stepped",
            Self::Interpreted => "interpreted",
            Self::Compiled => "compiled",
            Self::Planned => "planned",
            Self::Nests => "nests",
            Self::Matrix => "matrix",
            Self::FusedTrips => "fused_trips",
            Self::FusedWorkers => "fused_workers",
            Self::Unpipelined => "unpipelined",
            Self::Retries => "retries",
            Self::Windows => "windows",
            Self::Rollbacks => "rollbacks",
            Self::Undone => "undone",
        }
    }
}

/// A count for each [`Path`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Paths([u64; Path::ALL.len()]);

impl Paths {
    /// All steps, whichever way they were run.
    pub fn steps(&self) -> u64 {
        [Path::Stepped, Path::Interpreted, Path::Compiled, Path::Planned].into_iter().map(|path| self[path]).sum()
    }

    /// The counts that a window adds to before it is known to be right.
    pub(crate) fn per_step(&self) -> [u64; 2] {
        [self[Path::Interpreted], self[Path::Compiled]]
    }

    pub(crate) fn restore_per_step(&mut self, counts: [u64; 2]) {
        [self[Path::Interpreted], self[Path::Compiled]] = counts;
    }
}

impl Index<Path> for Paths {
    type Output = u64;

    fn index(&self, path: Path) -> &u64 {
        &self.0[path as usize]
    }
}

impl IndexMut<Path> for Paths {
    fn index_mut(&mut self, path: Path) -> &mut u64 {
        &mut self.0[path as usize]
    }
}

impl AddAssign<&Self> for Paths {
    fn add_assign(&mut self, other: &Self) {
        Path::ALL.into_iter().for_each(|path| self[path] += other[path]);
    }
}

impl fmt::Debug for Paths {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(Path::ALL.map(|path| (path.name(), self[path]))).finish()
    }
}
