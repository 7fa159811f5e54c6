//! The routines that stand in for the SDK's, against Rust's own arithmetic.

use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::{ContextId, FaultKind, Fpu, VertexKind};

/// What a call is given and what it leaves: `$m0` to `$m3`, then `$a0` to `$a3`.
pub(crate) type Registers = [u32; 8];

/// Where [`call_each`] keeps its table.
const TABLE: u32 = DATA + 0x1_0000;
const KINDS: [VertexKind; 2] = [VertexKind::Worker, VertexKind::Supervisor];
const EDGES: [u32; 9] = [0, 1, 2, 7, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// A vertex that calls `name` with each of `cases`, and leaves the results in their place.
fn call_each(kind: VertexKind, name: &str, cases: &[Registers]) -> Guest {
    let is_worker = kind == VertexKind::Worker;
    let registers = ["$m0", "$m1", "$m2", "$m3", "$a0", "$a1", "$a2", "$a3"];
    let registers = &registers[..if is_worker { 8 } else { 4 }];
    let all = |op: &str| (0..).zip(registers).map(|(at, each)| format!("{op} {each}, $m7, {at}\n")).collect::<String>();
    let (start, end) = if is_worker { ("mov $sp, $mworker_base", "exitz $mzero") } else { ("mov $m9, $lr", "br $m9") };
    let (load, store) = (all("ld32"), all("st32"));
    let body = format!("{start}\n1: {load} call $lr, {name}\n {store} add $m7, $m7, 32\n brnzdec $m8, 1b\n {end}");
    let guest = Guest::new(kind, &body).with_m(7, &[TABLE, cases.len() as u32 - 1, 9]);
    guest.with_a(6, &[6u32, 7]).with_memory(TABLE, cases)
}

/// Also checks that the routine keeps the registers that it must.
pub(crate) fn results(kind: VertexKind, name: &str, cases: &[Registers]) -> Vec<Registers> {
    let guest = call_each(kind, name, cases).run();
    let context = guest.context();
    assert_eq!((context.m[11], &context.a[6..8]), (ipujit_tile::stacks::stack(context.id).end, &[6, 7][..]), "{name}");
    assert!(context.id == ContextId::SUPERVISOR || context.m[9] == 9, "{name}");
    guest.memory(TABLE, cases.len())
}

/// The supervisor's twin of `name`, if that is the `kind`.
fn name_for(kind: VertexKind, name: &str) -> String {
    if kind == VertexKind::Worker { name.into() } else { format!("__supervisor_{}", name.trim_start_matches('_')) }
}

/// Every pair of `edges`, and random pairs of every length.
fn pairs(edges: &[u64]) -> Vec<(u64, u64)> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw = || (rng.u64(..) >> rng.u32(..64)).wrapping_mul(if rng.bool() { 1 } else { u64::MAX });
    let random = std::iter::repeat_with(|| (draw(), draw())).take(200);
    edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))).chain(random).collect()
}

#[test]
fn division_truncates_and_by_zero_gives_zero() {
    type Meaning = fn(u32, u32) -> u32;
    let routines: [(&str, Meaning); 4] = [
        ("__udivsi3", |x, y| x.checked_div(y).unwrap_or(0)),
        ("__umodsi3", |x, y| x.checked_rem(y).unwrap_or(x)),
        ("__divsi3", |x, y| if y == 0 { 0 } else { (x as i32).wrapping_div(y as i32) as u32 }),
        ("__modsi3", |x, y| if y == 0 { x } else { (x as i32).wrapping_rem(y as i32) as u32 }),
    ];
    let case = |(x, y)| [x as u32, y as u32, 0, 0, 0, 0, 0, 0];
    let cases: Vec<_> = pairs(&EDGES.map(u64::from)).into_iter().map(case).collect();
    for ((name, meaning), kind) in routines.into_iter().flat_map(|routine| KINDS.map(|kind| (routine, kind))) {
        for ([x, y, ..], [result, ..]) in cases.iter().zip(results(kind, &name_for(kind, name), &cases)) {
            assert_eq!(result, meaning(*x, *y), "{name}({x:#x}, {y:#x})");
        }
    }
}

