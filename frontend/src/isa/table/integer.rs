//! Integer arithmetic and logic.

use ipujit_ir::{ARegs, AuxOp, AuxOperand, BitOp, IntOp, IntUnaryOp, MainOp, Operand};

use super::Family;
use crate::isa::Immediate::{LowOrHigh12, Value};
use crate::isa::Instruction;
use crate::isa::Kind::{self, *};
use crate::isa::operand::LOW_20;
use crate::isa::row::{Row, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Integers and logic",
    introduction: "Results are 32 bits wide and wrap. Comparisons give 0 or 1.",
    add_rows: |rows| {
        arithmetic(rows);
        unary(rows);
        logic(rows);
        aux_logic(rows);
        moves(rows);
    },
};

pub(super) const SIGNED_16: Kind = Imm(Value(-32768, 32767));
pub(super) const UNSIGNED_16: Kind = Imm(Value(0, 65535));
/// The instruction has one encoding for each of the two above.
const EITHER_16: Kind = Imm(Value(-32768, 65535));
const UNSIGNED_12: Kind = Imm(Value(0, 4095));
const UNSIGNED_20: Kind = Imm(Value(0, LOW_20));

fn binary<'a>(rows: &'a mut Rows, mnemonic: &str, op: IntOp, summary: &str) -> &'a mut Row {
    rows.main(mnemonic, summary, move |i| MainOp::Int { op, dst: i.m(0), x: i.operand(1), y: i.operand(2) })
        .form([MDst, MSrc, MSrc])
}

fn arithmetic(rows: &mut Rows) {
    binary(rows, "add", IntOp::Add, "X + Y").form([MDst, MSrc, EITHER_16]);
    binary(rows, "sub", IntOp::Sub, "X - Y").form([MDst, EITHER_16, MSrc]);
    binary(rows, "mul", IntOp::Mul, "The low 32 bits of X × Y").form([MDst, MSrc, SIGNED_16]);
    binary(rows, "min", IntOp::MinSigned, "The signed minimum").form([MDst, MSrc, EITHER_16]);
    binary(rows, "max", IntOp::MaxSigned, "The signed maximum").form([MDst, MSrc, EITHER_16]);
    binary(rows, "cmpeq", IntOp::Equal, "X = Y").form([MDst, MSrc, EITHER_16]);
    binary(rows, "cmpne", IntOp::NotEqual, "X ≠ Y");
    binary(rows, "cmpslt", IntOp::LessSigned, "X < Y, signed").form([MDst, MSrc, SIGNED_16]);
    binary(rows, "cmpult", IntOp::LessUnsigned, "X < Y, unsigned").form([MDst, MSrc, UNSIGNED_16]);
}

fn unary(rows: &mut Rows) {
    use IntUnaryOp::*;
    for (mnemonic, op, summary) in [
        ("abs", Abs, "The magnitude of X"),
        ("clz", LeadingZeros, "The number of zeros above the highest one"),
        ("cms", LeadingSignBits, "How many bits in a row below the sign bit equal it"),
        ("popc", CountOnes, "The number of ones"),
        ("bitrev8", ReverseBitsInBytes, "Each byte with its bits reversed"),
    ] {
        rows.main(mnemonic, summary, move |i| MainOp::IntUnary { op, dst: i.m(0), x: i.m(1) }).form([MDst, MSrc]);
    }
}

fn logic(rows: &mut Rows) {
    binary(rows, "and", IntOp::And, "X and Y").form([MDst, MSrc, UNSIGNED_12]);
    binary(rows, "andc", IntOp::AndNot, "X and not Y").form([MDst, MSrc, UNSIGNED_12]);
    binary(rows, "or", IntOp::Or, "X or Y").form([MDst, MSrc, Imm(LowOrHigh12)]);
    binary(rows, "xor", IntOp::Xor, "X xor Y");
    binary(rows, "xnor", IntOp::Xnor, "Not (X xor Y)");
    binary(rows, "shl", IntOp::ShiftLeft, "X shifted left by Y").form([MDst, MSrc, UNSIGNED_12]);
    binary(rows, "shr", IntOp::ShiftRight, "X shifted right by Y").form([MDst, MSrc, UNSIGNED_12]);
    binary(rows, "shrs", IntOp::ShiftRightSigned, "X shifted right by Y, keeping its sign").form([
        MDst,
        MSrc,
        UNSIGNED_12,
    ]);
}

fn aux_logic(rows: &mut Rows) {
    for (mnemonic, op, summary) in
        [("and", BitOp::And, "X and Y"), ("andc", BitOp::AndNot, "X and not Y"), ("or", BitOp::Or, "X or Y")]
    {
        let lower = move |i: &Instruction| AuxOp::Bits { op, dst: i.a(0), x: i.a(1), y: i.aux_operand(2) };
        rows.aux(mnemonic, summary, lower).form([ADst(1), ASrc(1), ASrc(1)]).form([ADst(1), ASrc(1), Imm(LowOrHigh12)]);
        rows.aux(format!("{mnemonic}64"), summary, lower).form([ADst(2), ASrc(2), ASrc(2)]);
    }
    for (mnemonic, count) in [("not", 1), ("not64", 2)] {
        let y = AuxOperand::Constant(u32::MAX);
        rows.aux(mnemonic, "Not X", move |i| AuxOp::Bits { op: BitOp::Xor, dst: i.a(0), x: i.a(1), y })
            .form([ADst(count), ASrc(count)]);
    }
}

fn moves(rows: &mut Rows) {
    // `nop` and `fnop` are `setzi` of a register that discards.
    rows.main("setzi", "X", |i| match i.m(0) {
        dst if dst.is_zero() => MainOp::Nop,
        dst => MainOp::Int { op: IntOp::Or, dst, x: i.operand(1), y: Operand::Constant(0) },
    })
    .form([MDst, UNSIGNED_20]);
    rows.aux("setzi", "X", |i| match i.a(0) {
        dst if dst.is_writable() => AuxOp::Bits { op: BitOp::Or, dst, x: ARegs::ZERO, y: i.aux_operand(1) },
        _ => AuxOp::Nop,
    })
    .form([ADst(1), UNSIGNED_20]);
    rows.main("movz", "Y if X is *not* zero; otherwise D is kept", |i| MainOp::MoveIf {
        dst: i.m(0),
        test: i.m(1),
        x: i.m(2),
    })
    .form([MDst, MSrc, MSrc]);
    rows.main("atom", "X, from the auxiliary file", |i| MainOp::FromAux { dst: i.m(0), x: i.a(1) })
        .form([MDst, ASrc(1)]);
}
