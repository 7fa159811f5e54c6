//! `ipujit demo`, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use ipujit::samples::{ALL, JOB_FILE, chip};
use tempfile::tempdir;

/// Runs `ipujit` in `folder`, insists on the exit status, and returns all that it printed.
#[track_caller]
fn ipujit(folder: &Path, arguments: &[&str], status: i32) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_ipujit")).args(arguments).current_dir(folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

fn names() -> Vec<&'static str> {
    ALL.iter().chain(&chip::ALL).map(|(codelet, _)| codelet.name).collect()
}

fn kernels_timed(printed: &str) -> Vec<&str> {
    printed
        .lines()
        .filter(|line| line.contains(" µs ") || line.contains(" ms "))
        .filter_map(|line| line.split(' ').next())
        .collect()
}

#[test]
fn runs_every_kernel_or_the_one_named() {
    let folder = tempdir().unwrap();
    assert_eq!(kernels_timed(&ipujit(folder.path(), &["demo"], 0)), names());
    assert_eq!(kernels_timed(&ipujit(folder.path(), &["demo", "sum"], 0)), ["sum"]);
}

#[test]
fn suggests_a_name() {
    let printed = ipujit(tempdir().unwrap().path(), &["demo", "matmull"], 2);
    assert!(printed.contains("similar value exists: 'matmul'"), "{printed}");
}

#[test]
fn every_job_file_is_a_demo() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/codelets")).unwrap();
    let mut jobs: Vec<_> =
        files.filter_map(|file| file.unwrap().file_name().to_str()?.strip_suffix(".toml").map(str::to_owned)).collect();
    let mut demos = names();
    jobs.sort();
    demos.sort();
    assert_eq!(jobs, demos);
}

#[test]
fn every_saved_job_runs_alike_on_both_engines() {
    let folder = tempdir().unwrap();
    ipujit(folder.path(), &["demo", "--write", "my café"], 0);
    for (codelet, _) in ALL {
        ipujit(folder.path(), &["verify", &format!("my café/{}/{JOB_FILE}", codelet.name)], 0);
    }
}

#[test]
fn a_saved_job_notices_a_broken_kernel() {
    let folder = tempdir().unwrap();
    ipujit(folder.path(), &["demo", "variance", "--write", "."], 0);
    let source = folder.path().join("variance.S");
    fs::write(&source, fs::read_to_string(&source).unwrap().replace("f32oorx", "f32oox")).unwrap();
    assert!(ipujit(folder.path(), &["run", JOB_FILE], 1).contains("differs from what is expected"));
}

#[test]
fn saving_again_restores_what_is_missing_but_never_replaces_an_edit() {
    let folder = tempdir().unwrap();
    let save = |status| ipujit(folder.path(), &["demo", "gather", "--write", "."], status);
    let [job, source] = [JOB_FILE, "gather.S"].map(|name| folder.path().join(name));
    save(0);
    fs::remove_file(&job).unwrap();
    save(0);

    fs::remove_file(&job).unwrap();
    let edited = fs::read_to_string(&source).unwrap().replace("$a0", "$a2");
    fs::write(&source, &edited).unwrap();
    assert!(save(2).contains("gather.S` exists with other contents"));
    assert_eq!(fs::read_to_string(&source).unwrap(), edited);
    assert!(!job.exists());
}

#[test]
fn a_file_in_place_of_the_folder_is_an_error() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("taken"), "mine").unwrap();
    assert!(ipujit(folder.path(), &["demo", "sum", "--write", "taken"], 2).contains("cannot write `taken"));
}
