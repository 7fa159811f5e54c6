//! The tree of bundles and loops that every format prints.
//!
//! The JSON format is this tree as it stands, so its names are a promise to users.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::flow::{loaded_code_address, reachable_from};
use crate::{
    Arch, Atom, AuxOp, Expr, Instruction, Loop, LoopKind, MainOp, Mode, Operand, OriginId, Program, Progression,
    Stream, Successor, Symbol, SymbolKind, Walk, find_loops, successors,
};

/// Goes up when a key changes its meaning or goes away.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Outline<'a> {
    version: u32,
    arch: Arch,
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) code: Vec<Node<'a>>,
}

#[derive(Serialize)]
pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) address: u32,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Node<'a> {
    Bundle(BundleNode<'a>),
    Loop(LoopNode<'a>),
}

#[derive(Serialize)]
pub(super) struct BundleNode<'a> {
    pub(super) address: u32,
    #[serde(skip)]
    pub(super) end: u32,
    pub(super) labels: Vec<&'a str>,
    mode: Mode,
    pub(super) source: SourceLine<'a>,
    pub(super) text: String,
    pub(super) main: Option<Lane<'a, MainOp>>,
    aux: Option<Lane<'a, AuxOp>>,
    pub(super) successors: Vec<Edge>,
}

#[derive(Serialize)]
pub(super) struct Lane<'a, Op> {
    assembly: &'a str,
    source: SourceLine<'a>,
    pub(super) op: &'a Op,
}

#[derive(Serialize)]
pub(super) struct SourceLine<'a> {
    pub(super) file: &'a str,
    pub(super) line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "address", rename_all = "snake_case")]
pub(super) enum Edge {
    Next(u32),
    Jump(u32),
    Computed,
    /// The bundle loads this code address as a constant.
    Reference(u32),
}

#[derive(Serialize)]
pub(super) struct LoopNode<'a> {
    pub(super) form: &'static str,
    pub(super) source: SourceLine<'a>,
    pub(super) trips: Expr,
    /// Those of the body outside its inner loops.
    pub(super) bundles: usize,
    pub(super) straight: bool,
    pub(super) streams: Vec<StreamNode>,
    pub(super) inductions: Vec<InductionNode>,
    pub(super) carry_free: Vec<ProgressionNode>,
    pub(super) body: Vec<Node<'a>>,
}

#[derive(Serialize)]
pub(super) struct StreamNode {
    pub(super) name: String,
    /// The address of its bundle.
    bundle: u32,
    pub(super) direction: &'static str,
    pub(super) width: u8,
    #[serde(flatten)]
    pub(super) walk: WalkNode,
    /// For each enclosing loop from the inside out, as far as they are known.
    pub(super) outer_strides: Vec<Expr>,
}

#[derive(Serialize)]
#[serde(tag = "walk", rename_all = "snake_case")]
pub(super) enum WalkNode {
    Strided(ProgressionNode),
    Gather { base: Expr },
    Irregular,
}

#[derive(Serialize)]
pub(super) struct ProgressionNode {
    pub(super) base: Expr,
    pub(super) stride: Expr,
}

#[derive(Serialize)]
pub(super) struct InductionNode {
    pub(super) place: String,
    pub(super) stride: Expr,
}

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Term {
            coefficient: i32,
            factors: Vec<String>,
        }
        let term = |(atoms, coefficient): (&[Atom], _)| Term {
            coefficient,
            factors: atoms.iter().map(Atom::to_string).collect(),
        };
        let mut fields = serializer.serialize_struct("Expr", 2)?;
        fields.serialize_field("text", &self.to_string())?;
        fields.serialize_field("terms", &self.terms().map(term).collect::<Vec<_>>())?;
        fields.end()
    }
}

impl<'a> Outline<'a> {
    pub(super) fn new(program: &'a Program, entries: &[&'a Symbol]) -> Self {
        let starts = entries.iter().filter_map(|entry| program.bundle_at(entry.address));
        let mut builder =
            Builder { program, labels: BTreeMap::new(), stream_names: BTreeMap::new(), outer_strides: BTreeMap::new() };
        for symbol in program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Code) {
            builder.labels.entry(symbol.address).or_default().push(&symbol.name);
        }
        let loops = find_loops(program, 0..program.bundles.len());
        Self {
            version: FORMAT_VERSION,
            arch: program.arch,
            entries: entries.iter().map(|entry| Entry { name: &entry.name, address: entry.address }).collect(),
            code: builder.nodes(reachable_from(program, starts.collect()), &loops),
        }
    }
}

struct Builder<'a> {
    program: &'a Program,
    labels: BTreeMap<u32, Vec<&'a str>>,
    /// What the text of a bundle shows in place of each access, by bundle and access.
    stream_names: BTreeMap<(usize, usize), String>,
    /// By bundle and access, the strides of the loops entered so far, from the outside in.
    outer_strides: BTreeMap<(usize, usize), Vec<Expr>>,
}

