//! C++ as text: reading it, pointing into it, and the few edits that let clang for wasm32 accept the tile's dialect.
//!
//! Edits apply to the preprocessor's output, outside system headers. None moves anything to another line.

use std::ops::Range;
use std::path::Path;

use ipujit_frontend::Diagnostic;

/// What the name of a static member begins with, when the rest is a constraint in hexadecimal.
pub(crate) const CONSTRAINT: &str = "__ipujit_constraint_";

pub(crate) fn read(path: &Path) -> std::io::Result<String> {
    Ok(decode(&std::fs::read(path)?))
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Shows a line of `file`, from `column` to the end of the word there.
pub(crate) fn blame(diagnostic: Diagnostic, file: &str, line: u32, column: u32) -> Diagnostic {
    let before = line.saturating_sub(1) as usize;
    // A source that was given as text cannot be read again, and still has its place named.
    let text = read(Path::new(file)).ok().filter(|text| text.lines().nth(before).is_some());
    let text = text.unwrap_or_else(|| "\n".repeat(before));
    let start: usize = text.split_inclusive('\n').take(before).map(str::len).sum();
    let shown = text[start..].lines().next().unwrap_or_default();
    let from = shown.floor_char_boundary(column.saturating_sub(1) as usize).max(shown.len() - shown.trim_start().len());
    let length = shown[from..].bytes().take_while(|&byte| is_word(byte)).count().max(1);
    diagnostic.in_text(file, &text, start + from..start + from + length)
}

/// Removes what only Graphcore's compiler knows, and turns what we need of it into members that debug information has.
pub(crate) fn adapt(text: &str) -> String {
    let (tokens, mut edits) = (Tokens::new(text), Vec::new());
    for index in 0..tokens.spans.len() {
        let word = |offset| tokens.text(index + offset);
        match word(0) {
            "asm" | "__asm" | "__asm__" => edits.extend(register_clobbers(&tokens, index)),
            "target" if word(1) == "(" && ["\"supervisor\"", "\"worker\"", "\"both\""].contains(&word(2)) => {
                edits.push(tokens.blank(index..index + 4));
            }
            "poplar" if [word(1), word(2), word(3), word(4)] == [":", ":", "constraint", "("] => {
                edits.extend(constraints(&tokens, index + 5));
            }
            // The value of a constexpr member is left out of debug information until something uses it.
            "constexpr" if (1..4).any(|ahead| word(ahead) == "isExternalCodelet" && word(ahead + 1) != "(") => {
                let is_const = word(1) == "const" || tokens.text(index.wrapping_sub(1)) == "const";
                edits.push((tokens.spans[index].clone(), if is_const { "" } else { "const" }.to_owned()));
            }
            _ => {}
        }
    }
    apply(text, edits)
}

/// Makes explicit instantiations lay out their classes and compile no member.
pub(crate) fn declare_instances(text: &str) -> String {
    let tokens = Tokens::new(text);
    apply(text, tokens.instances().map(|index| (tokens.spans[index].clone(), "extern template".to_owned())).collect())
}

/// Removes the explicit instantiations of some templates, so that only the instances which are used get compiled.
pub(crate) fn drop_instances(text: &str, is_dropped: impl Fn(&str) -> bool) -> String {
    let tokens = Tokens::new(text);
    let drop = |index| {
        let (open, end) = (tokens.find(index, "<")?, tokens.find(index, ";")?);
        is_dropped(tokens.text(open - 1)).then(|| tokens.blank(index..end))
    };
    apply(text, tokens.instances().filter_map(drop).collect())
}

type Edit = (Range<usize>, String);

/// Clang knows only wasm32's registers. Operands are kept out of those that the text names, so nothing is lost.
fn register_clobbers(tokens: &Tokens, keyword: usize) -> Vec<Edit> {
    let (mut depth, mut colons, mut edits) = (0, 0, Vec::new());
    for index in keyword + 1..tokens.spans.len() {
        match tokens.text(index) {
            "(" => depth += 1,
            ")" if depth > 1 => depth -= 1,
            ")" | ";" => break,
            ":" if depth == 1 => colons += 1,
            name if colons == 3 && name.starts_with('"') => {
                edits.push((tokens.spans[index].clone(), "\"memory\"".to_owned()));
            }
            _ => {}
        }
    }
    edits
}

fn constraints(tokens: &Tokens, first: usize) -> Option<Edit> {
    let close = tokens.find(first, ")")?;
    let body = tokens.find(close, "{").filter(|&body| tokens.find(close, ";").is_none_or(|end| body < end))?;
    let joined: String = (first..close).map(|index| tokens.text(index).trim_matches('"')).collect();
    let member = |(number, constraint): (usize, &str)| {
        let digits: String = constraint.bytes().map(|byte| format!("{byte:02x}")).collect();
        format!("static const bool {CONSTRAINT}{first}_{number}_{digits} = true; ")
    };
    let end = tokens.spans[body].end;
    Some((end..end, joined.split(',').enumerate().map(member).collect()))
}

fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for (span, new) in edits {
        if span.start >= done {
            edited.extend([&text[done..span.start], &new]);
            done = span.end;
        }
    }
    edited + &text[done..]
}

