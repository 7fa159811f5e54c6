//! Reads the debug information in LLVM's text: lines such as `!7 = !DIBasicType(name: "int", size: 32)`.

use std::collections::BTreeMap;

use crate::compile::split_list;

pub(super) struct Metadata<'a>(BTreeMap<u32, &'a str>);

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    metadata: &'a Metadata<'a>,
    text: &'a str,
}

impl<'a> Metadata<'a> {
    pub(super) fn new(ir: &'a str) -> Self {
        let definition = |line: &'a str| {
            let (number, text) = line.strip_prefix('!')?.split_once(" = ")?;
            Some((number.parse().ok()?, text.trim_start_matches("distinct ")))
        };
        Self(ir.lines().filter_map(definition).collect())
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.0.values().map(|&text| Node { metadata: self, text })
    }
}

impl<'a> Node<'a> {
    /// Whether it is a node of this kind, such as `DINamespace`.
    pub(super) fn is(self, kind: &str) -> bool {
        self.text[1..].starts_with(kind)
    }

    pub(super) fn tag(self) -> &'a str {
        self.get("tag").and_then(|tag| tag.strip_prefix("DW_TAG_")).unwrap_or_default()
    }

    pub(super) fn name(self) -> &'a str {
        self.get("name").unwrap_or_default()
    }

    /// The value of a key, without quotes.
    pub(super) fn get(self, key: &str) -> Option<&'a str> {
        let fields = self.text.split_once('(')?.1.strip_suffix(')')?;
        split_list(fields)
            .find_map(|field| field.strip_prefix(key)?.strip_prefix(": "))
            .map(|text| text.trim_matches('"'))
    }

    /// A number, which may follow its type as in `i32 7`.
    pub(super) fn number(self, key: &str) -> Option<i128> {
        match self.get(key)?.rsplit(' ').next()? {
            "true" => Some(1),
            "false" => Some(0),
            digits => digits.parse().ok(),
        }
    }

    /// A size or an offset. Zero is not written out.
    pub(super) fn bytes(self, key: &str) -> u32 {
        (self.number(key).unwrap_or(0) / 8) as u32
    }

    pub(super) fn has_flag(self, flag: &str) -> bool {
        self.get("flags").is_some_and(|flags| flags.contains(flag))
    }

    pub(super) fn link(self, key: &str) -> Option<Self> {
        self.follow(self.get(key)?)
    }

    /// The members of the list to which `key` links.
    pub(super) fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items = self.link(key).and_then(|list| list.text.strip_prefix("!{")?.strip_suffix('}'));
        items.unwrap_or_default().split(", ").filter_map(move |reference| self.follow(reference))
    }

    /// The type without its aliases and qualifiers.
    pub(super) fn plain(self) -> Self {
        match (self.tag(), self.link("baseType")) {
            ("typedef" | "const_type" | "volatile_type", Some(base)) => base.plain(),
            _ => self,
        }
    }

    /// The classes from which it derives directly, each with its offset.
    pub(super) fn bases(self) -> impl Iterator<Item = (Self, u32)> {
        let inherited = self.list("elements").filter(|element| element.tag() == "inheritance");
        inherited.filter_map(|element| Some((element.link("baseType")?.plain(), element.bytes("offset"))))
    }

    /// The first of itself and its bases that is the class or template `name` of `namespace`.
    pub(super) fn ancestor(self, namespace: &str, name: &str) -> Option<Self> {
        let is_it = self.name().split('<').next() == Some(name)
            && self.link("scope").is_some_and(|scope| scope.name() == namespace);
        if is_it { Some(self) } else { self.bases().find_map(|(base, _)| base.ancestor(namespace, name)) }
    }

    fn follow(self, reference: &str) -> Option<Self> {
        Some(Self { text: self.metadata.0.get(&reference.strip_prefix('!')?.parse().ok()?)?, ..self })
    }
}
