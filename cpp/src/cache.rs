//! Keeps what is slow to make in files named by a hash of all that went into them.

use std::io::Write;
use std::path::{Path, PathBuf};

use ipujit_frontend::Diagnostic;
use sha2::{Digest, Sha256};

use crate::Result;

/// The environment variable that moves the cache.
const SETTING: &str = "IPUJIT_CACHE";

/// A hash of `parts`, in hexadecimal.
pub(crate) fn key(parts: &[&[u8]]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.len().to_le_bytes());
        hash.update(part);
    }
    format!("{:x}", hash.finalize())[..32].to_owned()
}

pub(crate) fn folder() -> Result<PathBuf> {
    let chosen = std::env::var_os(SETTING).filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("ipujit")));
    let folder = folder.ok_or_else(|| advise(Diagnostic::error("this account has no folder for caches")))?;
    std::path::absolute(&folder).map_err(|cause| failure(&folder, cause))
}

/// The file `name` of the cache. If it is not there yet, it gets what `make` returns.
pub(crate) fn file(name: &str, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<PathBuf> {
    let path = folder()?.join(name);
    if !path.exists() {
        let bytes = make()?;
        // Other processes see all of a file or nothing.
        let write = |folder| {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&bytes)?;
            file.persist(&path).map(drop).map_err(std::io::Error::from)
        };
        write(path.parent().unwrap_or(&path)).map_err(|cause| failure(&path, cause))?;
    }
    Ok(path)
}

/// The contents of [`file`].
pub(crate) fn bytes(name: &str, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let path = file(name, make)?;
    std::fs::read(&path).map_err(|cause| failure(&path, cause))
}

/// Like [`bytes`], for a value.
pub(crate) fn value<T>(name: &str, make: impl FnOnce() -> Result<T>) -> Result<T>
where
    T: serde::Serialize + serde::de::DeserializeOwned,
{
    let damaged = |cause| failure(Path::new(name), cause);
    serde_json::from_slice(&bytes(name, || serde_json::to_vec(&make()?).map_err(damaged))?).map_err(damaged)
}

pub(crate) fn failure(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    advise(Diagnostic::error(format!("cannot use `{}` in the cache of compiled C++: {cause}", path.display())))
}

fn advise(error: Diagnostic) -> Diagnostic {
    error.help(format!("set `{SETTING}` to a folder that you can write; the cache is safe to delete"))
}
