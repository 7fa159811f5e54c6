//! The verifier refuses a program in which any one invariant is broken.

use ipujit_ir::{
    ARegs, Access, Address, AuxOp, Data, Format, MPair, MReg, MainOp, OriginId, Program, Shape, Transfer, verify,
};

use crate::worker;

fn main_op(program: &mut Program) -> &mut MainOp {
    &mut program.bundles[0].main.as_mut().unwrap().op
}

fn load(program: &mut Program) -> &mut Access {
    let MainOp::Memory(accesses) = main_op(program) else { panic!("the first bundle loads") };
    &mut accesses[0]
}

fn result(program: &mut Program) -> &mut ARegs {
    let AuxOp::Float { dst, .. } = &mut program.bundles[0].aux.as_mut().unwrap().op else { panic!("it adds") };
    dst
}

fn packed(low: u8, slot: u8) -> Address {
    Address::Packed { pair: MPair(MReg(low)), slot, stride: ipujit_ir::Stride::Unit }
}

#[test]
fn each_broken_rule_is_named() {
    type Damage = fn(&mut Program);
    let cases: [(Damage, &str); 17] = [
        (|p| p.bundles[1].main = None, "a bundle has an operation"),
        (|p| p.bundles[1].main.as_mut().unwrap().address += 2, "an instruction is aligned"),
        (|p| p.bundles[0].aux.as_mut().unwrap().address += 4, "the lanes are adjacent"),
        (|p| p.bundles.swap(1, 2), "a bundle that falls through has a neighbour"),
        (|p| p.bundles.push(p.bundles[1].clone()), "bundles are in address order"),
        (|p| p.end = p.bundles[1].address(), "code ends within the program"),
        (
            |p| p.data.push(Data { section: ".data".into(), address: p.end, bytes: vec![0] }),
            "data ends within the program",
        ),
        (|p| p.sources.origins.clear(), "an instruction has an origin"),
        (|p| p.sources.files.clear(), "an origin names a file"),
        (|p| p.sources.origins[0].invoked_from = Some(OriginId(0)), "an origin comes after its invocation"),
        (|p| *result(p) = ARegs::new(0, 2), "the lanes write different registers"),
        (|p| *result(p) = ARegs::new(5, 2), "a register group is aligned"),
        (|p| *result(p) = ARegs::new(4, 4), "a register group is as wide as what it holds"),
        (|p| load(p).transfer = Transfer::StoreAux(ARegs::ZEROS), "a memory operation has at most one store"),
        (|p| load(p).width = 6, "the width exists"),
        (|p| load(p).address = packed(0, 3), "the slot and stride field exist"),
        (|p| *main_op(p) = MainOp::LoadWeights { first: 63, count: 2 }, "the weights exist"),
    ];
    let sound = worker("{ ldst64pace $a0:1, $a2:3, $m0:1+=, $mzero, 0 ; f32v2add $a4:5, $a0:1, $a2:3 }");
    assert_eq!(verify(&sound), Ok(()));
    for (damage, rule) in cases {
        let mut program = sound.clone();
        damage(&mut program);
        assert_eq!(verify(&program).map_err(|violation| violation.rule), Err(rule));
    }
}

#[test]
fn a_shape_that_no_engine_implements_is_refused() {
    let shape = |format, lanes| Shape { format, lanes };
    let (one, four) = (ARegs::new(0, 1), ARegs::new(0, 4));
    for op in [
        AuxOp::Convert { from: shape(Format::I32, 1), to: Format::U32, dst: one, x: one },
        AuxOp::Convert { from: shape(Format::F16, 4), to: Format::F32, dst: four, x: ARegs::new(0, 2) },
        AuxOp::RandomMask { shape: shape(Format::F32, 4), dst: four, x: four, keep: one },
    ] {
        let mut program = worker("fnop");
        program.bundles[0].aux.as_mut().unwrap().op = op;
        assert_eq!(verify(&program).unwrap_err().rule, "the operation exists for its format and lanes");
    }
}
