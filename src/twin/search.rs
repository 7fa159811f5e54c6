//! Tries one vertex on many generated inputs, and shrinks the first on which it differs from its twin.

use ipujit_ir::class::{Class, Holds, Scalar};

use super::choices::Choices;
use super::discard::Discard;
use super::generate::{SIZES, generate, reads_integers};
use super::hints::{Adviser, Hint};
use super::trial::{Difference, Fixture, Legal, Match, Outcome, Trial};
use super::variety::Variety;
use super::{Comparison, Verdict};
use crate::job::Callback;
use crate::{Finding, Program, Result};

/// Sizes up to this get several inputs each, since kernels have most of their paths there.
const SMALL: usize = 12;
/// Inputs up to this size are tried again with large integers.
const MEDIUM: usize = 28;
/// Sizes beyond this are tried only if the class has a 16-bit count, whose limit they probe.
const LARGE: usize = 4097;
/// The most runs that are spent on shrinking a difference.
const SHRINKING_RUNS: u64 = 200;
/// A run of the assembly counts once more for each of this many steps, since one that loops for ever is slow.
const STEPS_PER_RUN: u64 = 10_000;
/// A field is probed on at least this many inputs, and on up to the second number until it changes a result.
const PROBES: (usize, usize) = (3, 12);
/// The most inputs on which the C++ stores nothing that the assembly is run on.
const IDLE_INPUTS: usize = 40;

pub(super) struct Search<'a> {
    fixture: Fixture<'a>,
    adviser: Adviser<'a>,
    largest: usize,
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
        let usual = if has_short_count { usize::MAX } else { LARGE };
        let largest = hints.iter().rev().find_map(|hint| hint.largest).unwrap_or(usual);
        Self { fixture: Fixture { program, class, tolerance, cancel }, adviser: Adviser::new(hints, class), largest }
    }

    /// Fills in `comparison`, but for a difference, which it gives.
    pub(super) fn run(&self, comparison: &mut Comparison) -> Result<Option<Box<Difference<'a>>>> {
        let mut tally = Tally { comparison, variety: Variety::default(), obstacle: None };
        let found = self.explore(&mut tally)?;
        tally.conclude();
        Ok(found)
    }

    /// The sizes rise, so the first difference is small already.
    fn explore(&self, tally: &mut Tally) -> Result<Option<Box<Difference<'a>>>> {
        let (mut agreed, mut idle) = (Vec::new(), Vec::new());
        for (index, &size) in SIZES.iter().enumerate().filter(|&(_, &size)| size <= self.largest) {
            let (mut wanted, attempts) = if size <= SMALL { (2, 12) } else { (1, 3) };
            for attempt in 0..attempts {
                let mut choices = Choices::random(index as u64, (size * attempts + attempt) as u64);
                let outcome = match self.prepare(&mut choices, &[])? {
                    Ok(trial) if trial.has_written() => trial.run()?,
                    Ok(_) => {
                        idle.push(choices.made.clone());
                        Outcome::Discarded(Discard::ChangedNothing)
                    }
                    Err(discard) => Outcome::Discarded(discard),
                };
                let before = tally.comparison.inputs;
                if let Some(found) = tally.count(outcome) {
                    return self.shrink(choices.made, &[], found).map(Some);
                }
                if tally.comparison.inputs > before {
                    agreed.extend((size <= MEDIUM).then_some(choices.made));
                    wanted -= 1;
                }
                if wanted == 0 {
                    break;
                }
            }
            if size > 4 * SMALL && tally.comparison.verdict == Verdict::NotExercised {
                break;
            }
        }
        match self.run_idle(&idle, tally)? {
            None => self.run_wide(agreed, tally),
            found => Ok(found),
        }
    }

    /// Where the C++ stores nothing, nor may the assembly. But C++ that never stores is no twin, and proves nothing.
    fn run_idle(&self, idle: &[Vec<u64>], tally: &mut Tally) -> Result<Option<Box<Difference<'a>>>> {
        if tally.comparison.verdict != Verdict::Agreed {
            return Ok(None);
        }
        for made in idle.iter().step_by(idle.len().div_ceil(IDLE_INPUTS).max(1)) {
            match self.attempt(&mut Choices::replay(made.clone()), &[])? {
                Outcome::Discarded(discard) => tally.notice(&discard),
                Outcome::Matched(Match { samples, .. }) => tally.variety.add(samples),
                Outcome::Differed(found) => return self.shrink(made.clone(), &[], found).map(Some),
            }
        }
        Ok(None)
    }

    /// Makes the `agreed` inputs again, with large integers wherever those are data.
    fn run_wide(&self, agreed: Vec<Vec<u64>>, tally: &mut Tally) -> Result<Option<Box<Difference<'a>>>> {
        let wide = self.data_fields(&agreed)?;
        for made in agreed.into_iter().filter(|_| !wide.is_empty()) {
            if let Some(found) = tally.count(self.attempt(&mut Choices::replay(made.clone()), &wide)?) {
                return self.shrink(made, &wide, found).map(Some);
            }
        }
        Ok(None)
    }

    /// The fields of integers that are no sizes or indices: large ones never change what is accessed, and change some
    /// result. The largest inputs show the first best, and the smallest the second, as with a minimum.
    fn data_fields(&self, agreed: &[Vec<u64>]) -> Result<Vec<&'a str>> {
        let members = self.fixture.class.members.iter().filter(|member| reads_integers(member));
        // Each candidate, and whether it has changed a result.
        let mut fields = Vec::from_iter(members.map(|member| (member.name.as_str(), false)));
        let (smaller, largest) = agreed.split_at(agreed.len().saturating_sub(PROBES.0));
        for (index, made) in largest.iter().chain(smaller).take(PROBES.1).enumerate() {
            let is_open = |&(_, has_changed): &(&str, bool)| index < PROBES.0 || !has_changed;
            if !fields.iter().any(is_open) {
                break;
            }
            let prepare = |wide: &[&str]| self.prepare(&mut Choices::replay(made.clone()), wide).map(Legal::ok);
            let Some(usual) = prepare(&[])? else { continue };
            let probe = |field @ (name, has_changed)| {
                if !is_open(&field) {
                    return Ok(Some(field));
                }
                let wide = prepare(&[name])?.filter(|wide| wide.has_reach_of(&usual));
                Ok(wide.map(|wide| (name, has_changed || !wide.has_results_of(&usual))))
            };
            fields = fields.into_iter().map(probe).filter_map(Result::transpose).collect::<Result<_>>()?;
        }
        Ok(fields.into_iter().filter_map(|(name, has_changed)| has_changed.then_some(name)).collect())
    }

    fn shrink(&self, mut made: Vec<u64>, wide: &[&str], mut found: Box<Difference<'a>>) -> Result<Box<Difference<'a>>> {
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
                if let Outcome::Differed(again) = self.attempt(&mut Choices::replay(simpler.clone()), wide)? {
                    runs += again.machine.steps() / STEPS_PER_RUN;
                    (made, found) = (simpler, again);
                    continue 'positions;
                }
            }
            position += 1;
        }
        Ok(found)
    }

    fn prepare(&self, choices: &mut Choices, wide: &[&str]) -> Result<Legal<Trial<'a>>> {
        match generate(self.fixture.class, &self.adviser, choices, wide)? {
            Some(input) => self.fixture.prepare(input),
            None => Ok(Err(Discard::TooLarge)),
        }
    }

    fn attempt(&self, choices: &mut Choices, wide: &[&str]) -> Result<Outcome<'a>> {
        self.prepare(choices, wide)?.map_or_else(|discard| Ok(Outcome::Discarded(discard)), Trial::run)
    }
}

