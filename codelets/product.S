// A plain f32 matrix product on six workers: y[row][column] = the sum over k of x[row][k] * w[k][column].
//
// There is an even number of columns, and at least one k. `w` and `y` are 8-byte aligned.
#include "common.h"

// Vertex state, in words.
#define STATE_X       0
#define STATE_W       1
#define STATE_Y       2
#define STATE_ROWS    3
#define STATE_INNER   4
#define STATE_COLUMNS 5

#define x_row    m0
#define w_column m1
#define y        m2
#define rows     m3
#define inner    m4
#define pairs    m5
#define x        m6
#define w        m7
#define left     m8
#define scratch  m9

#define factor   a0
#define term     a2:3
#define sum      a4:5

// Each worker takes one unbroken run of rows.
FUNCTION product, worker
  ld32    $x_row, $mvertex_base, STATE_X
  ld32    $y, $mvertex_base, STATE_Y
  ld32    $rows, $mvertex_base, STATE_ROWS
  ld32    $inner, $mvertex_base, STATE_INNER
  ld32    $pairs, $mvertex_base, STATE_COLUMNS
  shr     $pairs, $pairs, 1
  WORKER_ID $left
  SLICE   $rows, $left, $x, $scratch
  mul     $scratch, $left, $inner
  shl     $scratch, $scratch, 2
  add     $x_row, $x_row, $scratch
  mul     $scratch, $left, $pairs
  shl     $scratch, $scratch, 3
  add     $y, $y, $scratch
  shl     $scratch, $inner, 2
  bri     6f

  .align 8
1:
  ld32    $w_column, $mvertex_base, STATE_W
  add     $left, $pairs, -1
2:
  mov     $x, $x_row
  mov     $w, $w_column
  { rpt      $inner, BODY(3f, 4f)           ; zero     $sum }
3:
  { ld32step $factor, $mzero, $x+=, 1       ; fnop }
  { ld64step $term, $mzero, $w+=, $pairs    ; fnop }
  { nop                                     ; f32v2mul $term, $factor:B, $term }
  { nop                                     ; f32v2add $sum, $sum, $term }
4:
  st64step $sum, $mzero, $y+=, 1
  add     $w_column, $w_column, 8
  brnzdec $left, 2b
  add     $x_row, $x_row, $scratch
6:
  brnzdec $rows, 1b
  exitz   $mzero
