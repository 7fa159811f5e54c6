//! Reads the `[tensors.NAME]` tables.

use ipujit_ir::layout::MEMORY_BYTES;

use super::Files;
use super::node::{Node, Table};
use crate::job::Sharding;
use crate::tensor::{TensorForm, read_npy};
use crate::{Buffer, DType, Error, Region, Result, Tensor, Tolerance};

const KEYS: &[&str] = &[
    "file",
    "values",
    "fill",
    "dtype",
    "shape",
    "expect",
    "tolerance",
    "address",
    "align",
    "region",
    "sharded",
    "symbol",
    "tiles",
];

pub(super) fn buffer(node: Node, files: &Files) -> Result<Buffer> {
    let table = node.table(KEYS)?;
    let filled = filled(table, files)?;
    let dtype = table.optional("dtype", Node::word)?.or(filled.as_ref().map(|buffer| buffer.form.dtype));
    let expected = table.optional("expect", |node| match node.is_text() {
        true => file(node, dtype, table, files),
        false => values(node, dtype.map_or_else(|| required_dtype(table), Ok)?),
    })?;
    let mut buffer = match (filled, &expected) {
        (Some(buffer), _) => buffer,
        (None, Some(expected)) if table.get("shape").is_none() => Buffer::blank(expected.dtype(), expected.shape()),
        (None, _) => {
            let dtype = expected.as_ref().map_or_else(|| required_dtype(table), |expected| Ok(expected.dtype()))?;
            Buffer::blank(dtype, &required_form(table, dtype)?.shape)
        }
    };
    buffer.expected = expected;
    if let Some(node) = table.get("expect") {
        node.blame(buffer.settle_expectation())?;
    }
    if let Some(node) = table.get("tolerance") {
        table.required("expect").map_err(|error| error.note("`tolerance` has no effect without it"))?;
        buffer.tolerance = Some(tolerance(node)?);
    }
    buffer.address = table.optional("address", Node::unsigned)?;
    buffer.align = table.optional("align", Node::unsigned)?;
    buffer.region = table.optional("region", region)?;
    buffer.sharding = table.optional("sharded", sharding)?.unwrap_or(Sharding::Copied);
    buffer.tiles = table.optional("tiles", super::steps::tiles)?;
    buffer.symbol = table.optional("symbol", Node::text)?.map(str::to_owned);
    Ok(buffer)
}

/// The buffer, if the table gives its contents.
fn filled(table: Table, files: &Files) -> Result<Option<Buffer>> {
    let Some((key, node)) = table.at_most_one(&["file", "values", "fill"])? else { return Ok(None) };
    Ok(Some(match key {
        "file" => reshaped(file(node, table.optional("dtype", Node::word)?, table, files)?, table)?.into(),
        "values" => reshaped(values(node, required_dtype(table)?)?, table)?.into(),
        _ => {
            let (form, mut element) = (required_form(table, required_dtype(table)?)?, Vec::new());
            node.blame(form.dtype.encode(node.number()?, &mut element))?;
            Buffer { fill: Some(element), ..Buffer::blank(form.dtype, &form.shape) }
        }
    }))
}

fn required_dtype(table: Table) -> Result<DType> {
    table.required("dtype").map_err(|error| error.note("only a .npy file has a type of its own"))?.word()
}

fn required_form(table: Table, dtype: DType) -> Result<TensorForm> {
    let node = table.required("shape")?;
    node.blame(TensorForm { dtype, shape: node.list(Node::unsigned)? }.checked().cloned())
}

fn reshaped(data: Tensor, table: Table) -> Result<Tensor> {
    let Some(node) = table.get("shape") else { return Ok(data) };
    node.blame(data.reshape(&node.list(Node::unsigned)?))
}

fn file(node: Node, dtype: Option<DType>, table: Table, files: &Files) -> Result<Tensor> {
    let name = node.text()?;
    let admit = |form: &TensorForm| match form.bytes() {
        bytes if bytes > MEMORY_BYTES && table.get("sharded").is_none() => {
            Err(Error::input(format!("`{name}` needs {bytes} bytes on a tile; the limit is the tile's {MEMORY_BYTES}"))
                .help("split it among several tiles with `tiles` and `sharded = true`"))
        }
        _ => Ok(()),
    };
    node.blame(files.open(name).and_then(|mut file| read_npy(&mut file, dtype, &format!("`{name}`"), admit)))
}

/// A number, or lists nested as deep as the tensor has axes.
fn values(node: Node, dtype: DType) -> Result<Tensor> {
    let mut shape = Vec::new();
    let mut first = Some(node);
    while let Some(list) = first.filter(|node| node.is_list()) {
        let mut items = list.items()?;
        shape.push(items.len());
        first = items.next();
    }
    let mut bytes = Vec::new();
    flatten(node, &shape, dtype, &mut bytes)?;
    node.blame(Tensor::from_bytes(dtype, &shape, bytes))
}

fn flatten(node: Node, shape: &[usize], dtype: DType, bytes: &mut Vec<u8>) -> Result<()> {
    let Some((&extent, inner)) = shape.split_first() else { return node.blame(dtype.encode(node.number()?, bytes)) };
    let mut items = node.items()?;
    if items.len() != extent {
        return Err(node.error(format!("this row has {} items, but the first has {extent}", items.len())));
    }
    items.try_for_each(|item| flatten(item, inner, dtype, bytes))
}

pub(crate) fn tolerance(node: Node) -> Result<Tolerance> {
    let table = node
        .table(&["abs", "rel", "ulps"])
        .map_err(|error| error.help("write it as `{ abs = 0.001, rel = 0.01, ulps = 1 }`"))?;
    let bound = |node: Node| node.blame(Tolerance::check_bound(node.number()?.to_f64()));
    Ok(Tolerance::default()
        .absolute(table.optional("abs", bound)?.unwrap_or(0.0))
        .relative(table.optional("rel", bound)?.unwrap_or(0.0))
        .ulps(table.optional("ulps", Node::unsigned)?.unwrap_or(0)))
}

fn sharding(node: Node) -> Result<Sharding> {
    if node.is_list() {
        return node.list(Node::unsigned).map(Sharding::Counted);
    }
    let is_even = node.boolean().map_err(|error| error.help("or list how much of the first axis each tile holds"))?;
    Ok(if is_even { Sharding::Even } else { Sharding::Copied })
}

fn region(node: Node) -> Result<Region> {
    match node.unsigned::<u8>() {
        Ok(0) => Ok(Region::Plain),
        Ok(1) => Ok(Region::Interleaved),
        _ => Err(node.error("`region` is 0, or 1 for interleaved memory")),
    }
}
