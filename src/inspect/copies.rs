//! Finds the copy that last wrote an address. The debugger cannot, since it sees only what has changed between launches.

use std::ops::Range;

use ipujit_tile::{Engine, Tile};

use super::kernel_error;
use crate::machine::{Packet, Share, Tool};
use crate::plan::Exchange;
use crate::{Job, Machine, Result};

/// A byte of a tile, at a moment of the run.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub tile: usize,
    pub address: u32,
    /// How many exchanges have ended by then.
    pub exchanges: u64,
}

/// A copy to a [`Spot`].
pub(super) struct Arrival {
    pub from: Spot,
    /// The element there.
    pub name: String,
    /// How many steps the receiving tile had taken.
    pub step: u64,
}

/// What a tile has done before a [`Spot`].
pub(super) struct Past {
    pub steps: u64,
    /// The last copy, unless the host has written there since.
    pub arrival: Option<Arrival>,
}

struct Listener {
    /// None on the other tiles.
    spot: Option<Spot>,
    exchanges: u64,
    steps: u64,
    /// The source, the position of its tensor, and the step.
    last: Option<(Spot, usize, u64)>,
}

impl Listener {
    fn awaited(&self) -> Option<Spot> {
        self.spot.filter(|spot| self.exchanges <= spot.exchanges)
    }
}

impl Tool for Listener {
    fn execute(&mut self, share: Share, tile: &mut Tile, engine: &mut dyn Engine) -> Result<()> {
        share.run(tile, engine)?;
        if self.awaited().is_some() {
            self.steps = tile.steps();
        }
        Ok(())
    }

    fn receive(&mut self, exchange: &Exchange, _: &[Packet]) {
        let exchanges = self.exchanges;
        self.exchanges += 1;
        let Some(Spot { tile, address, .. }) = self.awaited() else { return };
        let mut received = exchange.ports[tile].receives.iter().flat_map(|run| run.pieces());
        let Some(piece) = received.find(|piece| address.wrapping_sub(piece.to) < piece.bytes) else { return };
        let (tile, offset) = (piece.source as usize, piece.from + (address - piece.to));
        let mut sent = exchange.ports[tile].sends.iter().flat_map(|run| run.pieces());
        self.last = sent.find(|sent| offset.wrapping_sub(sent.to) < sent.bytes).map(|sent| {
            let from = Spot { tile, address: sent.from + (offset - sent.to), exchanges };
            (from, exchange.sources[piece.transfer as usize], self.steps)
        });
    }

    fn written(&mut self, addresses: Range<u32>) {
        if self.awaited().is_some_and(|spot| addresses.contains(&spot.address)) {
            self.last = None;
        }
    }
}

impl Job {
    /// Runs the job again to see what came before `spot`, unless it has no copies.
    pub(super) fn past_of(&self, spot: Spot) -> Result<Past> {
        let mut machine = Machine::new(Self { progress: None, is_replay: true, ..self.clone() })?;
        if !machine.plan.has_copies() {
            return Ok(Past { steps: u64::MAX, arrival: None });
        }
        let listener = |id| Listener { spot: (id == spot.tile).then_some(spot), exchanges: 0, steps: 0, last: None };
        let mut listeners: Vec<_> = (0..machine.tiles.len()).map(listener).collect();
        kernel_error(machine.runner(&mut listeners)?.run(1))?;
        let Listener { steps, last, .. } = listeners.swap_remove(spot.tile);
        let arrival = last.map(|(from, tensor, step)| {
            let name = machine.setup.chip.layout(from.tile).regions[tensor].subscript(from.address);
            Arrival { from, name, step }
        });
        Ok(Past { steps, arrival })
    }
}
