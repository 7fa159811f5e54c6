//! The facts of a wrong result.

use std::ops::Range;

use serde::{Serialize, Serializer};

/// How a tensor differs from what it expects. If the engines disagree instead, it has only a message.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// What happened.
    pub message: String,
    /// The first tensor that is wrong.
    pub tensor: Option<String>,
    /// The row-major index of its first wrong element.
    pub element: Option<usize>,
    /// The value of that element.
    #[serde(serialize_with = "number")]
    pub actual: Option<f64>,
    /// The value that it should have.
    #[serde(serialize_with = "number")]
    pub expected: Option<f64>,
    /// How many of the tensor's elements are wrong.
    pub count: Option<usize>,
    /// The tile that holds the first wrong element.
    pub tile: Option<usize>,
    /// The file of the instruction that last stored to it, once the error has been [explained](crate::Job::explain).
    pub file: Option<String>,
    /// The line of that instruction.
    pub line: Option<u32>,
    /// The worker that ran it, unless the supervisor did.
    pub worker: Option<u8>,
    /// The element's name, and its bytes in that tile.
    #[serde(skip)]
    pub(crate) place: Option<(String, Range<u32>)>,
}

impl Mismatch {
    /// Whether both found the same bits in the same place.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.place, self.actual.map(f64::to_bits)) == (&other.place, other.actual.map(f64::to_bits))
    }
}

/// JSON has no numbers for NaN and the infinities, so they become text.
fn number<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) if !value.is_finite() => serializer.collect_str(value),
        _ => value.serialize(serializer),
    }
}
