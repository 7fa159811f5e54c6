//! The manual's instruction reference, written from the table.

use ipujit_ir::Arch;

use super::form::Form;
use super::row::{Evidence, Row};
use super::table::{FAMILIES, Family};
use super::{Availability, Class, Lane, csr, flags, mode_name, register};

/// The page `docs/instructions.md`, in Markdown.
pub fn instruction_reference() -> String {
    let contents: Vec<_> = FAMILIES
        .iter()
        .map(|(family, _)| format!("[{}](#{})", family.title, family.title.to_lowercase().replace(' ', "-")))
        .collect();
    let names: Vec<_> =
        register::NAMES.iter().map(|(name, group)| format!("`{name}` (`{}`)", group.numbered())).collect();
    let families: String = FAMILIES.iter().map(|(family, rows)| section(family, rows)).collect();
    let patterns: String = flags::families(Arch::Ipu21).map(|flags| format!("- `{}`\n", flags.pattern())).collect();
    format!(
        include_str!("reference.md"),
        contents = contents.join(" · "),
        names = names.join(", "),
        families = families,
        csrs = csr_lines(),
        flags = patterns,
    )
}

fn section(family: &Family, rows: &[Row]) -> String {
    let header = "| Syntax | Result | Lane | Limits | Evidence |\n|---|---|---|---|---|\n";
    format!(
        "## {}\n\n{}\n\n{header}{}\n",
        family.title,
        family.introduction,
        rows.iter().map(lines).collect::<String>()
    )
}

/// One line for each run of the row's forms that share their lane and limits.
fn lines(row: &Row) -> String {
    let forms: Vec<_> = Form::all().iter().filter(|form| std::ptr::eq(form.row, row)).collect();
    let line = |forms: &[&Form]| {
        let syntax: Vec<_> = forms.iter().map(|form| format!("`{form}`")).collect();
        format!("| {} | {} | {} |\n", syntax.join("<br>"), row.summary, properties(forms[0]))
    };
    forms.chunk_by(|one, next| properties(one) == properties(next)).map(line).collect()
}

fn properties(form: &Form) -> String {
    let lane = match form.lane() {
        Lane::Main => "main",
        Lane::Aux => "aux",
    };
    let mut limits = limits(form.availability());
    limits.extend((!form.can_bundle()).then_some("solo"));
    limits.extend((form.can_bundle() && form.class() != Class::Plain).then_some("no `rpt`"));
    let evidence = match form.row.evidence {
        _ if !form.is_supported() => "unsupported",
        Evidence::Documented => "documented",
        Evidence::Derived => "derived",
        Evidence::Guessed => "guessed",
    };
    format!("{lane} | {} | {evidence}", limits.join(", "))
}

fn limits(availability: Availability) -> Vec<&'static str> {
    availability.only.map(mode_name).into_iter().chain(availability.needs_ipu21.then_some("ipu21")).collect()
}

fn csr_lines() -> String {
    let line = |(name, csr, availability): (&str, ipujit_ir::Csr, Availability)| {
        let space = if csr.is_auxiliary() { "upper" } else { "lower" };
        format!("| `{name}` | {} | {space} | {} |\n", csr.operand(), limits(availability).join(", "))
    };
    csr::named().map(line).collect()
}
