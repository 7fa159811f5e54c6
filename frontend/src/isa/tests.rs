//! Tests of the table's consistency, and of what the parser accepts, prints and refuses.

use std::collections::HashSet;

use ipujit_ir::{Arch, AuxOp, Failure, MainOp, Mode};

use super::*;

const WORKER: Target =
    Target { arch: Arch::Ipu2, mode: Mode::Worker, allow_other_mode: false, allow_invalid_operands: false };
const SUPERVISOR: Target = Target { mode: Mode::Supervisor, ..WORKER };
pub(super) const ANY: Target = Target { arch: Arch::Ipu21, allow_other_mode: true, ..WORKER };
const LAX: Target = Target { allow_invalid_operands: true, ..WORKER };

/// Stands in for the assembler's expressions: numbers and built-in names.
fn evaluate(text: &str, target: Target) -> Result<i64, Error> {
    let flag = || flag_constants(target.arch).into_iter().find(|(name, _)| name == text).map(|(_, value)| value);
    let radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let number = || radix("0x", 16).or(radix("0b", 2)).or(radix("", 10)).or_else(flag).expect(text);
    csr_number(text, target).unwrap_or_else(|| Ok(number()))
}

fn assemble(text: &str, target: Target) -> Result<Vec<Instruction>, Error> {
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let statement = Statement::parse(mnemonic, operands, target)?;
    statement.resolve(&statement.expressions().map(|text| evaluate(text, target)).collect::<Result<Vec<_>, _>>()?)
}

pub(super) fn one(text: &str, target: Target) -> Instruction {
    assemble(text, target).unwrap().remove(0)
}

fn printed(text: &str) -> String {
    assemble(text, ANY).unwrap().iter().map(Instruction::to_string).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let error = result.expect_err(expected);
    let text = format!("{}; {}", error.message, error.help.unwrap_or_default());
    assert!(text.contains(expected), "`{text}` lacks `{expected}`");
}

/// The form with its destinations apart, and each immediate at its least or its greatest.
fn example(form: &'static Form, greatest: bool) -> Instruction {
    let value = |(index, kind): (usize, &Kind)| match *kind {
        Kind::Imm(immediate) if greatest => immediate.range().rev().find(|&value| immediate.accepts(value)).unwrap(),
        Kind::Imm(immediate) => *immediate.range().start(),
        _ => 4 * (index as i64 % 4),
    };
    Instruction::new(form, form.operands().iter().enumerate().map(value).collect(), Mode::Worker)
}

#[test]
fn every_form_reads_back_as_it_prints_and_lowers_in_its_lane() {
    for form in Form::all().iter().filter(|form| form.mnemonic() != "ldconst") {
        for instruction in [example(form, false), example(form, true)] {
            let text = instruction.to_string();
            let again = one(&text, ANY);
            assert_eq!((again.form, again.to_string()), (form, text));
            match again.lower() {
                Op::Main(MainOp::Fail(Failure::Unsupported)) => assert!(!form.is_supported(), "{form}"),
                Op::Main(MainOp::Fail(Failure::Invalid)) => panic!("{again} is invalid"),
                Op::Main(_) => assert_eq!(form.lane(), Lane::Main, "{form}"),
                Op::Aux(_) => assert_eq!(form.lane(), Lane::Aux, "{form}"),
            }
        }
    }
}

#[test]
fn no_two_forms_are_written_alike() {
    let mut seen = HashSet::new();
    for form in Form::all() {
        let syntax: Vec<_> = form.operands().iter().map(|kind| kind.syntax()).collect();
        assert!(seen.insert(format!("{} {syntax:?}", form.mnemonic())), "{form}");
    }
}

