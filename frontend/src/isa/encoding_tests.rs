//! Tests of the table's bits.

use fastrand::Rng;
use ipujit_ir::{Arch, Mode};

use super::tests::{ANY, one};
use super::*;

fn decode(word: u32) -> Option<Instruction> {
    Instruction::decode(word, Arch::Ipu21, Mode::Worker)
}

fn random(form: &'static Form, rng: &mut Rng) -> Instruction {
    let value = |kind: &Kind| loop {
        let Kind::Imm(immediate) = *kind else {
            let count = i64::from(kind.group(0).unwrap().count);
            return rng.i64(0..16 / count) * count;
        };
        let (least, greatest) = immediate.range().into_inner();
        let values = [least, greatest, rng.i64(least..=greatest), rng.i64(0..4096), rng.i64(0..4096) << 20];
        if let Some(value) = rng.choice(values).filter(|&value| immediate.accepts(value)) {
            return value;
        }
    };
    Instruction::new(form, form.operands().iter().map(value).collect(), Mode::Worker)
}

#[test]
fn every_form_survives_encoding_decoding_and_printing() {
    let mut rng = Rng::with_seed(1);
    for form in Form::all().iter().filter(|form| form.mnemonic() != "ldconst") {
        for _ in 0..40 {
            let written = random(form, &mut rng);
            let word = written.encode();
            let decoded = decode(word).unwrap_or_else(|| panic!("`{written}` gives the unknown word {word:#x}"));
            assert_eq!(decoded.lower(), written.lower(), "`{written}` became `{decoded}`");
            assert_eq!(decoded.expanded().form, written.expanded().form, "`{written}` became `{decoded}`");
            let again = one(&decoded.to_string(), Target { allow_invalid_operands: true, ..ANY });
            assert_eq!(again.encode(), word, "`{written}` became `{decoded}`");
        }
    }
}

#[test]
fn a_word_that_decodes_keeps_its_meaning_when_encoded_again() {
    let mut rng = Rng::with_seed(2);
    let mut known = 0;
    for encoding in Form::all().iter().flat_map(|form| form.encodings) {
        for _ in 0..20 {
            let Some(decoded) = decode(encoding.opcode | rng.u32(..) & !encoding.fixed_bits()) else { continue };
            assert_eq!(decode(decoded.encode()).map(|again| again.lower()), Some(decoded.lower()), "{decoded}");
            known += 1;
        }
    }
    assert!(known > 1000);
}

#[test]
fn no_word_has_two_encodings_and_no_bit_two_uses() {
    let all: Vec<_> = Form::all().iter().flat_map(|form| form.encodings.iter().map(move |each| (form, each))).collect();
    for (index, (form, encoding)) in all.iter().enumerate() {
        let bits: u32 = encoding.fields.iter().map(|field| field.mask().count_ones()).sum();
        assert_eq!(bits + encoding.fixed_bits().count_ones(), 31, "{form}");
        assert_eq!(encoding.opcode & !encoding.fixed_bits(), 0, "{form}");
        for (other_form, other) in &all[..index] {
            let shared = encoding.fixed_bits() & other.fixed_bits();
            assert_ne!(encoding.opcode & shared, other.opcode & shared, "{form} and {other_form}");
        }
    }
}

/// The words occur in objects that Graphcore's compiler wrote.
#[test]
fn words_are_those_of_real_objects() {
    for (word, text) in [
        (0x22bb_fff0, "add $m11, $m11, -16"),
        (0x4226_800f, "and $m6, $m2, 15"),
        (0x4460_a170, "andc $m7, $m6, $m10"),
        (0x43a0_0000, "br $m10"),
        (0x2622_0000, "cmpeq $m2, $m2, 0"),
        (0x2911_0001, "cmpslt $m1, $m1, 1"),
        (0x4440_6221, "cmpult $m2, $m4, $m6"),
        (0x4300_2000, "exitnz $m0"),
        (0x5800_1060, "f32add $a6, $a0, $a1"),
        (0x5810_0500, "f32div $a0, $a1, $a0"),
        (0x5800_2303, "f32v2mul $a0:1, $a0:1, $a2:3"),
        (0x4107_00a7, "get $m7, 167"),
        (0x01d0_f000, "ld32 $m0, $mvertex_base, $mzero, 0"),
        (0x1ef4_2201, "ld64step $a4:5, $mzero, $m2+=, 1"),
        (0x0700_9080, "ldz8 $m0, $m0, $m9, 128"),
        (0x4490_5202, "max $m0, $m9, $m5"),
        (0x4727_6a00, "movz $m6, $m2, $m7"),
        (0x3633_0006, "mul $m3, $m3, 6"),
        (0x4231_9001, "or $m1, $m3, 1"),
        (0x4310_80a7, "put 167, $m1"),
        (0x1990_0063, "setzi $m9, 99"),
        (0x4202_e010, "shrs $m2, $m0, 16"),
        (0x4400_f513, "sort4x16lo $m1, $m0, $mzero"),
        (0x4fb8_f003, "st32 $m8, $m11, $mzero, 3"),
        (0x4ef1_0001, "st32step $m1, $mzero, $m0+=, 1"),
        (0x5fb0_f069, "st64 $a6:7, $m11, $mzero, 9"),
        (0x4c80_7000, "stm32 $m0, $m8, $m7"),
        (0x44b0_c662, "sub $m6, $mworker_base, $m11"),
        (0x4180_0001, "sync 1"),
        (0x4460_5771, "xor $m7, $m6, $m5"),
    ] {
        assert_eq!(one(text, ANY).encode(), word, "{text}");
    }
}

#[test]
fn some_words_are_no_instruction() {
    let word = |text| one(text, ANY).encode();
    let odd_pair = word("f32v2add $a0:1, $a2:3, $a4:5") | 1 << 20;
    for word in [0, u32::MAX, odd_pair] {
        assert!(decode(word).is_none(), "{word:#x}");
    }
    assert!(Instruction::decode(word("f8v4tof16 $a0:1, $a0"), Arch::Ipu2, Mode::Worker).is_none());
    let [main, aux] = ["nop", "fnop"].map(|text| word(text) | IN_BUNDLE);
    let words = |first, second| Decoded::new(first, second, Arch::Ipu2, Mode::Worker);
    assert!(matches!(words(main, Some(aux)), Decoded::Bundle(..)));
    for (first, second) in [(main, None), (aux, Some(main)), (main, Some(main)), (main, Some(aux & !IN_BUNDLE))] {
        assert!(matches!(words(first, second), Decoded::Unknown));
    }
}
