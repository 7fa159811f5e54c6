//! The sanitizer, the profiler and the trace on whole programs.

use ipujit::{Buffer, DType, Field, Job, Machine, Slice, Step, Tensor, TraceFilter, Vertex};

use crate::steps::words;
use crate::support::{Folder, TOOLBOX, assert_mentions, line_of, program};

fn findings(job: &Job) -> Vec<(String, usize, String)> {
    let found = job.sanitize(0).unwrap();
    assert!(found.error.is_none(), "{found:?}");
    found.findings.iter().map(|each| (each.kind.clone(), each.tile, each.to_string())).collect()
}

#[track_caller]
fn assert_finds(job: &Job, kind: &str, tile: usize, parts: &[&str]) {
    let found = findings(job);
    assert_eq!(
        found.iter().map(|(kind, tile, _)| (kind.as_str(), *tile)).collect::<Vec<_>>(),
        [(kind, tile)],
        "{found:?}"
    );
    assert_mentions(&found[0].2, parts);
}

/// `blank` is undefined and `zeros` is not. `peek` uses the word at `delta` as an address.
fn three_tiles() -> Job {
    let blank = || Buffer::blank(DType::U8, &[3, 4]).sharded();
    let job = Job::new(&program(TOOLBOX)).tiles(3).tensor("blank", blank()).tensor("delta", blank());
    job.tensor("zeros", Buffer::new(Tensor::from_slice(&[0u8; 4])))
}

fn peek() -> Vertex {
    Vertex::worker("peek", [Field::ptr("zeros"), Field::ptr("delta")])
}

#[test]
fn copies_carry_undefined_data_byte_by_byte() {
    let (define, spoil) = (Step::copy([("zeros", "delta")]), Step::copy([("blank[0, 1]", "delta[2, 3]")]));
    assert_eq!(findings(&three_tiles().step(define.clone()).vertex(peek())), []);
    let spoiled = three_tiles().step(define.clone()).step(spoil);
    assert_finds(&spoiled.clone().vertex(peek()), "undefined-value", 2, &["`delta[0, 3]`", "from `blank` on tile 0"]);
    assert_finds(
        &spoiled.clone().step(Step::copy([("delta[2]", "delta[1]")])).vertex(peek()),
        "undefined-value",
        1,
        &["from `delta` on tile 2"],
    );
    assert_eq!(findings(&spoiled.step(Step::copy([("zeros[0]", "delta[2, 3]")])).vertex(peek())), []);
}

#[test]
fn undefined_results_and_conditions_are_found_with_no_vertex_to_blame() {
    let out = Buffer::expecting(Tensor::from_slice(&[0u8; 4])).on_tiles([1]);
    let job = three_tiles().tensor("out", out).step(Step::copy([("blank[2]", "out")]));
    assert_finds(&job, "undefined-value", 1, &["`out`", "from `blank` on tile 2"]);
    assert_finds(
        &job.vertex(Vertex::worker("idle", [])),
        "undefined-value",
        1,
        &["`out[0]`", "from `blank` on tile 2"],
    );
    let skipped = Job::new(&program(TOOLBOX)).tiles(2).tensor("out", Buffer::expecting(Tensor::from_slice(&[0u32])));
    let clear = Vertex::worker("copy", [Field::ptr("zero"), Field::span("out")]).on_tiles([0]);
    assert_finds(
        &skipped.tensor("zero", words([0])).vertex(clear),
        "undefined-value",
        1,
        &["nothing has written `out[0]`"],
    );
    let branch = |condition| three_tiles().step(Step::repeat(2, [Step::branch(condition, [], [])]));
    assert_finds(&branch("blank[2, 0]"), "undefined-value", 2, &["the step `blank[2, 0]` depends on undefined data"]);
    assert_eq!(findings(&branch("zeros[0]")), []);
}

#[test]
fn vertices_of_one_compute_set_may_not_write_the_same_word() {
    let write = |offset| Vertex::worker("copy", [Field::ptr("x"), Field::span(Slice::new("y", offset).count(1))]);
    let job = Job::new(&program(TOOLBOX)).tensor("x", words([0])).tensor("y", words([0; 8]));
    let set = |offsets: &[usize]| job.clone().step(Step::execute(offsets.iter().copied().map(write)));
    let place = format!("kernel.S:{}", line_of(TOOLBOX, "st32step"));
    // They store equal values, and the seventh runs after the first on the same worker.
    for offsets in [&[3, 3][..], &[3, 0, 1, 2, 4, 5, 3]] {
        assert_finds(&set(offsets), "race", 0, &["two vertices of one compute set", "`y[3]`", &place]);
    }
    assert_eq!(findings(&set(&[0, 1, 2, 3, 4, 5, 6, 7]).step(Step::execute([write(1), write(0)]))), []);
}

#[test]
fn a_race_is_found_though_only_another_tile_uses_its_result() {
    let copy = |from, to| Vertex::worker("copy", [Field::ptr(from), Field::span(to)]).on_tiles([0]);
    let job = Job::new(&program(TOOLBOX)).tiles(2).tensor("new", words([5])).tensor("shared", words([4]));
    let job = job.tensor("seen", words([0]).on_tiles([0])).tensor("out", words([0]).on_tiles([1]));
    let job =
        job.step(Step::execute([copy("shared", "seen"), copy("new", "shared")])).step(Step::copy([("seen", "out")]));
    assert_finds(&job, "race", 0, &["racing load"]);
}

