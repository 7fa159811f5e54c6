//! Breaks auxiliary operations into lanes. Each case mirrors its meaning in `ipujit_tile::aux_lane`.

use ipujit_ir::{
    ARegs, AuxOp, AuxOperand, BitOp, Broadcast, Csr, FloatOp, FloatUnaryOp, Format, MatrixStep, PairwiseOp, Pattern,
    Relation, Shape,
};
use ipujit_tile::FpMode;
use ipujit_tile::aux_lane::{PROBABILITY_MASK, dataflow};

use super::extremes::Operand;
use super::file::{AuxFile, TAS};
use super::graph::{Graph, Half, Load, Word, constant};
use super::need::{Need, need};
use super::op::LaneOp;

const ONE: Word = constant(1f32.to_bits());
const MAGNITUDE: Word = constant(0x7fff_ffff);

/// Adds operations to a graph, and their results to a register file.
pub(crate) struct Lowering<'a> {
    pub(crate) graph: &'a mut Graph,
    pub(crate) file: &'a mut AuxFile,
    /// The random bits of an operation that [draws](super::draws).
    pub(crate) dice: Option<[Half; 8]>,
    /// The mode, unless it is to be read from the context.
    pub(crate) mode: Option<FpMode>,
}

impl Lowering<'_> {
    /// Lowers an operation that needs less than its meaning.
    pub(crate) fn lower(&mut self, op: &AuxOp) {
        match *op {
            AuxOp::Nop => {}
            AuxOp::Bits { op, dst, x, y } => {
                let y = match y {
                    AuxOperand::Registers(y) => self.file.read(y),
                    AuxOperand::Constant(bits) => vec![constant(bits)],
                };
                let result = self.graph.zip(LaneOp::Bits(op), &self.file.read(x), &y);
                self.file.write(dst, result.as_flattened());
            }
            AuxOp::Permute { pattern, dst, x, y } => self.permute(pattern, dst, x, y),
            AuxOp::Float { op, shape, dst, x, broadcast, y } => self.float(op, shape, dst, (x, broadcast), y),
            AuxOp::RandomBits { dst } => self.file.write(dst, &self.drawn()),
            AuxOp::RandomMask { shape, dst, x, keep } => self.mask(shape, dst, x, keep),
            AuxOp::FloatUnary { op: FloatUnaryOp::SymmetricUniform, shape, dst, x } => self.uniform(shape, dst, x),
            AuxOp::FloatUnary { op, shape: Shape { format: Format::F16, .. }, dst, x } => {
                let results = self.graph.map(LaneOp::LookUp(op), &low_halves(&self.halves(x)));
                self.write_lanes(Format::F16, dst, &results);
            }
            AuxOp::FloatUnary { op: function, dst, x, .. } if need(op) == Need::Function => {
                let results = self.graph.map(LaneOp::Function(function), &self.file.read(x));
                self.file.write(dst, results.as_flattened());
            }
            AuxOp::FloatUnary { op, dst, x, .. } => self.float_unary(op, dst, x),
            AuxOp::Pairwise { op, lanes, dst, x } => self.pairwise(op, lanes, dst, x),
            AuxOp::Convert { to: to @ (Format::I32 | Format::U32), dst, x, .. } => {
                let op = if to == Format::I32 { LaneOp::ToSigned } else { LaneOp::ToUnsigned };
                let integers = self.graph.map(op, &self.file.read(x));
                self.file.write(dst, integers.as_flattened());
            }
            AuxOp::Convert { from: Shape { format: Format::F8, lanes }, dst, x, .. } => {
                self.fp8_to_halves(lanes, dst, x)
            }
            AuxOp::Convert { from, to: Format::F8, dst, x } => self.halves_to_fp8(from.lanes, dst, x),
            AuxOp::Convert { from, to, dst, x } => {
                let singles = self.singles(from, x);
                self.write_as(to, dst, &singles);
            }
            AuxOp::Accumulate { term, shape, x, y } => dataflow::accumulate(self, term, shape, x, y),
            AuxOp::Blend { shape, dst, x, y } => dataflow::blend(self, shape.format, dst, x, y),
            AuxOp::ReadSums { dst } => dataflow::read_sums(self, dst),
            AuxOp::Shift { format, chain, dst, x } => dataflow::shift_through(self, format, chain, dst, x),
            AuxOp::Drain { stage, dst } => dataflow::drain(self, stage, dst),
            AuxOp::Interleave { phase, dst, x, y } => dataflow::interleave(self, phase, dst, x, y),
            AuxOp::Matrix { step, dst, x, partials } => dataflow::matrix_step(self, step, dst, x, partials),
            AuxOp::GetCsr { dst, .. } => self.file.write(dst, self.file.get(TAS..TAS + 1).as_flattened()),
            AuxOp::PutCsr { csr: Csr::FP_CLR, x } => self.clear_accumulators(x),
            AuxOp::PutCsr { x, .. } => self.file.set(TAS, &self.file.read(x)),
            AuxOp::RandomGaussian { format, dst } => self.gaussian(format, dst),
        }
    }

    /// The input of a matrix step as two raw words, and its partials as four f32.
    pub(crate) fn matrix_operands(&mut self, step: MatrixStep, x: ARegs, partials: ARegs) -> [Vec<Word>; 2] {
        let filled = |words: Vec<Word>, count| words.into_iter().cycle().take(count).collect();
        [filled(self.file.read(x), 2), filled(self.finite_singles(matrix_shape(step.partials, step), partials), 4)]
    }

    /// Takes the results of a matrix step from the four f32 of `output`.
    pub(crate) fn matrix_results(&mut self, step: MatrixStep, dst: ARegs, output: Load) {
        let lanes = matrix_shape(step.result, step).lanes.into();
        self.write_as(step.result, dst, &(0..lanes).map(|lane| output.word(lane)).collect::<Vec<_>>());
    }

    pub(super) fn halves(&self, registers: ARegs) -> Vec<Half> {
        self.file.read(registers).into_flattened()
    }

    /// The lanes of `registers` as f32.
    fn singles(&mut self, shape: Shape, registers: ARegs) -> Vec<Word> {
        let lanes = usize::from(shape.lanes);
        match shape.format {
            Format::F16 => self.widen(&self.halves(registers)[..lanes]),
            Format::I32 => self.graph.map(LaneOp::FromSigned, &self.file.read(registers)),
            Format::U32 => self.graph.map(LaneOp::FromUnsigned, &self.file.read(registers)),
            _ => self.file.read(registers)[..lanes].to_vec(),
        }
    }

    /// The same, for arithmetic whose result stays f32. There an infinite f16 counts as a NaN.
    pub(super) fn finite_singles(&mut self, shape: Shape, registers: ARegs) -> Vec<Word> {
        let singles = self.singles(shape, registers);
        if shape.format == Format::F16 { self.graph.map(LaneOp::Finite, &singles) } else { singles }
    }

    pub(super) fn widen(&mut self, halves: &[Half]) -> Vec<Word> {
        self.graph.map(LaneOp::Widen, &low_halves(halves))
    }

    pub(super) fn write_as(&mut self, format: Format, dst: ARegs, singles: &[Word]) {
        self.write_through(LaneOp::Narrow, format, dst, singles);
    }

    fn write_through(&mut self, narrow: LaneOp, format: Format, dst: ARegs, singles: &[Word]) {
        let words = match (format, self.dice) {
            (Format::F16, Some(dice)) if narrow == LaneOp::Narrow => {
                let rounded = self.graph.zip(LaneOp::Dither, singles, dice.as_chunks().0);
                self.graph.map(narrow, &rounded)
            }
            (Format::F16, _) => self.graph.map(narrow, singles),
            _ => singles.to_vec(),
        };
        self.write_lanes(format, dst, &words);
    }

    /// Writes whole words, or for f16 the low half of each.
    fn write_lanes(&mut self, format: Format, dst: ARegs, words: &[Word]) {
        let halves = words.iter().flat_map(|word| &word[..usize::from(format.bytes() / 2)]);
        self.file.write(dst, &halves.copied().collect::<Vec<_>>());
    }

    fn permute(&mut self, pattern: Pattern, dst: ARegs, x: ARegs, y: ARegs) {
        let source = [self.halves(x), self.halves(y)].concat();
        let lanes = match pattern {
            Pattern::Words([low, high]) => vec![2 * low, 2 * low + 1, 2 * high, 2 * high + 1],
            Pattern::Halves(lanes) => lanes.to_vec(),
            Pattern::Bytes(lanes) => {
                let picked = self.graph.pick_bytes(lanes, [x, y].map(|source| self.file.read(source)[0]));
                return self.file.write(dst, &picked);
            }
        };
        self.file.write(dst, &lanes.iter().map(|&lane| source[usize::from(lane)]).collect::<Vec<_>>());
    }

    /// The lanes of `registers`, one to a word, and the same as f32.
    fn operand(&mut self, format: Format, lanes: u8, registers: ARegs, broadcast: Option<Broadcast>) -> Operand {
        let mut bits =
            if format == Format::F16 { low_halves(&self.halves(registers)) } else { self.file.read(registers) };
        match broadcast {
            None => bits.truncate(lanes.into()),
            Some(part) => bits = vec![bits[usize::from(part == Broadcast::High)]; lanes.into()],
        }
        Operand {
            values: if format == Format::F16 { self.graph.map(LaneOp::Widen, &bits) } else { bits.clone() },
            bits,
        }
    }

    fn float(&mut self, op: FloatOp, shape: Shape, dst: ARegs, (x, broadcast): (ARegs, Option<Broadcast>), y: ARegs) {
        let Shape { format, lanes } = shape;
        let mut x = self.operand(format, lanes, x, broadcast);
        let mut y = self.operand(format, if op == FloatOp::Clamp { 2 } else { lanes }, y, None);
        let op = match op {
            FloatOp::Add => LaneOp::Add,
            FloatOp::AbsAdd => {
                (x.values, y.values) = (self.magnitude(&x.values), self.magnitude(&y.values));
                LaneOp::Add
            }
            FloatOp::Sub => LaneOp::Sub,
            FloatOp::Mul => LaneOp::Mul,
            FloatOp::Div => LaneOp::Div,
            FloatOp::Min | FloatOp::Max | FloatOp::AbsMax | FloatOp::Clamp => {
                let chosen = self.choose(op, format, [x, y]);
                return self.write_through(LaneOp::Restore, format, dst, &chosen);
            }
            FloatOp::Compare(relation) => {
                let masks = self.graph.zip(LaneOp::Compare(relation), &x.values, &y.values);
                return self.write_lanes(format, dst, &masks);
            }
        };
        // An infinite f16 operand makes the result infinite or NaN, and `Narrow` turns both into NaN.
        let result = self.graph.zip(op, &x.values, &y.values);
        self.write_as(format, dst, &result);
    }

    pub(super) fn magnitude(&mut self, singles: &[Word]) -> Vec<Word> {
        self.graph.zip(LaneOp::Bits(BitOp::And), singles, &[MAGNITUDE])
    }

    fn float_unary(&mut self, op: FloatUnaryOp, dst: ARegs, x: ARegs) {
        let mut lanes = self.file.read(x);
        if let FloatUnaryOp::Round(rounding) = op {
            lanes = self.graph.map(LaneOp::Round(rounding), &lanes);
        }
        if matches!(op, FloatUnaryOp::Sqrt | FloatUnaryOp::ReciprocalSqrt) {
            lanes = self.graph.map(LaneOp::Sqrt, &lanes);
        }
        if matches!(op, FloatUnaryOp::Reciprocal | FloatUnaryOp::ReciprocalSqrt) {
            lanes = self.graph.zip(LaneOp::Div, &vec![ONE; lanes.len()], &lanes);
        }
        self.file.write(dst, lanes.as_flattened());
    }

    fn drawn(&self) -> [Half; 8] {
        self.dice.expect("the operation draws")
    }

    /// The probability and the dice are small integers, which compare alike as f32.
    fn mask(&mut self, shape: Shape, dst: ARegs, x: ARegs, keep: ARegs) {
        let x = if shape.format == Format::F16 { low_halves(&self.halves(x)) } else { self.file.read(x) };
        let keep = self.graph.zip(LaneOp::Bits(BitOp::And), &self.file.read(keep), &[constant(PROBABILITY_MASK)]);
        let [dice, keep] =
            [low_halves(&self.drawn()[..x.len()]), keep].map(|integers| self.graph.map(LaneOp::FromSigned, &integers));
        let is_kept = self.graph.zip(LaneOp::Compare(Relation::Less), &dice, &keep);
        let kept = self.graph.zip(LaneOp::Bits(BitOp::And), &x, &is_kept);
        self.write_lanes(shape.format, dst, &kept);
    }

    fn gaussian(&mut self, format: Format, dst: ARegs) {
        let dice = self.drawn();
        let draws = dice.as_chunks::<2>().0.as_chunks::<2>().0;
        let sums: Vec<Half> = draws.iter().map(|&bits| self.graph.sum_of_fields(bits)[0]).collect();
        let values = self.scaled(&sums, 1.0 / 32.0, -186.0 / 32.0);
        self.write_through(LaneOp::Restore, format, dst, &values);
    }

    fn uniform(&mut self, shape: Shape, dst: ARegs, x: ARegs) {
        const UNIT: f32 = 1.0 / 65536.0;
        let halves = self.halves(x);
        if shape.format == Format::F16 {
            let midpoints = self.scaled(&halves, UNIT, UNIT / 2.0 - 0.5);
            return self.write_as(Format::F16, dst, &midpoints);
        }
        // Each half of the integer gives an exact part, so that only their sum is rounded.
        let (low, high): (Vec<_>, Vec<_>) = halves.chunks(2).map(|word| (word[0], word[1])).unzip();
        let (coarse, fine) = (self.scaled(&high, UNIT, -0.5), self.scaled(&low, UNIT * UNIT, UNIT * UNIT / 2.0));
        let midpoints = self.graph.zip(LaneOp::Add, &coarse, &fine);
        self.file.write(dst, midpoints.as_flattened());
    }

    /// `integer * factor + offset` for 16-bit integers.
    fn scaled(&mut self, integers: &[Half], factor: f32, offset: f32) -> Vec<Word> {
        let singles = self.graph.map(LaneOp::FromSigned, &low_halves(integers));
        let products = self.graph.zip(LaneOp::Mul, &singles, &[constant(factor.to_bits())]);
        self.graph.zip(LaneOp::Add, &products, &[constant(offset.to_bits())])
    }

    fn pairwise(&mut self, op: PairwiseOp, lanes: u8, dst: ARegs, x: ARegs) {
        let shape = Shape { format: Format::F16, lanes };
        match op {
            PairwiseOp::Sum => {
                let x = self.finite_singles(shape, x);
                let sums = self.pairs(LaneOp::Add, &x);
                self.file.write(dst, sums.as_flattened());
            }
            PairwiseOp::Max => {
                let Operand { values, bits } = self.operand(Format::F16, lanes, x, None);
                let alternate = |lanes: &[Word], first: usize| lanes[first..].iter().step_by(2).copied().collect();
                let sides =
                    [0, 1].map(|first| Operand { values: alternate(&values, first), bits: alternate(&bits, first) });
                let larger = self.choose(FloatOp::Max, Format::F16, sides);
                self.write_through(LaneOp::Restore, Format::F16, dst, &larger);
            }
        }
    }

    /// Combines neighbours. The tile adds exact products of halves in f64 and then rounds, which for two
    /// terms gives what one f32 addition does.
    pub(super) fn pairs(&mut self, op: LaneOp, lanes: &[Word]) -> Vec<Word> {
        let (even, odd): (Vec<_>, Vec<_>) = lanes.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
        self.graph.zip(op, &even, &odd)
    }
}

fn low_halves(halves: &[Half]) -> Vec<Word> {
    halves.iter().map(|&half| [half, Half::Constant(0)]).collect()
}

/// Two lanes for each set if they are halves. Two f32 fill a register pair, so the sets take turns.
fn matrix_shape(format: Format, step: MatrixStep) -> Shape {
    Shape { format, lanes: if format == Format::F16 { 2 * step.sets } else { 2 } }
}
