//! The part of the page that is about the whole chip: its steps, and maps of its tiles.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use ipujit_ir::layout::MEMORY_BYTES;

use super::chip::{STEP_HEADINGS, highest};
use super::html::{escape, write_figures};
use super::report::{percent, ratio};
use super::{ChipProfile, StepKind};

/// How many of the costliest steps get a map of their own.
const MAPPED_STEPS: usize = 4;
/// A chip's 1,472 tiles make 32 such rows.
const TILES_PER_ROW: usize = 46;

impl ChipProfile {
    pub(super) fn write_figures(&self, f: &mut Formatter) -> fmt::Result {
        let fullest = highest(&self.memory()).map_or(0, |(_, bytes)| bytes);
        let figures = [
            (self.cycles.to_string(), "cycles"),
            (self.tile_bytes.len().to_string(), "tiles"),
            (percent(ratio(self.compute_cycles, self.cycles)), "compute"),
            (percent(ratio(self.exchange_cycles, self.cycles)), "exchange"),
            (percent(self.balance()), "tile balance"),
            (percent(ratio(fullest, MEMORY_BYTES as u64)), "of the fullest tile used"),
        ];
        write_figures(f, &figures)
    }

    pub(super) fn write_steps(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "<section><h2>Steps</h2><div class=shares>")?;
        for step in self.steps.iter().filter(|step| step.cycles > 0) {
            write!(
                f,
                "<i class={} style='flex:{}' title=\"{}\"></i>",
                colour(step.kind),
                step.cycles,
                escape(&step.title())
            )?;
        }
        write!(f, "</div><table class=steps><tr><th>step")?;
        STEP_HEADINGS.iter().try_for_each(|heading| write!(f, "<th class=number>{heading}"))?;
        for step in &self.steps {
            write!(f, "\n<tr><td><i class='key {}'></i>{}", colour(step.kind), escape(&step.title()))?;
            step.cells(self.cycles).iter().try_for_each(|cell| write!(f, "<td class=number>{cell}"))?;
        }
        writeln!(f, "</table></section>")
    }

    pub(super) fn write_maps(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "<section><h2>Tiles</h2><div class=maps>")?;
        self.write_map(f, "all compute", colour(StepKind::Execute), &self.tile_compute_cycles(), "cycles")?;
        self.write_map(f, "memory", "c2", &self.memory(), "bytes")?;
        let mut steps: Vec<_> =
            self.steps.iter().filter(|step| step.tile_cycles.iter().any(|&cycles| cycles > 0)).collect();
        steps.sort_by_key(|step| Reverse(step.cycles));
        for step in steps.iter().take(if steps.len() > 1 { MAPPED_STEPS } else { 0 }) {
            self.write_map(f, &step.title(), colour(step.kind), &step.tile_cycles, "cycles")?;
        }
        writeln!(f, "</div><p>Tiles run in rows from the top left. The colour goes from none to the most.</section>")
    }

    fn write_map(&self, f: &mut Formatter, name: &str, colour: &str, by_tile: &[u64], unit: &str) -> fmt::Result {
        let (least, (top, most)) = (by_tile.iter().copied().min().unwrap_or(0), highest(by_tile).unwrap_or_default());
        let width = by_tile.len().isqrt().next_power_of_two().clamp(8, TILES_PER_ROW);
        let width = if by_tile.len() > width * width { TILES_PER_ROW } else { width };
        write!(f, "\n<figure><svg class={colour} viewBox='0 0 {width} {}'>", by_tile.len().div_ceil(width))?;
        for (tile, &value) in by_tile.iter().enumerate() {
            let (x, y, strength) = (tile % width, tile / width, 0.06 + 0.94 * ratio(value, most));
            write!(
                f,
                "<rect x={x} y={y} width=.88 height=.88 opacity={strength:.2}><title>tile {tile}: {value} {unit}</title></rect>"
            )?;
        }
        let range = if least == most {
            format!("{most} {unit} on each")
        } else {
            format!("{least} to {most} {unit}, most on tile {top}")
        };
        write!(f, "</svg><figcaption><b>{}</b>{range}</figcaption></figure>", escape(name))
    }
}

/// The class that tells compute from exchange.
fn colour(kind: StepKind) -> &'static str {
    if kind == StepKind::Execute { "c0" } else { "c1" }
}
