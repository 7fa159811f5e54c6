//! What a user knows of a vertex's inputs beyond their types. The expressions are Jinja's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use ipujit_ir::class::{Class, Holds, Scalar};
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, UndefinedBehavior, Value};

use super::choices::Choices;
use super::generate::element;
use super::range::Range;
use crate::error::Site;
use crate::job::file::{Node, read_toml, tolerance};
use crate::layout::element_dtype;
use crate::tensor::Number;
use crate::{Error, Result, Tolerance};

/// Bounds the work of one expression.
const FUEL: u64 = 10_000_000;

/// What the keys of a table of expressions name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aspect {
    /// A variable for later expressions.
    Let,
    /// The value of a field, or the contents of its tensors.
    Value,
    /// The number of elements of a field, or of each of its rows.
    Size,
    /// The least and the greatest of a field's random numbers.
    Range,
    /// Numbers that now and then take the place of a few of a field's random ones.
    Special,
    /// An alignment that a field's tensors always have, beyond what the class asks.
    Align,
    /// How many of the first elements of each of a field's tensors are compared.
    Compared,
    /// What the C++ finds in an input that it takes in another format than the assembly.
    ForCpp,
}

const ASPECTS: [(&str, Aspect); 8] = [
    ("let", Aspect::Let),
    ("fields", Aspect::Value),
    ("sizes", Aspect::Size),
    ("ranges", Aspect::Range),
    ("specials", Aspect::Special),
    ("aligns", Aspect::Align),
    ("compared", Aspect::Compared),
    ("cpp", Aspect::ForCpp),
];

#[derive(Clone, Debug)]
struct Rule {
    aspect: Aspect,
    key: String,
    text: String,
    site: Site,
}

/// A file of hints.
#[derive(Default)]
pub(super) struct Hints {
    /// More sources, which define what the others call.
    pub(super) sources: Vec<PathBuf>,
    pub(super) each: Vec<Hint>,
}

impl Hints {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut file = std::fs::File::open(path).map_err(|cause| Error::io("read", path, cause))?;
        read_toml(path, &mut file, |root| {
            let table = root.table(&["sources", "hint"])?;
            let sources = table.list("sources", |node| Ok(path.with_file_name(node.text()?)))?;
            Ok(Self { sources, each: table.list("hint", Hint::read)? })
        })
    }
}

/// One `[[hint]]`.
#[derive(Clone, Debug)]
pub(super) struct Hint {
    names: Vec<glob::Pattern>,
    rules: Vec<Rule>,
    pub(super) tolerance: Option<Tolerance>,
    /// The largest size to try.
    pub(super) largest: Option<usize>,
    /// The reason not to run the vertex, or none to lift that of an earlier hint.
    pub(super) skip: Option<Option<String>>,
}

impl Hint {
    pub(super) fn is_for(&self, class: &Class) -> bool {
        self.names.iter().any(|pattern| super::matches(pattern, &class.name))
    }

    /// Its patterns that match none of `names`.
    pub(super) fn unmatched(&self, names: &[String]) -> impl Iterator<Item = &str> {
        let is_unmatched = |pattern: &&glob::Pattern| !names.iter().any(|name| super::matches(pattern, name));
        self.names.iter().filter(is_unmatched).map(glob::Pattern::as_str)
    }

    fn read(node: Node) -> Result<Self> {
        let keys = [&["name", "largest", "scratch", "tolerance", "skip"][..], &ASPECTS.map(|(key, _)| key)].concat();
        let table = node.table(&keys)?;
        let (name, pattern) = (table.required("name")?, |node: Node| node.blame(super::pattern(node.text()?)));
        let mut rules = Vec::new();
        for (key, aspect) in ASPECTS {
            for (key, _, value) in table.optional(key, Node::entries)?.unwrap_or_default() {
                rules.push(Rule { aspect, key: key.to_owned(), text: expression(value)?, site: value.site() });
            }
        }
        let scratch = |node: Node| {
            Ok(Rule { aspect: Aspect::Compared, key: node.text()?.to_owned(), text: "0".to_owned(), site: node.site() })
        };
        rules.extend(table.list("scratch", scratch)?);
        Ok(Self {
            names: if name.is_list() { name.list(pattern)? } else { vec![pattern(name)?] },
            rules,
            tolerance: table.optional("tolerance", tolerance)?,
            largest: table.optional("largest", Node::unsigned)?,
            skip: table.optional("skip", skip)?,
        })
    }

