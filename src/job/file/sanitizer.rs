//! Reads the `[sanitize]` table.

use ipujit_inspect::{Allow, FindingKind, Lines, SanitizeOptions};

use super::node::Node;
use crate::named::not_one_of;
use crate::{Program, Result};

pub(super) fn options(node: Node, program: &Program) -> Result<SanitizeOptions> {
    let table = node.table(&["over_read", "allow"])?;
    let mut options = SanitizeOptions::default();
    options.over_read = table.optional("over_read", Node::unsigned)?.unwrap_or(options.over_read);
    options.allow = table.list("allow", |node| allow(node, program))?;
    Ok(options)
}

fn allow(node: Node, program: &Program) -> Result<Allow> {
    let table = node.table(&["kind", "line", "file"])?;
    let (kind, line) = (table.required("kind")?, table.required("line")?.unsigned()?);
    let lines = Lines { file: table.optional("file", Node::text)?.map(str::to_owned), first: line, last: line };
    node.blame(program.check_file_of(&lines))?;
    Ok(Allow { kind: kind.blame(finding_kind(kind.text()?))?, lines })
}

fn finding_kind(name: &str) -> Result<FindingKind> {
    let names: Vec<String> = FindingKind::ALL.iter().map(FindingKind::to_string).collect();
    let position = names.iter().position(|known| known == name);
    let unknown = || not_one_of("kind of finding", name, &names.iter().map(String::as_str).collect::<Vec<_>>());
    position.map(|position| FindingKind::ALL[position]).ok_or_else(unknown)
}
