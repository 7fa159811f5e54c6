//! Gives an expression its value.

use std::borrow::Cow;

use ipujit_ir::{Format, Registers};
use ipujit_tile::{Context, Shared};

use super::{Array, Expr, Scalar, State, Value};
use crate::debug::Refusal;
use crate::debug::subject::Subject;
use crate::values::Lanes;

/// The tile at one step, as one context sees it.
#[derive(Clone, Copy)]
pub(in crate::debug) struct View<'a> {
    pub subject: &'a Subject,
    pub context: &'a Context,
    pub shared: &'a Shared,
    pub step: u64,
}

impl<'a> View<'a> {
    pub(in crate::debug) fn value(self, expr: &Expr) -> Result<Value<'a>, Refusal> {
        Ok(match expr {
            &Expr::Constant(scalar) => Value::Scalar(scalar),
            &Expr::Registers(registers, lanes) => Value::Array(self.registers(registers, lanes)),
            &Expr::State(state) => self.state(state),
            Expr::Memory(address, lanes, shape) => Value::Array(self.memory(*address, *lanes, shape.clone())?),
            Expr::Load(pointer) => {
                let address = self.integer(pointer)? as u32;
                Value::Array(self.memory(address, self.subject.map.lanes_at(address, 4), vec![])?)
            }
            Expr::AddressOf(place) => {
                let address = self.value(place)?.into_array().address.ok_or("only memory has an address")?;
                Value::Scalar(Scalar::Integer(address.into()))
            }
            Expr::Index(array, index) => {
                let (array, extent) = self.indexable(array)?;
                let index = self.bound(index, extent, extent.saturating_sub(1)).and_then(|index| match extent {
                    0 => Err("this has no elements".into()),
                    _ => Ok(index),
                })?;
                let mut row = array.rows(index..index + 1);
                row.shape.remove(0);
                Value::Array(row)
            }
            Expr::Slice(array, start, end) => {
                let (array, extent) = self.indexable(array)?;
                let bound = |bound: &Option<Box<Expr>>, open| {
                    bound.as_ref().map_or(Ok(open), |bound| self.bound(bound, extent, extent))
                };
                let (start, end) = (bound(start, 0)?, bound(end, extent)?);
                Value::Array(array.rows(start..end.max(start)))
            }
            Expr::Cast(operand, lanes) => self.value(operand)?.cast(*lanes)?,
            Expr::Binary(operator, left, right) => Value::Scalar(match (*operator, self.scalar(left)?) {
                ("&&", left) if !left.is_true() => Scalar::Integer(0),
                ("||", left) if left.is_true() => Scalar::Integer(1),
                ("&&" | "||", _) => Scalar::Integer(self.scalar(right)?.is_true().into()),
                (_, left) => apply(operator, left, self.scalar(right)?)?,
            }),
        })
    }

    pub(in crate::debug) fn scalar(self, expr: &Expr) -> Result<Scalar, Refusal> {
        self.value(expr)?.scalar(self.context.fpu.mode)
    }

    pub(in crate::debug) fn integer(self, expr: &Expr) -> Result<i64, Refusal> {
        match self.scalar(expr)? {
            Scalar::Integer(value) => Ok(value),
            Scalar::Float(value, _) => Err(format!("this needs an integer, not {value:?}").into()),
        }
    }

    pub(in crate::debug) fn registers(self, registers: Registers, lanes: Lanes) -> Array<'a> {
        let words = match registers {
            Registers::Main(register) => &self.context.m[register.index()..][..1],
            Registers::Pair(pair) => &self.context.m[pair.low().index()..][..2],
            Registers::Aux(group) => &self.context.a[group.indices()],
        };
        Array::flat(bytemuck::cast_slice::<_, u8>(words), lanes, None)
    }

    pub(in crate::debug) fn memory(self, address: u32, lanes: Lanes, shape: Vec<usize>) -> Result<Array<'a>, Refusal> {
        let bytes = self.shared.memory.get(address, shape.iter().product::<usize>() * lanes.bytes);
        let bytes = bytes.ok_or_else(|| format!("{address:#x} lies outside tile memory, or too near its end"))?;
        Ok(Array { bytes: Cow::Borrowed(bytes), lanes, shape, address: Some(address) })
    }

    fn state(self, state: State) -> Value<'a> {
        let Self { context, shared, .. } = self;
        let integer = |value: u64| Value::Scalar(Scalar::Integer(value as i64));
        let words =
            |words: &'a [u32], lanes| Value::Array(Array::flat(bytemuck::cast_slice::<_, u8>(words), lanes, None));
        match state {
            State::Pc => integer(self.subject.program().bundles[context.pc as usize].address().into()),
            State::Worker => integer(context.id.index() as u64),
            State::Step => integer(self.step),
            State::Cycle => integer(context.now()),
            State::TripsLeft => integer(context.repeat.remaining.into()),
            State::Sums => words(&context.sums, Lanes::SINGLES),
            State::Staged => words(&context.staged, Lanes::SINGLES),
            State::Tas => words(std::slice::from_ref(&context.tas), Lanes::RAW),
            State::FloatStatus => words(std::slice::from_ref(&context.fpu.status), Lanes::RAW),
            State::FloatControl => words(std::slice::from_ref(&context.fpu.mode.control), Lanes::RAW),
            State::Weights => {
                let bytes = Cow::Borrowed(bytemuck::cast_slice(shared.weights.words()));
                Value::Array(Array { bytes, lanes: Lanes::of(Format::F16), shape: vec![16, 16], address: None })
            }
        }
    }

    /// An array, with the extent of its first axis.
    fn indexable(self, expr: &Expr) -> Result<(Array<'a>, usize), Refusal> {
        let array = self.value(expr)?.into_array();
        let extent = *array.shape.first().ok_or("there are more indices than axes")?;
        Ok((array, extent))
    }

    /// As in NumPy, a negative index counts from the end.
    fn bound(self, expr: &Expr, extent: usize, most: usize) -> Result<usize, Refusal> {
        let written = self.integer(expr)?;
        let index = usize::try_from(if written < 0 { written + extent as i64 } else { written }).ok();
        Ok(index
            .filter(|&index| index <= most)
            .ok_or_else(|| format!("the index {written} is outside an axis of {extent}"))?)
    }
}

