//! A planned loop beside other workers, whose timing is swept across every moment at which a proof could go wrong.

use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_END};
use ipujit_jit::Path;
use ipujit_testkit::guest::{DATA, Guest};

const OUT: u32 = DATA + 0x1000;
const NOTE: u32 = DATA + 0x2000;

/// Workers 0, 1 and 2 run one part each, from the same turn on. A part that is empty only exits.
fn parts(parts: [&str; 3]) -> Guest {
    let bodies = (0..).zip(parts).map(|(number, part)| format!(".align 8\npart{number}:\n{part}\nexitz $mzero\n"));
    let start = "get $m9, $WSR
        and $m9, $m9, 7
        min $m9, $m9, 3
        shl $m9, $m9, 2
        setzi $m10, 1f
        add $m9, $m9, $m10
        br $m9
        1: bri part0
        bri part1
        bri part2
        exitz $mzero\n";
    Guest::multi(&(start.to_owned() + &bodies.collect::<String>()))
}

/// Takes `$m5 + 1` turns, and has no plan.
const WAIT: &str = "8: { brnzdec $m5, 8b; uget $a7, $FP_CTL }\n";
/// The same for `$m6`.
const LINGER: &str = "9: { brnzdec $m6, 9b; uget $a7, $FP_CTL }\n";

