//! Kernels and helpers that the tests share.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use ipujit::{Engine, Error, Job, Machine, Program};
use tempfile::TempDir;

/// `scale`: a multi-vertex for y = x * factor. Its state is a span, a pointer and an f32.
pub(crate) const SCALE: &str = include_str!("../../examples/scale.S");

/// Small worker vertices.
pub(crate) const TOOLBOX: &str = "\
.globl copy, increment, spin, peek, idle
// Copies words. The state is a source address, then a span for the destination; more may follow.
copy:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $m2, $mvertex_base, 2
  bri 2f
1:
  ld32step $m3, $mzero, $m0+=, 1
  st32step $m3, $mzero, $m1+=, 1
2:
  brnzdec $m2, 1b
idle:
  exitz $mzero
// Adds one to the word that the state points to.
increment:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $m0, 0
  add $m1, $m1, 1
  st32 $m1, $m0, 0
  exitz $mzero
spin:
  bri spin
// Loads from the first pointer, displaced by the word that the second points to.
peek:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $m1, $m1, 0
  ld32 $m2, $m0, $m1, 0  // the peek
  exitz $mzero
";

/// A job on [`SCALE`] that passes.
pub(crate) const SCALE_JOB: &str = r#"sources = ["scale.S"]

[tensors.x]
dtype = "f32"
values = [1, 2, 3]

[tensors.y]
dtype = "f32"
expect = [0.5, 1, 1.5]

[[vertex]]
entry = "scale"
kind = "multi"
state = [{ span = "x" }, { ptr = "y" }, { f32 = 0.5 }]
"#;

pub(crate) fn program(source: &str) -> Program {
    Program::from_text(source).unwrap()
}

/// The number of the line of `text` that contains `marker`.
pub(crate) fn line_of(text: &str, marker: &str) -> u32 {
    text.lines().position(|line| line.contains(marker)).unwrap() as u32 + 1
}

/// Runs `job` on every engine, which must agree.
pub(crate) fn run(job: &Job) -> Machine {
    let observe = |machine: &Machine| {
        let tensors: Vec<_> = machine.tensors().map(|name| machine.read(name).unwrap()).collect();
        (tensors, machine.steps(), machine.cycles())
    };
    let reference = job.clone().engine(Engine::Interp).run().unwrap();
    for engine in [Engine::Jit, Engine::Auto] {
        assert_eq!(observe(&job.clone().engine(engine).run().unwrap()), observe(&reference), "{engine}");
    }
    reference
}

/// The error that `job` gives on every engine.
pub(crate) fn failure(job: &Job) -> Error {
    let error = |&engine: &Engine| job.clone().engine(engine).run().unwrap_err();
    let errors: Vec<Error> = Engine::ALL.iter().map(error).collect();
    assert!(errors.iter().all(|error| error.to_string() == errors[0].to_string()), "{errors:?}");
    errors[0].clone()
}

/// Reads a job that can name `scale.S` and `toolbox.S`.
pub(crate) fn parse(job: &str) -> ipujit::Result<Job> {
    let files = [("job.toml", job), ("scale.S", SCALE), ("toolbox.S", TOOLBOX)];
    Job::from_memory("job.toml", &files.map(|(name, text)| (name, text.as_bytes())))
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A temporary folder with `scale.S`, `toolbox.S` and a `job.toml`, in which to run the command.
pub(crate) struct Folder(TempDir);

pub(crate) struct Finished {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn with_job(job: &str) -> Self {
        let folder = Self(TempDir::with_prefix("café au lait ").unwrap());
        folder.write("scale.S", SCALE).write("toolbox.S", TOOLBOX).write("job.toml", job);
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub(crate) fn names_in(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ipujit"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    #[track_caller]
    pub(crate) fn ipujit(&self, arguments: &str, status: i32) -> Finished {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let finished = Finished { status: output.status.code().unwrap(), stdout, stderr };
        assert_eq!(finished.status, status, "ipujit {arguments}\n{}{}", finished.stdout, finished.stderr);
        finished
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str, status: i32) -> serde_json::Value {
        serde_json::from_str(&self.ipujit(&format!("{arguments} --json"), status).stdout).unwrap()
    }
}
