//! C++ from the command line.

use serde_json::json;

use crate::folder;
use crate::support::assert_mentions;

const HELLO: &str = r#"
#include <print.h>
#include "value.h"
struct Hello : Vertex {
  Output<int> y;
  void compute() { *y = VALUE; printf("%s %5.2f|%-3d|%llx%%\n", "é", 1.5f, *y, 1ull << 40); }
};"#;
const JOB: &str = "sources = ['kernel.cpp']\ntensors.y = { dtype = 'i32', shape = [] }\nvertex = [{ name = 'Hello', fields.y = 'y' }]\n";

#[test]
fn a_run_prints_and_has_no_cycle_count() {
    let folder = folder(HELLO, JOB);
    folder.write("value.h", "#define VALUE -4");
    let finished = folder.ipujit("run job.toml", 0);
    assert_eq!(finished.stderr, "é  1.50|-4 |10000000000%\n");
    assert_eq!(finished.stdout, "ok: no cycle count for the C++ of `Hello`\n");
    for command in ["run", "verify", "sanitize", "profile"] {
        let report = folder.json(&format!("{command} job.toml"), 0);
        assert_eq!((&report["cycles"], &report["uncounted"]), (&json!(null), &json!(["Hello"])), "{command}");
    }
}

#[test]
fn the_cache_notices_a_changed_header_and_spares_an_unchanged_source() {
    let folder = folder(HELLO, JOB);
    let run = |value: &str| {
        folder.write("value.h", format!("#define VALUE {value}"));
        let output =
            folder.command("run job.toml --print y").env("IPUJIT_CACHE", folder.path("cache")).output().unwrap();
        assert_mentions(String::from_utf8(output.stdout).unwrap(), &[value]);
        folder.names_in("cache/objects").len()
    };
    let [first, second, third] = ["111", "222", "111"].map(run);
    assert_eq!([second, third], [2 * first; 2]);
}

