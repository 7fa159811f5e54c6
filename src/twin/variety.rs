//! Notices when assembly that never looked at its data could have given every result.

use std::collections::BTreeMap;

use crate::{DType, Tolerance};

/// The elements of a field on one input.
pub(super) struct Sample {
    pub(super) name: String,
    pub(super) dtype: DType,
    pub(super) tolerance: Tolerance,
    pub(super) before: Vec<u8>,
    /// What the C++ left, for an output. It is empty for data.
    pub(super) after: Vec<u8>,
    /// Whether the results may depend on `before`.
    pub(super) is_data: bool,
}

/// What has been seen of one element of an output.
struct Element {
    first: Vec<u8>,
    has_varied: bool,
    was_changed: bool,
}

/// What the inputs on which a vertex matched have in common.
#[derive(Default)]
pub(super) struct Variety {
    data: BTreeMap<String, Vec<u8>>,
    results: BTreeMap<String, Vec<Element>>,
    data_varied: bool,
    result_varied: bool,
}

impl Variety {
    pub(super) fn add(&mut self, samples: Vec<Sample>) {
        for Sample { name, dtype, tolerance, before, after, is_data } in samples {
            if self.result_varied {
                return;
            }
            let elements = self.results.entry(name.clone()).or_default();
            for (index, (old, new)) in before.chunks(dtype.size()).zip(after.chunks(dtype.size())).enumerate() {
                if index == elements.len() {
                    elements.push(Element { first: new.to_vec(), has_varied: false, was_changed: false });
                }
                let element = &mut elements[index];
                element.has_varied |= !tolerance.accepts(dtype, &element.first, new);
                element.was_changed |= !tolerance.accepts(dtype, old, new);
                // Neither storing a constant there nor leaving it alone would have done.
                self.result_varied |= element.has_varied && element.was_changed;
            }
            if is_data {
                self.data_varied |= *self.data.entry(name).or_insert_with(|| before.clone()) != before;
            }
        }
    }

    /// Whether the data varied, and the results did not.
    pub(super) fn is_lacking(&self) -> bool {
        self.data_varied && !self.result_varied
    }
}
