//! Loops that run from plans, against host arithmetic, and the places where a plan must stop holding.

use half::f16;
use ipujit_ir::layout::MEMORY_END;
use ipujit_jit::Path;
use ipujit_tile::guess::{NAN_F16, NAN_F32};

use ipujit_testkit::guest::{DATA, Guest};

const OUT: u32 = DATA + 0x10000;

/// A loop from `$m0` to `$m1` in which `op` turns `$a0` into `$a1`.
fn map(op: &str) -> Guest {
    Guest::worker(&format!(
        "{{ rpt $m2, 2; fnop }}
        {{ ld32step $a0, $mzero, $m0+=, 1; fnop }}
        {{ nop; {op} }}
        {{ st32step $a1, $mzero, $m1+=, 1; fnop }}
        exitz $mzero"
    ))
}

#[test]
fn six_workers_work_in_place_at_every_length() {
    let mut guest = Guest::multi(
        "get $m3, $WSR
        and $m3, $m3, 7
        sub $m2, $m2, $m3
        add $m2, $m2, 5
        setzi $m4, 43691
        mul $m2, $m2, $m4
        shr $m2, $m2, 18
        shl $m3, $m3, 3
        { ld64 $a0:1, $m0, $m3, 0; fnop }
        { rpt $m2, 1; fnop }
        { ld64 $a0:1, $m0, $m3, 6; f32v2mul $a2:3, $a4:B, $a0:1 }
        { st64step $a2:3, $m0, $m3+=, 6; fnop }
        exitz $mzero",
    );
    for pairs in (0..400).step_by(7) {
        let input: Vec<f32> = (0..900).map(|i| i as f32).collect();
        guest = guest.with_memory(DATA, &input).with_a(4, &[3f32]).with_m(0, &[DATA, 0, pairs]).run();
        let expected: Vec<f32> = (0..900).map(|i| (if i < 2 * pairs { 3 * i } else { i }) as f32).collect();
        assert_eq!(guest.memory::<f32>(DATA, 900), expected, "{pairs} pairs");
    }
    guest.assert_planned(Path::FusedWorkers, 10_000);
    guest.assert_planned(Path::Unpipelined, 10_000);
}

#[test]
fn a_nest_is_right_for_more_inner_counts_than_it_keeps_versions() {
    let mut guest = Guest::worker(
        "1: { ld32step $a0, $mzero, $m0+=, 1; fnop }
        { rpt $m2, 0; fnop }
        { st32step $a0, $mzero, $m1+=, 1; f32add $a0, $a0, $a2 }
        brnzdec $m3, 1b
        exitz $mzero",
    );
    let rows: Vec<f32> = (0..60).map(|row| 100.0 * row as f32).collect();
    for columns in [3, 0, 1, 8, 5, 3, 13, 2] {
        guest = guest.with_memory(DATA, &rows).with_a(2, &[1f32]).with_m(0, &[DATA, OUT, columns, 59]).run();
        let expected: Vec<f32> =
            rows.iter().flat_map(|row| (0..columns).map(move |column| row + column as f32)).collect();
        assert_eq!(guest.memory::<f32>(OUT, expected.len()), expected);
    }
    guest.assert_planned(Path::Nests, 1000);
}

#[test]
fn a_comparison_ends_its_loop_on_the_right_trip() {
    let endings = [
        "cmpult $m4, $m1, $m2\nbrnz $m4, 1b",
        "cmpeq $m4, $m2, $m1\nbrz $m4, 1b",
        "sub $m4, $m1, $m2\nbrneg $m4, 1b",
        "cmpslt $m4, $m1, $m2\nbrz $m4, 2f\nbri 1b",
    ];
    for ending in endings {
        let mut guest = Guest::worker(&format!("1: st32step $m0, $mzero, $m1+=, 1\n{ending}\n2: exitz $mzero"));
        for words in [200, 1, 2, 77, 78, 199] {
            guest = guest.with_m(0, &[words, OUT, OUT + 4 * words]).with_memory(OUT, &[0u32; 201]).run();
            let expected: Vec<u32> = (0..201).map(|word| if word < words { words } else { 0 }).collect();
            assert_eq!(guest.memory::<u32>(OUT, 201), expected, "{ending}");
        }
        guest.assert_planned(Path::Planned, 1500);
    }
}

#[test]
fn a_loop_is_planned_each_time_that_it_is_entered() {
    let body = "1: add $m2, $m1, 400
        2: st32step $m3, $mzero, $m1+=, 1
        cmpult $m4, $m1, $m2
        brnz $m4, 2b
        ldz8 $m4, $m0, 0
        brnzdec $m3, 1b
        exitz $mzero";
    let guest = Guest::worker(body).with_m(0, &[DATA, OUT, 0, 49]).run();
    assert_eq!(guest.memory::<u32>(OUT, 5000), (0..5000).map(|word| 49 - word / 100).collect::<Vec<_>>());
    guest.assert_planned(Path::Planned, 50 * 99 * 3);
}

