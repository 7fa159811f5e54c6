//! Assembling sources, and the program that results.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use ipujit_frontend::{Diagnostic, Linker, Options, Source};
use ipujit_inspect::Lines;
use ipujit_ir::class::Class;
use ipujit_ir::{Symbol, SymbolKind};
use ipujit_jit::{Jit, Optimisation, Policy};
use ipujit_tile::{Code, Interpreter, with_standard_floats};

use crate::cpp::{Cpp, Modules};
use crate::named::named_enum;
use crate::{Engine, Error, Result};

named_enum! {
    /// A tile architecture.
    #[derive(Default)]
    Arch as "architecture" {
        /// Mk2.
        #[default]
        Ipu2 = "ipu2",
        /// Mk2 with FP8.
        Ipu21 = "ipu21",
    }
}

/// Gathers sources and settings, and assembles them into a [`Program`].
///
/// ```
/// let source = ".globl kernel\nkernel:\n  setzi $m0, SIZE\n  exitz $mzero\n";
/// let program = ipujit::Assembler::new().text("kernel.S", source).define("SIZE=16").assemble()?;
/// assert!(program.entries().eq(["kernel"]));
/// # Ok::<(), ipujit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Assembler {
    sources: Vec<Source>,
    arch: Option<Arch>,
    options: Options,
    wanted: Vec<String>,
    wanted_vertices: Vec<String>,
    without: Vec<String>,
}

