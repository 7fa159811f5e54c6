//! The disassembler: a linked program as one source, which assembles to the same program.
//!
//! It reads the final bytes, so that sources and objects are shown alike. An operand that depends on an address is
//! written with a symbol, so the text can be linked anywhere.

mod names;
mod section;

use std::collections::BTreeSet;
use std::sync::Arc;

use ipujit_ir::layout::CODE_BASE;
use ipujit_ir::{Arch, Mode, SourceMap};

use self::names::{Labels, Taken, quoted};
use self::section::Printer;
use super::symbols::Globals;
use super::{Unit, merge_sources, place};
use crate::Diagnostic;
use crate::object::{Binding, Object};
use crate::section::SectionKind;

/// The text so far, and what the assembler will need to be told before it.
struct Text {
    arch: Arch,
    lines: Vec<String>,
    mode: Option<Mode>,
    /// The header for named flags, and the directives that lift the rules which the code breaks.
    preamble: BTreeSet<&'static str>,
}

/// The runtime library is left out, since naming it links it again.
pub(crate) fn listing(objects: &[Arc<Object>], arch: Arch) -> Result<String, Diagnostic> {
    let mut units = merge_sources(objects, &mut SourceMap::default());
    let code_end = place(&mut units, CODE_BASE, true)?;
    place(&mut units, code_end, false)?;
    let globals = Globals::resolve(&mut units, &[], &[])?;

    let (mut symbols, mut sections) = (Taken::default(), Taken::default());
    for object in objects {
        object.globals().for_each(|global| symbols.reserve(&global.name));
        object.externals.iter().for_each(|external| symbols.reserve(&external.name));
    }
    let mut text = Text { arch, lines: Vec::new(), mode: None, preamble: BTreeSet::new() };
    let mut declarations = BTreeSet::new();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| !unit.object.files.is_runtime()) {
        let is_chosen = |nth: usize| globals.is_chosen(&unit.object.definitions[nth].name, index, nth);
        declarations.extend(unit.declarations(is_chosen));
        let mut images = Vec::new();
        for (number, (section, base)) in (0..).zip(unit.object.sections.iter().zip(&unit.sections)) {
            if let Some(base) = *base {
                images.push((number, section, base, unit.image(section, &mut Vec::new())?.1));
            }
        }
        let uses = images.iter().flat_map(|(.., image)| &image.patches).map(|patch| unit.operand(patch.operand));
        let labels = Labels::new(unit, is_chosen, uses, &mut symbols);
        for &(number, section, base, ref image) in &images {
            let flags = if section.kind == SectionKind::Code { "ax" } else { "aw" };
            text.lines.push(format!("\n.section {}, \"{flags}\"", quoted(&sections.claim(&section.name))));
            // The assembler starts in `.text`, so a later section of that name would move to the front.
            sections.reserve(".text");
            text.lines.push(format!(".align {}", section.alignment));
            Printer { unit, section, number, base, image, labels: &labels, text: &mut text }.print();
        }
    }
    let header = text.preamble.into_iter().map(str::to_owned).chain(declarations);
    Ok(header.chain(text.lines).map(|line| line + "\n").collect())
}

impl Unit {
    /// A line for each symbol that it lacks, and for each global that is a plain number.
    fn declarations(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<String> {
        let mut lines = Vec::new();
        for (external, resolved) in self.object.externals.iter().zip(&self.externals) {
            let name = quoted(&external.name);
            if resolved.missing {
                lines.push(format!(".extern {name}  // missing"));
            } else if external.binding == Some(Binding::Weak) && resolved.value == 0 {
                lines.push(format!(".weak {name}"));
            }
        }
        for (index, definition) in self.object.definitions.iter().enumerate() {
            if definition.address.base.is_none() && is_chosen(index) {
                let (name, value) = (quoted(&definition.name), definition.address.offset);
                lines.push(format!("{} {name}; .set {name}, {value}", directive(definition.binding)));
            }
        }
        lines
    }
}

fn directive(binding: Binding) -> &'static str {
    match binding {
        Binding::Local => ".local",
        Binding::Global => ".globl",
        Binding::Weak => ".weak",
    }
}