#[test]
fn a_fault_on_one_tile_does_not_make_the_others_results_look_unwritten() {
    let job = three_tiles()
        .tensor("out", Buffer::expecting(Tensor::from_slice(&[0u8; 4])))
        .vertex(Vertex::worker("idle", []));
    let job = job
        .vertex(Vertex::worker("increment", [Field::value(0u32)]).on_tiles([2]))
        .step(Step::copy([("zeros", "out")]));
    let found = job.sanitize(0).unwrap();
    assert!(found.findings.is_empty() && found.error.is_some(), "{found:?}");
}

#[test]
fn a_replay_covers_later_launches_and_the_hosts_writes() {
    assert_mentions(three_tiles().run().unwrap().replay().unwrap_err(), &["not recording"]);
    let mut machine = Machine::new(three_tiles().recording().step(Step::copy([("zeros", "delta[0]")]))).unwrap();
    machine.run().unwrap();
    machine.write_tile(2, "delta", &Tensor::from_slice(&[0u8; 4])).unwrap();
    machine.launch(&peek().on_tiles([0, 2])).unwrap();
    assert_eq!(findings(&machine.replay().unwrap()), []);
    machine.launch(&peek()).unwrap();
    assert_finds(&machine.replay().unwrap(), "undefined-value", 1, &["`delta[0, 0]`"]);
    assert_eq!(machine.replay().unwrap().run().unwrap().cycles(), machine.cycles());
}

#[test]
fn a_trace_sees_what_other_tiles_sent() {
    let job = Job::new(&program(TOOLBOX)).tiles(2).tensor("n", words([1233, 0]).sharded());
    let bump = Vertex::worker("increment", [Field::ptr("n")]);
    let job = job.vertex(bump.clone().on_tiles([0])).step(Step::copy([("n[0]", "n[1]")])).vertex(bump);
    let mut text = Vec::new();
    job.trace(1, TraceFilter::default(), &mut text).unwrap();
    assert_mentions(String::from_utf8(text).unwrap(), &["1235"]);
}

#[test]
fn a_profile_gives_time_by_step_and_by_tile() {
    let folder = Folder::with_job(
        r#"sources = ["toolbox.S"]
tiles = 3
tensors.x = { dtype = "u32", shape = [40], fill = 1, sharded = [10, 30, 0] }
[[step]]
repeat = 2
steps = [
  { name = "<b>move", copy = [{ from = "x[:5]", to = "x[10:15]" }] },
  { execute = [{ entry = "copy", kind = "worker", state = [{ ptr = "x" }, { span = "x" }] }] },
]
"#,
    );
    let chip = &folder.json("profile job.toml", 0)["profile"]["chip"];
    // Three bundles for each word, and six besides.
    let (compute, exchange) = ([10, 30, 0].map(|words| 2 * 6 * (3 * words + 6)), 2 * (133 + 64 + 5));
    assert_eq!(chip["steps"][1]["tile_cycles"], serde_json::json!(compute));
    assert_eq!(
        [&chip["compute_cycles"], &chip["exchange_cycles"], &chip["steps"][0]["bytes"]],
        [compute[1], exchange, 40]
    );
    assert_eq!(chip["cycles"], folder.json("run job.toml", 0)["cycles"]);
    assert_eq!(chip["tile_bytes"][1].as_u64(), chip["tile_bytes"][2].as_u64().map(|bytes| bytes + 120));
    assert_mentions(folder.ipujit("profile job.toml", 0).stdout, &["execute copy", "the fullest is tile 1"]);
    folder.ipujit("profile job.toml --html page.html", 0);
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    assert_mentions(&page, &[&format!("tile 1: {} cycles", compute[1]), "&lt;b&gt;move", "Hottest loop"]);
    assert!(!page.contains("<b>move"));
}

/// Tile 1 ends with `got`, and is expected to hold 7.
fn expecting_seven(got: u32) -> Job {
    let x = words([0, 0]).sharded().expect(Tensor::from_slice(&[0u32, 7]));
    let job = Job::new(&program(TOOLBOX)).tiles(2).tensor("x", x).tensor("from", words([got, 9]));
    job.step(Step::copy([("from[0]", "x[1]")]))
}

#[test]
fn a_profile_or_trace_of_a_program_with_copies_checks_every_tile() {
    assert!(expecting_seven(7).profile(0).unwrap().error.is_none());
    assert_mentions(expecting_seven(8).profile(0).unwrap().error.unwrap(), &["x[1]"]);
    assert_mentions(expecting_seven(8).trace(0, TraceFilter::default(), Vec::new()).unwrap_err(), &["x[1]"]);
}

#[test]
fn a_replay_expects_only_what_one_run_gives() {
    let mut machine = Machine::new(expecting_seven(8).recording()).unwrap();
    machine.run().unwrap();
    assert!(machine.replay().unwrap().sanitize(0).unwrap().error.is_some());
    machine.perform(&Step::copy([("from[1]", "x[1]")])).unwrap();
    assert_eq!(findings(&machine.replay().unwrap()), []);
}
