//! Directives that replay text: macros, repetitions and `.include`.

use std::rc::Rc;

use ipujit_ir::OriginId;

use super::Assembler;
use super::arguments::{self, Parameter, take_argument};
use super::input::{Frame, Passes};
use super::syntax::{leading_symbol, skip_comma, split_name, string, unquoted};
use crate::Diagnostic;
use crate::limits::{FILE_COST, LINE_COST, TOKEN_COST};
use crate::lines::{Line, Lines};

pub(super) struct Macro<'a> {
    parameters: Vec<Parameter<'a>>,
    body: Rc<[Line<'a>]>,
    origin: OriginId,
}

/// The directives that open a block, and those that close it.
struct Brackets(&'static [&'static str], &'static [&'static str]);

const MACRO: Brackets = Brackets(&[".macro"], &[".endm", ".endmacro"]);
const REPETITION: Brackets = Brackets(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"]);

impl<'a> Assembler<'a, '_> {
    pub(super) fn define_macro(&mut self, operands: &'a str) -> Result<(), Diagnostic> {
        let (name, parameters) = leading_symbol(operands)?;
        if let Some(earlier) = self.macros.get(name).map(|earlier| earlier.origin) {
            return Err(self.defined_twice(name, earlier).help("`.purgem` removes a macro"));
        }
        let parameters = arguments::parameters(parameters)?;
        self.input.budget.spend(parameters.len() * LINE_COST)?;
        let origin = self.origin();
        let body = self.block(&MACRO)?;
        self.macros.insert(name, Rc::new(Macro { parameters, body, origin }));
        Ok(())
    }

    pub(super) fn purge_macro(&mut self, name: &'a str) -> Result<(), Diagnostic> {
        self.macros.remove(name).map(drop).ok_or_else(|| {
            Diagnostic::error(format!("`{name}` is not a macro")).suggest(name, self.macros.keys().copied())
        })
    }

    pub(super) fn invoke(&mut self, name: &str, called: &Macro<'a>, operands: &'a str) -> Result<(), Diagnostic> {
        let operands = self.ordinary_arguments(operands)?;
        let values = arguments::bind(name, &called.parameters, operands).map_err(|error| {
            self.locate(error).labelled(&self.files.map, called.origin, "the macro is defined here")
        })?;
        self.input.budget.spend(values.iter().map(|value| value.len() + TOKEN_COST).sum())?;
        let names = called.parameters.iter().map(|parameter| parameter.name);
        let arguments = names.zip(values.iter().map(|value| &*self.arena.alloc_str(value))).collect();
        let frame = Frame {
            arguments,
            serial: Some(self.invocations),
            invoked_from: Some(self.origin()),
            ..self.frame(called.body.clone())
        };
        self.invocations += 1;
        self.input.push(frame)
    }

    pub(super) fn exit_macro(&mut self, _: &'a str) -> Result<(), Diagnostic> {
        let open = self.input.exit().ok_or_else(|| Diagnostic::error("`.exitm` is not within a macro"))?;
        self.conditionals.truncate(open);
        Ok(())
    }

    pub(super) fn repeat(&mut self, operands: &'a str) -> Result<(), Diagnostic> {
        let passes = Passes::Count(self.count(operands)?);
        let body = self.block(&REPETITION)?;
        self.input.push(Frame { passes, ..self.frame(body) })
    }

    pub(super) fn repeat_for_values(&mut self, operands: &'a str) -> Result<(), Diagnostic> {
        let (parameter, text) = leading_symbol(operands)?;
        let mut text = self.ordinary_arguments(text)?;
        let mut values = Vec::new();
        while !text.is_empty() {
            self.input.budget.spend(TOKEN_COST)?;
            values.push(&*self.arena.alloc_str(&take_argument(&mut text)?.unwrap_or_default()));
            text = skip_comma(text);
        }
        self.repeat_for(parameter, values)
    }

    pub(super) fn repeat_for_characters(&mut self, operands: &'a str) -> Result<(), Diagnostic> {
        let (parameter, text) = leading_symbol(operands)?;
        self.input.budget.spend(text.len() * TOKEN_COST)?;
        self.repeat_for(parameter, unquoted(text).unwrap_or(text).split_inclusive(|_| true).collect())
    }

    fn repeat_for(&mut self, parameter: &'a str, values: Vec<&'a str>) -> Result<(), Diagnostic> {
        let body = self.block(&REPETITION)?;
        let (arguments, passes) = (vec![(parameter, "")], Passes::Each(values.into_iter()));
        self.input.push(Frame { arguments, serial: Some(self.invocations), passes, ..self.frame(body) })
    }

    /// Reads a file that, as with Graphcore's tools, does not go through the preprocessor.
    pub(super) fn include(&mut self, operands: &'a str) -> Result<(), Diagnostic> {
        let file = self.files.include(string(operands)?, true, self.input.current.place, self.options)?;
        let text = &self.files.file(file).text;
        self.input.budget.spend(FILE_COST + text.len())?;
        let mut reader = Lines::new(self.arena, file, text);
        let mut lines = Vec::new();
        while let Some(line) = reader.next().map_err(|error| self.files.locate_line(error, reader.place))? {
            self.input.budget.spend(LINE_COST)?;
            lines.push(line);
        }
        self.input.push(Frame { conditionals: None, ..self.frame(lines.into()) })
    }

    fn frame(&self, lines: Rc<[Line<'a>]>) -> Frame<'a> {
        let conditionals = Some(self.conditionals.depth());
        Frame { lines, invoked_from: self.input.invoked_from, conditionals, ..Frame::default() }
    }

    /// Reads the statements up to the end of the block that the current one opens.
    fn block(&mut self, Brackets(openers, closers): &Brackets) -> Result<Rc<[Line<'a>]>, Diagnostic> {
        let opening = self.input.current;
        let mut body = Vec::new();
        let mut open = 1usize;
        while let Some(statement) = self.input.next_in_pass()? {
            let (word, _) = split_name(statement);
            let among =
                |directives: &[&str]| usize::from(directives.iter().any(|name| name.eq_ignore_ascii_case(word)));
            open = open + among(openers) - among(closers);
            if open == 0 {
                self.input.current = opening;
                return Ok(body.into());
            }
            body.push(self.input.current);
        }
        self.input.current = opening;
        Err(Diagnostic::error(format!("this `{}` has no `{}`", split_name(opening.text).0, closers[0])))
    }
}
