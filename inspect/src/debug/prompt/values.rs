//! `print` and `x`.

use ipujit_ir::Registers;

use crate::Number;
use crate::debug::expression::{Array, Expr, Scalar, Value};
use crate::debug::{Debugger, Refusal};
use crate::lines::printable;
use crate::values::Lanes;

/// The most elements that `print` shows.
const MOST_SHOWN: usize = 256;
const BYTES_IN_ROW: usize = 16;

impl Debugger {
    pub(super) fn print(&self, operand: &str) -> Result<String, Refusal> {
        let (format, text) = split_format(operand);
        let expr = self.parse(text)?;
        let shown = match (self.view().value(&expr)?, &expr, format) {
            (Value::Scalar(Scalar::Integer(value)), Expr::State(_), "") => value.to_string(),
            (Value::Scalar(Scalar::Integer(value)), _, "") if value.unsigned_abs() > u32::MAX.into() => {
                value.to_string()
            }
            (Value::Scalar(Scalar::Float(value, _)), _, "") => format!("{value:?}"),
            (_, &Expr::Registers(registers, _), "") => self.show_registers(registers),
            (value, _, "") => self.show(&value.into_array()),
            (value, ..) => {
                let lanes = lanes_for(format, value.clone().into_array().lanes)?;
                self.show_plainly(&value.cast(lanes)?.into_array())
            }
        };
        Ok(format!("{} = {shown}", printable(text)))
    }

    pub(super) fn examine(&self, operand: &str) -> Result<String, Refusal> {
        let (format, text) = split_format(operand);
        let name = format.trim_start_matches(|each: char| each.is_ascii_digit());
        let count = format[..format.len() - name.len()].parse().unwrap_or(1).min(ipujit_ir::layout::MEMORY_BYTES);
        let expr = self.parse(text)?;
        let address = match expr {
            Expr::Memory(address, ..) => address,
            _ => self.view().integer(&expr)? as u32,
        };
        let usual = self.subject.map.lanes_at(address, 4);
        let lanes = if name.is_empty() { usual } else { lanes_for(name, Lanes::RAW)? };
        let array = self.view().memory(address, lanes, vec![count])?;
        let rows = array.bytes.chunks(BYTES_IN_ROW).zip((address..).step_by(BYTES_IN_ROW));
        let mode = self.view().context.fpu.mode;
        let row =
            |(bytes, address)| format!("{}: {}", self.subject.map.pointer_or_number(address), lanes.show(bytes, mode));
        Ok(rows.map(row).collect::<Vec<_>>().join("\n"))
    }

    /// In the type that the code around gives them. A pair of main registers is three packed addresses.
    pub(in crate::debug) fn show_registers(&self, registers: Registers) -> String {
        let view = self.view();
        match registers {
            Registers::Main(register) => self.subject.map.pointer_or_number(view.context.get(register)),
            Registers::Pair(pair) => self.subject.map.packed(view.context.pair(pair)),
            Registers::Aux(_) => {
                self.show_plainly(&view.registers(registers, self.subject.lanes_of(registers, self.here())))
            }
        }
    }

    /// A lone word of no known type may be a pointer.
    pub(super) fn show(&self, array: &Array) -> String {
        match array.bytes.len() {
            4 if array.lanes == Lanes::RAW => self.subject.map.pointer_or_number(crate::values::unsigned(&array.bytes)),
            _ => self.show_plainly(array),
        }
    }

    /// With a line for each row of the last axis.
    fn show_plainly(&self, Array { bytes, lanes, shape, .. }: &Array) -> String {
        let (shown, mode) = (&bytes[..bytes.len().min(MOST_SHOWN * lanes.bytes)], self.view().context.fpu.mode);
        let text = match shape[..] {
            [_, .., row] if row > 0 => {
                shown.chunks(row * lanes.bytes).map(|row| format!("\n  {}", lanes.show(row, mode))).collect()
            }
            _ => lanes.show(shown, mode),
        };
        match (bytes.len() - shown.len()) / lanes.bytes {
            0 => text,
            left => format!("{text}\n  and {left} more, which an index or a range such as `[{MOST_SHOWN}:]` shows"),
        }
    }
}

fn split_format(operand: &str) -> (&str, &str) {
    let Some(rest) = operand.strip_prefix('/') else { return ("", operand) };
    let (format, text) = rest.split_at(rest.find(|each: char| !each.is_ascii_alphanumeric()).unwrap_or(rest.len()));
    (format, text.trim())
}

/// A type, or one of gdb's letters. Those keep the size of the `present` lanes, unless `b`, `h` or `w` follows.
fn lanes_for(format: &str, present: Lanes) -> Result<Lanes, Refusal> {
    let unknown = || Refusal::unknown("format", format, Lanes::NAMES.iter().map(|(name, _)| name));
    if let Some(lanes) = Lanes::named(format) {
        return Ok(lanes);
    }
    format.chars().try_fold(present, |lanes, letter| match letter {
        'x' => Ok(Lanes { number: None, ..lanes }),
        'd' => Ok(Lanes { number: Some(Number::Signed), ..lanes }),
        'u' => Ok(Lanes { number: Some(Number::Unsigned), ..lanes }),
        'f' => Ok(Lanes { number: Some(Number::Float), ..lanes }),
        'b' => Ok(Lanes { bytes: 1, ..lanes }),
        'h' => Ok(Lanes { bytes: 2, ..lanes }),
        'w' => Ok(Lanes { bytes: 4, ..lanes }),
        _ => Err(unknown()),
    })
}
