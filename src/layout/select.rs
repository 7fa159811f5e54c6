//! Finds the part of a tensor that a subscript such as `m[2, 1:]` selects.

use ipujit_tile::Region;

use super::Layout;
use crate::job::Given;
use crate::{Argument, Error, Result};

/// Consecutive elements of a tensor, as one tile holds it.
#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub(super) index: usize,
    pub(super) tensor: &'a Region,
    pub(super) offset: usize,
    pub(super) shape: Vec<usize>,
}

impl<'a> Selection<'a> {
    pub(super) fn of(argument: &Argument, layout: &'a Layout) -> Result<Self> {
        let whole = |name: &str| {
            let index = layout.tensor(name)?;
            let tensor = &layout.regions[index];
            Ok::<_, Error>(Self { index, tensor, offset: 0, shape: tensor.shape.clone() })
        };
        match &argument.given {
            Given::Text(text) => match text.split_once('[') {
                None => whole(text)?.subscript(""),
                Some((name, rest)) => {
                    let unclosed = || Error::input(format!("the subscript of `{text}` does not end with `]`"));
                    whole(name.trim())?.subscript(rest.trim_end().strip_suffix(']').ok_or_else(unclosed)?)
                }
            },
            Given::Slice(slice) => {
                let all = whole(&slice.name)?;
                let count = slice.count.or(all.len().checked_sub(slice.offset));
                let beyond = || {
                    Error::input(format!("the slice is not within `{}`, which has {} elements", slice.name, all.len()))
                };
                let count = count.filter(|count| count.saturating_add(slice.offset) <= all.len()).ok_or_else(beyond)?;
                Ok(Self { offset: slice.offset, shape: vec![count], ..all })
            }
            Given::Number(_) => Err(Error::input("expected the name of a tensor, found a number")),
            Given::List(_) => Err(Error::input("expected the name of a tensor, found a list")),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn address(&self) -> u32 {
        self.tensor.address + self.offset as u32 * self.tensor.element_bytes
    }

    /// Its parts along the first axis.
    pub(super) fn rows(&self) -> Vec<Self> {
        let Some((&count, inner)) = self.shape.split_first() else { return vec![self.clone()] };
        let stride: usize = inner.iter().product();
        (0..count).map(|row| Self { offset: self.offset + row * stride, shape: inner.to_vec(), ..*self }).collect()
    }

    fn subscript(self, text: &str) -> Result<Self> {
        let (name, whole) = (&self.tensor.name, &self.shape);
        let mut parts = text.trim().split_terminator(',');
        let (mut offset, mut shape, mut is_contiguous) = (0, Vec::new(), true);
        for &extent in whole {
            let (start, count) = range(parts.next().unwrap_or(":"), extent).map_err(|why| {
                Error::input(format!("in `{name}[{text}]`, {why}")).note(format!("`{name}` has shape {whole:?}"))
            })?;
            is_contiguous &= shape.iter().all(|&outer| outer == 1) || count.unwrap_or(1) == extent;
            offset = offset * extent + start;
            shape.extend(count);
        }
        if parts.next().is_some() {
            return Err(Error::input(format!("`{name}[{text}]` has too many indices for the shape {whole:?}")));
        }
        if !is_contiguous && !shape.contains(&0) {
            let error = Error::input(format!("`{name}[{text}]` is not contiguous in memory"));
            return Err(error.help("a vector of edges can take a list of its rows"));
        }
        Ok(Self { offset: offset.min(self.len()), shape, ..self })
    }
}

/// The start along one axis, and the count unless the axis is dropped. As in NumPy, a slice is cut to fit.
fn range(text: &str, extent: usize) -> Result<(usize, Option<usize>), String> {
    let number = |text: &str| {
        let index = text.trim().parse::<i64>().map_err(|_| format!("`{}` is not an integer", text.trim()))?;
        Ok::<_, String>(if index < 0 { index + extent as i64 } else { index })
    };
    let bound = |text: &str, default| match text.trim() {
        "" => Ok(default),
        text => number(text).map(|index| index.clamp(0, extent as i64) as usize),
    };
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        [index] => match usize::try_from(number(index)?) {
            Ok(found) if found < extent => Ok((found, None)),
            _ => Err(format!("the index {index} is out of range")),
        },
        [start, end] | [start, end, "" | "1"] => {
            let (start, end) = (bound(start, 0)?, bound(end, extent)?);
            Ok((start, Some(end.saturating_sub(start))))
        }
        _ => Err("a slice with a step is not contiguous in memory".to_owned()),
    }
}
