//! The matrix unit: AMP and SLIC.

use ipujit_ir::{AuxOp, Format, MatrixFlow, MatrixStep};

use super::{F8V8, F16V4, F32, Family, Vector};
use crate::isa::Immediate::Matrix;
use crate::isa::Kind::{self, *};
use crate::isa::field::*;
use crate::isa::flags::MatrixFlags;
use crate::isa::row::Evidence::{self, Derived, Documented, Guessed};
use crate::isa::row::{Lane, Meaning, Rows};

pub(super) const FAMILY: Family = Family {
    title: "Matrix unit",
    introduction: "Each unit that takes part adds to its sum the dot product of X and one of its own weights. \
        [FLAGS](#flags) gives the number of *engines* (pairs of units) in each set, and selects the weight. Partial \
        sums Y shift in at the last engine, and results D out of the first. AMP shifts the staged chain, which it \
        swaps with the sums at phase 0. SLIC shifts the sums themselves, before adding. With f32 input, set 0 \
        shifts at even phases only, and set 1 at odd ones.",
    add_rows: |rows| {
        for (column, (flow, suffix)) in [(MatrixFlow::Amp, "amp"), (MatrixFlow::Slic, "slic")].into_iter().enumerate() {
            for (variant, opcodes) in VARIANTS {
                variant.add_row(rows, flow, suffix, opcodes[column]);
            }
        }
    },
};

#[derive(Clone, Copy)]
struct Variant {
    input: Vector,
    name: &'static str,
    partials: Format,
    result: Format,
    sets: u8,
}

/// Each variant, with its opcodes for AMP and for SLIC.
const VARIANTS: [(Variant, [u32; 2]); 7] = {
    use Format::{F16 as HALF, F32 as SINGLE};
    [
        (Variant { input: F16V4, name: "siso", partials: SINGLE, result: SINGLE, sets: 1 }, [0x5b00_0700, 0x5b00_0600]),
        (Variant { input: F16V4, name: "siho", partials: SINGLE, result: HALF, sets: 1 }, [0x5b00_0500, 0x5b00_0400]),
        (Variant { input: F16V4, name: "hiho", partials: HALF, result: HALF, sets: 1 }, [0x5b00_0100, 0x5b00_0000]),
        (Variant { input: F16V4, name: "hihov4", partials: HALF, result: HALF, sets: 2 }, [0x5b00_0740, 0x5b00_0640]),
        (Variant { input: F8V8, name: "hihov4", partials: HALF, result: HALF, sets: 2 }, [0x5b00_0940, 0x5b00_0a40]),
        (Variant { input: F32, name: "siso", partials: SINGLE, result: SINGLE, sets: 1 }, [0x5b00_0f00, 0x5b00_0e00]),
        (Variant { input: F32, name: "sisov2", partials: SINGLE, result: SINGLE, sets: 2 }, [0x5b00_0f40, 0x5b00_0e40]),
    ]
};

/// The operands of the variant with f16 input and f32 sums, which has aliases.
pub(super) fn siso_operands(flow: MatrixFlow) -> [Kind; 4] {
    VARIANTS[0].0.operands(flow)
}

impl Variant {
    fn add_row(self, rows: &mut Rows, flow: MatrixFlow, suffix: &str, opcode: u32) {
        let Self { input, partials, result, sets, .. } = self;
        let mnemonic = input.mnemonic(self.name) + suffix;
        let flags = self.flags(flow);
        let row = if (flow, flags.input, sets) == (MatrixFlow::Slic, Format::F32, 2) {
            rows.add(mnemonic, "Its data flow is not public", Meaning::Unsupported(Lane::Aux))
        } else {
            rows.aux(mnemonic, self.summary(), move |i| {
                let (engines, phase) = flags.decode(i.value(3)).expect("the operand has been checked");
                let step = MatrixStep { flow, input: flags.input, partials, result, sets, engines, phase };
                AuxOp::Matrix { step, dst: i.a(0), x: i.a(1), partials: i.a(2) }
            })
        };
        row.form(self.operands(flow), opcode, [R16, R12, R20, U6])
            .needs_ipu21(input.is_f8())
            .evidence(self.evidence(flow));
    }

    fn flags(self, flow: MatrixFlow) -> MatrixFlags {
        MatrixFlags { flow, input: self.input.shape.format }
    }

    /// How many partial sums go in, and results come out, at once.
    fn lanes(self) -> u8 {
        if self.input.shape.format == Format::F32 { 2 } else { 2 * self.sets }
    }

    fn operands(self, flow: MatrixFlow) -> [Kind; 4] {
        let (result, partials) = (self.result.registers(self.lanes()), self.partials.registers(self.lanes()));
        [ADst(result), ASrc(self.input.registers()), ASrc(partials), Imm(Matrix(self.flags(flow)))]
    }

    fn summary(self) -> String {
        let bits = |format: Format| 8 * format.bytes();
        let sets = if self.sets == 1 { "Set 0" } else { "Both sets" };
        let lanes = self.lanes();
        format!("{sets}; {lanes} × f{} in, {lanes} × f{} out", bits(self.partials), bits(self.result))
    }

    fn evidence(self, flow: MatrixFlow) -> Evidence {
        match (flow, self.input.shape.format, self.sets) {
            (MatrixFlow::Slic, Format::F32, _) => Guessed,
            (_, _, 1) => Documented,
            _ => Derived,
        }
    }
}