#[test]
fn a_source_saved_on_windows_gives_the_same_classes() {
    let folder = folder(HELLO, JOB);
    let clean = std::fs::read_to_string(folder.write("value.h", "#define VALUE 1").path("kernel.cpp")).unwrap();
    folder.write("saved.CPP", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let listed = folder.json("vertices saved.CPP", 0);
    assert_eq!(listed, folder.json("vertices kernel.cpp", 0));
    assert_eq!(listed["vertices"][0]["fields"], json!([{ "name": "y", "offset": 0, "type": "Output<int32_t>" }]));
}

#[test]
fn mistakes_in_the_source_are_errors() {
    let folder = folder(HELLO, JOB);
    assert_mentions(folder.ipujit("check kernel.cpp", 2).stderr, &["kernel.cpp:4", "value.h"]);
    assert_mentions(folder.ipujit("run kernel.cpp", 2).stderr, &["give a job file"]);
    folder.write("value.h", "#define VALUE ({ asm(\"frobnicate $m0\"); 1; })");
    assert_mentions(folder.ipujit("check kernel.cpp", 2).stderr, &["frobnicate"]);
}

#[test]
fn only_cpp_needs_a_compiler_and_the_error_says_how_to_get_one() {
    let folder = folder(HELLO, JOB);
    let bare = |arguments| folder.command(arguments).env("PATH", "").env_remove("IPUJIT_CLANG").output().unwrap();
    assert!(bare("check scale.S").status.success() && bare("demo zero --write saved").status.success());
    let refused = bare("run job.toml");
    assert_eq!(refused.status.code(), Some(2));
    assert_mentions(
        String::from_utf8(refused.stderr).unwrap(),
        &["apt install clang", "pip install ziglang", "IPUJIT_CLANG"],
    );
}

#[test]
fn a_library_supplies_a_class() {
    let folder = folder(HELLO, &JOB.replace("sources = ['kernel.cpp']", "library = ['lib']"));
    folder.write("lib/hello/kernel.cpp", std::fs::read(folder.path("kernel.cpp")).unwrap());
    folder.write("lib/value.h", "#define VALUE 9").write("lib/host.cpp", "#include <poplar/Graph.hpp>\n// Hello");
    assert_mentions(folder.ipujit("run job.toml --print y", 0).stdout, &["y = i32[] [9]"]);
}

#[test]
fn a_job_can_allow_a_finding() {
    let allow = "sanitize.allow = [{ kind = 'out-of-bounds-write', file = 'kernel.cpp', line = 2 }]";
    let folder = folder("struct Hello : Vertex { Output<int> y; void compute() { (&*y)[1] = 1; } };", JOB);
    folder.ipujit("sanitize job.toml", 1);
    folder.write("job.toml", format!("{JOB}{allow}")).ipujit("sanitize job.toml", 0);
}

#[test]
fn a_vertex_of_a_gp_file_is_called_by_name_with_no_compiler() {
    let code = ".globl __runCodelet_Scale\n__runCodelet_Scale:\nld32 $m0, $mvertex_base, 0\nld32 $m1, $mvertex_base, 1\nst32 $m1, $m0, 0\nexitz $mzero";
    let object = ipujit::Assembler::new().text("scale.S", code).object_file().unwrap();
    let job = "sources = ['codelets.gp']\ntensors.x = { dtype = 'f32', values = [5, 6], expect = [1, 6] }\n\
        vertex = [{ name = 'Scale', fields = { x = 'x', n = 0x3f800000, odd = 0 } }]";
    let folder = folder("", job);
    let run = |is_odd_known| {
        folder.write("codelets.gp", crate::graph_writer::write(is_odd_known, vec![("ipu2", object.bytes().to_vec())]));
        folder.command("run job.toml").env("PATH", "").env_remove("IPUJIT_CLANG").output().unwrap()
    };
    assert_mentions(String::from_utf8(run(true).stdout).unwrap(), &["ok: 4 steps"]);
    folder.write("job.toml", job.replace(", odd = 0", ""));
    assert_mentions(String::from_utf8(run(false).stderr).unwrap(), &["`odd` of `Scale` is not known"]);
}

#[test]
fn commands_that_need_assembly_say_so() {
    let folder = folder(HELLO, JOB);
    for command in ["assemble kernel.cpp -o kernel.o", "dump kernel.cpp --stage pp"] {
        assert_mentions(folder.ipujit(command, 2).stderr, &["`kernel.cpp` is C++"]);
    }
}

#[test]
fn a_library_supplies_a_class_behind_two_headers_and_the_functions_that_it_calls() {
    let folder = folder("", &JOB.replace("sources = ['kernel.cpp']", "library = ['lib']"));
    let class = |name| {
        format!("struct {name} : poplar::Vertex {{ poplar::Output<int> y; void compute() {{ *y = twice(4); }} }};")
    };
    folder
        .write("lib/inner.h", "#include <poplar/Vertex.hpp>\nint twice(int);")
        .write("lib/outer.h", "#include \"inner.h\"");
    folder.write("lib/hello.cpp", format!("#include \"outer.h\"\n{}", class("Hello")));
    folder.write(
        "lib/other.cpp",
        format!("#include \"outer.h\"\nint twice(int x) {{ return 2 * x; }}\n{}", class("Other")),
    );
    assert_mentions(folder.ipujit("run job.toml --print y", 0).stdout, &["y = i32[] [8]"]);
}

#[test]
fn casting_away_the_const_of_an_input_names_the_switch_that_allows_it() {
    let cpp = "struct Old : Vertex { Input<Vector<float>> x; Output<int> y;
        void compute() { *y = *reinterpret_cast<int *>(&x[0]); } };";
    let folder = folder(cpp, "");
    let refused = folder.ipujit("vertices kernel.cpp", 2);
    assert_mentions(refused.stderr, &["IPUJIT_MUTABLE_INPUTS"]);
    folder.ipujit("check kernel.cpp -D IPUJIT_MUTABLE_INPUTS", 0);
}
