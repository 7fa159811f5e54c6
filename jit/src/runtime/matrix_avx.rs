//! The matrix unit in AVX2 and AVX-512, with one vector for the sums of each set of eight units.
//!
//! It mirrors `ipujit_tile::aux_lane` for finite sums, as long as nothing is small enough for the tile to flush it.
//! Products of halves are exact, so fusing them into the additions changes nothing.

use std::arch::x86_64::*;

use bytemuck::cast;
use ipujit_ir::{Format, MatrixFlow, MatrixStep};
use ipujit_tile::Context;
use ipujit_tile::number::LARGEST_HALF;

use super::Frame;
use super::matrix::Slot;

/// The routine for steps like `step`, with 512-bit vectors if `is_wide`.
pub(crate) fn routine(step: MatrixStep, is_wide: bool) -> *const () {
    /// Turns each flag in turn into a constant parameter.
    macro_rules! choose {
        ([$($known:literal)*]) => {
            if is_wide { run_avx512::<$($known),*> as *const () } else { run_avx2::<$($known),*> as *const () }
        };
        ([$($known:literal)*] $flag:expr $(, $rest:expr)*) => {
            if $flag { choose!([$($known)* true] $($rest),*) } else { choose!([$($known)* false] $($rest),*) }
        };
    }
    choose!([] step.flow == MatrixFlow::Slic, step.input == Format::F32, step.sets == 2, step.engines == 4)
}

/// The weights of one phase, by input lane and unit.
type Column = [[f64; 16]; 4];

/// # Safety
/// For compiled code only, on a host with these features. `slots` points to `count` slots.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe extern "C" fn run_avx2<const SLIC: bool, const SINGLE: bool, const BOTH_SETS: bool, const ALL_ENGINES: bool>(
    frame: &mut Frame,
    context: &mut Context,
    slots: *mut Slot,
    count: usize,
    engines: u32,
    must_fit: u32,
) -> u32 {
    let dots = |input: &[f64; 4], column: &Column, set: usize| {
        let four_units = |quarter: usize| {
            let (x, w) = (|i: usize| _mm256_set1_pd(input[i]), |i: usize| cast(column[i].as_chunks::<4>().0[quarter]));
            _mm256_cvtpd_ps((1..4).fold(_mm256_mul_pd(x(0), w(0)), |sum, i| _mm256_fmadd_pd(x(i), w(i), sum)))
        };
        _mm256_set_m128(four_units(2 * set + 1), four_units(2 * set))
    };
    let layout = Layout {
        is_slic: SLIC,
        is_single: SINGLE,
        both_sets: BOTH_SETS,
        engines: if ALL_ENGINES { 4 } else { engines },
    };
    // SAFETY: as the caller promises.
    unsafe { layout.run(frame, context, slots, count, must_fit != 0, dots) }
}

/// # Safety
/// As for [`run_avx2`].
#[target_feature(enable = "avx2,fma,f16c,avx512f")]
unsafe extern "C" fn run_avx512<
    const SLIC: bool,
    const SINGLE: bool,
    const BOTH_SETS: bool,
    const ALL_ENGINES: bool,
>(
    frame: &mut Frame,
    context: &mut Context,
    slots: *mut Slot,
    count: usize,
    engines: u32,
    must_fit: u32,
) -> u32 {
    let dots = |input: &[f64; 4], column: &Column, set: usize| {
        let x = |i: usize| _mm512_set1_pd(input[i]);
        // SAFETY: it reads the eight numbers of one array.
        let w = |i: usize| unsafe { _mm512_loadu_pd(column[i].as_chunks::<8>().0[set].as_ptr()) };
        _mm512_cvtpd_ps((1..4).fold(_mm512_mul_pd(x(0), w(0)), |sum, i| _mm512_fmadd_pd(x(i), w(i), sum)))
    };
    let layout = Layout {
        is_slic: SLIC,
        is_single: SINGLE,
        both_sets: BOTH_SETS,
        engines: if ALL_ENGINES { 4 } else { engines },
    };
    // SAFETY: as the caller promises.
    unsafe { layout.run(frame, context, slots, count, must_fit != 0, dots) }
}

/// What all steps of a batch share. Once inlined it is constant, and the tests on it vanish.
#[derive(Clone, Copy)]
struct Layout {
    is_slic: bool,
    is_single: bool,
    both_sets: bool,
    engines: u32,
}

/// The accumulators of one set.
#[derive(Clone, Copy)]
struct Set {
    sums: __m256,
    staged: __m256,
    /// The total of all sums so far, which stays finite only if they do.
    probe: __m256,
    /// The least magnitude so far but zero, as its bits less one.
    least: __m256i,
}

impl Set {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn watch(&mut self, values: __m256) {
        let magnitudes = _mm256_and_si256(cast(values), cast([i32::MAX; 8]));
        self.least = _mm256_min_epu32(self.least, _mm256_sub_epi32(magnitudes, cast([1; 8])));
    }

    /// The products of `x` and `weights`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn multiply(&mut self, x: __m256, weights: __m256) -> __m256 {
        let products = _mm256_mul_ps(x, weights);
        [x, weights, products].into_iter().for_each(|values| self.watch(values));
        products
    }
}

