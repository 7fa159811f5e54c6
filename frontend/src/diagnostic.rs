//! Messages that point at source lines: assembly errors, and also faults and findings.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use ipujit_ir::{Origin, OriginId, SourceFile, SourceMap, printable};

/// How many steps of a macro or include chain are shown at each of its ends.
const CHAIN_ENDS_SHOWN: usize = 4;
/// Generated text can be any length, so lines, titles and notes are cut to this many bytes.
const LONGEST_SHOWN: usize = 2000;
/// The most edits by which a suggestion differs from what was written.
const MOST_EDITS: usize = 6;
/// Comparing two names takes quadratic time, so longer ones get no suggestion.
const LONGEST_COMPARED: usize = 400;
/// How many candidates of a similar length are compared.
const MOST_COMPARED: usize = 2000;

/// A message with source snippets and notes, rendered in the style of rustc.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Content>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Content {
    warning: bool,
    code: Option<String>,
    title: String,
    excerpts: Vec<Excerpt>,
    notes: Vec<String>,
    help: Vec<String>,
    /// Further errors of the same run.
    following: Vec<Diagnostic>,
}

/// One source line, with a part of it underlined.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    file: String,
    line: u32,
    text: String,
    underlined: Range<usize>,
    label: Option<String>,
}

impl Excerpt {
    fn new(file: &SourceFile, line: u32, label: Option<String>) -> Self {
        let text = file.text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
        let text = &text[..text.floor_char_boundary(LONGEST_SHOWN)];
        let end = text.split("//").next().unwrap_or(text).trim_end().len();
        let start = end.min(text.len() - text.trim_start().len());
        Self { file: file.name.clone(), line, text: text.to_owned(), underlined: start..end, label }
    }
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(title: impl Into<String>) -> Self {
        Self(Box::new(Content { title: title.into(), ..Content::default() }))
    }

    /// A warning with no place yet.
    pub fn warning(title: impl Into<String>) -> Self {
        Self(Box::new(Content { warning: true, title: title.into(), ..Content::default() }))
    }

    /// Names the kind of message, as in `error[misaligned]`.
    #[must_use]
    pub fn code(mut self, code: impl Into<String>) -> Self {
        self.0.code = Some(code.into());
        self
    }

    /// Shows the line of `origin` and the macro invocations that led to it. The first place given
    /// is the main one.
    #[must_use]
    pub fn at(self, sources: &SourceMap, origin: OriginId) -> Self {
        self.chain(sources, origin, None)
    }

    /// Like [`Self::at`], with `label` written beside the line.
    #[must_use]
    pub fn labelled(self, sources: &SourceMap, origin: OriginId, label: impl Into<String>) -> Self {
        self.chain(sources, origin, Some(label.into()))
    }

    /// Shows the line of `text` on which the bytes `span` begin, and underlines them.
    #[must_use]
    pub fn in_text(mut self, file: &str, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let shown = text[line_start..].lines().next().unwrap_or_default();
        let column = |offset: usize| shown.floor_char_boundary(offset - line_start);
        self.0.excerpts.push(Excerpt {
            file: file.to_owned(),
            line: text[..start].matches('\n').count() as u32 + 1,
            text: shown.to_owned(),
            underlined: column(start)..column(span.end.max(start)),
            label: None,
        });
        self
    }

    /// Suggests the one of `candidates` that `name` most resembles, if any is close.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(name, candidates) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// Adds a fact below the snippets.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    /// Adds advice below the notes.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// The first line of the message.
    pub fn title(&self) -> &str {
        &self.0.title
    }

    /// The file and line of the main place.
    pub fn location(&self) -> Option<(&str, u32)> {
        self.0.excerpts.first().map(|excerpt| (excerpt.file.as_str(), excerpt.line))
    }

