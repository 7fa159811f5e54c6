//! Finding the files that define a program's missing symbols.
//!
//! Macros build most symbol names, so only assembling a file shows what it defines. Files are tried
//! in the order of how well their text matches the name, which nearly always finds it at once.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use crate::folder::{self, AssemblyFile};
use crate::object::{Binding, Object};
use crate::{Diagnostic, Options, Source, compiled, nearest, runtime};

/// Each ranking reads every untried file. After this many it is cheaper to assemble each once, and note what it defines.
const MOST_RANKINGS: usize = 64;

/// Adds to `objects` the library files and built-in routines that define `wanted`, and all that those need in turn.
pub(crate) fn complete(
    objects: &mut Vec<Object>,
    sources: &[Source],
    wanted: &[String],
    options: &Options,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    options.library.iter().try_for_each(|library| folder::check_readable(library))?;
    let mut needs = Needs { pending: wanted.iter().cloned().collect(), settled: HashSet::new() };
    objects.iter().for_each(|object| needs.add(object));
    let wanted: HashSet<_> = wanted.iter().collect();
    let mut opened = None;
    while let Some(symbol) = needs.next() {
        let library = match &mut opened {
            Some(library) => library,
            None => opened.insert(Library::open(sources, options)?),
        };
        let mut found = library.find(&symbol)?;
        if found.is_empty() && wanted.contains(&symbol) {
            found = library.instead_of(&symbol)?;
        }
        if found.is_empty() && !library.warned {
            warnings.extend(library.broken_warning(&symbol));
        }
        for mut object in found {
            // What is linked already takes precedence, so that an edited copy of a library file can replace it.
            for definition in object.definitions.iter_mut().filter(|definition| definition.binding == Binding::Global) {
                definition.binding = Binding::Weak;
            }
            needs.add(&object);
            objects.push(object);
        }
    }
    Ok(())
}

/// The symbols that are still to be looked for.
struct Needs {
    pending: VecDeque<String>,
    /// Defined, or looked for already.
    settled: HashSet<String>,
}

impl Needs {
    fn add(&mut self, object: &Object) {
        self.settled.extend(object.globals().map(|global| global.name.clone()));
        let needed = object.externals.iter().filter(|external| external.binding != Some(Binding::Weak));
        self.pending.extend(needed.map(|external| external.name.clone()));
    }

    fn next(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.pending.pop_front()).find(|symbol| self.settled.insert(symbol.clone()))
    }
}

struct Library<'o> {
    options: &'o Options,
    untried: Vec<AssemblyFile>,
    /// The globals of the files that were tried and not linked.
    providers: HashMap<String, PathBuf>,
    /// The files that should stand alone, and do not assemble.
    broken: Vec<(AssemblyFile, Diagnostic)>,
    warned: bool,
    rankings: usize,
}

impl<'o> Library<'o> {
    fn open(sources: &[Source], options: &'o Options) -> Result<Self, Diagnostic> {
        let path = |source: &Source| if let Source::File(path) = source { path.canonicalize().ok() } else { None };
        let mut seen: HashSet<_> = sources.iter().filter_map(path).collect();
        let mut untried = Vec::new();
        for folder in &options.library {
            let new = |file: &AssemblyFile| file.path.canonicalize().is_ok_and(|path| seen.insert(path));
            untried.extend(folder::scan(folder)?.into_iter().filter(new));
        }
        Ok(Self { options, untried, providers: HashMap::new(), broken: Vec::new(), warned: false, rankings: 0 })
    }

    /// The objects of a file that defines `symbol`, or none.
    fn find(&mut self, symbol: &str) -> Result<Vec<Object>, Diagnostic> {
        if let Some(path) = self.providers.get(symbol) {
            return compiled::objects(&Source::File(path.clone()), self.options);
        }
        if self.rankings < MOST_RANKINGS {
            self.rankings += 1;
            self.untried.sort_by_cached_key(|file| (Likeness::of(file, symbol), Reverse(file.path.clone())));
        }
        // A source replaces a built-in routine only if it plainly defines it.
        let is_built_in = runtime::defines(symbol);
        let is_worth_trying =
            |file: &AssemblyFile| !is_built_in || file.compiled || Likeness::of(file, symbol).labelled;
        while let Some(file) = self.untried.iter().rposition(is_worth_trying).map(|index| self.untried.remove(index)) {
            match compiled::objects(&Source::File(file.path.clone()), self.options) {
                Ok(objects) if objects.iter().flat_map(Object::globals).any(|global| global.name == symbol) => {
                    return Ok(objects);
                }
                Ok(objects) => objects.iter().flat_map(Object::globals).for_each(|global| {
                    self.providers.entry(global.name.clone()).or_insert_with(|| file.path.clone());
                }),
                Err(error) if !file.fragment => self.broken.push((file, error)),
                Err(_) => {}
            }
        }
        Ok(runtime::routine(symbol, self.options.arch).into_iter().collect())
    }

    /// Deals with a wanted symbol that was not found. If a broken file seems to define it, that is the
    /// error. Otherwise the file with the most similar name is linked, so that the caller can suggest it.
    fn instead_of(&mut self, symbol: &str) -> Result<Vec<Object>, Diagnostic> {
        let whole: usize = words(symbol).map(str::len).sum();
        if let Some((_, error)) =
            self.likeliest_broken(symbol).filter(|(file, _)| Likeness::of(file, symbol).letters == whole)
        {
            return Err(error.clone().note(format!("this file was tried in the search of the library for `{symbol}`")));
        }
        let near = nearest(symbol, self.providers.keys().map(String::as_str)).map(str::to_owned);
        near.map_or(Ok(Vec::new()), |near| self.find(&near))
    }

    fn likeliest_broken(&self, symbol: &str) -> Option<&(AssemblyFile, Diagnostic)> {
        self.broken.iter().min_by_key(|(file, _)| Reverse(Likeness::of(file, symbol)))
    }

    fn broken_warning(&mut self, symbol: &str) -> Option<Diagnostic> {
        let (file, error) = self.likeliest_broken(symbol)?;
        let title =
            format!("`{symbol}` was not found, but {} of the library's files did not assemble", self.broken.len());
        let warning = Diagnostic::warning(title).note(format!("{}: {}", file.path.display(), error.title()));
        self.warned = true;
        Some(warning)
    }
}

/// How likely a file is to define a symbol. Greater is likelier, and earlier fields count for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    stands_alone: bool,
    labelled: bool,
    mentioned: bool,
    /// The length of those words of the symbol that the text holds.
    letters: usize,
    /// Among equals, the smaller file is quicker to try.
    size: Reverse<usize>,
}

impl Likeness {
    fn of(file: &AssemblyFile, symbol: &str) -> Self {
        let mentioned = file.text.contains(symbol);
        Self {
            stands_alone: !file.fragment,
            labelled: mentioned && file.text.contains(&format!("{symbol}:")),
            mentioned,
            letters: words(symbol).filter(|word| file.text.contains(word)).map(str::len).sum(),
            size: Reverse(file.text.len()),
        }
    }
}

fn words(symbol: &str) -> impl Iterator<Item = &str> {
    symbol.split('_').filter(|word| !word.is_empty())
}