#[test]
fn spellings_print_in_one_way() {
    for (written, canonical) in [
        ("ADD $sp,$lr ,  $m15", "add $m11, $m10, $mzero"),
        ("ld64step $a4: 5, $mzero, $m1 +=, -1", "ld64step $a4:5, $mzero, $m1+=, -1"),
        ("f16v8tof8 $ap2, $aq0", "f16v8tof8 $a4:5, $a0:3"),
        ("f16v4mul $a14:15, $a0:B, $a2:3", "f16v4mul $azeros, $a0:BL, $a2:3"),
        ("f32v2mul $a0:1, $azero:BL, $a2:3", "f32v2mul $a0:1, $azero:B, $a2:3"),
        ("ld32 $m0, $m13, $azero, 1", "ld32 $m0, $mvertex_base, $mzero, 1"),
        ("ldst64pace $a0:1, $a2:3, $m0:1+=, $m2, 6", "ldst64pace $a0:1, $a2:3, $m0:1+=, $m2, 0b0110"),
        ("or $a0, $a0, -1048576", "or $a0, $a0, 0xfff00000"),
        ("get $m0, 1", "get $m0, $WSR"),
        ("put 1, $a0", "put $FP_CLR, $a0"),
        ("ld64putcs $CWEI_2_1", "ld64putcs 9"),
        ("run $m0, $m1, 0x4c010", "run $m0, $m1, 4"),
        ("ldconst $m1, 0xfffff", "setzi $m1, 0xfffff"),
        ("ldconst $m1, 0x100000", "setzi $m1, 0; or $m1, $m1, 0x100000"),
        ("ldconst $a1, -2", "setzi $a1, 0xffffe; or $a1, $a1, 0xfff00000"),
    ] {
        assert_eq!(printed(written), canonical);
    }
}

#[test]
fn a_quoted_comma_does_not_split_operands() {
    let statement = Statement::parse("rpt", "',', (2f - 1f) / 8", WORKER).unwrap();
    assert_eq!(statement.expressions().collect::<Vec<_>>(), ["','", "(2f - 1f) / 8"]);
}

#[test]
fn only_ldconst_needs_its_value_for_its_size() {
    let words = |mnemonic, value| Statement::parse(mnemonic, "$m0, k", WORKER).unwrap().words(&[value]);
    assert_eq!(words("setzi", None), Ok(1));
    assert_eq!(words("ldconst", Some(0xfffff)), Ok(1));
    assert_eq!(words("ldconst", Some(-1)), Ok(2));
    assert_refused(words("ldconst", None), "must be known");
}

#[test]
fn mistakes_are_named() {
    for (text, expected) in [
        ("f32ad $a0, $a1, $a2", "did you mean `f32add`?"),
        ("add $m0, $m1", "takes 3 operands, not 2"),
        ("ld32 $m0", "takes 3 or 4 operands, not 1"),
        ("add $m0, , $m1", "operand is missing"),
        ("add $m0, $m1, $m2,", "operand is missing"),
        ("add $m0 $m1, $m2", "is a comma missing?"),
        ("add $m16, $m1, $m2", "`$m16` is not a register"),
        ("xor $m0, $mzer, $m2", "did you mean `$mzero`?"),
        ("add $m0, $a1, $m2", "operand 2 of `add` cannot be `$a1`"),
        ("ld32step $m0, $mzero, $m1, 1", "ld32step $mD, $mBASE, $mP+=, STEP[-128..127]"),
        ("st32 $m0, $m1, $m2, $m3", "operand 4 of `st32` cannot be `$m3`"),
        ("f32v2add $a0:1, $a2:BU, $a4:5", "cannot be `$a2:BU`"),
        ("f16v4min $a0:1, $a2:BL, $a4:5", "cannot be `$a2:BL`"),
        ("zero $a1:0", "not a register operand"),
        ("zero $a14:16", "not a register operand"),
        ("zero $a1:2", "`$a1:2` is misaligned"),
        ("add $m0, $m1, 65536", "is 65536, but must be from -32768 to 65535"),
        ("mul $m0, $m1, 32768", "from -32768 to 32767"),
        ("cmpult $m0, $m1, -1", "from 0 to 65535"),
        ("and $m0, $m1, 0xfff00000", "from 0 to 4095"),
        ("or $m0, $m1, 0x100001", "within the lowest 12 bits or within the highest 12"),
        ("setzi $m0, 0x100000", "`ldconst` loads any 32-bit value"),
        ("ldconst $m0, 0x100000000", "must be from -2147483648 to 4294967295"),
        ("ld32step $m0, $mzero, $m1+=, 128", "from -128 to 127"),
        ("rpt 1, 256", "from 0 to 255"),
        ("bri 0x4c002", "a multiple of 4"),
        ("f32int $a0, $a0, 5", "unsupported"),
        ("f16v4sisoamp $a0:1, $a0:1, $a0:1, 4", "`TAMP_F16V4_E<1-4>_P<0-3>`"),
        ("ld2x64pace $azeros, $azeros, $m0:1+=, $m2, 0", "both loads of `ld2x64pace` write `$azeros`"),
        ("ld64a32pace $a0:1, $a1, $m0:1+=, $m2, 0", "write `$a1`"),
        ("f8v4tof16 $a0:1, $a0", "`f8v4tof16` needs ipu21"),
        ("roll8l $a0, $a0, $a0", "`roll8l $aD, $aX, $aY` needs ipu21"),
        ("uget $a0, $FP_SCL", "`$FP_SCL` needs ipu21"),
        ("sync 2", "`sync` is only for supervisor code"),
        ("get $m0, $FP_ICTL", "`$FP_ICTL` is only for supervisor code"),
    ] {
        assert_refused(assemble(text, WORKER), expected);
    }
    for text in ["fnop", "rpt 1, 0", "exitz $m0", "ld32 $a0, $m0, 0", "tapack $m0:1, $m0, $m0, $m0", "get $m0, $WSR"] {
        assert_refused(assemble(text, SUPERVISOR), "only for worker code");
    }
}

