//! Follows definedness through the accumulators and the matrix unit.
//!
//! Words in f32 enter and leave the chains as raw bits. Adding to a sum consumes it, and so does narrowing it to f16.

use std::ops::Range;

use ipujit_ir::{ARegs, Chain, Format, MatrixFlow, MatrixStep, Shape, Term};
use ipujit_tile::aux_lane::{ALL_ENGINES, SET_UNITS, shift};

use super::Step;
use super::aux_lane::Lanes;
use super::report::Detail;
use super::shadow::{Shadow, Source};
use crate::FindingKind;

impl Step<'_, '_> {
    pub(super) fn accumulate(&mut self, term: Term, shape: Shape, x: ARegs, y: ARegs) {
        let (x, y) = (self.lanes(x, shape), self.lanes(y, shape));
        for unit in 0..usize::from(term.sums(shape)) {
            let (of_x, of_y) = match term {
                Term::PairDot => (2 * unit..=2 * unit + 1, 2 * unit..=2 * unit + 1),
                Term::Outer => (unit % 2..=unit % 2, unit / 2..=unit / 2),
                Term::Value | Term::Magnitude | Term::Square | Term::Product => (unit..=unit, unit..=unit),
            };
            let sum = self.registers.sums[unit];
            self.registers.sums[unit] = self.compute(x[of_x].iter().chain(&y[of_y]).chain([&sum]));
        }
    }

    pub(super) fn blend(&mut self, shape: Shape, dst: ARegs, x: ARegs, y: ARegs) {
        let (x, y, scale) = (self.lanes(x, shape), self.lanes(y, shape), self.registers.scale);
        let blended: Lanes = x.iter().zip(&y).map(|(x, y)| self.compute([x, y, &scale])).collect();
        self.read_sums(shape.format, blended.len(), dst);
        self.registers.sums[..blended.len()].copy_from_slice(&blended);
    }

    pub(super) fn read_sums(&mut self, format: Format, count: usize, dst: ARegs) {
        let sums: Lanes = self.registers.sums[..count].iter().copied().collect();
        self.write_results(format, dst, &sums, Self::convert);
    }

    pub(super) fn shift(&mut self, format: Format, chain: Chain, dst: ARegs, x: ARegs) {
        let input = self.read_partials(format, x, Self::convert);
        let words = if chain.staged { &mut self.registers.staged } else { &mut self.registers.sums };
        let output = shift(words, chain.set, ALL_ENGINES, [input[0], input[1]]);
        self.write_results(format, dst, &output, Self::convert);
    }

    pub(super) fn drain(&mut self, stage: bool, dst: ARegs) {
        let registers = &mut *self.registers;
        if stage {
            registers.staged[..SET_UNITS].copy_from_slice(&registers.sums[..SET_UNITS]);
        }
        let output = shift(&mut registers.staged, 0, ALL_ENGINES, [Shadow::DEFINED; 2]);
        registers.set_group(dst, |position| output[position]);
    }

    pub(super) fn interleave(&mut self, phase: u8, dst: ARegs, x: ARegs, y: ARegs) {
        let rows = [self.registers.pair(x), self.registers.pair(y)];
        self.drain(false, dst);
        for engine in 0..usize::from(ALL_ENGINES) {
            let halves = Shadow::gather(|byte| (&rows[byte / 2][engine / 2], engine % 2 * 2 + byte % 2));
            self.registers.sums[2 * engine + usize::from(phase & 1)] = halves;
        }
    }

    pub(super) fn matrix(&mut self, step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) {
        let words = if step.input == Format::F32 { 1 } else { 2 };
        let input = self.registers.pair(x)[..words].iter().fold(Shadow::DEFINED, |sum, word| self.add(&sum, word));
        if step.flow == MatrixFlow::Amp && step.phase == 0 {
            for unit in units_of(step) {
                std::mem::swap(&mut self.registers.sums[unit], &mut self.registers.staged[unit]);
            }
        }
        self.exchange(step, dst, partials);
        for unit in units_of(step) {
            let mut sum = self.add(&{ self.registers.sums[unit] }, &input);
            for word in weights_of_unit(step, unit) {
                self.check_weight_is_ready(word);
                if self.weights.words[word].undefined != 0 {
                    sum = self.add_weight(&sum, word);
                }
            }
            self.registers.sums[unit] = sum;
        }
        if step.input == Format::F32 {
            self.registers.scale = Shadow::unset(Source::Scale);
        }
    }