    /// Refuses a field that none of the classes for which it is meant has, since that is likely a misspelling.
    pub(super) fn check(&self, classes: &[&Class]) -> Result<()> {
        let fields = classes.iter().filter(|class| self.is_for(class)).flat_map(|class| &class.members);
        let names: Vec<_> = fields.map(|member| member.name.as_str()).collect();
        let mut keys = self.rules.iter().filter(|rule| rule.aspect != Aspect::Let).map(|rule| (&rule.key, &rule.site));
        let stray = keys.find(|(key, _)| !names.is_empty() && !names.contains(&key.as_str()));
        stray.map_or(Ok(()), |(key, site)| Err(Error::unknown("field", key, names.clone()).at(site)))
    }
}

fn skip(node: Node) -> Result<Option<String>> {
    if matches!(node.boolean(), Ok(false)) { Ok(None) } else { node.text().map(|reason| Some(reason.to_owned())) }
}

fn expression(node: Node) -> Result<String> {
    match node {
        _ if node.is_text() => node.text().map(str::to_owned),
        _ if node.is_list() => Ok(format!("[{}]", node.list(expression)?.join(", "))),
        _ => node.number().map(|number| number.to_string().replace("NaN", "nan")),
    }
}

/// A number, or a list of them however deep.
#[derive(Clone, Debug)]
pub(super) enum Nested {
    Number(Number),
    List(Vec<Nested>),
}

impl Nested {
    fn of(value: &Value) -> Option<Self> {
        match value.kind() {
            ValueKind::Bool => Some(Self::Number(Number::Integer(value.is_true().into()))),
            ValueKind::Number if value.is_integer() => {
                Some(Self::Number(Number::Integer(value.clone().try_into().ok()?)))
            }
            ValueKind::Number => Some(Self::Number(Number::Float(value.clone().try_into().ok()?))),
            ValueKind::Seq | ValueKind::Iterable => {
                value.try_iter().ok()?.map(|item| Self::of(&item)).collect::<Option<_>>().map(Self::List)
            }
            _ => None,
        }
    }

    pub(super) fn to_range(&self, kind: Scalar) -> Option<Range> {
        let bounds = self.flat();
        Range::new(kind, *bounds.first()?, *bounds.last()?)
    }

    fn are_values_of(&self, kind: Scalar) -> bool {
        self.flat().into_iter().all(|number| match element_dtype(kind) {
            Some(dtype) => dtype.encode(number, &mut vec![]).is_ok(),
            None => kind == Scalar::Float(8) || Range::new(kind, number, number).is_some(),
        })
    }

    pub(super) fn flat(&self) -> Vec<Number> {
        match self {
            Self::Number(number) => vec![*number],
            Self::List(items) => items.iter().flat_map(Self::flat).collect(),
        }
    }
}

/// What the hints say of one input, by aspect and field.
#[derive(Clone, Debug, Default)]
pub(super) struct Advice(Vec<(Aspect, String, Nested)>);

impl Advice {
    pub(super) fn get(&self, aspect: Aspect, field: &str) -> Option<&Nested> {
        self.0.iter().rev().find(|(about, name, _)| (*about, name.as_str()) == (aspect, field)).map(|(.., value)| value)
    }

    pub(super) fn count(&self, aspect: Aspect, field: &str) -> Option<usize> {
        self.get(aspect, field)?.flat().first().map(|number| number.to_f64() as usize)
    }
}

/// The hints for one class, ready to be evaluated.
pub(super) struct Adviser<'a> {
    hints: Vec<&'a Hint>,
    class: &'a Class,
    environment: Environment<'static>,
    choices: Arc<Mutex<Choices>>,
}

impl<'a> Adviser<'a> {
    pub(super) fn new(hints: Vec<&'a Hint>, class: &'a Class) -> Self {
        let (mut environment, choices) = (Environment::new(), Arc::new(Mutex::new(Choices::replay(vec![]))));
        environment.set_fuel(Some(FUEL));
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let shared = choices.clone();
        environment.add_function("between", move |least: i64, most: i64| lock(&shared).between(least, most));
        let shared = choices.clone();
        environment.add_function("pick", move |first: Value, rest: Rest<Value>| {
            lock(&shared).pick(&[&[first], &rest[..]].concat())
        });
        Self { hints, class, environment, choices }
    }

