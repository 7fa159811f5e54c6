//! How jobs and the command line drive the sanitizer, the profiler and the tracer.

use std::fs;

use serde_json::json;

use crate::support::{Folder, SCALE, SCALE_JOB, TOOLBOX, assert_mentions, line_of, parse};

/// `peek` reads 40 bytes past `data` on the tiles whose `delta` says so.
const OVER_READ: &str = r#"
sources = ["toolbox.S"]
tiles = 4
tensors.data = { dtype = "u32", values = [1] }
tensors.delta = { dtype = "u32", values = [0, 40, 0, 40], sharded = true }
vertex = [{ entry = "peek", kind = "worker", state = [{ ptr = "data" }, { ptr = "delta" }] }]
"#;

/// Loads from two tensors at once, so they must lie in different banks.
const DUAL_LOAD: &str = "\
.globl kernel
kernel:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  tapack $m2:3, $m0, $m1, $mzero
  ld2x64pace $a0:1, $a2:3, $m2:3+=, $mzero, 0
  exitz $mzero
";

const DUAL_LOAD_JOB: &str = r#"
sources = ["dual.S"]
tensors.a = { dtype = "f32", values = [1, 2] }
tensors.b = { dtype = "f32", values = [3, 4] }
vertex = [{ entry = "kernel", kind = "worker", state = [{ ptr = "a" }, { ptr = "b" }] }]
"#;

#[test]
fn a_clean_job_has_an_empty_list_of_findings() {
    let report = Folder::with_job(SCALE_JOB).json("sanitize job.toml --placements 10", 0);
    assert_eq!((&report["status"], &report["findings"]), (&json!("ok"), &json!([])));
}

#[test]
fn a_finding_appears_once_for_all_tiles_and_placements() {
    let found = parse(OVER_READ).unwrap().sanitize(3).unwrap();
    let [finding] = &found.findings[..] else { panic!("{found:?}") };
    assert_eq!((finding.kind.as_str(), finding.line), ("out-of-bounds-read", Some(line_of(TOOLBOX, "the peek"))));
    assert_eq!((finding.tile, finding.count, finding.placement, finding.tensor.as_deref()), (1, 2, None, Some("data")));
    assert_eq!(found.steps, 4 * 5);
}

#[test]
fn the_job_can_accept_a_finding() {
    let line = line_of(TOOLBOX, "the peek");
    let allow = |line| format!("allow = [{{ kind = 'out-of-bounds-read', file = 'toolbox.S', line = {line} }}]");
    for (setting, is_clean) in
        [("over_read = 40".into(), true), ("over_read = 36".into(), false), (allow(line), true), (allow(1), false)]
    {
        let found = parse(&format!("{OVER_READ}[sanitize]\n{setting}")).unwrap().sanitize(0).unwrap();
        assert_eq!(found.is_clean(), is_clean, "{setting}: {found:?}");
    }
    assert!(parse(OVER_READ).unwrap().allow_over_read(40).sanitize(0).unwrap().is_clean());
}

#[test]
fn placements_expose_a_conflict_that_lucky_addresses_hide() {
    let folder = Folder::with_job(DUAL_LOAD_JOB);
    folder.write("dual.S", DUAL_LOAD).write("apart.toml", format!("apart = [['a', 'b']]{DUAL_LOAD_JOB}"));
    folder.ipujit("sanitize job.toml", 0);
    folder.ipujit("sanitize apart.toml --placements 50", 0);

    let report = folder.json("sanitize job.toml --placements 20", 1);
    assert_eq!((&report["status"], &report["findings"][0]["kind"]), (&json!("findings"), &json!("memory-conflict")));
    let again = format!("--placement {}", report["findings"][0]["placement"]);
    assert_mentions(folder.ipujit(&format!("sanitize job.toml {again}"), 1).stderr, &["dual.S:6", &again]);
}

#[test]
fn profile_prints_or_saves() {
    let folder = Folder::with_job(SCALE_JOB);
    assert_mentions(folder.ipujit("profile job.toml", 0).stdout, &["f32mul"]);
    let report = folder.json("profile job.toml --html page.html", 0);
    assert_eq!(report["cycles"], folder.json("run job.toml", 0)["cycles"]);
    assert!(report["profile"].is_object());
    assert_mentions(fs::read_to_string(folder.path("page.html")).unwrap(), &["<html", "f32mul"]);
}

#[test]
fn trace_obeys_its_filters() {
    let folder = Folder::with_job(SCALE_JOB);
    let products =
        |filters: &str| folder.ipujit(&format!("trace job.toml {filters}"), 0).stdout.matches("f32mul").count();
    let line = line_of(SCALE, "f32mul");
    assert_eq!([products(""), products("--worker 1,2,5"), products("--supervisor")], [3, 2, 0]);
    assert_eq!([products(&format!("--line {line}")), products(&format!("--line scale.S:1-{}", line - 1))], [3, 0]);
    assert_eq!([products("--steps -59"), products("--steps 55-60")], [0, 1]);
}

#[test]
fn lines_that_name_nothing_are_errors() {
    let folder = Folder::with_job(SCALE_JOB);
    let line = line_of(SCALE, "f32mul");
    assert_mentions(folder.ipujit(&format!("trace job.toml --line ./scale.S:{line}"), 0).stdout, &["f32mul"]);
    assert_mentions(folder.ipujit("trace job.toml --line scal.S:3", 2).stderr, &["`scal.S`", "`scale.S`"]);
    assert_mentions(folder.ipujit("trace job.toml --line 900-910", 2).stderr, &["no instruction on lines 900 to 910"]);
    let stale = format!("{SCALE_JOB}[sanitize]\nallow = [{{ kind = 'race', file = 'old.S', line = 1 }}]");
    assert_mentions(parse(&stale).unwrap_err(), &["unknown source `old.S`", "job.toml"]);
}

#[test]
fn profile_and_trace_check_what_their_tile_expects() {
    let sharded = "tiles = 2\n".to_owned()
        + &SCALE_JOB.replace("expect = [0.5, 1, 1.5]", "expect = [0.5, 1, 1.5, 0.5, 1, 9]\nsharded = true");
    let folder = Folder::with_job(&sharded);
    for command in ["profile", "trace"] {
        folder.ipujit(&format!("{command} job.toml"), 0);
        assert_mentions(folder.ipujit(&format!("{command} job.toml --tile 1"), 1).stderr, &["y[5] is 1.5, not 9"]);
    }
    assert_eq!(folder.json("profile job.toml --tile 1 --html page.html", 1)["status"], "mismatch");
    assert!(folder.path("page.html").exists());
}

#[test]
fn an_over_read_that_fills_memory_is_named_as_the_cause() {
    let job = parse(SCALE_JOB).unwrap().allow_over_read(600_000);
    assert_mentions(job.sanitize(0).unwrap_err(), &["`over_read`", "600000"]);
}
