//! Emits one packed operation, and bridges the places where the host's arithmetic is not the tile's.
//!
//! With subnormals flushed, the two agree on all finite results. They differ in which NaN they give, in f16
//! overflow, and in flags. Only vector instructions are used, since Cranelift folds scalar constants without
//! flushing them.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I16, I16X8, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::{BitOp, FloatUnaryOp, Relation, Rounding};
use ipujit_tile::guess::{NAN_F32, NOISE_BITS};
use ipujit_tile::number::{LARGEST_HALF, LEAST_NORMAL_HALF};

use crate::emitter::{CHECKED, Emitter};
use crate::lanes::tables::table;
use crate::lanes::{LaneOp, ROUNDS_TO_LARGEST_HALF};

// Magnitudes as bits, which order as the numbers do.
const INFINITY: u32 = f32::INFINITY.to_bits();
const LARGEST_SINGLE: u32 = f32::MAX.to_bits();
const SIGN: u32 = 1 << 31;

/// How NaNs and overflows are dealt with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specials {
    /// Each result that can be seen is corrected. Only a NaN in a minimum or a maximum declines.
    Repair,
    /// Flags matter, so any result that could raise one declines.
    Refuse,
}

/// An operation on the lowest `lanes` lanes of two vectors. The other lanes hold anything.
pub(super) struct Pack {
    pub(super) op: LaneOp,
    pub(super) x: Value,
    pub(super) y: Value,
    pub(super) lanes: usize,
    /// Whether the bits of a NaN result matter.
    pub(super) observed: bool,
}

/// Emits packs, and collects the reasons to decline.
pub(crate) struct Arithmetic {
    specials: Specials,
    nan_on_overflow: bool,
    /// Whole vectors that must hold no NaN. One comparison tests two.
    ordered: Vec<Value>,
    /// For each limit, the largest of the magnitudes that must not pass it.
    peaks: BTreeMap<u32, Value>,
}

impl Arithmetic {
    pub(crate) fn new(specials: Specials, nan_on_overflow: bool) -> Self {
        Self { specials, nan_on_overflow, ordered: Vec::new(), peaks: BTreeMap::new() }
    }

    /// A condition under which the results so far are wrong, if there is any.
    pub(crate) fn failure(self, emit: &mut Emitter) -> Option<Value> {
        let mut masks = Vec::new();
        for pair in self.ordered.chunks(2) {
            masks.push(emit.ins().fcmp(FloatCC::Unordered, pair[0], pair[pair.len() - 1]));
        }
        for (limit, peak) in self.peaks {
            masks.push(exceeds(emit, peak, limit));
        }
        let any = masks.into_iter().reduce(|x, y| emit.ins().bor(x, y))?;
        Some(emit.ins().vany_true(any))
    }

    pub(super) fn emit(&mut self, emit: &mut Emitter, pack: &Pack) -> Value {
        let (x, y) = (emit.cast(F32X4, pack.x), emit.cast(F32X4, pack.y));
        let result = match pack.op {
            LaneOp::Bits(op) => return bits(emit, op, x, y),
            LaneOp::Narrow => return self.narrow(emit, x, pack.lanes),
            LaneOp::Dither => return dither(emit, x, y),
            LaneOp::Restore => return emit.narrow(x),
            LaneOp::LookUp(op) => return look_up(emit, op, self.nan_on_overflow, x, pack.lanes),
            LaneOp::Flush => {
                let negative_zero = single(emit, SIGN);
                return emit.ins().fadd(x, negative_zero);
            }
            LaneOp::FromSigned | LaneOp::FromUnsigned => return from_integer(emit, pack.op, x),
            LaneOp::ToSigned | LaneOp::ToUnsigned => return to_integer(emit, pack.op, x),
            // The minimum or maximum has declined every NaN.
            LaneOp::NanIf(_) => return x,
            LaneOp::Int(_) | LaneOp::Function(_) | LaneOp::Gather { .. } | LaneOp::Dot { .. } => {
                unreachable!("only plans have {:?}", pack.op)
            }
            LaneOp::Compare(relation) => {
                if self.specials == Specials::Refuse {
                    [x, y].into_iter().for_each(|operand| self.forbid_nan(emit, operand, pack.lanes));
                }
                return emit.ins().fcmp(condition(relation), x, y);
            }
            LaneOp::Min | LaneOp::Max => {
                // The rules for NaN operands are intricate and seldom needed: plans and the interpreter have them.
                [x, y].into_iter().for_each(|operand| self.forbid_nan(emit, operand, pack.lanes));
                return extreme(emit, pack.op, x, y);
            }
            LaneOp::Finite if self.specials != Specials::Repair => {
                self.bound(emit, x, pack.lanes, LARGEST_SINGLE);
                return x;
            }
            LaneOp::Finite => {
                let zero = single(emit, 0);
                let zero_or_nan = emit.ins().fmul(x, zero);
                emit.ins().fadd(x, zero_or_nan)
            }
            LaneOp::Widen => emit.widen(x),
            LaneOp::Add => emit.ins().fadd(x, y),
            LaneOp::Sub => emit.ins().fsub(x, y),
            LaneOp::Mul => emit.ins().fmul(x, y),
            LaneOp::Div => emit.ins().fdiv(x, y),
            LaneOp::Sqrt => emit.ins().sqrt(x),
            LaneOp::Round(Rounding::Up) => emit.ins().ceil(x),
            LaneOp::Round(Rounding::Down) => emit.ins().floor(x),
            LaneOp::Round(Rounding::TowardZero) => emit.ins().trunc(x),
            LaneOp::Round(_) => emit.ins().nearest(x),
        };
        let result = emit.cast(F32X4, result);
        match self.specials {
            // Widening an infinity raises no flag.
            Specials::Refuse if pack.op == LaneOp::Widen => self.forbid_nan(emit, result, pack.lanes),
            Specials::Refuse => self.bound(emit, result, pack.lanes, LARGEST_SINGLE),
            Specials::Repair if pack.observed => {
                let is_nan = emit.ins().fcmp(FloatCC::Unordered, result, result);
                return nan_where(emit, is_nan, result);
            }
            Specials::Repair => {}
        }
        result
    }

