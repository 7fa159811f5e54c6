//! Job files that are wrong.

use ipujit::{ErrorKind, Job};

use crate::support::{Folder, SCALE_JOB, assert_mentions, line_of, parse};

/// Each case replaces a part of a good job. The error must give the cause, and the line of the change.
const CASES: &[(&str, &str, &str)] = &[
    ("sources =", "source =", "did you mean `sources`?"),
    ("sources =", "version = 2\nnovelty = 1\nsources =", "reads job format version 1, not 2"),
    ("sources =", "tiles = 10_000\nsources =", "the limit is 5888"),
    ("sources =", "tiles = -1\nsources =", "cannot be negative"),
    ("sources =", "tiles = 2.0\nsources =", "expected an integer, found a float"),
    ("sources =", "arch = \"ipu1\"\nsources =", "expected one of: ipu2, ipu21"),
    ("sources =", "float_modes = [\"trap-overflo\"]\nsources =", "did you mean `trap-overflow`?"),
    ("sources =", "apart = [\"x\", \"y\"]\nsources =", "expected a list in square brackets, found a string"),
    ("sources =", "apart = [[\"x\", \"z\"]]\nsources =", "unknown tensor `z`"),
    ("sources =", "structs.x.fields = []\nsources =", "two tensors or structs are called `x`"),
    ("sources =", "sanitize.allow = [{ kind = \"rase\", line = 1 }]\nsources =", "did you mean `race`?"),
    ("[\"scale.S\"]", "\"scale.S\"", "expected a list"),
    ("[\"scale.S\"]", "[\"scale.s\"]", "did you mean `scale.S`?"),
    ("[tensors.x]", "[tensor.x]", "did you mean `tensors`?"),
    ("[tensors.x]", "[tensors.\"../x\"]", "cannot be a name"),
    ("[tensors.x]\ndtype = \"f32\"", "[tensors.x]", "the key `dtype` is missing"),
    ("dtype = \"f32\"", "dtype = \"float32\"", "expected one of: f16, f32"),
    ("dtype = \"f32\"", "dtype = f32", "not valid TOML"),
    ("dtype = ", "dtype =\u{a0}", "U+00A0"),
    ("dtype = \"f32\"", "dtype = \u{201c}f32\u{201d}", "U+201C"),
    ("values =", "valeus =", "did you mean `values`?"),
    ("[1, 2, 3]", "[1, 2, 1e39]", "does not fit in f32"),
    ("[1, 2, 3]", "[1, 2, \"3\"]", "expected a number, found a string"),
    ("[1, 2, 3]", "[[1, 2], [3]]", "this row has 1 items, but the first has 2"),
    ("values =", "shape = [2, 2]\nvalues =", "has 4 elements, but there are 3"),
    ("values =", "fill = 0\nvalues =", "give `values` or `fill`, not both"),
    ("values =", "region = 2\nvalues =", "0, or 1"),
    ("values = [1, 2, 3]", "shape = [1_000_000, 1_000_000]\nfill = 1", "larger than the limit"),
    ("values = [1, 2, 3]", "file = \"scale.S\"", "cannot read `scale.S` as .npy"),
    ("expect = [0.5, 1, 1.5]", "expect = [0.5]\nshape = [3]", "what it expects has shape [1]"),
    ("expect =", "tolerance = 0.1\nexpect =", "{ abs = 0.001"),
    ("expect =", "tolerance = { abs = nan }\nexpect =", "must be finite"),
    ("kind =", "tiles = 2\nkind =", "move it above the first `[table]`"),
    ("[[vertex]]", "[vertex]", "double brackets"),
    ("entry = \"scale\"", "entry = \"scael\"", "did you mean `scale`?"),
    ("\"multi\"", "\"mutli\"", "did you mean `multi`?"),
    ("{ f32 = 0.5 }", "{ u8 = 256 }", "256 does not fit in u8"),
    ("{ f32 = 0.5 }", "{ u32 = -1 }", "-1 does not fit in u32"),
    ("{ f32 = 0.5 }", "{ f32 = 1, offset = 2 }", "unknown key `offset`"),
    ("{ f32 = 0.5 }", "{ ptr = \"x\", count = 2 }", "unknown key `count`"),
    ("{ f32 = 0.5 }", "{ f32 = 1, u32 = 2 }", "not both"),
    ("{ f32 = 0.5 }", "{}", "a field needs a type"),
    ("{ f32 = 0.5 }", "0.5", "`{ f32 = 0.5 }`"),
    ("{ f32 = 0.5 }", "3", "`{ u32 = 3 }`"),
    ("{ f32 = 0.5 }", "\"x\"", "expected a table"),
    ("{ f32 = 0.5 }", "{ ptr = \"x\", offset = 100 }", "the offset 100 is past the end of `x`, which has 3 elements"),
    ("dtype = \"f32\"", "dtype = \"uint32\"", "did you mean `u32`?"),
];

#[test]
fn each_mistake_is_named_at_its_line() {
    for &(good, bad, cause) in CASES {
        let error = parse(&SCALE_JOB.replacen(good, bad, 1)).and_then(|job| job.run()).expect_err(bad);
        assert_eq!(error.kind(), ErrorKind::Input, "{error}");
        assert_mentions(&error, &[cause]);
        assert_eq!(error.location(), Some(("job.toml", line_of(SCALE_JOB, good.lines().next().unwrap()))), "{error}");
    }
}

#[test]
fn no_truncation_or_deletion_makes_a_job_panic() {
    let damaged = (0..SCALE_JOB.len())
        .flat_map(|at| [SCALE_JOB[..at].to_owned(), [&SCALE_JOB[..at], &SCALE_JOB[at + 1..]].concat()]);
    let refused =
        damaged.filter(|text| parse(text).and_then(|job| job.run()).is_err_and(|error| !error.to_string().is_empty()));
    assert!(refused.count() > SCALE_JOB.len());
}

#[test]
fn missing_and_oversized_files_are_named() {
    let folder = Folder::with_job(&SCALE_JOB.replace("values = [1, 2, 3]", "file = \"absent.npy\""));
    let error = |name| Job::from_file(folder.path(name)).unwrap_err();
    assert_mentions(error("job.toml"), &["cannot read", "absent.npy", "job.toml:5"]);
    assert_mentions(error("absent.toml"), &["cannot read", "absent.toml"]);
    assert_mentions(error("scale.S"), &["give a job file"]);
    folder.write("long.toml", "#".repeat(ipujit::limits::MAX_JOB_BYTES + 1));
    assert_mentions(error("long.toml"), &["the limit for a job file"]);
    folder.write("deep.toml", format!("sources = {}", "[".repeat(100_000)));
    assert_mentions(error("deep.toml").message(), &["not valid TOML"]);
}

#[test]
fn an_entry_that_is_not_global_gets_advice() {
    let files = [("job.toml", SCALE_JOB.as_bytes()), ("scale.S", b"scale:\n  exitz $mzero\n")];
    assert_mentions(Job::from_memory("job.toml", &files).unwrap().run().unwrap_err(), &["add `.globl scale`"]);
}
