//! What the sanitizer knows of one 32-bit value: which bits are undefined, and where each byte came from.

use ipujit_ir::OriginId;

/// Where a byte came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// It was computed, or its origin no longer matters.
    Computed,
    /// It was loaded from this address.
    Memory(u32),
    /// It was loaded from this address while another context could change it.
    Raced(u32),
    /// A main register that nothing set.
    Main(u32),
    /// A main register as a supervisor vertex's caller left it.
    Caller(u32),
    /// An auxiliary register that nothing set.
    Aux(u32),
    /// An accumulator that nothing set.
    Accumulator(u32),
    /// A 64-bit weight that nothing loaded.
    Weight(u32),
    /// `$TAS`, which a launch and the f32 matrix instructions spoil.
    Scale,
}

/// A [`Source`] in one word, since four are copied with every value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PackedSource(u32);

impl PackedSource {
    const TAG_SHIFT: u32 = 28;

    pub(super) const fn new(source: Source) -> Self {
        let (tag, payload) = match source {
            Source::Computed => (0, 0),
            Source::Memory(address) => (1, address),
            Source::Raced(address) => (2, address),
            Source::Main(index) => (3, index),
            Source::Caller(index) => (4, index),
            Source::Aux(index) => (5, index),
            Source::Accumulator(index) => (6, index),
            Source::Weight(index) => (7, index),
            Source::Scale => (8, 0),
        };
        Self(tag << Self::TAG_SHIFT | payload)
    }

    pub(super) const fn get(self) -> Source {
        let payload = self.0 & ((1 << Self::TAG_SHIFT) - 1);
        match self.0 >> Self::TAG_SHIFT {
            0 => Source::Computed,
            1 => Source::Memory(payload),
            2 => Source::Raced(payload),
            3 => Source::Main(payload),
            4 => Source::Caller(payload),
            5 => Source::Aux(payload),
            6 => Source::Accumulator(payload),
            7 => Source::Weight(payload),
            _ => Source::Scale,
        }
    }
}

/// The companion of one register or word of memory.
///
/// Defined bytes keep their source too, so that a store can be found to race with a load that ran earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shadow {
    /// A one for each undefined bit.
    pub undefined: u32,
    /// The source of each byte, lowest first.
    pub sources: [PackedSource; 4],
    /// The load that fetched the bytes whose source is memory.
    pub load: OriginId,
}

impl Shadow {
    /// A computed value.
    pub(super) const DEFINED: Self =
        Self { undefined: 0, sources: [PackedSource::new(Source::Computed); 4], load: OriginId(0) };

    /// A value with no defined bit.
    pub(super) const fn unset(source: Source) -> Self {
        Self { undefined: u32::MAX, sources: [PackedSource::new(source); 4], ..Self::DEFINED }
    }

    /// The word at `address` before anything is stored there.
    pub(super) fn of_memory(address: u32, undefined: u32) -> Self {
        let sources = [0, 1, 2, 3].map(|byte| PackedSource::new(Source::Memory(address + byte)));
        Self { undefined, sources, ..Self::DEFINED }
    }

    /// What a load gives of this word of memory. Undefined bytes keep their first source, so that a finding can name it.
    #[inline]
    pub(super) fn loaded_from(&self, address: u32, load: OriginId) -> Self {
        let mut result = Self { load, ..Self::of_memory(address, self.undefined) };
        if self.undefined != 0 {
            for byte in bytes_of(self.undefined) {
                if self.sources[byte] != result.sources[byte] {
                    (result.sources[byte], result.load) = (self.sources[byte], self.load);
                }
            }
        }
        result
    }

    /// Makes undefined the whole bytes `bits` of a word just loaded from `address`.
    #[inline]
    pub(super) fn mark_raced(&mut self, address: u32, bits: u32) {
        if bits != 0 {
            self.undefined |= bits;
            bytes_of(bits)
                .for_each(|byte| self.sources[byte] = PackedSource::new(Source::Raced(address + byte as u32)));
        }
    }

    /// The aligned word of memory of which this is a plain copy, if it is one.
    #[inline]
    pub(super) fn whole_word(&self) -> Option<u32> {
        let Source::Memory(address) = self.sources[0].get() else { return None };
        (address % 4 == 0 && self.sources == Self::of_memory(address, 0).sources).then_some(address)
    }

