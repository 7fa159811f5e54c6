//! Writing ELF objects, reading them, and disassembling.

use ipujit_frontend::{Linker, Options, Source, object_file};
use ipujit_ir::{MainOp, Mode, Program, SourceKind};

use crate::{Folder, assert_says, build, program, symbol};

/// Has every kind of relocation that assembly can ask for, in both modes.
pub(crate) const KERNEL: &str = r#"#include "poplar/StackSizeDefs.hpp"
.section .text.start, "ax"
.supervisor
.globl start, undeclared
DEF_STACK_USAGE 24 start
start:
undeclared:
  setzi $m1, work
  run $m1, $mzero, state
  call $lr, elsewhere
  br $lr
.section .text.work, "ax"
.worker
.align 8
.weak work
work:
  { rpt 3, 0 ; fnop }
  { ld64step $a0:1, $mzero, $m0+=, -1 ; f32v2add $a2:3, $a0:1, $a2:3 }
  cmpult $m0, $m0, __worker_stack_max_growth_plus_one
  setzi $m2, state + 8
  brz $m0, 1f
  .long 7
1:
  exitz $mzero
.data
.globl state
state:
  .long work, elsewhere + 4, 42
  .short state@relative@16@s2
  .asciz "text"
.comm shared, 16, 8
"#;

const OTHER: &str = ".globl elsewhere\nelsewhere: setzi $m0, state\n br $lr";

pub(crate) fn elf(text: &str) -> Vec<u8> {
    object_file(&Source::text("kernel.S", text), &Options::default()).unwrap_or_else(|error| panic!("{error}")).bytes
}

pub(crate) fn bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Source {
    Source::Bytes { name: name.into(), bytes: bytes.into() }
}

fn link(sources: &[Source]) -> Program {
    build(sources, &Options::default(), &[]).unwrap_or_else(|error| panic!("{error}")).0
}

fn listing(sources: &[Source]) -> String {
    Linker::gather(sources, &Options::default(), &[]).unwrap().listing().unwrap()
}

/// All that decides how a program runs.
#[track_caller]
pub(crate) fn assert_same(left: &Program, right: &Program) {
    let bundles = |program: &Program| -> Vec<_> {
        let bundles = program.bundles.iter();
        bundles.map(|each| (each.address(), each.mode, each.main_op().clone(), *each.aux_op())).collect()
    };
    let memory = |program: &Program| -> Vec<_> {
        program.code.iter().chain(&program.data).map(|part| (part.address, part.bytes.clone())).collect()
    };
    let globals =
        |program: &Program| -> Vec<_> { program.symbols.iter().filter(|each| each.global).cloned().collect() };
    assert_eq!(bundles(left), bundles(right));
    assert_eq!(memory(left), memory(right));
    assert_eq!(globals(left), globals(right));
}

#[test]
fn objects_link_as_their_sources_do_and_with_them() {
    let (kernel, other) = (Source::text("kernel.S", KERNEL), Source::text("other.S", OTHER));
    let expected = link(&[kernel.clone(), other.clone()]);
    assert_eq!(symbol(&expected, "start").stack_bytes, Some(24));
    assert_same(&link(&[bytes("kernel.o", elf(KERNEL)), other]), &expected);
    assert_same(&link(&[kernel, bytes("no extension", elf(OTHER))]), &expected);
}

#[test]
fn a_disassembly_assembles_to_the_same_program() {
    let own_labels = "1: .Lsame: same: bri .Lsame\n setzi $m0, same";
    let texts = [KERNEL, OTHER, own_labels, own_labels];
    for sources in [texts.map(|text| Source::text("unit.S", text)), texts.map(|text| bytes("unit.o", elf(text)))] {
        assert_same(&program(&listing(&sources)), &link(&sources));
    }
}

#[test]
fn the_project_kernels_survive_an_object_and_a_disassembly() {
    let units = ipujit_frontend::find_units(concat!(env!("CARGO_MANIFEST_DIR"), "/../codelets").as_ref()).unwrap();
    assert!(units.len() > 5);
    for source in units.into_iter().map(Source::File) {
        let object = [bytes("unit.o", object_file(&source, &Options::default()).unwrap().bytes)];
        let expected = link(&[source]);
        assert_same(&link(&object), &expected);
        assert_same(&program(&listing(&object)), &expected);
    }
}

