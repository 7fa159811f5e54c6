//! The main lane's share of a transaction.

use std::mem::offset_of;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I32, I32X4};
use ipujit_ir::{ARegs, Condition, MainOp};
use ipujit_tile::Context;

use super::integer;
use super::main_file::{Unpacked, wrap_address};
use super::transaction::{Step, Transaction};
use crate::emitter::CHECKED;
use crate::lanes::Half;

impl Transaction<'_, '_> {
    /// Does `op`, and returns what it loads into auxiliary registers, since the other lane reads those first.
    pub(super) fn main_lane(&mut self, op: &MainOp, step: &Step) -> Vec<(ARegs, Vec<Half>)> {
        match *op {
            MainOp::Memory(ref accesses) => return self.accesses(accesses, step),
            MainOp::LoadWeights { first, count } => self.load_weights(first, count),
            MainOp::PutCsr { x, .. } => self.set_weight_pointer(x),
            MainOp::Int { .. }
            | MainOp::IntUnary { .. }
            | MainOp::Permute { .. }
            | MainOp::MoveIf { .. }
            | MainOp::FromAux { .. }
            | MainOp::Pack { .. }
            | MainOp::GetCsr { .. }
            | MainOp::Call { .. }
            | MainOp::Branch { .. } => self.compute(op, step),
            MainOp::Nop | MainOp::Repeat { .. } | MainOp::Exit { .. } => {}
            MainOp::Run { .. } | MainOp::RunAll { .. } | MainOp::Sync { .. } | MainOp::Host(_) | MainOp::Fail(_) => {
                unreachable!("{op:?} is interpreted")
            }
        }
        Vec::new()
    }

    fn compute(&mut self, op: &MainOp, step: &Step) {
        let (emit, main) = (&mut self.translator.emit, &mut self.state.main);
        let (dst, value) = match *op {
            MainOp::Int { op, dst, x, y } => {
                let [x, y] = [x, y].map(|operand| main.operand(emit, operand));
                (dst, integer::binary(emit, op, x, y))
            }
            MainOp::IntUnary { op, dst, x } => {
                let x = main.read(emit, x);
                (dst, integer::unary(emit, op, x))
            }
            MainOp::Permute { pattern, dst, x, y } => {
                let [x, y] = [x, y].map(|register| main.read(emit, register));
                (dst, integer::permute(emit, pattern, x, y))
            }
            MainOp::MoveIf { dst, test, x } => {
                let [test, x, old] = [test, x, dst].map(|register| main.read(emit, register));
                (dst, emit.ins().select(test, x, old))
            }
            MainOp::FromAux { dst, x } => {
                let vector = self.gatherer.vector(emit, self.state.aux.read(x).as_flattened());
                let words = emit.cast(I32X4, vector);
                (dst, emit.ins().extractlane(words, 0))
            }
            MainOp::Pack { dst, addresses } => {
                let addresses = addresses.map(|register| main.read(emit, register));
                let addresses = addresses.map(|address| wrap_address(emit, address));
                return main.write_pair(dst, Unpacked { addresses, spare: emit.word(0) });
            }
            // `$WSR`, the only one that is compiled.
            MainOp::GetCsr { dst, .. } => {
                let context = emit.context;
                (dst, emit.ins().uload8(I32, CHECKED, context, offset_of!(Context, id) as i32))
            }
            MainOp::Call { link, .. } => (link, emit.word(self.translator.target.bundle(step.index).end())),
            MainOp::Branch { when: Condition::CountDown(counter), .. } if step.is_counted => {
                let count = main.read(emit, counter);
                (counter, emit.ins().iadd_imm_s(count, -1))
            }
            MainOp::Branch { .. } => return,
            _ => unreachable!("{op:?} writes no register"),
        };
        main.write(emit, dst, value);
    }
}
