//! Software-pipelined loops, as kernels have them: a load, arithmetic and a store overlap in each bundle.

use ipujit_ir::AuxOp;

use super::Dice;
use super::draw::{STEPS, Wiring, has, is_streaming};
use super::routine::Routine;
use crate::isa::{Immediate, Instruction, Kind, Op};

/// Loads fill `$a0:1` and `$a2:3`, stores take `$a4:5`, and `$a6:7` stays as it is.
const PIPELINE: Wiring = Wiring { results: &[4], sources: &[0, 0, 2, 6] };
/// For a step that works further on the result.
const SECOND_STAGE: Wiring = Wiring { results: &[4], sources: &[4, 4, 0, 6] };
const MATRIX: Wiring = Wiring { results: &[4], sources: &[0, 0, 0, 2, 14] };

impl Routine<'_> {
    pub(super) fn streaming_loop(&mut self) {
        let streaming = self.palette.such(is_streaming);
        let forms = if self.rng.bool() { streaming } else { self.palette.aux.clone() };
        let mut body = Vec::new();
        for (position, transfer) in self.transfers().into_iter().enumerate() {
            let (form, wiring) = (self.rng.pick(&forms), if position == 0 { PIPELINE } else { SECOND_STAGE });
            let aux = Instruction::new(form, self.operands(form, wiring, false), self.mode);
            let idle = self.rng.chance(if position == 0 { 0.1 } else { 0.5 });
            body.push((transfer, if idle { "fnop".to_owned() } else { aux.to_string() }));
        }
        self.pipelined(&body);
    }

    /// One AMP or SLIC instruction through all its phases.
    pub(super) fn matrix_loop(&mut self) {
        let is_flags = |kind| matches!(kind, Kind::Imm(Immediate::Matrix(_)));
        let form = self.rng.pick(&self.palette.such(|form| form.is_supported() && has(form, is_flags)));
        let Some(&Kind::Imm(flags)) = form.operands().last() else { unreachable!("the flags come last") };
        let (registers, engines) = (self.operands(form, MATRIX, false), self.rng.pick(&[4, 4, 4, 3, 2, 1]));
        let with_flags =
            |flags| Instruction::new(form, [&registers[..registers.len() - 1], &[flags]].concat(), self.mode);
        let mut steps: Vec<_> = (flags.range().filter(|&value| flags.accepts(value)).map(with_flags))
            .filter(|step| matches!(step.lower(), Op::Aux(AuxOp::Matrix { step, .. }) if step.engines == engines))
            .collect();
        steps.rotate_left(self.rng.usize(..2));
        steps.truncate(self.rng.pick(&[1, 2, 8, 8, 8]));
        let body: Vec<_> = self.transfers().into_iter().cycle().zip(steps.iter().map(Instruction::to_string)).collect();
        self.pipelined(&body);
    }

    /// Writes `body` as a loop, at times with a copy before it to fill the pipeline.
    fn pipelined(&mut self, body: &[(String, String)]) {
        let write = |routine: &mut Self| body.iter().for_each(|(main, aux)| routine.bundle(main, aux));
        if body.len() <= 2 && self.rng.chance(0.3) {
            write(self);
        }
        if self.rng.chance(0.2) { self.count_down(write) } else { self.repeat(write) }
    }

    /// The main instructions of one trip.
    fn transfers(&mut self) -> Vec<String> {
        let (pair, strides) = (self.rng.pick(&self.roles.packed), self.roles.strides);
        let selectors = if self.rng.bool() { 0 } else { self.rng.u8(..64) };
        let paced = |data: &str, count: u8| format!("{data}, {pair}+=, {strides}, {}", selectors % (1 << (2 * count)));

        let pointers: Vec<_> = self.roles.pointers.iter().copied().filter(|pointer| pointer.align == 8).collect();
        let (source, target) = (pointers[0], pointers[pointers.len() - 1]);
        let step = if self.rng.chance(0.2) { self.roles.step.to_string() } else { self.rng.pick(&STEPS).to_string() };
        let load = format!("ld64step $a0:1, {}, {}+=, {step}", source.base, source.register);
        let store = format!("st64step $a4:5, {}, {}+=, {step}", target.base, target.register);

        let dual = self.roles.second_width == 8;
        match (self.rng.u8(..10), self.roles.gather.filter(|gather| gather.width == 2)) {
            (0..3, Some(gather)) => {
                let (cursor, offsets, base) = (gather.cursor, gather.offsets, source.register);
                let load = self.rng.pick(&["ldd16a32", "ldd16b16"]);
                let gather = |register| format!("{load} $a{register}, {cursor}++, {base}, {offsets}@");
                vec![gather(0), gather(1), paced("st64pace $a4:5", 1)]
            }
            (0..2, _) => vec![load, store],
            (2, _) => vec![load],
            (3, _) => vec![store],
            (4, _) if dual => vec![paced("ld2xst64pace $a0:3, $a4:5", 3)],
            (5, _) if dual => vec![paced("ld2x64pace $a0:1, $a2:3", 2), paced("st64pace $a4:5", 1)],
            (6, _) if dual => vec![paced("ld2x64pace $a0:1, $a2:3", 2)],
            (7, _) => vec![paced("ldst64pace $a0:1, $a4:5", 2), load.replace("$a0:1", "$a2:3")],
            _ => vec![paced("ldst64pace $a0:1, $a4:5", 2)],
        }
    }
}
