//! Seeded input data.

use fastrand::Rng;
use half::f16;

/// A source of inputs that gives the same ones on every run.
pub(super) struct Data(Rng);

/// A floating-point element type.
pub trait Float {
    fn nearest(value: f32) -> Self;
}

impl Float for f32 {
    fn nearest(value: f32) -> Self {
        value
    }
}

impl Float for f16 {
    fn nearest(value: f32) -> Self {
        Self::from_f32(value)
    }
}

impl Data {
    pub(super) fn new() -> Self {
        Self(Rng::with_seed(1))
    }

    pub(super) fn draw<T>(&mut self, length: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        (0..length).map(|_| one(&mut self.0)).collect()
    }

    /// Values between `low` and `high` that use every bit of the type.
    pub(super) fn between<T: Float>(&mut self, length: usize, low: f32, high: f32) -> Vec<T> {
        self.draw(length, |rng| T::nearest(low + (high - low) * rng.f32()))
    }

    /// Sixteenths from -3 to 3. In single precision their sums, and sums of their products, are exact at
    /// any size that fits a tile, so the host need not add them in the tile's order.
    pub(super) fn summable<T: Float>(&mut self, length: usize) -> Vec<T> {
        self.draw(length, |rng| T::nearest(f32::from(rng.i8(-48..=48)) / 16.0))
    }
}
