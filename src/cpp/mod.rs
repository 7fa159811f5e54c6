//! The C++ sources of a program. Without the `cpp` feature, `absent.rs` stands in for this module.

mod launch;
mod library;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ipujit_cpp::{Dialect, Module, Unit};
use ipujit_frontend::{Options, Source};
use ipujit_ir::class::Class;
use ipujit_tile::Tile;
pub(crate) use library::find_sources;

use crate::{Error, Program, Result};

/// A source with more vertices than this has only those compiled that were asked for, if any were.
const FEW_CLASSES: usize = 32;
/// Modules start on such a boundary, so that most edits of the assembly leave them where they were, and cached.
const MODULE_ALIGNMENT: u32 = 1024;

/// A C++ source, and those of its classes that can run.
#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) source: Source,
    pub(crate) unit: Arc<Unit>,
    pub(crate) chosen: Vec<Class>,
}

#[derive(Default)]
pub(crate) struct Cpp {
    parts: Vec<Part>,
    options: Options,
    native: OnceLock<Result<Option<Arc<Module>>>>,
    twins: OnceLock<Result<Arc<Twins>>>,
}

/// The C++ of the classes that also have assembly.
#[derive(Debug)]
pub(crate) struct Twins {
    pub(crate) module: Module,
    /// Each class as it was compiled, and whether that was without `__IPU__`.
    pub(crate) classes: Vec<(Class, bool)>,
}

/// The compiled C++ that a job's tiles hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Modules {
    native: Option<Arc<Module>>,
    pub(crate) twins: Option<Arc<Twins>>,
}

impl Cpp {
    /// Reads `sources`, and the files of the library that have the `wanted` classes which those lack.
    pub(crate) fn gather(sources: Vec<Source>, options: &Options, wanted: &[String]) -> Result<Self> {
        let read = |source| Ok((Unit::new(&source, options, Dialect::Tile).map_err(Error::assembly)?, source));
        let mut units: Vec<(Unit, Source)> = sources.into_iter().map(read).collect::<Result<_>>()?;
        refuse_namesakes(units.iter().map(|(unit, _)| unit))?;
        let mut names = Vec::new();
        for name in wanted {
            if resolve(units.iter().map(|(unit, _)| unit), name).is_none() {
                units.extend(library::find(name, options)?);
            }
            names.extend(resolve(units.iter().map(|(unit, _)| unit), name).map(|class| class.name.clone()));
        }
        let mut seen = std::collections::HashSet::new();
        let part = |(unit, source): (Unit, Source)| {
            let takes_all = wanted.is_empty() || unit.classes.len() <= FEW_CLASSES;
            // Several sources may include one class from a header.
            let is_chosen =
                |class: &&Class| (takes_all || names.contains(&class.name)) && seen.insert(class.name.clone());
            Part { chosen: unit.classes.iter().filter(is_chosen).cloned().collect(), unit: Arc::new(unit), source }
        };
        Ok(Self::of(units.into_iter().map(part).collect(), options))
    }

