//! Tries one vertex on many generated inputs, and shrinks the first on which it differs from its twin.

use ipujit_ir::class::{Class, Holds, Scalar};

use super::choices::Choices;
use super::generate::{SIZES, generate, reads_integers};
use super::hints::{Adviser, Hint};
use super::trial::{Bench, Difference, Outcome, Trial};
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
/// A field holds data if it proves to on each of this many inputs.
const PROBES: usize = 3;

pub(super) struct Search<'a> {
    bench: Bench<'a>,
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
        Self { bench: Bench { program, class, tolerance, cancel }, adviser: Adviser::new(hints, class), largest }
    }

    /// The sizes rise, so the first difference is small already.
    pub(super) fn run(&self, comparison: &mut Comparison) -> Result<Option<Box<Difference<'a>>>> {
        let mut agreed = Vec::new();
        for (index, &size) in SIZES.iter().enumerate().filter(|&(_, &size)| size <= self.largest) {
            let (mut wanted, attempts) = if size <= SMALL { (2, 12) } else { (1, 3) };
            for attempt in 0..attempts {
                let mut choices = Choices::random(index as u64, (size * attempts + attempt) as u64);
                match self.attempt(&mut choices, &[])? {
                    Outcome::Void(reason) if comparison.reason.is_empty() => comparison.reason = reason,
                    Outcome::Void(_) => {}
                    Outcome::Agreed { is_exact, findings } => {
                        count(comparison, is_exact, findings);
                        agreed.extend((size <= MEDIUM).then_some(choices.made));
                        wanted -= 1;
                    }
                    Outcome::Differed(found) => return self.shrink(choices.made, &[], found).map(Some),
                }
                if wanted == 0 {
                    break;
                }
            }
            if size > 4 * SMALL && comparison.verdict == Verdict::NotExercised {
                break;
            }
        }
        self.run_wide(agreed, comparison)
    }

    /// Makes the `agreed` inputs again, with large integers wherever those are data.
    fn run_wide(&self, agreed: Vec<Vec<u64>>, comparison: &mut Comparison) -> Result<Option<Box<Difference<'a>>>> {
        let wide = self.data_fields(&agreed[agreed.len().saturating_sub(PROBES)..])?;
        for made in agreed.into_iter().filter(|_| !wide.is_empty()) {
            match self.attempt(&mut Choices::replay(made.clone()), &wide)? {
                Outcome::Void(_) => {}
                Outcome::Agreed { is_exact, findings } => count(comparison, is_exact, findings),
                Outcome::Differed(found) => return self.shrink(made, &wide, found).map(Some),
            }
        }
        Ok(None)
    }

    /// The fields of integers that are no sizes or indices: large ones change the results, and not what is accessed.
    fn data_fields(&self, probes: &[Vec<u64>]) -> Result<Vec<&'a str>> {
        let members = self.bench.class.members.iter().filter(|member| reads_integers(member));
        let mut fields = Vec::from_iter(members.map(|member| member.name.as_str()));
        for made in probes {
            let prepare = |wide: &[&str]| Ok(self.prepare(&mut Choices::replay(made.clone()), wide)?.ok());
            let Some(usual) = (if fields.is_empty() { None } else { prepare(&[])? }) else { break };
            let if_data =
                |field| Ok(prepare(&[field])?.filter(|wide| wide.differs_only_in_results(&usual)).map(|_| field));
            fields = fields.into_iter().map(if_data).filter_map(Result::transpose).collect::<Result<_>>()?;
        }
        Ok(fields)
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

    fn prepare(&self, choices: &mut Choices, wide: &[&str]) -> Result<Result<Trial<'a>, String>> {
        match generate(self.bench.class, &self.adviser, choices, wide)? {
            Some(input) => self.bench.prepare(input),
            None => Ok(Err("its tensors do not fit in a tile".to_owned())),
        }
    }

    fn attempt(&self, choices: &mut Choices, wide: &[&str]) -> Result<Outcome<'a>> {
        self.prepare(choices, wide)?.map_or_else(|reason| Ok(Outcome::Void(reason)), Trial::run)
    }
}

/// Counts an input on which they agreed, and keeps the findings at new places.
fn count(comparison: &mut Comparison, is_exact: bool, findings: Vec<Finding>) {
    comparison.agree(is_exact);
    let place = |finding: &Finding| (finding.kind.clone(), finding.file.clone(), finding.line);
    let known: Vec<_> = comparison.findings.iter().map(place).collect();
    comparison.findings.extend(findings.into_iter().filter(|finding| !known.contains(&place(finding))));
}
