//! Cranelift's function builder, with the idioms that every part of the translation needs.

use std::collections::HashMap;

use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Endianness, Immediate, InstBuilder, MemFlagsData, Opcode, Signature, StackSlot, Type,
    Value,
};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, Variable};

/// Flags for every access. Addresses have been checked by then, and nothing promises host alignment.
pub(crate) const CHECKED: MemFlagsData = MemFlagsData::new().with_notrap().with_endianness(Endianness::Little);

/// Builds one function.
pub(crate) struct Emitter<'a> {
    pub(crate) builder: FunctionBuilder<'a>,
    /// The running context.
    pub(crate) context: Value,
    /// The host address of the first byte of tile memory.
    pub(crate) memory: Value,
    /// The [`Frame`](crate::runtime::Frame) of this call.
    pub(crate) frame: Value,
    /// The main registers from block to block, unless they are read from the context.
    pub(crate) registers: Vec<Variable>,
    /// Where conversions of halves leave their results.
    pub(crate) answer: Option<StackSlot>,
    /// Cranelift merges equal shuffles only if their masks have one id.
    masks: HashMap<[u8; 16], Immediate>,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(builder: FunctionBuilder<'a>, [context, memory, frame]: [Value; 3]) -> Self {
        Self { builder, context, memory, frame, registers: Vec::new(), answer: None, masks: HashMap::new() }
    }

    pub(crate) fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    pub(crate) fn word(&mut self, constant: u32) -> Value {
        self.ins().iconst(I32, i64::from(constant))
    }

    pub(crate) fn long(&mut self, constant: i64) -> Value {
        self.ins().iconst(I64, constant)
    }

    pub(crate) fn load_context(&mut self, ty: Type, offset: usize) -> Value {
        let context = self.context;
        self.ins().load(ty, CHECKED, context, offset as i32)
    }

    pub(crate) fn store_context(&mut self, value: Value, offset: usize) {
        let context = self.context;
        self.ins().store(CHECKED, value, context, offset as i32);
    }

    /// A vector of four constant words.
    pub(crate) fn words(&mut self, words: [u32; 4]) -> Value {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(I32X4, constant)
    }

    /// The first operand of the instruction that made `value`, if that has this opcode.
    pub(crate) fn operand_of(&self, opcode: Opcode, value: Value) -> Option<Value> {
        let dfg = &self.builder.func.dfg;
        let inst = dfg.value_def(value).inst().filter(|&inst| dfg.insts[inst].opcode() == opcode)?;
        dfg.inst_args(inst).first().copied()
    }

    /// The same bits as another type. Earlier casts are undone, since they hide patterns from Cranelift.
    pub(crate) fn cast(&mut self, ty: Type, value: Value) -> Value {
        let value = self.operand_of(Opcode::Bitcast, value).unwrap_or(value);
        if self.builder.func.dfg.value_type(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Picks eight 16-bit lanes: 0 to 7 from `x`, and 8 to 15 from `y`.
    pub(crate) fn shuffle(&mut self, x: Value, y: Value, lanes: [u8; 8]) -> Value {
        let bytes = std::array::from_fn(|byte| 2 * lanes[byte / 2] + byte as u8 % 2);
        let immediates = &mut self.builder.func.dfg.immediates;
        let mask = *self.masks.entry(bytes).or_insert_with(|| immediates.push(bytes.as_slice().into()));
        let (x, y) = (self.cast(I8X16, x), self.cast(I8X16, y));
        self.ins().shuffle(x, y, mask)
    }

    /// Calls the `extern "C"` function at `address`.
    pub(crate) fn call(&mut self, address: *const (), arguments: &[Value], result: Type) -> Value {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        let dfg = &self.builder.func.dfg;
        signature.params.extend(arguments.iter().map(|&argument| AbiParam::new(dfg.value_type(argument))));
        signature.returns.push(AbiParam::new(result));
        let signature = self.builder.import_signature(signature);
        let callee = self.long(address as i64);
        let call = self.ins().call_indirect(signature, callee, arguments);
        self.builder.inst_results(call)[0]
    }

    pub(crate) fn block(&mut self, parameters: &[Type]) -> Block {
        let block = self.builder.create_block();
        for &ty in parameters {
            self.builder.append_block_param(block, ty);
        }
        block
    }

    /// A block that can be given `arguments`.
    pub(crate) fn block_for(&mut self, arguments: &[Value]) -> Block {
        let types: Vec<Type> = arguments.iter().map(|&value| self.builder.func.dfg.value_type(value)).collect();
        self.block(&types)
    }

    /// Starts to fill `block`, and returns its parameters.
    pub(crate) fn enter(&mut self, block: Block) -> Vec<Value> {
        self.builder.switch_to_block(block);
        self.builder.block_params(block).to_vec()
    }

    pub(crate) fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    pub(crate) fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.ins().jump(target, &block_arguments(arguments));
    }

    /// Goes to `target` if `condition` holds, and otherwise carries on.
    pub(crate) fn jump_if(&mut self, condition: Value, target: Block, arguments: &[Value]) {
        let next = self.builder.create_block();
        self.ins().brif(condition, target, &block_arguments(arguments), next, &[]);
        self.builder.switch_to_block(next);
    }
}

fn block_arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}
