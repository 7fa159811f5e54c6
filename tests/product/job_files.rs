//! Job files that work.

use ipujit::{DType, Job, Tensor};

use crate::support::{Folder, SCALE, SCALE_JOB, assert_mentions, failure, parse, run};
use crate::tensors::npy;

#[test]
fn jobs_give_one_result_however_they_were_saved() {
    let forms = [
        format!("\u{feff}{SCALE_JOB}").into_bytes(),
        SCALE_JOB.replace('\n', "\r\n").into_bytes(),
        SCALE_JOB.trim_end().replace(" = ", "\t=\t").into_bytes(),
        format!("\u{feff}{SCALE_JOB}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [b"# caf\xe9\n", SCALE_JOB.as_bytes()].concat(),
        format!("version = 1\n{}", SCALE_JOB.replace('"', "'")).into_bytes(),
    ];
    for form in forms {
        let folder = Folder::with_job("");
        folder.write("job.toml", form);
        let machine = run(&Job::from_file(folder.path("job.toml")).unwrap());
        assert_eq!(machine.read("y").unwrap(), Tensor::from_slice(&[0.5f32, 1.0, 1.5]));
    }
}

#[test]
fn a_tensor_takes_its_type_and_shape_from_whatever_gives_them() {
    let folder = Folder::with_job(
        r#"
        sources = ["toolbox.S"]
        vertex = []
        [tensors]
        nested = { dtype = "i16", values = [[1, -2, 0x10], [4, 5_000, 6.0]] }
        scalar = { dtype = "bool", values = true }
        filled = { dtype = "f16", shape = [2, 1], fill = -inf }
        reshaped = { file = "data/wide.npy", dtype = "u8", shape = [1, 2] }
        like_its_result = { expect = "data/zeros.npy" }
        "#,
    );
    folder.write("data/wide.npy", npy("'<i8'", false, "(2,)", bytemuck::cast_slice(&[3i64, 255])));
    folder.write("data/zeros.npy", Tensor::from_bytes(DType::U16, &[1, 1], vec![0; 2]).unwrap().to_npy());
    let machine = run(&Job::from_file(folder.path("job.toml")).unwrap());
    let shown: Vec<_> = machine.tensors().map(|name| format!("{name} {}", machine.read(name).unwrap())).collect();
    let expected = [
        "nested i16[2, 3] [1, -2, 16, 4, 5000, 6]",
        "scalar bool[] [1]",
        "filled f16[2, 1] [-inf, -inf]",
        "reshaped u8[1, 2] [3, 255]",
        "like_its_result u16[1, 1] [0]",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn tolerances_come_from_the_job() {
    let near = SCALE_JOB.replace("1.5]", "1.6]\nTOLERANCE");
    for tolerance in ["{ abs = 0.11 }", "{ rel = 0.07 }", "{ ulps = 900_000 }"] {
        run(&parse(&near.replace("TOLERANCE", &format!("tolerance = {tolerance}"))).unwrap());
    }
    let strict = parse(&near.replace("TOLERANCE", "tolerance = { abs = 0.05, rel = 0.01, ulps = 9 }")).unwrap();
    assert_mentions(failure(&strict), &["y[2] is 1.5, not 1.6", "job.toml:7"]);
}

#[test]
fn the_library_supplies_the_entry() {
    let folder = Folder::with_job(&SCALE_JOB.replace(r#"sources = ["scale.S"]"#, r#"library = ["lib"]"#));
    folder.write("lib/deep/down/scale.S", SCALE);
    assert_eq!(run(&Job::from_file(folder.path("job.toml")).unwrap()).read("y").unwrap().len(), 3);
}

#[test]
fn the_command_line_overrides_the_jobs_settings() {
    let source = "#include \"value.h\"\n.globl kernel\nkernel:\n  ld32 $m0, $mvertex_base, 0\n  setzi $m1, A + B + C + __IPU_ARCH_VERSION__\n  st32 $m1, $m0, 0\n  exitz $mzero\n";
    for defines in [r#"["A=100", "B=2000"]"#, r#"{ A = 100, B = "2000" }"#] {
        let folder = Folder::with_job(&format!(
            r#"
            sources = ["kernel.S"]
            include = ["own"]
            defines = {defines}
            arch = "ipu21"
            tensors.y = {{ dtype = "u32", shape = [] }}
            vertex = [{{ entry = "kernel", kind = "worker", state = [{{ ptr = "y" }}] }}]
            "#
        ));
        folder
            .write("kernel.S", source)
            .write("own/value.h", "#define C 30000\n")
            .write("other/value.h", "#define C 50000\n");
        assert_mentions(folder.ipujit("run job.toml --print y", 0).stdout, &["[32121]"]);
        assert_mentions(folder.ipujit("run job.toml --print y -DA=700 -I other --arch ipu2", 0).stdout, &["[52702]"]);
    }
}

#[test]
fn modes_and_tiles_come_from_the_job() {
    let job = SCALE_JOB.replace("3]", "3e38]\nsharded = true").replace("f32 = 0.5", "f32 = 2");
    let job = parse(&format!("tiles = 3\nfloat_modes = [\"trap-overflow\"]\nseed = 1\n{job}")).unwrap();
    assert_mentions(failure(&job), &["floating-point", "of tile 2"]);
}