impl Layout {
    /// `dots` gives what the units of a set add for an input of halves.
    ///
    /// # Safety
    /// As for [`run_avx2`].
    #[inline(always)]
    unsafe fn run(
        self,
        frame: &mut Frame,
        context: &mut Context,
        slots: *mut Slot,
        count: usize,
        must_fit: bool,
        dots: impl Fn(&[f64; 4], &Column, usize) -> __m256,
    ) -> u32 {
        // SAFETY: the caller vouches for the slots, the frame and the host's features. `doubles` is the only
        // field that compiled code leaves unset, and it is written before any reference to a slot is made.
        unsafe {
            for slot in (0..count).map(|position| slots.add(position)) {
                (*slot).doubles = cast(_mm256_cvtps_pd(_mm_cvtph_ps(cast([(*slot).input, 0]))));
            }
            let weights = &mut (*frame.shared).weights;
            let (doubles, singles) =
                if self.is_single { (None, Some(weights.singles())) } else { (Some(weights.wide()), None) };
            let (sums, staged): ([__m256; 2], [__m256; 2]) = (cast(context.sums), cast(context.staged));
            let [mut low, mut high] = [0, 1].map(|set| Set {
                sums: sums[set],
                staged: staged[set],
                probe: cast([0; 8]),
                least: cast([-1; 8]),
            });
            let slots = std::slice::from_raw_parts_mut(slots, count);
            for slot in &mut *slots {
                let (phase, [first, second]) = (slot.phase as usize, slot.partials);
                if let Some(singles) = singles {
                    // An f32 input is half as wide, so the sets take turns to shift.
                    let (x, [w0, w1]) = (cast([slot.input as u32; 8]), cast(singles[phase % 8]));
                    let terms = low.multiply(x, w0);
                    let mut output = self.step(&mut low, phase, (phase % 2 == 0).then_some(first), terms);
                    if self.both_sets {
                        let terms = high.multiply(x, w1);
                        output |= self.step(&mut high, phase, (phase % 2 == 1).then_some(first), terms);
                    }
                    slot.partials = [output, 0];
                } else if let Some(doubles) = doubles {
                    let step = |set, index, input| {
                        self.step(set, phase, Some(input), dots(&slot.doubles, &doubles[phase % 4], index))
                    };
                    slot.partials =
                        [step(&mut low, 0, first), if self.both_sets { step(&mut high, 1, second) } else { 0 }];
                }
            }
            let (low_probe, high_probe) = (_mm256_sub_ps(low.probe, low.probe), _mm256_sub_ps(high.probe, high.probe));
            let is_finite = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(low_probe, high_probe)) == 0;
            let least: [u32; 8] = cast(_mm256_min_epu32(low.least, high.least));
            let is_tiny = least.into_iter().fold(u32::MAX, u32::min) < f32::MIN_POSITIVE.to_bits();
            if !is_finite || is_tiny || must_fit && !slots.iter().all(fits_in_halves) {
                return 1;
            }
            (context.sums, context.staged) = (cast([low.sums, high.sums]), cast([low.staged, high.staged]));
            0
        }
    }

    /// Swaps at phase 0, shifts two words in and out if there is an `input`, and adds `terms`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn step(self, set: &mut Set, phase: usize, input: Option<u64>, terms: __m256) -> u64 {
        if !self.is_slic && phase == 0 {
            (set.sums, set.staged) =
                (within(self.engines, set.staged, set.sums), within(self.engines, set.sums, set.staged));
        }
        let chain = if self.is_slic { &mut set.sums } else { &mut set.staged };
        let output = input.map_or(0, |input| {
            let [leaving, second, third, fourth]: [u64; 4] = cast(*chain);
            let moved = within(self.engines - 1, cast([second, third, fourth, input]), cast([input; 4]));
            *chain = within(self.engines, moved, *chain);
            leaving
        });
        let sums = _mm256_add_ps(set.sums, terms);
        // A product of halves is zero or far from tiny, so it either swamps a tiny sum or leaves it to be seen.
        if self.is_single {
            set.watch(set.sums);
        }
        set.watch(sums);
        set.probe = _mm256_add_ps(set.probe, within(self.engines, sums, _mm256_setzero_ps()));
        set.sums = within(self.engines, sums, set.sums);
        output
    }
}

/// Whether no way of narrowing the slot's results can raise a flag.
fn fits_in_halves(slot: &Slot) -> bool {
    let magnitudes = cast::<_, [u32; 4]>(slot.partials).map(|bits| bits << 1 >> 1);
    magnitudes.into_iter().fold(0, u32::max) <= LARGEST_HALF
}

/// `inside` for the units of the first `engines`, and `outside` for the rest.
#[inline]
#[target_feature(enable = "avx2")]
fn within(engines: u32, inside: __m256, outside: __m256) -> __m256 {
    let is_inside = _mm256_cmpgt_epi32(cast([engines; 8]), cast([0, 0, 1, 1, 2, 2, 3, 3]));
    _mm256_blendv_ps(outside, inside, cast(is_inside))
}
