//! Named ranges of tile memory, by which faults and findings say where an address lies.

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

/// What kind of number a tensor's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// Floating point.
    Float,
    /// Two's complement integers.
    Signed,
    /// Unsigned integers, or Booleans.
    Unsigned,
}

/// A named range of tile memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NamedRegion {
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
    /// What a tensor's elements are, if that is known.
    #[serde(skip)]
    pub number: Option<Number>,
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

impl NamedRegion {
    /// A region of plain bytes, all of them defined.
    pub fn new(name: impl Into<String>, kind: RegionKind, address: u32, bytes: u32) -> Self {
        let (name, shape, undefined) = (name.into(), vec![], vec![]);
        Self { name, kind, address, bytes, element_bytes: 1, number: None, shape, undefined, expected: false }
    }

    /// A tensor, all of it defined.
    pub fn tensor(name: impl Into<String>, address: u32, element_bytes: u32, shape: &[usize]) -> Self {
        let bytes = shape.iter().product::<usize>() as u32 * element_bytes;
        Self { element_bytes, shape: shape.to_vec(), ..Self::new(name, RegionKind::Tensor, address, bytes) }
    }

    /// The same tensor, with elements of this kind.
    pub fn of(self, number: Number) -> Self {
        Self { number: Some(number), ..self }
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

    /// Its addresses.
    pub fn range(&self) -> Range<u32> {
        self.address..self.address + self.bytes
    }

    /// The flat index of the element at `address`, which may lie outside the region.
    pub fn element_at(&self, address: u32) -> i64 {
        (i64::from(address) - i64::from(self.address)).div_euclid(self.element_bytes.into())
    }

    /// The element of a tensor at `address`, as in `x[2, 7]`. Outside the tensor the index is flat.
    pub fn subscript(&self, address: u32) -> String {
        let flat = self.element_at(address);
        if self.shape.len() < 2 || !self.range().contains(&address) {
            return format!("{}[{flat}]", self.name);
        }
        let index = |axis: usize| flat as usize / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis];
        let indices: Vec<_> = (0..self.shape.len()).map(|axis| index(axis).to_string()).collect();
        format!("{}[{}]", self.name, indices.join(", "))
    }

    /// The name as it stands in a sentence.
    pub fn label(&self) -> String {
        match self.kind {
            RegionKind::Code | RegionKind::Stack | RegionKind::Scratch => format!("the {}", self.name),
            RegionKind::Tensor | RegionKind::State | RegionKind::Data => format!("`{}`", self.name),
        }
    }

    /// How many bytes `address` lies from the first or last byte; 0 inside.
    pub fn distance_to(&self, address: u32) -> u32 {
        self.address.saturating_sub(address).max(address.saturating_add(1).saturating_sub(self.range().end))
    }
}
