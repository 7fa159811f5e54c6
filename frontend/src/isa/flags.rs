//! The named flag operands of the accumulator and matrix instructions.
//!
//! A compiler's output gives 48 to 55 for `TAMP_F32_E4_P0` to `P7`. All other numbers are inferred from those.
//! The header and the lowering both take them from this module.

use ipujit_ir::{Arch, Format, MatrixFlow};

/// The family of flags that one AMP or SLIC instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixFlags {
    pub(super) flow: MatrixFlow,
    pub(super) input: Format,
}

const ENGINES: u8 = 4;
const PHASE_BITS: u8 = 4;

impl MatrixFlags {
    /// The engines and the phase that `value` selects.
    pub(super) fn decode(self, value: i64) -> Option<(u8, u8)> {
        self.settings().find(|&(engines, phase)| self.encode(engines, phase) == value)
    }

    pub(super) fn name_of(self, value: i64) -> Option<String> {
        self.decode(value).map(|(engines, phase)| self.setting_name(engines, phase))
    }

    /// The names of the family, with their variable parts in angle brackets.
    pub(super) fn pattern(self) -> String {
        match self.flow {
            MatrixFlow::Amp => self.name("<1-4>", &format!("<0-{}>", self.phases() - 1), ""),
            MatrixFlow::Slic => self.name("<1-4>", "<0-3>", "<0-1>"),
        }
    }

    fn encode(self, engines: u8, phase: u8) -> i64 {
        ((engines - 1) << PHASE_BITS | phase).into()
    }

    fn phases(self) -> u8 {
        if self.input == Format::F32 { 8 } else { 4 }
    }

    fn settings(self) -> impl Iterator<Item = (u8, u8)> {
        (1..=ENGINES).flat_map(move |engines| (0..self.phases()).map(move |phase| (engines, phase)))
    }

    fn name(self, engines: &str, word: &str, half: &str) -> String {
        let input = match self.input {
            Format::F8 => "F8V8",
            Format::F16 => "F16V4",
            _ => "F32",
        };
        match (self.flow, self.input) {
            (MatrixFlow::Amp, _) => format!("TAMP_{input}_E{engines}_P{word}"),
            (MatrixFlow::Slic, Format::F32) => format!("TSLIC_{input}_1x{engines}_W{word}_P{half}"),
            (MatrixFlow::Slic, _) => format!("TSLIC_{input}_1x{engines}_W{word}"),
        }
    }

    fn constants(self) -> impl Iterator<Item = (String, i64)> {
        self.settings().map(move |(engines, phase)| (self.setting_name(engines, phase), self.encode(engines, phase)))
    }

    fn setting_name(self, engines: u8, phase: u8) -> String {
        let split = self.flow == MatrixFlow::Slic && self.input == Format::F32;
        let (word, half) = if split { (phase / 2, phase % 2) } else { (phase, 0) };
        self.name(&engines.to_string(), &word.to_string(), &half.to_string())
    }
}

/// The families that `arch` has.
pub(super) fn families(arch: Arch) -> impl Iterator<Item = MatrixFlags> {
    let inputs = [Format::F16, Format::F32].into_iter().chain((arch != Arch::Ipu2).then_some(Format::F8));
    inputs.flat_map(|input| [MatrixFlow::Amp, MatrixFlow::Slic].map(|flow| MatrixFlags { flow, input }))
}

/// The names and values of all flag operands, for the built-in header.
pub(crate) fn flag_constants(arch: Arch) -> Vec<(String, i64)> {
    let phases = ["TSTACC", "TISTACC"].into_iter().flat_map(|name| [0, 1].map(|p| (format!("{name}_P{p}"), p)));
    families(arch).flat_map(MatrixFlags::constants).chain(phases).collect()
}
