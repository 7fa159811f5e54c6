//! Prints the results as Markdown tables.

use std::time::Duration;

use ipujit::Timing;

use crate::measure::Times;

/// A tile's clock in GHz, which is also the most bundles that it issues in a nanosecond.
const TILE_GHZ: f64 = 1.33;

pub(crate) struct Row {
    pub(crate) group: &'static str,
    pub(crate) name: String,
    pub(crate) times: Times,
}

/// A heading, and how to work out the figures under it.
struct Column(&'static str, fn(&Times) -> Option<f64>);

const STEADY: &[Column] = &[
    Column("JIT µs", |times| Some(micros(times.jit.steady))),
    Column("with no script µs", |times| Some(micros(times.unscripted))),
    Column("interpreter µs", |times| Some(micros(times.interpreter.steady))),
    Column("plain µs", |times| Some(micros(times.plain))),
    Column("tuned µs", |times| times.tuned.map(micros)),
    Column("interpreter / JIT", |times| Some(times.interpreter.steady.div_duration_f64(times.jit.steady))),
    Column("JIT / plain", |times| Some(times.jit.steady.div_duration_f64(times.plain))),
    Column("JIT / best native", |times| Some(times.jit.steady.div_duration_f64(times.best_native()))),
    Column("no script / best native", |times| Some(times.unscripted.div_duration_f64(times.best_native()))),
];

const RATES: &[Column] = &[
    Column("thousand bundles", |times| Some(times.jit.steps as f64 / 1e3)),
    Column("JIT G/s", |times| Some(rate(&times.jit))),
    Column("interpreter G/s", |times| Some(rate(&times.interpreter))),
    Column("modelled tile G/s", |times| Some(tile_rate(&times.jit))),
    Column("JIT / tile's peak", |times| Some(rate(&times.jit) / TILE_GHZ)),
];

const FIRST_RUN: &[Column] = &[
    Column("compile µs", |times| Some(micros(times.jit.compile))),
    Column("JIT µs", |times| Some(micros(times.jit.one_shot))),
    Column("interpreter µs", |times| Some(micros(times.interpreter.one_shot))),
    Column("interpreter / JIT", |times| Some(times.interpreter.one_shot.div_duration_f64(times.jit.one_shot))),
];

pub(crate) fn print(rows: &[Row]) {
    table("Steady time of one run. Best native is the quicker of plain and tuned Rust.", STEADY, rows);
    table(&format!("Bundles a second. A real tile issues at most {TILE_GHZ} G."), RATES, rows);
    table("One-shot time: a first run, compiling included.", FIRST_RUN, rows);
}

fn table(caption: &str, columns: &[Column], rows: &[Row]) {
    println!("\n{caption}\n");
    line("workload", columns.iter().map(|column| column.0.to_owned()));
    line("---", columns.iter().map(|_| "---:".to_owned()));
    let means = |name, rows: &[Row]| {
        let cells = columns.iter().map(|column| geometric_mean(column, rows).map(figure).unwrap_or_default());
        line(&format!("**{name}, geometric mean**"), cells);
    };
    for group in rows.chunk_by(|a, b| a.group == b.group) {
        for row in group {
            line(&row.name, columns.iter().map(|column| column.1(&row.times).map(figure).unwrap_or_default()));
        }
        if (2..rows.len()).contains(&group.len()) {
            means(group[0].group, group);
        }
    }
    means("all", rows);
}

fn line(name: &str, cells: impl Iterator<Item = String>) {
    println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

/// There is none if a row lacks its figure, since means over different rows cannot be compared.
fn geometric_mean(column: &Column, rows: &[Row]) -> Option<f64> {
    let logarithms: Option<f64> = rows.iter().map(|row| column.1(&row.times).map(f64::ln)).sum();
    Some((logarithms? / rows.len() as f64).exp())
}

/// The smaller the value, the more decimals.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].into_iter().filter(|&limit| value < limit).count();
    format!("{value:.decimals$}")
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// Bundles a nanosecond, on the host.
fn rate(timing: &Timing) -> f64 {
    timing.steps as f64 / timing.steady.as_nanos() as f64
}

/// Bundles a nanosecond, on a tile that takes the modelled cycles.
fn tile_rate(timing: &Timing) -> f64 {
    timing.steps as f64 / timing.cycles as f64 * TILE_GHZ
}
