//! Bytes as machine code, through the decoder and the disassembler.

#![no_main]

mod examine;

use ipujit_frontend::{Options, Source};
use ipujit_ir::Arch;
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    let data: String = input.iter().map(|byte| format!(".byte {byte}\n")).collect();
    let source = Source::text("words.S", format!(".globl words\nwords:\n{data}"));
    examine::sources(&[source], &Options::for_arch(Arch::Ipu21));
});
