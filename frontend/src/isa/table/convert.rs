//! Conversions between number formats.

use ipujit_ir::{AuxOp, FloatUnaryOp, Format, Shape};

use super::{F8V2, F8V4, F16, F16V2, F16V4, F16V8, F32, F32V2, F32V4, Family, float};
use crate::isa::Kind::*;
use crate::isa::row::Evidence::{Derived, Documented, Guessed};
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Conversions",
    introduction: "Lane i of X becomes lane i of D, rounded to nearest even, or at random when narrowing under \
        `$FP_CTL.ESR`. `$FP_NFMT` selects the FP8 format, and FP8 conversions in *both* directions multiply by 2 to \
        the power `$FP_SCL`.",
    add_rows: |rows| {
        conversions(rows);
        for vector in [F32, F32V2, F16V2, F16V4] {
            let summary = "Spreads the unsigned integers evenly between -½ and ½, never giving 0";
            float::unary(rows, vector, "sufromui", FloatUnaryOp::SymmetricUniform, summary).evidence(Guessed);
        }
    },
};

fn conversions(rows: &mut Rows) {
    let integer = |format| Shape { format, lanes: 1 };
    for (mnemonic, from, to, summary, evidence) in [
        ("f16tof32", F16.shape, Format::F32, "Widens the low half", Documented),
        ("f16v2tof32", F16V2.shape, Format::F32, "Widens two halves", Documented),
        ("f32tof16", F32.shape, Format::F16, "Narrows X into both halves", Documented),
        ("f32v2tof16", F32V2.shape, Format::F16, "Narrows two lanes", Documented),
        ("f32v4tof16", F32V4.shape, Format::F16, "Narrows four lanes", Documented),
        ("f32toi32", F32.shape, Format::I32, "The *nearest* signed integer", Documented),
        ("f32toui32", F32.shape, Format::U32, "The *nearest* unsigned integer", Documented),
        ("f32fromi32", integer(Format::I32), Format::F32, "From a signed integer", Documented),
        ("f32fromui32", integer(Format::U32), Format::F32, "From an unsigned integer", Documented),
        ("f8v2tof16", F8V2.shape, Format::F16, "Widens the low two bytes", Derived),
        ("f8v4tof16", F8V4.shape, Format::F16, "Widens four bytes", Derived),
        ("f16v2tof8", F16V2.shape, Format::F8, "Narrows two lanes, and repeats them in the high half", Derived),
        ("f16v8tof8", F16V8.shape, Format::F8, "Narrows eight lanes", Derived),
    ] {
        rows.aux(mnemonic, summary, move |i| AuxOp::Convert { from, to, dst: i.a(0), x: i.a(1) })
            .form([ADst(to.registers(from.lanes)), ASrc(from.format.registers(from.lanes))])
            .needs_ipu21([from.format, to].contains(&Format::F8))
            .evidence(evidence);
    }
}
