//! The C preprocessor, behaving as clang's does on assembly.
//!
//! It is our own because every step must be charged to one budget for the whole unit. The crates on
//! offer bound a single invocation at most, so that a few lines can exhaust memory or the stack.

mod condition;
mod define;
mod expand;
mod token;

use std::collections::HashSet;
use std::path::PathBuf;

use bumpalo::Bump;
use ipujit_ir::Alias;

use self::define::{Define, Defines, HAS_INCLUDE, macro_name};
use self::expand::Expander;
use self::token::{Kind, spell, tokenize};
use crate::conditionals::Conditionals;
use crate::files::{Files, Place};
use crate::limits::{self, Budget, FILE_COST, INCLUDE_DEPTH, LINE_COST, TOKEN_COST};
use crate::lines::{Line, Lines};
use crate::{Diagnostic, Options, Source, nearest, sdk};

const DIRECTIVES: [&str; 15] = [
    "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "define", "undef", "include", "pragma",
    "error", "warning", "line",
];
/// Shorter words resemble a directive by chance.
const SHORTEST_MISSPELLING: usize = 4;

/// What the preprocessor hands to the assembler.
pub(crate) struct Preprocessed<'a> {
    pub(crate) lines: Vec<Line<'a>>,
    /// The macros in force at the end, for suggestions.
    pub(crate) macro_names: Vec<&'a str>,
    /// The names that an `#if` took for 0, since they are no macros.
    pub(crate) read_as_zero: Vec<(&'a str, Place)>,
}

/// Preprocesses `source`, adding what it reads to `files`.
pub(crate) fn run<'a>(
    arena: &'a Bump,
    files: &mut Files,
    source: &Source,
    options: &Options,
) -> Result<Preprocessed<'a>, Diagnostic> {
    let main = files.open(source)?;
    let mut preprocessor = Preprocessor {
        arena,
        files,
        options,
        defines: Defines::default(),
        budget: Budget::default(),
        counter: 0,
        read_once: HashSet::new(),
        output: Vec::new(),
        read_as_zero: Vec::new(),
    };
    preprocessor.predefine()?;
    preprocessor.file(main, 0)?;
    Ok(Preprocessed {
        macro_names: preprocessor.defines.names().collect(),
        lines: preprocessor.output,
        read_as_zero: preprocessor.read_as_zero,
    })
}

