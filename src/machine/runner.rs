//! Takes the tiles through the steps of a plan, with a barrier after each.

use std::ops::Range;
use std::sync::Arc;

use ipujit_ir::layout::MEMORY_BASE;
use ipujit_tile::{ContextId, Engine, Tile};

use super::tensors::write_tensor;
use super::{Setup, Totals};
use crate::layout::Call;
use crate::plan::{self, ComputeSet, Condition, Exchange, Node, Plan, Port};
use crate::threads::{spread, spread_with};
use crate::{Error, Finding, Result};

/// Cycles from a send to its store, on average over all pairs of tiles.
const EXCHANGE_LATENCY: u64 = 64;
/// What a tile sends, and receives, in a cycle.
const BYTES_PER_CYCLE: u32 = 4;
/// A tile's part in a copy is often too small to be handed to a thread alone.
const TILES_PER_BATCH: usize = 8;

/// What runs the vertices of one tile, and follows its data. With no method of its own, it is a plain run.
pub(crate) trait Tool: Send {
    /// Runs the tile's share of a compute set.
    fn execute(&mut self, share: Share, tile: &mut Tile, engine: &mut dyn Engine) -> Result<()> {
        share.run(tile, engine)
    }

    /// May give the undefined bits of the packet that the tile sends.
    fn send(&mut self, _port: &Port, _undefined: &mut Vec<u8>) {}

    /// The tile has unpacked its part of `packets`.
    fn receive(&mut self, _exchange: &Exchange, _packets: &[Packet]) {}

    /// The host has written these addresses.
    fn written(&mut self, _addresses: Range<u32>) {}

    /// An element on this tile decides the next step.
    fn decides(&mut self, _condition: &Condition) {}
}

impl Tool for () {}

/// One tile's part in a compute set.
#[derive(Clone, Copy)]
pub(crate) struct Share<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) id: usize,
    pub(crate) launches: &'a [Vec<Call>],
    /// Whether the run is sure to end with this step.
    pub(crate) is_last: bool,
}

impl Share<'_> {
    pub(crate) fn run(self, tile: &mut Tile, engine: &mut dyn Engine) -> Result<()> {
        self.launches.iter().try_for_each(|calls| self.setup.call(self.id, tile, calls, engine))
    }
}

/// What one tile sends in an exchange.
#[derive(Clone, Default)]
pub(crate) struct Packet {
    bytes: Vec<u8>,
    /// A one for each undefined bit. It is empty unless a tool follows them.
    pub(crate) undefined: Vec<u8>,
}

/// A tile whose vertices are run by `execute`, on the caller's thread and before those of other tiles.
pub(crate) struct Watched<'a> {
    pub(crate) id: usize,
    pub(crate) execute: &'a mut dyn FnMut(Share, &mut Tile) -> Result<()>,
    /// Whether the other tiles matter only for what they do to this one.
    pub(crate) is_all_that_matters: bool,
}

/// What all runs of one step have cost.
#[derive(Clone, Default)]
pub(crate) struct Cost {
    pub(crate) runs: u64,
    pub(crate) cycles: u64,
    pub(crate) bytes: u64,
    /// The cycles for which each tile was busy.
    pub(crate) by_tile: Vec<u64>,
}

/// What one tile has done in a step.
#[derive(Clone, Copy, Default)]
struct Spent {
    steps: u64,
    cycles: u64,
}

pub(crate) struct Runner<'a, T> {
    setup: &'a Setup,
    plan: &'a Plan,
    tiles: &'a mut [Tile],
    totals: &'a mut Totals,
    /// One for each tile.
    tools: &'a mut [T],
    pub(crate) watched: Option<Watched<'a>>,
    /// One for each label of the plan, if they are wanted.
    pub(crate) costs: Option<&'a mut [Cost]>,
    kind: crate::Engine,
    /// What the caller's thread runs vertices on.
    engine: Box<dyn Engine + 'a>,
    spent: Vec<Spent>,
    packets: Vec<Packet>,
    /// How often the bodies of `while` loops have begun.
    trips: u64,
    have_tiles_reported: bool,
    /// Which round this is of all that the enclosing repeats make, and how many that is.
    round: (u64, u64),
}

impl<'a, T: Tool> Runner<'a, T> {
    pub(crate) fn new(
        setup: &'a Setup,
        kind: crate::Engine,
        plan: &'a Plan,
        tiles: &'a mut [Tile],
        totals: &'a mut Totals,
        tools: &'a mut [T],
    ) -> Result<Self> {
        let (engine, spent) = (setup.job.program.executor(kind)?, vec![Spent::default(); tiles.len()]);
        totals.counted = tiles.len();
        Ok(Self {
            setup,
            plan,
            tiles,
            totals,
            tools,
            watched: None,
            costs: None,
            kind,
            engine,
            spent,
            packets: vec![],
            trips: 0,
            have_tiles_reported: false,
            round: (0, 1),
        })
    }

