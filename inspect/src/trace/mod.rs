//! Prints each bundle as it runs, with what it wrote.

mod changes;

use std::io::{self, Write};
use std::ops::Range;

use ipujit_ir::{Instruction, OriginId, Program};
use ipujit_tile::{Context, ContextId, Core, Observer};

use self::changes::Changes;
use crate::aliases::Aliases;
use crate::lines::{origins, short_place};
use crate::map::MemoryMap;
use crate::{Lines, NamedRegion};

/// The width that most instructions fit in, so that what they wrote lines up.
const TEXT_WIDTH: usize = 44;

/// Which bundles a trace shows. A bundle must pass all three tests, and the default shows all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceFilter {
    /// Those that one of these contexts runs; any context if empty.
    pub contexts: Vec<ContextId>,
    /// Those on one of these ranges of lines; any line if empty.
    pub lines: Vec<Lines>,
    /// Those with these step numbers. Steps count from 0 over all contexts, shown or not.
    pub steps: Range<u64>,
}

impl Default for TraceFilter {
    fn default() -> Self {
        Self { contexts: vec![], lines: vec![], steps: 0..u64::MAX }
    }
}

/// The observer that traces the vertices of one tile. It keeps nothing of a step once that is written.
pub struct Tracer<'a, W> {
    program: &'a Program,
    map: MemoryMap,
    aliases: Aliases,
    filter: TraceFilter,
    /// For each bundle, whether it lies on the chosen lines.
    chosen: Vec<bool>,
    step: u64,
    /// The running context before the current bundle, if that is to be shown.
    before: Option<Context>,
    /// The width of the widest `file:line`.
    place_width: usize,
    output: W,
    outcome: io::Result<()>,
}

impl<'a, W: Write> Tracer<'a, W> {
    /// A tracer for a tile into which `program` and `regions` have been loaded. `output` should be buffered.
    pub fn new(program: &'a Program, regions: &[NamedRegion], filter: TraceFilter, output: W) -> Self {
        let is_chosen = |bundle| filter.lines.iter().any(|lines| lines.hold(bundle, &program.sources));
        let chosen = program.bundles.iter().map(|bundle| filter.lines.is_empty() || is_chosen(bundle));
        let (map, chosen) = (MemoryMap::new(program, regions), chosen.collect());
        let widths = program.bundles.iter().flat_map(origins).map(|origin| place(program, origin).chars().count());
        let place_width = widths.fold(0, usize::max);
        Self {
            program,
            map,
            aliases: Aliases::new(program),
            filter,
            chosen,
            step: 0,
            before: None,
            place_width,
            output,
            outcome: Ok(()),
        }
    }

    /// Whether nothing more will be written, because the range of steps is over or the output has failed.
    pub fn is_done(&self) -> bool {
        self.step >= self.filter.steps.end || self.outcome.is_err()
    }

    /// Flushes the output. A reader that has gone away is no error.
    pub fn finish(mut self) -> io::Result<()> {
        match self.outcome.and_then(|()| self.output.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }

    fn write_bundle(&mut self, core: &Core, before: &Context, addresses: &[u32]) -> io::Result<()> {
        let bundle = &self.program.bundles[before.pc as usize];
        let changes = |origin| Changes { core, before, map: &self.map, aliases: &self.aliases, origin };
        let main = bundle.main.as_ref().map(|main| self.row(main, changes(main.origin).of_main(&main.op, addresses)));
        let aux = bundle.aux.as_ref().map(|aux| self.row(aux, changes(aux.origin).of_aux(&aux.op)));
        let who = before.id.as_worker().map_or("su".into(), |worker| format!("w{worker}"));
        let mut lead = format!("{:>6} {who}", self.step);
        let brackets = if main.is_some() && aux.is_some() { [("{ ", ""), ("  ", " }")] } else { [("", ""); 2] };
        for ((place, text, changes), (open, close)) in main.into_iter().chain(aux).zip(brackets) {
            let (width, text) = (self.place_width, format!("{open}{text}{close}"));
            let row = format!("{lead}  {place:width$}  {text:TEXT_WIDTH$}  {changes}");
            writeln!(self.output, "{}", row.trim_end())?;
            lead = " ".repeat(lead.len());
        }
        Ok(())
    }

    fn row<Op>(&self, instruction: &Instruction<Op>, changes: Vec<String>) -> (String, String, String) {
        let text = self.aliases.restore(self.program, instruction.origin, &instruction.text);
        (place(self.program, instruction.origin), text, changes.join("; "))
    }
}

impl<W: Write> Observer for Tracer<'_, W> {
    fn before(&mut self, core: &Core, _addresses: &[u32]) {
        let TraceFilter { contexts, steps, .. } = &self.filter;
        let is_shown = steps.contains(&self.step)
            && self.chosen[core.context.pc as usize]
            && (contexts.is_empty() || contexts.contains(&core.context.id));
        self.before = is_shown.then(|| core.context.clone());
    }

    fn after(&mut self, core: &Core, _bundle: u32, addresses: &[u32]) {
        if let Some(before) = self.before.take() {
            self.outcome = self.write_bundle(core, &before, addresses);
        }
        self.step += 1;
    }

    fn has_seen_enough(&self) -> bool {
        self.is_done()
    }
}

fn place(program: &Program, origin: OriginId) -> String {
    let origin = program.sources.origin(origin);
    short_place(&program.sources.file(origin).name, origin.line)
}
