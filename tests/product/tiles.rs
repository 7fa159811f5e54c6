//! Jobs on many tiles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ipujit::{Buffer, DType, Engine, Field, Job, Machine, Tensor, Vertex};

use crate::support::{SCALE, TOOLBOX, assert_mentions, failure, program, run};

const TILES: usize = 150;

fn ramp(factor: f32) -> Tensor {
    Tensor::from_iter((0..TILES * 14).map(|i| i as f32 * factor)).reshape(&[TILES * 2, 7]).unwrap()
}

fn tripling(y: Buffer) -> Job {
    let job =
        Job::new(&program(SCALE)).tiles(TILES).tensor("x", Buffer::new(ramp(1.0)).sharded()).tensor("y", y.sharded());
    job.vertex(Vertex::multi("scale", [Field::span("x"), Field::ptr("y"), Field::value(3f32)]))
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let job = tripling(Buffer::blank(DType::F32, &[TILES * 2, 7]));
    let machines = [1, 2, 5].map(|threads| run(&job.clone().threads(threads)));
    for machine in &machines {
        assert_eq!(machine.read("y").unwrap(), ramp(3.0));
        assert_eq!((machine.steps(), machine.cycles()), (machines[0].steps(), machines[0].cycles()));
    }
    assert_eq!(machines[0].read_tile(1, "y").unwrap().shape(), [2, 7]);
    // Each worker has 10 steps outside the loop, and each element costs 6.
    assert_eq!(machines[0].steps(), (TILES * (6 * 10 + 14 * 6)) as u64);
}

#[test]
fn data_that_the_machine_owns_alone_is_loaded_whole() {
    let mut machine = Machine::new(tripling(Buffer::expecting(ramp(3.0)))).unwrap();
    assert_eq!(machine.read("x").unwrap(), ramp(1.0));
    machine.verify().and_then(|()| machine.check()).unwrap();
}

#[test]
fn other_tensors_are_copied_and_then_go_their_own_way() {
    let job = Job::new(&program(TOOLBOX))
        .tiles(3)
        .tensor("n", Buffer::new(Tensor::from_slice(&[5u32])).expect(Tensor::from_slice(&[6u32])));
    let mut machine = run(&job.vertex(Vertex::worker("increment", [Field::ptr("n")])));
    machine.write_tile(2, "n", &Tensor::from_slice(&[70u32])).unwrap();
    let values = [0, 1, 2].map(|tile| machine.read_tile(tile, "n").unwrap().to_vec::<u32>().unwrap()[0]);
    assert_eq!(values, [6, 6, 70]);
    assert_mentions(machine.check().unwrap_err(), &["first on tile 2", "n[0] is 70, not 6"]);
}

#[test]
fn a_mismatch_gives_coordinates_in_the_whole_tensor() {
    let mut expected = ramp(3.0).to_vec::<f32>().unwrap();
    expected[14 * 100 + 9] = -1.0;
    let buffer = Buffer::blank(DType::F32, &[TILES * 2, 7]).expect(Tensor::from_slice(&expected));
    assert_mentions(failure(&tripling(buffer)), &["1 of 2100 elements, first on tile 100", "y[201, 2] is 4227.0"]);
}

#[test]
fn the_lowest_faulting_tile_is_named_whatever_the_threads() {
    let deltas = Tensor::from_iter((0..TILES).map(|tile| u32::from([70, 76, 149].contains(&tile))));
    let job = Job::new(&program(TOOLBOX))
        .tiles(TILES)
        .tensor("delta", Buffer::new(deltas).sharded())
        .vertex(Vertex::worker("peek", [Field::ptr("delta"), Field::ptr("delta")]));
    for (threads, &engine) in
        [1, 2, 7].into_iter().flat_map(|threads| Engine::ALL.iter().map(move |engine| (threads, engine)))
    {
        let mut machine = Machine::new(job.clone().threads(threads).engine(engine)).unwrap();
        let error = machine.run().unwrap_err();
        assert_eq!((error.fault().unwrap().tile, machine.steps()), (70, 70 * 5 + 3));
        assert_mentions(error, &["worker 0 of tile 70"]);
    }
}

#[test]
fn each_tile_reports_its_progress() {
    let done = Arc::new(AtomicUsize::new(0));
    let counter = done.clone();
    tripling(Buffer::expecting(ramp(3.0)))
        .on_tile_done(move || _ = counter.fetch_add(1, Ordering::Relaxed))
        .run()
        .unwrap();
    assert_eq!(done.load(Ordering::Relaxed), TILES);
}

