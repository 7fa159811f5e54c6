//! One row of the instruction table, and the builder that the table is written with.

use ipujit_ir::{AuxOp, MainOp, Mode};

use super::encoding::Encoding;
use super::field::Field;
use super::{Availability, Instruction, Kind};

/// The half of a bundle in which an instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Integers, memory and control flow.
    Main,
    /// Floating point.
    Aux,
}

/// Decides where an instruction may stand. Only plain ones can be in the body of a `rpt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Computes, loads or stores.
    Plain,
    /// Changes the flow.
    Control,
    /// Acts on the machine itself.
    System,
}

/// How we know what an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evidence {
    /// Graphcore states it.
    Documented,
    /// It follows from how working code uses the instruction.
    Derived,
    /// Part of the ordinary result is our choice.
    Guessed,
}

type Lowering<Op> = Box<dyn Fn(&Instruction) -> Op + Send + Sync>;

/// What the forms of a row do.
pub(super) enum Meaning {
    Main(Lowering<MainOp>),
    Aux(Lowering<AuxOp>),
    /// It assembles, and faults when reached.
    Unsupported(Lane),
    /// Another instruction, with this one's operands given by name and `-` to negate one.
    Alias(String),
    /// `setzi`, then `or` if the constant needs it.
    LoadConstant,
}

/// The forms of a mnemonic that share one meaning.
pub(super) struct Row {
    pub(super) mnemonic: String,
    /// One line of Markdown, in terms of the operands' names.
    pub(super) summary: String,
    pub(super) meaning: Meaning,
    /// The operands of each form, with its encodings. An alias has none.
    pub(super) forms: Vec<(Vec<Kind>, Vec<Encoding>)>,
    /// Whether the disassembler may print this alias.
    pub(super) is_printed: bool,
    pub(super) availability: Availability,
    pub(super) class: Class,
    pub(super) can_bundle: bool,
    pub(super) evidence: Evidence,
}

/// The rows of one family. A new row is a documented, plain instruction of every mode and architecture,
/// except that only workers have auxiliary registers.
#[derive(Default)]
pub(super) struct Rows(pub(super) Vec<Row>);

impl Rows {
    pub(super) fn main(
        &mut self,
        mnemonic: impl Into<String>,
        summary: impl Into<String>,
        lower: impl Fn(&Instruction) -> MainOp + Send + Sync + 'static,
    ) -> &mut Row {
        self.add(mnemonic, summary, Meaning::Main(Box::new(lower)))
    }

    pub(super) fn aux(
        &mut self,
        mnemonic: impl Into<String>,
        summary: impl Into<String>,
        lower: impl Fn(&Instruction) -> AuxOp + Send + Sync + 'static,
    ) -> &mut Row {
        self.add(mnemonic, summary, Meaning::Aux(Box::new(lower)))
    }

    pub(super) fn alias(&mut self, mnemonic: impl Into<String>, expansion: impl Into<String>) -> &mut Row {
        let expansion = expansion.into();
        self.add(mnemonic, format!("`{expansion}`"), Meaning::Alias(expansion))
    }

    pub(super) fn add(
        &mut self,
        mnemonic: impl Into<String>,
        summary: impl Into<String>,
        meaning: Meaning,
    ) -> &mut Row {
        self.0.push_mut(Row {
            mnemonic: mnemonic.into(),
            summary: summary.into(),
            meaning,
            forms: Vec::new(),
            is_printed: false,
            availability: Availability::default(),
            class: Class::Plain,
            can_bundle: true,
            evidence: Evidence::Documented,
        })
    }
}

impl Row {
    /// Adds a form. Its word has each operand in the field at the same position, and `opcode` in all other bits.
    pub(super) fn form<const N: usize>(&mut self, operands: [Kind; N], opcode: u32, fields: [Field; N]) -> &mut Self {
        self.spelling(operands).or(opcode, fields)
    }

    /// Gives the latest form another encoding, for values that the first cannot hold.
    pub(super) fn or<const N: usize>(&mut self, opcode: u32, fields: [Field; N]) -> &mut Self {
        let (_, encodings) = self.forms.last_mut().expect("a form comes before its second encoding");
        encodings.push(Encoding { opcode, fields: fields.into() });
        self
    }

    /// Adds a form to an alias.
    pub(super) fn spelling(&mut self, operands: impl Into<Vec<Kind>>) -> &mut Self {
        self.forms.push((operands.into(), Vec::new()));
        self
    }

    pub(super) fn printed(&mut self, is_printed: bool) -> &mut Self {
        self.is_printed = is_printed;
        self
    }

    pub(super) fn only(&mut self, mode: Mode) -> &mut Self {
        self.availability.only = Some(mode);
        self
    }

    pub(super) fn needs_ipu21(&mut self, needs: bool) -> &mut Self {
        self.availability.needs_ipu21 = needs;
        self
    }

    pub(super) fn class(&mut self, class: Class) -> &mut Self {
        self.class = class;
        self
    }

    /// It cannot be part of a bundle.
    pub(super) fn solo(&mut self) -> &mut Self {
        self.can_bundle = false;
        self
    }

    pub(super) fn evidence(&mut self, evidence: Evidence) -> &mut Self {
        self.evidence = evidence;
        self
    }
}
