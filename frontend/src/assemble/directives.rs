//! The table of directives, and those that concern symbols, modes and messages.

use ipujit_ir::Mode;

use super::symbols::Redefined;
use super::syntax::{leading_symbol, list, operands, unquoted};
use super::{Assembler, StackDeclaration, conditional};
use crate::Diagnostic;
use crate::object::Binding;

type Handler = for<'a> fn(&mut Assembler<'a, '_>, &'a str) -> Result<(), Diagnostic>;

/// Every directive but the conditionals, by its spellings.
const DIRECTIVES: &[(&[&str], Handler)] = &[
    // Sections and alignment.
    (&[".section"], |asm, text| asm.section(text)),
    (&[".text"], |asm, text| asm.standard_section(".text", text)),
    (&[".data"], |asm, text| asm.standard_section(".data", text)),
    (&[".rodata"], |asm, text| asm.standard_section(".rodata", text)),
    (&[".bss"], |asm, text| asm.standard_section(".bss", text)),
    (&[".subsection"], |asm, text| asm.subsection(text)),
    (&[".pushsection"], |asm, text| asm.push_section(text)),
    (&[".popsection"], |asm, text| asm.pop_section(text)),
    (&[".previous"], |asm, text| asm.previous_section(text)),
    (&[".align", ".balign"], |asm, text| asm.align(text, |bytes| bytes.max(1))),
    (&[".p2align"], |asm, text| asm.align(text, |power| 1 << power.min(63))),
    // Symbols.
    (&[".globl", ".global"], |asm, text| asm.bind(text, Binding::Global)),
    (&[".extern"], |asm, text| asm.declare_external(text)),
    (&[".weak"], |asm, text| asm.bind(text, Binding::Weak)),
    (&[".local"], |asm, text| asm.bind(text, Binding::Local)),
    (&[".set", ".equ"], |asm, text| leading_symbol(text).and_then(|(name, value)| asm.assign(name, value))),
    (&[".equiv"], |asm, text| asm.assign_once(text)),
    (&[".comm"], |asm, text| asm.common(text, Binding::Weak)),
    (&[".lcomm"], |asm, text| asm.common(text, Binding::Local)),
    (&[".ipujit_stack_usage"], |asm, text| asm.declare_stack(text, true)),
    (&[".ipujit_stack_own"], |asm, text| asm.declare_stack(text, false)),
    // Data.
    (&[".byte", ".dc.b"], |asm, text| asm.integers(text, 1)),
    (&[".short", ".half", ".hword", ".2byte", ".dc.w", ".dc"], |asm, text| asm.integers(text, 2)),
    (&[".int", ".long", ".word", ".4byte", ".dc.l", ".dc.a"], |asm, text| asm.integers(text, 4)),
    (&[".quad", ".8byte"], |asm, text| asm.integers(text, 8)),
    (&[".float", ".single"], |asm, text| asm.floats(text, f32::to_le_bytes)),
    (&[".double"], |asm, text| asm.floats(text, f64::to_le_bytes)),
    (&[".ascii"], |asm, text| asm.strings(text, b"")),
    (&[".asciz", ".string"], |asm, text| asm.strings(text, b"\0")),
    (&[".uleb128"], |asm, text| asm.variable_length(text, false)),
    (&[".sleb128"], |asm, text| asm.variable_length(text, true)),
    (&[".zero", ".space", ".skip"], |asm, text| asm.space(text)),
    (&[".fill"], |asm, text| asm.fill(text)),
    (&[".incbin"], |asm, text| asm.include_bytes(text)),
    (&[".org"], |asm, text| asm.advance_to(text)),
    // Replayed text.
    (&[".macro"], |asm, text| asm.define_macro(text)),
    (&[".altmacro"], |asm, text| set(&mut asm.has_alternate_macros, true, text)),
    (&[".noaltmacro"], |asm, text| set(&mut asm.has_alternate_macros, false, text)),
    (&[".purgem"], |asm, text| asm.purge_macro(text)),
    (&[".exitm"], |asm, text| asm.exit_macro(text)),
    (&[".rept", ".rep"], |asm, text| asm.repeat(text)),
    (&[".irp"], |asm, text| asm.repeat_for_values(text)),
    (&[".irpc"], |asm, text| asm.repeat_for_characters(text)),
    (&[".endm", ".endmacro"], |_, _| Err(Diagnostic::error("this ends no `.macro`"))),
    (&[".endr"], |_, _| Err(Diagnostic::error("this ends no `.rept`, `.irp` or `.irpc`"))),
    (&[".include"], |asm, text| asm.include(text)),
    (&[".end"], |asm, text| operands::<0>(text).map(|_| asm.input.end())),
    // Messages.
    (&[".error", ".err", ".abort"], |_, text| Err(Diagnostic::error(message(text, "the source asks to stop here")))),
    (&[".warning", ".print"], |asm, text| {
        asm.warn(Diagnostic::warning(message(text, "the source asks for a warning here")));
        Ok(())
    }),
    // Modes and checks.
    (&[".worker"], |asm, text| set(&mut asm.target.mode, Mode::Worker, text)),
    (&[".supervisor"], |asm, text| set(&mut asm.target.mode, Mode::Supervisor, text)),
    (&[".allow_optimizations"], |asm, text| set(&mut asm.optimise, true, text)),
    (&[".allow_invalid_repeat"], |asm, text| set(&mut asm.leniency.repeats, true, text)),
    (&[".allow_invalid_operands"], |asm, text| set(&mut asm.target.allow_invalid_operands, true, text)),
    (&[".error_on_invalid_operands"], |asm, text| set(&mut asm.target.allow_invalid_operands, false, text)),
    (&[".allow_invalid_execution_mode"], |asm, text| set(&mut asm.target.allow_other_mode, true, text)),
    (&[".error_on_invalid_execution_mode"], |asm, text| set(&mut asm.target.allow_other_mode, false, text)),
    (&[".warn_on_invalid_bundles"], |asm, text| set(&mut asm.leniency.bundles, true, text)),
    (&[".error_on_invalid_bundles"], |asm, text| set(&mut asm.leniency.bundles, false, text)),
    // These matter only to debuggers and other linkers, as do all of `.cfi_*`.
    (&[".type", ".size", ".hidden", ".protected", ".internal", ".file", ".loc", ".ident"], |_, _| Ok(())),
    (&[".addrsig", ".addrsig_sym"], |_, _| Ok(())),
];

