//! The values in a case.
//!
//! | Written | Means |
//! |---|---|
//! | `-1`, `0x80` | A 32-bit word |
//! | `main+8` | An address in the case's code |
//! | `u8(..)`, `u16(..)`, `u32(..)`, `u64(..)` | Integer lanes, lowest first |
//! | `f16(..)`, `f32(..)` | Float lanes, which for f16 must be exact. After the code has run, `nan` matches any quiet NaN |

use crate::minifloat::F16;

/// Bytes, and the bits of them that count in a comparison.
#[derive(Default)]
pub(crate) struct Value {
    pub(crate) bytes: Vec<u8>,
    pub(crate) mask: Vec<u8>,
}

impl Value {
    pub(crate) fn parse(text: &str, main: u32) -> Self {
        let (kind, lanes) = text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or(("u32", text));
        let width = kind[1..].parse::<usize>().expect(text) / 8;
        let mut value = Self::default();
        for lane in lanes.split(',') {
            let (bits, mask) = match (kind, lane) {
                ("f16", "nan") => (0x7e00, 0x7e00),
                ("f32", "nan") => (0x7fc0_0000, 0x7fc0_0000),
                ("f16", _) => (F16.exactly(lane.parse().expect(text)).into(), u64::MAX),
                ("f32", _) => (lane.parse::<f32>().expect(text).to_bits().into(), u64::MAX),
                _ => (integer(lane, main), u64::MAX),
            };
            value.bytes.extend(&bits.to_le_bytes()[..width]);
            value.mask.extend(&mask.to_le_bytes()[..width]);
        }
        value
    }
}

fn integer(text: &str, main: u32) -> u64 {
    if let Some(offset) = text.strip_prefix("main+") {
        u64::from(main) + integer(offset, main)
    } else if let Some(digits) = text.strip_prefix("0x") {
        u64::from_str_radix(&digits.replace('_', ""), 16).expect(text)
    } else {
        text.parse::<i64>().expect(text).cast_unsigned()
    }
}

/// Writes `lanes` as a value of `kind`, for cases that are computed.
pub(crate) fn lanes<T: ToString>(kind: &str, lanes: impl IntoIterator<Item = T>) -> String {
    format!("{kind}({})", lanes.into_iter().map(|lane| lane.to_string().to_lowercase()).collect::<Vec<_>>().join(","))
}
