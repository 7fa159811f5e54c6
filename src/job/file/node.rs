//! Typed access to parsed TOML, with errors that point into the file.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use ipujit_ir::SourceFile;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::Site;
use crate::named::not_one_of;
use crate::tensor::Number;
use crate::{Error, Result};

pub(super) fn parse(file: &Arc<SourceFile>) -> Result<Spanned<DeValue<'_>>> {
    match DeTable::parse(&file.text) {
        Ok(table) => Ok(Spanned::new(0..0, DeValue::Table(table.into_inner()))),
        Err(error) => {
            let span = error.span().unwrap_or_default();
            // Text pasted from a document may hold spaces and quotes that only look right.
            let lookalike =
                file.text.get(span.start..).and_then(|rest| rest.chars().next()).filter(|first| !first.is_ascii());
            let note =
                lookalike.map(|found| format!("the character here is U+{:04X}, which is not ASCII", u32::from(found)));
            let error = Error::input(format!("the job is not valid TOML: {}", error.message()));
            Err(note.into_iter().fold(error.at(&Site(Some((file.clone(), span)))), Error::note))
        }
    }
}

/// A value in a job file.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) file: &'a Arc<SourceFile>,
    pub(super) value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a>(Node<'a>);

impl<'a> Node<'a> {
    pub(crate) fn site(self) -> Site {
        self.site_of(self.value.span())
    }

    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error::input(message).at(&self.site())
    }

    /// Points the error of `result` at this value.
    pub(crate) fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(&self.site()))
    }

    pub(crate) fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    /// Asking [`Node::number`] instead would word an error, which takes time in proportion to the file.
    pub(super) fn is_number(self) -> bool {
        matches!(self.value.get_ref(), DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_))
    }

    pub(crate) fn is_text(self) -> bool {
        self.value.get_ref().is_str()
    }

    pub(crate) fn text(self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("a string in quotes"))
    }

    pub(crate) fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    /// One of the variants of a named enum.
    pub(crate) fn word<T: FromStr<Err = Error>>(self) -> Result<T> {
        self.blame(self.text()?.parse())
    }

    pub(crate) fn number(self) -> Result<Number> {
        let number = match self.value.get_ref() {
            DeValue::Integer(integer) => {
                i128::from_str_radix(integer.as_str(), integer.radix()).ok().map(Number::Integer)
            }
            DeValue::Float(float) => {
                let is_as_written = |value: &f64| !value.is_infinite() || float.as_str().ends_with("inf");
                float.as_str().parse().ok().filter(is_as_written).map(Number::Float)
            }
            &DeValue::Boolean(value) => Some(Number::Integer(value.into())),
            _ => return Err(self.expected("a number")),
        };
        number.ok_or_else(|| self.error("this number is too large"))
    }

    /// A count, size or address.
    pub(crate) fn unsigned<T: TryFrom<i128>>(self) -> Result<T> {
        match self.value.get_ref().is_integer().then(|| self.number()).transpose()? {
            Some(Number::Integer(..0)) => Err(self.error("this number cannot be negative")),
            Some(Number::Integer(value)) => value.try_into().map_err(|_| self.error("this number is too large")),
            _ => Err(self.expected("an integer")),
        }
    }

    pub(crate) fn items(self) -> Result<impl ExactSizeIterator<Item = Node<'a>>> {
        let items = self.value.get_ref().as_array().ok_or_else(|| self.expected("a list in square brackets"))?;
        Ok(items.iter().map(move |value| Node { value, ..self }))
    }

    pub(crate) fn list<T>(self, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.items()?.map(read).collect()
    }

    /// The keys and values of a table, in the order of the file.
    pub(crate) fn entries(self) -> Result<Vec<(&'a str, Site, Node<'a>)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let entry = |(key, value): (&'a Spanned<std::borrow::Cow<str>>, _)| {
            (&**key.get_ref(), self.site_of(key.span()), Node { value, ..self })
        };
        Ok(entries.into_iter().map(entry).collect())
    }

    /// A table that has no keys but these.
    pub(crate) fn table(self, known: &[&str]) -> Result<Table<'a>> {
        match self.entries()?.into_iter().find(|(key, ..)| !known.contains(key)) {
            Some((key, site, _)) if super::KEYS.contains(&key) => {
                Err(Error::input(format!("`{key}` is a top-level key"))
                    .at(&site)
                    .help("move it above the first `[table]`"))
            }
            Some((key, site, _)) => Err(not_one_of("key", key, known).at(&site)),
            None => Ok(Table(self)),
        }
    }

    pub(crate) fn get(self, key: &str) -> Option<Node<'a>> {
        self.value.get_ref().get(key).map(|value| Node { value, ..self })
    }

    fn expected(self, what: &str) -> Error {
        let found = match self.value.get_ref() {
            DeValue::String(_) => "a string",
            DeValue::Integer(_) => "an integer",
            DeValue::Float(_) => "a float",
            DeValue::Boolean(_) => "a boolean",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn site_of(self, span: Range<usize>) -> Site {
        Site(Some((self.file.clone(), span)))
    }
}

impl<'a> Table<'a> {
    pub(crate) fn get(self, key: &str) -> Option<Node<'a>> {
        self.0.get(key)
    }

    pub(crate) fn required(self, key: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.0.error(format!("the key `{key}` is missing")))
    }

    pub(crate) fn optional<T>(self, key: &str, read: impl FnOnce(Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// A list that may be left out.
    pub(crate) fn list<T>(self, key: &str, read: impl FnMut(Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        Ok(self.optional(key, |node| node.list(read))?.unwrap_or_default())
    }

    /// Whichever of `keys` is present. They exclude each other.
    pub(crate) fn at_most_one<'k>(self, keys: &[&'k str]) -> Result<Option<(&'k str, Node<'a>)>> {
        let mut present = keys.iter().filter_map(|&key| Some((key, self.get(key)?)));
        match (present.next(), present.next()) {
            (Some((first, _)), Some((second, node))) => {
                Err(node.error(format!("give `{first}` or `{second}`, not both")))
            }
            (first, _) => Ok(first),
        }
    }
}
