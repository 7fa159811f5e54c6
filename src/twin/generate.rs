//! Makes an input for a vertex from the types of its fields.
//!
//! The types do not say which integer counts which tensor. So one size `n` is drawn, integers are drawn from numbers
//! related to it, and tensors that carry no count get plenty of room. Running the C++ then shows whether the input is
//! legal, and how much of each tensor it needs.

use ipujit_ir::class::{Class, Direction, Edge, Encoding, Holds, Member, Scalar};

use super::choices::Choices;
use super::hints::{Advice, Adviser, Aspect, Nested};
use super::range::{Range, integer_limits};
use crate::job::Given;
use crate::layout::element_dtype;
use crate::tensor::{DType, Number, TensorForm};
use crate::{Argument, Result, Tensor};

/// The sizes that are tried, in order: around each vector width, each multiple of six of those, and each field's limit.
pub(super) const SIZES: &[usize] = &[
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 23, 24, 25, 26, 27, 28, 31, 32, 33, 35, 36, 37,
    47, 48, 49, 50, 52, 63, 64, 65, 71, 72, 73, 95, 96, 97, 127, 128, 129, 191, 192, 193, 255, 256, 257, 511, 512,
    1023, 1024, 2047, 2048, 4095, 4096, 4097, 32767, 32768, 65535, 65536,
];
/// The most bytes of all tensors together.
const BUDGET: usize = 384 << 10;
const MAX_ROWS: usize = 7;
/// How many numbers a `Vector` of the vertex's own gets when it carries no count.
const UNCOUNTED_VALUES: usize = 32;

/// What a field is given.
#[derive(Clone, Debug)]
pub(super) enum Setting {
    Number(Number),
    Numbers(Vec<Number>),
    /// One tensor for an edge, or one for each row.
    Tensors(Vec<Data>),
}

#[derive(Clone, Debug)]
pub(super) struct Data {
    pub(super) dtype: DType,
    pub(super) numbers: Vec<Number>,
    /// If it has more room than it may need, how many numbers it keeps however few are used.
    pub(super) least: Option<usize>,
}

/// A setting for each field that can have one.
#[derive(Clone, Debug)]
pub(super) struct Input<'a> {
    pub(super) fields: Vec<(&'a Member, Setting)>,
    /// The number of the crowded layout, or 0 for the usual one.
    pub(super) placement: u64,
    pub(super) advice: Advice,
}

struct Generator<'a> {
    choices: &'a mut Choices,
    advice: Advice,
    lengths: Vec<usize>,
    /// The elements of a tensor that carries no count.
    room: usize,
    random: fastrand::Rng,
    /// The fields whose integers take their whole range, and the source of those. The rest stay as they would be.
    wide: &'a [&'a str],
    wide_random: fastrand::Rng,
}

/// The input that `choices` lead to, or nothing if it is too large. Their first is the index of its size.
/// The integers of the `wide` fields are large or lie at an edge, unless a hint gives them.
pub(super) fn generate<'a>(
    class: &'a Class,
    adviser: &Adviser,
    choices: &mut Choices,
    wide: &[&str],
) -> Result<Option<Input<'a>>> {
    let n = choices.pick(SIZES);
    let has_rows = class.members.iter().any(|member| matches!(member.holds, Holds::Edges(..) | Holds::List(_)));
    let rows = if has_rows && n < 1000 { choices.pick(&[1, 1, 2, 2, 3, MAX_ROWS]) } else { 1 };
    let lengths: Vec<_> =
        (0..rows).map(|row| if row == 0 { n } else { choices.between(1, n as i64) as usize }).collect();
    let advice = adviser.advise(&lengths, choices)?;
    let tensors = |member: &Member| {
        member.holds.edge().map_or(0, |edge| match member.holds {
            Holds::Edge(edge) if edge.reference.encoding == Encoding::Single => 0,
            Holds::Edge(_) => edge.element.bytes() as usize,
            _ => edge.element.bytes() as usize * rows,
        })
    };
    let room = (BUDGET / class.members.iter().map(tensors).sum::<usize>().max(1)).min(1024 + 16 * n);
    if room < n {
        return Ok(None);
    }
    let (placement, seed) = (choices.between(0, 1 << 20) as u64, choices.between(0, 1 << 20) as u64);
    let (random, wide_random) = (fastrand::Rng::with_seed(seed), fastrand::Rng::with_seed(!seed));
    let mut generator = Generator { choices, advice, lengths, room, random, wide, wide_random };
    let is_count = |member: &&Member| matches!(member.holds, Holds::Value(Scalar::Signed(_) | Scalar::Unsigned(_)));
    let counts: Vec<_> = class.members.iter().filter(is_count).map(|member| Some(&member.name)).collect();
    let leader = if counts.is_empty() { None } else { generator.choices.pick(&counts) };
    let setting = |member: &'a Member| Some((member, generator.field(member, leader == Some(&member.name))?));
    let fields: Vec<_> = class.members.iter().filter_map(setting).collect();
    Ok(Some(Input { fields, placement, advice: generator.advice }))
}

