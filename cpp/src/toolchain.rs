//! Finds clang, alone or inside Zig, and runs it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use ipujit_frontend::Diagnostic;
use regex_lite::Regex;

use crate::{Result, cache, source};

/// The environment variable that names the compiler.
const SETTING: &str = "IPUJIT_CLANG";
/// What is looked for on the `PATH`, in order.
const PROGRAMS: [&str; 3] = ["clang++", "zig", "python-zig"];
const INSTALL: &str = "on Debian or Ubuntu, run `sudo apt install clang lld wasi-libc libc++-dev-wasm32`; \
    elsewhere, run `pip install ziglang`";
const CONST_INPUTS: &str = "the elements of an `Input` are const, unless `IPUJIT_MUTABLE_INPUTS` is defined";
/// The most lines of the compiler's output that an error repeats.
const SHOWN_LINES: usize = 12;

/// Flags that every step needs, since they change what is legal or predefined.
pub(crate) const LANGUAGE: &[&str] = &[
    "-std=c++17",
    "-w",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
    "-Xclang",
    "-fnative-half-type",
    "-Xclang",
    "-fnative-half-arguments-and-returns",
];

#[derive(Debug)]
pub(crate) struct Toolchain {
    program: PathBuf,
    is_zig: bool,
    /// What tells its output from another compiler's.
    pub(crate) version: Vec<u8>,
}

impl Toolchain {
    pub(crate) fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Result<Toolchain>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref().map_err(Diagnostic::clone)
    }

    fn find() -> Result<Self> {
        if let Some(chosen) = std::env::var_os(SETTING).filter(|path| !path.is_empty()) {
            let refuse = |cause| Diagnostic::error(format!("`{SETTING}` names {chosen:?}, but {cause}")).help(INSTALL);
            return Self::examine(Path::new(&chosen)).map_err(refuse);
        }
        let mut error = Diagnostic::error("C++ vertices need a compiler for wasm32, and none is on the PATH");
        for program in PROGRAMS {
            match Self::examine(Path::new(program)) {
                Ok(found) => return Ok(found),
                Err(cause) => error = error.note(format!("`{program}`: {cause}")),
            }
        }
        Err(error.help(INSTALL).help(format!("or set `{SETTING}` to the path of clang++ or zig")))
    }

    fn examine(program: &Path) -> Result<Self, String> {
        let is_zig = program.file_stem().is_some_and(|name| name.as_encoded_bytes().ends_with(b"zig"));
        let mut found = Self { program: program.to_owned(), is_zig, version: vec![] };
        let ask = |mut command: Command, arguments: &[&str]| command.args(arguments).stdin(Stdio::null()).output();
        let cannot_run = |cause| format!("it cannot be run: {cause}");
        found.version = ask(found.clang(), &["--version"]).map_err(cannot_run)?.stdout;
        // Zig carries its headers, while clang is often installed without those of wasm32.
        let trial = ["-E", "-x", "c++", "-include", "cstdint", "-"];
        if !is_zig && !ask(found.clang(), &trial).map_err(cannot_run)?.status.success() {
            return Err("it lacks the C++ headers for wasm32".to_owned());
        }
        Ok(found)
    }

    fn clang(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.is_zig.then_some("clang")).arg("--target=wasm32-wasi");
        command
    }

    /// The preprocessor's output for the source `text`.
    pub(crate) fn preprocess(&self, text: &str, flags: &[OsString]) -> Result<Vec<u8>> {
        let mut command = self.clang();
        if self.is_zig {
            command = Command::new(&self.program);
            command.args(["c++", "-target", "wasm32-wasi", "-UNDEBUG"]);
        }
        command.arg("-E").args(LANGUAGE).args(flags);
        // A steady name, since it stands in the output. The folder holds nothing that could be included by mistake.
        let name = format!("sources/{}.cpp", cache::key(&[text.as_bytes()]));
        run(command, &[cache::file(&name, || Ok(text.into()))?])
    }

    /// What clang makes of `input`, which is in `language`.
    pub(crate) fn compile(&self, language: &str, input: &str, flags: &[&[&str]]) -> Result<Vec<u8>> {
        let mut command = self.clang();
        command.args(flags.concat()).args(["-x", language]);
        let folder = scratch()?;
        let path = folder.path().join("input");
        std::fs::write(&path, input).map_err(|cause| cache::failure(&path, cause))?;
        run(command, &[path])
    }

    pub(crate) fn link(&self, objects: &[PathBuf], flags: &[String]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        if self.is_zig {
            command.arg("wasm-ld").args(flags);
        } else {
            command.args(["--target=wasm32", "-nostdlib"]).args(flags.iter().flat_map(|flag| ["-Xlinker", flag]));
        }
        run(command, objects)
    }
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|cause| Diagnostic::error(format!("cannot make a temporary folder: {cause}")))
}

fn run(mut command: Command, inputs: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    let folder = scratch()?;
    let path = folder.path().join("output");
    let cannot_run = |cause| Diagnostic::error(format!("cannot run the C++ compiler: {cause}")).help(INSTALL);
    let output = command.args(inputs).arg("-o").arg(&path).stdin(Stdio::null()).output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(diagnose(&String::from_utf8_lossy(&output.stderr)));
    }
    std::fs::read(&path).map_err(cannot_run)
}

/// The compiler's first error at its line, with the lines that followed it as notes.
fn diagnose(output: &str) -> Diagnostic {
    let pattern = Regex::new(r"^(.+):(\d+):(\d+): (?:fatal )?error: (.*)$").expect("the pattern is valid");
    let mut lines = output.lines();
    let error = match lines.by_ref().find_map(|line| pattern.captures(line)) {
        Some(found) => {
            let number = |index: usize| found[index].parse().unwrap_or(1);
            let error = source::blame(Diagnostic::error(&found[4]), &found[1], number(2), number(3));
            if found[4].ends_with("casts away qualifiers") { error.help(CONST_INPUTS) } else { error }
        }
        None => {
            lines = output.lines();
            let error = Diagnostic::error("the C++ compiler failed");
            if output.contains("wasm-ld") && output.contains("doesn't exist") { error.help(INSTALL) } else { error }
        }
    };
    lines.take(SHOWN_LINES).fold(error, Diagnostic::note)
}
