//! Cases for one step of AMP and SLIC, from a model of the 32 accumulators on small integers.

use crate::case::Case;
use crate::minifloat::FP8;
use crate::value::lanes;

/// The mnemonic without `amp` or `slic`, the formats of the partials and the results, and the sets.
const VARIANTS: [(&str, &str, &str, usize); 8] = [
    ("f16v4siso", "f32", "f32", 1),
    ("f16v4sisov2", "f32", "f32", 1),
    ("f16v4siho", "f32", "f16", 1),
    ("f16v4hiho", "f16", "f16", 1),
    ("f16v4hihov4", "f16", "f16", 2),
    ("f8v8hihov4", "f16", "f16", 2),
    ("f32siso", "f32", "f32", 1),
    ("f32sisov2", "f32", "f32", 2),
];
const INPUT: [f64; 8] = [2.0, -3.0, 1.0, 4.0, -1.0, 5.0, 3.0, -2.0];
const PARTIALS: [f64; 4] = [500.0, 600.0, 700.0, 800.0];
/// FP8 weights are F152 and inputs are F143, and their products are doubled.
const FP8_MODE: &str = "format=2 scale=1";

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = vec![Case::new("f32sisov2slic $apD, $aX, $apY, TSLIC_F32_1x4_W0_P0 | | fault=unsupported")];
    for (name, partials, results, sets) in VARIANTS {
        let input_lanes =
            [("f32", 1), ("f16", 4), ("f8", 8)].iter().find(|(prefix, _)| name.starts_with(prefix)).unwrap().1;
        let last_phase = if input_lanes == 1 { 7 } else { 3 };
        for amp in [true, false].into_iter().filter(|&amp| amp || name != "f32sisov2") {
            for (engines, phase) in [(4, 0), (4, last_phase), (3, 1), (2, 0), (1, 2)] {
                cases.push(Step { name, amp, input_lanes, partials, results, sets, engines, phase }.case());
            }
        }
    }
    cases
}

struct Step {
    name: &'static str,
    amp: bool,
    input_lanes: usize,
    partials: &'static str,
    results: &'static str,
    sets: usize,
    engines: usize,
    phase: usize,
}

/// The weights as one list of lanes, with no short period.
fn weight(index: usize) -> f64 {
    (index * index / 3 % 13) as f64 - 6.0
}

/// Unit `u` has its sum at `2u`, and its staged word at `2u + 1`.
type Accumulators = [f64; 32];

fn shift(accumulators: &mut Accumulators, start: usize, engines: usize, incoming: &[f64]) -> Vec<f64> {
    let places: Vec<_> = (0..2 * engines).map(|unit| start + 2 * unit).collect();
    let mut chain: Vec<_> = places.iter().map(|&place| accumulators[place]).chain(incoming.iter().copied()).collect();
    for (&place, value) in places.iter().zip(chain.split_off(2)) {
        accumulators[place] = value;
    }
    chain
}

impl Step {
    fn is_f32(&self) -> bool {
        self.input_lanes == 1
    }

    /// The 64-bit words of a unit's weights hold two f32, so that f32 has twice the phases.
    fn weights_per_unit(&self) -> usize {
        if self.is_f32() { 8 } else { 4 * self.input_lanes }
    }

    fn multiply(&self, accumulators: &mut Accumulators) {
        let scale = if self.input_lanes == 8 { 2.0 } else { 1.0 };
        for unit in (0..self.sets).flat_map(|set| 8 * set..8 * set + 2 * self.engines) {
            if self.amp && self.phase == 0 {
                accumulators.swap(2 * unit, 2 * unit + 1);
            }
            let first = unit * self.weights_per_unit() + self.phase * self.input_lanes;
            accumulators[2 * unit] +=
                scale * (0..self.input_lanes).map(|lane| INPUT[lane] * weight(first + lane)).sum::<f64>();
        }
    }

    fn shift(&self, accumulators: &mut Accumulators) -> Vec<f64> {
        let mut shift =
            |set: usize, incoming| shift(accumulators, 16 * set + usize::from(self.amp), self.engines, incoming);
        match self.phase % 2 {
            _ if !self.is_f32() => (0..self.sets).flat_map(|set| shift(set, &PARTIALS[2 * set..][..2])).collect(),
            set if set < self.sets => shift(set, &PARTIALS[..2]),
            _ => vec![0.0; 2],
        }
    }

    fn flags(&self) -> String {
        let Self { engines, phase, .. } = self;
        let input =
            if self.is_f32() { "F32".into() } else { format!("F{}V{}", 64 / self.input_lanes, self.input_lanes) };
        match (self.amp, self.is_f32()) {
            (true, _) => format!("TAMP_{input}_E{engines}_P{phase}"),
            (false, false) => format!("TSLIC_{input}_1x{engines}_W{phase}"),
            (false, true) => format!("TSLIC_{input}_1x{engines}_W{}_P{}", phase / 2, phase % 2),
        }
    }

    fn inputs(&self) -> String {
        let (x, weights) = (&INPUT[..self.input_lanes], (0..16 * self.weights_per_unit()).map(weight));
        match self.input_lanes {
            1 => format!("X={} weight0={}", lanes("f32", x), lanes("f32", weights)),
            4 => format!("X={} weight0={}", lanes("f16", x), lanes("f16", weights)),
            _ => {
                let (x, weights) = (x.iter().map(|&x| FP8[1].exactly(x)), weights.map(|weight| FP8[0].exactly(weight)));
                format!("X={} weight0={} {FP8_MODE}", lanes("u8", x), lanes("u8", weights))
            }
        }
    }

    fn case(&self) -> Case {
        let words = |all: &Accumulators| {
            format!("sum0={} staged0={}", lanes("f32", all.iter().step_by(2)), lanes("f32", all[1..].iter().step_by(2)))
        };
        let mut accumulators = std::array::from_fn(|index| 200.0 + 10.0 * index as f64);
        let before = words(&accumulators);
        let results = if self.amp {
            self.multiply(&mut accumulators);
            self.shift(&mut accumulators)
        } else {
            let results = self.shift(&mut accumulators);
            self.multiply(&mut accumulators);
            results
        };
        let registers = |format| if format == "f16" && results.len() == 2 { "$a" } else { "$ap" };
        let (d, x, y) = (registers(self.results), if self.is_f32() { "$a" } else { "$ap" }, registers(self.partials));
        let code = format!("{}{} {d}D, {x}X, {y}Y, {}", self.name, if self.amp { "amp" } else { "slic" }, self.flags());
        let (y, d) = (lanes(self.partials, &PARTIALS[..results.len()]), lanes(self.results, &results));
        Case::new(&format!("{code} | {} Y={y} {before} | D={d} {}", self.inputs(), words(&accumulators)))
    }
}
