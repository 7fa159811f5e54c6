//! Runs the C++ of a vertex on a tile, and reports what it does wrong.

use ipujit_cpp::{Module, Place, Stray, Watch};
use ipujit_frontend::Diagnostic;
use ipujit_inspect::Allow;
use ipujit_ir::class::Class;
use ipujit_tile::{FaultKind, Tile};

use crate::finding::{describe, nearest_tensor, step_limit_note};
use crate::layout::Call;
use crate::machine::Setup;
use crate::{Error, Finding, Result};

/// An address below this comes from a null pointer.
const NULL_PAGE: u32 = 4096;

/// Clang shows the pointer to their table as a field.
fn has_virtual_functions(class: &Class) -> bool {
    class.members.iter().any(|member| member.name.starts_with("_vptr"))
}

impl Setup {
    /// Runs a call whose class is not external.
    pub(crate) fn call_cpp(&self, id: usize, tile: &mut Tile, call: Call) -> Result<()> {
        let Some(found) = &self.cpp_findings else {
            return self.launch_cpp(id, tile, self.native(call), call.state, None);
        };
        let mut watch = self.watch(id);
        let outcome = self.launch_cpp(id, tile, self.native(call), call.state, Some(&mut watch));
        let strays: Vec<_> = watch.strays.iter().filter_map(|stray| self.stray(id, call, stray)).collect();
        found.lock().expect("nothing panics under this lock").extend(strays);
        outcome
    }

    pub(crate) fn launch_cpp(
        &self,
        id: usize,
        tile: &mut Tile,
        (module, class): (&Module, &Class),
        state: u32,
        watch: Option<&mut Watch>,
    ) -> Result<()> {
        let (max_steps, interrupt) = (self.job.max_steps, self.job.cancel.clone().map(|wanted| wanted.0));
        // The sanitizer and `twin` may run a vertex several times.
        let call =
            ipujit_cpp::Call { class, state, max_steps, interrupt, is_quiet: watch.is_some() || self.job.is_replay };
        let Err(fault) = module.launch(tile, &call, watch).map_err(Error::assembly)? else { return Ok(()) };
        let problem = fault.problem;
        if problem.kind == FaultKind::Interrupted.name() {
            return Err(Error::cancelled());
        }
        let mut finding = self.finding(problem.kind, Diagnostic::error(problem.message), id, problem.address);
        finding.notes.extend((problem.kind == FaultKind::StepLimit.name()).then(|| step_limit_note(&self.job)));
        if problem.address.is_some_and(|address| address < NULL_PAGE) && has_virtual_functions(class) {
            finding
                .notes
                .push("no constructor runs for a vertex, so it cannot call its own virtual functions".to_owned());
        }
        Err(Error::faulted(self.placed(Finding { worker: fault.worker, ..finding }, class, fault.place)))
    }

    /// A watch that allows the job's regions, in their order, and the memory of the C++ itself.
    pub(crate) fn watch(&self, id: usize) -> Watch {
        Watch::new(
            self.chip
                .layout(id)
                .regions
                .iter()
                .map(|region| region.range())
                .chain(self.chip.modules.memory())
                .collect(),
        )
    }

    fn native(&self, call: Call) -> (&Module, &Class) {
        let class = call.class.map(|index| &self.job.program.classes[index]);
        self.chip.modules.native.as_deref().zip(class).expect("the layout compiles each class that runs as C++")
    }

    /// Reads may reach as far outside a tensor as those of assembly.
    fn stray(&self, id: usize, call: Call, stray: &Stray) -> Option<Finding> {
        let ((module, class), address) = (self.native(call), stray.address);
        let distance =
            self.chip.layout(id).regions.iter().map(|region| region.distance_to(address)).min().unwrap_or(u32::MAX);
        let (kind, message) = match stray.needs_alignment {
            Some(align) => {
                ("misaligned", format!("the address {address:#x} is not a multiple of {align}, as its type requires"))
            }
            None if stray.is_write => {
                ("out-of-bounds-write", format!("the write at {address:#x} is outside every tensor"))
            }
            None if distance <= self.job.sanitizer.over_read => return None,
            None => ("out-of-bounds-read", format!("the read at {address:#x} is outside every tensor")),
        };
        let (finding, place) =
            (self.finding(kind, Diagnostic::warning(message), id, Some(address)), module.place(stray.site));
        let accepts = |allow: &Allow| place.as_ref().is_some_and(|place| allow.accepts(kind, &place.file, place.line));
        let is_allowed = self.job.sanitizer.allow.iter().any(accepts);
        (!is_allowed)
            .then(|| self.placed(Finding { worker: stray.worker, count: stray.count, ..finding }, class, place))
    }

    fn finding(&self, kind: &str, diagnostic: Diagnostic, tile: usize, address: Option<u32>) -> Finding {
        let near = address.and_then(|address| Some((address, nearest_tensor(self.chip.layout(tile), address)?)));
        Finding {
            address,
            tensor: near.map(|(_, tensor)| tensor.name.clone()),
            element: near.map(|(address, tensor)| tensor.element_at(address)),
            notes: Vec::from_iter(near.map(|(address, tensor)| describe(address, tensor))),
            ..Finding::of_cpp(kind, diagnostic, &self.job, tile)
        }
    }

    fn placed(&self, mut finding: Finding, class: &Class, place: Option<Place>) -> Finding {
        if let Some(place) = place {
            finding.diagnostic = place.blame(finding.diagnostic);
            (finding.file, finding.line) = (Some(place.file), Some(place.line));
        }
        finding.notes.push(format!("the vertex is `{}`, running as C++", class.name));
        finding.with_snippet(None, &self.job)
    }
}
