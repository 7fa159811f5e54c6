//! The macro assembler: one pass over a unit's statements, by the rules of LLVM's.
//!
//! No instruction's size depends on a later label, so offsets are known as macros expand, and
//! conditionals may test them.

mod alternate;
mod arguments;
mod conditional;
mod data;
mod directives;
mod expression;
mod finish;
mod input;
mod instructions;
mod macros;
mod sections;
mod subsections;
mod symbols;
mod syntax;
mod value;

use std::collections::HashMap;
use std::rc::Rc;

use bumpalo::Bump;
use ipujit_ir::{Mode, OriginId};

use self::expression::Expression;
use self::input::Input;
use self::instructions::OpenBundle;
use self::macros::Macro;
use self::sections::Sections;
use self::symbols::{Meaning, Redefined, Symbols};
use self::syntax::{expected, split_name, split_symbol};
use crate::conditionals::Conditionals;
use crate::errors::Errors;
use crate::files::{Files, Place};
use crate::limits::LINE_COST;
use crate::object::Object;
use crate::scan::find_unquoted;
use crate::section::{Content, Leniency};
use crate::{Diagnostic, Options, Source, isa, preprocess, sdk};

/// Preprocesses and assembles one unit.
pub(crate) fn unit(source: &Source, options: &Options) -> Result<Object, Diagnostic> {
    let arena = Bump::new();
    let mut files = Files::default();
    let preprocessed = preprocess::run(&arena, &mut files, source, options)?;
    let mut assembler = Assembler {
        arena: &arena,
        options,
        files,
        preprocessor_names: preprocessed.macro_names,
        input: Input::new(&arena, preprocessed.lines),
        conditionals: Conditionals::default(),
        macros: HashMap::new(),
        invocations: 0,
        symbols: Symbols::default(),
        sections: Sections::new(),
        operands: Vec::new(),
        stack_declarations: Vec::new(),
        bundle: None,
        target: isa::Target {
            arch: options.arch,
            mode: Mode::Worker,
            allow_other_mode: false,
            allow_invalid_operands: false,
        },
        leniency: Leniency::default(),
        optimise: false,
        has_alternate_macros: false,
        errors: Errors::default(),
    };
    if let Err(error) = assembler.statements().and_then(|()| assembler.check_closed()) {
        let error = assembler.located(error);
        return Err(assembler.errors.ending_in(error));
    }
    assembler.warn_of_hidden_symbols(&preprocessed.read_as_zero);
    assembler.finish().map(Object::with_printable_names)
}

struct Assembler<'a, 'o> {
    arena: &'a Bump,
    options: &'o Options,
    files: Files,
    preprocessor_names: Vec<&'a str>,
    input: Input<'a>,
    conditionals: Conditionals<OriginId>,
    macros: HashMap<&'a str, Rc<Macro<'a>>>,
    /// The value of `\@` in the next macro.
    invocations: u32,
    symbols: Symbols<'a>,
    sections: Sections<'a>,
    /// The operands of instructions and data, which are evaluated when the unit ends.
    operands: Vec<(Expression, OriginId)>,
    stack_declarations: Vec<StackDeclaration<'a>>,
    bundle: Option<OpenBundle>,
    target: isa::Target,
    leniency: Leniency,
    /// Whether `.allow_optimizations` is in force.
    optimise: bool,
    /// Whether `.altmacro` is.
    has_alternate_macros: bool,
    errors: Errors,
}

struct StackDeclaration<'a> {
    /// A symbol or a section.
    owner: &'a str,
    bytes: Expression,
    includes_callees: bool,
    origin: OriginId,
}

