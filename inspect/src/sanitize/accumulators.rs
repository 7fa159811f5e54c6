//! Follows definedness through the accumulators and the matrix unit.
//!
//! Words in f32 enter and leave the chains as raw bits. Adding to a sum consumes it, and so does narrowing it to f16.

use std::array::from_fn;
use std::ops::Range;

use ipujit_ir::{ARegs, Chain, Format, MatrixStep, Shape};
use ipujit_tile::aux_lane::dataflow::{self, Datapath, MatrixUnit, first_unit};

use super::Step;
use super::shadow::Shadow;
use super::source::ShadowSource;

/// The shadows of the accumulators, as one operation sees them.
pub(super) struct Accumulators<'x, 's, 'a> {
    step: &'x mut Step<'s, 'a>,
    /// Whether the operation is a step of the matrix unit.
    is_matrix: bool,
}

impl Accumulators<'_, '_, '_> {
    /// A word that is converted to or from f16.
    fn convert(&mut self, word: &Shadow) -> Shadow {
        if self.is_matrix { self.step.add_in_unit(word, &Shadow::DEFINED) } else { self.step.compute([word]) }
    }
}

impl Datapath for Accumulators<'_, '_, '_> {
    type Word = Shadow;
    const ZERO: Shadow = Shadow::DEFINED;

    fn get<const N: usize>(&self, chain: Chain) -> [Shadow; N] {
        let words = if chain.staged { &self.step.registers.staged } else { &self.step.registers.sums };
        from_fn(|unit| words[first_unit(chain.set) + unit])
    }

    fn set<const N: usize>(&mut self, chain: Chain, first: usize, shadows: [Shadow; N]) {
        let words = if chain.staged { &mut self.step.registers.staged } else { &mut self.step.registers.sums };
        words[first_unit(chain.set) + first..][..N].copy_from_slice(&shadows);
    }

    fn operands<const N: usize>(&mut self, format: Format, x: ARegs) -> [Shadow; N] {
        let lanes = self.step.lanes(x, Shape { format, lanes: N as u8 });
        from_fn(|lane| lanes[lane])
    }

    fn read_partials<const N: usize>(&mut self, format: Format, x: ARegs) -> [Shadow; N] {
        match format {
            Format::F16 => self.operands(format, x).map(|half| self.convert(&half)),
            _ => from_fn(|word| self.step.registers.a[x.indices()][word]),
        }
    }

    fn write_results<const N: usize>(&mut self, format: Format, dst: ARegs, words: [Shadow; N]) {
        if format != Format::F16 {
            return self.step.registers.set_group(dst, |position| words[position]);
        }
        let halves = words.map(|word| self.convert(&word));
        self.step.write_lanes(dst, format, &halves);
    }

    fn zip_halves(&self, x: ARegs, y: ARegs) -> [Shadow; 4] {
        let rows = [x, y].map(|row| self.step.registers.pair(row));
        from_fn(|half| Shadow::gather(|byte| (&rows[byte / 2][half / 2], half % 2 * 2 + byte % 2)))
    }

    fn magnitudes<const N: usize>(&mut self, x: [Shadow; N]) -> [Shadow; N] {
        x
    }

    fn add<const N: usize>(&mut self, x: [Shadow; N], y: [Shadow; N]) -> [Shadow; N] {
        from_fn(|lane| self.step.compute([&y[lane], &x[lane]]))
    }

    fn multiply<const N: usize>(&mut self, x: [Shadow; N], y: [Shadow; N]) -> [Shadow; N] {
        from_fn(|lane| self.step.compute([&x[lane], &y[lane]]))
    }

    fn pair_dots<const N: usize>(&mut self, x: [[Shadow; 2]; N], y: [[Shadow; 2]; N]) -> [Shadow; N] {
        from_fn(|pair| self.step.compute(x[pair].iter().chain(&y[pair])))
    }

    fn weigh<const N: usize>(&mut self, _: Format, x: [Shadow; N], y: [Shadow; N]) -> [Shadow; N] {
        let scale = self.step.registers.scale;
        from_fn(|lane| self.step.compute([&x[lane], &y[lane], &scale]))
    }
}

impl MatrixUnit for Accumulators<'_, '_, '_> {
    /// Every lane goes into every product, so one shadow stands for them all.
    type Input = Shadow;

    fn input(&mut self, _: Format, x: ARegs) -> Shadow {
        let words = self.step.registers.pair(x);
        words[..x.count.into()].iter().fold(Shadow::DEFINED, |all, word| self.step.add_in_unit(&all, word))
    }

    fn add_products<const N: usize>(
        &mut self,
        step: MatrixStep,
        set: u8,
        input: &Shadow,
        sums: [Shadow; N],
    ) -> [Shadow; N] {
        from_fn(|unit| {
            let mut sum = self.step.add_in_unit(&sums[unit], input);
            for word in weights_of_unit(step, first_unit(set) + unit) {
                self.step.weights.note_use(word, self.step.checker);
                if self.step.weights.words[word].undefined != 0 {
                    sum = self.step.add_weight(&sum, word);
                }
            }
            sum
        })
    }
}

impl<'s, 'a> Step<'s, 'a> {
    pub(super) fn accumulators(&mut self) -> Accumulators<'_, 's, 'a> {
        Accumulators { step: self, is_matrix: false }
    }

    pub(super) fn matrix(&mut self, step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) {
        dataflow::matrix_step(&mut Accumulators { step: self, is_matrix: true }, step, dst, x, partials);
        if step.input == Format::F32 {
            self.registers.scale = Shadow::unset(ShadowSource::Scale);
        }
    }

    /// Arithmetic in the matrix unit.
    ///
    /// Its pipeline runs on into a neighbour's partial sums and drops what comes of them. Old or new, those are numbers
    /// that cannot trap, so a racing load is only passed on here, and is reported if the sum is ever stored.
    #[inline]
    fn add_in_unit(&mut self, sum: &Shadow, term: &Shadow) -> Shadow {
        let mut result = Shadow::DEFINED;
        for operand in [sum, term].into_iter().filter(|operand| operand.undefined != 0) {
            let is_only_raced = operand.bits_from(|source| source.race().is_none() && !source.is_computed()) == 0;
            let passed =
                match operand.culprit(operand.unreported()).and_then(ShadowSource::race).filter(|_| is_only_raced) {
                    Some(address) => operand.blamed_on(ShadowSource::RacedSum(address)),
                    None => self.compute([operand]),
                };
            result = result.or(passed);
        }
        result
    }

    /// A weight that has been reported counts as computed, or every later step would report it again.
    fn add_weight(&mut self, sum: &Shadow, word: usize) -> Shadow {
        let product = self.add_in_unit(&{ self.weights.words[word] }, &Shadow::DEFINED);
        if product.unreported() == 0 {
            self.weights.excuse(word, product);
        }
        self.add_in_unit(sum, &product)
    }
}

/// The units that take part in a step.
fn units_of(step: MatrixStep) -> impl Iterator<Item = usize> {
    (0..step.sets).flat_map(move |set| (first_unit(set)..).take(2 * usize::from(step.engines)))
}

/// The 32-bit words of weights by which one unit multiplies.
fn weights_of_unit(step: MatrixStep, unit: usize) -> Range<usize> {
    let words = if step.input == Format::F32 { 1 } else { 2 };
    let first = 8 * unit + words * usize::from(step.phase);
    first..first + words
}

/// The words of weights that a step reads, one bit each.
pub(super) fn weights_of(step: MatrixStep) -> u128 {
    units_of(step).flat_map(|unit| weights_of_unit(step, unit)).fold(0, |words, word| words | 1 << word)
}
