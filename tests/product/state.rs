//! The bits of vertex state, as a kernel reads them.

use ipujit::Machine;

use crate::support::{assert_mentions, failure, parse, run};

/// A job whose vertex copies the first `words` of a struct of `fields` to `out`.
fn job(fields: &str, words: usize) -> ipujit::Job {
    let text = format!(
        r#"
        sources = ["toolbox.S"]
        tensors.low = {{ dtype = "f16", shape = [10, 100], address = 0x60000 }}
        tensors.high = {{ dtype = "f32", shape = [3000], address = 0xd0000 }}
        tensors.out = {{ dtype = "u32", shape = [{words}] }}
        structs.under_test.fields = [{fields}]
        structs.pair.fields = [{{ u32 = 11 }}, {{ u32 = 22 }}]
        vertex = [{{ entry = "copy", kind = "worker", state = [{{ ptr = "under_test" }}, {{ span = "out" }}] }}]
        "#
    );
    parse(&text).unwrap()
}

fn out(machine: &Machine) -> Vec<u32> {
    machine.read("out").unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_words(fields: &str, expected: &[u32]) {
    assert_eq!(out(&run(&job(fields, expected.len()))), expected, "{fields}");
}

/// Follows a pointer that the struct held.
fn words_at(mut machine: Machine, address: u32) -> Vec<u32> {
    machine
        .launch(&ipujit::Vertex::worker("copy", [ipujit::Field::value(address), ipujit::Field::span("out")]))
        .unwrap();
    out(&machine)
}

#[test]
fn numbers_are_aligned_as_in_c() {
    assert_words("{ u8 = 1 }, { u16 = 2 }, { i8 = -1 }, { i32 = -2 }", &[0x0002_0001, 0xff, 0xffff_fffe]);
    assert_words("{ bool = true }, { u8 = 0x20 }, { f16 = 1.5 }, { f32 = -2 }", &[0x3e00_2001, 0xc000_0000]);
}

#[test]
fn pointers_use_poplars_encodings() {
    assert_words(r#"{ u8 = 9 }, { ptr = "low", offset = 3 }"#, &[9, 0x60006]);
    assert_words(
        r#"{ u16 = 9 }, { span = "low" }, { span = "high", offset = 2, count = 5 }"#,
        &[9, 0x60000, 1000, 0xd0008, 5],
    );
    assert_words(r#"{ short_span = "high", offset = 1000 }"#, &[2000 << 20 | 0xd0fa0]);
    assert_words(r#"{ scaled_ptr128 = "high", offset = 4 }, { scaled_ptr64 = "low" }"#, &[0xc000_d001]);
    assert_words(r#"{ scaled_ptr32 = "low", offset = 2 }"#, &[(0x60004 - 0x4c000) / 4]);
    assert_words(r#"{ len = "low" }, { len = "low", axis = 0 }"#, &[1000, 10]);
}

#[test]
fn a_pointer_into_a_struct_counts_fields() {
    let machine = run(&job(r#"{ span = "pair", offset = 1 }"#, 2));
    let words = out(&machine);
    assert_eq!((words_at(machine, words[0])[0], words[1]), (22, 1));
}

#[test]
fn a_vector_list_packs_offsets_and_counts() {
    let list = r#"{ vector_list = [{ span = "high", offset = 2, count = 7 }, "low"], align = 8 }"#;
    let machine = run(&job(list, 2));
    let words = out(&machine);
    assert_eq!((words[0], words[1] >> 24), (0x60000, 2));
    assert_eq!(words_at(machine, words[1] & 0xff_ffff), [7 << 18 | (0x70008 / 8), 1000 << 18]);

    let many = format!("{{ vector_list = [{}] }}", r#""low", "#.repeat(0x123));
    let machine = run(&job(&many, 2));
    let words = out(&machine);
    assert_eq!((words[0], words[1] >> 24), (0x0106_0000, 0x23));
    assert_eq!(words_at(machine, words[1] & 0xff_ffff), [1000 << 20; 2]);
}

#[test]
fn a_symbol_is_an_address_to_branch_to() {
    let distance = out(&run(&job(r#"{ symbol = "copy" }, { symbol = "idle" }"#, 2)));
    assert_eq!(distance[1] - distance[0], 7 * 4);
}

#[test]
fn what_an_encoding_cannot_hold_is_refused() {
    let cases = [
        (r#"{ short_span = "high" }"#, "cannot count 3000 elements of `high`; the limit is 2047"),
        (r#"{ scaled_ptr64 = "high" }"#, "cannot reach `high`"),
        (r#"{ scaled_ptr32 = "high" }"#, "region = 0"),
        (r#"{ scaled_ptr128 = "low", offset = 4 }"#, "aligned to 16 bytes"),
        (r#"{ vector_list = [{ span = "low", offset = 1 }], align = 4 }"#, "aligned to 4 bytes"),
        (r#"{ vector_list = ["high"], align = 1 }"#, "the limit is 2047"),
        (r#"{ vector_list = ["high"], align = 3 }"#, "power of two"),
        (r#"{ span = "low", offset = 999, count = 2 }"#, "999..1001 are not all within `low`"),
        (r#"{ ptr = "pair", offset = 3 }"#, "which has 2"),
        (r#"{ ptr = "hihg" }"#, "did you mean `high`?"),
        (r#"{ len = "low", axis = 2 }"#, "no axis 2"),
        (r#"{ symbol = "nowhere" }"#, "unknown symbol `nowhere`"),
    ];
    for (field, cause) in cases {
        assert_mentions(failure(&job(field, 1)), &[cause, "job.toml:6"]);
    }
}
