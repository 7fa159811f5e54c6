//! Finds C++ sources in folders.

use std::path::{Path, PathBuf};

use ipujit_cpp::{Dialect, Unit};
use ipujit_frontend::{Options, Source};

use crate::program::is_cpp;
use crate::{Error, Result};

/// The C++ files under `folder` that are code for the tile, in order of path.
///
/// Host code lies among them, so only those count that include Poplar's `Vertex.hpp`, and not its `Graph.hpp`.
pub(crate) fn find_sources(folder: &Path) -> Vec<PathBuf> {
    Vec::from_iter(cpp_files(folder).filter(|path| is_for_tile(&text(path))))
}

fn is_for_tile(text: &str) -> bool {
    text.contains("poplar/Vertex.hpp") && !text.contains("poplar/Graph.hpp")
}

fn cpp_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(shown);
    entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| is_cpp(path))
}

/// The source of the library that has the class `name`.
pub(super) fn find(name: &str, options: &Options) -> Result<Option<(Unit, Source)>> {
    let mentions = |path: &PathBuf| words(&text(path)).any(|word| word == own_name(name));
    let mut broken = None;
    for path in options.library.iter().flat_map(|folder| find_sources(folder)).filter(mentions) {
        let source = Source::File(path);
        match Unit::new(&source, options, Dialect::Tile) {
            Ok(unit) if unit.resolve(name).is_some() => return Ok(Some((unit, source))),
            Ok(_) => {}
            Err(error) => broken = broken.or(Some(error)),
        }
    }
    let note = format!("this file was tried in the search of the library for `{name}`");
    broken.map_or(Ok(None), |error| Err(Error::assembly(error).note(note)))
}

/// The sources of the library that seem to define one of `functions`, and that compile for the tile.
pub(super) fn helpers(functions: &[String], options: &Options) -> Vec<Unit> {
    let is_wanted = |path: &PathBuf| {
        let text = read(path);
        functions.iter().any(|name| defines(&text, own_name(name)))
    };
    let folders = options.library.iter().filter(|_| !functions.is_empty());
    let files = folders.flat_map(|folder| cpp_files(folder)).filter(is_wanted);
    files.filter_map(|path| Unit::new(&Source::File(path), options, Dialect::Tile).ok()).collect()
}

/// Whether `name` is somewhere followed by parameters and a body.
fn defines(text: &str, name: &str) -> bool {
    text.split(&format!("{name}(")).skip(1).any(|rest| {
        let mut depth = 1;
        let closes = |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        };
        rest.find(closes).is_some_and(|close| rest[close + 1..].trim_start().starts_with('{'))
    })
}

/// The name of a class or a function, without its namespace and arguments.
fn own_name(name: &str) -> &str {
    name.split(['<', '(']).next().and_then(|name| name.rsplit(':').next()).unwrap_or(name).trim()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// A file that cannot be read mentions nothing.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// The text of a source, and of the headers that it reaches from its own folder.
fn text(path: &Path) -> String {
    const MAX_FILES: usize = 64;
    let (mut files, mut all) = (vec![path.to_owned()], String::new());
    for index in 0..MAX_FILES {
        let Some(file) = files.get(index).cloned() else { break };
        let own = read(&file);
        let included = own.lines().filter_map(|line| line.trim_start().strip_prefix("#include")?.split('"').nth(1));
        files.extend(included.map(|name| file.with_file_name(name)).filter(|header| header.is_file()));
        all += &own;
    }
    all
}
