//! Reads `[[step]]` and `[[vertex]]`.

use super::fields;
use super::node::{Node, Table};
use crate::job::{Action, Part, Tiles, Transfer};
use crate::{Error, Result, Step};

/// The key that makes each kind of step, and the others that it may have.
const KINDS: [(&str, &[&str]); 5] = [
    ("execute", &["name"]),
    ("copy", &["name"]),
    ("repeat", &["steps"]),
    ("if", &["name", "steps", "else"]),
    ("while", &["name", "before", "steps"]),
];

/// The job's steps and lone vertices, in the order of the file.
pub(super) fn program(job: Table) -> Result<Vec<Step>> {
    let advice = |key| move |error: Error| error.help(format!("start each {key} with `[[{key}]]`, in double brackets"));
    if job.get("step").is_none() {
        job.required("vertex").map_err(advice("vertex"))?;
    }
    let mut nodes = Vec::new();
    for key in ["vertex", "step"] {
        nodes.extend(job.list(key, |node| Ok((key, node))).map_err(advice(key))?);
    }
    nodes.sort_by_key(|(_, node)| node.value.span().start);
    nodes
        .into_iter()
        .map(|(key, node)| if key == "step" { step(node) } else { fields::vertex(node).map(Step::from) })
        .collect()
}

fn step(node: Node) -> Result<Step> {
    let kinds = KINDS.map(|(kind, _)| kind);
    let missing = || node.error("this step does nothing").note(format!("expected one of: {}", kinds.join(", ")));
    let any = node.table(&[&kinds[..], &["name", "steps", "else", "before"]].concat())?;
    let (kind, value) = any.at_most_one(&kinds)?.ok_or_else(missing)?;
    let others = KINDS.iter().filter(|(known, _)| *known == kind).flat_map(|(_, others)| others.iter().copied());
    let table = node.table(&Vec::from_iter([kind].into_iter().chain(others)))?;
    let body = || table.required("steps")?.list(step);
    let action = match kind {
        "execute" => Action::Execute(value.list(fields::vertex)?),
        "copy" => Action::Copy(value.list(transfer)?),
        "repeat" => Action::Repeat(value.unsigned()?, body()?),
        "if" => Action::If { condition: part(value)?, then: body()?, otherwise: table.list("else", step)? },
        _ => Action::While { before: table.list("before", step)?, condition: part(value)?, body: body()? },
    };
    Ok(Step { name: table.optional("name", Node::text)?.map(str::to_owned), site: value.site(), ..Step::new(action) })
}

fn transfer(node: Node) -> Result<Transfer> {
    let table = node.table(&["from", "to"])?;
    Ok(Transfer { from: part(table.required("from")?)?, to: part(table.required("to")?)? })
}

fn part(node: Node) -> Result<Part> {
    Ok(Part { text: node.text()?.to_owned(), site: node.site() })
}

/// A list of numbers, or a slice in quotes. A plain number is likely the job's own `tiles`, written too far down.
pub(super) fn tiles(node: Node) -> Result<Tiles> {
    match node {
        _ if node.is_text() => Ok(Tiles::Sliced(node.text()?.to_owned())),
        _ if node.is_list() => node.list(Node::unsigned).map(Tiles::Listed),
        _ => Err(node
            .error("here `tiles` takes a list such as `[0, 2]`, or a slice such as `\"1:\"`")
            .help("if this is the number of the job's tiles, move it above the first `[table]`")),
    }
}
