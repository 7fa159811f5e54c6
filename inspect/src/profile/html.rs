//! Writes a profile as one page that needs no script and no other file.
//!
//! All of the user's text passes through [`escape`].

use std::fmt::{self, Display, Formatter};

use ipujit_ir::counted;
use ipujit_ir::layout::{BANK_BYTES, INTERLEAVED_BASE};
use ipujit_tile::ContextId;

use super::report::{Row, percent, ratio};
use super::text::LOOP_HEADINGS;
use super::timeline::Slice;
use super::{BankProfile, LineProfile, Profile, RegionProfile};
use crate::RegionKind;
use crate::lines::printable;

const STYLE: &str = include_str!("page.css");
/// The classes `c0` and up that the style sheet defines.
const COLOURS: usize = 8;

impl Profile {
    /// The profile as a self-contained web page.
    pub fn html(&self, title: &str) -> String {
        Page { profile: self, title }.to_string()
    }

    /// The colour class of a loop, or of code outside loops.
    fn loop_colour(&self, id: Option<u32>) -> String {
        self.loop_position(id).map_or("plain".into(), |position| format!("c{}", position % COLOURS))
    }

    fn loop_position(&self, id: Option<u32>) -> Option<usize> {
        self.loops.binary_search_by_key(&id?, |each| each.id).ok()
    }

    /// The fragment that names a line's row.
    fn anchor(&self, file: &str, line: u32) -> String {
        format!("f{}-{line}", self.files.iter().take_while(|each| each.name != file).count())
    }

    fn write_figures(&self, f: &mut Formatter) -> fmt::Result {
        let moved = self.banks.iter().map(|bank| bank.traffic.loaded + bank.traffic.stored).sum();
        let figures = [
            (self.cycles.to_string(), "tile cycles"),
            (self.steps.to_string(), "bundles run"),
            (percent(self.balance), "worker balance"),
            (format!("{:.1}", ratio(moved, self.cycles)), "bytes per cycle"),
            (self.lines.iter().filter(|line| line.never_run).count().to_string(), "lines never run"),
        ];
        write_figures(f, &figures)?;
        self.estimate_note().iter().try_for_each(|note| writeln!(f, "<p>{note}</p>"))
    }