    /// The bits that were loaded from their own place in the word at `address`.
    pub(super) fn bits_from(&self, address: u32) -> u32 {
        let own = Self::of_memory(address, 0).sources;
        u32::from_le_bytes([0, 1, 2, 3].map(|byte| if self.sources[byte] == own[byte] { 0xff } else { 0 }))
    }

    /// Treats `bits` as defined from now on.
    pub(super) fn excuse(&mut self, bits: u32) {
        self.undefined &= !bits;
        self.forget_loads();
    }

    pub(super) fn is_byte_undefined(&self, byte: usize) -> bool {
        self.undefined.to_le_bytes()[byte] != 0
    }

    /// The source of the lowest undefined bit among `bits`.
    pub(super) fn culprit(&self, bits: u32) -> Option<Source> {
        let lowest = (self.undefined & bits).trailing_zeros() as usize;
        self.sources.get(lowest / 8).map(|source| source.get())
    }

    /// Builds a value from one byte of some other value for each of its own.
    #[inline]
    pub(super) fn gather<'a>(pick: impl Fn(usize) -> (&'a Self, usize)) -> Self {
        let mut result = Self { load: pick(0).0.load, ..Self::DEFINED };
        for byte in (0..4).rev() {
            let (from, index) = pick(byte);
            let undefined = from.undefined.to_le_bytes()[index];
            result.undefined |= u32::from(undefined) << (8 * byte);
            result.sources[byte] = from.sources[index];
            if undefined != 0 {
                result.load = from.load;
            }
        }
        result
    }

    /// A value computed from `self` and `other`, of which the bits `undefined` depend on their undefined bits.
    #[inline]
    pub(super) fn combine(&self, other: &Self, undefined: u32) -> Self {
        let main = if other.sources == Self::DEFINED.sources { self } else { other };
        let mut result = Self { undefined, ..*main };
        if self.undefined | other.undefined != 0 {
            result.assign_blame(self, other);
        }
        result
    }

    /// Gives each undefined byte the source of an undefined byte of an operand, by preference in the same place.
    #[cold]
    fn assign_blame(&mut self, x: &Self, y: &Self) {
        for byte in (0..4).rev() {
            let bits = self.undefined & 0xff << (8 * byte);
            let mut choices = [(x, bits), (y, bits), (x, u32::MAX), (y, u32::MAX)].into_iter();
            let blamed = choices.find_map(|(operand, bits)| Some((operand.culprit(bits)?, operand.load)));
            match blamed.filter(|_| bits != 0) {
                Some((source, load)) => (self.sources[byte], self.load) = (PackedSource::new(source), load),
                None => self.sources[byte] = PackedSource::default(),
            }
        }
    }

    /// A value that is wholly undefined if any of `bits` is.
    pub(super) fn spread(&self, bits: u32) -> Self {
        match self.culprit(bits) {
            Some(source) => Self { load: self.load, ..Self::unset(source) },
            None => Self { undefined: 0, ..*self },
        }
    }

    /// Drops the sources of the defined bytes, once no store can race with their loads.
    pub(super) fn forget_loads(&mut self) {
        let undefined = self.undefined.to_le_bytes();
        self.sources =
            [0, 1, 2, 3].map(|byte| if undefined[byte] == 0 { PackedSource::default() } else { self.sources[byte] });
    }

    /// Whether the bytes that hold `bits` are the same bytes as those of `other`.
    pub(super) fn is_copy_of(&self, other: &Self, bits: u32) -> bool {
        (self.undefined ^ other.undefined) & bits == 0
            && bytes_of(bits).all(|byte| self.sources[byte] == other.sources[byte])
    }
}

/// The bytes that hold any of `bits`, lowest first.
pub(super) fn bytes_of(bits: u32) -> impl Iterator<Item = usize> {
    (0..4).filter(move |&byte| bits.to_le_bytes()[byte] != 0)
}

/// `bits`, widened to whole bytes.
pub(super) fn whole_bytes(bits: u32) -> u32 {
    u32::from_le_bytes(bits.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}

/// The bits of the lowest `bytes` bytes of a word; all of them for four or more.
pub(super) fn low_bytes(bytes: u32) -> u32 {
    u32::MAX.unbounded_shr(32 - 8 * bytes.min(4))
}
