//! Where routines keep what has no register. Below its start lie the weights as FP8, which few tiles need.

use ipujit_ir::layout::WEIGHTS;
use ipujit_tile::Weights;
use ipujit_tile::number::Fp8;

use super::code::{Address, Pointer, VECTOR_BYTES};

/// Indexed `[format][phase][input lane][unit]`.
type Fp8Weights = [[[[f64; 16]; 8]; 4]; 2];

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Slot([f64; VECTOR_BYTES / 8]);

const RESERVED: usize = size_of::<Fp8Weights>() / VECTOR_BYTES;

#[derive(Default)]
pub(crate) struct Scratch {
    slots: Vec<Slot>,
    /// For each format, the weights that it has been given.
    decoded: [Option<[u64; WEIGHTS]>; 2],
}

impl Scratch {
    #[inline]
    pub(crate) fn reserve(&mut self, bytes: usize) {
        let slots = RESERVED + bytes.div_ceil(VECTOR_BYTES);
        if self.slots.len() < slots {
            self.slots.resize(slots, Slot(Default::default()));
        }
    }

    /// Lets routines read `weights` in `format`, until it is called with others.
    pub(crate) fn decode(&mut self, weights: &Weights, format: Fp8) {
        if self.decoded[format as usize].replace(*weights.words()) == Some(*weights.words()) {
            return;
        }
        self.reserve(0);
        for (register, word) in weights.words().iter().enumerate() {
            for (lane, byte) in word.to_le_bytes().into_iter().enumerate() {
                let position = position(format, register % 4, lane, register / 4);
                self.slots[position / 4].0[position % 4] = format.value(byte).into();
            }
        }
    }

    /// Where a routine finds one of those, as an f64.
    pub(super) fn fp8_weight(format: Fp8, phase: usize, lane: usize, unit: usize) -> Address {
        Address {
            pointer: Pointer::Scratch,
            offset: (8 * position(format, phase, lane, unit)) as i32 - size_of::<Fp8Weights>() as i32,
        }
    }

    #[inline]
    pub(super) fn start(&mut self) -> *mut u8 {
        self.slots.as_mut_ptr().wrapping_add(RESERVED).cast()
    }
}

fn position(format: Fp8, phase: usize, lane: usize, unit: usize) -> usize {
    ((4 * format as usize + phase) * 8 + lane) * 16 + unit
}
