//! A host that has changed its floating-point mode gets the same results, and keeps its mode.

#![allow(unsafe_code, reason = "only assembly reaches the host's control register")]

use std::arch::asm;

use ipujit::{Buffer, DType, Engine, ErrorKind, Field, Job, Program, Tensor, Vertex};

const STANDARD: u32 = 0x1f80;
const FLAGS: u32 = 0x3f;
const MODES: [(&str, u32); 5] = [
    ("rounding down", STANDARD | 0x2000),
    ("rounding up", STANDARD | 0x4000),
    ("rounding to zero", STANDARD | 0x6000),
    ("flushing subnormals", STANDARD | 0x8040),
    ("trapping", STANDARD & !0x0680),
];

/// Sets `MXCSR`, and gives the mode that it had.
fn swap_mode(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: it touches two words of ours and sets no reserved bit. The tests themselves handle floats only as bits.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode, options(nostack)) };
    old & !FLAGS
}

#[track_caller]
fn in_every_mode<T: PartialEq + std::fmt::Debug>(expected: T, body: impl Fn() -> T) {
    for (name, mode) in MODES {
        swap_mode(mode);
        let result = body();
        assert_eq!(swap_mode(STANDARD), mode, "{name}");
        assert_eq!(result, expected, "{name}");
    }
}

fn words(tensor: &Tensor) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(tensor.as_bytes())
}

fn singles(bits: &[u32]) -> Tensor {
    Tensor::from_bytes(DType::F32, &[bits.len()], bytemuck::cast_slice(bits).to_vec()).unwrap()
}

fn job_storing(body: &str, count: usize) -> Job {
    let program = Program::from_text(format!(".globl f\nf: ld32 $m0, $mvertex_base, 0\n{body}")).unwrap();
    Job::new(&program).tensor("y", Buffer::blank(DType::U32, &[count])).vertex(Vertex::worker("f", [Field::ptr("y")]))
}

#[test]
fn kernels_round_to_nearest_on_every_engine_and_thread() {
    const ONE: u32 = 0x3f80_0000;
    // An instruction, its operands and its result. Each pair of rows lies a quarter and three quarters of a step above 1.
    const CASES: [(&str, u32, u32, u32); 9] = [
        ("f32add $a2, $a0, $a1", ONE, 0x3300_0000, ONE),
        ("f32add $a2, $a0, $a1", ONE, 0x33c0_0000, ONE + 1),
        ("f16v2add $a2, $a0, $a1", 0x3c00_3c00, 0x1200_0c00, 0x3c01_3c00),
        ("f32v2tof16 $a2, $a0:1", ONE + 0x800, ONE + 0x1800, 0x3c01_3c00),
        ("f32fromui32 $a2, $a0", (1 << 25) + 1, 0, 0x4c00_0000),
        ("f32fromui32 $a2, $a0", (1 << 25) + 3, 0, 0x4c00_0001),
        ("f32div $a2, $a0, $a1", ONE, 0, 0x7f80_0000),
        ("f32sqrt $a2, $a0", 0x4000_0000, 0, 0x3fb5_04f3),
        ("f16v2exp $a2, $a0", 0x3c00_3c00, 0, 0x4170_4170),
    ];
    let compute =
        |(op, x, y, _)| format!("ldconst $a0, {x}\n ldconst $a1, {y}\n {op}\n st32step $a2, $mzero, $m0+=, 1\n");
    let body = CASES.map(compute).concat() + "exitz $mzero";
    for engine in [Engine::Interp, Engine::Jit] {
        for tiles in [1, 3] {
            in_every_mode(CASES.map(|case| case.3).to_vec(), || {
                let machine = job_storing(&body, CASES.len()).engine(engine).tiles(tiles).threads(2).run().unwrap();
                words(&machine.read_tile(tiles - 1, "y").unwrap())
            });
        }
    }
}

#[test]
fn literals_assemble_to_the_nearest_value() {
    let copy = "ld32step $m2, $mzero, $m1+=, 1\n st32step $m2, $mzero, $m0+=, 1\n".repeat(3);
    let body = format!("setzi $m1, table\n{copy} exitz $mzero\n.data\n.align 4\ntable: .float 0.1, 0.7, 1e-40");
    in_every_mode(vec![0x3dcc_cccd, 0x3f33_3333, 0x0001_16c2], || {
        words(&job_storing(&body, 3).run().unwrap().read("y").unwrap())
    });
}

#[test]
fn job_files_hold_the_nearest_values() {
    let text = "sources = ['f.S']\ntensors.x = { dtype = 'f32', values = [0.1, 0.7, 1e-40] }
        vertex = [{ entry = 'f', kind = 'worker', state = [] }]";
    let files: [(&str, &[u8]); 2] = [("job.toml", text.as_bytes()), ("f.S", b".globl f\nf: exitz $mzero")];
    in_every_mode(vec![0x3dcc_cccd, 0x3f33_3333, 0x0001_16c2], || {
        words(&Job::from_memory("job.toml", &files).unwrap().run().unwrap().read("x").unwrap())
    });
}

#[test]
fn tensors_convert_to_the_nearest_value() {
    let integers = Tensor::from_slice(&[(1 << 25) + 1, (1 << 25) + 3]);
    in_every_mode(vec![0x4c00_0000, 0x4c00_0001], || words(&integers.clone().convert(DType::F32).unwrap()));
}

#[test]
fn a_subnormal_is_neither_checked_nor_printed_as_zero() {
    let job = job_storing("exitz $mzero", 1).tensor("x", Buffer::new(singles(&[0])).expect(singles(&[1])));
    in_every_mode(Some(ErrorKind::Mismatch), || job.run().err().map(|error| error.kind()));
    in_every_mode("f32[1] [1e-45]".to_owned(), || singles(&[1]).to_string());
}
