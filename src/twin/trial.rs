//! Runs one generated input as C++, to see whether it is legal, and then as assembly.

use ipujit_inspect::NamedRegion;
use ipujit_ir::class::Class;
use ipujit_tile::Tile;

use super::compare::{CHANGED_NOTHING, Reference, contents};
use super::generate::{Input, data, field_name};
use super::hints::Aspect;
use crate::job::Callback;
use crate::layout::Call;
use crate::plan::Node;
use crate::{Argument, Buffer, Error, ErrorKind, Finding, Job, Machine, Program, Result, Tolerance, Vertex};

/// The steps that the C++ may take, beside 32 for each number of the input.
const STEPS: u64 = 100_000;
/// The assembly may take this many times as many.
const ASSEMBLY_STEPS: u64 = 10;

/// What all trials of one class share.
pub(super) struct Bench<'a> {
    pub(super) program: &'a Program,
    pub(super) class: &'a Class,
    pub(super) tolerance: Option<Tolerance>,
    pub(super) cancel: Option<Callback<bool>>,
}

/// A legal input, the machine that is loaded with it, and what the C++ makes of it.
pub(super) struct Trial<'a> {
    class: &'a Class,
    input: Input<'a>,
    machine: Machine,
    reference: Reference,
}

/// An input on which the two differ.
pub(super) struct Difference<'a> {
    pub(super) input: Input<'a>,
    pub(super) error: Error,
    /// The machine that ran the assembly, and the tile that ran the C++.
    pub(super) machine: Machine,
    pub(super) expected: Tile,
}

pub(super) enum Outcome<'a> {
    /// The input shows nothing, for this reason.
    Void(String),
    Agreed {
        is_exact: bool,
        findings: Vec<Finding>,
    },
    Differed(Box<Difference<'a>>),
}

