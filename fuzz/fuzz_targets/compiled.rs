//! Bytes as an ELF object or a `.gp` file.

#![no_main]

mod examine;

use ipujit_frontend::{Options, Source};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    // The name makes anything a `.gp` file unless it starts as ELF does.
    examine::sources(&[Source::Bytes { name: "input.gp".to_owned(), bytes: input.to_vec() }], &Options::default());
});
