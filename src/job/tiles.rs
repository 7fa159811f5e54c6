//! The tiles that a vertex or a tensor is confined to.

use crate::tensor::{Excess, View};
use crate::{Error, Result};

/// Some of a job's tiles.
#[derive(Clone, Debug)]
pub(crate) enum Tiles {
    Listed(Vec<usize>),
    /// A slice of all tiles, such as `1:` or `::2`.
    Sliced(String),
}

impl Tiles {
    /// The numbers of `chosen`, or of all tiles, in a job of `count` tiles.
    pub(crate) fn numbers(chosen: Option<&Self>, count: usize) -> Result<Vec<usize>> {
        match chosen {
            None => Ok((0..count).collect()),
            Some(Self::Listed(tiles)) => {
                tiles.iter().try_for_each(|&tile| check_tile(tile, count).map(drop))?;
                let mut sorted = tiles.clone();
                sorted.sort_unstable();
                match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
                    Some(pair) => Err(Error::input(format!("tile {} is named twice", pair[0]))),
                    None => Ok(tiles.clone()),
                }
            }
            Some(Self::Sliced(text)) => {
                let bad = |why| Error::input(format!("in the tiles `{text}`, {why}"));
                let view = View::new(&[count], text, Excess::Refused).map_err(bad)?;
                Ok(view.elements().collect())
            }
        }
    }
}

pub(crate) fn check_tile(tile: usize, count: usize) -> Result<usize> {
    let missing = || Error::input(format!("there is no tile {tile}: the last is {}", count - 1));
    Some(tile).filter(|&tile| tile < count).ok_or_else(missing)
}
