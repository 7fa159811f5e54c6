//! Our stand-ins for what Poplar's SDK gives a kernel: predefined macros, headers and a copy routine.

use ipujit_ir::layout::{BANK_BYTES, MEMORY_BASE, PACKED_ADDRESS_MASK, REPEAT_COUNT_MASK, WORKERS};
use ipujit_ir::{Arch, Csr};

use crate::{Diagnostic, Source, isa};

/// What the name of every built-in file begins with.
pub(crate) const PREFIX: &str = "<built-in>/";

const TILE_DEFINES: &str = "arch/gc_tile_defines.h";
const HEADERS: [(&str, &str); 3] = [
    ("poplar/AvailableVTypes.h", include_str!("../sdk/poplar/AvailableVTypes.h")),
    ("poplar/StackSizeDefs.hpp", include_str!("../sdk/poplar/StackSizeDefs.hpp")),
    ("poplar/TileConstants.hpp", include_str!("../sdk/poplar/TileConstants.hpp")),
];

/// The control registers whose numbers the headers name, with `W` for workers and `S` for the supervisor.
const REGISTERS: [(&str, Csr); 6] = [
    ("W_WSR", Csr::WSR),
    ("W_FP_STS", Csr::FP_STS),
    ("W_FP_CLR", Csr::FP_CLR),
    ("W_FP_CTL", Csr::FP_CTL),
    ("S_FP_ICTL", Csr::FP_ICTL),
    ("S_CCCSLOAD", Csr::CCCSLOAD),
];
const FP8_REGISTERS: [(&str, Csr); 4] = [
    ("W_FP_NFMT", Csr::FP_NFMT),
    ("W_FP_SCL", Csr::FP_SCL),
    ("S_FP_INFMT", Csr::FP_INFMT),
    ("S_FP_ISCL", Csr::FP_ISCL),
];

pub(crate) fn header_names<'a>() -> impl Iterator<Item = &'a str> {
    HEADERS.iter().map(|&(name, _)| name).chain([TILE_DEFINES])
}

/// The text of the built-in header `name`.
pub(crate) fn header(name: &str, arch: Arch) -> Option<String> {
    if name == TILE_DEFINES {
        return Some(tile_defines(arch));
    }
    HEADERS.iter().find(|&&(header, _)| header == name).map(|&(_, text)| text.to_owned())
}

/// The built-in unit that defines `symbol`.
pub(crate) fn routine(symbol: &str) -> Option<Source> {
    (symbol == "_Longmemcpy_entry").then(|| Source::text(format!("{PREFIX}copy.S"), include_str!("../sdk/copy.S")))
}

/// The macros that every unit starts with, each as `NAME=VALUE`.
pub(crate) fn predefined(arch: Arch) -> [String; 4] {
    [
        "__ASSEMBLER__=1".to_owned(),
        "__IPU__=1".to_owned(),
        format!("__IPU_ARCH_VERSION__={}", if arch == Arch::Ipu21 { 21 } else { 2 }),
        format!("__IPU_REPEAT_COUNT_SIZE__={}", REPEAT_COUNT_MASK.count_ones()),
    ]
}

/// The fixed part of the header, and then the values that the emulator defines elsewhere.
fn tile_defines(arch: Arch) -> String {
    let layout = [
        ("CTXT_WORKERS", WORKERS as u32),
        ("TMEM_REGION0_BASE_ADDR", MEMORY_BASE),
        ("TMEM_ELEMSIZE", BANK_BYTES),
        ("TMEM_FULL_ADDRESS_MASK", PACKED_ADDRESS_MASK),
        ("TMEM_BYTE_MAX_ADDRESS_WIDTH", PACKED_ADDRESS_MASK.count_ones()),
        ("CSR_W_REPEAT_COUNT__VALUE__MASK", REPEAT_COUNT_MASK),
    ];
    let registers = REGISTERS.iter().chain(if arch == Arch::Ipu21 { &FP8_REGISTERS[..] } else { &[] });
    let values = layout.into_iter().map(|(name, value)| (name.to_owned(), i64::from(value)));
    let values = values.chain(registers.map(|(name, csr)| (format!("CSR_{name}__INDEX"), csr.0.into())));
    let lines = values.chain(isa::flag_constants(arch)).map(|(name, value)| format!("#define {name} {value}\n"));
    std::iter::once(include_str!("../sdk/arch/gc_tile_defines.h").to_owned()).chain(lines).collect()
}

/// If `message` blames a name that a built-in header defines, says which header to include.
pub(crate) fn advise(message: Diagnostic) -> Diagnostic {
    let Some(name) = message.culprit() else { return message };
    let forms = [format!("#define {name} "), format!(".macro {name} ")];
    let defines = |text: String| forms.iter().any(|form| text.contains(form));
    let source = |arch| header_names().find(|candidate| header(candidate, arch).is_some_and(defines));
    match (source(Arch::Ipu2), source(Arch::Ipu21)) {
        (Some(header), _) => message.only_help(format!("it comes from `#include \"{header}\"`")),
        (None, Some(header)) => message.only_help(format!("it comes from `#include \"{header}\"`, on `ipu21` only")),
        (None, None) => message,
    }
}