fn apply(operator: &str, left: Scalar, right: Scalar) -> Result<Scalar, Refusal> {
    let ordering = match (left, right) {
        // A register equals both -1 and 0xffffffff.
        (Scalar::Integer(x), Scalar::Integer(y)) if x.abs_diff(y) == 1 << 32 && x.min(y) < 0 => {
            Some(std::cmp::Ordering::Equal)
        }
        (Scalar::Integer(x), Scalar::Integer(y)) => Some(x.cmp(&y)),
        _ => Some(left.alike(right)).and_then(|(x, y)| x.partial_cmp(&y)),
    };
    let truth = |test: fn(std::cmp::Ordering) -> bool| Scalar::Integer(ordering.is_some_and(test).into());
    Ok(match (operator, left, right) {
        ("==", ..) => truth(|order| order.is_eq()),
        ("!=", ..) => Scalar::Integer(ordering.is_none_or(|order| order.is_ne()).into()),
        ("<", ..) => truth(|order| order.is_lt()),
        ("<=", ..) => truth(|order| order.is_le()),
        (">", ..) => truth(|order| order.is_gt()),
        (">=", ..) => truth(|order| order.is_ge()),
        ("/" | "%", Scalar::Integer(_), Scalar::Integer(0)) => return Err("this divides by zero".into()),
        (_, Scalar::Integer(x), Scalar::Integer(y)) => Scalar::Integer(match operator {
            "+" => x.wrapping_add(y),
            "-" => x.wrapping_sub(y),
            "*" => x.wrapping_mul(y),
            "/" => x.wrapping_div(y),
            "%" => x.wrapping_rem(y),
            "&" => x & y,
            "|" => x | y,
            "^" => x ^ y,
            "<<" => x.unbounded_shl(y.clamp(0, 64) as u32),
            _ => x >> y.clamp(0, 63),
        }),
        _ => {
            let (x, y) = (left.to_f64(), right.to_f64());
            let result = match operator {
                "+" => x + y,
                "-" => x - y,
                "*" => x * y,
                "/" => x / y,
                _ => return Err(format!("`{operator}` needs integers").into()),
            };
            Scalar::Float(result, 8)
        }
    })
}
