//! Reads job files.

mod fields;
mod node;
mod sanitizer;
mod steps;
mod tensors;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::UTF_8;
use ipujit_ir::SourceFile;
use ipujit_tile::with_standard_floats;

use super::inputs::{Input, Role};
use super::{Content, DEFAULT_BARRIER_CYCLES, Struct, check_tiles};
use crate::limits::MAX_JOB_BYTES;
use crate::{Assembler, Error, Job, Result, Step};
pub(crate) use node::Node;
use node::Table;
#[cfg(feature = "cpp")]
pub(crate) use tensors::tolerance;

/// The newest version of the format. A job that states none is version 1.
const VERSION: u32 = 1;

const KEYS: &[&str] = &[
    "version",
    "sources",
    "include",
    "defines",
    "library",
    "arch",
    "tiles",
    "apart",
    "float_modes",
    "seed",
    "tensors",
    "structs",
    "vertex",
    "step",
    "barrier_cycles",
    "sanitize",
];

impl Job {
    /// Reads a job file, with its tensors, and assembles its sources.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_with(path, Assembler::new())
    }

    /// Like [`Job::from_file`], with more for the assembler. Its folders are searched before the
    /// job's, and its architecture and definitions win.
    pub fn from_file_with(path: impl AsRef<Path>, assembler: Assembler) -> Result<Self> {
        let path = path.as_ref();
        let mut file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
        with_standard_floats(|| read(path, &mut file, &Files::Folder(path.parent().unwrap_or(path)), assembler))
    }

    /// Reads the job file called `name` from among `files`, which also hold its sources and tensors.
    /// What the sources include is still looked for on disk, and among the built-in headers.
    pub fn from_memory(name: &str, files: &[(&str, &[u8])]) -> Result<Self> {
        let files = Files::Memory(files);
        with_standard_floats(|| read(Path::new(name), &mut files.open(name)?, &files, Assembler::new()))
    }
}

/// Where the paths of a job lead.
enum Files<'a> {
    Folder(&'a Path),
    Memory(&'a [(&'a str, &'a [u8])]),
}

impl Files<'_> {
    fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Memory(_) => name.into(),
        }
    }

    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Folder(_) => {
                let path = self.path(name);
                Box::new(BufReader::new(File::open(&path).map_err(|cause| Error::io("read", &path, cause))?))
            }
            Self::Memory(files) => Box::new(in_memory(files, name)?),
        })
    }

    fn add_source(&self, assembler: Assembler, name: &str) -> Result<Assembler> {
        Ok(match self {
            Self::Folder(_) => assembler.file(self.path(name)),
            Self::Memory(files) => assembler.bytes(name, in_memory(files, name)?),
        })
    }
}

fn in_memory<'a>(files: &[(&str, &'a [u8])], name: &str) -> Result<&'a [u8]> {
    let found = files.iter().find(|(known, _)| *known == name).map(|&(_, bytes)| bytes);
    found.ok_or_else(|| Error::unknown("file", name, files.iter().map(|&(known, _)| known)))
}

fn read(path: &Path, file: &mut dyn Read, files: &Files, assembler: Assembler) -> Result<Job> {
    read_toml(path, file, |root| {
        let job = job(root, files, assembler)?;
        let inputs = if let Files::Folder(_) = files { inputs(path, root, files, &job)? } else { vec![] };
        Ok(Job { inputs: inputs.into(), ..job })
    })
}

/// What `interpret` makes of the TOML in `file`.
pub(crate) fn read_toml<T>(path: &Path, file: &mut dyn Read, interpret: impl FnOnce(Node) -> Result<T>) -> Result<T> {
    let mut bytes = Vec::new();
    file.take(MAX_JOB_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| Error::io("read", path, cause))?;
    if bytes.len() > MAX_JOB_BYTES {
        let cause = format!("the limit for a job file is {MAX_JOB_BYTES} bytes");
        return Err(Error::io("read", path, cause).help("keep large tensors in .npy files"));
    }
    let file = Arc::new(SourceFile {
        name: path.display().to_string(),
        text: UTF_8.decode(&bytes).0.into(),
        kind: Default::default(),
    });
    let root = node::parse(&file).map_err(|error| match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("s") || crate::program::is_cpp(path) => {
            error.help("give a job file that names this source")
        }
        _ => error,
    })?;
    interpret(Node { file: &file, value: &root })
}

