//! Directives that lay down data.

use std::str::FromStr;

use super::Assembler;
use super::syntax::{expected, leading_symbol, list, operands, string, string_bytes};
use super::value::Binary;
use crate::Diagnostic;
use crate::limits::FILE_COST;
use crate::object::Binding;
use crate::relocation::{Patch, Relocation};
use crate::section::{Content, SectionKind};

impl<'a> Assembler<'a, '_> {
    /// The value of `text`, which must not be negative.
    pub(super) fn count(&mut self, text: &'a str) -> Result<u64, Diagnostic> {
        let value = self.constant(text)?;
        u64::try_from(value).map_err(|_| Diagnostic::error(format!("`{text}` is {value}, and must not be negative")))
    }

    /// The value of `text`, or zero if it is left out.
    pub(super) fn byte(&mut self, text: &'a str) -> Result<u8, Diagnostic> {
        let mut byte = [0];
        Relocation::Integer(1).apply(&mut byte, if text.is_empty() { 0 } else { self.constant(text)? })?;
        Ok(byte[0])
    }

    fn discarding(&mut self) -> bool {
        self.sections.current().kind == SectionKind::Discarded
    }

    /// Appends `count` copies of `pattern` to the current section.
    pub(super) fn repeat_bytes(&mut self, pattern: &[u8], count: u64) -> Result<(), Diagnostic> {
        let length = count.saturating_mul(pattern.len() as u64);
        if length == 0 || self.discarding() {
            return Ok(());
        }
        self.refuse_in_bundle("data")?;
        let offset = self.grow(length, Content::Data)?;
        let bytes = &mut self.sections.current().bytes[offset as usize..];
        bytes.chunks_mut(pattern.len()).for_each(|copy| copy.copy_from_slice(pattern));
        Ok(())
    }

    pub(super) fn integers(&mut self, text: &'a str, width: usize) -> Result<(), Diagnostic> {
        // Debugging information refers to symbols and relocations that nothing here needs.
        if self.discarding() { Ok(()) } else { list(text).try_for_each(|item| self.integer(item, width)) }
    }

    fn integer(&mut self, text: &'a str, width: usize) -> Result<(), Diagnostic> {
        let modified = Relocation::SUFFIXES.iter().find_map(|&(suffix, kind)| Some((text.strip_suffix(suffix)?, kind)));
        let (value, relocation) = modified.unwrap_or((text, Relocation::Integer(width)));
        if relocation.width() > width {
            return Err(Diagnostic::error(format!("`{text}` needs {} bytes", relocation.width())));
        }
        let expression = self.expression(value)?;
        let field = &mut [0; 8][..width];
        if let Some(value) = self.number_if_known(&expression)? {
            relocation.apply(field, value)?;
            return self.repeat_bytes(field, 1);
        }
        let offset = self.sections.current().size();
        self.repeat_bytes(field, 1)?;
        let (operand, origin) = (self.operand(expression), self.origin());
        self.sections.current().patches.push(Patch { offset, relocation, operand, origin });
        Ok(())
    }

    pub(super) fn floats<F: FromStr, const N: usize>(
        &mut self,
        text: &str,
        bytes: fn(F) -> [u8; N],
    ) -> Result<(), Diagnostic> {
        list(text).try_for_each(|item| {
            let value = item.parse().map_err(|_| expected("a decimal number", item))?;
            self.repeat_bytes(&bytes(value), 1)
        })
    }

    pub(super) fn strings(&mut self, text: &str, terminator: &[u8]) -> Result<(), Diagnostic> {
        list(text).try_for_each(|item| self.repeat_bytes(&[&string_bytes(item)?, terminator].concat(), 1))
    }

    /// Lays down LEB128 numbers: seven bits to a byte, with the top bit set on all but the last.
    pub(super) fn variable_length(&mut self, text: &'a str, signed: bool) -> Result<(), Diagnostic> {
        if self.discarding() {
            return Ok(());
        }
        let last = if signed { -64..64 } else { 0..128 };
        for item in list(text) {
            let value = self.constant(item)?;
            let mut value = if signed { i128::from(value) } else { i128::from(value as u64) };
            while !last.contains(&value) {
                self.repeat_bytes(&[value as u8 | 0x80], 1)?;
                value >>= 7;
            }
            self.repeat_bytes(&[value as u8 & 0x7f], 1)?;
        }
        Ok(())
    }

    pub(super) fn space(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let [count, fill] = operands(text)?;
        let (count, fill) = (self.count(count)?, self.byte(fill)?);
        self.repeat_bytes(&[fill], count)
    }

    pub(super) fn fill(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let [count, width, value] = operands(text)?;
        let count = self.count(count)?;
        let width = if width.is_empty() { 1 } else { self.count(width)?.min(8) };
        // As in LLVM, only the low 32 bits of the value count.
        let value = if value.is_empty() { 0 } else { self.constant(value)? as u32 };
        self.repeat_bytes(&u64::from(value).to_le_bytes()[..width as usize], count)
    }

    /// Lays down a file, or so many bytes of it after skipping some.
    pub(super) fn include_bytes(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let [name, skip, count] = operands(text)?;
        let skip = if skip.is_empty() { 0 } else { self.count(skip)? };
        let count = if count.is_empty() { u64::MAX } else { self.count(count)? };
        let bytes = self.files.include_bytes(string(name)?, self.input.current.place, self.options)?;
        self.input.budget.spend(FILE_COST + bytes.len())?;
        let too_short = || Diagnostic::error(format!("`{skip}` bytes cannot be skipped in a file of {}", bytes.len()));
        let rest = bytes.get(skip as usize..).ok_or_else(too_short)?;
        self.repeat_bytes(&rest[..rest.len().min(count as usize)], 1)
    }

    /// Pads up to an offset or address in the current section.
    pub(super) fn advance_to(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let [target, fill] = operands(text)?;
        let (expression, fill) = (self.expression(target)?, self.byte(fill)?);
        let value = self.symbols.evaluate(&expression).map_err(|cause| self.explain(cause))?;
        let distance = match value.as_number() {
            Some(offset) => offset.checked_sub(self.sections.current().size().into()),
            None => Binary::Subtract.apply(value, self.here()).ok().and_then(|distance| distance.as_number()),
        };
        let distance = distance.and_then(|distance| u64::try_from(distance).ok());
        let behind = || Diagnostic::error(format!("`{target}` does not lie ahead in this section"));
        self.repeat_bytes(&[fill], distance.ok_or_else(behind)?)
    }

    /// Reserves zeroed bytes in `.bss`.
    pub(super) fn common(&mut self, text: &'a str, binding: Binding) -> Result<(), Diagnostic> {
        let (name, rest) = leading_symbol(text)?;
        let [size, alignment] = operands(rest)?;
        let (size, alignment) = (self.count(size)?, if alignment.is_empty() { 4 } else { self.count(alignment)? });
        self.symbols.bindings.entry(name).or_insert(binding);
        self.push_section(".bss")?;
        self.align_to(alignment, None, u64::MAX)?;
        self.label(name)?;
        self.repeat_bytes(&[0], size)?;
        self.pop_section("")
    }
}
