//! Element-wise floating-point arithmetic.

use ipujit_ir::{AuxOp, FloatOp, FloatUnaryOp, Format, PairwiseOp, Relation, Rounding};

use super::{F8V4, F16V2, F16V4, F32, F32V2, Family, Vector};
use crate::isa::Immediate::Choice;
use crate::isa::Kind::*;
use crate::isa::Spread;
use crate::isa::row::Evidence::{Derived, Documented, Guessed};
use crate::isa::row::{Row, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Floating-point arithmetic",
    introduction: "The prefix gives the format and the number of lanes, and the summary holds for each lane. A \
        comparison gives all ones or zero. The hardware's last bits of the roots and transcendental functions are not \
        public.",
    add_rows: |rows| {
        for vector in [F32, F32V2, F16V2, F16V4] {
            arithmetic(rows, vector);
            comparisons(rows, vector);
        }
        binary(rows, F32, "div", FloatOp::Div, "X / Y").form([ADst(1), ASrc(1), ASrc(1)]);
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
fn broadcasting(rows: &mut Rows, vector: Vector, name: &str, op: FloatOp, summary: &str) {
    let count = vector.registers();
    let spreads: &[Spread] = match (vector.shape.format, vector.shape.lanes) {
        (_, 1) => &[],
        (Format::F32, _) => &[Spread::Word],
        _ => &[Spread::LowHalf, Spread::HighHalf],
    };
    let row = binary(rows, vector, name, op, summary).form([ADst(count), ASrc(count), ASrc(count)]);
    for &spread in spreads {
        row.form([ADst(count), ABroadcast(spread), ASrc(count)]);
    }
}

fn arithmetic(rows: &mut Rows, vector: Vector) {
    use FloatOp::*;
    let count = vector.registers();
    for (name, op, summary) in [("add", Add, "X + Y"), ("sub", Sub, "X - Y"), ("mul", Mul, "X × Y")] {
        broadcasting(rows, vector, name, op, summary);
    }
    for (name, op, summary) in [
        ("absadd", AbsAdd, "abs(X) + abs(Y)"),
        ("absmax", AbsMax, "The greater of abs(X) and abs(Y)"),
        ("min", Min, "The lesser; one quiet NaN is passed over"),
        ("max", Max, "The greater; one quiet NaN is passed over"),
    ] {
        binary(rows, vector, name, op, summary).form([ADst(count), ASrc(count), ASrc(count)]);
    }
    binary(rows, vector, "clamp", Clamp, "X, limited to the range from Y0 to Y1")
        .form([ADst(count), ASrc(count), ASrc(vector.shape.format.registers(2))])
        .evidence(Derived);
}

fn comparisons(rows: &mut Rows, vector: Vector) {
    for (name, relation, summary) in [
        ("cmpeq", Relation::Equal, "X = Y"),
        ("cmpne", Relation::NotEqual, "X ≠ Y, or either is a NaN"),
        ("cmplt", Relation::Less, "X < Y"),
        ("cmple", Relation::LessEqual, "X ≤ Y"),
        ("cmpgt", Relation::Greater, "X > Y"),
        ("cmpge", Relation::GreaterEqual, "X ≥ Y"),
    ] {
        broadcasting(rows, vector, name, FloatOp::Compare(relation), summary);
    }
}

pub(super) fn unary<'a>(
    rows: &'a mut Rows,
    vector: Vector,
    name: &str,
    op: FloatUnaryOp,
    summary: &str,
) -> &'a mut Row {
    let shape = vector.shape;
    let result = if op == FloatUnaryOp::Class { 1 } else { vector.registers() };
    rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::FloatUnary { op, shape, dst: i.a(0), x: i.a(1) })
        .form([ADst(result), ASrc(vector.registers())])
        .needs_ipu21(vector.is_f8())
}

fn functions(rows: &mut Rows) {
    use FloatUnaryOp::*;
    for (name, op, summary) in [("oox", Reciprocal, "1 / X"), ("oorx", ReciprocalSqrt, "1 / √X"), ("sqrt", Sqrt, "√X")]
    {
        unary(rows, F32, name, op, summary);
    }
    for vector in [F32, F16V2] {
        for (name, op, summary) in [
            ("exp", Exp, "e to the power X"),
            ("exp2", Exp2, "2 to the power X"),
            ("ln", Ln, "The natural logarithm"),
            ("log2", Log2, "The logarithm to base 2"),
            ("tanh", Tanh, "The hyperbolic tangent"),
            ("sigm", Sigmoid, "1 / (1 + exp(-X))"),
        ] {
            unary(rows, vector, name, op, summary);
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
    .form([ADst(1), ASrc(1), Imm(Choice(DIRECTIONS.len() as u8))])
    .evidence(Derived);
}

fn classes(rows: &mut Rows) {
    let summary = "A byte for each lane: 1 for a signalling NaN, 2 for a quiet one, 5 for -0; the other codes are ours";
    for vector in [F32, F32V2, F16V2, F16V4, F8V4] {
        unary(rows, vector, "class", FloatUnaryOp::Class, summary).evidence(Guessed);
    }
}

fn pairwise(rows: &mut Rows) {
    for (vector, name, op, result, summary) in [
        (F16V2, "sum", PairwiseOp::Sum, 1, "X0 + X1, as f32"),
        (F16V4, "sum", PairwiseOp::Sum, 2, "X0 + X1 and X2 + X3, as f32"),
        (F16V2, "maxc", PairwiseOp::Max, 1, "The greater of X0 and X1, in both halves"),
        (F16V4, "maxc", PairwiseOp::Max, 1, "The greater of X0 and X1, and of X2 and X3"),
    ] {
        let lanes = vector.shape.lanes;
        let evidence = if (op, lanes) == (PairwiseOp::Sum, 2) { Documented } else { Guessed };
        rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::Pairwise { op, lanes, dst: i.a(0), x: i.a(1) })
            .form([ADst(result), ASrc(vector.registers())])
            .evidence(evidence);
    }
}
