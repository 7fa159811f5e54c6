//! Gives each vector one of the host's sixteen registers. When none is free, the one needed last gives way.

use arrayvec::ArrayVec;

use super::code::{Address, Code, Instruction, Pointer, Ternary, Unary, VECTOR_BYTES, Vector};
use super::schedule::Schedule;

const REGISTERS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Register(u8),
    Memory(Address),
}

/// An instruction with places for its operands. Only the last can be in memory.
#[derive(Debug)]
pub(super) struct Placed {
    pub(super) instruction: Instruction,
    pub(super) result: u8,
    pub(super) operands: ArrayVec<Operand, 3>,
}

pub(super) struct Allocation {
    pub(super) before: Vec<Placed>,
    pub(super) body: Vec<Placed>,
    pub(super) scratch_bytes: usize,
}

struct Allocator<'a> {
    code: &'a Code,
    /// For each vector, the positions of its remaining uses, last first.
    uses: Vec<Vec<usize>>,
    /// For each vector that is in memory, the load that brings it back.
    reloads: Vec<Option<Instruction>>,
    registers: [Option<Vector>; REGISTERS],
    scratch_bytes: usize,
    placed: Vec<Placed>,
}

pub(super) fn allocate(code: &Code, schedule: &Schedule) -> Allocation {
    let mut uses = vec![Vec::new(); code.instructions.len()];
    let order: Vec<Vector> = [&schedule.before[..], &schedule.body].concat();
    for (position, vector) in order.iter().enumerate().rev() {
        code.instructions[vector.0 as usize]
            .operands()
            .iter()
            .for_each(|operand| uses[operand.0 as usize].push(position));
    }
    let reloads =
        code.instructions.iter().zip(&schedule.is_reloadable).map(|(load, &can)| can.then(|| load.clone())).collect();
    // The first vector of the scratch area is where look-ups and calls put their operands.
    let mut allocator = Allocator {
        code,
        uses,
        reloads,
        registers: [None; REGISTERS],
        scratch_bytes: VECTOR_BYTES,
        placed: Vec::new(),
    };

    schedule.before.iter().for_each(|&vector| allocator.place(vector));
    (0..REGISTERS).for_each(|register| allocator.evict(register));
    let before = std::mem::take(&mut allocator.placed);
    schedule.body.iter().for_each(|&vector| allocator.place(vector));
    Allocation { before, body: allocator.placed, scratch_bytes: allocator.scratch_bytes }
}

impl Allocator<'_> {
    fn place(&mut self, vector: Vector) {
        let instruction = &self.code.instructions[vector.0 as usize];
        let sources = instruction.operands();
        if let Instruction::Unary(Unary::RepeatQuad(quad), source) = *instruction {
            let at = self.in_memory(source).plus(8 * i32::from(quad));
            self.reloads[vector.0 as usize] = Some(Instruction::Load { at, bytes: 8, repeated: true });
            self.uses[source.0 as usize].pop();
            return self.release(sources);
        }
        let mut operands = ArrayVec::new();
        for (position, &source) in sources.iter().enumerate() {
            let bytes = instruction.memory_operand_bytes().filter(|_| position + 1 == sources.len());
            operands.push(match bytes.and_then(|bytes| self.left_in_memory(source, bytes)) {
                Some(at) => Operand::Memory(at),
                None => Operand::Register(self.in_register(source, sources)),
            });
        }
        sources.iter().for_each(|source| _ = self.uses[source.0 as usize].pop());
        // A fused multiply-add overwrites its first operand, and so may start by copying that to its result.
        let accumulates = matches!(instruction, Instruction::Ternary(Ternary::MulAdd | Ternary::MulAddDoubles, _));
        self.release(if accumulates { &sources[..1] } else { sources });
        if matches!(instruction, Instruction::Call { .. }) {
            (0..REGISTERS).for_each(|register| self.evict(register));
        }
        let result = match operands.first() {
            _ if !instruction.has_result() => 0,
            Some(&Operand::Register(first)) if self.registers[usize::from(first)].is_none() => first,
            _ => self.free_register(sources),
        };
        self.release(sources);
        if instruction.has_result() {
            self.registers[usize::from(result)] = Some(vector);
        }
        self.placed.push(Placed { instruction: instruction.clone(), result, operands });
    }

    /// Where `vector` can be read from, unless it has a register or deserves one.
    fn left_in_memory(&self, vector: Vector, wanted: u8) -> Option<Address> {
        let Some(Instruction::Load { at, bytes, repeated: false }) = self.reloads[vector.0 as usize] else {
            return None;
        };
        let free = self.registers.iter().filter(|held| held.is_none()).count();
        let is_worth_holding = self.uses[vector.0 as usize].len() > 1 && free > REGISTERS / 3;
        (bytes >= wanted && !is_worth_holding && !self.registers.contains(&Some(vector))).then_some(at)
    }

    fn in_register(&mut self, vector: Vector, keep: &[Vector]) -> u8 {
        if let Some(register) = self.registers.iter().position(|&held| held == Some(vector)) {
            return register as u8;
        }
        let result = self.free_register(keep);
        let instruction = self.reloads[vector.0 as usize].clone().expect("a vector is in a register or in memory");
        self.placed.push(Placed { instruction, result, operands: ArrayVec::new() });
        self.registers[usize::from(result)] = Some(vector);
        result
    }

    fn release(&mut self, vectors: &[Vector]) {
        for held in &mut self.registers {
            held.take_if(|held| vectors.contains(held) && self.uses[held.0 as usize].is_empty());
        }
    }

    fn free_register(&mut self, keep: &[Vector]) -> u8 {
        let next_use = |register: &usize| match self.registers[*register] {
            None => usize::MAX,
            Some(held) if keep.contains(&held) => 0,
            Some(held) => self.uses[held.0 as usize].last().map_or(usize::MAX, |position| position + 1),
        };
        let register = (0..REGISTERS).rev().max_by_key(next_use).expect("there are registers");
        self.evict(register);
        register as u8
    }

    fn evict(&mut self, register: usize) {
        if let Some(value) = self.registers[register].filter(|value| self.reloads[value.0 as usize].is_none()) {
            self.in_memory(value);
        }
        self.registers[register] = None;
    }

    /// Where all of `value` is in memory. It is put there if need be.
    fn in_memory(&mut self, value: Vector) -> Address {
        let bytes = VECTOR_BYTES as u8;
        if let Some(Instruction::Load { at, bytes: 32, .. }) = self.reloads[value.0 as usize] {
            return at;
        }
        let operands = [Operand::Register(self.in_register(value, &[]))].into_iter().collect();
        let at = Address { pointer: Pointer::Scratch, offset: self.scratch_bytes as i32 };
        self.scratch_bytes += VECTOR_BYTES;
        self.reloads[value.0 as usize] = Some(Instruction::Load { at, bytes, repeated: false });
        self.placed.push(Placed { instruction: Instruction::Store { at, bytes, value }, result: 0, operands });
        at
    }
}
