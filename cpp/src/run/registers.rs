//! Gives each operand of inline assembly its registers, and writes them into its text.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::compile::{Operand, Role, Snippet};

/// `$m10` and `$m11` are the link register and the stack pointer.
const MAIN_REGISTERS: u8 = 10;
const AUXILIARY_REGISTERS: u8 = 8;

static NAMED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\$([am])(\d+)(?::(\d+))?").expect("the pattern is valid"));
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(\d+)|\{(\d*)(?::\w+)?\}|([$(|)]))").expect("the pattern is valid"));

/// Consecutive registers of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    pub(super) is_auxiliary: bool,
    pub(super) first: u8,
    pub(super) count: u8,
}

impl Group {
    /// One bit for each register, with the auxiliary ones above the main ones.
    fn mask(self) -> u64 {
        ((1 << self.count) - 1) << (self.first + if self.is_auxiliary { 32 } else { 0 })
    }

    fn text(self) -> String {
        let name = format!("${}{}", if self.is_auxiliary { 'a' } else { 'm' }, self.first);
        if self.count == 1 { name } else { format!("{name}:{}", self.first + self.count - 1) }
    }
}

/// The registers of each operand but the immediates, or nothing if there are too few.
///
/// No operand gets a register that the text names. An output shares with an input only if it must.
pub(super) fn allocate(snippet: &Snippet) -> Option<Vec<Option<Group>>> {
    let named = NAMED.captures_iter(&snippet.text).filter_map(|found| {
        let first: u8 = found[2].parse().ok()?;
        let last = found.get(3).map_or(Some(first), |last| last.as_str().parse().ok()).filter(|&last| last < 16)?;
        Some(Group { is_auxiliary: &found[1] == "a", first, count: last.checked_sub(first)? + 1 }.mask())
    });
    let named = named.fold(0, |all, mask| all | mask);
    [false, true].into_iter().find_map(|may_share| assign(&snippet.operands, named, may_share))
}

fn assign(operands: &[Operand], named: u64, may_share: bool) -> Option<Vec<Option<Group>>> {
    let mut order: Vec<_> = (0..operands.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(operands[index].bits));
    let (mut groups, mut read, mut written) = (vec![None; operands.len()], named, named);
    for index in order {
        let Operand { role, bits, is_float } = operands[index];
        let is_tied = operands.iter().any(|other| other.role == Role::Tied(index));
        let (reads, writes) = match role {
            Role::Immediate | Role::Tied(_) => continue,
            Role::Input => (true, !may_share),
            Role::Output { is_early } => (is_early || is_tied || !may_share, true),
        };
        let taken = if reads { read } else { 0 } | if writes { written } else { 0 };
        let (count, limit) = (bits.div_ceil(32) as u8, if is_float { AUXILIARY_REGISTERS } else { MAIN_REGISTERS });
        let mut candidates =
            (0..=limit - count).step_by(count.into()).map(|first| Group { is_auxiliary: is_float, first, count });
        let group = candidates.find(|group| group.mask() & taken == 0)?;
        read |= if reads { group.mask() } else { 0 };
        written |= if writes { group.mask() } else { 0 };
        groups[index] = Some(group);
    }
    for (index, operand) in operands.iter().enumerate() {
        if let Role::Tied(output) = operand.role {
            groups[index] = *groups.get(output)?;
        }
    }
    Some(groups)
}

/// The text for the assembler. `immediates` has a value for each operand that has no registers.
pub(super) fn substitute(snippet: &Snippet, groups: &[Option<Group>], immediates: &[i64]) -> String {
    let mut immediates = immediates.iter();
    let spell = |group: &Option<Group>| group.map_or_else(|| immediates.next().unwrap_or(&0).to_string(), Group::text);
    let operands: Vec<_> = groups.iter().map(spell).collect();
    let replace = |found: &Captures| match (found.get(1).or(found.get(2)), found.get(3).map(|sign| sign.as_str())) {
        // With no number, it asks for one that is unique to this statement.
        (Some(number), _) => {
            number.as_str().parse().ok().and_then(|index: usize| operands.get(index)).map_or("0", String::as_str)
        }
        (_, Some("(")) => "{",
        (_, Some(")")) => "}",
        (_, Some("|")) => "|",
        _ => "$",
    };
    ESCAPE.replace_all(&snippet.text, |found: &Captures| replace(found).to_owned()).into_owned()
}
