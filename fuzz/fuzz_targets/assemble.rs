//! Sources through the preprocessor, assembler, writer of ELF, linker, IR verifier, loop analysis and printers.
//!
//! Form feeds split the input into a source, a second unit, and the file `part.h` that both may include.

#![no_main]

mod examine;

use std::fs;
use std::path::Path;

use ipujit_frontend::{Options, Source, object_file};
use ipujit_ir::Arch;
use libfuzzer_sys::fuzz_target;

const COMMON_HEADER: &str = include_str!("../../codelets/common.h");

fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let sources = sources(&String::from_utf8_lossy(input), folder.path());
    let arch = if input.len().is_multiple_of(2) { Arch::Ipu21 } else { Arch::Ipu2 };
    let options = Options::for_arch(arch);
    examine::sources(&sources, &options);
    if let Ok(object) = object_file(&sources[0], &options) {
        examine::sources(&[Source::Bytes { name: "first.o".to_owned(), bytes: object.bytes }], &options);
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
