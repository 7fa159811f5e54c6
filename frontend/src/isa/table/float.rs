//! Element-wise floating-point arithmetic.

use ipujit_ir::{AuxOp, FloatOp, FloatUnaryOp, Format, PairwiseOp, Relation, Rounding};

use super::{F8V4, F16V2, F16V4, F32, F32V2, Family, Vector};
use crate::isa::Immediate::Choice;
use crate::isa::Kind::*;
use crate::isa::Spread;
use crate::isa::field::*;
use crate::isa::row::Evidence::{Derived, Documented, Guessed};
use crate::isa::row::{Row, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Floating-point arithmetic",
    introduction: "The prefix gives the format and the number of lanes, and the summary holds for each lane. A \
        comparison gives all ones or zero. The hardware's last bits of the roots and transcendental functions are not \
        public.",
    add_rows: |rows| {
        for (vector, base) in [(F32, 0x5800_0000), (F32V2, 0x5800_0003), (F16V2, 0x5800_0001), (F16V4, 0x5800_0002)] {
            arithmetic(rows, vector, base);
            comparisons(rows, vector, base);
        }
        binary(rows, F32, "div", FloatOp::Div, "X / Y").form([ADst(1), ASrc(1), ASrc(1)], 0x5800_0500, [R4, R20, R12]);
        functions(rows);
        round(rows);
        classes(rows);
        pairwise(rows);
    },
};

fn binary<'a>(rows: &'a mut Rows, vector: Vector, name: &str, op: FloatOp, summary: &str) -> &'a mut Row {
    let shape = vector.shape;
    rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::Float {
        op,
        shape,
        dst: i.a(0),
        x: i.a(1),
        broadcast: i.broadcast(1),
        y: i.a(2),
    })
}

/// An operation whose first source may be a broadcast.
fn broadcasting(rows: &mut Rows, vector: Vector, name: &str, opcode: u32, op: FloatOp, summary: &str) {
    let count = vector.registers();
    let spreads: &[Spread] = match (vector.shape.format, vector.shape.lanes) {
        (_, 1) => &[],
        (Format::F32, _) => &[Spread::Word],
        _ => &[Spread::LowHalf, Spread::HighHalf],
    };
    let row =
        binary(rows, vector, name, op, summary).form([ADst(count), ASrc(count), ASrc(count)], opcode, [R4, R20, R12]);
    for &spread in spreads {
        row.form([ADst(count), ABroadcast(spread), ASrc(count)], opcode | spread.bits(), [R4, R20, R12]);
    }
}

/// `base` is the part of each opcode that names the vector.
fn arithmetic(rows: &mut Rows, vector: Vector, base: u32) {
    use FloatOp::*;
    const IN_ORDER: [Field; 3] = [R4, R20, R12];
    let (count, is_scalar) = (vector.registers(), vector.shape.lanes == 1);
    for (name, bits, op, summary) in
        [("add", 0, Add, "X + Y"), ("sub", 0x304, Sub, "X - Y"), ("mul", 0x300, Mul, "X × Y")]
    {
        broadcasting(rows, vector, name, base | bits, op, summary);
    }
    for (name, bits, fields, op, summary) in [
        ("absadd", if is_scalar { 0x008 } else { 0x30c }, IN_ORDER, AbsAdd, "abs(X) + abs(Y)"),
        (
            "absmax",
            0x208,
            if is_scalar { IN_ORDER } else { [R4, R12, R20] },
            AbsMax,
            "The greater of abs(X) and abs(Y)",
        ),
        ("min", 0x20c, IN_ORDER, Min, "The lesser; one quiet NaN is passed over"),
        ("max", 0x204, IN_ORDER, Max, "The greater; one quiet NaN is passed over"),
    ] {
        binary(rows, vector, name, op, summary).form([ADst(count), ASrc(count), ASrc(count)], base | bits, fields);
    }
    binary(rows, vector, "clamp", Clamp, "X, limited to the range from Y0 to Y1")
        .form([ADst(count), ASrc(count), ASrc(vector.shape.format.registers(2))], base | 0x40c, IN_ORDER)
        .evidence(Derived);
}

