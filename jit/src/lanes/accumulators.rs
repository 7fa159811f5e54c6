//! The accumulators as lanes of the graph, for the tile's [`dataflow`](ipujit_tile::aux_lane::dataflow) to run on.

use ipujit_ir::{ARegs, Chain, Format, Shape};
use ipujit_tile::aux_lane::dataflow::{Datapath, first_unit};

use super::Lowering;
use super::file::{STAGED, SUMS, TAS};
use super::graph::{LaneOp, Word, ZERO};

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

fn first_cell(chain: Chain) -> usize {
    first_unit(chain.set) + if chain.staged { STAGED } else { SUMS }
}

fn array<const N: usize>(words: Vec<Word>) -> [Word; N] {
    words.try_into().expect("there is a word for each lane")
}
