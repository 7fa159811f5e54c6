//! Encodes the state of a vertex from its class and the arguments for its fields.

use std::ops::Range;

use ipujit_ir::class::{Class, Edge, Encoding, Holds, Reference, Scalar};
use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE};

use super::select::Selection;
use super::state::{self, Vector};
use super::{Alignment, Layout, RECORD_ALIGNMENT};
use crate::job::Given;
use crate::tensor::Number;
use crate::{Argument, DType, Error, Pointer, Result};

/// Lays out the state, and gives its address.
pub(super) fn add_state(class: &Class, fields: &[(String, Argument)], layout: &mut Layout) -> Result<u32> {
    let settable = || class.members.iter().filter(|member| !matches!(member.holds, Holds::Opaque(..)));
    let names = || settable().map(|member| member.name.as_str());
    let listed = || format!("the fields of `{}` are: {}", class.name, names().collect::<Vec<_>>().join(", "));
    for (index, (name, argument)) in fields.iter().enumerate() {
        let member = class.members.iter().find(|member| member.name == *name);
        if let Some(Holds::Opaque(kind, 1..)) = member.map(|member| &member.holds) {
            let error = Error::input(format!("the field `{name}` cannot be given a value")).at(&argument.site);
            return Err(error.note(format!("it is `{kind}`; structs, raw pointers and bit-fields start as zeros")));
        }
        if member.is_none() {
            return Err(Error::unknown("field", name, names()).at(&argument.site).note(listed()));
        }
        if fields[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(Error::input(format!("the field `{name}` is given twice")));
        }
    }
    // Kernels load narrow fields in whole words.
    let mut bytes = vec![0; (class.bytes as usize).next_multiple_of(4)];
    let address = layout.reserve(format!("state of {}", class.name), bytes.len())?;
    let (region, mut padding, mut end) = (layout.regions.len() - 1, Vec::<Range<u32>>::new(), 0);
    for member in &class.members {
        let encoded = match (&member.holds, fields.iter().find(|(name, _)| *name == member.name)) {
            (Holds::Opaque(_, 0), _) => {
                let error =
                    Error::input(format!("the type of the field `{}` of `{}` is not known", member.name, class.name));
                return Err(error.help("call the vertex with `entry`, `kind` and `state`"));
            }
            (&Holds::Opaque(_, size), _) => vec![0; size as usize],
            (_, None) => return Err(Error::input(format!("the field `{}` is missing", member.name)).note(listed())),
            (holds, Some((name, argument))) => Encoder { name, layout }.field(holds, argument).map_err(|error| {
                error.at(&argument.site).note(format!("the field `{name}` of `{}` is `{holds}`", class.name))
            })?,
        };
        let outside =
            || Error::input(format!("the field `{}` lies outside the state of `{}`", member.name, class.name));
        bytes
            .get_mut(member.offset as usize..)
            .and_then(|rest| rest.get_mut(..encoded.len()))
            .ok_or_else(outside)?
            .copy_from_slice(&encoded);
        padding.push(end..member.offset);
        end = member.offset + encoded.len() as u32;
    }
    padding.push(end..bytes.len() as u32);
    padding.retain(|gap| !gap.is_empty());
    layout.regions[region].undefined = padding;
    layout.records.push((address, bytes));
    Ok(address)
}

/// The type of the tensors that an edge of `element`s takes. If there is none, it takes the bytes of any.
pub(crate) fn element_dtype(element: Scalar) -> Option<DType> {
    Some(match element {
        Scalar::Bool => DType::Bool,
        Scalar::Unsigned(1) | Scalar::Float(1) => DType::U8,
        Scalar::Unsigned(2) => DType::U16,
        Scalar::Unsigned(4) => DType::U32,
        Scalar::Signed(1) => DType::I8,
        Scalar::Signed(2) => DType::I16,
        Scalar::Signed(4) => DType::I32,
        Scalar::Float(2) => DType::F16,
        Scalar::Float(4) => DType::F32,
        _ => return None,
    })
}

