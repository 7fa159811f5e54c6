//! Comparing assembly with its C++.

use serde_json::{Value, json};

use crate::folder;
use crate::support::{Folder, assert_mentions};

const CPP: &str = "
struct Negate : Vertex {
  static const bool isExternalCodelet = true;
  Input<Vector<int, VectorLayout::ONE_PTR>> x;
  Output<Vector<int, VectorLayout::ONE_PTR>> y;
  unsigned n, key;
  void compute() {
#ifdef LOCKED
    if (key != 3 * n + 1000) return;
#endif
    for (unsigned i = 0; i != n; ++i) y[i] = -x[i];
  }
};";

/// Each macro plants a mistake.
const ASSEMBLY: &str = "
.globl __runCodelet_Negate
__runCodelet_Negate:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $m2, $mvertex_base, 2
#ifdef SHORT_COUNT
  and $m2, $m2, 0xff
#endif
#ifdef ASSUMES_ALIGNMENT
  ld64 $a0:1, $m0, 0
#endif
  bri 2f
1:
  ld32step $m3, $mzero, $m0+=, 1
  sub $m3, $mzero, $m3
#ifdef NARROW
  shl $m3, $m3, 8
  shrs $m3, $m3, 8
#endif
#ifdef ADDS_ONE
  add $m3, $m3, 1
#endif
#ifdef CALLS
  call $m10, helper
#endif
  st32step $m3, $mzero, $m1+=, 1
2:
  brnzdec $m2, 1b
#ifdef OVERRUNS
  st32 $m3, $m1, 0
#endif
  exitz $mzero
";

const JOB: &str = "
sources = ['kernel.cpp', 'kernel.S']
tensors.x = { dtype = 'i32', shape = [300], fill = 5 }
tensors.y = { dtype = 'i32', shape = [300] }
vertex = [{ name = 'Negate', fields = { x = 'x', y = 'y', n = 300, key = 0 } }]";

fn sources() -> Folder {
    let folder = folder(CPP, JOB);
    folder.write("kernel.S", ASSEMBLY);
    folder
}

fn generated(folder: &Folder, options: &str, status: i32) -> Value {
    folder.json(&format!("twin kernel.cpp kernel.S {options}"), status)["vertices"][0].take()
}

fn hinted(folder: &Folder, hint: &str, options: &str, status: i32) -> Value {
    folder.write("hints.toml", format!("[[hint]]\nname = '*'\n{hint}"));
    generated(folder, &format!("{options} --hints hints.toml"), status)
}

#[test]
fn a_job_is_compared_on_its_own_inputs() {
    let folder = sources();
    assert_mentions(folder.ipujit("twin job.toml", 0).stdout, &["1 agreed, 0 differed, 0 not exercised"]);
    let differed = folder.ipujit("twin job.toml -D SHORT_COUNT", 1);
    assert_mentions(differed.stdout, &["y[44] is 0 from the assembly and -5 from the C++"]);
}

#[test]
fn a_program_is_compared_on_what_its_copies_bring() {
    let folder = sources();
    let job = "
sources = ['kernel.cpp', 'kernel.S']
tiles = 3
tensors.far = { dtype = 'i32', shape = [300], fill = 5, tiles = [0] }
tensors.x = { dtype = 'i32', shape = [300], sharded = [0, 20, 280] }
tensors.y = { dtype = 'i32', shape = [300], sharded = [0, 20, 280] }
[[step]]
copy = [{ from = 'far', to = 'x' }]
[[step]]
execute = [
  { name = 'Negate', tiles = [1, 2], fields = { x = 'x[:8]', y = 'y[:8]', n = 8, key = 0 } },
  { name = 'Negate', tiles = [2], fields = { x = 'x[8:]', y = 'y[8:]', n = 272, key = 0 } },
]";
    folder.write("job.toml", job);
    assert_mentions(folder.ipujit("twin job.toml", 0).stdout, &["1 agreed, 0 differed, 0 not exercised"]);
    let differed = folder.ipujit("twin job.toml -D SHORT_COUNT", 1);
    assert_mentions(differed.stdout, &["y[24] is 0 from the assembly and -5 from the C++"]);
    assert_mentions(differed.stderr, &["on tile 2"]);
}

