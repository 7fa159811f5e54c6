//! What keeps the sanitizer quiet, and what makes it look harder.

use ipujit::limits::MAX_FINDINGS;
use ipujit::{Buffer, DType, Field, Job, Sanitized, Tensor, Vertex};

use crate::support::{Folder, assert_mentions, program};

/// A worker with the addresses of `x` and `y`, of two floats each, in `$m0` and `$m1`. `body` starts on line 4.
fn job(body: &str, align: Option<u32>) -> Job {
    let source = format!(".globl f\nf: ld32 $m0, $mvertex_base, 0\n ld32 $m1, $mvertex_base, 1\n{body}\n exitz $mzero");
    let buffer = || align.into_iter().fold(Buffer::new(Tensor::from_slice(&[1f32, 2.0])), Buffer::align);
    let job = Job::new(&program(&source)).tensor("x", buffer()).tensor("y", buffer());
    job.vertex(Vertex::worker("f", [Field::ptr("x"), Field::ptr("y")]))
}

fn sanitized(body: &str) -> Sanitized {
    job(body, None).sanitize(0).unwrap()
}

#[test]
fn a_comment_allows_its_kinds_on_its_line_or_the_next() {
    for (body, is_clean) in [
        ("ld32 $m2, $m0, 12 // ipujit: allow out-of-bounds-read", true),
        ("ld32 $m2, $m0, 12 /* ipujit: allow(race, out-of-bounds-read) since it is a prefetch */", true),
        ("  // ipujit: allow out-of-bounds-read\r\n ld32 $m2, $m0, 12", true),
        ("// ipujit: allow out-of-bounds-read\n// ipujit: allow race\n\n// why\n ld32 $m2, $m0, 12", true),
        ("/* A prefetch. ipujit:allow out-of-bounds-read */\n ld32 $m2, $m0, 12", true),
        ("nop // ipujit: allow out-of-bounds-read\n ld32 $m2, $m0, 12", false),
        ("ld32 $m2, $m0, 12 // ipujit: allow race", false),
    ] {
        assert_eq!(sanitized(body).is_clean(), is_clean, "{body}");
    }
}

#[test]
fn an_allowance_that_allows_nothing_is_reported_and_fails_nothing() {
    let found =
        sanitized("nop // ipujit: allow race\n bri 1f\n nop // ipujit: allow race\n1: nop // ipujit: allow rase");
    assert!(found.is_clean());
    assert_eq!(found.unused_allowances.iter().map(|warning| warning.line).collect::<Vec<_>>(), [Some(4), Some(7)]);
    assert_mentions(&found.unused_allowances[1], &["did you mean `race`?"]);
    let allowing = job("ld32 $m2, $m0, 12", None).allow("out-of-bounds-read", "kernel.S:4").unwrap();
    assert!(allowing.sanitize(0).unwrap().unused_allowances.is_empty());
    let wider = allowing.allow_over_read(64).sanitize(0).unwrap();
    assert_mentions(&wider.unused_allowances[0], &["`out-of-bounds-read` on line 4 of `kernel.S`"]);
}

#[test]
fn a_finding_in_a_routine_names_its_callers_and_can_be_allowed_for_one() {
    let calls = |first: &str| {
        let found =
            sanitized(&format!("call $lr, 1f {first}\n call $lr, 1f\n exitz $mzero\n1: ld32 $m2, $m0, 12\n br $lr"));
        let [finding] = &found.findings[..] else { panic!("{found:?}") };
        finding.notes[1..].to_vec()
    };
    assert_eq!(calls(""), ["called from kernel.S:4", "called from kernel.S:5"]);
    assert_eq!(calls("// ipujit: allow out-of-bounds-read"), ["called from kernel.S:5"]);
}

#[test]
fn findings_beyond_the_limit_are_counted() {
    let found = job(&"ld32 $m2, $m0, 12\n".repeat(MAX_FINDINGS + 7), None).sanitize(1).unwrap();
    assert_eq!((found.findings.len(), found.omitted), (MAX_FINDINGS, 7));
}

#[test]
fn the_worst_placements_give_only_the_alignment_that_is_stated() {
    let fault = |align| job("ld64 $a0:1, $m0, 0", align).worst_placements(true).sanitize(0).unwrap().error;
    assert!(fault(Some(8)).is_none());
    let error = fault(None).unwrap();
    let again = job("ld64 $a0:1, $m0, 0", None).placement(error.fault().unwrap().placement.unwrap());
    assert_eq!(again.run().unwrap_err().fault().unwrap().kind, "misaligned");
}

#[test]
fn the_worst_placements_find_a_guard_that_is_too_small_in_either_direction() {
    for (order, guard, is_clean) in [("$m0, $m1", 32752, false), ("$m1, $m0", 32752, false), ("$m0, $m1", 32768, true)]
    {
        let body = format!(
            "sub $m2, {order}\n cmpslt $m2, $m2, {guard}\n brnz $m2, 1f
             tapack $m4:5, $m0, $m1, $mzero\n ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0\n1:"
        );
        let job = job(&body.replace("cmpslt $m2, $m2, 32768", "setzi $m3, 32768\n cmpslt $m2, $m2, $m3"), Some(8));
        assert!(job.sanitize(20).unwrap().is_clean());
        assert_eq!(job.clone().worst_placements(true).sanitize(0).unwrap().is_clean(), is_clean, "{order} {guard}");
        assert!(job.apart(["x", "y"]).worst_placements(true).sanitize(0).unwrap().is_clean());
    }
}

#[test]
fn dropped_arithmetic_can_be_switched_off_by_flag_or_in_the_job() {
    let text = "sources = ['f.S']\nvertex = [{ entry = 'f', kind = 'worker' }]\n";
    let folder = Folder::with_job(text);
    folder.write("f.S", ".globl f\nf: f32add $a0, $a0, $a0\n exitz $mzero");
    folder.write("quiet.toml", format!("{text}sanitize.dropped_arithmetic = false"));
    assert_eq!(folder.json("sanitize job.toml", 1)["findings"][0]["dropped"], true);
    folder.ipujit("sanitize job.toml --no-dropped-arithmetic", 0);
    folder.ipujit("sanitize quiet.toml", 0);
}

#[test]
fn supervisor_code_from_before_the_mode_directives_draws_no_advice_on_its_kind() {
    let advises = |rest: &str| {
        let source = format!(".allow_invalid_execution_mode\n.globl f\nf: ld32 $m1, $mzero, 0\n{rest}");
        let job = Job::new(&program(&source)).tensor("x", Buffer::blank(DType::U8, &[1]));
        job.vertex(Vertex::supervisor("f", [])).run().unwrap_err().to_string().contains("is worker code")
    };
    assert_eq!([advises("sync 2\n br $lr"), advises("exitz $mzero")], [false, true]);
}
