//! The linked program, printed as assembly.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use ipujit_ir::{Bundle, Data, Failure, MainOp, Program, Symbol, SymbolKind};

const BYTES_PER_ROW: usize = 16;

/// The linked program as assembly, with macros expanded and each line's address and source.
pub fn listing(program: &Program) -> String {
    Listing(program).to_string()
}

struct Listing<'p>(&'p Program);

enum Row<'p> {
    Label(&'p Symbol),
    Code(&'p Bundle),
    Bytes(&'p [u8]),
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Program { symbols, bundles, data, .. } = self.0;
        let code = bundles.iter().filter(|bundle| *bundle.main_op() != MainOp::Fail(Failure::Data));
        let mut rows: Vec<_> = symbols.iter().map(|symbol| (symbol.address, Row::Label(symbol))).collect();
        rows.extend(code.map(|bundle| (bundle.address(), Row::Code(bundle))));
        rows.extend(data.iter().flat_map(|data| byte_rows(data, symbols)));
        rows.sort_by_key(|&(address, _)| address);
        let mut mode = None;
        for (address, row) in rows {
            match row {
                Row::Label(symbol) if symbol.kind == SymbolKind::Missing => {
                    writeln!(f, ".extern {}  // missing: {address:#x}", symbol.name)?
                }
                Row::Label(symbol) if symbol.global => writeln!(f, "\n.globl {0}\n{0}:", symbol.name)?,
                Row::Label(symbol) => writeln!(f, "{}:", symbol.name)?,
                Row::Code(bundle) => {
                    if mode.replace(bundle.mode) != Some(bundle.mode) {
                        writeln!(f, ".{}", format!("{:?}", bundle.mode).to_lowercase())?;
                    }
                    self.bundle(f, bundle)?;
                }
                Row::Bytes(bytes) => {
                    let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
                    writeln!(f, "  {address:05x}  .byte {}", bytes.join(", "))?;
                }
            }
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn bundle(&self, f: &mut Formatter, bundle: &Bundle) -> fmt::Result {
        let text = match (bundle.main.as_ref().map(|main| &*main.text), bundle.aux.as_ref().map(|aux| &*aux.text)) {
            (Some(main), Some(aux)) => format!("{{ {main} ; {aux} }}"),
            (main, aux) => main.or(aux).unwrap_or_default().to_owned(),
        };
        let origin = self.0.sources.origin(bundle.origin());
        let file = Path::new(&self.0.sources.file(origin).name).file_name().unwrap_or_default();
        writeln!(f, "  {:05x}  {text:<72} // {}:{}", bundle.address(), file.display(), origin.line)
    }
}

/// The rows of `data`. A new one begins at each of `symbols`, which are in address order.
fn byte_rows<'p>(data: &'p Data, symbols: &'p [Symbol]) -> impl Iterator<Item = (u32, Row<'p>)> {
    let (mut address, mut rest) = (data.address, data.bytes.as_slice());
    std::iter::from_fn(move || {
        let next = symbols.get(symbols.partition_point(|symbol| symbol.address <= address));
        let length =
            next.map_or(usize::MAX, |next| (next.address - address) as usize).min(BYTES_PER_ROW).min(rest.len());
        let row = (address, Row::Bytes(rest.split_off(..length).filter(|bytes| !bytes.is_empty())?));
        address += length as u32;
        Some(row)
    })
}
