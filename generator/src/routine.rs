//! Writes one routine: its setting up, its segments and its end.

use std::fmt::Display;

use fastrand::Rng;
use ipujit_ir::layout::RETURN_ADDRESS;
use ipujit_ir::{MReg, Mode};

use crate::draw::Palette;
use crate::memory::Memory;
use crate::roles::Roles;
use crate::{Case, Dice, InitialState, Style};

/// The source of a case, as it is being written.
#[derive(Default)]
pub(crate) struct Text {
    /// Finished routines and subroutines.
    code: Vec<String>,
    constants: Vec<u32>,
    labels: u32,
    pub(crate) memory: Memory,
}

impl Text {
    /// Returns the source, and adds the buffers to `state`.
    pub(crate) fn finish(self, state: &mut InitialState) -> String {
        state.memory.extend(self.memory.finish());
        let head = [format!("#include \"arch/gc_tile_defines.h\"\n.text\n.globl {}", Case::ENTRY)];
        let data = [".data", ".align 4"].map(str::to_owned);
        let constants = self.constants.iter().enumerate().map(|(index, value)| format!("k{index}: .int {value:#x}"));
        head.into_iter().chain(self.code).chain(data).chain(constants).map(|line| line + "\n").collect()
    }
}

pub(crate) struct Routine<'a> {
    pub(crate) text: &'a mut Text,
    pub(crate) rng: &'a mut Rng,
    pub(crate) style: &'a Style,
    pub(crate) mode: Mode,
    pub(crate) roles: Roles,
    pub(crate) palette: Palette,
    /// The most trips that a loop may have here, given those of the loops around it.
    pub(crate) trip_budget: u32,
    /// The lines so far.
    pub(crate) lines: Vec<String>,
    /// What follows the end of the routine.
    pub(crate) subroutines: Vec<String>,
}

impl<'a> Routine<'a> {
    /// Adds a whole routine to `text`.
    pub(crate) fn write(
        text: &'a mut Text,
        rng: &'a mut Rng,
        style: &'a Style,
        mode: Mode,
        name: &str,
        body: impl FnOnce(&mut Routine),
    ) {
        let (roles, palette) = (Roles::new(rng, mode), Palette::new(rng, style.arch, mode));
        let directive = if mode == Mode::Worker { ".worker" } else { ".supervisor" };
        let lines = vec![directive.to_owned(), format!("{name}:")];
        let mut routine =
            Self { text, rng, style, mode, roles, palette, trip_budget: 400, lines, subroutines: Vec::new() };
        body(&mut routine);
        routine.end();
        routine.text.code.extend(routine.lines.into_iter().chain(routine.subroutines));
    }

    /// Writes a few segments of any kind, and a launch of workers if this is the supervisor.
    pub(crate) fn anything(&mut self) {
        self.set_pointers();
        for _ in 0..self.rng.u8(1..=3) {
            self.segment(3);
            if self.rng.chance(0.2) {
                self.set_pointers();
            }
        }
        if self.mode == Mode::Supervisor {
            self.launches();
        }
    }

    pub(crate) fn end(&mut self) {
        let register = self.data_register();
        if self.mode == Mode::Supervisor {
            self.constant(register, RETURN_ADDRESS);
            self.solo(format!("br {register}"));
        } else {
            let test = self.rng.pick(&["z", "nz", "neg", "pos"]);
            self.solo(format!("exit{test} {register}"));
        }
    }

    pub(crate) fn solo(&mut self, instruction: impl Display) {
        self.lines.push(format!("  {instruction}"));
    }

    /// Writes an instruction for each line.
    pub(crate) fn code(&mut self, lines: &str) {
        lines.lines().for_each(|line| self.solo(line.trim()));
    }

    pub(crate) fn bundle(&mut self, main: impl Display, aux: impl Display) {
        self.solo(format!("{{ {main} ; {aux} }}"));
    }

    /// Writes a main instruction that names no auxiliary register, at times in a bundle.
    pub(crate) fn main(&mut self, instruction: impl Display) {
        if self.mode == Mode::Worker && self.rng.chance(0.3) {
            let aux = self.aux_instruction();
            self.bundle(instruction, aux);
        } else {
            self.solo(instruction);
        }
    }

    pub(crate) fn new_label(&mut self) -> String {
        self.text.labels += 1;
        format!("L{}", self.text.labels)
    }

    pub(crate) fn place(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
    }

    pub(crate) fn constant(&mut self, register: MReg, value: u32) {
        if self.rng.chance(self.style.secrecy) {
            self.solo(format!("setzi {register}, k{}", self.text.constants.len()));
            self.solo(format!("ld32 {register}, {register}, $mzero, 0"));
            self.text.constants.push(value);
        } else {
            self.solo(format!("ldconst {register}, {value:#x}"));
        }
    }

    pub(crate) fn data_register(&mut self) -> MReg {
        self.rng.pick(&self.roles.data)
    }

    /// Keeps a data register from other uses while `write` runs. Does nothing if none can be spared.
    pub(crate) fn borrowing(&mut self, write: impl FnOnce(&mut Self, MReg)) {
        if let [_, .., register] = self.roles.data[..] {
            self.roles.data.pop();
            self.roles.borrowed.push(register);
            write(self, register);
            self.roles.data.extend(self.roles.borrowed.pop());
        }
    }
}