struct Encoder<'a> {
    name: &'a str,
    layout: &'a mut Layout,
}

impl Encoder<'_> {
    fn field(&mut self, holds: &Holds, argument: &Argument) -> Result<Vec<u8>> {
        match *holds {
            Holds::Value(kind) => number(kind, argument),
            Holds::Array(kind, count) => {
                let bytes = numbers(kind, argument)?;
                let found = bytes.len() as u32 / kind.bytes();
                if found == count {
                    Ok(bytes)
                } else {
                    Err(Error::input(format!("expected {count} numbers, found {found}")))
                }
            }
            Holds::Values(kind, reference) => {
                let bytes = numbers(kind, argument)?;
                self.table(bytes.len() as u32 / kind.bytes(), bytes, reference)
            }
            Holds::Edge(edge) => {
                pointer(edge.reference.encoding, &self.vector(&edge, &Selection::of(argument, self.layout)?)?)
            }
            Holds::Edges(edge, reference) => {
                let rows = self.rows(&edge, argument)?;
                let entries =
                    rows.iter().map(|row| pointer(edge.reference.encoding, row)).collect::<Result<Vec<_>>>()?;
                self.table(rows.len() as u32, entries.concat(), reference)
            }
            Holds::List(edge) if edge.reference.encoding == Encoding::DeltaN => {
                self.old_list(&self.rows(&edge, argument)?)
            }
            Holds::List(edge) => {
                let rows = self.rows(&edge, argument)?;
                Ok(state::vector_list(&rows, Some(edge.reference.align), self.layout)?.to_le_bytes().into())
            }
            Holds::Opaque(..) => Ok(vec![]),
        }
    }

    fn rows(&self, edge: &Edge, argument: &Argument) -> Result<Vec<Vector>> {
        if let Given::List(items) = &argument.given {
            let row = |item: &Argument| self.vector(edge, &Selection::of(item, self.layout)?);
            return items.iter().map(|item| row(item).map_err(|error| error.at(&item.site))).collect();
        }
        let whole = Selection::of(argument, self.layout)?;
        if whole.shape.len() < 2 && edge.reference.encoding != Encoding::Single {
            let error =
                Error::input(format!("this field takes rows, but `{}` has only one axis here", whole.tensor.name));
            return Err(error.help("give a list of tensors, in square brackets, or a tensor of two axes"));
        }
        whole.rows().iter().map(|row| self.vector(edge, row)).collect()
    }

    /// Checks that `selection` suits the edge, and counts it in the edge's elements.
    fn vector(&self, edge: &Edge, selection: &Selection) -> Result<Vector> {
        let (name, dtype, address) = (&selection.tensor.name, self.layout.dtypes[selection.index], selection.address());
        let (bytes, size) = (selection.len() as u32 * selection.tensor.element_bytes, edge.element.bytes());
        let Reference { encoding, align, interleaved } = edge.reference;
        let problem = match element_dtype(edge.element) {
            // Whether plain `char` is signed is rarely meant.
            Some(wanted) if wanted != dtype && (edge.element, dtype) != (Scalar::Signed(1), DType::U8) => {
                Error::input(format!("`{}` takes a tensor of {wanted}, but `{name}` is {dtype}", self.name))
            }
            _ if !bytes.is_multiple_of(size) => Error::input(format!(
                "this part of `{name}` has {bytes} bytes, which is no whole number of {size}-byte elements"
            )),
            _ if encoding == Encoding::Single && bytes != size => Error::input(format!(
                "`{}` takes one element, but this part of `{name}` has {}",
                self.name,
                bytes / size
            )),
            _ if !address.is_multiple_of(align) => Error::input(format!(
                "`{}` must be aligned to {align} bytes, but this part of `{name}` is at {address:#x}",
                self.name
            ))
            .help("check where the slice or row starts, and any `align` or `address` of the tensor"),
            _ if interleaved && address < INTERLEAVED_BASE => {
                Error::input(format!("`{}` must lie in the interleaved region, but `{name}` does not", self.name))
                    .help("give the tensor `region = 1`")
            }
            _ => return Ok(Vector { name: name.clone(), address, count: bytes / size, element_bytes: size }),
        };
        Err(problem)
    }

    /// Gives `bytes` a place of their own, and points to it.
    fn table(
        &mut self,
        count: u32,
        bytes: Vec<u8>,
        Reference { encoding, align, interleaved }: Reference,
    ) -> Result<Vec<u8>> {
        let (name, lowest) =
            (format!("table of {}", self.name), if interleaved { INTERLEAVED_BASE } else { MEMORY_BASE });
        let address = self.layout.reserve_above(
            lowest,
            Alignment::at_least(align.max(RECORD_ALIGNMENT)),
            name.clone(),
            bytes.len(),
        )?;
        self.layout.records.push((address, bytes));
        pointer(encoding, &Vector { name, address, count, element_bytes: 1 })
    }

    /// `DELTAN`: a base address below the number of rows, and a scaled pointer to an offset and a count for each.
    fn old_list(&mut self, rows: &[Vector]) -> Result<Vec<u8>> {
        const NAME: &str = "DELTAN list";
        let base = rows.iter().map(|row| row.address).min().unwrap_or(MEMORY_BASE);
        let entry =
            |row: &Vector| Ok((row.scaled(base, 1, 18, NAME)? | row.count_within(14, NAME)? << 18).to_le_bytes());
        let entries = rows.iter().map(entry).collect::<Result<Vec<_>>>()?;
        let count = Vector { name: self.name.to_owned(), address: base, count: rows.len() as u32, element_bytes: 1 }
            .count_within(12, NAME)?;
        let table = self.table(
            count,
            entries.concat(),
            Reference { encoding: Encoding::ScaledPtr32, align: 4, interleaved: false },
        )?;
        Ok([&(base | count << 20).to_le_bytes()[..], &table].concat())
    }
}

