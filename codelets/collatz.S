// Counts Collatz steps, on six workers: halve an even number, triple an odd one and add 1, until below 2.
// Which way each step goes depends on the data, as does their number.
//
// There may be any number of them. Numbers below 159,487 stay within 32 bits on the way.
#include "common.h"

// Vertex state, in words.
#define STATE_X      0
#define STATE_Y      1
#define STATE_LENGTH 2

#define x       m0
#define y       m1
#define left    m2
#define offset  m3
#define number  m4
#define steps   m5
#define scratch m6

FUNCTION collatz, worker
  ld32    $x, $mvertex_base, STATE_X
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $left, $mvertex_base, STATE_LENGTH
  WORKER_ID $offset
  DEAL    $left, $offset, $scratch
  shl     $offset, $offset, 2
  brnzdec $left, .Lnumber
  exitz   $mzero

.Lnumber:
  ld32    $number, $x, $offset, 0
  setzi   $steps, 0
  bri     .Ltest

.Lodd:
  // The result is even, so go straight on to halve it.
  mul     $number, $number, 3
  add     $number, $number, 1
  add     $steps, $steps, 1
.Leven:
  shr     $number, $number, 1
  add     $steps, $steps, 1
.Ltest:
  cmpult  $scratch, $number, 2
  brnz    $scratch, .Lstore
  and     $scratch, $number, 1
  brz     $scratch, .Leven
  bri     .Lodd

.Lstore:
  st32step $steps, $y, $offset+=, CTXT_WORKERS
  brnzdec $left, .Lnumber
  exitz   $mzero
