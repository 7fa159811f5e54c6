//! Loads and stores through ordinary pointers, and gathers.

use ipujit_ir::{ARegs, Access, Address, MReg, MainOp, Operand, Transfer};

use super::Family;
use crate::isa::Immediate::{Index, Step};
use crate::isa::Instruction;
use crate::isa::Kind::{self, *};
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
}

const TRANSFERS: [Plain; 13] = [
    Plain { mnemonic: "ldz8", width: 1, data: MDst, summary: "Loads a byte" },
    Plain { mnemonic: "lds8", width: 1, data: MDst, summary: "Loads a signed byte" },
    Plain { mnemonic: "ldb8", width: 1, data: ADst(1), summary: "Loads every lane with the byte" },
    Plain { mnemonic: "ldz16", width: 2, data: MDst, summary: "Loads 2 bytes" },
    Plain { mnemonic: "lds16", width: 2, data: MDst, summary: "Loads 2 signed bytes" },
    Plain { mnemonic: "ldb16", width: 2, data: ADst(1), summary: "Loads both halves with the 2 bytes" },
    Plain { mnemonic: "ld32", width: 4, data: MDst, summary: "Loads 4 bytes" },
    Plain { mnemonic: "ld32", width: 4, data: ADst(1), summary: "Loads 4 bytes" },
    Plain { mnemonic: "ld64", width: 8, data: ADst(2), summary: "Loads 8 bytes" },
    Plain { mnemonic: "ld128", width: 16, data: ADst(4), summary: "Loads 16 bytes" },
    Plain { mnemonic: "st32", width: 4, data: MSrc, summary: "Stores 4 bytes" },
    Plain { mnemonic: "st32", width: 4, data: ASrc(1), summary: "Stores 4 bytes" },
    Plain { mnemonic: "st64", width: 8, data: ASrc(2), summary: "Stores 8 bytes" },
];

pub(super) fn access(transfer: Transfer, width: u8, address: Address) -> Access {
    Access { transfer, width, address, interleaved_only: width == 16 }
}

pub(super) fn memory<const N: usize>(accesses: [Access; N]) -> MainOp {
    MainOp::Memory(accesses.into_iter().collect())
}

impl Plain {
    fn add_rows(self, rows: &mut Rows) {
        let Self { mnemonic, data, summary, .. } = self;
        let (needs_ipu21, evidence) = if mnemonic == "ldb8" { (true, Derived) } else { (false, Documented) };
        // A store of a main register has no port left to read a register index or step.
        let choices = |register, immediate| if data == MSrc { vec![immediate] } else { vec![immediate, register] };

        let indexed = rows.main(mnemonic, format!("{summary} at BASE + DELTA + INDEX"), move |i| {
            self.lower(i, Address::Indexed { base: i.m(1), delta: i.m(2), index: i.operand(3) })
        });
        for index in choices(MIndex, Imm(Index)) {
            indexed.form([data, MBase, MDelta, index]).needs_ipu21(needs_ipu21).evidence(evidence);
        }
        let register = if matches!(data, MDst | ADst(_)) { "D" } else { "X" };
        let short = rows.alias(mnemonic, format!("{mnemonic} {register}, BASE, $mzero, INDEX"));
        for index in choices(MIndex, Imm(Index)) {
            short.form([data, MBase, index]);
        }
        let stepping = rows.main(format!("{mnemonic}step"), format!("{summary} at BASE + P; P += STEP"), move |i| {
            self.lower(i, Address::Stepped { base: i.m(1), pointer: i.m(2), step: i.operand(3) })
        });
        for step in choices(MStep, Imm(Step)) {
            stepping.form([data, MBase, MPointer, step]).needs_ipu21(needs_ipu21).evidence(evidence);
        }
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
    .form([MSrc, MBase, MIndex]);
    rows.main("stm32step", "Stores 4 bytes at P; P += STEP", move |i| {
        store(i, Address::Stepped { base: MReg::ZERO, pointer: i.m(1), step: i.operand(2) })
    })
    .form([MSrc, MPointer, MStep]);
}

/// The two addresses of a gather: where the cursor points, and the base plus an offset.
fn gather_addresses(i: &Instruction, high: bool) -> (Address, Address) {
    let cursor = Address::Stepped { base: MReg::ZERO, pointer: i.m(1), step: Operand::Constant(1) };
    (cursor, Address::Gather { base: i.m(2), deltas: i.m(3), high })
}

fn gathers(rows: &mut Rows) {
    for (mnemonic, width, offset_bytes, what, evidence) in [
        ("ldd16b16", 2, 2, "both halves with the 2 bytes at BASE + the low", Derived),
        ("ldd16a32", 4, 2, "4 bytes at BASE + the low", Derived),
        ("ldd16a64", 8, 2, "8 bytes at BASE + the low", Derived),
        ("ldd16v2a32", 4, 4, "4 bytes at BASE + the high", Documented),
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
        .form([ADst(width.div_ceil(4)), MCursor, MBase, MNextOffsets])
        .evidence(evidence);
    }
    let summary = "Loads D2 and D3 at P, and D1 at BASE + the low half of OFFSETS; P += 8. D0 is kept";
    rows.main("ld64a32", summary, |i| {
        let (cursor, gather) = gather_addresses(i, false);
        let part = |offset, count| Transfer::LoadAux(ARegs::new(i.a(0).first + offset, count));
        memory([access(part(2, 2), 8, cursor), access(part(1, 1), 4, gather)])
    })
    .form([ADst(4), MCursor, MBase, MOffsets]);
    rows.add(
        "ldb16b16",
        "Two broadcast loads, whose offsets step in a way that is not public",
        Meaning::Unsupported(Lane::Main),
    )
    .form([ADst(2), MBase, MCursor, MMiniSteps]);
}
