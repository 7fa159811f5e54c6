//! Examples that run on a whole chip, with exchange between its tiles.

use super::data::Data;
use super::{Codelet, Example, MakeDemo, codelet, entry, shaped};
use crate::{Result, Tensor};

/// Every such example.
pub const ALL: [(Codelet, MakeDemo); 2] = [entry::<Heat>(), entry::<Product>()];

/// The temperatures of a plate, row by row.
pub struct Heat(Vec<f32>);

impl Heat {
    /// Tiles down and across.
    const GRID: [usize; 2] = [32, 46];
    /// The side of a tile's block.
    const BLOCK: usize = 64;
    const HEIGHT: usize = Self::GRID[0] * Self::BLOCK;
    const WIDTH: usize = Self::GRID[1] * Self::BLOCK;
    const ROUNDS: usize = 4;

    /// Beyond the plate, all is cold.
    fn at(plate: &[f32], row: usize, column: usize) -> f32 {
        if row < Self::HEIGHT && column < Self::WIDTH { plate[row * Self::WIDTH + column] } else { 0.0 }
    }

    fn round(plate: &[f32]) -> Vec<f32> {
        let cell = |row: usize, column: usize| {
            let vertical = Self::at(plate, row.wrapping_sub(1), column) + Self::at(plate, row + 1, column);
            0.25 * (vertical + (Self::at(plate, row, column.wrapping_sub(1)) + Self::at(plate, row, column + 1)))
        };
        (0..plate.len()).map(|index| cell(index / Self::WIDTH, index % Self::WIDTH)).collect()
    }

    /// Cuts `plate` into blocks, with halos from the plate `around`.
    fn blocks(plate: &[f32], around: &[f32], blocks: &mut [f32]) {
        let (rows, columns) = (Self::BLOCK + 2, Self::BLOCK + 4);
        for (tile, block) in blocks.chunks_exact_mut(rows * columns).enumerate() {
            let (top, left) = (tile / Self::GRID[1] * Self::BLOCK, tile % Self::GRID[1] * Self::BLOCK);
            for (index, cell) in block.iter_mut().enumerate() {
                let (row, column) = (index / columns, index % columns);
                let source = match ((1..rows - 1).contains(&row), (2..columns - 2).contains(&column)) {
                    (true, true) => plate,
                    (true, false) if column == 1 || column == columns - 2 => around,
                    (false, true) => around,
                    _ => continue,
                };
                *cell = Self::at(source, (top + row).wrapping_sub(1), (left + column).wrapping_sub(2));
            }
        }
    }
}

impl Default for Heat {
    fn default() -> Self {
        Self(Data::new().between(Self::HEIGHT * Self::WIDTH, 1.0, 100.0))
    }
}

impl Example for Heat {
    type Output = f32;

    const CODELET: Codelet = codelet!("heat", "heat.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        let mut blocks = vec![0.0; self.output_len()];
        Self::blocks(&self.0, &vec![0.0; self.0.len()], &mut blocks);
        Ok(vec![("u", shaped(&blocks, &self.output_shape())?)])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![Self::GRID[0], Self::GRID[1], Self::BLOCK + 2, Self::BLOCK + 4]
    }

    /// The halos of `u` were last exchanged two rounds before the end.
    fn compute(&self, output: &mut [f32]) {
        let earlier = (2..Self::ROUNDS).fold(self.0.clone(), |plate, _| Self::round(&plate));
        Self::blocks(&Self::round(&Self::round(&earlier)), &earlier, output);
    }
}

/// Two matrices, row by row.
pub struct Product {
    x: Vec<f32>,
    w: Vec<f32>,
}

impl Product {
    const GROUPS: usize = 368;
    const GROUP_ROWS: usize = 16;
    const PARTS: usize = 4;
    const INNER: usize = 128;
    const COLUMNS: usize = 32;
}

impl Default for Product {
    fn default() -> Self {
        let mut data = Data::new();
        Self {
            x: data.summable(Self::GROUPS * Self::GROUP_ROWS * Self::INNER),
            w: data.summable(Self::INNER * Self::COLUMNS),
        }
    }
}

impl Example for Product {
    type Output = f32;

    const CODELET: Codelet = codelet!("product", "product.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        let (width, mut x) = (Self::INNER / Self::PARTS, Vec::new());
        for group in self.x.chunks_exact(Self::GROUP_ROWS * Self::INNER) {
            for part in 0..Self::PARTS {
                x.extend(group.chunks_exact(Self::INNER).flat_map(|row| &row[part * width..][..width]));
            }
        }
        let x = shaped::<f32>(&x, &[Self::GROUPS, Self::PARTS, Self::GROUP_ROWS, width])?;
        Ok(vec![("x", x), ("w", shaped(&self.w, &[Self::PARTS, width, Self::COLUMNS])?)])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![Self::GROUPS * Self::GROUP_ROWS, Self::COLUMNS]
    }

    fn compute(&self, output: &mut [f32]) {
        for (sums, row) in output.chunks_exact_mut(Self::COLUMNS).zip(self.x.chunks_exact(Self::INNER)) {
            sums.fill(0.0);
            for (factor, weights) in row.iter().zip(self.w.chunks_exact(Self::COLUMNS)) {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += factor * weight);
            }
        }
    }
}