    fn write_timeline(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "<section><h2>Timeline</h2><div class=timeline>")?;
        for (id, context) in ContextId::ALL.into_iter().zip(&self.contexts) {
            let cycles = self.cycles.max(1);
            write!(f, "<span>{}</span><svg viewBox='0 0 {cycles} 8' preserveAspectRatio=none>", context.name())?;
            self.write_activity(f, self.timeline.row(id))?;
            writeln!(f, "</svg><span class=number>{}</span>", percent(ratio(context.cycles, self.cycles)))?;
        }
        write!(f, "<span>cycle</span><div class=axis>")?;
        (0..=4).try_for_each(|quarter| write!(f, "<span>{}</span>", self.cycles * quarter / 4))?;
        writeln!(f, "</div><span class=number>busy</span></div></section>")
    }

    /// One bar for each stretch of slices that look alike. Its height is the share of the time that the context ran.
    fn write_activity(&self, f: &mut Formatter, row: &[Slice]) -> fmt::Result {
        let width = self.timeline.slice_cycles();
        let look = |slice: &Slice| ((8 * slice.busy).div_ceil(width), slice.inside);
        let mut start = 0;
        for stretch in row.chunk_by(|one, next| look(one) == look(next)) {
            let ((height, inside), length) = (look(&stretch[0]), stretch.len() as u64 * width);
            if height > 0 {
                let name = self.loop_position(inside).map_or("outside loops".into(), |at| self.loops[at].name());
                let (colour, top) = (self.loop_colour(inside), 8u64.saturating_sub(height));
                write!(f, "<rect class={colour} x={start} y={top} width={length} height={height}>")?;
                write!(f, "<title>{}, from cycle {start}</title></rect>", escape(&name))?;
            }
            start += length;
        }
        Ok(())
    }

    fn write_loops(&self, f: &mut Formatter) -> fmt::Result {
        if self.loops.is_empty() {
            return Ok(());
        }
        write!(f, "<section><h2>Loops</h2><table><tr><th>loop")?;
        LOOP_HEADINGS.iter().try_for_each(|heading| write!(f, "<th class=number>{heading}"))?;
        for each in &self.loops {
            let (colour, anchor) = (self.loop_colour(Some(each.id)), self.anchor(&each.file, each.line));
            write!(f, "\n<tr><td style='padding-left:{}em'><i class='key {colour}'></i>", each.depth)?;
            write!(f, "<a href='#{anchor}'>{}</a>", escape(&each.name()))?;
            each.cells(self.busy_cycles()).iter().try_for_each(|cell| write!(f, "<td class=number>{cell}"))?;
        }
        write!(f, "</table>")?;
        self.limits().try_for_each(|limit| write!(f, "<p>{}</p>", escape(&limit)))?;
        writeln!(f, "</section>")
    }

    fn write_memory(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "<section><h2>Memory by bank</h2><div class=memory>")?;
        let (plain, paired) = self.banks.split_at(self.banks.partition_point(|bank| bank.address < INTERLEAVED_BASE));
        for (banks, together, caption) in [(plain, 1, "region 0"), (paired, 2, "region 1: interleaved pairs")] {
            write!(f, "<figure style='flex:{together}'><div>")?;
            banks.chunks(together).try_for_each(|element| self.write_element(f, element))?;
            writeln!(f, "</div><figcaption>{:#x} {caption}</figcaption></figure>", banks[0].address)?;
        }
        write!(f, "</div><p>Addresses rise downward and to the right. The bar below a bank shows its traffic.")?;
        write!(f, "<table><tr><th>region<th class=number>address<th class=number>bytes")?;
        write!(f, "<th class=number>loaded<th class=number>stored")?;
        for (colour, RegionProfile { region, traffic }) in self.coloured_regions() {
            write!(f, "\n<tr><td><i class='key {colour}'></i>{}", escape(&region.name))?;
            let cells = [format!("{:#x}", region.address), region.bytes.to_string()];
            let mut cells = cells.into_iter().chain([traffic.loaded, traffic.stored].map(|bytes| bytes.to_string()));
            cells.try_for_each(|cell| write!(f, "<td class=number>{cell}"))?;
        }
        writeln!(f, "</table></section>")
    }

    /// A bank, or an interleaved pair, with the regions that lie in it.
    fn write_element(&self, f: &mut Formatter, banks: &[BankProfile]) -> fmt::Result {
        let (start, size) = (banks[0].address, BANK_BYTES * banks.len() as u32);
        write!(f, "<div class=element><div class=space>")?;
        for (colour, RegionProfile { region, .. }) in self.coloured_regions() {
            let (from, to) = (region.address.max(start), region.range().end.min(start + size));
            if from < to {
                let [top, height] = [from - start, to - from].map(|bytes| 100.0 * ratio(bytes.into(), size.into()));
                let name = escape(&region.name);
                write!(f, "<i class={colour} style='top:{top:.1}%;height:{height:.1}%' title=\"{name}\"></i>")?;
            }
        }
        let moved = |bank: &BankProfile| bank.traffic.loaded + bank.traffic.stored;
        let most = self.banks.iter().map(moved).fold(0, u64::max);
        write!(f, "</div><div class=traffic>")?;
        for bank in banks {
            let (height, bytes) = (percent(ratio(moved(bank), most)), counted(moved(bank), "byte"));
            write!(f, "<i style='height:{height}' title='bank at {:#x}: {bytes} moved'></i>", bank.address)?;
        }
        write!(f, "</div></div>")
    }

    fn coloured_regions(&self) -> impl Iterator<Item = (String, &RegionProfile)> {
        let mut colours = (0..COLOURS).rev().cycle().map(|colour| format!("c{colour}"));
        self.regions.iter().map(move |each| {
            let own = (each.region.kind == RegionKind::Tensor).then(|| colours.next()).flatten();
            (own.unwrap_or("plain".into()), each)
        })
    }

    /// The loop with the most cycles outside the loops within it, and its lines.
    fn write_hottest_loop(&self, f: &mut Formatter, place: &str) -> fmt::Result {
        let own_lines = |id| self.lines.iter().filter(move |line| line.inside == Some(id));
        let hottest =
            self.loops.iter().rev().max_by_key(|each| own_lines(each.id).map(|line| line.cycles).sum::<u64>());
        let Some(hottest) = hottest else { return Ok(()) };
        let (anchor, share) =
            (self.anchor(&hottest.file, hottest.line), percent(ratio(hottest.cycles, self.busy_cycles())));
        write!(
            f,
            "<section class=listing><h2>Hottest loop{place}: <a href='#{anchor}'>{}</a>, {share} of the cycles</h2>",
            escape(&hottest.name())
        )?;
        let (mut rows, mut file) = (Vec::new(), None);
        for row in self.rows(0) {
            match row {
                Row::File(_) => file = Some(row),
                Row::Line(_, _, Some(line)) if line.inside == Some(hottest.id) => {
                    rows.extend(file.take().into_iter().chain([row]))
                }
                _ => {}
            }
        }
        self.write_rows(f, rows, false)?;
        writeln!(f, "</section>")
    }

    fn write_source(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "<section class=listing><h2>Source</h2>")?;
        self.write_rows(f, self.rows(12), true)?;
        writeln!(f, "</section>")
    }

    fn write_rows(&self, f: &mut Formatter, rows: Vec<Row>, has_anchors: bool) -> fmt::Result {
        write!(f, "<table class=source>")?;
        let hottest = self.lines.iter().map(|line| line.cycles).fold(0, u64::max);
        let mut file = "";
        for row in rows {
            match row {
                Row::File(name) => {
                    file = name;
                    write!(f, "\n<tr><th class=number>executions<th class=number>cycles<th class=number>share")?;
                    write!(f, "<th><th>{}", escape(name))?;
                }
                Row::Gap => write!(f, "\n<tr class=context><td><td><td><td class=line>&vellip;<td>")?,
                Row::Line(number, text, line) => {
                    write!(f, "\n<tr")?;
                    if has_anchors {
                        write!(f, " id={}", self.anchor(file, number))?;
                    }
                    self.write_line_figures(f, line, hottest)?;
                    let colour = line.and_then(|line| line.inside).map(|id| self.loop_colour(Some(id)));
                    write!(f, "<td class='line {}'>{number}", colour.unwrap_or_default())?;
                    write!(f, "<td class=code>{}", escape(text))?;
                }
            }
        }
        write!(f, "</table>")
    }

    /// Ends the tag of a line's row, and writes its first three cells.
    fn write_line_figures(&self, f: &mut Formatter, line: Option<&LineProfile>, hottest: u64) -> fmt::Result {
        match line {
            None => write!(f, " class=context>")?,
            Some(line) if line.never_run => write!(f, " class=never>")?,
            Some(line) if line.cycles == hottest => write!(f, " class=hottest>")?,
            Some(line) => write!(f, " style='--heat:{}'>", percent(ratio(line.cycles, hottest)))?,
        }
        let cells = line.map(|line| line.cells(self.busy_cycles())).unwrap_or_default();
        cells.iter().try_for_each(|cell| write!(f, "<td class=number>{cell}"))
    }
}