#[test]
fn right_assembly_agrees_on_many_inputs() {
    let vertex = generated(&sources(), "", 0);
    assert_eq!(
        [&vertex["verdict"], &vertex["exact"], &vertex["portable"]],
        [&json!("agreed"), &json!(true), &json!(true)]
    );
    assert!(vertex["inputs"].as_u64().unwrap() > 50);
}

#[test]
fn a_difference_is_saved_as_the_smallest_job_that_shows_it() {
    let folder = sources();
    let vertex = generated(&folder, "-D SHORT_COUNT --out found", 1);
    assert_eq!(vertex["verdict"], "differed");
    let path = vertex["job"].as_str().unwrap();
    let job = std::fs::read_to_string(folder.path(path)).unwrap();
    assert_mentions(&job, &["n = 256\n", "\"../kernel.S\""]);
    folder.ipujit(&format!("twin {path}"), 1);
    folder.ipujit(&format!("run {path}"), 1);
    folder.write(path, job.replace("SHORT_COUNT", "MENDED")).ipujit(&format!("run {path}"), 0);
}

#[test]
fn placements_are_weak_and_the_sanitizer_is_on() {
    let folder = sources();
    assert_mentions(&generated(&folder, "-D ASSUMES_ALIGNMENT", 1)["reason"], &["the assembly faults"]);
    assert_eq!(generated(&folder, "-D OVERRUNS", 1)["findings"][0]["kind"], "out-of-bounds-write");
}

#[test]
fn a_vertex_that_wrote_nothing_has_not_agreed_until_a_hint_unlocks_it() {
    let folder = sources();
    let vertex = generated(&folder, "-D LOCKED", 1);
    assert_eq!([&vertex["verdict"], &vertex["reason"]], ["not-exercised", "its C++ changed nothing"]);
    folder.write("hints.toml", "[[hint]]\nname = 'Neg*'\nfields = { n = 'n', key = '3 * n + 1000' }");
    assert_eq!(generated(&folder, "-D LOCKED --hints hints.toml", 0)["verdict"], "agreed");
}

#[test]
fn a_wrong_hint_is_an_error_at_its_line() {
    let folder = sources();
    for (hint, part) in [
        ("aligns.x = 12", "power of two"),
        ("ranges.x = [0.1, 0.9]", "no value of this field"),
        ("specials.x = [nan]", "cannot hold"),
        ("compared.n = 1", "has no tensor"),
        ("compared.y = -1", "no number of elements"),
        ("cpp.y = [1]", "only an `Input`"),
        ("cpp.x = [1]", "as many numbers"),
        ("fields.kye = 1", "did you mean `key`"),
        ("fields.key = 'n +'", "this hint fails"),
        ("sizes.x = 'm'", "hint"),
    ] {
        folder.write("hints.toml", format!("[[hint]]\nname = 'Negate'\n{hint}"));
        assert_mentions(
            folder.ipujit("twin kernel.cpp kernel.S --hints hints.toml", 2).stderr,
            &["hints.toml:3", part],
        );
    }
}

#[test]
fn a_folder_accounts_for_every_entry() {
    let folder = sources();
    folder
        .write("lib/a/kernel.cpp", std::fs::read(folder.path("kernel.cpp")).unwrap())
        .write("lib/b/kernel.S", ASSEMBLY);
    folder.write("lib/orphan.S", ".globl __runCodelet_Orphan\n__runCodelet_Orphan: exitz $mzero\n");
    let report = folder.json("twin lib", 0);
    assert_eq!([&report["agreed"], &report["differed"], &report["not_exercised"]], [1, 0, 1]);
    let borrowed = folder.json("twin kernel.cpp -L lib", 0);
    assert_eq!([&borrowed["agreed"], &borrowed["not_exercised"]], [1, 0]);
    assert_mentions(folder.ipujit("twin lib --name Other*", 2).stderr, &["no vertex called `Other*`"]);
    folder.write("lib/broken.S", ".globl f\nf: nonsense\n");
    assert_mentions(folder.ipujit("twin lib --name Other*", 2).stderr, &["nonsense", "no vertex called `Other*`"]);
}

#[test]
fn storing_what_was_there_does_not_agree_with_idle_assembly() {
    let cpp = "struct Same : Vertex { InOut<int> x; void compute() { *x = *static_cast<volatile int *>(&*x); } };";
    let job = "sources = ['kernel.cpp', 'kernel.S']\ntensors.x = { dtype = 'i32', values = 3 }\nvertex = [{ name = 'Same', fields.x = 'x' }]";
    let folder = folder(cpp, job);
    folder.write("kernel.S", ".globl __runCodelet_Same\n__runCodelet_Same: exitz $mzero\n");
    assert_eq!(generated(&folder, "", 1)["verdict"], "not-exercised");
    assert_eq!(folder.json("twin job.toml", 1)["not_exercised"], 1);
}