/// The files that `job` has been read from.
fn inputs(path: &Path, root: Node, files: &Files, job: &Job) -> Result<Vec<Input>> {
    let mut named = Vec::new();
    named.extend(
        root.get("sources").map(Node::items).transpose()?.into_iter().flatten().map(|node| (node, Role::Source)),
    );
    for (name, buffer) in &job.tensors {
        let value = |key| root.get("tensors")?.get(name)?.get(key).filter(|node| node.is_text());
        named.extend(value("file").map(|node| (node, Role::Data(name.clone(), buffer.form.dtype))));
        named.extend(value("expect").map(|node| (node, Role::Expected)));
    }
    let named = named.into_iter().map(|(node, role)| Ok(Input::new(files.path(node.text()?), role)));
    named.chain([Ok(Input::new(path.to_owned(), Role::Job))]).collect()
}

fn job(root: Node, files: &Files, assembler: Assembler) -> Result<Job> {
    // First, since a later format would have keys that this release does not know.
    root.get("version").map(version).transpose()?;
    let table = root.table(KEYS)?;
    let entries = |key| table.optional(key, Node::entries).map(Option::unwrap_or_default);

    let steps = steps::program(table)?;
    let vertices = Step::vertices(&steps);
    let mut structs = Vec::new();
    for (name, site, node) in entries("structs")? {
        let fields = node.table(&["fields"])?.required("fields")?.list(fields::field)?;
        structs.push(Struct { name: name.to_owned(), fields, site });
    }
    let mut tensors = Vec::new();
    for (name, site, node) in entries("tensors")? {
        tensors.push((name.to_owned(), crate::Buffer { site, ..tensors::buffer(node, files)? }));
    }

    let fields = vertices.iter().flat_map(|vertex| &vertex.state).chain(structs.iter().flat_map(|each| &each.fields));
    let fields = fields.chain(vertices.iter().flat_map(|vertex| &vertex.registers).map(|(_, field)| field));
    let symbols = fields.filter_map(|field| if let Content::Symbol(name) = &field.content { Some(name) } else { None });
    let (named, others): (Vec<_>, Vec<_>) = vertices.iter().copied().partition(|vertex| vertex.fields.is_some());
    let wanted = others.iter().map(|vertex| &vertex.entry).chain(symbols);
    let assembler = named.iter().map(|vertex| &vertex.entry).fold(assembler, Assembler::want_vertex);
    let assembler = wanted.fold(sources(table, files, assembler)?, Assembler::want);
    let assembler = tensors.iter().filter_map(|(_, buffer)| buffer.symbol.as_ref()).fold(assembler, Assembler::declare);
    let program = assembler.assemble().map_err(|error| match table.get("sources") {
        Some(node) => error.at(&node.site()),
        None => error,
    })?;

    Ok(Job {
        tensors,
        structs,
        steps,
        barrier_cycles: table.optional("barrier_cycles", Node::unsigned)?.unwrap_or(DEFAULT_BARRIER_CYCLES),
        apart: table.list("apart", |group| Ok((group.list(names)?, group.site())))?,
        tiles: table.optional("tiles", |node| node.blame(check_tiles(node.unsigned()?)))?.unwrap_or(1),
        float_modes: table.list("float_modes", Node::word)?,
        seed: table.optional("seed", Node::unsigned)?,
        sanitizer: table.optional("sanitize", |node| sanitizer::options(node, &program))?.unwrap_or_default(),
        ..Job::new(&program)
    })
}

fn version(node: Node) -> Result<()> {
    match node.unsigned::<u32>()? {
        1..=VERSION => Ok(()),
        other => Err(node.error(format!("this release reads job format version {VERSION}, not {other}"))),
    }
}

fn sources(table: Table, files: &Files, mut assembler: Assembler) -> Result<Assembler> {
    if table.get("library").is_none() && !assembler.has_library() {
        table.required("sources")?;
    }
    for node in table.list("sources", Ok)? {
        assembler = node.blame(files.add_source(assembler, node.text()?))?;
    }
    let folders = |key| table.list(key, |node| Ok(files.path(node.text()?)));
    assembler = folders("include")?.into_iter().fold(assembler, Assembler::include);
    assembler = folders("library")?.into_iter().fold(assembler, Assembler::library);
    Ok(assembler
        .with_defaults(table.optional("arch", Node::word)?, table.optional("defines", defines)?.unwrap_or_default()))
}

/// One name, or a list of them.
fn names(node: Node) -> Result<Vec<String>> {
    let name = |node: Node| node.text().map(str::to_owned);
    if node.is_list() { node.list(name) } else { Ok(vec![name(node)?]) }
}

/// A list of `NAME` and `NAME=VALUE`, or a table of values.
fn defines(node: Node) -> Result<Vec<String>> {
    if node.is_list() || node.is_text() {
        return names(node);
    }
    let value =
        |node: Node| if node.is_text() { node.text().map(str::to_owned) } else { Ok(node.number()?.to_string()) };
    node.entries()?.into_iter().map(|(name, _, node)| Ok(format!("{name}={}", value(node)?))).collect()
}
