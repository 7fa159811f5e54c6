//! Sticky flags and traps.

use ipujit_testkit::guest::Guest;
use ipujit_tile::{FaultKind, FpMode, Fpu};

use crate::numbers::halves;

const SIGNALLING: u32 = 0x7f80_0001;
const QUIET: u32 = 0x7fc0_0000;

/// An instruction, the contents of `$a0` and `$a1`, a mode, and the flags that are raised.
fn cases() -> Vec<(&'static str, [u32; 2], u32, u32)> {
    let singles = |x: f32, y: f32| [x.to_bits(), y.to_bits()];
    let big = [halves(60000.0, 1.0); 2];
    vec![
        ("f32add $a2, $a0, $a1", singles(1.0, 2.0), 0, 0),
        ("f32add $a2, $a0, $a1", singles(f32::INFINITY, 2.0), 0, 0),
        ("f32add $a2, $a0, $a1", [QUIET, 0], 0, 0),
        ("f32add $a2, $a0, $a1", [QUIET, SIGNALLING], 0, Fpu::INVALID),
        ("f32sub $a2, $a0, $a1", singles(f32::INFINITY, f32::INFINITY), 0, Fpu::INVALID),
        ("f32mul $a2, $a0, $a1", singles(0.0, f32::INFINITY), 0, Fpu::INVALID),
        ("f32mul $a2, $a0, $a1", singles(1e-30, 1e-30), 0, 0),
        ("f32mul $a2, $a0, $a1", singles(1e30, 1e30), 0, Fpu::OVERFLOW),
        ("f32mul $azero, $a0, $a1", singles(1e30, 1e30), 0, Fpu::OVERFLOW),
        ("f32mac $a0, $a1", singles(1e30, 1e30), 0, Fpu::OVERFLOW),
        ("f32div $a2, $a0, $a1", singles(1.0, 0.0), 0, Fpu::DIVIDE_BY_ZERO),
        ("f32div $a2, $a0, $a1", singles(0.0, 0.0), 0, Fpu::INVALID),
        ("f32div $a2, $a0, $a1", singles(1e30, 1e-30), 0, Fpu::OVERFLOW),
        ("f32sqrt $a2, $a0", singles(-1.0, 0.0), 0, Fpu::INVALID),
        ("f32ln $a2, $a0", [0, 0], 0, Fpu::DIVIDE_BY_ZERO),
        ("f32exp $a2, $a0", singles(1000.0, 0.0), 0, Fpu::OVERFLOW),
        ("f32cmplt $a2, $a0, $a1", [QUIET, 0], 0, Fpu::INVALID),
        ("f32max $a2, $a0, $a1", [QUIET, 0], 0, 0),
        ("f32max $a2, $a0, $a1", [SIGNALLING, 0], 0, Fpu::INVALID),
        ("f32toui32 $a2, $a0", singles(-0.4, 0.0), 0, 0),
        ("f32toui32 $a2, $a0", singles(-0.6, 0.0), 0, Fpu::INVALID),
        ("f32class $a2, $a0", [SIGNALLING, 0], 0, 0),
        ("f16v2mul $a2, $a0, $a1", big, 0, Fpu::OVERFLOW),
        ("f16v2mul $a2, $a0, $a1", big, FpMode::NAN_ON_OVERFLOW, Fpu::OVERFLOW | Fpu::INVALID),
        ("f16v2add $a2, $a0, $a1", [0x7e00, 0], 0, 0),
        ("f16v2add $a2, $a0, $a1", [0x7c01, 0], 0, Fpu::INVALID),
        ("f16v2ln $a2, $a0", [halves(0.0, 1.0), 0], 0, Fpu::DIVIDE_BY_ZERO),
        ("f16tof32 $a2, $a0", [0x7c01_0000, 0], 0, 0),
        ("f16v4acc $a0:1", [0x7c00, 0], 0, Fpu::INVALID),
        ("f16v4sisoamp $a2:3, $a0:1, $azeros, TAMP_F16V4_E4_P1", [0, 0x7c01], 0, Fpu::INVALID),
        ("f16v4istacc $a2:3, $a0:1, $a0:1, 0", [0x7c01_7c01; 2], 0, 0),
    ]
}

#[test]
fn operations_raise_their_flags() {
    for (op, operands, mode, flags) in cases() {
        let guest = Guest::worker(&format!("{op}\n uget $a7, $FP_STS\n exitz $mzero"));
        assert_eq!(guest.with_a(0, &operands).with_fp_control(mode).run().context().a[7], flags, "{op} {operands:x?}");
    }
}

#[test]
fn only_an_enabled_flag_traps() {
    for (op, operands, mode, flags) in cases() {
        let run = |traps| {
            let guest = Guest::worker(&format!("{op}\n exitz $mzero"));
            guest.with_a(0, &operands).with_fp_control(mode | traps).try_run().map_err(|fault| fault.kind)
        };
        assert_eq!(run(Fpu::ALL_FLAGS & !flags), Ok(()), "{op} {operands:x?}");
        if flags != 0 {
            assert_eq!(run(Fpu::ALL_FLAGS), Err(FaultKind::FloatingPoint { flags: flags as u8 }), "{op} {operands:x?}");
        }
    }
}

#[test]
fn flags_stay_until_they_are_cleared_or_the_worker_is_launched_again() {
    let body = "uget $a4, $FP_STS\n f32oox $a2, $azero\n f32div $a2, $azero, $azero\n f32add $a2, $azero, $azero
        uget $a5, $FP_STS\n setzi $a0, 1\n uput $FP_CLR, $a0\n uget $a6, $FP_STS\n exitz $mzero";
    assert_eq!(Guest::worker(body).run().run().a::<u32>(4, 3), [0, 3, 2]);
}

#[test]
fn a_trap_that_the_guest_enables_ignores_earlier_flags() {
    let body =
        "f32oox $a2, $azero\n setzi $a0, 7\n uput $FP_CTL, $a0\n f32add $a2, $azero, $azero\n f32oox $a2, $azero";
    let mut guest = Guest::worker(body);
    let fault = guest.fault();
    assert_eq!(
        (fault.kind.to_string().as_str(), guest.line_of(&fault)),
        ("a floating-point trap: division by zero", Some(5))
    );
}
