//! Small files that ask for unbounded time or memory are refused, with the cause.

use ipujit::{Machine, Tensor};

use crate::support::{SCALE_JOB, assert_mentions, parse, run};
use crate::tensors::npy;

fn refusal(job: &str) -> ipujit::Error {
    parse(job).and_then(Machine::new).unwrap_err()
}

#[test]
fn a_deeply_nested_npy_header_is_refused() {
    for (open, close) in [("[", "]"), ("(", ")"), ("{", "}"), ("[", ""), ("{", "")] {
        let nest = format!("{}1{}", open.repeat(100), close.repeat(100));
        let error = Tensor::from_npy(npy("'<f4'", false, &nest, &[0; 4]).as_slice(), None).unwrap_err();
        assert_mentions(error, &["header is damaged"]);
    }
}

#[test]
fn an_npy_header_cannot_claim_gigabytes() {
    let error = Tensor::from_npy(&b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"[..], None).unwrap_err();
    assert_mentions(error, &["limit of 16384 bytes"]);
}

#[test]
fn an_empty_axis_does_not_excuse_the_others() {
    let job = format!("{SCALE_JOB}[tensors.z]\ndtype = 'u8'\nshape = [900000000, 900000000, 900000000, 0]");
    assert_mentions(refusal(&job), &["larger than the limit", "job.toml:17"]);
}

#[test]
fn a_fill_takes_no_memory_until_it_is_known_to_fit() {
    // Together they would take a terabyte.
    let tensor = |index| format!("[tensors.z{index}]\ndtype = 'u8'\nshape = [900000000]\nfill = 1\n");
    let job = SCALE_JOB.to_owned() + &(0..1200).map(tensor).collect::<String>();
    assert_mentions(refusal(&job), &["`z0` needs 900000000 bytes on a tile", "limit"]);

    let job = format!("tiles = 2\n{SCALE_JOB}[tensors.z]\ndtype = 'u16'\nshape = [2, 3]\nfill = 258\nsharded = true");
    assert_eq!(run(&parse(&job).unwrap()).read("z").unwrap().as_bytes(), [2, 1].repeat(6));
}

#[test]
fn a_full_tile_names_its_limit() {
    let tensors = ["a", "b"].map(|name| format!("[tensors.{name}]\ndtype = 'u8'\nshape = [320000]\n")).concat();
    let vertices = "[[vertex]]\nentry = 'scale'\nkind = 'multi'\n".repeat(20_000);
    for excess in [tensors, vertices] {
        assert_mentions(refusal(&format!("{SCALE_JOB}{excess}")), &["the limit is 624 KiB", "job.toml:"]);
    }
}
