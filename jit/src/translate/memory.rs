//! Loads and stores. No host access is emitted but through a [`Pointer`], and one of those comes only from
//! [`Transaction::index`] or from a loop's checked streams.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, lowest_address};
use ipujit_ir::{ARegs, Access, Address, Stride, Transfer};

use super::main_file::{stride_field, wrap_address};
use super::transaction::{Step, Transaction};
use crate::emitter::{CHECKED, Emitter};
use crate::lanes::{Half, Load};

/// A host address inside tile memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pointer {
    pub(super) base: Value,
    pub(super) offset: i32,
}

/// What a loop has established about an access.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    /// Where it is.
    Known(Pointer),
    /// The host address of a gather's base, which is aligned, and how many elements lie in memory from there.
    Table { base: Value, elements: Value },
}

/// A store that waits for the end of its transaction.
pub(super) enum Store {
    Main(Pointer, Value),
    Aux(Pointer, Vec<Half>),
}

impl Store {
    pub(super) fn halves(&self) -> &[Half] {
        match self {
            Self::Main(..) => &[],
            Self::Aux(_, halves) => halves,
        }
    }
}

/// What an access adds to a pointer afterwards.
type Advance = (Address, Value);

impl Transaction<'_, '_> {
    pub(super) fn accesses(&mut self, accesses: &[Access], step: &Step) -> Vec<(ARegs, Vec<Half>)> {
        let (mut main_loads, mut aux_loads) = (Vec::new(), Vec::new());
        let earlier_stores = self.stores.len();
        let advances: Vec<Advance> = accesses.iter().filter_map(|access| self.advance_of(access)).collect();
        for (access, checked) in accesses.iter().zip(step.proofs) {
            let pointer = self.locate(access, checked);
            if !access.transfer.is_store() {
                (0..earlier_stores).for_each(|store| self.check_apart(pointer, access.width, store));
            }
            let emit = &mut self.translator.emit;
            match &mut self.notes {
                Some(notes) if access.transfer.is_store() => notes.write(emit, pointer, access.width),
                Some(notes) if !access.transfer.is_discarded() => notes.read(emit, pointer, access.width),
                _ => {}
            }
            match access.transfer {
                Transfer::LoadMain(dst) => main_loads.push((dst, load_word(emit, pointer, access.width, false))),
                Transfer::LoadMainSigned(dst) => main_loads.push((dst, load_word(emit, pointer, access.width, true))),
                Transfer::LoadAux(dst) => aux_loads.push((dst, load_halves(emit, pointer, access.width))),
                Transfer::StoreMain(x) => self.stores.push(Store::Main(pointer, self.state.main.read(emit, x))),
                Transfer::StoreAux(x) => self.stores.push(Store::Aux(pointer, self.state.aux.read(x).into_flattened())),
            }
        }
        advances.into_iter().for_each(|advance| self.advance(advance));
        for (dst, value) in main_loads {
            self.state.main.write(&mut self.translator.emit, dst, value);
        }
        aux_loads
    }

    fn locate(&mut self, access: &Access, checked: Option<Proof>) -> Pointer {
        if let Some(Proof::Known(pointer)) = checked {
            return pointer;
        }
        if let (Some(Proof::Table { base, elements }), Address::Gather { deltas, high, .. }) = (checked, access.address)
        {
            let deltas = self.state.main.read(&mut self.translator.emit, deltas);
            let delta = delta(&mut self.translator.emit, deltas, high);
            return self.index(base, delta, access.width, elements);
        }
        let parts = self.address(access);
        self.check(parts, access.width, access.interleaved_only)
    }

    /// Fails if a load would read any of what waiting store number `store` writes.
    fn check_apart(&mut self, load: Pointer, width: u8, store: usize) {
        let (store, stored) = match &self.stores[store] {
            Store::Main(pointer, _) => (*pointer, 4),
            Store::Aux(pointer, halves) => (*pointer, 2 * halves.len() as i64),
        };
        let (emit, reach) = (&mut self.translator.emit, i64::from(width) - 1);
        let last_loaded = emit.ins().iadd_imm_s(load.base, i64::from(load.offset) - i64::from(store.offset) + reach);
        let distance = emit.ins().isub(last_loaded, store.base);
        let overlaps = emit.ins().icmp_imm_u(IntCC::UnsignedLessThan, distance, stored + reach);
        self.fail_if(overlaps);
    }

    /// Two values whose sum is the address. The first tends to stay the same in a loop.
    fn address(&mut self, access: &Access) -> [Value; 2] {
        let (emit, main) = (&mut self.translator.emit, &mut self.state.main);
        match access.address {
            Address::Indexed { base, delta, index } => {
                let [base, delta] = [base, delta].map(|register| main.read(emit, register));
                let index = main.operand(emit, index);
                let offset = emit.ins().imul_imm_u(index, i64::from(access.width));
                [base, emit.ins().iadd(delta, offset)]
            }
            Address::Stepped { base, pointer, .. } => [base, pointer].map(|register| main.read(emit, register)),
            Address::Packed { pair, slot, .. } => {
                [emit.word(0), main.read_pair(emit, pair).addresses[usize::from(slot)]]
            }
            Address::Gather { base, deltas, high } => {
                let deltas = main.read(emit, deltas);
                let delta = delta(emit, deltas, high);
                [main.read(emit, base), emit.ins().ireduce(I32, delta)]
            }
        }
    }

