//! Software-pipelined loops, as kernels have them: a load, arithmetic and a store overlap in each bundle.
//!
//! Since their strides and trip counts are known, their buffers can be put just where a compiler's checks decide:
//! a few trips apart, or ending on the last word of a region or one past it.

use ipujit_frontend::table::{Immediate, Instruction, Kind, Op};
use ipujit_ir::layout::{INTERLEAVED_BASE, MEMORY_BASE, MEMORY_END, PACKED_ADDRESS_MASK};
use ipujit_ir::{AuxOp, MPair, MReg};

use crate::Dice;
use crate::draw::{STEPS, Wiring, has, is_streaming};
use crate::routine::Routine;

/// Loads fill `$a0:1` and `$a2:3`, stores take `$a4:5`, and `$a6:7` stays as it is.
const PIPELINE: Wiring = Wiring { results: &[4], sources: &[0, 0, 2, 6] };
/// For a step that works further on the result.
const SECOND_STAGE: Wiring = Wiring { results: &[4], sources: &[4, 4, 0, 6] };
const MATRIX: Wiring = Wiring { results: &[4], sources: &[0, 0, 0, 2, 14] };

/// The memory traffic of one loop.
struct Traffic {
    /// The main instructions of one trip.
    transfers: Vec<String>,
    /// The 64-bit words by which each access steps.
    step: i32,
    pair: MPair,
    source: MReg,
    target: MReg,
}