impl Assembler {
    /// An assembler with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file: assembly, C++, an ELF object, or a `.gp` file from `popc`.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::File(path.into()));
        self
    }

    /// Adds a source held in memory, which messages call `name`.
    pub fn text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.sources.push(Source::text(name, text));
        self
    }

    /// Adds the contents of such a file, held in memory. Messages call it `name`, which for a `.gp` file must end so.
    pub fn bytes(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.sources.push(Source::Bytes { name: name.into(), bytes: bytes.into() });
        self
    }

    /// Adds a folder in which to look for included files.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.include.push(folder.into());
        self
    }

    /// Defines a preprocessor macro, as `NAME` or `NAME=VALUE`.
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.options.defines.push(definition.into());
        self
    }

    /// Chooses the architecture.
    pub fn arch(self, arch: Arch) -> Self {
        Self { arch: Some(arch), ..self }
    }

    /// Adds a folder whose sources supply the symbols that are otherwise missing.
    pub fn library(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.library.push(folder.into());
        self
    }

    /// Fetches `symbol` from the library even if no source refers to it.
    pub fn want(mut self, symbol: impl Into<String>) -> Self {
        self.wanted.push(symbol.into());
        self
    }

    /// Fetches the C++ class `name` from the library if no source has it, with its assembly. Once any vertex is wanted,
    /// a source with very many gives only those that are, which saves compiling the rest.
    pub fn want_vertex(mut self, name: impl Into<String>) -> Self {
        self.wanted_vertices.push(name.into());
        self
    }

    /// Says that code outside the program defines `symbol`, as `.extern` would in every source.
    pub fn declare(mut self, symbol: impl Into<String>) -> Self {
        self.options.declared.push(symbol.into());
        self
    }

    /// Switches off one of the JIT's [optimisations](Assembler::optimisations). Results never depend on them.
    pub fn without(mut self, optimisation: impl Into<String>) -> Self {
        self.without.push(optimisation.into());
        self
    }

    /// The names of the JIT's optimisations, which may change between releases.
    pub fn optimisations() -> impl Iterator<Item = &'static str> {
        Optimisation::ALL.into_iter().map(Optimisation::name)
    }

    /// Assembles and links the sources. A symbol that nothing defines is no error until it is reached.
    pub fn assemble(&self) -> Result<Program> {
        let cpp = self.sources.iter().filter(|source| is_cpp_source(source)).cloned().collect();
        self.assemble_with(Cpp::gather(cpp, &self.options(), &self.wanted_vertices)?)
    }

    /// Like [`Assembler::assemble`], with the C++ sources read already.
    pub(crate) fn assemble_with(&self, cpp: Cpp) -> Result<Program> {
        let switch_off = |options: ipujit_jit::Options, name: &String| name.parse().map(|each| options.without(each));
        let jit_options =
            self.without.iter().try_fold(ipujit_jit::Options::default(), switch_off).map_err(Error::input)?;
        let sources: Vec<_> = self.sources.iter().filter(|source| !is_cpp_source(source)).cloned().collect();
        let external = cpp.classes().filter(|class| class.external && self.has_library());
        let wanted: Vec<_> = self.wanted.iter().chain(external.map(|class| &class.entry)).cloned().collect();
        let linker =
            with_standard_floats(|| Linker::gather(&sources, &self.options(), &wanted)).map_err(Error::assembly)?;
        let (ir, warnings) = linker.link(&[]).map_err(Error::assembly)?;
        // Machine code comes before the C++ that it was compiled from.
        let uncompiled = cpp.classes().filter(|class| ir.classes.iter().all(|compiled| compiled.entry != class.entry));
        Ok(Program {
            classes: ir.classes.iter().chain(uncompiled).cloned().collect(),
            cpp: Arc::new(cpp),
            code: Arc::new(Code::new(Arc::new(ir)).map_err(Error::host)?),
            linker: Arc::new(linker),
            warnings: warnings.into(),
            has_library: self.has_library(),
            jit_options,
            jit_policy: Policy::Eager,
            jit: Arc::default(),
            relinked: Arc::default(),
        })
    }

    /// Assembles the one source, without linking it.
    pub fn object_file(&self) -> Result<ObjectFile> {
        let [source] = &self.sources[..] else {
            return Err(Error::input(format!("an object file is made from one source, not {}", self.sources.len())));
        };
        let inner = ipujit_frontend::object_file(refuse_cpp(source)?, &self.options()).map_err(Error::assembly)?;
        Ok(ObjectFile { inner })
    }

    /// The text of the sources after the C preprocessor.
    pub fn preprocess(&self) -> Result<String> {
        let options = self.options();
        self.sources
            .iter()
            .map(|source| ipujit_frontend::preprocess(refuse_cpp(source)?, &options).map_err(Error::assembly))
            .collect()
    }

    /// The sources and compiled files in and below `folder`, in order of path, without those that are only included.
    pub fn find_sources(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        ipujit_frontend::find_units(folder.as_ref()).map_err(Error::assembly)
    }

    /// The same settings, with no source and no library.
    #[cfg(feature = "cpp")]
    pub(crate) fn settings(&self) -> Self {
        let mut bare = Self { arch: self.arch, options: self.options.clone(), ..Self::default() };
        bare.options.library.clear();
        bare
    }

    #[cfg(feature = "cpp")]
    pub(crate) fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub(crate) fn has_library(&self) -> bool {
        !self.options.library.is_empty()
    }

    /// Adds settings that give way to those already made.
    pub(crate) fn with_defaults(mut self, arch: Option<Arch>, mut defines: Vec<String>) -> Self {
        let name = |definition: &str| definition.split(['=', '(']).next().map(str::to_owned);
        defines.retain(|weak| self.options.defines.iter().all(|strong| name(strong) != name(weak)));
        self.options.defines.splice(..0, defines);
        Self { arch: self.arch.or(arch), ..self }
    }

    pub(crate) fn options(&self) -> Options {
        let mut options = self.options.clone();
        options.arch = match self.arch.unwrap_or_default() {
            Arch::Ipu2 => ipujit_ir::Arch::Ipu2,
            Arch::Ipu21 => ipujit_ir::Arch::Ipu21,
        };
        options
    }
}