impl Generator<'_> {
    /// The integer that leads is the one that takes the size.
    fn field(&mut self, member: &Member, leads: bool) -> Option<Setting> {
        let given = self.advice.get(Aspect::Value, &member.name).cloned();
        let sizes = self.advice.get(Aspect::Size, &member.name).map(Nested::flat);
        let sizes: Option<Vec<_>> =
            sizes.map(|sizes| sizes.iter().map(|size| (size.to_f64() as usize).min(BUDGET)).collect());
        let size = sizes.as_ref().and_then(|sizes| sizes.first().copied());
        Some(match (&member.holds, given) {
            (Holds::Opaque(..), _) => return None,
            (Holds::Value(_), Some(given)) => Setting::Number(*given.flat().first()?),
            (Holds::Array(..) | Holds::Values(..), Some(given)) => Setting::Numbers(given.flat()),
            (&Holds::Value(kind), None) => {
                let mut value = self.value(member, kind, leads);
                self.plant_specials(member, &mut [std::slice::from_mut(&mut value)]);
                Setting::Number(value)
            }
            (&Holds::Array(kind, count), None) => self.list(member, kind, count as usize),
            (&Holds::Values(kind, reference), None) => {
                let count = if reference.encoding.has_count() { self.lengths.len() } else { UNCOUNTED_VALUES };
                self.list(member, kind, size.unwrap_or(count))
            }
            (Holds::Edge(edge), Some(given)) => Setting::Tensors(vec![data(edge, given.flat(), None)]),
            (Holds::Edges(edge, _) | Holds::List(edge), Some(given)) => {
                let rows = if let Nested::List(rows) = given { rows } else { vec![given] };
                Setting::Tensors(rows.iter().map(|row| data(edge, row.flat(), None)).collect())
            }
            (Holds::Edge(edge), None) => self.tensors(member, edge, size.map(|size| vec![size]), 1),
            (Holds::Edges(edge, _) | Holds::List(edge), None) => self.tensors(member, edge, sizes, self.lengths.len()),
        })
    }

    fn list(&mut self, member: &Member, kind: Scalar, count: usize) -> Setting {
        let mut numbers = self.numbers(member, kind, &[count]).concat();
        self.plant_specials(member, &mut [&mut numbers]);
        Setting::Numbers(numbers)
    }

    fn tensors(&mut self, member: &Member, edge: &Edge, sizes: Option<Vec<usize>>, rows: usize) -> Setting {
        let (encoding, lengths) = (edge.reference.encoding, self.lengths[..rows].to_vec());
        let is_open = sizes.is_none() && encoding != Encoding::Single && !encoding.has_count();
        let sizes = sizes.unwrap_or_else(|| match encoding {
            Encoding::Single => vec![1; rows],
            _ if is_open => vec![self.room; rows],
            _ => lengths.clone(),
        });
        // The C++ may skip inputs that it has no use for, which the assembly is still free to read.
        let least = |row: usize| is_open.then(|| if edge.is_written() { 1 } else { lengths[row] });
        let mut rows = self.numbers(member, edge.element, &sizes);
        // The room to spare may be cut off, and a special number with it.
        let kept = rows.iter_mut().zip(if is_open { &lengths } else { &sizes }).map(|(row, &size)| &mut row[..size]);
        self.plant_specials(member, &mut Vec::from_iter(kept));
        Setting::Tensors(rows.into_iter().enumerate().map(|(row, numbers)| data(edge, numbers, least(row))).collect())
    }

    /// Often there is none or only one, so that a kernel which looks for them has to look everywhere.
    fn plant_specials(&mut self, member: &Member, rows: &mut [&mut [Number]]) {
        let Some(specials) = self.advice.get(Aspect::Special, &member.name).map(Nested::flat) else { return };
        let mut places = Vec::from_iter(rows.iter_mut().flat_map(|row| row.iter_mut()));
        let Some(last) = places.len().checked_sub(1).filter(|_| !specials.is_empty()) else { return };
        for _ in 0..self.choices.pick(&[0, 1, 1, 3]) {
            let anywhere = self.random.usize(..=last);
            *places[self.choices.pick(&[0, last, anywhere, anywhere])] = self.choices.pick(&specials);
        }
    }

    fn value(&mut self, member: &Member, kind: Scalar, leads: bool) -> Number {
        // A narrow field may hold data, and must not keep the tensors small.
        let (n, rows) = (integer_limits(kind).1.min(self.lengths[0] as i128), self.lengths.len() as i128);
        let small = match (kind, self.range(member, kind)) {
            (Scalar::Float(_) | Scalar::Bool, _) => self.numbers(member, kind, &[1]).concat()[0],
            (_, Some(Range::Integers(least, most))) => {
                // Shifted, since the range of an unsigned field may not fit an `i64`.
                let shift = least - i128::from(i64::MIN);
                Number::Integer(shift + i128::from(self.choices.between(i64::MIN, (most - shift) as i64)))
            }
            _ if leads && rows == 1 => Number::Integer(n),
            _ if leads => Number::Integer(self.choices.pick(&[n, rows])),
            _ => Number::Integer(self.choices.pick(&[1, 1, 2, 2, 3, 4, 8, rows, n])),
        };
        if self.is_wide(member) { wide_integer(kind, &mut self.wide_random) } else { small }
    }

    /// Lists of the given sizes. Unless a hint gives their range, the numbers are small.
    fn numbers(&mut self, member: &Member, kind: Scalar, sizes: &[usize]) -> Vec<Vec<Number>> {
        let n = self.lengths[0] as f64;
        let (given, is_wide) = (self.range(member, kind), self.is_wide(member));
        let mut usual = || match kind {
            Scalar::Bool => (0.0, 1.0),
            Scalar::Float(1) => (48.0, 72.0),
            Scalar::Float(_) => self.choices.pick(&[(0.25, 4.0), (-4.0, 4.0), (-4.0, 4.0)]),
            Scalar::Signed(_) => self.choices.pick(&[(1.0, 1.0), (0.0, 3.0), (1.0, 8.0), (-31.0, 31.0)]),
            // These are mostly counts, which start from one like the sizes.
            Scalar::Unsigned(2) => self.choices.pick(&[(1.0, 1.0), (1.0, 1.0), (1.0, 3.0), (1.0, 8.0), (1.0, 31.0)]),
            _ => self.choices.pick(&[(1.0, 1.0), (0.0, 3.0), (1.0, 8.0), (0.0, n.min(128.0) - 1.0), (0.0, 31.0)]),
        };
        let range = given.unwrap_or_else(|| {
            let (least, most) = usual();
            Range::new(kind, Number::Float(least), Number::Float(most)).expect("every type has small numbers")
        });
        let mut number = || match range.draw(&mut self.random) {
            // Dividing by zero is outside what most kernels promise.
            Number::Float(0.0) if given.is_none() => Number::Float(1.0),
            number => number,
        };
        let mut lists: Vec<Vec<_>> = sizes.iter().map(|&size| (0..size).map(|_| number()).collect()).collect();
        if is_wide {
            lists.iter_mut().flatten().for_each(|number| *number = wide_integer(kind, &mut self.wide_random));
        }
        lists
    }

    fn is_wide(&self, member: &Member) -> bool {
        self.wide.contains(&member.name.as_str()) && self.advice.get(Aspect::Range, &member.name).is_none()
    }

    fn range(&self, member: &Member, kind: Scalar) -> Option<Range> {
        self.advice.get(Aspect::Range, &member.name)?.to_range(kind)
    }
}

