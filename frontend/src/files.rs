//! The files of one translation unit: finding and reading them, and pointing messages into them.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ipujit_ir::{Origin, OriginId, SourceFile, SourceKind, SourceMap, printable};

use crate::limits::{self, SOURCE_BYTES};
use crate::{Diagnostic, Options, Source, sdk};

/// How many steps of an include chain a message shows.
const INCLUDES_SHOWN: usize = 8;

/// A line of one of a unit's [`Files`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) file: u32,
    pub(crate) line: u32,
}

/// The sources of one unit. A file appears once for each time that it is included.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) map: SourceMap,
    /// Beside each of `map.files`.
    inclusions: Vec<Inclusion>,
    texts: HashMap<PathBuf, Arc<str>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

struct Inclusion {
    /// Built-in files have none.
    path: Option<PathBuf>,
    from: Option<Place>,
}

impl Files {
    /// Adds the unit's main file.
    pub(crate) fn open(&mut self, source: &Source) -> Result<u32, Diagnostic> {
        let (path, text) = match source {
            Source::File(path) => (path.clone(), read(path)?),
            Source::Text { name, text } => (name.into(), decode(name.as_ref(), text.as_bytes())?),
            Source::Bytes { name, bytes } => (name.into(), decode(name.as_ref(), bytes)?),
        };
        Ok(self.add_file(path, text, None))
    }

    /// Adds text that lies in no file.
    pub(crate) fn add_built_in(&mut self, name: String, text: Arc<str>, from: Option<Place>) -> u32 {
        self.add(SourceFile { name, text, kind: SourceKind::Plain }, Inclusion { path: None, from })
    }

    /// Adds a file that an object names, or that stands for one.
    pub(crate) fn add_shown(&mut self, name: &str, text: Arc<str>, kind: SourceKind) -> u32 {
        self.add(SourceFile { name: printable(name), text, kind }, Inclusion { path: None, from: None })
    }

    pub(crate) fn is_runtime(&self) -> bool {
        self.map.files[0].kind == SourceKind::Runtime
    }

    /// Finds and adds the file that the line `from` includes. `beside` looks first in the folder of that line's file.
    pub(crate) fn include(
        &mut self,
        name: &str,
        beside: bool,
        from: Place,
        options: &Options,
    ) -> Result<u32, Diagnostic> {
        if let Some(path) = self.find(name, beside, from, options)? {
            let text = self.texts.get(&path).map_or_else(|| read(&path), |text| Ok(text.clone()))?;
            self.texts.insert(path.clone(), text.clone());
            return Ok(self.add_file(path, text, Some(from)));
        }
        let shown = format!("{}{name}", sdk::PREFIX);
        let known = self.texts.get(Path::new(&shown)).cloned();
        let text = known
            .or_else(|| sdk::header(name, options.arch).map(Arc::from))
            .ok_or_else(|| self.not_found(name, from))?;
        self.texts.insert(shown.clone().into(), text.clone());
        Ok(self.add_built_in(shown, text, Some(from)))
    }

    /// Whether [`Files::include`] would find the file.
    pub(crate) fn has(&self, name: &str, beside: bool, from: Place, options: &Options) -> Result<bool, Diagnostic> {
        Ok(self.find(name, beside, from, options)?.is_some() || sdk::header(name, options.arch).is_some())
    }

    /// The contents of the file that the line `from` lays down as data.
    pub(crate) fn include_bytes(&mut self, name: &str, from: Place, options: &Options) -> Result<Vec<u8>, Diagnostic> {
        let path = self.find(name, true, from, options)?.ok_or_else(|| self.not_found(name, from))?;
        let bytes = read_bytes(&path, SOURCE_BYTES)?;
        if bytes.len() > SOURCE_BYTES {
            return Err(Diagnostic::error(format!("`{name}` is larger than the limit of {} MiB", SOURCE_BYTES >> 20)));
        }
        self.add_file(path, "".into(), Some(from));
        Ok(bytes)
    }

