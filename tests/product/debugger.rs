//! The debugger, and what a fault or a wrong result says without it.

use std::io::Write;
use std::process::Stdio;

use ipujit::{Buffer, DType, Debugger, Engine, ErrorKind, Field, Job, Motion, Tensor, TraceFilter, Vertex, f16};

use crate::support::{Folder, SCALE_JOB, TOOLBOX, assert_mentions, failure, line_of, program};

/// Worker `n` stores `3 * (n + 1)` to `y[n]`, by three calls.
const TRIPLE: &str = "\
#define out   m0
#define id    m1
#define sum   m2
#define left  m3
#define other sum
.globl triple
triple:
  ld32 $out, $mvertex_base, 0
  get $id, $WSR
  setzi $sum, 0  // clear
  setzi $left, 2
1:
  call $lr, bump
  brnzdec $left, 1b
  stm32 $sum, $out, $id
  exitz $mzero
bump:
  add $other, $other, $id
  add $sum, $sum, 1
  br $lr
";

fn triple() -> Job {
    let y = Buffer::blank(DType::U32, &[6]);
    Job::new(&program(TRIPLE)).tensor("y", y).vertex(Vertex::multi("triple", [Field::ptr("y")]))
}

fn on_each_engine(job: &Job, test: impl Fn(Debugger)) {
    [Engine::Interp, Engine::Jit].into_iter().for_each(|engine| test(job.clone().engine(engine).debug(0).unwrap()));
}

fn integer(debugger: &Debugger, expression: &str) -> i32 {
    bytemuck::pod_read_unaligned(debugger.evaluate(expression).unwrap().as_bytes())
}

fn go(debugger: &mut Debugger, motion: Motion) -> (Option<u8>, Option<u32>) {
    debugger.go(motion).map(|position| (position.worker, position.line)).unwrap()
}

fn at(worker: u8, marker: &str) -> (Option<u8>, Option<u32>) {
    (Some(worker), Some(line_of(TRIPLE, marker)))
}

#[test]
fn breakpoints_stop_by_label_line_worker_and_condition() {
    on_each_engine(&triple(), |mut debugger| {
        let first = debugger.break_at("triple").unwrap();
        assert_eq!([(); 2].map(|()| debugger.go(Motion::Continue).unwrap().step), [0, 1]);
        debugger.delete(first).unwrap();
        let second = debugger.break_at("bump worker 4 if $sum > 5").unwrap();
        assert_eq!(go(&mut debugger, Motion::Continue), at(4, "$other,"));
        assert_eq!((integer(&debugger, "$sum"), debugger.position().points), (10, vec![second]));
        debugger.break_at(&format!("kernel.S:{} if $worker == 2", line_of(TRIPLE, "1:"))).unwrap();
        assert_eq!(go(&mut debugger, Motion::ReverseContinue), at(2, "call"));
        assert_eq!(integer(&debugger, "$left"), 0);
        debugger.execute("delete").unwrap();
        assert!(debugger.go(Motion::Continue).unwrap().is_at_end);
        assert_eq!(debugger.evaluate("y").unwrap().to_vec::<u32>().unwrap(), [3, 6, 9, 12, 15, 18]);
    });
}

#[test]
fn steps_keep_to_one_worker_and_can_pass_over_calls() {
    on_each_engine(&triple(), |mut debugger| {
        debugger.select(Some(3)).unwrap();
        debugger.execute("step 4").unwrap();
        assert_eq!(go(&mut debugger, Motion::Next), at(3, "brnzdec"));
        assert_eq!(go(&mut debugger, Motion::ReverseStep), at(3, "br $lr"));
        assert_mentions(debugger.execute("bt").unwrap(), &["#0  bump at kernel.S:20", "#1  triple at kernel.S:13"]);
        assert_eq!(go(&mut debugger, Motion::ReverseFinish), at(3, "call"));
        assert_eq!(go(&mut debugger, Motion::Step), at(3, "$other,"));
        assert_eq!(go(&mut debugger, Motion::Finish), at(3, "brnzdec"));
        assert_eq!(go(&mut debugger, Motion::ReverseNext), at(3, "call"));
        assert_eq!(debugger.position().step, 4 * 6 + 3);
        assert!(debugger.go(Motion::Finish).is_err());
    });
}