#[test]
fn a_pointer_that_is_loaded_on_each_trip_may_change() {
    // The last word that the loop fills can be the pointer itself.
    let body = "1: ld32 $m1, $m0, 0
        st32 $m5, $m1, $m3, 0
        add $m3, $m3, 4
        brnzdec $m2, 1b
        exitz $mzero";
    let mut guest = Guest::worker(body);
    for (first, pointer_at) in [(OUT, DATA), (OUT + 400, DATA), (OUT, OUT + 4 * 70), (OUT, OUT + 4 * 99)] {
        let moved = OUT + 0x1000;
        guest = guest.with_memory(OUT, &[0u32; 1200]).with_memory(pointer_at, &[first]);
        guest = guest.with_m(0, &[pointer_at, 0, 99, 0, 0, moved]).run();
        let (mut expected, mut pointer) = (vec![0; 1200], first);
        for trip in 0..100 {
            let address = pointer + 4 * trip;
            expected[(address - OUT) as usize / 4] = moved;
            pointer = if address == pointer_at { moved } else { pointer };
        }
        assert_eq!(guest.memory::<u32>(OUT, 1200), expected);
    }
    guest.assert_planned(Path::Planned, 800);
}

#[test]
fn a_test_of_alignment_is_constant_only_if_the_stride_keeps_it() {
    let mut guest = Guest::worker(
        "1: and $m4, $m1, 4
        brz $m4, 2f
        st32 $m0, $m1, 0
        2: add $m1, $m1, $m3
        brnzdec $m2, 1b
        exitz $mzero",
    );
    for (start, stride) in [(1, 2), (0, 2), (0, 3), (1, 1)] {
        guest = guest.with_memory(OUT, &[0u32; 400]).with_m(0, &[7, OUT + 4 * start, 99, 4 * stride]).run();
        let is_stored = |word: u32| word % 2 == 1 && (0..100).any(|trip| start + trip * stride == word);
        assert_eq!(
            guest.memory::<u32>(OUT, 400),
            (0..400).map(|word| 7 * u32::from(is_stored(word))).collect::<Vec<_>>()
        );
    }
    guest.assert_planned(Path::Planned, 800);
}

#[test]
fn an_overflow_in_place_is_run_again_from_its_own_input() {
    for lane in (0..400).step_by(37) {
        let (mut input, mut expected) = ([f16::from_f32(3.0); 400], [f16::from_f32(6.0); 400]);
        (input[lane], expected[lane]) = (f16::from_f32(-40000.0), f16::MIN);
        (input[399 - lane], expected[399 - lane]) = (f16::INFINITY, f16::from_bits(NAN_F16));
        let guest = map("f16v2add $a1, $a0, $a0").with_memory(DATA, &input).with_m(0, &[DATA, DATA, 200]).run();
        assert_eq!(guest.memory::<u16>(DATA, 400), expected.map(f16::to_bits));
        guest.assert_planned(Path::Retries, 1);
    }
}

#[test]
fn a_maximum_passes_over_a_quiet_nan_but_not_a_signalling_one() {
    let mut input: Vec<u32> = (0..200).map(|i| (i as f32 - 100.0).to_bits()).collect();
    let mut expected: Vec<u32> = (0..200).map(|i| (i as f32 - 100.0).max(5.0).to_bits()).collect();
    [(input[50], expected[50]), (input[170], expected[170])] = [(0xffc0_0001, 5f32.to_bits()), (0x7f80_0001, NAN_F32)];
    let guest =
        map("f32max $a1, $a0, $a2").with_a(2, &[5f32]).with_memory(DATA, &input).with_m(0, &[DATA, OUT, 200]).run();
    assert_eq!(guest.memory::<u32>(OUT, 200), expected);
    guest.assert_planned(Path::Planned, 600);
}

#[test]
fn functions_are_the_hosts_doubles_rounded() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 6] = [
        ("exp", f64::exp),
        ("exp2", f64::exp2),
        ("ln", f64::ln),
        ("log2", f64::log2),
        ("tanh", f64::tanh),
        ("sigm", |x| 1.0 / (1.0 + (-x).exp())),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut input =
        vec![0.0, -0.0, 1.0, 1e-40, -1e-40, f32::MIN_POSITIVE, 88.7, 88.8, -87.3, -87.4, f32::INFINITY, f32::NAN];
    input.extend(
        (0..4000).flat_map(|_| [f32::from_bits(random.u32(..)), 200.0 * (random.f32() - 0.5), 2.0 * random.f32()]),
    );
    let flushed = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    for (name, function) in functions {
        let guest = map(&format!("f32{name} $a1, $a0"))
            .with_memory(DATA, &input)
            .with_m(0, &[DATA, OUT, input.len() as u32])
            .run();
        for (x, result) in input.iter().zip(guest.memory::<u32>(OUT, input.len())) {
            let expected = flushed(function(flushed(*x).into()) as f32);
            assert_eq!(result, if expected.is_nan() { NAN_F32 } else { expected.to_bits() }, "{name}({x:e})");
        }
        guest.assert_planned(Path::Planned, 36_000);
    }
}