    /// Goes through the plan so many `times`.
    pub(crate) fn run(mut self, times: u64) -> Result<()> {
        let (job, plan) = (&self.setup.job, self.plan);
        let _measuring = job.measure(1);
        let length = plan::length(&plan.nodes).and_then(|length| length.checked_mul(times));
        job.meter.iter().for_each(|meter| meter.expect(length, job.tiles));
        for round in (0..times).take_while(|_| length != Some(0)) {
            (self.trips, self.round) = (0, (round, times));
            self.sequence(&plan.nodes, round + 1 == times)?;
        }
        (0..job.tiles).filter(|_| !self.have_tiles_reported).for_each(|_| job.report_tile_done());
        Ok(())
    }

    fn sequence(&mut self, nodes: &[Arc<Node>], is_last: bool) -> Result<()> {
        nodes.iter().enumerate().try_for_each(|(index, node)| self.step(node, is_last && index + 1 == nodes.len()))
    }

    fn step(&mut self, node: &Node, is_last: bool) -> Result<()> {
        match *node {
            Node::Execute(label, ref set) => {
                self.execute(label, set, is_last).map_err(|error| self.place(error, label))
            }
            Node::Copy(label, ref exchange) => self.copy(label, exchange),
            Node::Repeat { length: Some(0), .. } => Ok(()),
            Node::Repeat { times, ref body, .. } => {
                let outer = self.round;
                for round in 0..times {
                    self.round = within(outer, round, times);
                    self.sequence(body, is_last && round + 1 == times)?;
                }
                self.round = outer;
                Ok(())
            }
            Node::If { ref condition, ref then, ref otherwise } => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.sequence(chosen, is_last)
            }
            Node::While { ref before, ref condition, ref body } => loop {
                self.sequence(before, false)?;
                if !self.holds(condition)? {
                    return Ok(());
                }
                if self.trips == self.setup.job.max_trips {
                    return Err(Error::faulted(Finding::of_endless_loop(condition, self.plan, &self.setup.job)));
                }
                self.trips += 1;
                self.sequence(body, false)?;
            },
            Node::Write { tensor, tile, ref data } => {
                write_tensor(&self.setup.chip, self.tiles, tensor, tile, data, |id, addresses| {
                    self.tools[id].written(addresses)
                });
                Ok(())
            }
        }
    }

    fn execute(&mut self, label: usize, set: &ComputeSet, is_last: bool) -> Result<()> {
        let (setup, start, job) = (self.setup, self.totals.cycles, &self.setup.job);
        let share = |id| Share { setup, id, launches: set.launches(id, &setup.chip), is_last };
        let mut watched_id = None;
        if let Some(Watched { id, ref mut execute, is_all_that_matters }) = self.watched {
            self.spent.fill(Spent::default());
            let outcome = self.spent[id].measure(share(id), start, &mut self.tiles[id], execute);
            if outcome.is_err() || is_last && is_all_that_matters {
                self.end_step(label, 0, 0);
                return outcome;
            }
            watched_id = Some(id);
        }
        let stations = self.tiles.iter_mut().zip(self.tools.iter_mut()).zip(&mut self.spent).enumerate();
        let (kind, round) = (self.kind, self.round);
        let fresh = || job.program.executor(kind).expect("the caller's thread has this engine");
        let outcome = spread_with(
            job.threads,
            &set.pace,
            stations,
            (&mut self.engine, fresh),
            |engine, (id, ((tile, tool), spent))| {
                let (nth, total) = within(round, id as u64, job.tiles as u64);
                engine.forecast(nth, total);
                let outcome = match watched_id {
                    Some(watched) if watched == id => Ok(()),
                    _ => spent.measure(share(id), start, tile, |share, tile| tool.execute(share, tile, engine)),
                };
                job.advance(1);
                if is_last {
                    job.report_tile_done();
                }
                outcome
            },
        );
        self.have_tiles_reported = is_last;
        if let Err((failed, _)) = outcome {
            // Whether later tiles have run depends on the timing of threads.
            self.totals.counted = failed + 1;
            self.spent[failed + 1..].fill(Spent::default());
        }
        self.end_step(label, 0, 0);
        outcome.map_err(|(_, error)| error).and_then(|()| if set.is_idle() { job.check_cancelled() } else { Ok(()) })
    }

    fn copy(&mut self, label: usize, exchange: &Exchange) -> Result<()> {
        let job = &self.setup.job;
        self.packets.resize(self.tiles.len(), Packet::default());
        let ports = || exchange.ports.chunks(TILES_PER_BATCH);
        let senders = self.tiles.chunks_mut(TILES_PER_BATCH).zip(self.tools.chunks_mut(TILES_PER_BATCH)).zip(ports());
        let senders = senders.zip(self.packets.chunks_mut(TILES_PER_BATCH));
        let packed = spread(job.threads, &exchange.paces[0], senders, |(((tiles, tools), ports), packets)| {
            for (((tile, tool), port), packet) in tiles.iter().zip(tools).zip(ports).zip(packets) {
                packet.bytes.resize(packet.bytes.len().max(port.bytes_sent as usize), 0);
                port.sends
                    .iter()
                    .for_each(|run| run.apply(tile.shared.memory.bytes(), &mut packet.bytes, [MEMORY_BASE, 0]));
                tool.send(port, &mut packet.undefined);
            }
            job.check_cancelled()
        });
        let packets = &self.packets;
        let receivers = self.tiles.chunks_mut(TILES_PER_BATCH).zip(self.tools.chunks_mut(TILES_PER_BATCH)).zip(ports());
        let unpack = |((tiles, tools), ports): ((&mut [Tile], &mut [T]), &[Port])| {
            for ((tile, tool), port) in tiles.iter_mut().zip(tools).zip(ports) {
                for run in &port.receives {
                    run.apply(
                        &packets[run.first.source as usize].bytes,
                        tile.shared.memory.bytes_mut(),
                        [0, MEMORY_BASE],
                    );
                }
                tool.receive(exchange, packets);
            }
            job.check_cancelled()
        };
        packed.and_then(|()| spread(job.threads, &exchange.paces[1], receivers, unpack)).map_err(|(_, error)| error)?;
        for (spent, port) in self.spent.iter_mut().zip(&exchange.ports) {
            *spent =
                Spent { steps: 0, cycles: port.bytes_sent.max(port.bytes_received).div_ceil(BYTES_PER_CYCLE).into() };
        }
        let bytes = exchange.ports.iter().map(|port| u64::from(port.bytes_received)).sum();
        self.end_step(label, self.exchange_overhead(), bytes);
        job.advance(job.tiles);
        Ok(())
    }

    /// Several tiles learn the answer as they would from a copy of one word.
    fn holds(&mut self, condition: &Condition) -> Result<bool> {
        self.setup.job.check_cancelled()?;
        self.tools[condition.tile].decides(condition);
        self.spent.fill(Spent::default());
        self.end_step(condition.label, if self.tiles.len() > 1 { self.exchange_overhead() + 1 } else { 0 }, 0);
        let bytes = self.tiles[condition.tile].shared.memory.get(condition.addresses.start, condition.addresses.len());
        Ok(bytes.expect("the layout is within memory").iter().any(|&byte| byte != 0))
    }

    fn exchange_overhead(&self) -> u64 {
        u64::from(self.setup.job.barrier_cycles) + EXCHANGE_LATENCY
    }

    /// A step lasts as long as its slowest tile, and some `overhead`.
    fn end_step(&mut self, label: usize, overhead: u64, bytes: u64) {
        let cycles = overhead + self.spent.iter().map(|spent| spent.cycles).fold(0, u64::max);
        self.totals.steps += self.spent.iter().map(|spent| spent.steps).sum::<u64>();
        self.totals.cycles += cycles;
        if let Some(cost) = self.costs.as_mut().map(|costs| &mut costs[label]) {
            (cost.runs, cost.cycles, cost.bytes) = (cost.runs + 1, cost.cycles + cycles, cost.bytes + bytes);
            cost.by_tile.resize(self.spent.len(), 0);
            cost.by_tile.iter_mut().zip(&self.spent).for_each(|(total, spent)| *total += spent.cycles);
        }
    }

    /// Says which step of several a fault is in.
    fn place(&self, error: Error, label: usize) -> Error {
        match self.plan.labels[label].site.place() {
            Some((file, line)) if self.plan.labels.len() > 1 && error.fault().is_some() => {
                error.note(format!("this is in the step at {file}:{line}"))
            }
            _ => error,
        }
    }
}

/// Which of how many, if each of the `outer` ones has so many `inner` ones and this is their `nth`.
pub(super) fn within((outer, outers): (u64, u64), nth: u64, inner: u64) -> (u64, u64) {
    (outer.saturating_mul(inner).saturating_add(nth), outers.saturating_mul(inner))
}

impl Spent {
    /// Lets `execute` run a tile's share from the cycle `start`, and notes what that takes.
    #[inline]
    fn measure(
        &mut self,
        share: Share,
        start: u64,
        tile: &mut Tile,
        execute: impl FnOnce(Share, &mut Tile) -> Result<()>,
    ) -> Result<()> {
        if share.launches.is_empty() {
            *self = Self::default();
            return Ok(());
        }
        tile.contexts[ContextId::SUPERVISOR.index()].wait_until(start);
        let (steps, cycles) = (tile.steps(), tile.cycles());
        let outcome = execute(share, tile);
        *self = Self { steps: tile.steps() - steps, cycles: tile.cycles() - cycles };
        outcome
    }
}
