//! An assembled unit, before it has addresses: what the assembler hands to the linker.

use ipujit_ir::{Mode, OriginId};

use crate::files::Files;
use crate::{Diagnostic, isa};

pub(crate) struct Object {
    pub(crate) files: Files,
    pub(crate) sections: Vec<Section>,
    /// The values that instructions and data refer to by index.
    pub(crate) operands: Vec<Address>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) externals: Vec<External>,
    /// If there are externals, the unit's own symbols and macros, of which they may be misspellings.
    pub(crate) known_names: Vec<String>,
}

impl Object {
    /// The symbols that other units can use.
    pub(crate) fn globals(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|definition| definition.binding != Binding::Local)
    }
}

/// `offset` bytes past `base`, or a plain number if there is no base.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub(crate) base: Option<Base>,
    pub(crate) offset: i64,
}

/// Something whose address only the linker knows, by its index in the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Section(u32),
    External(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Local,
    Global,
    /// Global, but giving way to another definition.
    Weak,
}

/// A label or global symbol of the unit.
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) address: Address,
    pub(crate) binding: Binding,
    pub(crate) origin: OriginId,
    pub(crate) stack: Option<Stack>,
}

/// A declared need for bytes of stack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    pub(crate) bytes: u32,
    pub(crate) includes_callees: bool,
}

/// A symbol that the unit uses and does not define.
pub(crate) struct External {
    pub(crate) name: String,
    /// How the unit declares it, if it does.
    pub(crate) binding: Option<Binding>,
    /// Its first use.
    pub(crate) origin: OriginId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SectionKind {
    Code,
    Data,
    /// Neither its name nor its flags say. It is data unless an instruction makes it code.
    Unspecified,
    /// Not loaded, as debugging information is not.
    Discarded,
}

pub(crate) struct Section {
    pub(crate) name: String,
    pub(crate) kind: SectionKind,
    pub(crate) alignment: u32,
    pub(crate) size: u32,
    pub(crate) code: Vec<Item>,
    pub(crate) data: Vec<Run>,
    /// The last statement that added a label or bytes, and its mode. A section without one is left out.
    pub(crate) last: Option<(OriginId, Mode)>,
}

/// A lone instruction or a bundle.
pub(crate) struct Item {
    pub(crate) offset: u32,
    pub(crate) mode: Mode,
    pub(crate) first: Written,
    /// The auxiliary half of a bundle.
    pub(crate) second: Option<Written>,
    pub(crate) leniency: Leniency,
}

/// An instruction whose operands have no values yet.
pub(crate) struct Written {
    pub(crate) statement: isa::Statement,
    /// Indices into [`Object::operands`].
    pub(crate) operands: Vec<u32>,
    pub(crate) origin: OriginId,
}

/// The rules that directives have lifted. What breaks them assembles, and may fault when it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Leniency {
    pub(crate) repeats: bool,
    pub(crate) bundles: bool,
}

/// Consecutive bytes of data.
pub(crate) struct Run {
    pub(crate) offset: u32,
    pub(crate) bytes: Vec<u8>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) origin: OriginId,
    pub(crate) mode: Mode,
}

/// A field of a run that the linker fills in.
pub(crate) struct Patch {
    pub(crate) at: usize,
    pub(crate) width: usize,
    pub(crate) operand: u32,
    /// If set, the field counts words from this address.
    pub(crate) words_from: Option<u32>,
    pub(crate) origin: OriginId,
}

/// Writes `value`, which may be signed or unsigned, into `field`.
pub(crate) fn store(field: &mut [u8], value: i64) -> Result<(), Diagnostic> {
    let bits = 8 * field.len();
    if !(-(1 << (bits - 1))..1 << bits).contains(&i128::from(value)) {
        return Err(Diagnostic::error(format!("{value} does not fit in {bits} bits")));
    }
    field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
    Ok(())
}
