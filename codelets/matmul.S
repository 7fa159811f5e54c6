// A matrix product on the AMP unit: y[row][output] += sum of x[row][input] * w[output][input].
// One bundle does 32 multiplications.
//
// `x` and `w` are half precision, `y` is single precision, and all are 8-byte aligned. There may be any
// number of rows, 16 to 2,048 inputs in multiples of 16, and 8 to 1,024 outputs in multiples of 8.
// One instruction reads `x` and both reads and writes `y`, so `y` lies in interleaved memory,
// and in other memory elements than `x`.
//
// The unit holds 16 inputs of 8 outputs. For each such block of `w` the supervisor loads it
// and starts a pass, in which the workers stream all the rows through it.
#include "common.h"

// Vertex state, in words.
#define STATE_X       0
#define STATE_W       1
#define STATE_Y       2
#define STATE_ROWS    3
#define STATE_INPUTS  4
#define STATE_OUTPUTS 5

// The state of a pass, on the supervisor's stack: the vertex state's address and the block's corner.
#define PASS_STATE  0
#define PASS_INPUT  1
#define PASS_OUTPUT 2
#define FRAME_BYTES 16

#define state   m0
#define scratch m1

#define input   m2
#define output  m3
#define inputs  m4
#define w       m5
#define w_step  m6

FUNCTION matmul, supervisor, FRAME_BYTES
  add     $sp, $sp, -FRAME_BYTES
  ld32    $inputs, $state, STATE_INPUTS
  setzi   $output, 0
  st32    $state, $sp, PASS_STATE
  shl     $w_step, $inputs, 1
.Lnext_outputs:
  setzi   $input, 0
.Lnext_inputs:
  ld32    $w, $state, STATE_W
  mul     $scratch, $output, $inputs
  add     $scratch, $scratch, $input
  shl     $scratch, $scratch, 1
  add     $w, $w, $scratch
  setzi   $scratch, .Lpass

  // The pass before is still using the weights and the frame.
  sync    TEXCH_SYNCZONE_LOCAL
  st32    $input, $sp, PASS_INPUT
  st32    $output, $sp, PASS_OUTPUT
  .irp unit, 0, 1, 2, 3, 4, 5, 6, 7
    put     $CCCSLOAD, $w
    add     $w, $w, $w_step
    .irp phase, 0, 1, 2, 3
      ld64putcs 4 * \unit + \phase
    .endr
  .endr
  runall  $scratch, $sp, 0

  add     $input, $input, 16
  cmpult  $scratch, $input, $inputs
  brnz    $scratch, .Lnext_inputs
  ld32    $scratch, $state, STATE_OUTPUTS
  add     $output, $output, 8
  cmpult  $scratch, $output, $scratch
  brnz    $scratch, .Lnext_outputs

  sync    TEXCH_SYNCZONE_LOCAL
  add     $sp, $sp, FRAME_BYTES
  br      $lr

#define pointers m0:1
#define x        m2
#define y        m3
#define rows     m4
#define start    m5
#define x_pitch  m6     // 64-bit words in a row of x
#define y_pitch  m7     // and in a row of y
#define strides  m8
#define y_load   m9

#define operands a0:3
#define values   a0:1
#define partials a2:3
#define even     a4:5
#define odd      a6:7

// Stride selectors take two bits for each pointer that an instruction uses: loads first, then the
// store. Zero moves on one word; after four words, a field of $strides leads to the next row.
#define X_ROW      1
#define Y_ROW      2
#define NEXT_LOADS (Y_ROW << 2 | X_ROW)

#define AMP(result, x_word, y_word, phase) f16v4sisoamp result, x_word, y_word, TAMP_F16V4_E4_P##phase

  .worker
