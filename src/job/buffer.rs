//! A tensor as a job describes it: contents, expectation and place.

use super::Tiles;
use crate::error::Site;
use crate::tensor::TensorForm;
use crate::{DType, Error, Result, Tensor, Tolerance};

/// One of the two regions of tile memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Region {
    /// Region 0, below `0x80000`, which also holds the code.
    Plain,
    /// Region 1, whose banks are interleaved. 128-bit loads need it.
    Interleaved,
}

/// How a tensor is divided among the tiles that hold it.
#[derive(Clone, Debug)]
pub(crate) enum Sharding {
    Copied,
    Even,
    /// How much of the first axis each holds.
    Counted(Vec<usize>),
}

/// A tensor's place in tile memory, what it holds at first, and what it should hold in the end.
///
/// By default its address is a multiple of 16, spare bytes after it absorb over-reads, and it shares
/// no memory element with another tensor until the elements run out.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub(crate) form: TensorForm,
    pub(crate) data: Option<Tensor>,
    /// Instead of `data`, the bytes of every element. They are repeated only in tile memory, once they are known to
    /// fit.
    pub(crate) fill: Option<Vec<u8>>,
    pub(crate) expected: Option<Tensor>,
    pub(crate) tolerance: Option<Tolerance>,
    pub(crate) address: Option<u32>,
    pub(crate) align: Option<u32>,
    /// What the fields that point to it need, if it states no alignment.
    pub(crate) least_align: u32,
    pub(crate) region: Option<Region>,
    pub(crate) sharding: Sharding,
    pub(crate) tiles: Option<Tiles>,
    pub(crate) symbol: Option<String>,
    /// Whether a vertex that runs as C++ has it as an output. The sanitizer cannot see which parts that defines.
    pub(crate) is_written_by_cpp: bool,
    pub(crate) site: Site,
}

impl Buffer {
    /// A buffer that starts with `data`.
    pub fn new(data: Tensor) -> Self {
        Self { data: Some(data.clone()), ..Self::blank(data.dtype(), data.shape()) }
    }

    /// A buffer with no data: it holds zeros, which the sanitizer treats as undefined.
    pub fn blank(dtype: DType, shape: &[usize]) -> Self {
        Self {
            form: TensorForm::new(dtype, shape),
            data: None,
            fill: None,
            expected: None,
            tolerance: None,
            address: None,
            align: None,
            least_align: 1,
            region: None,
            sharding: Sharding::Copied,
            tiles: None,
            symbol: None,
            is_written_by_cpp: false,
            site: Site::default(),
        }
    }

    /// A blank buffer of the type and shape of `expected`, which it should hold in the end.
    pub fn expecting(expected: Tensor) -> Self {
        Self::blank(expected.dtype(), expected.shape()).expect(expected)
    }

    /// What it should hold after the last step. The values are converted to the buffer's type.
    #[must_use]
    pub fn expect(self, expected: Tensor) -> Self {
        Self { expected: Some(expected), ..self }
    }

    /// How far the result may be from what is expected.
    #[must_use]
    pub fn tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Puts it at this address.
    #[must_use]
    pub fn address(self, address: u32) -> Self {
        Self { address: Some(address), ..self }
    }

    /// Aligns it to this power of two and no better, so that a kernel that assumes more is caught.
    #[must_use]
    pub fn align(self, bytes: u32) -> Self {
        Self { align: Some(bytes), ..self }
    }

    /// Keeps it, and its padding, within this region.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// Splits it evenly among the tiles along its first axis, or along leading axes that make a grid with one place for
    /// each tile. Otherwise each tile gets a copy.
    #[must_use]
    pub fn sharded(self) -> Self {
        Self { sharding: Sharding::Even, ..self }
    }

    /// Splits it along its first axis, of which each tile holds so much. A tile with none pays no memory for it.
    #[must_use]
    pub fn shards(self, extents: impl IntoIterator<Item = usize>) -> Self {
        Self { sharding: Sharding::Counted(extents.into_iter().collect()), ..self }
    }

    /// Keeps its copies or shards on these tiles only, in this order.
    #[must_use]
    pub fn on_tiles(self, tiles: impl IntoIterator<Item = usize>) -> Self {
        Self { tiles: Some(Tiles::Listed(tiles.into_iter().collect())), ..self }
    }

    /// Lets code name its address, as if a source had defined the global symbol `name` there.
    #[must_use]
    pub fn symbol(self, name: impl Into<String>) -> Self {
        Self { symbol: Some(name.into()), ..self }
    }

    /// Brings the expected values to the buffer's type, and checks that there are as many.
    pub(crate) fn settle_expectation(&mut self) -> Result<()> {
        self.tolerance.map_or(Ok(()), Tolerance::check)?;
        let Some(expected) = self.expected.take() else { return Ok(()) };
        let either_flat = expected.shape().len() <= 1 || self.form.shape.len() <= 1;
        if expected.len() != self.form.len() || (!either_flat && expected.shape() != self.form.shape) {
            let (has, wants) = (&self.form.shape, expected.shape());
            return Err(Error::input(format!("the tensor has shape {has:?}, but what it expects has shape {wants:?}")));
        }
        self.expected = Some(expected.convert(self.form.dtype)?);
        Ok(())
    }
}

impl From<Tensor> for Buffer {
    fn from(data: Tensor) -> Self {
        Self::new(data)
    }
}
