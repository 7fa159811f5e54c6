//! Examples for the matrix unit.

use std::array;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::data::Data;
use super::{Codelet, Example, codelet, shaped, widen};
use crate::{Result, Tensor};

pub struct Matmul {
    pub x: Vec<f16>,
    pub w: Vec<f16>,
    pub inputs: usize,
    pub outputs: usize,
}

impl Matmul {
    pub fn new(rows: usize, inputs: usize, outputs: usize) -> Self {
        let mut data = Data::new();
        Self { x: data.summable(rows * inputs), w: data.summable(outputs * inputs), inputs, outputs }
    }

    fn rows(&self) -> usize {
        self.x.len() / self.inputs
    }

    /// `w` in single precision, as `[input][output]`.
    pub fn weights_by_input(&self) -> Vec<f32> {
        let mut by_input = vec![0.0; self.w.len()];
        for (output, weights) in widen(&self.w).chunks_exact(self.inputs).enumerate() {
            for (row, &weight) in by_input.chunks_exact_mut(self.outputs).zip(weights) {
                row[output] = weight;
            }
        }
        by_input
    }
}

impl Default for Matmul {
    fn default() -> Self {
        Self::new(768, 64, 32)
    }
}

impl Example for Matmul {
    type Output = f32;
    const CODELET: Codelet = codelet!("matmul", "zero.S", "matmul.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        let x = shaped(&self.x, &[self.rows(), self.inputs])?;
        Ok(vec![("x", x), ("w", shaped(&self.w, &[self.outputs, self.inputs])?)])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.rows(), self.outputs]
    }

    fn compute(&self, y: &mut [f32]) {
        let (x, w) = (widen(&self.x), self.weights_by_input());
        for (x, y) in x.chunks_exact(self.inputs).zip(y.chunks_exact_mut(self.outputs)) {
            y.fill(0.0);
            // Four inputs at a time, to load and store `y` less often.
            for (x, w) in x.as_chunks::<4>().0.iter().zip(w.chunks_exact(4 * self.outputs)) {
                let w: [_; 4] = array::from_fn(|input| &w[input * y.len()..][..y.len()]);
                for (output, y) in y.iter_mut().enumerate() {
                    *y += x[0] * w[0][output] + x[1] * w[1][output] + x[2] * w[2][output] + x[3] * w[3][output];
                }
            }
        }
    }
}

/// Four taps, with four channels in and out.
pub struct Convolve {
    pub x: Vec<f16>,
    w: Vec<f16>,
}

impl Convolve {
    pub fn new(length: usize) -> Self {
        let mut data = Data::new();
        Self { x: data.summable(4 * (length + 3)), w: data.summable(4 * 4 * 4) }
    }

    /// For each of the 16 values under the window, its weight in each output.
    pub fn weights_by_input(&self) -> [[f32; 4]; 16] {
        array::from_fn(|at| array::from_fn(|output| self.w[16 * (at / 4) + 4 * output + at % 4].to_f32()))
    }
}

impl Default for Convolve {
    fn default() -> Self {
        Self::new(12_288)
    }
}

impl Example for Convolve {
    type Output = f16;
    const CODELET: Codelet = codelet!("convolve", "convolve.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", shaped(&self.x, &[self.x.len() / 4, 4])?), ("w", shaped(&self.w, &[4, 4, 4])?)])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.x.len() / 4 - 3, 4]
    }

    fn compute(&self, y: &mut [f16]) {
        let (x, w) = (widen(&self.x), self.weights_by_input());
        let convolve = |window: &[f32; 16]| {
            let add = |sums: [f32; 4], (x, w): (&f32, &[f32; 4])| array::from_fn(|output| sums[output] + x * w[output]);
            window.iter().zip(&w).fold([0.0; 4], add)
        };
        let sums: Vec<_> = x.array_windows().step_by(4).map(convolve).collect();
        y.convert_from_f32_slice(sums.as_flattened());
    }
}
