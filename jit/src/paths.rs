//! Counts of how guest code was run. They show that a fast path was taken, and where time went.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

macro_rules! paths {
    ($($(#[$doc:meta])* $path:ident = $name:literal,)*) => {
        /// A way of running guest code. Every step takes exactly one of the first five.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Path {
            $($(#[$doc])* $path,)*
        }

        impl Path {
            /// Every path.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$path),*];

            /// Its name in reports.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

paths! {
    /// Steps that were interpreted in their turn.
    Stepped = "stepped",
    /// Steps that were interpreted alone or ahead of their turn.
    Interpreted = "interpreted",
    /// Steps in Cranelift's code.
    Compiled = "compiled",
    /// Steps in planned loops.
    Planned = "planned",
    /// Steps of launches that ran from a script.
    Scripted = "scripted",
    /// Times that a worker began a planned loop.
    Loops = "loops",
    /// Planned steps in loops that were flattened together with their inner loops.
    Nests = "nests",
    /// Planned steps in loops of the matrix unit.
    Matrix = "matrix",
    /// Planned steps that ran several trips at a time.
    FusedTrips = "fused_trips",
    /// Planned steps that ran six workers at a time.
    FusedWorkers = "fused_workers",
    /// Planned steps with their software pipelining undone.
    Unpipelined = "unpipelined",
    /// Calls of vector code that met an overflow or a NaN, and were finished with more care.
    Retries = "retries",
    /// Windows in which contexts ran ahead, and that were kept.
    Windows = "windows",
    /// Windows that were rolled back.
    Rollbacks = "rollbacks",
    /// Steps in those, which no other count includes.
    Undone = "undone",
}

/// A count for each [`Path`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Paths([u64; Path::ALL.len()]);

impl Paths {
    /// All steps, whichever way they were run.
    pub fn steps(&self) -> u64 {
        [Path::Stepped, Path::Interpreted, Path::Compiled, Path::Planned, Path::Scripted]
            .into_iter()
            .map(|path| self[path])
            .sum()
    }

    /// What has been added to the `earlier` counts.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|path| self.0[path] - earlier.0[path]))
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
