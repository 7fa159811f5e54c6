//! Profiles of kernels whose cycles can be counted by hand. A worker's bundle takes six.

use ipujit_inspect::{NamedRegion, Profile};

use crate::case::{Case, X, Y};

/// Three trips of an outer loop, each with four trips of a `rpt` of two bundles.
const NESTED: &str = "setzi $m3, 2
    1: mov $m4, $m0
       mov $m5, $m1
       rpt 4, 1
       { ld64step $a0:1, $mzero, $m4+=, 1
         f32oox $a2, $azero }
       { st32step $a0, $mzero, $m5+=, 1; fnop }
       brnzdec $m3, 1b";

/// The executions and cycles of a line.
fn figures(profile: &Profile, line: u32) -> (u64, u64) {
    let line = profile.lines.iter().find(|each| each.line == line).expect("the line has code");
    (line.executions, line.cycles)
}

#[test]
fn lines_add_up_to_the_run() {
    let case = Case::worker(NESTED);
    let lines = ["rpt", "ld64step", "f32oox", "st32step"].map(|text| case.line_of(text));
    let profile = case.profile();
    // The reciprocal holds its bundle for three turns.
    assert_eq!(lines.map(|line| figures(&profile, line)), [(3, 18), (12, 12 * 18), (12, 0), (12, 72)]);
    let steps = 3 + 3 * (4 + 4 * 2) + 1;
    assert_eq!((profile.steps, profile.cycles), (steps, 6 * (steps + 12 * 2)));
    assert_eq!(profile.lines.iter().map(|line| line.cycles).sum::<u64>(), profile.cycles);
}

#[test]
fn loops_give_trips_lanes_and_bytes() {
    let profile = Case::worker(NESTED).profile();
    let [outer, inner] = &profile.loops[..] else { panic!("{:?}", profile.loops) };
    assert_eq!((outer.kind, outer.depth, outer.runs, outer.trips), ("brnzdec", 0, 1, 3));
    assert_eq!((inner.kind, inner.depth, inner.runs, inner.trips), ("rpt", 1, 3, 12));
    assert_eq!((inner.cycles_per_trip, inner.main_lane_use, inner.aux_lane_use), (24.0, 1.0, 0.5));
    assert_eq!((outer.cycles_per_trip, outer.aux_lane_use), (24.0 + 4.0 * 24.0, 4.0 / 12.0));
    assert_eq!((inner.traffic.loaded, inner.traffic.stored), (12 * 8, 12 * 4));
    assert_eq!(outer.traffic, inner.traffic);
}

#[test]
fn entering_a_loop_at_its_test_is_no_trip() {
    let profile = Case::worker("setzi $m3, 5\n bri 2f\n1: ld32 $m4, $m0, 0\n2: brnzdec $m3, 1b").profile();
    assert_eq!((profile.loops[0].runs, profile.loops[0].trips), (1, 5));
}

#[test]
fn traffic_is_counted_for_each_region_and_bank() {
    let profile = Case::worker(&format!("{NESTED}\n ld128 $a0:3, $m1, 0")).profile();
    let region = |name| profile.regions.iter().find(|each| each.region.name == name).unwrap().traffic;
    assert_eq!((region("x").loaded, region("y").loaded, region("y").stored), (96, 16, 48));
    let bank = |address| profile.banks.iter().find(|bank| bank.address == address).unwrap().traffic;
    assert_eq!([X, Y, Y + 8].map(|at| (bank(at).loaded, bank(at).stored)), [(96, 0), (8, 24), (8, 24)]);
}

#[test]
fn balance_compares_the_mean_worker_with_the_busiest() {
    // Worker n runs 10n trips beside its seven other steps.
    let profile = Case::multi("mul $m2, $m2, 10\n rpt $m2, 0\n { nop; fnop }").profile();
    let steps: Vec<_> = profile.contexts.iter().map(|context| context.steps).collect();
    assert_eq!(steps, [7, 17, 27, 37, 47, 57, 0]);
    assert_eq!((profile.balance, profile.cycles), (32.0 / 57.0, 6 * 57));
}

