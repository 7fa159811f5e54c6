//! Runs one vertex as C++ and as assembly from the same state, and compares the tensors.

use std::collections::BTreeMap;

use ipujit_cpp::Watch;
use ipujit_frontend::Diagnostic;
use ipujit_inspect::NamedRegion;
use ipujit_ir::class::Class;
use ipujit_tile::{Engine, Tile};

use super::discard::Discard;
use super::{Comparison, TwinReport, Verdict};
use crate::layout::Call;
use crate::machine::{Setup, Share, Tool};
use crate::tensor::Differences;
use crate::{Buffer, DType, Error, ErrorKind, Job, Machine, Mismatch, Result, Tolerance};

/// What the C++ of a vertex did, on a copy of a tile.
pub(super) struct Reference {
    pub(super) tile: Tile,
    pub(super) watch: Watch,
    pub(super) has_written: bool,
}

/// The tolerance of a tensor that states none. It allows for a few roundings in another order.
pub(super) fn tolerance(buffer: &Buffer) -> Tolerance {
    buffer.tolerance.unwrap_or(match buffer.form.dtype {
        DType::F16 => Tolerance::default().absolute(1e-3).relative(4e-3),
        DType::F32 => Tolerance::default().absolute(1e-6).relative(1e-5),
        _ => Tolerance::default(),
    })
}

pub(super) fn tensor_bytes<'a>(tile: &'a Tile, region: &NamedRegion) -> &'a [u8] {
    tile.shared.memory.get(region.address, region.bytes as usize).expect("the layout is within memory")
}

pub(super) fn tensor_bytes_mut<'a>(tile: &'a mut Tile, region: &NamedRegion) -> &'a mut [u8] {
    tile.shared.memory.get_mut(region.address, region.bytes as usize).expect("the layout is within memory")
}

/// Why assembly that does nothing would match, given each tensor before and after the C++.
pub(super) fn idleness<'a>(tensors: impl Iterator<Item = (&'a Buffer, &'a [u8], &'a [u8])>) -> Option<Discard> {
    let mut discard = Discard::ChangedNothing;
    for (buffer, before, after) in tensors.filter(|(_, before, after)| before != after) {
        let (dtype, tolerance) = (buffer.form.dtype, tolerance(buffer));
        let mut elements = before.chunks(dtype.size()).zip(after.chunks(dtype.size()));
        if elements.any(|(old, new)| !tolerance.accepts(dtype, old, new)) {
            return None;
        }
        discard = Discard::ChangedTooLittle;
    }
    Some(discard)
}

impl Setup {
    /// The class whose assembly `call` starts, as its twin was compiled, and whether that is portable.
    pub(super) fn twin_of(&self, call: Call) -> Option<&(Class, bool)> {
        let named = call.class.map(|index| &self.job.program.classes[index].entry);
        let starts =
            |class: &Class| self.job.program.entry(&class.entry).is_ok_and(|entry| entry.address == call.entry);
        let classes = &self.chip.modules.twins.as_ref()?.classes;
        classes.iter().find(|(class, _)| named.map_or_else(|| starts(class), |entry| *entry == class.entry))
    }

    /// A stop that `watch` asks for is no error: its strays tell of it.
    pub(super) fn reference(
        &self,
        id: usize,
        mut tile: Tile,
        class: &Class,
        call: Call,
        mut watch: Watch,
    ) -> Result<Reference> {
        let twins = self.chip.modules.twins.as_ref().expect("the class is one of the twins");
        let ran = self.launch_cpp(id, &mut tile, (&twins.module, class), call.state, Some(&mut watch));
        if !watch.stops_at_stray || watch.strays.is_empty() {
            ran?;
        }
        let has_written = watch.written[..self.job.tensors.len()].contains(&true);
        Ok(Reference { tile, watch, has_written })
    }

    /// Whether the tensors match exactly, or the error if they do not even match within their tolerances.
    pub(super) fn compare_tensors(&self, id: usize, assembly: &Tile, cpp: &Tile, class: &Class) -> Result<bool> {
        let mut is_exact = true;
        for ((name, buffer), region) in self.job.tensors.iter().zip(&self.chip.layout(id).regions) {
            let differences = |tolerance| {
                let mut found = Differences::default();
                found.add(buffer.form.dtype, 0, tensor_bytes(assembly, region), tensor_bytes(cpp, region), tolerance);
                found
            };
            is_exact &= differences(Tolerance::default()).count == 0;
            let Differences { count, first } = differences(tolerance(buffer));
            let told = |&(index, got, want): &(usize, _, _)| {
                let element = region.subscript(region.address + index as u32 * region.element_bytes);
                format!("{element} is {got} from the assembly and {want} from the C++")
            };
            if let Some(found @ &(element, actual, expected)) = first.first() {
                let mismatch = Mismatch {
                    message: told(found),
                    tensor: Some(name.clone()),
                    element: Some(element),
                    actual: Some(actual.to_f64()),
                    expected: Some(expected.to_f64()),
                    count: Some(count),
                    tile: None,
                    file: None,
                    line: None,
                    worker: None,
                    place: None,
                };
                let error =
                    Error::mismatched(mismatch, Diagnostic::error(told(found)).code("mismatch")).at(&buffer.site);
                let total = format!(
                    "`{}` differs in {count} of {} elements of `{name}`",
                    class.name,
                    region.bytes / region.element_bytes
                );
                return Err(first[1..].iter().map(told).chain([total]).fold(error, Error::note));
            }
        }
        Ok(is_exact)
    }