/// The type of the numbers of a field, or of its tensors.
pub(super) fn element(holds: &Holds) -> Option<Scalar> {
    match holds {
        Holds::Value(kind) | Holds::Array(kind, _) | Holds::Values(kind, _) => Some(*kind),
        holds => holds.edge().map(|edge| edge.element),
    }
}

/// Whether the vertex reads integers from this field.
pub(super) fn reads_integers(member: &Member) -> bool {
    member.holds.edge().is_none_or(|edge| edge.direction != Direction::Output)
        && matches!(element(&member.holds), Some(Scalar::Signed(..=8) | Scalar::Unsigned(..=8)))
}

/// Any integer of its type. Many lie beside a power of two, or at an end of the range.
fn wide_integer(kind: Scalar, random: &mut fastrand::Rng) -> Number {
    let bits = 8 * kind.bytes();
    let pattern = match random.u8(..4) {
        0 => (1 << (bits - random.u32(..2))) + random.i128(-1..=1),
        1 => (random.i128(-1..=1) << random.u32(..bits)) + random.i128(-1..=1),
        2 => random.i128(..) >> (127 - random.u32(..bits)),
        _ => random.i128(..),
    };
    let (shift, is_signed) = (128 - bits, matches!(kind, Scalar::Signed(_)));
    Number::Integer(if is_signed { pattern << shift >> shift } else { pattern & ((1 << bits) - 1) })
}

