//! Comparing a result with what was expected.

use bytemuck::pod_read_unaligned;

use super::{DType, Number};
use crate::{Error, Result};

/// How far a result may be from what is expected. An element passes if it is within
/// `absolute + relative * |expected|`, or within `ulps`. A NaN matches only a NaN.
///
/// The default is exact, except that the two zeros are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    absolute: f64,
    relative: f64,
    ulps: u32,
}

impl Tolerance {
    /// Allows this much difference.
    #[must_use]
    pub fn absolute(self, absolute: f64) -> Self {
        Self { absolute, ..self }
    }

    /// Allows this fraction of the expected value as a difference.
    #[must_use]
    pub fn relative(self, relative: f64) -> Self {
        Self { relative, ..self }
    }

    /// Allows this many steps between neighbouring values of the tensor's type.
    #[must_use]
    pub fn ulps(self, ulps: u32) -> Self {
        Self { ulps, ..self }
    }

    /// As a job file writes it.
    #[cfg(feature = "cpp")]
    pub(crate) fn to_toml(self) -> String {
        format!("{{ abs = {:?}, rel = {:?}, ulps = {} }}", self.absolute, self.relative, self.ulps)
    }

    pub(crate) fn check(self) -> Result<()> {
        Self::check_bound(self.absolute).and(Self::check_bound(self.relative)).map(drop)
    }

    pub(crate) fn check_bound(bound: f64) -> Result<f64> {
        match bound {
            0.0..=f64::MAX => Ok(bound),
            _ => Err(Error::input("a tolerance must be finite, and cannot be negative")),
        }
    }

    pub(crate) fn accepts(self, dtype: DType, actual: &[u8], expected: &[u8]) -> bool {
        let (got, want) = (dtype.decode(actual).to_f64(), dtype.decode(expected).to_f64());
        if !got.is_finite() || !want.is_finite() {
            return got == want || (got.is_nan() && want.is_nan());
        }
        (got - want).abs() <= self.absolute + self.relative * want.abs()
            || rank(dtype, actual).abs_diff(rank(dtype, expected)) <= self.ulps.into()
    }
}

/// Numbers the values of a type in order, so that neighbours differ by one.
fn rank(dtype: DType, bytes: &[u8]) -> i64 {
    let (bits, sign) = match dtype {
        DType::F16 => (i64::from(pod_read_unaligned::<u16>(bytes)), 1 << 15),
        DType::F32 => (i64::from(pod_read_unaligned::<u32>(bytes)), 1 << 31),
        _ => return dtype.decode(bytes).to_f64() as i64,
    };
    if bits & sign == 0 { bits } else { sign - bits }
}

/// The elements of a result that are out of tolerance.
#[derive(Debug, Default)]
pub(crate) struct Differences {
    pub(crate) count: usize,
    /// The index, actual value and expected value of the first few.
    pub(crate) first: Vec<(usize, Number, Number)>,
}

impl Differences {
    const KEPT: usize = 5;

    /// Compares a run of elements, the first of which has index `start`.
    pub(crate) fn add(&mut self, dtype: DType, start: usize, actual: &[u8], expected: &[u8], tolerance: Tolerance) {
        if actual == expected {
            return;
        }
        let pairs = actual.chunks_exact(dtype.size()).zip(expected.chunks_exact(dtype.size()));
        for (index, (got, want)) in pairs.enumerate().filter(|(_, (got, want))| !tolerance.accepts(dtype, got, want)) {
            self.count += 1;
            if self.first.len() < Self::KEPT {
                self.first.push((start + index, dtype.decode(got), dtype.decode(want)));
            }
        }
    }
}
