//! Kernels in which six workers divide their buffers, as real ones do.
//!
//! A compiler can often prove that the order of such workers does not matter. The near misses are kernels in which one
//! number is off, so that it does.

mod body;
mod plan;
mod row;
mod split;

use fastrand::Rng;
use ipujit_ir::{MPair, MReg, Mode};

use self::plan::{Addressing, FIRST_INPUT, Flaw, Plan};
use crate::crew::{Crew, RANK};
use crate::routine::{Routine, Text};
use crate::{Case, Dice, Start, Style};

const TRIPS: MReg = MReg(1);
/// The start of each stream's row.
const BASES: [MReg; 3] = [MReg(2), MReg(3), MReg(4)];
/// The place of each stream in its row. Packed addresses have these registers instead.
const CURSORS: [MReg; 3] = [MReg(5), MReg(6), MReg(7)];
const STRIDES: MReg = CURSORS[0];
const PACKED: MPair = MPair(CURSORS[1]);
const ROWS: MReg = MReg(8);
/// The elements by which the bases move after each row.
const PITCH: MReg = MReg(9);
const SCRATCH: MReg = MReg(10);
const OFFSETS: MReg = MReg(11);

/// How the workers of a kernel meet in memory.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    Disjoint,
    OverReads,
    NearMiss,
}

/// Writes a program of one or two kernels.
pub(crate) fn write(text: &mut Text, rng: &mut Rng, style: &Style, sharing: Sharing) -> Start {
    let supervised = rng.chance(0.4);
    let crew =
        Crew { one_by_one: supervised && rng.chance(0.2), own_state: supervised && rng.chance(0.4), ..Crew::ALL };
    let entry = if supervised { "kernel" } else { Case::ENTRY };
    Routine::write(text, rng, style, Mode::Worker, entry, |routine| match routine.rng.u8(..8) {
        // The second kernel reads what other workers write in the first.
        0 if sharing == Sharing::NearMiss => {
            let output = routine.kernel(crew, Sharing::Disjoint, None);
            routine.kernel(crew, Sharing::Disjoint, Some(output));
        }
        1 => [Sharing::Disjoint, sharing].into_iter().for_each(|sharing| _ = routine.kernel(crew, sharing, None)),
        _ => _ = routine.kernel(crew, sharing, None),
    });
    if !supervised {
        return Start::AllWorkers;
    }
    Routine::write(text, rng, style, Mode::Supervisor, Case::ENTRY, |routine| {
        let launch = |routine: &mut Routine| {
            if routine.rng.chance(0.7) {
                routine.load_weights();
            }
            routine.start(crew, entry);
            routine.solo("sync 2");
        };
        let again = routine.rng.u32(..4);
        if again == 0 { launch(routine) } else { routine.count_down(again - 1, launch) }
    });
    Start::Supervisor
}

