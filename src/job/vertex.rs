//! Vertices, and the fields of their state.

use super::Tiles;
use crate::error::Site;
use crate::named::named_enum;
use crate::{Argument, DType, Element};

named_enum! {
    /// How a vertex is started. Poplar takes this from the vertex's C++ base class.
    VertexKind as "kind of vertex" {
        /// One worker, with the state at `$mvertex_base`.
        Worker = "worker",
        /// All six workers, with the same state.
        Multi = "multi",
        /// A call in the supervisor, with the address of the state in `$m0`.
        Supervisor = "supervisor",
    }
}

/// One launch of an entry point, with its state.
#[derive(Clone, Debug)]
pub struct Vertex {
    pub(crate) kind: VertexKind,
    /// A symbol, or the name of a class if there are `fields`.
    pub(crate) entry: String,
    pub(crate) fields: Option<Vec<(String, Argument)>>,
    pub(crate) state: Vec<Field>,
    pub(crate) registers: Vec<(String, Field)>,
    pub(crate) tiles: Option<Tiles>,
    pub(crate) site: Site,
}

impl Vertex {
    /// A launch of the global code symbol `entry`, whose state is laid out like a C struct.
    pub fn new(kind: VertexKind, entry: impl Into<String>, state: impl IntoIterator<Item = Field>) -> Self {
        Self {
            kind,
            entry: entry.into(),
            fields: None,
            state: state.into_iter().collect(),
            registers: vec![],
            tiles: None,
            site: Site::default(),
        }
    }

    /// A launch of the C++ class `name`, such as `demo::Scale<float>`. Its kind and layout, and what it asks of its
    /// tensors, come from the class. Its assembly runs if the class sets `isExternalCodelet`, and otherwise its C++.
    pub fn named(name: impl Into<String>) -> Self {
        Self { fields: Some(vec![]), ..Self::worker(name, []) }
    }

    /// Gives a field of a [named](Vertex::named) vertex its value. Every field needs one.
    #[must_use]
    pub fn field(mut self, name: impl Into<String>, value: impl Into<Argument>) -> Self {
        self.fields.get_or_insert_default().push((name.into(), value.into()));
        self
    }

    /// A [`VertexKind::Worker`] vertex.
    pub fn worker(entry: impl Into<String>, state: impl IntoIterator<Item = Field>) -> Self {
        Self::new(VertexKind::Worker, entry, state)
    }

    /// A [`VertexKind::Multi`] vertex.
    pub fn multi(entry: impl Into<String>, state: impl IntoIterator<Item = Field>) -> Self {
        Self::new(VertexKind::Multi, entry, state)
    }

    /// A [`VertexKind::Supervisor`] vertex.
    pub fn supervisor(entry: impl Into<String>, state: impl IntoIterator<Item = Field>) -> Self {
        Self::new(VertexKind::Supervisor, entry, state)
    }

    /// Sets a register, such as `m2` or `a0`, before the entry starts: for a routine that takes arguments there.
    /// A field of eight bytes fills the next register too.
    #[must_use]
    pub fn register(mut self, name: impl Into<String>, value: Field) -> Self {
        self.registers.push((name.into(), value));
        self
    }

    /// Runs it on these tiles only.
    #[must_use]
    pub fn on_tiles(self, tiles: impl IntoIterator<Item = usize>) -> Self {
        Self { tiles: Some(Tiles::Listed(tiles.into_iter().collect())), ..self }
    }

    /// Those of its state and of its registers.
    pub(crate) fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.state.iter().chain(self.registers.iter().map(|(_, field)| field))
    }

    /// Changes nothing, since contexts always keep the hardware's order.
    #[must_use]
    pub fn lockstep(self, _lockstep: bool) -> Self {
        self
    }
}

named_enum! {
    /// One of Poplar's encodings of a reference to a vector.
    Pointer as "kind of pointer" {
        /// A 32-bit address: `ONE_PTR`, and `COMPACT_PTR` on Mk2.
        Plain = "ptr",
        /// A 32-bit address, then a 32-bit count.
        Span = "span",
        /// The address in the low 20 bits, and the count above it.
        ShortSpan = "short_span",
        /// 16 bits: the offset from the base of memory, divided by 4.
        Scaled32 = "scaled_ptr32",
        /// 16 bits: the address divided by 8.
        Scaled64 = "scaled_ptr64",
        /// 16 bits: the address divided by 16.
        Scaled128 = "scaled_ptr128",
    }
}

/// Consecutive elements of a tensor, or fields of a struct. A plain name stands for all of them.
#[derive(Clone, Debug)]
pub struct Slice {
    pub(crate) name: String,
    pub(crate) offset: usize,
    pub(crate) count: Option<usize>,
}

impl Slice {
    /// The part of `name` from element `offset` to its end.
    pub fn new(name: impl Into<String>, offset: usize) -> Self {
        Self { name: name.into(), offset, count: None }
    }

    /// Keeps only the first `count` elements.
    #[must_use]
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }
}

impl From<&str> for Slice {
    fn from(name: &str) -> Self {
        Self::new(name, 0)
    }
}

/// One member of a vertex's state or of a struct. Each is aligned as in C.
///
/// ```
/// use ipujit::{Field, Slice};
///
/// let state = [Field::ptr("x"), Field::span(Slice::new("y", 16).count(8)), Field::value(8u16), Field::value(0.5f32)];
/// ```
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) content: Content,
    pub(crate) site: Site,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Value(DType, Vec<u8>),
    Pointer(Pointer, Slice),
    Length { name: String, axis: Option<usize> },
    Symbol(String),
    VectorList { vectors: Vec<Slice>, align: Option<u32> },
}

impl Field {
    /// A number, of the size of its Rust type.
    pub fn value<T: Element>(value: T) -> Self {
        Self::new(Content::Value(T::DTYPE, T::to_bytes(&[value]).to_vec()))
    }

    /// The 32-bit address of `target`.
    pub fn ptr(target: impl Into<Slice>) -> Self {
        Self::pointer(Pointer::Plain, target)
    }

    /// The address of `target`, then its number of elements.
    pub fn span(target: impl Into<Slice>) -> Self {
        Self::pointer(Pointer::Span, target)
    }

    /// A reference to `target` in any of Poplar's encodings.
    pub fn pointer(encoding: Pointer, target: impl Into<Slice>) -> Self {
        Self::new(Content::Pointer(encoding, target.into()))
    }

    /// The number of elements that a tile holds of `tensor`, or its extent along `axis`, in 32 bits.
    pub fn length(tensor: impl Into<String>, axis: Option<usize>) -> Self {
        Self::new(Content::Length { name: tensor.into(), axis })
    }

    /// The 32-bit address of a global symbol, in code or data.
    pub fn symbol(name: impl Into<String>) -> Self {
        Self::new(Content::Symbol(name.into()))
    }

    /// A `VectorList` in the `DELTANELEMENTS` layout. `align` is the alignment that the vertex
    /// declares for the vectors; it defaults to the size of their elements.
    pub fn vector_list(vectors: impl IntoIterator<Item = Slice>, align: Option<u32>) -> Self {
        Self::new(Content::VectorList { vectors: vectors.into_iter().collect(), align })
    }

    fn new(content: Content) -> Self {
        Self { content, site: Site::default() }
    }
}