    /// Evaluates every rule. `lengths` has the size drawn for each row.
    pub(super) fn advise(&self, lengths: &[usize], choices: &mut Choices) -> Result<Advice> {
        let arguments =
            self.class.name.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or_default();
        let argument = |text: &str| text.parse::<i64>().map_or_else(|_| Value::from(text), Value::from);
        let mut variables = BTreeMap::from([
            ("n", Value::from(lengths[0])),
            ("rows", Value::from(lengths.len())),
            ("lengths", Value::from(lengths.to_vec())),
            ("nan", Value::from(f64::NAN)),
            ("inf", Value::from(f64::INFINITY)),
            ("args", arguments.split(',').map(argument).collect()),
        ]);
        let mut advice = Advice::default();
        std::mem::swap(choices, &mut lock(&self.choices));
        let outcome = self.hints.iter().flat_map(|hint| &hint.rules).try_for_each(|rule| {
            let refuse =
                |why: String| Error::input(why).at(&rule.site).note(format!("the vertex is `{}`", self.class.name));
            let value =
                self.evaluate(&rule.text, &variables).map_err(|cause| refuse(format!("this hint fails: {cause}")))?;
            if rule.aspect != Aspect::Let {
                let numbers =
                    Nested::of(&value).ok_or_else(|| refuse(format!("this hint gives {value:?}, not numbers")))?;
                self.objection(rule, &numbers, &advice).map_or(Ok(()), |why| Err(refuse(why.to_owned())))?;
                advice.0.push((rule.aspect, rule.key.clone(), numbers));
            }
            if matches!(rule.aspect, Aspect::Let | Aspect::Value) {
                variables.insert(&rule.key, value);
            }
            Ok(())
        });
        std::mem::swap(choices, &mut lock(&self.choices));
        outcome.map(|()| advice)
    }

    /// Why the field of `rule` cannot take `numbers`, after the `earlier` advice.
    fn objection(&self, rule: &Rule, numbers: &Nested, earlier: &Advice) -> Option<&'static str> {
        let holds = &self.class.members.iter().find(|member| member.name == rule.key)?.holds;
        let count = |numbers: &Nested| numbers.flat().len();
        match (rule.aspect, numbers) {
            (Aspect::Align | Aspect::Compared, _) if holds.edge().is_none() => Some("this field has no tensor"),
            (Aspect::Align, &Nested::Number(Number::Integer(bytes))) if bytes.count_ones() == 1 && bytes > 0 => None,
            (Aspect::Align, _) => Some("an alignment is a power of two"),
            (Aspect::Compared, Nested::Number(Number::Integer(0..))) => None,
            (Aspect::Compared, _) => Some("this is no number of elements"),
            (Aspect::Range, _) if count(numbers) > 2 => Some("a range is a least and a greatest number"),
            (Aspect::Range, _) if numbers.to_range(element(holds)?).is_none() => {
                Some("no value of this field's type lies in this range")
            }
            (Aspect::Special, _) if !numbers.are_values_of(element(holds)?) => {
                Some("this field's type cannot hold each of these numbers")
            }
            (Aspect::ForCpp, _) if !matches!(holds, Holds::Edge(edge) if !edge.is_written()) => {
                Some("only an `Input` of one tensor can differ for the C++")
            }
            (Aspect::ForCpp, _) if earlier.get(Aspect::Value, &rule.key).map(count) != Some(count(numbers)) => {
                Some("`fields` must first give the assembly as many numbers")
            }
            _ => None,
        }
    }

    /// Text with statements in it is a template, whose output is the expression.
    fn evaluate(&self, text: &str, variables: &BTreeMap<&str, Value>) -> Result<Value, minijinja::Error> {
        let context: Value = variables.iter().map(|(&name, value)| (name, value.clone())).collect();
        let text = if text.contains("{%") { self.environment.render_str(text, &context)? } else { text.to_owned() };
        self.environment.compile_expression_owned(text)?.eval(context)
    }
}

fn lock(choices: &Mutex<Choices>) -> MutexGuard<'_, Choices> {
    choices.lock().expect("nothing panics under this lock")
}
