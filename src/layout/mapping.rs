//! Which tiles hold which elements of a tensor.

use std::ops::Range;

use crate::job::{Sharding, Tiles};
use crate::tensor::TensorForm;
use crate::{Buffer, Error, Result};

/// The elements of a tensor that one tile holds.
#[derive(Clone, Debug)]
pub(crate) struct Shard {
    pub(crate) tile: usize,
    pub(crate) elements: Range<usize>,
    /// Their extent along the axis that is split.
    rows: usize,
}

#[derive(Debug)]
pub(crate) struct Mapping {
    form: TensorForm,
    /// How many leading axes are split among the tiles. With none, each holder has a whole copy.
    split_axes: usize,
    /// In the order of their elements. There is at least one.
    pub(crate) shards: Vec<Shard>,
    /// For each tile, the position of its shard.
    positions: Vec<Option<u16>>,
}

impl Mapping {
    pub(super) fn new(buffer: &Buffer, tile_count: usize) -> Result<Self> {
        let (form, tiles) = (buffer.form.checked()?, Tiles::numbers(buffer.tiles.as_ref(), tile_count)?);
        if tiles.is_empty() {
            return Err(Error::input("a tensor must lie on at least one tile"));
        }
        let (split_axes, counts) = match &buffer.sharding {
            Sharding::Copied => (0, vec![1; tiles.len()]),
            Sharding::Even => even_split(form, tiles.len()).map(|(axes, rows)| (axes, vec![rows; tiles.len()]))?,
            Sharding::Counted(counts) => check_counts(form, counts, tiles.len()).map(|()| (1, counts.clone()))?,
        };
        let (row, is_empty) =
            (form.shape[split_axes..].iter().product::<usize>(), counts.iter().all(|&rows| rows == 0));
        let (mut shards, mut positions, mut end) = (Vec::new(), vec![None; tile_count], 0);
        for (tile, rows) in tiles.into_iter().zip(counts).filter(|&(_, rows)| rows > 0 || is_empty) {
            let start = if split_axes == 0 { 0 } else { end };
            end = start + rows * row;
            positions[tile] = Some(shards.len() as u16);
            shards.push(Shard { tile, elements: start..end, rows });
        }
        Ok(Self { form: form.clone(), split_axes, shards, positions })
    }

    pub(crate) fn is_sharded(&self) -> bool {
        self.split_axes > 0
    }

    pub(crate) fn on(&self, tile: usize) -> Option<&Shard> {
        self.positions[tile].map(|position| &self.shards[usize::from(position)])
    }

    /// The shard that holds `element`, or the first copy.
    pub(crate) fn holding(&self, element: usize) -> &Shard {
        &self.shards[self.shards.partition_point(|shard| shard.elements.end <= element)]
    }

    /// The shards that make up the whole tensor once.
    pub(crate) fn whole(&self) -> &[Shard] {
        if self.is_sharded() { &self.shards } else { &self.shards[..1] }
    }

    /// The bytes of the whole tensor that belong to `shard`.
    pub(crate) fn bytes(&self, shard: &Shard) -> Range<usize> {
        shard.elements.start * self.form.dtype.size()..shard.elements.end * self.form.dtype.size()
    }

    /// Equal for two tiles just if they hold the same form.
    pub(super) fn rows_on(&self, tile: usize) -> Option<usize> {
        self.on(tile).map(|shard| shard.rows)
    }

    pub(super) fn largest(&self) -> &Shard {
        self.shards.iter().max_by_key(|shard| shard.rows).expect("a tensor has a shard")
    }

    /// The type and shape of a shard, or of what a tile without one holds.
    pub(super) fn form_of(&self, shard: Option<&Shard>) -> TensorForm {
        let (rows, inner) = match shard {
            Some(_) if !self.is_sharded() => return self.form.clone(),
            Some(shard) => (shard.rows, &self.form.shape[self.split_axes..]),
            None => (0, self.form.shape.get(self.split_axes.max(1)..).unwrap_or_default()),
        };
        TensorForm::new(self.form.dtype, &[&[rows], inner].concat())
    }
}

/// How many axes are split, and the rows that each tile gets.
fn even_split(form: &TensorForm, tiles: usize) -> Result<(usize, usize)> {
    let grid = (2..=form.shape.len()).find(|&axes| form.shape[..axes].iter().product::<usize>() == tiles);
    match (form.shape.first(), grid) {
        (Some(rows), _) if rows.is_multiple_of(tiles) => Ok((1, rows / tiles)),
        (_, Some(axes)) => Ok((axes, 1)),
        _ => Err(Error::input(format!("{form} cannot be split among {tiles} tiles"))
            .note("the first axis of a sharded tensor must be a multiple of the number of tiles")
            .help("for uneven shards, list how much of that axis each tile holds")),
    }
}

fn check_counts(form: &TensorForm, counts: &[usize], tiles: usize) -> Result<()> {
    let total = counts.iter().fold(0usize, |total, &rows| total.saturating_add(rows));
    Err(Error::input(match form.shape.first() {
        _ if counts.len() != tiles => format!("the number of shards is {}, but that of tiles is {tiles}", counts.len()),
        None => format!("{form} has no axis to split"),
        Some(&rows) if rows != total => format!("the shards add up to {total}, but the first axis of {form} is {rows}"),
        Some(_) => return Ok(()),
    }))
}
