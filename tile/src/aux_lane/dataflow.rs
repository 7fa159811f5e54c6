//! How words move through the accumulators, whatever a word is.
//!
//! A worker has two sets of eight units, and each unit has a sum and a staged word. Two neighbouring units make an
//! engine. The sums of a set form a [`Chain`], and so do its staged words: a shift moves every word down by one engine.
//!
//! The interpreter runs these functions on bits, the sanitizer on what it knows of the bits, and the JIT on the nodes of
//! a graph. Each supplies the storage and the arithmetic, as a [`Datapath`].

use std::array::from_fn;

use ipujit_ir::{ARegs, Chain, Format, MatrixFlow, MatrixStep, Shape, Term};

/// Units in each of the two sets.
pub const SET_UNITS: usize = 8;

/// The sums of set 0. Only a shift and the matrix unit reach set 1.
const SUMS: Chain = Chain { set: 0, staged: false };
const STAGED: Chain = Chain { set: 0, staged: true };

/// The number, from 0 to 15, of the first unit of `set`.
pub const fn first_unit(set: u8) -> usize {
    (set as usize & 1) * SET_UNITS
}

/// The registers and the arithmetic around the accumulators.
pub trait Datapath {
    /// What stands for 32 bits.
    type Word: Copy;
    /// The word with no bit set.
    const ZERO: Self::Word;

    /// The first `N` words of `chain`.
    fn get<const N: usize>(&self, chain: Chain) -> [Self::Word; N];
    /// Replaces the words of `chain` from position `first`.
    fn set<const N: usize>(&mut self, chain: Chain, first: usize, words: [Self::Word; N]);

    /// The lanes of `x`, as f32 operands.
    fn operands<const N: usize>(&mut self, format: Format, x: ARegs) -> [Self::Word; N];
    /// The lanes of `x`, as words that enter a chain. Halves are converted, and f32 lanes enter as raw bits.
    fn read_partials<const N: usize>(&mut self, format: Format, x: ARegs) -> [Self::Word; N];
    /// Writes words that have left a chain. Halves are converted, and f32 lanes leave as raw bits.
    fn write_results<const N: usize>(&mut self, format: Format, dst: ARegs, words: [Self::Word; N]);
    /// Four words, each with a half of `x` below the same half of `y`, as raw bits.
    fn zip_halves(&self, x: ARegs, y: ARegs) -> [Self::Word; 4];

    /// `|x[i]|`.
    fn magnitudes<const N: usize>(&mut self, x: [Self::Word; N]) -> [Self::Word; N];
    /// `x[i] + y[i]`.
    fn add<const N: usize>(&mut self, x: [Self::Word; N], y: [Self::Word; N]) -> [Self::Word; N];
    /// `x[i] * y[i]`.
    fn multiply<const N: usize>(&mut self, x: [Self::Word; N], y: [Self::Word; N]) -> [Self::Word; N];
    /// `x[i][0] * y[i][0] + x[i][1] * y[i][1]`, for operands that were halves.
    fn pair_dots<const N: usize>(&mut self, x: [[Self::Word; 2]; N], y: [[Self::Word; 2]; N]) -> [Self::Word; N];
    /// `TAS * x[i] + y[i]`, or for operands that were halves `TAS.low * x[i] + TAS.high * y[i]`.
    fn weigh<const N: usize>(&mut self, format: Format, x: [Self::Word; N], y: [Self::Word; N]) -> [Self::Word; N];
}

/// A datapath that has the weights too.
pub trait MatrixUnit: Datapath {
    /// The vector by which every unit multiplies its weights.
    type Input;

    /// Reads that vector.
    fn input(&mut self, format: Format, x: ARegs) -> Self::Input;

    /// `sums`, which are those of the first `N` units of `set`, each plus the product of `input` and its unit's weights.
    fn add_products<const N: usize>(
        &mut self,
        step: MatrixStep,
        set: u8,
        input: &Self::Input,
        sums: [Self::Word; N],
    ) -> [Self::Word; N];
}

