//! Finds the mistakes that hardware lets through.
//!
//! Every register and word of memory has a [`Shadow`]. Before each bundle runs, the sanitizer checks its sources and
//! moves the shadows as the bundle will move the values, so a finding comes ahead of any fault that it causes. A use of
//! undefined data gives a result that draws no finding, so that one mistake is reported once and not all the way downstream.

mod access;
mod accumulators;
mod aux_lane;
mod checker;
mod copy;
mod exchange;
mod integer;
mod main_lane;
mod memory;
mod order;
mod overlap;
mod plan;
mod registers;
mod report;
mod shadow;
mod source;
mod stray;
mod weights;
mod word;

use std::collections::{BTreeMap, HashSet};

use arrayvec::ArrayVec;
use ipujit_ir::{OriginId, Program, StateSet};
use ipujit_tile::{Context, ContextId, Core, Event, EventKind, Observer};

use self::checker::Checker;
pub use self::exchange::Sender;
use self::memory::{Cell, ShadowMemory};
use self::overlap::Overlaps;
use self::plan::Plan;
use self::registers::Registers;
use self::shadow::Shadow;
use self::stray::Walk;
use self::weights::Weights;
use crate::allow::Allowances;
use crate::lines::origins;
use crate::map::MemoryMap;
use crate::{Finding, FindingKind, NamedRegion, SanitizeOptions, merge_findings};

/// An instruction, as one context ran it.
#[derive(Clone, Copy, Debug)]
struct Site {
    origin: OriginId,
    who: ContextId,
}

/// The observer that checks the vertices of one tile.
pub struct Sanitizer<'a> {
    program: &'a Program,
    regions: &'a [NamedRegion],
    options: &'a SanitizeOptions,
    /// The bytes of stack that the code at each address declares.
    declared_stacks: BTreeMap<u32, u32>,
    plans: Vec<Plan>,
    has_run: Vec<bool>,
    /// For each bundle, the position of its first access in `walks`.
    first_walks: Vec<u32>,
    walks: Vec<[Walk; ContextId::COUNT]>,
    /// How often each context has been started.
    launches: [u32; ContextId::COUNT],
    contexts: Box<[Registers; ContextId::COUNT]>,
    weights: Weights,
    checker: Checker<'a>,
    running: [bool; ContextId::COUNT],
    /// The first instruction of the latest vertex.
    entry: Option<Site>,
    /// In a second pass, the findings of the first.
    first_pass: Option<Vec<Finding>>,
    is_done: bool,
    /// Whether all the contexts of this launch belong to one vertex.
    is_one_vertex: bool,
    overlaps: Option<Box<Overlaps>>,
}

/// One bundle of one context, with all that its operations read and change.
struct Step<'s, 'a> {
    core: &'s Core<'s>,
    registers: &'s mut Registers,
    weights: &'s mut Weights,
    checker: &'s mut Checker<'a>,
    /// What loads will write to the auxiliary registers, once the other lane has read them.
    loaded: ArrayVec<(usize, Shadow), 8>,
}

impl<'a> Sanitizer<'a> {
    /// A sanitizer for a fresh tile into which `program` and `regions` have been loaded, unless the host has no
    /// memory for one.
    pub fn new(program: &'a Program, regions: &'a [NamedRegion], options: &'a SanitizeOptions) -> Option<Self> {
        let memory = ShadowMemory::new(MemoryMap::new(program, regions), options.over_read)?;
        let declared = program.symbols.iter().filter_map(|symbol| Some((symbol.address, symbol.stack_bytes?)));
        let (first_walks, accesses) = stray::number_accesses(program);
        Some(Self {
            first_walks,
            walks: vec![Default::default(); accesses],
            launches: [0; _],
            has_run: vec![false; program.bundles.len()],
            program,
            regions,
            options,
            plans: program.bundles.iter().map(Plan::new).collect(),
            declared_stacks: declared.collect(),
            contexts: Box::new([(); ContextId::COUNT].map(|()| Registers::new())),
            weights: Weights::new(),
            checker: Checker::new(&program.sources, memory),
            running: [false; ContextId::COUNT],
            entry: None,
            first_pass: None,
            is_done: false,
            is_one_vertex: true,
            overlaps: None,
        })
    }