#[test]
fn watchpoints_lead_back_from_an_element_through_a_register() {
    on_each_engine(&triple(), |mut debugger| {
        debugger.go_to(u64::MAX).unwrap();
        debugger.watch("y[4]").unwrap();
        assert_mentions(debugger.execute("rc").unwrap(), &["y[4] goes from u32 0 to u32 15", "worker 4"]);
        debugger.watch("$sum").unwrap();
        assert_mentions(debugger.execute("rc").unwrap(), &["$sum ($m2) goes from 14 to 15"]);
        assert_mentions(debugger.execute("rc 6").unwrap(), &["stays 0", "// clear"]);
        assert_mentions(debugger.execute("rc").unwrap(), &["The run begins here", "Step 0"]);
    });
}

#[test]
fn every_step_is_where_the_trace_has_it_in_any_order() {
    let source =
        format!("{TRIPLE}.supervisor\n.globl boss\nboss: setzi $m1, triple\n runall $m1, $m0, 0\n sync 2\n br $lr");
    let job = Job::new(&program(&source)).tensor("y", Buffer::blank(DType::U32, &[6]));
    let job =
        job.vertex(Vertex::supervisor("boss", [Field::ptr("y")])).vertex(Vertex::worker("triple", [Field::ptr("y")]));
    let mut trace = Vec::new();
    job.trace(0, TraceFilter::default(), &mut trace).unwrap();
    let trace = String::from_utf8(trace).unwrap();
    assert_mentions(&trace, &["add $other, $other, $id", "$sum = 1"]);
    on_each_engine(&job, |mut debugger| {
        let mut rows: Vec<Vec<&str>> = trace.lines().map(|row| row.split_whitespace().take(3).collect()).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut rows);
        for row in rows {
            let position = debugger.go_to(row[0].parse().unwrap()).unwrap();
            let who = position.worker.map_or("su".into(), |worker| format!("w{worker}"));
            assert_eq!([&who, &format!("kernel.S:{}", position.line.unwrap())], [row[1], row[2]]);
        }
    });
}

#[test]
fn going_back_works_after_checkpoints_have_been_thinned() {
    let source = ".globl f\nf: add $m0, $m0, 1\n bri f";
    let job = Job::new(&program(source)).vertex(Vertex::worker("f", [])).max_steps(8_600_000);
    let mut debugger = job.debug(0).unwrap();
    assert_mentions(debugger.execute("continue").unwrap(), &["step-limit"]);
    for step in [8_599_999, 131_072, 4_000_001, 65_535] {
        debugger.go_to(step).unwrap();
        assert_eq!(integer(&debugger, "$m0") as u64, step.div_ceil(2));
    }
}

#[test]
fn launches_that_were_not_kept_are_found_again() {
    let job = Job::new(&program(TOOLBOX)).tensor("n", Tensor::from_slice(&[0u32]));
    let job = (0..400).fold(job, |job, _| job.vertex(Vertex::worker("increment", [Field::ptr("n")])));
    on_each_engine(&job, |mut debugger| {
        for launch in [399, 2, 350, 0] {
            debugger.go_to(5 * launch as u64).unwrap();
            assert_eq!(integer(&debugger, "n[0]"), launch);
        }
    });
}

