//! Keeps `docs/instructions.md` equal to what the table generates.

use std::fs;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/instructions.md");

#[test]
fn the_reference_is_up_to_date() {
    let written = fs::read_to_string(PAGE).unwrap();
    assert!(
        written.lines().eq(ipujit_frontend::instruction_reference().lines()),
        "{PAGE} is stale: run `cargo run -p ipujit-frontend --example reference > docs/instructions.md`"
    );
}
