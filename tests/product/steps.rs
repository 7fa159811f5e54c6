//! Whole programs: compute sets, copies, branches and loops, and the cycles that they take.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ipujit::{Buffer, DType, ErrorKind, Field, Job, Machine, Step, Tensor, Vertex};

use crate::support::{Folder, TOOLBOX, assert_mentions, failure, line_of, parse, program, run};

/// Each takes the address of one word.
const KERNELS: &str = "\
.globl delay, stamp, decrement, whoami, put_m5
// Takes four steps more than the word says.
delay:
  ld32 $m0, $mvertex_base, 0
  ld32 $m0, $m0, 0
  add $m0, $m0, -1
1:
  brnzdec $m0, 1b
  exitz $mzero
stamp:
  get $m5, $COUNT_L
  bri put_m5
decrement:
  ld32 $m0, $mvertex_base, 0
  ld32 $m5, $m0, 0
  add $m5, $m5, -1
  bri put_m5
whoami:
  get $m5, $WSR
put_m5:
  ld32 $m0, $mvertex_base, 0
  st32 $m5, $m0, 0
  exitz $mzero
";

/// The barrier and the latency.
const EXCHANGE: u64 = 133 + 64;

pub(crate) fn words(values: impl IntoIterator<Item = u32>) -> Buffer {
    Buffer::new(Tensor::from_iter(values))
}

pub(crate) fn read(machine: &Machine, name: &str) -> Vec<u32> {
    machine.read(name).unwrap().to_vec().unwrap()
}

fn on(entry: &str, name: &str, offset: usize) -> Vertex {
    Vertex::worker(entry, [Field::ptr(ipujit::Slice::new(name, offset))])
}

fn delay_cycles(trips: u64) -> u64 {
    6 * (trips + 4)
}

#[test]
fn each_step_waits_for_its_slowest_tile() {
    let job = Job::new(&program(KERNELS)).tiles(2).tensor("a", words([1000, 1]).sharded());
    let job = job.tensor("b", words([1, 1000]).sharded()).tensor("time", words([0, 0]).sharded());
    let in_job = run(&job.clone().vertex(on("delay", "a", 0)).vertex(on("delay", "b", 0)));
    let mut later = run(&job.vertex(on("delay", "a", 0)));
    later.launch(&on("delay", "b", 0)).unwrap();
    assert_eq!([in_job.cycles(), later.cycles()], [2 * delay_cycles(1000); 2]);
    later.launch(&on("stamp", "time", 0)).unwrap();
    assert_eq!(read(&later, "time"), [2 * delay_cycles(1000) as u32; 2]);
}

#[test]
fn worker_vertices_run_side_by_side_six_at_a_time() {
    let job = Job::new(&program(KERNELS)).tensor("n", words([500])).tensor("out", words([9; 8]));
    let cycles = |count| run(&job.clone().step(Step::execute(vec![on("delay", "n", 0); count]))).cycles();
    assert_eq!([1, 6, 7, 12].map(cycles), [1, 1, 2, 2].map(|waves| waves * delay_cycles(500)));
    let workers = run(&job.clone().step(Step::execute((0..8).map(|index| on("whoami", "out", index)))));
    assert_eq!(read(&workers, "out"), [0, 1, 2, 3, 4, 5, 0, 1]);
    let given = (0..8).map(|index| on("put_m5", "out", index).register("m5", Field::value(10 * index as u32)));
    assert_eq!(read(&run(&job.step(Step::execute(given))), "out"), [0, 10, 20, 30, 40, 50, 60, 70]);
}

#[test]
fn vertices_differ_from_tile_to_tile() {
    let set =
        [on("decrement", "n", 0).on_tiles([0, 3]), on("decrement", "n", 1).on_tiles([3, 1]), on("decrement", "n", 2)];
    let job = Job::new(&program(KERNELS)).tiles(4).tensor("n", words([5; 12]).sharded()).step(Step::execute(set));
    assert_eq!(read(&run(&job), "n"), [4, 5, 4, 5, 4, 4, 5, 5, 4, 4, 4, 4]);
    Machine::new(job).unwrap().verify().unwrap();
}