#[test]
fn values_print_in_any_type() {
    let source = ".globl f\nf: ld32 $m0, $mvertex_base, 0\n ld64 $a0:1, $m0, 0\n f16v4acc $a0:1\n add $m1, $mzero, -1\n exitz $mzero";
    let x = Tensor::from_iter([1.0, 0.1, -2.0, 4.0].map(f16::from_f32)).reshape(&[2, 2]).unwrap();
    let job = Job::new(&program(source)).tensor("x", x).vertex(Vertex::worker("f", [Field::ptr("x")]));
    on_each_engine(&job, |mut debugger| {
        debugger.go_to(4).unwrap();
        for (command, answer) in [
            ("p $a0:1", "f16 [1.0, 0.1, -2.0, 4.0]"),
            ("p/x $a1", "[0xc000, 0x4400]"),
            ("p/u8 $a1", "u8 [0, 192, 0, 68]"),
            ("p/u $m1", "u32 4294967295"),
            ("p $m0 + 4", "&x[1, 0]"),
            ("p x[-1, :1]", "f16 -2.0"),
            ("p f16($a1)[1] * 0.5 - *($m0 + 4)", "4.0"),
            ("p x[0, 1] == 0.1 && $m1 == 0xffffffff && $m1 < 0 && &x[1] - $m0 == 4", "1"),
            ("p $sums[2:4]", "f32 [-2.0, 4.0]"),
            ("x/2i16 $m0 + 4", "i16 [-16384, 17408]"),
        ] {
            let reply = debugger.execute(command).unwrap();
            assert!(reply.ends_with(&format!(" {answer}")), "{command}: {reply}");
        }
        assert_mentions(debugger.execute("info reg").unwrap(), &["&x[0, 0]", "set at kernel.S:5"]);
    });
}

#[test]
fn bad_commands_are_errors_and_change_nothing() {
    let mut debugger = triple().debug(0).unwrap();
    for (command, complaint) in [
        ("brek 3", "did you mean `break`?"),
        ("re", "could be"),
        ("break bumb", "did you mean `bump`?"),
        ("break 900", "no instruction on line 900"),
        ("break 8 worker 9", "from 0 to 5"),
        ("print $sun", "did you mean `$sum`?"),
        ("print sum", "the register is `$sum`"),
        ("print y[6]", "outside an axis of 6"),
        ("print y + 1", "there are 6"),
        ("print 1 / 0", "divides by zero"),
        ("print/f64 y", "unknown format"),
        ("watch 3", "only memory"),
        ("x 0", "outside tile memory"),
        ("delete 1", "no breakpoint 1"),
        (&format!("print {}1", "(".repeat(100_000)), "200 tokens"),
    ] {
        let error = debugger.execute(command).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_mentions(error, &[complaint]);
    }
    assert_eq!(debugger.position().step, 0);
    let words: Vec<_> =
        "p x b watch info / $ $sum $a0:1 y [ ] ( ) : , - * & 1 0x if worker é ' f8 .".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let tail: String = (0..random.usize(..7)).map(|_| *random.choice(&words).unwrap()).collect();
        let line = format!("{} {tail}", words[random.usize(..5)]);
        assert!(debugger.execute(&line).err().is_none_or(|error| error.kind() == ErrorKind::Input), "{line}");
        assert!(line.is_char_boundary(debugger.complete(&line).0));
    }
}

#[test]
fn commands_labels_and_aliases_complete() {
    let debugger = triple().debug(0).unwrap();
    assert_eq!(debugger.complete("reverse-c"), (0, vec!["reverse-continue".into()]));
    assert_eq!(debugger.complete("b bu"), (2, vec!["bump".into()]));
    assert_eq!(debugger.complete("p 1+$le"), (4, vec!["$left".into()]));
}

