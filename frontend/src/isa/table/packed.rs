//! Loads and stores through a pair of registers that holds three packed addresses.

use ipujit_ir::Transfer::{self, LoadAux, StoreAux};
use ipujit_ir::{ARegs, Access, Address, MainOp, Mode, Stride};

use super::Family;
use super::memory::{SPLIT_BYTE, access, memory};
use crate::isa::Immediate::Selectors;
use crate::isa::Instruction;
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::{Derived, Guessed};
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Packed addresses",
    introduction: "The pair P holds three 21-bit addresses: P0 and P1 in the low bits of its two registers, and P2 in \
        their high bits. Each address that is used then steps, in units of its access. Two bits of SELECT choose each \
        step, from the lowest bits and in the order of the summary: 0 steps by one, and 1 to 3 by the signed 10-bit \
        fields of STRIDES, from the lowest.",
    add_rows: |rows| {
        rows.main("tapack", "Packs X, Y and Z as P0, P1 and P2", |i| MainOp::Pack {
            dst: i.pair(0),
            addresses: [i.m(1), i.m(2), i.m(3)],
        })
        .form([MPackedDst, MSrc, MSrc, MSrc], 0x4d00_0001, [R4, R20, R12, R16])
        .only(Mode::Worker)
        .evidence(Derived);
        loads(rows);
        stores(rows);
    },
};

/// The access at address `slot`, stepped by selector number `selector`. Every form ends with P, STRIDES and SELECT.
fn paced(i: &Instruction, transfer: Transfer, width: u8, slot: u8, selector: u8) -> Access {
    let last = i.form.operands().len() - 1;
    let stride = match i.byte(last) >> (2 * selector) & 3 {
        0 => Stride::Unit,
        field => Stride::Field(i.m(last - 1), field - 1),
    };
    access(transfer, width, Address::Packed { pair: i.pair(last - 2), slot, stride })
}

fn loads(rows: &mut Rows) {
    for (mnemonic, opcode, width, summary, evidence) in [
        ("ld2x64pace", 0x4600_0000, 8, "Loads D at P0 and E at P1", Derived),
        ("ld64a32pace", 0x4600_0300, 4, "Loads D at P0 and E at P1", Guessed),
        ("ld64b16pace", 0x4600_0200, 2, "Loads D at P0, and both halves of E with the 2 bytes at P1", Guessed),
    ] {
        rows.main(mnemonic, summary, move |i| {
            memory([paced(i, LoadAux(i.a(0)), 8, 0, 0), paced(i, LoadAux(i.a(1)), width, 1, 1)])
        })
        .form([ADst(2), ADst(width.div_ceil(4)), MPacked, MStrides, Imm(Selectors(4))], opcode, [R16, R4, R12, R20, U4])
        .evidence(evidence);
    }
}

fn stores(rows: &mut Rows) {
    rows.main("st64pace", "Stores X at P2", |i| memory([paced(i, StoreAux(i.a(0)), 8, 2, 0)]))
        .form([ASrc(2), MPacked, MStrides, Imm(Selectors(8))], 0x5c00_0200, [R4, R12, R20, SPLIT_BYTE])
        .evidence(Derived);
    rows.main("ldst64pace", "Loads D at P0 and stores X at P2", |i| {
        memory([paced(i, LoadAux(i.a(0)), 8, 0, 0), paced(i, StoreAux(i.a(1)), 8, 2, 1)])
    })
    .form([ADst(2), ASrc(2), MPacked, MStrides, Imm(Selectors(4))], 0x5600_0100, [R16, R4, R12, R20, U4])
    .evidence(Derived);
    let summary =
        "Loads the low pair of D at P0 and the high pair at P1, which must be interleaved, and stores X at P2";
    rows.main("ld2xst64pace", summary, |i| {
        let pair = |offset| LoadAux(ARegs::new(i.a(0).first + offset, 2));
        let second = Access { interleaved_only: true, ..paced(i, pair(2), 8, 1, 1) };
        memory([paced(i, pair(0), 8, 0, 0), second, paced(i, StoreAux(i.a(1)), 8, 2, 2)])
    })
    .form(
        [ADst(4), ASrc(2), MPacked, MStrides, Imm(Selectors(6))],
        0x5600_0800,
        [R16, R4, R12, R20, Field::unsigned(&[0xf, 0x300])],
    )
    .evidence(Derived);
}
