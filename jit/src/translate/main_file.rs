//! Where the translator knows each main register to be.

use std::mem::offset_of;

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use ipujit_ir::layout::{PACKED_ADDRESS_MASK, STRIDE_BITS};
use ipujit_ir::{Atom, Expr, MPair, MReg, Operand};
use ipujit_tile::Context;

use crate::emitter::Emitter;

const ADDRESS_BITS: i64 = PACKED_ADDRESS_MASK.count_ones() as i64;
/// The bits of the third address that the low register has room for.
const SPLIT_BITS: i64 = 32 - ADDRESS_BITS;

/// A register pair as three addresses, so that stepping one needs no packing.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    /// Each within 21 bits.
    pub(super) addresses: [Value; 3],
    /// The top bit of the high register, which belongs to no address.
    pub(super) spare: Value,
}

/// The main registers. One that this block has not touched is as the block found it.
#[derive(Clone, Default)]
pub(super) struct MainFile {
    registers: [Option<Value>; 16],
    pairs: [Option<Unpacked>; 8],
    /// One bit for each register whose home is out of date.
    dirty: u16,
}

impl MainFile {
    pub(super) fn read(&mut self, emit: &mut Emitter, register: MReg) -> Value {
        let index = register.index();
        let value = match (self.registers[index], self.pairs[index / 2]) {
            (Some(value), _) => value,
            (None, Some(pair)) => pack(emit, pair, index % 2 == 1),
            (None, None) if register.is_zero() => emit.word(0),
            (None, None) if let Some(&variable) = emit.registers.get(index) => emit.builder.use_var(variable),
            (None, None) => emit.load_context(I32, home(index)),
        };
        *self.registers[index].insert(value)
    }

    pub(super) fn operand(&mut self, emit: &mut Emitter, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => self.read(emit, register),
            Operand::Constant(constant) => emit.word(constant),
        }
    }

    pub(super) fn write(&mut self, emit: &mut Emitter, register: MReg, value: Value) {
        if !register.is_writable() {
            return;
        }
        let index = register.index();
        if self.pairs[index / 2].is_some() {
            self.read(emit, MReg(register.0 ^ 1));
            self.pairs[index / 2] = None;
        }
        self.registers[index] = Some(value);
        self.dirty |= 1 << index;
    }

    pub(super) fn read_pair(&mut self, emit: &mut Emitter, pair: MPair) -> Unpacked {
        if let Some(unpacked) = self.pairs[pair.low().index() / 2] {
            return unpacked;
        }
        let [low, high] = [pair.low(), pair.high()].map(|register| self.read(emit, register));
        let [bottom, top] = [low, high].map(|register| emit.ins().ushr_imm_u(register, ADDRESS_BITS));
        let top = emit.ins().ishl_imm_u(top, SPLIT_BITS);
        let third = emit.ins().bor(bottom, top);
        let addresses = [low, high, third].map(|address| wrap_address(emit, address));
        let spare = emit.ins().band_imm_u(high, 1i64 << 31);
        *self.pairs[pair.low().index() / 2].insert(Unpacked { addresses, spare })
    }

    pub(super) fn write_pair(&mut self, pair: MPair, unpacked: Unpacked) {
        if pair.low().is_writable() {
            let index = pair.low().index();
            self.pairs[index / 2] = Some(unpacked);
            self.registers[index..index + 2].fill(None);
            self.dirty |= 3 << index;
        }
    }

    /// The 32-bit value of `expr` with these registers.
    pub(super) fn evaluate(&mut self, emit: &mut Emitter, expr: &Expr) -> Value {
        let mut sum = emit.word(0);
        for (atoms, coefficient) in expr.terms() {
            let mut product = emit.word(coefficient as u32);
            for &atom in atoms {
                let factor = match atom {
                    Atom::Register(register) => self.read(emit, register),
                    Atom::Slot(pair, slot) => self.read_pair(emit, pair).addresses[usize::from(slot)],
                    Atom::Field(register, field) => {
                        let strides = self.read(emit, register);
                        stride_field(emit, strides, field)
                    }
                };
                product = emit.ins().imul(factor, product);
            }
            sum = emit.ins().iadd(product, sum);
        }
        sum
    }

    /// Brings the context up to date.
    pub(super) fn flush(&mut self, emit: &mut Emitter) {
        let dirty = std::mem::take(&mut self.dirty);
        for index in (0..16).filter(|index| dirty >> index & 1 != 0) {
            let value = self.read(emit, MReg(index));
            emit.store_context(value, home(index.into()));
            if let Some(&variable) = emit.registers.get(usize::from(index)) {
                emit.builder.def_var(variable, value);
            }
        }
    }
}

/// Starts to keep the writable registers as SSA values. Those that nothing reads cost nothing.
pub(super) fn load_all(emit: &mut Emitter) {
    for index in 0..MReg::WRITABLE {
        let (variable, value) = (emit.builder.declare_var(I32), emit.load_context(I32, home(index)));
        emit.builder.def_var(variable, value);
        emit.registers.push(variable);
    }
}

/// The low 21 bits.
pub(super) fn wrap_address(emit: &mut Emitter, address: Value) -> Value {
    emit.ins().band_imm_u(address, i64::from(PACKED_ADDRESS_MASK))
}

/// The signed 10-bit stride `field` of `strides`.
pub(super) fn stride_field(emit: &mut Emitter, strides: Value, field: u8) -> Value {
    let at_top = emit.ins().ishl_imm_u(strides, i64::from(32 - STRIDE_BITS * (field + 1)));
    emit.ins().sshr_imm_u(at_top, i64::from(32 - STRIDE_BITS))
}

fn pack(emit: &mut Emitter, Unpacked { addresses, spare }: Unpacked, high: bool) -> Value {
    let share = if high { emit.ins().ushr_imm_u(addresses[2], SPLIT_BITS) } else { addresses[2] };
    let share = emit.ins().ishl_imm_u(share, ADDRESS_BITS);
    let packed = emit.ins().bor(addresses[usize::from(high)], share);
    if high { emit.ins().bor(packed, spare) } else { packed }
}

fn home(index: usize) -> usize {
    offset_of!(Context, m) + 4 * index
}
