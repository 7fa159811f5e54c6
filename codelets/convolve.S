// A one-dimensional convolution on the SLIC unit, with 4 taps and 4 channels in and out:
// y[t][output] = sum of x[t + tap][input] * w[tap][output][input]. One bundle does 64 multiplications.
//
// All three are half precision and 8-byte aligned. `y` has any length, and `x` is three positions longer.
// One instruction reads `x` and writes `y`, so they lie in different memory elements.
#include "common.h"

// Vertex state, in words. The workers share it with the supervisor.
#define STATE_X      0
#define STATE_W      1
#define STATE_Y      2
#define STATE_LENGTH 3

#define state    m0
#define scratch  m1
#define pointers m0:1
#define x        m2
#define y        m3
#define trips    m4
#define start    m5
#define w        m6

#define values   a0:1
#define results  a2:3

#define SLIC(x_word) f16v4hihov4slic $results, x_word, $azeros, TSLIC_F16V4_1x4_W0

FUNCTION convolve, supervisor
  ld32    $w, $state, STATE_W
  setzi   $scratch, .Lrun
  put     $CCCSLOAD, $w
  // Sums enter at the last engine, so tap 0 goes there. Outputs 0 and 1 are an engine's two units
  // in the first set, and outputs 2 and 3 are those in the second, eight units on.
  .irp engine, 3, 2, 1, 0
    .irp unit, 0, 1, 8, 9
      ld64putcs 4 * (2 * \engine + \unit)
    .endr
  .endr
  runall  $scratch, $state, 0
  sync    TEXCH_SYNCZONE_LOCAL
  br      $lr

  .worker
.Lrun:
  ld32    $trips, $mvertex_base, STATE_LENGTH
  WORKER_ID $start
  SLICE   $trips, $start, $x, $scratch
  brz     $trips, .Ldone
  ld32    $x, $mvertex_base, STATE_X
  ld32    $y, $mvertex_base, STATE_Y
  shl     $start, $start, 3
  add     $x, $x, $start
  add     $y, $y, $start
  CLEAR_ACCUMULATORS $a0

  // A result comes out four instructions after its first input went in.
  ld64step $values, $mzero, $x+=, 1
  .rept 4
    { ld64step $values, $mzero, $x+=, 1 ; SLIC($values) }
  .endr
  add     $trips, $trips, -2
  brneg   $trips, .Lone_position

  { ld64step $values, $mzero, $x+=, 1 ; SLIC($values) }
  tapack  $pointers, $x, $mzero, $y
  .align 8
  { rpt        $trips, BODY(1f, 2f)                       ; fnop }
1:
  { ldst64pace $values, $results, $pointers+=, $mzero, 0  ; SLIC($values) }
2:
  // The last word loaded lies past this worker's input, so zeros push the last result out instead.
  { st64pace   $results, $pointers+=, $mzero, 0           ; SLIC($azeros) }
  st64pace $results, $pointers+=, $mzero, 0
.Ldone:
  exitz   $mzero

.Lone_position:
  SLIC($azeros)
  st64    $results, $y, 0
  exitz   $mzero