impl Routine<'_> {
    pub(crate) fn streaming_loop(&mut self, trips: u32) {
        let forms = if self.rng.bool() { self.palette.such(is_streaming) } else { self.palette.aux.clone() };
        let traffic = self.traffic();
        let arithmetic = |position| {
            let (form, wiring) = (self.rng.pick(&forms), if position == 0 { PIPELINE } else { SECOND_STAGE });
            let aux = Instruction::new(form, self.operands(form, wiring, false), self.mode);
            if self.rng.chance(if position == 0 { 0.1 } else { 0.5 }) { "fnop".to_owned() } else { aux.to_string() }
        };
        let arithmetic: Vec<_> = (0..traffic.transfers.len()).map(arithmetic).collect();
        self.pipelined(trips, &traffic, &arithmetic);
    }

    /// One AMP or SLIC instruction through its phases.
    pub(crate) fn matrix_loop(&mut self, trips: u32) {
        let (steps, traffic) = (self.matrix_steps(), self.traffic());
        self.pipelined(trips, &traffic, &steps);
    }

    pub(crate) fn matrix_steps(&mut self) -> Vec<String> {
        let is_flags = |kind| matches!(kind, Kind::Imm(Immediate::Matrix(_)));
        let form = self.rng.pick(&self.palette.such(|form| form.is_supported() && has(form, is_flags)));
        let Some(&Kind::Imm(flags)) = form.operands().last() else { unreachable!("the flags come last") };
        let (operands, engines) = (self.operands(form, MATRIX, false), self.rng.pick(&[4, 4, 4, 3, 2, 1]));
        let registers = &operands[..operands.len() - 1];
        let with_flags = |flags| Instruction::new(form, [registers, &[flags]].concat(), self.mode);
        let mut steps: Vec<_> = (flags.range().filter(|&value| flags.accepts(value)).map(with_flags))
            .filter(|step| matches!(step.lower(), Op::Aux(AuxOp::Matrix { step, .. }) if step.engines == engines))
            .map(|step| step.to_string())
            .collect();
        steps.rotate_left(self.rng.usize(..2));
        steps.truncate(self.rng.pick(&[1, 2, 8, 8, 8]));
        steps
    }

    /// Writes a loop with one bundle for each step of `arithmetic`, at times with a copy before it to fill the
    /// pipeline.
    fn pipelined(&mut self, trips: u32, traffic: &Traffic, arithmetic: &[String]) {
        let bundles = traffic.transfers.iter().cycle().zip(arithmetic);
        let write = |routine: &mut Self| bundles.clone().for_each(|(main, aux)| routine.bundle(main, aux));
        if arithmetic.len() <= 2 && self.rng.chance(0.3) {
            write(self);
        }
        let aimed = self.rng.chance(0.7);
        if aimed {
            self.aim(traffic, trips * arithmetic.len().div_ceil(traffic.transfers.len()) as u32);
        }
        if trips > 0 && self.rng.chance(0.2) {
            self.count_down(trips - 1, write)
        } else {
            self.repeat(trips, write)
        }
        if aimed && self.rng.chance(0.7) {
            self.set_pointers();
        }
    }

    /// Places the buffers of `traffic`, which are to be stepped through `steps` times.
    fn aim(&mut self, traffic: &Traffic, steps: u32) {
        let stride = 8 * traffic.step;
        let first = self.address(0x1000, 8);
        let mut near = || {
            let trips_apart = self.rng.pick(&[0, 0, 0, 0, 1, 1, 2, 3, 3, 4, 5, 7, 7, 8, 9, -1, -2]);
            first.wrapping_add_signed(stride * trips_apart + self.rng.pick(&[0, 0, 0, 0, 0, 0, 8, -8]))
        };
        let mut addresses = [first, near(), near()];
        if self.rng.chance(0.25) {
            let low = self.rng.pick(&[MEMORY_BASE, MEMORY_BASE - 8, INTERLEAVED_BASE, INTERLEAVED_BASE - 8]);
            let last = if stride < 0 { low } else { self.rng.pick(&[MEMORY_END - 8, MEMORY_END]) };
            addresses[self.rng.usize(..3)] = last.wrapping_add_signed(stride * (1 - steps.cast_signed()));
        }
        // While the second address is unused, arithmetic on it can carry.
        if !traffic.transfers.iter().any(|transfer| transfer.starts_with("ld2x")) && self.rng.bool() {
            addresses[1] = (8 * self.rng.i32(-12..12)).cast_unsigned() & PACKED_ADDRESS_MASK;
        }
        self.pack(traffic.pair, addresses);
        self.constant(traffic.target, addresses[2]);
        self.constant(traffic.source, addresses[0]);
        self.constant(self.roles.strides, (traffic.step.cast_unsigned() & 0x3ff) * (1 + (1 << 10) + (1 << 20)));
    }

    fn traffic(&mut self) -> Traffic {
        let whole = self.roles.pointers.iter().filter(|pointer| pointer.base == MReg::ZERO && pointer.align == 8);
        let (source, pair) = (self.roles.pointers[0].register, self.rng.pick(&self.roles.packed));
        let target = whole.map(|pointer| pointer.register).next_back().unwrap_or(source);
        let mut traffic = Traffic { transfers: Vec::new(), step: self.rng.pick(&STEPS), pair, source, target };
        traffic.transfers = self.transfers(&traffic);
        if self.rng.chance(0.4) {
            traffic.transfers.reverse();
        }
        if self.rng.chance(0.15) {
            traffic.transfers.push(format!("add {0}, {0}, {1}", pair.high(), self.rng.pick(&[8, -8])));
        }
        traffic
    }

    fn transfers(&mut self, &Traffic { step, pair, source, target, .. }: &Traffic) -> Vec<String> {
        let (strides, hop) = (self.roles.strides, self.roles.step);
        let selectors =
            if step == 1 && self.rng.bool() { 0 } else { self.rng.pick(&[0b01_01_01, 0b01_11_10, 0b00_10_00]) };
        let paced = |data: &str, count: u8| format!("{data}, {pair}+=, {strides}, {}", selectors % (1 << (2 * count)));
        let step = if self.rng.chance(0.1) { hop.to_string() } else { step.to_string() };
        let load = |registers| format!("ld64step {registers}, $mzero, {source}+=, {step}");
        let store = format!("st64step $a4:5, $mzero, {target}+=, {step}");

        let dual = self.roles.second_width == 8;
        match (self.rng.u8(..14), self.roles.gather.filter(|gather| gather.width == 2)) {
            (0..4, Some(gather)) => {
                let (cursor, offsets, load) = (gather.cursor, gather.offsets, self.rng.pick(&["ldd16a32", "ldd16b16"]));
                let gather = |register| format!("{load} $a{register}, {cursor}++, {source}, {offsets}@");
                vec![gather(0), gather(1), paced("st64pace $a4:5", 1)]
            }
            (0..3, _) => vec![load("$a0:1"), store],
            (3, _) => vec![load("$a0:1")],
            (4, _) => vec![store],
            (5, _) => vec![load("$a0:1"), paced("st64pace $a4:5", 1)],
            // The second load is a variable number of bytes from the first, and at times misaligned.
            (6, _) if self.roles.step_unit >= 8 || self.rng.chance(0.3) => {
                let ops = self.rng.pick(&[["add", "sub"], ["sub", "add"]]);
                let [there, back] = ops.map(|op| format!("{op} {source}, {source}, {hop}"));
                vec![load("$a0:1"), there, load("$a2:3"), back, store]
            }
            (7, _) if dual => vec![paced("ld2xst64pace $a0:3, $a4:5", 3)],
            (8, _) if dual => vec![paced("ld2x64pace $a0:1, $a2:3", 2), paced("st64pace $a4:5", 1)],
            (9, _) if dual => vec![paced("ld2x64pace $a0:1, $a2:3", 2)],
            (10, _) => vec![paced("ldst64pace $a0:1, $a4:5", 2), load("$a2:3")],
            _ => vec![paced("ldst64pace $a0:1, $a4:5", 2)],
        }
    }
}