/// [`AuxOp::Accumulate`](ipujit_ir::AuxOp::Accumulate).
pub fn accumulate(path: &mut impl Datapath, term: Term, shape: Shape, x: ARegs, y: ARegs) {
    match (term, shape.lanes) {
        (Term::Outer, _) => add_outer_product(path, shape.format, x, y),
        (Term::PairDot, 2) => add_pair_dots::<2, 1>(path, x, y),
        (Term::PairDot, _) => add_pair_dots::<4, 2>(path, x, y),
        (_, 1) => add_terms::<1>(path, term, shape.format, x, y),
        (_, 2) => add_terms::<2>(path, term, shape.format, x, y),
        (_, 4) => add_terms::<4>(path, term, shape.format, x, y),
        (_, _) => add_terms::<8>(path, term, shape.format, x, y),
    }
}

/// A product is rounded before it is added. Whether hardware fuses the two is not known.
fn add_terms<const N: usize>(path: &mut impl Datapath, term: Term, format: Format, x: ARegs, y: ARegs) {
    let x = path.operands::<N>(format, x);
    let terms = match term {
        Term::Value => x,
        Term::Magnitude => path.magnitudes(x),
        Term::Square => path.multiply(x, x),
        Term::Product => {
            let y = path.operands(format, y);
            path.multiply(x, y)
        }
        Term::PairDot | Term::Outer => unreachable!("{term:?} mixes lanes"),
    };
    add_to_sums(path, terms);
}

fn add_pair_dots<const LANES: usize, const PAIRS: usize>(path: &mut impl Datapath, x: ARegs, y: ARegs) {
    let [x, y] = [x, y].map(|group| {
        let lanes = path.operands::<LANES>(Format::F16, group);
        from_fn(|pair| [lanes[2 * pair], lanes[2 * pair + 1]])
    });
    let terms = path.pair_dots::<PAIRS>(x, y);
    add_to_sums(path, terms);
}

fn add_outer_product(path: &mut impl Datapath, format: Format, x: ARegs, y: ARegs) {
    let ([x0, x1], [y0, y1]) = (path.operands(format, x), path.operands(format, y));
    let terms = path.multiply([x0, x1, x0, x1], [y0, y0, y1, y1]);
    add_to_sums(path, terms);
}

#[inline]
fn add_to_sums<P: Datapath, const N: usize>(path: &mut P, terms: [P::Word; N]) {
    let sums = path.add(path.get(SUMS), terms);
    path.set(SUMS, 0, sums);
}

/// [`AuxOp::Blend`](ipujit_ir::AuxOp::Blend).
pub fn blend(path: &mut impl Datapath, format: Format, dst: ARegs, x: ARegs, y: ARegs) {
    match format {
        Format::F16 => blend_lanes::<4>(path, format, dst, x, y),
        _ => blend_lanes::<2>(path, format, dst, x, y),
    }
}

fn blend_lanes<const N: usize>(path: &mut impl Datapath, format: Format, dst: ARegs, x: ARegs, y: ARegs) {
    let (x, y) = (path.operands::<N>(format, x), path.operands(format, y));
    let blended = path.weigh(format, x, y);
    path.write_results(format, dst, path.get::<N>(SUMS));
    path.set(SUMS, 0, blended);
}

/// [`AuxOp::ReadSums`](ipujit_ir::AuxOp::ReadSums).
pub fn read_sums(path: &mut impl Datapath, dst: ARegs) {
    path.write_results(Format::F16, dst, path.get::<4>(SUMS));
}

/// [`AuxOp::Shift`](ipujit_ir::AuxOp::Shift).
pub fn shift_through(path: &mut impl Datapath, format: Format, chain: Chain, dst: ARegs, x: ARegs) {
    let input = path.read_partials(format, x);
    let output = shift::<_, SET_UNITS>(path, chain, input);
    path.write_results(format, dst, output);
}

