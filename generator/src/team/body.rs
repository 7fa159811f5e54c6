//! What a kernel computes from each element.
//!
//! Inputs arrive in `$a0:1` and `$a2:3`, the result leaves from `$a4:5`, and `$a6:7` is a constant. Only the first
//! instruction for an element reads the inputs, so the next can be loaded beside it.

use ipujit_frontend::table::Instruction;

use crate::Dice;
use crate::draw::{Wiring, is_streaming};
use crate::routine::Routine;

const FIRST: Wiring = Wiring { results: &[4], sources: &[0, 0, 2, 6] };
const LATER: Wiring = Wiring { results: &[4], sources: &[4, 4, 6] };
const BINARY: [&str; 10] = ["add", "add", "sub", "mul", "mul", "mul", "min", "max", "absadd", "cmpgt"];

pub(super) struct Body {
    /// The buffers that are read: up to two.
    pub(super) inputs: usize,
    /// The bytes of an element of each input.
    pub(super) input_width: u32,
    /// The same for the output. A reduction has none.
    pub(super) output_width: Option<u32>,
    /// The auxiliary instructions for each element of a trip. There are none if the work is on integers.
    pub(super) elements: Vec<Vec<String>>,
    /// What brings a reduction into `$a4:5`.
    pub(super) finish: Option<&'static str>,
}

impl Body {
    pub(super) fn is_integer(&self) -> bool {
        self.elements.is_empty()
    }

    pub(super) fn can_be_in_place(&self) -> bool {
        self.inputs > 0 && self.output_width == Some(self.input_width)
    }

    /// The elements of one trip.
    pub(super) fn unroll(&self) -> u32 {
        self.elements.len().max(1) as u32
    }
}

impl Routine<'_> {
    pub(super) fn body(&mut self) -> Body {
        let (inputs, unroll) = (self.rng.usize(1..=2), self.rng.pick(&[1, 1, 1, 1, 2, 4]));
        let map = |inputs, input_width, output_width, work: Vec<String>| Body {
            inputs,
            input_width,
            output_width: Some(output_width),
            elements: vec![work; unroll],
            finish: None,
        };
        match self.rng.u8(..20) {
            0..6 => map(inputs, 8, 8, self.on_pairs(inputs)),
            6 | 7 => map(inputs, 4, 4, self.on_words(inputs)),
            8 | 9 => map(inputs, 8, 8, self.drawn()),
            10 => map(1, 4, 8, vec!["f16v2tof32 $a4:5, $a0".to_owned()]),
            11 => map(1, 8, 4, vec!["f32v2tof16 $a4, $a0:1".to_owned()]),
            12 => {
                let width = self.rng.pick(&[4, 8, 8]);
                map(0, width, width, Vec::new())
            }
            13..16 => {
                let (inputs, work, finish) = self.reduction();
                Body { output_width: None, finish, ..map(inputs, 8, 8, vec![work.to_owned()]) }
            }
            16 => Body { elements: Vec::new(), ..map(1, 4, 4, Vec::new()) },
            _ => {
                let mut phases = self.matrix_steps();
                phases.truncate(4);
                Body { elements: phases.into_iter().map(|step| vec![step]).collect(), ..map(inputs, 8, 8, Vec::new()) }
            }
        }
    }

    fn on_pairs(&mut self, inputs: usize) -> Vec<String> {
        let (shape, scalar, scaled_sum) =
            self.rng.pick(&[("f32v2", "$a6:B", "f32v2axpy"), ("f16v4", "$a6:BL", "f16v4mix")]);
        let other = if inputs == 2 { "$a2:3" } else { "$a6:7" };
        let first = match self.rng.u8(..8) {
            0 => format!("{scaled_sum} $a4:5, $a0:1, {other}"),
            1 => format!("{shape}{} $a4:5, {scalar}, $a0:1", self.rng.pick(&["add", "mul"])),
            2 => "mov $a4:5, $a0:1".to_owned(),
            _ => format!("{shape}{} $a4:5, $a0:1, {other}", self.rng.pick(&BINARY)),
        };
        let later = (0..self.rng.pick(&[0, 0, 1, 2])).map(|_| {
            format!("{shape}{} $a4:5, $a4:5, {}", self.rng.pick(&BINARY), self.rng.pick(&["$a6:7", "$a4:5", "$azeros"]))
        });
        [first].into_iter().chain(later).collect()
    }

    fn on_words(&mut self, inputs: usize) -> Vec<String> {
        let (shape, functions): (_, &[_]) = match self.rng.bool() {
            true => ("f32", &["exp", "ln", "sqrt", "oox", "oorx", "tanh", "sigm", "toi32", "fromi32"]),
            false => ("f16v2", &["exp", "ln", "tanh", "sigm"]),
        };
        let first = format!("{shape}{} $a4, $a0, {}", self.rng.pick(&BINARY), if inputs == 2 { "$a2" } else { "$a6" });
        let function = self.rng.bool().then(|| format!("{shape}{} $a4, $a4", self.rng.pick(functions)));
        [first].into_iter().chain(function).collect()
    }

    /// Any instructions of the palette.
    fn drawn(&mut self) -> Vec<String> {
        let forms = if self.rng.bool() { self.palette.such(is_streaming) } else { self.palette.aux.clone() };
        let wirings = [FIRST, LATER, LATER].into_iter().take(self.rng.usize(1..=3));
        let draw = |wiring| {
            let form = self.rng.pick(&forms);
            Instruction::new(form, self.operands(form, wiring, false), self.mode).to_string()
        };
        wirings.map(draw).collect()
    }

    fn reduction(&mut self) -> (usize, &'static str, Option<&'static str>) {
        let from_sums = Some("f32v2gina $a4:5, $azeros, 0");
        self.rng.pick(&[
            (1, "f32v2add $a4:5, $a4:5, $a0:1", None),
            (1, "f16v4add $a4:5, $a0:1, $a4:5", None),
            (1, "f32v2max $a4:5, $a4:5, $a0:1", None),
            (1, "f16v4min $a4:5, $a4:5, $a0:1", None),
            (1, "f16v4acc $a0:1", Some("f16v4gacc $a4:5")),
            (1, "f16v4absacc $a0:1", from_sums),
            (2, "f32v4acc $a0:3", from_sums),
            (2, "f16v8sqacc $a0:3", from_sums),
            (2, "f32v2mac $a0:1, $a2:3", from_sums),
            (2, "f16v4cmac $a0:1, $a2:3", from_sums),
        ])
    }
}
