//! Which accesses of different contexts nothing orders.
//!
//! A launch orders what the supervisor did before it against the new worker. A `sync` and the end of a vertex order
//! everything before them against everything after, and so end an *epoch*. A clock ticks at each launch.
//!
//! Whether `run` finds a slot free again is a matter of timing, so two workers that follow each other in one slot are not
//! ordered either. But once a slot's workers can tell which slot they have, they may keep memory of their own for it,
//! such as a stack, and from then on they count as one context.

use std::collections::BTreeMap;

use arrayvec::ArrayVec;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::ContextId;

use super::Site;

/// How many epochs' late stores are remembered for one word. The bound keeps memory from growing with the run.
const EPOCHS_PER_WORD: usize = 8;

/// The launches of the current epoch.
#[derive(Debug, Default)]
pub(super) struct Order {
    pub clock: u64,
    pub epoch: u32,
    /// Whether more than one context may be running.
    pub is_concurrent: bool,
    /// Ticks, and may wrap, whenever what is recorded of earlier accesses changes its meaning.
    pub stamp: u32,
    epoch_stamp: u32,
    launched_at: [u64; WORKERS],
    /// The stamp at which each slot last went to a worker that is a stranger to the one before.
    handed_over_at: [u32; WORKERS],
    knows_slot: [bool; ContextId::COUNT],
}

impl Order {
    pub(super) fn launch(&mut self, worker: usize, has_company: bool) {
        self.clock += 1;
        self.is_concurrent |= has_company;
        self.launched_at[worker] = self.clock;
        if !self.knows_slot[worker] {
            self.stamp = self.stamp.wrapping_add(1);
            self.handed_over_at[worker] = self.stamp;
        }
    }

    #[inline]
    pub(super) fn reveal_slot(&mut self, who: ContextId) {
        self.knows_slot[who.index()] = true;
    }

    pub(super) fn end_epoch(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
        self.is_concurrent = false;
        self.stamp = self.stamp.wrapping_add(1);
        self.epoch_stamp = self.stamp;
    }

    #[inline]
    pub(super) fn is_before_epoch(&self, stamp: u32) -> bool {
        self.age(stamp) > self.age(self.epoch_stamp)
    }

    /// One bit for each slot.
    pub(super) fn slots_handed_over_since(&self, stamp: u32) -> u8 {
        let is_since = |&slot: &usize| self.age(self.handed_over_at[slot]) < self.age(stamp);
        (0..WORKERS).filter(is_since).fold(0, |slots, slot| slots | 1 << slot)
    }

    #[inline]
    fn age(&self, stamp: u32) -> u32 {
        self.stamp.wrapping_sub(stamp)
    }

    /// Whether `who` is a worker that was already running when the supervisor acted at `time`.
    #[inline]
    pub(super) fn overlaps_supervisor(&self, who: ContextId, time: u64) -> bool {
        who.as_worker().is_some_and(|worker| time >= self.launched_at[worker])
    }
}

/// A store that changed a word which another context had loaded earlier in the epoch.
#[derive(Clone, Copy)]
pub(super) struct LateStore {
    pub site: Site,
    pub changed: u32,
    epoch: u32,
    /// When the supervisor stored, or when the worker that stored was launched.
    time: u64,
}

impl LateStore {
    fn races_with(&self, who: ContextId, order: &Order) -> bool {
        let is_ordered = match (self.site.who, who) {
            (ContextId::SUPERVISOR, _) => !order.overlaps_supervisor(who, self.time),
            (_, ContextId::SUPERVISOR) => order.clock < self.time,
            (storer, _) => {
                storer == who && (order.knows_slot[who.index()] || order.launched_at[who.index()] == self.time)
            }
        };
        self.epoch == order.epoch && !is_ordered
    }
}

/// The late stores of a run, by word. A second pass knows them in advance, and can spoil the loads that they overtake.
#[derive(Default)]
pub(super) struct LateStores {
    by_word: BTreeMap<u32, ArrayVec<LateStore, EPOCHS_PER_WORD>>,
    pub last_epoch: Option<u32>,
}

impl LateStores {
    pub(super) fn record(&mut self, address: u32, site: Site, changed: u32, order: &Order) {
        let stores = self.by_word.entry(address).or_default();
        if let Some(store) = stores.last_mut().filter(|store| store.epoch == order.epoch) {
            store.changed |= changed;
            return;
        }
        let time = site.who.as_worker().map_or(order.clock, |worker| order.launched_at[worker]);
        if stores.try_push(LateStore { site, changed, epoch: order.epoch, time }).is_ok() {
            self.last_epoch = Some(order.epoch);
        }
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = u32> {
        self.by_word.keys().copied()
    }

    /// The store that a load by `who` now races with.
    pub(super) fn rival_of(&self, address: u32, who: ContextId, order: &Order) -> Option<&LateStore> {
        self.by_word.get(&address)?.iter().find(|store| store.races_with(who, order))
    }
}
