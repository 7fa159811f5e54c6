//! Control and status registers, and the supervisor's own instructions.

use ipujit_ir::Mode::Supervisor;
use ipujit_ir::{AuxOp, Failure, MainOp};

use super::Family;
use crate::isa::Class::System;
use crate::isa::Immediate::{Csr, StateOffset, Value, Weight};
use crate::isa::Kind::*;
use crate::isa::field::*;
use crate::isa::row::Evidence::Derived;
use crate::isa::row::Rows;

pub(super) const FAMILY: Family = Family {
    title: "System and supervisor",
    introduction: "The control and status registers are [listed below](#control-and-status-registers).",
    add_rows: |rows| {
        registers(rows);
        launches(rows);
        weights(rows);
        rows.main("trap", "Stops at breakpoint X, which is a fault here", |i| MainOp::Fail(Failure::Trap(i.byte(0))))
            .form([Imm(Value(0, 15))], 0x4180_1000, [U4])
            .class(System);
    },
};

fn registers(rows: &mut Rows) {
    rows.main("get", "Reads a lower CSR", |i| MainOp::GetCsr { dst: i.m(0), csr: i.csr(1) })
        .form([MDst, Imm(Csr)], 0x4100_0000, [R16, U8])
        .class(System);
    rows.main("put", "Writes a lower CSR", |i| MainOp::PutCsr { csr: i.csr(0), x: i.m(1) })
        .form([Imm(Csr), MSrc], 0x4300_8000, [U8, R20])
        .class(System);
    rows.aux("uget", "Reads an upper CSR", |i| AuxOp::GetCsr { dst: i.a(0), csr: i.csr(1) })
        .form([ADst(1), Imm(Csr)], 0x5100_0800, [R16, U8])
        .class(System);
    rows.aux("uput", "Writes an upper CSR", |i| AuxOp::PutCsr { csr: i.csr(0), x: i.a(1) })
        .form([Imm(Csr), ASrc(1)], 0x5100_8000, [U8, R20])
        .class(System);
}

fn launches(rows: &mut Rows) {
    let summary = "Starts one worker at TARGET, with its state STATE + 4 × WORDS bytes above the base of memory";
    rows.main("run", summary, |i| MainOp::Run { entry: i.m(0), state: i.m(1), offset: 4 * i.word(2) })
        .form([MCode, MState, Imm(StateOffset)], 0x1400_0000, [R20, R12, AROUND_R12])
        .only(Supervisor)
        .class(System)
        .solo();
    let summary = "Starts all workers at TARGET; worker n has its state at STATE + 4 × WORDS × n";
    rows.main("runall", summary, |i| MainOp::RunAll { entry: i.m(0), state: i.m(1), stride: 4 * i.word(2) })
        .form([MCode, MState, Imm(StateOffset)], 0x1500_0000, [R20, R12, AROUND_R12])
        .only(Supervisor)
        .class(System)
        .solo();
    let summary = "Waits for zone X. `TEXCH_SYNCZONE_LOCAL` waits until all workers have exited";
    rows.main("sync", summary, |i| MainOp::Sync { zone: i.word(0) })
        .form([Imm(Value(0, 255))], 0x4180_0000, [U8])
        .only(Supervisor)
        .class(System)
        .solo()
        .evidence(Derived);
}

fn weights(rows: &mut Rows) {
    for (mnemonic, opcode, count, what) in [
        ("ld64putcs", 0x4100_c000, 1, "one 64-bit weight"),
        ("ld128putcs", 0x4100_d000, 2, "an even weight and the next from the interleaved region"),
    ] {
        let summary = format!("Loads {what} at `$CCCSLOAD`, which moves on by {} bytes", 8 * count);
        rows.main(mnemonic, summary, move |i| MainOp::LoadWeights { first: i.byte(0), count })
            .form([Imm(Weight(count))], opcode, [U8])
            .only(Supervisor);
    }
}