#[test]
fn the_supervisor_is_not_charged_for_the_slots_that_workers_hold() {
    let profile = |trips: u32| {
        let case = Case::supervisor(&format!(
            "setzi $m1, work\n runall $m1, $m0, 0\n add $m2, $mzero, 1\n sync 2\n br $lr
             .worker\n work: setzi $m0, {trips}\n1: brnzdec $m0, 1b\n exitz $mzero"
        ));
        let line = case.line_of("add");
        let profile = case.profile();
        assert_eq!(figures(&profile, line), (1, 1));
        profile
    };
    let (short, long) = (profile(0), profile(100));
    assert_eq!(long.cycles - short.cycles, 600);
    assert_eq!((long.contexts[5].cycles, long.contexts[6]), (6 * 103, short.contexts[6]));
}

#[test]
fn lines_never_run_leave_out_other_entries() {
    let case = Case::worker("brnz $m0, 1f\n setzi $m5, 1\n setzi $m6, 1\n1: exitz $mzero\n.globl other\n other: nop");
    let first = case.line_of("$m5");
    let profile = case.profile();
    let never: Vec<_> = profile.lines.iter().filter(|line| line.never_run).map(|line| line.line).collect();
    assert_eq!(never, [first, first + 1]);
    assert!(profile.to_string().contains(&format!("never run in test.S: {first}-{}\n", first + 1)), "{profile}");
}

#[test]
fn a_macro_is_counted_on_its_own_lines_and_at_each_invocation() {
    let case = Case::worker(".macro BUMP\n add $m0, $m0, 1\n add $m1, $m1, 1\n.endm\n BUMP // one\n BUMP");
    let (inside, call) = (case.line_of("add $m0"), case.line_of("// one"));
    let profile = case.profile();
    assert_eq!((figures(&profile, inside), figures(&profile, call)), ((2, 12), (0, 0)));
    assert_eq!(profile.lines.iter().find(|line| line.line == call).unwrap().macro_cycles, 12);
}

#[test]
fn users_text_stays_text() {
    let case = Case::worker(&format!("{NESTED} // <script>a & b</script>\x1b[2J"));
    let profile = case.y(NamedRegion::tensor("\"><img>", Y, 4, &[8])).profile();
    let page = profile.html("</title><b id=x>");
    assert!(page.contains("&lt;script&gt;a &amp; b&lt;"), "{page}");
    for markup in ["<script", "<img", "<b id", "\"\"", "\x1b", "src=", "http"] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert!(profile.to_string().contains("<script>a & b</script>\u{fffd}[2J"));
}

#[test]
fn every_tag_of_the_page_is_closed_before_the_next() {
    let page = Case::multi(&format!("{NESTED}\n brnz $m0, 3f\n setzi $m5, 1\n3:")).profile().html("job");
    let body = page.split_once("</style>").unwrap().1;
    for tag in body.split('<').skip(1) {
        assert_eq!(tag.matches('>').count(), 1, "<{tag}");
    }
}

#[test]
fn the_page_does_not_grow_with_the_run() {
    let page = |trips: u32| {
        let body = format!("setzi $m3, {trips}\n1: setzi $m4, 2\n2: brnzdec $m4, 2b\n brnzdec $m3, 1b");
        Case::worker(&body).profile().html("job").len()
    };
    assert!(page(50_000) < 2 * page(500));
}

#[test]
fn a_hot_loop_says_what_limits_it() {
    for (body, limit) in [
        ("f32ln $a0, $a0", "slow instructions: stalls take 30 of 42 cycles a trip, most of them at test.S:10"),
        ("f32add $a0, $a0, $a0\n f32add $a1, $a1, $a1", "empty lanes: its 3 bundles a trip could be paired into 2"),
        (
            "{ ld32 $a1, $m0, 0; f32add $a0, $a0, $a0 }",
            "the main lane: of its 2 instructions a trip, loads and stores are 1",
        ),
    ] {
        let profile =
            Case::worker(&format!("setzi $m2, 99\n1: {body}\n brnzdec $m2, 1b\n setzi $m2, 1\n2: brnzdec $m2, 2b"))
                .profile();
        assert_eq!(profile.loops.iter().map(|each| each.limit.as_deref()).collect::<Vec<_>>(), [Some(limit), None]);
    }
}
