//! Fused trips and hoisted checks, where each must give way.

use half::f16;
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::guess::NAN_F32;

/// Multiplies `$m2` pairs from `$m0` by `$a4` into `$m1`. `$m3` is the stride of both, in pairs.
const SCALE: &str = "
    { rpt $m2, 2; fnop }
    { ld64step $a0:1, $mzero, $m0+=, $m3; fnop }
    { nop; f32v2mul $a2:3, $a4:B, $a0:1 }
    { st64step $a2:3, $mzero, $m1+=, $m3; fnop }
    exitz $mzero";

#[test]
fn a_load_sees_earlier_stores_at_every_distance() {
    let mut guest = Guest::worker(SCALE).with_a(4, &[2f32]);
    for (stride, distance) in [1, -1, 2, 0].into_iter().flat_map(|stride| (-10..=10).map(move |gap| (stride, gap))) {
        let mut pairs: Vec<[f32; 2]> = (0..200).map(|i| [i as f32, -0.5 * i as f32]).collect();
        let (from, trips) = (100, 30);
        let address = |pair: i32| DATA + 8 * pair as u32;
        let registers = [address(from), address(from + distance), trips, stride as u32];
        guest = guest.with_memory(DATA, &pairs).with_m(0, &registers).run();
        for at in (0..trips as i32).map(|trip| from + trip * stride) {
            pairs[(at + distance) as usize] = pairs[at as usize].map(|x| 2.0 * x);
        }
        assert_eq!(guest.memory::<[f32; 2]>(DATA, 200), pairs, "stride {stride}, distance {distance}");
    }
}

#[test]
fn a_nan_is_made_canonical_on_any_trip() {
    let mut guest = Guest::worker(SCALE).with_a(4, &[2f32]);
    for lane in 0..40 {
        let (mut input, mut expected) = ([1.5f32.to_bits(); 40], [3f32.to_bits(); 40]);
        (input[lane], expected[lane]) = (0xffc0_1234, NAN_F32);
        guest = guest.with_memory(DATA, &input).with_m(0, &[DATA, DATA + 400, 20, 1]).run();
        assert_eq!(guest.memory::<u32>(DATA + 400, 40), expected);
    }
}

#[test]
fn an_overflow_that_is_scaled_back_into_range_has_still_saturated() {
    let body = "
        { rpt $m2, 2; fnop }
        { ld64step $a0:1, $mzero, $m0+=, 1; fnop }
        { nop; f16v4add $a0:1, $a0:1, $a0:1 }
        { st64step $a2:3, $mzero, $m1+=, 1; f16v4mul $a2:3, $a4:BL, $a0:1 }
        exitz $mzero";
    let mut guest = Guest::worker(body).with_a(4, &[f16::from_f32(0.25); 2]);
    for lane in 0..76 {
        let (mut input, mut expected) = ([f16::from_f32(8.0); 80], [f16::from_f32(4.0); 76]);
        (input[lane], expected[lane]) = (f16::from_f32(-60000.0), f16::from_f32(-65504.0 / 4.0));
        guest = guest.with_memory(DATA, &input).with_m(0, &[DATA, DATA + 400, 20]).run();
        assert_eq!(guest.memory::<f16>(DATA + 408, 76), expected);
    }
}

#[test]
fn a_stream_that_leaves_memory_faults_on_its_own_trip() {
    let mut guest = Guest::worker(SCALE).with_a(4, &[2f32]).with_memory(DATA, &[1f32; 100]);
    guest = guest.with_m(0, &[DATA, MEMORY_END - 8 * 21, 50, 1]);
    assert_eq!(guest.fault().kind.address(), Some(MEMORY_END));
    assert_eq!(guest.context().m[0], DATA + 8 * 22);
    assert_eq!(guest.memory::<f32>(MEMORY_END - 8 * 21, 42), [2.0; 42]);
}

#[test]
fn the_body_of_a_count_down_sees_its_counter_fall() {
    let mut guest = Guest::worker("1: add $m1, $m1, $m0\nbrnzdec $m0, 1b\nexitz $mzero");
    // The last spans several turns.
    for count in (0..20).chain([3_000_000]) {
        guest = guest.with_m(0, &[count, 0]).run();
        assert_eq!(guest.context().m[..2], [0, (u64::from(count) * u64::from(count + 1) / 2) as u32]);
    }
}

