//! Symbols and sections across units.

use ipujit_frontend::{Options, Source};
use ipujit_ir::layout::{CODE_BASE, MEMORY_BASE};
use ipujit_ir::{MainOp, SymbolKind};

use crate::{assert_says, build, bytes, program, symbol, units, words};

#[test]
fn globals_are_shared_and_other_names_are_not() {
    let first = ".data\nown: .int shared + 4, own, LIMIT";
    let second = ".data\n.globl shared, LIMIT\n.set LIMIT, 7\nshared: own: .int own";
    let (program, _) = units(&[first, second]).unwrap();
    assert_eq!(words(&program), [CODE_BASE + 16, CODE_BASE, 7, CODE_BASE + 12]);
    assert_eq!(program.end, CODE_BASE + 16);
}

#[test]
fn code_precedes_data_and_sections_keep_their_alignment() {
    let program =
        program(".data\n.align 64\ndata: .byte 1\n.section .text.a\nnop\n.section b, \"ax\"\n.align 16\nb: nop");
    assert_eq!((symbol(&program, "b").address, symbol(&program, "b").kind), (CODE_BASE + 16, SymbolKind::Code));
    assert_eq!((symbol(&program, "data").address, symbol(&program, "data").kind), (CODE_BASE + 64, SymbolKind::Data));
}

#[test]
fn a_global_defined_twice_names_both_places() {
    let error = units(&[".globl f\nf:", "\n.globl f\nf:"]).unwrap_err();
    assert_eq!(error.location(), Some(("1.S", 3)));
    assert_says(&error, "0.S:2");
}

#[test]
fn weak_symbols_give_way_and_default_to_zero() {
    let (program, _) = units(&[".data\n.weak a, none\na: .int a, none", ".data\n.globl a\na:"]).unwrap();
    assert_eq!(words(&program), [CODE_BASE + 8, 0]);
}

#[test]
fn missing_symbols_get_distinct_addresses_below_memory() {
    let (program, warnings) =
        build(&[Source::text("k.S", "call $lr, absent\nbri other")], &Options::default(), &["wanted"]).unwrap();
    let [absent, other, wanted] = ["absent", "other", "wanted"].map(|name| symbol(&program, name));
    assert!([absent, other, wanted].iter().all(|symbol| symbol.kind == SymbolKind::Missing));
    assert!(absent.address < other.address && other.address < wanted.address && wanted.address < MEMORY_BASE);
    assert!(matches!(program.bundles[0].main_op(), MainOp::Call { target, .. } if *target == absent.address));
    assert_eq!(warnings, []);
}

#[test]
fn a_missing_symbol_that_resembles_a_label_draws_a_warning_unless_declared() {
    assert_says(&units(&["again: bri agian"]).unwrap().1[0], "did you mean `again`?");
    assert_eq!(units(&[".extern agian\nagain: bri agian"]).unwrap().1, []);
}

#[test]
fn a_missing_symbol_used_as_a_value_draws_a_warning_at_that_use() {
    for used in ["setzi $m1, COUNT", "{ nop ; setzi $a1, COUNT + 1 }", ".int COUNT"] {
        let (_, warnings) = units(&[&format!("bri COUNT\n{used}")]).unwrap();
        assert_eq!(warnings.iter().map(|each| each.location()).collect::<Vec<_>>(), [Some(("0.S", 2))], "{used}");
        assert_says(&warnings[0], "`COUNT` is not defined");
    }
    for quiet in [".extern f\nsetzi $m1, f", ".globl f\nsetzi $m1, f", "brz $m0, f", "setzi $m1, _Z1fv"] {
        assert_eq!(units(&[quiet]).unwrap().1, [], "{quiet}");
    }
}

#[test]
fn a_missing_name_of_a_built_in_header_draws_a_warning_even_if_declared() {
    let (_, warnings) = units(&[".extern CTXT_WORKERS\nsetzi $m1, CTXT_WORKERS"]).unwrap();
    assert_says(&warnings[0], "#include \"arch/gc_tile_defines.h\"");
}

