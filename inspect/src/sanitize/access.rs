//! Checks the addresses of loads and stores, and moves shadows out of memory.

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, PACKED_ADDRESS_MASK, STRIDE_BITS, bank};
use ipujit_ir::{ARegs, Access, Address, MPair, MReg, Operand, Stride, Transfer, counted};
use ipujit_tile::{number, stacks};

use super::Step;
use super::checker::Use;
use super::report::Detail;
use super::shadow::{Shadow, low_bytes};
use crate::FindingKind;

impl Step<'_, '_> {
    /// Follows the order of a real instruction: addresses, loads, the store, steps, and last the loaded registers.
    #[inline]
    pub(super) fn memory(&mut self, accesses: &[Access], addresses: &[u32]) {
        let all = || accesses.iter().zip(addresses.iter().copied());
        for (access, address) in all() {
            self.check_address(access.address);
            if access.transfer.is_store() {
                self.check_stack(access.address, address);
            }
        }
        if !all().all(|(access, address)| is_valid(address, access.width.into())) {
            return;
        }
        self.check_banks(addresses);
        let mut loaded_main = None;
        for (access, address) in all() {
            match access.transfer {
                Transfer::LoadMain(dst) => loaded_main = Some((dst, self.load_main(address, access.width, false))),
                Transfer::LoadMainSigned(dst) => loaded_main = Some((dst, self.load_main(address, access.width, true))),
                Transfer::LoadAux(dst) => self.load_aux(dst, address, access.width),
                Transfer::StoreMain(_) | Transfer::StoreAux(_) => {}
            }
        }
        for (access, address) in all() {
            self.store(access.transfer, address);
        }
        for access in accesses {
            self.step_pointer(access);
        }
        if let Some((dst, shadow)) = loaded_main {
            self.registers.set(dst, shadow);
        }
    }

    pub(super) fn load_weights(&mut self, first: u8, count: u8, address: u32) {
        self.checker.consume(&self.weights.pointer, u32::MAX, Use::Address);
        self.weights.pointer = Shadow::DEFINED;
        if !is_valid(address, 8 * u32::from(count)) {
            return;
        }
        let words = (2 * usize::from(first)..self.weights.words.len()).take(2 * usize::from(count));
        for (word, from) in words.zip((address..).step_by(4)) {
            let shadow = self.checker.load(from, u32::MAX, address + 8 * u32::from(count));
            self.weights.set(word, shadow, self.checker);
        }
    }

    #[inline]
    fn check_address(&mut self, address: Address) {
        let mut require = |register, bits| self.require(register, bits, Use::Address);
        match address {
            Address::Indexed { base, delta, index } => {
                require(base, u32::MAX);
                require(delta, u32::MAX);
                if let Operand::Register(index) = index {
                    require(index, u32::MAX);
                }
            }
            Address::Stepped { base, pointer, .. } => {
                require(base, u32::MAX);
                require(pointer, u32::MAX);
            }
            Address::Packed { pair, slot, .. } => {
                let [low, high] = slot_bits(slot);
                require(pair.low(), low);
                require(pair.high(), high);
            }
            Address::Gather { base, deltas, high } => {
                require(base, u32::MAX);
                require(deltas, if high { 0xffff_0000 } else { 0xffff });
            }
        }
    }

    /// `$sp` is often a plain register in a worker, so only stores show how deep a stack goes.
    #[inline]
    fn check_stack(&mut self, form: Address, address: u32) {
        if address >= stacks::RESERVED.end {
            return;
        }
        let (budget, stack) = (self.registers.stack, stacks::stack(self.core.context.id));
        let is_from_stack = |register| register == MReg::STACK || register == MReg::WORKER_BASE;
        let has_run_off = match form {
            Address::Indexed { base, delta: other, .. } | Address::Stepped { base, pointer: other, .. } => {
                (is_from_stack(base) || is_from_stack(other)) && address < stack.start
            }
            Address::Packed { .. } | Address::Gather { .. } => false,
        };
        let depth = budget.top.saturating_sub(address);
        let limit = budget.declared.unwrap_or(stack.len() as u32);
        if (stack.contains(&address) || has_run_off) && depth > limit {
            self.checker.report(FindingKind::StackOverflow, |_| {
                let limit = counted(limit, "byte");
                let limit =
                    budget.declared.map_or(format!("it holds {limit}"), |_| format!("the entry declares {limit}"));
                Detail::new(format!("a store goes {depth} bytes down the stack, but {limit}")).at(address)
            });
        }
    }