impl<'a> Assembler<'a, '_> {
    fn statements(&mut self) -> Result<(), Diagnostic> {
        while let Some(mut text) = self.input.next()? {
            while !text.is_empty() {
                text = self.statement(text)?.trim_start();
            }
        }
        Ok(())
    }

    /// Assembles the start of `text` and gives the rest: labels and braces share a statement with what follows.
    fn statement(&mut self, text: &'a str) -> Result<&'a str, Diagnostic> {
        let (word, rest) = split_symbol(text).unwrap_or_else(|| split_name(text));
        if word.starts_with('.') && self.conditional(word, rest)? || !self.conditionals.active() {
            return Ok("");
        }
        if word.is_empty() {
            return self.brace(text);
        }
        if let Some(rest) = rest.strip_prefix(':') {
            self.input.budget.spend(LINE_COST)?;
            let done = self.label(word);
            return self.recover(done).map(|()| rest);
        }
        let done = if let Some(value) = rest.strip_prefix('=') {
            self.assign(word, value.trim_start())
        } else if let Some(called) = self.macros.get(word).cloned() {
            self.invoke(word, &called, rest)
        } else if directives::is_structural(word) {
            return self.directive(word, rest).map(|()| "");
        } else if word.starts_with('.') {
            self.directive(word, rest)
        } else {
            let (operands, rest) = rest.split_at(find_unquoted(rest, |text| text[0] == b'}').unwrap_or(rest.len()));
            if let Err(error) = self.instruction(word, operands.trim_end()) {
                self.recover(Err(error))?;
                // It keeps the labels in their places, if any instruction can stand here.
                _ = self.instruction("nop", "");
            }
            return Ok(rest);
        };
        self.recover(done).map(|()| "")
    }

    /// Keeps an error of the current statement, so as to go on with the next.
    fn recover(&mut self, done: Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        self.bundle.iter_mut().for_each(|open| open.is_spoilt |= done.is_err());
        let done = done.map_err(|error| self.located(error));
        self.errors.keep(done).map(drop)
    }

    fn located(&mut self, error: Diagnostic) -> Diagnostic {
        if error.location().is_some() { error } else { self.locate(error) }
    }

    /// The preprocessor has read these names as 0, and cannot have known which of them the assembler defines.
    fn warn_of_hidden_symbols(&mut self, names: &[(&str, Place)]) {
        for &(name, place) in names.iter().filter(|(name, _)| self.symbols.is_defined(name)) {
            let warning =
                Diagnostic::warning(format!("`{name}` is the assembler's symbol, so the preprocessor reads it as 0"));
            self.files.warn(warning.help("test it with `.if`, or make it a `#define`"), place);
        }
    }

    fn brace(&mut self, text: &'a str) -> Result<&'a str, Diagnostic> {
        match text.as_bytes()[0] {
            b'{' => self.open_bundle()?,
            b'}' => self.close_bundle()?,
            _ => return Err(expected("an instruction, directive or label", text)),
        }
        Ok(&text[1..])
    }

    fn label(&mut self, name: &'a str) -> Result<(), Diagnostic> {
        self.grow(0, Content::Data)?;
        let (here, origin) = (self.here(), self.origin());
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            let number = name.parse().map_err(|_| expected("a name or a decimal number as the label", name))?;
            self.symbols.define_numbered(number, here, origin);
            return Ok(());
        }
        self.symbols.define(name, Meaning::Label(here), origin).map_err(|Redefined(earlier)| {
            let error = self.defined_twice(name, earlier);
            let in_macro = self.input.invoked_from.is_some();
            if in_macro { error.help("in a macro, use a numeric label or put `\\@` in the name") } else { error }
        })
    }

    /// Keeps `expression` to be evaluated when the unit ends, and gives its index.
    fn operand(&mut self, expression: Expression) -> u32 {
        let origin = self.origin();
        self.operands.push((expression, origin));
        self.operands.len() as u32 - 1
    }

    /// The origin of the current statement.
    fn origin(&mut self) -> OriginId {
        self.files.add_origin(self.input.current.place, self.input.invoked_from)
    }

    /// Points `message` at the current statement, and shows what expansion made of it.
    fn locate(&mut self, message: Diagnostic) -> Diagnostic {
        let (origin, statement) = (self.origin(), self.input.current);
        let mut message = self.files.locate(sdk::advise(message), origin);
        let culprit = message.culprit().map(|word| word.trim_start_matches('$').to_owned());
        let brings_culprit = |body: &str| culprit.as_ref().is_some_and(|word| body.contains(word));
        if let Some(define) = statement.defines.iter().find(|define| brings_culprit(define.body)) {
            let origin = self.files.add_origin(define.place, None);
            message = message.labelled(&self.files.map, origin, "from this definition");
        }
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let written = self.files.file(statement.place.file).text.lines().nth(statement.place.line as usize - 1);
        if squeezed(written.unwrap_or_default()).contains(&squeezed(statement.text)) {
            return message;
        }
        message.note(format!("the statement expands to `{}`", statement.text))
    }

    fn warn(&mut self, warning: Diagnostic) {
        if self.files.wants_warnings() {
            let warning = self.locate(warning);
            self.files.warnings.push(warning);
        }
    }

    fn defined_twice(&mut self, name: &str, earlier: OriginId) -> Diagnostic {
        self.locate(Diagnostic::error(format!("`{name}` is defined twice"))).labelled(
            &self.files.map,
            earlier,
            "first defined here",
        )
    }
}

impl From<isa::Error> for Diagnostic {
    fn from(error: isa::Error) -> Self {
        error.help.into_iter().fold(Self::error(error.message), Self::help)
    }
}
