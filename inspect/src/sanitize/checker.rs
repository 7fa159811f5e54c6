//! The state that all contexts share, and the check of each use of a value.

use std::collections::BTreeMap;

use ipujit_ir::{OriginId, SourceMap};
use ipujit_tile::ContextId;

use super::Site;
use super::memory::ShadowMemory;
use super::order::Order;
use super::report::{Detail, Names, Report};
use super::shadow::{Shadow, Source, bytes_of};
use super::store::EdgeWord;
use crate::map::MemoryMap;
use crate::{Finding, FindingKind};

/// A way of using a value that undefined data must not reach.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Arithmetic,
    Branch,
    Count,
    Address,
    Launch,
    Control,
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
        }
    }
}

/// Memory, the order of contexts, and the findings.
pub(super) struct Checker<'a> {
    pub memory: ShadowMemory,
    pub order: Order,
    /// The instruction being checked.
    pub site: Site,
    /// The words that lie partly outside a region and that this vertex has stored to, by address.
    pub edges: BTreeMap<u32, EdgeWord>,
    report: Report<'a>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(sources: &'a SourceMap, map: MemoryMap, over_read: u32) -> Self {
        Self {
            memory: ShadowMemory::new(map, over_read),
            order: Order::default(),
            site: Site { origin: OriginId(0), who: ContextId::SUPERVISOR },
            edges: BTreeMap::new(),
            report: Report::new(sources),
        }
    }

    /// Makes `site` the instruction that findings are about.
    #[inline]
    pub(super) fn begin(&mut self, site: Site) {
        self.site = site;
        self.report.next_occasion();
    }

    pub(super) fn report(&mut self, kind: FindingKind, detail: impl FnOnce(&Names) -> Detail) {
        self.report.add(kind, self.site, &self.memory.map, detail);
    }

    /// Checks that `bits` of a value are defined, and says whether they were.
    #[inline]
    pub(super) fn consume(&mut self, shadow: &Shadow, bits: u32, usage: Use) -> bool {
        self.note_use(shadow, bits);
        let is_defined = shadow.undefined & bits == 0;
        if !is_defined {
            self.report_undefined(shadow, bits, |_, data| Detail::new(usage.message(data)));
        }
        is_defined
    }

    /// Records that the loads behind `bits` mattered, so that a later store by another context races with them.
    #[inline]
    pub(super) fn note_use(&mut self, shadow: &Shadow, bits: u32) {
        if self.order.is_concurrent() && shadow.sources != Shadow::DEFINED.sources {
            self.note_loads(shadow, bits & !shadow.undefined);
        }
    }

    fn note_loads(&mut self, shadow: &Shadow, bits: u32) {
        let site = Site { origin: shadow.load, ..self.site };
        let mut note = |address: u32, bits: u32| {
            self.memory.word(address).history.current(&self.order).note_use(site, bits, &self.order);
        };
        if let Some(address) = shadow.whole_word() {
            return note(address, bits);
        }
        for byte in bytes_of(bits) {
            if let Source::Memory(address) = shadow.sources[byte].get() {
                note(address, 0xff << (address % 4 * 8));
            }
        }
    }

    /// Reports the undefined part of `bits`. `detail` is given a phrase for that data.
    #[cold]
    fn report_undefined(&mut self, shadow: &Shadow, bits: u32, detail: impl FnOnce(&Names, &str) -> Detail) {
        let Some(source) = shadow.culprit(bits) else { return };
        let (kind, data) = match source {
            Source::Raced(_) => (FindingKind::Race, "data from a racing load"),
            _ => (FindingKind::UndefinedValue, "undefined data"),
        };
        self.report(kind, |names| names.with_source(detail(names, data), source, shadow.load));
    }

    /// Reports undefined data in tensors that the job checks: at the store that put it there, or else at `entry`.
    pub(super) fn check_results(&mut self, entry: Site) {
        let expected = self.memory.map.regions().iter().filter(|region| region.expected);
        for range in expected.map(|region| region.range()).collect::<Vec<_>>() {
            for address in (range.start & !3..range.end).step_by(4) {
                self.check_result(address, entry);
            }
        }
    }

    fn check_result(&mut self, address: u32, entry: Site) {
        let word = *self.memory.word(address);
        let Some(byte) = bytes_of(word.shadow.undefined & word.expected).next() else { return };
        let place = address + byte as u32;
        let is_untouched = word.shadow.sources[byte].get() == Source::Memory(place);
        self.begin(word.store.filter(|_| !is_untouched).unwrap_or(entry));
        if is_untouched {
            self.report(FindingKind::UndefinedValue, |names| {
                Detail::new(format!("nothing writes {}, which the job checks", names.map.describe(place))).at(place)
            });
        } else {
            self.report_undefined(&word.shadow, word.expected, |names, data| {
                Detail::new(format!("{data} ends up in {}, which the job checks", names.map.describe(place))).at(place)
            });
        }
    }

    pub(super) fn into_findings(self) -> Vec<Finding> {
        self.report.into_findings()
    }
}
