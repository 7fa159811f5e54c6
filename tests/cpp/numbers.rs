//! Halves, quarters, builtins and inline assembly.

use ipujit::{Buffer, DType, Element, FloatMode, Job, Tensor, Vertex, f16};

use crate::program;
use crate::support::run;

/// A job that gives `x` to `body`, which fills `y`. `types` are theirs in C++.
fn mapping<T: Element>(types: [&str; 2], body: &str, x: &[T], dtype: DType) -> Job {
    let [from, to] = types;
    let program = program(&format!(
        "\n#include <ipu_vector_math>\nstruct Map : MultiVertex {{
           Input<Vector<{from}, VectorLayout::SPAN, 8>> x;
           Output<Vector<{to}, VectorLayout::SPAN, 8>> y;
           void compute(unsigned worker) {{ for (unsigned i = worker; i < x.size(); i += 6) {{ {body} }} }}
         }};"
    ));
    let job = Job::new(&program).tensor("x", Tensor::from_slice(x)).tensor("y", Buffer::blank(dtype, &[x.len()]));
    job.vertex(Vertex::named("Map").field("x", "x").field("y", "y"))
}

fn result<T: Element>(job: &Job) -> Vec<T> {
    run(job).read("y").unwrap().to_vec().unwrap()
}

fn finite_halves() -> Vec<f16> {
    (0..=u16::MAX).map(f16::from_bits).filter(|half| half.is_finite()).collect()
}

fn saturate(value: f32) -> f16 {
    f16::from_f32(value.clamp(-65504.0, 65504.0))
}

#[test]
fn every_half_widens_exactly() {
    let x = finite_halves();
    let y: Vec<f32> = result(&mapping(["half", "float"], "y[i] = x[i];", &x, DType::F32));
    assert!(x.iter().zip(y).all(|(x, y)| x.to_f32().to_bits() == y.to_bits()));
}

#[test]
fn each_operation_on_halves_rounds_and_saturates() {
    let x = finite_halves();
    let y: Vec<f16> = result(&mapping(["half", "half"], "y[i] = x[i] * half(3.1f) - x[i];", &x, DType::F16));
    for (x, y) in x.into_iter().zip(y) {
        let product = saturate(x.to_f32() * f16::from_f32(3.1).to_f32());
        assert_eq!(y.to_bits(), saturate(product.to_f32() - x.to_f32()).to_bits(), "{x}");
    }
}

#[test]
fn narrowing_follows_the_floating_point_mode() {
    let job = |x: &[f32]| mapping(["float", "half"], "y[i] = x[i];", x, DType::F16);
    let y: Vec<f16> =
        job(&[1e6, 2.0]).float_mode(FloatMode::NanOnOverflow).run().unwrap().read("y").unwrap().to_vec().unwrap();
    assert!(y[0].is_nan() && y[1].to_f32() == 2.0);
    // A quarter of the way from 2048 to 2050.
    let y: Vec<f16> = result(&job(&[2048.5; 4000]).float_mode(FloatMode::StochasticRounding));
    let count = |value| y.iter().filter(|half| half.to_f32() == value).count();
    assert!(count(2048.0) + count(2050.0) == 4000 && (850..1150).contains(&count(2050.0)), "{}", count(2050.0));
}

#[test]
fn quarters_take_their_format_and_scale_from_metadata() {
    let body = "unsigned char packed = 0x81; y[i] = toFloat(toQuarter(x[i], unpackMetadata(&packed)), unpackMetadata(&packed));";
    // Three bits of fraction, and ties go to even.
    assert_eq!(
        result::<f32>(&mapping(["float"; 2], body, &[1f32, 17.0, 19.0, -480.0], DType::F32)),
        [1.0, 16.0, 20.0, -480.0]
    );
}

#[test]
fn builtins_and_the_mathematical_library_give_their_values() {
    let body = "float2 pair = __builtin_ipu_max(float2{x[i], -x[i]}, float2{0, 0});
                y[i] = ipu::sqrt(pair)[0] + std::pow(pair[1], 3.f) + 100 * __builtin_ipu_get_worker_id();";
    assert_eq!(result::<f32>(&mapping(["float"; 2], body, &[9f32, -2.0, 16.0], DType::F32)), [3.0, 108.0, 204.0]);
}

#[test]
fn inline_assembly_can_loop_over_memory_and_name_registers() {
    let body = r#"unsigned sum = 0, count = i + 1; const unsigned *from = &x[0];
        asm volatile("bri 2f\n 1: ld32step $m0, $mzero, %[from]+=, 1\n add %[sum], %[sum], $m0\n 2: brnzdec %[count], 1b\n shl %[sum], %[sum], %[shift]"
                     : [sum] "+r"(sum), [from] "+r"(from), [count] "+r"(count) : [shift] "i"(1) : "$m0", "memory");
        y[i] = sum;"#;
    let x: Vec<u32> = (1..=8).collect();
    let sums: Vec<u32> = x.iter().map(|n| n * (n + 1)).collect();
    assert_eq!(result::<u32>(&mapping(["unsigned"; 2], body, &x, DType::U32)), sums);
}

#[test]
fn accumulators_last_from_one_builtin_to_the_next() {
    let body = "__builtin_ipu_uput(1 << CSR_W_FP_CLR__ZAACC__SHIFT, CSR_W_FP_CLR__INDEX & 0xff);
                for (int k = 0; k != 3; ++k) __builtin_ipu_mac(float2{x[i], 0}, float2{2, 0});
                y[i] = __builtin_ipu_gina(float2{0, 0}, 0)[0];";
    let body = format!("\n#include <arch/gc_tile_defines.h>\n{body}");
    assert_eq!(result::<f32>(&mapping(["float"; 2], &body, &[1f32, 2.5], DType::F32)), [6.0, 15.0]);
}

#[test]
fn every_nan_that_is_computed_is_the_same_and_one_that_is_copied_keeps_its_bits() {
    const QUIET: u32 = 0x7fc0_0000;
    let bits = [0xffc1_2345, 0x7f80_0001, f32::INFINITY.to_bits()].repeat(23);
    let x = Vec::from_iter(bits.iter().copied().map(f32::from_bits));
    let cases = [
        ("y[i] = x[i]", bits.clone()),
        ("y[i] = x[i] - x[i]", vec![QUIET; x.len()]),
        ("y[i] = (x[i] - x[i]) * 3 + x[i]", vec![QUIET; x.len()]),
        ("y[i] = __builtin_copysignf(1, x[i] * 0)", vec![1f32.to_bits(); x.len()]),
        ("y[i] = double(x[i]) / (x[i] + 0.1)", vec![QUIET; x.len()]),
        ("y[i] = __builtin_sinf(x[i])", vec![QUIET; x.len()]),
    ];
    for (statement, expected) in cases {
        // The first worker's loop is one that the compiler vectorises.
        for body in
            [format!("{statement};"), format!("if (!i) for (unsigned i = 0, n = x.size(); i != n; ++i) {statement};")]
        {
            let y: Vec<f32> = result(&mapping(["float", "float"], &body, &x, DType::F32));
            assert_eq!(Vec::from_iter(y.iter().map(|value| value.to_bits())), expected, "{body}");
        }
    }
}