/// Trip `t` loads pair `t` from `$m0` in turn `1 + 3t`, and stores it at `$m1` in turn `3 + 3t`.
const COPY: &str = "{ rpt 40, 2; fnop }
    { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
    { nop; fnop }
    { st64step $a0:1, $mzero, $m1+=, 1; fnop }";

#[test]
fn one_access_falls_at_its_own_turn_of_a_planned_copy() {
    let input: Vec<u32> = (1..=80).collect();
    let [mut storing, mut loading] =
        ["st32 $m4, $m3, 0", "ld32 $m4, $m3, 0"].map(|access| parts([COPY, &format!("{WAIT}{access}\n{LINGER}"), ""]));
    let moments = (0..130).flat_map(|turn| [0, 200].map(|linger| (turn, linger)));
    for ((wait, linger), trip) in moments.flat_map(|moment| [0, 20, 39].map(|trip| (moment, trip))) {
        // Worker 1 makes its access in turn `wait + 1`, just after worker 0's bundle of that turn.
        let (word, [has_loaded, has_stored]) = (2 * trip as usize + 1, [1, 3].map(|turn| turn + 3 * trip <= wait + 1));
        let prepared = |guest: Guest, base: u32| {
            let registers = [DATA, OUT, 0, base + 4 * word as u32, 999, wait, linger];
            guest.with_memory(DATA, &input).with_memory(OUT, &[0u32; 80]).with_m(0, &registers).run()
        };
        storing = prepared(storing, DATA);
        assert_eq!(storing.memory::<u32>(OUT, 80)[word], if has_loaded { input[word] } else { 999 });
        storing = prepared(storing, OUT);
        assert_eq!(storing.memory::<u32>(OUT, 80)[word], if has_stored { 999 } else { input[word] });
        loading = prepared(loading, OUT);
        assert_eq!(loading.tile.contexts[1].m[4], if has_stored { input[word] } else { 0 });
    }
    [storing, loading].iter().for_each(|guest| guest.assert_planned(Path::Planned, 10_000));
}

#[test]
fn of_two_planned_loops_that_store_to_one_place_the_later_wins() {
    let fill = "1: st32step $m8, $mzero, $m1+=, 1\nnop\nbrnzdec $m2, 1b";
    let mut guest = parts([&format!("setzi $m8, 1\n{WAIT}{fill}"), &format!("setzi $m8, 2\n{LINGER}{fill}"), ""]);
    for (first, second) in [(0, 0), (5, 0), (0, 5), (1, 0), (40, 39)] {
        guest = guest.with_m(1, &[OUT, 99, 0, 0, first, second]).run();
        assert_eq!(guest.memory::<u32>(OUT, 100), [if first > second { 1 } else { 2 }; 100]);
    }
}

#[test]
fn a_pointer_that_another_worker_stores_just_before_the_loop_is_the_one_that_it_uses() {
    let fill = "1: ld32 $m1, $m3, 0\nst32 $m3, $m1, $m7, 0\nadd $m7, $m7, 4\nbrnzdec $m2, 1b";
    let guest = parts([&format!("{WAIT}{fill}"), "st32 $m4, $m3, 0", ""]).with_memory(NOTE, &[DATA]);
    let guest = guest.with_m(2, &[99, NOTE, OUT, 5]).run();
    assert_eq!([DATA, OUT].map(|place| guest.memory::<u32>(place, 100)), [[0; 100], [NOTE; 100]]);
}

#[test]
fn a_pointer_that_the_loop_keeps_in_memory_is_no_constant() {
    let body = "1: ld32 $m1, $m3, 0\nst32step $m3, $mzero, $m1+=, 1\nst32 $m1, $m3, 0\nbrnzdec $m2, 1b\nexitz $mzero";
    let guest = Guest::worker(body).with_memory(NOTE, &[OUT]).with_m(2, &[99, NOTE]).run();
    assert_eq!((guest.memory::<u32>(OUT, 100), guest.memory::<u32>(NOTE, 1)), (vec![NOTE; 100], vec![OUT + 400]));
}

#[test]
fn a_store_that_faults_ahead_of_its_turn_leaves_nothing_to_undo() {
    // Until worker 1 has stored it, the pointer is misaligned.
    let guest = parts([&format!("{WAIT}ld32 $m1, $m3, 0\nst32 $m3, $m1, 0"), "st32 $m4, $m3, 0", ""]);
    let guest =
        guest.with_memory(NOTE, &[OUT + 2]).with_memory(OUT, &[1u32, 2, 3]).with_m(3, &[NOTE, OUT + 8, 100]).run();
    assert_eq!(guest.memory::<u32>(OUT, 3), [1, 2, NOTE]);
    assert!(guest.paths()[Path::Rollbacks] > 0);
}

#[test]
fn a_fault_shows_a_dead_load_as_it_was_in_its_turn() {
    // Trip `t` loads word `21t + 4` in turn `42t`. Worker 1 stores word `w` in turn `2w`, eight turns later.
    let dead = "1: ld32step $a0, $mzero, $m0+=, 21\n.rept 39\nnop\n.endr\nsetzi $a0, 0\nbrnzdec $m2, 1b";
    let fill = "1: st32step $m4, $mzero, $m1+=, 1\nbrnzdec $m2, 1b";
    for wait in 84..124 {
        let guest = parts([dead, fill, "5: brnzdec $m5, 5b\nld32 $m0, $mzero, 0"]);
        let mut guest = guest.with_memory(OUT, &[7u32; 200]).with_m(0, &[OUT + 16, OUT, 199, 0, 0, wait]);
        guest.fault();
        assert_eq!(guest.a::<u32>(0, 1), [if wait < 123 { 7 } else { 0 }], "{wait}");
    }
}

#[test]
fn the_debug_register_is_shared_in_turn() {
    let mut guest = parts([&format!("{WAIT}put $DBG_DATA, $m4"), &format!("{LINGER}get $m4, $DBG_DATA"), ""]);
    for (value, (wait, linger)) in (1..).zip([(50, 10), (10, 50), (50, 10)]) {
        guest = guest.with_m(4, &[value, wait, linger]).run();
        assert_eq!(guest.tile.contexts[1].m[4], if wait < linger { value } else { value - 1 });
    }
}

#[test]
fn a_planned_stream_must_be_aligned_and_in_its_region() {
    let body = "{ rpt 200, 0; fnop }\n{ ld128step $a0:3, $mzero, $m0+=, -1; fnop }\nexitz $mzero";
    let mut guest = Guest::worker(body).with_m(0, &[DATA + 0x1000]).run();
    guest.assert_planned(Path::Planned, 200);
    for (start, bad_address) in [(DATA + 0x1008, DATA + 0x1008), (INTERLEAVED_BASE + 16 * 150, INTERLEAVED_BASE - 16)] {
        guest = guest.with_m(0, &[start]);
        assert_eq!(guest.fault().kind.address(), Some(bad_address));
    }
}

#[test]
fn offsets_that_a_loop_rewrites_are_not_trusted() {
    // Each trip spoils the offset that the next one loads.
    let body = "1: ldz16 $m3, $m0, 0
        ldd16a32 $a0, $m0++, $m2, $m3@
        st32 $m4, $m0, $m6, 0
        add $m0, $m0, 2
        brnzdec $m5, 1b
        exitz $mzero";
    let mut guest = Guest::worker(body).with_m(0, &[DATA, 0, MEMORY_END - 400, 0, 400, 99, 2]);
    assert_eq!(guest.fault().kind.address(), Some(MEMORY_END));
}

#[test]
fn uneven_offsets_may_lie_at_the_end_of_memory() {
    let loads: String = (1..=40).chain([50]).map(|index| format!("ldz16 $m3, $m0, $mzero, {index}\n")).collect();
    let body = format!("1: {loads}ldd16a32 $a0, $m0++, $m2, $m3@\nbrnzdec $m5, 1b\nexitz $mzero");
    let guest = Guest::worker(&body).with_memory(DATA, &[5u32]).with_m(0, &[MEMORY_END - 340, 0, DATA, 0, 0, 99]).run();
    assert_eq!(guest.a::<u32>(0, 1), [5]);
    guest.assert_planned(Path::Planned, 4000);
}

#[test]
fn a_pipelined_loop_in_one_buffer_is_right_at_every_distance_and_length() {
    // The padding makes a plan worth starting for very few trips.
    let body = "{ rpt $m2, 49; fnop }
        { st64step $a2:3, $mzero, $m1+=, 1; f32v2add $a2:3, $a0:1, $a0:1 }
        { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
        .rept 48
        { nop; fnop }
        .endr
        exitz $mzero";
    for distance in -20..=20 {
        let mut guest = Guest::worker(body);
        for trips in [2, 17, 18, 19, 20, 36, 37, 40, 70] {
            let mut pairs: Vec<[f32; 2]> = (0..120).map(|i| [i as f32, -i as f32]).collect();
            let address = |pair: i32| DATA + 8 * pair as u32;
            guest = guest
                .with_memory(DATA, &pairs)
                .with_a(0, &[0u32; 4])
                .with_m(0, &[address(20), address(20 + distance), trips])
                .run();
            let (mut loaded, mut doubled) = ([0.0; 2], [0.0; 2]);
            for at in 20..20 + trips as i32 {
                pairs[(at + distance) as usize] = doubled;
                (doubled, loaded) = (loaded.map(|x| x + x), pairs[at as usize]);
            }
            assert_eq!(guest.memory::<[f32; 2]>(DATA, 120), pairs, "{trips} trips at {distance}");
        }
    }
}
