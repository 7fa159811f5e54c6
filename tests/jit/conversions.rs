//! f16 conversions, in plans and in general code, against a software conversion.

use half::f16;
use ipujit_jit::{Jit, Optimisation, Options, Path, Policy};
use ipujit_testkit::guest::{DATA, Guest};
use ipujit_tile::guess::{NAN_F16, NAN_F32};

const OUT: u32 = DATA + 0x20000;
const BATCH: usize = 0x8000;

/// A guest that takes `BATCH` lanes from `DATA` through `steps` to `OUT`, once for each way to compile it.
fn both_ways(steps: [&str; 3]) -> [Guest; 2] {
    let [load, convert, store] = steps;
    let body = format!("{{rpt $m2, 2; fnop}}\n{{{load}; fnop}}\n{{nop; {convert}}}\n{{{store}; fnop}}\nexitz $mzero");
    [Options::default(), Options::default().without(Optimisation::WideVectors)].map(|options| {
        let mut guest = Guest::worker(&body);
        guest.jit = Jit::new(guest.code.clone(), options).unwrap();
        guest
    })
}

fn narrowing() -> [Guest; 2] {
    both_ways(["ld64step $a0:1, $mzero, $m0+=, 1", "f32v2tof16 $a2, $a0:1", "st32step $a2, $mzero, $m1+=, 1"])
}

fn loaded<T: bytemuck::Pod>(guest: Guest, lanes: &[T]) -> Guest {
    guest.with_memory(DATA, lanes).with_m(0, &[DATA, OUT, lanes.len() as u32 / 2])
}

fn narrowed(bits: u32) -> u16 {
    let value = f32::from_bits(bits);
    if value.is_finite() { f16::from_f32_const(value.clamp(-65504.0, 65504.0)).to_bits() } else { NAN_F16 }
}

#[test]
fn every_half_widens() {
    let steps = ["ld32step $a0, $mzero, $m0+=, 1", "f16v2tof32 $a2:3, $a0", "st64step $a2:3, $mzero, $m1+=, 1"];
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    for mut guest in both_ways(steps) {
        for batch in halves.chunks(BATCH) {
            guest = loaded(guest, batch).run();
            let widened = |half: &f16| if half.is_nan() { NAN_F32 } else { half.to_f32_const().to_bits() };
            assert!(guest.memory::<u32>(OUT, BATCH) == batch.iter().map(widened).collect::<Vec<_>>());
        }
        assert_eq!(guest.paths()[Path::Interpreted] / 1000, 0);
    }
}

/// Only the top 20 bits, and whether any other is set, can decide the result.
#[test]
fn every_kind_of_single_narrows() {
    let singles: Vec<u32> = (0..1 << 20).flat_map(|top| [top << 12, top << 12 | 1 << (top % 12)]).collect();
    for mut guest in narrowing() {
        for batch in singles.chunks(BATCH) {
            guest = loaded(guest, batch).run();
            assert!(guest.memory::<u16>(OUT, BATCH) == batch.iter().copied().map(narrowed).collect::<Vec<_>>());
        }
        assert_eq!(guest.paths()[Path::Interpreted] / 1000, 0);
    }
}

#[test]
#[ignore = "takes a minute in a release build"]
fn every_single_narrows() {
    for mut guest in narrowing() {
        for first in (0..=u32::MAX).step_by(BATCH) {
            let batch: Vec<u32> = (0..BATCH as u32).map(|lane| first + lane).collect();
            guest = loaded(guest, &batch);
            guest.tile.launch(&guest.code, &guest.launch, &mut guest.jit.engine(Policy::Eager)).unwrap();
            let results = guest.tile.shared.memory.get(OUT, 2 * BATCH).unwrap().as_chunks().0;
            let is_right = results.iter().zip(&batch).all(|(&half, &bits)| u16::from_le_bytes(half) == narrowed(bits));
            assert!(is_right, "from {first:#x}");
        }
    }
}
