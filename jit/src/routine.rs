//! A kernel's routines as machine code, each assembled when it is first called.

use std::sync::{Arc, OnceLock};

use ipujit_ir::Format;
use ipujit_ir::layout::WORKERS;
use ipujit_tile::number::Fp8;

use crate::lanes::Graph;
use crate::plan::fuse_workers::Spacing;
use crate::plan::{Base, Body, Budget, DICE, DRAW_BYTES, DRAWS_IN_A_ROW, Kernel, MOST_POINTERS, Pass};
use crate::target::Target;
use crate::wide::{self, Assembled, Rules};
use crate::{Jit, Optimisation};

/// A [`Kernel`], ready to be called.
pub(crate) struct Routines {
    pub(crate) single: Arc<Routine>,
    pub(crate) steady: Option<Arc<Routine>>,
    pub(crate) settle: Option<Arc<Routine>>,
    /// How many workers they run at once.
    pub(crate) workers: usize,
    /// The trips that `steady` needs.
    pub(crate) least_trips: u32,
    /// The stream and offset of its lowest store.
    pub(crate) first_store: Option<(usize, i32)>,
    /// Whether the loop reads and writes one stream.
    pub(crate) is_in_place: bool,
    pub(crate) has_matrix_steps: bool,
    /// The format in which it needs the weights [decoded](wide::Scratch::decode).
    pub(crate) fp8_weights: Option<Fp8>,
}

impl Routines {
    pub(crate) fn new(target: &Target, body: &Body, spacing: Option<&Spacing>, budget: Budget) -> Self {
        let Kernel { graph, single, steady, settle } = Kernel::new(body, spacing, target.options, budget);
        let is_in_place = body.streams.iter().any(|stream| stream.reads.is_some() && stream.writes.is_some());
        let trips: usize = steady.iter().chain(&settle).map(|pass| pass.trips).sum();
        let first_store = steady.iter().flat_map(|steady| &steady.outputs).find_map(|output| match output.base {
            Base::Stream(stream) => Some((stream.into(), output.offset)),
            Base::Context(_) | Base::Dice | Base::Weights => None,
        });
        let graph = Arc::new(graph);
        let rules = Rules {
            nan_on_overflow: target.variant.nan_on_overflow,
            weight_format: target.variant.weight_format,
            lazy_nans: target.options.has(Optimisation::LazyNans),
            assumes_finite: target.options.has(Optimisation::AssumeFinite),
        };
        let routine = |pass: Pass| {
            let mut steps = [0; MOST_POINTERS];
            steps[DICE] = (body.draws * DRAWS_IN_A_ROW * DRAW_BYTES) as i32;
            for (step, stream) in steps.iter_mut().zip(&body.streams).filter(|(_, stream)| stream.needs_pointer()) {
                *step = stream.start.stride;
            }
            let steps = steps.map(|step| step * pass.trips as i32);
            Arc::new(Routine {
                trips: pass.trips as u32,
                graph: graph.clone(),
                pass,
                steps,
                rules,
                first: OnceLock::new(),
                careful: OnceLock::new(),
            })
        };
        Self {
            // In place, `settle` must read nothing that the trips before it have written.
            least_trips: trips as u32 * if is_in_place { 2 } else { 1 },
            single: routine(single),
            steady: steady.map(routine),
            settle: settle.map(routine),
            workers: if spacing.is_some() { WORKERS } else { 1 },
            first_store,
            is_in_place,
            has_matrix_steps: body.matrix_inputs().next().is_some(),
            fp8_weights: body.matrix_inputs().any(|input| input == Format::F8).then_some(rules.weight_format),
        }
    }
}

/// A loop that repeats one [`Pass`].
pub(crate) struct Routine {
    /// The trips of one pass.
    pub(crate) trips: u32,
    graph: Arc<Graph>,
    pass: Pass,
    /// How far each stream moves after it.
    pub(crate) steps: [i32; MOST_POINTERS],
    rules: Rules,
    first: OnceLock<Installed>,
    /// Once the first has given up on an overflow or a NaN, all new tasks get this.
    careful: OnceLock<Installed>,
}

/// Executable code, and the room that it needs.
#[derive(Clone, Copy)]
pub(crate) struct Installed {
    pub(crate) address: usize,
    pub(crate) scratch_bytes: usize,
}

impl Routine {
    #[inline]
    pub(crate) fn code(&self, jit: &Jit) -> Installed {
        *self.careful.get().unwrap_or_else(|| self.first.get_or_init(|| self.install(jit, self.rules)))
    }

    /// Code that never gives up.
    pub(crate) fn careful_code(&self, jit: &Jit) -> Installed {
        *self.careful.get_or_init(|| self.install(jit, Rules { assumes_finite: false, ..self.rules }))
    }

    /// Whether it writes nothing.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.pass.outputs.is_empty()
    }

    /// The passes that `trips` fill, and the trips left over.
    #[inline]
    pub(crate) fn divide(&self, trips: u32) -> (u32, u32) {
        (trips / self.trips, trips % self.trips)
    }

    /// Installs `routines` side by side, which is kinder to the host's caches than a page for each. Gives their size.
    pub(crate) fn install_together(jit: &Jit, routines: &[&Self]) -> usize {
        let assembled: Vec<_> = routines.iter().map(|routine| routine.assemble(routine.rules)).collect();
        routines.iter().zip(install(jit, &assembled)).for_each(|(routine, code)| _ = routine.first.set(code));
        assembled.iter().map(|routine| routine.bytes.len()).sum()
    }

    fn install(&self, jit: &Jit, rules: Rules) -> Installed {
        jit.cache.timed(|| install(jit, &[self.assemble(rules)])[0])
    }

    fn assemble(&self, rules: Rules) -> Assembled {
        wide::assemble(&self.graph, &self.pass, &self.steps, rules)
    }
}

fn install(jit: &Jit, routines: &[Assembled]) -> Vec<Installed> {
    let (mut all, mut installed) = (Vec::new(), Vec::new());
    for &Assembled { ref bytes, entry, scratch_bytes } in routines {
        // Its constants come first.
        all.resize(all.len().next_multiple_of(wide::VECTOR_BYTES), 0);
        installed.push(Installed { address: all.len() + entry, scratch_bytes });
        all.extend(bytes);
    }
    // Like any allocation, this fails only if the host is out of memory.
    let start = jit.cache.install(&all).expect("the host gives memory for code");
    installed.iter_mut().for_each(|code| code.address += start);
    installed
}
