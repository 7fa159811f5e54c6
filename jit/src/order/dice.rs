//! Random bits for planned loops. They are drawn beforehand, and read like a stream.

use ipujit_ir::layout::WORKERS;
use ipujit_tile::{Context, Prng};

use crate::plan::{DRAWS_IN_A_ROW, MOST_DRAWS};

/// One draw of each worker.
type Row = [[u64; 2]; DRAWS_IN_A_ROW];

/// The rows, with one to spare at each end for host code that reads around them.
#[derive(Default)]
pub(crate) struct Dice(Vec<Row>);

impl Dice {
    /// Makes so many `draws` from each worker's generator.
    pub(crate) fn throw(&mut self, contexts: &mut [Context], draws: [usize; WORKERS]) {
        self.0.resize(MOST_DRAWS + 2, Row::default());
        let (rows, common) = (&mut self.0[1..=MOST_DRAWS], draws.into_iter().fold(usize::MAX, usize::min));
        let mut generators = std::array::from_fn(|worker| contexts[worker % WORKERS].fpu.prng.0);
        // SAFETY: plans are made only on hosts with AVX2.
        unsafe { side_by_side(&mut rows[..common], &mut generators) };
        for (worker, context) in contexts[..WORKERS].iter_mut().enumerate() {
            let mut generator = Prng(generators[worker]);
            rows[common..draws[worker]].iter_mut().for_each(|row| row[worker] = generator.draw());
            context.fpu.prng = generator;
        }
    }

    #[inline]
    pub(crate) fn first_row(&self) -> *const u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }
}

/// Mirrors [`Prng::draw`], with a generator in each lane.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn side_by_side(rows: &mut [Row], generators: &mut Row) {
    use std::arch::x86_64::*;

    use bytemuck::cast;
    // Pairs of vectors turn into the first words of four generators and their second words, and back.
    let turn = |[x, y]: [__m256i; 2]| [_mm256_unpacklo_epi64(x, y), _mm256_unpackhi_epi64(x, y)];
    let shift = |x, bits| _mm256_sll_epi64(x, _mm_cvtsi32_si128(bits));
    let rotate = |x, bits| _mm256_or_si256(shift(x, bits), _mm256_srl_epi64(x, _mm_cvtsi32_si128(64 - bits)));
    let step = |state: &mut [__m256i; 2]| {
        let [s0, s1] = *state;
        let (either, both) = (_mm256_xor_si256(s0, s1), _mm256_and_si256(s0, s1));
        *state = [_mm256_xor_si256(_mm256_xor_si256(rotate(s0, 55), either), shift(either, 14)), rotate(either, 36)];
        _mm256_xor_si256(either, _mm256_or_si256(rotate(both, 1), rotate(both, 2)))
    };
    let [low, high] = cast(*generators);
    let (mut low, mut high) = (turn(low), turn(high));
    rows.fill_with(|| cast([turn([step(&mut low), step(&mut low)]), turn([step(&mut high), step(&mut high)])]));
    *generators = cast([turn(low), turn(high)]);
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn side_by_side(_: &mut [Row], _: &mut Row) {
    unreachable!("other hosts make no plans")
}
