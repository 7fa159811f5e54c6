//! Warnings about missing symbols that look like mistakes, and not like references to other code.

use std::collections::HashMap;

use ipujit_ir::OriginId;

use super::Unit;
use crate::object::External;
use crate::{Diagnostic, limits, nearest, sdk};

/// How many of a unit's missing symbols are compared with its own names.
const MISSPELLINGS_SOUGHT: usize = 20;
/// Longer names belong to families of generated symbols, whose members all resemble each other.
const LONGEST_MISSPELLING: usize = 24;
/// What the names of C++ functions begin with. None is a forgotten constant.
const MANGLED: &str = "_Z";
const DECLARE: &str = "if another file defines it, declare it with `.extern`";

impl Unit {
    /// The names in `declared` count as declared with `.extern`.
    pub(super) fn doubts(&self, declared: &[String]) -> Vec<Diagnostic> {
        let values = self.uses_as_values();
        let missing = self.object.externals.iter().zip(&self.externals).filter(|(_, resolved)| resolved.missing);
        let mut misspellings = 0..MISSPELLINGS_SOUGHT;
        let doubt = |external: &External| {
            let name = external.name.as_str();
            let undeclared = external.binding.is_none() && !declared.contains(&external.name);
            let as_value = values.get(name).filter(|_| undeclared && !name.starts_with(MANGLED));
            let warning = Diagnostic::warning(format!("`{name}` is not defined"));
            if as_value.is_some() || sdk::header_of(name).is_some() {
                let warning =
                    warning.note("it stands for an address below memory, so as a number it is wrong without a fault");
                let warning = self.with_advice(warning, name);
                let warning = if sdk::header_of(name).is_some() { warning } else { warning.help(DECLARE) };
                return Some(self.object.files.locate(warning, *as_value.unwrap_or(&external.origin)));
            }
            (undeclared && name.len() <= LONGEST_MISSPELLING).then(|| misspellings.next())??;
            let near = nearest(name, self.object.known_names.iter().map(String::as_str))?;
            let warning = warning.help(format!("did you mean `{near}`?")).help(DECLARE);
            Some(self.object.files.locate(warning, external.origin))
        };
        let room = limits::WARNINGS.saturating_sub(self.object.files.warnings.len());
        missing.map(|(external, _)| external).filter_map(doubt).take(room).collect()
    }

    /// Where each missing symbol first stands in data, or in an operand that is no branch target.
    fn uses_as_values(&self) -> HashMap<&str, OriginId> {
        let mut uses = HashMap::new();
        for (section, _) in self.loaded() {
            let code = section.code.iter().flat_map(|item| std::iter::once(&item.first).chain(&item.second));
            let code = code
                .filter(|written| !written.statement.has_target())
                .flat_map(|written| written.operands.iter().map(|&operand| (operand, written.origin)));
            let data = section.patches.iter().map(|patch| (patch.operand, patch.origin));
            for (operand, origin) in code.chain(data) {
                if let Some(external) = self.missing(operand) {
                    uses.entry(external.name.as_str()).or_insert(origin);
                }
            }
        }
        uses
    }
}
