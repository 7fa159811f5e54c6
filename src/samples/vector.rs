//! Examples of floating-point arithmetic on vectors.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::data::{Data, Float};
use super::{Codelet, Example, codelet, widen};
use crate::{Result, Tensor};

pub struct Variance {
    pub x: Vec<f16>,
}

impl Variance {
    /// As in the job file.
    pub const EPSILON: f32 = 1e-5;

    pub fn new(length: usize) -> Self {
        Self { x: Data::new().between(length, 0.0, 4.0) }
    }
}

impl Default for Variance {
    fn default() -> Self {
        Self::new(32_768)
    }
}

impl Example for Variance {
    type Output = f32;
    const CODELET: Codelet = codelet!("variance", "variance.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.x.len()]
    }

    fn compute(&self, y: &mut [f32]) {
        self.x.convert_to_f32_slice(y);
        for y in y {
            *y = (*y + Self::EPSILON).sqrt().recip();
        }
    }
}

pub struct Outer<T> {
    pub x: Vec<T>,
    pub w: Vec<T>,
}

impl<T: Float> Outer<T> {
    pub fn new(rows: usize, columns: usize) -> Self {
        let mut data = Data::new();
        Self { x: data.between(rows, -4.0, 4.0), w: data.between(columns, -4.0, 4.0) }
    }
}

impl<T: Float> Default for Outer<T> {
    fn default() -> Self {
        Self::new(96, 2048 / size_of::<T>())
    }
}

impl Example for Outer<f32> {
    type Output = f32;
    const CODELET: Codelet = codelet!("outer-f32", "outer.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x)), ("w", Tensor::from_slice(&self.w))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.x.len(), self.w.len()]
    }

    fn compute(&self, y: &mut [f32]) {
        for (row, &x) in self.x.iter().enumerate() {
            scale(&self.w, x, &mut y[row * self.w.len()..]);
        }
    }
}

impl Example for Outer<f16> {
    type Output = f16;
    const CODELET: Codelet = codelet!("outer-f16", "outer.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x)), ("w", Tensor::from_slice(&self.w))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.x.len(), self.w.len()]
    }

    fn compute(&self, y: &mut [f16]) {
        let w = widen(&self.w);
        let mut products = vec![0.0; w.len()];
        for (row, x) in self.x.iter().enumerate() {
            scale(&w, x.to_f32(), &mut products);
            y[row * w.len()..][..w.len()].convert_from_f32_slice(&products);
        }
    }
}

fn scale(values: &[f32], factor: f32, products: &mut [f32]) {
    for (product, value) in products.iter_mut().zip(values) {
        *product = factor * value;
    }
}

pub struct Sum {
    pub x: Vec<f32>,
}

impl Sum {
    pub fn new(length: usize) -> Self {
        Self { x: Data::new().summable(length) }
    }
}

impl Default for Sum {
    fn default() -> Self {
        Self::new(65_536)
    }
}

impl Example for Sum {
    type Output = f32;
    const CODELET: Codelet = codelet!("sum", "sum.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![]
    }

    fn compute(&self, total: &mut [f32]) {
        // As many independent sums as the tile has: four on each of six workers.
        let mut sums = [0.0; 24];
        let (groups, rest) = self.x.as_chunks::<24>();
        for group in groups {
            sums = std::array::from_fn(|lane| sums[lane] + group[lane]);
        }
        total[0] = sums.iter().chain(rest).sum();
    }
}

pub struct Segments {
    pub x: Vec<f32>,
    pub bounds: Vec<u16>,
}

impl Segments {
    pub fn new(segments: usize, longest: u16) -> Self {
        let mut data = Data::new();
        let mut end = 0;
        let mut bounds = vec![0];
        bounds.extend(data.draw(segments, |rng| {
            end += rng.u16(..=longest);
            end
        }));
        Self { x: data.summable(end.into()), bounds }
    }
}

impl Default for Segments {
    fn default() -> Self {
        Self::new(8192, 8)
    }
}

impl Example for Segments {
    type Output = f32;
    const CODELET: Codelet = codelet!("segments", "segments.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x)), ("bounds", Tensor::from_slice(&self.bounds))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.bounds.len() - 1]
    }

    fn compute(&self, y: &mut [f32]) {
        for (y, &[start, end]) in y.iter_mut().zip(self.bounds.array_windows()) {
            *y = self.x[start.into()..end.into()].iter().sum();
        }
    }
}
