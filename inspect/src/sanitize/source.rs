//! Why a byte is undefined.

use ipujit_ir::OriginId;

/// The cause of an undefined byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// It was loaded from this address, which nothing had written.
    Memory(u32),
    /// It was loaded from this address while another context could change it.
    Raced(u32),
    /// The matrix unit computed it from such a load.
    RacedSum(u32),
    /// This instruction computed it from undefined data. That has been reported; now it matters whether it is used.
    Computed(OriginId),
    /// A main register that nothing set.
    Main(u8),
    /// A main register as a supervisor vertex's caller left it.
    Caller(u8),
    /// An auxiliary register that nothing set.
    Aux(u8),
    /// An accumulator that nothing set.
    Accumulator(u8),
    /// A 64-bit weight that nothing loaded.
    Weight(u8),
    /// `$TAS`, which a launch and the f32 matrix instructions spoil.
    Scale,
    /// `$REPEAT_FIRST` or `$REPEAT_END`, which a launch spoils.
    Repeat,
    /// The trap enables that the vertex was given. They are never reported, but must not be taken for zeros.
    Traps,
}

impl Source {
    /// The address of the racing load behind it, if there is one.
    pub(super) fn race(self) -> Option<u32> {
        match self {
            Self::Raced(address) | Self::RacedSum(address) => Some(address),
            _ => None,
        }
    }

    pub(super) fn is_computed(self) -> bool {
        matches!(self, Self::Computed(_))
    }
}

/// A [`Source`] in one word, since shadows are copied as often as the data: its kind on top, and its number below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Packed(u32);

/// Enough for any address, and for the origins of more text than a program may expand to.
const NUMBER_BITS: u32 = 28;

impl Packed {
    #[inline]
    pub(super) const fn new(source: Source) -> Self {
        let (kind, number) = match source {
            Source::Memory(address) => (0, address),
            Source::Raced(address) => (1, address),
            Source::RacedSum(address) => (2, address),
            Source::Computed(origin) => (3, origin.0),
            Source::Main(index) => (4, index as u32),
            Source::Caller(index) => (5, index as u32),
            Source::Aux(index) => (6, index as u32),
            Source::Accumulator(index) => (7, index as u32),
            Source::Weight(index) => (8, index as u32),
            Source::Scale => (9, 0),
            Source::Repeat => (10, 0),
            Source::Traps => (11, 0),
        };
        Self(kind << NUMBER_BITS | number)
    }

    #[inline]
    pub(super) fn get(self) -> Source {
        let number = self.0 & ((1 << NUMBER_BITS) - 1);
        match self.0 >> NUMBER_BITS {
            0 => Source::Memory(number),
            1 => Source::Raced(number),
            2 => Source::RacedSum(number),
            3 => Source::Computed(OriginId(number)),
            4 => Source::Main(number as u8),
            5 => Source::Caller(number as u8),
            6 => Source::Aux(number as u8),
            7 => Source::Accumulator(number as u8),
            8 => Source::Weight(number as u8),
            9 => Source::Scale,
            10 => Source::Repeat,
            _ => Source::Traps,
        }
    }
}
