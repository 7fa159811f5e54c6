//! An instruction as written: parsing its operands, choosing its form and checking its values.

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END};

use super::form::{Form, forms_of, mnemonics};
use super::operand::{LOW_20, Syntax};
use super::register::{self, AZERO, Group, Suffix};
use super::row::Meaning;
use super::{Error, Immediate, Instruction, Kind, Lane, Target, rules};

/// An instruction whose expressions have no values yet.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub(super) form: &'static Form,
    operands: Vec<Written>,
    target: Target,
}

#[derive(Clone, Debug)]
enum Written {
    Registers(Group, Suffix),
    Expression(Box<str>),
}

impl Statement {
    /// Parses the comma-separated `operands` of `mnemonic`, which may be in either case.
    pub(crate) fn parse(mnemonic: &str, operands: &str, target: Target) -> Result<Self, Error> {
        let forms = forms_of(mnemonic)
            .ok_or_else(|| Error::new(format!("unknown instruction `{mnemonic}`")).suggest(mnemonic, mnemonics()))?;
        let operands = split(operands).map(Written::parse).collect::<Result<Vec<_>, _>>()?;
        let fits = |form: &Form| form.operands().len() == operands.len() && fitting(form, &operands) == operands.len();
        let form = *forms.iter().find(|form| fits(form)).ok_or_else(|| mismatch(forms, &operands))?;
        // Where other forms would do, the mnemonic alone is not at fault.
        let is_general = forms.iter().all(|other| other.availability() == form.availability());
        target.check(if is_general { &form.row.mnemonic } else { form }, form.availability())?;
        Ok(Self { form, operands, target })
    }

    /// The text of each operand that is an expression, in order: at most two.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &str> {
        self.operands.iter().filter_map(|operand| match operand {
            Written::Expression(text) => Some(&**text),
            Written::Registers(..) => None,
        })
    }

    /// The mnemonic in lower case.
    pub(crate) fn mnemonic(&self) -> &'static str {
        self.form.mnemonic()
    }

    /// Whether its expression is the address of an instruction to go to.
    pub(crate) fn has_target(&self) -> bool {
        self.form.operands().contains(&Kind::Imm(Immediate::Target))
    }

    pub(crate) fn lane(&self) -> Lane {
        self.form.lane()
    }

    /// How many 4-byte instructions it becomes, given those of its expressions that are known already.
    pub(crate) fn words(&self, values: &[Option<i64>]) -> Result<usize, Error> {
        match (&self.form.row.meaning, values) {
            (Meaning::LoadConstant, &[Some(constant)]) => Ok(self.resolve(&[constant])?.len()),
            (Meaning::LoadConstant, _) => {
                Err(Error::new("the value of `ldconst` must be known where it stands".into())
                    .help("`setzi` can load any address"))
            }
            _ => Ok(1),
        }
    }

    /// The instructions that it stands for, given the value of each expression.
    pub(crate) fn resolve(&self, values: &[i64]) -> Result<Vec<Instruction>, Error> {
        let mut values = values.iter();
        let operands = self.operands.iter().zip(self.form.operands()).map(|(operand, &kind)| match operand {
            Written::Registers(group, _) => group.first.into(),
            Written::Expression(_) => self.encoded(kind, *values.next().expect("one value for each expression")),
        });
        let instruction = Instruction::new(self.form, operands.collect(), self.target.mode);
        rules::check_operands(&instruction, self.target)?;
        Ok(match self.form.row.meaning {
            Meaning::LoadConstant => self.load_constant(&instruction),
            _ => vec![instruction],
        })
    }

    /// `run` also takes the address of the state, which it holds in words from the base of memory.
    fn encoded(&self, kind: Kind, value: i64) -> i64 {
        let is_address = (MEMORY_BASE.into()..MEMORY_END.into()).contains(&value) && value % 4 == 0;
        if kind == Kind::Imm(Immediate::StateOffset) && self.mnemonic() == "run" && is_address {
            (value - i64::from(MEMORY_BASE)) / 4
        } else {
            value
        }
    }

    fn load_constant(&self, ldconst: &Instruction) -> Vec<Instruction> {
        let register = self.form.operands()[0].syntax();
        let instruction = |mnemonic, syntax: &[Syntax], values| {
            let form = forms_of(mnemonic).into_iter().flatten().find(|form| form.has_syntax(syntax.iter().copied()));
            Instruction::new(form.expect("both register files have `setzi` and `or`"), values, self.target.mode)
        };
        let (dst, constant) = (ldconst.value(0), i64::from(ldconst.word(1)));
        let low = instruction("setzi", &[register, Syntax::Expression], vec![dst, constant & LOW_20]);
        let high = instruction("or", &[register, register, Syntax::Expression], vec![dst, dst, constant & !LOW_20]);
        if constant > LOW_20 { vec![low, high] } else { vec![low] }
    }
}