    #[inline]
    fn check_banks(&mut self, addresses: &[u32]) {
        for (position, &second) in addresses.iter().enumerate().skip(1) {
            if let Some(&first) = addresses[..position].iter().find(|&&first| bank(first) == bank(second)) {
                self.checker.report(FindingKind::MemoryConflict, |names| {
                    let [one, other] = [first, second].map(|address| names.map.describe(address));
                    Detail::new(format!("one instruction accesses {one} and {other} in the same bank"))
                        .at(second)
                        .note(format!("hardware faults on this; the addresses are {first:#x} and {second:#x}"))
                });
            }
        }
    }

    #[inline]
    fn load_main(&mut self, address: u32, width: u8, signed: bool) -> Shadow {
        let (offset, width) = (address as usize % 4, usize::from(width));
        let word = self.checker.load(address & !3, low_bytes(width as u32) << (8 * offset), address + width as u32);
        if width == 4 {
            return word;
        }
        let last = offset + width - 1;
        let is_sign_undefined = signed && word.undefined >> (8 * last + 7) & 1 != 0;
        let above = if is_sign_undefined { word.spread(0x80 << (8 * last)) } else { Shadow::DEFINED };
        Shadow::gather(|byte| if byte < width { (&word, offset + byte) } else { (&above, 0) })
    }

    #[inline]
    fn load_aux(&mut self, dst: ARegs, address: u32, width: u8) {
        let (offset, width) = (address as usize % 4, usize::from(width));
        for (index, from) in dst.indices().zip((address & !3..).step_by(4)) {
            let word = self.checker.load(from, low_bytes(width as u32) << (8 * offset), address + width as u32);
            if dst.is_writable() {
                let repeated = || Shadow::gather(|byte| (&word, offset + (byte & (width - 1))));
                self.loaded.push((index, if width < 4 { repeated() } else { word }));
            }
        }
    }

    #[inline]
    fn store(&mut self, transfer: Transfer, address: u32) {
        let (context, memory) = (&self.core.context, &self.core.shared.memory);
        match transfer {
            Transfer::StoreMain(from) => {
                self.checker.store(memory, address, context.get(from), &self.registers.m[from.index()]);
            }
            Transfer::StoreAux(from) => {
                for (index, address) in from.indices().zip((address..).step_by(4)) {
                    self.checker.store(memory, address, context.a[index], &self.registers.a[index]);
                }
            }
            Transfer::LoadMain(_) | Transfer::LoadMainSigned(_) | Transfer::LoadAux(_) => {}
        }
    }

    /// An undefined step is harmless until the pointer is used again. The pointer itself has just been checked.
    #[inline]
    fn step_pointer(&mut self, access: &Access) {
        match access.address {
            Address::Stepped { pointer, step, .. } => {
                let moved = self.known(step).shadow.spread(u32::MAX / u32::from(access.width));
                self.registers.set(pointer, moved);
            }
            Address::Packed { pair, slot, stride: Stride::Field(strides, field) } => {
                let bits = ((1 << STRIDE_BITS) - 1) << (STRIDE_BITS * field);
                let strides = self.registers.m[strides.index()];
                if strides.undefined & bits != 0 {
                    self.spoil_slot(pair, slot, &strides.spread(bits));
                }
            }
            Address::Indexed { .. } | Address::Packed { .. } | Address::Gather { .. } => {}
        }
    }

    fn spoil_slot(&mut self, pair: MPair, slot: u8, cause: &Shadow) {
        for (register, bits) in [pair.low(), pair.high()].into_iter().zip(slot_bits(slot)) {
            let old = self.registers.m[register.index()];
            self.registers.set(register, old.combine(cause, old.undefined | bits));
        }
    }
}

/// Whether an access can run. One that cannot is left to fault.
fn is_valid(address: u32, width: u32) -> bool {
    (MEMORY_BASE..MEMORY_END).contains(&address) && address & (width - 1) == 0
}

/// The bits of a packed pair that hold address `slot`.
#[inline]
fn slot_bits(slot: u8) -> [u32; 2] {
    number::pack([0, 1, 2].map(|each| if each == slot { PACKED_ADDRESS_MASK } else { 0 }))
}
