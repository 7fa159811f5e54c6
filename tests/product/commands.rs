//! The command line: reports, exit statuses and output files.

use std::fs;
use std::process::Stdio;

use ipujit::Tensor;
use serde_json::{Value, json};

use crate::support::{Folder, SCALE, SCALE_JOB, assert_mentions, line_of};

/// Six workers with 10 steps each outside the loop, and 6 for each of three elements.
const STEPS: u64 = 6 * 10 + 3 * 6;

fn faulting_job() -> String {
    SCALE_JOB.replace("{ ptr = \"y\" }", "{ u32 = 0 }")
}

#[test]
fn run_reports_and_saves_on_every_engine() {
    let folder = Folder::with_job(SCALE_JOB);
    for engine in ["interp", "jit", "auto"] {
        let report = folder.json(&format!("run job.toml --engine {engine} --repeat 3 --out new/{engine}"), 0);
        assert_eq!(
            [&report["status"], &report["engine"], &report["steps"]],
            [&json!("ok"), &json!(engine), &json!(3 * STEPS)]
        );
        assert!(report["cycles"].as_u64().unwrap() >= 3 * 16 * 6);
        assert_eq!(folder.names_in(&format!("new/{engine}")), ["x.npy", "y.npy"]);
        let saved = fs::File::open(folder.path(&format!("new/{engine}/y.npy"))).unwrap();
        assert_eq!(Tensor::from_npy(saved, None).unwrap(), Tensor::from_slice(&[0.5f32, 1.0, 1.5]));
    }
    assert_eq!(folder.json("run job.toml", 0)["engine"], "auto");
}

#[test]
fn a_fault_exits_with_1_from_every_command() {
    let folder = Folder::with_job(&faulting_job());
    for command in ["run", "verify", "bench", "sanitize", "profile"] {
        let report = folder.json(&format!("{command} job.toml"), 1);
        let fault = ["kind", "file", "line", "worker", "address"].map(|key| &report["fault"][key]);
        assert_eq!(
            json!([report["status"], fault]),
            json!(["fault", ["invalid-address", "scale.S", line_of(SCALE, "st32"), 0, 0]])
        );
    }
    let stderr = folder.ipujit("trace job.toml", 1).stderr;
    assert_mentions(&stderr, &["error[invalid-address]", "st32 $a1, $m2, $m3", "near 0", "`$sp`"]);
    assert!(!stderr.contains('\x1b'), "colour is only for terminals");
    assert_eq!(Folder::with_job(SCALE_JOB).json("run job.toml --max-steps 7", 1)["fault"]["kind"], "step-limit");
}

#[test]
fn a_mismatch_exits_with_1_and_saves_the_evidence() {
    let folder = Folder::with_job(&SCALE_JOB.replace("1.5]", "7]"));
    for command in ["run --out out", "verify", "bench", "sanitize"] {
        let report = folder.json(&format!("{command} job.toml"), 1);
        let facts = ["tensor", "element", "actual", "expected", "count"].map(|key| &report["mismatch"][key]);
        assert_eq!(json!([report["status"], facts]), json!(["mismatch", ["y", 2, 1.5, 7.0, 1]]));
    }
    assert_mentions(folder.ipujit("verify job.toml", 1).stdout, &["mismatch: ", "the engines agree"]);
    folder.write("nan.toml", SCALE_JOB.replace("1.5]", "nan]"));
    assert_eq!(folder.json("run nan.toml", 1)["mismatch"]["expected"], "NaN");
    assert_eq!(folder.names_in("out"), ["x.npy", "y.npy"]);
}

#[test]
fn failures_leave_earlier_output_alone() {
    let folder = Folder::with_job(SCALE_JOB);
    folder
        .write("out/x.npy", "earlier")
        .write("faults.toml", faulting_job())
        .write("bad.toml", SCALE_JOB.replace("kind", "knd"));
    folder.ipujit("run faults.toml --out out", 1);
    folder.ipujit("profile faults.toml --html out/x.npy", 1);
    assert_eq!(folder.ipujit("run bad.toml --out out --json", 2).stdout, "");
    folder.ipujit("run job.toml --out out --print z", 2);
    assert_eq!(folder.names_in("out"), ["x.npy"]);

    fs::create_dir(folder.path("out/y.npy")).unwrap();
    assert_mentions(folder.ipujit("run job.toml --out out", 2).stderr, &["cannot write", "y.npy"]);
    assert_eq!(folder.names_in("out"), ["x.npy", "y.npy"]);
    assert_eq!(fs::read_to_string(folder.path("out/x.npy")).unwrap(), "earlier");
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::with_job(SCALE_JOB);
    folder.write("local.S", "local: nop").write("typo.toml", SCALE_JOB.replace("\"scale\"", "\"scael\""));
    let cases = [
        ("run job.toml --print z", "the tensors are: x, y"),
        ("check typo.toml", "did you mean `scale`?"),
        ("dump local.S", "no entry to print"),
        ("dump -L . --entry nope", "the library was searched"),
        ("dump scale.S --stage pp --entry nope", "unknown entry"),
        ("dump job.toml --stage pp", "needs the sources"),
        ("", "Usage"),
        ("run job.toml --engine fast", "possible values: auto, jit, interp"),
        ("run job.toml --repeat 0", "--repeat"),
        ("run job.toml --out job.toml", "cannot write to `job.toml`"),
        ("profile job.toml --tile 1", "no tile 1"),
        ("profile job.toml --html absent/page.html", "cannot write"),
        ("trace job.toml --steps 9-3", "ends before it starts"),
        ("dump scale.S --entry scal", "did you mean `scale`?"),
        ("dump scale.S --stage host --format dot", "only the `ir` stage"),
        ("dump scale.S --stage pp --format json", "only be printed as text"),
        ("check absent.S", "absent.S"),
    ];
    for (arguments, cause) in cases {
        assert_mentions(folder.ipujit(arguments, 2).stderr, &[cause]);
    }
}

