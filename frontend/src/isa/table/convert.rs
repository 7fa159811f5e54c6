//! Conversions between number formats.

use ipujit_ir::{AuxOp, FloatUnaryOp, Format, Shape};

use super::{F8V2, F8V4, F16, F16V2, F16V4, F16V8, F32, F32V2, F32V4, Family, float};
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::{Derived, Documented, Guessed};
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Conversions",
    introduction: "Lane i of X becomes lane i of D, rounded to nearest even, or at random when narrowing under \
        `$FP_CTL.ESR`. `$FP_NFMT` selects the FP8 format, and FP8 conversions in *both* directions multiply by 2 to \
        the power `$FP_SCL`.",
    add_rows: |rows| {
        conversions(rows);
        for (vector, opcode) in [(F32, 0x5200_4900), (F32V2, 0x5200_4b00), (F16V2, 0x5200_4a00), (F16V4, 0x5200_4e00)] {
            let summary = "Spreads the unsigned integers evenly between -½ and ½, never giving 0";
            float::unary(rows, vector, "sufromui", opcode, FloatUnaryOp::SymmetricUniform, summary).evidence(Guessed);
        }
    },
};

fn conversions(rows: &mut Rows) {
    let integer = |format| Shape { format, lanes: 1 };
    for (mnemonic, opcode, from, to, summary, evidence) in [
        ("f16tof32", 0x5200_0400, F16.shape, Format::F32, "Widens the low half", Documented),
        ("f16v2tof32", 0x5200_1400, F16V2.shape, Format::F32, "Widens two halves", Documented),
        ("f32tof16", 0x5200_3500, F32.shape, Format::F16, "Narrows X into both halves", Documented),
        ("f32v2tof16", 0x5200_6700, F32V2.shape, Format::F16, "Narrows two lanes", Documented),
        ("f32v4tof16", 0x5200_6500, F32V4.shape, Format::F16, "Narrows four lanes", Documented),
        ("f32toi32", 0x5200_4000, F32.shape, Format::I32, "The *nearest* signed integer", Documented),
        ("f32toui32", 0x5200_5000, F32.shape, Format::U32, "The *nearest* unsigned integer", Documented),
        ("f32fromi32", 0x5200_7000, integer(Format::I32), Format::F32, "From a signed integer", Documented),
        ("f32fromui32", 0x5200_0000, integer(Format::U32), Format::F32, "From an unsigned integer", Documented),
        ("f8v2tof16", 0x5200_6c00, F8V2.shape, Format::F16, "Widens the low two bytes", Derived),
        ("f8v4tof16", 0x5200_6800, F8V4.shape, Format::F16, "Widens four bytes", Derived),
        ("f16v2tof8", 0x5200_6d00, F16V2.shape, Format::F8, "Narrows two lanes into both halves", Derived),
        ("f16v8tof8", 0x5200_6600, F16V8.shape, Format::F8, "Narrows eight lanes", Derived),
    ] {
        rows.aux(mnemonic, summary, move |i| AuxOp::Convert { from, to, dst: i.a(0), x: i.a(1) })
            .form([ADst(to.registers(from.lanes)), ASrc(from.format.registers(from.lanes))], opcode, [R4, R20])
            .needs_ipu21([from.format, to].contains(&Format::F8))
            .evidence(evidence);
    }
}
