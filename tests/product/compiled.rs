//! Object files and the runtime library, in jobs and commands.

use ipujit::{Assembler, Job};

use crate::support::{Folder, SCALE, SCALE_JOB, assert_mentions, line_of, run};

fn object_job() -> String {
    SCALE_JOB.replace("scale.S", "scale.o")
}

#[test]
fn every_command_takes_an_object() {
    let folder = Folder::with_job(&object_job());
    folder.write("source.toml", SCALE_JOB).ipujit("assemble scale.S -o scale.o", 0);
    for command in ["run", "verify", "sanitize", "profile", "trace", "check --compile", "dump"] {
        folder.ipujit(&format!("{command} job.toml"), 0);
    }
    let lines = |job| folder.json(&format!("profile {job}"), 0)["profile"]["lines"].as_array().unwrap().clone();
    assert_eq!(lines("job.toml"), lines("source.toml"));
    assert_mentions(folder.ipujit("check . --list", 0).stdout, &["scale.o: scale"]);
    assert_mentions(folder.ipujit("dump scale.o --stage pp", 2).stderr, &["`scale.o` is compiled code"]);
    assert_mentions(folder.ipujit("assemble scale.o -o again.o", 2).stderr, &["`scale.o` is compiled code"]);

    folder.write("scale.S", folder.ipujit("dump scale.o --stage asm", 0).stdout).ipujit("verify source.toml", 0);
}

#[test]
fn an_object_can_be_made_and_run_in_memory() {
    let (object, job) = (Assembler::new().text("scale.S", SCALE).object_file().unwrap(), object_job());
    let job = Job::from_memory("job.toml", &[("job.toml", job.as_bytes()), ("scale.o", object.bytes())]).unwrap();
    assert_eq!(run(&job).read("y").unwrap().as_bytes(), [0.5, 1.0, 1.5].map(f32::to_le_bytes).as_flattened());
}

#[test]
fn an_object_never_replaces_what_it_is_made_from() {
    let folder = Folder::with_job("");
    folder.write("outer.S", "#include \"scale.S\"");
    for output in ["outer.S", "./scale.S"] {
        assert_mentions(folder.ipujit(&format!("assemble outer.S -o {output}"), 2).stderr, &["would replace"]);
    }
    assert_eq!(std::fs::read_to_string(folder.path("scale.S")).unwrap(), SCALE);
}

#[test]
fn a_fault_in_an_object_shows_its_line_and_its_instruction() {
    let source = ".globl f\nf:\n  nop\n  ld32 $m0, $mzero, 0 // wrong\n";
    let folder = Folder::with_job("sources = ['f.o']\nvertex = [{ entry = 'f', kind = 'worker' }]");
    folder.write("f.S", source).ipujit("assemble f.S -o f.o", 0);
    let place = format!("f.S:{}", line_of(source, "wrong"));
    assert_mentions(folder.ipujit("run job.toml", 1).stderr, &[&place, "// wrong", "at `f+0x4`"]);
}

#[test]
fn the_profile_marks_the_cycles_of_stand_ins() {
    let folder = Folder::with_job("sources = ['f.S']\nvertex = [{ entry = 'f', kind = 'worker' }]");
    folder.write("f.S", ".globl f\nf: setzi $m0, 9\n setzi $m1, 2\n call $lr, __udivsi3\n exitz $mzero");
    let profile = &folder.json("profile job.toml", 0)["profile"];
    assert_eq!(profile["estimated_cycles"], profile["contexts"][0]["cycles"].as_u64().unwrap() - 4 * 6);
    assert!(profile["lines"].as_array().unwrap().iter().all(|line| line["estimated"] == (line["file"] != "f.S")));
    assert_mentions(folder.ipujit("profile job.toml", 0).stdout, &["~6", "~ marks estimates"]);
    folder.write("f.S", ".globl f\nf: exitz $mzero");
    assert!(!folder.ipujit("profile job.toml", 0).stdout.contains('~'));
}