#[test]
fn a_disassembly_lifts_the_rules_that_its_code_breaks() {
    let text = ".allow_invalid_repeat\n.allow_invalid_execution_mode\n rpt 2, 0\n nop\n nop\n sync 2";
    assert_same(&program(&listing(&[Source::text("lax.S", text)])), &program(text));
}

/// The file, the text and the kind of the line that bundle `index` is blamed on.
fn line_of(program: &Program, index: usize) -> (&str, u32, &str, SourceKind) {
    let origin = program.sources.origin(program.bundles[index].origin());
    let file = program.sources.file(origin);
    (&file.name, origin.line, file.text.lines().nth(origin.line as usize - 1).unwrap(), file.kind)
}

/// `object` with every `from` replaced by `to`, which is as long.
pub(crate) fn renamed(mut object: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
    for at in 0..=object.len() - from.len() {
        if object[at..].starts_with(from.as_bytes()) {
            object[at..at + to.len()].copy_from_slice(to.as_bytes());
        }
    }
    object
}

#[test]
fn line_numbers_lead_to_the_source_beside_the_object() {
    let text = "\n.globl f\nf: nop\n\n  exitz $mzero // the end";
    let folder = Folder::with(&[("kernel.o", &elf(text)[..]), ("kernel.S", text.as_bytes())]);
    let found = folder.assemble("kernel.o", &Options::default()).unwrap();
    assert_eq!(line_of(&found, 1), ("kernel.S", 5, "  exitz $mzero // the end", SourceKind::Compiled));
    let lost = link(&[bytes("kernel.o", elf(text))]);
    assert_eq!(line_of(&lost, 1), ("kernel.S", 5, "(f+0x4; the source was not found)", SourceKind::Compiled));
}

#[test]
fn without_line_numbers_a_place_is_a_symbol_and_an_offset() {
    let stripped = renamed(elf(KERNEL), ".debug_", ".other_");
    assert_eq!(line_of(&link(&[bytes("kernel.o", stripped)]), 2).2, "undeclared+0x8:  call $m10, elsewhere");
}

#[test]
fn without_our_marks_the_instructions_show_the_mode() {
    let unmarked = renamed(renamed(elf(KERNEL), "$s\0", ".L\0"), "$w\0", ".L\0");
    let program = link(&[bytes("kernel.o", renamed(unmarked, "$d\0", ".L\0"))]);
    let mode = |name| program.bundles[program.bundle_at(symbol(&program, name).address).unwrap()].mode;
    assert_eq!([mode("start"), mode("work")], [Mode::Supervisor, Mode::Worker]);
}

#[test]
fn a_library_offers_the_objects_of_the_tile_and_passes_over_the_hosts() {
    let folder = Folder::with(&[("other.o", &elf(OTHER)[..]), ("host.o", b"\x7fELF\x02\x01\x01 and so on, for x86")]);
    let mut options = Options::default();
    options.library.push(folder.path(""));
    let (program, warnings) = build(&[Source::text("kernel.S", KERNEL)], &options, &[]).unwrap();
    assert!(program.entries().any(|entry| entry.name == "elsewhere") && warnings.is_empty());
}

#[test]
fn an_address_needs_a_relocation() {
    let error = object_file(&Source::text("kernel.S", "nop\nsub $m0, $m0, far"), &Options::default()).unwrap_err();
    assert_says(&error, "no relocation");
    assert_says(&error, "kernel.S:2");
}

#[test]
fn a_routine_is_linked_only_if_named_and_not_defined() {
    let has_runtime = |text| program(text).sources.files.iter().any(|file| file.kind == SourceKind::Runtime);
    assert!(has_runtime("call $lr, memcpy") && !has_runtime("nop"));
    let caller = Source::text("caller.S", "call $lr, memcpy");
    let own = link(&[caller, bytes("own.o", elf(".globl memcpy\nmemcpy: trap 3"))]);
    let first = own.bundle_at(symbol(&own, "memcpy").address).unwrap();
    assert_eq!(*own.bundles[first].main_op(), MainOp::Fail(ipujit_ir::Failure::Trap(3)));
    assert!(!program("call $lr, memcpy").symbols.iter().any(|symbol| symbol.name == "memset"));
}
