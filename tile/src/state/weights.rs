//! The weights of the matrix unit.

use ipujit_ir::layout::WEIGHTS;

use crate::number::half_operands;

/// The weights read as f16 operands and widened, indexed `[phase][input lane][unit]`.
pub type WideWeights = [[[f32; 16]; 4]; 4];

/// The 64 weight registers: `$CWEI_u_n` is word `4u + n`. Only the words take part in comparisons.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Weights {
    wide: WideWeights,
    /// The registers. Whoever writes them must set `stale`.
    pub words: [u64; WEIGHTS],
    /// Whether `words` has changed since [`Weights::wide`] last ran.
    pub stale: bool,
}

impl Weights {
    /// Writes one register.
    #[inline]
    pub fn set(&mut self, index: usize, word: u64) {
        self.words[index] = word;
        self.stale = true;
    }

    /// The weights as [`half_operands`] gives them, converted once after each change.
    #[inline]
    pub fn wide(&mut self) -> &WideWeights {
        if self.stale {
            self.refresh();
        }
        &self.wide
    }

    #[cold]
    fn refresh(&mut self) {
        for (index, &word) in self.words.iter().enumerate() {
            for (lane, weight) in half_operands::<4>(bytemuck::cast(word)).into_iter().enumerate() {
                self.wide[index % 4][lane][index / 4] = weight;
            }
        }
        self.stale = false;
    }
}

impl Default for Weights {
    fn default() -> Self {
        Self { wide: WideWeights::default(), words: [0; WEIGHTS], stale: false }
    }
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Eq for Weights {}
