//! Permutations of bytes, halves and words.

use ipujit_ir::Pattern::{self, Bytes, Halves, Words};
use ipujit_ir::{AuxOp, MainOp};

use super::Family;
use crate::isa::Kind::*;
use crate::isa::Spread;
use crate::isa::row::Evidence::{self, Derived, Guessed};
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Permutations",
    introduction: "The lanes of the result are listed from the least significant.",
    add_rows: |rows| {
        for (mnemonic, pattern, evidence) in PATTERNS {
            permutation(rows, mnemonic, pattern, evidence);
        }
        broadcast(rows, "sort4x16lo", Spread::HighHalf, Halves([1, 2]));
        broadcast(rows, "sort4x16hi", Spread::LowHalf, Halves([0, 3]));
    },
};

const PATTERNS: [(&str, Pattern, Evidence); 14] = [
    ("roll8l", Bytes([3, 4, 5, 6]), Derived),
    ("roll8r", Bytes([1, 2, 3, 4]), Derived),
    ("shuf8x8lo", Bytes([0, 4, 1, 5]), Derived),
    ("shuf8x8hi", Bytes([2, 6, 3, 7]), Derived),
    ("sort8x8lo", Bytes([0, 2, 4, 6]), Derived),
    ("sort8x8hi", Bytes([1, 3, 5, 7]), Derived),
    ("sort8", Bytes([0, 2, 1, 3]), Guessed),
    ("swap8", Bytes([1, 0, 3, 2]), Guessed),
    ("roll16", Halves([1, 2]), Derived),
    ("sort4x16lo", Halves([0, 2]), Derived),
    ("sort4x16hi", Halves([1, 3]), Derived),
    ("roll32", Words([1, 2]), Guessed),
    ("sort4x32lo", Words([0, 2]), Derived),
    ("sort4x32hi", Words([1, 3]), Derived),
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

fn permutation(rows: &mut Rows, mnemonic: &str, pattern: Pattern, evidence: Evidence) {
    let (_, picked) = lanes(&pattern);
    let uses_y = picked.iter().any(|&lane| usize::from(lane) >= picked.len());
    let last = if uses_y { 2 } else { 1 };
    let count = if matches!(pattern, Words(_)) { 2 } else { 1 };
    if count == 1 {
        rows.main(mnemonic, summary(pattern), move |i| MainOp::Permute {
            pattern,
            dst: i.m(0),
            x: i.m(1),
            y: i.m(last),
        })
        .form(&[MDst, MSrc, MSrc][..=last])
        .evidence(evidence);
    }
    rows.aux(mnemonic, summary(pattern), move |i| AuxOp::Permute { pattern, dst: i.a(0), x: i.a(1), y: i.a(last) })
        .form(&[ADst(count), ASrc(count), ASrc(count)][..=last])
        .needs_ipu21(matches!(pattern, Bytes(_)))
        .evidence(evidence);
}

/// A broadcast of X only changes which of its halves is picked.
fn broadcast(rows: &mut Rows, mnemonic: &str, spread: Spread, pattern: Pattern) {
    rows.aux(mnemonic, summary(pattern), move |i| AuxOp::Permute { pattern, dst: i.a(0), x: i.a(1), y: i.a(2) })
        .form([ADst(1), ABroadcast(spread), ASrc(1)])
        .evidence(Derived);
}
