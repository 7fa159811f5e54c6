//! Decides which lanes are needed, and which share a host vector.

use std::collections::HashMap;

use cranelift_codegen::ir::Value;

use super::arithmetic::{Arithmetic, Pack, Specials};
use super::gather::{Gatherer, Run};
use crate::emitter::Emitter;
use crate::lanes::{Graph, Half, Node, Word};
use crate::{Optimisation, Options};

const VECTOR_LANES: usize = 4;

/// The nodes of a graph that have still to be emitted.
pub(crate) struct Schedule<'a> {
    graph: &'a Graph,
    /// Lanes of one step, up to a vector of them, in the order of the first.
    packs: Vec<Vec<usize>>,
    emitted: Vec<bool>,
    /// Whether anything can see the node's bits, and not merely its value.
    observed: Vec<bool>,
}

impl<'a> Schedule<'a> {
    /// Plans to compute `roots`.
    pub(crate) fn new(
        graph: &'a Graph,
        roots: impl Iterator<Item = Half>,
        specials: Specials,
        options: Options,
    ) -> Self {
        let count = graph.nodes.len();
        // A result that nothing reads can still raise a flag.
        let uses = graph.uses(roots, specials == Specials::Refuse, options.has(Optimisation::LazyNans));
        let (needed, observed) = (uses.needed, uses.observed);
        let mut packs: Vec<Vec<usize>> = Vec::new();
        let mut open = HashMap::new();
        for id in (0..count).filter(|&id| needed[id]) {
            let pack = open.entry(graph.nodes[id].1).or_insert(packs.len());
            if packs.get(*pack).is_none_or(|pack| pack.len() == VECTOR_LANES) {
                *pack = packs.len();
                packs.push(Vec::new());
            }
            packs[*pack].push(id);
        }
        Self { graph, packs, emitted: vec![false; count], observed }
    }

    /// Emits every node but those that load through `unready`.
    pub(crate) fn emit(
        &mut self,
        emit: &mut Emitter,
        gatherer: &mut Gatherer,
        arithmetic: &mut Arithmetic,
        unready: Option<Value>,
    ) {
        while let Some(lanes) = self.take_pack(unready) {
            let nodes: Vec<Node> = lanes.iter().map(|&id| self.graph.nodes[id].0).collect();
            let op = nodes[0].op;
            let mut operand = |word: fn(&Node) -> Word| {
                let halves = if op.takes_half() { 1 } else { 2 };
                let padded = nodes.iter().cycle().take(nodes.len().next_power_of_two());
                gatherer.vector(emit, &padded.flat_map(|node| word(node).into_iter().take(halves)).collect::<Vec<_>>())
            };
            let x = operand(|node| node.x);
            let y = operand(|node| node.y);
            let observed = lanes.iter().any(|&id| self.observed[id]);
            let vector = arithmetic.emit(emit, &Pack { op, x, y, lanes: lanes.len(), observed });
            for (position, id) in (0..).zip(lanes) {
                gatherer.place(id, Run { vector, lane: if op.gives_half() { position } else { 2 * position } });
                self.emitted[id] = true;
            }
        }
    }

    /// The first pack that is wholly ready. Failing that its lanes feed each other, as those of a running
    /// sum do, and the ready part of the oldest goes ahead.
    fn take_pack(&mut self, unready: Option<Value>) -> Option<Vec<usize>> {
        let is_ready = |id: usize| {
            let node = self.graph.nodes[id].0;
            node.x.iter().chain(&node.y).all(|half| match *half {
                Half::Computed { node, .. } => self.emitted[node],
                Half::Loaded { load, .. } => Some(load.pointer.into()) != unready,
                _ => true,
            })
        };
        if let Some(whole) = self.packs.iter().position(|pack| pack.iter().all(|&id| is_ready(id))) {
            return Some(self.packs.remove(whole));
        }
        let oldest = self.packs.iter().flatten().copied().filter(|&id| is_ready(id)).min()?;
        let pack = self.packs.iter_mut().find(|pack| pack.contains(&oldest))?;
        Some(pack.extract_if(.., |id| is_ready(*id)).collect())
    }
}
