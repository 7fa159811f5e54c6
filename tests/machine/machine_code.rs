//! Code as words in memory.

use ipujit_testkit::guest::Guest;
use ipujit_tile::FaultKind;

/// `setzi $m1, 42`.
const SET_42: u32 = 0x1910_002a;

#[test]
fn a_load_reads_an_instruction() {
    let guest = Guest::worker("setzi $m1, 42\n setzi $m0, main\n ld32 $m0, $m0, 0\n exitz $mzero").run();
    assert_eq!(guest.context().m[0], SET_42);
}

#[test]
fn words_in_a_code_section_run() {
    assert_eq!(Guest::worker(&format!(".long {SET_42}\n exitz $mzero")).run().context().m[1], 42);
}

#[test]
fn an_unknown_word_faults_only_when_reached() {
    let guest = |target| Guest::worker(&format!("bri {target}\n1: .long 0\n2: .long 0xffffffff\n3: exitz $mzero"));
    assert_eq!(guest("3f").try_run(), Ok(()));
    for target in ["1f", "2f"] {
        let kind = guest(target).fault().kind;
        assert_eq!((kind, kind.name()), (FaultKind::ExecutedData, "invalid-instruction"));
    }
}

#[test]
fn the_repeat_registers_describe_the_last_loop() {
    let guest = Guest::worker(
        "{ rpt 3, 1; fnop }\n { nop; fnop }\n { nop; fnop }
        get $m0, $REPEAT_FIRST\n get $m1, $REPEAT_END\n get $m2, $REPEAT_COUNT\n exitz $mzero",
    )
    .run();
    let start = guest.launch.entry;
    assert_eq!(guest.context().m[..3], [start + 8, start + 24, 0]);
}
