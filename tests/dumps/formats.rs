//! The three formats of a dump. `UPDATE_EXPECT=1 cargo test --test dumps` rewrites the snapshots.

use expect_test::expect_file;
use ipujit_ir::{DumpFormat, dump};
use serde_json::{Value, json};

use crate::{dump_all, program};

const ROWS: &str = include_str!("snapshots/rows.S");

#[test]
fn snapshots_of_a_loop_nest() {
    let program = program("rows.S", ROWS);
    expect_file!["snapshots/rows.txt"].assert_eq(&dump_all(&program, DumpFormat::Text));
    expect_file!["snapshots/rows.json"].assert_eq(&dump_all(&program, DumpFormat::Json));
    expect_file!["snapshots/rows.dot"].assert_eq(&dump_all(&program, DumpFormat::Dot));
}

#[test]
fn snapshot_of_each_operation() {
    let program = program("operations.S", include_str!("snapshots/operations.S"));
    expect_file!["snapshots/operations.txt"].assert_eq(&dump_all(&program, DumpFormat::Text));
}

#[test]
fn json_gives_strides_as_numbers() {
    let json: Value = serde_json::from_str(&dump_all(&program("rows.S", ROWS), DumpFormat::Json)).unwrap();
    let inner = &json["code"][0]["body"][1];
    assert_eq!((&inner["form"], &inner["trips"]["text"]), (&json!("rpt"), &json!("$m2")));
    assert_eq!(inner["streams"][0]["stride"]["terms"], json!([{ "coefficient": 48, "factors": [] }]));
}

#[test]
fn an_entry_shows_what_it_reaches_and_shared_code_appears_once() {
    let source = ".globl a, b\n.supervisor\na: call $lr, shared\nsetzi $m0, launched\nbr $m9\nunreached: nop\n\
                  b: bri shared\nshared: br $lr\n.worker\nlaunched: exitz $mzero\n";
    let program = program("test.S", source);
    let labels = |text: String| text.lines().filter_map(|line| line.strip_suffix(':')).collect::<Vec<_>>().join(" ");
    let a: Vec<_> = program.entries().filter(|entry| entry.name == "a").collect();
    assert_eq!(labels(dump(&program, &a, DumpFormat::Text)), "a shared launched");
    assert_eq!(labels(dump_all(&program, DumpFormat::Text)), "a b shared launched");
}

#[test]
fn a_file_name_stays_text_in_a_graph() {
    let mut program = program("test.S", ".globl main\nmain: exitz $mzero\n");
    program.sources.files.iter_mut().for_each(|file| file.name = "a\"] \\N &lt;\n.S".to_owned());
    assert!(dump_all(&program, DumpFormat::Dot).contains(r#"; a\"] \\N &amp;lt; .S:2\l""#));
}
