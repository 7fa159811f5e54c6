//! What the sanitizer knows of one 32-bit value: which bits are undefined, and where each such byte came from.

use ipujit_ir::OriginId;

use super::source::{Packed, ShadowSource};

/// The companion of one register or word of memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shadow {
    /// A one for each undefined bit.
    pub undefined: u32,
    /// The source of each byte, lowest first. It means nothing where the byte is defined.
    sources: [Packed; 4],
    /// The load that fetched the bytes whose source is an address.
    pub load: OriginId,
}

impl Shadow {
    /// A value with no undefined bit.
    pub(super) const DEFINED: Self = Self::partly_unset(0, ShadowSource::Traps);

    /// A value with no defined bit.
    pub(super) const fn unset(source: ShadowSource) -> Self {
        Self::partly_unset(u32::MAX, source)
    }

    pub(super) const fn partly_unset(undefined: u32, source: ShadowSource) -> Self {
        Self { undefined, sources: [Packed::new(source); 4], load: OriginId(0) }
    }

    /// The word at `address` before anything is stored there.
    #[inline]
    pub(super) fn of_memory(address: u32) -> Self {
        let sources = std::array::from_fn(|byte| Packed::new(ShadowSource::Memory(address + byte as u32)));
        Self { undefined: u32::MAX, sources, load: OriginId(0) }
    }

    /// What a load gives of this word of memory. Bytes that were stored undefined keep their first load.
    #[inline]
    pub(super) fn loaded_from(&self, address: u32, load: OriginId) -> Self {
        let own = Self::of_memory(address).sources;
        let is_own = self.sources == own || bytes_of(self.undefined).all(|byte| self.sources[byte] == own[byte]);
        Self { load: if is_own { load } else { self.load }, ..*self }
    }

    /// Makes undefined the bytes that hold `bits`, in a word that `load` has just fetched from `address`.
    pub(super) fn mark_raced(&mut self, address: u32, bits: u32, load: OriginId) {
        for byte in bytes_of(bits) {
            self.undefined |= 0xff << (8 * byte);
            (self.sources[byte], self.load) = (Packed::new(ShadowSource::Raced(address + byte as u32)), load);
        }
    }

    /// The source of the lowest undefined bit among `bits`.
    pub(super) fn culprit(&self, bits: u32) -> Option<ShadowSource> {
        self.sources.get((self.undefined & bits).trailing_zeros() as usize / 8).map(|source| source.get())
    }

    /// The instructions that computed the undefined part of `bits`.
    pub(super) fn computers(&self, bits: u32) -> impl Iterator<Item = OriginId> {
        let sources = bytes_of(self.undefined & bits).map(|byte| self.sources[byte].get());
        sources.filter_map(|source| if let ShadowSource::Computed(origin) = source { Some(origin) } else { None })
    }

    /// The undefined bits whose cause is still to be reported.
    pub(super) fn unreported(&self) -> u32 {
        self.bits_from(|source| !source.is_computed())
    }

    /// The undefined bits whose source passes `test`.
    pub(super) fn bits_from(&self, test: impl Fn(ShadowSource) -> bool) -> u32 {
        let bytes = bytes_of(self.undefined).filter(|&byte| test(self.sources[byte].get()));
        self.undefined & bytes.fold(0, |bits, byte| bits | 0xff << (8 * byte))
    }

    /// A value with the bits `undefined`, of which `blame` traces each byte's to the undefined bits of another value.
    #[inline]
    pub(super) fn derive<'a>(undefined: u32, blame: impl Fn(u32) -> (&'a Self, u32)) -> Self {
        let mut result = Self { undefined, ..Self::DEFINED };
        for byte in bytes_of(undefined).rev() {
            let (from, bits) = blame(undefined & 0xff << (8 * byte));
            let source = from.culprit(bits).or(from.culprit(u32::MAX)).expect("undefined bits have a cause");
            (result.sources[byte], result.load) = (Packed::new(source), from.load);
        }
        result
    }

    /// Builds a value from one byte of some other value for each of its own.
    #[inline]
    pub(super) fn gather<'a>(pick: impl Fn(usize) -> (&'a Self, usize)) -> Self {
        let mut result = Self::DEFINED;
        for byte in (0..4).rev() {
            let (from, index) = pick(byte);
            let undefined = from.undefined >> (8 * index) & 0xff;
            if undefined != 0 {
                result.undefined |= undefined << (8 * byte);
                (result.sources[byte], result.load) = (from.sources[index], from.load);
            }
        }
        result
    }

    /// A value computed from `self` and `other`. Each undefined byte is blamed on one in the same place, if it can be.
    #[inline]
    pub(super) fn combine(&self, other: &Self, undefined: u32) -> Self {
        Self::derive(undefined, |bits| {
            let is_mine = self.undefined & bits != 0 || other.undefined & bits == 0 && self.undefined != 0;
            (if is_mine { self } else { other }, bits)
        })
    }

    /// A value that is wholly undefined if any of `bits` is.
    #[inline]
    pub(super) fn spread(&self, bits: u32) -> Self {
        if self.undefined & bits == 0 {
            return Self::DEFINED;
        }
        let culprit = self.culprit(bits & self.unreported()).or(self.culprit(bits));
        culprit.map_or(Self::DEFINED, |source| self.blamed_on(source))
    }

    /// Of two lanes that flow into one, that which still has more to report.
    pub(super) fn or(self, other: Self) -> Self {
        if self.undefined == 0 || self.unreported() == 0 && other.unreported() != 0 { other } else { self }
    }

    /// A value with no defined bit, that keeps this one's load.
    pub(super) fn blamed_on(&self, source: ShadowSource) -> Self {
        Self { load: self.load, ..Self::unset(source) }
    }

    /// Whether `bits` are undefined just where those of `other` are, and for the same reasons.
    pub(super) fn is_copy_of(&self, other: &Self, bits: u32) -> bool {
        (self.undefined ^ other.undefined) & bits == 0
            && bytes_of(self.undefined & bits).all(|byte| self.sources[byte] == other.sources[byte])
    }
}

/// The bytes that hold any of `bits`, lowest first.
#[inline]
pub(super) fn bytes_of(bits: u32) -> impl DoubleEndedIterator<Item = usize> {
    (0..4).filter(move |&byte| bits >> (8 * byte) & 0xff != 0)
}

/// The bits of the lowest `bytes` bytes of a word; all of them for four or more.
#[inline]
pub(super) fn low_bytes(bytes: u32) -> u32 {
    u32::MAX.unbounded_shr(32 - 8 * bytes.min(4))
}