struct Tokens<'a> {
    source: &'a str,
    spans: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    fn new(source: &'a str) -> Self {
        let (mut spans, mut at, mut is_system) = (Vec::new(), 0, false);
        while let Some(first) = source[at..].chars().next() {
            let rest = &source[at..];
            let length = if first == '#' || is_system {
                let line = rest.split_inclusive('\n').next().unwrap_or(rest);
                if let Some((_, flags)) = line.strip_prefix("# ").and_then(|marker| marker.rsplit_once('"')) {
                    is_system = flags.contains('3');
                }
                line.len()
            } else if first.is_whitespace() {
                first.len_utf8()
            } else {
                let length = token_length(rest, first);
                spans.push(at..at + length);
                length
            };
            at += length;
        }
        Self { source, spans }
    }

    fn text(&self, index: usize) -> &'a str {
        self.spans.get(index).map_or("", |span| &self.source[span.clone()])
    }

    fn find(&self, from: usize, text: &str) -> Option<usize> {
        (from..self.spans.len()).find(|&index| self.text(index) == text)
    }

    /// The first token of each `template class …;`.
    fn instances(&self) -> impl Iterator<Item = usize> {
        (0..self.spans.len()).filter(|&index| {
            self.text(index) == "template"
                && matches!(self.text(index + 1), "class" | "struct")
                && self.text(index.wrapping_sub(1)) != "extern"
        })
    }

    /// Replaces the tokens by spaces, and keeps what lies between them.
    fn blank(&self, indices: Range<usize>) -> Edit {
        let spans = &self.spans[indices.start..indices.end.min(self.spans.len())];
        let whole = spans[0].start..spans[spans.len() - 1].end;
        let edits = spans.iter().map(|span| (span.start - whole.start..span.end - whole.start, " ".repeat(span.len())));
        (whole.clone(), apply(&self.source[whole.clone()], edits.collect()))
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn token_length(rest: &str, first: char) -> usize {
    if first == '"' || first == '\'' {
        let mut escaped = false;
        let closes = |character| {
            let closes = !escaped && (character == first || character == '\n');
            escaped = !escaped && character == '\\';
            closes
        };
        return rest[1..].find(closes).map_or(rest.len(), |end| end + 2);
    }
    let word = rest.bytes().take_while(|&byte| is_word(byte) || (byte == b'\'' && first.is_ascii_digit())).count();
    if ["R", "u8R", "uR", "UR", "LR"].contains(&&rest[..word])
        && let Some((delimiter, _)) = rest[word..].strip_prefix('"').and_then(|raw| raw.split_once('('))
    {
        let closing = format!("){delimiter}\"");
        return rest.find(&closing).map_or(rest.len(), |end| end + closing.len());
    }
    word.max(first.len_utf8())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clobbers_change_and_strings_do_not() {
        let text = r#"asm(R"x(a: "$m0" ))x" :: "r"(b ? c : d) : "$a0:1", "memory"); f("asm(:::\"$m0\")", 1'0, '"');"#;
        assert_eq!(adapt(text), text.replace("\"$a0:1\"", "\"memory\""));
    }

    #[test]
    fn only_the_users_instances_of_vertices_are_dropped() {
        let system = "# 1 \"s.h\" 1 3\ntemplate class A<int>;\n# 2 \"k.cpp\" 2\n";
        let text = format!("{system}template class n::A<\nint>; template class B<int>; extern template class A<char>;");
        let kept = drop_instances(&text, |name| name == "A");
        assert_eq!(kept.lines().count(), text.lines().count());
        let rest = kept.strip_prefix(system).unwrap();
        assert_eq!(rest.trim_start(), "; template class B<int>; extern template class A<char>;");
    }
}
