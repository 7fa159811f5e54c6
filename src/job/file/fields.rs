//! Reads vertices and their fields.

use super::node::{Node, Table};
use crate::job::{Content, Given};
use crate::tensor::Number;
use crate::{Argument, DType, Field, Pointer, Result, Slice, Vertex};

const LENGTH: &str = "len";
const SYMBOL: &str = "symbol";
const VECTOR_LIST: &str = "vector_list";

pub(super) fn vertex(node: Node) -> Result<Vertex> {
    if node.get("name").or(node.get("fields")).is_some() && node.get("entry").is_none() {
        return named(node.table(&["name", "fields", "tiles"])?);
    }
    let table = node.table(&["entry", "kind", "state", "registers", "tiles", "lockstep"])?;
    let entry = table.required("entry").map_err(|error| error.help("or give the `name` of a C++ class"))?;
    let kind = table.required("kind").map_err(|error| error.help("it is \"worker\", \"multi\" or \"supervisor\""))?;
    let mut vertex = Vertex::new(kind.word()?, entry.text()?, table.list("state", field)?);
    for (name, _, value) in table.optional("registers", Node::entries)?.unwrap_or_default() {
        vertex = vertex.register(name, field(value)?);
    }
    table.optional("lockstep", Node::boolean)?;
    Ok(Vertex { site: entry.site(), tiles: table.optional("tiles", super::steps::tiles)?, ..vertex })
}

fn named(table: Table) -> Result<Vertex> {
    let name = table.required("name")?;
    let tiles = table.optional("tiles", super::steps::tiles)?;
    let mut vertex = Vertex { site: name.site(), tiles, ..Vertex::named(name.text()?) };
    for (field, _, value) in table.optional("fields", Node::entries)?.unwrap_or_default() {
        vertex = vertex.field(field, argument(value)?);
    }
    Ok(vertex)
}

fn argument(node: Node) -> Result<Argument> {
    let given = match node {
        _ if node.is_text() => Given::Text(node.text()?.to_owned()),
        _ if node.is_list() => Given::List(node.list(argument)?),
        _ => Given::Number(node.number().map_err(|error| error.help("a tensor is given by its name, in quotes"))?),
    };
    Ok(Argument { given, site: node.site() })
}

pub(super) fn field(node: Node) -> Result<Field> {
    let numbers = DType::ALL.iter().map(|dtype| dtype.name());
    let kinds: Vec<_> =
        numbers.chain(Pointer::ALL.iter().map(|pointer| pointer.name())).chain([LENGTH, SYMBOL, VECTOR_LIST]).collect();
    if node.is_number() {
        let number = node.number()?;
        let kind = if matches!(number, Number::Float(_)) {
            "f32"
        } else if number.to_f64() < 0.0 {
            "i32"
        } else {
            "u32"
        };
        return Err(node.error("a field needs a type").help(format!("write it as `{{ {kind} = {number} }}`")));
    }
    let any = node.table(&[&kinds[..], &["offset", "count", "align", "axis"]].concat())?;
    let missing = || node.error("a field needs a type").note(format!("expected one of: {}", kinds.join(", ")));
    let (kind, value) = any.at_most_one(&kinds)?.ok_or_else(missing)?;
    let content = if let Some(&encoding) = Pointer::ALL.iter().find(|pointer| pointer.name() == kind) {
        let has_count = matches!(encoding, Pointer::Span | Pointer::ShortSpan);
        let keys: &[&str] = if has_count { &[kind, "offset", "count"] } else { &[kind, "offset"] };
        Content::Pointer(encoding, slice(value, node.table(keys)?)?)
    } else if kind == VECTOR_LIST {
        let align = node.table(&[kind, "align"])?.optional("align", Node::unsigned)?;
        Content::VectorList { vectors: value.list(vector)?, align }
    } else if kind == LENGTH {
        let axis = node.table(&[kind, "axis"])?.optional("axis", Node::unsigned)?;
        Content::Length { name: value.text()?.to_owned(), axis }
    } else {
        node.table(&[kind])?;
        if kind == SYMBOL { Content::Symbol(value.text()?.to_owned()) } else { number(kind.parse()?, value)? }
    };
    Ok(Field { content, site: node.site() })
}

fn number(dtype: DType, node: Node) -> Result<Content> {
    let mut bytes = Vec::new();
    node.blame(dtype.encode(node.number()?, &mut bytes))?;
    Ok(Content::Value(dtype, bytes))
}

/// One member of a vector list: a name, or a span.
fn vector(node: Node) -> Result<Slice> {
    if node.is_text() {
        return Ok(node.text()?.into());
    }
    let table = node.table(&["span", "offset", "count"])?;
    slice(table.required("span")?, table)
}

fn slice(name: Node, table: Table) -> Result<Slice> {
    let offset = table.optional("offset", Node::unsigned)?.unwrap_or(0);
    Ok(Slice { count: table.optional("count", Node::unsigned)?, ..Slice::new(name.text()?, offset) })
}