#[test]
fn impossible_splits_are_refused() {
    let job = tripling(Buffer::expecting(ramp(3.0)));
    assert_mentions(failure(&job.clone().tiles(7)), &["f32[300, 7] cannot be split among 7 tiles"]);
    assert_mentions(failure(&job.clone().tiles(0)), &["at least one tile"]);
    assert_mentions(failure(&job.tiles(usize::MAX)), &["the limit is 5888"]);
}

/// Checks `job` so many `times` on every engine, and asserts that a machine counts and fails alike.
#[track_caller]
fn check(job: &Job, times: u64) -> Option<ipujit::Error> {
    let mut machine = Machine::new(job.clone().engine(Engine::Interp)).unwrap();
    let error = machine.repeat(times).and_then(|()| machine.check()).err();
    for &engine in Engine::ALL {
        let checked = job.clone().engine(engine).threads(2).check(times).unwrap();
        assert_eq!(checked.error.as_ref().map(ToString::to_string), error.as_ref().map(ToString::to_string));
        assert_eq!((checked.steps, checked.cycles), (machine.steps(), machine.cycles()));
        assert_eq!(checked.worker_cycles, machine.worker_cycles());
    }
    error
}

#[test]
fn checking_finds_a_wrong_element_on_any_tile() {
    assert!(check(&tripling(Buffer::expecting(ramp(3.0))), 3).is_none());
    for tile in [0, 77, TILES - 1] {
        let mut values = ramp(3.0).to_vec::<f32>().unwrap();
        values[14 * tile + 5] = -1.0;
        let expected = Tensor::from_slice(&values).reshape(&[TILES * 2, 7]).unwrap();
        assert_eq!(check(&tripling(Buffer::expecting(expected)), 1).unwrap().mismatch().unwrap().tile, Some(tile));
    }
}

#[test]
fn a_checked_tile_finds_nothing_of_the_one_before() {
    // It counts in a word that belongs to no tensor.
    let source = ".globl count\ncount: setzi $m0, 0xd0000\n ld32 $m1, $m0, 0\n add $m1, $m1, 1\n st32 $m1, $m0, 0
        ld32 $m0, $mvertex_base, 0\n st32 $m1, $m0, 0\n exitz $mzero";
    let job = Job::new(&program(source)).tiles(TILES).tensor("n", Buffer::expecting(Tensor::from_slice(&[2u32])));
    let job = job.vertex(Vertex::worker("count", [Field::ptr("n")]));
    assert!(check(&job, 2).is_none());
    assert_mentions(check(&job, 3).unwrap(), &["is 3, not 2"]);
}

#[test]
fn checking_keeps_the_barriers_whichever_tile_is_slowest() {
    let source = ".globl wait, clock
        wait: ld32 $m0, $mvertex_base, 0\n ld32 $m0, $m0, 0\n 1: brnzdec $m0, 1b\n exitz $mzero
        clock: get $m1, $COUNT_L\n ld32 $m0, $mvertex_base, 0\n st32 $m1, $m0, 0\n exitz $mzero";
    for slowest in [0, 90] {
        let trips = Tensor::from_iter((0..TILES).map(|tile| if tile == slowest { 50u32 } else { 10 }));
        // The slowest takes 54 steps of six cycles.
        let job = Job::new(&program(source)).tiles(TILES).tensor("trips", Buffer::new(trips).sharded());
        let job = job.tensor("time", Buffer::expecting(Tensor::from_slice(&[324u32])));
        let wait = Vertex::worker("wait", [Field::ptr("trips")]);
        let job = job.vertex(wait.clone()).vertex(Vertex::worker("clock", [Field::ptr("time")])).vertex(wait);
        assert!(check(&job, 1).is_none());
    }
}

#[test]
fn checked_steps_last_as_long_as_their_slowest_tiles() {
    let source = ".globl wait\nwait: ld32 $m0, $mvertex_base, 0\n ld32 $m0, $m0, 0\n 1: brnzdec $m0, 1b\n exitz $mzero";
    let trips = |slowest, most| {
        Buffer::new(Tensor::from_iter((0..TILES).map(|tile| if tile == slowest { most } else { 10u32 }))).sharded()
    };
    let job = Job::new(&program(source)).tiles(TILES).tensor("a", trips(90, 50)).tensor("b", trips(3, 20));
    let job = job.vertex(Vertex::worker("wait", [Field::ptr("a")])).vertex(Vertex::worker("wait", [Field::ptr("b")]));
    assert!(check(&job, 2).is_none());
    assert_eq!(job.check(2).unwrap().cycles, 2 * 6 * (54 + 24));
}
