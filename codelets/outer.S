// The outer product, on six workers: y[row][column] = x[row] * w[column].
// One bundle loads, multiplies and stores 8 bytes.
//
// There may be any number of rows, each a whole number of 64-bit words. `w` and `y` are 8-byte aligned.
// One instruction reads `w` and writes `y`, so they lie in different memory elements.
#include "common.h"

// Vertex state, in words.
#define STATE_X       0
#define STATE_W       1
#define STATE_Y       2
#define STATE_ROWS    3
#define STATE_COLUMNS 4

#define pointers m0:1
#define x        m2
#define w        m3
#define y        m4
#define rows     m5
#define trips    m6
#define y_step   m7
#define id       m8
#define scratch  m9

#define factor   a0
#define w_first  a2:3
#define w_next   a4:5
#define products a6:7

// An element has 2^size bytes. `load` fetches one into $factor, and `multiply` spreads it over a word.
.macro OUTER_PRODUCT name, size, load, multiply
FUNCTION \name, worker
  ld32    $x, $mvertex_base, STATE_X
  ld32    $w, $mvertex_base, STATE_W
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $rows, $mvertex_base, STATE_ROWS
  ld32    $y_step, $mvertex_base, STATE_COLUMNS
  WORKER_ID $id
  DEAL    $rows, $id, $scratch
  brz     $rows, 4f
  brz     $y_step, 4f

  shl     $y_step, $y_step, \size
  shr     $trips, $y_step, 3
  add     $trips, $trips, -1
  mul     $scratch, $id, $y_step
  add     $y, $y, $scratch
  mul     $y_step, $y_step, CTXT_WORKERS
  shl     $scratch, $id, \size
  add     $x, $x, $scratch
  add     $rows, $rows, -1

  // Loads run two words ahead of stores. The first word stays in registers, each row fetches the
  // second, and the loop starts at the third. It loads one word too many, but never multiplies it.
  ld64step $w_first, $mzero, $w+=, 1
  add     $scratch, $w, 8
  .align 8
1:
  \load   $factor, $mzero, $x+=, CTXT_WORKERS
  tapack  $pointers, $scratch, $mzero, $y
  { ld64       $w_next, $w, 0                              ; \multiply $products, $factor:B, $w_first }
  { rpt        $trips, BODY(2f, 3f)                        ; fnop }
2:
  { ldst64pace $w_next, $products, $pointers+=, $mzero, 0  ; \multiply $products, $factor:B, $w_next }
3:
  st64pace $products, $pointers+=, $mzero, 0
  add     $y, $y, $y_step
  brnzdec $rows, 1b
4:
  exitz   $mzero
.endm

OUTER_PRODUCT outer_f32, 2, ld32step, f32v2mul
OUTER_PRODUCT outer_f16, 1, ldb16step, f16v4mul
