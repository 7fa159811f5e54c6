//! Our stand-ins for what Poplar's SDK gives a kernel: predefined macros and headers.

use std::collections::HashMap;
use std::sync::LazyLock;

use ipujit_ir::layout::{BANK_BYTES, MEMORY_BASE, PACKED_ADDRESS_MASK, REPEAT_COUNT_MASK, WORKERS};
use ipujit_ir::{Arch, Csr, fp_bits};

use crate::{Diagnostic, isa};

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

const FLAGS: [(&str, u32); 3] =
    [("INV", fp_bits::INVALID), ("DIV0", fp_bits::DIVIDE_BY_ZERO), ("OFLO", fp_bits::OVERFLOW)];
const MODES: [(&str, u32); 3] =
    [("RND", fp_bits::ROUNDING), ("ESR", fp_bits::STOCHASTIC), ("NANOO", fp_bits::NAN_ON_OVERFLOW)];
/// The floating-point registers, each with the fields that it has beside [`FLAGS`].
const FIELDS: [(&str, &[(&str, u32)]); 4] = [
    ("W_FP_STS", &[]),
    ("W_FP_CLR", &[("ZAACC", fp_bits::ZERO_ACCUMULATORS)]),
    ("W_FP_CTL", &MODES),
    ("S_FP_ICTL", &MODES),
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
        ("TMEM_BASE_ADDR", MEMORY_BASE),
        ("TMEM_REGION0_BASE_ADDR", MEMORY_BASE),
        ("TMEM_ELEMSIZE", BANK_BYTES),
        ("TMEM_FULL_ADDRESS_MASK", PACKED_ADDRESS_MASK),
        ("TMEM_BYTE_MAX_ADDRESS_WIDTH", PACKED_ADDRESS_MASK.count_ones()),
        ("CSR_W_REPEAT_COUNT__VALUE__MASK", REPEAT_COUNT_MASK),
    ];
    let registers = REGISTERS.iter().chain(if arch == Arch::Ipu21 { &FP8_REGISTERS[..] } else { &[] });
    let values = layout.into_iter().map(|(name, value)| (name.to_owned(), i64::from(value)));
    let values = values.chain(registers.map(|(name, csr)| (format!("CSR_{name}__INDEX"), csr.0.into())));
    let lines = values
        .chain(field_constants())
        .chain(isa::flag_constants(arch))
        .map(|(name, value)| format!("#define {name} {value}\n"));
    std::iter::once(include_str!("../sdk/arch/gc_tile_defines.h").to_owned()).chain(lines).collect()
}

/// The shift and the unshifted mask of each field.
fn field_constants() -> impl Iterator<Item = (String, i64)> {
    FIELDS.into_iter().flat_map(|(register, own)| {
        FLAGS.iter().chain(own).flat_map(move |&(field, bits)| {
            let shift = bits.trailing_zeros();
            [("SHIFT", shift), ("MASK", bits >> shift)]
                .map(|(part, value)| (format!("CSR_{register}__{field}__{part}"), value.into()))
        })
    })
}

/// The built-in header that defines `name`, and the first architecture on which it does.
pub(crate) fn header_of(name: &str) -> Option<(&'static str, Arch)> {
    static HOMES: LazyLock<HashMap<String, (&str, Arch)>> = LazyLock::new(|| {
        let mut homes = HashMap::new();
        for (file, arch) in
            [Arch::Ipu2, Arch::Ipu21].into_iter().flat_map(|arch| header_names().map(move |file| (file, arch)))
        {
            for line in header(file, arch).unwrap_or_default().lines() {
                if let ["#define" | ".macro", name, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
                    homes.entry(name.to_owned()).or_insert((file, arch));
                }
            }
        }
        homes
    });
    HOMES.get(name).copied()
}

/// If `message` blames a name that a built-in header defines, says which header to include.
pub(crate) fn advise(message: Diagnostic) -> Diagnostic {
    let Some((header, arch)) = message.culprit().and_then(header_of) else { return message };
    let only = if arch == Arch::Ipu21 { ", on `ipu21` only" } else { "" };
    message.only_help(format!("it comes from `#include \"{header}\"`{only}"))
}
