// Sums the segments of a ragged vector, on six workers: y[i] = sum of x[bounds[i] .. bounds[i + 1]].
// When segments are short, entering and leaving the loop costs more than its body.
//
// Bounds are 16-bit and never decrease, and there is one more of them than of segments.
#include "common.h"

// Vertex state, in words.
#define STATE_X        0
#define STATE_BOUNDS   1
#define STATE_Y        2
#define STATE_SEGMENTS 3

#define x       m0
#define bounds  m1
#define y       m2
#define left    m3
#define id      m4
#define x_at    m5
#define trips   m6
#define scratch m7

#define value   a0
#define total   a1

FUNCTION sum_segments, worker
  ld32    $x, $mvertex_base, STATE_X
  ld32    $bounds, $mvertex_base, STATE_BOUNDS
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $left, $mvertex_base, STATE_SEGMENTS
  WORKER_ID $id
  DEAL    $left, $id, $scratch
  shl     $scratch, $id, 1
  add     $bounds, $bounds, $scratch
  shl     $scratch, $id, 2
  add     $y, $y, $scratch
  brnzdec $left, .Lsegment
  exitz   $mzero

  .align 8
.Lsegment:
  ldz16   $trips, $bounds, 1
  ldz16step $x_at, $mzero, $bounds+=, CTXT_WORKERS
  sub     $trips, $trips, $x_at
  shl     $x_at, $x_at, 2
  // Loads run one value ahead, so the last is past the segment. It is never added.
  { ld32step $value, $x, $x_at+=, 1  ; zero   $total }
  { rpt      $trips, BODY(1f, 2f)    ; fnop }
1:
  { ld32step $value, $x, $x_at+=, 1  ; f32add $total, $total, $value }
2:
  st32step $total, $mzero, $y+=, CTXT_WORKERS
  brnzdec $left, .Lsegment
  exitz   $mzero