#[test]
fn verify_and_bench_report_the_same_work() {
    let folder = Folder::with_job(SCALE_JOB);
    let report = folder.json("verify job.toml", 0);
    assert_eq!((&report["steps"], &report["engines_agree"]), (&json!(STEPS), &json!(true)));
    let report = folder.json("bench job.toml --engine interp,jit", 0);
    let seconds = |engine: &str, what: &str| report["seconds"][engine][what].as_f64().unwrap();
    assert_eq!((&report["steps"], seconds("interp", "compile")), (&json!(STEPS), 0.0));
    assert_eq!(report["compile_failures"], 0);
    assert!(seconds("jit", "compile") > 0.0 && seconds("jit", "steady") > 0.0);
}

#[test]
fn check_goes_through_a_folder_and_reports_every_bad_source() {
    let folder = Folder::with_job("");
    assert_eq!(folder.ipujit("check . --compile", 0).stdout, "ok: 2 sources, 6 entry points, all compiled\n");
    assert_mentions(folder.ipujit("check scale.S --list", 0).stdout, &["scale.S: scale\n"]);

    folder
        .write("more/a.S", ".globl a\na:\n  bri elsewhere\n")
        .write("more/b.S", "b:\n  ad $m0, $m0, 1\n")
        .write("more/c.S", "#error no\n");
    let finished = folder.ipujit("check more", 2);
    assert_eq!(finished.stdout, "failed: 2 of 3 sources\n");
    assert_mentions(finished.stderr, &["b.S:2", "c.S:1"]);
    let sources = &folder.json("check more", 2)["sources"];
    assert_eq!((&sources[0]["entries"], &sources[1]["error"]["line"]), (&json!(["a"]), &json!(2)));
}

#[test]
fn dump_prints_every_stage() {
    let folder = Folder::with_job("");
    let dump = |options: &str| folder.ipujit(&format!("dump scale.S {options}"), 0).stdout;
    assert!(!dump("--stage pp").contains("CTXT_WORKERS"));
    assert_mentions(dump("--stage asm"), &["f32mul"]);
    assert_mentions(dump(""), &["scale.S:"]);
    assert_mentions(dump("--format dot"), &["digraph"]);
    assert_mentions(dump("--stage clif"), &["function", "fmul"]);
    assert_ne!(dump("--stage host --entry scale"), dump("--stage clif"));
    assert!(serde_json::from_str::<Value>(&dump("--format json")).unwrap().is_object());
}

#[test]
fn dump_and_check_take_a_job_and_dump_a_library() {
    let folder = Folder::with_job(SCALE_JOB);
    for arguments in ["dump job.toml", "dump -L . --entry scale"] {
        assert_mentions(folder.ipujit(arguments, 0).stdout, &["entry scale at", "scale.S:"]);
    }
    assert_eq!(folder.ipujit("check job.toml", 0).stdout, "ok: 1 source, 1 entry point\n");
}

#[test]
fn check_doubts_only_the_symbols_that_no_checked_source_defines() {
    let folder = Folder::with_job("");
    folder.write("user.S", "setzi $m0, scale\nsetzi $m1, COUNT\n");
    let stderr = folder.ipujit("check .", 0).stderr;
    assert_mentions(&stderr, &["`COUNT` is not defined", "user.S:2"]);
    assert!(!stderr.contains("`scale`"), "{stderr}");
}

#[test]
fn a_fault_under_the_wrong_kind_names_the_right_one() {
    let folder = Folder::with_job(&SCALE_JOB.replace("multi", "supervisor"));
    assert_mentions(folder.ipujit("run job.toml", 1).stderr, &["`scale` is worker code; set kind = \"worker\""]);
    folder
        .write("boss.S", ".supervisor\n.globl boss\nboss: sync 2\nbr $lr")
        .write("boss.toml", "sources = ['boss.S']\nvertex = [{ entry = 'boss', kind = 'multi' }]");
    assert_mentions(
        folder.ipujit("run boss.toml", 1).stderr,
        &["`boss` is supervisor code; set kind = \"supervisor\""],
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with_job(SCALE_JOB);
    folder.write("endless.toml", "sources = ['toolbox.S']\nvertex = [{ entry = 'spin', kind = 'worker' }]");
    for arguments in
        ["run job.toml", "dump scale.S", "completions zsh", "trace endless.toml", "check . --list", "--help"]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]), "{arguments}");
    }
}

#[test]
fn the_command_describes_itself() {
    let folder = Folder::with_job("");
    assert_eq!(folder.ipujit("--version", 0).stdout, format!("ipujit {}\n", env!("CARGO_PKG_VERSION")));
    assert_mentions(folder.ipujit("completions bash", 0).stdout, &["--placements", "auto jit interp"]);
    for command in ["", "run", "verify", "bench", "sanitize", "profile", "trace", "check", "dump", "completions"] {
        assert_mentions(folder.ipujit(&format!("{command} --help"), 0).stdout, &["Example"]);
    }
}
