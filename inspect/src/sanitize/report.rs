//! Collects findings, one for each kind, instruction and caller, and words where data came from.

use std::collections::{HashMap, HashSet};

use ipujit_ir::{OriginId, SourceMap};

use super::Site;
use super::source::ShadowSource;
use crate::finding::CALLED_FROM;
use crate::map::MemoryMap;
use crate::{Finding, FindingKind, RegionKind};

/// The wording of a finding. It is built only for the first occurrence.
pub(super) struct Detail {
    message: String,
    address: Option<u32>,
    notes: Vec<String>,
    shown_by: Option<OriginId>,
}

impl Detail {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), address: None, notes: vec![], shown_by: None }
    }

    pub(super) fn at(self, address: u32) -> Self {
        Self { address: Some(address), ..self }
    }

    /// Names a later instruction that brought the mistake to light.
    pub(super) fn shown_by(self, origin: OriginId) -> Self {
        Self { shown_by: Some(origin), ..self }
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

/// Names places in memory and in the sources.
pub(super) struct Names<'a> {
    pub map: &'a MemoryMap,
    sources: &'a SourceMap,
}

impl Names<'_> {
    pub(super) fn line(&self, origin: OriginId) -> String {
        let origin = self.sources.origin(origin);
        format!("{}:{}", self.sources.file(origin).name, origin.line)
    }

    /// Adds where an undefined byte came from. `load` fetched it, if it came from memory.
    pub(super) fn with_source(&self, detail: Detail, source: ShadowSource, load: OriginId) -> Detail {
        let loaded = |address| format!("{} loaded it from {}", self.line(load), self.map.describe(address));
        let never_set = |what: String| format!("it comes from {what}, which nothing has set");
        let note = match source {
            ShadowSource::Traps | ShadowSource::Computed(_) => return detail,
            ShadowSource::Memory(address) if let Some(sender) = self.map.arrival(address) => {
                format!("{}, to which a copy brought undefined data from {sender}", loaded(address))
            }
            ShadowSource::Memory(address) if self.map.nearest(address).range().contains(&address) => {
                format!("{}, which nothing had written", loaded(address))
            }
            ShadowSource::Memory(address) => loaded(address),
            ShadowSource::Raced(address) | ShadowSource::RacedSum(address) => loaded(address),
            ShadowSource::Main(index) => never_set(format!("$m{index}")),
            ShadowSource::Caller(index) => format!("it is whatever the vertex's caller left in $m{index}"),
            ShadowSource::Aux(index) => never_set(format!("$a{index}")),
            ShadowSource::Accumulator(index) => {
                never_set(format!("accumulator {index}")) + "; $FP_CLR.ZAACC clears them"
            }
            ShadowSource::Weight(index) => never_set(format!("the weight $CWEI_{}_{}", index / 4, index % 4)),
            ShadowSource::Scale => {
                "it comes from $TAS, which a launch and f32 matrix instructions leave undefined".into()
            }
            ShadowSource::Repeat => "it describes the last rpt, and none has run since the launch".into(),
        };
        match (source, detail.address) {
            (ShadowSource::Memory(address) | ShadowSource::Raced(address) | ShadowSource::RacedSum(address), None) => {
                detail.at(address).note(note)
            }
            _ => detail.note(note),
        }
    }
}

/// The findings so far.
pub(super) struct Report<'a> {
    sources: &'a SourceMap,
    findings: Vec<Finding>,
    /// The position of each finding, and the occasion on which it was last counted.
    known: HashMap<(FindingKind, OriginId, Option<OriginId>), (usize, u64)>,
    occasion: u64,
    /// The call of the routine that findings are now about, if they are about one.
    pub caller: Option<OriginId>,
    /// The instructions whose `undefined-value` is more than arithmetic with a dropped result.
    pub consequential: HashSet<OriginId>,
}

impl<'a> Report<'a> {
    pub(super) fn new(sources: &'a SourceMap) -> Self {
        Self {
            sources,
            findings: vec![],
            known: HashMap::new(),
            occasion: 0,
            caller: None,
            consequential: HashSet::new(),
        }
    }

    pub(super) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Starts a new occasion. A finding counts once on each, however many lanes or words show it.
    pub(super) fn next_occasion(&mut self) {
        self.occasion += 1;
    }

    #[cold]
    pub(super) fn add(&mut self, kind: FindingKind, site: Site, map: &MemoryMap, word: impl FnOnce(&Names) -> Detail) {
        if let Some((position, occasion)) = self.known.get_mut(&(kind, site.origin, self.caller)) {
            self.findings[*position].count += u64::from(*occasion != self.occasion);
            *occasion = self.occasion;
            return;
        }
        self.known.insert((kind, site.origin, self.caller), (self.findings.len(), self.occasion));
        let detail = word(&Names { map, sources: self.sources });
        self.findings.push(self.finding(kind, site, map, detail));
    }

    fn finding(&self, kind: FindingKind, site: Site, map: &MemoryMap, detail: Detail) -> Finding {
        let Detail { message, address, mut notes, shown_by } = detail;
        notes.extend(
            self.caller.map(|call| format!("{CALLED_FROM} {}", Names { map, sources: self.sources }.line(call))),
        );
        let origin = self.sources.origin(site.origin);
        let tensor = address.map(|address| map.nearest(address)).filter(|region| region.kind == RegionKind::Tensor);
        Finding {
            kind,
            message,
            origin: site.origin,
            file: self.sources.file(origin).name.clone(),
            line: origin.line,
            worker: site.who.as_worker().map(|worker| worker as u8),
            address,
            tensor: tensor.map(|region| region.name.clone()),
            element: tensor.zip(address).map(|(region, address)| region.element_at(address)),
            count: 1,
            is_dropped: false,
            related: [self.caller, shown_by],
            notes,
        }
    }

    pub(super) fn into_findings(mut self) -> Vec<Finding> {
        for finding in &mut self.findings {
            finding.is_dropped =
                finding.kind == FindingKind::UndefinedValue && !self.consequential.contains(&finding.origin);
        }
        self.findings
    }
}
