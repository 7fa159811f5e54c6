//! Laying out the state of a vertex from its class.

use ipujit::{Buffer, DType, ErrorKind, Job, Machine, Tensor, Vertex};

use crate::support::{assert_mentions, run};
use crate::{assembler, job, program};

const LAYOUTS: &str = "
template <VectorLayout L> struct Third : Vertex {
  unsigned char before;
  Input<Vector<int, L, 16>> x;
  unsigned char after;
  Output<int> y;
  void compute() { *y = x[2] * before + after; }
};
template struct Third<VectorLayout::SPAN>;
template struct Third<VectorLayout::SHORT_SPAN>;
template struct Third<VectorLayout::ONE_PTR>;
template struct Third<VectorLayout::SCALED_PTR32>;
template struct Third<VectorLayout::SCALED_PTR64>;
template struct Third<VectorLayout::SCALED_PTR128>;
template struct Third<VectorLayout::COMPACT_PTR>;";

#[test]
fn every_vector_layout_has_its_size_and_leads_to_the_tensor() {
    let program = program(LAYOUTS);
    let offsets = [
        ("SPAN", [4, 12]),
        ("SHORT_SPAN", [4, 8]),
        ("ONE_PTR", [4, 8]),
        ("SCALED_PTR32", [2, 4]),
        ("SCALED_PTR64", [2, 4]),
        ("SCALED_PTR128", [2, 4]),
        ("COMPACT_PTR", [4, 8]),
    ];
    for (layout, offsets) in offsets {
        let name = format!("Third<poplar::VectorLayout::{layout}>");
        let class = program.vertices().into_iter().find(|class| class.name == name).unwrap();
        assert_eq!([class.fields[1].offset, class.fields[2].offset], offsets, "{layout}");
        let vertex = Vertex::named(name).field("before", 10).field("x", "x").field("after", 3).field("y", "y");
        let job = Job::new(&program).tensor("x", Tensor::from_slice(&[5, 6, 7])).vertex(vertex);
        let machine = run(&job.tensor("y", Buffer::blank(DType::I32, &[])).placement(3));
        assert_eq!(machine.read("y").unwrap().to_vec::<i32>().unwrap(), [73], "{layout}");
    }
}

const ROWS: &str = "
template <class Rows> struct Sums : MultiVertex {
  Rows rows;
  Vector<short> weights;
  int biases[2];
  Output<Vector<int>> sums;
  void compute(unsigned worker) {
    for (unsigned row = worker; row < rows.size() && row < sums->size(); row += numWorkers()) {
      sums[row] = biases[row % 2];
      for (int value : rows[row]) sums[row] += value * weights[row];
    }
  }
};
using Nested = Vector<Input<Vector<int>>>;
using Old = Input<VectorList<int, VectorListLayout::DELTAN>>;
using New = Input<VectorList<int, VectorListLayout::DELTANELEMENTS>>;
template struct Sums<Nested>;
template struct Sums<Old>;
template struct Sums<New>;";

#[test]
fn rows_come_from_slices_or_from_a_tensor_on_every_tile() {
    for kind in ["Nested", "Old", "New"] {
        for (rows, sums) in [
            ("'m'", [103, 193, 122, 115, 181, 146]),
            ("['m[2, 1:]', 'm[:2]', 'm[0, :0]']", [106, 190, 100, 112, 166, 100]),
        ] {
            let toml = format!(
                "
                tiles = 2
                tensors.m = {{ dtype = 'i32', values = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], shape = [6, 2], sharded = true }}
                tensors.y = {{ dtype = 'i32', expect = {sums:?}, sharded = true }}
                [[vertex]]
                name = 'Sums<{kind}>'
                fields = {{ rows = {rows}, weights = [1, -1, 2], biases = [100, 200], sums = 'y' }}"
            );
            run(&job(ROWS, &toml).unwrap());
        }
    }
}

