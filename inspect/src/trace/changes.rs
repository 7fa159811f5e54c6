//! Says what one instruction wrote, in the types that it implies.
//!
//! Loads and stores imply no type, so they take that of the tensor they touch.

use ipujit_ir::{
    ARegs, Access, Address, AuxOp, Csr, Format, MPair, MReg, MainOp, OriginId, Passed, Registers, Transfer,
};
use ipujit_tile::{Context, Core, csr};

use crate::aliases::Aliases;
use crate::map::MemoryMap;
use crate::values::Lanes;

/// The state on both sides of one bundle.
pub(super) struct Changes<'a> {
    pub core: &'a Core<'a>,
    pub before: &'a Context,
    pub map: &'a MemoryMap,
    pub aliases: &'a Aliases,
    /// The instruction, whose line names the registers.
    pub origin: OriginId,
}

impl Changes<'_> {
    pub(super) fn of_main(&self, op: &MainOp, addresses: &[u32]) -> Vec<String> {
        match *op {
            MainOp::Memory(ref accesses) => {
                let moved = accesses.iter().zip(addresses).filter_map(|(access, &address)| self.moved(access, address));
                let mut stepped: Vec<_> = accesses.iter().filter_map(|access| self.stepped(access.address)).collect();
                stepped.dedup();
                moved.chain(stepped).collect()
            }
            MainOp::Host(call) if let Passed::Aux(dst) = call.result() => vec![self.aux(dst, Lanes::of(Format::F32))],
            MainOp::Pack { dst, .. } => vec![self.packed(dst)],
            MainOp::LoadWeights { first, count } => {
                let indices = (usize::from(first)..).take(count.into());
                indices.filter_map(|index| self.weight(index, addresses[0])).collect()
            }
            MainOp::PutCsr { csr, .. } => self.control(csr).into_iter().collect(),
            _ => op.effects().writes.main_registers().map(|register| self.main(register)).collect(),
        }
    }

    pub(super) fn of_aux(&self, op: &AuxOp) -> Vec<String> {
        let (before, after) = (self.before, &self.core.context);
        let written = op.effects().writes.aux;
        let group = ARegs::new(written.trailing_zeros() as u8, written.count_ones() as u8);
        let lanes = op.lane_formats().writes.map_or(Lanes::RAW, Lanes::of);
        let mut changes = Vec::from_iter((written != 0).then(|| self.aux(group, lanes)));
        // A transpose keeps halves in the accumulators, and everything else keeps f32.
        let is_raw = matches!(op, AuxOp::Interleave { .. } | AuxOp::Drain { .. });
        let lanes = if is_raw { Lanes::RAW } else { Lanes::of(Format::F32) };
        changes.extend(self.accumulators("sums", &before.sums, &after.sums, lanes));
        changes.extend(self.accumulators("staged", &before.staged, &after.staged, lanes));
        match *op {
            AuxOp::PutCsr { csr, .. } if csr != Csr::FP_CLR => changes.extend(self.control(csr)),
            _ if before.fpu.status != after.fpu.status => changes.push(format!("$FP_STS = {:#x}", after.fpu.status)),
            _ => {}
        }
        changes
    }

    fn moved(&self, access: &Access, address: u32) -> Option<String> {
        let lanes = self.map.lanes_at(address, access.width);
        match access.transfer {
            Transfer::LoadMain(dst) | Transfer::LoadMainSigned(dst) => dst.is_writable().then(|| self.main(dst)),
            Transfer::LoadAux(dst) => dst.is_writable().then(|| self.aux(dst, lanes)),
            Transfer::StoreMain(_) | Transfer::StoreAux(_) => {
                let bytes = self.core.shared.memory.get(address, access.width.into())?;
                Some(format!("{} = {}", self.map.element(address), self.show(bytes, lanes)))
            }
        }
    }

    fn stepped(&self, address: Address) -> Option<String> {
        match address {
            Address::Stepped { pointer, .. } => pointer.is_writable().then(|| self.main(pointer)),
            Address::Packed { pair, .. } => Some(self.packed(pair)),
            Address::Indexed { .. } | Address::Gather { .. } => None,
        }
    }

    fn main(&self, register: MReg) -> String {
        format!(
            "{} = {}",
            self.name(Registers::Main(register)),
            self.map.pointer_or_number(self.core.context.get(register))
        )
    }

    fn packed(&self, pair: MPair) -> String {
        format!("{} = {}", self.name(Registers::Pair(pair)), self.map.packed(self.core.context.pair(pair)))
    }

    fn aux(&self, group: ARegs, lanes: Lanes) -> String {
        format!(
            "{} = {}",
            self.name(Registers::Aux(group)),
            self.show_words(&self.core.context.a[group.indices()], lanes)
        )
    }

    fn name(&self, registers: Registers) -> String {
        self.aliases.name(self.core.code.program(), self.origin, registers)
    }

    /// The stretch of units from the first that changed to the last.
    fn accumulators(&self, name: &str, old: &[u32; 16], new: &[u32; 16], lanes: Lanes) -> Option<String> {
        let changed = || (0..new.len()).filter(|&unit| old[unit] != new[unit]);
        let (first, last) = (changed().next()?, changed().next_back()?);
        let units = if first == last { first.to_string() } else { format!("{first}:{last}") };
        Some(format!("{name}[{units}] = {}", self.show_words(&new[first..=last], lanes)))
    }

    fn weight(&self, index: usize, address: u32) -> Option<String> {
        let bytes = self.core.shared.weights.words().get(index)?.to_le_bytes();
        Some(format!("$CWEI_{}_{} = {}", index / 4, index % 4, self.show(&bytes, self.map.lanes_at(address, 8))))
    }

    fn control(&self, register: Csr) -> Option<String> {
        Some(format!("{register} = {:#x}", csr::read(self.core, register).ok()?))
    }

    fn show_words(&self, words: &[u32], lanes: Lanes) -> String {
        self.show(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), lanes)
    }

    fn show(&self, bytes: &[u8], lanes: Lanes) -> String {
        lanes.show(bytes, self.core.context.fpu.mode)
    }
}
