//! The vertex classes of a program.

use std::fmt;

use ipujit_ir::class::{Base, Class};
use serde::Serialize;

use crate::{Error, Program, Result, VertexKind};

/// The most classes that an error lists.
const LISTED_CLASSES: usize = 8;

/// A vertex that can be [called by name](crate::Vertex::named). It prints as a table of its fields.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct VertexClass {
    /// Its qualified name, such as `demo::Scale<float>`.
    pub name: String,
    /// How it is started.
    #[serde(serialize_with = "word")]
    pub kind: VertexKind,
    /// The symbol that its assembly has, or would have.
    pub entry: String,
    /// Whether the program has code at that symbol.
    pub has_assembly: bool,
    /// Whether that code runs, and not the C++. A class says so with `isExternalCodelet`.
    pub is_external: bool,
    /// The size of its state.
    pub bytes: u32,
    /// Its fields, by offset.
    pub fields: Vec<ClassField>,
    /// The text of each `poplar::constraint`.
    pub constraints: Vec<String>,
}

/// A field of a [`VertexClass`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassField {
    /// Its name.
    pub name: String,
    /// Its place in the state.
    pub offset: u32,
    /// Its type, with the vector layout that it resolves to.
    #[serde(rename = "type")]
    pub type_name: String,
}

fn word<S: serde::Serializer>(kind: &VertexKind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind.name())
}

pub(crate) fn kind_of(class: &Class) -> VertexKind {
    match class.base {
        Base::Worker => VertexKind::Worker,
        Base::Multi => VertexKind::Multi,
        Base::Supervisor => VertexKind::Supervisor,
    }
}

impl Program {
    /// The vertices that its C++ sources and `.gp` files describe.
    pub fn vertices(&self) -> Vec<VertexClass> {
        let describe = |class: &Class| VertexClass {
            name: class.name.clone(),
            kind: kind_of(class),
            entry: class.entry.clone(),
            has_assembly: self.entries().any(|entry| entry == class.entry),
            is_external: class.external,
            bytes: class.bytes,
            fields: Vec::from_iter(class.members.iter().map(|member| ClassField {
                name: member.name.clone(),
                offset: member.offset,
                type_name: member.holds.to_string(),
            })),
            constraints: class.constraints.clone(),
        };
        self.classes.iter().map(describe).collect()
    }

    /// The class that `name` spells, with its index.
    pub(crate) fn class(&self, name: &str) -> Result<(usize, &Class)> {
        let find = |name: &str| self.classes.iter().enumerate().find(|(_, class)| class.is_called(name));
        find(name)
            .or_else(|| {
                let entry = &self.cpp.resolve(name)?.entry;
                self.classes.iter().enumerate().find(|(_, class)| class.entry == *entry)
            })
            .ok_or_else(|| {
                let names = || self.classes.iter().map(|class| class.name.as_str());
                let error = Error::unknown("vertex", name, names());
                match names().count() {
                    0 => error
                        .note("no C++ source or `.gp` file of the program describes a vertex")
                        .help("a template needs an explicit instantiation, and assembly alone is called with `entry`"),
                    1..=LISTED_CLASSES => {
                        error.note(format!("the vertices are: {}", names().collect::<Vec<_>>().join(", ")))
                    }
                    _ => error.note("`ipujit vertices` shows the vertices of a source"),
                }
            })
    }
}

impl fmt::Display for VertexClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = match (self.is_external, self.has_assembly) {
            (true, true) => "runs its assembly",
            (true, false) => "needs assembly that is not among these sources",
            (false, true) => "runs its C++, and has assembly",
            (false, false) => "runs its C++",
        };
        writeln!(f, "{}: {}, {} bytes, {runs}", self.name, self.kind, self.bytes)?;
        if self.is_external || self.has_assembly {
            writeln!(f, "  entry {}", self.entry)?;
        }
        let width = self.fields.iter().map(|field| field.name.len()).max().unwrap_or(0);
        for ClassField { name, offset, type_name } in &self.fields {
            writeln!(f, "  {offset:>5}  {name:width$}  {type_name}")?;
        }
        self.constraints.iter().try_for_each(|constraint| writeln!(f, "  constraint {constraint}"))
    }
}