struct Page<'a> {
    profile: &'a Profile,
    title: &'a str,
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (profile, title) = (self.profile, escape(self.title));
        writeln!(f, "<!doctype html>\n<html lang=en><meta charset=utf-8>")?;
        writeln!(f, "<meta name=viewport content='width=device-width, initial-scale=1'>")?;
        writeln!(f, "<title>{title}: ipujit profile</title>\n<style>\n{STYLE}</style>")?;
        writeln!(f, "<header><h1><small>ipujit profile</small>{title}</h1>")?;
        let is_chip = profile.chip.tile_bytes.len() > 1;
        if is_chip {
            profile.chip.write_figures(f)?;
            writeln!(f, "</header><div class=columns><div>")?;
            profile.chip.write_steps(f)?;
            profile.write_hottest_loop(f, &format!(" on tile {}", profile.chip.tile))?;
            writeln!(f, "</div>")?;
            profile.chip.write_maps(f)?;
            writeln!(f, "</div><header class=tile><h1>Tile {}</h1>", profile.chip.tile)?;
        }
        profile.write_figures(f)?;
        writeln!(f, "</header><main class=columns>")?;
        if !is_chip {
            profile.write_hottest_loop(f, "")?;
        }
        write!(f, "<div class=charts>")?;
        profile.write_timeline(f)?;
        if !is_chip && profile.chip.is_telling() {
            profile.chip.write_steps(f)?;
        }
        profile.write_loops(f)?;
        profile.write_memory(f)?;
        writeln!(f, "</div>")?;
        profile.write_source(f)?;
        writeln!(f, "</main></html>")
    }
}

/// A row of headline values, each with its label.
pub(super) fn write_figures(f: &mut Formatter, figures: &[(String, &str)]) -> fmt::Result {
    write!(f, "<div class=figures>")?;
    figures.iter().try_for_each(|(value, label)| write!(f, "<div><b>{value}</b>{label}</div>"))?;
    writeln!(f, "</div>")
}

/// Text that is safe between tags and in a quoted attribute.
pub(super) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}
