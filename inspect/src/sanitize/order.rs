//! Which accesses of different contexts nothing orders.
//!
//! A launch orders what the supervisor did before it against the new worker. A `sync` and the end of
//! a vertex order everything before them against everything after. A clock ticks at each of these.

use ipujit_ir::layout::WORKERS;
use ipujit_tile::ContextId;

use super::Site;
use super::shadow::bytes_of;

/// The launches since everything was last ordered.
#[derive(Debug, Default)]
pub(super) struct Order {
    clock: u64,
    joined_at: u64,
    launched_at: [u64; WORKERS],
    concurrent: bool,
}

impl Order {
    pub(super) fn now(&self) -> u64 {
        self.clock
    }

    pub(super) fn launch(&mut self, worker: usize, has_company: bool) {
        self.clock += 1;
        self.concurrent |= has_company;
        self.launched_at[worker] = self.clock;
    }

    pub(super) fn join(&mut self) {
        self.clock += 1;
        self.joined_at = self.clock;
        self.concurrent = false;
    }

    /// Whether more than one context may be running.
    pub(super) fn is_concurrent(&self) -> bool {
        self.concurrent
    }

    /// Whether `who` is a worker that was already running when the supervisor acted at `time`.
    pub(super) fn overlaps_supervisor(&self, who: ContextId, time: u64) -> bool {
        who.as_worker().is_some_and(|worker| time >= self.launched_at[worker])
    }
}

/// What contexts have done to one word since everything was last ordered.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct History {
    since: u64,
    /// One bit for each worker that stored to the word.
    writers: u8,
    /// The bits that stores have changed.
    changed: u32,
    /// For each byte, one bit for each worker that loaded it and used what it got.
    users: [u8; 4],
    supervisor_stored_at: u64,
    supervisor_used_at: u64,
    /// The latest of those uses by each of two contexts, so that one is never by the context that asks.
    uses: [Option<Site>; 2],
}

impl History {
    /// The history, emptied of all that is now ordered.
    #[inline]
    pub(super) fn current(&mut self, order: &Order) -> &mut Self {
        if self.since != order.joined_at {
            *self = Self { since: order.joined_at, ..Self::default() };
        }
        self
    }

    /// Whether another context's store is not ordered against what `who` does now.
    #[inline]
    pub(super) fn has_rival_store(&self, who: ContextId, order: &Order) -> bool {
        self.writers & !worker_bit(who) != 0 || order.overlaps_supervisor(who, self.supervisor_stored_at)
    }

    /// The bits of which a load by `who` might see either the old or the new value.
    ///
    /// If `who` stored to the word itself, its rivals stored the same value or have been reported.
    #[inline]
    pub(super) fn raced_bits(&self, who: ContextId, order: &Order) -> u32 {
        if self.writers & worker_bit(who) == 0 && self.has_rival_store(who, order) { self.changed } else { 0 }
    }

    /// Where another context used an unordered load of any of `bits`.
    pub(super) fn rival_use(&self, who: ContextId, bits: u32, order: &Order) -> Option<Site> {
        let by_worker = bytes_of(bits).any(|byte| self.users[byte] & !worker_bit(who) != 0);
        let by_supervisor = bits != 0 && order.overlaps_supervisor(who, self.supervisor_used_at);
        self.uses.into_iter().flatten().find(|site| site.who != who).filter(|_| by_worker || by_supervisor)
    }

    pub(super) fn note_store(&mut self, who: ContextId, changed: u32, order: &Order) {
        self.writers |= worker_bit(who);
        self.changed |= changed;
        if who == ContextId::SUPERVISOR {
            self.supervisor_stored_at = order.clock;
        }
    }

    #[inline]
    pub(super) fn note_use(&mut self, site: Site, bits: u32, order: &Order) {
        let everyone = u32::from_le_bytes([worker_bit(site.who); 4]);
        self.users = (u32::from_le_bytes(self.users) | everyone & bits).to_le_bytes();
        if site.who == ContextId::SUPERVISOR {
            self.supervisor_used_at = order.clock;
        }
        if self.uses[0].is_some_and(|latest| latest.who != site.who) {
            self.uses[1] = self.uses[0];
        }
        self.uses[0] = Some(site);
    }
}

/// A worker's bit in a set of workers. The supervisor has none.
fn worker_bit(who: ContextId) -> u8 {
    who.as_worker().map_or(0, |worker| 1 << worker)
}