/// One axis of a subscript, and the positions that it selects.
fn draw_slice(random: &mut fastrand::Rng, extent: usize, count: usize) -> (String, Vec<usize>) {
    let step = random.usize(1..=((extent - 1) / (count - 1).max(1)).clamp(1, 3));
    let first = random.usize(0..extent - (count - 1) * step);
    let (last, positions) = (first + (count - 1) * step, (0..count).map(|index| first + index * step));
    match random.u8(..4) {
        0 if first == 0 => (format!("{last}::-{step}"), positions.rev().collect()),
        0 => (format!("{last}:{}:-{step}", first - 1), positions.rev().collect()),
        _ => (format!("{}:{}:{step}", first as isize - extent as isize, last + 1), positions.collect()),
    }
}

fn draw_mapping(random: &mut fastrand::Rng, buffer: Buffer, rows: usize, tiles: usize) -> Buffer {
    let mut holders: Vec<_> = (0..tiles).collect();
    random.shuffle(&mut holders);
    holders.truncate(random.usize(1..=tiles));
    let mut shards = vec![0; holders.len()];
    (0..rows).for_each(|_| shards[random.usize(..holders.len())] += 1);
    if random.u8(..4) == 0 { buffer.on_tiles(holders) } else { buffer.on_tiles(holders).shards(shards) }
}

#[test]
fn random_copies_do_what_indexing_on_the_host_does() {
    const ROWS: usize = 12;
    const COLUMNS: usize = 7;
    let program = program(TOOLBOX);
    for seed in 0..400 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (tiles, dtype) = (random.usize(1..20), [DType::U8, DType::U16, DType::U32][random.usize(..3)]);
        let before = [0, 100].map(|base| Vec::from_iter(base..base + (ROWS * COLUMNS) as u32));
        let tensor =
            |values: &[u32]| Tensor::from_slice(values).reshape(&[ROWS, COLUMNS]).unwrap().convert(dtype).unwrap();
        let (mut after, mut copies) = (before.clone(), vec![]);
        // Each tensor is written once, from either, so the step must read all before it writes any.
        for (target, written) in after.iter_mut().enumerate() {
            let (source, counts) = (random.usize(..2), [random.usize(1..=ROWS), random.usize(1..=COLUMNS)]);
            let spread = counts.map(|count| if random.u8(..4) == 0 { 1 } else { count });
            let [from, to] = [spread, counts]
                .map(|[rows, columns]| [draw_slice(random, ROWS, rows), draw_slice(random, COLUMNS, columns)]);
            for (row, column) in (0..counts[0]).flat_map(|row| (0..counts[1]).map(move |column| (row, column))) {
                let value = before[source][from[0].1[row % spread[0]] * COLUMNS + from[1].1[column % spread[1]]];
                written[to[0].1[row] * COLUMNS + to[1].1[column]] = value;
            }
            copies.push((
                format!("t{source}[{}, {}]", from[0].0, from[1].0),
                format!("t{target}[{}, {}]", to[0].0, to[1].0),
            ));
        }
        let mut job = Job::new(&program).tiles(tiles).threads(random.usize(1..4)).step(Step::copy(copies.clone()));
        for index in 0..2 {
            let buffer = Buffer::new(tensor(&before[index])).expect(tensor(&after[index]));
            job = job.tensor(format!("t{index}"), draw_mapping(random, buffer, ROWS, tiles));
        }
        job.run().unwrap_or_else(|error| panic!("seed {seed}, {copies:?}: {error}"));
    }
}

#[test]
fn a_copy_costs_a_barrier_a_latency_and_its_busiest_tile() {
    let blank = |shape: &[usize]| Buffer::blank(DType::U32, shape);
    let job = Job::new(&program(TOOLBOX)).tiles(8).tensor("each", blank(&[8, 100]).sharded());
    let job = job.tensor("all", blank(&[8, 100]).on_tiles([3]));
    let cycles = |job: &Job, from, to| run(&job.clone().step(Step::copy([(from, to)]))).cycles();
    assert_eq!(cycles(&job, "each[:-1]", "each[1:]"), EXCHANGE + 100);
    assert_eq!([cycles(&job, "each", "all"), cycles(&job, "all", "each")], [EXCHANGE + 800; 2]);
    assert_eq!(cycles(&job, "all[0]", "each"), EXCHANGE + 100, "one send reaches many receivers");
    assert_eq!(cycles(&job.barrier_cycles(600), "each[0, 0]", "each[1, 0]"), 600 + 64 + 1);
}