#[test]
fn template_arguments_may_be_spelt_in_any_way() {
    let program = program(
        "namespace demo { template <class T, int N, bool B = true> struct Put : Vertex {
           Output<T> y; void compute() { *y = N; }
         }; template struct Put<unsigned, 4>; template struct Put<unsigned, 5>; }",
    );
    let job = |name| {
        Job::new(&program)
            .tensor("y", Buffer::expecting(Tensor::from_slice(&[4u32])))
            .vertex(Vertex::named(name).field("y", "y"))
    };
    for name in ["demo::Put<unsigned int, 4, true>", "::demo::Put<unsigned,2+2>", "demo::Put< uint32_t, 0x4 >"] {
        run(&job(name));
    }
    let error = job("demo::Put<unsigned, 6>").run().unwrap_err();
    assert_mentions(error, &["unknown vertex", "demo::Put<unsigned int,5,true>"]);
}

const PICKY: &str = "
struct Picky : Vertex {
  Input<Vector<float, VectorLayout::SPAN, 8>> x;
  Input<float> one;
  unsigned char small;
  void compute() {}
};";

#[test]
fn a_wrong_field_is_an_error_at_its_line() {
    let cases = [
        ("x = 'f'\none = 'f[0]'\nsmall = 256", 9, "256"),
        ("x = 'f'\none = 'f[0]'\nsmall = 1.5", 9, "1.5"),
        ("x = 'f'\none = 'f[0]'\nsmall = 'f'", 9, "expected a number"),
        ("x = 'f'\none = 'f[0]'\nsmal = 1", 9, "did you mean `small`"),
        ("x = 'f'\none = 'f[0]'", 5, "`small` is missing"),
        ("x = 'f'\none = 'f'\nsmall = 1", 8, "takes one element"),
        ("x = 'f'\none = 'f[2, 0]'\nsmall = 1", 8, "out of range"),
        ("x = 'h'\none = 'f[0, 0]'\nsmall = 1", 7, "`h` is f16"),
        ("x = 'g'\none = 'f[0, 0]'\nsmall = 1", 7, "unknown tensor"),
        ("x = 'f[0, 1:]'\none = 'f[0, 0]'\nsmall = 1", 7, "aligned to 8"),
        ("x = 'f[:, 0]'\none = 'f[0, 0]'\nsmall = 1", 7, "not contiguous"),
        ("x = 'f[1'\none = 'f[0, 0]'\nsmall = 1", 7, "`]`"),
        ("x = 3\none = 'f[0, 0]'\nsmall = 1", 7, "found a number"),
    ];
    for (fields, line, part) in cases {
        let fields = fields.replace("f[0]", "f[0, 0]");
        let toml = format!(
            "
            tensors.f = {{ dtype = 'f32', values = [[1, 2], [3, 4]] }}
            tensors.h = {{ dtype = 'f16', values = [1] }}
            [[vertex]]
            name = 'Picky'
            [vertex.fields]\n{fields}"
        );
        let error = job(PICKY, &toml).and_then(Machine::new).unwrap_err();
        assert_eq!((error.kind(), error.location()), (ErrorKind::Input, Some(("job.toml", line))), "{error}");
        assert_mentions(error, &[part]);
    }
}

#[test]
fn tensors_are_placed_as_the_class_demands() {
    let program = program(
        r#"struct [[poplar::constraint("elem(*a) != elem(*b)")]] Where : Vertex {
             Input<Vector<float, VectorLayout::ONE_PTR, 64>> a;
             Input<Vector<float>> b;
             Input<Vector<float, VectorLayout::SPAN, 4, true>> c;
             Output<Vector<unsigned>> y;
             void compute() { y[0] = unsigned(&a[0]); y[1] = unsigned(&b[0]); y[2] = unsigned(&c[0]); }
           };"#,
    );
    let vertex = ["a", "b", "c", "y"].into_iter().fold(Vertex::named("Where"), |vertex, name| vertex.field(name, name));
    let job = Job::new(&program).tensor("y", Buffer::blank(DType::U32, &[3])).vertex(vertex);
    let job = ["a", "b", "c"].into_iter().fold(job, |job, name| job.tensor(name, Tensor::from_slice(&[1f32])));
    for placement in 1..20 {
        let addresses = job.clone().placement(placement).run().unwrap().read("y").unwrap().to_vec::<u32>().unwrap();
        let [a, b, c] = addresses[..] else { panic!() };
        assert!(a % 64 == 0 && a / 0x4000 != b / 0x4000 && c >= 0x80000, "{addresses:x?}");
    }
}