.Lpass:
  ld32    $state, $mvertex_base, PASS_STATE
  ld32    $rows, $state, STATE_ROWS
  WORKER_ID $start
  SLICE   $rows, $start, $strides, $scratch
  brz     $rows, .Ldone

  ld32    $x_pitch, $state, STATE_INPUTS
  ld32    $scratch, $mvertex_base, PASS_INPUT
  mul     $x, $start, $x_pitch
  add     $x, $x, $scratch
  shl     $x, $x, 1
  ld32    $scratch, $state, STATE_X
  add     $x, $x, $scratch
  shr     $x_pitch, $x_pitch, 2

  ld32    $y_pitch, $state, STATE_OUTPUTS
  ld32    $scratch, $mvertex_base, PASS_OUTPUT
  mul     $y, $start, $y_pitch
  add     $y, $y, $scratch
  shl     $y, $y, 2
  ld32    $scratch, $state, STATE_Y
  add     $y, $y, $scratch
  shr     $y_pitch, $y_pitch, 1

  CLEAR_ACCUMULATORS $a0
  add     $rows, $rows, -3
  brneg   $rows, .Lfew_rows

  add     $strides, $y_pitch, -3
  shl     $strides, $strides, NUM_STRIDE_BITS
  add     $strides, $strides, $x_pitch
  add     $strides, $strides, -3
  shl     $y_load, $y_pitch, 3
  add     $y_load, $y_load, $y

  // Three rows are in flight. While one is multiplied, the next row's partial sums shift in and the
  // last row's results shift out. A result waits one more bundle in $even or $odd, which puts its
  // store an odd number of words behind the load from `y`, and so in the other bank.
  tapack  $pointers, $x, $y_load, $y
  ld64    $partials, $y, 0
  .align 8
  { ld64 $partials, $y, 1                                              ; AMP($even, $azeros, $partials, 0) }
  { ld64 $partials, $y, 2                                              ; AMP($odd, $azeros, $partials, 1) }
  { ld64 $partials, $y, 3                                              ; AMP($even, $azeros, $partials, 2) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($odd, $azeros, $partials, 3) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($even, $values, $partials, 0) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($odd, $values, $partials, 1) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, NEXT_LOADS   ; AMP($even, $values, $partials, 2) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($odd, $values, $partials, 3) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($even, $values, $partials, 0) }
  { ld2x64pace $values, $partials, $pointers+=, $strides, 0            ; AMP($odd, $values, $partials, 1) }
  { rpt $rows, BODY(1f, 2f)                                            ; fnop }
1:
  { ld2xst64pace $operands, $even, $pointers+=, $strides, NEXT_LOADS   ; AMP($even, $values, $partials, 2) }
  { ld2xst64pace $operands, $odd, $pointers+=, $strides, 0             ; AMP($odd, $values, $partials, 3) }
  { ld2xst64pace $operands, $even, $pointers+=, $strides, 0            ; AMP($even, $values, $partials, 0) }
  { ld2xst64pace $operands, $odd, $pointers+=, $strides, Y_ROW << 4    ; AMP($odd, $values, $partials, 1) }
2:
  // The loads stop one by one, so that nothing beyond this worker's rows is read.
  { ld2xst64pace $operands, $even, $pointers+=, $strides, NEXT_LOADS   ; AMP($even, $values, $partials, 2) }
  { ldst64pace $values, $odd, $pointers+=, $strides, 0                 ; AMP($odd, $values, $partials, 3) }
  { ldst64pace $values, $even, $pointers+=, $strides, 0                ; AMP($even, $values, $azeros, 0) }
  { ldst64pace $values, $odd, $pointers+=, $strides, Y_ROW << 2        ; AMP($odd, $values, $azeros, 1) }
  { ldst64pace $values, $even, $pointers+=, $strides, 0                ; AMP($even, $values, $azeros, 2) }
  { st64pace $odd, $pointers+=, $strides, 0                            ; AMP($odd, $values, $azeros, 3) }
  { st64pace $even, $pointers+=, $strides, 0                           ; AMP($even, $azeros, $azeros, 0) }
  { st64pace $odd, $pointers+=, $strides, Y_ROW                        ; AMP($odd, $azeros, $azeros, 1) }
  { st64pace $even, $pointers+=, $strides, 0                           ; AMP($even, $azeros, $azeros, 2) }
  { st64pace $odd, $pointers+=, $strides, 0                            ; AMP($odd, $azeros, $azeros, 3) }
  st64pace $even, $pointers+=, $strides, 0
  st64pace $odd, $pointers+=, $strides, 0
.Ldone:
  exitz   $mzero

  // One or two rows cannot fill the pipeline, so each goes through alone.
.Lfew_rows:
  add     $rows, $rows, 2
.Lrow:
  ld64    $partials, $y, 0
  { ld64 $partials, $y, 1              ; AMP($even, $azeros, $partials, 0) }
  { ld64 $partials, $y, 2              ; AMP($even, $azeros, $partials, 1) }
  { ld64 $partials, $y, 3              ; AMP($even, $azeros, $partials, 2) }
  { ld64 $values, $x, 0                ; AMP($even, $azeros, $partials, 3) }
  { ld64 $values, $x, 1                ; AMP($even, $values, $azeros, 0) }
  { ld64 $values, $x, 2                ; AMP($even, $values, $azeros, 1) }
  { ld64 $values, $x, 3                ; AMP($even, $values, $azeros, 2) }
  { shl  $scratch, $x_pitch, 3         ; AMP($even, $values, $azeros, 3) }
  { add  $x, $x, $scratch              ; AMP($even, $azeros, $azeros, 0) }
  { st64 $even, $y, 0                  ; AMP($odd, $azeros, $azeros, 1) }
  { st64 $odd, $y, 1                   ; AMP($even, $azeros, $azeros, 2) }
  { st64 $even, $y, 2                  ; AMP($odd, $azeros, $azeros, 3) }
  st64    $odd, $y, 3
  shl     $scratch, $y_pitch, 3
  add     $y, $y, $scratch
  brnzdec $rows, .Lrow
  exitz   $mzero
