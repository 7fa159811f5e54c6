//! Encodes structs and vertex state as Poplar lays them out.

use ipujit_ir::layout::MEMORY_BASE;

use super::{Layout, Target};
use crate::job::Content;
use crate::{Error, Field, Pointer, Program, Result, Slice};

/// Kernels load narrow fields in whole words, so a record ends on one.
const WORD: usize = 4;
const SHORT_SPAN_ADDRESS_BITS: u32 = 20;
const SHORT_SPAN_COUNT_BITS: u32 = 11;
/// The width of an address in an entry of a vector list, before the alignment is taken off.
const LIST_ADDRESS_BITS: u32 = 21;
const MAX_LIST_ALIGNMENT: u32 = 1 << 10;

/// Fields at their offsets in a C struct.
pub(super) struct Record<'a> {
    fields: &'a [Field],
    pub(super) offsets: Vec<usize>,
    pub(super) bytes: usize,
}

impl<'a> Record<'a> {
    pub(super) fn new(fields: &'a [Field]) -> Self {
        let mut end = 0usize;
        let mut place = |field: &Field| {
            let size = size_of(&field.content);
            end = end.next_multiple_of(size.min(WORD)) + size;
            end - size
        };
        let offsets = fields.iter().map(&mut place).collect();
        Self { fields, offsets, bytes: end.next_multiple_of(WORD) }
    }

    /// Encodes the fields for the place reserved as `layout.regions[region]`.
    pub(super) fn fill(&self, region: usize, layout: &mut Layout, program: &Program) -> Result<()> {
        let (mut bytes, mut padding) = (Vec::new(), Vec::new());
        let mut pad_to = |bytes: &mut Vec<u8>, offset: usize| {
            padding.extend((bytes.len() < offset).then_some(bytes.len() as u32..offset as u32));
            bytes.resize(offset, 0);
        };
        for (field, &offset) in self.fields.iter().zip(&self.offsets) {
            pad_to(&mut bytes, offset);
            let bits = encode(&field.content, layout, program).map_err(|error| error.at(&field.site))?;
            bytes.extend_from_slice(&bits.to_le_bytes()[..size_of(&field.content)]);
        }
        pad_to(&mut bytes, self.bytes);
        layout.regions[region].undefined = padding;
        layout.records.push((layout.regions[region].address, bytes));
        Ok(())
    }
}

pub(super) fn size_of(content: &Content) -> usize {
    match content {
        Content::Value(_, bytes) => bytes.len(),
        Content::Pointer(Pointer::Scaled32 | Pointer::Scaled64 | Pointer::Scaled128, _) => 2,
        Content::Pointer(Pointer::Plain | Pointer::ShortSpan, _) => WORD,
        Content::Length { .. } | Content::Symbol(_) => WORD,
        Content::Pointer(Pointer::Span, _) | Content::VectorList { .. } => 2 * WORD,
    }
}

pub(super) fn encode(content: &Content, layout: &mut Layout, program: &Program) -> Result<u64> {
    match content {
        Content::Value(_, bytes) => Ok(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))),
        Content::Length { name, axis } => length(name, *axis, layout).map(|length| length as u64),
        Content::Symbol(name) => {
            layout.symbol(name).map_or_else(|| Ok(program.symbol(name)?.address), Ok).map(u64::from)
        }
        Content::Pointer(encoding, slice) => pointer(*encoding, &Vector::find(slice, layout)?),
        Content::VectorList { vectors, align } => {
            let vectors = vectors.iter().map(|slice| Vector::find(slice, layout)).collect::<Result<Vec<_>>>()?;
            vector_list(&vectors, *align, layout)
        }
    }
}

fn length(name: &str, axis: Option<usize>, layout: &Layout) -> Result<usize> {
    let shape = &layout.regions[layout.tensor(name)?].shape;
    let Some(axis) = axis else { return Ok(shape.iter().product()) };
    shape.get(axis).copied().ok_or_else(|| Error::input(format!("`{name}` has shape {shape:?}, with no axis {axis}")))
}

/// A slice, found in memory.
pub(super) struct Vector {
    pub(super) name: String,
    pub(super) address: u32,
    pub(super) count: u32,
    pub(super) element_bytes: u32,
}

