//! Integer arithmetic and logic.

use ipujit_ir::{ARegs, AuxOp, AuxOperand, BitOp, IntOp, IntUnaryOp, MainOp, Operand};

use super::Family;
use crate::isa::Immediate::{LowOrHigh12, Value};
use crate::isa::Instruction;
use crate::isa::Kind::{self, *};
use crate::isa::field::*;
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
/// The instruction has one encoding for each of the two above. Where both would do, compilers use the unsigned.
const EITHER_16: Kind = Imm(Value(-32768, 65535));
const UNSIGNED_12: Kind = Imm(Value(0, 4095));
const UNSIGNED_20: Kind = Imm(Value(0, LOW_20));

fn row<'a>(rows: &'a mut Rows, mnemonic: &str, op: IntOp, summary: &str) -> &'a mut Row {
    rows.main(mnemonic, summary, move |i| MainOp::Int { op, dst: i.m(0), x: i.operand(1), y: i.operand(2) })
}

/// A row with its form for three registers.
fn binary<'a>(rows: &'a mut Rows, mnemonic: &str, opcode: u32, op: IntOp, summary: &str) -> &'a mut Row {
    row(rows, mnemonic, op, summary).form([MDst, MSrc, MSrc], opcode, [R4, R20, R12])
}

fn arithmetic(rows: &mut Rows) {
    for (mnemonic, op, summary, [registers, unsigned, signed]) in [
        ("add", IntOp::Add, "X + Y", [0x4400_0001, 0x2000_0000, 0x2200_0000]),
        ("min", IntOp::MinSigned, "The signed minimum", [0x4400_0203, 0x3100_0000, 0x3300_0000]),
        ("max", IntOp::MaxSigned, "The signed maximum", [0x4400_0202, 0x2e00_0000, 0x3000_0000]),
        ("cmpeq", IntOp::Equal, "X = Y", [0x4400_0102, 0x2600_0000, 0x2800_0000]),
    ] {
        binary(rows, mnemonic, registers, op, summary)
            .form([MDst, MSrc, EITHER_16], unsigned, [R16, R20, U16])
            .or(signed, [R16, R20, S16]);
    }
    row(rows, "sub", IntOp::Sub, "X - Y")
        .form([MDst, MSrc, MSrc], 0x4400_0602, [R4, R12, R20])
        .form([MDst, EITHER_16, MSrc], 0x3700_0000, [R16, U16, R20])
        .or(0x3900_0000, [R16, S16, R20]);
    binary(rows, "mul", 0x4400_0300, IntOp::Mul, "The low 32 bits of X × Y").form(
        [MDst, MSrc, SIGNED_16],
        0x3600_0000,
        [R16, R20, S16],
    );
    binary(rows, "cmpne", 0x4400_0103, IntOp::NotEqual, "X ≠ Y");
    binary(rows, "cmpslt", 0x4400_0200, IntOp::LessSigned, "X < Y, signed").form(
        [MDst, MSrc, SIGNED_16],
        0x2900_0000,
        [R16, R20, S16],
    );
    binary(rows, "cmpult", 0x4400_0201, IntOp::LessUnsigned, "X < Y, unsigned").form(
        [MDst, MSrc, UNSIGNED_16],
        0x2a00_0000,
        [R16, R20, U16],
    );
}

fn unary(rows: &mut Rows) {
    use IntUnaryOp::*;
    for (mnemonic, opcode, op, summary) in [
        ("abs", 0x4200_7000, Abs, "The magnitude of X, or 0 for the least integer"),
        ("clz", 0x4200_2000, LeadingZeros, "The number of zeros above the highest one"),
        ("cms", 0x4200_1000, LeadingSignBits, "How many bits in a row below the sign bit equal it"),
        ("popc", 0x4200_3000, CountOnes, "The number of ones"),
        ("bitrev8", 0x4200_0000, ReverseBitsInBytes, "Each byte with its bits reversed"),
    ] {
        rows.main(mnemonic, summary, move |i| MainOp::IntUnary { op, dst: i.m(0), x: i.m(1) }).form(
            [MDst, MSrc],
            opcode,
            [R4, R20],
        );
    }
}

