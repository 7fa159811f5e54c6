// Gathers floats, on six workers: y[i] = the float at byte offsets[i] of the table.
// Three bundles move two floats.
//
// Offsets are 16-bit multiples of 4, and there may be any number. `y` is 8-byte aligned.
// One instruction reads both the table and the offsets, so they lie in different memory elements.
#include "common.h"

// Vertex state, in words.
#define STATE_TABLE   0
#define STATE_OFFSETS 1
#define STATE_Y       2
#define STATE_LENGTH  3

#define table   m0
#define offsets m1
#define y       m2
#define length  m3
#define id      m4
#define start   m5
#define pairs   m6
#define offset  m7
#define scratch m8

FUNCTION gather, worker
  ld32    $table, $mvertex_base, STATE_TABLE
  ld32    $offsets, $mvertex_base, STATE_OFFSETS
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $length, $mvertex_base, STATE_LENGTH

  // A gather load always steps to the next offset, so each worker needs an unbroken run.
  WORKER_ID $id
  mov     $start, $id
  shr     $pairs, $length, 1
  SLICE   $pairs, $start, $offset, $scratch
  shl     $start, $start, 2
  add     $offsets, $offsets, $start
  shl     $start, $start, 1
  add     $y, $y, $start

  // Each gather load uses the offset that it is given and fetches the next. The last of those
  // lies two bytes past the run, which is harmless so long as nothing uses it.
  ldz16step $offset, $mzero, $offsets+=, 1
  .align 8
  { rpt      $pairs, BODY(1f, 2f)               ; fnop }
1:
  { ldd16a32 $a0, $offsets++, $table, $offset@  ; fnop }
  { ldd16a32 $a1, $offsets++, $table, $offset@  ; fnop }
  { st64step $a0:1, $mzero, $y+=, 1             ; fnop }
2:

  // If the length is odd, the last worker now holds the final offset.
  cmpeq   $scratch, $id, LAST_WORKER
  and     $scratch, $scratch, $length
  brz     $scratch, .Ldone
  ld32    $a0, $table, $offset, 0
  st32    $a0, $y, 0
.Ldone:
  exitz   $mzero