#[test]
fn wide_integers_multiply_divide_and_shift() {
    type Meaning = fn(u64, u64) -> u64;
    let routines: [(&str, Meaning); 8] = [
        ("__muldi3", u64::wrapping_mul),
        ("__udivdi3", |x, y| x.checked_div(y).unwrap_or(0)),
        ("__umoddi3", |x, y| x.checked_rem(y).unwrap_or(x)),
        ("__divdi3", |x, y| if y == 0 { 0 } else { (x as i64).wrapping_div(y as i64) as u64 }),
        ("__moddi3", |x, y| if y == 0 { x } else { (x as i64).wrapping_rem(y as i64) as u64 }),
        ("__ashldi3", |x, y| x << (y % 64)),
        ("__lshrdi3", |x, y| x >> (y % 64)),
        ("__ashrdi3", |x, y| (x as i64 >> (y % 64)) as u64),
    ];
    let pairs = pairs(&[0, 1, 31, 32, 33, 63, u32::MAX.into(), 1 << 32, i64::MAX as u64, 1 << 63, u64::MAX]);
    let cases: Vec<Registers> = pairs.iter().map(|&(x, y)| bytemuck::cast([x, y, 0, 0])).collect();
    for ((name, meaning), kind) in routines.into_iter().flat_map(|routine| KINDS.map(|kind| (routine, kind))) {
        for (&(x, y), [low, high, ..]) in pairs.iter().zip(results(kind, name, &cases)) {
            assert_eq!(u64::from(high) << 32 | u64::from(low), meaning(x, y), "{name}({x:#x}, {y:#x})");
        }
    }
}

#[test]
fn narrow_and_misaligned_stores_leave_their_neighbours() {
    const VALUE: u32 = 0xd4c3_b2a1;
    let worker = [
        ("8", 1, 1),
        ("16", 2, 2),
        ("16f", 2, 2),
        ("16f_misaligned", 2, 1),
        ("32f_align1", 4, 1),
        ("32f_align2", 4, 2),
    ];
    let both = [("16_misaligned", 2, 1), ("32_align1", 4, 1), ("32_align2", 4, 2)];
    let worker = worker.into_iter().map(|each| (each, VertexKind::Worker));
    for ((suffix, bytes, step), kind) in worker.chain(both.into_iter().flat_map(|each| KINDS.map(|kind| (each, kind))))
    {
        let offsets: Vec<usize> = (0..4).step_by(step).map(|misfit| 17 * misfit).collect();
        let [integer, float] = if suffix.contains('f') { [0, VALUE] } else { [VALUE, 0] };
        let cases: Vec<_> = offsets.iter().map(|&at| [DATA + at as u32, integer, 0, 0, float, 0, 0, 0]).collect();
        let mut expected: Vec<u8> = (1..=64).collect();
        let guest =
            call_each(kind, &name_for(kind, &format!("__st{suffix}")), &cases).with_memory(DATA, &expected).run();
        offsets.iter().for_each(|&at| expected[at..at + bytes].copy_from_slice(&VALUE.to_le_bytes()[..bytes]));
        assert_eq!(guest.memory::<u8>(DATA, 64), expected, "__st{suffix}");
    }
}

#[test]
fn memory_routines_take_any_length_alignment_and_overlap() {
    const BLOCK: usize = 48;
    let places = |targets: std::ops::Range<usize>| -> Vec<_> {
        let starts = (8..12).flat_map(|from| targets.clone().map(move |to| (from, to)));
        let all = starts.flat_map(|(from, to)| [0, 1, 3, 4, 7, 8, 13].map(|length| (from, to, length)));
        all.enumerate().map(|(block, (from, to, length))| (BLOCK * block + from, BLOCK * block + to, length)).collect()
    };
    for (name, places) in [("memcpy", places(28..32)), ("memmove", places(2..18)), ("memset", places(4..8))] {
        let before: Vec<u8> = (0..BLOCK * places.len()).map(|index| (index % 251) as u8).collect();
        let case = |&(from, to, length): &(usize, usize, usize)| {
            [DATA + to as u32, DATA + from as u32, length as u32, 0, 0, 0, 0, 0]
        };
        let (cases, mut expected): (Vec<_>, _) = (places.iter().map(case).collect(), before.clone());
        for &(from, to, length) in &places {
            match name {
                "memset" => expected[to..to + length].fill(from as u8),
                _ => expected.copy_within(from..from + length, to),
            }
        }
        for kind in KINDS {
            let guest = call_each(kind, name, &cases).with_memory(DATA, &before).run();
            assert!(guest.memory::<u8>(DATA, before.len()) == expected, "{name}");
            let returned = guest.memory::<Registers>(TABLE, cases.len());
            assert!(returned.iter().zip(&cases).all(|(after, before)| after[0] == before[0]), "{name}");
        }
    }
}

