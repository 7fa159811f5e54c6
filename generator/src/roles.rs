//! What each main register of a routine is for.

use fastrand::Rng;
use ipujit_ir::{Access, Address, MPair, MReg, Mode, Operand};

use crate::Dice;

/// A register that holds an address, or a distance from one.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub(crate) register: MReg,
    /// `$mzero`, or the register that it is a distance from.
    pub(crate) base: MReg,
    /// What it is always a multiple of.
    pub(crate) align: u8,
}

/// The registers of a gather.
#[derive(Clone, Copy)]
pub(crate) struct Gather {
    pub(crate) cursor: MReg,
    pub(crate) offsets: MReg,
    /// The bytes that are loaded at the cursor each time.
    pub(crate) width: u8,
}

pub(crate) struct Roles {
    /// The first is a whole address, and a multiple of 8.
    pub(crate) pointers: Vec<Pointer>,
    pub(crate) packed: Vec<MPair>,
    /// The width of accesses through the second packed address, or zero if it is unused.
    pub(crate) second_width: u8,
    pub(crate) gather: Option<Gather>,
    /// A small number of elements, and a multiple of `step_unit`.
    pub(crate) step: MReg,
    pub(crate) step_unit: u8,
    /// Three stride fields.
    pub(crate) strides: MReg,
    /// Free for any value. Counters and links are borrowed from here.
    pub(crate) data: Vec<MReg>,
    pub(crate) borrowed: Vec<MReg>,
}

impl Roles {
    pub(crate) fn new(rng: &mut Rng, mode: Mode) -> Self {
        let mut pairs = [0, 2, 4, 6, 8, 10].map(|low| MPair(MReg(low)));
        rng.shuffle(&mut pairs);
        let [packed, spare, rest @ ..] = pairs;
        let mut singles: Vec<_> = rest.iter().flat_map(|pair| [pair.low(), pair.high()]).collect();
        rng.shuffle(&mut singles);
        let mut roles = Self {
            pointers: vec![Pointer { register: singles[0], base: MReg::ZERO, align: 8 }],
            packed: if mode == Mode::Worker { vec![packed] } else { Vec::new() },
            second_width: rng.pick(&[8, 8, 8, 8, 8, 4, 2, 0]),
            gather: None,
            step: singles[2],
            step_unit: rng.pick(&[1, 1, 16]),
            strides: singles[3],
            data: singles[4..].to_vec(),
            borrowed: Vec::new(),
        };
        roles.add_pointer(rng, mode, singles[1]);
        match (mode, rng.u8(..3)) {
            (Mode::Worker, 0) => roles.packed.push(spare),
            (Mode::Worker, 1) => {
                let width = rng.pick(&[2, 2, 2, 4, 8]);
                roles.gather = Some(Gather { cursor: spare.low(), offsets: spare.high(), width });
            }
            _ => [spare.low(), spare.high()].into_iter().for_each(|register| roles.add_pointer(rng, mode, register)),
        }
        roles
    }

    fn add_pointer(&mut self, rng: &mut Rng, mode: Mode, register: MReg) {
        let align = rng.pick(&[1, 2, 4, 4, 8, 8, 8, 16]);
        let base = match rng.u8(..8) {
            0 if mode == Mode::Worker => MReg::VERTEX_BASE,
            1 if align <= 8 => self.pointers[0].register,
            _ => MReg::ZERO,
        };
        self.pointers.push(Pointer { register, base, align });
    }

    /// Makes the pointers that are distances from the vertex state whole addresses.
    pub(crate) fn avoid_vertex_state(&mut self) {
        let relative = self.pointers.iter_mut().filter(|pointer| pointer.base == MReg::VERTEX_BASE);
        relative.for_each(|pointer| pointer.base = MReg::ZERO);
    }

    /// The registers that hold whole addresses which are multiples of `align`.
    pub(crate) fn addresses(&self, align: u8) -> Vec<MReg> {
        let whole = self.pointers.iter().filter(|pointer| pointer.base == MReg::ZERO && pointer.align >= align);
        whole.map(|pointer| pointer.register).collect()
    }

    /// Whether `access` is aligned and in memory, and leaves its pointer so.
    pub(crate) fn allow(&self, access: &Access) -> bool {
        let width = access.width;
        match access.address {
            Address::Indexed { base, delta, .. } => self.alignment(base, delta).is_some_and(|align| align >= width),
            Address::Stepped { pointer, .. } if self.gather.is_some_and(|gather| gather.cursor == pointer) => {
                self.gather.is_some_and(|gather| gather.width == width)
            }
            Address::Stepped { base, pointer, step } => {
                let elements = match step {
                    Operand::Constant(elements) => elements,
                    Operand::Register(_) => self.step_unit.into(),
                };
                let bytes = elements.wrapping_mul(width.into());
                self.alignment(base, pointer).is_some_and(|align| align >= width && bytes.is_multiple_of(align.into()))
            }
            Address::Packed { slot, .. } => slot != 1 || width == self.second_width,
            Address::Gather { base, .. } => self.gather.is_some() && self.addresses(width).contains(&base),
        }
    }

    /// The alignment of the sum of two registers, if it is an address.
    fn alignment(&self, x: MReg, y: MReg) -> Option<u8> {
        let is_sum = |pointer: &&Pointer| [(x, y), (y, x)].contains(&(pointer.base, pointer.register));
        self.pointers.iter().find(is_sum).map(|pointer| pointer.align)
    }
}
