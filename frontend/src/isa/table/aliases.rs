//! Other spellings of instructions.

use ipujit_ir::MatrixFlow;

use super::integer::{SIGNED_16, UNSIGNED_16};
use super::{Family, matrix};
use crate::isa::Immediate::{Csr, Value};
use crate::isa::Kind::*;
use crate::isa::row::{Meaning, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Aliases",
    introduction: "Each has the restrictions of the instruction that it stands for.",
    add_rows: |rows| {
        moves(rows);
        arithmetic(rows);
        others(rows);
    },
};

fn moves(rows: &mut Rows) {
    rows.alias("nop", "setzi $m14, 0").form([]);
    rows.alias("fnop", "setzi $a13, 0").form([]);
    rows.alias("mov", "or D, X, 0").form([MDst, MSrc]).form([ADst(1), ASrc(1)]);
    rows.alias("mov", "or64 D, X, $azeros").form([ADst(2), ASrc(2)]);
    rows.alias("mov", "atom D, X").form([MDst, ASrc(1)]);
    rows.alias("zero", "or D, $mzero, $mzero").form([MDst]);
    rows.alias("zero", "or D, $azero, $azero").form([ADst(1)]);
    rows.alias("zero", "or64 D, $azeros, $azeros").form([ADst(2)]);
    rows.alias("movnz", "movz D, X, Y").form([MDst, MSrc, MSrc]);
    let any_word = Imm(Value(i32::MIN.into(), u32::MAX.into()));
    rows.add("ldconst", "`setzi` of the low 20 bits, then `or` of the high 12 if any is set", Meaning::LoadConstant)
        .form([MDst, any_word])
        .form([ADst(1), any_word])
        .solo();
}

fn arithmetic(rows: &mut Rows) {
    rows.alias("sub", "add D, X, -Y").form([MDst, MSrc, Imm(Value(-65535, 32768))]);
    for (suffix, immediate) in [("s", SIGNED_16), ("z", UNSIGNED_16)] {
        for mnemonic in ["add", "cmpeq", "min", "max"] {
            rows.alias([mnemonic, suffix].concat(), format!("{mnemonic} D, X, Y")).form([MDst, MSrc, immediate]);
        }
        rows.alias(["sub", suffix].concat(), "sub D, X, Y").form([MDst, immediate, MSrc]);
    }
}

fn others(rows: &mut Rows) {
    rows.alias("swap16", "roll16 D, X, X").form([MDst, MSrc]).form([ADst(1), ASrc(1)]);
    rows.alias("get", "uget D, CSR").form([ADst(1), Imm(Csr)]);
    rows.alias("put", "uput CSR, X").form([Imm(Csr), ASrc(1)]);
    rows.alias("strap", "put 255, $mzero").form([]);
    rows.alias("f16v4sisov2amp", "f16v4sisoamp D, X, Y, FLAGS").form(matrix::siso_operands(MatrixFlow::Amp));
    rows.alias("f16v4sisov2slic", "f16v4sisoslic D, X, Y, FLAGS").form(matrix::siso_operands(MatrixFlow::Slic));
}