#[test]
fn a_tile_reads_its_own_copy_of_a_tensor() {
    let job = Job::new(&program(TOOLBOX)).tiles(3).tensor("own", words([7]).on_tiles([2, 1]));
    let job = job
        .tensor("out", words([0; 3]).sharded())
        .vertex(Vertex::worker("increment", [Field::ptr("own")]).on_tiles([1]));
    assert_eq!(read(&run(&job.step(Step::copy([("own", "out")]))), "out"), [7, 8, 7]);
}

fn counting_down(from: u32) -> Job {
    Job::new(&program(KERNELS)).tiles(3).tensor("n", words([0, from, 0]).sharded()).tensor("left", words([100]))
}

#[test]
fn data_decides_branches_and_loops() {
    let tick = || [Step::from(on("decrement", "left", 0))];
    let count = || Step::from(on("decrement", "n", 0).on_tiles([1]));
    let left = |from, step| read(&run(&counting_down(from).step(step)), "left")[0];
    assert_eq!([0, 256].map(|from| left(from, Step::branch("n[1]", tick(), [Step::repeat(5, tick())]))), [95, 99]);
    assert_eq!(
        [0, 7].map(|from| left(from, Step::repeat_while([], "n[1]", [count()].into_iter().chain(tick())))),
        [100, 93]
    );
    assert_eq!(left(7, Step::repeat_while([count()], "n[1]", tick())), 94);
    assert_eq!(left(7, Step::repeat(3, [Step::repeat(4, tick()), Step::repeat(0, tick())])), 88);
    assert_eq!(run(&counting_down(0).step(Step::branch("n[1]", [], []))).cycles(), EXCHANGE + 1);
    assert_eq!(run(&counting_down(0).step(Step::repeat(u64::MAX, [Step::repeat(u64::MAX, [])]))).cycles(), 0);
}

#[test]
fn an_endless_loop_meets_its_limit_at_its_line() {
    let text = "sources = []\ntensors.go = { dtype = \"bool\", values = true }\n[[step]]\nwhile = \"go\"\nsteps = []\n";
    let error = failure(&parse(text).unwrap());
    assert_eq!((error.fault().unwrap().kind.as_str(), error.location()), ("trip-limit", Some(("job.toml", 4))));
    assert_mentions(Folder::with_job(text).ipujit("run job.toml --max-trips 5", 1).stderr, &["the limit is 5 trips"]);
    let bounded = |trips| {
        counting_down(7).max_trips(trips).step(Step::repeat_while([], "n[1]", [on("decrement", "n", 0).into()]))
    };
    assert!(bounded(7).run().is_ok() && bounded(6).run().is_err());
}

