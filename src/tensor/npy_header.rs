//! The header of a `.npy` file that holds plain numbers.
//!
//! The crates on offer read one as any Python literal, in time exponential in its nesting, and trust its sizes.
//! Such an array has only three flat fields, so they are picked out here.

use std::io::{self, Read, Write};

const MAGIC: &[u8] = b"\x93NUMPY";
/// Far more than the header of any array of numbers.
const MAX_BYTES: u32 = 16 << 10;
/// The elements begin at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) struct Header {
    /// As in `<f4`. An array of records has none.
    pub(super) element: Option<String>,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
}

impl Header {
    /// Reads up to the first element.
    pub(super) fn read(file: &mut dyn Read) -> io::Result<Self> {
        let mut start = Vec::new();
        file.take(MAGIC.len() as u64 + 2).read_to_end(&mut start)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => return Err(io::Error::other(format!("version {major}.{minor} is unknown"))),
            _ => return Err(io::Error::other("it does not begin as one")),
        };
        let mut length = [0; 4];
        file.read_exact(&mut length[..length_bytes])?;
        let length = u32::from_le_bytes(length);
        if length > MAX_BYTES {
            return Err(io::Error::other(format!("its header is longer than the limit of {MAX_BYTES} bytes")));
        }
        let mut text = vec![0; length as usize];
        file.read_exact(&mut text)?;
        Self::parse(&String::from_utf8_lossy(&text)).ok_or_else(|| io::Error::other("its header is damaged"))
    }

    /// `text` is like `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(text: &str) -> Option<Self> {
        let text: String = text.replace('"', "'").split_whitespace().collect();
        let after = |start: &str| Some(text.split_once(start)?.1);
        if after("'descr':[").is_some() {
            return Some(Self { element: None, fortran_order: false, shape: Vec::new() });
        }
        let extents = after("'shape':(")?.split_once(')')?.0.split_terminator(',');
        Some(Self {
            element: Some(after("'descr':'")?.split_once('\'')?.0.to_owned()),
            fortran_order: match after("'fortran_order':")?.split([',', '}']).next()? {
                "True" => true,
                "False" => false,
                _ => return None,
            },
            shape: extents.map(|extent| extent.parse().ok()).collect::<Option<_>>()?,
        })
    }
}

/// Writes the header of a row-major array.
pub(super) fn write(element: &str, shape: &[usize], file: &mut dyn Write) -> io::Result<()> {
    let extents: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({extents}), }}");
    let before = MAGIC.len() + 4;
    let width = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    let length = u16::try_from(width + 1).map_err(io::Error::other)?;
    file.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes(), format!("{text:width$}\n").as_bytes()].concat())
}
