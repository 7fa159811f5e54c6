// Sums a vector of floats in two stages, led by the supervisor. One bundle adds four values.
//
// `x` has any length. It is read 128 bits at a time, so it is 16-byte aligned and in interleaved memory.
//
// Six workers each leave a subtotal on the supervisor's stack. The supervisor has no floating point,
// so it then starts one more worker to add those up.
#include "common.h"

// Vertex state, in words.
#define STATE_X      0
#define STATE_LENGTH 1
#define STATE_TOTAL  2

// The state of both stages, on the supervisor's stack: six subtotals, then the vertex state's address.
#define FRAME_STATE CTXT_WORKERS
#define FRAME_BYTES 32

#define state   m0
#define scratch m1
#define frame   m2
#define x       m3
#define trips   m4
#define id      m5
#define x_at    m6

#define values  a0:3
#define value   a0
#define pair    a0:1
#define sums    a4:5
#define total   a4
#define other   a5

FUNCTION sum, supervisor, FRAME_BYTES
  add     $sp, $sp, -FRAME_BYTES
  setzi   $scratch, .Lsubtotal
  setzi   $frame, TMEM_REGION0_BASE_ADDR
  st32    $state, $sp, FRAME_STATE
  runall  $scratch, $sp, 0

  // Unlike `runall`, `run` counts the state's address from the start of memory.
  sub     $frame, $sp, $frame
  setzi   $scratch, .Ltotal
  sync    TEXCH_SYNCZONE_LOCAL
  run     $scratch, $frame, 0

  sync    TEXCH_SYNCZONE_LOCAL
  add     $sp, $sp, FRAME_BYTES
  br      $lr

  .worker
.Lsubtotal:
  ld32    $state, $mvertex_base, FRAME_STATE
  ld32    $x, $state, STATE_X
  ld32    $trips, $state, STATE_LENGTH
  WORKER_ID $id
  shr     $trips, $trips, 2
  DEAL    $trips, $id, $scratch
  shl     $x_at, $id, 4
  CLEAR_ACCUMULATORS $value

  // Each trip adds what the one before loaded, and the first adds zeros.
  zero    $a0:1
  .align 8
  { rpt       $trips, BODY(1f, 2f)                ; zero     $a2:3 }
1:
  { ld128step $values, $x, $x_at+=, CTXT_WORKERS  ; f32v4acc $values }
2:
  f32v4acc $values

  f32v2gina $sums, $azeros, 0
  f32v2gina $pair, $azeros, 0
  f32v2add $sums, $sums, $pair
  f32add  $total, $total, $other
  st32    $total, $mvertex_base, $mzero, $id
  exitz   $mzero

.Ltotal:
  ld32    $state, $mvertex_base, FRAME_STATE
  ld64    $sums, $mvertex_base, 0
  ld64    $pair, $mvertex_base, 1
  { ld64  $pair, $mvertex_base, 2     ; f32v2add $sums, $sums, $pair }
  { ld32  $x, $state, STATE_X         ; f32v2add $sums, $sums, $pair }
  { ld32  $x_at, $state, STATE_LENGTH ; f32add   $total, $total, $other }

  // Up to three values follow the last group of four.
  and     $trips, $x_at, 3
  sub     $x_at, $x_at, $trips
  shl     $x_at, $x_at, 2
  .align 8
  { rpt      $trips, BODY(1f, 2f)     ; zero   $value }
1:
  { ld32step $value, $x, $x_at+=, 1   ; f32add $total, $total, $value }
2:
  { ld32     $x, $state, STATE_TOTAL  ; f32add $total, $total, $value }
  st32    $total, $x, 0
  exitz   $mzero
