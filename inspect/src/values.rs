//! Shows raw bytes as numbers.

use half::f16;
use ipujit_ir::Format;
use ipujit_tile::FpMode;

use crate::{NamedRegion, Number};

/// How to read some bytes: the kind of number, if known, and the size of each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lanes {
    pub number: Option<Number>,
    pub bytes: usize,
}

impl Lanes {
    pub(crate) const RAW: Self = Self { number: None, bytes: 4 };
    pub(crate) const SINGLES: Self = Self::new(Number::Float, 4);
    pub(crate) const NAMES: [(&str, Self); 9] = [
        ("f32", Self::SINGLES),
        ("f16", Self::new(Number::Float, 2)),
        ("f8", Self::new(Number::Float, 1)),
        ("i32", Self::new(Number::Signed, 4)),
        ("i16", Self::new(Number::Signed, 2)),
        ("i8", Self::new(Number::Signed, 1)),
        ("u32", Self::new(Number::Unsigned, 4)),
        ("u16", Self::new(Number::Unsigned, 2)),
        ("u8", Self::new(Number::Unsigned, 1)),
    ];

    const fn new(number: Number, bytes: usize) -> Self {
        Self { number: Some(number), bytes }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, lanes)| lanes)
    }

    /// Empty if the kind of number is not known.
    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, lanes)| *lanes == self).map_or("", |(name, _)| name)
    }

    pub(crate) fn of_tensor(tensor: &NamedRegion) -> Self {
        Self { number: tensor.number, bytes: tensor.element_bytes as usize }
    }

    pub(crate) fn of(format: Format) -> Self {
        let number = match format {
            Format::F8 | Format::F16 | Format::F32 => Number::Float,
            Format::I32 => Number::Signed,
            Format::U32 => Number::Unsigned,
        };
        Self { number: Some(number), bytes: format.bytes().into() }
    }

    /// As in `f16 [1.0, 2.5]`, `i32 -3` or `0x0000ffff`. `mode` gives the format of FP8.
    pub(crate) fn show(self, bytes: &[u8], mode: FpMode) -> String {
        let lanes: Vec<_> = bytes.chunks(self.bytes).map(|lane| self.show_lane(lane, mode)).collect();
        let list = if let [lane] = &lanes[..] { lane.clone() } else { format!("[{}]", lanes.join(", ")) };
        if self.number.is_some() { format!("{} {list}", self.name()) } else { list }
    }

    fn show_lane(self, lane: &[u8], mode: FpMode) -> String {
        match (self.number, lane.len()) {
            (None, bytes) => format!("{:#0width$x}", unsigned(lane), width = 2 + 2 * bytes),
            (Some(Number::Unsigned), _) => unsigned(lane).to_string(),
            (Some(Number::Signed), _) => signed(lane).to_string(),
            (Some(Number::Float), 2) => show_half(f16::from_bits(unsigned(lane) as u16)),
            (Some(Number::Float), _) => format!("{:?}", float(lane, mode)),
        }
    }
}

/// A lane of one, two or four bytes, read as an unsigned integer.
pub(crate) fn unsigned(lane: &[u8]) -> u32 {
    lane.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
}

pub(crate) fn signed(lane: &[u8]) -> i32 {
    let spare = 32 - 8 * lane.len();
    (unsigned(lane) << spare) as i32 >> spare
}

pub(crate) fn float(lane: &[u8], mode: FpMode) -> f32 {
    match *lane {
        [byte] => mode.register_format().value(byte),
        [low, high] => f16::from_le_bytes([low, high]).into(),
        _ => f32::from_bits(unsigned(lane)),
    }
}

/// The shortest decimal that reads back as the same half, unless it is a whole number.
fn show_half(half: f16) -> String {
    let value = half.to_f32();
    let mut rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse::<f32>().ok());
    let shortest = rounded.find(|&short| value.fract() != 0.0 && f16::from_f32(short) == half);
    format!("{:?}", shortest.unwrap_or(value))
}
