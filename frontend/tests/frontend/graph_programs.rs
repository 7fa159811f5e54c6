//! Reading `.gp` files.

use ipujit_frontend::{Diagnostic, Options};
use ipujit_ir::class::{Base, Direction, Edge, Encoding, Holds, Reference, Scalar};
use ipujit_ir::{Arch, Program};

use crate::objects::{assert_same, bytes, elf};
use crate::{assert_says, build, program};

const CODE: &str = ".globl __runCodelet_Scale\n__runCodelet_Scale: ld32 $m0, $mvertex_base, 1\n exitz $mzero";

fn file_of(targets: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    crate::graph_writer::write(false, targets)
}

pub(crate) fn plain() -> Vec<u8> {
    file_of(vec![("cpu", b"\x7fELF\x02".to_vec()), ("ipu2", elf(CODE)), ("ipu21", elf("nop"))])
}

pub(crate) fn packed() -> Vec<u8> {
    let message = capnp::serialize::read_message(&plain()[..], Default::default()).unwrap();
    let (mut copy, mut packed) = (capnp::message::Builder::new_default(), Vec::new());
    copy.set_root(message.get_root::<capnp::any_pointer::Reader>().unwrap()).unwrap();
    capnp::serialize_packed::write_message(&mut packed, &copy).unwrap();
    packed
}

fn read(file: Vec<u8>, arch: Arch) -> Result<Program, Diagnostic> {
    build(&[bytes("codelets.gp", file)], &Options::for_arch(arch), &[]).map(|(program, _)| program)
}

#[test]
fn the_architecture_selects_the_code() {
    for file in [plain(), packed()] {
        assert_same(&read(file.clone(), Arch::Ipu2).unwrap(), &program(CODE));
        assert_same(&read(file, Arch::Ipu21).unwrap(), &program("nop"));
    }
}

#[test]
fn vertices_keep_their_names_fields_and_offsets() {
    let [class] = &read(packed(), Arch::Ipu2).unwrap().classes[..] else { panic!("there is one vertex") };
    assert_eq!(
        (&*class.name, &*class.entry, class.base, class.bytes),
        ("Scale", "__runCodelet_Scale", Base::Worker, 12)
    );
    let places: Vec<_> = class.members.iter().map(|member| (&*member.name, member.offset)).collect();
    assert_eq!(places, [("x", 0), ("n", 4), ("odd", 8)]);
    let reference = Reference { encoding: Encoding::OnePtr, align: 8, interleaved: false };
    let edge = Edge { direction: Direction::Input, element: Scalar::Float(4), reference };
    assert_eq!(class.members[0].holds, Holds::Edge(edge));
    assert_eq!(class.members[1].holds, Holds::Value(Scalar::Unsigned(4)));
    assert!(matches!(class.members[2].holds, Holds::Opaque(..)));
}

#[test]
fn a_vertex_whose_code_belies_its_kind_is_left_out_with_a_warning() {
    let multi = elf(".globl __runCodelet_Scale\n__runCodelet_Scale: get $m0, $WSR\n exitz $mzero");
    let sources = [bytes("codelets.gp", file_of(vec![("ipu2", multi)]))];
    let (program, warnings) = build(&sources, &Options::default(), &[]).unwrap();
    assert!(program.classes.is_empty());
    let [warning] = &warnings[..] else { panic!("there is one warning") };
    assert_says(warning, "not as ipujit expects: Scale");
}

#[test]
fn a_file_that_lost_its_extension_is_told_so() {
    let error = build(&[bytes("codelets", packed())], &Options::default(), &[]).unwrap_err();
    assert_says(&error, "must end in `.gp`");
}

#[test]
fn a_file_for_other_targets_names_them() {
    for (targets, expected) in [
        (&["cpu"][..], "only for the host (cpu)"),
        (&["cpu", "ipu1"], "and Mk1 (ipu1)"),
        (&["ipu21"], "select the architecture `ipu21`"),
        (&[], "no code for any target"),
    ] {
        let file = file_of(targets.iter().map(|&name| (name, elf(CODE))).collect());
        assert_says(&read(file, Arch::Ipu2).unwrap_err(), expected);
    }
}
