//! One name for every place that a listing refers to, though several units may have used the same.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use crate::link::Unit;
use crate::object::{Address, Base, Binding, Stack};

/// Names that are in use, each with the last number that was added to it.
#[derive(Default)]
pub(super) struct Taken(HashMap<String, u32>);

impl Taken {
    pub(super) fn reserve(&mut self, name: &str) {
        self.0.entry(name.to_owned()).or_insert(1);
    }

    /// `name`, with a number after it if it is in use.
    pub(super) fn claim(&mut self, name: &str) -> String {
        let mut free = name.to_owned();
        while self.0.contains_key(&free) {
            let count = self.0.get_mut(name).expect("the plain name was tried first");
            *count += 1;
            free = format!("{name}.{count}");
        }
        self.reserve(&free);
        free
    }
}

pub(super) struct Label {
    pub(super) name: String,
    pub(super) binding: Binding,
    pub(super) stack: Option<Stack>,
}

/// The labels of one unit, by section and offset.
#[derive(Default)]
pub(super) struct Labels(pub(super) BTreeMap<(u32, i64), Vec<Label>>);

impl Labels {
    /// The unit's own labels, and a new one wherever one of `uses` points and none stands.
    pub(super) fn new(
        unit: &Unit,
        is_chosen: impl Fn(usize) -> bool,
        uses: impl Iterator<Item = Address>,
        taken: &mut Taken,
    ) -> Self {
        let mut labels = Self::default();
        for (index, definition) in unit.object.definitions.iter().enumerate() {
            let Some(Base::Section(section)) = definition.address.base else { continue };
            let (name, binding) = match is_chosen(index) {
                true => (definition.name.clone(), definition.binding),
                false => (taken.claim(&definition.name), Binding::Local),
            };
            let label = Label { name, binding, stack: definition.stack };
            labels.0.entry((section, definition.address.offset)).or_default().push(label);
        }
        labels.0.values_mut().for_each(|same| same.sort_by(|one, other| one.name.cmp(&other.name)));
        for (section, offset) in uses.filter_map(|address| nearest_place(unit, address)) {
            let same = labels.0.entry((section, offset)).or_default();
            if same.iter().all(|label| label.binding == Binding::Weak) {
                let address = unit.value(Address { base: Some(Base::Section(section)), offset });
                let name = taken.claim(&format!(".L{address:x}"));
                same.insert(0, Label { name, binding: Binding::Local, stack: None });
            }
        }
        labels
    }

    /// An expression for `address`, which must have been among the uses.
    pub(super) fn expression(&self, unit: &Unit, address: Address) -> Option<String> {
        let (name, rest) = match address.base? {
            Base::External(index) => (&unit.object.externals[index as usize].name, address.offset),
            Base::Section(_) => {
                let place = nearest_place(unit, address)?;
                let label = self.0[&place].iter().rfind(|label| label.binding != Binding::Weak)?;
                (&label.name, address.offset.wrapping_sub(place.1))
            }
        };
        Some(if rest == 0 { quoted(name).into() } else { format!("{}{rest:+}", quoted(name)) })
    }
}

/// The section in which `address` lies, and the offset in it that is closest.
fn nearest_place(unit: &Unit, address: Address) -> Option<(u32, i64)> {
    let Some(Base::Section(section)) = address.base else { return None };
    unit.sections[section as usize]?;
    Some((section, address.offset.clamp(0, unit.object.sections[section as usize].size().into())))
}

/// `name` as the assembler reads it.
pub(super) fn quoted(name: &str) -> Cow<'_, str> {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'));
    if is_plain { name.into() } else { format!("\"{name}\"").into() }
}
