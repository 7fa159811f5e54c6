//! The program under the debugger, and the names of its places.

use std::sync::Arc;

use ipujit_ir::{Format, Instruction, OriginId, Program, Registers, Symbol, SymbolKind};
use ipujit_tile::Code;

use super::Refusal;
use crate::aliases::Aliases;
use crate::lines::{origins, printable, short_place};
use crate::map::MemoryMap;
use crate::values::Lanes;
use crate::{Lines, NamedRegion};

/// How many bundles away an instruction still says what a register holds.
const TYPE_REACH: usize = 200;

pub(super) struct Subject {
    pub code: Arc<Code>,
    pub map: MemoryMap,
    pub aliases: Aliases,
}

impl Subject {
    pub(super) fn new(code: Arc<Code>, regions: &[NamedRegion]) -> Self {
        Self { map: MemoryMap::new(code.program(), regions), aliases: Aliases::new(code.program()), code }
    }

    pub(super) fn program(&self) -> &Program {
        self.code.program()
    }

    /// `file:line`, with the outermost invocation if the line is in a macro.
    pub(super) fn place(&self, origin: OriginId) -> String {
        let sources = &self.program().sources;
        let mut chain = sources.chain(origin).map(|at| short_place(&sources.file(at).name, at.line));
        let own = chain.next().expect("a chain starts with its origin");
        chain.last().map_or(own.clone(), |outer| format!("{own} (from {outer})"))
    }

    pub(super) fn place_of(&self, bundle: u32) -> String {
        self.place(self.program().bundles[bundle as usize].origin())
    }

    /// The place of the lane of `bundle` that writes `registers`.
    pub(super) fn place_of_write(&self, bundle: u32, registers: Registers) -> String {
        let bundle = &self.program().bundles[bundle as usize];
        let aux = bundle.aux.as_ref().filter(|aux| aux.op.effects().writes.overlaps(registers));
        self.place(aux.map_or(bundle.origin(), |aux| aux.origin))
    }

    /// The nearest label at or before `bundle` that is not the assembler's own.
    pub(super) fn routine(&self, bundle: u32) -> String {
        let address = self.program().bundles[bundle as usize].address();
        let labels = self.labels().filter(|label| label.address <= address && !label.name.starts_with(".L"));
        labels.max_by_key(|label| (label.address, label.global)).map_or("?".into(), |label| printable(&label.name))
    }

    pub(super) fn labels(&self) -> impl Iterator<Item = &Symbol> {
        self.program().symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Code)
    }

    /// The source of `bundle`, as numbered lines.
    pub(super) fn quote(&self, bundle: u32) -> String {
        let bundle = &self.program().bundles[bundle as usize];
        let mut lines: Vec<_> = bundle.main.iter().map(|main| self.quote_lane(main)).collect();
        lines.extend(bundle.aux.iter().map(|aux| self.quote_lane(aux)));
        lines.dedup();
        lines.join("\n")
    }

    /// A line of C++, or one that a macro has made, does not show the instruction.
    fn quote_lane<Op>(&self, instruction: &Instruction<Op>) -> String {
        let sources = &self.program().sources;
        let at = sources.origin(instruction.origin);
        let line = sources.file(at).text.lines().nth((at.line as usize).saturating_sub(1)).unwrap_or_default();
        let quoted = format!("{:<5} {}", at.line, printable(line).trim());
        let mnemonic = instruction.text.split(' ').next().unwrap_or_default();
        if line.contains(mnemonic) && !line.contains('\\') {
            return quoted;
        }
        format!("{quoted}\n   => {}", self.aliases.restore(self.program(), instruction.origin, &instruction.text))
    }

    /// The bundles that a `LINE`, `FILE:LINE`, `SYMBOL` or `*ADDRESS` names, for one who stands at `here`.
    pub(super) fn locate(&self, location: &str, here: u32) -> Result<Vec<u32>, Refusal> {
        let at_address = |address| self.code.index_of(address).ok_or(format!("no instruction starts at {address:#x}"));
        if let Some(digits) = location.strip_prefix('*') {
            let address = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16));
            return Ok(vec![at_address(address.or(Err("expected an address after `*`"))?)?]);
        }
        let labels: Vec<_> = self.labels().filter(|label| label.name == location).collect();
        if !labels.is_empty() {
            return Ok(labels.iter().map(|label| at_address(label.address)).collect::<Result<_, _>>()?);
        }
        match location.parse() {
            Ok(lines) => self.locate_lines(lines, here),
            Err(_) => Err(Refusal::unknown("line or label", location, self.labels().map(|label| &label.name))),
        }
    }

    /// A line with no instruction stands for the next that has one, and one with several for the first of them.
    fn locate_lines(&self, mut lines: Lines, here: u32) -> Result<Vec<u32>, Refusal> {
        let Program { bundles, sources, .. } = self.program();
        let outermost = sources.chain(bundles[here as usize].origin()).last();
        lines.file = lines.file.or(outermost.map(|at| sources.file(at).name.clone()));
        let instructions = || (0..).zip(bundles).filter(|(_, bundle)| !crate::lines::is_guard(bundle));
        let used = instructions().flat_map(|(_, bundle)| origins(bundle)).flat_map(|origin| sources.chain(origin));
        let later = used.filter(|at| at.line >= lines.first && lines.may_be_in(&sources.file(*at).name));
        let first =
            later.map(|at| at.line).min().ok_or_else(|| format!("there is no instruction on {lines} or after it"))?;
        let lines = Lines { first, last: first.max(lines.last), ..lines };
        let holds = |index: u32| lines.hold(&bundles[index as usize], sources);
        let starts =
            instructions().map(|(index, _)| index).filter(|&index| holds(index) && (index == 0 || !holds(index - 1)));
        Ok(starts.collect())
    }

    /// How the code around `here` reads `registers`: as their latest writer left them, or as their next reader will.
    pub(super) fn lanes_of(&self, registers: Registers, here: u32) -> Lanes {
        let (before, after) = self.program().bundles.split_at(here as usize);
        let mut earlier = before.iter().rev().take(TYPE_REACH);
        let writer = earlier.find(|bundle| bundle.effects().writes.overlaps(registers)).map(|bundle| bundle.aux_op());
        let written =
            writer.filter(|op| op.effects().writes.overlaps(registers)).and_then(|op| op.lane_formats().writes);
        let read_as = |bundle: &ipujit_ir::Bundle| -> Option<Format> {
            bundle.aux_op().lane_formats().reads.filter(|_| bundle.aux_op().effects().reads.overlaps(registers))
        };
        let nearby = || after.iter().take(TYPE_REACH).chain(before.iter().rev().take(TYPE_REACH)).find_map(read_as);
        after.first().and_then(read_as).or(written).or_else(nearby).map_or(Lanes::RAW, Lanes::of)
    }

    /// `$name ($m0)` for registers that have an alias near `here`, and else `$m0`.
    pub(super) fn title(&self, registers: Registers, here: u32) -> String {
        let alias = self.aliases.near(self.program(), here).find(|alias| alias.registers == registers);
        alias.map_or_else(|| registers.to_string(), |alias| format!("${} ({registers})", alias.name))
    }
}
