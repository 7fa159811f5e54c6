//! Branches, calls, loops and exits.

use ipujit_ir::{Condition, MReg, MainOp, Mode};

use super::Family;
use crate::isa::Class::Control;
use crate::isa::Immediate::{BodyLength, Count, Target};
use crate::isa::Instruction;
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "Control flow",
    introduction: "TARGET is a byte address. The auxiliary half of a bundle runs whether or not its branch is taken.",
    add_rows: |rows| {
        branches(rows);
        tests(rows);
        let summary = "Runs the next LAST + 1 bundles COUNT times. They must start at a multiple of 8 bytes";
        rows.main("rpt", summary, |i| MainOp::Repeat { count: i.operand(0), bundles: u16::from(i.byte(1)) + 1 })
            .form([MCount, Imm(BodyLength)], 0x4300_a000, [R20, U8])
            .form([Imm(Count), Imm(BodyLength)], 0x4000_0000, [Field::unsigned(&[0xfff << 8]), U8])
            .only(Mode::Worker)
            .class(Control);
    },
};

type Test = fn(MReg) -> Condition;

fn branch(test: Test) -> impl Fn(&Instruction) -> MainOp {
    move |i| MainOp::Branch { when: test(i.m(0)), target: i.operand(1) }
}

fn branches(rows: &mut Rows) {
    for (mnemonic, target, opcode, field) in
        [("bri", Imm(Target), 0x4080_0000, TARGET), ("br", MCode, 0x4300_0000, R20)]
    {
        rows.main(mnemonic, "Goes to TARGET", |i| MainOp::Branch { when: Condition::Always, target: i.operand(0) })
            .form([target], opcode, [field])
            .class(Control);
    }
    let summary = "Goes to TARGET, and leaves the address to return to in D";
    rows.main("call", summary, |i| MainOp::Call { link: i.m(0), target: i.word(1) })
        .form([MDst, Imm(Target)], 0x1800_0000, [R20, TARGET])
        .class(Control);
    rows.main("brnzdec", "If COUNT ≠ 0, decrements it and goes to TARGET", branch(Condition::CountDown))
        .form([MCounter, Imm(Target)], 0x1308_0000, [R20, TARGET])
        .class(Control);
}

fn tests(rows: &mut Rows) {
    // Each has the opcodes of its branch and of its exit.
    const TESTS: [(&str, Test, &str, u32, u32); 4] = [
        ("z", Condition::Zero, "X = 0", 0x1300_0000, 0x4300_4000),
        ("nz", Condition::NonZero, "X ≠ 0", 0x1100_0000, 0x4300_2000),
        ("neg", Condition::Negative, "X < 0", 0x1000_0000, 0x4300_1000),
        ("pos", Condition::NonNegative, "X ≥ 0", 0x1200_0000, 0x4300_3000),
    ];
    for (name, test, holds, opcode, _) in TESTS {
        rows.main(format!("br{name}"), format!("Goes to TARGET if {holds}"), branch(test))
            .form([MSrc, Imm(Target)], opcode, [R20, TARGET])
            .class(Control);
    }
    for (name, test, holds, _, opcode) in TESTS {
        let summary = format!("Always ends the worker; its status is whether {holds}");
        rows.main(format!("exit{name}"), summary, move |i| MainOp::Exit { status: test(i.m(0)) })
            .form([MSrc], opcode, [R20])
            .only(Mode::Worker)
            .class(Control)
            .solo();
    }
}
