//! What lies where in a tile's memory.

use std::ops::Range;

use serde::Serialize;

/// What a region of memory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RegionKind {
    /// A tensor of the job.
    Tensor,
    /// The state of a vertex, or a struct that it points to.
    State,
    /// Instructions.
    Code,
    /// A data section.
    Data,
    /// The stack of one context.
    Stack,
    /// The space above one worker's `$mworker_base`.
    Scratch,
}

/// A named range of tile memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Region {
    /// The name that users know it by.
    pub name: String,
    /// What it is for.
    pub kind: RegionKind,
    /// The address of its first byte.
    pub address: u32,
    /// Its size.
    pub bytes: u32,
    /// The size of one element; 1 unless it is a tensor.
    #[serde(skip)]
    pub element_bytes: u32,
    /// The extent of each axis of a tensor.
    #[serde(skip)]
    pub shape: Vec<usize>,
    /// The ranges of offsets that the loader gives no data: a whole tensor, or the padding in a struct.
    #[serde(skip)]
    pub undefined: Vec<Range<u32>>,
    /// Whether the job checks its final contents.
    #[serde(skip)]
    pub expected: bool,
}

impl Region {
    /// A region of plain bytes, all of them defined.
    pub fn new(name: impl Into<String>, kind: RegionKind, address: u32, bytes: u32) -> Self {
        let name = name.into();
        Self { name, kind, address, bytes, element_bytes: 1, shape: vec![], undefined: vec![], expected: false }
    }

    /// A tensor, all of it defined.
    pub fn tensor(name: impl Into<String>, address: u32, element_bytes: u32, shape: &[usize]) -> Self {
        let bytes = shape.iter().product::<usize>() as u32 * element_bytes;
        Self { element_bytes, shape: shape.to_vec(), ..Self::new(name, RegionKind::Tensor, address, bytes) }
    }

    /// The same region, with no data from the loader.
    pub fn without_data(mut self) -> Self {
        self.undefined.push(0..self.bytes);
        self
    }

    /// The same region, with its final contents checked by the job.
    pub fn with_expectation(self) -> Self {
        Self { expected: true, ..self }
    }
}
