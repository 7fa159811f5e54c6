//! The decisions from which an input is made. Making them again with smaller numbers gives a simpler input.

/// Draws numbers and records them, or replays a record.
#[derive(Clone, Debug)]
pub(super) struct Choices {
    /// How far above its least value each number was.
    pub(super) made: Vec<u64>,
    next: usize,
    random: Option<fastrand::Rng>,
}

impl Choices {
    /// Random choices after the `first`.
    pub(super) fn random(first: u64, seed: u64) -> Self {
        Self { made: vec![first], next: 0, random: Some(fastrand::Rng::with_seed(seed)) }
    }

    /// Past the end of `made`, every number is its least.
    pub(super) fn replay(made: Vec<u64>) -> Self {
        Self { made, next: 0, random: None }
    }

    pub(super) fn between(&mut self, least: i64, most: i64) -> i64 {
        let width = most.max(least).abs_diff(least);
        if self.next == self.made.len() {
            self.made.push(self.random.as_mut().map_or(0, |random| random.u64(..=width)));
        }
        self.next += 1;
        least.wrapping_add_unsigned(self.made[self.next - 1].min(width))
    }

    /// One of `options`, of which the first is the simplest.
    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.between(0, options.len() as i64 - 1) as usize].clone()
    }
}