impl<'a> Bench<'a> {
    /// Cuts the tensors to what the C++ uses. The inner error is the reason that the input is not legal.
    pub(super) fn prepare(&self, mut input: Input<'a>) -> Result<Result<Trial<'a>, String>> {
        if input.tensors().any(|(.., data)| data.least.is_some()) {
            match self.run_cpp(&input)? {
                Ok((_, reference)) => input.trim(&reference.watch.reach),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        Ok(self.run_cpp(&input)?.map(|(machine, reference)| Trial { class: self.class, input, machine, reference }))
    }

    fn run_cpp(&self, input: &Input) -> Result<Result<(Machine, Reference), String>> {
        let illegal = |why: &str| Ok(Err(format!("no input was legal; on the first, {why}")));
        let machine = match self.job(input).and_then(Machine::new) {
            Ok(machine) => machine,
            Err(error) => return illegal(error.message()),
        };
        let (setup, call) = (&machine.setup, machine.first_call());
        let (twin, _) = setup.twin_of(call).expect("every class of this program has assembly");
        let mut start = machine.tiles[0].clone();
        for ((name, edge, _), region) in input.tensors().zip(&setup.chip.layout(0).regions) {
            if let Some(numbers) = input.advice.get(Aspect::ForCpp, &name) {
                match data(edge, numbers.flat(), None).to_tensor() {
                    Ok(tensor) if tensor.as_bytes().len() == region.bytes as usize => {
                        contents_mut(&mut start, region).copy_from_slice(tensor.as_bytes());
                    }
                    Ok(_) => return illegal(&format!("`cpp.{name}` has not the size of its tensor")),
                    Err(error) => return illegal(error.message()),
                }
            }
        }
        // One stray makes the input illegal, and garbage read there can keep the C++ busy for long.
        let mut watch = setup.watch(0);
        watch.stops_at_stray = true;
        let reference = match setup.reference(0, start, twin, call, watch) {
            Ok(reference) => reference,
            Err(error) if error.fault().is_some() => return illegal(&format!("the C++ faults: {}", error.message())),
            Err(error) => return Err(error),
        };
        match reference.watch.strays.first() {
            Some(stray) => {
                let near = setup.chip.layout(0).regions.iter().min_by_key(|region| region.distance_to(stray.address));
                let trouble =
                    if stray.needs_alignment.is_some() { "makes a misaligned access to" } else { "goes outside" };
                illegal(&format!("the C++ {trouble} {}", near.map(|region| region.label()).unwrap_or_default()))
            }
            None if reference.has_written => Ok(Ok((machine, reference))),
            None => Ok(Err(CHANGED_NOTHING.to_owned())),
        }
    }

    /// Each tensor is aligned as the class or a hint asks, and no better.
    fn job(&self, input: &Input) -> Result<Job> {
        let mut job = Job { with_twins: true, cancel: self.cancel.clone(), ..Job::new(self.program) }.max_steps(STEPS);
        for (name, edge, data) in input.tensors() {
            let hinted = input.advice.count(Aspect::Align, field_name(&name)).unwrap_or(1);
            let align = edge.reference.least_align().max(hinted.max(data.dtype.size()).try_into().unwrap_or(u32::MAX));
            let tolerance = self.tolerance.filter(|_| edge.is_written()).unwrap_or_default();
            job.max_steps += 32 * data.numbers.len() as u64;
            job = job.tensor(name, Buffer::new(data.to_tensor()?).align(align).tolerance(tolerance));
        }
        job.placement = Some(input.placement).filter(|&placement| placement > 0);
        let field = |vertex: Vertex, (name, argument): (&str, Argument)| vertex.field(name, argument);
        Ok(job.vertex(input.arguments().fold(Vertex::named(&self.class.name), field)))
    }
}

impl<'a> Trial<'a> {
    /// Whether the C++ went as far into each tensor as in `other`, and gave other results.
    pub(super) fn differs_only_in_results(&self, other: &Self) -> bool {
        let tensors = self.machine.setup.job.tensors.len();
        self.reference.watch.reach[..tensors] == other.reference.watch.reach[..tensors]
            && !self.results().eq(other.results())
    }

    fn results(&self) -> impl Iterator<Item = &[u8]> {
        let tensors = self.input.tensors().zip(&self.machine.setup.chip.layout(0).regions);
        tensors.filter(|((_, edge, _), _)| edge.is_written()).map(|(_, region)| contents(&self.reference.tile, region))
    }

    /// Runs the assembly under the sanitizer, and compares.
    pub(super) fn run(self) -> Result<Outcome<'a>> {
        let Self { class, input, mut machine, reference: Reference { tile: mut expected, .. } } = self;
        let compared = |name: &str, region: &NamedRegion| match input.advice.get(Aspect::ForCpp, name) {
            Some(_) => 0,
            None => {
                let elements = input.advice.count(Aspect::Compared, field_name(name)).unwrap_or(usize::MAX);
                elements.saturating_mul(region.element_bytes as usize).min(region.bytes as usize)
            }
        };
        let regions = input.tensors().zip(&machine.setup.chip.layout(0).regions);
        let parts = Vec::from_iter(regions.map(|((name, ..), region)| (region.clone(), compared(&name, region))));
        let has_changed = parts.iter().any(|(region, bytes)| {
            contents(&machine.tiles[0], region)[..*bytes] != contents(&expected, region)[..*bytes]
        });

        machine.setup.job.max_steps *= ASSEMBLY_STEPS;
        let (mut findings, loaded) = (Vec::new(), machine.tiles.clone());
        let ran = machine.sanitize(&mut Default::default(), &mut findings, || Ok(loaded));
        // What is not compared is expected to be as the assembly leaves it, in a saved job too.
        for (region, bytes) in &parts {
            contents_mut(&mut expected, region)[*bytes..]
                .copy_from_slice(&contents(&machine.tiles[0], region)[*bytes..]);
        }
        match ran.and_then(|()| machine.setup.compare_tensors(0, &machine.tiles[0], &expected, class)) {
            Ok(_) if !has_changed => Ok(Outcome::Void(CHANGED_NOTHING.to_owned())),
            Ok(is_exact) => Ok(Outcome::Agreed { is_exact, findings }),
            Err(error)
                if error.fault().is_some_and(|fault| ["missing-symbol", "unsupported"].contains(&&*fault.kind)) =>
            {
                Ok(Outcome::Void(format!("its assembly cannot run: {}", error.message())))
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => Ok(Outcome::Differed(Box::new(Difference { input, error, machine, expected }))),
        }
    }
}

fn contents_mut<'a>(tile: &'a mut Tile, region: &NamedRegion) -> &'a mut [u8] {
    tile.shared.memory.get_mut(region.address, region.bytes as usize).expect("the layout is within memory")
}

impl Machine {
    /// The one vertex of a generated job.
    fn first_call(&self) -> Call {
        let Node::Execute(_, set) = &*self.plan.nodes[0] else { unreachable!("the job starts with its vertex") };
        set.launches(0, &self.setup.chip)[0][0]
    }
}