    /// Fails unless the address is aligned and in range.
    pub(super) fn check(&mut self, [base, rest]: [Value; 2], width: u8, interleaved_only: bool) -> Pointer {
        let emit = &mut self.translator.emit;
        let lowest = lowest_address(interleaved_only);
        let base = emit.ins().iadd_imm_u(base, i64::from(lowest.wrapping_neg()));
        let (memory, offset) = (emit.memory, emit.ins().iadd(base, rest));
        let offset = emit.ins().uextend(I64, offset);
        let elements = emit.long(((MEMORY_END - lowest) / u32::from(width)).into());
        Pointer { offset: (lowest - MEMORY_BASE) as i32, ..self.index(memory, offset, width, elements) }
    }

    /// Fails unless `offset` is that of one of the `elements` from `base`. Rotating its low bits to the top
    /// tests alignment and range at once.
    fn index(&mut self, base: Value, offset: Value, width: u8, elements: Value) -> Pointer {
        let emit = &mut self.translator.emit;
        let element = emit.ins().rotr_imm_u(offset, i64::from(width.ilog2()));
        let is_bad = emit.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, element, elements);
        self.fail_if(is_bad);
        Pointer { base: self.translator.emit.ins().iadd(base, offset), offset: 0 }
    }

    /// The new value of the pointer that `access` steps, if it steps one.
    fn advance_of(&mut self, access: &Access) -> Option<Advance> {
        let (emit, main) = (&mut self.translator.emit, &mut self.state.main);
        let (old, elements) = match access.address {
            Address::Stepped { pointer, step, .. } => (main.read(emit, pointer), main.operand(emit, step)),
            Address::Packed { pair, slot, stride } => {
                let elements = match stride {
                    Stride::Unit => emit.word(1),
                    Stride::Field(strides, field) => {
                        let strides = main.read(emit, strides);
                        stride_field(emit, strides, field)
                    }
                };
                (main.read_pair(emit, pair).addresses[usize::from(slot)], elements)
            }
            Address::Indexed { .. } | Address::Gather { .. } => return None,
        };
        let bytes = emit.ins().imul_imm_u(elements, i64::from(access.width));
        Some((access.address, emit.ins().iadd(old, bytes)))
    }

    fn advance(&mut self, (address, value): Advance) {
        let (emit, main) = (&mut self.translator.emit, &mut self.state.main);
        match address {
            Address::Stepped { pointer, .. } => main.write(emit, pointer, value),
            Address::Packed { pair, slot, .. } => {
                let mut unpacked = main.read_pair(emit, pair);
                unpacked.addresses[usize::from(slot)] = wrap_address(emit, value);
                main.write_pair(pair, unpacked);
            }
            Address::Indexed { .. } | Address::Gather { .. } => {}
        }
    }

    /// The value of each store. Stores that follow each other in time and in memory become one.
    pub(super) fn gather_stores(&mut self) -> Vec<(Value, Pointer)> {
        let mut gathered = Vec::new();
        let mut rest = self.stores.as_slice();
        while let Some(first) = rest.first() {
            let (now, later) = rest.split_at(joinable(rest));
            gathered.push(match *first {
                Store::Main(pointer, value) => (value, pointer),
                Store::Aux(pointer, _) => {
                    let halves: Vec<Half> = now.iter().flat_map(Store::halves).copied().collect();
                    (self.gatherer.piece(&mut self.translator.emit, &halves), pointer)
                }
            });
            rest = later;
        }
        gathered
    }
}

/// One half of `deltas`, in 64 bits. Mostly it has just been loaded, and Cranelift would extend it twice more.
fn delta(emit: &mut Emitter, deltas: Value, high: bool) -> Value {
    let loaded =
        emit.operand_of(Opcode::Ireduce, deltas).filter(|&wide| emit.operand_of(Opcode::Uload16, wide).is_some());
    loaded.filter(|_| !high).unwrap_or_else(|| {
        let half = if high { emit.ins().ushr_imm_u(deltas, 16) } else { emit.ins().band_imm_u(deltas, 0xffff) };
        emit.ins().uextend(I64, half)
    })
}

/// How many of the first stores fill one host store.
fn joinable(stores: &[Store]) -> usize {
    let Store::Aux(start, _) = stores[0] else { return 1 };
    let (mut bytes, mut best) = (0, 1);
    for (count, store) in (1..).zip(stores) {
        let next = Pointer { offset: start.offset.wrapping_add(bytes), ..start };
        if bytes >= 16 || !matches!(store, Store::Aux(pointer, _) if *pointer == next) {
            break;
        }
        bytes += 2 * store.halves().len() as i32;
        if bytes == 8 || bytes == 16 {
            best = count;
        }
    }
    best
}

fn load_word(emit: &mut Emitter, Pointer { base, offset }: Pointer, width: u8, signed: bool) -> Value {
    match (width, signed) {
        (1, false) => emit.ins().uload8(I32, CHECKED, base, offset),
        (1, true) => emit.ins().sload8(I32, CHECKED, base, offset),
        (2, false) => {
            // Loaded at full width, so that `delta` can use it as an offset.
            let half = emit.ins().uload16(I64, CHECKED, base, offset);
            emit.ins().ireduce(I32, half)
        }
        (2, true) => emit.ins().sload16(I32, CHECKED, base, offset),
        _ => emit.ins().load(I32, CHECKED, base, offset),
    }
}

fn load_halves(emit: &mut Emitter, pointer: Pointer, width: u8) -> Vec<Half> {
    if width == 1 {
        let byte = load_word(emit, pointer, 1, false);
        let byte = emit.ins().ireduce(I8, byte);
        return vec![Half::Held { vector: emit.ins().splat(I8X16, byte).into(), lane: 0 }];
    }
    let load = Load { pointer: pointer.base.into(), offset: pointer.offset, width };
    (0..width / 2).map(|lane| Half::Loaded { load, lane }).collect()
}