fn logic(rows: &mut Rows) {
    for (mnemonic, registers, immediate, op, summary) in [
        ("and", 0x4400_0003, 0x4200_8000, IntOp::And, "X and Y"),
        ("andc", 0x4400_0100, 0x4200_b000, IntOp::AndNot, "X and not Y"),
        ("shl", 0x4400_0401, 0x4200_a000, IntOp::ShiftLeft, "X shifted left by Y"),
        ("shr", 0x4400_0402, 0x4200_d000, IntOp::ShiftRight, "X shifted right by Y"),
        ("shrs", 0x4400_0403, 0x4200_e000, IntOp::ShiftRightSigned, "X shifted right by Y, keeping its sign"),
    ] {
        binary(rows, mnemonic, registers, op, summary).form([MDst, MSrc, UNSIGNED_12], immediate, [R16, R20, U12]);
    }
    binary(rows, "or", 0x4400_0301, IntOp::Or, "X or Y")
        .form([MDst, MSrc, Imm(LowOrHigh12)], 0x4200_9000, [R16, R20, U12])
        .or(0x4200_c000, [R16, R20, HIGH_12]);
    binary(rows, "xor", 0x4400_0701, IntOp::Xor, "X xor Y");
    binary(rows, "xnor", 0x4400_0700, IntOp::Xnor, "Not (X xor Y)");
}

fn aux_logic(rows: &mut Rows) {
    for (mnemonic, op, summary, [registers, low, high, pairs]) in [
        ("and", BitOp::And, "X and Y", [0x5800_0600, 0x5200_8000, 0x5200_c000, 0x5800_0602]),
        ("andc", BitOp::AndNot, "X and not Y", [0x5800_0601, 0x5200_b000, 0x5200_f000, 0x5800_0603]),
        ("or", BitOp::Or, "X or Y", [0x5800_0e00, 0x5200_9000, 0x5200_d000, 0x5800_0e01]),
    ] {
        let lower = move |i: &Instruction| AuxOp::Bits { op, dst: i.a(0), x: i.a(1), y: i.aux_operand(2) };
        rows.aux(mnemonic, summary, lower)
            .form([ADst(1), ASrc(1), ASrc(1)], registers, [R4, R20, R12])
            .form([ADst(1), ASrc(1), Imm(LowOrHigh12)], low, [R16, R20, U12])
            .or(high, [R16, R20, HIGH_12]);
        rows.aux(format!("{mnemonic}64"), summary, lower).form([ADst(2), ASrc(2), ASrc(2)], pairs, [R4, R20, R12]);
    }
    for (mnemonic, opcode, count) in [("not", 0x5200_7800, 1), ("not64", 0x5200_7900, 2)] {
        let y = AuxOperand::Constant(u32::MAX);
        rows.aux(mnemonic, "Not X", move |i| AuxOp::Bits { op: BitOp::Xor, dst: i.a(0), x: i.a(1), y }).form(
            [ADst(count), ASrc(count)],
            opcode,
            [R4, R20],
        );
    }
}

fn moves(rows: &mut Rows) {
    // `nop` and `fnop` are `setzi` of a register that discards.
    rows.main("setzi", "X", |i| match i.m(0) {
        dst if dst.is_zero() => MainOp::Nop,
        dst => MainOp::Int { op: IntOp::Or, dst, x: i.operand(1), y: Operand::Constant(0) },
    })
    .form([MDst, UNSIGNED_20], 0x1900_0000, [R20, U20]);
    rows.aux("setzi", "X", |i| match i.a(0) {
        dst if dst.is_writable() => AuxOp::Bits { op: BitOp::Or, dst, x: ARegs::ZERO, y: i.aux_operand(1) },
        _ => AuxOp::Nop,
    })
    .form([ADst(1), UNSIGNED_20], 0x1a00_0000, [R20, U20]);
    rows.main("movz", "Y if X is *not* zero; otherwise D is kept", |i| MainOp::MoveIf {
        dst: i.m(0),
        test: i.m(1),
        x: i.m(2),
    })
    .form([MDst, MSrc, MSrc], 0x4700_0a00, [R12, R20, R16]);
    rows.main("atom", "X, from the auxiliary file", |i| MainOp::FromAux { dst: i.m(0), x: i.a(1) }).form(
        [MDst, ASrc(1)],
        0x5d00_0000,
        [R16, R4],
    );
}
