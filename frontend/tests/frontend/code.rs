//! The addresses and shapes of instructions, bundles and repeats.

use ipujit_ir::layout::CODE_BASE;
use ipujit_ir::{Failure, MainOp, Mode, Operand, Program};

use crate::{assert_says, bytes, program, symbol, units};

/// The offset and size of each bundle before the last guard.
fn shape(program: &Program) -> Vec<(u32, u32)> {
    let (_, bundles) = program.bundles.split_last().unwrap();
    bundles.iter().map(|bundle| (bundle.address() - CODE_BASE, bundle.end() - bundle.address())).collect()
}

#[test]
fn instructions_have_their_true_sizes() {
    let program = program("nop\n{ nop\nfnop }\nldconst $m0, 0xfffff\nldconst $m0, 0x100000\n.align 16\nend:");
    assert_eq!(shape(&program), [(0, 4), (4, 8), (12, 4), (16, 4), (20, 4), (24, 4), (28, 4)]);
    assert_eq!(program.bundles[6].main_op(), program.bundles[0].main_op(), "padding is `nop`");
    assert_eq!(symbol(&program, "end").address, CODE_BASE + 32);
    assert_eq!(*program.bundles[7].main_op(), MainOp::Fail(Failure::EndOfSection));
}

#[test]
fn braces_stand_anywhere_between_statements() {
    let spellings = [
        "{ nop; fnop }",
        "{\nnop\nfnop\n};",
        "{nop\n.if 0\n}\n.endif\nfnop;}",
        ".macro both a b\n\\a fnop \\b\n.endm\nboth \"{nop;\" \"};\"",
        ".allow_optimizations\n{ fnop; nop }",
    ];
    for text in spellings {
        assert_eq!(shape(&program(text)), [(0, 8)], "{text}");
    }
}

#[test]
fn branches_and_repeats_take_label_values() {
    let program = program(".align 8\nbri 2f\nrpt $m0, (2f - 1f) / 8 - 1\n1: {nop; fnop}\n{nop; fnop}\n2: nop");
    assert!(
        matches!(program.bundles[0].main_op(), &MainOp::Branch { target, .. } if target == Operand::Constant(CODE_BASE + 24))
    );
    assert!(matches!(program.bundles[1].main_op(), MainOp::Repeat { bundles: 2, .. }));
}

#[test]
fn optimisation_drops_the_fnop_that_would_misalign_a_body() {
    let body = "{ rpt 2, 0; fnop }\n{ nop; fnop }";
    assert_eq!(shape(&program(&format!(".allow_optimizations\nnop\n{body}"))), [(0, 4), (4, 4), (8, 8)]);
    assert_eq!(shape(&program(&format!(".allow_optimizations\n{body}"))), [(0, 8), (8, 8)]);
}

#[test]
fn directives_lift_checks() {
    assert_eq!(shape(&program(".allow_invalid_repeat\nrpt 2, 0\nnop\nnop")), [(0, 4), (4, 4), (8, 4)]);
    assert_eq!(program(".allow_invalid_execution_mode\nrunall $m0, $m1, 0").bundles[0].mode, Mode::Worker);
    let (program, warnings) = units(&[".warn_on_invalid_bundles\n{ nop; nop }"]).unwrap();
    assert_eq!(*program.bundles[0].main_op(), MainOp::Fail(Failure::Invalid));
    assert_says(&warnings[0], "warning");
    assert!(units(&[".warn_on_invalid_bundles\n.error_on_invalid_bundles\n{ nop; nop }"]).is_err());
}

#[test]
fn the_mode_lasts_across_sections() {
    let program = program("nop\n.supervisor\n.section .text.next\nnop");
    assert_eq!([0, 2].map(|index| program.bundles[index].mode), [Mode::Worker, Mode::Supervisor]);
}

#[test]
fn data_among_code_is_readable_and_faults_unless_it_is_an_instruction() {
    let program = program(".supervisor\nnop\n.int 7, 8\n.long 0x41800002\nnop");
    let operations: Vec<_> =
        program.bundles[1..3].iter().map(|bundle| (bundle.address() - CODE_BASE, bundle.main_op())).collect();
    assert_eq!(operations, [(4, &MainOp::Fail(Failure::Data)), (12, &MainOp::Sync { zone: 2 })]);
    assert_eq!((program.data[0].address, program.data[0].bytes[4]), (CODE_BASE + 4, 8));
}

#[test]
fn half_literals_and_register_numbers_are_constants() {
    let program = program(".data\n.half 1.0h, -2.5h, infh, 6.1035156e-5h\n.byte $WSR + 1");
    assert_eq!(bytes(&program), [0x00, 0x3c, 0x00, 0xc1, 0x00, 0x7c, 0x00, 0x04, 2]);
}

#[test]
fn an_instruction_knows_its_line_and_the_macros_that_led_to_it() {
    let program = program(".macro inner\nnop\n.endm\n.macro outer\n.rept 1\ninner\n.endr\n.endm\nouter");
    let lines: Vec<_> = program.sources.chain(program.bundles[0].origin()).map(|origin| origin.line).collect();
    assert_eq!(lines, [2, 6, 9]);
}
