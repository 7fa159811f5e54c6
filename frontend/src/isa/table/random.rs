//! Random numbers.

use ipujit_ir::AuxOp;

use super::{F16V2, F16V4, F32V2, Family};
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::Guessed;
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Random numbers",
    introduction: "Each worker has a xoroshiro128aox generator. Which of its bits an instruction takes is not public, \
        so only the distributions can match the hardware's, and not the sequences.",
    add_rows,
};

fn add_rows(rows: &mut Rows) {
    for (mnemonic, opcode, count) in [("urand32", 0x5000_0000, 1), ("urand64", 0x5000_0100, 2)] {
        rows.aux(mnemonic, "Uniform bits", |i| AuxOp::RandomBits { dst: i.a(0) })
            .form([ADst(count)], opcode, [R4])
            .evidence(Guessed);
    }
    for (vector, opcode) in [(F32V2, 0x5000_0300), (F16V2, 0x5000_0200)] {
        let format = vector.shape.format;
        rows.aux(vector.mnemonic("grand"), "Two nearly Gaussian values", move |i| AuxOp::RandomGaussian {
            format,
            dst: i.a(0),
        })
        .form([ADst(vector.registers())], opcode, [R4])
        .evidence(Guessed);
    }
    for (vector, opcode) in [(F32V2, 0x5800_050b), (F16V4, 0x5800_050a)] {
        let shape = vector.shape;
        let summary = "Keeps each lane with probability Y / 65536, and zeroes the others; bit 16 of Y keeps all";
        rows.aux(vector.mnemonic("rmask"), summary, move |i| AuxOp::RandomMask {
            shape,
            dst: i.a(0),
            x: i.a(1),
            keep: i.a(2),
        })
        .form([ADst(2), ASrc(2), ASrc(1)], opcode, [R4, R20, R12])
        .evidence(Guessed);
    }
}
