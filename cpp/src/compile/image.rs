//! What a linked module needs in tile memory: its data, and a stack above that.

use std::ops::Range;

use wasmparser::{ConstExpr, DataKind, ExternalKind, Operator, Parser, Payload};

pub(super) const DATA_END: &str = "__data_end";
/// The runtime's word that chooses between its own narrowing and the tile's.
pub(super) const PLAIN_BELOW: &str = "__ipujit_plain_below";

/// The stack holds this much, and the largest frame twice.
const SPARE_STACK_BYTES: u32 = 4 << 10;
const MAX_STACK_BYTES: u32 = 256 << 10;

#[derive(Debug)]
pub(crate) struct Image {
    /// The initialised data, by address.
    pub(crate) segments: Vec<(u32, Vec<u8>)>,
    pub(crate) stack: Range<u32>,
    pub(crate) plain_below: u32,
    /// Whether any global needs code to initialise it.
    pub(crate) has_constructors: bool,
    /// The functions that it calls and does not define.
    pub(crate) imports: Vec<String>,
}

impl Image {
    pub(crate) fn read(wasm: &[u8]) -> wasmparser::Result<Self> {
        let (mut globals, mut segments, mut largest_frame) = (Vec::new(), Vec::new(), 0);
        let (mut data_end, mut plain_below, mut has_constructors) = (0, 0, false);
        let (mut function, mut constructors, mut imports) = (0, None, Vec::new());
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::ImportSection(section) => {
                    imports = section
                        .into_imports()
                        .map(|import| import.map(|import| import.name.to_owned()))
                        .collect::<Result<_, _>>()?;
                    function = imports.len() as u32;
                }
                Payload::GlobalSection(section) => {
                    for global in section {
                        globals.push(constant(&global?.init_expr)?);
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        let export = export?;
                        let value = || globals.get(export.index as usize).copied().unwrap_or(0);
                        match (export.kind, export.name) {
                            (ExternalKind::Global, DATA_END) => data_end = value(),
                            (ExternalKind::Global, PLAIN_BELOW) => plain_below = value(),
                            (ExternalKind::Func, super::CONSTRUCTORS) => constructors = Some(export.index),
                            _ => {}
                        }
                    }
                }
                Payload::CodeSectionEntry(body) => {
                    let operators = body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
                    has_constructors |= constructors == Some(function) && operators.len() > 1;
                    function += 1;
                    for window in operators.windows(2) {
                        if let [Operator::GlobalGet { .. }, Operator::I32Const { value }] = window {
                            largest_frame = largest_frame.max(value.unsigned_abs());
                        }
                    }
                }
                Payload::DataSection(section) => {
                    for data in section {
                        let data = data?;
                        if let DataKind::Active { offset_expr, .. } = data.kind {
                            segments.push((constant(&offset_expr)?, data.data.to_vec()));
                        }
                    }
                }
                _ => {}
            }
        }
        let bytes = largest_frame.saturating_mul(2).saturating_add(SPARE_STACK_BYTES).min(MAX_STACK_BYTES);
        Ok(Self {
            segments,
            stack: data_end..data_end.saturating_add(bytes) & !15,
            plain_below,
            has_constructors,
            imports,
        })
    }
}

fn constant(expression: &ConstExpr) -> wasmparser::Result<u32> {
    Ok(match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => value.cast_unsigned(),
        _ => 0,
    })
}
