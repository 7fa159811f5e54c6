//! Loads and stores.

use bytemuck::Pod;
use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END};
use ipujit_ir::{Access, Address, AuxOp, Stride, Transfer};

use super::main_lane::run_aux;
use crate::number::{slot, stride_field, with_slot};
use crate::{Context, Core, FaultKind, Memory, Shared};

/// An access whose sources have been read.
#[derive(Clone, Copy, Default)]
struct Plan {
    address: u32,
    /// What its pointer becomes.
    stepped: u32,
    /// What it stores.
    value: u64,
}

/// Runs a bundle whose main lane makes `accesses`, with any store last.
#[inline(always)]
pub(super) fn execute(core: &mut Core, accesses: &[Access], aux: &AuxOp) -> Result<(), FaultKind> {
    match accesses {
        [a] => execute_all(core, [a], aux),
        [a, b] => execute_all(core, [a, b], aux),
        [a, b, c] => execute_all(core, [a, b, c], aux),
        _ => unreachable!("the verifier allows one to three accesses"),
    }
}

#[inline(always)]
fn execute_all<const N: usize>(core: &mut Core, accesses: [&Access; N], aux: &AuxOp) -> Result<(), FaultKind> {
    let mut plans = [Plan::default(); N];
    for (plan, access) in plans.iter_mut().zip(accesses) {
        *plan = prepare(core.context, access)?;
    }
    run_aux(core, aux)?;
    for (plan, access) in plans.iter().zip(accesses) {
        step_pointer(core.context, access.address, plan.stepped);
    }
    for (plan, access) in plans.iter().zip(accesses) {
        transfer(core.context, &mut core.shared.memory, access, plan);
    }
    Ok(())
}

/// The address of an access, and what its pointer becomes if it has one.
#[inline(always)]
pub(super) fn locate(context: &Context, access: &Access) -> (u32, u32) {
    let advance = |from: u32, steps: u32| from.wrapping_add(steps.wrapping_mul(access.width.into()));
    match access.address {
        Address::Indexed { base, delta, index } => {
            (advance(context.get(base).wrapping_add(context.get(delta)), context.operand(index)), 0)
        }
        Address::Stepped { base, pointer, step } => {
            let pointer = context.get(pointer);
            (context.get(base).wrapping_add(pointer), advance(pointer, context.operand(step)))
        }
        Address::Packed { pair, slot: index, stride } => {
            let address = slot(context.pair(pair), index);
            let steps = match stride {
                Stride::Unit => 1,
                Stride::Field(strides, field) => stride_field(context.get(strides), field),
            };
            (address, advance(address, steps as u32))
        }
        Address::Gather { base, deltas, high } => {
            let delta = if high { context.get(deltas) >> 16 } else { context.get(deltas) & 0xffff };
            (context.get(base).wrapping_add(delta), 0)
        }
    }
}

/// An address that is both outside memory and misaligned counts as outside.
#[inline(always)]
fn check(address: u32, width: u8, interleaved_only: bool) -> Result<(), FaultKind> {
    if !(MEMORY_BASE..MEMORY_END).contains(&address) {
        Err(FaultKind::InvalidAddress { address, width })
    } else if address & (u32::from(width) - 1) != 0 {
        Err(FaultKind::Misaligned { address, width })
    } else if interleaved_only && address < INTERLEAVED_BASE {
        Err(FaultKind::NotInterleaved { address, width })
    } else {
        Ok(())
    }
}

#[inline(always)]
fn prepare(context: &Context, access: &Access) -> Result<Plan, FaultKind> {
    let (address, stepped) = locate(context, access);
    check(address, access.width, access.interleaved_only)?;
    let value = match access.transfer {
        Transfer::StoreMain(source) => context.get(source).into(),
        Transfer::StoreAux(source) if access.width == 4 => context.read::<u32>(source).into(),
        Transfer::StoreAux(source) => context.read(source),
        _ => 0,
    };
    Ok(Plan { address, stepped, value })
}

#[inline(always)]
fn step_pointer(context: &mut Context, address: Address, stepped: u32) {
    match address {
        Address::Stepped { pointer, .. } => context.set(pointer, stepped),
        Address::Packed { pair, slot, .. } => context.set_pair(pair, with_slot(context.pair(pair), slot, stepped)),
        Address::Indexed { .. } | Address::Gather { .. } => {}
    }
}

#[inline(always)]
fn transfer(context: &mut Context, memory: &mut Memory, access: &Access, &Plan { address, value, .. }: &Plan) {
    match (access.transfer, access.width) {
        (Transfer::LoadAux(dst), 1) => context.write(dst, load::<u8>(memory, address)),
        (Transfer::LoadAux(dst), 2) => context.write(dst, load::<u16>(memory, address)),
        (Transfer::LoadAux(dst), 4) => context.write(dst, load::<u32>(memory, address)),
        (Transfer::LoadAux(dst), 8) => context.write(dst, load::<u64>(memory, address)),
        (Transfer::LoadAux(dst), _) => context.write(dst, load::<u128>(memory, address)),
        (Transfer::LoadMain(dst), 1) => context.set(dst, load::<u8>(memory, address).into()),
        (Transfer::LoadMain(dst), 2) => context.set(dst, load::<u16>(memory, address).into()),
        (Transfer::LoadMainSigned(dst), 1) => context.set(dst, load::<i8>(memory, address) as u32),
        (Transfer::LoadMainSigned(dst), 2) => context.set(dst, load::<i16>(memory, address) as u32),
        (Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst), _) => context.set(dst, load(memory, address)),
        (Transfer::StoreMain(_) | Transfer::StoreAux(_), 4) => store(memory, address, value as u32),
        (Transfer::StoreMain(_) | Transfer::StoreAux(_), _) => store(memory, address, value),
    }
}

#[inline(always)]
fn load<T: Pod>(memory: &Memory, address: u32) -> T {
    bytemuck::pod_read_unaligned(memory.get(address, size_of::<T>()).expect("the address was checked"))
}

#[inline(always)]
fn store<T: Pod>(memory: &mut Memory, address: u32, value: T) {
    memory
        .get_mut(address, size_of::<T>())
        .expect("the address was checked")
        .copy_from_slice(bytemuck::bytes_of(&value));
}

/// Like every 128-bit load, that of two weights must be from the interleaved region.
pub(super) fn load_weights(shared: &mut Shared, first: u8, count: u8) -> Result<(), FaultKind> {
    check(shared.weight_pointer, 8 * count, count > 1)?;
    for index in first..first + count {
        shared.weights.set(index.into(), load(&shared.memory, shared.weight_pointer));
        shared.weight_pointer += 8;
    }
    Ok(())
}
