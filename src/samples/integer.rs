//! Examples of integer code.

use super::data::Data;
use super::{Codelet, Example, codelet};
use crate::{Result, Tensor};

pub struct Collatz {
    pub x: Vec<u32>,
}

impl Collatz {
    /// The first number whose path leaves 32 bits.
    const LIMIT: u32 = 159_487;

    pub fn new(length: usize) -> Self {
        Self { x: Data::new().draw(length, |rng| rng.u32(..Self::LIMIT)) }
    }
}

impl Default for Collatz {
    fn default() -> Self {
        Self::new(2048)
    }
}

impl Example for Collatz {
    type Output = u32;
    const CODELET: Codelet = codelet!("collatz", "collatz.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("x", Tensor::from_slice(&self.x))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.x.len()]
    }

    fn compute(&self, y: &mut [u32]) {
        for (y, &x) in y.iter_mut().zip(&self.x) {
            let (mut number, mut steps) = (x, 0);
            while number > 1 {
                let odd = number % 2;
                number = if odd == 1 { 3 * number + 1 } else { number } / 2;
                steps += 1 + odd;
            }
            *y = steps;
        }
    }
}

pub struct Distance {
    pub a: Vec<u8>,
    pub b: Vec<u8>,
}

impl Distance {
    pub fn new(a_length: usize, b_length: usize) -> Self {
        let mut data = Data::new();
        let mut text = |length| data.draw(length, |rng| b"ACGT"[rng.usize(..4)]);
        Self { a: text(a_length), b: text(b_length) }
    }
}

impl Default for Distance {
    fn default() -> Self {
        Self::new(1024, 32)
    }
}

impl Example for Distance {
    type Output = u32;
    const CODELET: Codelet = codelet!("distance", "distance.S");

    fn inputs(&self) -> Result<Vec<(&'static str, Tensor)>> {
        Ok(vec![("a", Tensor::from_slice(&self.a)), ("b", Tensor::from_slice(&self.b))])
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.b.len() + 1]
    }

    fn compute(&self, row: &mut [u32]) {
        for (cell, length) in row.iter_mut().zip(0..) {
            *cell = length;
        }
        for a in &self.a {
            let (mut diagonal, mut best) = (row[0], row[0] + 1);
            row[0] = best;
            for (cell, b) in row[1..].iter_mut().zip(&self.b) {
                best = (best.min(*cell) + 1).min(diagonal + u32::from(a != b));
                diagonal = std::mem::replace(cell, best);
            }
        }
    }
}
