//! Tries one vertex on many generated inputs, and shrinks the first on which it differs from its twin.

use ipujit_ir::class::{Class, Holds, Scalar};
use ipujit_tile::Tile;

use super::choices::Choices;
use super::compare::{CHANGED_NOTHING, Reference};
use super::generate::{Input, SIZES, Setting, generate};
use super::hints::{Adviser, Hint};
use super::{Comparison, Verdict};
use crate::job::{Callback, Given};
use crate::layout::Call;
use crate::plan::Node;
use crate::{Argument, Buffer, Error, ErrorKind, Finding, Job, Machine, Program, Result, Tensor, Tolerance, Vertex};

/// Sizes up to this get several inputs each, since kernels have most of their paths there.
const SMALL: usize = 12;
/// Sizes beyond this are tried only if the class has a 16-bit count, whose limit they probe.
const LARGE: usize = 4097;
/// The most runs that are spent on shrinking a difference.
const SHRINKING_RUNS: u64 = 200;
/// A run of the assembly counts once more for each of this many steps, since one that loops for ever is slow.
const STEPS_PER_RUN: u64 = 10_000;
/// The steps that the C++ may take, beside 32 for each number of the input.
const STEPS: u64 = 100_000;
/// The assembly may take this many times as many.
const ASSEMBLY_STEPS: u64 = 10;

pub(super) struct Search<'a> {
    program: &'a Program,
    class: &'a Class,
    adviser: Adviser<'a>,
    tolerance: Option<Tolerance>,
    largest: usize,
    scratch: Vec<&'a str>,
    cancel: Option<Callback<bool>>,
}

/// An input on which the two differ.
pub(super) struct Difference<'a> {
    pub(super) input: Input<'a>,
    pub(super) error: Error,
    /// The machine that ran the assembly, and the tile that ran the C++.
    pub(super) machine: Machine,
    pub(super) expected: Tile,
}

enum Outcome<'a> {
    /// The input shows nothing, for this reason.
    Void(String),
    Agreed {
        is_exact: bool,
        findings: Vec<Finding>,
    },
    Differed(Box<Difference<'a>>),
}

impl<'a> Search<'a> {
    pub(super) fn new(
        program: &'a Program,
        class: &'a Class,
        hints: Vec<&'a Hint>,
        cancel: Option<Callback<bool>>,
    ) -> Self {
        let tolerance = hints.iter().rev().find_map(|hint| hint.tolerance);
        let has_short_count = class.members.iter().any(|member| member.holds == Holds::Value(Scalar::Unsigned(2)));
        let largest = hints.iter().rev().find_map(|hint| hint.largest).unwrap_or(if has_short_count {
            usize::MAX
        } else {
            LARGE
        });
        let scratch = hints.iter().flat_map(|hint| &hint.scratch).map(|(name, _)| name.as_str()).collect();
        Self { program, class, adviser: Adviser::new(hints, class), tolerance, largest, scratch, cancel }
    }

