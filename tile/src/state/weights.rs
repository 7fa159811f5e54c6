//! The weights of the matrix unit.

use std::mem::offset_of;

use ipujit_ir::layout::WEIGHTS;

use crate::number::half_operands;

/// The weights read as f16 operands and widened, indexed `[phase][input lane][unit]`.
pub type WideWeights = [[[f64; 16]; 4]; 4];

/// The weights read as f32, indexed `[phase][unit]`.
pub type SingleWeights = [[f32; 16]; 8];

/// The 64 weight registers: `$CWEI_u_n` is word `4u + n`. Only the words take part in comparisons.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Weights {
    wide: WideWeights,
    singles: SingleWeights,
    words: [u64; WEIGHTS],
    /// Whether `words` has changed since the other forms were made.
    stale: bool,
}

impl Weights {
    /// Where compiled code finds the registers. When it writes one, it must set the byte at [`Weights::STALE_OFFSET`].
    pub const WORDS_OFFSET: usize = offset_of!(Self, words);
    /// Where it finds the flag that the registers have changed.
    pub const STALE_OFFSET: usize = offset_of!(Self, stale);

    /// Where it finds one of [`Weights::wide`], once that has been called.
    pub const fn wide_offset(phase: usize, lane: usize, unit: usize) -> usize {
        offset_of!(Self, wide) + size_of::<f64>() * (16 * (4 * phase + lane) + unit)
    }

    /// The same for [`Weights::singles`].
    pub const fn single_offset(phase: usize, unit: usize) -> usize {
        offset_of!(Self, singles) + size_of::<f32>() * (16 * phase + unit)
    }

    /// The registers.
    #[inline]
    pub fn words(&self) -> &[u64; WEIGHTS] {
        &self.words
    }

    /// The registers, for writing.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [u64; WEIGHTS] {
        self.stale = true;
        &mut self.words
    }

    /// Writes one register.
    #[inline]
    pub fn set(&mut self, index: usize, word: u64) {
        self.words_mut()[index] = word;
    }

    /// The weights as f16 operands, in which an infinity is a NaN. They are converted once after each change.
    #[inline]
    pub fn wide(&mut self) -> &WideWeights {
        if self.stale {
            self.refresh();
        }
        &self.wide
    }

    /// The weights as f32, with their bits unchanged, rearranged once after each change.
    #[inline]
    pub fn singles(&mut self) -> &SingleWeights {
        if self.stale {
            self.refresh();
        }
        &self.singles
    }

    #[cold]
    fn refresh(&mut self) {
        for (unit, words) in self.words.as_chunks::<4>().0.iter().enumerate() {
            for (index, weight) in half_operands::<16>(bytemuck::cast(*words)).into_iter().enumerate() {
                self.wide[index / 4][index % 4][unit] = weight.into();
            }
            for (phase, weight) in bytemuck::cast::<_, [f32; 8]>(*words).into_iter().enumerate() {
                self.singles[phase][unit] = weight;
            }
        }
        self.stale = false;
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self { wide: WideWeights::default(), singles: SingleWeights::default(), words: [0; WEIGHTS], stale: false }
    }
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Eq for Weights {}
