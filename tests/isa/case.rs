//! Cases, one to a line: `code | state before | state after`.
//!
//! - The code is written as in the reference, with `$mX`, `$apD` and so on for registers. The first
//!   instruction is the one under test. Before it may come `.supervisor`, or `nop;` to align a `rpt`.
//! - A state is a list of `place=value`: see [`crate::state`] and [`crate::value`]. A register's place is
//!   its name, such as `X`. Instead of a state after, `fault=KIND` expects a fault that changes nothing.
//! - Whatever is not listed after must be unchanged.
//! - Each case also runs with `D` in the registers of each source, and in registers that discard.

use ipujit_frontend::Form;
use ipujit_testkit::guest::Guest;
use ipujit_tile::VertexKind;

use crate::state::{self, State};
use crate::value::Value;

#[derive(Clone)]
pub(crate) struct Case {
    code: String,
    before: String,
    after: String,
}

/// The cases in `text`, without its comments and blank lines.
pub(crate) fn parse(text: &str) -> Vec<Case> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(Case::new).collect()
}

/// Runs all of `cases`, and reports every one that fails.
pub(crate) fn check_all(cases: &[Case]) {
    assert!(!cases.is_empty());
    let runs = cases.iter().flat_map(|case| case.allocations().into_iter().map(move |names| case.check(&names)));
    let failures: Vec<_> = runs.filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

/// A named register operand, and the registers that it has been given.
#[derive(Clone)]
struct Name {
    placeholder: String,
    name: String,
    file: char,
    count: usize,
    first: usize,
}

impl Name {
    /// Reads a word such as `$apX`.
    fn new(placeholder: &str) -> Option<Self> {
        let (prefix, name) = placeholder.split_at(placeholder.find(char::is_uppercase)?);
        let (file, count) = match prefix {
            "$m" => ('m', 1),
            "$mp" => ('m', 2),
            "$a" => ('a', 1),
            "$ap" => ('a', 2),
            "$aq" => ('a', 4),
            _ => return None,
        };
        Some(Self { placeholder: placeholder.into(), name: name.into(), file, count, first: 0 })
    }

    fn operand(&self) -> String {
        let last = if self.count == 1 { String::new() } else { format!(":{}", self.first + self.count - 1) };
        format!("${}{}{last}", self.file, self.first)
    }

    fn discards(&self) -> bool {
        self.first >= if self.file == 'a' { 8 } else { 12 }
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '$' || c == '_'
}

impl Case {
    pub(crate) fn new(line: &str) -> Self {
        let [code, before, after] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("`{line}` should have three parts");
        };
        Self { code: code.into(), before: before.into(), after: after.into() }
    }

    /// The form of the instruction under test.
    pub(crate) fn form(&self) -> &'static Form {
        let code = self.code_for(&self.names());
        let first = code.trim_start_matches(".supervisor").trim_start_matches("nop;").split(';').next();
        first.and_then(Form::of).unwrap_or_else(|| panic!("`{code}` should start with an instruction"))
    }

    /// The named registers, each in a place of its own.
    fn names(&self) -> Vec<Name> {
        let mut names: Vec<Name> = Vec::new();
        for mut name in self.code.split(|c| !is_word(c)).filter_map(Name::new) {
            if names.iter().all(|known| known.name != name.name) {
                let last = names.iter().rfind(|known| known.file == name.file);
                name.first = last.map_or(0, |last| last.first + last.count).next_multiple_of(name.count.max(2));
                names.push(name);
            }
        }
        names
    }

    /// The ways to place the names: apart, with `D` over each source that is only read, and with `D` discarded.
    fn allocations(&self) -> Vec<Vec<Name>> {
        let names = self.names();
        let is_set = |state: &str, name: &str| state::items(state).any(|(place, _)| place == name);
        let Some(index) = names.iter().position(|name| name.name == "D" && !is_set(&self.before, "D")) else {
            return vec![names];
        };
        let dst = &names[index];
        let sources =
            names.iter().filter(|name| name.file == dst.file && name.name != "D" && !is_set(&self.after, &name.name));
        let aliased = sources.map(|source| source.first / dst.count * dst.count);
        let firsts = [dst.first].into_iter().chain(aliased).chain([if dst.file == 'a' { 8 } else { 14 }]);
        let moved = |first| {
            let mut names = names.clone();
            names[index].first = first;
            names
        };
        firsts.map(moved).collect()
    }

    fn code_for(&self, names: &[Name]) -> String {
        let replace = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word(c));
            let name = names.iter().find(|name| name.placeholder == word);
            name.map_or_else(|| piece.to_owned(), |name| name.operand() + &piece[word.len()..])
        };
        self.code.split_inclusive(|c| !is_word(c)).map(replace).collect()
    }

    fn guest(&self, code: &str) -> Guest {
        match code.strip_prefix(".supervisor") {
            Some(code) => Guest::new(VertexKind::Supervisor, &format!("{code}\n.supervisor\nbr $lr")),
            // An engine may skip flags that the program cannot see.
            None if self.after.contains("flags=") => {
                Guest::worker(&format!("{code}\nget $azero, $FP_STS\nexitz $mzero"))
            }
            None => Guest::worker(&format!("{code}\nexitz $mzero")),
        }
    }

    fn check(&self, names: &[Name]) -> Result<(), String> {
        let code = self.code_for(names);
        let mut guest = self.guest(&code);
        let entry = guest.launch.entry;
        let apply = |state: &mut State, text| {
            for (place, value) in state::items(text).filter(|&(place, _)| place != "fault") {
                match names.iter().find(|name| name.name == place) {
                    Some(name) if name.discards() => {}
                    Some(name) => state.set(&format!("{}{}", name.file, name.first), &Value::parse(value, entry)),
                    None => state.set(place, &Value::parse(value, entry)),
                }
            }
        };
        let mut expected = State::background();
        apply(&mut expected, &self.before);
        expected.store(&mut guest);
        apply(&mut expected, &self.after);

        let fault = guest.try_run().err().map(|fault| fault.kind.name());
        let expected_fault = state::items(&self.after).find(|&(place, _)| place == "fault").map(|(_, kind)| kind);
        let mut differences = expected.differences(&mut guest);
        differences.extend((fault != expected_fault).then(|| format!("the fault is {fault:?}")));
        if differences.is_empty() {
            return Ok(());
        }
        Err(format!("{code} | {} | {}\n    {}", self.before, self.after, differences.join("\n    ")))
    }
}