    /// The sizes rise, so the first difference is small already.
    pub(super) fn run(&self, comparison: &mut Comparison) -> Result<Option<Box<Difference<'a>>>> {
        for (index, &size) in SIZES.iter().enumerate().filter(|&(_, &size)| size <= self.largest) {
            let (mut wanted, attempts) = if size <= SMALL { (2, 12) } else { (1, 3) };
            for attempt in 0..attempts {
                let mut choices = Choices::random(index as u64, (size * attempts + attempt) as u64);
                match self.attempt(&mut choices)? {
                    Outcome::Void(reason) if comparison.reason.is_empty() => comparison.reason = reason,
                    Outcome::Void(_) => {}
                    Outcome::Agreed { is_exact, findings } => {
                        comparison.agree(is_exact);
                        let place = |finding: &Finding| (finding.kind.clone(), finding.file.clone(), finding.line);
                        let known: Vec<_> = comparison.findings.iter().map(place).collect();
                        comparison
                            .findings
                            .extend(findings.into_iter().filter(|finding| !known.contains(&place(finding))));
                        wanted -= 1;
                    }
                    Outcome::Differed(found) => return self.shrink(choices.made, found).map(Some),
                }
                if wanted == 0 {
                    break;
                }
            }
            if size > 4 * SMALL && comparison.verdict == Verdict::NotExercised {
                break;
            }
        }
        Ok(None)
    }

    fn shrink(&self, mut made: Vec<u64>, mut found: Box<Difference<'a>>) -> Result<Box<Difference<'a>>> {
        let (mut position, mut runs) = (0, found.machine.steps() / STEPS_PER_RUN);
        'positions: while position < made.len() && runs < SHRINKING_RUNS {
            let now = made[position];
            // A large number is a seed, of which only zero is simpler.
            let mut smaller =
                if now < 1000 { vec![0, now / 2, now.saturating_sub(2), now.saturating_sub(1)] } else { vec![0] };
            smaller.dedup();
            for value in smaller.into_iter().filter(|&value| value < now) {
                let mut simpler = made.clone();
                (simpler[position], runs) = (value, runs + 1);
                if let Outcome::Differed(again) = self.attempt(&mut Choices::replay(simpler.clone()))? {
                    runs += again.machine.steps() / STEPS_PER_RUN;
                    (made, found) = (simpler, again);
                    continue 'positions;
                }
            }
            position += 1;
        }
        Ok(found)
    }

    fn attempt(&self, choices: &mut Choices) -> Result<Outcome<'a>> {
        let Some(mut input) = generate(self.class, &self.adviser, choices)? else {
            return Ok(Outcome::Void("its tensors do not fit in a tile".to_owned()));
        };
        if input.tensors().any(|(.., data)| data.least.is_some()) {
            match self.run_cpp(&input)? {
                Ok((_, reference)) => input.trim(&reference.watch.reach),
                Err(reason) => return Ok(Outcome::Void(reason)),
            }
        }
        let (mut machine, reference) = match self.run_cpp(&input)? {
            Ok(ran) => ran,
            Err(reason) => return Ok(Outcome::Void(reason)),
        };
        machine.setup.job.max_steps *= ASSEMBLY_STEPS;
        let mut findings = Vec::new();
        let loaded = machine.tiles.clone();
        let ran = machine.sanitize(&mut Default::default(), &mut findings, || Ok(loaded));
        let is_scratch = |tensor: &str| tensor.split('.').next().is_some_and(|field| self.scratch.contains(&field));
        match ran
            .and_then(|()| machine.setup.compare_tensors(0, &machine.tiles[0], &reference.tile, self.class, is_scratch))
        {
            Ok(_) if !reference.has_changed => Ok(Outcome::Void(CHANGED_NOTHING.to_owned())),
            Ok(is_exact) => Ok(Outcome::Agreed { is_exact, findings }),
            Err(error)
                if error.fault().is_some_and(|fault| ["missing-symbol", "unsupported"].contains(&&*fault.kind)) =>
            {
                Ok(Outcome::Void(format!("its assembly cannot run: {}", error.message())))
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => {
                Ok(Outcome::Differed(Box::new(Difference { input, error, machine, expected: reference.tile })))
            }
        }
    }

    /// Gives the loaded machine and what the C++ makes of it, or the reason that the input is not legal.
    fn run_cpp(&self, input: &Input) -> Result<Result<(Machine, Reference), String>> {
        let illegal = |why: &str| Ok(Err(format!("no input was legal; on the first, {why}")));
        let machine = match self.job(input).and_then(Machine::new) {
            Ok(machine) => machine,
            Err(error) => return illegal(error.message()),
        };
        let (setup, call) = (&machine.setup, machine.first_call());
        let (twin, _) = setup.twin_of(call).expect("every class of this program has assembly");
        // One stray makes the input illegal, and garbage read there can keep the C++ busy for long.
        let mut watch = setup.watch(0);
        watch.stops_at_stray = true;
        let reference = match setup.reference(0, &machine.tiles[0], twin, call, watch) {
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

    /// Each tensor is aligned as the class asks and no better.
    fn job(&self, input: &Input) -> Result<Job> {
        let mut job = Job { with_twins: true, cancel: self.cancel.clone(), ..Job::new(self.program) }.max_steps(STEPS);
        for (name, edge, data) in input.tensors() {
            let tensor = Tensor::from_numbers(
                crate::tensor::TensorForm::new(data.dtype, &[data.numbers.len()]),
                data.numbers.iter().copied(),
            )?;
            let align = edge.reference.least_align().max(data.dtype.size() as u32);
            let tolerance = self.tolerance.filter(|_| edge.is_written()).unwrap_or_default();
            job.max_steps += 32 * data.numbers.len() as u64;
            job = job.tensor(name, Buffer::new(tensor).align(align).tolerance(tolerance));
        }
        job.placement = Some(input.placement).filter(|&placement| placement > 0);
        let field = |vertex: Vertex, (name, argument): (&str, Argument)| vertex.field(name, argument);
        Ok(job.vertex(input.arguments().fold(Vertex::named(&self.class.name), field)))
    }
}

impl Input<'_> {
    pub(super) fn arguments(&self) -> impl Iterator<Item = (&str, Argument)> {
        let number = |&number| Argument::new(Given::Number(number));
        self.fields.iter().map(move |(member, setting)| {
            let argument = match setting {
                Setting::Number(value) => number(value),
                Setting::Numbers(values) => Vec::from_iter(values.iter().map(number)).into(),
                Setting::Tensors(_) if matches!(member.holds, Holds::Edge(_)) => {
                    super::generate::tensor_name(member, 0).into()
                }
                Setting::Tensors(rows) => {
                    Vec::from_iter((0..rows.len()).map(|row| super::generate::tensor_name(member, row))).into()
                }
            };
            (member.name.as_str(), argument)
        })
    }
}

impl Machine {
    /// The one vertex of a generated job.
    fn first_call(&self) -> Call {
        let Node::Execute(_, set) = &*self.plan.nodes[0] else { unreachable!("the job starts with its vertex") };
        set.launches(0, &self.setup.chip)[0][0]
    }
}