#[test]
fn cpp_stops_at_its_first_stray_access() {
    let cpp = "struct Lost : Vertex { InOut<int> x; void compute() { for (;;) ((volatile int *)&*x)[4096] = 1; } };";
    let folder = folder(cpp, "");
    folder.write("kernel.S", ".globl __runCodelet_Lost\n__runCodelet_Lost: exitz $mzero\n");
    assert_mentions(&generated(&folder, "", 1)["reason"], &["the C++ goes outside"]);
}

#[test]
fn integers_that_are_data_are_also_drawn_large() {
    let folder = sources();
    assert_eq!(generated(&folder, "-D NARROW", 1)["verdict"], "differed");
    assert_eq!(hinted(&folder, "ranges.x = [-1000, 1000]", "-D NARROW", 0)["verdict"], "agreed");

    let cpp = "struct Fill : Vertex { Output<unsigned> y; unsigned value; void compute() { *y = value; } };";
    let folder = crate::folder(cpp, "");
    let start = ".globl __runCodelet_Fill\n__runCodelet_Fill: ld32 $m0, $mvertex_base, 0";
    folder.write("kernel.S", format!("{start}\nldz16 $m1, $mvertex_base, 2\nst32 $m1, $m0, 0\nexitz $mzero\n"));
    assert_eq!(generated(&folder, "", 1)["verdict"], "differed");
}

#[test]
fn a_hint_can_promise_an_alignment() {
    assert_eq!(hinted(&sources(), "aligns.x = 8", "-D ASSUMES_ALIGNMENT", 0)["verdict"], "agreed");
}

#[test]
fn only_what_is_compared_can_differ_or_count_as_changed() {
    let folder = sources();
    let verdict = |count, status| {
        let hint = format!("fields.n = 300\nlargest = 3\ncompared.y = {count}");
        hinted(&folder, &hint, "-D SHORT_COUNT", status)["verdict"].take()
    };
    assert_eq!([verdict(44, 0), verdict(45, 1), verdict(0, 1)], ["agreed", "differed", "not-exercised"]);
}

#[test]
fn the_cpp_can_take_an_input_in_a_format_of_its_own() {
    let (folder, hint) = (sources(), "fields = { n = 2, x = [5, 'n'] }\ncpp.x = [4, 'n - 1']");
    assert_eq!(hinted(&folder, hint, "-D ADDS_ONE", 0)["verdict"], "agreed");
    let path = hinted(&folder, hint, "", 1)["job"].take();
    folder.ipujit(&format!("run {}", path.as_str().unwrap()), 1);
    folder.ipujit(&format!("run {} -D ADDS_ONE", path.as_str().unwrap()), 0);
}

#[test]
fn hints_can_bring_what_the_assembly_calls() {
    let folder = sources();
    assert_mentions(&generated(&folder, "-D CALLS", 1)["reason"], &["`helper`"]);
    folder
        .write("more/hints.toml", "sources = ['helper.S']")
        .write("more/helper.S", ".globl helper\nhelper: br $m10\n");
    assert_eq!(generated(&folder, "-D CALLS --hints more/hints.toml", 0)["verdict"], "agreed");
}

/// A class `V` with these members, and assembly that starts with the first three words of its state in registers.
fn pair(members: &str, assembly: &str) -> Folder {
    let folder = folder(&format!("struct V : Vertex {{ {members} }};"), "");
    let loads = String::from_iter((0..3).map(|word| format!("ld32 $m{word}, $mvertex_base, {word}\n")));
    folder.write("kernel.S", format!(".globl __runCodelet_V\n__runCodelet_V:\n{loads}{assembly}\nexitz $mzero\n"));
    folder
}

#[test]
fn floats_are_drawn_from_the_range_of_a_hint() {
    let folder = pair("Input<float> x; Output<float> y; int spare; void compute() { *y = *x; }", "st32 $mzero, $m1, 0");
    for (least, most) in [(0.01, 0.2), (1e30, 2e30)] {
        let vertex = hinted(&folder, &format!("ranges.x = [{least:e}, {most:e}]"), "", 1);
        let reason = vertex["reason"].as_str().unwrap();
        let drawn: f64 = reason.strip_suffix(" from the C++").unwrap().rsplit(' ').next().unwrap().parse().unwrap();
        assert!((least..=most).contains(&drawn), "{reason}");
    }
}

