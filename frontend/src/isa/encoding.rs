//! Instructions as 32-bit words: the encoder and the decoder, which both read the table.

use std::sync::LazyLock;

use ipujit_ir::{Arch, Mode};

use super::field::Field;
use super::form::{Fill, Form};
use super::{Immediate, Instruction, Kind, Lane, rules};

/// Set in both words of a bundle.
pub(crate) const IN_BUNDLE: u32 = 1 << 31;
/// A word that is no instruction. It stands for one whose operands no field can hold.
const INVALID: u32 = 0;

/// One pattern of bits for a form: a field for each operand, and fixed bits everywhere else.
#[derive(Debug)]
pub(super) struct Encoding {
    pub(super) opcode: u32,
    pub(super) fields: Vec<Field>,
}

impl Encoding {
    pub(super) fn fixed_bits(&self) -> u32 {
        self.fields.iter().fold(!IN_BUNDLE, |fixed, field| fixed & !field.mask())
    }

    fn pack(&self, instruction: &Instruction) -> Option<u32> {
        let mut operands = instruction.operands().zip(&self.fields);
        operands.try_fold(self.opcode, |word, ((kind, value), field)| {
            let is_mask = kind == Kind::Imm(Immediate::LowOrHigh12);
            Some(word | field.pack(if is_mask { (value as u32).into() } else { value })?)
        })
    }
}

/// An encoding, with its fixed bits and its form.
type Candidate = (u32, &'static Encoding, &'static Form);

/// Every encoding, by the seven bits below [`IN_BUNDLE`].
static BY_TOP_BITS: LazyLock<Vec<Vec<Candidate>>> = LazyLock::new(|| {
    let mut index = vec![Vec::new(); 128];
    for form in Form::all() {
        for encoding in form.encodings {
            index[encoding.opcode as usize >> 24].push((encoding.fixed_bits(), encoding, form));
        }
    }
    index
});

/// What stands at one address of machine code.
pub(crate) enum Decoded {
    Solo(Instruction),
    Bundle(Instruction, Instruction),
    Unknown,
}

impl Decoded {
    /// Reads `word`, and `next` too if they are the halves of a bundle.
    pub(crate) fn new(word: u32, next: Option<u32>, arch: Arch, mode: Mode) -> Self {
        let Some(first) = Instruction::decode(word, arch, mode) else { return Self::Unknown };
        if word & IN_BUNDLE == 0 {
            return Self::Solo(first);
        }
        let second = next.filter(|next| next & IN_BUNDLE != 0).and_then(|next| Instruction::decode(next, arch, mode));
        match second {
            Some(second) if (first.form.lane(), second.form.lane()) == (Lane::Main, Lane::Aux) => {
                Self::Bundle(first, second)
            }
            _ => Self::Unknown,
        }
    }

    pub(crate) fn words(&self) -> usize {
        if matches!(self, Self::Bundle(..)) { 2 } else { 1 }
    }
}

impl Instruction {
    /// Its word, outside a bundle.
    pub(crate) fn encode(&self) -> u32 {
        let real = self.expanded();
        // `adds` and its kin name the signed one of two encodings by their range.
        let is_named = |encoding: &&Encoding| {
            let has_range =
                |immediate: Immediate| encoding.fields.iter().any(|field| field.range() == immediate.range());
            self.operands().any(|(kind, _)| matches!(kind, Kind::Imm(immediate) if has_range(immediate)))
        };
        let mut encodings = real.form.encodings.iter().filter(is_named).chain(real.form.encodings);
        encodings.find_map(|encoding| encoding.pack(&real)).unwrap_or(INVALID)
    }

    /// The field that holds its `nth` expression, unless an alias changes that value.
    pub(crate) fn field_of_expression(&self, nth: usize) -> Option<Field> {
        let (written, _) =
            self.operands().enumerate().filter(|(_, (kind, _))| matches!(kind, Kind::Imm(_))).nth(nth)?;
        let index = match &self.form.expansion {
            Some(expansion) => expansion.fills.iter().position(|&fill| fill == Fill::Operand(written))?,
            None => written,
        };
        let (word, real) = (self.encode(), self.expanded());
        let encoding = real.form.encodings.iter().find(|encoding| word & encoding.fixed_bits() == encoding.opcode)?;
        Some(encoding.fields[index])
    }

    /// The instruction of `arch` in `word`, whether or not it is half of a bundle. `mode` only names its CSRs.
    pub(crate) fn decode(word: u32, arch: Arch, mode: Mode) -> Option<Self> {
        let candidates = &BY_TOP_BITS[(word & !IN_BUNDLE) as usize >> 24];
        let &(_, encoding, form) = candidates.iter().find(|(fixed, encoding, _)| word & fixed == encoding.opcode)?;
        let instruction = Self::new(form, encoding.fields.iter().map(|field| field.unpack(word)).collect(), mode);
        let is_valid = form.availability().on(arch) && rules::has_valid_operands(&instruction);
        is_valid.then(|| instruction.with_usual_spelling(word & !IN_BUNDLE))
    }

    /// The alias by which it is best known, or the one that gives `word` where its plain spelling would not.
    fn with_usual_spelling(self, word: u32) -> Self {
        static ALIASES: LazyLock<Vec<&Form>> =
            LazyLock::new(|| Form::all().iter().filter(|form| form.row.is_printed).collect());
        let is_exact = self.encode() == word;
        let is_wanted = |alias: &Self| alias.encode() == word && (!is_exact || !alias.has_expression());
        ALIASES.iter().filter_map(|alias| self.contracted(alias)).find(is_wanted).unwrap_or(self)
    }
}
