//! Inputs of sizes at which anything quadratic takes minutes.

use ipujit::Assembler;

use crate::support::{Folder, parse, program};

#[test]
fn a_vertex_may_have_forty_thousand_fields() {
    let state = "{ u8 = 1 },\n".repeat(40_000);
    let job =
        parse(&format!("sources = ['toolbox.S']\n[[vertex]]\nentry = 'idle'\nkind = 'worker'\nstate = [{state}]"));
    assert_eq!(job.unwrap().run().unwrap().steps(), 1);
}

#[test]
fn a_chain_of_library_files_is_followed_to_its_end() {
    const FILES: usize = 3000;
    let folder = Folder::with_job("");
    for file in 0..FILES {
        folder.write(&format!("library/{}.S", file * 7 % FILES), format!(".globl s{file}\ns{file}: bri s{}", file + 1));
    }
    assert_eq!(
        Assembler::new().library(folder.path("library")).want("s0").assemble().unwrap().entries().count(),
        FILES
    );
}

#[test]
fn entries_that_share_their_code_all_compile() {
    let entries: String = (0..20_000).map(|entry| format!(".globl e{entry}\ne{entry}: add $m0, $m0, 1\n")).collect();
    let program = program(&(entries + "exitz $mzero"));
    program.compile().unwrap();
    assert_eq!(program.entries().count(), 20_000);
}

#[cfg(target_os = "linux")]
#[test]
fn a_chip_that_the_host_has_no_room_for_is_an_error() {
    let idle = "{ entry = 'idle', kind = 'worker' }";
    let folder = Folder::with_job(&format!("sources = ['toolbox.S']\ntiles = 1472\nvertex = [{idle}, {idle}]"));
    for (kilobytes, command, message) in [
        (600_000, "run --out results", "no memory for 1472 tiles"),
        (2_000_000, "sanitize", "no memory to sanitize 1472 tiles"),
    ] {
        let mut shell = std::process::Command::new("sh");
        let script = format!("ulimit -v {kilobytes}; exec \"$0\" {command} job.toml --threads 1");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ipujit")]);
        let output = shell.current_dir(folder.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        crate::support::assert_mentions(String::from_utf8_lossy(&output.stderr), &[message]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_chip_whose_tensors_are_not_wanted_needs_no_room() {
    let folder =
        Folder::with_job("sources = ['toolbox.S']\ntiles = 1472\nvertex = [{ entry = 'idle', kind = 'worker' }]");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -v 600000; exec \"$0\" run job.toml --threads 2", env!("CARGO_BIN_EXE_ipujit")]);
    let output = shell.current_dir(folder.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "ok: 1,472 tiles, 1,472 steps, 6 cycles\n");
}
