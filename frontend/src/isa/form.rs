//! The forms of the table's rows: each a mnemonic with one list of operand kinds.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use ipujit_ir::{Arch, Mode};

use super::encoding::Encoding;
use super::operand::Syntax;
use super::register::{self, File};
use super::row::{Meaning, Row};
use super::{Availability, Class, Kind, Lane, Statement, Target, table};

/// One way to write an instruction. `Display` shows its syntax, as in the instruction reference.
pub struct Form {
    pub(super) row: &'static Row,
    operands: &'static [Kind],
    pub(super) encodings: &'static [Encoding],
    pub(super) expansion: Option<Box<Expansion>>,
}

/// The instruction that an alias stands for.
pub(super) struct Expansion {
    pub(super) form: Form,
    pub(super) fills: Vec<Fill>,
}

/// Where an operand of an expansion comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fill {
    Operand(usize),
    Negated(usize),
    Fixed(i64),
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let expand = |form: Form| match &form.row.meaning {
        Meaning::Alias(text) => Form { expansion: Some(Box::new(Expansion::new(&form, text))), ..form },
        _ => form,
    };
    table::rows().flat_map(unexpanded_forms).map(expand).collect()
});

static BY_MNEMONIC: LazyLock<HashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut index = HashMap::<_, Vec<_>>::new();
    for form in Form::all() {
        index.entry(form.mnemonic()).or_default().push(form);
    }
    index
});

fn unexpanded_forms(row: &'static Row) -> impl Iterator<Item = Form> {
    row.forms.iter().map(move |(operands, encodings)| Form { row, operands, encodings, expansion: None })
}

/// The forms of `mnemonic`, which may be in either case.
pub(super) fn forms_of(mnemonic: &str) -> Option<&'static [&'static Form]> {
    BY_MNEMONIC.get(mnemonic.to_ascii_lowercase().as_str()).map(Vec::as_slice)
}

/// Every mnemonic, some more than once.
pub(crate) fn mnemonics() -> impl Iterator<Item = &'static str> {
    table::rows().map(|row| row.mnemonic.as_str())
}

/// Whether `name`, in either case, is a mnemonic.
pub(crate) fn is_mnemonic(name: &str) -> bool {
    forms_of(name).is_some()
}

impl Form {
    /// Every form of every instruction and alias, on any architecture.
    pub fn all() -> &'static [Self] {
        &FORMS
    }

    /// The form in which the single instruction `text` is written, if it is one.
    pub fn of(text: &str) -> Option<&'static Self> {
        let (mnemonic, operands) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let any =
            Target { arch: Arch::Ipu21, mode: Mode::Worker, allow_other_mode: true, allow_invalid_operands: false };
        Statement::parse(mnemonic, operands, any).ok().map(|statement| statement.form)
    }

    /// The mnemonic, in lower case.
    pub fn mnemonic(&self) -> &'static str {
        &self.row.mnemonic
    }

    /// The role of each operand.
    pub fn operands(&self) -> &'static [Kind] {
        self.operands
    }

    /// Whether it is another spelling of one or two instructions.
    pub(crate) fn is_alias(&self) -> bool {
        matches!(self.row.meaning, Meaning::Alias(_) | Meaning::LoadConstant)
    }

    /// Whether its meaning is known.
    pub fn is_supported(&self) -> bool {
        !matches!(self.real().row.meaning, Meaning::Unsupported(_))
    }

    /// The half of a bundle in which it runs.
    pub fn lane(&self) -> Lane {
        match self.real().row.meaning {
            Meaning::Unsupported(lane) => lane,
            Meaning::Aux(_) => Lane::Aux,
            Meaning::LoadConstant if self.names_aux_register() => Lane::Aux,
            Meaning::Main(_) | Meaning::LoadConstant | Meaning::Alias(_) => Lane::Main,
        }
    }

    pub(crate) fn availability(&self) -> Availability {
        let real = self.real();
        let listed = real.row.availability;
        Availability { only: real.names_aux_register().then_some(Mode::Worker).or(listed.only), ..listed }
    }

    /// Whether code for `mode` on `arch` can use it.
    pub fn exists(&self, arch: Arch, mode: Mode) -> bool {
        self.availability().on(arch) && self.availability().only.is_none_or(|only| only == mode)
    }

    /// Where it may stand.
    pub fn class(&self) -> Class {
        self.real().row.class
    }

    /// Whether it can be half of a bundle.
    pub fn can_bundle(&self) -> bool {
        self.real().row.can_bundle
    }

    /// The name that each operand has in the reference.
    pub(super) fn operand_names(&self) -> Vec<&'static str> {
        self.operands.iter().fold(Vec::new(), |mut taken, kind| {
            let free = kind.names().iter().find(|name| !taken.contains(*name));
            taken.push(*free.expect("no form has more operands of a kind than the kind has names"));
            taken
        })
    }

    pub(super) fn has_syntax(&self, syntax: impl IntoIterator<Item = Syntax>) -> bool {
        self.operands.iter().map(|kind| kind.syntax()).eq(syntax)
    }

    fn real(&self) -> &Self {
        self.expansion.as_ref().map_or(self, |expansion| &expansion.form)
    }

    fn names_aux_register(&self) -> bool {
        self.operands.iter().any(|kind| matches!(kind.syntax(), Syntax::Registers { file: File::Aux, .. }))
    }
}

impl Expansion {
    /// Reads the `text` of an alias. It is part of the table, so a mistake in it is a bug that any test finds.
    fn new(alias: &Form, text: &str) -> Self {
        let (mnemonic, operands) = text.split_once(' ').expect("an expansion has operands");
        let names = alias.operand_names();
        let position = |name: &str| names.iter().position(|known| *known == name);
        let fill = |operand: &str| {
            if let Some(index) = position(operand) {
                (Fill::Operand(index), alias.operands[index].syntax())
            } else if let Some(index) = operand.strip_prefix('-').and_then(position) {
                (Fill::Negated(index), Syntax::Expression)
            } else if let Some(Ok((group, suffix))) = register::parse(operand) {
                (Fill::Fixed(group.first.into()), Syntax::of(group, suffix))
            } else {
                (Fill::Fixed(operand.parse().expect("an operand's name, a register or a number")), Syntax::Expression)
            }
        };
        let (fills, syntax): (Vec<_>, Vec<_>) = operands.split(", ").map(fill).unzip();
        let mut candidates = table::rows().filter(|row| row.mnemonic == mnemonic).flat_map(unexpanded_forms);
        let form = candidates.find(|form| !form.is_alias() && form.has_syntax(syntax.iter().copied()));
        Self { form: form.expect("an alias expands to a real instruction"), fills }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.mnemonic() == other.mnemonic() && self.operands == other.operands
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic())?;
        for (index, (kind, name)) in self.operands.iter().zip(self.operand_names()).enumerate() {
            write!(f, "{}{}", if index == 0 { " " } else { ", " }, kind.placeholder(name))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
