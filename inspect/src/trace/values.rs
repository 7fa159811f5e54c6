//! Shows raw bytes as numbers.

use half::f16;
use ipujit_ir::Format;
use ipujit_tile::{FpMode, Number};

/// How to read some bytes: the kind of number, if known, and the size of each lane.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub number: Option<Number>,
    pub bytes: usize,
}

impl Lanes {
    pub(super) const RAW: Self = Self { number: None, bytes: 4 };

    pub(super) fn of(format: Format) -> Self {
        let number = match format {
            Format::F8 | Format::F16 | Format::F32 => Number::Float,
            Format::I32 => Number::Signed,
            Format::U32 => Number::Unsigned,
        };
        Self { number: Some(number), bytes: format.bytes().into() }
    }

    /// As in `f16 [1.0, 2.5]`, `i32 -3` or `0x0000ffff`. `mode` gives the format of FP8.
    pub(super) fn show(self, bytes: &[u8], mode: FpMode) -> String {
        let lanes: Vec<_> = bytes.chunks(self.bytes).map(|lane| self.show_lane(lane, mode)).collect();
        let list = if let [lane] = &lanes[..] { lane.clone() } else { format!("[{}]", lanes.join(", ")) };
        match self.number {
            None => list,
            Some(Number::Float) => format!("f{} {list}", 8 * self.bytes),
            Some(Number::Signed) => format!("i{} {list}", 8 * self.bytes),
            Some(Number::Unsigned) => format!("u{} {list}", 8 * self.bytes),
        }
    }

    fn show_lane(self, lane: &[u8], mode: FpMode) -> String {
        let bits = lane.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let spare = 32 - 8 * lane.len();
        match (self.number, lane.len()) {
            (None, _) => format!("{bits:#010x}"),
            (Some(Number::Unsigned), _) => bits.to_string(),
            (Some(Number::Signed), _) => ((bits << spare) as i32 >> spare).to_string(),
            (Some(Number::Float), 1) => format!("{:?}", mode.register_format().value(lane[0])),
            (Some(Number::Float), 2) => show_half(f16::from_bits(bits as u16)),
            (Some(Number::Float), _) => format!("{:?}", f32::from_bits(bits)),
        }
    }
}

/// The shortest decimal that reads back as the same half, unless it is a whole number.
fn show_half(half: f16) -> String {
    let value = half.to_f32();
    let mut rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse::<f32>().ok());
    let shortest = rounded.find(|&short| value.fract() != 0.0 && f16::from_f32(short) == half);
    format!("{:?}", shortest.unwrap_or(value))
}
