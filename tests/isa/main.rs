//! Every instruction's result, on both engines, against values worked out apart from the product.
//!
//! Where the reference calls an instruction guessed, the values pin our documented choice, not the hardware.

mod case;
mod every_input;
mod float;
mod matrix;
mod memory;
mod minifloat;
mod random;
mod reference;
mod state;
mod value;

use case::Case;
use ipujit_frontend::Form;

/// Makes a test of each family of cases, and lists them all for the walk over the table.
macro_rules! families {
    ($($test:ident: $cases:expr,)*) => {
        $(#[test]
        fn $test() {
            case::check_all(&$cases);
        })*

        fn all_cases() -> Vec<Case> {
            [$($cases),*].concat()
        }
    };
}

families! {
    integers: case::parse(include_str!("cases/integer.txt")),
    permutations: case::parse(include_str!("cases/permute.txt")),
    loads_and_stores: memory::cases(),
    gathers_and_packed_addresses: case::parse(include_str!("cases/memory.txt")),
    control_and_system: case::parse(include_str!("cases/control.txt")),
    element_wise_arithmetic: float::cases(),
    functions_and_special_values: case::parse(include_str!("cases/float.txt")),
    conversions: case::parse(include_str!("cases/convert.txt")),
    accumulators: case::parse(include_str!("cases/accumulate.txt")),
    matrix_steps: matrix::cases(),
    random_numbers: random::cases(),
    results_that_graphcore_expects: case::parse(include_str!("cases/graphcore.txt")),
}

#[test]
fn every_form_in_the_table_has_an_expected_result() {
    let tested: Vec<_> = all_cases().iter().map(Case::form).collect();
    let untested: Vec<_> = Form::all().iter().filter(|form| !tested.contains(form)).collect();
    assert!(untested.is_empty(), "no case starts with {untested:#?}");
}

/// On hardware, a loop with these instructions has been measured at exactly six cycles for each bundle.
#[test]
fn mix_gacc_and_tanh_take_one_turn_each() {
    let cycles = |trips| {
        let body = "{nop; f16v4mix $a0:1, $a2:3, $a4:5}; {nop; f16v4gacc $a0:1}; {nop; f16v2tanh $a0, $a0}";
        ipujit_testkit::guest::Guest::worker(&format!("nop; rpt {trips}, 2; {body}; exitz $mzero")).run().tile.cycles()
    };
    assert_eq!(cycles(92) - cycles(59), 33 * 3 * 6);
}
