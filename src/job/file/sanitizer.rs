//! Reads the `[sanitize]` table.

use ipujit_inspect::{Allow, Lines, SanitizeOptions};

use super::node::Node;
use crate::inspect::finding_kind;
use crate::{Program, Result};

pub(super) fn options(node: Node, program: &Program) -> Result<SanitizeOptions> {
    let table = node.table(&["over_read", "allow", "dropped_arithmetic"])?;
    let mut options = SanitizeOptions::default();
    options.over_read = table.optional("over_read", Node::unsigned)?.unwrap_or(options.over_read);
    options.allow = table.list("allow", |node| allow(node, program))?.into();
    options.dropped_arithmetic = table.optional("dropped_arithmetic", Node::boolean)?.unwrap_or(true);
    Ok(options)
}

fn allow(node: Node, program: &Program) -> Result<Allow> {
    let table = node.table(&["kind", "line", "file"])?;
    let (kind, line) = (table.required("kind")?, table.required("line")?.unsigned()?);
    let lines = Lines { file: table.optional("file", Node::text)?.map(str::to_owned), first: line, last: line };
    node.blame(program.check_file_of(&lines))?;
    Ok(Allow::new(kind.blame(finding_kind(kind.text()?))?, lines))
}
