//! Loads and stores through ordinary pointers, and gathers.

use ipujit_ir::{ARegs, Access, Address, MReg, MainOp, Operand, Transfer};

use super::Family;
use crate::isa::Immediate::{Index, Step};
use crate::isa::Instruction;
use crate::isa::Kind::{self, *};
use crate::isa::field::*;
use crate::isa::row::Evidence::{Derived, Documented};
use crate::isa::row::{Lane, Meaning, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Loads and stores",
    introduction: "An address must be a multiple of the size of the access. INDEX and STEP count in that size, and \
        DELTA and P in bytes. Without DELTA, it is zero. All addresses are taken before any register changes. \
        A 16-byte load must read the interleaved region.",
    add_rows: |rows| {
        for transfer in TRANSFERS {
            transfer.add_rows(rows);
        }
        main_stores(rows);
        gathers(rows);
    },
};

/// A load or store that has an indexed and a stepping form.
#[derive(Clone, Copy)]
struct Plain {
    mnemonic: &'static str,
    width: u8,
    data: Kind,
    summary: &'static str,
    /// The opcodes with an immediate index and with an immediate step.
    immediates: [u32; 2],
    /// The same with registers. A store of a main register has no port left to read one.
    registers: Option<[u32; 2]>,
}

const fn plain(mnemonic: &'static str, width: u8, data: Kind, summary: &'static str, immediates: [u32; 2]) -> Plain {
    Plain { mnemonic, width, data, summary, immediates, registers: None }
}

#[rustfmt::skip]
const TRANSFERS: [Plain; 13] = [
    plain("ldz8", 1, MDst, "Loads a byte", [0x0700_0000, 0x1c00_0700]).or([0x4d00_0105, 0x4700_0700]),
    plain("lds8", 1, MDst, "Loads a signed byte", [0x0500_0000, 0x1c00_0500]).or([0x4d00_0101, 0x4700_0500]),
    plain("ldb8", 1, ADst(1), "Loads every lane with the byte", [0x0200_0000, 0x1e00_0700])
        .or([0x4d00_000c, 0x4700_0701]),
    plain("ldz16", 2, MDst, "Loads 2 bytes", [0x0600_0000, 0x1c00_0600]).or([0x4d00_0104, 0x4700_0600]),
    plain("lds16", 2, MDst, "Loads 2 signed bytes", [0x0400_0000, 0x1c00_0400]).or([0x4d00_0100, 0x4700_0400]),
    plain("ldb16", 2, ADst(1), "Loads both halves with the 2 bytes", [0x0e00_0000, 0x1e00_0600])
        .or([0x4d00_0904, 0x4700_0601]),
    plain("ld32", 4, MDst, "Loads 4 bytes", [0x0100_0000, 0x1c00_0100]).or([0x4d00_0000, 0x4700_0100]),
    plain("ld32", 4, ADst(1), "Loads 4 bytes", [0x0800_0000, 0x1e00_0100]).or([0x4d00_0800, 0x4700_0101]),
    plain("ld64", 8, ADst(2), "Loads 8 bytes", [0x0900_0000, 0x1e00_0200]).or([0x4d00_0801, 0x4700_0201]),
    plain("ld128", 16, ADst(4), "Loads 16 bytes", [0x0b00_0000, 0x1e00_0a00]).or([0x4d00_0805, 0x4700_0203]),
    plain("st32", 4, MSrc, "Stores 4 bytes", [0x4f00_0000, 0x4e00_0000]),
    plain("st32", 4, ASrc(1), "Stores 4 bytes", [0x5e00_0000, 0x5c00_0000]).or([0x5400_0000, 0x5500_0000]),
    plain("st64", 8, ASrc(2), "Stores 8 bytes", [0x5f00_0000, 0x5c00_0100]).or([0x5400_0100, 0x5500_0100]),
];

// An auxiliary register is always stored from `R4`, so the immediates lie around it.
const SPLIT_INDEX: Field = Field::unsigned(&[0xf, 0xf << 16, 0xf << 8]);
pub(super) const SPLIT_BYTE: Field = Field::unsigned(&[0xf << 16, 0xf]);

pub(super) fn access(transfer: Transfer, width: u8, address: Address) -> Access {
    Access { transfer, width, address, interleaved_only: width == 16 }
}

pub(super) fn memory<const N: usize>(accesses: [Access; N]) -> MainOp {
    MainOp::Memory(accesses.into_iter().collect())
}

impl Plain {
    const fn or(self, registers: [u32; 2]) -> Self {
        Self { registers: Some(registers), ..self }
    }

