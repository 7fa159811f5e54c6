//! One load or store, decoded.

use bytemuck::Pod;
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, lowest_address, stride_field};
use ipujit_ir::{ARegs, Access, Address, MPair, MReg, Operand, Stride, Transfer};

use super::decode::Source;
use crate::number::{slot, with_slot};
use crate::{Context, FaultKind, Memory};

/// [`Address`] without its registers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Addressing {
    Indexed,
    Stepped,
    Slot(u8),
    Gather { high: bool },
}

/// [`Transfer`] without its register.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    LoadMain,
    LoadMainSigned,
    LoadAux,
    StoreMain,
    StoreAux,
}

/// All that decides which steps an access takes. The last part is its width.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form(pub(super) Addressing, pub(super) Direction, pub(super) u8);

/// The operands of an access.
#[derive(Clone, Copy)]
pub(super) struct Port {
    base: MReg,
    /// The delta, the pointer, the pair or the gather's deltas.
    offset: MReg,
    /// The index or the step.
    count: Source,
    /// For a packed address, which field of `count`'s register holds the step, if it is not constant.
    field: Option<u8>,
    /// The register that is loaded or stored, or the first of them.
    data: u8,
    window: Window,
}

/// An access whose sources have been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    address: u32,
    /// What its pointer becomes.
    stepped: u32,
    /// What it stores.
    value: u64,
}

pub(super) fn decode(access: &Access) -> (Form, Port) {
    let (addressing, base, offset, count, field) = match access.address {
        Address::Indexed { base, delta, index } => (Addressing::Indexed, base, delta, index, None),
        Address::Stepped { base, pointer, step } => (Addressing::Stepped, base, pointer, step, None),
        Address::Packed { pair, slot, stride } => {
            let (count, field) = match stride {
                Stride::Unit => (Operand::Constant(1), None),
                Stride::Field(strides, _) if strides.is_zero() => (Operand::Constant(0), None),
                Stride::Field(strides, field) => (Operand::Register(strides), Some(field)),
            };
            (Addressing::Slot(slot), MReg::ZERO, pair.low(), count, field)
        }
        Address::Gather { base, deltas, high } => {
            (Addressing::Gather { high }, base, deltas, Operand::Constant(0), None)
        }
    };
    let (direction, data) = match access.transfer {
        Transfer::LoadMain(register) => (Direction::LoadMain, register.0),
        Transfer::LoadMainSigned(register) => (Direction::LoadMainSigned, register.0),
        Transfer::LoadAux(group) => (Direction::LoadAux, group.first),
        Transfer::StoreMain(register) => (Direction::StoreMain, register.0),
        Transfer::StoreAux(group) => (Direction::StoreAux, group.first),
    };
    let port = Port {
        base,
        offset,
        count: count.into(),
        field,
        data,
        window: Window::new(access.width, access.interleaved_only),
    };
    (Form(addressing, direction, access.width), port)
}

impl Port {
    /// The address, and what the pointer becomes if there is one.
    #[inline(always)]
    pub(super) fn locate(&self, Form(addressing, _, width): Form, context: &Context) -> (u32, u32) {
        let advance = |from: u32, steps: u32| from.wrapping_add(steps.wrapping_mul(width.into()));
        let (base, offset) = (context.get(self.base), context.get(self.offset));
        match addressing {
            Addressing::Indexed => (advance(base.wrapping_add(offset), self.count.read(context)), 0),
            Addressing::Stepped => (base.wrapping_add(offset), advance(offset, self.count.read(context))),
            Addressing::Slot(index) => {
                let address = slot(context.pair(MPair(self.offset)), index);
                let stride = |field| stride_field(context.get(self.count.register), field) as u32;
                (address, advance(address, self.field.map_or(self.count.constant, stride)))
            }
            Addressing::Gather { high } => (base.wrapping_add(if high { offset >> 16 } else { offset & 0xffff }), 0),
        }
    }

    /// Reads the sources.
    #[inline(always)]
    pub(super) fn plan(&self, form @ Form(_, direction, width): Form, context: &Context) -> Plan {
        let (address, stepped) = self.locate(form, context);
        let value = match (direction, width) {
            (Direction::StoreMain, _) => context.get(MReg(self.data)).into(),
            (Direction::StoreAux, 4) => context.read::<u32>(self.group(width)).into(),
            (Direction::StoreAux, _) => context.read(self.group(width)),
            _ => 0,
        };
        Plan { address, stepped, value }
    }

