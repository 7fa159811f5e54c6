//! The instruction table, one family to a file.

mod accumulate;
mod aliases;
mod control;
mod convert;
mod float;
mod integer;
mod matrix;
mod memory;
mod packed;
mod permute;
mod random;
mod system;

use std::sync::LazyLock;

use ipujit_ir::{Format, Shape};

use super::row::{Row, Rows};

/// Instructions that the reference lists together.
pub(super) struct Family {
    pub(super) title: &'static str,
    /// Markdown that explains the terms of the summaries.
    pub(super) introduction: &'static str,
    add_rows: fn(&mut Rows),
}

pub(super) static FAMILIES: LazyLock<Vec<(Family, Vec<Row>)>> = LazyLock::new(|| {
    let families = [
        integer::FAMILY,
        permute::FAMILY,
        memory::FAMILY,
        packed::FAMILY,
        control::FAMILY,
        system::FAMILY,
        float::FAMILY,
        convert::FAMILY,
        accumulate::FAMILY,
        matrix::FAMILY,
        random::FAMILY,
        aliases::FAMILY,
    ];
    let with_rows = |family: Family| {
        let mut rows = Rows::default();
        (family.add_rows)(&mut rows);
        (family, rows.0)
    };
    families.map(with_rows).into()
});

pub(super) fn rows() -> impl Iterator<Item = &'static Row> {
    FAMILIES.iter().flat_map(|(_, rows)| rows)
}

/// A vector type, with the prefix by which mnemonics name it.
#[derive(Clone, Copy)]
struct Vector {
    prefix: &'static str,
    shape: Shape,
}

const F32: Vector = Vector::new("f32", Format::F32, 1);
const F32V2: Vector = Vector::new("f32v2", Format::F32, 2);
const F32V4: Vector = Vector::new("f32v4", Format::F32, 4);
const F16: Vector = Vector::new("f16", Format::F16, 1);
const F16V2: Vector = Vector::new("f16v2", Format::F16, 2);
const F16V4: Vector = Vector::new("f16v4", Format::F16, 4);
const F16V8: Vector = Vector::new("f16v8", Format::F16, 8);
const F8V2: Vector = Vector::new("f8v2", Format::F8, 2);
const F8V4: Vector = Vector::new("f8v4", Format::F8, 4);
const F8V8: Vector = Vector::new("f8v8", Format::F8, 8);

impl Vector {
    const fn new(prefix: &'static str, format: Format, lanes: u8) -> Self {
        Self { prefix, shape: Shape { format, lanes } }
    }

    fn mnemonic(self, operation: &str) -> String {
        [self.prefix, operation].concat()
    }

    /// The registers that hold it.
    fn registers(self) -> u8 {
        self.shape.format.registers(self.shape.lanes)
    }

    fn is_f8(self) -> bool {
        self.shape.format == Format::F8
    }
}