fn comparisons(rows: &mut Rows, vector: Vector, base: u32) {
    for (name, bits, relation, summary) in [
        ("cmpeq", 0x00c, Relation::Equal, "X = Y"),
        ("cmpne", 0x200, Relation::NotEqual, "X ≠ Y, or either is a NaN"),
        ("cmplt", 0x10c, Relation::Less, "X < Y"),
        ("cmple", 0x108, Relation::LessEqual, "X ≤ Y"),
        ("cmpgt", 0x104, Relation::Greater, "X > Y"),
        ("cmpge", 0x100, Relation::GreaterEqual, "X ≥ Y"),
    ] {
        broadcasting(rows, vector, name, base | bits, FloatOp::Compare(relation), summary);
    }
}

pub(super) fn unary<'a>(
    rows: &'a mut Rows,
    vector: Vector,
    name: &str,
    opcode: u32,
    op: FloatUnaryOp,
    summary: &str,
) -> &'a mut Row {
    let shape = vector.shape;
    let result = if op == FloatUnaryOp::Class { 1 } else { vector.registers() };
    rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::FloatUnary { op, shape, dst: i.a(0), x: i.a(1) })
        .form([ADst(result), ASrc(vector.registers())], opcode, [R4, R20])
        .needs_ipu21(vector.is_f8())
}

fn functions(rows: &mut Rows) {
    use FloatUnaryOp::*;
    for (name, opcode, op, summary) in [
        ("oox", 0x5200_0b00, Reciprocal, "1 / X"),
        ("oorx", 0x5200_0a00, ReciprocalSqrt, "1 / √X"),
        ("sqrt", 0x5200_6100, Sqrt, "√X"),
    ] {
        unary(rows, F32, name, opcode, op, summary);
    }
    for (vector, base) in [(F32, 0x5200_0100), (F16V2, 0x5200_0200)] {
        for (name, bits, op, summary) in [
            ("exp", 0x3000, Exp, "e to the power X"),
            ("exp2", 0x2000, Exp2, "2 to the power X"),
            ("ln", 0x1000, Ln, "The natural logarithm"),
            ("log2", 0x0000, Log2, "The logarithm to base 2"),
            ("tanh", 0x5000, Tanh, "The hyperbolic tangent"),
            ("sigm", 0x5800, Sigmoid, "1 / (1 + exp(-X))"),
        ] {
            unary(rows, vector, name, base | bits, op, summary);
        }
    }
}

fn round(rows: &mut Rows) {
    use Rounding::*;
    const DIRECTIONS: [Rounding; 5] = [NearestEven, Up, Down, TowardZero, NearestAway];
    let summary =
        "Rounds to an integral value. K is 0 to nearest even, 1 up, 2 down, 3 toward zero, 4 to nearest, ties away";
    rows.aux("f32int", summary, |i| {
        let op = FloatUnaryOp::Round(DIRECTIONS[usize::from(i.byte(2))]);
        AuxOp::FloatUnary { op, shape: F32.shape, dst: i.a(0), x: i.a(1) }
    })
    .form([ADst(1), ASrc(1), Imm(Choice(DIRECTIONS.len() as u8))], 0x5100_0000, [R16, R20, U4])
    .evidence(Derived);
}

fn classes(rows: &mut Rows) {
    let summary = "A byte for each lane: 1 for a signalling NaN, 2 for a quiet one, 5 for -0; the other codes are ours";
    for (vector, bits) in [(F32, 0x900), (F32V2, 0xf00), (F16V2, 0xa00), (F16V4, 0xe00), (F8V4, 0xb00)] {
        unary(rows, vector, "class", 0x5200_2000 | bits, FloatUnaryOp::Class, summary).evidence(Guessed);
    }
}

fn pairwise(rows: &mut Rows) {
    for (vector, name, opcode, op, result, summary) in [
        (F16V2, "sum", 0x5200_4200, PairwiseOp::Sum, 1, "X0 + X1, as f32"),
        (F16V4, "sum", 0x5200_4600, PairwiseOp::Sum, 2, "X0 + X1 and X2 + X3, as f32"),
        (F16V2, "maxc", 0x5200_6a00, PairwiseOp::Max, 1, "The greater of X0 and X1, in both halves"),
        (F16V4, "maxc", 0x5200_6e00, PairwiseOp::Max, 1, "The greater of X0 and X1, and of X2 and X3"),
    ] {
        let lanes = vector.shape.lanes;
        let evidence = if (op, lanes) == (PairwiseOp::Sum, 2) { Documented } else { Guessed };
        rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::Pairwise { op, lanes, dst: i.a(0), x: i.a(1) })
            .form([ADst(result), ASrc(vector.registers())], opcode, [R4, R20])
            .evidence(evidence);
    }
}