    #[inline(always)]
    pub(super) fn check(&self, Form(.., width): Form, plan: Plan) -> Result<(), FaultKind> {
        self.window.check(plan.address, width)
    }

    #[inline(always)]
    pub(super) fn step(&self, Form(addressing, ..): Form, plan: Plan, context: &mut Context) {
        let pair = MPair(self.offset);
        match addressing {
            Addressing::Stepped => context.set(self.offset, plan.stepped),
            Addressing::Slot(index) => context.set_pair(pair, with_slot(context.pair(pair), index, plan.stepped)),
            Addressing::Indexed | Addressing::Gather { .. } => {}
        }
    }

    #[inline(always)]
    pub(super) fn transfer(
        &self,
        Form(_, direction, width): Form,
        plan: Plan,
        context: &mut Context,
        memory: &mut Memory,
    ) {
        let (main, aux, address) = (MReg(self.data), self.group(width), plan.address);
        match (direction, width) {
            (Direction::LoadAux, 1) => context.write(aux, load::<u8>(memory, address)),
            (Direction::LoadAux, 2) => context.write(aux, load::<u16>(memory, address)),
            (Direction::LoadAux, 4) => context.write(aux, load::<u32>(memory, address)),
            (Direction::LoadAux, 8) => context.write(aux, load::<u64>(memory, address)),
            (Direction::LoadAux, _) => context.write(aux, load::<u128>(memory, address)),
            (Direction::LoadMain, 1) => context.set(main, load::<u8>(memory, address).into()),
            (Direction::LoadMain, 2) => context.set(main, load::<u16>(memory, address).into()),
            (Direction::LoadMainSigned, 1) => context.set(main, load::<i8>(memory, address) as u32),
            (Direction::LoadMainSigned, 2) => context.set(main, load::<i16>(memory, address) as u32),
            (Direction::LoadMain | Direction::LoadMainSigned, _) => context.set(main, load(memory, address)),
            (Direction::StoreMain | Direction::StoreAux, 4) => store(memory, address, plan.value as u32),
            (Direction::StoreMain | Direction::StoreAux, _) => store(memory, address, plan.value),
        }
    }

    #[inline(always)]
    fn group(&self, width: u8) -> ARegs {
        ARegs::new(self.data, width.div_ceil(4))
    }
}

/// The addresses that an access may have: `count` multiples of its width, from `lowest`.
#[derive(Clone, Copy)]
pub(super) struct Window {
    lowest: u32,
    count: u32,
}

impl Window {
    pub(super) fn new(width: u8, interleaved_only: bool) -> Self {
        let lowest = lowest_address(interleaved_only);
        Self { lowest, count: (MEMORY_END - lowest) / u32::from(width) }
    }

    #[inline(always)]
    pub(super) fn check(self, address: u32, width: u8) -> Result<(), FaultKind> {
        // The rotation moves any misalignment to the top, so that one comparison covers both rules.
        if address.wrapping_sub(self.lowest).rotate_right(width.trailing_zeros()) < self.count {
            return Ok(());
        }
        Err(blame(address, width))
    }
}

/// An address that is both outside memory and misaligned counts as outside.
#[cold]
fn blame(address: u32, width: u8) -> FaultKind {
    if !(MEMORY_BASE..MEMORY_END).contains(&address) {
        FaultKind::InvalidAddress { address, width }
    } else if !address.is_multiple_of(width.into()) {
        FaultKind::Misaligned { address, width }
    } else {
        FaultKind::NotInterleaved { address, width }
    }
}

#[inline(always)]
pub(super) fn load<T: Pod>(memory: &Memory, address: u32) -> T {
    bytemuck::pod_read_unaligned(memory.get(address, size_of::<T>()).expect("the address was checked"))
}

#[inline(always)]
fn store<T: Pod>(memory: &mut Memory, address: u32, value: T) {
    let place = memory.get_mut(address, size_of::<T>()).expect("the address was checked");
    place.copy_from_slice(bytemuck::bytes_of(&value));
}
