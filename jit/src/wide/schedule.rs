//! Puts a routine's instructions in order, and takes what never changes out of its loop.

use super::code::{Address, Code, Instruction, Pointer, Vector};

/// The instructions that are needed.
pub(super) struct Schedule {
    pub(super) before: Vec<Vector>,
    pub(super) body: Vec<Vector>,
    /// For each instruction, whether it is a load that may be repeated anywhere. Those are in neither list.
    pub(super) is_reloadable: Vec<bool>,
}

/// `moves` says whether a pointer changes from one pass of the loop to the next.
pub(super) fn schedule(code: &Code, moves: impl Fn(Pointer) -> bool) -> Schedule {
    let instructions = &code.instructions;
    let mut is_needed: Vec<bool> = instructions.iter().map(|each| !each.has_result()).collect();
    let mut stores = Vec::new();
    for (number, instruction) in instructions.iter().enumerate().rev() {
        if is_needed[number] {
            instruction.operands().iter().for_each(|operand| is_needed[operand.0 as usize] = true);
        }
        if let Instruction::Store { at, bytes, .. } = *instruction {
            stores.push((at, bytes, number));
        }
    }
    stores.sort_unstable();

    // Every load wants memory as it was, so a store waits for the last load that it would disturb. It also
    // waits until the pass can no longer give up, which is its last instruction.
    let last_chance = instructions.iter().rposition(|each| matches!(each, Instruction::GiveUpIf(_))).unwrap_or(0);
    let mut position: Vec<usize> = (0..instructions.len()).collect();
    let mut is_reloadable = vec![false; instructions.len()];
    let mut varies = vec![false; instructions.len()];
    for (number, instruction) in instructions.iter().enumerate().filter(|&(number, _)| is_needed[number]) {
        varies[number] = match *instruction {
            Instruction::Load { at, bytes, .. } => {
                is_reloadable[number] = true;
                for store in overlapping(&stores, at, bytes) {
                    (position[store], is_reloadable[number]) = (position[store].max(number).max(last_chance), false);
                }
                moves(at.pointer) || !is_reloadable[number]
            }
            Instruction::Store { .. }
            | Instruction::GiveUpIf(_)
            | Instruction::LookUp { .. }
            | Instruction::Call { .. } => true,
            _ => instruction.operands().iter().any(|operand| varies[operand.0 as usize]),
        };
    }
    let mut order: Vec<usize> =
        (0..instructions.len()).filter(|&number| is_needed[number] && !is_reloadable[number]).collect();
    order.sort_by_key(|&number| (position[number], position[number] != number));
    let (body, before) =
        order.into_iter().map(|number| Vector(number as u32)).partition(|each| varies[each.0 as usize]);
    Schedule { before, body, is_reloadable }
}

/// The numbers of those sorted `stores` that write any of the `bytes` from `at`.
fn overlapping(stores: &[(Address, u8, usize)], at: Address, bytes: u8) -> impl Iterator<Item = usize> {
    let first = stores.partition_point(|store| store.0.plus(store.1.into()) <= at);
    stores[first..].iter().take_while(move |store| store.0 < at.plus(bytes.into())).map(|store| store.2)
}
