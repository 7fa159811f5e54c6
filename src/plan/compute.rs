//! Decides what each tile launches for a compute set.

use std::collections::HashMap;

use ipujit_ir::layout::WORKERS;

use crate::layout::{Call, Chip, vertices_by_tile};
use crate::threads::Pace;
use crate::{Job, Result, Vertex};

#[derive(Debug)]
pub(crate) struct ComputeSet {
    /// The different lists of launches. A launch is one vertex, or up to six worker vertices.
    shares: Vec<Vec<Vec<Call>>>,
    /// For each tile, the position of its share. It is empty if that is the position of its layout.
    positions: Vec<u32>,
    pub(crate) pace: Pace,
}

impl ComputeSet {
    pub(super) fn new(vertices: &[Vertex], job: &Job, chip: &mut Chip) -> Result<Self> {
        let mut set = Self { shares: vec![], positions: vec![], pace: Pace::default() };
        if vertices.iter().all(|vertex| vertex.tiles.is_none()) {
            for tile in 0..job.tiles {
                if chip.positions[tile] == set.shares.len() {
                    set.shares.push(share(vertices.iter(), tile, job, chip)?);
                }
            }
            return Ok(set);
        }
        let members = vertices_by_tile(vertices.iter().enumerate(), job.tiles)?;
        let mut known = HashMap::new();
        for (tile, own) in members.iter().enumerate() {
            let position = *known.entry((chip.positions[tile], own)).or_insert(set.shares.len());
            if position == set.shares.len() {
                set.shares.push(share(own.iter().map(|&index| &vertices[index]), tile, job, chip)?);
            }
            set.positions.push(position as u32);
        }
        Ok(set)
    }

    /// Whether no tile launches anything.
    pub(crate) fn is_idle(&self) -> bool {
        self.shares.iter().all(Vec::is_empty)
    }

    /// What `tile` launches, in order.
    pub(crate) fn launches(&self, tile: usize, chip: &Chip) -> &[Vec<Call>] {
        &self.shares[self.positions.get(tile).map_or(chip.positions[tile], |&position| position as usize)]
    }
}

/// Vertices that need the whole tile go first, one at a time. Worker vertices follow, six at a time.
fn share<'a>(
    vertices: impl Iterator<Item = &'a Vertex>,
    tile: usize,
    job: &Job,
    chip: &mut Chip,
) -> Result<Vec<Vec<Call>>> {
    let layout = &mut chip.layouts[chip.positions[tile]];
    let calls: Result<Vec<_>> = vertices.map(|vertex| layout.add_vertex(vertex, &job.program)).collect();
    let (workers, others): (Vec<_>, Vec<_>) =
        calls.map_err(|error| chip.blame(error, tile))?.into_iter().partition(Call::needs_one_worker);
    let together = |calls: &[Call]| calls.iter().enumerate().map(|(worker, call)| call.on_worker(worker)).collect();
    Ok(others.into_iter().map(|call| vec![call]).chain(workers.chunks(WORKERS).map(together)).collect())
}