#[test]
fn large_integers_reach_kernels_whose_result_they_seldom_change() {
    let minimum = pair(
        "Input<Vector<unsigned>> x; Output<unsigned> y; void compute() { *y = x[0]; for (auto v : x) if (v < *y) *y = v; }",
        "ld32 $m3, $m0, 0\nbri 2f\n1: ld32 $m4, $m0, $m1\nmin $m3, $m3, $m4\n2: brnzdec $m1, 1b\nst32 $m3, $m2, 0",
    );
    assert_eq!(generated(&minimum, "", 1)["verdict"], "differed");
    let less = pair(
        "Input<unsigned> a, b; Output<unsigned> y; void compute() { *y = *a < *b; }",
        "ld32 $m0, $m0, 0\nld32 $m1, $m1, 0\nLESS $m0, $m0, $m1\nst32 $m0, $m2, 0",
    );
    assert_eq!(generated(&less, "-D LESS=cmpslt", 1)["verdict"], "differed");
    assert_eq!(generated(&less, "-D LESS=cmpult", 0)["verdict"], "agreed");
}

const INCREMENT_FIRST: &str = "ld32 $m3, $m0, 0\nadd $m3, $m3, 1\nst32 $m3, $m0, 0";

#[test]
fn assembly_that_cannot_run_on_some_inputs_has_not_agreed() {
    let assembly = format!("cmpult $m2, $m1, 3\nbrnz $m2, 1f\ncall $m10, nowhere\n1: {INCREMENT_FIRST}");
    let vertex = generated(&pair("InOut<Vector<int>> x; int spare; void compute() { x[0] += 1; }", &assembly), "", 1);
    assert_eq!(vertex["verdict"], "not-exercised");
    assert_mentions(&vertex["reason"], &["its assembly cannot run", "`nowhere`"]);
}

#[test]
fn discarded_inputs_are_counted_by_cause() {
    let members = "InOut<Vector<int>> x; int spare; void compute() { x[0] += 1; if (x.size() > 1) x[x.size()] = 0; }";
    let (folder, hint) = (pair(members, INCREMENT_FIRST), "largest = 3\nranges.x = [0, 9]");
    // Sizes 2 and 3 get twelve attempts each.
    let vertex = hinted(&folder, hint, "", 0);
    assert_eq!([&vertex["inputs"], &vertex["discarded"]], [&json!(2), &json!({ "its C++ goes outside a tensor": 24 })]);
    let text = folder.ipujit("twin kernel.cpp kernel.S --hints hints.toml", 0).stdout;
    assert_mentions(text, &["on 2 inputs; discarded 24 as its C++ goes outside a tensor"]);
}

#[test]
fn a_result_that_never_varies_with_the_data_is_no_agreement() {
    let members = "Input<float> x; Output<int> y; int spare; void compute() { *y = *x > 100; }";
    let folder = pair(members, "st32 $mzero, $m1, 0");
    let vertex = generated(&folder, "", 1);
    assert_eq!(
        [&vertex["verdict"], &vertex["reason"]],
        ["not-exercised", "its C++ gave the same result on every input"]
    );
    assert_eq!(hinted(&folder, "ranges.x = [0, 200]", "", 1)["verdict"], "differed");

    let fill = pair("InOut<float> y; int spare[2]; void compute() { *y = 0; }", "st32 $mzero, $m0, 0");
    assert_eq!(generated(&fill, "", 0)["verdict"], "agreed");
}

