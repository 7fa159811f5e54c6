//! Finds the part of a tensor that a subscript such as `m[2, 1:]` selects.

use ipujit_inspect::NamedRegion;

use super::Layout;
use crate::job::Given;
use crate::tensor::{Excess, View};
use crate::{Argument, Error, Result};

/// Consecutive elements of a tensor, as one tile holds it.
#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub(super) index: usize,
    pub(super) tensor: &'a NamedRegion,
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

    /// A slice is cut to fit, so that one vertex serves tiles with shards of different sizes.
    fn subscript(self, text: &str) -> Result<Self> {
        let (name, whole) = (&self.tensor.name, &self.shape);
        let view = View::new(whole, text, Excess::Cut).map_err(|why| {
            Error::input(format!("in `{name}[{text}]`, {why}")).note(format!("`{name}` has shape {whole:?}"))
        })?;
        if !view.is_contiguous() {
            let error = Error::input(format!("`{name}[{text}]` is not contiguous in memory"));
            return Err(error.help("a vector of edges can take a list of its rows"));
        }
        Ok(Self { offset: view.offset.min(self.len()), shape: view.shape(), ..self })
    }
}
