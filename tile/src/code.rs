//! A program, with all that can be worked out about it before it runs.

use std::sync::Arc;

use ipujit_ir::layout::MEMORY_BASE;
use ipujit_ir::{AuxOp, Csr, Mode, Program, Violation};

use crate::interp::{Decoded, decode};

const MODES: [Mode; 2] = [Mode::Worker, Mode::Supervisor];

/// A program that is ready to run, on any number of tiles at once.
#[derive(Debug)]
pub struct Code {
    program: Arc<Program>,
    /// By bundle and mode.
    decoded: Vec<[Decoded; 2]>,
    /// For each 32-bit word from [`MEMORY_BASE`] to the last bundle, the index of the bundle that starts there.
    index_table: Vec<u32>,
    flags_observable: bool,
}

impl Code {
    /// In the index table, a word at which no bundle starts.
    const NO_BUNDLE: u32 = u32::MAX;

    /// Prepares `program`, unless it fails the IR's verifier. Compiled code relies on that check for its safety.
    pub fn new(program: Arc<Program>) -> Result<Self, Violation> {
        ipujit_ir::verify(&program)?;
        let bundles = &program.bundles;
        let mut index_table = vec![Self::NO_BUNDLE; bundles.last().map_or(0, |last| word(last.address()) + 1)];
        for (index, bundle) in (0..).zip(bundles) {
            index_table[word(bundle.address())] = index;
        }
        let flags_observable =
            bundles.iter().any(|bundle| matches!(bundle.aux_op(), AuxOp::GetCsr { csr: Csr::FP_STS, .. }));
        let [workers, supervisors] = MODES.map(|mode| decode(&program, mode));
        Ok(Self {
            decoded: workers.into_iter().zip(supervisors).map(Into::into).collect(),
            index_table,
            flags_observable,
            program,
        })
    }

    /// The IR.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The index of the bundle that starts at `address`.
    #[inline]
    pub fn index_of(&self, address: u32) -> Option<u32> {
        let index = *self.index_table.get(word(address))?;
        (address.is_multiple_of(4) && index != Self::NO_BUNDLE).then_some(index)
    }

    /// The turns that bundle `index` loses in a context of `mode`, beyond its own and a taken branch's.
    #[inline]
    pub fn stalls(&self, index: u32, mode: Mode) -> u64 {
        self.decoded(index, mode).stalls.into()
    }

    /// Whether a context of `mode` can run bundle `index`. If not, the bundle faults whatever the registers hold.
    /// A legal bundle can still fault, on a control register that does not exist for example.
    pub fn is_legal(&self, index: u32, mode: Mode) -> bool {
        self.decoded(index, mode).is_legal
    }

    /// Whether the program reads `$FP_STS` anywhere. If it does not, an engine need not keep the sticky flags.
    pub fn flags_observable(&self) -> bool {
        self.flags_observable
    }

    #[inline]
    pub(crate) fn decoded(&self, index: u32, mode: Mode) -> &Decoded {
        &self.decoded[index as usize][mode as usize]
    }
}

#[inline]
fn word(address: u32) -> usize {
    (address.wrapping_sub(MEMORY_BASE) / 4) as usize
}