    fn find(&self, name: &str, beside: bool, from: Place, options: &Options) -> Result<Option<PathBuf>, Diagnostic> {
        // Macros can spell any path, so only here can a fuzzer be kept inside its own folder.
        if cfg!(fuzzing) && !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Diagnostic::error("a fuzzed source cannot include from another folder"));
        }
        let own_folder = self.path(from.file).and_then(Path::parent).filter(|_| beside).map(Path::to_path_buf);
        let libraries = options.library.iter().map(|library| library.join("include"));
        let folders = own_folder.into_iter().chain(options.include.iter().cloned()).chain(libraries);
        Ok(folders.map(|folder| folder.join(name)).find(|path| path.is_file()))
    }

    pub(crate) fn file(&self, file: u32) -> &SourceFile {
        &self.map.files[file as usize]
    }

    pub(crate) fn path(&self, file: u32) -> Option<&Path> {
        self.inclusions[file as usize].path.as_deref()
    }

    pub(crate) fn add_origin(&mut self, place: Place, invoked_from: Option<OriginId>) -> OriginId {
        let origin = Origin { file: place.file, line: place.line, invoked_from };
        if self.map.origins.last() != Some(&origin) {
            self.map.origins.push(origin);
        }
        OriginId(self.map.origins.len() as u32 - 1)
    }

    /// Points `message` at a line that no assembler macro produced.
    pub(crate) fn locate_line(&mut self, message: Diagnostic, place: Place) -> Diagnostic {
        let origin = self.add_origin(place, None);
        self.locate(message, origin)
    }

    /// Points `message` at `origin`, with the macro invocations and includes that led there.
    pub(crate) fn locate(&self, message: Diagnostic, origin: OriginId) -> Diagnostic {
        let outermost = self.map.chain(origin).last().map(|origin| origin.file);
        let includer = |file: u32| self.inclusions[file as usize].from;
        let includers = std::iter::successors(outermost.and_then(includer), |place| includer(place.file));
        includers.take(INCLUDES_SHOWN).fold(message.at(&self.map, origin).narrowed(), |message, place| {
            message.note(format!("in the file included from {}:{}", self.file(place.file).name, place.line))
        })
    }

    /// Warns of a line that no assembler macro produced.
    pub(crate) fn warn(&mut self, warning: Diagnostic, place: Place) {
        if self.wants_warnings() {
            let warning = self.locate_line(warning, place);
            self.warnings.push(warning);
        }
    }

    /// Whether another warning would be kept. Locating one takes time, so ask first.
    pub(crate) fn wants_warnings(&self) -> bool {
        self.warnings.len() < limits::WARNINGS
    }

    fn add_file(&mut self, path: PathBuf, text: Arc<str>, from: Option<Place>) -> u32 {
        let name = printable(&path.to_string_lossy());
        self.add(SourceFile { name, text, kind: SourceKind::Plain }, Inclusion { path: Some(path), from })
    }

    fn add(&mut self, file: SourceFile, inclusion: Inclusion) -> u32 {
        self.map.files.push(file);
        self.inclusions.push(inclusion);
        self.inclusions.len() as u32 - 1
    }

    fn not_found(&self, name: &str, from: Place) -> Diagnostic {
        let error = Diagnostic::error(format!("cannot find the included file `{name}`"));
        let above = self.path(from.file).into_iter().flat_map(|path| path.ancestors().skip(1));
        let mut likely = above.flat_map(|folder| [folder.to_path_buf(), folder.join("include")]);
        match likely.find(|folder| folder.join(name).is_file()) {
            Some(folder) if folder.as_os_str().is_empty() => {
                error.help("it is in `.`: add that to the include folders")
            }
            Some(folder) => error.help(format!("it is in `{}`: add that to the include folders", folder.display())),
            None => {
                error.suggest(name, sdk::header_names()).help("add its folder with `-I`, or with `include` in a job")
            }
        }
    }
}

/// The text of the file at `path`.
pub(crate) fn read(path: &Path) -> Result<Arc<str>, Diagnostic> {
    decode(path, &read_bytes(path, SOURCE_BYTES)?)
}

/// The contents of the file at `path`, or the first `limit` bytes and one more.
pub(crate) fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::error(format!("cannot read `{}`: {error}", path.display())))?;
    Ok(bytes)
}

fn decode(path: &Path, bytes: &[u8]) -> Result<Arc<str>, Diagnostic> {
    let refuse = |reason: &str| Diagnostic::error(format!("`{}` {reason}", path.display()));
    if bytes.len() > SOURCE_BYTES {
        return Err(refuse(&format!("is larger than the limit of {} MiB for a source file", SOURCE_BYTES >> 20)));
    }
    if crate::compiled::is_compiled(path, bytes) {
        return Err(refuse("is compiled code, where assembly text is needed"));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let error = refuse("is not assembly text: it holds NUL bytes").help("save sources as UTF-8");
        return Err(error.help("if `popc` wrote it, its name must end in `.gp`"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").into())
}