    fn add_rows(self, rows: &mut Rows) {
        let Self { mnemonic, data, summary, immediates, registers, .. } = self;
        let (needs_ipu21, evidence) = if mnemonic == "ldb8" { (true, Derived) } else { (false, Documented) };
        let (field, index, step) =
            if matches!(data, ASrc(_)) { (R4, SPLIT_INDEX, SPLIT_BYTE.signed()) } else { (R16, U12, S8) };

        let indexed = rows.main(mnemonic, format!("{summary} at BASE + DELTA + INDEX"), move |i| {
            self.lower(i, Address::Indexed { base: i.m(1), delta: i.m(2), index: i.operand(3) })
        });
        indexed.form([data, MBase, MDelta, Imm(Index)], immediates[0], [field, R20, R12, index]);
        if let Some([opcode, _]) = registers {
            indexed.form([data, MBase, MDelta, MIndex], opcode, [R4, R20, R12, R16]);
        }
        indexed.needs_ipu21(needs_ipu21).evidence(evidence);

        let register = if matches!(data, MDst | ADst(_)) { "D" } else { "X" };
        let short = rows.alias(mnemonic, format!("{mnemonic} {register}, BASE, $mzero, INDEX"));
        short.spelling([data, MBase, Imm(Index)]);
        if registers.is_some() {
            short.spelling([data, MBase, MIndex]);
        }

        let stepping = rows.main(format!("{mnemonic}step"), format!("{summary} at BASE + P; P += STEP"), move |i| {
            self.lower(i, Address::Stepped { base: i.m(1), pointer: i.m(2), step: i.operand(3) })
        });
        stepping.form([data, MBase, MPointer, Imm(Step)], immediates[1], [field, R20, R12, step]);
        if let Some([_, opcode]) = registers {
            stepping.form([data, MBase, MPointer, MStep], opcode, [R4, R20, R12, R16]);
        }
        stepping.needs_ipu21(needs_ipu21).evidence(evidence);
    }

    fn lower(self, i: &Instruction, address: Address) -> MainOp {
        let transfer = match self.data {
            MDst if self.mnemonic.starts_with("lds") => Transfer::LoadMainSigned(i.m(0)),
            MDst => Transfer::LoadMain(i.m(0)),
            MSrc => Transfer::StoreMain(i.m(0)),
            ADst(_) => Transfer::LoadAux(i.a(0)),
            _ => Transfer::StoreAux(i.a(0)),
        };
        memory([access(transfer, self.width, address)])
    }
}

fn main_stores(rows: &mut Rows) {
    let store = |i: &Instruction, address| memory([access(Transfer::StoreMain(i.m(0)), 4, address)]);
    rows.main("stm32", "Stores 4 bytes at BASE + INDEX", move |i| {
        store(i, Address::Indexed { base: i.m(1), delta: MReg::ZERO, index: i.operand(2) })
    })
    .form([MSrc, MBase, MIndex], 0x4c00_0000, [R16, R20, R12]);
    rows.main("stm32step", "Stores 4 bytes at P; P += STEP", move |i| {
        store(i, Address::Stepped { base: MReg::ZERO, pointer: i.m(1), step: i.operand(2) })
    })
    .form([MSrc, MPointer, MStep], 0x4700_0900, [R16, R12, R20]);
}

/// The two addresses of a gather: where the cursor points, and the base plus an offset.
fn gather_addresses(i: &Instruction, high: bool) -> (Address, Address) {
    let cursor = Address::Stepped { base: MReg::ZERO, pointer: i.m(1), step: Operand::Constant(1) };
    (cursor, Address::Gather { base: i.m(2), deltas: i.m(3), high })
}

fn gathers(rows: &mut Rows) {
    for (mnemonic, opcode, width, offset_bytes, what, evidence) in [
        ("ldd16b16", 0x4500_0c00, 2, 2, "both halves with the 2 bytes at BASE + the low", Derived),
        ("ldd16a32", 0x4500_0a00, 4, 2, "4 bytes at BASE + the low", Derived),
        ("ldd16a64", 0x4500_0b00, 8, 2, "8 bytes at BASE + the low", Derived),
        ("ldd16v2a32", 0x4500_0800, 4, 4, "4 bytes at BASE + the high", Documented),
    ] {
        let summary =
            format!("Loads {what} half of OFFSETS, and OFFSETS with {offset_bytes} bytes at P; P += {offset_bytes}");
        rows.main(mnemonic, summary, move |i| {
            let (cursor, gather) = gather_addresses(i, offset_bytes == 4);
            memory([
                access(Transfer::LoadAux(i.a(0)), width, gather),
                access(Transfer::LoadMain(i.m(3)), offset_bytes, cursor),
            ])
        })
        .form([ADst(width.div_ceil(4)), MCursor, MBase, MNextOffsets], opcode, [R4, R12, R20, R16])
        .evidence(evidence);
    }
    let summary = "Loads D2 and D3 at P, and D1 at BASE + the low half of OFFSETS; P += 8. D0 is kept";
    rows.main("ld64a32", summary, |i| {
        let (cursor, gather) = gather_addresses(i, false);
        let part = |offset, count| Transfer::LoadAux(ARegs::new(i.a(0).first + offset, count));
        memory([access(part(2, 2), 8, cursor), access(part(1, 1), 4, gather)])
    })
    .form([ADst(4), MCursor, MBase, MOffsets], 0x4700_0703, [R4, R12, R20, R16]);
    rows.add(
        "ldb16b16",
        "Two broadcast loads, whose offsets step in a way that is not public",
        Meaning::Unsupported(Lane::Main),
    )
    .form([ADst(2), MBase, MCursor, MMiniSteps], 0x4500_0900, [R4, R20, R16, R12]);
}
