//! Sets up pointers and strides, and does arithmetic on them that keeps them usable.

use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END};
use ipujit_ir::{MPair, MReg, Mode};

use crate::Dice;
use crate::data::{self, ARENA_CENTRE, ARENA_REACH, OFFSET_TABLE};
use crate::draw::STEPS;
use crate::routine::Routine;

impl Routine<'_> {
    /// Gives every register with a role a fresh value.
    pub(crate) fn set_pointers(&mut self) {
        // Buffers are the same, overlap closely or loosely, or lie apart.
        let spread = self.rng.pick(&[0, 32, 512, ARENA_REACH - 0x1000, ARENA_REACH - 0x1000]);
        for pair in self.roles.packed.clone() {
            self.set_packed(pair, spread);
        }
        for pointer in self.roles.pointers.clone() {
            let origin = if pointer.base == MReg::ZERO { 0 } else { ARENA_CENTRE };
            let address = self.address(spread, pointer.align);
            self.constant(pointer.register, address.wrapping_sub(origin));
        }
        if self.mode == Mode::Worker && self.rng.chance(0.3) {
            self.interleave_workers();
        }
        if let Some(gather) = self.roles.gather {
            let (cursor, offsets) = (OFFSET_TABLE + 8 * self.rng.u32(..64), data::offsets(self.rng, 0.0));
            self.constant(gather.cursor, cursor);
            self.constant(gather.offsets, offsets);
        }
        let step = self.rng.pick(&STEPS) * i32::from(self.roles.step_unit);
        self.constant(self.roles.step, step.cast_unsigned());
        let strides = self.stride_field() | self.stride_field() << 10 | self.stride_field() << 20;
        let ignored = self.rng.u32(..4) << 30;
        self.constant(self.roles.strides, strides | ignored);
    }

    fn set_packed(&mut self, pair: MPair, spread: u32) {
        let [first, second, third] = [(); 3].map(|()| self.address(spread, 8));
        self.pack(pair, [first, if self.roles.second_width == 0 { 0 } else { second }, third]);
    }

    pub(crate) fn pack(&mut self, pair: MPair, addresses: [u32; 3]) {
        let registers = [pair.low(), pair.high(), self.data_register()];
        for (register, address) in registers.into_iter().zip(addresses) {
            self.constant(register, address);
        }
        self.solo(format!("tapack {pair}, {}, {}, {}", registers[0], registers[1], registers[2]));
        if self.rng.chance(0.1) {
            self.solo(format!("or {0}, {0}, 0x80000000", pair.high()));
        }
    }

    /// Starts each worker one element after the last.
    fn interleave_workers(&mut self) {
        let offset = self.data_register();
        self.solo(format!("get {offset}, $WSR"));
        self.solo(format!("and {offset}, {offset}, 7"));
        self.solo(format!("shl {offset}, {offset}, 3"));
        for pointer in self.roles.pointers.clone().into_iter().filter(|pointer| pointer.align <= 8) {
            self.solo(format!("add {0}, {0}, {offset}", pointer.register));
        }
    }

    pub(crate) fn address(&mut self, spread: u32, align: u8) -> u32 {
        let address = if self.rng.chance(self.style.edginess) {
            let margin = self.rng.u32(1..1024) >> self.rng.u8(..4);
            self.rng.pick(&[MEMORY_END - margin, MEMORY_END - margin, MEMORY_BASE + margin, INTERLEAVED_BASE + margin])
        } else {
            self.rng.u32(ARENA_CENTRE - spread..=ARENA_CENTRE + spread)
        };
        address - address % u32::from(align)
    }

    fn stride_field(&mut self) -> u32 {
        let stride = if self.rng.chance(0.02) { self.rng.pick(&[-512, 511]) } else { self.rng.pick(&STEPS) };
        stride.cast_unsigned() & 0x3ff
    }

    /// One to three main instructions that move a pointer or change a stride.
    pub(crate) fn pointer_arithmetic(&mut self) -> Vec<String> {
        if self.mode == Mode::Worker && self.rng.bool() {
            return self.packed_arithmetic();
        }
        let pointer = self.rng.pick(&self.roles.pointers);
        let (register, step, scratch) = (pointer.register, self.roles.step, self.data_register());
        let others = if pointer.base == MReg::ZERO { self.roles.addresses(pointer.align) } else { vec![register] };
        let other = self.rng.pick(&others);
        let small = *self.roles.borrowed.last().unwrap_or(&step);
        match self.rng.u8(..12) {
            0 => vec![format!("mov {register}, {other}")],
            1 => vec![format!("movz {register}, {scratch}, {other}")],
            2 => vec![format!("mul {scratch}, {small}, 16"), format!("add {register}, {other}, {scratch}")],
            3 => vec![format!("sub {step}, 0, {step}")],
            4 if self.mode == Mode::Worker => {
                ["st32", "ld32"].map(|op| format!("{op} {register}, $mworker_base, 0")).into()
            }
            5 => vec![
                format!("mov {scratch}, {register}"),
                format!("zero {register}"),
                format!("mov {register}, {scratch}"),
            ],
            _ => self.advance(register, pointer.align),
        }
    }

    fn packed_arithmetic(&mut self) -> Vec<String> {
        let (pair, other) = (self.rng.pick(&self.roles.packed), self.rng.pick(&self.roles.packed));
        let (half, scratch) = (self.rng.pick(&[pair.low(), pair.high()]), self.data_register());
        let strides = self.roles.strides;
        match self.rng.u8(..12) {
            0..3 => {
                let sources = [self.roles.addresses(8), vec![pair.low(), other.low()]].concat();
                let [x, y, z] = [(); 3].map(|()| self.rng.pick(&sources));
                vec![format!("tapack {pair}, {x}, {y}, {z}")]
            }
            3 => vec![format!("mov {}, {}", pair.low(), other.low()), format!("mov {}, {}", pair.high(), other.high())],
            // This carries into the third address, and moves it by 8.
            4 => vec![format!("or {scratch}, $mzero, 8 << 21"), format!("add {0}, {0}, {scratch}", pair.low())],
            5 => vec![format!("setzi {strides}, {:#x}", self.stride_field() | self.stride_field() << 10)],
            _ => self.advance(half, 8),
        }
    }

    /// Moves `register` by a multiple of `align`.
    fn advance(&mut self, register: MReg, align: u8) -> Vec<String> {
        let (step, scratch, op) = (self.roles.step, self.data_register(), self.rng.pick(&["add", "sub"]));
        match self.rng.u8(..3) {
            0 if self.roles.step_unit >= align => vec![format!("{op} {register}, {register}, {step}")],
            1 => vec![
                format!("shl {scratch}, {step}, {}", align.ilog2()),
                format!("add {register}, {scratch}, {register}"),
            ],
            _ => vec![format!("{op} {register}, {register}, {}", self.rng.pick(&STEPS) * i32::from(align))],
        }
    }
}