/// [`AuxOp::Drain`](ipujit_ir::AuxOp::Drain).
pub fn drain<P: Datapath>(path: &mut P, stage: bool, dst: ARegs) {
    if stage {
        path.set(STAGED, 0, path.get::<SET_UNITS>(SUMS));
    }
    let output = shift::<_, SET_UNITS>(path, STAGED, [P::ZERO; 2]);
    path.write_results(Format::F32, dst, output);
}

/// [`AuxOp::Interleave`](ipujit_ir::AuxOp::Interleave).
pub fn interleave(path: &mut impl Datapath, phase: u8, dst: ARegs, x: ARegs, y: ARegs) {
    let words = path.zip_halves(x, y);
    drain(path, false, dst);
    for (engine, word) in words.into_iter().enumerate() {
        path.set(SUMS, 2 * engine + usize::from(phase & 1), [word]);
    }
}

/// Moves the first `N` words of `chain` down by one engine. `input` enters at the top, and engine 0's words leave.
#[inline]
fn shift<P: Datapath, const N: usize>(path: &mut P, chain: Chain, input: [P::Word; 2]) -> [P::Word; 2] {
    let old = path.get::<N>(chain);
    path.set::<N>(chain, 0, from_fn(|unit| if unit + 2 < N { old[unit + 2] } else { input[unit + 2 - N] }));
    [old[0], old[1]]
}

/// [`AuxOp::Matrix`](ipujit_ir::AuxOp::Matrix): one step of AMP or SLIC.
///
/// In both, every unit that takes part adds a product to its sum. They differ in how partial sums enter and leave.
pub fn matrix_step(path: &mut impl MatrixUnit, step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) {
    match step.engines {
        1 => step_units::<2>(path, step, dst, x, partials),
        2 => step_units::<4>(path, step, dst, x, partials),
        3 => step_units::<6>(path, step, dst, x, partials),
        _ => step_units::<8>(path, step, dst, x, partials),
    }
}

/// The first `N` units of each set take part, and the others keep their words.
fn step_units<const N: usize>(path: &mut impl MatrixUnit, step: MatrixStep, dst: ARegs, x: ARegs, partials: ARegs) {
    let input = path.input(step.input, x);
    if step.flow == MatrixFlow::Amp && step.phase == 0 {
        (0..step.sets).for_each(|set| swap::<N>(path, set));
    }
    exchange::<_, N>(path, step, dst, partials);
    for set in 0..step.sets {
        let chain = Chain { set, staged: false };
        let sums = path.add_products::<N>(step, set, &input, path.get(chain));
        path.set(chain, 0, sums);
    }
}

/// Finished sums go to wait in the staged chain, and the partial sums that waited there take their place.
fn swap<const N: usize>(path: &mut impl Datapath, set: u8) {
    let (sums, staged) = (Chain { set, staged: false }, Chain { set, staged: true });
    let (finished, waiting) = (path.get::<N>(sums), path.get::<N>(staged));
    path.set(sums, 0, waiting);
    path.set(staged, 0, finished);
}

/// Shifts partial sums in and results out: through the staged words for AMP, and through the sums for SLIC.
fn exchange<P: Datapath, const N: usize>(path: &mut P, step: MatrixStep, dst: ARegs, partials: ARegs) {
    let chain = |set| Chain { set, staged: step.flow == MatrixFlow::Amp };
    if step.sets == 2 && step.input != Format::F32 {
        let [p0, p1, p2, p3] = path.read_partials(step.partials, partials);
        let [r0, r1] = shift::<_, N>(path, chain(0), [p0, p1]);
        let [r2, r3] = shift::<_, N>(path, chain(1), [p2, p3]);
        return path.write_results(step.result, dst, [r0, r1, r2, r3]);
    }
    // An f32 input is half as wide, so the sets take turns.
    let set = if step.input == Format::F32 { step.phase % 2 } else { 0 };
    if set < step.sets {
        let input = path.read_partials(step.partials, partials);
        let output = shift::<_, N>(path, chain(set), input);
        path.write_results(step.result, dst, output);
    } else {
        path.write_results(Format::F32, dst, [P::ZERO; 2]);
    }
}
