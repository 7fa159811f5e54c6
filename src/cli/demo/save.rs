//! Saves files without ever replacing the user's own.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cli::output::Failure;
use crate::cli::signals::uninterrupted;

/// Writes `files`, making folders as needed. Those already there with the same contents are left
/// alone; if any other is in the way, nothing is written.
pub(super) fn without_replacing(files: &[(PathBuf, Vec<u8>)]) -> Result<(), Failure> {
    let (present, missing): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| path.symlink_metadata().is_ok());
    if let Some((path, _)) = present.into_iter().find(|(path, bytes)| !holds(path, bytes)) {
        let path = path.display();
        return Err(Failure::Command(format!(
            "`{path}` exists with other contents; move it, or choose another folder"
        )));
    }
    let mut missing = missing.into_iter();
    uninterrupted(|| {
        missing.try_for_each(|(path, bytes)| {
            write_whole(path, bytes)
                .map_err(|cause| Failure::Command(format!("cannot write `{}`: {cause}", path.display())))
        })
    })
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    // The length comes first so that neither a pipe nor a huge file is read.
    path.metadata().is_ok_and(|metadata| metadata.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|contents| contents == bytes)
}

/// The file appears under its name only once it is complete.
fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // Unlike a plain temporary file, this one gets the usual permissions.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    io::Write::write_all(&mut file, bytes)?;
    file.persist_noclobber(path)?;
    Ok(())
}