    /// The whole message, with ANSI colours if `colour` is set, and no last newline.
    pub fn render(&self, colour: bool) -> String {
        let Content { warning, code, title, excerpts, notes, help, following } = &*self.0;
        let mut title = if *warning { Level::WARNING } else { Level::ERROR }.primary_title(abridged(title));
        if let Some(code) = code {
            title = title.id(code);
        }
        let snippets = excerpts.iter().enumerate().map(|(index, excerpt)| {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            Snippet::source(&excerpt.text)
                .path(printable(&excerpt.file))
                .line_start(excerpt.line as usize)
                .annotation(kind.span(excerpt.underlined.clone()).label(excerpt.label.as_deref()))
        });
        let group = Group::with_title(title)
            .elements(snippets)
            .elements(notes.iter().map(|note| Level::NOTE.message(abridged(note))))
            .elements(help.iter().map(|help| Level::HELP.message(abridged(help))));
        let own = if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        following.iter().fold(own, |all, next| all + "\n\n" + &next.render(colour))
    }

    /// This message and those that follow it, each by itself.
    pub fn separated(mut self) -> impl Iterator<Item = Self> {
        let following = std::mem::take(&mut self.0.following);
        std::iter::once(self).chain(following)
    }

    pub(crate) fn followed_by(mut self, next: Self) -> Self {
        self.0.following.push(next);
        self
    }

    /// Replaces any guesses with `help`.
    pub(crate) fn only_help(mut self, help: String) -> Self {
        self.0.help = vec![help];
        self
    }

    /// The first text that the title puts in backquotes, which by convention is what is at fault.
    pub(crate) fn culprit(&self) -> Option<&str> {
        self.0.title.split('`').nth(1).filter(|culprit| !culprit.is_empty())
    }

    /// Underlines only the culprit in the main place, if it stands there exactly once. If the title begins "operand N of",
    /// the culprit is a mnemonic, and that operand of it is underlined.
    pub(crate) fn narrowed(mut self) -> Self {
        let culprit = self.culprit().map(str::to_owned);
        let operand = self.0.title.strip_prefix("operand ").and_then(|rest| rest.split_once(" of ")?.0.parse().ok());
        if let Some((culprit, main)) = culprit.zip(self.0.excerpts.first_mut())
            && let [(at, _)] = main.text[main.underlined.clone()].match_indices(&culprit).collect::<Vec<_>>()[..]
        {
            let start = main.underlined.start + at;
            let word = start..start + culprit.len();
            let operands = &main.text[..main.underlined.end];
            main.underlined = operand.and_then(|number| operand_span(operands, word.end, number)).unwrap_or(word);
        }
        self
    }

    fn chain(mut self, sources: &SourceMap, origin: OriginId, mut label: Option<String>) -> Self {
        let chain: Vec<Origin> = sources.chain(origin).collect();
        let hidden = CHAIN_ENDS_SHOWN..chain.len().saturating_sub(CHAIN_ENDS_SHOWN);
        for (_, origin) in chain.into_iter().enumerate().filter(|(depth, _)| !hidden.contains(depth)) {
            let label = label.replace("in this macro invocation".to_owned());
            self.0.excerpts.push(Excerpt::new(sources.file(origin), origin.line, label));
        }
        if hidden.is_empty() { self } else { self.note(format!("{} more invocations are not shown", hidden.len())) }
    }
}

/// The place in `line` of operand `number`, counted from 1, of those that begin at the byte `from`.
fn operand_span(line: &str, from: usize, number: usize) -> Option<Range<usize>> {
    let mut depth = 0;
    let is_separator = |each: char| {
        depth += i32::from(each == '(') - i32::from(each == ')');
        each == ',' && depth == 0
    };
    let operands = line[from..].split([';', '}', '#']).next()?;
    let operand = operands.split(is_separator).nth(number.checked_sub(1)?)?.trim();
    let start = operand.as_ptr().addr() - line.as_ptr().addr();
    Some(start..start + operand.len())
}

/// `text`, which may quote a source, cut short and with no control characters for a terminal to obey.
fn abridged(text: &str) -> String {
    let shown = annotate_snippets::normalize_untrusted_str(&text[..text.floor_char_boundary(LONGEST_SHOWN)]);
    if text.len() > LONGEST_SHOWN { shown + "…" } else { shown }
}

/// The one of `candidates` that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = (name.len() / 3).clamp(1, MOST_EDITS);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed && name.len() <= LONGEST_COMPARED)
        .take(MOST_COMPARED)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed && distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}
