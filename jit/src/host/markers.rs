//! Gets instructions past Cranelift that it cannot emit: F16C conversions, and short loads into vectors.
//!
//! Instructions that we use for nothing else, and that no optimiser rule touches, stand in for them. Each has
//! the length and operands of its replacement, so a few bytes are rewritten in place. A marker left unpatched
//! would compute garbage, so [`patch`] accounts for every one or refuses.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::types::{I16X8, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, SourceLoc, Value};

use crate::emitter::{CHECKED, Emitter};

/// An instruction with a three-byte VEX prefix: `C4`; `RXB` and the opcode map; `W`, a source register, `L`
/// and `pp`; then the opcode, and the ModRM byte that names the other operands.
struct Marker {
    clif: Opcode,
    mnemonic: &'static str,
    /// The map and the opcode.
    encoding: (u8, u8),
    replacement: &'static str,
    /// The map, the prefix's last byte and the opcode.
    patched: (u8, u8, u8),
}

#[rustfmt::skip]
const MARKERS: [Marker; 5] = [
    Marker { clif: Opcode::X86Pmulhrsw, mnemonic: "vpmulhrsw", encoding: (2, 0x0b), replacement: "vcvtph2ps", patched: (2, 0x79, 0x13) },
    Marker { clif: Opcode::Blendv, mnemonic: "vblendvps", encoding: (3, 0x4a), replacement: "vcvtps2ph", patched: (3, 0x79, 0x1d) },
    Marker { clif: Opcode::Uload8x8, mnemonic: "vpmovzxbw", encoding: (2, 0x30), replacement: "vpbroadcastw", patched: (2, 0x79, 0x79) },
    Marker { clif: Opcode::Uload16x4, mnemonic: "vpmovzxwd", encoding: (2, 0x33), replacement: "vmovd", patched: (1, 0x79, 0x6e) },
    Marker { clif: Opcode::Uload32x2, mnemonic: "vpmovzxdq", encoding: (2, 0x35), replacement: "vmovq", patched: (1, 0x7a, 0x7e) },
];

/// The operand is repeated so that it stays in a register.
pub(super) fn widen(emit: &mut Emitter, halves: Value) -> Value {
    let halves = emit.cast(I16X8, halves);
    emit.ins().x86_pmulhrsw(halves, halves)
}

pub(super) fn narrow(emit: &mut Emitter, singles: Value) -> Value {
    let singles = emit.cast(I32X4, singles);
    emit.ins().blendv(singles, singles, singles)
}

pub(super) fn load(emit: &mut Emitter, pointer: Value, offset: i32, width: u8) -> Value {
    match width {
        2 => emit.ins().uload8x8(CHECKED, pointer, offset),
        4 => emit.ins().uload16x4(CHECKED, pointer, offset),
        _ => emit.ins().uload32x2(CHECKED, pointer, offset),
    }
}

/// Gives each marker a source location of its own, and returns their opcodes by location. It must run after
/// the optimiser, which copies instructions without their locations.
pub(super) fn number(function: &mut Function) -> Vec<Opcode> {
    let instructions: Vec<_> = function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
    let mut markers = Vec::new();
    function.srclocs.clear();
    for instruction in instructions {
        let opcode = function.dfg.insts[instruction].opcode();
        if MARKERS.iter().any(|marker| marker.clif == opcode) {
            function.set_srcloc(instruction, SourceLoc::new(markers.len() as u32));
            markers.push(opcode);
        }
    }
    markers
}

/// The code with every marker replaced, or `None` if any is missing, repeated or not as expected.
pub(super) fn patch(code: &CompiledCode, markers: &[Opcode]) -> Option<Vec<u8>> {
    let mut bytes = code.code_buffer().to_vec();
    let mut waiting: Vec<_> = markers.iter().map(Some).collect();
    for range in code.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default()) {
        let opcode = waiting.get_mut(range.loc.bits() as usize)?.take()?;
        // Spill code may follow within the range.
        rewrite(*opcode, &mut bytes[range.start as usize..range.end as usize])?;
    }
    waiting.iter().all(Option::is_none).then_some(bytes)
}

/// Cranelift's listing, with a note of what each marker becomes.
pub(super) fn annotate(listing: &str) -> String {
    let annotated = listing.lines().map(|line| {
        match MARKERS.iter().find(|marker| line.trim_start().starts_with(marker.mnemonic)) {
            Some(marker) => format!("{line}  ; patched to {}\n", marker.replacement),
            None => format!("{line}\n"),
        }
    });
    annotated.collect()
}

fn rewrite(opcode: Opcode, instruction: &mut [u8]) -> Option<()> {
    let marker = MARKERS.iter().find(|marker| marker.clif == opcode)?;
    let [0xc4, map, last, operation, modrm, rest @ ..] = instruction else { return None };
    let (is_128_bits, reads_memory) = (*last & 0x87 == 1, *modrm >> 6 != 3);
    if (*map & 0x1f, *operation) != marker.encoding || !is_128_bits || reads_memory != opcode.can_load() {
        return None;
    }
    (*map, *last, *operation) = (*map & 0xe0 | marker.patched.0, marker.patched.1, marker.patched.2);
    if opcode == Opcode::Blendv {
        // vcvtps2ph has its destination in the other field, and ends with a rounding mode.
        *map = *map & 0x5f | (*map & 0x80) >> 2 | (*map & 0x20) << 2;
        *modrm = 0xc0 | (*modrm & 7) << 3 | *modrm >> 3 & 7;
        *rest.first_mut()? = 0;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    // The encodings are those that GNU as gives.
    #[test]
    fn markers_become_conversions_of_the_same_registers() {
        let mut widen = [0xc4, 0xc2, 0x31, 0x0b, 0xd1]; // vpmulhrsw xmm2, xmm9, xmm9
        assert_eq!(rewrite(Opcode::X86Pmulhrsw, &mut widen), Some(()));
        assert_eq!(widen, [0xc4, 0xc2, 0x79, 0x13, 0xd1]); // vcvtph2ps xmm2, xmm9
        let mut narrow = [0xc4, 0xc3, 0x31, 0x4a, 0xd1, 0x90]; // vblendvps xmm2, xmm9, xmm9, xmm9
        assert_eq!(rewrite(Opcode::Blendv, &mut narrow), Some(()));
        assert_eq!(narrow, [0xc4, 0x63, 0x79, 0x1d, 0xca, 0x00]); // vcvtps2ph xmm2, xmm9, 0
    }

    #[test]
    fn marked_loads_keep_their_address() {
        let mut load = [0xc4, 0x62, 0x79, 0x35, 0x4b, 0x08]; // vpmovzxdq xmm9, [rbx + 8]
        assert_eq!(rewrite(Opcode::Uload32x2, &mut load), Some(()));
        assert_eq!(load, [0xc4, 0x61, 0x7a, 0x7e, 0x4b, 0x08]); // {vex3} vmovq xmm9, [rbx + 8]
    }

    #[test]
    fn anything_unexpected_is_refused() {
        let from_memory = &mut [0xc4, 0xe2, 0x71, 0x0b, 0x10];
        let without_avx = &mut [0x66, 0x0f, 0x38, 0x0b, 0xd1];
        let cut_short = &mut [0xc4, 0xc2, 0x31];
        for bytes in [&mut from_memory[..], without_avx, cut_short] {
            assert_eq!(rewrite(Opcode::X86Pmulhrsw, bytes), None);
        }
    }
}