fn pointer(encoding: Encoding, vector: &Vector) -> Result<Vec<u8>> {
    let (pointer, bytes) = match encoding {
        Encoding::Span => (Pointer::Span, 8),
        Encoding::ShortSpan => (Pointer::ShortSpan, 4),
        Encoding::ScaledPtr32 => (Pointer::Scaled32, 2),
        Encoding::ScaledPtr64 => (Pointer::Scaled64, 2),
        Encoding::ScaledPtr128 => (Pointer::Scaled128, 2),
        Encoding::Single | Encoding::OnePtr | Encoding::DeltaN | Encoding::DeltaNElements => (Pointer::Plain, 4),
    };
    Ok(state::pointer(pointer, vector)?.to_le_bytes()[..bytes].to_vec())
}

fn numbers(kind: Scalar, argument: &Argument) -> Result<Vec<u8>> {
    let Given::List(items) = &argument.given else { return Err(Error::input("expected a list of numbers")) };
    let bytes = |item: &Argument| match item.given {
        Given::List(_) => numbers(kind, item),
        _ => number(kind, item).map_err(|error| error.at(&item.site)),
    };
    Ok(items.iter().map(bytes).collect::<Result<Vec<_>>>()?.concat())
}

fn number(kind: Scalar, argument: &Argument) -> Result<Vec<u8>> {
    let Given::Number(number) = argument.given else { return Err(Error::input("expected a number")) };
    if let Some(dtype) = element_dtype(kind) {
        let mut bytes = Vec::new();
        return dtype.encode(number, &mut bytes).map(|()| bytes);
    }
    let wide = match (kind, number) {
        (Scalar::Float(8), _) => Some(number.to_f64().to_le_bytes()),
        (Scalar::Signed(8), Number::Integer(value)) => i64::try_from(value).ok().map(i64::to_le_bytes),
        (Scalar::Unsigned(8), Number::Integer(value)) => u64::try_from(value).ok().map(u64::to_le_bytes),
        _ => None,
    };
    wide.map(Vec::from).ok_or_else(|| Error::input(format!("{number} does not fit in `{kind}`")))
}
