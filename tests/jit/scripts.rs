//! Scripts: each is made on one launch, and then met with other data, other control, and other tiles.

use expect_test::{Expect, expect};
use half::f16;
use ipujit_jit::{Listing, Path, Paths, Policy};
use ipujit_testkit::guest::{DATA, Guest, host_makes_plans};
use ipujit_tile::{Fault, FaultKind, FpMode, Interpreter, Launch, Repeat};

const X: u32 = DATA + 0x1000;
const Y: u32 = DATA + 0x10000;

/// Launches on the interpreter and under `policy`, which must agree, and gives the paths of that launch.
#[track_caller]
fn try_launch(guest: &mut Guest, policy: Policy) -> (Result<(), Fault>, Paths) {
    let (mut expected, before) = (guest.tile.clone(), guest.paths());
    let wanted = expected.launch(&guest.code, &guest.launch, &mut Interpreter);
    assert_eq!(guest.tile.launch(&guest.code, &guest.launch, &mut guest.jit.engine(policy)), wanted);
    assert_eq!(expected.first_difference(&guest.tile, &guest.code), None);
    (wanted, guest.paths().since(&before))
}

/// Launches, and asserts whether that was from a script. If not, one is made.
#[track_caller]
fn launch(mut guest: Guest, is_scripted: bool) -> Guest {
    let (outcome, paths) = try_launch(&mut guest, Policy::Scripting);
    assert_eq!(
        (outcome, paths[Path::Scripted] > 0),
        (Ok(()), is_scripted && host_makes_plans()),
        "{}",
        scripts(&guest)
    );
    guest
}

fn scripts(guest: &Guest) -> String {
    let listing = guest.jit.listing(guest.launch.entry, Listing::Plan).unwrap();
    listing.lines().filter(|line| line.contains("script: ")).flat_map(|line| [line, "\n"]).collect()
}

#[track_caller]
fn assert_says(guest: &Guest, expected: Expect) {
    if host_makes_plans() {
        expected.assert_eq(&scripts(guest));
    }
}

fn ramp(count: u32, first: f32) -> Vec<f32> {
    (0..count).map(|index| first + index as f32).collect()
}

/// `y = x * factor` on six workers that take turns. The state is `x`, `y`, the trips of each, and the factor.
fn scale(trips: u32, factor: f32, x: &[f32]) -> Guest {
    let body = "ld32 $m0, $mvertex_base, 0
        ld32 $m1, $mvertex_base, 1
        ld32 $m2, $mvertex_base, 2
        ld32 $a4, $mvertex_base, 3
        get $m3, $WSR
        and $m3, $m3, 7
        shl $m3, $m3, 3
        mov $m4, $m3
        { rpt $m2, 2; fnop }
        { ld64step $a0:1, $m0, $m3+=, 6; fnop }
        { nop; f32v2mul $a2:3, $a4:B, $a0:1 }
        { st64step $a2:3, $m1, $m4+=, 6; fnop }
        exitz $mzero";
    Guest::multi(body).with_memory(DATA, &[X, Y, trips, factor.to_bits()]).with_memory(X, x)
}

fn times(x: &[f32], factor: f32) -> Vec<f32> {
    x.iter().map(|x| x * factor).collect()
}

