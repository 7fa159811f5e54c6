//! Running jobs that are built in code.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use ipujit::{
    Assembler, Buffer, DType, Engine, Error, ErrorKind, Field, FloatMode, Format, Job, Machine, Program, Stage, Tensor,
    Tolerance, Vertex, f16,
};

use crate::support::{SCALE, TOOLBOX, assert_mentions, failure, line_of, program, run};

fn scaling(x: &[f32], y: Buffer) -> Job {
    let vertex = Vertex::multi("scale", [Field::span("x"), Field::ptr("y"), Field::value(1f32)]);
    Job::new(&program(SCALE)).tensor("x", Tensor::from_slice(x)).tensor("y", y).vertex(vertex)
}

fn counter() -> Job {
    let job = Job::new(&program(TOOLBOX)).tensor("n", Tensor::from_slice(&[10u32]));
    job.vertex(Vertex::worker("increment", [Field::ptr("n")]))
}

#[test]
fn handles_can_move_between_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Program, Job, Machine, Tensor, Error)>();
}

#[test]
fn memory_and_counters_carry_over_between_runs() {
    for &engine in Engine::ALL {
        let mut machine = Machine::new(counter().engine(engine)).unwrap();
        assert_eq!(machine.steps(), 0);
        machine.repeat(3).unwrap();
        assert_eq!(machine.read("n").unwrap().to_vec::<u32>().unwrap(), [13]);
        assert_eq!(machine.steps(), 3 * 5);
        assert_eq!(machine.worker_cycles(), [3 * 5 * 6, 0, 0, 0, 0, 0]);
        machine.write("n", &Tensor::from_slice(&[100u32])).unwrap();
        machine.run().unwrap();
        assert_eq!(machine.read("n").unwrap().to_vec::<u32>().unwrap(), [101]);
    }
}

#[test]
fn launching_other_vertices_neither_fills_memory_nor_disturbs_the_job() {
    for &engine in Engine::ALL {
        let job = counter().tensor("other", Buffer::blank(DType::U32, &[1])).engine(engine);
        let mut machine = Machine::new(job).unwrap();
        let vertex = Vertex::worker("increment", [Field::ptr("other")]);
        (0..20_000).try_for_each(|_| machine.launch(&vertex)).unwrap();
        machine.run().unwrap();
        assert_eq!(machine.read("other").unwrap().to_vec::<u32>().unwrap(), [20_000]);
        assert_eq!(machine.read("n").unwrap().to_vec::<u32>().unwrap(), [11]);
    }
}

#[test]
fn wrong_names_and_data_are_refused() {
    let mut machine = run(&counter());
    assert_mentions(machine.read("m").unwrap_err(), &["unknown tensor `m`"]);
    assert_mentions(machine.read_tile(1, "n").unwrap_err(), &["no tile 1"]);
    assert_mentions(machine.write("n", &Tensor::from_slice(&[1f32])).unwrap_err(), &["u32[1]", "f32[1]"]);
    assert_mentions(machine.write_tile(0, "n", &Tensor::from_slice(&[1u32, 2])).unwrap_err(), &["u32[2]"]);
    assert_mentions(machine.launch(&Vertex::worker("incremnt", [])).unwrap_err(), &["did you mean `increment`?"]);
    assert_mentions(failure(&counter().tensor("huge", Buffer::blank(DType::U32, &[usize::MAX, 3]))), &["limit"]);
}

#[test]
fn a_fault_names_its_line_worker_address_and_tensor() {
    let job = Job::new(&program(TOOLBOX))
        .tensor("data", Buffer::blank(DType::U16, &[8]).address(0x90000))
        .tensor("delta", Tensor::from_slice(&[6u32]))
        .vertex(Vertex::worker("peek", [Field::ptr("data"), Field::ptr("delta")]));
    let error = failure(&job);
    let fault = error.fault().unwrap();
    assert_eq!((error.kind(), fault.kind.as_str()), (ErrorKind::Fault, "misaligned"));
    assert_eq!((fault.line, fault.worker), (Some(line_of(TOOLBOX, "the peek")), Some(0)));
    assert_eq!((fault.address, fault.tensor.as_deref(), fault.element), (Some(0x90006), Some("data"), Some(3)));
    assert_mentions(&error, &["error[misaligned]", "ld32 $m2, $m0, $m1, 0", "worker 0", "`data` at 0x90000..0x90010"]);
}

#[test]
fn the_step_limit_bounds_each_launch() {
    let twice = counter().vertex(Vertex::worker("increment", [Field::ptr("n")]));
    assert_eq!(run(&twice.clone().max_steps(5)).steps(), 10);
    assert_mentions(failure(&twice.max_steps(4)), &["step-limit", "the limit is 4 steps"]);
}

