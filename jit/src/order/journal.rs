//! The accesses of one window, in the order in which they were run, with what each store overwrote.

use std::ops::Range;

use ipujit_ir::MainOp;
use ipujit_ir::layout::MEMORY_BASE;
use ipujit_tile::{ContextId, Core, Memory, ROUND, interp};

/// The most entries that one bundle adds to either list.
const MOST_PER_TURN: usize = 3;

/// A load or a store, in one word that compiled code can make with a shift and an addition. From the top: the low 18 bits
/// of the number of its first word in host memory, the fuel before it, and the logarithm of its length in words.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Access(u32);

impl Access {
    /// Puts a host address that is a multiple of four in its place.
    pub(crate) const ADDRESS_SHIFT: u32 = 12;
    pub(crate) const FUEL_SHIFT: u32 = 2;
    pub(crate) const MOST_FUEL: u64 = (1 << 12) - 1;
    /// The words that it can tell apart, which are more than a tile has.
    pub(super) const WORDS: usize = 1 << 18;

    /// The lowest bits, for an access of `width` bytes.
    pub(crate) const fn length(width: u8) -> u32 {
        width.div_ceil(4).ilog2()
    }

    pub(super) fn words(self) -> usize {
        1 << (self.0 & 3)
    }

    /// A byte of ones for each of its words.
    #[inline]
    pub(super) fn covered(self) -> u32 {
        const BY_LENGTH: [u32; 4] = [0xff, 0xffff, u32::MAX, u32::MAX];
        BY_LENGTH[self.0 as usize & 3]
    }

    fn fuel(self) -> u64 {
        u64::from(self.0 >> Self::FUEL_SHIFT) & Self::MOST_FUEL
    }
}

/// A store of 4 or 8 bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Overwritten {
    pub(crate) access: Access,
    /// Compiled code sets only as many bytes as were stored.
    pub(crate) old: std::mem::MaybeUninit<[u8; 8]>,
}

/// A run of entries by one context. Each list is in the order of its cycles.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub(super) context: ContextId,
    /// The cycle at which its fuel would be spent.
    deadline: u64,
    pub(super) reads: Range<usize>,
    pub(super) writes: Range<usize>,
}

impl Stretch {
    pub(super) fn cycle_of(&self, access: Access) -> u64 {
        self.deadline - access.fuel() * ROUND
    }
}

#[derive(Default)]
pub(crate) struct Journal {
    pub(super) reads: Vec<Access>,
    pub(super) writes: Vec<Overwritten>,
    pub(super) stretches: Vec<Stretch>,
    /// The start of tile memory, as in an [`Access`].
    base: u32,
    /// For each word of memory, a bit for each context that has written it. All zero between checks.
    pub(super) writers: Vec<u8>,
}

impl Journal {
    pub(crate) fn restart(&mut self, memory: &Memory) {
        self.reads.clear();
        self.writes.clear();
        self.stretches.clear();
        assert!(memory.bytes().as_ptr().cast::<u32>().is_aligned(), "tile memory is made of words");
        self.base = (memory.bytes().as_ptr().addr() as u32) << Access::ADDRESS_SHIFT;
    }

    /// Gives the entries since the last stretch to `context`, whose fuel would have been spent at the cycle `deadline`.
    #[inline]
    pub(crate) fn end_stretch(&mut self, context: ContextId, deadline: u64) {
        let (reads, writes) = self.stretches.last().map_or((0, 0), |last| (last.reads.end, last.writes.end));
        if (reads, writes) != (self.reads.len(), self.writes.len()) {
            self.stretches.push(Stretch {
                context,
                deadline,
                reads: reads..self.reads.len(),
                writes: writes..self.writes.len(),
            });
        }
    }