#[test]
fn a_hint_can_plant_nans_and_infinities() {
    let members = "static const bool isExternalCodelet = true; Input<Vector<float>> x; Output<int> y;
        void compute() { *y = 0; for (auto v : x) *y |= v != v; }";
    // It compares magnitudes with `LIMIT`, and leaves out the last `SKIPPED` elements.
    let folder = pair(
        members,
        "sub $m1, $m1, SKIPPED\nsetzi $m5, 0\nsetzi $m4, LIMIT\nshl $m4, $m4, 12\nbri 2f
        1: ld32 $m3, $m0, $m1\nshl $m3, $m3, 1\ncmpult $m3, $m4, $m3\nor $m5, $m5, $m3
        2: brnzdec $m1, 1b\nst32 $m5, $m2, 0",
    );
    let (right, hint) = ("-D LIMIT=0xff000 -D SKIPPED=0", "specials.x = [nan, inf, -inf]");
    assert_eq!(generated(&folder, right, 1)["verdict"], "not-exercised");
    assert_eq!(hinted(&folder, hint, right, 0)["verdict"], "agreed");
    for wrong in ["-D LIMIT=0xfefff -D SKIPPED=0", "-D LIMIT=0xff000 -D SKIPPED=1"] {
        let path = hinted(&folder, hint, wrong, 1)["job"].take();
        folder.ipujit(&format!("run {}", path.as_str().unwrap()), 1);
    }
}

#[test]
fn where_the_cpp_stores_nothing_nor_may_the_assembly() {
    let members = "Input<float> x; InOut<int> y; int spare; void compute() { if (*x < 0) *y = 1000; }";
    let folder =
        pair(members, "ld32 $m0, $m0, 0\n#ifdef LOOKS\nbrpos $m0, 1f\n#endif\nsetzi $m3, 1000\nst32 $m3, $m1, 0\n1:");
    assert_eq!(generated(&folder, "", 1)["verdict"], "differed");
    assert_eq!(generated(&folder, "-D LOOKS", 0)["verdict"], "agreed");
}

#[test]
fn a_change_within_the_tolerance_does_not_agree_with_idle_assembly() {
    let folder = pair("InOut<Vector<half>> x; int spare; void compute() { for (auto &v : x) v *= half(1.002f); }", "");
    let job = "sources = ['kernel.cpp', 'kernel.S']\ntensors.x = { dtype = 'f16', values = [3] }\nvertex = [{ name = 'V', fields = { x = 'x', spare = 0 } }]";
    for vertex in
        [generated(&folder, "", 1), folder.write("job.toml", job).json("twin job.toml", 1)["vertices"][0].take()]
    {
        assert_eq!(vertex["reason"], "its C++ changed nothing by more than the tolerance");
    }
}

#[test]
fn a_tolerance_of_zero_asks_for_equality() {
    let members = "Input<float> x; Output<float> y; int spare; void compute() { *y = *x; }";
    let folder = pair(members, "ld32 $m0, $m0, 0\nadd $m0, $m0, 1\nst32 $m0, $m1, 0");
    assert_eq!(generated(&folder, "", 0)["exact"], false);
    let path = hinted(&folder, "tolerance = { abs = 0 }", "", 1)["job"].take();
    assert_eq!(folder.json(&format!("twin {}", path.as_str().unwrap()), 1)["differed"], 1);
}

#[test]
fn a_narrow_field_does_not_limit_the_sizes() {
    let members = "InOut<Vector<int>> x; signed char add; void compute() { x[x.size() - 1] += add; }";
    let assembly = "lds8 $m2, $mvertex_base, 8\nsub $m1, $m1, 1\nand $m1, $m1, MASK
        ld32 $m3, $m0, $m1\nadd $m3, $m3, $m2\nstm32 $m3, $m0, $m1";
    let folder = pair(members, assembly);
    assert_eq!(hinted(&folder, "largest = 128", "-D MASK=0x7f", 0)["verdict"], "agreed");
    assert_eq!(generated(&folder, "-D MASK=0x7f", 1)["verdict"], "differed");
}

#[test]
fn a_hint_for_no_class_draws_a_warning() {
    let folder = sources();
    folder.write("hints.toml", "[[hint]]\nname = ['Neg*', 'Ngeate']\nlargest = 3");
    let command = "twin kernel.cpp kernel.S --hints hints.toml";
    assert_mentions(folder.ipujit(command, 0).stderr, &["warning", "`Ngeate`"]);
    assert_eq!(folder.json(command, 0)["unmatched_hints"], json!(["Ngeate"]));
}

#[test]
fn a_later_hint_overrides_a_skip() {
    let (folder, first) = (sources(), "skip = 'first'\n[[hint]]\nname = 'Negate'");
    assert_eq!(hinted(&folder, &format!("{first}\nskip = 'second'"), "", 1)["reason"], "skipped: second");
    assert_eq!(hinted(&folder, &format!("{first}\nskip = false"), "", 0)["verdict"], "agreed");
}
