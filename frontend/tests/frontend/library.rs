//! The search of library folders for symbols.

use ipujit_frontend::{Diagnostic, Options, Source, find_units};
use ipujit_ir::{Program, SymbolKind};

use crate::{Folder, assert_says, build, symbol, units};

fn library() -> Folder {
    Folder::with(&[
        ("include/entry.h", ".macro entry name\n.globl \\name\n\\name:\n.endm"),
        ("a/scale.S", "#include \"entry.h\"\n.irp type, half, float\nentry scale_\\type\n.endr\nbri helper"),
        ("b/helper.s", ".globl helper, spare\nhelper: spare: nop"),
        ("b/hidden.S", "#include \"entry.h\"\n#include \"part.S\"\nentry NAME"),
        ("b/part.S", "#define NAME elsewhere"),
        ("b/macros.h.S", "not assembly on its own"),
        ("broken.S", ".globl damaged\ndamaged: nonsense"),
        (".git/copy.S", ".globl helper\nhelper:"),
        ("notes.txt", "helper:"),
    ])
}

fn search(folder: &Folder, sources: &[Source], wanted: &[&str]) -> Result<(Program, Vec<Diagnostic>), Diagnostic> {
    let mut options = Options::default();
    options.library.push(folder.path(""));
    build(sources, &options, wanted)
}

fn entries(program: &Program) -> Vec<&str> {
    program.entries().map(|entry| entry.name.as_str()).collect()
}

#[test]
fn only_what_an_entry_needs_is_linked() {
    let (program, warnings) = search(&library(), &[], &["scale_float"]).unwrap();
    assert_eq!(entries(&program), ["scale_half", "scale_float", "helper", "spare"]);
    assert_eq!(warnings, []);
}

#[test]
fn a_name_that_its_file_never_spells_is_found() {
    let (program, _) = search(&library(), &[], &["elsewhere", "scale_half"]).unwrap();
    assert_eq!(entries(&program), ["elsewhere", "scale_half", "scale_float", "helper", "spare"]);
}

#[test]
fn a_source_takes_precedence_over_the_library() {
    let own = Source::text("own.S", ".globl helper\nhelper: bri spare");
    let (program, _) = search(&library(), &[own], &[]).unwrap();
    assert_eq!(entries(&program), ["helper", "spare"]);
    assert!(symbol(&program, "helper").address < symbol(&program, "spare").address);
}

#[test]
fn a_broken_file_is_an_error_only_if_it_holds_the_entry() {
    assert_says(&search(&library(), &[], &["damaged"]).unwrap_err(), "`nonsense`");
    let (program, warnings) = search(&library(), &[Source::text("own.S", "bri absent")], &[]).unwrap();
    assert_eq!(symbol(&program, "absent").kind, SymbolKind::Missing);
    assert_says(&warnings[0], "broken.S");
}

#[test]
fn a_misspelt_entry_brings_in_the_name_to_suggest() {
    let (program, _) = search(&library(), &[], &["scale_flaot"]).unwrap();
    assert_eq!(symbol(&program, "scale_flaot").kind, SymbolKind::Missing);
    assert!(entries(&program).contains(&"scale_float"));
}

#[test]
fn a_library_must_exist_even_if_nothing_is_needed_from_it() {
    let mut options = Options::default();
    options.library.push(library().path("absent"));
    assert_says(&build(&[], &options, &[]).unwrap_err(), "cannot read the folder");
}

#[test]
fn the_copy_routine_is_linked_only_when_used_and_not_supplied() {
    let caller = "call $lr, _Longmemcpy_entry";
    assert_eq!(entries(&units(&["nop"]).unwrap().0), [""; 0]);
    assert_eq!(entries(&units(&[caller]).unwrap().0), ["_Longmemcpy_entry"]);
    let own = Folder::with(&[("copy.S", ".globl _Longmemcpy_entry, own\n_Longmemcpy_entry: own:")]);
    assert_eq!(entries(&search(&own, &[Source::text("k.S", caller)], &[]).unwrap().0), ["_Longmemcpy_entry", "own"]);
}

#[test]
fn files_that_exist_to_be_included_are_not_units() {
    let folder = library();
    let expected = ["a/scale.S", "b/helper.s", "b/hidden.S", "broken.S"].map(|name| folder.path(name));
    assert_eq!(find_units(&folder.path("")).unwrap(), expected);
}
