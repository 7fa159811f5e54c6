//! The C++ class of a vertex: what its state holds, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A vertex class, as a C++ source or a compiled codelet describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Class {
    /// Its qualified name, such as `ns::Scale<float>`.
    pub name: String,
    /// The symbol of its assembly or machine code.
    pub entry: String,
    /// How it is started.
    pub base: Base,
    /// Whether the code at `entry` runs, and not the C++.
    pub external: bool,
    /// The size of its state.
    pub bytes: u32,
    /// Its fields, by offset.
    pub members: Vec<Member>,
    /// The text of each `poplar::constraint`.
    pub constraints: Vec<String>,
}

/// The Poplar class from which a vertex derives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    /// `Vertex`.
    Worker,
    /// `MultiVertex`.
    Multi,
    /// `SupervisorVertex`.
    Supervisor,
}

/// A field of a vertex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its place in the state.
    pub offset: u32,
    /// What it holds.
    pub holds: Holds,
}

/// The type of a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Holds {
    /// A number in the state itself.
    Value(Scalar),
    /// This many numbers in the state itself.
    Array(Scalar, u32),
    /// `Vector<T>`: a reference to numbers that the vertex owns.
    Values(Scalar, Reference),
    /// `Input<T>` or `Input<Vector<T>>`.
    Edge(Edge),
    /// `Vector<Input<…>>`: a reference to a table of edges.
    Edges(Edge, Reference),
    /// `Input<VectorList<T>>`. The edge's encoding is one of those for lists.
    List(Edge),
    /// Something of this name and size that no job can set. It starts as zeros. A size of 0 is not known.
    Opaque(String, u32),
}

/// A reference to a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edge {
    /// What the vertex does with it.
    pub direction: Direction,
    /// The type of its elements.
    pub element: Scalar,
    /// How it is encoded, and what it asks of the tensor.
    pub reference: Reference,
}

/// Whether a vertex reads an edge or writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are Poplar's names")]
pub enum Direction {
    Input,
    Output,
    InOut,
}

/// How a field points to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reference {
    /// Its bits.
    pub encoding: Encoding,
    /// The alignment of what it points to.
    pub align: u32,
    /// Whether that must lie in the interleaved region.
    pub interleaved: bool,
}

/// Poplar's vector layouts, and the plain pointer of an edge to one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are Poplar's names")]
pub enum Encoding {
    Single,
    Span,
    ShortSpan,
    OnePtr,
    ScaledPtr32,
    ScaledPtr64,
    ScaledPtr128,
    DeltaN,
    DeltaNElements,
}

/// The type of a number or an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    /// `bool`.
    Bool,
    /// A signed integer of this many bytes.
    Signed(u32),
    /// An unsigned integer of this many bytes.
    Unsigned(u32),
    /// `quarter`, `half`, `float` or `double`, by its size.
    Float(u32),
    /// Anything else of this many bytes.
    Bytes(u32),
}

impl Class {
    /// Whether `name` is its name, give or take spaces.
    pub fn is_called(&self, name: &str) -> bool {
        let letters = |text| str::split_whitespace(text).flat_map(str::chars);
        letters(&self.name).eq(letters(name))
    }
}

impl Scalar {
    /// Its size.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes) | Self::Bytes(bytes) => bytes,
        }
    }
}

impl Holds {
    /// The edge that it is, or that each of its rows is.
    pub fn edge(&self) -> Option<&Edge> {
        match self {
            Self::Edge(edge) | Self::Edges(edge, _) | Self::List(edge) => Some(edge),
            _ => None,
        }
    }
}

impl Edge {
    /// Whether the vertex may change its tensor.
    pub fn is_written(&self) -> bool {
        self.direction != Direction::Input
    }
}

impl Reference {
    /// The alignment that it declares, or that its encoding needs if that is more.
    pub fn least_align(self) -> u32 {
        self.align.max(match self.encoding {
            Encoding::ScaledPtr32 => 4,
            Encoding::ScaledPtr64 => 8,
            Encoding::ScaledPtr128 => 16,
            _ => 1,
        })
    }

    /// The template arguments that follow the element. Those with their usual values are left out.
    fn arguments(self, natural_align: u32) -> String {
        let layout = match self.encoding {
            Encoding::Single => "",
            Encoding::Span => ", SPAN",
            Encoding::ShortSpan => ", SHORT_SPAN",
            Encoding::OnePtr => ", ONE_PTR",
            Encoding::ScaledPtr32 => ", SCALED_PTR32",
            Encoding::ScaledPtr64 => ", SCALED_PTR64",
            Encoding::ScaledPtr128 => ", SCALED_PTR128",
            Encoding::DeltaN => ", DELTAN",
            Encoding::DeltaNElements => ", DELTANELEMENTS",
        };
        match self {
            Self { interleaved: true, align, .. } => format!("{layout}, {align}, true"),
            Self { align, .. } if align > natural_align => format!("{layout}, {align}"),
            Self { encoding: Encoding::Span, .. } => String::new(),
            _ => layout.to_owned(),
        }
    }
}

impl Encoding {
    /// Whether it holds the number of elements.
    pub fn has_count(self) -> bool {
        matches!(self, Self::Span | Self::ShortSpan | Self::DeltaN | Self::DeltaNElements)
    }
}

/// As C++ would write it.
impl fmt::Display for Holds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(kind) => kind.fmt(f),
            Self::Array(kind, count) => write!(f, "{kind}[{count}]"),
            Self::Values(kind, reference) => write!(f, "Vector<{kind}{}>", reference.arguments(kind.bytes())),
            Self::Edge(edge) | Self::List(edge) => edge.fmt(f),
            Self::Edges(edge, reference) => write!(f, "Vector<{edge}{}>", reference.arguments(4)),
            Self::Opaque(name, _) => name.fmt(f),
        }
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { direction, element, reference } = self;
        let arguments = reference.arguments(element.bytes());
        match reference.encoding {
            Encoding::Single => write!(f, "{direction:?}<{element}{arguments}>"),
            Encoding::DeltaN | Encoding::DeltaNElements => write!(f, "{direction:?}<VectorList<{element}{arguments}>>"),
            _ => write!(f, "{direction:?}<Vector<{element}{arguments}>>"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(bytes) => write!(f, "int{}_t", 8 * bytes),
            Self::Unsigned(bytes) => write!(f, "uint{}_t", 8 * bytes),
            Self::Float(1) => f.write_str("quarter"),
            Self::Float(2) => f.write_str("half"),
            Self::Float(4) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Bytes(bytes) => write!(f, "char[{bytes}]"),
        }
    }
}
