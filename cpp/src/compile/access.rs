//! The operators that touch memory, and the groups of them for which one check of bounds serves.

use std::collections::{BTreeMap, HashMap};

use wasm_encoder::ValType;
use wasmparser::{MemArg, Operator};

use super::straight::arity;

/// The farthest that an access lies from the first of its group.
const MAX_DISTANCE: u32 = 1024;

/// An access in a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Member {
    /// Its position among the operators.
    pub(super) index: usize,
    /// Its address, less that of the first.
    pub(super) distance: i32,
    pub(super) width: i32,
}

/// Puts each access in one group, under the position of the first. No branch or call lies between those of a group,
/// and their addresses differ by constants.
pub(super) fn groups(operators: &[Operator]) -> BTreeMap<usize, Vec<Member>> {
    let (mut groups, mut run) = (BTreeMap::<_, Vec<_>>::new(), Run::default());
    for (index, operator) in operators.iter().enumerate() {
        let Some((taken, given)) = arity(operator) else {
            run = Run::default();
            continue;
        };
        let mut operands = Vec::from_iter((0..taken).map(|_| run.stack.pop().unwrap_or_else(|| run.unknown())));
        operands.reverse();
        if let Some(access) = Access::of(operator) {
            let (base, offset) = (operands[0].base, operands[0].offset.wrapping_add(access.place.offset as i32));
            let first = run.firsts.entry(base).or_insert((index, offset));
            if offset.wrapping_sub(first.1).unsigned_abs() > MAX_DISTANCE {
                *first = (index, offset);
            }
            let member = Member { index, distance: offset.wrapping_sub(first.1), width: access.width() };
            groups.entry(first.0).or_default().push(member);
        }
        run.follow(operator, &operands, given);
    }
    groups
}

/// The sum of a constant and of a numbered value that is not known. Number 0 is zero.
#[derive(Clone, Copy)]
struct Sum {
    base: u32,
    offset: i32,
}

/// What is known of the values in some straight code.
#[derive(Default)]
struct Run {
    stack: Vec<Sum>,
    locals: HashMap<u32, Sum>,
    unknowns: u32,
    /// For each base, the position and the offset of the first access of its group.
    firsts: HashMap<u32, (usize, i32)>,
}

impl Run {
    fn unknown(&mut self) -> Sum {
        self.unknowns += 1;
        Sum { base: self.unknowns, offset: 0 }
    }

    fn follow(&mut self, operator: &Operator, operands: &[Sum], given: u32) {
        let unknown = self.unknown();
        let result = match (operator, operands) {
            (&Operator::I32Const { value }, _) => Sum { base: 0, offset: value },
            (&Operator::LocalGet { local_index }, _) => *self.locals.entry(local_index).or_insert(unknown),
            (&(Operator::LocalSet { local_index } | Operator::LocalTee { local_index }), &[value]) => {
                self.locals.insert(local_index, value);
                value
            }
            (Operator::I32Add, [a, b]) if a.base == 0 || b.base == 0 => {
                Sum { base: a.base + b.base, offset: a.offset.wrapping_add(b.offset) }
            }
            _ => unknown,
        };
        // Only an `i32` is an address, and no operator that gives several values gives one of those.
        self.stack.extend((0..given).map(|_| result));
    }
}

/// An operator that reads or writes memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) place: MemArg,
    /// The type of the operand that lies above the address.
    pub(super) operand: Option<ValType>,
    pub(super) lane: Option<u8>,
    pub(super) is_write: bool,
}

impl Access {
    pub(super) fn width(self) -> i32 {
        1 << self.place.max_align
    }

    #[rustfmt::skip]
    pub(super) fn of(operator: &Operator) -> Option<Self> {
        use Operator::*;
        let (place, operand, lane, is_write) = match *operator {
            I32Load { memarg } | I32Load8S { memarg } | I32Load8U { memarg } | I32Load16S { memarg }
            | I32Load16U { memarg } | I64Load { memarg } | I64Load8S { memarg } | I64Load8U { memarg }
            | I64Load16S { memarg } | I64Load16U { memarg } | I64Load32S { memarg } | I64Load32U { memarg }
            | F32Load { memarg } | F64Load { memarg } | V128Load { memarg } | V128Load8x8S { memarg }
            | V128Load8x8U { memarg } | V128Load16x4S { memarg } | V128Load16x4U { memarg } | V128Load32x2S { memarg }
            | V128Load32x2U { memarg } | V128Load8Splat { memarg } | V128Load16Splat { memarg }
            | V128Load32Splat { memarg } | V128Load64Splat { memarg } | V128Load32Zero { memarg }
            | V128Load64Zero { memarg } => (memarg, None, None, false),
            V128Load8Lane { memarg, lane } | V128Load16Lane { memarg, lane } | V128Load32Lane { memarg, lane }
            | V128Load64Lane { memarg, lane } => (memarg, Some(ValType::V128), Some(lane), false),
            V128Store8Lane { memarg, lane } | V128Store16Lane { memarg, lane } | V128Store32Lane { memarg, lane }
            | V128Store64Lane { memarg, lane } => (memarg, Some(ValType::V128), Some(lane), true),
            I32Store { memarg } | I32Store8 { memarg } | I32Store16 { memarg } => (memarg, Some(ValType::I32), None, true),
            I64Store { memarg } | I64Store8 { memarg } | I64Store16 { memarg } | I64Store32 { memarg } => {
                (memarg, Some(ValType::I64), None, true)
            }
            F32Store { memarg } => (memarg, Some(ValType::F32), None, true),
            F64Store { memarg } => (memarg, Some(ValType::F64), None, true),
            V128Store { memarg } => (memarg, Some(ValType::V128), None, true),
            _ => return None,
        };
        Some(Self { place, operand, lane, is_write })
    }
}

#[cfg(test)]
mod tests {
    use Operator::*;

    use super::*;

    #[test]
    fn a_group_ends_at_a_branch_at_a_new_base_and_far_away() {
        let load = |offset| I32Load { memarg: MemArg { align: 2, max_align: 2, offset, memory: 0 } };
        let (get, set) = (|| LocalGet { local_index: 0 }, LocalSet { local_index: 0 });
        let code = [
            [get(), load(8), Drop, get(), I32Const { value: -4 }, I32Add, load(0), set],
            [get(), load(0), Drop, get(), load(5000), BrIf { relative_depth: 0 }, get(), load(5000)],
        ];
        let distances = |members: Vec<Member>| Vec::from_iter(members.iter().map(|each| (each.index, each.distance)));
        let found = Vec::from_iter(groups(code.as_flattened()).into_values().map(distances));
        assert_eq!(found, [vec![(1, 0), (6, -12)], vec![(9, 0)], vec![(12, 0)], vec![(15, 0)]]);
    }
}
