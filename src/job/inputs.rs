//! The files that a job was read from, and which of them an output may replace.

use std::fs::File;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::tensor::holds_exactly;
use crate::{DType, Error, Job, Result};

/// What a file is to a job.
#[derive(Clone, Debug)]
pub(crate) enum Role {
    Job,
    Source,
    Expected,
    /// The first state of the tensor of this name and type.
    Data(String, DType),
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    path: PathBuf,
    role: Role,
}

impl Input {
    /// The path keeps its meaning if the process changes its folder.
    pub(crate) fn new(path: PathBuf, role: Role) -> Self {
        Self { path: std::path::absolute(&path).unwrap_or(path), role }
    }

    fn is_kept_exactly_as(&self, dtype: DType) -> bool {
        File::open(&self.path).is_ok_and(|mut file| holds_exactly(&mut file, dtype))
    }
}

/// Opening a pipe or a device could block, and writing to one replaces nothing.
fn handle(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// What is the same for every name of a file. A handle itself would keep the file open.
fn identity(path: &Path) -> Option<u64> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    handle(path).map(|handle| BuildHasherDefault::<DefaultHasher>::new().hash_one(handle))
}

impl Job {
    /// Checks that a file could be written at `path`, and that it would replace nothing that the job was read from.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let folder = std::path::absolute(path).map_err(|cause| Error::io("write", path, cause))?.with_file_name("");
        if path.is_dir() || !folder.is_dir() {
            return Err(Error::io(
                "write",
                path,
                if path.is_dir() { "it is a folder" } else { "its folder does not exist" },
            ));
        }
        self.check_replacing(&[path.to_owned()], false)
    }

    /// The state of a tensor may replace its own input, if that was read as it is.
    pub(crate) fn check_replacing(&self, outputs: &[PathBuf], are_tensors: bool) -> Result<()> {
        let existing: std::collections::HashMap<_, _> =
            outputs.iter().filter_map(|path| Some((identity(path)?, path))).collect();
        if existing.is_empty() {
            return Ok(());
        }
        let sources =
            self.program.ir().sources.files.iter().map(|file| Input::new(file.name.clone().into(), Role::Source));
        for input in self.inputs.iter().cloned().chain(sources) {
            let Some(output) = identity(&input.path).and_then(|identity| existing.get(&identity)) else { continue };
            let what = match &input.role {
                Role::Data(name, _) if are_tensors && !output.ends_with(format!("{name}.npy")) => {
                    "it is another tensor's input"
                }
                Role::Data(_, dtype) if are_tensors && input.is_kept_exactly_as(*dtype) => continue,
                Role::Job => "it is the job",
                Role::Source => "it is a source",
                Role::Expected => "it holds what a tensor expects",
                Role::Data(..) if are_tensors => "it is an input of another type, which the job converts",
                Role::Data(..) => "it is an input",
            };
            return Err(Error::io("replace", output, what).help("write the output somewhere else"));
        }
        Ok(())
    }
}
