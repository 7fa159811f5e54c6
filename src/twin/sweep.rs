//! Pairs the classes of some sources with their assembly, and searches each pair for a difference.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ipujit_cpp::{Dialect, Unit};
use ipujit_frontend::Source;
use ipujit_ir::class::Class;
use rayon::prelude::*;

use super::hints::{Hint, Hints};
use super::search::Search;
use super::{Comparison, Twin, TwinReport, matches, pattern, save};
use crate::cpp::{Cpp, Modules, Part};
use crate::job::Given;
use crate::program::is_cpp;
use crate::{Assembler, Error, Program, Result};

const ENTRY_PREFIX: &str = "__runCodelet_";

struct Sweep<'a> {
    twin: &'a Twin,
    /// The user's settings, with the assembly files that were named as sources, and the folders as libraries.
    assembler: Assembler,
    hints: Vec<Hint>,
    /// The C++ sources that were named and have no vertex. They define what the others call.
    helpers: Vec<Part>,
    done: AtomicUsize,
    total: AtomicUsize,
}

pub(super) fn run(twin: &Twin) -> Result<TwinReport> {
    let patterns = twin.names.iter().map(|name| pattern(name)).collect::<Result<Vec<_>>>()?;
    let Hints { sources, each: hints } = twin.hints.as_deref().map(Hints::read).transpose()?.unwrap_or_default();
    let twin = &Twin { paths: [&twin.paths[..], &sources].concat(), ..twin.clone() };
    let (assembler, files) = gather(twin)?;
    let mut sweep = Sweep { twin, assembler, hints, helpers: vec![], done: 0.into(), total: files.len().into() };
    let mut errors = Vec::new();
    let mut entries = sweep.entries(&mut errors)?;
    sweep.total.fetch_add(entries.len(), Ordering::Relaxed);

    let (mut parts, mut vertices, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (path, unit) in
        files.iter().zip(files.par_iter().with_max_len(1).map(|path| sweep.read(path)).collect::<Vec<_>>())
    {
        let unit = match unit {
            // In a folder, one broken source need not stop the rest.
            Err(error) if !twin.paths.contains(path) && error.location().is_some() => {
                errors.push(error);
                continue;
            }
            unit => unit?,
        };
        if unit.classes.is_empty() && twin.paths.contains(path) {
            sweep.helpers.push(Part { source: Source::File(path.clone()), unit: Arc::new(unit), chosen: vec![] });
            continue;
        }
        names.extend(unit.classes.iter().map(|class| class.name.clone()));
        let is_wanted =
            |class: &&Class| patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, &class.name));
        let (paired, alone): (Vec<_>, Vec<_>) =
            unit.classes.iter().filter(is_wanted).partition(|class| entries.remove(&class.entry).is_some());
        let is_new =
            |class: &&&Class| !parts.iter().any(|part: &Part| part.chosen.iter().any(|other| other.name == class.name));
        let unmet = alone.iter().filter(|class| class.external).filter(is_new);
        vertices.extend(
            unmet.map(|class| Comparison::not_exercised(&class.name, format!("no assembly defines `{}`", class.entry))),
        );
        // Marked as external, so that a call by name runs the assembly.
        let chosen: Vec<_> = paired.into_iter().map(|class| Class { external: true, ..class.clone() }).collect();
        parts.extend((!chosen.is_empty()).then(|| Part {
            source: Source::File(path.clone()),
            unit: Arc::new(unit),
            chosen,
        }));
    }
    let classes: Vec<_> = parts.iter().flat_map(|part| &part.chosen).collect();
    if classes.is_empty() {
        let none = no_pairs(twin, &vertices);
        // The broken source may have nothing to do with it.
        let blame = |broken: Error| broken.note(format!("apart from what is broken, {}", none.message()));
        return Err(errors.into_iter().next().map(blame).unwrap_or(none));
    }
    // With a pattern, a hint may be left with only some of the classes for which it is meant.
    sweep.hints.iter().filter(|_| patterns.is_empty()).try_for_each(|hint| hint.check(&classes))?;
    sweep.total.store(files.len() + classes.len(), Ordering::Relaxed);
    let orphans = entries.iter().filter(|&(_, &is_own)| is_own && patterns.is_empty());
    vertices.extend(orphans.map(|(entry, _)| Comparison::not_exercised(entry, "no C++ class has this entry")));

    let compared = parts.into_par_iter().with_max_len(1).map(|part| sweep.part(part)).collect::<Result<Vec<_>>>()?;
    vertices.extend(compared.into_iter().flatten());
    vertices.sort_by(|a, b| a.name.cmp(&b.name));
    let unmatched = BTreeSet::from_iter(sweep.hints.iter().flat_map(|hint| hint.unmatched(&names)));
    Ok(TwinReport { vertices, errors, unmatched_hints: unmatched.into_iter().map(str::to_owned).collect() })
}

