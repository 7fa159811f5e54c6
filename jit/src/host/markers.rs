//! Gets F16C instructions past Cranelift, which cannot emit them.
//!
//! Two instructions that we use for nothing else, and that no optimiser rule touches, stand in for the
//! conversions. Each has the length and operands of its replacement, so three bytes are rewritten in place.
//! A marker left unpatched would compute garbage, so [`patch`] accounts for every one or refuses.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::types::{I16X8, I32X4};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, SourceLoc, Value};

use crate::emitter::Emitter;

/// The operand is repeated so that it stays in a register.
pub(super) fn widen(emit: &mut Emitter, halves: Value) -> Value {
    let halves = emit.cast(I16X8, halves);
    emit.ins().x86_pmulhrsw(halves, halves)
}

pub(super) fn narrow(emit: &mut Emitter, singles: Value) -> Value {
    let singles = emit.cast(I32X4, singles);
    emit.ins().blendv(singles, singles, singles)
}

/// Gives each marker a source location of its own, and returns their opcodes by location. It must run after
/// the optimiser, which copies instructions without their locations.
pub(super) fn number(function: &mut Function) -> Vec<Opcode> {
    let instructions: Vec<_> = function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
    let mut markers = Vec::new();
    for instruction in instructions {
        let opcode = function.dfg.insts[instruction].opcode();
        if matches!(opcode, Opcode::X86Pmulhrsw | Opcode::Blendv) {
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
    let note = |line: &str| match line.trim_start() {
        marker if marker.starts_with("vpmulhrsw") => "  ; patched to vcvtph2ps",
        marker if marker.starts_with("vblendvps") => "  ; patched to vcvtps2ph",
        _ => "",
    };
    listing.lines().flat_map(|line| [line, note(line), "\n"]).collect()
}

/// A three-byte VEX prefix is `C4`, then `RXB` and the opcode map, then `W`, a source register, `L` and `pp`.
fn rewrite(opcode: Opcode, instruction: &mut [u8]) -> Option<()> {
    const NO_SOURCE_128_BITS: u8 = 0x79;
    let is_plain =
        |map_byte: u8, map, source: u8, modrm: u8| map_byte & 0x1f == map && source & 0x87 == 1 && modrm >> 6 == 3;
    match (opcode, instruction) {
        // vpmulhrsw becomes vcvtph2ps.
        (Opcode::X86Pmulhrsw, [0xc4, map, source, operation @ 0x0b, modrm, ..])
            if is_plain(*map, 2, *source, *modrm) =>
        {
            (*source, *operation) = (NO_SOURCE_128_BITS, 0x13);
        }
        // vblendvps becomes vcvtps2ph, which has its destination in the other field.
        (Opcode::Blendv, [0xc4, map, source, operation @ 0x4a, modrm, rounding, ..])
            if is_plain(*map, 3, *source, *modrm) =>
        {
            (*source, *operation, *rounding) = (NO_SOURCE_128_BITS, 0x1d, 0);
            *map = *map & 0x5f | (*map & 0x80) >> 2 | (*map & 0x20) << 2;
            *modrm = 0xc0 | (*modrm & 7) << 3 | *modrm >> 3 & 7;
        }
        _ => return None,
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
    fn anything_unexpected_is_refused() {
        let from_memory = &mut [0xc4, 0xe2, 0x71, 0x0b, 0x10];
        let without_avx = &mut [0x66, 0x0f, 0x38, 0x0b, 0xd1];
        let cut_short = &mut [0xc4, 0xc2, 0x31];
        for bytes in [&mut from_memory[..], without_avx, cut_short] {
            assert_eq!(rewrite(Opcode::X86Pmulhrsw, bytes), None);
        }
    }
}
