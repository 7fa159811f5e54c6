//! Finds the mistakes that hardware lets through.
//!
//! Every register and word of memory has a [`Shadow`]. Before each bundle runs, the sanitizer checks its sources and
//! moves the shadows as the bundle will move the values, so a finding comes ahead of any fault that it causes. A use of
//! undefined data gives a defined result, so that one mistake is reported once and not all the way downstream.

mod access;
mod accumulators;
mod aux_lane;
mod checker;
mod integer;
mod main_lane;
mod memory;
mod order;
mod registers;
mod report;
mod shadow;
mod store;

use std::collections::HashMap;

use ipujit_ir::{OriginId, Program};
use ipujit_tile::{Context, ContextId, Core, Event, EventKind, Observer};

use self::checker::Checker;
use self::registers::{Registers, Weights};
use self::shadow::Shadow;
use crate::map::MemoryMap;
use crate::{Allow, Finding, Region, SanitizeOptions, merge_findings};

/// An instruction, as one context ran it.
#[derive(Clone, Copy, Debug)]
struct Site {
    origin: OriginId,
    who: ContextId,
}

/// The observer that checks the vertices of one tile.
pub struct Sanitizer<'a> {
    program: &'a Program,
    allow: Vec<Allow>,
    /// The bytes of stack that the code at each address declares.
    declared_stacks: HashMap<u32, u32>,
    contexts: Box<[Registers; ContextId::COUNT]>,
    weights: Weights,
    checker: Checker<'a>,
    running: [bool; ContextId::COUNT],
    /// The first instruction of the latest vertex.
    entry: Option<Site>,
}

/// One bundle of one context, with all that its operations read and change.
struct Step<'s, 'a> {
    core: &'s Core<'s>,
    registers: &'s mut Registers,
    weights: &'s mut Weights,
    checker: &'s mut Checker<'a>,
    /// What loads will write to the auxiliary registers, once the other lane has read them.
    loaded: arrayvec::ArrayVec<(usize, Shadow), 8>,
}

impl<'a> Sanitizer<'a> {
    /// A sanitizer for a fresh tile into which `program` and `regions` have been loaded.
    pub fn new(program: &'a Program, regions: &[Region], options: &SanitizeOptions) -> Self {
        let declared = program.symbols.iter().filter_map(|symbol| Some((symbol.address, symbol.stack_bytes?)));
        Self {
            program,
            allow: options.allow.clone(),
            declared_stacks: declared.collect(),
            contexts: Box::new([(); ContextId::COUNT].map(|()| Registers::new())),
            weights: Weights::new(),
            checker: Checker::new(&program.sources, MemoryMap::new(program, regions), options.over_read),
            running: [false; ContextId::COUNT],
            entry: None,
        }
    }

    /// The findings that the job does not allow, in the order in which they were met.
    pub fn finish(mut self) -> Vec<Finding> {
        // After a fault the results are not meant to be complete.
        if let Some(entry) = self.entry.filter(|_| self.is_idle()) {
            self.checker.check_results(entry);
        }
        let is_allowed =
            |finding: &Finding| self.allow.iter().any(|allow| allow.covers(finding, &self.program.sources));
        // Expansions of a macro are kept apart until now, since a job may allow one and not another.
        let mut findings = vec![];
        merge_findings(&mut findings, self.checker.into_findings().into_iter().filter(|finding| !is_allowed(finding)));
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
        if let Some(worker) = context.id.as_worker() {
            self.checker.order.launch(worker, has_company);
            self.contexts[ContextId::SUPERVISOR.index()].forget_loads();
        }
        self.running[context.id.index()] = true;
        self.contexts[context.id.index()].start(context, self.declared_stacks.get(&first.address()).copied());
    }

    fn exit(&mut self, context: &Context) {
        self.running[context.id.index()] = false;
        if context.id == ContextId::SUPERVISOR {
            self.contexts[context.id.index()].check_return(context, &mut self.checker);
        }
        if self.is_idle() {
            self.checker.report_scribbles();
            self.join();
        }
    }

    fn join(&mut self) {
        self.checker.order.join();
        self.contexts[ContextId::SUPERVISOR.index()].forget_loads();
    }
}

impl Observer for Sanitizer<'_> {
    fn before(&mut self, core: &Core, addresses: &[u32]) {
        let who = core.context.id;
        let bundle = &self.program.bundles[core.context.pc as usize];
        let mut step = Step {
            core,
            registers: &mut self.contexts[who.index()],
            weights: &mut self.weights,
            checker: &mut self.checker,
            loaded: Default::default(),
        };
        if let Some(main) = &bundle.main {
            step.checker.begin(Site { origin: main.origin, who });
            step.main_lane(&main.op, addresses);
        }
        if let Some(aux) = &bundle.aux {
            step.checker.begin(Site { origin: aux.origin, who });
            step.aux_lane(&aux.op);
        }
        for &(index, shadow) in &step.loaded {
            step.registers.a[index] = shadow;
        }
    }

    fn event(&mut self, event: Event) {
        match event.kind {
            EventKind::Start => self.start(event.context),
            EventKind::Exit => self.exit(event.context),
            EventKind::Sync => self.join(),
        }
    }
}