    /// Asks for a second pass, if one is needed, and gets ready for it: the caller must then run the same vertices
    /// again from the same loaded tile. The sanitizer may interrupt that run.
    ///
    /// A load can race with a store that runs after it. Only with that known in advance can the loaded data be
    /// followed, to see whether it is used. There is no answer if the host has no memory for the second pass.
    pub fn rewind(&mut self) -> Option<bool> {
        if self.first_pass.is_some() || self.checker.late_stores.last_epoch.is_none() {
            return Some(false);
        }
        let mut first = std::mem::replace(self, Self::new(self.program, self.regions, self.options)?);
        self.checker.foreseen = std::mem::take(&mut first.checker.late_stores);
        for address in self.checker.foreseen.addresses() {
            self.checker.memory.cell(address).flags |= Cell::WATCHED;
        }
        self.first_pass = Some(first.finish());
        Some(true)
    }

    /// The findings that the job does not allow, in the order in which they were met.
    pub fn finish(mut self) -> Vec<Finding> {
        // After a fault the results are not meant to be complete.
        if let Some(entry) = self.entry.filter(|_| self.is_idle()) {
            self.checker.check_results(entry);
        }
        let mut found = self.checker.into_findings();
        if !self.options.allow.is_empty() {
            let allowances = Allowances::new(&self.options.allow, &self.program.sources);
            let reached = self.program.bundles.iter().zip(&self.has_run).filter(|(_, has_run)| **has_run);
            reached.flat_map(|(bundle, _)| origins(bundle)).for_each(|origin| allowances.note_reached(origin));
            found.retain(|finding| {
                !allowances.accept(finding.kind, finding.related.into_iter().flatten().chain([finding.origin]))
            });
        }
        found.retain(|finding| self.options.dropped_arithmetic || !finding.is_dropped);
        if let Some(first) = &self.first_pass {
            let known: HashSet<_> = first.iter().map(Finding::identity).collect();
            found.retain(|new| new.kind == FindingKind::Race && !known.contains(&new.identity()));
        }
        // Expansions of a macro are kept apart until now, since a job may allow one and not another.
        let mut findings = self.first_pass.unwrap_or_default();
        merge_findings(&mut findings, found);
        findings
    }

    fn is_idle(&self) -> bool {
        !self.running.contains(&true)
    }

    fn start(&mut self, context: &Context) {
        let first = &self.program.bundles[context.pc as usize];
        let has_company = !self.is_idle();
        if !has_company {
            self.entry = Some(Site { origin: first.origin(), who: context.id });
        }
        self.checker.has_tile_to_itself = context.id == ContextId::SUPERVISOR || has_company && self.is_one_vertex;
        if let Some(worker) = context.id.as_worker() {
            self.checker.order.launch(worker, has_company);
            self.contexts[worker].are_traps_off = self.contexts[ContextId::SUPERVISOR.index()].are_traps_off;
        }
        self.running[context.id.index()] = true;
        self.launches[context.id.index()] = self.launches[context.id.index()].wrapping_add(1);
        self.checker.callers[context.id.index()] = None;
        self.contexts[context.id.index()].start(context, self.declared_stacks.get(&first.address()).copied());
    }

    fn exit(&mut self, context: &Context) {
        self.running[context.id.index()] = false;
        if context.id == ContextId::SUPERVISOR {
            let origin = self.program.bundles[context.pc as usize - 1].origin();
            self.checker.begin(Site { origin, who: context.id });
            self.contexts[context.id.index()].check_return(context, &mut self.checker);
        }
        if self.is_idle() {
            self.checker.report_scribbles();
            self.end_epoch();
            let Checker { foreseen, order, has_stored_raced, .. } = &self.checker;
            self.is_done = !has_stored_raced && foreseen.last_epoch.is_some_and(|last| last < order.epoch);
        }
    }

