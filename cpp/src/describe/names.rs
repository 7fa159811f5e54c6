//! The names of types as Poplar writes them, and the symbols that it derives from them.

use super::metadata::Node;

/// A spelling that is also valid C++ at the end of the source.
pub(super) fn spell(node: Node) -> String {
    let base = || node.link("baseType").map_or("void".to_owned(), spell);
    match node.tag() {
        "typedef" => base(),
        "const_type" => format!("const {}", base()),
        "volatile_type" => format!("volatile {}", base()),
        "pointer_type" => format!("{}*", base()),
        "array_type" if node.has_flag("Vector") => {
            let element = base().replace("unsigned ", "u").replace(' ', "");
            format!("{element}{}", node.list("elements").find_map(|range| range.number("count")).unwrap_or(0))
        }
        _ => {
            let arguments: Vec<_> = node.list("templateParams").flat_map(arguments).collect();
            let own = match node.name().split_once('<') {
                Some((template, _)) if !arguments.is_empty() => format!("{template}<{}>", arguments.join(",")),
                _ => node.name().replace("__fp16", "half").replace("(anonymous namespace)::", ""),
            };
            qualify(node, &own)
        }
    }
}

/// Anonymous namespaces are left out.
fn qualify(node: Node, name: &str) -> String {
    match node.link("scope") {
        Some(scope) if scope.is("DINamespace") && scope.name().is_empty() => qualify(scope, name),
        Some(scope) if scope.is("DINamespace") || scope.is("DICompositeType") => format!("{}::{name}", spell(scope)),
        _ => name.to_owned(),
    }
}

fn arguments(parameter: Node) -> Vec<String> {
    let kind = parameter.link("type");
    vec![match parameter.tag() {
        "GNU_template_parameter_pack" => return parameter.list("value").flat_map(arguments).collect(),
        "GNU_template_template_param" => parameter.get("value").unwrap_or_default().replace("!\"", ""),
        _ if parameter.is("DITemplateTypeParameter") => kind.map_or("void".to_owned(), spell),
        _ => kind.map_or_else(String::new, |kind| value(kind.plain(), parameter.number("value").unwrap_or(0))),
    }]
}

fn value(kind: Node, number: i128) -> String {
    // LLVM writes every integer as a signed one.
    let mask = (1 << (8 * kind.bytes("size").min(8))) - 1;
    if kind.tag() == "enumeration_type" {
        let has_it = |each: &Node| each.number("value").is_some_and(|value| (value ^ number) & mask == 0);
        return match kind.list("elements").find(has_it) {
            Some(found) if kind.has_flag("EnumClass") => format!("{}::{}", spell(kind), found.name()),
            Some(found) => qualify(kind, found.name()),
            None => format!("({}){number}", spell(kind)),
        };
    }
    match kind.get("encoding") {
        Some("DW_ATE_boolean") => (number != 0).to_string(),
        Some("DW_ATE_unsigned" | "DW_ATE_unsigned_char") => (number & mask).to_string(),
        _ => number.to_string(),
    }
}

/// The symbol that assembly defines to stand in for the class `name`.
pub(super) fn entry(name: &str) -> String {
    let (template, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
    let arguments = arguments.replace(['_', '<'], "___").replace('>', "").replace([',', ' '], "_");
    format!("__runCodelet_{template}{arguments}").replace("::", "__")
}
