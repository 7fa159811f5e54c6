//! Plans as text.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use ipujit_ir::{IntOp, Program, counted};
use ipujit_tile::number::Fp8;

use super::fuse_workers::Spacing;
use super::{Bound, Budget, Guard, Kernel, Obstacle, Pass, Pattern, Plan, Reading, Stream};
use crate::Optimisation;
use crate::target::{Target, Variant};

/// The file and line of a bundle.
pub(crate) struct Place<'a>(pub(crate) &'a Program, pub(crate) usize);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Program { sources, bundles, .. } = self.0;
        let origin = sources.origin(bundles[self.1].origin());
        write!(f, "{}:{}", sources.file(origin).name.escape_debug(), origin.line)
    }
}

pub(crate) fn obstacle(text: &mut String, target: &Target, obstacle: Obstacle) -> fmt::Result {
    writeln!(text, "  no plan: {obstacle}")?;
    obstacle.bundle().map_or(Ok(()), |index| blame(text, target.code.program(), index))
}

/// Quotes the bundle at `index`.
pub(crate) fn blame(text: &mut String, program: &Program, index: usize) -> fmt::Result {
    let bundle = &program.bundles[index];
    let lanes = [bundle.main.as_ref().map(|main| &*main.text), bundle.aux.as_ref().map(|aux| &*aux.text)];
    writeln!(text, "    {}: {}", Place(program, index), lanes.into_iter().flatten().collect::<Vec<_>>().join(" ; "))
}

/// Names the floating-point mode of `variant`, unless it is the usual one.
pub(crate) fn mode(text: &mut String, variant: Variant) -> fmt::Result {
    let all = [
        (variant.stochastic, "stochastic rounding"),
        (variant.nan_on_overflow, "NaN on overflow"),
        (variant.weight_format == Fp8::F143, "F143 weights"),
    ];
    let names: Vec<_> = all.into_iter().filter_map(|(applies, name)| applies.then_some(name)).collect();
    if names.is_empty() { Ok(()) } else { writeln!(text, "  with {}", names.join(" and ")) }
}

fn condition(Guard { expression, reading, value }: &Guard) -> String {
    match reading {
        Reading::Bits(u32::MAX) => format!("{expression} = {}", *value as i32),
        Reading::Bits(mask) => format!("({expression}) & {mask:#x} = {value}"),
        Reading::Load(_) => format!("[{expression}] = {value:#x}"),
    }
}

pub(crate) fn guards(text: &mut String, guards: &[Guard]) -> fmt::Result {
    let conditions: Vec<_> = guards.iter().map(condition).collect();
    if conditions.is_empty() { Ok(()) } else { writeln!(text, "  when {}", conditions.join(", ")) }
}

pub(crate) fn plan(text: &mut String, target: &Target, plan: &Plan, spacing: Option<&Spacing>) -> fmt::Result {
    writeln!(
        text,
        "  plan: {} in a trip{}",
        counted(plan.steps as usize, "bundle"),
        if plan.is_nest { ", with its inner loops flattened" } else { "" }
    )?;
    for (number, stream) in plan.body.streams.iter().enumerate() {
        let apart = spacing.and_then(|spacing| spacing.get(number)).filter(|_| stream.needs_pointer());
        let apart = apart.map_or(String::new(), |bytes| format!(", {bytes:+} a worker"));
        writeln!(
            text,
            "    stream {}, {:+} a trip{apart}: {}",
            stream.start.first,
            stream.start.stride,
            purposes(stream)
        )?;
    }
    for Bound { op, x, y, holds } in &plan.bounds {
        let relations = match op {
            IntOp::Equal => ["!=", "="],
            IntOp::NotEqual => ["=", "!="],
            _ => [">=", "<"],
        };
        writeln!(text, "    while {} {} {}", x.first, relations[usize::from(*holds)], y.first)?;
    }
    let kernel = Kernel::new(&plan.body, spacing, target.options, Budget::FIRST_RUN);
    let steady = kernel.steady.as_ref().unwrap_or(&kernel.single);
    let mut pass = |optimisation: Optimisation, verdict: String| {
        let verdict = if target.options.has(optimisation) { &verdict } else { "switched off" };
        writeln!(text, "    {optimisation}: {verdict}")
    };
    pass(
        Optimisation::FuseWorkers,
        match spacing {
            Some(_) => "six workers run as one".to_owned(),
            None => "no, unless six workers run it together and take turns in one buffer".to_owned(),
        },
    )?;
    pass(
        Optimisation::FuseTrips,
        match steady.trips {
            1 => "no, one trip is long enough".to_owned(),
            trips => format!("{trips} trips run as one"),
        },
    )?;
    pass(
        Optimisation::Unpipeline,
        match (&kernel.settle, &kernel.steady) {
            (Some(settle), _) => format!("after {}, nothing passes from trip to trip", counted(settle.trips, "trip")),
            (None, Some(_)) => "no, a register or a store feeds later trips".to_owned(),
            (None, None) => "no, since nothing is fused".to_owned(),
        },
    )?;
    writeln!(text, "    lanes: {}", lanes(&kernel, steady))
}

fn purposes(stream: &Stream) -> String {
    let pattern = |verb, pattern: &Option<Pattern>| match (*pattern)? {
        Pattern { bytes, count: 1, .. } => Some(format!("{verb} {bytes} bytes")),
        Pattern { bytes, pitch, count, .. } => Some(format!("{verb} {count} runs of {bytes} bytes, {pitch} apart")),
    };
    let table = stream.is_table.then(|| format!("gathers {} bytes at a time", stream.span));
    let all: Vec<_> =
        [pattern("reads", &stream.reads), pattern("writes", &stream.writes), table].into_iter().flatten().collect();
    if all.is_empty() { "only checked, since what it loads is discarded".to_owned() } else { all.join(" and ") }
}

/// How many lanes of each operation one pass computes.
fn lanes(kernel: &Kernel, pass: &Pass) -> String {
    let needed = kernel.graph.uses(pass.outputs.iter().map(|output| output.value), false, true).needed;
    let mut counts = BTreeMap::<String, usize>::new();
    for node in (0..kernel.graph.len()).filter(|&node| needed[node]) {
        let name = format!("{:?}", kernel.graph.op(node));
        *counts.entry(name.split(' ').next().unwrap_or_default().to_lowercase()).or_default() += 1;
    }
    let all: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    if all.is_empty() { "none, it does no arithmetic".to_owned() } else { all.join(", ") }
}