/// What the inputs have shown so far.
struct Tally<'a> {
    comparison: &'a mut Comparison,
    variety: Variety,
    /// Why the assembly could not run on some legal input.
    obstacle: Option<String>,
}

impl Tally<'_> {
    /// Hands a difference back.
    fn count<'a>(&mut self, outcome: Outcome<'a>) -> Option<Box<Difference<'a>>> {
        match outcome {
            Outcome::Differed(found) => return Some(found),
            Outcome::Discarded(discard) => {
                self.notice(&discard);
                self.comparison.discard(&discard);
            }
            Outcome::Matched(Match { is_exact, idleness, findings, samples }) => {
                self.variety.add(samples);
                match idleness {
                    Some(discard) => self.comparison.discard(&discard),
                    None => self.agree(is_exact, findings),
                }
            }
        }
        None
    }

    /// Of the findings, it keeps those at new places.
    fn agree(&mut self, is_exact: bool, findings: Vec<Finding>) {
        self.comparison.agree(is_exact);
        let place = |finding: &Finding| (finding.kind.clone(), finding.file.clone(), finding.line);
        let known: Vec<_> = self.comparison.findings.iter().map(place).collect();
        self.comparison.findings.extend(findings.into_iter().filter(|finding| !known.contains(&place(finding))));
    }

    fn notice(&mut self, discard: &Discard) {
        if matches!(discard, Discard::AssemblyCannotRun(_)) {
            self.obstacle.get_or_insert_with(|| discard.reason());
        }
    }

    /// Withdraws an agreement that leaves out a legal input, or that needed no look at the data.
    fn conclude(self) {
        let is_empty = self.comparison.verdict == Verdict::Agreed && self.variety.is_lacking();
        let constant = || is_empty.then(|| "its C++ gave the same result on every input".to_owned());
        if let Some(reason) = self.obstacle.or_else(constant) {
            (self.comparison.verdict, self.comparison.reason) = (Verdict::NotExercised, reason);
        }
    }
}