#[test]
fn every_kind_of_step_can_be_cancelled() {
    let forever = [Step::copy([("n[0]", "n[1]")]), Step::branch("n[1]", [], []), Step::execute([])];
    for step in forever.map(|step| Step::repeat(u64::MAX, [step])) {
        let asked = Arc::new(AtomicUsize::new(0));
        let job = counting_down(1).step(step).cancel_when(move || asked.fetch_add(1, Ordering::Relaxed) > 100);
        assert_eq!(job.run().unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

#[test]
fn the_earliest_step_to_fault_is_named_whatever_the_threads() {
    let text = r#"sources = ["toolbox.S"]
tiles = 40
tensors.one = { dtype = "u32", values = [1] }
[[step]]
execute = [{ entry = "idle", kind = "worker" }]
[[step]]
execute = [{ entry = "peek", kind = "worker", tiles = "30::3", state = [{ ptr = "one" }, { ptr = "one" }] }]  # early
[[vertex]]
entry = "peek"
kind = "worker"
state = [{ ptr = "one" }, { ptr = "one" }]
"#;
    for threads in [1, 2, 7] {
        let mut machine = Machine::new(parse(text).unwrap().threads(threads)).unwrap();
        let error = machine.run().unwrap_err();
        assert_eq!((error.fault().unwrap().tile, machine.steps()), (30, 40 + 3));
        assert_mentions(error, &[&format!("the step at job.toml:{}", line_of(text, "early"))]);
    }
}

#[test]
fn mistakes_are_errors_at_their_line_before_anything_runs() {
    let start = r#"sources = ["toolbox.S"]
tiles = 2
tensors.a = { dtype = "u32", shape = [2, 4], sharded = true }
tensors.f = { dtype = "f32", shape = [2, 4] }
[[step]]
execute = [{ entry = "spin", kind = "worker" }]
[[step]]
"#;
    let cases = [
        (r#"copy = [{ from = "a[0, :3]", to = "a[1, :2]" }]"#, "which is u32[3], to `a[1, :2]`, which is u32[2]"),
        (r#"copy = [{ from = "a", to = "f" }]"#, "does not convert"),
        (r#"copy = [{ from = "a[0, :5]", to = "a[1]" }]"#, "5 is out of range for an axis of 4"),
        (r#"copy = [{ from = "a[-3]", to = "a[1]" }]"#, "-3 is out of range"),
        (r#"copy = [{ from = "a[0, 0, 0]", to = "a[1]" }]"#, "too many indices"),
        (r#"copy = [{ from = "a[0, ::0]", to = "a[1]" }]"#, "cannot be zero"),
        (r#"copy = [{ from = "a[0", to = "a[1]" }]"#, "`]` is missing"),
        (r#"copy = [{ from = "aa", to = "a" }]"#, "unknown tensor `aa`"),
        (r#"copy = [{ from = "a[0, 0]", to = "a[1, 2:]" }, { from = "a[0, 0]", to = "a[:, 3]" }]"#, "write `a[1, 3]`"),
        (r#"execute = [{ entry = "idle", kind = "worker", tiles = [2] }]"#, "there is no tile 2"),
        (r#"execute = [{ entry = "idle", kind = "worker", tiles = [1, 1] }]"#, "tile 1 is named twice"),
        (r#"execute = [{ entry = "idle", kind = "worker", tiles = "1:1" }]"#, "at least one tile"),
        ("if = \"a\"\nsteps = []", "`a` is u32[2, 4]"),
        ("while = \"f[0, 0]\"\nsteps = []", "one integer or Boolean"),
        ("repeat = -1\nsteps = []", "cannot be negative"),
        ("before = []\nrepeat = 1\nsteps = []", "unknown key `before`"),
    ];
    for (step, message) in cases {
        let error = parse(&format!("{start}{step}")).and_then(Machine::new).unwrap_err();
        assert_eq!((error.kind(), error.location()), (ErrorKind::Input, Some(("job.toml", 8))), "{error}");
        assert_mentions(error, &[message]);
    }
    let deep = (0..100).fold(Step::execute([]), |step, _| Step::repeat(1, [step]));
    assert_mentions(failure(&counting_down(0).step(deep)), &["nested too deeply"]);
}

#[test]
fn later_steps_leave_no_state_behind() {
    let mut machine = Machine::new(counting_down(0)).unwrap();
    let roomy = Vertex::worker("decrement", vec![Field::ptr("left"); 10_000]);
    (0..50).for_each(|_| machine.launch(&roomy).unwrap());
    machine.perform(&Step::copy([("left", "n[1:]")])).unwrap();
    assert_eq!(read(&machine, "n"), [0, 50, 50]);
}

#[cfg(target_os = "linux")]
#[test]
fn machines_share_their_threads() {
    use std::time::{Duration, Instant};

    let machines: Vec<_> =
        (0..100).map(|_| counting_down(1).threads(3).vertex(on("decrement", "n", 0)).run().unwrap()).collect();
    let helpers = || {
        let tasks = std::fs::read_dir("/proc/self/task").unwrap();
        let names = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("comm")).ok());
        names.filter(|name| name.starts_with("ipujit-")).count()
    };
    // A thread takes its name when it first runs, which on a busy machine can be after the work is done.
    let deadline = Instant::now() + Duration::from_secs(10);
    let count = loop {
        match helpers() {
            0 | 1 if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
            count => break count,
        }
    };
    assert!((2..machines.len()).contains(&count), "{count} threads");
}

#[test]
fn exchange_instructions_say_what_to_use_instead() {
    assert_mentions(
        ipujit::Program::from_text("sendpic 1, 2, 3").unwrap_err(),
        &["exchange instruction", "`copy` step"],
    );
    for line in ["sync 3", "put 0xa0, $m0", "get $m0, 0xab"] {
        let job = Job::new(&program(&format!(".globl k\n.supervisor\nk: {line}"))).vertex(Vertex::supervisor("k", []));
        assert_mentions(failure(&job), &["[unsupported]", "`copy` step"]);
    }
}
