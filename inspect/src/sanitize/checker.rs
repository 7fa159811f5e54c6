//! The state that all contexts share, and the check of each use of a value.

use std::collections::BTreeMap;

use ipujit_ir::{OriginId, SourceMap};
use ipujit_tile::ContextId;

use super::Site;
use super::memory::{ShadowMemory, words_of};
use super::order::{LateStores, Order};
use super::report::{Detail, Names, Report};
use super::shadow::{Shadow, bytes_of};
use super::source::ShadowSource;
use crate::{Finding, FindingKind, RegionKind};

/// A way of using a value that undefined data must not reach.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Arithmetic,
    Branch,
    Count,
    Address,
    Launch,
    Control,
    Store,
}

impl Use {
    fn message(self, data: &str) -> String {
        match self {
            Self::Arithmetic => format!("floating-point arithmetic on {data}"),
            Self::Branch => format!("a branch depends on {data}"),
            Self::Count => format!("a repeat count depends on {data}"),
            Self::Address => format!("an address depends on {data}"),
            Self::Launch => format!("a launch depends on {data}"),
            Self::Control => format!("a control register is set to {data}"),
            Self::Store => format!("a stored result is computed from {data}"),
        }
    }
}

/// A word in which a region begins or ends.
///
/// The smallest store is a word, so kernels put the rest of such a word back, and some borrow it for a while first.
/// It is judged when the vertex ends.
pub(super) struct EdgeWord {
    pub value: u32,
    pub shadow: Shadow,
    /// The latest store, and the first byte that it left wrong, if it left one.
    pub damage: Option<(Site, u32)>,
    /// The call of that store's routine.
    pub caller: Option<OriginId>,
}