struct Preprocessor<'a, 'u> {
    arena: &'a Bump,
    files: &'u mut Files,
    options: &'u Options,
    defines: Defines<'a>,
    budget: Budget,
    counter: u32,
    /// The files that have said `#pragma once`.
    read_once: HashSet<PathBuf>,
    output: Vec<Line<'a>>,
    read_as_zero: Vec<(&'a str, Place)>,
}

impl<'a> Preprocessor<'a, '_> {
    fn predefine(&mut self) -> Result<(), Diagnostic> {
        let predefined = sdk::predefined(self.options.arch);
        let lines = predefined.iter().chain(&self.options.defines).map(|define| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {value}").replace(['\n', '\r'], " ") + "\n"
        });
        let file = self.files.add_built_in("<command line>".to_owned(), lines.collect::<String>().into(), None);
        self.file(file, 0)
    }

    fn file(&mut self, file: u32, depth: usize) -> Result<(), Diagnostic> {
        let mut lines = Lines::new(self.arena, file, &self.files.file(file).text);
        let mut conditionals = Conditionals::default();
        while let Some(line) = lines.next().map_err(|error| self.files.locate_line(error, lines.place))? {
            self.warn_of_swallower(&mut lines);
            let done = match line.text.strip_prefix('#') {
                Some(directive) => self.directive(directive, line.place, &mut conditionals, depth),
                None if conditionals.active() => self.text(line, &mut lines),
                None => Ok(()),
            };
            done.map_err(
                |error| if error.location().is_some() { error } else { self.files.locate_line(error, line.place) },
            )?;
        }
        self.warn_of_swallower(&mut lines);
        match conditionals.unclosed() {
            Some(place) => Err(self.files.locate_line(Diagnostic::error("this conditional has no `#endif`"), place)),
            None => Ok(()),
        }
    }

    fn warn_of_swallower(&mut self, lines: &mut Lines) {
        if let Some(place) = lines.swallower.take() {
            let warning = Diagnostic::warning("this comment ends in a backslash, so the next line is a part of it");
            self.files.warn(warning.help("remove the backslash, or write the comment between /* and */"), place);
        }
    }

    fn expander(&mut self, place: Place) -> Expander<'a, '_> {
        Expander {
            arena: self.arena,
            defines: &self.defines,
            budget: &mut self.budget,
            file: &self.files.file(place.file).name,
            line: place.line,
            counter: &mut self.counter,
            in_condition: false,
            used: Vec::new(),
        }
    }

    fn text(&mut self, line: Line<'a>, following: &mut Lines<'a>) -> Result<(), Diagnostic> {
        let arena = self.arena;
        let mut expander = self.expander(line.place);
        let text = arena.alloc_str(&spell(&expander.expand_line(line.text, Some(following))?));
        let defines = arena.alloc_slice_copy(&expander.used);
        self.output.push(Line { text, place: line.place, defines });
        if !defines.is_empty() {
            self.note_aliases(line)?;
        }
        self.budget.spend(LINE_COST)
    }

    /// Keeps the names by which `line` calls registers, so that tools can use them too.
    fn note_aliases(&mut self, line: Line<'a>) -> Result<(), Diagnostic> {
        for token in tokenize(line.text).filter(|token| token.kind == Kind::Name) {
            if let Some(registers) = self.defines.registers(token.text) {
                self.budget.spend(LINE_COST + token.text.len())?;
                let Place { file, line } = line.place;
                self.files.map.aliases.push(Alias { file, line, name: token.text.to_owned(), registers });
            }
        }
        Ok(())
    }

    /// Obeys the line `text` that follows a `#`. One that names no directive is a comment.
    fn directive(
        &mut self,
        text: &'a str,
        place: Place,
        conditionals: &mut Conditionals<Place>,
        depth: usize,
    ) -> Result<(), Diagnostic> {
        let Some(name) = tokenize(text).next().filter(|token| token.kind == Kind::Name) else { return Ok(()) };
        // Graphcore's tools do not preprocess `.s` files, so there `# if it is zero` is prose.
        if name.spaced && self.files.file(place.file).name.ends_with(".s") {
            return Ok(());
        }
        let operand = text.trim_start()[name.text.len()..].trim_start();
        match name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = conditionals.active() && self.test(name.text, operand, place)?;
                conditionals.begin(place, holds);
            }
            "elif" | "elifdef" | "elifndef" => {
                let holds = conditionals.waiting() && self.test(&name.text["el".len()..], operand, place)?;
                conditionals.next_arm("#elif", Some(holds))?;
            }
            "else" => conditionals.next_arm("#else", None)?,
            "endif" => conditionals.end("#endif")?,
            // Even in a skipped arm, which a misspelt `#else` would have ended.
            word if !DIRECTIVES.contains(&word) && !name.spaced => self.warn_if_misspelt(word, place),
            _ if !conditionals.active() => {}
            "define" => {
                self.budget.spend(LINE_COST + TOKEN_COST * operand.len())?;
                self.defines.insert(Define::parse(operand, place)?);
            }
            "undef" => self.defines.remove(macro_name(operand)?),
            "include" => self.include(operand, place, depth + 1)?,
            "pragma" if operand == "once" => {
                self.budget.spend(FILE_COST)?;
                self.read_once.insert(self.identity(place.file));
            }
            "error" => return Err(Diagnostic::error(format!("#error {operand}"))),
            "warning" => self.files.warn(Diagnostic::warning(format!("#warning {operand}")), place),
            _ => {}
        }
        Ok(())
    }

    fn warn_if_misspelt(&mut self, word: &str, place: Place) {
        if word.len() >= SHORTEST_MISSPELLING
            && self.files.wants_warnings()
            && let Some(near) = nearest(word, DIRECTIVES)
        {
            let warning = Diagnostic::warning(format!("`#{word}` is no directive, so this line is a comment"));
            self.files.warn(warning.help(format!("did you mean `#{near}`?")), place);
        }
    }

    fn test(&mut self, directive: &str, operand: &'a str, place: Place) -> Result<bool, Diagnostic> {
        if directive != "if" {
            return Ok(self.defines.is_defined(macro_name(operand)?) == (directive == "ifdef"));
        }
        let operand = self.answer_has_include(operand, place)?;
        let tokens = Expander { in_condition: true, ..self.expander(place) }.expand_line(operand, None)?;
        // One who asks whether a name is defined knows that it may not be.
        if !operand.contains("defined") {
            self.read_as_zero
                .extend(tokens.iter().filter(|token| token.kind == Kind::Name).map(|token| (token.text, place)));
        }
        condition::holds(&tokens)
    }

    /// `condition` with each `__has_include(FILE)` put as 1 or 0.
    fn answer_has_include(&mut self, condition: &'a str, place: Place) -> Result<&'a str, Diagnostic> {
        let mut pieces = condition.split(HAS_INCLUDE);
        let mut answered = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let Some((file, rest)) = piece.trim_start().strip_prefix('(').and_then(|piece| piece.split_once(')'))
            else {
                answered.extend([HAS_INCLUDE, piece]);
                continue;
            };
            self.budget.spend(FILE_COST)?;
            let (name, is_beside) = self.file_named(self.arena.alloc_str(file.trim()), place, HAS_INCLUDE)?;
            answered.extend([if self.files.has(&name, is_beside, place, self.options)? { " 1 " } else { " 0 " }, rest]);
        }
        Ok(if answered == condition { condition } else { self.arena.alloc_str(&answered) })
    }

    /// The name that `operand` gives, perhaps through macros, and whether it is in quotes.
    fn file_named(&mut self, operand: &'a str, place: Place, asker: &str) -> Result<(String, bool), Diagnostic> {
        let written = operand.starts_with(['"', '<']);
        let operand =
            if written { operand.to_owned() } else { spell(&self.expander(place).expand_line(operand, None)?) };
        let name =
            included_name(&operand).ok_or_else(|| Diagnostic::error(format!("`{asker}` takes \"FILE\" or <FILE>")))?;
        Ok((name.to_owned(), operand.starts_with('"')))
    }

    fn include(&mut self, operand: &'a str, place: Place, depth: usize) -> Result<(), Diagnostic> {
        limits::check_depth("includes", depth, INCLUDE_DEPTH)
            .map_err(|error| error.help("a file that includes itself needs a guard or `#pragma once`"))?;
        let (name, is_beside) = self.file_named(operand, place, "#include")?;
        let file = self.files.include(&name, is_beside, place, self.options)?;
        self.budget.spend(FILE_COST)?;
        if self.read_once.contains(&self.identity(file)) {
            return Ok(());
        }
        self.budget.spend(self.files.file(file).text.len())?;
        self.file(file, depth)
    }

    /// What is the same for every spelling of a file's path.
    fn identity(&self, file: u32) -> PathBuf {
        let canonical = self.files.path(file).and_then(|path| path.canonicalize().ok());
        canonical.unwrap_or_else(|| self.files.file(file).name.clone().into())
    }
}

/// The name within the quotes or angle brackets with which `operand` begins.
pub(crate) fn included_name(operand: &str) -> Option<&str> {
    let (inside, close) = operand.strip_prefix('"').zip(Some('"')).or(operand.strip_prefix('<').zip(Some('>')))?;
    inside.split_once(close).map(|(name, _)| name)
}
