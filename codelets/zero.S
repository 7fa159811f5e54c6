// Zeroes a vector of any length, on six workers: 8 bytes a bundle.
//
// The vector is 8-byte aligned.
#include "common.h"

// Vertex state, in words.
#define STATE_VECTOR 0
#define STATE_LENGTH 1

#define vector  m0
#define halves  m1
#define id      m2
#define trips   m3
#define offset  m4
#define scratch m5

FUNCTION zero_f32, worker
  ld32    $halves, $mvertex_base, STATE_LENGTH
  shl     $halves, $halves, 1
  bri     .Lzero_halves

FUNCTION zero_f16, worker
  ld32    $halves, $mvertex_base, STATE_LENGTH
.Lzero_halves:
  ld32    $vector, $mvertex_base, STATE_VECTOR
  WORKER_ID $id
  shr     $trips, $halves, 2
  DEAL    $trips, $id, $scratch
  shl     $offset, $id, 3

  .align 8
  { rpt     $trips, BODY(1f, 2f)                        ; fnop }
1:
  { st64step $azeros, $vector, $offset+=, CTXT_WORKERS  ; fnop }
2:

  // Up to three halves are left. The worker whose turn it would be has stopped just at them.
  andc    $scratch, $halves, 3
  shl     $scratch, $scratch, 1
  cmpeq   $scratch, $scratch, $offset
  brz     $scratch, .Ldone

  and     $scratch, $halves, 2
  brz     $scratch, .Llast_half
  st32step $azero, $vector, $offset+=, 1
.Llast_half:
  and     $scratch, $halves, 1
  brz     $scratch, .Ldone
  // The smallest store is a word, so put the neighbour back as it was.
  ld32    $a0, $vector, $offset, 0
  sort4x16hi $a0, $azero, $a0
  st32    $a0, $vector, $offset, 0
.Ldone:
  exitz   $mzero