/// A relocatable ELF object for the tile, from [`Assembler::object_file`].
#[derive(Clone, Debug)]
pub struct ObjectFile {
    inner: ipujit_frontend::ObjectFile,
}

impl ObjectFile {
    /// The contents of the file.
    pub fn bytes(&self) -> &[u8] {
        &self.inner.bytes
    }

    /// The files that it was made from: the source, and all that it includes.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.inner.sources.iter().map(PathBuf::as_path)
    }

    /// The assembler's warnings, with ANSI colours if `colour` is set.
    pub fn warnings(&self, colour: bool) -> impl Iterator<Item = String> {
        self.inner.warnings.iter().map(move |warning| warning.render(colour))
    }
}

/// Whether a file is C++, by its name.
pub(crate) fn is_cpp(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| ["cpp", "cc", "cxx", "c++"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn path_of(source: &Source) -> &Path {
    match source {
        Source::File(path) => path,
        Source::Text { name, .. } | Source::Bytes { name, .. } => Path::new(name),
    }
}

fn is_cpp_source(source: &Source) -> bool {
    is_cpp(path_of(source))
}

fn refuse_cpp(source: &Source) -> Result<&Source> {
    if is_cpp_source(source) {
        let error = Error::input(format!("`{}` is C++, where assembly text is needed", path_of(source).display()));
        return Err(error.help("a job can run C++ vertices by name, but only `popc` makes tile code from them"));
    }
    Ok(source)
}

/// Assembled and linked code.
///
/// Clones are cheap, and share host code: what one tile or run compiles, all others use.
#[derive(Clone)]
pub struct Program {
    pub(crate) code: Arc<Code>,
    pub(crate) linker: Arc<Linker>,
    pub(crate) classes: Arc<[Class]>,
    pub(crate) cpp: Arc<Cpp>,
    warnings: Arc<[Diagnostic]>,
    has_library: bool,
    jit_options: ipujit_jit::Options,
    /// When [`Engine::Jit`] compiles.
    pub(crate) jit_policy: Policy,
    jit: Arc<OnceLock<Result<Jit>>>,
    /// The latest result of [`Program::providing`], so that jobs with one layout share host code.
    relinked: Arc<Mutex<Option<(Symbols, Program)>>>,
}

/// Names, with the addresses that they stand for.
pub(crate) type Symbols = Vec<(String, u32)>;

impl Program {
    /// Assembles one file with the default settings.
    pub fn from_file(path: impl Into<PathBuf>) -> Result<Self> {
        Assembler::new().file(path).assemble()
    }

    /// Assembles `text` with the default settings. Messages call it `kernel.S`.
    pub fn from_text(text: impl Into<String>) -> Result<Self> {
        Assembler::new().text("kernel.S", text).assemble()
    }

    /// The global code symbols, at which a vertex can start. Those of the built-in runtime library are left out.
    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.ir().entries().filter(|symbol| !self.ir().is_stand_in(symbol.address)).map(|symbol| symbol.name.as_str())
    }

    /// The assembler's warnings, with ANSI colours if `colour` is set.
    pub fn warnings(&self, colour: bool) -> impl Iterator<Item = String> {
        self.warnings.iter().map(move |warning| warning.render(colour))
    }

    /// Compiles the C++ vertices now, instead of when a job is loaded, and assembles their inline assembly.
    pub fn check(&self) -> Result<()> {
        Modules::of(self, false)?.check_assembly()
    }

    /// A number that is the same for programs with the same code and data, wherever their sources lie. It may change between
    /// builds of this crate.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        let ir = self.ir();
        std::hash::Hash::hash(&(&ir.code, &ir.data, &ir.symbols), &mut hasher);
        std::hash::Hasher::finish(&hasher)
    }

    /// Compiles every entry to host code now, instead of when it is first reached.
    pub fn compile(&self) -> Result<()> {
        let jit = self.jit()?;
        let entries: Vec<_> = self.ir().entries().map(|symbol| symbol.address).collect();
        with_standard_floats(|| jit.compile_reachable(&entries)).map_err(Error::host)
    }

    /// The same program, with nothing compiled yet.
    pub(crate) fn cold(&self) -> Self {
        Self { jit: Arc::default(), relinked: Arc::default(), ..self.clone() }
    }

    /// The same program, linked again with these addresses for symbols that it does not define.
    pub(crate) fn providing(&self, symbols: &Symbols) -> Result<Self> {
        if symbols.is_empty() {
            return Ok(self.clone());
        }
        let mut latest = self.relinked.lock().expect("nothing panics under this lock");
        if let Some((_, program)) = latest.as_ref().filter(|(known, _)| known == symbols) {
            return Ok(program.clone());
        }
        let (ir, _) = self.linker.link(symbols).map_err(Error::assembly)?;
        let program = Self { code: Arc::new(Code::new(Arc::new(ir)).map_err(Error::host)?), ..self.cold() };
        Ok(latest.insert((symbols.clone(), program)).1.clone())
    }

    pub(crate) fn ir(&self) -> &ipujit_ir::Program {
        self.code.program()
    }

    pub(crate) fn jit(&self) -> Result<&Jit> {
        let create = || Jit::new(self.code.clone(), self.jit_options).map_err(Error::host);
        self.jit.get_or_init(create).as_ref().map_err(Error::clone)
    }

    pub(crate) fn executor(&self, engine: Engine) -> Result<Box<dyn ipujit_tile::Engine + '_>> {
        Ok(match engine {
            Engine::Interp => Box::new(Interpreter),
            Engine::Jit => Box::new(self.jit()?.engine(self.jit_policy)),
            Engine::Auto => match self.jit() {
                Ok(jit) => Box::new(jit.engine(Policy::AUTO)),
                // Cranelift does not know this host.
                Err(_) => Box::new(Interpreter),
            },
        })
    }

    pub(crate) fn entry(&self, name: &str) -> Result<&Symbol> {
        self.global("entry", name, |kind| kind == SymbolKind::Code)
    }

    pub(crate) fn symbol(&self, name: &str) -> Result<&Symbol> {
        self.global("symbol", name, |kind| kind != SymbolKind::Missing)
    }

    /// Checks that the file which `lines` name, if they name one, is among the sources.
    pub(crate) fn check_file_of(&self, lines: &Lines) -> Result<()> {
        let paths = self.ir().sources.files.iter().map(|file| file.name.as_str()).chain(self.cpp.files());
        match &lines.file {
            Some(file) if !paths.clone().any(|path| lines.may_be_in(path)) => {
                Err(Error::unknown("source", file, paths.filter_map(|path| Path::new(path).file_name()?.to_str())))
            }
            _ => Ok(()),
        }
    }

    fn global(&self, what: &str, name: &str, suits: fn(SymbolKind) -> bool) -> Result<&Symbol> {
        let suitable = self.ir().symbols.iter().filter(|symbol| suits(symbol.kind));
        let globals = suitable.clone().filter(|symbol| symbol.global);
        globals.clone().find(|symbol| symbol.name == name).ok_or_else(|| {
            if suitable.clone().any(|symbol| symbol.name == name) {
                return Error::input(format!("`{name}` is local to its file")).help(format!("add `.globl {name}`"));
            }
            let error = Error::unknown(what, name, globals.map(|symbol| symbol.name.as_str()));
            match self.entries().collect::<Vec<_>>().as_slice() {
                _ if self.has_library => error
                    .note("the library was searched too")
                    .help("`ipujit check --list DIR` shows the entries of a library"),
                [] => error.note("the program has no global code symbols"),
                few @ ([_] | [_, _] | [_, _, _]) => error.note(format!("the entries are: {}", few.join(", "))),
                _ => error.note("`ipujit check --list` shows the entries of a source"),
            }
        })
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("entries", &self.entries().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