/// Memory, the order of contexts, and the findings.
pub(super) struct Checker<'a> {
    pub memory: ShadowMemory,
    pub order: Order,
    /// The instruction being checked.
    pub site: Site,
    /// The words that lie partly outside a region and that this vertex has stored to, by address.
    pub edges: BTreeMap<u32, EdgeWord>,
    /// The late stores that this pass has met.
    pub late_stores: LateStores,
    /// In a second pass, those of the first.
    pub foreseen: LateStores,
    /// Whether data from a racing load has reached memory.
    pub has_stored_raced: bool,
    /// Whether any load has raced.
    pub has_loaded_raced: bool,
    /// Whether a supervisor or multi vertex is running, beside which no other vertex can.
    pub has_tile_to_itself: bool,
    /// For each context, the innermost call that it is inside.
    pub callers: [Option<OriginId>; ContextId::COUNT],
    report: Report<'a>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(sources: &'a SourceMap, memory: ShadowMemory) -> Self {
        Self {
            memory,
            order: Order::default(),
            site: Site { origin: OriginId(0), who: ContextId::SUPERVISOR },
            edges: BTreeMap::new(),
            late_stores: LateStores::default(),
            foreseen: LateStores::default(),
            has_stored_raced: false,
            has_loaded_raced: false,
            has_tile_to_itself: false,
            callers: [None; _],
            report: Report::new(sources),
        }
    }

    /// Makes `site` the instruction that findings are about.
    #[inline]
    pub(super) fn begin(&mut self, site: Site) {
        self.begin_within(site, self.callers[site.who.index()]);
    }

    /// The same for an instruction that ran earlier, in the routine that `caller` called.
    #[inline]
    pub(super) fn begin_within(&mut self, site: Site, caller: Option<OriginId>) {
        (self.site, self.report.caller) = (site, caller);
        self.report.next_occasion();
    }

    pub(super) fn report(&mut self, kind: FindingKind, detail: impl FnOnce(&Names) -> Detail) {
        if kind == FindingKind::UndefinedValue {
            self.report.consequential.insert(self.site.origin);
        }
        self.report.add(kind, self.site, &self.memory.map, detail);
    }

    /// Reports arithmetic on an undefined lane that cannot trap here, and gives the shadow of its result. Until that is
    /// used, the finding stays on the lower level.
    #[cold]
    pub(super) fn compute_with(&mut self, lane: &Shadow) -> Shadow {
        let Some(source) =
            lane.culprit(lane.bits_from(|source| source != ShadowSource::Traps && !source.is_computed()))
        else {
            return Shadow::DEFINED;
        };
        self.report.add(FindingKind::UndefinedValue, self.site, &self.memory.map, |names| {
            names.with_source(Detail::new(Use::Arithmetic.message("undefined data")), source, lane.load)
        });
        Shadow::unset(ShadowSource::Computed(self.site.origin))
    }

    /// Checks that `bits` of a value are defined, and says whether they were.
    #[inline]
    pub(super) fn consume(&mut self, shadow: &Shadow, bits: u32, usage: Use) -> bool {
        let is_defined = shadow.undefined & bits == 0;
        if !is_defined {
            self.report_undefined(shadow, bits, |_, data| Detail::new(usage.message(data)));
        }
        is_defined
    }

    /// Reports the undefined part of `bits`. `detail` is given a phrase for that data.
    #[cold]
    fn report_undefined(&mut self, shadow: &Shadow, bits: u32, detail: impl FnOnce(&Names, &str) -> Detail) {
        self.report.consequential.extend(shadow.computers(bits));
        let bits = bits & shadow.unreported() & shadow.bits_from(|source| source != ShadowSource::Traps);
        let Some(source) = shadow.culprit(bits) else { return };
        let Some(address) = source.race() else {
            return self.report(FindingKind::UndefinedValue, |names| {
                names.with_source(detail(names, "undefined data"), source, shadow.load)
            });
        };
        let foreseen = self.foreseen.rival_of(address & !3, self.site.who, &self.order).map(|store| store.site);
        let rival = foreseen.unwrap_or(self.memory.cell(address).latest_store());
        self.report(FindingKind::Race, |names| {
            let detail = names.with_source(detail(names, "data from a racing load"), source, shadow.load);
            detail.note(format!(
                "nothing orders that against the store of {} at {}",
                rival.who,
                names.line(rival.origin)
            ))
        });
    }

    /// Reports undefined data in tensors that the job checks: at the store that put it there, or else at `entry`.
    pub(super) fn check_results(&mut self, entry: Site) {
        if self.report.has_findings() {
            self.note_kept_results();
        }
        let expected = self.memory.map.regions().iter().filter(|region| region.expected);
        let ranges: Vec<_> = expected.map(|region| region.range()).collect();
        for (address, bits) in ranges.into_iter().flat_map(words_of) {
            self.check_result(address, bits, entry);
        }
    }

    /// A result that stays in any tensor has not been dropped.
    fn note_kept_results(&mut self) {
        let tensors = self.memory.map.regions().iter().filter(|region| region.kind == RegionKind::Tensor);
        for (address, bits) in tensors.map(|region| region.range()).collect::<Vec<_>>().into_iter().flat_map(words_of) {
            self.note_use(address, bits);
        }
    }

    /// Some `bits` of the word at `address` are a result.
    pub(super) fn note_use(&mut self, address: u32, bits: u32) {
        self.report.consequential.extend(self.memory.shadow(address).computers(bits));
    }

    fn check_result(&mut self, address: u32, bits: u32, entry: Site) {
        let shadow = self.memory.shadow(address);
        let Some(byte) = bytes_of(shadow.unreported() & bits).next() else { return };
        let place = address + byte as u32;
        let store = self
            .memory
            .word(address)
            .spoiled_by
            .filter(|_| shadow.culprit(shadow.unreported() & bits) != Some(ShadowSource::Memory(place)));
        self.begin_within(store.unwrap_or(entry), None);
        if store.is_some() {
            self.report_undefined(&shadow, bits, |names, data| {
                Detail::new(format!("{data} ends up in {}, which the job checks", names.map.describe(place))).at(place)
            });
        } else {
            self.report(FindingKind::UndefinedValue, |names| {
                let copied = |sender| format!("a copy from {sender} brings undefined data to");
                let cause = names.map.arrival(place).map_or("nothing writes".into(), copied);
                Detail::new(format!("{cause} {}, which the job checks", names.map.describe(place))).at(place)
            });
        }
    }

    pub(super) fn into_findings(self) -> Vec<Finding> {
        self.report.into_findings()
    }
}
