//! Follows definedness through the accumulators and the matrix unit.
//!
//! Words in f32 enter and leave the chains as raw bits. Adding to a sum consumes it, and so does narrowing it to f16.

use std::ops::Range;

use ipujit_ir::{ARegs, Chain, Format, MatrixFlow, MatrixStep, Shape, Term};
use ipujit_tile::aux_lane::shift;

use super::Step;
use super::checker::Use;
use super::report::Detail;
use super::shadow::{Shadow, Source};
use crate::FindingKind;

const SET_UNITS: usize = 8;
const ALL_ENGINES: u8 = 4;

impl Step<'_, '_> {
    pub(super) fn accumulate(&mut self, term: Term, shape: Shape, x: ARegs, y: ARegs) {
        self.consume_lanes(x, shape);
        self.consume_lanes(y, shape);
        self.consume_sums(0..term.sums(shape).into());
    }

    pub(super) fn blend(&mut self, shape: Shape, dst: ARegs, x: ARegs, y: ARegs) {
        self.consume_lanes(x, shape);
        self.consume_lanes(y, shape);
        self.checker.consume(&self.registers.scale, u32::MAX, Use::Arithmetic);
        let lanes = usize::from(shape.lanes);
        let old = *self.registers.sums.first_chunk::<4>().expect("there are 16 units");
        self.write_results(shape.format, dst, &old[..lanes]);
        self.registers.sums[..lanes].fill(Shadow::DEFINED);
    }

    pub(super) fn shift(&mut self, format: Format, chain: Chain, dst: ARegs, x: ARegs) {
        let input = self.read_partials(format, x);
        let words = if chain.staged { &mut self.registers.staged } else { &mut self.registers.sums };
        let output = shift(words, chain.set, ALL_ENGINES, input);
        self.write_results(format, dst, &output);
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
        let rows = [x, y].map(|row| self.entering(row));
        let is_defined = rows.as_flattened().iter().all(|word| word.undefined == 0);
        self.drain(false, dst);
        for engine in 0..usize::from(ALL_ENGINES) {
            let halves = || Shadow::gather(|byte| (&rows[byte / 2][engine / 2], engine % 2 * 2 + byte % 2));
            self.registers.sums[2 * engine + usize::from(phase & 1)] =
                if is_defined { Shadow::DEFINED } else { halves() };
        }
    }

    pub(super) fn matrix(&mut self, step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) {
        let lanes = if step.input == Format::F32 { 1 } else { 8 / step.input.bytes() };
        self.consume_lanes(x, Shape { format: step.input, lanes });
        let sets =
            (0..usize::from(step.sets)).map(|set| set * SET_UNITS..set * SET_UNITS + 2 * usize::from(step.engines));
        if step.flow == MatrixFlow::Amp && step.phase == 0 {
            for units in sets.clone() {
                self.registers.sums[units.clone()].swap_with_slice(&mut self.registers.staged[units]);
            }
        }
        self.exchange(step, dst, partials);
        for units in sets {
            self.consume_weights(step, units.clone());
            self.consume_sums(units);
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
        // Two sets at once take halves, which are consumed on the way in, so both chains get the same.
        let input = self.read_partials(step.partials, partials);
        let chain = if step.flow == MatrixFlow::Amp { &mut self.registers.staged } else { &mut self.registers.sums };
        let mut output = [[Shadow::DEFINED; 2]; 2];
        for (leaving, set) in output.iter_mut().zip(sets) {
            *leaving = shift(chain, set, step.engines, input);
        }
        self.write_results(step.result, dst, output.as_flattened());
    }

    #[inline]
    pub(super) fn consume_sums(&mut self, units: Range<usize>) {
        for sum in self.registers.sums[units].iter_mut().filter(|sum| sum.undefined != 0) {
            self.checker.consume(sum, u32::MAX, Use::Arithmetic);
            *sum = Shadow::DEFINED;
        }
    }

    fn consume_weights(&mut self, step: MatrixStep, units: Range<usize>) {
        let (phase, who) = (usize::from(step.phase), self.core.context.id);
        let (column, halves) =
            if step.input == Format::F32 { (phase / 2, phase % 2..phase % 2 + 1) } else { (phase, 0..2) };
        for index in units.map(|unit| 4 * unit + column) {
            for word in self.weights.words[index][halves.clone()].iter().filter(|word| word.undefined != 0) {
                self.checker.consume(word, u32::MAX, Use::Arithmetic);
            }
            if self.checker.order.overlaps_supervisor(who, self.weights.changed_at[index]) {
                self.checker.report(FindingKind::Race, |_| {
                    let weight = format!("$CWEI_{}_{column}", index / 4);
                    Detail::new(format!("{who} uses the weight {weight}, which the supervisor sets after the launch"))
                });
            }
        }
    }

    /// A pair of registers as it enters the accumulators, which may hold it beyond this launch.
    fn entering(&self, group: ARegs) -> [Shadow; 2] {
        let mut words = self.registers.pair(group);
        words.iter_mut().for_each(Shadow::forget_loads);
        words
    }

    fn read_partials(&mut self, format: Format, x: ARegs) -> [Shadow; 2] {
        if format == Format::F16 {
            self.consume_lanes(x, Shape { format, lanes: 2 * x.count });
            return [Shadow::DEFINED; 2];
        }
        for word in self.registers.pair(x) {
            self.checker.note_use(&word, u32::MAX);
        }
        self.entering(x)
    }

    fn write_results(&mut self, format: Format, dst: ARegs, words: &[Shadow]) {
        if format != Format::F16 {
            return self.registers.set_group(dst, |position| words[position]);
        }
        for word in words.iter().filter(|word| word.undefined != 0) {
            self.checker.consume(word, u32::MAX, Use::Arithmetic);
        }
        self.define(dst);
    }
}
