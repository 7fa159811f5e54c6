//! Translates an extent of the IR into one Cranelift function.
//!
//! Compiled code never faults. Where a bundle might, it *declines*: it leaves the context exactly as it was a
//! few bundles earlier, and the interpreter goes on from there. Main registers are SSA values throughout, and are
//! also stored wherever paths meet, so that leaving costs nothing. Time is kept as *fuel*: the turns that are left.

mod control;
mod counted;
mod cut;
mod integer;
mod journal;
mod main_file;
mod main_lane;
mod memory;
mod random;
mod state;
mod streams;
mod transaction;
mod trips;
mod vectors;
mod weights;

use std::collections::BTreeMap;
use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, JumpTableData, Signature, UserFuncName, Value};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use ipujit_tile::Context;

use self::journal::Cursors;
use self::state::State;
use crate::Optimisation;
use crate::emitter::{CHECKED, Emitter};
use crate::extent::Extent;
use crate::runtime::{Exit, Frame};
use crate::site::Site;
use crate::target::Target;

struct Translator<'a> {
    emit: Emitter<'a>,
    target: Target<'a>,
    extent: &'a Extent,
    /// The loops that may have plans.
    sites: &'a [&'a Site],
    /// If accesses are noted, where.
    cursors: Option<Cursors>,
    /// The block of each leader. Its parameter is the fuel.
    blocks: BTreeMap<usize, Block>,
    /// The leader of the block at hand.
    leader: usize,
    /// Cold blocks still to be filled, each with the state and bundle at which it leaves.
    exits: Vec<(Block, State, usize, Exit)>,
    /// Returns. Its parameters are the fuel, the next bundle and the reason.
    epilogue: Block,
}

/// A function of the type [`HostFunction`](crate::runtime::HostFunction), whose entries are the extent's leaders.
pub(crate) fn translate(isa: &dyn TargetIsa, target: Target, extent: &Extent, sites: &[&Site]) -> Function {
    let mut signature = Signature::new(isa.default_call_conv());
    signature.params.extend([I64, I64, I64, I32, I64].map(AbiParam::new));
    signature.returns.push(AbiParam::new(I64));
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let mut builder_context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut function, &mut builder_context);

    let start = builder.create_block();
    builder.append_block_params_for_function_params(start);
    builder.switch_to_block(start);
    let [context, memory, frame, entry, fuel] = std::array::from_fn(|index| builder.block_params(start)[index]);
    let mut emit = Emitter::new(builder, [context, memory, frame]);
    if target.options.has(Optimisation::KeepRegisters) {
        main_file::load_all(&mut emit);
    }
    let cursors = target.variant.keeps_journal.then(|| Cursors::load(&mut emit));
    let blocks = extent.leaders.iter().map(|&leader| (leader, emit.block(&[I64]))).collect();
    let epilogue = emit.block(&[I64, I32, I32]);
    let mut translator =
        Translator { emit, target, extent, sites, cursors, blocks, leader: 0, exits: Vec::new(), epilogue };

    translator.dispatch(entry, fuel);
    extent.leaders.iter().for_each(|&leader| translator.block(leader));
    translator.finish(isa);
    function
}

impl Translator<'_> {
    fn dispatch(&mut self, entry: Value, fuel: Value) {
        let builder = &mut self.emit.builder;
        // Each call gets arguments of its own later, so the default cannot share the first entry's.
        let blocks = self.blocks.values().take(1).chain(self.blocks.values());
        let calls: Vec<_> = blocks.map(|&block| builder.func.dfg.block_call(block, &[fuel.into()])).collect();
        let table = builder.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
        builder.ins().br_table(entry, table);
    }

    /// A block that leaves compiled code with `state`, before bundle `index`.
    fn exit(&mut self, state: &State, index: usize, reason: Exit) -> Block {
        let block = self.emit.cold_block();
        self.exits.push((block, state.clone(), index, reason));
        block
    }

    /// Leaves compiled code from here.
    fn leave(&mut self, mut state: State, index: usize, reason: Exit) {
        state.flush(&mut self.emit);
        let arguments = [state.fuel, self.emit.word(index as u32), self.emit.word(reason as u32)];
        self.emit.jump(self.epilogue, &arguments);
    }

    fn finish(mut self, isa: &dyn TargetIsa) {
        for (block, state, index, reason) in std::mem::take(&mut self.exits) {
            self.emit.enter(block);
            self.leave(state, index, reason);
        }
        let mut emit = self.emit;
        let parameters = emit.enter(self.epilogue);
        let frame = emit.frame;
        self.cursors.into_iter().for_each(|cursors| cursors.store(&mut emit));
        emit.store_context(parameters[1], offset_of!(Context, pc));
        emit.ins().store(CHECKED, parameters[2], frame, offset_of!(Frame, exit) as i32);
        emit.ins().return_(&parameters[..1]);
        emit.builder.seal_all_blocks();
        emit.builder.finalize(isa.frontend_config());
    }
}
