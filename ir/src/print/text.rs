//! The text format.

use std::fmt::{self, Display, Formatter};

use super::counted;
use super::outline::{BundleNode, LoopNode, Node, Outline, ProgressionNode, SourceLine, StreamNode, WalkNode};

/// The width of a bundle's address and the gap after it.
const MARGIN: usize = 9;
/// Where source lines stand, unless the code is longer.
const SOURCE_COLUMN: usize = 76;

pub(super) struct Text<'a>(pub(super) &'a Outline<'a>);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for entry in &self.0.entries {
            writeln!(f, "entry {} at {:#x}", entry.name, entry.address)?;
        }
        write_nodes(f, &self.0.code, 0, &mut 0)
    }
}

/// `next` is the address after the last bundle written. A blank line marks each gap in the code.
fn write_nodes(f: &mut Formatter<'_>, nodes: &[Node<'_>], indent: usize, next: &mut u32) -> fmt::Result {
    for node in nodes {
        match node {
            Node::Bundle(bundle) => {
                if std::mem::replace(next, bundle.end) != bundle.address {
                    writeln!(f)?;
                }
                write_bundle(f, bundle, indent)?;
            }
            Node::Loop(found) => {
                let margin = MARGIN + indent;
                if std::mem::replace(next, found.address()) != found.address() {
                    writeln!(f)?;
                }
                write_sourced(f, &format!("{:margin$}{}", "", found.heading()), &found.source)?;
                found.facts().try_for_each(|fact| writeln!(f, "{:margin$}  {fact}", ""))?;
                write_nodes(f, &found.body, indent + 2, next)?;
            }
        }
    }
    Ok(())
}

fn write_bundle(f: &mut Formatter<'_>, bundle: &BundleNode<'_>, indent: usize) -> fmt::Result {
    bundle.labels.iter().try_for_each(|label| writeln!(f, "{label}:"))?;
    write_sourced(f, &format!("{:<#MARGIN$x}{:indent$}{}", bundle.address, "", bundle.text), &bundle.source)
}

fn write_sourced(f: &mut Formatter<'_>, code: &str, source: &SourceLine<'_>) -> fmt::Result {
    writeln!(f, "{code:SOURCE_COLUMN$} ; {source}")
}

impl LoopNode<'_> {
    /// The address of the top of the body.
    pub(super) fn address(&self) -> u32 {
        match &self.body[0] {
            Node::Bundle(bundle) => bundle.address,
            Node::Loop(inner) => inner.address(),
        }
    }

    pub(super) fn heading(&self) -> String {
        let inner = self.body.iter().filter(|node| matches!(node, Node::Loop(_))).count();
        let size = match (self.straight, inner) {
            (true, _) => format!("{} per trip", counted(self.bundles, "bundle")),
            (false, 0) => format!("{} with branches", counted(self.bundles, "bundle")),
            (false, _) => format!("{} and {}", counted(self.bundles, "bundle"), counted(inner, "inner loop")),
        };
        format!("loop {}: {} trips, {size}", self.form, self.trips)
    }

    /// One line for each stream, induction and assumption.
    pub(super) fn facts(&self) -> impl Iterator<Item = String> {
        let inductions = self.inductions.iter().map(|moved| format!("step {} by {}", moved.place, moved.stride));
        let assumptions = self.carry_free.iter().map(|addresses| format!("assume within 21 bits: {addresses}"));
        self.streams.iter().map(StreamNode::to_string).chain(inductions).chain(assumptions)
    }
}

impl Display for StreamNode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "stream {}: {} {}", self.name, self.direction, counted(self.width, "byte"))?;
        match &self.walk {
            WalkNode::Strided(addresses) => {
                write!(f, " at {addresses}")?;
                self.outer_strides.iter().try_for_each(|stride| write!(f, ", then {stride}"))
            }
            WalkNode::Gather { base } => write!(f, ", gathered from {base}"),
            WalkNode::Irregular => f.write_str(", irregular"),
        }
    }
}

impl Display for ProgressionNode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}, stride {}", self.base, self.stride)
    }
}

impl Display for SourceLine<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