#[test]
fn each_worker_keeps_its_own_random_stream() {
    let guest = Guest::multi(
        "get $m3, $WSR
        and $m3, $m3, 7
        add $m2, $m2, $m3
        shl $m3, $m3, 3
        { rpt $m2, 1; fnop }
        { nop; urand64 $a0:1 }
        { st64step $a0:1, $m1, $m3+=, 6; fnop }
        exitz $mzero",
    );
    let states = guest.tile.contexts.clone().map(|context| context.fpu.prng.0);
    let guest = guest.with_m(1, &[OUT, 2500]).run();
    let words = guest.memory::<u64>(OUT, 6 * 2505);
    for (worker, [mut s0, mut s1]) in states.into_iter().enumerate().take(6) {
        // xoroshiro128aox, of which a draw takes two steps.
        let outputs = std::iter::repeat_with(|| {
            let (either, both) = (s0 ^ s1, s0 & s1);
            (s0, s1) = (s0.rotate_left(55) ^ either ^ either << 14, either.rotate_left(36));
            either ^ (both.rotate_left(1) | both.rotate_left(2))
        });
        assert!(
            outputs.step_by(2).take(2500 + worker).eq(words[worker..].iter().copied().step_by(6).take(2500 + worker))
        );
    }
    guest.assert_planned(Path::FusedWorkers, 25_000);
}

#[test]
fn a_gather_faults_at_the_one_offset_that_leaves_memory() {
    let body = "{ ldz16step $m3, $mzero, $m0+=, 1; fnop }
        { rpt $m4, 1; fnop }
        { ldd16a32 $a0, $m0++, $m2, $m3@; fnop }
        { st32step $a0, $mzero, $m1+=, 1; fnop }
        exitz $mzero";
    let (table, mut offsets) = (MEMORY_END - 400, (0..200).map(|trip| trip % 100 * 4).collect::<Vec<u16>>());
    let words: Vec<u32> = (500..600).collect();
    let registers = [DATA, OUT, table, 0, 200];
    let mut guest =
        Guest::worker(body).with_memory(table, &words).with_memory(DATA, &offsets).with_m(0, &registers).run();
    assert_eq!(guest.memory::<u32>(OUT, 200), words.repeat(2));
    guest.assert_planned(Path::Planned, 400);
    for (trip, offset) in [(0, 400), (199, 400), (120, 65532), (60, 6)] {
        let good = std::mem::replace(&mut offsets[trip], offset);
        guest = guest.with_memory(DATA, &offsets).with_m(0, &registers);
        assert_eq!(guest.fault().kind.address(), Some(table + u32::from(offset)));
        assert_eq!(guest.context().m[1], OUT + 4 * trip as u32);
        offsets[trip] = good;
    }
}

/// With a weight of one for every input of unit 0, and a partial sum of zero, that unit adds up the inputs of four phases.
#[test]
fn fp8_matrix_steps_follow_the_weights_and_their_format() {
    let step = |phase| {
        format!("{{ ld64step $a0:1, $mzero, $m0+=, 1; f8v8hihov4amp $a4:5, $a0:1, $azeros, TAMP_F16V4_E4_P{phase} }}")
    };
    let body = format!(
        "{{ rpt 50, 4; fnop }}\n{}\n{{ st64step $a4:5, $mzero, $m1+=, 1; fnop }}\n{}\n{}\n{}\nexitz $mzero",
        step(0),
        step(1),
        step(2),
        step(3)
    );
    // 0x40 is one in both formats, and 0x48 is four in F152 and two in F143.
    let mut guest = Guest::worker(&body).with_memory(DATA, &[0x40u8; 1700]);
    for (format, byte, weight) in [(0, 0x40, 1.0), (0, 0x48, 4.0), (1, 0x48, 2.0), (0, 0x48, 4.0)] {
        guest.tile.shared.weights.words_mut()[..4].fill(u64::from_le_bytes([byte; 8]));
        guest.tile.shared.initial_fp.format = format;
        guest = guest.with_m(0, &[DATA, DATA + 0x8000]).run();
        assert_eq!(guest.memory::<half::f16>(DATA + 0x8000 + 8 * 40, 2), [32.0 * weight, 0.0].map(half::f16::from_f32));
    }
    guest.assert_planned(Path::Matrix, 4 * 200);
}
