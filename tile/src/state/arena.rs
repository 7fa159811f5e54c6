//! Where the memory of tiles lies on the host.
//!
//! A page that the host maps at its first touch costs more than a kernel's work on it. So the tiles of a machine lie in
//! one mapping, whose pages are asked for ahead and in bulk, and which the next machine can use again.

#![allow(unsafe_code, reason = "tiles own disjoint parts of one mapping, and the host is advised about its pages")]

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES, MEMORY_END};
use memmap2::{MmapOptions, MmapRaw};

use super::Memory;
use super::memory::HOST_PAGE_BYTES;

/// A huge page is mapped whole, so they serve only where tiles use this many tenths of their memory.
const DENSE_TENTHS: usize = 7;
/// A mapping with more than this in use goes back to the host when its tiles are dropped.
const MOST_KEPT_BYTES: usize = 128 << 20;
/// More threads than this gain nothing in giving pages back.
const MOST_RELEASERS: usize = 4;

/// The latest mapping that no tile uses any more.
static SPARE: Mutex<Option<MmapRaw>> = Mutex::new(None);

const CACHE_LINE_BYTES: usize = 64;

type Bytes = [u8; MEMORY_BYTES];

/// Owns the bytes of one tile. The pointer comes first, where compiled code looks for it.
#[repr(C)]
pub(super) struct Block {
    bytes: NonNull<Bytes>,
    owner: Owner,
}

enum Owner {
    /// A leaked box, with room to align the bytes. The allocator would write all of an aligned one to make it zero.
    Heap(NonNull<[u8; MEMORY_BYTES + CACHE_LINE_BYTES]>),
    Arena(Arc<Arena>),
}

// SAFETY: a block is the only way to its bytes, like a `Box`.
unsafe impl Send for Block {}
// SAFETY: as above; a shared block gives only shared access.
unsafe impl Sync for Block {}

impl Block {
    pub(super) fn zeroed() -> Self {
        let allocation = NonNull::from(Box::leak(bytemuck::zeroed_box()));
        // SAFETY: the allocation is longer than the bytes by more than this.
        let bytes = unsafe { allocation.byte_add(allocation.addr().get().wrapping_neg() % CACHE_LINE_BYTES) }.cast();
        Self { bytes, owner: Owner::Heap(allocation) }
    }

    #[inline]
    pub(super) fn bytes(&self) -> &Bytes {
        // SAFETY: the bytes live as long as the block, and nothing else points to them.
        unsafe { self.bytes.as_ref() }
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self) -> &mut Bytes {
        // SAFETY: as in `bytes`.
        unsafe { self.bytes.as_mut() }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Owner::Heap(allocation) = self.owner {
            // SAFETY: `zeroed` leaked this box, and the block is not used again.
            drop(unsafe { Box::from_raw(allocation.as_ptr()) });
        }
    }
}

struct Arena {
    mapping: Option<MmapRaw>,
    is_reused: bool,
    is_dense: bool,
    is_worth_keeping: bool,
    threads: usize,
}

impl Drop for Arena {
    fn drop(&mut self) {
        // The child of a `fork` may have inherited the lock, so it is never waited for.
        if let (true, Ok(mut spare)) = (self.is_worth_keeping, SPARE.try_lock()) {
            *spare = self.mapping.take();
        }
        if let Some(mapping) = self.mapping.as_ref().filter(|_| !self.is_dense) {
            release(mapping, self.threads.clamp(1, MOST_RELEASERS));
        }
    }
}

/// Gives back the pages of a mapping that no tile uses. Unmapping would do that too, but on one thread.
fn release(mapping: &MmapRaw, threads: usize) {
    let share = mapping.len() / threads / HOST_PAGE_BYTES * HOST_PAGE_BYTES;
    // SAFETY: each share is whole pages within the mapping, whose bytes nothing will read again.
    let give_back = |index: usize| unsafe { advise(mapping.as_mut_ptr().add(index * share), share, Advice::Discard) };
    thread::scope(|scope| {
        (1..threads).for_each(|index| drop(thread::Builder::new().spawn_scoped(scope, move || give_back(index))));
        give_back(0);
    });
}

/// The place of one tile's memory, which may still hold an earlier tile's data.
pub struct Vacancy(Block);