/// The assembler, and the C++ files.
fn gather(twin: &Twin) -> Result<(Assembler, Vec<PathBuf>)> {
    let (mut assembler, mut files) = (twin.assembler.clone(), Vec::new());
    for path in &twin.paths {
        if path.is_dir() {
            files.extend(crate::cpp::find_sources(path));
            // A project often keeps its headers beside the folder of its sources.
            let beside = Some(path.join("../include")).filter(|folder| folder.is_dir());
            assembler = beside.into_iter().fold(assembler.library(path), Assembler::include);
        } else if is_cpp(path) {
            files.push(path.clone());
        } else {
            assembler = assembler.file(path);
        }
    }
    Ok((assembler, files))
}

fn no_pairs(twin: &Twin, unmet: &[Comparison]) -> Error {
    let named = if twin.names.is_empty() { String::new() } else { format!(" called `{}`", twin.names.join("` or `")) };
    let error = Error::input(format!("these sources have no vertex{named} with both C++ and assembly"));
    let error = unmet
        .first()
        .into_iter()
        .fold(error, |error, first| error.note(format!("for `{}`, {}", first.name, first.reason)));
    error.help("`ipujit vertices` shows the classes of a source, and their entries")
}

impl Sweep<'_> {
    /// The entries of vertices, in the sources and in the libraries, and whether each is in a path that is compared.
    fn entries(&self, errors: &mut Vec<Error>) -> Result<BTreeMap<String, bool>> {
        let list = |program: Program| {
            Vec::from_iter(program.entries().filter(|name| name.starts_with(ENTRY_PREFIX)).map(str::to_owned))
        };
        let mut entries = BTreeMap::from_iter(list(self.assembler.assemble()?).into_iter().map(|entry| (entry, true)));
        let options = self.assembler.options();
        let alone =
            options.library.iter().fold(self.assembler.settings(), |each, folder| each.include(folder.join("include")));
        for folder in &options.library {
            let sources = Assembler::find_sources(folder)?;
            for found in
                sources.par_iter().map(|path| alone.clone().file(path).assemble().map(list)).collect::<Vec<_>>()
            {
                for entry in found.map_err(|error| errors.push(error)).unwrap_or_default() {
                    *entries.entry(entry).or_default() |= self.twin.paths.contains(folder);
                }
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path) -> Result<Unit> {
        self.check_cancelled()?;
        let unit = Unit::new(&Source::File(path.to_owned()), &self.assembler.options(), Dialect::Tile);
        self.advance();
        unit.map_err(Error::assembly)
    }

    /// The classes of one source share a program, so that they are compiled together.
    fn part(&self, part: Part) -> Result<Vec<Comparison>> {
        self.check_cancelled()?;
        let (classes, parts) = (part.chosen.clone(), [&[part], &self.helpers[..]].concat());
        let sources =
            Vec::from_iter(self.assembler.sources().iter().chain(parts.iter().map(|part| &part.source)).cloned());
        let built = self.assembler.assemble_with(Cpp::of(parts, &self.assembler.options()));
        let built = built.and_then(|program| Ok((Modules::of(&program, true)?, program)));
        let compare = |class: &Class| {
            let comparison = match &built {
                Ok((modules, program)) => {
                    let mut twins = modules.twins.iter().flat_map(|twins| &twins.classes);
                    let portable = twins.any(|(twin, portable)| twin.name == class.name && *portable);
                    Comparison { portable, ..self.class(program, class, &sources)? }
                }
                Err(error) if self.twin.paths.iter().all(|path| !path.is_dir()) => return Err(error.clone()),
                Err(error) => {
                    let reason = format!("its source does not build: {}", error.message());
                    Comparison { error: Some(error.clone()), ..Comparison::not_exercised(&class.name, reason) }
                }
            };
            self.advance();
            Ok(comparison)
        };
        classes.par_iter().with_max_len(1).map(compare).collect()
    }

    fn class(&self, program: &Program, class: &Class, sources: &[Source]) -> Result<Comparison> {
        self.check_cancelled()?;
        let hints: Vec<_> = self.hints.iter().filter(|hint| hint.is_for(class)).collect();
        if let Some(Some(reason)) = hints.iter().rev().find_map(|hint| hint.skip.as_ref()) {
            return Ok(Comparison::not_exercised(&class.name, format!("skipped: {reason}")));
        }
        let mut comparison = Comparison::not_exercised(&class.name, "");
        if let Some(found) = Search::new(program, class, hints, self.twin.cancel.clone()).run(&mut comparison)? {
            let numbers = found.input.arguments().filter(|(_, value)| matches!(value.given, Given::Number(_)));
            let numbers = numbers.map(|(name, value)| format!("{name} = {}", save::argument(&value)));
            let sizes = found.input.tensors().map(|(name, _, data)| format!("{name}[{}]", data.numbers.len()));
            comparison.differ(
                found
                    .error
                    .clone()
                    .note(format!("the input has {}", sizes.chain(numbers).collect::<Vec<_>>().join(", "))),
            );
            let saved = self
                .twin
                .folder
                .as_ref()
                .map(|folder| save::save(&found, class, sources, &self.assembler.options(), folder));
            comparison.job = saved.transpose()?;
        }
        Ok(comparison)
    }

    fn advance(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.twin.progress.iter().for_each(|progress| progress(done, self.total.load(Ordering::Relaxed)));
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.twin.cancel.as_ref().is_some_and(|wanted| (wanted.0)()) { Err(Error::cancelled()) } else { Ok(()) }
    }
}
