//! Runs one generated input as C++, to see whether it is legal, and then as assembly.

use ipujit_inspect::NamedRegion;
use ipujit_ir::class::{Class, Direction};
use ipujit_tile::Tile;

use super::compare::{Reference, idleness, tensor_bytes, tensor_bytes_mut, tolerance};
use super::discard::Discard;
use super::generate::{Input, Setting, data, field_name};
use super::hints::Aspect;
use super::variety::Sample;
use crate::job::Callback;
use crate::layout::Call;
use crate::plan::Node;
use crate::tensor::Number;
use crate::{Argument, Buffer, DType, Error, ErrorKind, Finding, Job, Machine, Program, Result, Tolerance, Vertex};

/// The steps that the C++ may take, beside 32 for each number of the input.
const STEPS: u64 = 100_000;
/// The assembly may take this many times as many.
const ASSEMBLY_STEPS: u64 = 10;

/// What is made of a legal input, or the reason that the input is not legal.
pub(super) type Legal<T> = Result<T, Discard>;

/// What all trials of one class share.
pub(super) struct Fixture<'a> {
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

/// An input on which the two gave the same results.
pub(super) struct Match {
    pub(super) is_exact: bool,
    /// Why assembly that does nothing would have matched too.
    pub(super) idleness: Option<Discard>,
    pub(super) findings: Vec<Finding>,
    pub(super) samples: Vec<Sample>,
}

pub(super) enum Outcome<'a> {
    Discarded(Discard),
    Matched(Match),
    Differed(Box<Difference<'a>>),
}

impl<'a> Fixture<'a> {
    /// Cuts the tensors to what the C++ uses.
    pub(super) fn prepare(&self, mut input: Input<'a>) -> Result<Legal<Trial<'a>>> {
        if input.tensors().any(|(.., data)| data.least.is_some()) {
            match self.run_cpp(&input)? {
                Ok((_, reference)) => input.trim(&reference.watch.reach),
                Err(reason) => return Ok(Err(reason)),
            }
        }
        Ok(self.run_cpp(&input)?.map(|(machine, reference)| Trial { class: self.class, input, machine, reference }))
    }

    fn run_cpp(&self, input: &Input) -> Result<Legal<(Machine, Reference)>> {
        let refused = |why: &str| Ok(Err(Discard::Refused(why.to_owned())));
        let machine = match self.job(input).and_then(Machine::new) {
            Ok(machine) => machine,
            Err(error) => return refused(error.message()),
        };
        let (setup, call) = (&machine.setup, machine.first_call());
        let (twin, _) = setup.twin_of(call).expect("every class of this program has assembly");
        let mut start = machine.tiles[0].clone();
        for ((name, edge, _), region) in input.tensors().zip(&setup.chip.layout(0).regions) {
            if let Some(numbers) = input.advice.get(Aspect::ForCpp, &name) {
                match data(edge, numbers.flat(), None).to_tensor() {
                    Ok(tensor) if tensor.as_bytes().len() == region.bytes as usize => {
                        tensor_bytes_mut(&mut start, region).copy_from_slice(tensor.as_bytes());
                    }
                    Ok(_) => return refused(&format!("`cpp.{name}` has not the size of its tensor")),
                    Err(error) => return refused(error.message()),
                }
            }
        }
        // One stray makes the input illegal, and garbage read there can keep the C++ busy for long.
        let mut watch = setup.watch(0);
        watch.stops_at_stray = true;
        let reference = match setup.reference(0, start, twin, call, watch) {
            Ok(reference) => reference,
            Err(error) if error.fault().is_some() => return Ok(Err(Discard::CppFaults(error.message().to_owned()))),
            Err(error) => return Err(error),
        };
        match reference.watch.strays.first() {
            Some(stray) => {
                let near = setup.chip.layout(0).regions.iter().min_by_key(|region| region.distance_to(stray.address));
                let label = near.map(|region| region.label()).unwrap_or_default();
                Ok(Err(if stray.needs_alignment.is_some() {
                    Discard::Misaligned(label)
                } else {
                    Discard::GoesOutside(label)
                }))
            }
            None => Ok(Ok((machine, reference))),
        }
    }

    /// Each tensor is aligned as the class or a hint asks, and no better.
    fn job(&self, input: &Input) -> Result<Job> {
        let mut job = Job { with_twins: true, cancel: self.cancel.clone(), ..Job::new(self.program) }.max_steps(STEPS);
        for (name, edge, data) in input.tensors() {
            let hinted = input.advice.count(Aspect::Align, field_name(&name)).unwrap_or(1);
            let align = edge.reference.least_align().max(hinted.max(data.dtype.size()).try_into().unwrap_or(u32::MAX));
            let tolerance = self.tolerance.filter(|_| edge.is_written());
            job.max_steps += 32 * data.numbers.len() as u64;
            job = job.tensor(name, Buffer { tolerance, ..Buffer::new(data.to_tensor()?).align(align) });
        }
        job.placement = Some(input.placement).filter(|&placement| placement > 0);
        let field = |vertex: Vertex, (name, argument): (&str, Argument)| vertex.field(name, argument);
        Ok(job.vertex(input.arguments().fold(Vertex::named(&self.class.name), field)))
    }
}

impl<'a> Trial<'a> {
    pub(super) fn has_written(&self) -> bool {
        self.reference.has_written
    }