impl<'a> Builder<'a> {
    /// The bundles at the ascending `indices`. A loop of which any bundle is among them appears whole.
    fn nodes(&mut self, indices: impl IntoIterator<Item = usize>, loops: &[Loop]) -> Vec<Node<'a>> {
        let mut nodes = Vec::new();
        let mut done = 0;
        for index in indices {
            match loops.get(loops.partition_point(|earlier| earlier.body.end <= index)) {
                _ if index < done => {}
                Some(found) if found.body.contains(&index) => {
                    done = found.body.end;
                    nodes.push(Node::Loop(self.loop_node(found)));
                }
                _ => nodes.push(Node::Bundle(self.bundle_node(index))),
            }
        }
        nodes
    }

    fn loop_node(&mut self, found: &Loop) -> LoopNode<'a> {
        let Range { start, end } = found.body;
        let (form, trips, counting) = match found.kind {
            LoopKind::Repeat(count) => ("rpt", count.into(), start - 1),
            LoopKind::CountDown(counter) => ("brnzdec", &Expr::from(Operand::Register(counter)) + &1.into(), end - 1),
        };
        for stream in &found.nested {
            if let Walk::Strided(addresses) = &stream.walk {
                self.outer_strides.entry((stream.bundle, stream.access)).or_default().push(addresses.stride.clone());
            }
        }
        LoopNode {
            form,
            source: self.source(self.program.bundles[counting].origin()),
            trips,
            bundles: end - start - found.inner.iter().map(|inner| inner.body.len()).sum::<usize>(),
            straight: found.straight,
            streams: found.streams.iter().map(|stream| self.stream_node(stream)).collect(),
            inductions: (found.inductions.iter())
                .map(|moved| InductionNode { place: moved.place.to_string(), stride: moved.stride.clone() })
                .collect(),
            carry_free: found.carry_free.iter().map(ProgressionNode::from).collect(),
            body: self.nodes(start..end, &found.inner),
        }
    }

    fn stream_node(&mut self, stream: &Stream) -> StreamNode {
        let name = format!("s{}", self.stream_names.len());
        let place = match (&stream.walk, self.program.bundles[stream.bundle].main_op()) {
            (Walk::Gather(_) | Walk::Irregular, MainOp::Memory(accesses)) => {
                format!("{name} at [{}]", accesses[stream.access].address_text())
            }
            _ => name.clone(),
        };
        self.stream_names.insert((stream.bundle, stream.access), place);
        StreamNode {
            name,
            bundle: self.program.bundles[stream.bundle].address(),
            direction: if stream.store { "store" } else { "load" },
            width: stream.width,
            walk: match &stream.walk {
                Walk::Strided(addresses) => WalkNode::Strided(addresses.into()),
                Walk::Gather(base) => WalkNode::Gather { base: base.clone() },
                Walk::Irregular => WalkNode::Irregular,
            },
            outer_strides: self
                .outer_strides
                .remove(&(stream.bundle, stream.access))
                .into_iter()
                .flatten()
                .rev()
                .collect(),
        }
    }

    fn bundle_node(&self, index: usize) -> BundleNode<'a> {
        let bundle = &self.program.bundles[index];
        let address = |index: usize| self.program.bundles[index].address();
        let edges = successors(self.program, index).into_iter().map(|successor| match successor {
            Successor::Next(_) => Edge::Next(bundle.end()),
            Successor::Jump(target) => Edge::Jump(address(target)),
            Successor::Outside(target) => Edge::Jump(target),
            Successor::Computed => Edge::Computed,
        });
        let reference = loaded_code_address(self.program, bundle).map(|target| Edge::Reference(address(target)));
        BundleNode {
            address: bundle.address(),
            end: bundle.end(),
            labels: self.labels.get(&bundle.address()).cloned().unwrap_or_default(),
            mode: bundle.mode,
            source: self.source(bundle.origin()),
            text: match (&bundle.main, &bundle.aux) {
                (Some(_), Some(aux)) => format!("{{ {} | {} }}", self.main_text(index), aux.op),
                (None, Some(aux)) => aux.op.to_string(),
                (_, None) => self.main_text(index),
            },
            main: bundle.main.as_ref().map(|main| self.lane(main)),
            aux: bundle.aux.as_ref().map(|aux| self.lane(aux)),
            successors: edges.chain(reference).collect(),
        }
    }

    /// In a loop, an access goes by the name of its stream, and keeps its address only if that says more.
    fn main_text(&self, index: usize) -> String {
        let bundle = &self.program.bundles[index];
        match bundle.main_op() {
            MainOp::GetCsr { dst, csr } => format!("{dst} = {}", csr.text(bundle.mode)),
            MainOp::PutCsr { csr, x } => format!("{} = {x}", csr.text(bundle.mode)),
            MainOp::Memory(accesses) if self.stream_names.contains_key(&(index, 0)) => (accesses.iter().enumerate())
                .map(|(position, access)| access.with_place(&self.stream_names[&(index, position)]))
                .collect::<Vec<_>>()
                .join(", "),
            op => op.to_string(),
        }
    }

    fn lane<Op>(&self, instruction: &'a Instruction<Op>) -> Lane<'a, Op> {
        Lane { assembly: &instruction.text, source: self.source(instruction.origin), op: &instruction.op }
    }

    fn source(&self, id: OriginId) -> SourceLine<'a> {
        let origin = self.program.sources.origin(id);
        SourceLine { file: &self.program.sources.file(origin).name, line: origin.line }
    }
}

impl From<&Progression> for ProgressionNode {
    fn from(progression: &Progression) -> Self {
        Self { base: progression.start.clone(), stride: progression.stride.clone() }
    }
}