    /// Where compiled code can append the entries of so many `turns`.
    #[inline]
    pub(crate) fn room_for(&mut self, turns: u64) -> (*mut Access, *mut Overwritten) {
        debug_assert!(turns <= Access::MOST_FUEL);
        self.reads.reserve(MOST_PER_TURN * turns as usize);
        self.writes.reserve(MOST_PER_TURN * turns as usize);
        (self.reads.spare_capacity_mut().as_mut_ptr().cast(), self.writes.spare_capacity_mut().as_mut_ptr().cast())
    }

    /// # Safety
    /// These are the last results of [`Journal::room_for`], moved on within that room over entries that are written.
    #[inline]
    pub(crate) unsafe fn filled_to(&mut self, reads: *mut Access, writes: *mut Overwritten) {
        // SAFETY: as the caller promises.
        unsafe {
            self.reads.set_len(reads.offset_from_unsigned(self.reads.as_ptr()));
            self.writes.set_len(writes.offset_from_unsigned(self.writes.as_ptr()));
        }
    }

    /// Notes the accesses of the bundle that the interpreter is about to run with this much `fuel`.
    #[inline]
    pub(crate) fn note(&mut self, core: &Core, op: &MainOp, fuel: u64) {
        let MainOp::Memory(accesses) = op else { return };
        for (access, address) in accesses.iter().zip(interp::addresses(core)) {
            // An access that is misaligned or outside memory faults, and changes nothing.
            let bytes = core.shared.memory.get(address, access.width.into());
            let Some(bytes) = bytes.filter(|_| address.is_multiple_of(access.width.into())) else { continue };
            let entry = |skip: usize, width: usize| {
                let place =
                    self.base.wrapping_add(((address - MEMORY_BASE + skip as u32) & !3) << Access::ADDRESS_SHIFT);
                Access(place + ((fuel as u32) << Access::FUEL_SHIFT) + Access::length(width as u8))
            };
            if access.transfer.is_store() {
                for (skip, part) in (0..).step_by(8).zip(bytes.chunks(8)) {
                    let old = std::array::from_fn(|byte| part[byte % part.len()]);
                    self.writes
                        .push(Overwritten { access: entry(skip, part.len()), old: std::mem::MaybeUninit::new(old) });
                }
            } else if !access.transfer.is_discarded() {
                self.reads.push(entry(0, bytes.len()));
            }
        }
    }

    /// Takes back every store.
    pub(super) fn undo(&self, memory: &mut Memory) {
        for Overwritten { access, old } in self.writes.iter().rev() {
            let width = 4 * access.words();
            // SAFETY: so many bytes were saved.
            let old = unsafe { std::slice::from_raw_parts(old.as_ptr().cast(), width) };
            memory.bytes_mut()[4 * self.first_word(*access)..][..width].copy_from_slice(old);
        }
    }

    /// The word of tile memory at which an access begins.
    #[inline]
    pub(super) fn first_word(&self, access: Access) -> usize {
        (access.0.wrapping_sub(self.base) >> (Access::ADDRESS_SHIFT + 2)) as usize
    }

    /// Those accesses of a stretch that came at or after `cycle`, latest first.
    pub(super) fn accesses_since(&self, stretch: &Stretch, cycle: u64) -> impl Iterator<Item = (Access, bool)> {
        let is_late = move |&(access, _): &(Access, bool)| stretch.cycle_of(access) >= cycle;
        let reads = self.reads[stretch.reads.clone()].iter().rev().map(|&read| (read, false));
        let writes = self.writes[stretch.writes.clone()].iter().rev().map(|write| (write.access, true));
        reads.take_while(is_late).chain(writes.take_while(is_late))
    }

    /// The accesses of a stretch, each with whether it writes.
    pub(super) fn accesses(&self, stretch: &Stretch) -> impl Iterator<Item = (Access, bool)> {
        let reads = self.reads[stretch.reads.clone()].iter().map(|&read| (read, false));
        reads.chain(self.writes[stretch.writes.clone()].iter().map(|write| (write.access, true)))
    }
}
