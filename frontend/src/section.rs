//! A section of an object: its bytes, and what is known of each.

use std::ops::Range;

use ipujit_ir::{Mode, OriginId};

use crate::isa;
use crate::relocation::Patch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Code,
    Data,
    /// Neither its name nor its flags say. It is data unless an instruction makes it code.
    Unspecified,
    /// Not loaded, as debugging information is not.
    Discarded,
}

pub(crate) struct Section {
    pub(crate) name: String,
    pub(crate) kind: SectionKind,
    pub(crate) alignment: u32,
    /// Zero where `code` and `patches` have still to fill it.
    pub(crate) bytes: Vec<u8>,
    pub(crate) code: Vec<Item>,
    pub(crate) patches: Vec<Patch>,
    /// In order of offset, from 0. Each holds until the next.
    pub(crate) marks: Vec<Mark>,
    /// The last statement that added a label or bytes, and its mode. A section without one is left out.
    pub(crate) last: Option<(OriginId, Mode)>,
}

/// Where the bytes from `offset` onward came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub(crate) offset: u32,
    pub(crate) content: Content,
    pub(crate) origin: OriginId,
    pub(crate) mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// The instructions in [`Section::code`].
    Statements,
    /// Machine code from an object file.
    Words,
    /// Data. In a code section it runs too, as far as it is made of instructions.
    Data,
}

/// A lone instruction or a bundle.
pub(crate) struct Item {
    pub(crate) offset: u32,
    pub(crate) mode: Mode,
    pub(crate) first: Written,
    /// The auxiliary half of a bundle.
    pub(crate) second: Option<Written>,
    pub(crate) leniency: Leniency,
}

/// An instruction whose operands have no values yet.
pub(crate) struct Written {
    pub(crate) statement: isa::Statement,
    /// Indices into the object's operands.
    pub(crate) operands: Vec<u32>,
    pub(crate) origin: OriginId,
}

/// The rules that directives have lifted. What breaks them assembles, and may fault when it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Leniency {
    pub(crate) repeats: bool,
    pub(crate) bundles: bool,
}

impl Section {
    pub(crate) fn new(name: String, kind: SectionKind) -> Self {
        Self { name, kind, alignment: 4, bytes: vec![], code: vec![], patches: vec![], marks: vec![], last: None }
    }

    pub(crate) fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Puts `part` at its end.
    pub(crate) fn append(&mut self, part: Self) {
        let start = self.size();
        self.bytes.extend(part.bytes);
        self.code.extend(part.code.into_iter().map(|item| Item { offset: start + item.offset, ..item }));
        self.patches.extend(part.patches.into_iter().map(|patch| Patch { offset: start + patch.offset, ..patch }));
        self.marks.extend(part.marks.into_iter().map(|mark| Mark { offset: start + mark.offset, ..mark }));
        self.last = part.last.or(self.last);
        if part.kind == SectionKind::Code {
            self.kind = part.kind;
        }
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.kind != SectionKind::Discarded && self.last.is_some()
    }

    /// The mark that holds at `offset`, which must lie within the section.
    pub(crate) fn mark_at(&self, offset: u32) -> Mark {
        self.marks[self.marks.partition_point(|mark| mark.offset <= offset) - 1]
    }

    /// The longest ranges of offsets over which `key` is the same, each with its value.
    pub(crate) fn stretches<K: PartialEq>(&self, key: impl Fn(&Mark) -> K) -> Vec<(Range<u32>, K)> {
        let starts: Vec<_> = self.marks.chunk_by(|one, next| key(one) == key(next)).map(|marks| marks[0]).collect();
        let ends = starts.iter().skip(1).map(|mark| mark.offset).chain([self.size()]);
        starts.iter().zip(ends).map(|(mark, end)| (mark.offset..end, key(mark))).collect()
    }
}

/// The word at `offset`, if all of it lies within `bytes`.
pub(crate) fn word_at(bytes: &[u8], offset: u32) -> Option<u32> {
    bytes.get(offset as usize..)?.first_chunk().copied().map(u32::from_le_bytes)
}
