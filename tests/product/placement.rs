//! Where tensors are put.

use std::collections::HashSet;
use std::ops::Range;

use ipujit::{Buffer, DType, Job, Machine, Region};

use crate::support::{TOOLBOX, assert_mentions, failure, parse, program};

const INTERLEAVED: u32 = 0x80000;
const PADDING: u32 = 64;

fn bytes(size: usize) -> Buffer {
    Buffer::blank(DType::U8, &[size])
}

fn job(buffers: impl IntoIterator<Item = Buffer>) -> Job {
    buffers
        .into_iter()
        .enumerate()
        .fold(Job::new(&program(TOOLBOX)), |job, (n, buffer)| job.tensor(format!("t{n}"), buffer))
}

/// The addresses of each tensor with its padding, which must be disjoint and within memory.
fn places(job: Job) -> Vec<Range<u32>> {
    let machine = Machine::new(job).unwrap();
    let place = |name| {
        let start = machine.address(name).unwrap();
        start..start + machine.read(name).unwrap().len() as u32 + PADDING
    };
    let places: Vec<_> = machine.tensors().map(place).collect();
    let mut sorted = places.clone();
    sorted.sort_by_key(|place| place.start);
    assert!(sorted.windows(2).all(|pair| pair[0].end <= pair[1].start), "{sorted:x?}");
    assert!(sorted.iter().all(|place| 0x4c000 < place.start && place.end <= 0xe8000), "{sorted:x?}");
    places
}

/// The first address of each memory element that `place` touches.
fn elements(place: &Range<u32>) -> HashSet<u32> {
    place
        .clone()
        .step_by(16)
        .chain([place.end - 1])
        .map(|at| at & if at < INTERLEAVED { !0x3fff } else { !0x7fff })
        .collect()
}

fn share_an_element(first: &Range<u32>, second: &Range<u32>) -> bool {
    !elements(first).is_disjoint(&elements(second))
}

#[test]
fn tensors_have_elements_to_themselves_while_there_are_enough() {
    for sizes in [vec![100; 25], vec![196_624, 196_608, 4], vec![0, 32_768, 32_768 - 64, 1]] {
        let places = places(job(sizes.into_iter().map(bytes)));
        for (n, place) in places.iter().enumerate() {
            assert_eq!(place.start % 16, 0);
            assert!(places[..n].iter().all(|other| !share_an_element(place, other)), "{places:x?}");
        }
        assert!(places[0].start >= INTERLEAVED);
    }
}

#[test]
fn crowded_jobs_still_fit() {
    assert_eq!(places(job((0..500).map(|_| bytes(1000)))).len(), 500);
    assert_eq!(places(job([bytes(8), bytes(8), bytes(8), bytes(620_000)])).len(), 4);
}

#[test]
fn every_placement_keeps_to_what_the_job_says() {
    let buffers = [
        bytes(1000),
        bytes(1000),
        bytes(40_000).region(Region::Interleaved).align(16),
        bytes(20).region(Region::Plain).align(2),
        bytes(100).address(0xa0004),
        bytes(100),
    ];
    let job = job(buffers).apart(["t0", "t1", "t4"]);
    let seeded = (1..=100).map(|seed| job.clone().placement(seed));
    let layouts: Vec<_> = std::iter::once(job.clone()).chain(seeded).map(places).collect();
    for places in &layouts {
        assert!(
            [(0, 1), (0, 4), (1, 4)].iter().all(|&(a, b)| !share_an_element(&places[a], &places[b])),
            "{places:x?}"
        );
        assert!(places[2].start >= INTERLEAVED && places[3].end <= INTERLEAVED);
        assert_eq!(
            [places[0].start % 8, places[2].start % 32, places[3].start % 4, places[4].start],
            [0, 16, 2, 0xa0004]
        );
    }
    let how_many = |test: fn(&[Range<u32>]) -> bool| layouts.iter().filter(|places| test(places)).count();
    assert!(how_many(|places| places[0].start % 16 == 8) > 50);
    assert!(how_many(|places| places[0].start < INTERLEAVED) > 10);
    assert!(how_many(|places| share_an_element(&places[0], &places[5])) > 20);
    assert_eq!(places(job.placement(7)), layouts[7]);
}

#[test]
fn a_member_of_a_group_can_be_several_tensors() {
    let tensors: String = (0..40).map(|n| format!("tensors.t{n} = {{ dtype = 'u8', shape = [100] }}\n")).collect();
    let many: Vec<String> = (1..40).map(|n| format!("t{n}")).collect();
    let job = parse(&format!("sources = []\nvertex = []\napart = [['t0', {many:?}]]\n{tensors}")).unwrap();
    for places in (1..20).map(|seed| places(job.clone().placement(seed))) {
        assert!(places[1..].iter().all(|other| !share_an_element(&places[0], other)), "{places:x?}");
    }
}

#[test]
fn fixed_tensors_may_touch() {
    let machine = Machine::new(job([bytes(6).address(0x90000), bytes(6).address(0x90006), bytes(8).address(0xe7ff8)]));
    assert_eq!(machine.unwrap().address("t1").unwrap(), 0x90006);
}

#[test]
fn impossible_places_are_refused() {
    let cases = [
        (job([bytes(700_000)]), "the limit is the tile's 638976"),
        (job([bytes(400_000), bytes(400_000)]), "`t1` does not fit"),
        (job([bytes(300_000).region(Region::Plain)]), "`t0` does not fit"),
        (job([bytes(8).address(0x1000)]), "not within tile memory"),
        (job([bytes(8).address(u32::MAX)]), "not within tile memory"),
        (job([bytes(8).address(0x60000).region(Region::Interleaved)]), "not within its region"),
        (job([bytes(8).address(0x4c100)]), "overlaps"),
        (job([bytes(8).address(0x90000), bytes(8).address(0x90004)]), "`t1` at 0x90004..0x9000c overlaps"),
        (job([bytes(8).address(0x90004).align(8)]), "not aligned to 8"),
        (job([bytes(8).align(24)]), "power of two"),
        (job([Buffer::blank(DType::F32, &[1]).align(2)]), "from 4 to"),
        (job([bytes(8).address(0x90000), bytes(8).address(0x97000)]).apart(["t0", "t1"]), "must be apart"),
        (job((0..26).map(|_| bytes(20_000))).apart((0..26).map(|n| format!("t{n}"))), "away from those"),
        (job((0..27).map(|_| bytes(8))).apart((0..27).map(|n| format!("t{n}"))), "must be apart"),
    ];
    for (job, cause) in cases {
        assert_mentions(failure(&job), &[cause]);
    }
}

#[test]
fn a_scaled_pointer_finds_its_tensor_in_reach_in_every_layout() {
    for encoding in ["scaled_ptr32", "scaled_ptr64", "scaled_ptr128"] {
        let text = format!(
            "sources = ['toolbox.S']\ntensors.x = {{ dtype = 'u8', shape = [3] }}
            vertex = [{{ entry = 'idle', kind = 'worker', state = [{{ {encoding} = 'x' }}] }}]"
        );
        assert!(crate::support::parse(&text).unwrap().worst_placements(true).sanitize(8).unwrap().is_clean());
    }
}