impl Vector {
    fn find(slice: &Slice, layout: &Layout) -> Result<Self> {
        let (name, offset) = (slice.name.as_str(), slice.offset);
        let unknown =
            || Error::unknown("tensor or struct", name, layout.regions.iter().map(|region| region.name.as_str()));
        let target = layout.targets.get(name).ok_or_else(unknown)?;
        let (len, unit) = match target {
            Target::Tensor(index) => (layout.regions[*index].shape.iter().product(), "elements"),
            Target::Struct(bounds) => (bounds.len() - 1, "fields"),
        };
        if offset > len {
            return Err(Error::input(format!(
                "the offset {offset} is past the end of `{name}`, which has {len} {unit}"
            )));
        }
        let count = slice.count.unwrap_or(len - offset);
        let end = offset.saturating_add(count);
        if end > len {
            return Err(Error::input(format!("{unit} {offset}..{end} are not all within `{name}`, which has {len}")));
        }
        let (address, element_bytes) = match target {
            Target::Tensor(index) => {
                let region = &layout.regions[*index];
                (region.address + offset as u32 * region.element_bytes, region.element_bytes)
            }
            Target::Struct(bounds) => (bounds[offset], WORD as u32),
        };
        Ok(Self { name: name.to_owned(), address, count: count as u32, element_bytes })
    }

    /// The distance from `base` in units of `scale` bytes, which must fit in `bits`.
    pub(super) fn scaled(&self, base: u32, scale: u32, bits: u32, encoding: &str) -> Result<u32> {
        let (name, address) = (&self.name, self.address);
        if !address.is_multiple_of(scale) {
            let message = format!(
                "a {encoding} needs an address aligned to {scale} bytes, but this part of `{name}` is at {address:#x}"
            );
            return Err(Error::input(message).help("check its `offset`, and give the tensor an `align`"));
        }
        if (address - base) / scale >= 1 << bits {
            let message = format!("a {encoding} cannot reach `{name}` at {address:#x}");
            return Err(Error::input(message).help("give the tensor `region = 0`"));
        }
        Ok((address - base) / scale)
    }

    pub(super) fn count_within(&self, bits: u32, encoding: &str) -> Result<u32> {
        let (name, count, limit) = (&self.name, self.count, (1u32 << bits) - 1);
        if count > limit {
            return Err(Error::input(format!(
                "a {encoding} cannot count {count} elements of `{name}`; the limit is {limit}"
            )));
        }
        Ok(count)
    }
}

pub(super) fn pointer(encoding: Pointer, vector: &Vector) -> Result<u64> {
    let name = encoding.name();
    Ok(u64::from(match encoding {
        Pointer::Span => return Ok(two_words(vector.address, vector.count)),
        Pointer::Plain => vector.address,
        Pointer::ShortSpan => {
            vector.address | vector.count_within(SHORT_SPAN_COUNT_BITS, name)? << SHORT_SPAN_ADDRESS_BITS
        }
        Pointer::Scaled32 => vector.scaled(MEMORY_BASE, 4, u16::BITS, name)?,
        Pointer::Scaled64 => vector.scaled(0, 8, u16::BITS, name)?,
        Pointer::Scaled128 => vector.scaled(0, 16, u16::BITS, name)?,
    }))
}

/// `DELTANELEMENTS`: a base address and the address of a table, with a byte of the number of
/// vectors above each. An entry of the table is an offset from the base, with a count above it.
pub(super) fn vector_list(vectors: &[Vector], align: Option<u32>, layout: &mut Layout) -> Result<u64> {
    const NAME: &str = "vector_list";
    let too_long = |_| Error::input(format!("a {NAME} has {} vectors; the limit is {}", vectors.len(), u16::MAX));
    let [high, low] = u16::try_from(vectors.len()).map_err(too_long)?.to_be_bytes().map(u32::from);
    let align = align.or(vectors.first().map(|vector| vector.element_bytes)).unwrap_or(1);
    if !align.is_power_of_two() || align > MAX_LIST_ALIGNMENT {
        return Err(Error::input(format!(
            "the alignment of a {NAME} must be a power of two up to {MAX_LIST_ALIGNMENT}"
        )));
    }
    let base = vectors.iter().map(|vector| vector.address).min().unwrap_or(MEMORY_BASE);
    let offset_bits = LIST_ADDRESS_BITS - align.ilog2();
    let mut entries = Vec::new();
    for vector in vectors {
        let count = vector.count_within(u32::BITS - offset_bits, NAME)?;
        entries.extend((vector.scaled(base, align, offset_bits, NAME)? | count << offset_bits).to_le_bytes());
    }
    let table = layout.reserve(format!("table of a {NAME}"), entries.len())?;
    layout.records.push((table, entries));
    Ok(two_words(base | high << 24, table | low << 24))
}

fn two_words(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}
