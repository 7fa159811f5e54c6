// Turns variances into inverse standard deviations, on six workers: y = 1 / sqrt(x + epsilon).
// Four bundles convert two values.
//
// `x` is half precision and 4-byte aligned; `y` is single precision and 8-byte aligned. Any length.
#include "common.h"

// Vertex state, in words.
#define STATE_X       0
#define STATE_Y       1
#define STATE_LENGTH  2
#define STATE_EPSILON 3

#define x       m0
#define y       m1
#define length  m2
#define id      m3
#define pairs   m4
#define x_at    m5
#define y_at    m6
#define scratch m7

#define halves  a0
#define epsilon a1
#define floats  a2:3
#define float0  a2
#define float1  a3
#define results a4:5
#define result0 a4
#define result1 a5

FUNCTION inverse_deviation, worker
  ld32    $x, $mvertex_base, STATE_X
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $length, $mvertex_base, STATE_LENGTH
  ld32    $epsilon, $mvertex_base, STATE_EPSILON
  WORKER_ID $id
  shr     $pairs, $length, 1
  DEAL    $pairs, $id, $scratch
  brz     $pairs, .Lodd_value
  shl     $x_at, $id, 2
  shl     $y_at, $id, 3

  // Each trip finishes one pair and widens the next. The last pair is finished after the loop,
  // because widening whatever follows the input could trap.
  ld32step $halves, $x, $x_at+=, CTXT_WORKERS
  add     $pairs, $pairs, -1
  .align 8
  { rpt      $pairs, BODY(1f, 2f)                 ; f16v2tof32 $floats, $halves }
1:
  { ld32step $halves, $x, $x_at+=, CTXT_WORKERS   ; f32v2add   $floats, $epsilon:B, $floats }
  { nop                                           ; f32oorx    $result0, $float0 }
  { nop                                           ; f32oorx    $result1, $float1 }
  { st64step $results, $y, $y_at+=, CTXT_WORKERS  ; f16v2tof32 $floats, $halves }
2:
  f32v2add $floats, $epsilon:B, $floats
  f32oorx $result0, $float0
  f32oorx $result1, $float1
  st64    $results, $y, $y_at, 0

.Lodd_value:
  // No worker has fewer pairs than the last, so it takes the value left over.
  cmpeq   $scratch, $id, LAST_WORKER
  and     $scratch, $scratch, $length
  brz     $scratch, .Ldone
  add     $length, $length, -1
  ldb16   $halves, $x, $mzero, $length
  f16tof32 $float0, $halves
  f32add  $float0, $epsilon, $float0
  f32oorx $result0, $float0
  st32    $result0, $y, $mzero, $length
.Ldone:
  exitz   $mzero
