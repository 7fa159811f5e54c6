//! The matrix unit in AVX2 and AVX-512, one vector for each set of eight units.
//!
//! It mirrors `ipujit_tile::aux_lane`, without flags, and relies on the host flushing subnormals.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::cast;
use ipujit_tile::guess::NAN_F32;
use ipujit_tile::{Context, Weights};

use super::Frame;
use super::matrix::{Recipe, Slot};

/// For 0 to 4 engines, a mask of their units.
const UNITS_OF: [[i32; 8]; 5] = {
    let (mut masks, mut entry) = ([[0; 8]; 5], 0);
    while entry < 40 {
        masks[entry / 8][entry % 8] = -((entry % 8 < entry / 8 * 2) as i32);
        entry += 1;
    }
    masks
};

/// The weights of one phase, by input lane and unit.
type Column = [[f64; 16]; 4];

/// # Safety
/// For compiled code only, on a host with these features. `slots` points to `count` slots.
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe extern "C" fn run_avx2(frame: &mut Frame, context: &mut Context, slots: *mut Slot, count: usize) {
    let dots = |input: [f32; 4], column: &Column, set: usize| {
        let half = |first: usize| {
            let weights = |lane: usize| cast(column[lane].as_chunks::<4>().0[2 * set + first]);
            let x = |lane: usize| _mm256_set1_pd(input[lane].into());
            _mm256_cvtpd_ps(
                (1..4).fold(_mm256_mul_pd(x(0), weights(0)), |sum, i| _mm256_fmadd_pd(x(i), weights(i), sum)),
            )
        };
        _mm256_set_m128(half(1), half(0))
    };
    // SAFETY: as the caller promises; and `shared` is valid and ours for the whole call of compiled code.
    unsafe { run(&mut (*frame.shared).weights, context, std::slice::from_raw_parts_mut(slots, count), dots) }
}

/// # Safety
/// As for [`run_avx2`].
#[target_feature(enable = "avx2,fma,avx512f")]
pub(super) unsafe extern "C" fn run_avx512(frame: &mut Frame, context: &mut Context, slots: *mut Slot, count: usize) {
    let dots = |input: [f32; 4], column: &Column, set: usize| {
        let weights = |lane: usize| {
            let [a, b, c, d, e, f, g, h] = column[lane].as_chunks().0[set];
            _mm512_setr_pd(a, b, c, d, e, f, g, h)
        };
        let x = |lane: usize| _mm512_set1_pd(input[lane].into());
        _mm512_cvtpd_ps((1..4).fold(_mm512_mul_pd(x(0), weights(0)), |sum, i| _mm512_fmadd_pd(x(i), weights(i), sum)))
    };
    // SAFETY: as in `run_avx2`.
    unsafe { run(&mut (*frame.shared).weights, context, std::slice::from_raw_parts_mut(slots, count), dots) }
}

/// The accumulators of one set.
#[derive(Clone, Copy)]
struct Set {
    sums: __m256,
    staged: __m256,
}

/// `dots` gives what the units of a set add for an input of halves. Their products are exact, so fusing
/// them into the additions changes nothing.
///
/// # Safety
/// The host must have AVX2.
#[inline(always)]
unsafe fn run(
    weights: &mut Weights,
    context: &mut Context,
    slots: &mut [Slot],
    dots: impl Fn([f32; 4], &Column, usize) -> __m256,
) {
    let (sums, staged): ([__m256; 2], [__m256; 2]) = (cast(context.sums), cast(context.staged));
    let [mut low, mut high] = from_fn(|set| Set { sums: sums[set], staged: staged[set] });
    for slot in slots {
        let (recipe, partials) = (slot.recipe, cast::<_, [f64; 2]>(slot.partials));
        let phase = usize::from(recipe.phase);
        let mut results = [0.0; 2];
        for (index, set) in [&mut low, &mut high].into_iter().enumerate() {
            if index >= recipe.sets.into() {
                break;
            }
            // SAFETY: the caller vouches for AVX2.
            unsafe {
                if recipe.kind & Recipe::SINGLE == 0 {
                    results[index] = set.exchange(recipe, Some(partials[index]));
                    set.add(recipe, dots(slot.input, &weights.wide()[phase % 4], index));
                } else {
                    let column = weights.singles()[phase % 8].as_chunks::<8>().0[index];
                    let products = _mm256_mul_ps(_mm256_set1_ps(slot.input[0]), cast(column));
                    let has_turn = phase % 2 == index;
                    let output = set.exchange(recipe, has_turn.then_some(partials[0]));
                    results[0] = if has_turn { output } else { results[0] };
                    set.add(recipe, products);
                }
            }
        }
        slot.partials = cast(results);
    }
    (context.sums, context.staged) = (cast([low.sums, high.sums]), cast([low.staged, high.staged]));
}

impl Set {
    /// Swaps at phase 0, and then shifts `input` in if there is one. A pair of words travels as an f64's bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn exchange(&mut self, recipe: Recipe, input: Option<f64>) -> f64 {
        let is_slic = recipe.kind & Recipe::SLIC != 0;
        if !is_slic && recipe.phase == 0 {
            let (sums, staged) = (self.sums, self.staged);
            *self = Self { sums: within(recipe.engines, staged, sums), staged: within(recipe.engines, sums, staged) };
        }
        let Some(input) = input else { return 0.0 };
        let chain = if is_slic { self.sums } else { self.staged };
        let (moved, input) = (_mm256_permute4x64_pd::<0b11_11_10_01>(cast(chain)), _mm256_set1_pd(input));
        let shifted = if recipe.engines == 4 {
            cast(_mm256_blend_pd::<0b1000>(moved, input))
        } else {
            within(recipe.engines, within(recipe.engines - 1, cast(moved), cast(input)), chain)
        };
        if is_slic {
            self.sums = shifted
        } else {
            self.staged = shifted
        }
        _mm256_cvtsd_f64(cast(chain))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn add(&mut self, recipe: Recipe, terms: __m256) {
        let mut sums = _mm256_add_ps(self.sums, terms);
        let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(sums, sums);
        // A branch, to keep this off the chain from one sum to the next.
        if _mm256_movemask_ps(is_nan) != 0 {
            std::hint::cold_path();
            sums = _mm256_blendv_ps(sums, cast([NAN_F32; 8]), is_nan);
        }
        self.sums = within(recipe.engines, sums, self.sums);
    }
}

/// `inside` for the units of the first `engines`, and `outside` for the rest.
#[inline]
#[target_feature(enable = "avx2")]
fn within(engines: u8, inside: __m256, outside: __m256) -> __m256 {
    if engines >= 4 { inside } else { _mm256_blendv_ps(outside, inside, cast(UNITS_OF[usize::from(engines)])) }
}