impl Routine<'_> {
    /// Writes a kernel, which may be given its first `input`, and returns the address of its output.
    pub(crate) fn kernel(&mut self, crew: Crew, sharing: Sharing, input: Option<u32>) -> u32 {
        let plan = self.plan(sharing, input);
        self.rank(crew);
        self.set_bases(crew, &plan);
        self.share(crew, TRIPS, plan.split.trips);
        self.load_constant(&plan);
        if plan.body.output_width.is_none() {
            self.code("setzi $a4, 8 \n uput $FP_CLR, $a4 \n mov $a4:5, $a6:7");
        }
        let jump = if let Addressing::Jumping(jump) = plan.addressing { Some(jump) } else { None };
        if jump.is_some() || plan.addressing == Addressing::Packed {
            let [step, jump] = [plan.step_between_trips(), jump.unwrap_or(0)].map(|step| step.cast_unsigned() & 0x3ff);
            self.argument(STRIDES, step | jump << 10);
            self.pack_bases();
        }
        if let Some(rows) = plan.split.rows {
            self.share(crew, ROWS, rows);
            self.rows(&plan);
        } else {
            self.start_row(&plan);
            self.row(&plan);
        }
        self.leave_results(&plan);
        plan.output
    }

    fn set_bases(&mut self, crew: Crew, plan: &Plan) {
        (0..3).for_each(|stream| self.argument(BASES[stream], plan.origins[stream]));
        self.share(crew, PITCH, plan.split.start);
        if plan.elements(1) != 1 {
            self.solo(format!("mul {PITCH}, {PITCH}, {}", plan.elements(1)));
        }
        self.move_bases(plan);
    }

    /// Moves the start of each stream by the elements in [`PITCH`].
    fn move_bases(&mut self, plan: &Plan) {
        let gathers = matches!(plan.addressing, Addressing::Gather(_));
        for stream in plan.streams().into_iter().filter(|&stream| !(gathers && stream == FIRST_INPUT)) {
            let (base, width) = (BASES[stream], plan.width(stream));
            if plan.dummy_loads {
                let zero = if width == 8 { "$azeros" } else { "$azero" };
                self.solo(format!("ld{}step {zero}, $mzero, {base}+=, {PITCH}", 8 * width));
            } else {
                self.solo(format!("shl {SCRATCH}, {PITCH}, {}", width.ilog2()));
                self.solo(format!("add {base}, {base}, {SCRATCH}"));
            }
        }
    }

    fn pack_bases(&mut self) {
        self.solo(format!("tapack {PACKED}, {}, {}, {}", BASES[0], BASES[1], BASES[2]));
    }

    fn load_constant(&mut self, plan: &Plan) {
        self.solo(format!("setzi {SCRATCH}, {:#x}", plan.constant));
        self.solo(format!("ld64 $a6:7, {SCRATCH}, $mzero, 0"));
        if plan.body.inputs == 0 {
            self.solo("mov $a4:5, $a6:7");
        }
    }

    fn rows(&mut self, plan: &Plan) {
        self.argument(PITCH, plan.elements(plan.split.pitch).cast_unsigned());
        if plan.addressing == Addressing::Continuing {
            self.solo(format!("mul {SCRATCH}, {TRIPS}, {}", plan.elements(plan.split.step)));
            self.solo(format!("sub {PITCH}, {PITCH}, {SCRATCH}"));
        }
        self.counted(ROWS, |routine| {
            if routine.rng.chance(if plan.flaw == Some(Flaw::ConstantInOutput) { 0.8 } else { 0.2 }) {
                routine.load_constant(plan);
            }
            if plan.addressing == Addressing::Packed {
                routine.pack_bases();
            }
            routine.start_row(plan);
            routine.row(plan);
            if !matches!(plan.addressing, Addressing::Jumping(_)) {
                routine.move_bases(plan);
            }
        });
    }

    fn start_row(&mut self, plan: &Plan) {
        for stream in plan.streams() {
            let cursor = CURSORS[stream];
            match plan.addressing {
                Addressing::Gather(table) if stream == FIRST_INPUT => self.code(&format!(
                    "setzi {cursor}, {table:#x}
                     shl {SCRATCH}, {RANK}, 4
                     add {cursor}, {cursor}, {SCRATCH}
                     ldz16step {OFFSETS}, $mzero, {cursor}+=, 1"
                )),
                Addressing::Delta | Addressing::Gather(_) => self.solo(format!("zero {cursor}")),
                Addressing::Copied => self.solo(format!("mov {cursor}, {}", BASES[stream])),
                Addressing::Continuing | Addressing::Packed | Addressing::Jumping(_) => {}
            }
        }
    }

    /// Stores what is left in the registers, or forgets it.
    fn leave_results(&mut self, plan: &Plan) {
        plan.body.finish.into_iter().for_each(|instruction| self.solo(instruction));
        let results = self.text.memory.reserve(48);
        self.solo(format!("setzi {SCRATCH}, {results:#x}"));
        match plan.flaw {
            Some(Flaw::SeenOverRead) if self.rng.bool() => self.solo(format!("st64 $a0:1, {SCRATCH}, $mzero, {RANK}")),
            Some(Flaw::SeenOverRead) => {}
            Some(Flaw::SharedResult) => self.code(&format!(
                "ld32 $a0, {SCRATCH}, $mzero, 0
                 f32add $a0, $a0, $a4
                 st32 $a0, {SCRATCH}, $mzero, 0"
            )),
            _ if plan.body.output_width.is_none() => self.solo(format!("st64 $a4:5, {SCRATCH}, $mzero, {RANK}")),
            _ if self.rng.bool() => self.code("zero $a0:1 \n zero $a2:3 \n zero $a4:5"),
            _ => {}
        }
    }
}
