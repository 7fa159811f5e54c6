//! Cases for the plain loads and stores, in each way of addressing.

use ipujit_testkit::guest::DATA;

use crate::case::Case;

/// Every case reaches this byte of the test's memory, which holds 0x90, 0x91 and so on.
const AT: u32 = 0x90;

/// The mnemonic, its data register, the bytes moved, the state before and the state after.
const TRANSFERS: [(&str, &str, u32, &str, &str); 13] = [
    ("ldz8", "$mD", 1, "", "D=0x90"),
    ("lds8", "$mD", 1, "", "D=0xffffff90"),
    ("ldb8", "$aD", 1, "", "D=0x90909090"),
    ("ldz16", "$mD", 2, "", "D=0x9190"),
    ("lds16", "$mD", 2, "", "D=0xffff9190"),
    ("ldb16", "$aD", 2, "", "D=0x91909190"),
    ("ld32", "$mD", 4, "", "D=0x93929190"),
    ("ld32", "$aD", 4, "", "D=0x93929190"),
    ("ld64", "$apD", 8, "", "D=u32(0x93929190,0x97969594)"),
    ("ld128", "$aqD", 16, "", "D=u32(0x93929190,0x97969594,0x9b9a9998,0x9f9e9d9c)"),
    ("st32", "$mX", 4, "X=0x04030201", "mem144=u8(1,2,3,4)"),
    ("st32", "$aX", 4, "X=0x04030201", "mem144=u8(1,2,3,4)"),
    ("st64", "$apX", 8, "X=u32(0x04030201,0x08070605)", "mem144=u8(1,2,3,4,5,6,7,8)"),
];

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (mnemonic, data, width, before, after) in TRANSFERS {
        let mut case = |suffix: &str, address: &str, inputs: String, outputs: String| {
            cases.push(Case::new(&format!(
                "{mnemonic}{suffix} {data}, {address} | {before} {inputs} | {after} {outputs}"
            )));
        };
        // Only the whole sum is aligned, and a register may be negative.
        let (at, none) = (DATA + AT, String::new);
        case("", "$mBASE, $mDELTA, 3", format!("BASE={} DELTA=5", at - 5 - 3 * width), none());
        case("", "$mBASE, 4095", format!("BASE={}", at - 4095 * width), none());
        case("step", "$mBASE, $mP+=, -128", format!("BASE=7 P={}", at - 7), format!("P={}", at - 7 - 128 * width));
        if data != "$mX" {
            case("", "$mBASE, $mDELTA, $mINDEX", format!("BASE={} DELTA=-1 INDEX=-2", at + 1 + 2 * width), none());
            case("", "$mBASE, $mINDEX", format!("BASE={} INDEX=3", at - 3 * width), none());
            case(
                "step",
                "$mBASE, $mP+=, $mSTEP",
                format!("BASE={DATA} P={AT} STEP=300"),
                format!("P={}", AT + 300 * width),
            );
            case("step", "$mBASE, $mP+=, $mP", format!("BASE={DATA} P={AT}"), format!("P={}", AT + AT * width));
        }
    }
    cases
}