    /// Whether the C++ went as far into each tensor as in `other`.
    pub(super) fn has_reach_of(&self, other: &Self) -> bool {
        let tensors = self.machine.setup.job.tensors.len();
        self.reference.watch.reach[..tensors] == other.reference.watch.reach[..tensors]
    }

    pub(super) fn has_results_of(&self, other: &Self) -> bool {
        self.results().eq(other.results())
    }

    fn results(&self) -> impl Iterator<Item = &[u8]> {
        let tensors = self.input.tensors().zip(&self.machine.setup.chip.layout(0).regions);
        tensors
            .filter(|((_, edge, _), _)| edge.is_written())
            .map(|(_, region)| tensor_bytes(&self.reference.tile, region))
    }

    /// Each tensor's region, and how many of its first bytes are compared.
    fn compared_parts(&self) -> Vec<(NamedRegion, usize)> {
        let advice = &self.input.advice;
        let compared = |name: &str, region: &NamedRegion| match advice.get(Aspect::ForCpp, name) {
            Some(_) => 0,
            None => {
                let elements = advice.count(Aspect::Compared, field_name(name)).unwrap_or(usize::MAX);
                elements.saturating_mul(region.element_bytes as usize).min(region.bytes as usize)
            }
        };
        let regions = self.input.tensors().zip(&self.machine.setup.chip.layout(0).regions);
        regions.map(|((name, ..), region)| (region.clone(), compared(&name, region))).collect()
    }

    /// The tensors, and the floats among the other fields. An integer there may be a mere count.
    fn samples(&self, parts: &[(NamedRegion, usize)]) -> Vec<Sample> {
        let tensors = self.input.tensors().zip(&self.machine.setup.job.tensors).zip(parts);
        let tensors = tensors.zip(&self.reference.watch.read).map(
            |((((name, edge, _), (_, buffer)), (region, bytes)), &is_read)| Sample {
                name,
                dtype: buffer.form.dtype,
                tolerance: tolerance(buffer),
                before: tensor_bytes(&self.machine.tiles[0], region).to_vec(),
                after: tensor_bytes(&self.reference.tile, region)[..if edge.is_written() { *bytes } else { 0 }]
                    .to_vec(),
                is_data: !edge.is_written() || (is_read && edge.direction != Direction::Output),
            },
        );
        let floats = self.input.fields.iter().filter_map(|(member, setting)| {
            let numbers = match setting {
                Setting::Number(number) => std::slice::from_ref(number),
                Setting::Numbers(numbers) => numbers,
                Setting::Tensors(_) => return None,
            };
            let floats = numbers.iter().filter(|number| matches!(number, Number::Float(_)));
            Some(Sample {
                name: member.name.clone(),
                dtype: DType::U8,
                tolerance: Tolerance::default(),
                before: floats.flat_map(|number| number.to_f64().to_le_bytes()).collect(),
                after: vec![],
                is_data: true,
            })
        });
        tensors.chain(floats).collect()
    }

    /// Runs the assembly under the sanitizer, and compares.
    pub(super) fn run(self) -> Result<Outcome<'a>> {
        let parts = self.compared_parts();
        let samples = self.samples(&parts);
        let Self { class, input, mut machine, reference: Reference { tile: mut expected, .. } } = self;
        let idleness = idleness(machine.setup.job.tensors.iter().zip(&parts).map(|((_, buffer), (region, bytes))| {
            (buffer, &tensor_bytes(&machine.tiles[0], region)[..*bytes], &tensor_bytes(&expected, region)[..*bytes])
        }));

        machine.setup.job.max_steps *= ASSEMBLY_STEPS;
        let (mut findings, loaded) = (Vec::new(), machine.tiles.clone());
        let ran = machine.sanitize(&mut Default::default(), &mut findings, || Ok(loaded));
        // What is not compared is expected to be as the assembly leaves it, in a saved job too.
        for (region, bytes) in &parts {
            tensor_bytes_mut(&mut expected, region)[*bytes..]
                .copy_from_slice(&tensor_bytes(&machine.tiles[0], region)[*bytes..]);
        }
        match ran.and_then(|()| machine.setup.compare_tensors(0, &machine.tiles[0], &expected, class)) {
            Ok(is_exact) => Ok(Outcome::Matched(Match { is_exact, idleness, findings, samples })),
            Err(error)
                if error.fault().is_some_and(|fault| ["missing-symbol", "unsupported"].contains(&&*fault.kind)) =>
            {
                Ok(Outcome::Discarded(Discard::AssemblyCannotRun(error.message().to_owned())))
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => Ok(Outcome::Differed(Box::new(Difference { input, error, machine, expected }))),
        }
    }
}

impl Machine {
    /// The one vertex of a generated job.
    fn first_call(&self) -> Call {
        let Node::Execute(_, set) = &*self.plan.nodes[0] else { unreachable!("the job starts with its vertex") };
        set.launches(0, &self.setup.chip)[0][0]
    }
}