    pub(crate) fn of(parts: Vec<Part>, options: &Options) -> Self {
        Self { parts, options: options.clone(), ..Self::default() }
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &Class> {
        self.parts.iter().flat_map(|part| &part.chosen)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &str> + Clone {
        self.parts.iter().map(|part| part.unit.name.as_str())
    }

    /// The class that the compiler takes `name` for.
    pub(crate) fn resolve(&self, name: &str) -> Option<&Class> {
        resolve(self.parts.iter().map(|part| &*part.unit), name)
    }

    /// The classes that run as C++, linked above the program's assembly.
    fn native(&self, program: &Program) -> Result<Option<Arc<Module>>> {
        let build = || {
            let runs = |class: &&Class| !class.external && program.classes.contains(class);
            let parts: Vec<_> =
                self.parts.iter().map(|part| (&*part.unit, Vec::from_iter(part.chosen.iter().filter(runs)))).collect();
            let is_needed = parts.iter().any(|(_, classes)| !classes.is_empty());
            is_needed.then(|| self.link(&parts, program.ir().end).map(Arc::new)).transpose()
        };
        self.native.get_or_init(build).clone()
    }

    /// A source's portable body is the more independent. It serves if it compiles, its classes have the same
    /// fields, and it calls no more that is undefined: one that is only a placeholder calls `exit`.
    fn twins(&self, program: &Program, base: u32) -> Result<Arc<Twins>> {
        let has_assembly = |class: &&Class| program.entries().any(|entry| entry == class.entry);
        let on_tile: Vec<_> = self
            .parts
            .iter()
            .map(|part| (&*part.unit, Vec::from_iter(part.chosen.iter().filter(has_assembly))))
            .collect();
        let link = |parts: &[(&Unit, Vec<&Class>)]| {
            let is_portable = |unit: &Unit| !on_tile.iter().any(|(other, _)| std::ptr::eq(*other, unit));
            let classes = parts
                .iter()
                .flat_map(|(unit, classes)| classes.iter().map(|&class| (class.clone(), is_portable(unit))));
            Ok(Arc::new(Twins { module: self.link(parts, base)?, classes: classes.collect() }))
        };
        let build = || {
            let portable: Vec<_> =
                self.parts.iter().map(|part| Unit::new(&part.source, &self.options, Dialect::Portable).ok()).collect();
            let best = on_tile.iter().zip(&portable).map(|(tile, portable)| {
                let alike = |class: &&Class| {
                    portable
                        .as_ref()?
                        .classes
                        .iter()
                        .find(|other| (&other.name, &other.members) == (&class.name, &class.members))
                };
                portable.as_ref().zip(tile.1.iter().map(alike).collect()).unwrap_or_else(|| tile.clone())
            });
            let gaps = |twins: &Result<Arc<Twins>>| {
                twins
                    .as_ref()
                    .ok()
                    .and_then(|twins| twins.module.undefined().ok())
                    .map_or(usize::MAX, |names| names.len())
            };
            let first = link(&best.collect::<Vec<_>>());
            if gaps(&first) == 0 {
                return first;
            }
            let second = link(&on_tile);
            if gaps(&first) <= gaps(&second) && first.is_ok() { first } else { second }
        };
        self.twins.get_or_init(build).clone()
    }

    fn link(&self, parts: &[(&Unit, Vec<&Class>)], above: u32) -> Result<Module> {
        let link = |parts: &[_]| {
            Module::new(parts, above.next_multiple_of(MODULE_ALIGNMENT), self.options.arch).map_err(Error::assembly)
        };
        let module = link(parts)?;
        let mut helpers = library::helpers(&module.undefined().map_err(Error::assembly)?, &self.options);
        helpers.retain(|helper| self.files().all(|file| file != helper.name));
        if helpers.is_empty() {
            return Ok(module);
        }
        link(&Vec::from_iter(parts.iter().cloned().chain(helpers.iter().map(|unit| (unit, vec![])))))
    }
}

fn refuse_namesakes<'a>(units: impl Iterator<Item = &'a Unit>) -> Result<()> {
    let mut homes = std::collections::HashMap::new();
    for unit in units {
        for class in unit.own_classes() {
            if let Some(other) = homes.insert(&class.name, &unit.name).filter(|&other| *other != unit.name) {
                let error = Error::input(format!("the vertex `{}` is defined twice", class.name));
                return Err(error.note(format!("it is in `{other}` and in `{}`", unit.name)));
            }
        }
    }
    Ok(())
}

/// Comparing the spelling is free, and asking the compiler is not.
fn resolve<'a>(mut units: impl Iterator<Item = &'a Unit> + Clone, name: &str) -> Option<&'a Class> {
    let spelt_so = units.clone().flat_map(|unit| &unit.classes).find(|class| class.is_called(name));
    spelt_so.or_else(|| units.find_map(|unit| unit.resolve(name)))
}

impl Modules {
    pub(crate) fn of(program: &Program, with_twins: bool) -> Result<Self> {
        let native = program.cpp.native(program)?;
        let end = native.as_ref().map_or(program.ir().end, |module| module.memory().end);
        Ok(Self { twins: with_twins.then(|| program.cpp.twins(program, end)).transpose()?, native })
    }

    pub(crate) fn memory(&self) -> impl Iterator<Item = Range<u32>> {
        self.all().map(Module::memory)
    }

    pub(crate) fn load(&self, tile: &mut Tile) {
        self.all().for_each(|module| module.load(tile));
    }

    pub(crate) fn check_assembly(&self) -> Result<()> {
        self.all().try_for_each(|module| module.check_assembly().map_err(Error::assembly))
    }

    fn all(&self) -> impl Iterator<Item = &Module> {
        self.native.as_deref().into_iter().chain(self.twins.iter().map(|twins| &twins.module))
    }
}
