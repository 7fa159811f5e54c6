//! Loads and stores: where each one goes, and how it steps its pointer.

use arrayvec::ArrayVec;
use ipujit_ir::layout::STRIDE_BITS;
use ipujit_ir::{Access, Address, MPair, MReg, Operand, Stride, Transfer};

use super::{Outcome, Tracer};
use crate::plan::registers::{Content, Origin};
use crate::plan::streams::{Purpose, Touch};
use crate::plan::{Guard, Linear, Move, Obstacle, Reading, load};

impl Tracer<'_> {
    /// Follows the accesses of one bundle, and gives those that move data.
    pub(super) fn accesses(&mut self, accesses: &[Access]) -> Outcome<ArrayVec<Move, 3>> {
        let mut moves = ArrayVec::<Move, 3>::new();
        let mut steps = ArrayVec::<(Address, Linear), 3>::new();
        for access in accesses {
            moves.extend(self.locate(access)?);
            steps.extend(self.stepped(access)?.map(|pointer| (access.address, pointer)));
        }
        for (address, value) in steps {
            match address {
                Address::Stepped { pointer, .. } => self.registers.write(pointer, Content::Linear(value)),
                Address::Packed { pair, slot, .. } => *self.slot(pair, slot)? = value,
                Address::Indexed { .. } | Address::Gather { .. } => {}
            }
        }
        let mut constants = ArrayVec::<usize, 3>::new();
        for &Move { transfer, access, .. } in &moves {
            match transfer {
                Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst) if let Some(value) = self.constant(access) => {
                    let is_signed = matches!(transfer, Transfer::LoadMainSigned(_)) && self.touches[access].width == 2;
                    let value = if is_signed { value as i16 as u32 } else { value };
                    self.registers.write(dst, Content::Linear(Linear::constant(value)));
                    constants.push(access);
                }
                Transfer::LoadMain(dst) => self.registers.write(dst, Content::Data(Origin::Loaded(access))),
                Transfer::LoadMainSigned(dst) => self.registers.write(dst, Content::Data(Origin::Computed)),
                Transfer::LoadAux(_) | Transfer::StoreMain(_) | Transfer::StoreAux(_) => {}
            }
        }
        moves.retain(|each| !constants.contains(&each.access));
        Ok(moves)
    }

    /// What a load gives, if that is to be taken as constant. It becomes a guard.
    fn constant(&mut self, access: usize) -> Option<u32> {
        let touch = &mut self.touches[access];
        let memory =
            self.constants.filter(|_| touch.purpose == Purpose::Read && self.registers.is_fixed(&touch.address))?;
        let value = load(memory, touch.address.at(self.context), touch.width)?;
        let guard = Guard { expression: touch.address.clone(), reading: Reading::Load(touch.width), value };
        if !self.guards.contains(&guard) {
            self.guards.push(guard);
        }
        touch.is_constant = true;
        Some(value)
    }

    fn locate(&mut self, access: &Access) -> Outcome<Option<Move>> {
        let &Access { transfer, width, interleaved_only, .. } = access;
        let (number, mut offset) = (self.touches.len(), None);
        let linear = |register| self.linear(Operand::Register(register));
        let address = match access.address {
            Address::Indexed { base, delta, index } => {
                let (start, index) = (linear(base)?.plus_times(&linear(delta)?, 1), self.linear(index)?);
                start.and_then(|start| start.plus_times(&index, width.into()))
            }
            Address::Stepped { base, pointer, .. } => linear(base)?.plus_times(&linear(pointer)?, 1),
            Address::Packed { pair, slot, .. } => Some(self.slot(pair, slot)?.clone()),
            Address::Gather { base, deltas, high } => {
                let (base, Content::Data(origin)) = (linear(base)?, self.registers.plain[deltas.index()].clone())
                else {
                    return Err(Obstacle::Instruction(self.index));
                };
                self.use_as_data(deltas)?;
                self.gathers.push((number, deltas, origin));
                offset = Some((deltas, high));
                Some(base)
            }
        };
        let purpose = match transfer {
            _ if offset.is_some() => Purpose::Table,
            Transfer::StoreMain(source) => self.use_as_data(source).map(|()| Purpose::Write)?,
            Transfer::StoreAux(_) => Purpose::Write,
            _ if transfer.is_discarded() => Purpose::Discard,
            _ => Purpose::Read,
        };
        let address = address.ok_or(Obstacle::Irregular)?;
        self.touches.push(Touch {
            address,
            width,
            purpose,
            interleaved_only,
            holds_offsets: false,
            is_constant: false,
            carried_offset: None,
        });
        Ok((purpose != Purpose::Discard).then_some(Move { transfer, width, access: number, offset }))
    }

    /// The new value of the pointer that `access` steps, if it steps one.
    fn stepped(&mut self, access: &Access) -> Outcome<Option<Linear>> {
        let (pointer, elements) = match access.address {
            Address::Stepped { pointer, step, .. } => (self.linear(Operand::Register(pointer))?, self.number(step)?),
            Address::Packed { pair, slot, stride } => (self.slot(pair, slot)?.clone(), self.elements(stride)?),
            Address::Indexed { .. } | Address::Gather { .. } => return Ok(None),
        };
        Ok(Some(pointer.plus(elements.wrapping_mul(access.width.into()))))
    }

    fn elements(&mut self, stride: Stride) -> Outcome<u32> {
        let Stride::Field(strides, field) = stride else { return Ok(1) };
        let at_top = self.register(strides)? << (32 - STRIDE_BITS * (field + 1));
        Ok((at_top as i32 >> (32 - STRIDE_BITS)) as u32)
    }

    fn slot(&mut self, pair: MPair, slot: u8) -> Outcome<&mut Linear> {
        let packed = self.registers.packed[pair.low().index() / 2].as_mut().ok_or(Obstacle::Packing(self.index))?;
        Ok(&mut packed.slots[usize::from(slot)])
    }

    /// Notes where the gathers' offsets come from, so that all can be checked before the loop runs.
    pub(super) fn note_offsets(&mut self) -> Outcome {
        for &(table, register, origin) in &self.gathers {
            let at_end = |register: MReg| self.registers.plain[register.index()].clone();
            let content = if origin == Origin::Carried { at_end(register) } else { Content::Data(origin) };
            let Content::Data(Origin::Loaded(access)) = content else { return Err(Obstacle::Irregular) };
            self.touches[access].holds_offsets = true;
            self.touches[table].carried_offset = (origin == Origin::Carried).then_some(register);
        }
        Ok(())
    }
}