/// Splits at commas, except in the character literal `','`.
fn split(operands: &str) -> impl Iterator<Item = &str> {
    let is_quoted = |at: usize| operands[..at].ends_with('\'') && operands[at + 1..].starts_with('\'');
    let commas = operands.match_indices(',').map(|(at, _)| at).filter(move |&at| !is_quoted(at));
    let ends = commas.chain((!operands.trim().is_empty()).then_some(operands.len()));
    ends.scan(0, |start, end| Some(operands[std::mem::replace(start, end + 1)..end].trim()))
}

impl Written {
    fn parse(text: &str) -> Result<Self, Error> {
        match register::parse(text) {
            Some(registers) => registers.map(|(group, suffix)| Self::Registers(group, suffix)),
            None if text.is_empty() => Err(Error::new("an operand is missing beside a comma".into())),
            None => Ok(Self::Expression(text.into())),
        }
    }

    fn fits(&self, kind: Kind) -> bool {
        match *self {
            // Graphcore's assembler does not check the file of a delta, and kernels rely on that for zero.
            Self::Registers(AZERO, Suffix::None) if kind == Kind::MDelta => true,
            Self::Registers(group, suffix) => kind.syntax() == Syntax::of(group, suffix),
            Self::Expression(_) => kind.syntax() == Syntax::Expression,
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Registers(group, suffix) => format!("{group}{}", suffix.text()),
            Self::Expression(text) => text.to_string(),
        }
    }
}

/// How many operands, from the first, suit `form`.
fn fitting(form: &Form, operands: &[Written]) -> usize {
    operands.iter().zip(form.operands()).take_while(|&(operand, &kind)| operand.fits(kind)).count()
}

/// Explains why `operands` suit none of `forms`, by the first at fault in the form that they suit longest.
fn mismatch(forms: &[&Form], operands: &[Written]) -> Error {
    let mnemonic = forms[0].mnemonic();
    let listed = forms.iter().map(|form| format!("\n  {form}")).collect::<String>();
    let listing = |message| Error::new(message).help(format!("`{mnemonic}` is written:{listed}"));
    let same_length = forms.iter().filter(|form| form.operands().len() == operands.len());
    let Some(at_fault) = same_length.clone().map(|form| fitting(form, operands)).max() else {
        let mut counts: Vec<_> = forms.iter().map(|form| form.operands().len()).collect();
        counts.sort_unstable();
        counts.dedup();
        let noun = if counts == [1] { "operand" } else { "operands" };
        let counts = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
        return listing(format!("`{mnemonic}` takes {counts} {noun}, not {}", operands.len()));
    };
    match &operands[at_fault] {
        Written::Expression(text) if text.starts_with('$') => {
            listing(format!("`{text}` is not a register")).suggest(text, register::names().iter().map(String::as_str))
        }
        operand => {
            let message = format!("operand {} of `{mnemonic}` cannot be `{}`", at_fault + 1, operand.text());
            let wanted = same_length.filter(|form| fitting(form, operands) == at_fault);
            match remedy(mnemonic, operand, wanted.map(|form| form.operands()[at_fault])) {
                Some(remedy) => Error::new(message).help(format!("{remedy}\n`{mnemonic}` is written:{listed}")),
                None => listing(message),
            }
        }
    }
}

/// What was probably meant by `operand`, where one of the `wanted` kinds must stand.
fn remedy(mnemonic: &str, operand: &Written, mut wanted: impl Iterator<Item = Kind>) -> Option<String> {
    match *operand {
        Written::Expression(ref text) => match register::with_sigil(text) {
            Some(register) => Some(format!("did you mean `{register}`?")),
            None => (mnemonic == "mov").then(|| "load a constant with `setzi`, or `ldconst` beyond 20 bits".to_owned()),
        },
        Written::Registers(group, suffix) => wanted.find_map(|kind| {
            let larger = kind.group(0).filter(|other| other.file == group.file && other.count > group.count)?;
            let example = Group { first: group.first - group.first % larger.count, ..larger };
            let size = if larger.count == 2 { "a pair" } else { "four registers" };
            (kind.syntax() == Syntax::of(larger, suffix))
                .then(|| format!("it needs {size} here, such as `{example}{}`", suffix.text()))
        }),
    }
}
