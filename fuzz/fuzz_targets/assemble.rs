//! Sources through the preprocessor, assembler, linker, IR verifier, loop analysis and printers.
//!
//! Form feeds split the input into a source, a second unit, and the file `part.h` that both may include.

#![no_main]

use std::fs;
use std::hint::black_box;
use std::path::Path;

use ipujit_frontend::{Options, Source, assemble_with_warnings, listing};
use ipujit_ir::{Arch, DumpFormat, Program, dump, find_loops, verify};
use libfuzzer_sys::fuzz_target;

const COMMON_HEADER: &str = include_str!("../../codelets/common.h");

fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let sources = sources(&String::from_utf8_lossy(input), folder.path());
    let arch = if input.len().is_multiple_of(2) { Arch::Ipu21 } else { Arch::Ipu2 };
    match assemble_with_warnings(&sources, &Options::for_arch(arch), &[]) {
        Ok((program, warnings)) => {
            warnings.iter().for_each(|warning| assert!(warning.render(false).starts_with("warning")));
            examine(&program);
        }
        Err(error) => assert!(error.render(false).starts_with("error")),
    }
});

/// The units of `text`. They are named as files of `folder`, in which their headers are saved.
fn sources(text: &str, folder: &Path) -> Vec<Source> {
    let mut parts = text.splitn(3, '\x0c');
    let unit = |(name, text)| Source::text(folder.join(name).display().to_string(), text);
    let sources = ["first.S", "second.s"].into_iter().zip(&mut parts).map(unit).collect();
    for (name, text) in [("common.h", COMMON_HEADER), ("part.h", parts.next().unwrap_or(text))] {
        fs::write(folder.join(name), text).expect("the temporary folder is writable");
    }
    sources
}

fn examine(program: &Program) {
    assert_eq!(verify(program), Ok(()));
    black_box(find_loops(program, 0..program.bundles.len()));
    black_box(listing(program));
    let entries: Vec<_> = program.entries().collect();
    for format in [DumpFormat::Text, DumpFormat::Json, DumpFormat::Dot] {
        black_box(dump(program, &entries, format));
    }
}
