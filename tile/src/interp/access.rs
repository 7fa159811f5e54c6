//! The meaning of loads and stores.

use bytemuck::Pod;
use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END, stride_field};
use ipujit_ir::{Access, Address, AuxOp, Stride, Transfer};

use super::main_lane::run_aux;
use crate::number::{slot, with_slot};
use crate::{Context, Core, FaultKind, Memory, Shared};

/// Where an access goes.
#[derive(Clone, Copy, Default)]
pub(super) struct Target {
    pub(super) address: u32,
    /// What its pointer becomes, if it has one.
    stepped: u32,
}

/// Runs a bundle that makes `accesses`.
#[inline(always)]
pub(super) fn execute(accesses: &[Access], aux: &AuxOp, core: &mut Core) -> Result<(), FaultKind> {
    match accesses {
        [a] => execute_all([a], aux, core),
        [a, b] => execute_all([a, b], aux, core),
        [a, b, c] => execute_all([a, b, c], aux, core),
        _ => unreachable!("the verifier allows one to three accesses"),
    }
}

/// All sources are read first. Then pointers step, so a load into one wins. The loads do not see the store.
#[inline(always)]
fn execute_all<const N: usize>(accesses: [&Access; N], aux: &AuxOp, core: &mut Core) -> Result<(), FaultKind> {
    let (mut targets, mut to_store) = ([Target::default(); N], None);
    for (access, target) in accesses.into_iter().zip(&mut targets) {
        *target = locate(access, core.context);
        check(target.address, access.width, access.interleaved_only)?;
        if let Some(value) = stored_value(access, core.context) {
            to_store = Some((target.address, access.width, value));
        }
    }
    run_aux(aux, core)?;
    for (access, target) in accesses.into_iter().zip(targets) {
        step(access, target.stepped, core.context);
    }
    for (access, target) in accesses.into_iter().zip(targets) {
        if !access.transfer.is_store() {
            load(access, target.address, core.context, &core.shared.memory);
        }
    }
    match to_store {
        Some((address, 4, value)) => write(&mut core.shared.memory, address, value as u32),
        Some((address, _, value)) => write(&mut core.shared.memory, address, value),
        None => {}
    }
    Ok(())
}

#[inline(always)]
pub(super) fn locate(access: &Access, context: &Context) -> Target {
    let advance = |from: u32, steps: u32| from.wrapping_add(steps.wrapping_mul(access.width.into()));
    let (address, stepped) = match access.address {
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
                Stride::Field(strides, field) => stride_field(context.get(strides), field) as u32,
            };
            (address, advance(address, steps))
        }
        Address::Gather { base, deltas, high } => {
            let delta = if high { context.get(deltas) >> 16 } else { context.get(deltas) & 0xffff };
            (context.get(base).wrapping_add(delta), 0)
        }
    };
    Target { address, stepped }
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
fn stored_value(access: &Access, context: &Context) -> Option<u64> {
    match access.transfer {
        Transfer::StoreMain(x) => Some(context.get(x).into()),
        Transfer::StoreAux(x) if access.width == 4 => Some(context.read::<u32>(x).into()),
        Transfer::StoreAux(x) => Some(context.read(x)),
        Transfer::LoadMain(_) | Transfer::LoadMainSigned(_) | Transfer::LoadAux(_) => None,
    }
}

#[inline(always)]
fn step(access: &Access, stepped: u32, context: &mut Context) {
    match access.address {
        Address::Stepped { pointer, .. } => context.set(pointer, stepped),
        Address::Packed { pair, slot, .. } => context.set_pair(pair, with_slot(context.pair(pair), slot, stepped)),
        Address::Indexed { .. } | Address::Gather { .. } => {}
    }
}

#[inline(always)]
fn load(access: &Access, address: u32, context: &mut Context, memory: &Memory) {
    match (access.transfer, access.width) {
        (Transfer::LoadAux(dst), 1) => context.write(dst, read::<u8>(memory, address)),
        (Transfer::LoadAux(dst), 2) => context.write(dst, read::<u16>(memory, address)),
        (Transfer::LoadAux(dst), 4) => context.write(dst, read::<u32>(memory, address)),
        (Transfer::LoadAux(dst), 8) => context.write(dst, read::<u64>(memory, address)),
        (Transfer::LoadAux(dst), _) => context.write(dst, read::<u128>(memory, address)),
        (Transfer::LoadMain(dst), 1) => context.set(dst, read::<u8>(memory, address).into()),
        (Transfer::LoadMain(dst), 2) => context.set(dst, read::<u16>(memory, address).into()),
        (Transfer::LoadMainSigned(dst), 1) => context.set(dst, read::<i8>(memory, address) as u32),
        (Transfer::LoadMainSigned(dst), 2) => context.set(dst, read::<i16>(memory, address) as u32),
        (Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst), _) => context.set(dst, read(memory, address)),
        (Transfer::StoreMain(_) | Transfer::StoreAux(_), _) => {}
    }
}

/// Like every 128-bit load, that of two weights must be from the interleaved region.
pub(super) fn load_weights(shared: &mut Shared, first: u8, count: u8) -> Result<(), FaultKind> {
    check(shared.weight_pointer, 8 * count, count > 1)?;
    for index in first..first + count {
        shared.weights.set(index.into(), read(&shared.memory, shared.weight_pointer));
        shared.weight_pointer += 8;
    }
    Ok(())
}

#[inline(always)]
fn read<T: Pod>(memory: &Memory, address: u32) -> T {
    bytemuck::pod_read_unaligned(memory.get(address, size_of::<T>()).expect("the address was checked"))
}

#[inline(always)]
fn write<T: Pod>(memory: &mut Memory, address: u32, value: T) {
    let place = memory.get_mut(address, size_of::<T>()).expect("the address was checked");
    place.copy_from_slice(bytemuck::bytes_of(&value));
}
