//! Compiled files that are foreign, cut short, damaged or too large.

use ipujit_frontend::{Diagnostic, Linker, Options, Source};
use ipujit_ir::DumpFormat;

use crate::objects::{KERNEL, bytes, elf, renamed};
use crate::{Folder, assert_says, build, graph_programs};

fn refusal(source: Source) -> Diagnostic {
    build(&[source], &Options::default(), &[]).map(drop).unwrap_err()
}

fn files() -> [(&'static str, Vec<u8>); 3] {
    [("kernel.o", elf(KERNEL)), ("plain.gp", graph_programs::plain()), ("packed.gp", graph_programs::packed())]
}

/// All that can be printed of `source`, whether or not it links.
fn everything_shown(source: Source) -> String {
    let sources = [source];
    match build(&sources, &Options::default(), &[]) {
        Err(error) => error.render(false),
        Ok((program, warnings)) => {
            let listing = Linker::gather(&sources, &Options::default(), &[]).unwrap().listing().unwrap();
            let dump = ipujit_ir::dump(&program, &program.entries().collect::<Vec<_>>(), DumpFormat::Text);
            let names = program.sources.files.iter().map(|file| file.name.clone());
            warnings.iter().map(|warning| warning.render(false)).chain(names).chain([listing, dump]).collect()
        }
    }
}

#[test]
fn an_object_for_something_else_says_so() {
    for (at, value, expected) in [
        (4, 2, "another processor"),
        (18, 3, "another processor"),
        (36, 1, "Mk1"),
        (16, 2, "a linked program"),
        (0, 0, "not an ELF object"),
    ] {
        let mut object = elf(KERNEL);
        object[at] = value;
        assert_says(&refusal(bytes("kernel.o", object)), expected);
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused_by_name() {
    for (name, file) in files() {
        for length in (0..file.len()).step_by(7) {
            assert_says(&refusal(bytes(name, &file[..length])), name);
        }
    }
}

#[test]
fn damage_never_panics_or_reaches_the_terminal() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, file) in files() {
        for _ in 0..500 {
            let mut damaged = file.clone();
            for _ in 0..rng.u8(1..4) {
                damaged[rng.usize(..file.len())] =
                    rng.choice([0, 1, 0x1b, 0x7f, 0x80, 0xff, rng.clone().u8(..)]).unwrap();
            }
            assert!(!everything_shown(bytes(name, damaged)).contains('\x1b'));
        }
    }
}

#[test]
fn control_bytes_in_names_are_spelt_out() {
    for name in ["start", "state", "elsewhere", "kernel.S", ".text.work"] {
        let object = renamed(elf(KERNEL), name, &format!("\x1b{}", &name[1..]));
        let shown = everything_shown(bytes("kernel.o", object));
        assert!(!shown.contains('\x1b') && shown.contains("\\u{1b}"), "{shown}");
    }
    assert!(!everything_shown(bytes("\x1b[2J.o", [])).contains('\x1b'));
}

#[test]
fn sizes_are_checked_before_memory_is_taken() {
    // The first section header that is loaded claims 4 GiB of zeros.
    let mut object = elf(".data\n.long 1");
    let table = u32::from_le_bytes(*object[32..].first_chunk().unwrap()) as usize;
    let header = object[table..].chunks_exact_mut(40).find(|header| header[8] & 2 != 0).unwrap();
    header[4] = 8;
    header[20..24].fill(0xff);
    assert_says(&refusal(bytes("zeros.o", object)), "624 KiB");

    assert_says(&refusal(bytes("huge.gp", [0, 0, 0, 0, 0xff, 0xff, 0xff, 0x7f])), "huge.gp");

    let folder = Folder::with(&[("sparse.o", elf(KERNEL))]);
    std::fs::File::options().write(true).open(folder.path("sparse.o")).unwrap().set_len(65 << 20).unwrap();
    assert_says(&refusal(Source::File(folder.path("sparse.o"))), "limit of 64 MiB");
}
