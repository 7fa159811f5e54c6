//! A unit before it has addresses: what the assembler, or the reader of ELF, hands to the linker.

use ipujit_ir::class::Class;
use ipujit_ir::{OriginId, printable};

use crate::files::Files;
use crate::section::Section;

#[derive(Default)]
pub(crate) struct Object {
    pub(crate) files: Files,
    pub(crate) sections: Vec<Section>,
    /// The values that instructions and data refer to by index.
    pub(crate) operands: Vec<Address>,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) externals: Vec<External>,
    /// If there are externals, the unit's own symbols and macros, of which they may be misspellings.
    pub(crate) known_names: Vec<String>,
    pub(crate) classes: Vec<Class>,
}

impl Object {
    /// The symbols that other units can use.
    pub(crate) fn globals(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|definition| definition.binding != Binding::Local)
    }

    /// Names are printed in many places, so their control characters are escaped once, here.
    pub(crate) fn with_printable_names(mut self) -> Self {
        let sections = self.sections.iter_mut().map(|section| &mut section.name);
        let definitions = self.definitions.iter_mut().map(|definition| &mut definition.name);
        let names = sections.chain(definitions).chain(self.externals.iter_mut().map(|external| &mut external.name));
        names.filter(|name| name.contains(char::is_control)).for_each(|name| *name = printable(name));
        self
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
