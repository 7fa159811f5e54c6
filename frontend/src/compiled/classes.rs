//! The vertices that a `.gp` file describes: their names, and the name, type and offset of each field.

use std::collections::HashMap;

use ipujit_ir::class::{Base, Class, Direction, Edge, Encoding, Holds, Member, Reference, Scalar};
use ipujit_ir::{Csr, MainOp, Mode};

use super::node::Node;
use super::{Input, Problem};
use crate::isa::{Instruction, Op};
use crate::object::{self, Object};
use crate::section::word_at;

/// How far into an entry a `MultiVertex` has asked which worker it is.
const PROLOGUE_WORDS: usize = 8;

/// The table of types, in which a vector or an edge names its element by index.
struct Types<'m> {
    all: Vec<Node<'m>>,
    /// Whether the file is older than FP8, which renumbered the floats.
    is_early: bool,
}

/// The vertices of a file, and the names of those that seem to have been misread.
#[derive(Default)]
pub(super) struct Vertices {
    pub(super) classes: Vec<Class>,
    pub(super) doubtful: Vec<String>,
}

/// `objects` hold the code, which must bear out each vertex's kind.
pub(super) fn read(
    description: Node,
    is_early: bool,
    objects: &[Object],
    input: &mut Input,
) -> Result<Vertices, Problem> {
    let (tables, budget) = (description.child(0)?, &mut input.budget);
    let (types, names) = (Types { all: tables.children(2, budget)?, is_early }, tables.texts(3, budget)?);
    let (described, compiled) = (tables.children(1, budget)?, description.children(1, budget)?);
    if described.len() != compiled.len() {
        return Err(Problem::damaged("its vertices and their entries do not pair up"));
    }
    let (mut classes, mut found) = (Vec::new(), Vertices::default());
    for (vertex, code) in described.into_iter().zip(compiled) {
        let base =
            [Some(Base::Worker), Some(Base::Supervisor), None, Some(Base::Multi)].get(usize::from(vertex.half(0)));
        let (name, entry, bytes) = (vertex.text(0, budget)?, code.text(0, budget)?, vertex.child(1)?.word(0));
        let base = base.copied().flatten();
        found.doubtful.extend(base.is_none().then(|| name.clone()));
        let class = |base| Class { name, entry, base, external: true, bytes, members: vec![], constraints: vec![] };
        classes.push(base.map(class));
    }
    for field in tables.children(0, budget)? {
        let unknown = || Problem::damaged("a field has no vertex or no name");
        let (name, place) = (names.get(field.word(4) as usize).ok_or_else(unknown)?, field.child(0)?);
        budget.spend(name.len())?;
        let Some(class) = classes.get_mut(field.word(0) as usize).ok_or_else(unknown)? else { continue };
        let holds =
            types.holds(place.word(0)).unwrap_or_else(|| Holds::Opaque("a type that is not known".to_owned(), 0));
        class.members.push(Member { name: name.clone(), offset: place.word(4), holds });
    }
    let entries =
        objects.iter().flat_map(|object| object.globals().map(move |global| (&global.name, (object, global.address))));
    let entries: HashMap<_, _> = entries.collect();
    for mut class in classes.into_iter().flatten() {
        let shown = entries.get(&class.entry).and_then(|&(object, address)| evident_base(object, address));
        class.members.sort_by_key(|member| member.offset);
        let fits = class.members.last().is_none_or(|member| member.offset < class.bytes);
        if fits && shown.is_none_or(|shown| shown == class.base) {
            found.classes.push(class);
        } else {
            found.doubtful.push(class.name);
        }
    }
    Ok(found)
}

/// The kind of vertex whose code starts at `address`, if its first instructions show it.
fn evident_base(object: &Object, address: object::Address) -> Option<Base> {
    let Some(object::Base::Section(section)) = address.base else { return None };
    let (section, start) = (&object.sections[section as usize], u32::try_from(address.offset).ok()?);
    word_at(&section.bytes, start)?;
    if section.mark_at(start).mode == Mode::Supervisor {
        return Some(Base::Supervisor);
    }
    let words = (start..).step_by(4).take(PROLOGUE_WORDS).map_while(|offset| word_at(&section.bytes, offset));
    let mut instructions = words.filter_map(|word| Instruction::decode(word, Default::default(), Mode::Worker));
    instructions
        .any(|each| matches!(each.lower(), Op::Main(MainOp::GetCsr { csr: Csr::WSR, .. })))
        .then_some(Base::Multi)
}

const SIMPLE: u16 = 0;
const VECTOR: u16 = 2;

impl Types<'_> {
    fn holds(&self, index: u32) -> Option<Holds> {
        if let Some((element, reference)) = self.vector(index) {
            let values = || Some(Holds::Values(self.scalar(element)?, reference));
            return self.edge(element).map(|edge| Holds::Edges(edge, reference)).or_else(values);
        }
        self.scalar(index).map(Holds::Value).or_else(|| self.edge(index).map(Holds::Edge))
    }

    fn scalar(&self, index: u32) -> Option<Scalar> {
        let node = self.all.get(index as usize).filter(|node| node.half(0) == SIMPLE)?;
        Some(match (node.half(2), self.is_early) {
            (1, _) => Scalar::Bool,
            (2 | 4, _) => Scalar::Signed(1),
            (3, _) => Scalar::Unsigned(1),
            (5, _) => Scalar::Unsigned(2),
            (6, _) => Scalar::Signed(2),
            (7 | 9, _) => Scalar::Unsigned(4),
            (8 | 10, _) => Scalar::Signed(4),
            (11, _) => Scalar::Unsigned(8),
            (12, _) => Scalar::Signed(8),
            (13, true) | (15, false) => Scalar::Float(2),
            (14, true) | (16, false) => Scalar::Float(4),
            _ => return None,
        })
    }

    /// The type of a vector's elements, and how it is reached.
    fn vector(&self, index: u32) -> Option<(u32, Reference)> {
        use Encoding::*;
        let node = self.all.get(index as usize).filter(|node| node.half(0) == VECTOR)?;
        let layouts = [Span, ShortSpan, OnePtr, ScaledPtr32, ScaledPtr64, ScaledPtr128];
        let encoding = *layouts.get(usize::from(node.half(14)).checked_sub(1)?)?;
        let align = Some(node.word(8)).filter(|align| align.is_power_of_two())?;
        Some((node.word(4), Reference { encoding, align, interleaved: node.half(12) & 1 != 0 }))
    }

    fn edge(&self, index: u32) -> Option<Edge> {
        let node = self.all.get(index as usize)?;
        let direction = match node.half(0) {
            1 => Direction::Input,
            3 => Direction::Output,
            4 => Direction::InOut,
            _ => return None,
        };
        let (element, reference) = self.vector(node.word(4)).unzip();
        let element = self.scalar(element.unwrap_or(node.word(4)))?;
        let single = Reference { encoding: Encoding::Single, align: element.bytes(), interleaved: false };
        Some(Edge { direction, element, reference: reference.unwrap_or(single) })
    }
}