#[test]
fn the_header_places_floating_point_fields() {
    let fields = "CSR_W_FP_CTL__RND__SHIFT, CSR_W_FP_CTL__RND__MASK, CSR_S_FP_ICTL__NANOO__SHIFT, \
        CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_STS__OFLO__SHIFT, CSR_W_FP_STS__OFLO__MASK";
    let program = program(&format!("#include \"arch/gc_tile_defines.h\"\n.data\n.int {fields}"));
    assert_eq!(words(&program), [16, 7, 20, 3, 2, 1]);
}

#[test]
fn a_misspelt_directive_draws_a_warning_and_a_comment_does_not() {
    for (text, meant) in
        [("#defien N 4", "`#define`"), ("#inlcude <a>", "`#include`"), ("#if 0\n#esle\n#endif", "`#else`")]
    {
        assert_says(&units(&[text]).unwrap().1[0], meant);
    }
    assert_eq!(units(&["# defined below\n#is zero\n#pragma other\n#line 3\n#todo"]).unwrap().1, []);
}

#[test]
fn stack_declarations_reach_their_symbols() {
    let program = program(
        r#"#include "poplar/StackSizeDefs.hpp"
        DEF_STACK_USAGE (8 + LATER) whole
        DEF_STACK_USAGE 4 .text.shared
        DEF_STACK_SIZE_OWN 32 leaf
        DEF_STACK_SIZE_OWN 32 caller
        .set LATER, 16
        whole: undeclared: nop
        .section .text.shared, FUNCTION_IS_WORKER
        by_section: nop
        .section .text.leaf
        leaf: bri leaf
        .section .text.caller
        caller: call $lr, undeclared"#,
    );
    let declared =
        ["whole", "undeclared", "by_section", "leaf", "caller"].map(|name| symbol(&program, name).stack_bytes);
    assert_eq!(declared, [Some(24), None, Some(4), Some(32), None]);
}

#[test]
fn addresses_can_count_words() {
    let program = program("f: nop\n.data\n.int f@relative@16@s2, f@abs18@s2\n.supervisor\n.text\nrun $m0, $m1, f");
    assert_eq!(words(&program), [(CODE_BASE - MEMORY_BASE) / 4, CODE_BASE / 4]);
    assert!(matches!(program.bundles[1].main_op(), MainOp::Run { offset, .. } if *offset == CODE_BASE - MEMORY_BASE));
}

#[test]
fn compiler_output_assembles() {
    let text = r#"
        .text
        .allow_optimizations
        .file "scale.cpp"
        .section .text._Z5scalei,"axG",@progbits,_Z5scalei,comdat
        .weak _Z5scalei                       # -- Begin function _Z5scalei
        .p2align 2
        .type _Z5scalei,@function
    _Z5scalei:                                # @_Z5scalei
    .Lfunc_begin0:
        .file 1 "/src" "scale.cpp"
        .loc 1 3 0 prologue_end
        .cfi_startproc
    # %bb.0:
    # if it is zero, so is the result
        setzi $m1, .L.table
        br $m10
    .Lfunc_end0:
        .size _Z5scalei, .Lfunc_end0-_Z5scalei
        .cfi_endproc
        .section .stack_sizes,"o",@progbits,.text._Z5scalei
        .long .Lfunc_begin0
        .byte 0
        .section .rodata.str1.1,"aMS",@progbits,1
    .L.table:
        .asciz "a"
        .local count
        .comm count,2,4
        .section .debug_info,"",@progbits
        .long .Lline_table_start0
        .uleb128 .Lfunc_end0-.Lfunc_begin0
        .ident "clang"
        .section ".note.GNU-stack","",@progbits
        .addrsig
    "#;
    let (program, _) = build(&[Source::text("scale.s", text)], &Options::default(), &[]).unwrap();
    assert_eq!(program.entries().map(|entry| &entry.name).collect::<Vec<_>>(), ["_Z5scalei"]);
    assert_eq!(bytes(&program), b"a\0\0\0");
    assert!(!symbol(&program, "count").global);
}
