//! The built-in stand-in for the SDK's copy routine.

use crate::common::{DATA, Guest};

#[test]
fn it_copies_any_length_at_any_alignment_and_nothing_else() {
    let before: Vec<u8> = (1..=64).collect();
    let mut guest = Guest::worker("call $lr, _Longmemcpy_entry\n exitz $mzero");
    for (from, to) in (0..4).flat_map(|from| (36..40).map(move |to| (from, to))) {
        for length in 0..14 {
            let addresses = [DATA + from as u32, DATA + to as u32];
            guest = guest.with_memory(DATA, &before).with_m(0, &addresses).with_m(6, &[6, 7, length as u32, 9]).run();
            let mut expected = before.clone();
            expected.copy_within(from..from + length, to);
            assert_eq!(guest.memory::<u8>(DATA, 64), expected, "{length} bytes from {from} to {to}");
            assert_eq!([6, 7, 9].map(|kept| guest.context().m[kept]), [6, 7, 9]);
        }
    }
}