    /// Shifts partial sums in and results out. With f32 input the sets take turns.
    fn exchange(&mut self, step: MatrixStep, dst: ARegs, partials: ARegs) {
        let turn = step.phase % 2;
        let sets = if step.input == Format::F32 { turn..step.sets.min(turn + 1) } else { 0..step.sets };
        if sets.is_empty() {
            return self.define(dst);
        }
        let convert = |this: &mut Self, word: &Shadow| this.add(word, &Shadow::DEFINED);
        let input = self.read_partials(step.partials, partials, convert);
        let chain = if step.flow == MatrixFlow::Amp { &mut self.registers.staged } else { &mut self.registers.sums };
        let pairs = sets.zip(input.as_chunks().0);
        let output: Lanes = pairs.flat_map(|(set, &pair)| shift(chain, set, step.engines, pair)).collect();
        self.write_results(step.result, dst, &output, convert);
    }

    /// Arithmetic in the matrix unit.
    ///
    /// Its pipeline runs on into a neighbour's partial sums and drops what comes of them. Old or new, those are numbers
    /// that cannot trap, so a racing load is only passed on here, and is reported if the sum is ever stored.
    #[inline]
    fn add(&mut self, sum: &Shadow, term: &Shadow) -> Shadow {
        let mut result = Shadow::DEFINED;
        for operand in [sum, term].into_iter().filter(|operand| operand.undefined != 0) {
            let is_only_raced = operand.bits_from(|source| source.race().is_none()) == 0;
            let passed = match operand.culprit(u32::MAX).and_then(Source::race).filter(|_| is_only_raced) {
                Some(address) => operand.blamed_on(Source::RacedSum(address)),
                None => self.compute([operand]),
            };
            result = if result.undefined == 0 { passed } else { result };
        }
        result
    }

    /// A weight that has been reported counts as defined, or every later step would report it again.
    fn add_weight(&mut self, sum: &Shadow, word: usize) -> Shadow {
        let product = self.add(&{ self.weights.words[word] }, &Shadow::DEFINED);
        if product.undefined == 0 {
            self.weights.excuse(word);
        }
        self.add(sum, &product)
    }

    fn convert(&mut self, word: &Shadow) -> Shadow {
        self.compute([word])
    }

    #[inline]
    fn check_weight_is_ready(&mut self, word: usize) {
        let who = self.core.context.id;
        if self.checker.order.overlaps_supervisor(who, self.weights.changed_at[word]) {
            self.checker.report(FindingKind::Race, |_| {
                let weight = format!("$CWEI_{}_{}", word / 8, word / 2 % 4);
                Detail::new(format!("{who} uses the weight {weight}, which the supervisor sets after the launch"))
            });
        }
    }

    /// The words that enter a chain.
    fn read_partials(&mut self, format: Format, x: ARegs, widen: impl Fn(&mut Self, &Shadow) -> Shadow) -> Lanes {
        if format != Format::F16 {
            return self.registers.pair(x).into_iter().collect();
        }
        self.lanes(x, Shape { format, lanes: 2 * x.count }).iter().map(|half| widen(self, half)).collect()
    }

    /// Writes words that have left the accumulators.
    fn write_results(
        &mut self,
        format: Format,
        dst: ARegs,
        words: &[Shadow],
        narrow: impl Fn(&mut Self, &Shadow) -> Shadow,
    ) {
        if format != Format::F16 {
            return self.registers.set_group(dst, |position| words[position]);
        }
        let halves: Lanes = words.iter().map(|word| narrow(self, word)).collect();
        self.write_lanes(dst, format, &halves);
    }
}

/// The units that take part in a step.
fn units_of(step: MatrixStep) -> impl Iterator<Item = usize> {
    (0..usize::from(step.sets)).flat_map(move |set| (set * SET_UNITS..).take(2 * usize::from(step.engines)))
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
