//! Gives the tests a C++ compiler on a machine that has none.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The variable to set, unless ipujit finds a compiler without it.
pub(crate) fn setting() -> Option<(&'static str, &'static Path)> {
    static FETCHED: OnceLock<Option<PathBuf>> = OnceLock::new();
    let fetched = FETCHED.get_or_init(|| (cfg!(feature = "cpp") && !is_present()).then(fetch));
    fetched.as_deref().map(|path| ("IPUJIT_CLANG", path))
}

fn is_present() -> bool {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/axpy.cpp");
    Command::new(env!("CARGO_BIN_EXE_ipujit")).args(["check", example]).output().unwrap().status.success()
}

/// Installs Zig, which holds clang, from PyPI into the target folder.
fn fetch() -> PathBuf {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (folder, lock) = (scratch.join("zig"), File::create(scratch.join("zig.lock")).unwrap());
    lock.lock().unwrap();
    let zig = folder.join("ziglang/zig");
    if !zig.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "ziglang~=0.17.1", "--target"]).arg(&folder);
        assert!(pip.status().is_ok_and(|status| status.success()), "these tests need clang or pip: see docs/cpp.md");
    }
    zig
}
