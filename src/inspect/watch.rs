//! Keeps the sanitizer of one tile in step with a whole program.

use std::ops::Range;

use ipujit_frontend::Diagnostic;
use ipujit_inspect::{FindingKind, Sanitizer, Sender};
use ipujit_ir::counted;
use ipujit_tile::{Engine, Observer, Tile};

use crate::error::Site;
use crate::machine::{Packet, Setup, Share, Tool};
use crate::plan::{Condition, Exchange, Plan, Port};
use crate::{Error, Finding, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    First,
    /// The sanitizer has asked to see the run again.
    Second,
    /// The tile runs unwatched, for the sake of others.
    Over,
}

pub(super) struct Watch<'a> {
    setup: &'a Setup,
    plan: &'a Plan,
    id: usize,
    pub(super) pass: Pass,
    /// It takes four times the memory of the tile's data, so it is made late and dropped early.
    sanitizer: Option<Box<Sanitizer<'a>>>,
    /// Whether the host had no memory for it.
    was_refused: bool,
    has_launched: bool,
    has_ended_pass: bool,
    found: Vec<ipujit_inspect::Finding>,
    /// The findings that no instruction is to blame for.
    found_in_job: Vec<Finding>,
    /// The labels of the conditions that have been reported.
    undecided: Vec<usize>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(setup: &'a Setup, plan: &'a Plan, id: usize) -> Self {
        let (found, found_in_job, undecided) = Default::default();
        Self {
            setup,
            plan,
            id,
            pass: Pass::First,
            sanitizer: None,
            was_refused: false,
            has_launched: false,
            has_ended_pass: false,
            found,
            found_in_job,
            undecided,
        }
    }

    /// Ends the first pass, unless that has been done.
    pub(super) fn end_pass(&mut self, is_complete: bool) {
        if std::mem::replace(&mut self.has_ended_pass, true) {
            return;
        }
        self.sanitizer.iter_mut().filter(|_| !is_complete).for_each(|sanitizer| sanitizer.abandon());
        let rewinds = self.sanitizer.as_mut().map_or(Some(false), |sanitizer| sanitizer.rewind());
        self.was_refused |= rewinds.is_none();
        self.pass = if rewinds == Some(true) { Pass::Second } else { Pass::Over };
        if self.pass == Pass::Over && self.has_launched {
            self.found = self.sanitizer.take().map(|sanitizer| sanitizer.finish()).unwrap_or_default();
        }
    }

    /// What instructions did wrong, and what the job did.
    pub(super) fn finish(mut self, is_complete: bool) -> Result<(Vec<ipujit_inspect::Finding>, Vec<Finding>)> {
        if is_complete && !self.has_launched && !self.plan.labels.is_empty() {
            self.check_results();
        }
        self.check_memory()?;
        self.found.extend(self.sanitizer.into_iter().flat_map(|sanitizer| sanitizer.finish()));
        Ok((self.found, self.found_in_job))
    }

    /// The sanitizer blames an undefined result on a vertex, and this tile has run none.
    fn check_results(&mut self) {
        let setup = self.setup;
        for ((name, buffer), region) in setup.job.tensors.iter().zip(&setup.chip.layout(self.id).regions) {
            if let Some(note) = region.expected.then(|| self.start()?.explain_undefined(region.range())).flatten() {
                self.report(format!("undefined data ends up in `{name}`, which the job checks"), &buffer.site, note);
            }
        }
    }

    fn report(&mut self, message: String, site: &Site, note: String) {
        let (kind, note) = (FindingKind::UndefinedValue.to_string(), format!("on tile {}, {note}", self.id));
        self.found_in_job.push(Finding::in_job(
            &kind,
            Diagnostic::warning(message),
            site,
            note,
            &self.setup.job,
            self.id,
        ));
    }

    fn start(&mut self) -> Option<&mut Sanitizer<'a>> {
        let (Setup { job, chip, .. }, id) = (self.setup, self.id);
        if self.sanitizer.is_none() && !self.was_refused {
            self.sanitizer = Sanitizer::new(job.program.ir(), &chip.layout(id).regions, &job.sanitizer).map(Box::new);
            self.was_refused = self.sanitizer.is_none();
        }
        self.sanitizer.as_deref_mut()
    }

    fn check_memory(&self) -> Result<()> {
        let refusal =
            || Error::host(format!("the host has no memory to sanitize {}", counted(self.setup.job.tiles, "tile")));
        if self.was_refused { Err(refusal()) } else { Ok(()) }
    }

    fn active(&mut self) -> Option<&mut Sanitizer<'a>> {
        (self.pass != Pass::Over).then(|| self.start()).flatten().filter(|sanitizer| !sanitizer.has_seen_enough())
    }
}

impl Tool for Watch<'_> {
    fn execute(&mut self, share: Share, tile: &mut Tile, engine: &mut dyn Engine) -> Result<()> {
        let is_crowded = share.launches.iter().map(Vec::len).sum::<usize>() > 1;
        self.has_launched = true;
        self.active().into_iter().for_each(|sanitizer| sanitizer.begin_compute_set(is_crowded));
        self.check_memory()?;
        for calls in share.launches {
            match self.active() {
                Some(sanitizer) => {
                    sanitizer.begin_launch(calls.len());
                    share.observe_launch(calls, tile, sanitizer)?;
                }
                None => share.setup.call(share.id, tile, calls, engine)?,
            }
        }
        if share.is_last {
            self.end_pass(true);
        }
        Ok(())
    }

    fn send(&mut self, port: &Port, undefined: &mut Vec<u8>) {
        undefined.clear();
        undefined.resize(port.bytes_sent as usize, 0);
        let Some(sanitizer) = (port.bytes_sent > 0).then(|| self.active()).flatten() else { return };
        for piece in port.sends.iter().flat_map(|run| run.pieces()) {
            sanitizer.send(piece.from, &mut undefined[piece.to as usize..][..piece.bytes as usize]);
        }
    }

    fn receive(&mut self, exchange: &Exchange, packets: &[Packet]) {
        let (port, tensors) = (&exchange.ports[self.id], &self.setup.job.tensors);
        let Some(sanitizer) = (port.bytes_received > 0).then(|| self.active()).flatten() else { return };
        for piece in port.receives.iter().flat_map(|run| run.pieces()) {
            let sender =
                Sender { tile: piece.source as usize, tensor: &tensors[exchange.sources[piece.transfer as usize]].0 };
            sanitizer.receive(
                piece.to,
                &packets[sender.tile].undefined[piece.from as usize..][..piece.bytes as usize],
                sender,
            );
        }
    }

    fn written(&mut self, addresses: Range<u32>) {
        if let Some(sanitizer) = self.active() {
            sanitizer.define(addresses);
        }
    }

    fn decides(&mut self, condition: &Condition) {
        if self.pass != Pass::First || self.undecided.contains(&condition.label) {
            return;
        }
        if let Some(note) = self.start().and_then(|sanitizer| sanitizer.explain_undefined(condition.addresses.clone()))
        {
            self.undecided.push(condition.label);
            let label = &self.plan.labels[condition.label];
            self.report(format!("the step `{}` depends on undefined data", label.name), &label.site, note);
        }
    }
}
