//! Which tiles hold what: uneven and empty shards, grids, and tensors on some tiles only.

use ipujit::{Buffer, DType, Field, Job, Machine, Slice, Tensor, Vertex};

use crate::steps::{read, words};
use crate::support::{TOOLBOX, assert_mentions, failure, program, run};

fn on_tiles(tiles: usize) -> Job {
    Job::new(&program(TOOLBOX)).tiles(tiles)
}

fn held(machine: &Machine, name: &str) -> Vec<Vec<u32>> {
    (0..machine.tile_count()).map(|tile| machine.read_tile(tile, name).unwrap().to_vec().unwrap()).collect()
}

#[test]
fn spans_count_what_each_tile_holds() {
    let y = Buffer::expecting(Tensor::from_iter(1..=7u32));
    let job = on_tiles(4).tensor("x", words(1..=7).shards([4, 0, 1, 2])).tensor("y", y.shards([4, 0, 1, 2]));
    let mut machine = run(&job.vertex(Vertex::worker("copy", [Field::ptr("x"), Field::span("y")])));
    assert_eq!(held(&machine, "y"), [vec![1, 2, 3, 4], vec![], vec![5], vec![6, 7]]);
    machine.write_tile(3, "y", &Tensor::from_slice(&[6u32, 70])).unwrap();
    assert_mentions(machine.check().unwrap_err(), &["first on tile 3", "y[6] is 70, not 7"]);
    machine.write("y", &Tensor::from_iter(11..=17u32)).unwrap();
    assert_eq!(read(&machine, "y"), Vec::from_iter(11..=17));
}

#[test]
fn shards_follow_the_order_of_their_tiles() {
    let job = on_tiles(4).tensor("x", words(0..4).sharded().on_tiles([3, 1])).tensor("k", words([9]).on_tiles([2]));
    let machine = run(&job);
    assert_eq!(held(&machine, "x"), [vec![], vec![2, 3], vec![], vec![0, 1]]);
    assert_eq!((held(&machine, "k"), read(&machine, "k")), (vec![vec![], vec![], vec![9], vec![]], vec![9]));
}

#[test]
fn leading_axes_can_be_a_grid_of_tiles() {
    let machine =
        run(&on_tiles(6).tensor("x", Buffer::new(Tensor::from_iter(0..12u32).reshape(&[2, 3, 2]).unwrap()).sharded()));
    assert_eq!(machine.read_tile(4, "x").unwrap(), Tensor::from_iter(8..10u32).reshape(&[1, 2]).unwrap());
}

#[test]
fn a_tile_pays_only_for_what_it_holds() {
    let half_full = |tile| Buffer::blank(DType::U8, &[400_000]).on_tiles([tile]);
    let job = (0..3).fold(on_tiles(3), |job, tile| job.tensor(format!("big{tile}"), half_full(tile)));
    // Their padding alone would fill a tile.
    let crumbs =
        (0..12_000).fold(on_tiles(4), |job, index| job.tensor(format!("t{index}"), words([1]).on_tiles([index % 4])));
    assert!(job.run().is_ok() && crumbs.run().is_ok());
    let error = failure(&job.tensor("more", Buffer::blank(DType::U8, &[300_010]).shards([5, 300_000, 5])));
    assert_mentions(error, &["on tile 1", "largest tensors are: `big1` (400000 bytes), `more` (300000 bytes)"]);
}

#[test]
fn a_struct_lies_only_where_a_vertex_needs_it() {
    let job = on_tiles(2).tensor("x", words([1, 2, 3]).on_tiles([1])).tensor("out", words([0]).on_tiles([1]));
    let job = job.structure("inner", [Field::ptr(Slice::new("x", 2))]);
    let copy = Vertex::worker("copy", [Field::ptr("inner"), Field::span("out")]);
    let machine = run(&job.clone().vertex(copy.clone().on_tiles([1])));
    assert_eq!(read(&machine, "out"), [machine.address("x").unwrap() + 8]);
    assert_mentions(failure(&job.vertex(copy)), &["past the end of `x`", "on tile 0"]);
}

#[test]
fn a_symbol_has_one_address_whatever_else_a_tile_holds() {
    let source = ".globl bump\n.extern table\nbump: setzi $m0, table\n ld32 $m1, $m0, 0\n add $m1, $m1, 1\n st32 $m1, $m0, 0\n exitz $mzero";
    let job = Job::new(&program(source)).tiles(3).tensor("other", words(0..30_000).shards([0, 30_000, 0]));
    let job = job.tensor("table", words([10, 20, 0, 0, 30]).shards([1, 3, 1]).symbol("table"));
    assert_eq!(read(&run(&job.vertex(Vertex::worker("bump", []))), "table"), [11, 21, 0, 0, 31]);
}

#[test]
fn impossible_mappings_are_refused() {
    let cases = [
        (words(0..5).shards([2, 3]), "the number of shards is 2, but that of tiles is 3"),
        (words(0..5).shards([2, 2, 2]), "add up to 6"),
        (words(0..5).shards([usize::MAX, 5, 1]), "add up to"),
        (Buffer::blank(DType::U8, &[]).shards([0, 1, 0]), "no axis to split"),
        (words(0..5).on_tiles([]), "at least one tile"),
        (words(0..5).on_tiles([3]), "there is no tile 3"),
    ];
    for (buffer, message) in cases {
        assert_mentions(failure(&on_tiles(3).tensor("x", buffer)), &[message]);
    }
}

/// The sizes make the second machine take over the first one's memory, with small pages and with huge ones.
#[test]
fn a_machine_never_sees_an_earlier_ones_data() {
    let peek = |at: u32| Vertex::worker("copy", [Field::value(at), Field::span("out")]);
    for (first, second) in [(100_000, 8), (150_000, 8), (100_000, 140_000)] {
        let dirty = on_tiles(23).tensor("x", words(vec![7; first]).address(0x50000));
        drop(dirty.run().unwrap());
        let job = on_tiles(23).tensor("blank", Buffer::blank(DType::U32, &[second]).address(0x50000));
        let machine = job.tensor("out", words([1; 23]).sharded()).vertex(peek(0xa0000)).run().unwrap();
        assert!(held(&machine, "blank").concat().iter().chain(&read(&machine, "out")).all(|&word| word == 0));
    }
}