#[test]
fn invalid_operands_can_be_put_off_until_reached() {
    for text in ["zero $a1:2", "bri 0x200000"] {
        assert_eq!(one(text, LAX).lower(), Op::Main(MainOp::Fail(Failure::Invalid)), "{text}");
    }
    assert!(matches!(one("ld2x64pace $a0:1, $a0:1, $m0:1+=, $m2, 0", LAX).lower(), Op::Main(MainOp::Memory(_))));
    assert_refused(assemble("add $m0, $m0, 65536", LAX), "must be from");
}

#[test]
fn bundles_follow_the_rules() {
    let bundle = |main, aux| check_bundle(&one(main, WORKER), &one(aux, WORKER));
    assert_eq!(bundle("st64 $a0:1, $m0, 0", "zero $a0:1"), Ok(()));
    assert_eq!(bundle("ld64 $azeros, $m0, 0", "fnop"), Ok(()));
    assert_eq!(bundle("rpt 1, 0", "put $TAS, $a0"), Ok(()));
    assert_refused(bundle("fnop", "nop"), "`fnop` cannot come first");
    assert_refused(bundle("nop", "mov $m0, $a0"), "cannot come second");
    assert_refused(bundle("exitz $m0", "fnop"), "`exitz` cannot be part of a bundle");
    assert_refused(bundle("ld128 $a0:3, $m0, 0", "zero $a2:3"), "both halves of the bundle write `$a2:3`");
    assert_refused(bundle("ld64 $azeros, $m0, 0", "setzi $a15, 1"), "write `$azero`");
    assert_refused(bundle("ld64 $a12:13, $m0, 0", "fnop"), "write `$a13`");
}

#[test]
fn a_bundle_with_an_unsupported_half_only_faults() {
    let aux = one("f32sisov2slic $a0:1, $a2, $a4:5, 0", WORKER);
    assert_eq!(lower_bundle(&one("zero $m0", WORKER), &aux), (MainOp::Fail(Failure::Unsupported), AuxOp::Nop));
}

#[test]
fn a_repeat_body_has_no_control_or_system_instruction() {
    assert_eq!(check_repeatable(&one("ld32 $m0, $m0, 0", WORKER)), Ok(()));
    for text in ["brz $m0, 0", "call $lr, 0", "rpt 1, 0", "get $m0, 1", "put 1, $a0", "trap 0"] {
        assert_refused(check_repeatable(&one(text, WORKER)), "body of a `rpt`");
    }
}
