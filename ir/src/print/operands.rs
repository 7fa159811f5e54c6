//! The text of registers, constants, types and expressions.

use std::fmt::{self, Debug, Display, Formatter};

use crate::layout::MEMORY_BASE;
use crate::{ARegs, Atom, AuxOperand, Csr, Expr, Format, MPair, MReg, Operand, Pattern, Place, Shape};

/// The name of a variant, as in `shift_left`.
pub(super) struct Name<T>(pub(super) T);

impl<T: Debug> Display for Name<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, letter) in format!("{:?}", self.0).char_indices() {
            let gap = if index > 0 && letter.is_uppercase() { "_" } else { "" };
            write!(f, "{gap}{}", letter.to_ascii_lowercase())?;
        }
        Ok(())
    }
}

impl Display for MReg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::WORKER_BASE => f.write_str("$mworker_base"),
            Self::VERTEX_BASE => f.write_str("$mvertex_base"),
            Self::ZERO => f.write_str("$mzero"),
            Self(number) => write!(f, "$m{number}"),
        }
    }
}

impl Display for MPair {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "$m{}:{}", self.low().0, self.high().0)
    }
}

impl Display for ARegs {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ZERO => f.write_str("$azero"),
            Self::ZEROS => f.write_str("$azeros"),
            Self { first, count: 1 } => write!(f, "$a{first}"),
            Self { first, .. } => write!(f, "$a{first}:{}", self.indices().end - 1),
        }
    }
}

impl Display for Operand {
    /// Constants that could be counts are in decimal; those that could be addresses or masks are in hexadecimal.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(register) => write!(f, "{register}"),
            Self::Constant(value) if value.cast_signed().unsigned_abs() < MEMORY_BASE => {
                write!(f, "{}", value.cast_signed())
            }
            Self::Constant(value) => write!(f, "{value:#x}"),
        }
    }
}

impl Display for AuxOperand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Registers(group) => write!(f, "{group}"),
            Self::Constant(value) => write!(f, "{}", Operand::Constant(value)),
        }
    }
}

impl Display for Csr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "csr[{:#x}]", self.0)
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Name(self))
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.format),
            lanes => write!(f, "{}x{lanes}", self.format),
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(lanes) => write!(f, "bytes{lanes:?}"),
            Self::Halves(lanes) => write!(f, "halves{lanes:?}"),
            Self::Words(lanes) => write!(f, "words{lanes:?}"),
        }
    }
}

impl Display for Atom {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => write!(f, "{register}"),
            Self::Slot(pair, slot) => write!(f, "{pair}.p{slot}"),
            Self::Field(register, field) => write!(f, "{register}.f{field}"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Atom::from(*self))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut terms: Vec<_> = self.terms().collect();
        if terms.is_empty() {
            return f.write_str("0");
        }
        // A base reads best before its offsets, and the constant last.
        terms.sort_by_key(|&(atoms, coefficient)| {
            (atoms.is_empty(), !matches!(atoms, [Atom::Slot(..)]), coefficient != 1, atoms.len())
        });
        for (index, (atoms, coefficient)) in terms.into_iter().enumerate() {
            f.write_str(match (index, coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            let size = coefficient.unsigned_abs();
            let number = (size != 1 || atoms.is_empty()).then(|| Operand::Constant(size).to_string());
            let factors: Vec<_> = number.into_iter().chain(atoms.iter().map(Atom::to_string)).collect();
            f.write_str(&factors.join("*"))?;
        }
        Ok(())
    }
}
