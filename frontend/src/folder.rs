//! The sources in a folder, and which of them stand alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use crate::preprocess::included_name;
use crate::{Diagnostic, compiled, files};

pub(crate) struct AssemblyFile {
    pub(crate) path: PathBuf,
    /// Empty if the file is compiled, or cannot be read, which assembling it will report.
    pub(crate) text: Arc<str>,
    /// Whether it is named as a header, or another file of the folder includes it.
    pub(crate) fragment: bool,
    pub(crate) compiled: bool,
}

pub(crate) fn check_readable(folder: &Path) -> Result<(), Diagnostic> {
    let refuse = |error| Diagnostic::error(format!("cannot read the folder `{}`: {error}", folder.display()));
    std::fs::read_dir(folder).map(drop).map_err(refuse)
}

/// The `.S`, `.s` and `.gp` files and the tile's `.o` files under `folder`, in order of path.
/// Hidden files and folders are left out.
pub(crate) fn scan(folder: &Path) -> Result<Vec<AssemblyFile>, Diagnostic> {
    check_readable(folder)?;
    let shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(shown).flatten();
    let paths = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
    let mut found: Vec<_> = paths
        .filter_map(|path| {
            let compiled = compiled::is_for_tile(&path);
            let is_assembly = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
            let text = is_assembly.then(|| files::read(&path).unwrap_or_default());
            (compiled || is_assembly).then(|| AssemblyFile {
                text: text.unwrap_or_default(),
                path,
                fragment: false,
                compiled,
            })
        })
        .collect();
    mark_fragments(&mut found);
    Ok(found)
}

fn mark_fragments(found: &mut [AssemblyFile]) {
    let named: HashSet<_> = found.iter().flat_map(|file| includes(&file.text).map(|name| (&file.path, name))).collect();
    let mut beside = HashSet::new();
    // Where these lie depends on the include folders, so any path that ends in one counts.
    let mut elsewhere = HashSet::new();
    for (includer, name) in
        named.into_iter().filter(|(includer, name)| name.ends_with(['S', 's']) && !includer.ends_with(name))
    {
        match includer.with_file_name(name).canonicalize() {
            Ok(path) => beside.insert(path),
            Err(_) => elsewhere.insert(PathBuf::from(name)),
        };
    }
    for file in found {
        file.fragment = file.path.with_extension("").extension().is_some_and(|inner| inner == "h" || inner == "inc")
            || elsewhere.iter().any(|name| file.path.ends_with(name))
            || file.path.canonicalize().is_ok_and(|path| beside.contains(&path));
    }
}

/// The names that the `#include` and `.include` lines of `text` give.
fn includes(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let directive = line.trim_start().strip_prefix(['#', '.'])?;
        included_name(directive.trim_start().strip_prefix("include")?.trim_start())
    })
}