    fn narrow(&mut self, emit: &mut Emitter, x: Value, lanes: usize) -> Value {
        if self.specials != Specials::Repair {
            self.bound(emit, x, lanes, ROUNDS_TO_LARGEST_HALF);
            return emit.narrow(x);
        }
        let magnitude = magnitudes(emit, x, 4);
        let mut value = emit.cast(I32X4, x);
        if !self.nan_on_overflow {
            // As signed integers the positive numbers are the greatest, and as unsigned the negative ones.
            let (positive, negative) = (emit.words([LARGEST_HALF; 4]), emit.words([LARGEST_HALF | SIGN; 4]));
            value = emit.ins().smin(value, positive);
            value = emit.ins().umin(value, negative);
        }
        let limit = if self.nan_on_overflow { ROUNDS_TO_LARGEST_HALF } else { LARGEST_SINGLE };
        let is_nan = exceeds(emit, magnitude, limit);
        let value = nan_where(emit, is_nan, value);
        emit.narrow(value)
    }

    fn forbid_nan(&mut self, emit: &mut Emitter, x: Value, lanes: usize) {
        if lanes == 4 { self.ordered.push(x) } else { self.bound(emit, x, lanes, INFINITY) }
    }

    fn bound(&mut self, emit: &mut Emitter, x: Value, lanes: usize, limit: u32) {
        let magnitude = magnitudes(emit, x, lanes);
        self.peaks.entry(limit).and_modify(|peak| *peak = emit.ins().umax(*peak, magnitude)).or_insert(magnitude);
    }
}

// Conversion keeps the top bits of a NaN, so one constant serves both formats.
const _: () = assert!(NAN_F32 >> 13 & 0x3ff == ipujit_tile::guess::NAN_F16 as u32 & 0x3ff);

fn single(emit: &mut Emitter, bits: u32) -> Value {
    let words = emit.words([bits; 4]);
    emit.cast(F32X4, words)
}

/// The first `lanes` of `x` without their signs, and zero above.
fn magnitudes(emit: &mut Emitter, x: Value, lanes: usize) -> Value {
    let mask = emit.words(std::array::from_fn(|lane| if lane < lanes { !SIGN } else { 0 }));
    let x = emit.cast(I32X4, x);
    emit.ins().band(x, mask)
}

fn exceeds(emit: &mut Emitter, magnitudes: Value, limit: u32) -> Value {
    let limit = emit.words([limit; 4]);
    emit.ins().icmp(IntCC::SignedGreaterThan, magnitudes, limit)
}

fn nan_where(emit: &mut Emitter, mask: Value, x: Value) -> Value {
    let (nan, x) = (emit.words([NAN_F32; 4]), emit.cast(I32X4, x));
    emit.ins().bitselect(mask, nan, x)
}

fn bits(emit: &mut Emitter, op: BitOp, x: Value, y: Value) -> Value {
    let (x, y) = (emit.cast(I32X4, x), emit.cast(I32X4, y));
    match op {
        BitOp::And => emit.ins().band(x, y),
        BitOp::AndNot => emit.ins().band_not(x, y),
        BitOp::Or => emit.ins().bor(x, y),
        BitOp::Xor => emit.ins().bxor(x, y),
    }
}