/// An element that no dtype holds becomes its bytes.
pub(super) fn data(edge: &Edge, numbers: Vec<Number>, least: Option<usize>) -> Data {
    if let Some(dtype) = element_dtype(edge.element) {
        return Data { dtype, numbers, least };
    }
    let size = edge.element.bytes() as usize;
    let bytes = |number| match number {
        Number::Integer(value) => value.to_le_bytes(),
        Number::Float(value) => u128::from(value.to_bits()).to_le_bytes(),
    };
    let numbers = numbers.into_iter().flat_map(|number| bytes(number).into_iter().cycle().take(size));
    Data {
        dtype: DType::U8,
        numbers: numbers.map(|byte| Number::Integer(byte.into())).collect(),
        least: least.map(|least| least * size),
    }
}

fn tensor_name(member: &Member, row: usize) -> String {
    if matches!(member.holds, Holds::Edge(_)) { member.name.clone() } else { format!("{}.{row}", member.name) }
}

pub(super) fn field_name(tensor: &str) -> &str {
    tensor.split_once('.').map_or(tensor, |(field, _)| field)
}

impl Data {
    pub(super) fn to_tensor(&self) -> Result<Tensor> {
        Tensor::from_numbers(TensorForm::new(self.dtype, &[self.numbers.len()]), self.numbers.iter().copied())
    }
}

impl Input<'_> {
    pub(super) fn arguments(&self) -> impl Iterator<Item = (&str, Argument)> {
        let number = |&number| Argument::new(Given::Number(number));
        self.fields.iter().map(move |(member, setting)| {
            let argument = match setting {
                Setting::Number(value) => number(value),
                Setting::Numbers(values) => Vec::from_iter(values.iter().map(number)).into(),
                Setting::Tensors(_) if matches!(member.holds, Holds::Edge(_)) => tensor_name(member, 0).into(),
                Setting::Tensors(rows) => Vec::from_iter((0..rows.len()).map(|row| tensor_name(member, row))).into(),
            };
            (member.name.as_str(), argument)
        })
    }

    /// Each tensor with its name and its edge, in the order in which a job has them.
    pub(super) fn tensors(&self) -> impl Iterator<Item = (String, &Edge, &Data)> {
        self.fields.iter().flat_map(|(member, setting)| {
            let rows = if let Setting::Tensors(rows) = setting { &rows[..] } else { &[] };
            rows.iter()
                .enumerate()
                .filter_map(|(row, data)| Some((tensor_name(member, row), member.holds.edge()?, data)))
        })
    }

    /// Cuts the tensors that had room to spare down to the bytes that were reached.
    pub(super) fn trim(&mut self, reach: &[u32]) {
        let rows = self.fields.iter_mut().filter_map(|(member, setting)| match setting {
            Setting::Tensors(rows) => Some((member.holds.edge()?.element.bytes(), rows)),
            _ => None,
        });
        for ((size, data), reach) in
            rows.flat_map(|(size, rows)| rows.iter_mut().map(move |data| (size, data))).zip(reach)
        {
            if let Some(least) = data.least.take() {
                data.numbers.truncate(least.max(reach.next_multiple_of(size) as usize / data.dtype.size()));
            }
        }
    }
}