#[test]
fn memcmp_orders_by_the_first_unsigned_byte_that_differs() {
    let cases = [(0, 4, 0), (0, 4, 2), (0, 4, 4), (4, 0, 3)].map(|(x, y, n)| [DATA + x, DATA + y, n, 0, 0, 0, 0, 0]);
    let guest = call_each(VertexKind::Worker, "memcmp", &cases).with_memory(DATA, &[1u8, 2, 200, 0, 1, 2, 3, 9]).run();
    let signs: Vec<_> = guest.memory::<[i32; 8]>(TABLE, 4).iter().map(|after| after[0].signum()).collect();
    assert_eq!(signs, [0, 0, 1, -1]);
}

#[test]
fn strict_comparisons_do_not_trap_on_a_quiet_nan() {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let values = [f32::NAN, f32::NEG_INFINITY, -0.0, 0.0, 1.5];
    let pairs: Vec<_> = values.iter().flat_map(|&x| values.map(|y| (x, y))).collect();
    let cases: Vec<_> = pairs.iter().map(|(x, y)| [0, 0, 0, 0, x.to_bits(), y.to_bits(), 0, 0]).collect();
    for (ordered, unordered, holds) in [
        ("oeq", "ueq", &[Equal][..]),
        ("one", "une", &[Less, Greater]),
        ("olt", "ult", &[Less]),
        ("ole", "ule", &[Less, Equal]),
        ("ogt", "ugt", &[Greater]),
        ("oge", "uge", &[Greater, Equal]),
        ("ord", "", &[Less, Equal, Greater]),
        ("", "uno", &[]),
    ] {
        for (name, of_nan) in [(ordered, false), (unordered, true)].into_iter().filter(|(name, _)| !name.is_empty()) {
            let guest = call_each(VertexKind::Worker, &format!("__strict_f32cmp_{name}"), &cases);
            let after = guest.with_fp_control(Fpu::ALL_FLAGS).run().memory::<[i32; 8]>(TABLE, cases.len());
            for ((x, y), [result, ..]) in pairs.iter().zip(after) {
                let expected = x.partial_cmp(y).map_or(of_nan, |order| holds.contains(&order));
                assert_eq!(result, -i32::from(expected), "{x} {name} {y}");
            }
        }
    }
}

#[test]
fn the_stack_check_allows_the_whole_stack_and_no_more() {
    let worker = |bytes| {
        let check = "cmpult $m0, $m0, __worker_stack_max_growth_plus_one\n brz $m0, _stackoverflow";
        Guest::worker(&format!("deep: setzi $m0, {bytes}\n {check}\n exitz $mzero"))
    };
    let supervisor = |bytes| {
        let depth = "setzi $m6, __supervisor_base\n sub $m6, $m6, $m5";
        let check = "cmpult $m6, $m6, __supervisor_stack_max_growth_plus_one\n brz $m6, _stackoverflow";
        Guest::supervisor(&format!("nop\n deep: add $m5, $sp, -{bytes}\n {depth}\n {check}\n br $lr"))
    };
    assert_eq!((worker(1216).try_run(), supervisor(3008).try_run()), (Ok(()), Ok(())));
    assert_eq!(worker(1217).fault().kind.name(), "stack-overflow");
    let mut guest = supervisor(3009);
    let fault = guest.fault();
    assert_eq!((fault.kind, guest.line_of(&fault)), (FaultKind::StackOverflow, Some(6)));
    assert_eq!(fault.message(guest.code.program()), "the stack of 3008 bytes overflowed in `deep`");
}

#[test]
fn the_copy_routine_takes_any_length_at_any_alignment() {
    let before: Vec<u8> = (1..=64).collect();
    let mut guest = Guest::worker("call $lr, _Longmemcpy_entry\n exitz $mzero");
    for (from, to) in (0..4).flat_map(|from| (36..40).map(move |to| (from, to))) {
        for length in 0..14 {
            let addresses = [DATA + from as u32, DATA + to as u32];
            guest = guest.with_memory(DATA, &before).with_m(0, &addresses).with_m(6, &[6, 7, length as u32, 9]).run();
            let mut expected = before.clone();
            expected.copy_within(from..from + length, to);
            assert_eq!(guest.memory::<u8>(DATA, 64), expected, "{length} bytes from {from} to {to}");
            assert_eq!([6, 7, 9].map(|kept| guest.context().m[kept]), [6, 7, 9]);
        }
    }
}