/// After an error in one of these, what follows cannot be read as it was meant.
const STRUCTURAL: [&str; 8] = [".macro", ".rept", ".rep", ".irp", ".irpc", ".include", ".abort", ".section"];

pub(super) fn is_structural(name: &str) -> bool {
    STRUCTURAL.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn set<T>(setting: &mut T, value: T, text: &str) -> Result<(), Diagnostic> {
    operands::<0>(text).map(|_| *setting = value)
}

fn message<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { unquoted(text).unwrap_or(text) }
}

impl<'a> Assembler<'a, '_> {
    pub(super) fn directive(&mut self, name: &str, text: &'a str) -> Result<(), Diagnostic> {
        match DIRECTIVES.iter().find(|(spellings, _)| spellings.iter().any(|known| known.eq_ignore_ascii_case(name))) {
            Some((_, handler)) => handler(self, text),
            None if name.starts_with(".cfi_") => Ok(()),
            None => {
                let known = DIRECTIVES.iter().flat_map(|(spellings, _)| spellings.iter().copied());
                Err(Diagnostic::error(format!("unknown directive `{name}`"))
                    .suggest(name, known.chain(conditional::names())))
            }
        }
    }

    pub(super) fn assign(&mut self, name: &'a str, value: &'a str) -> Result<(), Diagnostic> {
        if name == "." {
            return self.advance_to(value);
        }
        let expression = self.expression(value)?;
        let meaning = self.symbols.variable(expression).map_err(|cause| self.explain(cause))?;
        let origin = self.origin();
        self.symbols.define(name, meaning, origin).map_err(|Redefined(earlier)| self.defined_twice(name, earlier))
    }

    fn assign_once(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let (name, value) = leading_symbol(text)?;
        match self.symbols.find(name).filter(|_| self.symbols.is_defined(name)) {
            Some(symbol) => Err(self.defined_twice(name, self.symbols.entries[symbol as usize].origin)),
            None => self.assign(name, value),
        }
    }

    fn bind(&mut self, text: &'a str, binding: Binding) -> Result<(), Diagnostic> {
        for item in list(text) {
            let (name, rest) = leading_symbol(item)?;
            operands::<0>(rest)?;
            let bound = self.symbols.bindings.entry(name).or_insert(binding);
            // A weak symbol is global already, and stays weak.
            if (*bound, binding) != (Binding::Weak, Binding::Global) {
                *bound = binding;
            }
        }
        Ok(())
    }

    /// Every undefined symbol is external. Saying so only shows that it is no misspelling.
    fn declare_external(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        for item in list(text) {
            self.symbols.bindings.entry(leading_symbol(item)?.0).or_insert(Binding::Local);
        }
        Ok(())
    }

    fn declare_stack(&mut self, text: &'a str, includes_callees: bool) -> Result<(), Diagnostic> {
        let [owner, bytes] = operands(text)?;
        let declaration =
            StackDeclaration { owner, bytes: self.expression(bytes)?, includes_callees, origin: self.origin() };
        self.stack_declarations.push(declaration);
        Ok(())
    }
}
