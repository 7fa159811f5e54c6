//! Writes a `.gp` file to the layout that real ones have.

use self::Value::{Bytes, Pointers, Struct, Structs};

/// What a pointer in a Cap'n Proto message leads to.
enum Value {
    /// Two words of data, and pointers.
    Struct([u32; 4], Vec<Value>),
    Structs(Vec<Value>),
    Pointers(Vec<Value>),
    Bytes(Vec<u8>),
}

impl Value {
    /// Adds it to `words`, with its pointer at `at`.
    fn write(&self, words: &mut Vec<u64>, at: usize) {
        let start = words.len();
        let shape = |value: &Self| if let Struct(_, pointers) = value { pointers.len() } else { 0 };
        let (kind, size) = match self {
            Struct(_, pointers) => {
                words.resize(start + 2 + pointers.len(), 0);
                self.fill(words, start);
                (0, 2 | pointers.len() << 16)
            }
            Structs(all) => {
                let pointers = all.iter().map(shape).max().unwrap_or(0);
                words.push((all.len() << 2 | 2 << 32 | pointers << 48) as u64);
                words.resize(start + 1 + all.len() * (2 + pointers), 0);
                all.iter().enumerate().for_each(|(index, each)| each.fill(words, start + 1 + index * (2 + pointers)));
                (1, 7 | (all.len() * (2 + pointers)) << 3)
            }
            Pointers(all) => {
                words.resize(start + all.len(), 0);
                all.iter().enumerate().for_each(|(index, each)| each.write(words, start + index));
                (1, 6 | all.len() << 3)
            }
            Bytes(bytes) => {
                words.extend(
                    bytes.chunks(8).map(|part| part.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))),
                );
                (1, 2 | bytes.len() << 3)
            }
        };
        words[at] = (kind | (start - at - 1) << 2 | size << 32) as u64;
    }

    fn fill(&self, words: &mut Vec<u64>, start: usize) {
        let Struct(data, pointers) = self else { panic!("only a struct has fields") };
        for (word, [low, high]) in words[start..].iter_mut().zip(data.as_chunks().0) {
            *word = u64::from(*high) << 32 | u64::from(*low);
        }
        pointers.iter().enumerate().for_each(|(index, each)| each.write(words, start + 2 + index));
    }
}

fn text(text: &str) -> Value {
    Bytes([text.as_bytes(), b"\0"].concat())
}

fn parent(pointers: impl Into<Vec<Value>>) -> Value {
    Struct([0; 4], pointers.into())
}

/// `struct Scale : Vertex { Input<Vector<float, ONE_PTR, 8>> x; unsigned n; Mystery odd; }`
///
/// If the type of `odd` is known, it is `unsigned`.
fn vertices(is_odd_known: bool) -> Value {
    let field = |name, kind, offset| Struct([0, name, 0, 0], vec![Struct([kind, offset, 0, 0], vec![])]);
    let types = [[16 << 16, 0, 0, 0], [2, 0, 8, 3 << 16], [1, 1, 0, 0], [7 << 16, 0, 0, 0], [99, 0, 0, 0]];
    let tables = parent([
        Structs(vec![field(1, 3, 4), field(0, 2, 0), field(2, if is_odd_known { 3 } else { 4 }, 8)]),
        Structs(vec![parent([text("Scale"), Struct([12, 0, 0, 0], vec![])])]),
        Structs(types.map(|data| Struct(data, vec![])).into()),
        Pointers(["x", "n", "odd"].map(text).into()),
    ]);
    parent([tables, Structs(vec![parent([text("__runCodelet_Scale")])])])
}

/// A plain message with an entry for each target and its object.
pub(crate) fn write(is_odd_known: bool, targets: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    let target =
        |(name, object)| parent([text(name), text(name), vertices(is_odd_known), Pointers(vec![Bytes(object)])]);
    let mut words = vec![0];
    parent([Structs(targets.into_iter().map(target).collect())]).write(&mut words, 0);
    [(words.len() as u64) << 32].into_iter().chain(words).flat_map(u64::to_le_bytes).collect()
}
