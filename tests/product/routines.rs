//! Code that takes its arguments in registers, and names tensors as symbols.

use ipujit::{Buffer, DType, Field, Job, Tensor, Vertex};

use crate::support::{assert_mentions, failure, parse, program, run};

const ROUTINES: &str = "
.globl put_sum, put_each, word
.supervisor
put_sum:
  setzi $m1, table + 4
  ld32 $m1, $m1, 0
  add $m1, $m1, $m0
  add $m9, $m1, $m9
  st32 $m9, $m2, 0
  br $lr
.worker
put_each:
  get $m0, $WSR
  and $m0, $m0, 7
  { add $m3, $m3, $m0; f32add $a0, $a1, $a1 }
  stm32 $m3, $m2, $m0
  st32 $a0, $m4, $m0
  exitz $mzero
.data
word: .long table
";

fn with_table() -> Job {
    Job::new(&program(ROUTINES)).tensor("t", Buffer::new(Tensor::from_slice(&[1u32, 50])).symbol("table"))
}

fn put_sum() -> Vertex {
    Vertex::supervisor("put_sum", []).register("m2", Field::ptr("y")).register("$m0", Field::value(-9i8))
}

#[test]
fn a_supervisor_takes_registers_and_finds_a_tensor_in_every_layout() {
    let job = with_table().tensor("y", Buffer::expecting(Tensor::from_slice(&[42u32])));
    let whole = job.clone().vertex(put_sum().register("m9", Field::value(1u16)));
    for placement in [1, 2, 2, 1] {
        run(&whole.clone().placement(placement));
    }
    let report = whole.sanitize(2).unwrap();
    assert!(report.is_clean(), "{report:?}");
    assert_eq!(job.vertex(put_sum()).sanitize(0).unwrap().findings[0].kind, "undefined-value");
}

#[test]
fn each_worker_of_a_multi_vertex_gets_the_values() {
    let vertex = Vertex::multi("put_each", []).register("m2", Field::span("x")).register("m4", Field::ptr("y"));
    let job = with_table()
        .tensor("x", Buffer::expecting((6u32..12).collect()))
        .tensor("y", Buffer::expecting(Tensor::from_slice(&[3f32; 6])))
        .vertex(vertex.register("a1", Field::value(1.5f32)));
    run(&job);
    assert!(job.sanitize(0).unwrap().is_clean());
}

#[test]
fn a_job_file_has_both() {
    let job = r#"
        sources = ["toolbox.S"]
        tensors.x = { dtype = "u32", values = [1], expect = [2], symbol = "counter" }
        vertex = [{ entry = "increment", kind = "worker", state = [{ symbol = "counter" }], registers.a0.f32 = 1 }]
    "#;
    run(&parse(job).unwrap());
}

#[test]
fn mistakes_are_named() {
    let job = with_table().tensor("y", Buffer::blank(DType::U32, &[1]));
    let one = || Field::value(1u32);
    let cases = [
        (put_sum().register("m10", one()), "m10 holds its return address"),
        (put_sum().register("a0", one()), "`a0` is not a register that can be given"),
        (put_sum().register("é", one()), "`é` is not a register"),
        (put_sum().register("m9", Field::span("y")), "needs the next register"),
        (put_sum().register("m1", Field::span("y")), "`m2` is given two values"),
        (Vertex::supervisor("put_sum", [one()]).register("m0", one()), "address of a supervisor's state"),
    ];
    for (vertex, cause) in cases {
        assert_mentions(failure(&job.clone().vertex(vertex)), &[cause]);
    }
    for (symbol, cause) in [("table", "two tensors have the symbol"), ("word", "a source defines it too")] {
        assert_mentions(failure(&job.clone().tensor("z", Buffer::blank(DType::U8, &[1]).symbol(symbol))), &[cause]);
    }
}