impl Vacancy {
    /// Places for so many `tiles`, which will use about `bytes` in all. So many `threads` may help to free them.
    pub fn many(tiles: usize, bytes: usize, threads: usize) -> io::Result<Vec<Self>> {
        let length = tiles * MEMORY_BYTES;
        let is_dense = bytes / DENSE_TENTHS >= length / 10;
        let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take()).filter(|spare| spare.len() == length);
        let is_reused = spare.is_some();
        let mapping = spare.map_or_else(|| MmapOptions::new().len(length).map_anon().map(MmapRaw::from), Ok)?;
        let start = NonNull::new(mapping.as_mut_ptr().cast::<Bytes>()).expect("a mapping is not at address 0");
        // SAFETY: no tile has a part of the mapping yet, and this advice changes no byte.
        unsafe { advise(mapping.as_mut_ptr(), length, if is_dense { Advice::HugePages } else { Advice::SmallPages }) };
        let is_worth_keeping = cfg!(target_os = "linux") && bytes <= MOST_KEPT_BYTES;
        let arena = Arc::new(Arena { mapping: Some(mapping), is_reused, is_dense, is_worth_keeping, threads });
        // SAFETY: the mapping has room for `tiles` blocks.
        let place = |tile| unsafe { start.add(tile) };
        Ok((0..tiles).map(|tile| Self(Block { bytes: place(tile), owner: Owner::Arena(arena.clone()) })).collect())
    }

    /// Memory of zeros, in which the host has mapped the `used` addresses and no others.
    pub fn occupy(self, used: &Footprint) -> Memory {
        let Self(mut block) = self;
        let (is_reused, is_dense) =
            if let Owner::Arena(arena) = &block.owner { (arena.is_reused, arena.is_dense) } else { (false, false) };
        let (bytes, mut end) = (block.bytes_mut(), 0);
        if is_dense {
            populate(bytes);
        }
        for range in used.0.iter().cloned().chain(std::iter::once(MEMORY_BYTES..MEMORY_BYTES)) {
            if is_reused || is_dense {
                discard(&mut bytes[end..range.start]);
            }
            end = range.end;
            match &mut bytes[range] {
                pages if is_reused => pages.fill(0),
                pages if !is_dense && pages.len() > HOST_PAGE_BYTES => populate(pages),
                _ => {}
            }
        }
        Memory::of(block)
    }
}

/// The pages of a tile that a job will use, as ranges of offsets in order.
#[derive(Debug)]
pub struct Footprint(Vec<Range<usize>>);

impl Footprint {
    /// The pages that these ranges of addresses touch.
    pub fn of(addresses: impl Iterator<Item = Range<u32>>) -> Self {
        let offset = |address: u32| (address.clamp(MEMORY_BASE, MEMORY_END) - MEMORY_BASE) as usize;
        let pages = |range: Range<u32>| {
            offset(range.start) / HOST_PAGE_BYTES * HOST_PAGE_BYTES..offset(range.end).next_multiple_of(HOST_PAGE_BYTES)
        };
        let mut ranges: Vec<_> = addresses.filter(|range| !range.is_empty()).map(pages).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
        Self(ranges)
    }

    /// Their size.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }
}

/// Asks for huge pages in the spare capacity of a vector that is about to be filled.
pub fn prefer_huge_pages(vector: &mut Vec<u8>) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    // Advice on a part of an allocation would split it, and the allocator could then no longer resize it in place.
    if vector.capacity() >= 2 * HUGE_PAGE_BYTES {
        let lead = vector.as_ptr().addr() % HOST_PAGE_BYTES;
        // SAFETY: this advice changes no byte, so it may cover the whole of the first page.
        unsafe { advise(vector.as_mut_ptr().wrapping_sub(lead), lead + vector.capacity(), Advice::HugePages) };
    }
}

fn populate(pages: &mut [u8]) {
    // SAFETY: this advice changes no byte.
    unsafe { advise(pages.as_mut_ptr(), pages.len(), Advice::Populate) };
}

/// Makes pages of an arena zero, and gives them back to the host if it can.
fn discard(pages: &mut [u8]) {
    // SAFETY: the pages are ours alone. They are private and anonymous, so they come back as zeros.
    if !pages.is_empty() && !unsafe { advise(pages.as_mut_ptr(), pages.len(), Advice::Discard) } {
        pages.fill(0);
    }
}

#[derive(Clone, Copy)]
enum Advice {
    HugePages,
    SmallPages,
    Populate,
    Discard,
}

/// Says whether the host took the advice.
///
/// # Safety
///
/// For [`Advice::Discard`], the caller must be free to write the bytes, and `length` must be whole pages.
#[cfg(target_os = "linux")]
unsafe fn advise(start: *mut u8, length: usize, advice: Advice) -> bool {
    // SAFETY: this only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    let code = match advice {
        Advice::HugePages => libc::MADV_HUGEPAGE,
        Advice::SmallPages => libc::MADV_NOHUGEPAGE,
        Advice::Populate => libc::MADV_POPULATE_WRITE,
        // A host with larger pages would round the length up, into what is not to be discarded.
        Advice::Discard if page != HOST_PAGE_BYTES as libc::c_long => return false,
        Advice::Discard => libc::MADV_DONTNEED,
    };
    // SAFETY: only `MADV_DONTNEED` changes any byte, and the caller vouches for that.
    unsafe { libc::madvise(start.cast(), length, code) == 0 }
}

#[cfg(not(target_os = "linux"))]
unsafe fn advise(_start: *mut u8, _length: usize, _advice: Advice) -> bool {
    false
}