/// Stochastic rounding, in exact steps. It counts the half's last places in `x`, and adds one if the noise is below
/// what is left over.
fn dither(emit: &mut Emitter, x: Value, dice: Value) -> Value {
    // The upper bound keeps a finite value finite. All beyond it overflow anyway.
    let [exponents, lowest, highest] =
        [INFINITY, LEAST_NORMAL_HALF, 65536f32.to_bits()].map(|bits| emit.words([bits; 4]));
    let power = bits(emit, BitOp::And, x, exponents);
    let power = emit.ins().smax(power, lowest);
    let power = emit.ins().smin(power, highest);
    let (fraction, inversion) = (emit.words([10 << 23; 4]), emit.words([2 * 1f32.to_bits(); 4]));
    let last_place = emit.ins().isub(power, fraction);
    let inverse = emit.ins().isub(inversion, last_place);
    let magnitude = magnitudes(emit, x, 4);
    let [magnitude, last_place, inverse] = [magnitude, last_place, inverse].map(|vector| emit.cast(F32X4, vector));
    let places = emit.ins().fmul(magnitude, inverse);
    let below = emit.ins().trunc(places);
    let dropped = emit.ins().fsub(places, below);

    let dice = emit.cast(I32X4, dice);
    let noise = emit.ins().ushr_imm_u(dice, i64::from(32 - NOISE_BITS));
    let (noise, unit) = (emit.ins().fcvt_from_sint(F32X4, noise), single(emit, (127 - NOISE_BITS) << 23));
    let noise = emit.ins().fmul(noise, unit);
    let goes_up = emit.ins().fcmp(FloatCC::LessThan, noise, dropped);
    let step = bits(emit, BitOp::And, goes_up, last_place);
    let (step, truncated) = (emit.cast(F32X4, step), emit.ins().fmul(below, last_place));
    let rounded = emit.ins().fadd(truncated, step);
    let sign = bits(emit, BitOp::Xor, x, magnitude);
    bits(emit, BitOp::Or, rounded, sign)
}

fn from_integer(emit: &mut Emitter, op: LaneOp, x: Value) -> Value {
    let x = emit.cast(I32X4, x);
    if op == LaneOp::FromSigned { emit.ins().fcvt_from_sint(F32X4, x) } else { emit.ins().fcvt_from_uint(F32X4, x) }
}

fn to_integer(emit: &mut Emitter, op: LaneOp, x: Value) -> Value {
    let x = emit.ins().nearest(x);
    if op == LaneOp::ToSigned { emit.ins().fcvt_to_sint_sat(I32X4, x) } else { emit.ins().fcvt_to_uint_sat(I32X4, x) }
}

/// The lesser or greater of two flushed numbers, with -0 below +0.
fn extreme(emit: &mut Emitter, op: LaneOp, x: Value, y: Value) -> Value {
    let mut pick = |first, second| {
        let (low, high) = if op == LaneOp::Min { (first, second) } else { (second, first) };
        let wins = emit.ins().fcmp(FloatCC::LessThan, low, high);
        let wins = emit.cast(F32X4, wins);
        emit.ins().bitselect(wins, first, second)
    };
    // The two orders differ only between zeros.
    let (one, other) = (pick(x, y), pick(y, x));
    bits(emit, if op == LaneOp::Min { BitOp::Or } else { BitOp::And }, one, other)
}

fn condition(relation: Relation) -> FloatCC {
    match relation {
        Relation::Equal => FloatCC::Equal,
        Relation::NotEqual => FloatCC::NotEqual,
        Relation::Less => FloatCC::LessThan,
        Relation::LessEqual => FloatCC::LessThanOrEqual,
        Relation::Greater => FloatCC::GreaterThan,
        Relation::GreaterEqual => FloatCC::GreaterThanOrEqual,
    }
}

/// The function of the lowest `lanes` halves of `x`.
fn look_up(emit: &mut Emitter, op: FloatUnaryOp, nan_on_overflow: bool, x: Value, lanes: usize) -> Value {
    let table = emit.long(table(op, nan_on_overflow).as_ptr() as i64);
    let x = emit.cast(I16X8, x);
    (0..lanes as u8).fold(x, |results, lane| {
        let input = emit.ins().extractlane(x, lane);
        let index = emit.ins().uextend(I64, input);
        let offset = emit.ins().ishl_imm_u(index, 1);
        let address = emit.ins().iadd(table, offset);
        let result = emit.ins().load(I16, CHECKED, address, 0);
        emit.ins().insertlane(results, result, lane)
    })
}
