//! Instructions that add to the accumulators, or move data through them.

use ipujit_ir::{ARegs, AuxOp, Chain, Term};

use super::{F16V2, F16V4, F16V8, F32, F32V2, F32V4, Family};
use crate::isa::Immediate::{Choice, Value};
use crate::isa::Instruction;
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::Derived;
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Accumulators",
    introduction: "A worker has two sets of eight units. Each unit has an f32 *sum* (S0 to S7 in set 0) and a *staged* \
        word. The sums of a set form a chain, as do its staged words. A *shift* takes two values out of the first \
        two units of a chain, moves the rest down by two, and puts two into the last.",
    add_rows: |rows| {
        sums(rows);
        products(rows);
        blends(rows);
        shifts(rows);
    },
};

fn sums(rows: &mut Rows) {
    for (name, term, summary, opcode, vectors) in [
        ("acc", Term::Value, "Si += Xi", 0x5900_8000, &[(F32V4, 0x200), (F16V4, 0), (F16V8, 0x100)][..]),
        ("absacc", Term::Magnitude, "Si += abs(Xi)", 0x5900_8400, &[(F32V4, 0x200), (F16V4, 0), (F16V8, 0x100)]),
        ("sqacc", Term::Square, "Si += Xi × Xi", 0x5900_8800, &[(F32V4, 0x200), (F16V8, 0x100)]),
    ] {
        for (vector, bits) in vectors {
            let shape = vector.shape;
            rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::Accumulate {
                term,
                shape,
                x: i.a(0),
                y: ARegs::ZERO,
            })
            .form([ASrc(vector.registers())], opcode | bits, [R20])
            .evidence(Derived);
        }
    }
}

fn products(rows: &mut Rows) {
    for (vector, name, opcode, term, summary) in [
        (F32, "mac", 0x5a00_0180, Term::Product, "S0 += X × Y"),
        (F32V2, "mac", 0x5a00_0080, Term::Product, "Si += Xi × Yi"),
        (F16V2, "cmac", 0x5a00_0300, Term::PairDot, "S0 += X0 × Y0 + X1 × Y1"),
        (F16V4, "cmac", 0x5a00_0200, Term::PairDot, "S0 += X0 × Y0 + X1 × Y1; S1 += X2 × Y2 + X3 × Y3"),
        (F32V2, "aop", 0x5a00_0c00, Term::Outer, "S0 to S3 += X0 × Y0, X1 × Y0, X0 × Y1, X1 × Y1. Z is ignored"),
    ] {
        let (shape, source) = (vector.shape, ASrc(vector.registers()));
        let lower = move |i: &Instruction| AuxOp::Accumulate { term, shape, x: i.a(0), y: i.a(1) };
        let row = rows.aux(vector.mnemonic(name), summary, lower).evidence(Derived);
        if term == Term::Outer {
            row.form([source, source, Imm(Value(0, 255))], opcode, [R20, R12, U8]);
        } else {
            row.form([source, source], opcode, [R20, R12]);
        }
    }
}

fn blends(rows: &mut Rows) {
    for (vector, name, opcode, fields, summary) in [
        (F32V2, "axpy", 0x5800_000b, [R4, R12, R20], "Di = Si; then Si = `$TAS` × Xi + Yi"),
        (F16V4, "mix", 0x5800_000a, [R4, R20, R12], "Di = Si; then Si = (low half of `$TAS`) × Xi + (high half) × Yi"),
    ] {
        let shape = vector.shape;
        rows.aux(vector.mnemonic(name), summary, move |i| AuxOp::Blend { shape, dst: i.a(0), x: i.a(1), y: i.a(2) })
            .form([ADst(2), ASrc(2), ASrc(2)], opcode, fields);
    }
    rows.aux("f16v4gacc", "Di = Si", |i| AuxOp::ReadSums { dst: i.a(0) }).form([ADst(2)], 0x5000_0400, [R4]);
}

fn shifts(rows: &mut Rows) {
    for (vector, opcode) in [(F32V2, 0x5900_4000), (F16V2, 0x5900_5000)] {
        let (format, count) = (vector.shape.format, vector.registers());
        let summary = "Shifts X in and D out. Bit 0 of K selects the staged chain, and bit 1 set 1; 4 acts as 0";
        rows.aux(vector.mnemonic("gina"), summary, move |i| {
            let chain = Chain { set: i.byte(2) >> 1 & 1, staged: i.byte(2) & 1 == 1 };
            AuxOp::Shift { format, chain, dst: i.a(0), x: i.a(1) }
        })
        .form([ADst(count), ASrc(count), Imm(Choice(5))], opcode, [R16, R20, U12]);
    }
    let summary = "Shifts raw bits out of the staged chain, to which the sums are first copied if K is 0";
    rows.aux("f16v4stacc", summary, |i| AuxOp::Drain { stage: i.byte(1) == 0, dst: i.a(0) })
        .form([ADst(2), Imm(Choice(2))], 0x5100_0900, [R16, U8])
        .evidence(Derived);
    let summary = "Shifts raw bits out of the staged chain; then sum 2i + K holds the halves Xi and Yi";
    rows.aux("f16v4istacc", summary, |i| AuxOp::Interleave { phase: i.byte(3), dst: i.a(0), x: i.a(1), y: i.a(2) })
        .form([ADst(2), ASrc(2), ASrc(2), Imm(Choice(2))], 0x5b00_0800, [R16, R12, R20, U6])
        .evidence(Derived);
}