    /// The name of a call's class, or else of its entry.
    fn name_of(&self, call: Call) -> &str {
        let program = &self.job.program;
        let entry = || program.ir().entries().find(|entry| entry.address == call.entry).map_or("", |entry| &entry.name);
        call.class.map_or_else(entry, |index| &program.classes[index].name)
    }
}

/// Compares the vertices of one tile, one at a time, as far as the first difference.
#[derive(Default)]
struct Comparer {
    found: BTreeMap<String, Comparison>,
    has_differed: bool,
}

impl Tool for Comparer {
    fn execute(&mut self, share: Share, tile: &mut Tile, engine: &mut dyn Engine) -> Result<()> {
        let mut calls = share.launches.iter().flatten();
        calls.try_for_each(|call| {
            if self.has_differed { Ok(()) } else { self.compare(share, call.on_worker(0), tile, engine) }
        })
    }
}

impl Comparer {
    fn compare(
        &mut self,
        Share { setup, id, .. }: Share,
        call: Call,
        tile: &mut Tile,
        engine: &mut dyn Engine,
    ) -> Result<()> {
        let Some((class, portable)) = setup.twin_of(call) else {
            let (name, reason) =
                (setup.name_of(call), if call.runs_cpp { "it has no assembly" } else { "it has no C++" });
            self.found.entry(name.to_owned()).or_insert_with(|| Comparison::not_exercised(name, reason));
            return setup.call(id, tile, &[call], engine);
        };
        let fresh = || Comparison { portable: *portable, ..Comparison::not_exercised(&class.name, "") };
        let comparison = self.found.entry(class.name.clone()).or_insert_with(fresh);
        let reference = setup.reference(id, tile.clone(), class, call, setup.watch(id))?;
        let tensors = setup.job.tensors.iter().zip(&setup.chip.layout(id).regions);
        let idle =
            idleness(tensors.map(|((_, buffer), region)| {
                (buffer, tensor_bytes(tile, region), tensor_bytes(&reference.tile, region))
            }));
        let ran = setup.call(id, tile, &[Call { runs_cpp: false, ..call }], engine);
        match ran.and_then(|()| setup.compare_tensors(id, tile, &reference.tile, class)) {
            Ok(is_exact) => match &idle {
                Some(discard) => comparison.discard(discard),
                None => comparison.agree(is_exact),
            },
            Err(error) if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Mismatch) => {
                comparison.differ(if setup.job.tiles > 1 {
                    error.note(format!("this is on tile {id}"))
                } else {
                    error
                });
                self.has_differed = true;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Job {
    /// Runs each vertex that has both assembly and C++ in both ways, from the same state, and compares all tensors.
    /// Each tile goes on with the assembly's results, and stops at its first difference. A fault of C++ is an error.
    pub fn twin(&self) -> Result<TwinReport> {
        let mut machine = Machine::new(Job { with_twins: true, ..self.clone() })?;
        let mut comparers = Vec::from_iter((0..self.tiles).map(|_| Comparer::default()));
        let outcome = machine.runner(&mut comparers)?.run(1);
        comparers.truncate(machine.totals.counted);
        // A tile that has stopped sends stale data, so a later fault proves nothing.
        outcome.or_else(|error| {
            if error.fault().is_some() && comparers.iter().any(|each| each.has_differed) { Ok(()) } else { Err(error) }
        })?;
        let mut merged = BTreeMap::<String, Comparison>::new();
        for (name, found) in comparers.into_iter().flat_map(|each| each.found) {
            match merged.get_mut(&name) {
                Some(known) if known.verdict == Verdict::Differed => {}
                Some(known) if found.verdict != Verdict::Differed => {
                    (0..found.inputs).for_each(|_| known.agree(found.exact));
                    for (cause, count) in found.discarded {
                        *known.discarded.entry(cause).or_default() += count;
                    }
                }
                _ => _ = merged.insert(name, found),
            }
        }
        Ok(TwinReport { vertices: merged.into_values().collect(), ..TwinReport::default() })
    }
}