    fn end_epoch(&mut self) {
        self.checker.order.end_epoch();
        self.weights.end_epoch();
    }

    /// The long way through the lanes that need it.
    #[inline(never)]
    fn follow(&mut self, core: &Core, addresses: &[u32], follow_main: bool, follow_aux: bool) {
        let (who, pc) = (core.context.id, core.context.pc as usize);
        let (bundle, plan) = (&self.program.bundles[pc], &self.plans[pc]);
        let (registers, weights) = (&mut self.contexts[who.index()], &mut self.weights);
        let mut step = Step { core, registers, weights, checker: &mut self.checker, loaded: ArrayVec::new() };
        if let Some(main) = bundle.main.as_ref().filter(|_| follow_main) {
            step.checker.begin(Site { origin: main.origin, who });
            step.main_lane(&main.op, addresses);
        }
        if let Some(aux) = bundle.aux.as_ref().filter(|_| follow_aux) {
            step.checker.begin(Site { origin: aux.origin, who });
            step.aux_lane(&aux.op);
            step.registers.review(plan.aux);
        }
        if follow_main {
            step.loaded.iter().for_each(|&(index, shadow)| step.registers.a[index] = shadow);
            step.registers.review(plan.main);
        }
    }
}

impl Observer for Sanitizer<'_> {
    #[inline]
    fn before(&mut self, core: &Core, addresses: &[u32]) {
        if self.overlaps.is_some() && !addresses.is_empty() {
            self.check_overlaps(core, addresses);
        }
        let (who, plan) = (core.context.id, &self.plans[core.context.pc as usize]);
        self.has_run[core.context.pc as usize] = true;
        let walks = &mut self.walks[self.first_walks[core.context.pc as usize] as usize..];
        for (position, (walk, &address)) in walks.iter_mut().zip(addresses).take(plan.moves.len()).enumerate() {
            let (walk, launch) = (&mut walk[who.index()], self.launches[who.index()]);
            if !walk.stays_home(address, launch) {
                self.checker.wander(walk, core, position, address, launch);
            }
        }
        if plan.reveals_slot {
            self.checker.order.reveal_slot(who);
        }
        let unusual = self.contexts[who.index()].unusual;
        let follow_aux = plan.aux.overlaps(unusual)
            || plan.weights != 0 && !self.weights.is_ordinary_use(plan.weights, who, &self.checker.order);
        let follow_main =
            plan.main.overlaps(unusual) || !addresses.is_empty() && !self.checker.try_ordinary(plan, core, addresses);
        let is_copy = follow_main && !follow_aux && plan.copies_by.is_some_and(|pointers| !pointers.overlaps(unusual));
        if is_copy && self.checker.try_copy(plan, core, addresses, &mut self.contexts[who.index()]) {
            return;
        }
        if follow_main || follow_aux {
            self.follow(core, addresses, follow_main, follow_aux);
        }
    }

    #[inline]
    fn after(&mut self, core: &Core, bundle: u32, _: &[u32]) {
        let (who, plan) = (core.context.id, &self.plans[bundle as usize]);
        let registers = &mut self.contexts[who.index()];
        if plan.preserved != 0 && who == ContextId::SUPERVISOR {
            registers.note_writes(plan.preserved, plan.origin);
        }
        if plan.is_jump {
            registers.calls.follow(&self.program.bundles[bundle as usize], bundle, core.context);
            let innermost = registers.calls.innermost_first().next();
            self.checker.callers[who.index()] = innermost.map(|call| self.plans[call as usize].origin);
        }
    }

    #[inline]
    fn has_seen_enough(&self) -> bool {
        self.is_done
    }

    fn given(&mut self, context: ContextId, registers: StateSet) {
        self.contexts[context.index()].give(registers);
    }

    fn event(&mut self, event: Event) {
        match event.kind {
            EventKind::Start => self.start(event.context),
            EventKind::Exit => self.exit(event.context),
            EventKind::Sync => self.end_epoch(),
        }
    }
}