#[test]
fn new_data_runs_from_the_script() {
    let (guest, x) = (launch(scale(100, 2.0, &ramp(1200, 0.0)), false), ramp(1200, -77.5));
    // The factor lies among the conditions, but decides nothing.
    let guest = launch(guest.with_memory(X, &x).with_memory(DATA + 12, &[3f32]), true);
    assert_eq!(guest.memory::<f32>(Y, 1201), [times(&x, 3.0), vec![0.0]].concat());
    assert_says(
        &guest,
        expect![[r#"
            script: 1860 steps become 5 calls of 4 routines, on 3 conditions
        "#]],
    );
}

#[test]
fn a_new_count_or_pointer_gets_a_script_of_its_own() {
    let x = ramp(1500, 1.0);
    let mut guest = launch(scale(100, 2.0, &x), false);
    for is_scripted in [false, true] {
        for (from, trips) in [(0, 101), (2, 100), (0, 0)] {
            guest =
                launch(guest.with_memory(DATA, &[X + 4 * from, Y, trips]).with_memory(Y, &[0f32; 1300]), is_scripted);
            let mut expected = times(&x[from as usize..][..12 * trips as usize], 2.0);
            expected.resize(1300, 0.0);
            assert_eq!(guest.memory::<f32>(Y, 1300), expected);
        }
    }
}

#[test]
fn a_fault_or_the_step_limit_is_met_as_without_a_script() {
    let mut guest = launch(scale(100, 2.0, &[]), false);
    let steps = guest.tile.steps();
    guest = launch(guest.with_max_steps(steps), true).with_max_steps(steps - 1);
    assert_eq!(try_launch(&mut guest, Policy::Scripting).0.unwrap_err().kind, FaultKind::StepLimit);
    guest = launch(guest.with_max_steps(steps), true).with_memory(DATA, &[X + 4]);
    assert!(matches!(try_launch(&mut guest, Policy::Scripting).0.unwrap_err().kind, FaultKind::Misaligned { .. }));
}

#[test]
fn a_script_is_earned_by_many_launches() {
    let mut guest = scale(10, 2.0, &ramp(120, 0.0));
    let first = (0..200_000).position(|_| {
        guest.tile.launch(&guest.code, &guest.launch, &mut guest.jit.engine(Policy::Eager)).unwrap();
        guest.paths()[Path::Scripted] > 0
    });
    assert!(first.is_some_and(|first| first > 100) || !host_makes_plans(), "{first:?}");
    assert_eq!(guest.memory::<f32>(Y, 120), times(&ramp(120, 0.0), 2.0));
}

#[test]
fn a_register_that_is_left_from_before_can_be_a_condition() {
    let guest = Guest::worker("ld32 $m1, $m0, 0\n add $m1, $m1, $m2\n st32 $m1, $m0, 1\n exitz $mzero")
        .with_memory(X, &[5u32, 0, 9]);
    let guest = launch(launch(guest.with_m(0, &[X, 0, 1]), false).with_m(2, &[10]), true);
    assert_eq!(guest.memory::<u32>(X, 4), [5, 15, 9, 0]);
    assert_eq!(launch(guest.with_m(0, &[X + 8]), false).memory::<u32>(X, 4), [5, 15, 9, 19]);
}

/// Each worker adds what its neighbour has just stored. Only the hardware's order makes that a prefix sum.
#[test]
fn workers_that_pass_data_on_keep_their_order() {
    let body = "get $m1, $WSR
        and $m1, $m1, 7
        shl $m2, $m1, 3
        nop
        { rpt $m2, 0; fnop }
        { nop; fnop }
        ld32 $m3, $m0, $m1
        add $m1, $m1, 1
        ld32 $m4, $m0, $m1
        add $m3, $m3, $m4
        shl $m1, $m1, 2
        st32 $m3, $m0, $m1, 0
        exitz $mzero";
    let guest = launch(Guest::multi(body).with_m(0, &[X]), false).with_memory(X, &[1u32, 2, 3, 4, 5, 6, 7]);
    assert_eq!(launch(guest, true).memory::<u32>(X, 7), [1, 3, 6, 10, 15, 21, 28]);
}

#[test]
fn constants_reach_memory_and_data() {
    // A counter is spilled on each trip. The second copy is loaded as a float, and the first is only left behind.
    let body = "setzi $m1, 4
        1: st32 $m1, $m0, 0
        st32 $m1, $m0, 1
        ld32 $a0, $m0, 1
        f32fromui32 $a0, $a0
        f32add $a1, $a1, $a0
        brnzdec $m1, 1b
        st32 $a1, $m0, 2
        exitz $mzero";
    let guest = launch(Guest::worker(body).with_m(0, &[X]), false).with_memory(X, &[7u32; 3]).with_a(1, &[0.5f32]);
    assert_eq!(launch(guest, true).memory::<u32>(X, 3), [0, 0, 10.5f32.to_bits()]);
}

#[test]
fn an_overflow_in_later_data_is_taken_with_care() {
    let body = "ld32 $m0, $mvertex_base, 0
        ld32 $m1, $mvertex_base, 1
        { rpt 300, 2; fnop }
        { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
        { nop; f16v4add $a0:1, $a0:1, $a0:1 }
        { st64step $a0:1, $mzero, $m1+=, 1; fnop }
        exitz $mzero";
    let mut x = vec![f16::ONE; 1200];
    x[700] = f16::from_f32(40000.0);
    let mut guest = launch(Guest::worker(body).with_memory(DATA, &[X, X]), false).with_memory(X, &x);
    let paths = try_launch(&mut guest, Policy::Scripting).1;
    assert!((paths[Path::Scripted] > 0 && paths[Path::Retries] == 1) || !host_makes_plans(), "{paths:?}");
    let doubled: Vec<f16> = (0..1200).map(|index| if index == 700 { f16::MAX } else { f16::from_f32(2.0) }).collect();
    assert_eq!(guest.memory::<f16>(X, 1200), doubled);
    // The mode is a condition.
    let guest = launch(guest.with_fp_control(FpMode::NAN_ON_OVERFLOW), false);
    assert!(guest.memory::<f16>(X, 1200)[700].is_nan());
}

#[test]
fn bytes_are_loaded_from_either_end_of_a_half() {
    let body = "ld32 $m0, $mvertex_base, 0
        ld32 $m1, $mvertex_base, 1
        { rpt 200, 3; fnop }
        { lds8step $m2, $mzero, $m0+=, 1; fnop }
        { ldz8step $m3, $mzero, $m0+=, 2; fnop }
        { add $m2, $m2, $m3; fnop }
        { st32step $m2, $mzero, $m1+=, 1; fnop }
        exitz $mzero";
    let bytes: Vec<u8> = (0..600).map(|index| (index * 37) as u8).collect();
    let guest = launch(launch(Guest::worker(body).with_memory(DATA, &[X, Y]), false).with_memory(X, &bytes), true);
    let sums: Vec<i32> = bytes.chunks(3).map(|three| i32::from(three[0] as i8) + i32::from(three[1])).collect();
    assert_eq!(guest.memory::<i32>(Y, 200), sums);
    assert_says(
        &guest,
        expect![[r#"
            script: 804 steps become 3 calls of 3 routines, on 2 conditions
        "#]],
    );
}

#[test]
fn an_instruction_with_no_lanes_is_interpreted_in_its_place() {
    let body = "ld32 $a0, $m0, 0\n f32mul $a0, $a0, $a0\n f32class $a1, $a0\n st32 $a1, $m0, 1\n exitz $mzero";
    let guest = launch(Guest::worker(body).with_m(0, &[X]).with_memory(X, &[2f32]), false);
    let of_normal = guest.memory::<u32>(X + 4, 1);
    assert_says(
        &guest,
        expect![[r#"
            script: 5 steps become 2 calls of 2 routines and 1 interpreted step, on 1 condition
        "#]],
    );
    let guest = launch(guest.with_memory(X, &[1e30f32]), true);
    assert_ne!(guest.memory::<u32>(X + 4, 1), of_normal);
    assert_eq!(launch(guest.with_memory(X, &[-3f32]), true).memory::<u32>(X + 4, 1), of_normal);
}

/// Sums segments of `x`, whose lengths are loaded.
#[test]
fn irregular_rows_share_their_routines() {
    let body = "ld32 $m0, $mvertex_base, 0
        ld32 $m1, $mvertex_base, 1
        add $m2, $mvertex_base, 8
        setzi $m3, 399
        1: ldz8step $m4, $mzero, $m2+=, 1
        zero $a1
        { rpt $m4, 1; fnop }
        { ld32step $a0, $mzero, $m0+=, 1; fnop }
        { nop; f32add $a1, $a1, $a0 }
        { st32step $a1, $mzero, $m1+=, 1; fnop }
        brnzdec $m3, 1b
        exitz $mzero";
    let mut random = fastrand::Rng::with_seed(1);
    let (lengths, x): (Vec<u8>, _) = ((0..400).map(|_| random.u8(1..9)).collect(), ramp(3200, 1.0));
    let guest = Guest::worker(body).with_memory(DATA, &[X, Y]).with_memory(DATA + 8, &lengths);
    let (guest, mut rest) = (launch(launch(guest, false).with_memory(X, &x), true), x.iter());
    let sums: Vec<f32> = lengths.iter().map(|&length| rest.by_ref().take(length.into()).sum()).collect();
    assert_eq!(guest.memory::<f32>(Y, 400), sums);
    assert_says(
        &guest,
        expect![[r#"
        script: 5465 steps become 393 calls of 19 routines, on 102 conditions
    "#]],
    );
}

#[test]
fn only_a_vertex_that_asks_for_its_tile_has_a_script_for_each() {
    for (read, is_shared) in [("get $m1, $TILE_ID", false), ("setzi $m1, 7", true)] {
        let mut guest = launch(Guest::supervisor(&format!("{read}\n st32 $m1, $m0, 0\n br $lr")), false);
        guest.tile.shared.tile_id = 7;
        assert_eq!(launch(guest, is_shared).memory::<u32>(DATA, 1), [7]);
    }
}

#[test]
fn a_launch_that_can_have_none_says_why() {
    let twice = |guest| launch(launch(guest, false), false);
    assert_says(
        &twice(Guest::worker("get $m0, $COUNT_L\n exitz $mzero")),
        expect![[r#"
            no script: this uses the clock, or a register that recalls an earlier launch
        "#]],
    );
    assert_says(
        &twice(Guest::worker("urand32 $a0\n atom $m0, $a0\n exitz $m0")),
        expect![[r#"
        no script: a branch or an address depends on the accumulators or on random bits
    "#]],
    );
    assert_says(
        &twice(Guest::worker("uget $a0, $FP_STS\n exitz $mzero")),
        expect![[r#"
        no script: the program reads the floating-point flags, or traps on them
    "#]],
    );
    assert_says(
        &twice(Guest::worker("exitz $mzero").with_fp_control(1)),
        expect![[r#"
        no script: it traps on floating-point flags
    "#]],
    );
}

/// Such a script would hold only for the same data, and so make a benchmark of repeated runs meaningless.
#[test]
fn an_answer_is_not_remembered() {
    let branches_on_data = "ld32 $m0, $mvertex_base, 0
        setzi $m1, 499
        1: ld32step $m2, $mzero, $m0+=, 1
        brz $m2, 2f
        f32add $a0, $a0, $a1
        2: brnzdec $m1, 1b
        exitz $mzero";
    let only_counts =
        "ld32 $m1, $mvertex_base, 1\n setzi $m2, 0\n 1: xor $m2, $m2, $m1\n brnzdec $m1, 1b\n exitz $mzero";
    let [first, second] = [branches_on_data, only_counts].map(|body| {
        let mut guest = Guest::worker(body).with_memory(DATA, &[X, 3000]).with_memory(X, &[1u32; 500]);
        // The verdict comes once the launches have cost enough.
        while scripts(&guest).is_empty() {
            assert!(guest.tile.steps() < 1 << 32, "no verdict has come");
            (0..100).for_each(|_| {
                guest.tile.launch(&guest.code, &guest.launch, &mut guest.jit.engine(Policy::Eager)).unwrap()
            });
        }
        assert_eq!(guest.paths()[Path::Scripted], 0);
        guest
    });
    assert_says(
        &first,
        expect![[r#"
        no script: much of its data decides branches or addresses
    "#]],
    );
    assert_says(
        &second,
        expect![[r#"
        no script: nearly all of its steps only decide branches and addresses
    "#]],
    );
}

#[test]
fn a_value_is_followed_through_the_stack() {
    // The first slot holds an index. The second holds a constant, and then data.
    let body = "ld32 $m1, $mvertex_base, 0
        st32 $m1, $mworker_base, 0
        st32 $mvertex_base, $mworker_base, 1
        ld32 $m2, $mworker_base, 0
        ld32 $m3, $mvertex_base, $m2
        st32 $m3, $mworker_base, 1
        ld32 $m4, $mworker_base, 1
        st32 $m4, $mvertex_base, 1
        exitz $mzero";
    let mut guest = launch(Guest::worker(body).with_memory(DATA, &[2u32, 0, 20, 30]), false);
    for (index, is_scripted, expected) in [(2u32, true, 21), (3, false, 31)] {
        guest = launch(guest.with_memory(DATA, &[index, 0, 21, 31]), is_scripted);
        assert_eq!(guest.memory::<u32>(DATA + 4, 1), [expected]);
    }
}

#[test]
fn a_mode_that_is_loaded_is_a_condition() {
    let body = "ld32 $a0, $mvertex_base, 0
        uput $FP_CTL, $a0
        ld32 $a1, $mvertex_base, 1
        f16v2add $a1, $a1, $a1
        st32 $a1, $mvertex_base, 2
        exitz $mzero";
    let guest = launch(launch(Guest::worker(body), false).with_memory(DATA + 4, &[f16::MAX; 2]), true);
    assert_eq!(guest.memory::<f16>(DATA + 8, 1), [f16::MAX]);
    assert!(launch(guest.with_memory(DATA, &[FpMode::NAN_ON_OVERFLOW]), false).memory::<f16>(DATA + 8, 1)[0].is_nan());
}

#[test]
fn the_last_loop_of_an_earlier_launch_is_left_as_it_was() {
    let mut guest = launch(Guest::worker("exitz $mzero"), false);
    guest.tile.contexts[0].repeat = Repeat { remaining: 0, first: 3, end: 5 };
    assert_eq!(launch(guest, true).context().repeat.end, 5);
}

#[test]
fn each_of_the_vertices_that_start_together_is_a_condition() {
    let mut guest =
        Guest::worker("ld32 $m0, $mvertex_base, 0\n add $m0, $m0, 1\n st32 $m0, $mvertex_base, 0\n exitz $mzero");
    for second in [4, 4, 8, 8, 8] {
        let launches = [guest.launch, Launch { state: DATA + second, ..guest.launch }];
        guest.tile.launch_together(&guest.code, &launches, &mut guest.jit.engine(Policy::Scripting), || false).unwrap();
    }
    assert_eq!(guest.memory::<u32>(DATA, 3), [5, 2, 3]);
    guest.assert_planned(Path::Scripted, 3 * 8);
}

#[test]
fn the_weight_pointer_is_a_condition_if_it_is_not_set() {
    let mut guest = Guest::supervisor("ld64putcs 0\n br $lr").with_memory(X, &[11u64, 22]);
    for (pointer, is_scripted, expected) in [(X, false, 11), (X, true, 11), (X + 8, false, 22)] {
        guest.tile.shared.weight_pointer = pointer;
        guest = launch(guest, is_scripted);
        assert_eq!(guest.tile.shared.weights.words()[0], expected);
    }
}

/// The supervisor stores a constant weight, loads it, and has the workers multiply by it. Then it does so with another.
#[test]
fn workers_see_the_weights_of_their_time() {
    let round = |weight: u32, offset: u32| {
        format!(
            "setzi $m1, {weight}\n shl $m1, $m1, 20\n st32 $m1, $m0, 2\n add $m1, $m0, 8\n put $CCCSLOAD, $m1\n ld64putcs 0
            setzi $m1, multiply\n add $m2, $m0, {offset}\n runall $m1, $m2, 0\n sync TEXCH_SYNCZONE_LOCAL\n"
        )
    };
    let body = round(2f32.to_bits() >> 20, 16)
        + &round(3f32.to_bits() >> 20, 24)
        + "br $lr
        .worker
        multiply: setzi $a0, 1 << CSR_W_FP_CLR__ZAACC__SHIFT
        uput $FP_CLR, $a0
        ld32 $a0, $mvertex_base, 0
        f32sisoamp $azeros, $a0, $azeros, TAMP_F32_E4_P0
        f32v2gina $a2:3, $azeros, 0
        st32 $a2, $mvertex_base, 1
        exitz $mzero";
    let guest = launch(Guest::supervisor(&body), false).with_memory(DATA + 16, &[5f32, 0.0, 7.0]);
    assert_eq!(launch(guest, true).memory::<f32>(DATA + 16, 4), [5.0, 10.0, 7.0, 21.0]);
}
