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
    rows.alias("nop", "setzi $m14, 0").spelling([]).printed(true);
    rows.alias("fnop", "setzi $a13, 0").spelling([]).printed(true);
    rows.alias("zero", "or D, $mzero, $mzero").spelling([MDst]).printed(true);
    rows.alias("zero", "or D, $azero, $azero").spelling([ADst(1)]).printed(true);
    rows.alias("zero", "or64 D, $azeros, $azeros").spelling([ADst(2)]).printed(true);
    rows.alias("mov", "or D, X, 0").spelling([MDst, MSrc]).spelling([ADst(1), ASrc(1)]).printed(true);
    rows.alias("mov", "or64 D, X, $azeros").spelling([ADst(2), ASrc(2)]).printed(true);
    rows.alias("mov", "atom D, X").spelling([MDst, ASrc(1)]).printed(true);
    rows.alias("movnz", "movz D, X, Y").spelling([MDst, MSrc, MSrc]);
    let any_word = Imm(Value(i32::MIN.into(), u32::MAX.into()));
    rows.add("ldconst", "`setzi` of the low 20 bits, then `or` of the high 12 if any is set", Meaning::LoadConstant)
        .spelling([MDst, any_word])
        .spelling([ADst(1), any_word])
        .solo();
}

fn arithmetic(rows: &mut Rows) {
    rows.alias("sub", "add D, X, -Y").spelling([MDst, MSrc, Imm(Value(-65535, 32768))]);
    for (suffix, immediate) in [("s", SIGNED_16), ("z", UNSIGNED_16)] {
        for mnemonic in ["add", "cmpeq", "min", "max"] {
            rows.alias([mnemonic, suffix].concat(), format!("{mnemonic} D, X, Y"))
                .spelling([MDst, MSrc, immediate])
                .printed(true);
        }
        rows.alias(["sub", suffix].concat(), "sub D, X, Y").spelling([MDst, immediate, MSrc]).printed(true);
    }
}

fn others(rows: &mut Rows) {
    rows.alias("swap16", "roll16 D, X, X").spelling([MDst, MSrc]).spelling([ADst(1), ASrc(1)]);
    rows.alias("get", "uget D, CSR").spelling([ADst(1), Imm(Csr)]);
    rows.alias("put", "uput CSR, X").spelling([Imm(Csr), ASrc(1)]);
    rows.alias("strap", "put 255, $mzero").spelling([]);
    rows.alias("f16v4sisov2amp", "f16v4sisoamp D, X, Y, FLAGS").spelling(matrix::siso_operands(MatrixFlow::Amp));
    rows.alias("f16v4sisov2slic", "f16v4sisoslic D, X, Y, FLAGS").spelling(matrix::siso_operands(MatrixFlow::Slic));
}
