//! Completes the last word of a command.

use super::listings::TOPICS;
use super::{Action, COMMANDS, action_named};
use crate::debug::Debugger;
use crate::debug::expression::STATE_NAMES;

impl Debugger {
    /// Where the last word of `line` begins, and the words that could replace it, in order.
    pub fn complete(&self, line: &str) -> (usize, Vec<String>) {
        let command = line.trim_start().split_once([' ', '/']).map(|(name, _)| action_named(name));
        let is_part = |each: char| each.is_alphanumeric() || "_.$".contains(each) || each == '-' && command.is_none();
        let start = line.trim_end_matches(is_part).len();
        let mut words: Vec<String> = match command {
            None => COMMANDS.iter().map(|command| command.0[0].to_owned()).collect(),
            Some(Ok(Action::Info)) => TOPICS.map(str::to_owned).into(),
            Some(Ok(Action::Break | Action::List)) if !line.contains(" if ") => {
                self.subject.labels().map(|label| label.name.clone()).collect()
            }
            Some(Ok(Action::Break | Action::Watch | Action::Print | Action::Examine)) => self.value_names(),
            Some(_) => vec![],
        };
        words.retain(|word| word.starts_with(&line[start..]) && !word.contains(char::is_control));
        words.sort();
        words.dedup();
        (start, words)
    }

    fn value_names(&self) -> Vec<String> {
        let aliases = self.subject.aliases.near(self.subject.program(), self.here()).map(|alias| alias.name.clone());
        let numbered = (0..12).map(|index| format!("m{index}")).chain((0..8).map(|index| format!("a{index}")));
        let registers = aliases.chain(numbered).chain(STATE_NAMES.map(|(name, _)| name.to_owned()));
        registers
            .map(|name| format!("${name}"))
            .chain(self.subject.map.tensors().map(|tensor| tensor.name.clone()))
            .collect()
    }
}
