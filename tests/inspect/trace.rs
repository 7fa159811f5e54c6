//! What a trace shows, and when it stops.

use std::io::{self, ErrorKind, Write};

use half::f16;
use ipujit_inspect::{Lines, NamedRegion, Number, TraceFilter};
use ipujit_tile::ContextId;

use crate::case::{Case, Y};

/// The rows of a trace, with single spaces.
fn rows(case: Case, filter: TraceFilter) -> Vec<String> {
    let mut output = vec![];
    case.trace(filter, &mut output).unwrap();
    String::from_utf8(output).unwrap().lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn values_have_the_type_of_their_instruction_or_tensor() {
    let written = [
        ("ld32step $a0, $mzero, $m0+=, 1", "$a0 = f16 [0.1, -2.0]; $m0 = 0x60004 &x[2]"),
        ("f16v2add $a1, $a0, $a0", "$a1 = f16 [0.2, -4.0]"),
        ("swap16 $a2, $a1", "$a2 = 0x3266c400"),
        ("f16tof32 $a2, $a2", "$a2 = f32 -4.0"),
        ("f32mac $a2, $a2", "sums[0] = f32 16.0"),
        ("f32div $a4, $a2, $azero", "$a4 = f32 -inf; $FP_STS = 0x2"),
        ("f32toi32 $a3, $a2", "$a3 = i32 -4"),
        ("atom $m2, $a3", "$m2 = -4"),
        ("st32 $m2, $m1, 3", "y[1, 1] = i32 -4"),
        ("st32 $m2, $mvertex_base, 0", "[0x80000] = 0xfffffffc"),
        ("tapack $m2:3, $m0, $mzero, $m1", "$m2:3 = (0x60004 &x[2], 0, 0x90000 &y[0, 0])"),
    ];
    let case = Case::worker(&written.map(|(instruction, _)| instruction).join("\n")).x(&[0.1, -2.0].map(f16::from_f32));
    let (x, y) = (case.x.clone().of(Number::Float), NamedRegion::tensor("y", Y, 4, &[2, 2]).of(Number::Signed));
    let rows = rows(Case { x, y, ..case }, TraceFilter::default());
    assert_eq!(rows.len(), 2 + written.len() + 1);
    for (row, (_, changes)) in rows[2..].iter().zip(written) {
        assert!(row.ends_with(changes), "{row}");
    }
}

#[test]
fn a_bundle_is_one_step_on_two_rows() {
    let case = Case::worker("{ setzi $m2, 5\n f32exp $a0, $azero }");
    let line = case.line_of("setzi");
    let expected = [
        format!("2 w0 test.S:{line} {{ setzi $m2, 5 $m2 = 5"),
        format!("test.S:{} f32exp $a0, $azero }} $a0 = f32 1.0", line + 1),
    ];
    assert_eq!(rows(case, TraceFilter { steps: 2..3, ..Default::default() }), expected);
}

#[test]
fn filters_combine_and_keep_the_step_numbers() {
    // The marked instruction is each worker's fifth, so four rounds come before it.
    let steps = |contexts: &[usize], steps| -> Vec<u64> {
        let case = Case::multi("add $m2, $m2, 1 // marked");
        let lines = vec![format!("test.S:{}", case.line_of("marked")).parse().unwrap()];
        let contexts = contexts.iter().copied().map(ContextId::worker).collect();
        let rows = rows(case, TraceFilter { contexts, lines, steps });
        rows.iter().map(|row| row.split(' ').next().unwrap().parse().unwrap()).collect()
    };
    assert_eq!(steps(&[], 0..u64::MAX), [24, 25, 26, 27, 28, 29]);
    assert_eq!(steps(&[1, 4], 0..u64::MAX), [25, 28]);
    assert_eq!(steps(&[], 10..26), [24, 25]);
}

#[test]
fn the_supervisor_is_shown_in_the_slots_that_no_worker_holds() {
    let case = Case::supervisor(
        "setzi $m1, work\n run $m1, $mzero, 0\n.rept 30\n nop\n.endr\n sync 2\n br $lr
         .worker\n work: nop\n nop\n nop\n exitz $mzero",
    );
    let who = |row: &String| if row.split(' ').nth(1) == Some("w0") { 'w' } else { 's' };
    let order: String = rows(case, TraceFilter::default()).iter().map(who).collect();
    assert_eq!(order.trim_matches('s'), "wssssswssssswsssssw");
}

#[test]
fn lines_are_parsed_as_users_write_them() {
    let lines = |file: Option<&str>, first, last| Ok(Lines { file: file.map(String::from), first, last });
    assert_eq!("7".parse(), lines(None, 7, 7));
    assert_eq!("a-b/k.S:7-9".parse(), lines(Some("a-b/k.S"), 7, 9));
    for bad in ["", "k.S", "0", "9-7", "7-", "k.S:x"] {
        assert!(bad.parse::<Lines>().is_err(), "{bad}");
    }
}

/// An output that always fails, and counts the attempts.
struct Failing(ErrorKind, usize);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        self.1 += 1;
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_other_failures_do_not() {
    for (kind, expected) in [(ErrorKind::BrokenPipe, None), (ErrorKind::StorageFull, Some(ErrorKind::StorageFull))] {
        let mut output = Failing(kind, 0);
        let outcome = Case::worker("1: bri 1b").trace(TraceFilter::default(), &mut output);
        assert_eq!((outcome.err().map(|error| error.kind()), output.1), (expected, 1));
    }
}