#[test]
fn another_thread_can_cancel_an_endless_run() {
    for &engine in Engine::ALL {
        let stop = Arc::new(AtomicBool::new(false));
        let watched = stop.clone();
        let job = Job::new(&program(TOOLBOX)).vertex(Vertex::worker("spin", [])).max_steps(u64::MAX);
        let mut machine =
            Machine::new(job.engine(engine).cancel_when(move || watched.load(Ordering::Relaxed))).unwrap();
        let (started, has_started) = mpsc::channel();
        let running = thread::spawn(move || started.send(()).map(|()| machine.run()).unwrap());
        has_started.recv().unwrap();
        stop.store(true, Ordering::Relaxed);
        assert_eq!(running.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn a_cancelled_machine_runs_again() {
    // Of two questions, the first interrupts the interpreter and the second the JIT.
    for question in 0..2 {
        let asked = AtomicUsize::new(0);
        let job = counter().cancel_when(move || asked.fetch_add(1, Ordering::Relaxed) == question);
        let mut machine = Machine::new(job).unwrap();
        assert_eq!(machine.verify().unwrap_err().kind(), ErrorKind::Cancelled);
        machine.verify().unwrap();
        assert_eq!(machine.read("n").unwrap().to_vec::<u32>().unwrap(), [11 + question as u32]);
    }
}

#[test]
fn a_mismatch_names_the_elements() {
    let expected = Tensor::from_slice(&[1f32, 2.0, 3.5, 4.0]).reshape(&[2, 2]).unwrap();
    let error = failure(&scaling(&[1.0, 2.0, 3.0, 4.0], Buffer::expecting(expected)));
    assert_eq!(error.kind(), ErrorKind::Mismatch);
    assert_mentions(error, &["1 of 4 elements", "y[1, 0] is 3.0, not 3.5"]);
}

#[test]
fn tolerances_are_exact_bounds() {
    let (exact, tiny) = (Tolerance::default(), f32::MIN_POSITIVE);
    let cases = [
        (0.0, -0.0, exact, true),
        (f32::NAN, -f32::NAN, exact, true),
        (f32::NAN, 1.0, exact.absolute(1e30).ulps(u32::MAX), false),
        (f32::MAX, f32::INFINITY, exact.relative(1.0).ulps(1), false),
        (1.0, 1f32.next_up(), exact, false),
        (1.0, 1f32.next_up(), exact.ulps(1), true),
        (1f32.next_down(), 1f32.next_up(), exact.ulps(1), false),
        (tiny, -tiny, exact.ulps(1 << 24), true),
        (tiny, -tiny, exact.ulps((1 << 24) - 1), false),
        (1.25, 1.0, exact.absolute(0.25), true),
        (1.25, 1.0, exact.absolute(0.24), false),
        (9.0, 8.0, exact.relative(0.125), true),
        (9.0, 8.0, exact.relative(0.12), false),
    ];
    for (got, want, tolerance, passes) in cases {
        let buffer = Buffer::new(Tensor::from_slice(&[got])).expect(Tensor::from_slice(&[want])).tolerance(tolerance);
        let result = Job::new(&program(TOOLBOX)).tensor("y", buffer).run();
        assert_eq!(result.is_ok(), passes, "{got} against {want} with {tolerance:?}");
    }
}

/// Fills a span of halves by narrowing one float again and again.
const NARROW: &str = "\
.globl kernel
kernel:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $a0, $mvertex_base, 2
  shr $m1, $m1, 1
  bri 2f
1:
  f32tof16 $a1, $a0
  st32step $a1, $mzero, $m0+=, 1
2:
  brnzdec $m1, 1b
  exitz $mzero
";

fn narrowing(value: f32) -> Job {
    let job = Job::new(&program(NARROW)).tensor("y", Buffer::blank(DType::F16, &[256]));
    job.vertex(Vertex::worker("kernel", [Field::span("y"), Field::value(value)]))
}

fn narrowed(job: &Job) -> Vec<f16> {
    run(job).read("y").unwrap().to_vec().unwrap()
}

#[test]
fn the_job_chooses_what_overflow_does() {
    assert_eq!(narrowed(&narrowing(1e6))[0], f16::MAX);
    assert!(narrowed(&narrowing(1e6).float_mode(FloatMode::NanOnOverflow))[0].is_nan());
    assert_eq!(narrowed(&narrowing(1e6).float_mode(FloatMode::TrapDivideByZero))[0], f16::MAX);
    assert_eq!(failure(&narrowing(1e6).float_mode(FloatMode::TrapOverflow)).fault().unwrap().kind, "floating-point");
}

#[test]
fn stochastic_rounding_follows_the_seed() {
    let midway = narrowing(2049.0).float_mode(FloatMode::StochasticRounding);
    let [first, again, other] = [1, 1, 2].map(|seed| narrowed(&midway.clone().seed(seed)));
    assert!([2048.0, 2050.0].iter().all(|&value| first.contains(&f16::from_f32(value))));
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn sources_link_together_and_take_definitions() {
    let assembler = Assembler::new()
        .text("a.S", ".globl kernel\nkernel:\n  ld32 $m0, $mvertex_base, 0\n  setzi $m1, VALUE\n  bri store\n")
        .text("b.S", ".globl store\nstore:\n  st32 $m1, $m0, 0\n  exitz $mzero\n")
        .define("VALUE=6 * 7");
    assert_mentions(assembler.preprocess().unwrap(), &["6 * 7"]);
    let program = assembler.assemble().unwrap();
    let job = Job::new(&program).tensor("y", Buffer::blank(DType::U32, &[]));
    let machine = run(&job.vertex(Vertex::worker("kernel", [Field::ptr("y")])));
    assert_eq!(machine.read("y").unwrap().to_vec::<u32>().unwrap(), [42]);
    assert_mentions(program.dump(Some("store"), Stage::Ir, Format::Text).unwrap(), &["b.S:3"]);
}

#[test]
fn a_meaningless_tolerance_is_bad_input() {
    for tolerance in [Tolerance::default().absolute(f64::NAN), Tolerance::default().relative(-1.0)] {
        let buffer = Buffer::expecting(Tensor::from_slice(&[0f32])).tolerance(tolerance);
        assert_mentions(failure(&Job::new(&program(TOOLBOX)).tensor("y", buffer)), &["must be finite", "`y`"]);
    }
}
