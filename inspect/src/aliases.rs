//! Calls registers what the source calls them.

use std::collections::HashMap;

use ipujit_ir::{Alias, OriginId, Program, Registers};

use crate::lines::{is_guard, origins};

/// The aliases of a program, by where they are used. One register may have many, and one name many meanings.
pub(crate) struct Aliases(HashMap<(u32, u32), Vec<Alias>>);

impl Aliases {
    pub(crate) fn new(program: &Program) -> Self {
        let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
        for alias in &program.sources.aliases {
            by_line.entry((alias.file, alias.line)).or_default().push(alias.clone());
        }
        Self(by_line)
    }

    /// Those on the line of `origin`, and then on the macro invocations that lead to it.
    fn at<'a>(&'a self, program: &'a Program, origin: OriginId) -> impl Iterator<Item = &'a Alias> {
        program.sources.chain(origin).filter_map(|at| self.0.get(&(at.file, at.line))).flatten()
    }

    /// Those of the section that holds `bundle`, nearest first.
    pub(crate) fn near<'a>(&'a self, program: &'a Program, bundle: u32) -> impl Iterator<Item = &'a Alias> {
        let (before, after) = program.bundles.split_at(bundle as usize);
        let is_inside = |bundle: &&ipujit_ir::Bundle| !is_guard(bundle);
        let (mut before, mut after) =
            (before.iter().rev().take_while(is_inside).fuse(), after.iter().take_while(is_inside).fuse());
        let mut is_forward = false;
        let outward = std::iter::from_fn(move || {
            is_forward = !is_forward;
            if is_forward { after.next().or_else(|| before.next()) } else { before.next().or_else(|| after.next()) }
        });
        outward.flat_map(origins).flat_map(|origin| self.at(program, origin))
    }

    /// `registers` as the instruction at `origin` writes them.
    pub(crate) fn name(&self, program: &Program, origin: OriginId, registers: Registers) -> String {
        let alias = self.at(program, origin).find(|alias| alias.registers == registers);
        alias.map_or_else(|| registers.to_string(), |alias| format!("${}", alias.name))
    }

    /// The text of the instruction at `origin`, with its aliases put back.
    pub(crate) fn restore(&self, program: &Program, origin: OriginId, text: &str) -> String {
        let (mut restored, mut copied) = (String::new(), 0);
        for (span, registers) in operands(text) {
            if let Some(alias) = self.at(program, origin).find(|alias| alias.registers == registers) {
                restored.extend([&text[copied..span.start], "$", &alias.name]);
                copied = span.end;
            }
        }
        restored + &text[copied..]
    }
}

/// The registers that the text of an instruction names, each with its place in it.
pub(crate) fn operands(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, Registers)> {
    text.match_indices('$').filter_map(|(start, _)| {
        let span = start..start + register_length(&text[start..]);
        Some((span.clone(), Registers::parse(&text[span])?))
    })
}

/// The length of the `$name` or `$name:digits` with which `text` begins.
pub(crate) fn register_length(text: &str) -> usize {
    let run = |from: usize, is_part: fn(&u8) -> bool| from + text.bytes().skip(from).take_while(is_part).count();
    let name = run(1, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let range = run(name + 1, u8::is_ascii_digit);
    let is_range = text[name..].starts_with(':') && range > name + 1 && Registers::parse(&text[..range]).is_some();
    if is_range { range } else { name }
}
