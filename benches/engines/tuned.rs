//! The examples, tuned for an x86-64 host with AVX2, F16C and FMA.
//!
//! Each handles only sizes that fill its vectors. The benchmark checks every result.

use std::arch::x86_64::*;
use std::array;

use bytemuck::cast;
use half::f16;
use ipujit::samples::{Collatz, Convolve, Gather, Matmul, Outer, Segments, Sum, Transpose, Variance};

/// Whether this host can run the functions below.
pub(crate) fn supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") && is_x86_feature_detected!("fma")
}

/// Turns 8 rows of 16 halves at a time, as two squares side by side.
#[target_feature(enable = "avx2")]
pub(crate) fn transpose(&Transpose { ref x, rows, columns }: &Transpose, y: &mut [f16]) {
    let (x_pitch, y_pitch) = (columns / 16, rows / 8);
    let x_blocks = x.as_chunks::<16>().0.chunks_exact(rows * x_pitch);
    let y_blocks = y.as_chunks_mut::<8>().0.chunks_exact_mut(columns * y_pitch);
    for (x, y) in x_blocks.zip(y_blocks) {
        for (strip, y) in y.chunks_exact_mut(16 * y_pitch).enumerate() {
            for (band, x) in x.chunks_exact(8 * x_pitch).enumerate() {
                let mut lines: [__m256i; 8] = array::from_fn(|row| cast(x[row * x_pitch + strip]));
                for _ in 0..3 {
                    lines = array::from_fn(|line| match (lines[line / 2], lines[line / 2 + 4]) {
                        (upper, lower) if line % 2 == 0 => _mm256_unpacklo_epi16(upper, lower),
                        (upper, lower) => _mm256_unpackhi_epi16(upper, lower),
                    });
                }
                for (column, line) in lines.into_iter().enumerate() {
                    [y[column * y_pitch + band], y[(column + 8) * y_pitch + band]] = cast(line);
                }
            }
        }
    }
}

#[target_feature(enable = "avx2")]
pub(crate) fn gather(Gather { table, offsets }: &Gather, y: &mut [f32]) {
    let last = _mm256_set1_epi32(size_of_val(&table[1..]) as i32);
    for (y, &offsets) in y.as_chunks_mut::<8>().0.iter_mut().zip(offsets.as_chunks::<8>().0) {
        let offsets = _mm256_min_epu32(_mm256_cvtepu16_epi32(cast(offsets)), last);
        // SAFETY: the table is not empty, and no offset is beyond that of its last element.
        *y = cast(unsafe { _mm256_i32gather_ps::<1>(table.as_ptr(), offsets) });
    }
}

#[target_feature(enable = "avx2,f16c")]
pub(crate) fn variance(Variance { x }: &Variance, y: &mut [f32]) {
    let (one, epsilon) = (_mm256_set1_ps(1.0), _mm256_set1_ps(Variance::EPSILON));
    for (y, &x) in y.as_chunks_mut::<8>().0.iter_mut().zip(x.as_chunks().0) {
        *y = cast(_mm256_div_ps(one, _mm256_sqrt_ps(_mm256_add_ps(widen(x), epsilon))));
    }
}

#[target_feature(enable = "avx2")]
pub(crate) fn outer_f32(Outer { x, w }: &Outer<f32>, y: &mut [f32]) {
    let w = w.as_chunks::<8>().0;
    for (y, &x) in y.as_chunks_mut::<8>().0.chunks_exact_mut(w.len()).zip(x) {
        for (y, &w) in y.iter_mut().zip(w) {
            *y = cast(_mm256_mul_ps(_mm256_set1_ps(x), cast(w)));
        }
    }
}

#[target_feature(enable = "avx2,f16c")]
pub(crate) fn outer_f16(Outer { x, w }: &Outer<f16>, y: &mut [f16]) {
    let w = widen_all(w);
    for (y, &x) in y.as_chunks_mut().0.chunks_exact_mut(w.len()).zip(x) {
        let x = widen([x; 8]);
        for (y, &w) in y.iter_mut().zip(&w) {
            *y = narrow(_mm256_mul_ps(x, w));
        }
    }
}

