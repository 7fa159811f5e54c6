//! Why a byte is undefined.

use ipujit_ir::OriginId;

/// The cause of an undefined byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ShadowSource {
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

impl ShadowSource {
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

/// A [`ShadowSource`] in one word, since shadows are copied as often as the data: its kind on top, and its number below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Packed(u32);

/// Enough for any address, and for the origins of more text than a program may expand to.
const NUMBER_BITS: u32 = 28;

impl Packed {
    #[inline]
    pub(super) const fn new(source: ShadowSource) -> Self {
        let (kind, number) = match source {
            ShadowSource::Memory(address) => (0, address),
            ShadowSource::Raced(address) => (1, address),
            ShadowSource::RacedSum(address) => (2, address),
            ShadowSource::Computed(origin) => (3, origin.0),
            ShadowSource::Main(index) => (4, index as u32),
            ShadowSource::Caller(index) => (5, index as u32),
            ShadowSource::Aux(index) => (6, index as u32),
            ShadowSource::Accumulator(index) => (7, index as u32),
            ShadowSource::Weight(index) => (8, index as u32),
            ShadowSource::Scale => (9, 0),
            ShadowSource::Repeat => (10, 0),
            ShadowSource::Traps => (11, 0),
        };
        Self(kind << NUMBER_BITS | number)
    }

    #[inline]
    pub(super) fn get(self) -> ShadowSource {
        let number = self.0 & ((1 << NUMBER_BITS) - 1);
        match self.0 >> NUMBER_BITS {
            0 => ShadowSource::Memory(number),
            1 => ShadowSource::Raced(number),
            2 => ShadowSource::RacedSum(number),
            3 => ShadowSource::Computed(OriginId(number)),
            4 => ShadowSource::Main(number as u8),
            5 => ShadowSource::Caller(number as u8),
            6 => ShadowSource::Aux(number as u8),
            7 => ShadowSource::Accumulator(number as u8),
            8 => ShadowSource::Weight(number as u8),
            9 => ShadowSource::Scale,
            10 => ShadowSource::Repeat,
            _ => ShadowSource::Traps,
        }
    }
}
