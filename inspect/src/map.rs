//! What lies where in a tile's memory.

use std::ops::Range;

use ipujit_ir::layout::{BANK_BYTES, INTERLEAVED_BASE, MEMORY_BASE, MEMORY_BYTES};
use ipujit_ir::{MainOp, Program};
use ipujit_tile::{ContextId, stacks};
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

impl Region {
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

    pub(crate) fn range(&self) -> Range<u32> {
        self.address..self.address + self.bytes
    }

    /// The flat index of the element at `address`, which may lie outside the region.
    pub(crate) fn element_at(&self, address: u32) -> i64 {
        (i64::from(address) - i64::from(self.address)).div_euclid(self.element_bytes.into())
    }

    /// The element of a tensor at `address`, as in `x[2, 7]`. Outside the tensor the index is flat.
    pub(crate) fn subscript(&self, address: u32) -> String {
        let flat = self.element_at(address);
        if self.shape.len() < 2 || !self.range().contains(&address) {
            return format!("{}[{flat}]", self.name);
        }
        let index = |axis: usize| flat as usize / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis];
        let indices: Vec<_> = (0..self.shape.len()).map(|axis| index(axis).to_string()).collect();
        format!("{}[{}]", self.name, indices.join(", "))
    }

    /// The name as it stands in a sentence.
    pub(crate) fn label(&self) -> String {
        match self.kind {
            RegionKind::Code | RegionKind::Stack | RegionKind::Scratch => format!("the {}", self.name),
            RegionKind::Tensor | RegionKind::State | RegionKind::Data => format!("`{}`", self.name),
        }
    }

    fn distance_to(&self, address: u32) -> u32 {
        self.address.saturating_sub(address).max(address.saturating_add(1).saturating_sub(self.range().end))
    }
}

/// All regions of a tile: the job's, the program's and the stacks.
#[derive(Clone, Debug)]
pub(crate) struct MemoryMap(Vec<Region>);

impl MemoryMap {
    pub(crate) fn new(program: &Program, job: &[Region]) -> Self {
        let span = |name: String, kind, range: Range<u32>| Region::new(name, kind, range.start, range.len() as u32);
        let blank = |name, kind, range| span(name, kind, range).without_data();
        let mut regions = job.to_vec();
        for context in ContextId::ALL {
            regions.push(blank(format!("stack of {context}"), RegionKind::Stack, stacks::stack(context)));
            if let Some(worker) = context.as_worker() {
                regions.push(blank(format!("scratch of {context}"), RegionKind::Scratch, stacks::scratch(worker)));
            }
        }
        for data in &program.data {
            regions.push(Region::new(&data.section, RegionKind::Data, data.address, data.bytes.len() as u32));
        }
        // The guard that ends a section, and data among code, are not instructions.
        for run in program.bundles.split(|bundle| matches!(bundle.main_op(), MainOp::Fail(_))) {
            if let (Some(first), Some(last)) = (run.first(), run.last()) {
                regions.push(span("code".into(), RegionKind::Code, first.address()..last.end()));
            }
        }
        regions.sort_by_key(|region| (region.address, region.bytes));
        Self(regions)
    }

    /// The regions, in address order.
    pub(crate) fn regions(&self) -> &[Region] {
        &self.0
    }

    /// The position of the region that holds `address`.
    pub(crate) fn position_of(&self, address: u32) -> Option<usize> {
        let position = self.0.partition_point(|region| region.address <= address).checked_sub(1)?;
        self.0[position].range().contains(&address).then_some(position)
    }

    /// The region that holds `address`, or else the closest.
    pub(crate) fn nearest(&self, address: u32) -> &Region {
        let after = self.0.partition_point(|region| region.address <= address);
        let neighbours = self.0[after.saturating_sub(1)..].iter().take(2);
        neighbours.min_by_key(|region| region.distance_to(address)).expect("every tile has stacks")
    }

    /// Says where `address` lies, in terms of the nearest region.
    pub(crate) fn describe(&self, address: u32) -> String {
        let region = self.nearest(address);
        let (label, end) = (region.label(), region.range().end);
        let place = match address {
            _ if address < region.address => format!("{} before {label}", count(region.address - address, "byte")),
            _ if address == end => format!("just past the end of {label}"),
            _ if address > end => format!("{} past the end of {label}", count(address - end, "byte")),
            _ if region.kind == RegionKind::Tensor => return format!("`{}`", region.subscript(address)),
            _ => return format!("byte {} of {label}", address - region.address),
        };
        match region.kind {
            RegionKind::Tensor => format!("`{}` ({place})", region.subscript(address)),
            _ => format!("address {address:#x} ({place})"),
        }
    }
}

/// The banks of a tile.
pub(crate) const BANKS: usize = MEMORY_BYTES / BANK_BYTES as usize;

/// The lowest address in a bank.
pub(crate) fn bank_address(bank: u32) -> u32 {
    let plain = MEMORY_BASE + bank * BANK_BYTES;
    let is_second_of_pair = plain >= INTERLEAVED_BASE && plain & BANK_BYTES != 0;
    if is_second_of_pair { plain - BANK_BYTES + 8 } else { plain }
}

/// The number of the bank that holds `address`. In the interleaved region a pair of banks alternates every 8 bytes.
#[inline]
pub(crate) fn bank(address: u32) -> u32 {
    let plain = |address: u32| address.wrapping_sub(MEMORY_BASE) / BANK_BYTES;
    if address < INTERLEAVED_BASE {
        plain(address)
    } else {
        plain(address & !(2 * BANK_BYTES - 1)) + (address >> 3 & 1)
    }
}

/// A number with its unit, as in "1 byte" and "2 bytes".
pub(crate) fn count(number: impl Into<u64>, unit: &str) -> String {
    let number = number.into();
    format!("{number} {unit}{}", if number == 1 { "" } else { "s" })
}