/// Keeps 6 rows of 16 outputs in registers.
#[target_feature(enable = "avx2,f16c,fma")]
pub(crate) fn matmul(example: &Matmul, y: &mut [f32]) {
    const ROWS: usize = 6;
    let (inputs, pitch) = (example.inputs, example.outputs / 16);
    let w = example.weights_by_input();
    let w = w.as_chunks::<16>().0;
    let bands = y.as_chunks_mut::<16>().0.chunks_exact_mut(ROWS * pitch);
    for (y, x) in bands.zip(example.x.chunks_exact(ROWS * inputs)) {
        let x = widen_all(x);
        let x: [&[f32]; ROWS] = array::from_fn(|row| &bytemuck::cast_slice(&x)[row * inputs..][..inputs]);
        for group in 0..pitch {
            let mut sums = [[_mm256_setzero_ps(); 2]; ROWS];
            for input in 0..inputs {
                let w: [__m256; 2] = cast(w[input * pitch + group]);
                for (sums, x) in sums.iter_mut().zip(x) {
                    *sums = array::from_fn(|half| _mm256_fmadd_ps(_mm256_set1_ps(x[input]), w[half], sums[half]));
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                y[row * pitch + group] = cast(sums);
            }
        }
    }
}

/// Two positions share a vector. Each tap has its own sum, to keep the chains of additions short.
#[target_feature(enable = "avx2,f16c,fma")]
pub(crate) fn convolve(example: &Convolve, y: &mut [f16]) {
    let w: [__m256; 16] = example.weights_by_input().map(|outputs| cast([outputs; 2]));
    let windows = example.x.as_chunks::<4>().0.array_windows::<5>().step_by(2);
    for (y, x) in y.as_chunks_mut().0.iter_mut().zip(windows) {
        let taps: [__m256; 4] = array::from_fn(|tap| {
            let x = widen(cast([x[tap], x[tap + 1]]));
            let sum = _mm256_mul_ps(_mm256_permute_ps::<0x00>(x), w[4 * tap]);
            let sum = _mm256_fmadd_ps(_mm256_permute_ps::<0x55>(x), w[4 * tap + 1], sum);
            let sum = _mm256_fmadd_ps(_mm256_permute_ps::<0xaa>(x), w[4 * tap + 2], sum);
            _mm256_fmadd_ps(_mm256_permute_ps::<0xff>(x), w[4 * tap + 3], sum)
        });
        *y = narrow(_mm256_add_ps(_mm256_add_ps(taps[0], taps[1]), _mm256_add_ps(taps[2], taps[3])));
    }
}

#[target_feature(enable = "avx2")]
pub(crate) fn sum(Sum { x }: &Sum, total: &mut [f32]) {
    let mut sums = [_mm256_setzero_ps(); 8];
    for group in x.as_chunks::<8>().0.as_chunks::<8>().0 {
        sums = array::from_fn(|lane| _mm256_add_ps(sums[lane], cast(group[lane])));
    }
    total[0] = sums.into_iter().map(|sum| add_lanes(sum)).sum();
}

/// One masked load takes the place of each loop, so no segment may be longer than 8.
#[target_feature(enable = "avx2")]
pub(crate) fn segments(Segments { x, bounds }: &Segments, y: &mut [f32]) {
    let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (y, &[start, end]) in y.iter_mut().zip(bounds.array_windows()) {
        let segment = &x[start.into()..end.into()];
        let mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(segment.len() as i32), lanes);
        // SAFETY: the mask selects only lanes that lie within the segment.
        *y = add_lanes(unsafe { _mm256_maskload_ps(segment.as_ptr(), mask) });
    }
}

/// Steps 32 numbers without branches, until the slowest is done. A comparison gives -1 where it holds.
#[target_feature(enable = "avx2")]
pub(crate) fn collatz(Collatz { x }: &Collatz, y: &mut [u32]) {
    let (zero, one) = (_mm256_setzero_si256(), _mm256_set1_epi32(1));
    for (y, &x) in y.as_chunks_mut::<32>().0.iter_mut().zip(x.as_chunks::<32>().0) {
        let (mut numbers, mut steps): ([__m256i; 4], _) = (cast(x), [zero; 4]);
        loop {
            let mut any_active = zero;
            for (number, steps) in numbers.iter_mut().zip(&mut steps) {
                let half = _mm256_srli_epi32::<1>(*number);
                let active = _mm256_cmpgt_epi32(half, zero);
                let odd = _mm256_and_si256(active, _mm256_cmpeq_epi32(_mm256_and_si256(*number, one), one));
                *number = _mm256_add_epi32(half, _mm256_and_si256(odd, _mm256_add_epi32(*number, one)));
                *steps = _mm256_sub_epi32(*steps, _mm256_add_epi32(active, odd));
                any_active = _mm256_or_si256(any_active, active);
            }
            if _mm256_testz_si256(any_active, any_active) == 1 {
                break;
            }
        }
        *y = cast(steps);
    }
}

#[target_feature(enable = "f16c")]
fn widen(halves: [f16; 8]) -> __m256 {
    _mm256_cvtph_ps(cast(halves))
}

#[target_feature(enable = "f16c")]
fn widen_all(halves: &[f16]) -> Vec<__m256> {
    let mut floats = vec![_mm256_setzero_ps(); halves.len() / 8];
    for (floats, &halves) in floats.iter_mut().zip(halves.as_chunks().0) {
        *floats = widen(halves);
    }
    floats
}

#[target_feature(enable = "f16c")]
fn narrow(floats: __m256) -> [f16; 8] {
    cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats))
}

#[target_feature(enable = "avx2")]
fn add_lanes(lanes: __m256) -> f32 {
    let four = _mm_add_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps::<1>(lanes));
    let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
}
