//! Permutations of bytes, halves and words.

use ipujit_ir::Pattern::{self, Bytes, Halves, Words};
use ipujit_ir::{AuxOp, MainOp};

use super::Family;
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::{self, Derived, Guessed};
use crate::isa::row::{Row, Rows};
use crate::isa::{Instruction, Spread};

pub(super) const FAMILY: Family = Family {
    title: "Permutations",
    introduction: "The lanes of the result are listed from the least significant.",
    add_rows: |rows| {
        for (mnemonic, pattern, evidence, main, aux) in PATTERNS {
            permutation(rows, mnemonic, pattern, evidence, main, aux);
        }
        broadcast(rows, "sort4x16lo", 0x5800_060c, Spread::HighHalf, Halves([1, 2]));
        broadcast(rows, "sort4x16hi", 0x5800_0608, Spread::LowHalf, Halves([0, 3]));
    },
};

/// Each ends with its opcodes in the main lane, which has no pairs, and in the auxiliary lane.
const PATTERNS: [(&str, Pattern, Evidence, Option<u32>, u32); 14] = [
    ("roll8l", Bytes([3, 4, 5, 6]), Derived, Some(0x4400_0303), 0x5800_0605),
    ("roll8r", Bytes([1, 2, 3, 4]), Derived, Some(0x4400_0400), 0x5800_0606),
    ("shuf8x8lo", Bytes([0, 4, 1, 5]), Derived, Some(0x4400_0501), 0x5800_0801),
    ("shuf8x8hi", Bytes([2, 6, 3, 7]), Derived, Some(0x4400_0500), 0x5800_0800),
    ("sort8x8lo", Bytes([0, 2, 4, 6]), Derived, Some(0x4400_0601), 0x5800_0803),
    ("sort8x8hi", Bytes([1, 3, 5, 7]), Derived, Some(0x4400_0600), 0x5800_0802),
    ("sort8", Bytes([0, 2, 1, 3]), Guessed, Some(0x4200_4000), 0x5200_7b00),
    ("swap8", Bytes([1, 0, 3, 2]), Guessed, Some(0x4200_5000), 0x5200_7c00),
    ("roll16", Halves([1, 2]), Derived, Some(0x4400_0302), 0x5800_0604),
    ("sort4x16lo", Halves([0, 2]), Derived, Some(0x4400_0503), 0x5800_060c),
    ("sort4x16hi", Halves([1, 3]), Derived, Some(0x4400_0502), 0x5800_0608),
    ("roll32", Words([1, 2]), Guessed, None, 0x5800_0607),
    ("sort4x32lo", Words([0, 2]), Derived, None, 0x5800_060f),
    ("sort4x32hi", Words([1, 3]), Derived, None, 0x5800_060b),
];

fn lanes(pattern: &Pattern) -> (&'static str, &[u8]) {
    match pattern {
        Bytes(lanes) => ("Bytes", lanes),
        Halves(lanes) => ("Halves", lanes),
        Words(lanes) => ("Words", lanes),
    }
}

fn summary(pattern: Pattern) -> String {
    let (unit, lanes) = lanes(&pattern);
    let count = lanes.len() as u8;
    let name = |&lane: &u8| format!("{}{}", if lane < count { 'X' } else { 'Y' }, lane % count);
    format!("{unit} {}", lanes.iter().map(name).collect::<Vec<_>>().join(", "))
}

fn permutation(rows: &mut Rows, mnemonic: &str, pattern: Pattern, evidence: Evidence, main: Option<u32>, aux: u32) {
    let (_, picked) = lanes(&pattern);
    let uses_y = picked.iter().any(|&lane| usize::from(lane) >= picked.len());
    let last = if uses_y { 2 } else { 1 };
    let complete = |row: &mut Row, dst, source, opcode| {
        if uses_y {
            row.form([dst, source, source], opcode, [R4, R20, R12]);
        } else {
            row.form([dst, source], opcode, [R4, R20]);
        }
        row.evidence(evidence);
    };
    if let Some(opcode) = main {
        let lower = move |i: &Instruction| MainOp::Permute { pattern, dst: i.m(0), x: i.m(1), y: i.m(last) };
        complete(rows.main(mnemonic, summary(pattern), lower), MDst, MSrc, opcode);
    }
    let count = if matches!(pattern, Words(_)) { 2 } else { 1 };
    let lower = move |i: &Instruction| AuxOp::Permute { pattern, dst: i.a(0), x: i.a(1), y: i.a(last) };
    let row = rows.aux(mnemonic, summary(pattern), lower).needs_ipu21(matches!(pattern, Bytes(_)));
    complete(row, ADst(count), ASrc(count), aux);
}

/// A broadcast of X only changes which of its halves is picked.
fn broadcast(rows: &mut Rows, mnemonic: &str, opcode: u32, spread: Spread, pattern: Pattern) {
    rows.aux(mnemonic, summary(pattern), move |i| AuxOp::Permute { pattern, dst: i.a(0), x: i.a(1), y: i.a(2) })
        .form([ADst(1), ABroadcast(spread), ASrc(1)], opcode | spread.bits(), [R4, R20, R12])
        .evidence(Derived);
}
