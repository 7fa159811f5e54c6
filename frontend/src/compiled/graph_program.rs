//! Reads a `.gp` file: a Cap'n Proto message with the objects and vertices of each target.
//!
//! Its schema is not public. The positions here are those in the files of clang 13, 14 and 16.

use std::path::Path;

use ipujit_ir::Arch;

use super::classes::Vertices;
use super::node::{Message, Node, message};
use super::{Budget, Input, Problem, classes, read};
use crate::Diagnostic;
use crate::link::Room;
use crate::object::Object;

/// The most names that a message lists.
const LISTED: usize = 8;

/// The objects for the architecture in `input`. The first has the vertices.
pub(super) fn objects(bytes: &[u8], input: &mut Input) -> Result<Vec<Object>, Problem> {
    let unknown = |problem: Problem| {
        problem.help(
            "if a newer Poplar wrote it, `pop-objdump extract TARGET FILE.gp` gives an object that may be readable",
        )
    };
    let message = message(bytes).map_err(unknown)?;
    let targets = targets(&message, &mut input.budget).map_err(unknown)?;
    let wanted = if input.options.arch == Arch::Ipu21 { "ipu21" } else { "ipu2" };
    let Some(&(_, target)) = targets.iter().find(|(name, _)| name == wanted) else {
        return Err(wrong_target(wanted, &targets.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>()));
    };
    // A target has one name or two, then its vertices, then its objects.
    let last = target.pointers() - 1;
    let (mut objects, mut room) = (Vec::new(), Room::default());
    for file in target.blobs(last, &mut input.budget).map_err(unknown)? {
        let object = read::object(file, input)?;
        objects.push(room.admit(object).map_err(|_| Problem::new("has more code and data than tile memory holds"))?);
    }
    let vertices = target.child(last.saturating_sub(1));
    let classes = vertices.and_then(|vertices| classes::read(vertices, last == 2, &objects, input));
    let first = objects.first_mut().ok_or_else(|| Problem::new(format!("has no code for {wanted}")))?;
    match classes {
        Ok(Vertices { classes, doubtful }) => {
            first.classes = classes;
            first.files.warnings.extend((!doubtful.is_empty()).then(|| left_out(&doubtful, input.path)));
        }
        Err(problem) => first.files.warnings.push(problem.into_warning(input.path, "vertex classes")),
    }
    Ok(objects)
}

fn left_out(names: &[String], path: &Path) -> Diagnostic {
    let warning = format!("some vertices of `{}` cannot be called by name", path.display());
    let shown = names[..names.len().min(LISTED)].join(", ");
    Diagnostic::warning(warning)
        .note(format!("their kind or fields are not as ipujit expects: {shown}"))
        .help("call them with `entry`, `kind` and `state`")
}

fn targets<'m>(message: &'m Message, budget: &mut Budget) -> Result<Vec<(String, Node<'m>)>, Problem> {
    let targets = Node::root(message)?.children(0, budget)?;
    targets.into_iter().map(|target| Ok((target.text(0, budget)?, target))).collect()
}

fn wrong_target(wanted: &str, names: &[&str]) -> Problem {
    let describe = |name: &&str| match *name {
        "cpu" => "the host (cpu)".to_owned(),
        "ipu1" => "Mk1 (ipu1)".to_owned(),
        name => name.to_owned(),
    };
    let others: Vec<_> = names.iter().take(LISTED).map(describe).collect();
    let problem = match &others[..] {
        [] => Problem::new("has no code for any target"),
        _ => Problem::new(format!("has no code for {wanted}, only for {}", others.join(" and "))),
    };
    problem.help(match names.iter().find(|name| ["ipu2", "ipu21"].contains(name)) {
        Some(other) => format!("select the architecture `{other}`"),
        None => format!("compile with `popc --target {wanted}`"),
    })
}
