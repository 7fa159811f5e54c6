//! The accumulators as lanes of the graph, for the tile's [`dataflow`](ipujit_tile::aux_lane::dataflow) to run on.

use ipujit_ir::{ARegs, BitOp, Chain, Format, MatrixStep, Relation, Shape};
use ipujit_tile::aux_lane::dataflow::{Datapath, MatrixUnit, first_unit};
use ipujit_tile::{Fpu, Weights};

use super::Lowering;
use super::file::{STAGED, SUMS, TAS};
use super::graph::{Half, Handle, Load, Word, ZERO, constant};
use super::op::LaneOp;

impl Datapath for Lowering<'_> {
    type Word = Word;
    const ZERO: Word = ZERO;

    fn get<const N: usize>(&self, chain: Chain) -> [Word; N] {
        array(self.file.get(first_cell(chain)..first_cell(chain) + N))
    }

    fn set<const N: usize>(&mut self, chain: Chain, first: usize, words: [Word; N]) {
        self.file.set(first_cell(chain) + first, &words);
    }

    fn operands<const N: usize>(&mut self, format: Format, x: ARegs) -> [Word; N] {
        array(self.finite_singles(Shape { format, lanes: N as u8 }, x))
    }

    fn read_partials<const N: usize>(&mut self, format: Format, x: ARegs) -> [Word; N] {
        self.operands(format, x)
    }

    fn write_results<const N: usize>(&mut self, format: Format, dst: ARegs, words: [Word; N]) {
        self.write_as(format, dst, &words);
    }

    fn zip_halves(&self, x: ARegs, y: ARegs) -> [Word; 4] {
        let (x, y) = (self.halves(x), self.halves(y));
        std::array::from_fn(|half| [x[half], y[half]])
    }

    fn magnitudes<const N: usize>(&mut self, x: [Word; N]) -> [Word; N] {
        array(self.magnitude(&x))
    }

    fn add<const N: usize>(&mut self, x: [Word; N], y: [Word; N]) -> [Word; N] {
        array(self.graph.zip(LaneOp::Add, &x, &y))
    }

    fn multiply<const N: usize>(&mut self, x: [Word; N], y: [Word; N]) -> [Word; N] {
        array(self.graph.zip(LaneOp::Mul, &x, &y))
    }

    fn pair_dots<const N: usize>(&mut self, x: [[Word; 2]; N], y: [[Word; 2]; N]) -> [Word; N] {
        let products = self.graph.zip(LaneOp::Mul, x.as_flattened(), y.as_flattened());
        array(self.pairs(LaneOp::Add, &products))
    }

    fn weigh<const N: usize>(&mut self, format: Format, x: [Word; N], mut y: [Word; N]) -> [Word; N] {
        let mut scales = self.file.get(TAS..TAS + 1);
        if format == Format::F16 {
            let singles = self.widen(scales.as_flattened());
            scales = self.graph.map(LaneOp::Finite, &singles);
            y = self.multiply(y, [scales[1]; N]);
        }
        let x = self.multiply(x, [scales[0]; N]);
        self.add(x, y)
    }
}

/// Only plans come here. Cranelift's vectors are too narrow for the matrix unit, so its code calls a routine.
impl MatrixUnit for Lowering<'_> {
    type Input = Vec<Word>;

    fn input(&mut self, format: Format, x: ARegs) -> Vec<Word> {
        match format {
            Format::F8 => self.fp8_values(8, x),
            Format::F16 => self.finite_singles(Shape { format, lanes: 4 }, x),
            _ => self.finite_singles(Shape { format, lanes: 1 }, x),
        }
    }

    fn add_products<const N: usize>(
        &mut self,
        step: MatrixStep,
        set: u8,
        input: &Vec<Word>,
        sums: [Word; N],
    ) -> [Word; N] {
        let units = first_unit(set)..first_unit(set) + N;
        let products = if step.input != Format::F32 {
            self.graph.dots(input, step.phase, units)
        } else {
            let offset = |unit| Weights::single_offset(step.phase.into(), unit) as i32;
            let weights = units.map(|unit| Load { pointer: Handle::WEIGHTS, offset: offset(unit), width: 4 }.word(0));
            self.graph.zip(LaneOp::Mul, &[input[0]; N], &weights.collect::<Vec<_>>())
        };
        self.add(sums, array(products))
    }
}

impl Lowering<'_> {
    /// A write of `x` to `$FP_CLR`, in a program that cannot see the flags.
    pub(super) fn clear_accumulators(&mut self, x: ARegs) {
        let cleared = match self.file.read(x)[0] {
            [Half::Constant(low), Half::Constant(high)] => {
                let clears = (u32::from(high) << 16 | u32::from(low)) & Fpu::ZERO_ACCUMULATORS != 0;
                if !clears {
                    return;
                }
                vec![ZERO; TAS - SUMS]
            }
            word => {
                let bit = self.graph.zip(LaneOp::Bits(BitOp::And), &[word], &[constant(Fpu::ZERO_ACCUMULATORS)]);
                let bit = self.graph.map(LaneOp::FromSigned, &bit);
                let keeps = self.graph.zip(LaneOp::Compare(Relation::Equal), &bit, &[ZERO]);
                let groups = (SUMS..TAS).step_by(4).map(|first| self.file.get(first..first + 4));
                groups.flat_map(|group| self.graph.zip(LaneOp::Bits(BitOp::And), &group, &keeps)).collect()
            }
        };
        self.file.set(SUMS, &cleared);
    }
}

fn first_cell(chain: Chain) -> usize {
    first_unit(chain.set) + if chain.staged { STAGED } else { SUMS }
}

fn array<const N: usize>(words: Vec<Word>) -> [Word; N] {
    words.try_into().expect("there is a word for each lane")
}