#[test]
fn a_gather_sees_what_the_loop_has_stored_in_its_table() {
    // Each trip appends the word that the delta names, and the table is followed at once by the output.
    let body = "
        { ldz16step $m3, $mzero, $m0+=, 1; fnop }
        { rpt $m4, 1; fnop }
        { ldd16a32 $a0, $m0++, $m2, $m3@; fnop }
        { st32step $a0, $mzero, $m1+=, 1; fnop }
        exitz $mzero";
    let mut guest = Guest::worker(body);
    for first_recent in 0..30 {
        let picks = (0..30).map(|trip| if trip < first_recent { trip % 4 } else { trip + 3 });
        let mut words: Vec<u32> = vec![11, 22, 33, 44];
        guest = guest.with_memory(DATA, &[0u32; 34]).with_memory(DATA, &words);
        picks.clone().for_each(|pick| words.push(words[pick]));
        let deltas: Vec<u16> = picks.map(|pick| 4 * pick as u16).collect();
        guest = guest.with_memory(DATA + 400, &deltas).with_m(0, &[DATA + 400, DATA + 16, DATA, 0, 30]).run();
        assert_eq!(guest.memory::<u32>(DATA, 34), words);
    }
}

#[test]
fn a_load_sees_a_store_from_earlier_in_its_own_trip() {
    let body = "
        { rpt $m2, 1; fnop }
        { st32step $a0, $mzero, $m0+=, 1; f32add $a0, $a0, $a2 }
        { ld32step $a1, $mzero, $m1+=, 1; f32add $a3, $a3, $a1 }
        exitz $mzero";
    let guest = Guest::worker(body).with_a(0, &[1f32, 0.0, 1.0]).with_m(0, &[DATA, DATA, 40]).run();
    // The sum lags the load by one trip.
    assert_eq!(guest.a::<f32>(1, 3), [40.0, 1.0, 39.0 * 40.0 / 2.0]);
}

#[test]
fn each_access_of_a_trip_must_be_aligned_and_in_memory() {
    let body = "
        { rpt $m2, 1; fnop }
        { ld64 $a0:1, $m0, $mzero, 0; fnop }
        { ld64step $a2:3, $m1, $m0+=, -1; fnop }
        exitz $mzero";
    let mut guest = Guest::worker(body);
    let cases = [
        (DATA, 4, DATA + 4),
        (MEMORY_BASE + 80, 0, MEMORY_BASE - 8),
        (DATA, MEMORY_END - DATA, MEMORY_END),
        (DATA, (MEMORY_BASE + 16).wrapping_sub(DATA), MEMORY_BASE - 8),
    ];
    for (start, distance, bad_address) in cases {
        guest = guest.with_m(0, &[start, distance, 20]);
        assert_eq!(guest.fault().kind.address(), Some(bad_address));
    }
}

#[test]
fn a_matrix_step_takes_partials_that_an_earlier_step_of_its_batch_stored() {
    // With zero weights and one engine, partials come out two steps after they went in.
    let step =
        "{ ldst64pace $a2:3, $a4:5, $m0:1+=, $mzero, 0; f16v4sisoamp $a4:5, $azeros, $a2:3, TAMP_F16V4_E1_P0 }\n";
    let mut guest = Guest::worker(&format!("tapack $m0:1, $m2, $mzero, $m3\n{}exitz $mzero", step.repeat(24)));
    for lead in 1..12 {
        let mut pairs: Vec<[f32; 2]> = (1..=40).map(|i| [i as f32, -i as f32]).collect();
        guest.tile.contexts[0] = Guest::worker("exitz $mzero").tile.contexts[0].clone();
        guest = guest.with_memory(DATA, &pairs).with_m(2, &[DATA, DATA + 8 * lead as u32]).run();
        // One more step passes in the register that is loaded, and one in the register that is stored.
        let mut in_flight = std::collections::VecDeque::from([[0.0; 2]; 4]);
        for at in 0..24 {
            in_flight.push_back(pairs[at]);
            pairs[at + lead] = in_flight.pop_front().unwrap();
        }
        assert_eq!(guest.memory::<[f32; 2]>(DATA, 40), pairs, "lead {lead}");
    }
}
