//! C++ can only fault.

use ipujit::{Buffer, DType, ErrorKind, Job, Vertex};

use crate::program;
use crate::support::{assert_mentions, failure, line_of};

const MISCHIEF: &str = r#"
int elsewhere(int);
__attribute__((noinline)) int deep(int n) { volatile int frame[8] = {n}; return deep(n + 1) + frame[0]; } // deep
struct Mischief : Vertex {
  Output<Vector<int>> y;
  int choice, n;
  void compute() {
    volatile int *out = &y[0];
    if (choice == 0) out[n] = 7; // wild
    if (choice == 1) while (*out == 0) {} // spin
    if (choice == 2) *out = deep(n);
    if (choice == 3) *out = 100 / n; // divide
    if (choice == 4) assert(n == 1); // assert
    if (choice == 5) *out = elsewhere(n); // missing
    if (choice == 6) memset(&y[0], 0, n); // memset
    if (choice == 7) *out = reinterpret_cast<int (*)()>(n)(); // jump
    if (choice == 8) asm volatile("1: bri 1b"); // inline
    if (choice == 9) asm volatile("ld32 $m0, %0, 0" : : "r"(n)); // load
    if (choice == 10) y[0] = out[n]; // read
  }
};"#;

fn job(choice: i32, n: i32) -> Job {
    let vertex = Vertex::named("Mischief").field("y", "y").field("choice", choice).field("n", n);
    Job::new(&program(MISCHIEF)).tensor("y", Buffer::blank(DType::I32, &[2])).vertex(vertex).max_steps(100_000)
}

#[test]
fn each_fault_has_its_kind_and_line() {
    let cases = [
        (0, 100_000_000, "invalid-address", "// wild"),
        (0, -1_000_000, "invalid-address", "// wild"),
        (1, 0, "step-limit", "// spin"),
        (2, 0, "stack-overflow", "// deep"),
        (3, 0, "invalid-operation", "// divide"),
        (4, 0, "assertion", "// assert"),
        (5, 0, "missing-symbol", "// missing"),
        (6, -1, "invalid-address", "// memset"),
        (7, 12345, "invalid-pc", "// jump"),
        (8, 0, "step-limit", "// inline"),
        (9, 0, "invalid-address", "// load"),
    ];
    for (choice, n, kind, marker) in cases {
        let error = failure(&job(choice, n));
        let fault = error.fault().unwrap_or_else(|| panic!("{error}"));
        assert_eq!((&*fault.kind, fault.line), (kind, Some(1 + line_of(MISCHIEF, marker))), "{error}");
    }
}

#[test]
fn an_endless_loop_can_be_cancelled() {
    for choice in [1, 8] {
        let error = job(choice, 0).max_steps(u64::MAX).cancel_when(|| true).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn the_sanitizer_reports_what_lies_outside_tensors_and_nothing_else() {
    let found = |choice, n| {
        let findings = job(choice, n).sanitize(2).unwrap().findings.into_iter();
        findings.map(|finding| (finding.kind, finding.line.unwrap() - 1, finding.element)).collect::<Vec<_>>()
    };
    assert_eq!(found(0, 2), [("out-of-bounds-write".to_owned(), line_of(MISCHIEF, "// wild"), Some(2))]);
    assert_eq!(found(6, 9), [("out-of-bounds-write".to_owned(), line_of(MISCHIEF, "// memset"), Some(2))]);
    assert_eq!(found(10, 12), [("out-of-bounds-read".to_owned(), line_of(MISCHIEF, "// read"), Some(12))]);
    assert_eq!([found(0, 1), found(6, 8), found(10, 2)], [[], [], []]);
}

#[test]
fn of_neighbouring_accesses_the_one_that_leaves_memory_is_named() {
    const CPP: &str = "struct Edge : Vertex { unsigned at; void compute() { volatile int *p = (int *)at;
        p[0] = 1; // middle
        p[-1] = 2; // low
        p[1] = 3; // high
    } };";
    let (program, (start, end)) = (program(CPP), (0x4c000u32, 0xe8000));
    let job = |at: u32| Job::new(&program).vertex(Vertex::named("Edge").field("at", at));
    for (at, address, marker) in [(start, start - 4, "// low"), (end - 4, end, "// high"), (end, end, "// middle")] {
        for error in [failure(&job(at)), job(at).sanitize(0).unwrap().error.unwrap()] {
            let fault = error.fault().unwrap();
            assert_eq!((fault.address, fault.line), (Some(address), Some(1 + line_of(CPP, marker))), "{error}");
        }
    }
    for at in [start + 4, end - 8] {
        job(at).run().unwrap();
    }
}

#[test]
fn a_virtual_compute_runs_and_another_virtual_call_names_its_cause() {
    let cpp = "struct Old : Vertex { Output<int> y; int asks; virtual int seven() { return 7; }
        virtual bool compute() { *y = asks ? seven() : 5; return true; } };";
    let job = |asks: i32| {
        let vertex = Vertex::named("Old").field("y", "y").field("asks", asks);
        Job::new(&program(cpp)).tensor("y", Buffer::blank(DType::I32, &[1])).vertex(vertex)
    };
    assert_eq!(job(0).run().unwrap().read("y").unwrap().to_vec::<i32>().unwrap(), [5]);
    assert_mentions(failure(&job(1)), &["cannot call its own virtual functions"]);
}
