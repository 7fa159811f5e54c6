//! Turns debug information into vertex classes. Field types are known by their bases in `include/ipujit/fields.h`.

use ipujit_ir::class::{Base, Class, Direction, Edge, Encoding, Holds, Member, Reference, Scalar};

use super::metadata::{Metadata, Node};
use super::names;
use crate::source::CONSTRAINT;

const BASES: [(&str, Base); 3] =
    [("MultiVertex", Base::Multi), ("SupervisorVertex", Base::Supervisor), ("Vertex", Base::Worker)];
/// In the order of the header's enumerations.
const DIRECTIONS: [Direction; 3] = [Direction::Input, Direction::Output, Direction::InOut];
const ENCODINGS: [Encoding; 9] = [
    Encoding::Single,
    Encoding::Span,
    Encoding::ShortSpan,
    Encoding::OnePtr,
    Encoding::ScaledPtr32,
    Encoding::ScaledPtr64,
    Encoding::ScaledPtr128,
    Encoding::DeltaN,
    Encoding::DeltaNElements,
];

/// The classes that derive from one of Poplar's and have a `compute`, by name, each with the file that declares that.
pub(super) fn all(metadata: &Metadata) -> Vec<(Class, String)> {
    let mut classes: Vec<_> = metadata.nodes().filter(|node| node.is("DICompositeType")).filter_map(class).collect();
    classes.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    classes
}

fn class(node: Node) -> Option<(Class, String)> {
    let (_, base) = BASES.into_iter().find(|(name, _)| node.ancestor("poplar", name).is_some())?;
    let mut elements = Vec::new();
    flatten(node, 0, &mut elements);
    let (compute, _) =
        elements.iter().rfind(|(element, _)| element.is("DISubprogram") && element.name() == "compute")?;
    let file = compute.link("file").and_then(|file| file.get("filename")).unwrap_or_default().to_owned();
    let name = names::spell(node);
    let (entry, bytes) = (names::entry(&name), node.bytes("size"));
    let mut class = Class { name, entry, base, external: false, bytes, members: vec![], constraints: vec![] };
    for (element, start) in elements {
        if element.name() == "isExternalCodelet" {
            class.external = element.number("extraData").is_some_and(|value| value != 0);
        } else if let Some(encoded) = element.name().strip_prefix(CONSTRAINT) {
            class.constraints.extend(encoded.rsplit('_').next().and_then(from_hexadecimal));
        } else if element.tag() == "member" && !element.has_flag("StaticMember") {
            class.members.extend(members(element, start).into_iter().flatten());
        }
    }
    Some((class, file))
}

/// The elements of the bases and then of `class`, each with the offset of the class that declares it.
fn flatten<'a>(class: Node<'a>, start: u32, elements: &mut Vec<(Node<'a>, u32)>) {
    class.bases().for_each(|(base, offset)| flatten(base, start + offset, elements));
    elements.extend(class.list("elements").map(|element| (element, start)));
}

fn from_hexadecimal(digits: &str) -> Option<String> {
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

/// A field, and then its metadata if it holds quarters.
fn members(field: Node, start: u32) -> Option<Vec<Member>> {
    let (name, offset, kind) = (field.name(), start + field.bytes("offset"), field.link("baseType")?.plain());
    let known = holds(kind).filter(|_| !field.has_flag("BitField"));
    let holds = known.unwrap_or_else(|| Holds::Opaque(names::spell(kind), field.bytes("size").max(1)));
    let metadata = kind.ancestor("ipujit", "WithMetadata").map(|described| {
        let reference = Reference { encoding: Encoding::Single, align: 1, interleaved: false };
        let holds = Holds::Edge(Edge { direction: Direction::Input, element: Scalar::Unsigned(1), reference });
        Member { name: format!("{name}_metadata"), offset: offset + described.bytes("size") - 4, holds }
    });
    Some([Member { name: name.to_owned(), offset, holds }].into_iter().chain(metadata).collect())
}

fn holds(kind: Node) -> Option<Holds> {
    if let Some(table) = kind.ancestor("ipujit", "Table") {
        let item = parameter(table, "Item")?.link("type")?.plain();
        return Some(match item.ancestor("ipujit", "Edge") {
            Some(row) => Holds::Edges(edge(row)?, reference(table)?),
            None => Holds::Values(number(item)?, reference(table)?),
        });
    }
    if let Some(found) = kind.ancestor("ipujit", "Edge") {
        return edge(found).map(Holds::Edge);
    }
    if let Some(found) = kind.ancestor("ipujit", "List") {
        return edge(found).map(Holds::List);
    }
    let element = number(innermost(kind))?;
    let is_single = innermost(kind).bytes("size") == kind.bytes("size") && kind.tag() != "array_type";
    Some(if is_single { Holds::Value(element) } else { Holds::Array(element, kind.bytes("size") / element.bytes()) })
}

/// The element of an array or a vector type, however deeply nested.
fn innermost(kind: Node) -> Node {
    let element = match kind.tag() {
        "array_type" => kind.link("baseType"),
        _ if kind.name().starts_with("array<") => {
            kind.list("templateParams").next().and_then(|first| first.link("type"))
        }
        _ => None,
    };
    element.map_or(kind, |element| innermost(element.plain()))
}

fn parameter<'a>(template: Node<'a>, name: &str) -> Option<Node<'a>> {
    template.list("templateParams").find(|parameter| parameter.name() == name)
}

fn edge(template: Node) -> Option<Edge> {
    let kind = parameter(template, "T")?.link("type")?.plain();
    let direction = *DIRECTIONS.get(parameter(template, "direction")?.number("value")? as usize)?;
    let element = number(kind).unwrap_or(Scalar::Bytes(kind.bytes("size").max(1)));
    Some(Edge { direction, element, reference: reference(template)? })
}

fn reference(template: Node) -> Option<Reference> {
    let value = |name| parameter(template, name)?.number("value");
    let encoding = *ENCODINGS.get(value("encoding")? as usize)?;
    Some(Reference { encoding, align: value("align")? as u32, interleaved: value("interleaved")? != 0 })
}

fn number(kind: Node) -> Option<Scalar> {
    let bytes = kind.bytes("size");
    match kind.get("encoding") {
        Some("DW_ATE_boolean") => Some(Scalar::Bool),
        Some("DW_ATE_float") => Some(Scalar::Float(bytes)),
        Some("DW_ATE_signed" | "DW_ATE_signed_char") => Some(Scalar::Signed(bytes)),
        Some(_) => Some(Scalar::Unsigned(bytes)),
        None if kind.tag() == "enumeration_type" => number(kind.link("baseType")?.plain()),
        None => (kind.name() == "quarter").then_some(Scalar::Float(1)),
    }
}