#[test]
fn a_script_saved_on_windows_runs_until_its_first_bad_command() {
    let folder = Folder::with_job(SCALE_JOB);
    let mut command = folder.command("debug job.toml");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all("\u{feff}c\r\n\r\np y\r\nnonsense\r\np x\r\n".as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(output.stdout.ends_with(b"y = f32 [0.5, 1.0, 1.5]\n(ipujit) nonsense\n"));
}

#[test]
fn a_fault_shows_its_registers_their_history_and_the_calls() {
    let source = TRIPLE.replace("  br $lr", "  call $m9, inner\ninner:\n  ld32 $m7, $out, $sum, 0");
    let job = Job::new(&program(&source)).tensor("y", Buffer::blank(DType::U32, &[6]));
    let error = failure(&job.vertex(Vertex::worker("triple", [Field::ptr("y")])));
    let notes = &error.fault().unwrap().notes;
    assert_mentions(&notes[1], &["$out ($m0) = 0x", "&y[0], set at kernel.S:8"]);
    let rest = [
        "$sum ($m2) = 1, set at kernel.S:10 and last changed at kernel.S:19",
        "called from kernel.S:20",
        "called from kernel.S:13",
    ];
    assert_eq!(notes[2..], rest);
}

#[test]
fn a_fault_in_a_repeat_names_its_count() {
    let source = ".globl f\n.align 8\nf: ld32 $m0, $mvertex_base, 0\n add $m1, $mzero, -1\n nop\n rpt $m1, 0
        { ld64step $a0:1, $mzero, $m0+=, 1; fnop }\n exitz $mzero";
    let job = Job::new(&program(source)).tensor("x", Buffer::blank(DType::U32, &[2]).address(0xe8000 - 80));
    let note = "trip 11 of 65535 of the `rpt` at kernel.S:6, whose count was $m1 = -1, set at kernel.S:4";
    assert_mentions(failure(&job.vertex(Vertex::worker("f", [Field::ptr("x")]))), &[note]);
}

#[test]
fn a_wrong_result_names_its_last_store_or_says_that_there_was_none() {
    let expecting = |values: &[u32]| {
        let job = Job::new(&program(TRIPLE)).tensor("y", Buffer::expecting(Tensor::from_slice(values)));
        failure(&job.vertex(Vertex::multi("triple", [Field::ptr("y")])))
    };
    let error = expecting(&[3, 6, 9, 0, 15, 0]);
    let wrong = error.mismatch().unwrap();
    assert_eq!((wrong.worker, wrong.line), at(3, "stm32"));
    let error = expecting(&[3, 6, 9, 12, 15, 18, 21]);
    assert_eq!(error.mismatch().unwrap().line, None);
    assert_mentions(error, &["no instruction stored to y[6]"]);
}

#[test]
fn a_wrong_result_is_followed_back_through_copies() {
    let report = |steps: &[&str]| {
        let steps = steps.iter().map(|&step| match step.split_once(" to ") {
            Some((from, to)) => format!("{{ copy = [{{ from = '{from}', to = '{to}' }}] }}"),
            None => format!("{{ execute = [{{ entry = 'increment', kind = 'worker', tiles = [1], state = [{{ ptr = '{step}' }}] }}] }}"),
        });
        let job = format!(
            "sources = ['toolbox.S']\ntiles = 2\ntensors.x = {{ dtype = 'u32', values = [4], tiles = [1] }}
             tensors.k = {{ dtype = 'u32', values = [5], tiles = [1] }}
             tensors.y = {{ dtype = 'u32', values = [0], expect = [9], tiles = [0] }}\nstep = [{}]",
            steps.collect::<Vec<_>>().join(", ")
        );
        Folder::with_job(&job).ipujit("run job.toml", 1).stderr
    };
    let (copied, stored) = ("y[0] was last written by a copy from tile 1's x[0]", "last stored tile 1's x[0] here");
    assert_mentions(report(&["x", "x to y"]), &[copied, stored]);
    assert_mentions(report(&["x to y", "x"]), &[copied, "no instruction stored to tile 1's x[0]"]);
    // The copy from `k` changes nothing.
    let hidden = report(&["x", "k to x", "x to y"]);
    assert!(!hidden.contains(stored), "{hidden}");
    assert_mentions(hidden, &[copied, "by a copy from tile 1's k[0]"]);
}

#[test]
fn a_store_that_only_puts_a_half_back_is_told_from_the_one_that_changed_it() {
    let source = ".globl f\nf: ld32 $m0, $mvertex_base, 0\n setzi $m1, 7\n st32 $m1, $m0, 0
        ldconst $m1, 0x10007\n st32 $m1, $m0, 0\n exitz $mzero";
    let job = Job::new(&program(source)).tensor("y", Buffer::expecting(Tensor::from_slice(&[8u16, 1])));
    let error = failure(&job.vertex(Vertex::worker("f", [Field::ptr("y")])));
    assert_eq!(error.mismatch().unwrap().line, Some(6));
    assert_mentions(error, &["last changed it at kernel.S:4"]);
}
