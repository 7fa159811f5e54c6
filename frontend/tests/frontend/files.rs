//! Sources as people save them, includes, options and the built-in headers.

use ipujit_frontend::{Diagnostic, Linker, Options, Source, preprocess};
use ipujit_ir::Arch;

use crate::{Folder, assert_says, build, bytes, units, words};

const CLEAN: &str = "// caf\n#define STEP \\\n  4\n.globl f\nf:\n  add $m0, $m0, STEP\n  { nop\n    fnop }\n";

#[test]
fn saved_forms_give_the_clean_result() {
    let listed = |contents: &[u8]| {
        let folder = Folder::with(&[("é à/k.S", contents)]);
        Linker::gather(&[Source::File(folder.path("é à/k.S"))], &Options::default(), &[]).unwrap().listing().unwrap()
    };
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"// caf\xe9", &CLEAN.as_bytes()["// caf".len()..]].concat();
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "  \n"),
        CLEAN.replace(' ', "\t"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.replace("add", "ADD").replace("nop", "NOP").replace("globl", "GLOBL"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
    ];
    for contents in texts.into_iter().map(String::into_bytes).chain([utf16, latin1]) {
        assert_eq!(listed(&contents), listed(CLEAN.as_bytes()), "{}", contents.escape_ascii());
    }
}

#[test]
fn text_in_memory_is_read_as_a_file_is() {
    assert_eq!(bytes(&units(&["\u{feff}#define A \\\r\n 1\r\n.byte A"]).unwrap().0), [1]);
}

#[test]
fn unusable_files_name_the_cause() {
    let folder = Folder::with(&[("binary.S", &b"MZ\0\0"[..]), ("latin1.S", b".ascii \"caf\xe9\"")]);
    for (name, cause) in
        [("binary.S", "NUL"), ("latin1.S", "not UTF-8"), ("absent.S", "cannot read"), ("", "cannot read")]
    {
        assert_says(&folder.assemble(name, &Options::default()).unwrap_err(), cause);
    }
}

#[test]
fn includes_are_sought_beside_the_file_then_in_folders_then_among_the_built_in() {
    let folder = Folder::with(&[
        (
            "k.S",
            "#define NAME \"a.h\"\n#include NAME\n#include <a.h>\n#include \"sub/b.h\"\n#include <poplar/TileConstants.hpp>",
        ),
        ("a.h", ".byte 1"),
        ("inc/a.h", ".byte 2"),
        ("sub/b.h", "#include \"a.h\""),
        ("sub/a.h", ".byte 3"),
        ("inc/poplar/TileConstants.hpp", ".byte 4"),
    ]);
    let mut options = Options::default();
    options.include.push(folder.path("inc"));
    assert_eq!(bytes(&folder.assemble("k.S", &options).unwrap()), [1, 2, 3, 4]);
}

#[test]
fn pragma_once_sees_through_the_spelling_of_a_path() {
    let folder =
        Folder::with(&[("k.S", "#include \"d/a.h\"\n#include \"d/../d/a.h\""), ("d/a.h", "#pragma once\n.byte 1")]);
    assert_eq!(bytes(&folder.assemble("k.S", &Options::default()).unwrap()), [1]);
}

#[test]
fn the_assemblers_include_is_not_preprocessed() {
    let folder =
        Folder::with(&[("k.S", "#define n 1\n.include \"a.inc\"\n.byte n"), ("a.inc", "n = 2 // two\n.byte n")]);
    assert_eq!(bytes(&folder.assemble("k.S", &Options::default()).unwrap()), [2, 1]);
}

#[test]
fn an_error_in_a_header_shows_the_includes_that_led_there() {
    let folder =
        Folder::with(&[("k.S", "\n#include \"a.h\""), ("a.h", "\n\n#include \"b.h\""), ("b.h", "shl $m0, $m0, 5000")]);
    let error = folder.assemble("k.S", &Options::default()).unwrap_err();
    assert_eq!(error.location(), Some((folder.path("b.h").to_str().unwrap(), 1)));
    assert_says(&error, &format!("included from {}:3", folder.path("a.h").display()));
    assert_says(&error, &format!("included from {}:2", folder.path("k.S").display()));
}

#[test]
fn a_header_in_a_likely_folder_is_pointed_out() {
    let folder = Folder::with(&[("lib/k.S", "#include \"a/b.h\""), ("include/a/b.h", "")]);
    let error = folder.assemble("lib/k.S", &Options::default()).unwrap_err();
    assert_says(&error, &format!("it is in `{}`", folder.path("include").display()));
}

#[test]
fn options_define_macros() {
    let mut options = Options::for_arch(Arch::Ipu21);
    options.defines = ["ON", "N=a = b", "EMPTY=", "F(x)=x+x"].map(String::from).to_vec();
    let source = Source::text("k.S", "ON N [EMPTY] F(2) // gone\n\n__IPU__ __IPU_ARCH_VERSION__ linux");
    assert_eq!(preprocess(&source, &options).unwrap(), "1 a = b [] 2+2\n1 21 linux\n");
    options.defines = vec!["2N=1".to_owned()];
    assert_says(&preprocess(&source, &options).unwrap_err(), "<command line>");
}

#[test]
fn built_in_headers_describe_a_mk2_tile() {
    let text =
        "#include \"poplar/TileConstants.hpp\"\n#include <poplar/AvailableVTypes.h>\n#include <arch/gc_tile_defines.h>
        #if defined(VECTOR_AVAIL_SHORT_SPAN) && !defined(VECTOR_AVAIL_SCALED_PTR32)
        .int NUM_WORKERS, TMEM_REGION0_BASE_ADDR, TMEM_ELEMSIZE, CSR_W_FP_CTL__INDEX, CSR_W_REPEAT_COUNT__VALUE__MASK
        #endif";
    let (program, _) = build(&[Source::text("k.S", text)], &Options::default(), &[]).unwrap();
    assert_eq!(words(&program), [6, 0x4c000, 0x4000, 258, 0xffff]);
}

#[test]
fn the_sources_own_warnings_are_passed_on() {
    let (_, warnings) = units(&["#warning first\n.warning \"second\""]).unwrap();
    let seen: Vec<_> = warnings.iter().map(|warning| (warning.title(), warning.location().unwrap().1)).collect();
    assert_eq!(seen, [("#warning first", 1), ("second", 2)]);
}

#[test]
fn messages_have_colour_only_on_request_and_never_the_sources_escapes() {
    let error = units(&["#define M \"\x1b[2J\"\n.error M"]).unwrap_err();
    assert!(!error.render(false).contains('\x1b'));
    assert!(error.render(true).contains("\x1b[") && !error.render(true).contains("\x1b[2J"));
}

#[test]
fn a_span_of_any_text_is_underlined() {
    let message =
        Diagnostic::error("bad").in_text("job.toml", "a = 1\né = 22\n", 11..13).suggest("nmae", ["name", "size"]);
    assert_eq!(message.location(), Some(("job.toml", 2)));
    assert_says(&message, "2 | é = 22\n  |     ^^\n");
    assert_says(&message, "did you mean `name`?");
}
