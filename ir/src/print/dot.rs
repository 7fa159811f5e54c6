//! The Graphviz format: a box for each basic block, and a cluster for each loop.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::outline::{BundleNode, Edge, LoopNode, Node, Outline};

pub(super) struct Graph<'a>(pub(super) &'a Outline<'a>);

impl Display for Graph<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut bundles = Vec::new();
        flatten(&self.0.code, &mut bundles);
        let edges = bundles.iter().flat_map(|bundle| &bundle.successors);
        let targets = edges.filter_map(|edge| match *edge {
            Edge::Jump(target) | Edge::Reference(target) => Some(target),
            Edge::Next(_) | Edge::Computed => None,
        });
        let mut writer = Writer {
            leaders: targets.chain(self.0.entries.iter().map(|entry| entry.address)).collect(),
            edges: Vec::new(),
            clusters: 0,
        };
        writeln!(f, "digraph ir {{")?;
        writeln!(f, "  graph [fontname=monospace, labeljust=l, style=rounded]")?;
        writeln!(f, "  node [fontname=monospace, shape=box]")?;
        writer.write_nodes(f, &self.0.code, 2)?;
        // Graphviz puts a node in each cluster that mentions it, so edges stay outside them all.
        writer.edges.iter().try_for_each(|edge| writeln!(f, "  {edge}"))?;
        writeln!(f, "}}")
    }
}

fn flatten<'a>(nodes: &'a [Node<'a>], bundles: &mut Vec<&'a BundleNode<'a>>) {
    for node in nodes {
        match node {
            Node::Bundle(bundle) => bundles.push(bundle),
            Node::Loop(found) => flatten(&found.body, bundles),
        }
    }
}

struct Writer {
    /// The addresses that control reaches other than by falling through.
    leaders: BTreeSet<u32>,
    edges: Vec<String>,
    clusters: usize,
}

impl Writer {
    /// Returns the address of the last block.
    fn write_nodes(&mut self, f: &mut Formatter<'_>, nodes: &[Node<'_>], indent: usize) -> Result<u32, fmt::Error> {
        let blocks: Vec<_> = nodes.chunk_by(|first, second| self.share_block(first, second)).collect();
        let mut last = 0;
        for block in blocks {
            if let [Node::Loop(found)] = block {
                self.write_loop(f, found, indent)?;
            } else {
                let mut bundles = Vec::new();
                flatten(block, &mut bundles);
                self.write_block(f, &bundles, indent)?;
                last = bundles[0].address;
            }
        }
        Ok(last)
    }

    fn share_block(&self, first: &Node<'_>, second: &Node<'_>) -> bool {
        let (Node::Bundle(first), Node::Bundle(second)) = (first, second) else { return false };
        !first.main.as_ref().is_some_and(|main| main.op.is_control()) && !self.leaders.contains(&second.address)
    }

    fn write_loop(&mut self, f: &mut Formatter<'_>, found: &LoopNode<'_>, indent: usize) -> fmt::Result {
        writeln!(f, "{:indent$}subgraph cluster_{} {{", "", self.clusters)?;
        self.clusters += 1;
        let heading = format!("{} ; {}", found.heading(), found.source);
        writeln!(f, "{:indent$}  label={}", "", label(std::iter::once(heading).chain(found.facts()), indent + 4))?;
        let last = self.write_nodes(f, &found.body, indent + 2)?;
        if found.form == "rpt" {
            self.edges.push(arrow(last, found.address(), "bold"));
        }
        writeln!(f, "{:indent$}}}", "")
    }

    fn write_block(&mut self, f: &mut Formatter<'_>, bundles: &[&BundleNode<'_>], indent: usize) -> fmt::Result {
        let address = bundles[0].address;
        let mut lines = vec![format!("{address:#x} ; {}", bundles[0].source)];
        for (position, bundle) in bundles.iter().enumerate() {
            lines.extend(bundle.labels.iter().map(|label| format!("{label}:")));
            lines.push(format!("  {}", bundle.text));
            for edge in &bundle.successors {
                let (target, style) = match *edge {
                    Edge::Next(target) if position + 1 == bundles.len() => (target, "solid"),
                    Edge::Jump(target) => (target, "bold"),
                    Edge::Reference(target) => (target, "dashed"),
                    Edge::Next(_) | Edge::Computed => continue,
                };
                self.edges.push(arrow(address, target, style));
            }
        }
        writeln!(f, "{:indent$}\"{address:#x}\" [label={}]", "", label(lines, indent + 2))
    }
}

/// Every edge is declared towards the higher address, so that the code runs down the page.
fn arrow(from: u32, to: u32, style: &str) -> String {
    match from.cmp(&to) {
        Ordering::Less => format!("\"{from:#x}\" -> \"{to:#x}\" [style={style}]"),
        Ordering::Equal => format!("\"{from:#x}\":se -> \"{to:#x}\":ne [style={style}]"),
        Ordering::Greater => format!("\"{to:#x}\" -> \"{from:#x}\" [style={style}, dir=back]"),
    }
}

/// Left-justified lines. Each is a string of its own, as Graphviz limits the length of one.
fn label(lines: impl IntoIterator<Item = String>, indent: usize) -> String {
    let quoted: Vec<_> = lines.into_iter().map(|line| format!("\"{}\\l\"", escape(&line))).collect();
    quoted.join(&format!("\n{:indent$}+ ", ""))
}

/// Within a label, Graphviz gives a meaning to backslashes, quotes and entities.
fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}
