//! Several errors in one run, the places of their carets, and warnings about what the preprocessor hides.

use ipujit_frontend::{Diagnostic, Options};

use crate::{Folder, assert_says, bytes, units};

/// The `file:line:column` of each error.
fn places(texts: &[&str]) -> Vec<String> {
    let place = |error: Diagnostic| error.to_string().split_once("--> ").unwrap().1.lines().next().unwrap().to_owned();
    units(texts).unwrap_err().separated().map(place).collect()
}

fn warned_lines(text: &str) -> Vec<u32> {
    units(&[text]).unwrap().1.iter().map(|warning| warning.location().unwrap().1).collect()
}

#[test]
fn every_error_is_shown_in_order_with_its_caret_under_the_operand() {
    let text = "f: setzi $m0, (1 << 20)\n{ ld32 $m0, $a1, 0; fnop }\n.glbl f\nbri .Lnowhere\nf: frob\n.byte 256";
    assert_eq!(places(&[text]), ["0.S:1:15", "0.S:2:13", "0.S:3:1", "0.S:4:5", "0.S:5:1", "0.S:5:4", "0.S:6:1"]);
}

#[test]
fn errors_of_the_linker_and_of_several_units_are_gathered_too() {
    let linked = "setzi $m0, -1\n{ fnop; nop }\n.section .text.other\nshl $m0, $m0, -1";
    assert_eq!(places(&[linked]).len(), 3);
    assert_eq!(places(&["frob", "nop", "nop\nfrob"]), ["0.S:1:1", "2.S:2:1"]);
}

#[test]
fn one_mistake_draws_one_error() {
    assert_eq!(places(&[".align 8\nnop\nrpt 2, (2f - 1f) / 8 - 1\n1: { nop; frob }\n2:"]).len(), 1);
    assert_eq!(places(&[".rept 1000000\nfrob\n.endr"]).len(), 1);
    assert_eq!(places(&[".macro 7up\nfrob\n.endm"]).len(), 1);
    assert_eq!(places(&[&"frob\n".repeat(1000)]).len(), 50);
}

#[test]
fn a_comment_that_swallows_code_draws_a_warning() {
    assert_eq!(warned_lines("nop\nnop // C:\\kernels\\\nnop"), [2]);
    assert_eq!(warned_lines("#define TWO \\\n nop // first \\\n nop"), [2]);
    assert_eq!(warned_lines("// a \\\n// b \\\n\n/* c\n // d \\\n e */ .ascii \"//\" \\\n , \"f\""), [0; 0]);
}

#[test]
fn a_condition_on_the_assemblers_symbol_draws_a_warning() {
    assert_eq!(warned_lines(".set N, 1\n#if 0\n#elif N > 0\n#endif"), [3]);
    assert_eq!(warned_lines("#if OTHER\n#endif\n#if defined(N) && N\n#else\n.set N, 1\n#endif"), [0; 0]);
}

#[test]
fn incbin_lays_down_a_part_of_a_file() {
    let text = b".data\n.incbin \"t.bin\"\n.incbin \"t.bin\", 1, 2\n.incbin \"t.bin\", 3";
    let folder = Folder::with(&[("t.bin", &[0, 255, 13, 10][..]), ("k.S", text), ("far.S", b".incbin \"t.bin\", 5")]);
    assert_eq!(bytes(&folder.assemble("k.S", &Options::default()).unwrap()), [0, 255, 13, 10, 255, 13, 10]);
    assert_says(&folder.assemble("far.S", &Options::default()).unwrap_err(), "in a file of 4");
}

#[test]
fn code_runs_on_from_one_subsection_into_the_next() {
    let joined = units(&["nop\n.subsection 1\n.align 8\n1: bri 1b\n.text\nbri 1b\nnop"]).unwrap().0;
    let plain = units(&["nop\nbri 1f\nnop\n.align 8\n1: bri 1b"]).unwrap().0;
    assert_eq!((joined.code, joined.bundles.len()), (plain.code, plain.bundles.len()));
}
