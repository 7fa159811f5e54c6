//! The small floating-point formats, from their definitions: decoding by formula, and rounding by search.

/// A sign bit, an exponent and a fraction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Minifloat {
    bits: u32,
    fraction_bits: u32,
    bias: i32,
    /// The code of the greatest finite value.
    pub(crate) greatest: u16,
}

pub(crate) const F16: Minifloat = Minifloat { bits: 16, fraction_bits: 10, bias: 15, greatest: 0x7bff };
/// The FP8 formats, by their number in `$FP_NFMT`: F152 and F143.
pub(crate) const FP8: [Minifloat; 2] = [
    Minifloat { bits: 8, fraction_bits: 2, bias: 16, greatest: 0x7f },
    Minifloat { bits: 8, fraction_bits: 3, bias: 8, greatest: 0x7f },
];

impl Minifloat {
    pub(crate) fn sign(self) -> u16 {
        1 << (self.bits - 1)
    }

    pub(crate) fn least_normal(self) -> f64 {
        2f64.powi(1 - self.bias)
    }

    fn is_fp8(self) -> bool {
        self.bits == 8
    }

    /// The value of a code without its sign, as if the exponents never ran out.
    pub(crate) fn magnitude(self, code: u16) -> f64 {
        let one = 1 << self.fraction_bits;
        let (exponent, fraction) = (i32::from(code / one), f64::from(code % one) / f64::from(one));
        match exponent {
            0 => fraction * 2f64.powi(1 - self.bias),
            _ => (1.0 + fraction) * 2f64.powi(exponent - self.bias),
        }
    }

    pub(crate) fn decode(self, code: u16) -> f64 {
        let magnitude = match code & !self.sign() {
            0 if self.is_fp8() && code != 0 => f64::NAN,
            unsigned if unsigned <= self.greatest => self.magnitude(unsigned),
            unsigned if unsigned == self.greatest + 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        if code & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// The code nearest to `value`, with ties to even; or `None` if that would lie beyond the greatest.
    pub(crate) fn round(self, value: f64) -> Option<u16> {
        let (mut below, mut above) = (0, self.greatest + 1);
        while above - below > 1 {
            let middle = below.midpoint(above);
            *(if self.magnitude(middle) <= value.abs() { &mut below } else { &mut above }) = middle;
        }
        let halfway = self.magnitude(below).midpoint(self.magnitude(above));
        let code = if value.abs() < halfway || (value.abs() == halfway && below % 2 == 0) { below } else { above };
        let is_signed = value.is_sign_negative() && !(self.is_fp8() && code == 0);
        (code <= self.greatest).then_some(if is_signed { code | self.sign() } else { code })
    }

    /// The code of a value that the format holds.
    pub(crate) fn exactly(self, value: f64) -> u16 {
        let infinity = (self.greatest + 1) | if value < 0.0 { self.sign() } else { 0 };
        let code = self.round(value).unwrap_or(infinity);
        assert_eq!(self.decode(code), value, "the format cannot hold this value");
        code
    }
}