#[test]
fn an_external_class_runs_its_assembly() {
    let cpp = "struct Mark : Vertex { static const bool isExternalCodelet = true; short pad; Output<int> y; void compute() { *y = 1; } };";
    let assembly = ".globl __runCodelet_Mark\n__runCodelet_Mark: ld32 $m0, $mvertex_base, 1\nsetzi $m1, 2\nst32 $m1, $m0, 0\nexitz $mzero\n";
    let job = |assembler: ipujit::Assembler| {
        let job = Job::new(&assembler.assemble().unwrap()).tensor("y", Buffer::expecting(Tensor::from_slice(&[2])));
        job.vertex(Vertex::named("Mark").field("pad", 0).field("y", "y"))
    };
    let machine = run(&job(assembler(cpp).text("kernel.S", assembly)));
    assert!(machine.steps() == 4 && machine.uncounted().is_empty());
    assert_mentions(job(assembler(cpp)).run().unwrap_err(), &["__runCodelet_Mark", "isExternalCodelet"]);
}

#[test]
fn globals_are_constructed_once_and_keep_their_values() {
    let program = program(
        "int seed() { volatile int value = 40; return value; }
         int counter = seed();
         struct Count : SupervisorVertex { Output<int> y; bool compute() { *y = ++counter; return true; } };",
    );
    let count = Vertex::named("Count").field("y", "y");
    let mut machine = run(&Job::new(&program).tensor("y", Buffer::blank(DType::I32, &[])).vertex(count.clone()));
    machine.launch(&count).unwrap();
    assert_eq!(machine.read("y").unwrap().to_vec::<i32>().unwrap(), [42]);
    assert_eq!((machine.cycles(), machine.uncounted()), (0, vec!["Count".to_owned()]));
}

#[test]
fn a_field_that_takes_no_value_says_why() {
    let program = program("struct Odd : Vertex { unsigned bits : 4; int *raw; void compute() {} };");
    for name in ["bits", "raw"] {
        let error = Job::new(&program).vertex(Vertex::named("Odd").field(name, 1)).run().unwrap_err();
        assert_mentions(error, &[&format!("`{name}` cannot be given a value"), "start as zeros"]);
    }
}

#[test]
fn assigning_one_edge_to_another_is_refused() {
    let source = |body: &str| format!("struct Copy : Vertex {{ InOut<int> a, b; void compute() {{ {body}; }} }};");
    let error = assembler(&source("a = b")).assemble().and_then(|program| program.check()).unwrap_err();
    assert_mentions(error, &["deleted"]);
    let job = Job::new(&program(&source("auto alias = a; alias = *b"))).tensor("x", Tensor::from_slice(&[1, 2]));
    let machine = run(&job.vertex(Vertex::named("Copy").field("a", "x[0]").field("b", "x[1]")));
    assert_eq!(machine.read("x").unwrap().to_vec::<i32>().unwrap(), [2, 2]);
}

#[test]
fn two_sources_share_a_vertex_only_through_a_header() {
    let class = "struct Same : poplar::Vertex { void compute() {} };";
    let both = |text: &str| assembler(text).text("other.cpp", format!("{}{text}", crate::PRELUDE)).assemble();
    assert_mentions(both(class).unwrap_err(), &["`Same` is defined twice", "kernel.cpp", "other.cpp"]);
    assert_eq!(both(&format!("\n#line 1 \"shared.h\"\n{class}")).unwrap().vertices().len(), 1);
}
