//! Examples that move data and compute nothing.

use half::f16;

use super::data::Data;
use super::{Codelet, Example, codelet, shaped};
use crate::{Result, Tensor};

pub struct Transpose {
    pub x: Vec<f16>,
    pub rows: usize,
    pub columns: usize,
}

impl Transpose {
    pub fn new(blocks: usize, rows: usize, columns: usize) -> Self {
        Self { x: Data::new().between(blocks * rows * columns, -100.0, 100.0), rows, columns }
    }

    fn blocks(&self) -> usize {
        self.x.len() / (self.rows * self.columns)
    }
}

impl Default for Transpose {
    fn default() -> Self {
        Self::new(12, 96, 48)
    }
}

impl Example for Transpose {
    type Output = f16;
    const CODELET: Codelet = codelet!("transpose", "transpose.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", shaped(&self.x, &[self.blocks(), self.rows, self.columns])?)])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.blocks(), self.columns, self.rows]
    }

    fn compute(&self, y: &mut [f16]) {
        let block = self.rows * self.columns;
        for (x, y) in self.x.chunks_exact(block).zip(y.chunks_exact_mut(block)) {
            for (column, y_row) in y.chunks_exact_mut(self.rows).enumerate() {
                for (y, x_row) in y_row.iter_mut().zip(x.chunks_exact(self.columns)) {
                    *y = x_row[column];
                }
            }
        }
    }
}

pub struct Gather {
    pub table: Vec<f32>,
    pub offsets: Vec<u16>,
}

impl Gather {
    pub fn new(entries: u16, length: usize) -> Self {
        let mut data = Data::new();
        Self {
            table: data.between(entries.into(), -1.0, 1.0),
            offsets: data.draw(length, |rng| 4 * rng.u16(..entries)),
        }
    }
}

impl Default for Gather {
    fn default() -> Self {
        Self::new(4096, 32_768)
    }
}

impl Example for Gather {
    type Output = f32;
    const CODELET: Codelet = codelet!("gather", "gather.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("table", Tensor::from_slice(&self.table)), ("offsets", Tensor::from_slice(&self.offsets))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.offsets.len()]
    }

    fn compute(&self, y: &mut [f32]) {
        for (y, &offset) in y.iter_mut().zip(&self.offsets) {
            *y = self.table[usize::from(offset / 4)];
        }
    }
}

pub struct Zero {
    length: usize,
}

impl Zero {
    pub fn new(length: usize) -> Self {
        Self { length }
    }
}

impl Default for Zero {
    fn default() -> Self {
        Self::new(131_072)
    }
}

impl Example for Zero {
    type Output = f16;
    const CODELET: Codelet = codelet!("zero", "zero.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&Data::new().between::<f16>(self.length, 1.0, 2.0)))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.length]
    }

    fn compute(&self, x: &mut [f16]) {
        x.fill(f16::ZERO);
    }
}
