//! A worker's random generator: xoroshiro128aox.

/// The state: `$PRNG_0` and `$PRNG_1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Prng(pub [u64; 2]);

impl Prng {
    /// The state after `seed` is written to `$PRNG_SEED`.
    pub fn seeded(seed: u32) -> Self {
        let low = u64::from(seed) | u64::from(!seed) << 32;
        Self([low, low.rotate_left(13)])
    }

    /// Neighbouring seeds give alike first outputs, so the generator is run on until they have parted.
    pub(crate) fn at_reset(seed: u32) -> Self {
        let mut prng = Self::seeded(seed);
        for _ in 0..8 {
            prng.draw();
        }
        prng
    }

    /// The bits for one instruction. That each takes two steps, whatever it needs, is a guess.
    #[inline]
    pub fn draw(&mut self) -> [u64; 2] {
        [self.step(), self.step()]
    }

    #[inline]
    fn step(&mut self) -> u64 {
        let [s0, s1] = self.0;
        let (either, both) = (s0 ^ s1, s0 & s1);
        self.0 = [s0.rotate_left(55) ^ either ^ (either << 14), either.rotate_left(36)];
        either ^ (both.rotate_left(1) | both.rotate_left(2))
    }
}
