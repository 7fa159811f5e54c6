//! What an output may replace, and what is left when writing one goes wrong.

use std::fs;

use ipujit::{DType, Tensor};

use crate::support::{Folder, SCALE_JOB, assert_mentions};

/// It never ends, so only what comes before the run can answer in time.
const ENDLESS: &str = "sources = ['toolbox.S']\nvertex = [{ entry = 'spin', kind = 'worker' }]\n";
const UNBOUNDED: &str = "--max-steps 18446744073709551615";

fn with_tensor(tensor: &str) -> Folder {
    let folder = Folder::with_job(&format!("{ENDLESS}tensors.y = {{ {tensor} }}"));
    folder.write("y.npy", Tensor::from_slice(&[7u8]).to_npy());
    folder
}

#[test]
fn tensors_replace_neither_what_they_expect_nor_an_input_that_was_converted() {
    for (tensor, reason) in [("expect = './y.npy'", "expects"), ("file = 'y.npy', dtype = 'f32'", "converts")] {
        let refusal = with_tensor(tensor).ipujit(&format!("run job.toml --out . {UNBOUNDED}"), 2);
        assert_mentions(refusal.stderr, &["cannot replace", "y.npy", reason]);
    }
}

#[test]
fn a_tensor_may_replace_the_file_that_it_was_read_from() {
    let job = "sources = ['toolbox.S']\ntensors.n.file = 'n.npy'\nvertex = [{ entry = 'increment', kind = 'worker', state = [{ ptr = 'n' }] }]";
    let folder = Folder::with_job(job);
    folder.write("n.npy", Tensor::from_slice(&[1u32]).to_npy());
    folder.ipujit("run job.toml --out .", 0);
    assert_eq!(fs::read(folder.path("n.npy")).unwrap(), Tensor::from_slice(&[2u32]).to_npy());
}

#[test]
fn a_tensor_does_not_replace_the_input_of_another() {
    let job = "sources = []\ntensors.a.file = 'n.npy'\ntensors.n = { dtype = 'u32', values = [2] }\nvertex = []";
    let folder = Folder::with_job(job);
    folder.write("n.npy", Tensor::from_slice(&[1u32]).to_npy());
    assert_mentions(folder.ipujit("run job.toml --out .", 2).stderr, &["another tensor's input"]);
}

#[test]
fn a_page_replaces_no_input_under_any_name() {
    let folder = with_tensor("file = 'y.npy'");
    folder.write("toolbox.S", "#include \"spin.h\"").write("spin.h", ".globl spin\nspin: bri spin");
    fs::hard_link(folder.path("spin.h"), folder.path("other.html")).unwrap();
    for name in ["job.toml", "toolbox.S", "spin.h", "other.html", "y.npy"] {
        assert_mentions(
            folder.ipujit(&format!("profile job.toml --html {name} {UNBOUNDED}"), 2).stderr,
            &["cannot replace"],
        );
    }
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_the_run() {
    let folder = with_tensor("file = 'y.npy'");
    folder.write("taken/y.npy/inside", "");
    for command in
        ["run --out job.toml", "run --out job.toml/below", "run --out taken", "profile --html absent/page.html"]
    {
        assert_mentions(folder.ipujit(&format!("{command} job.toml {UNBOUNDED}"), 2).stderr, &["cannot write"]);
    }
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_staging_folder() {
    let tensors: String = (0..2000).map(|index| format!("[tensors.t{index}]\ndtype = 'u8'\nshape = [1]\n")).collect();
    let folder = Folder::with_job(&format!("{SCALE_JOB}{tensors}"));
    folder.write("out/keep", "");
    let mut child = folder.command("run job.toml --out out").spawn().unwrap();
    let is_staging = || {
        let mut entries = fs::read_dir(folder.path("out")).unwrap().flatten();
        entries.any(|entry| fs::read_dir(entry.path()).is_ok_and(|mut staged| staged.next().is_some()))
    };
    while !is_staging() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    if child.try_wait().unwrap().is_none() {
        std::process::Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    }
    child.wait().unwrap();
    assert_eq!(folder.names_in("out").iter().filter(|name| name.ends_with(".npy")).count(), 2002);
    assert!(!folder.names_in("out")[0].starts_with('.'));
}

#[test]
fn a_file_too_large_for_a_tile_is_refused_by_its_header() {
    let folder = with_tensor("file = 'y.npy'");
    let file = Tensor::from_bytes(DType::U8, &[1 << 20], vec![0; 1 << 20]).unwrap().to_npy();
    folder.write("y.npy", &file[..200]);
    assert_mentions(folder.ipujit("run job.toml", 2).stderr, &["1048576 bytes", "sharded = true"]);
}

#[test]
fn a_tensor_is_printed_piece_by_piece() {
    struct Longest(usize);
    impl std::fmt::Write for Longest {
        fn write_str(&mut self, piece: &str) -> std::fmt::Result {
            self.0 = self.0.max(piece.len());
            Ok(())
        }
    }
    let mut longest = Longest(0);
    std::fmt::write(&mut longest, format_args!("{}", Tensor::from_iter(0..10_000u32))).unwrap();
    assert!((1..100).contains(&longest.0));
}
