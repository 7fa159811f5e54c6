//! What each auxiliary register, accumulator and `$TAS` holds.

use std::mem::offset_of;
use std::ops::Range;

use ipujit_ir::{ARegs, Resource, StateSet};
use ipujit_tile::Context;

use super::graph::{Half, Handle, Load, Word, ZERO};

// The words of state are numbered in one series, as cells.
pub(super) const SUMS: usize = ARegs::WRITABLE;
pub(super) const STAGED: usize = SUMS + 16;
pub(super) const TAS: usize = STAGED + 16;
const CELLS: usize = TAS + 1;

/// A set of cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cells(u64);

impl Cells {
    pub(crate) const ALL: Self = Self(u64::MAX);
    pub(crate) const ACCUMULATORS: Self = Self((1 << TAS) - (1 << SUMS));

    fn of(range: Range<usize>) -> Self {
        Self((1 << range.end) - (1 << range.start))
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn iter(self) -> impl Iterator<Item = usize> {
        (0..CELLS).filter(move |cell| self.0 >> cell & 1 != 0)
    }

    /// For each unit that these cells touch, the least aligned block that covers them.
    pub(crate) fn blocks(self) -> impl Iterator<Item = Range<usize>> {
        units().filter_map(move |unit| {
            let inside = Self(self.0 & Self::of(unit).0);
            let (first, last) = (inside.iter().next()?, inside.iter().last()?);
            let size = ((first ^ last) + 1).next_power_of_two();
            Some(first & !(size - 1)..(first | (size - 1)) + 1)
        })
    }
}

impl From<Range<usize>> for Cells {
    fn from(range: Range<usize>) -> Self {
        Self::of(range)
    }
}

impl From<StateSet> for Cells {
    fn from(set: StateSet) -> Self {
        let parts =
            [(set.aux & 0xff, 0), (set.sums, SUMS), (set.staged, STAGED), (set.contains(Resource::Tas).into(), TAS)];
        Self(parts.into_iter().map(|(mask, first)| u64::from(mask) << first).sum())
    }
}

/// The cells that are stored together, so that a later load never waits for two stores.
fn unit_of(cell: usize) -> Range<usize> {
    let size = match cell {
        ..SUMS => 2,
        TAS => 1,
        _ => 4,
    };
    cell & !(size - 1)..(cell | (size - 1)) + 1
}

fn units() -> impl Iterator<Item = Range<usize>> {
    (0..CELLS).map(unit_of).enumerate().filter(|(cell, unit)| *cell == unit.start).map(|(_, unit)| unit)
}

fn context_offset(cell: usize) -> usize {
    match cell {
        ..SUMS => offset_of!(Context, a) + 4 * cell,
        SUMS..STAGED => offset_of!(Context, sums) + 4 * (cell - SUMS),
        STAGED..TAS => offset_of!(Context, staged) + 4 * (cell - STAGED),
        _ => offset_of!(Context, tas),
    }
}

/// The value of every cell. One that has not been written is read from its home in the context.
#[derive(Clone)]
pub(crate) struct AuxFile {
    cells: [Option<Word>; CELLS],
    /// Cells whose home is out of date.
    dirty: Cells,
    context: Handle,
}

impl AuxFile {
    pub(crate) fn new(context: Handle) -> Self {
        Self { cells: [None; CELLS], dirty: Cells::default(), context }
    }

    pub(crate) fn get(&self, cells: Range<usize>) -> Vec<Word> {
        cells.map(|cell| self.cells[cell].unwrap_or_else(|| self.home(cell))).collect()
    }

    pub(super) fn set(&mut self, first: usize, words: &[Word]) {
        for (cell, &word) in (first..).zip(words) {
            self.cells[cell] = Some(word);
        }
        self.dirty = self.dirty.union(Cells::of(first..first + words.len()));
    }

    pub(crate) fn read(&self, registers: ARegs) -> Vec<Word> {
        if registers.is_writable() { self.get(registers.indices()) } else { vec![ZERO; registers.count.into()] }
    }

    /// Fills `registers` with `halves`, repeated as often as needed.
    pub(crate) fn write(&mut self, registers: ARegs, halves: &[Half]) {
        if registers.is_writable() {
            let word = |index: usize| [0, 1].map(|half| halves[(2 * index + half) % halves.len()]);
            self.set(registers.first.into(), &(0..registers.count.into()).map(word).collect::<Vec<_>>());
        }
    }

    /// Says that `block` is now in the lowest lanes of `vector`.
    pub(crate) fn assign(&mut self, block: Range<usize>, vector: Handle) {
        let word = |index: u8| [0, 1].map(|half| Half::Held { vector, lane: 2 * index + half });
        self.set(block.start, &(0..block.len() as u8).map(word).collect::<Vec<_>>());
    }

    /// Says that `cells` are at home, or else will be written before they are read.
    pub(crate) fn forget(&mut self, cells: Cells) {
        cells.iter().for_each(|cell| self.cells[cell] = None);
        self.dirty = self.dirty.minus(cells);
    }

    /// The halves of every cell that is not simply at home.
    pub(crate) fn halves(&self) -> impl Iterator<Item = Half> {
        self.cells.iter().flatten().flatten().copied()
    }

    /// Gives a new place to every half that is not simply at home, and to those of `wanted`.
    pub(crate) fn relocate(&mut self, wanted: Cells, mut place: impl FnMut(Half) -> Half) {
        for cell in wanted.iter() {
            self.cells[cell] = self.cells[cell].or(Some(self.home(cell)));
        }
        self.cells.iter_mut().flatten().flatten().for_each(|half| *half = place(*half));
    }

    /// The units among `cells` whose homes are out of date, by offset in the context. The caller must store them.
    pub(crate) fn take_stale(&mut self, cells: Cells) -> Vec<(usize, Vec<Word>)> {
        let stale = Cells(self.dirty.0 & cells.0);
        let take = |unit: Range<usize>| {
            self.dirty = self.dirty.minus(unit.clone().into());
            (context_offset(unit.start), self.get(unit))
        };
        units().filter(|unit| stale.meets(unit.clone().into())).map(take).collect()
    }

    /// Each of the `wanted` cells that has been written, by offset in the context.
    pub(crate) fn changes(&self, wanted: Cells) -> impl Iterator<Item = (i32, Word)> {
        Cells(self.dirty.0 & wanted.0).iter().filter_map(|cell| Some((context_offset(cell) as i32, self.cells[cell]?)))
    }

    /// The word at `offset` in the context, which is no cell.
    pub(super) fn in_context(&self, offset: usize) -> Word {
        Load { pointer: self.context, offset: offset as i32, width: 4 }.word(0)
    }

    fn home(&self, cell: usize) -> Word {
        let unit = unit_of(cell);
        let load =
            Load { pointer: self.context, offset: context_offset(unit.start) as i32, width: 4 * unit.len() as u8 };
        load.word(cell - unit.start)
    }
}
