//! Copies of a tile that are cheap to keep in numbers.

use std::sync::Arc;

use super::{Context, ContextId, Controls, Memory, Shared, Tile, Weights};

const PAGE_BYTES: usize = 4096;

type Page = Option<Arc<[u8]>>;

/// A tile as it once was. It shares the pages of memory that have not changed with the snapshot before it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    contexts: [Context; ContextId::COUNT],
    /// Pages of zeros are absent.
    pages: Vec<Page>,
    own_pages: usize,
    weights: Weights,
    controls: Controls,
}

impl Snapshot {
    /// Copies `tile`, sharing what it can with `earlier`.
    pub fn new(tile: &Tile, earlier: Option<&Self>) -> Self {
        let mut own_pages = 0;
        let page = |(index, bytes): (usize, &[u8])| match earlier.and_then(|earlier| earlier.pages[index].as_ref()) {
            Some(old) if **old == *bytes => Some(old.clone()),
            _ if bytes == [0; PAGE_BYTES] => None,
            _ => {
                own_pages += 1;
                Some(bytes.into())
            }
        };
        let pages = tile.shared.memory.bytes().chunks(PAGE_BYTES).enumerate().map(page).collect();
        let (weights, controls) = (tile.shared.weights.clone(), tile.shared.controls());
        Self { contexts: tile.contexts.clone(), pages, own_pages, weights, controls }
    }

    /// The host memory that it has added to that of the earlier snapshot.
    pub fn cost(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.pages[..]) + self.own_pages * PAGE_BYTES
    }

    /// The tile again.
    pub fn restore(&self) -> Tile {
        let mut memory = Memory::default();
        for (place, page) in memory.bytes_mut().chunks_mut(PAGE_BYTES).zip(&self.pages) {
            page.iter().for_each(|page| place.copy_from_slice(page));
        }
        Tile { contexts: self.contexts.clone(), shared: Shared::new(memory, self.weights.clone(), self.controls) }
    }
}
