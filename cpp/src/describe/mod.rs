//! Finds the vertex classes of a source.

mod classes;
mod metadata;
mod names;

use std::ffi::OsString;
use std::path::Path;

use ipujit_frontend::{Diagnostic, Options, Source};
use ipujit_ir::Arch;
use ipujit_ir::class::Class;
use metadata::Metadata;

use crate::toolchain::{LANGUAGE, Toolchain};
use crate::{Result, cache, headers, source};

/// Part of each key in the cache. It changes with the code that turns the compiler's output into classes.
const READER: &str = concat!(
    include_str!("classes.rs"),
    include_str!("metadata.rs"),
    include_str!("names.rs"),
    include_str!("../source.rs")
);
const ASKED: &str = "__ipujit_asked";

/// Which of a source's two faces is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// With `__IPU__`, as for the tile.
    Tile,
    /// Without it, as for Poplar's model on the host.
    Portable,
}

/// A preprocessed source, and its vertex classes.
#[derive(Debug)]
pub struct Unit {
    /// The path that messages show.
    pub name: String,
    /// Its vertices. A template has one for each explicit instantiation.
    pub classes: Vec<Class>,
    /// Beside each class, the file that declares its `compute`.
    homes: Vec<String>,
    pub(crate) text: String,
    /// Stands for the text and the compiler.
    pub(crate) key: String,
}

impl Unit {
    /// Reads `source`. The bodies of templates are not compiled yet.
    pub fn new(source: &Source, options: &Options, dialect: Dialect) -> Result<Self> {
        let (name, text) = match source {
            Source::Text { name, text } => (name.clone(), text.clone()),
            Source::Bytes { name, bytes } => (name.clone(), source::decode(bytes)),
            Source::File(path) => {
                let unreadable = |cause| Diagnostic::error(format!("cannot read `{}`: {cause}", path.display()));
                (path.display().to_string(), source::read(path).map_err(unreadable)?)
            }
        };
        let toolchain = Toolchain::get()?;
        let quoted = name.replace('\\', "\\\\").replace('"', "\\\"");
        let flags = flags(Path::new(&name), options, dialect)?;
        let preprocessed = toolchain.preprocess(&format!("#line 1 \"{quoted}\"\n{text}\n"), &flags)?;
        let text = source::adapt(&String::from_utf8_lossy(&preprocessed));
        let key = cache::key(&[&toolchain.version, text.as_bytes()]);
        let mut unit = Self { name, classes: vec![], homes: vec![], text, key };
        (unit.classes, unit.homes) = unit.inspect("", classes::all)?.into_iter().unzip();
        Ok(unit)
    }

    /// The classes that come from the source itself, and not from a header that other sources may share.
    pub fn own_classes(&self) -> impl Iterator<Item = &Class> {
        let is_own = |home: &str| Path::new(home).file_name() == Path::new(&self.name).file_name();
        self.classes.iter().zip(&self.homes).filter_map(move |(class, home)| is_own(home).then_some(class))
    }

    /// The class that `spelling` names, however C++ allows it to be written.
    pub fn resolve(&self, spelling: &str) -> Option<&Class> {
        let find = |name: &str| self.classes.iter().find(|class| class.is_called(name));
        find(spelling).or_else(|| {
            let is_a_name = !spelling.contains([';', '{', '}', '#', '"', '\n']);
            let question = is_a_name.then(|| format!("typedef {spelling} {ASKED};"))?;
            let answer = |metadata: &Metadata| {
                let alias = metadata.nodes().find(|node| node.get("name") == Some(ASKED))?;
                Some(names::spell(alias))
            };
            find(&self.inspect(&question, answer).ok()??)
        })
    }

    /// What `read` finds in the debug information of the source, with `addition` at its end.
    fn inspect<T>(&self, addition: &str, read: impl FnOnce(&Metadata) -> T) -> Result<T>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let key = cache::key(&[self.key.as_bytes(), addition.as_bytes(), READER.as_bytes()]);
        cache::value(&format!("classes/{key}.json"), || {
            let text = format!("{}\n{addition}\n", source::declare_instances(&self.text));
            let debug = ["-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types"];
            let flags = [LANGUAGE, &debug, crate::compile::UNOPTIMISED_IR];
            let ir = Toolchain::get()?.compile("c++-cpp-output", &text, &flags)?;
            Ok(read(&Metadata::new(&String::from_utf8_lossy(&ir))))
        })
    }
}

fn flags(path: &Path, options: &Options, dialect: Dialect) -> Result<Vec<OsString>> {
    let own = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut flags: Vec<OsString> = vec!["-iquote".into(), own.into()];
    let mut include = options.include.clone();
    for library in &options.library {
        // A library's own build is not known. It is likely to search the folders around a source, and `include`.
        include.extend(own.ancestors().take_while(|folder| folder.starts_with(library)).map(Path::to_owned));
        include.push(library.join("include"));
    }
    flags.extend(include.into_iter().flat_map(|folder| ["-I".into(), folder.into()]));
    flags.extend(["-isystem".into(), headers::folder(options.arch)?.into()]);
    flags.extend(["-include", "ipujit/prelude.h", "-D__POPC__"].map(OsString::from));
    if dialect == Dialect::Tile {
        let version = if options.arch == Arch::Ipu21 { 21 } else { 2 };
        flags.push(format!("-D__IPU_ARCH_VERSION__={version}").into());
        flags.extend(["-D__IPU__", "-D__IPU_REPEAT_COUNT_SIZE__=16"].map(OsString::from));
    }
    flags.extend(options.defines.iter().map(|definition| format!("-D{definition}").into()));
    Ok(flags)
}
