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

/// The kind of the fault of the class `name` in `cpp`, and its line there.
fn fault_of(cpp: &str, name: &str, n: u32) -> (String, u32) {
    let error = failure(&job_of(cpp, name, n));
    let fault = error.fault().unwrap_or_else(|| panic!("{error}"));
    (fault.kind.to_string(), fault.line.unwrap() - 1)
}

fn job_of(cpp: &str, name: &str, n: u32) -> Job {
    let vertex = Vertex::named(name).field("y", "y").field("n", n);
    Job::new(&program(cpp)).tensor("y", Buffer::blank(DType::U32, &[1])).vertex(vertex).max_steps(1_000_000)
}

#[test]
fn a_function_that_calls_no_other_cannot_overflow_the_stack_unseen() {
    const CPP: &str = "volatile unsigned global = 11;
    #define FILL(count) for (unsigned i = 0; i != count; ++i) a[i] = 7; *y = global + a[0];
    struct Base : Vertex { Output<unsigned> y; unsigned n; };
    struct Variable : Base { void compute() { volatile unsigned a[n]; FILL(n) } };
    struct Allocated : Base { void compute() { auto a = (volatile unsigned *)__builtin_alloca(4 * n); FILL(n) } };
    struct Repeated : Base { void compute() {
        for (unsigned k = 0; k != n; ++k) { auto a = (volatile unsigned *)__builtin_alloca(4); FILL(1) } } };";
    for name in ["Variable", "Allocated", "Repeated"] {
        assert_eq!(job_of(CPP, name, 100).run().unwrap().read("y").unwrap().to_vec::<u32>().unwrap(), [18]);
        for n in [1500, 0x2000_0000, 0x3fff_0000] {
            assert_eq!(fault_of(CPP, name, n).0, "stack-overflow", "{name} {n}");
        }
    }
    // It is kept apart, since the stack grows with the largest fixed frame of a program.
    let fixed = format!("{CPP} struct Fixed : Base {{ void compute() {{ volatile unsigned a[66000]; FILL(n) }} }};");
    assert_eq!(fault_of(&fixed, "Fixed", 1).0, "stack-overflow");
}

#[test]
fn the_optimiser_keeps_a_division_by_zero_and_an_access_through_null() {
    const CPP: &str = "struct Undefined : Vertex { Output<unsigned> y; unsigned n; void compute() {
        int *null = nullptr, zero = n > 50;
        typedef int Pair __attribute__((vector_size(8)));
        if (n == 0) *null = 1; // store
        if (n == 1) *y = *null; // load
        if (n % 8 == 2) *y = 9u / zero; // quotient
        if (n % 8 == 3) *y = 9ll % zero; // remainder
        if (n % 8 == 4) *y = (Pair{8, 9} / Pair{1, zero})[1]; // lane
    } };";
    let (address, operation) = ("invalid-address", "invalid-operation");
    let cases = [
        (address, "// store"),
        (address, "// load"),
        (operation, "// quotient"),
        (operation, "// remainder"),
        (operation, "// lane"),
    ];
    for (n, (kind, marker)) in (0..).zip(cases) {
        assert_eq!(fault_of(CPP, "Undefined", n), (kind.to_owned(), line_of(CPP, marker)));
    }
    assert_eq!(job_of(CPP, "Undefined", 60).run().unwrap().read("y").unwrap().to_vec::<u32>().unwrap(), [9]);
}

#[test]
fn a_fault_is_never_blamed_on_another_function() {
    const CPP: &str = "struct Other : Vertex { Output<Vector<unsigned>> y; unsigned n; void compute() { y[0] = n; } };
    struct Spin : Vertex { Output<Vector<unsigned>> y; unsigned n; void compute() { unsigned i = 0; while (i != n) i += 2; y[0] = i; } }; // spin";
    assert_eq!(fault_of(CPP, "Spin", 1), ("step-limit".to_owned(), line_of(CPP, "// spin")));
}
