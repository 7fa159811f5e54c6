// Transposes blocks of halves, on six workers: y[block][column][row] = x[block][row][column].
// Four bundles turn a 4 x 4 square.
//
// There may be any number of blocks. Their sides are multiples of 4; the 10-bit strides allow 4 to 684
// rows and 4 to 2,044 columns. One instruction reads `x` and writes `y`, so they lie in different
// memory elements. Both are 8-byte aligned.
//
// The accumulators do the shuffling. Two `f16v4istacc` put in the rows of a square. Its columns come
// out of the next four instructions: two `f16v4stacc`, and the two that put in the next square.
#include "common.h"

// Vertex state, in words.
#define STATE_X       0
#define STATE_Y       1
#define STATE_BLOCKS  2
#define STATE_ROWS    3
#define STATE_COLUMNS 4

#define pointers m0:1
#define cursor   m0
#define scratch  m1
#define x        m2
#define y        m3
#define block    m4
#define x_pitch  m5     // 64-bit words in a row of x
#define y_pitch  m6     // and in a row of y
#define strides  m7
#define strips   m8
#define trips    m9
#define y_step   m10

#define row0     a0:1
#define odd_row  a2:3
#define row2     a4:5
#define column   a6:7

// The fields of $strides, as selectors.
#define X_DOWN 1        // to the next row of x
#define Y_DOWN 2        // to the next row of y
#define Y_BACK 3        // up three rows of y, and along one word
#define DOWN   (Y_DOWN << 2 | X_DOWN)
#define BACK   (Y_BACK << 2 | X_DOWN)

FUNCTION transpose, worker
  ld32    $x_pitch, $mvertex_base, STATE_COLUMNS
  ld32    $y_pitch, $mvertex_base, STATE_ROWS
  shl     $y_step, $y_pitch, 3
  shr     $x_pitch, $x_pitch, 2
  shr     $y_pitch, $y_pitch, 2
  add     $trips, $y_pitch, -1

  mul     $strides, $y_pitch, -3
  add     $strides, $strides, 1
  shl     $strides, $strides, NUM_STRIDE_BITS
  or      $strides, $strides, $y_pitch
  shl     $strides, $strides, NUM_STRIDE_BITS
  or      $strides, $strides, $x_pitch

  WORKER_ID $block
  bri     .Ltest_block

.Lblock:
  ld32    $x, $mvertex_base, STATE_X
  ld32    $y, $mvertex_base, STATE_Y
  mul     $scratch, $x_pitch, $y_step
  mul     $scratch, $scratch, $block
  add     $x, $x, $scratch
  add     $y, $y, $scratch

  // The first two stores of a strip come before any column is ready. Rather than peel off a trip,
  // aim them where a square before the first would put its last two columns: at the ends of the
  // strip's second and third rows, which the last square overwrites.
  shr     $scratch, $y_step, 1
  add     $y, $y, $scratch
  add     $y, $y, -8
  add     $strips, $x_pitch, -1

  // A strip is four columns of x, read downwards, and four rows of y.
  .align 8
.Lstrip:
  mov      $cursor, $x
  ld64step $row0, $mzero, $cursor+=, $x_pitch
  ld64step $odd_row, $mzero, $cursor+=, $x_pitch
  ld64step $row2, $mzero, $cursor+=, $x_pitch
  { ld64step $odd_row, $mzero, $cursor+=, $x_pitch             ; f16v4istacc $column, $row0, $odd_row, TISTACC_P0 }
  tapack   $pointers, $cursor, $mzero, $y
  rpt      $trips, BODY(1f, 2f)
1:
  { ldst64pace $row0, $column, $pointers+=, $strides, DOWN     ; f16v4istacc $column, $row2, $odd_row, TISTACC_P1 }
  { ldst64pace $odd_row, $column, $pointers+=, $strides, BACK  ; f16v4stacc  $column, TSTACC_P0 }
  { ldst64pace $row2, $column, $pointers+=, $strides, DOWN     ; f16v4stacc  $column, TSTACC_P1 }
  { ldst64pace $odd_row, $column, $pointers+=, $strides, DOWN  ; f16v4istacc $column, $row0, $odd_row, TISTACC_P0 }
2:
  { st64pace $column, $pointers+=, $strides, Y_DOWN            ; f16v4istacc $column, $row2, $odd_row, TISTACC_P1 }
  { st64pace $column, $pointers+=, $strides, Y_BACK            ; f16v4stacc  $column, TSTACC_P0 }
  { st64pace $column, $pointers+=, $strides, Y_DOWN            ; f16v4stacc  $column, TSTACC_P1 }
  { st64pace $column, $pointers+=, $strides, Y_DOWN            ; f16v4istacc $column, $azeros, $azeros, TISTACC_P0 }
  { st64pace $column, $pointers+=, $strides, Y_DOWN            ; f16v4istacc $column, $azeros, $azeros, TISTACC_P1 }
  st64pace $column, $pointers+=, $strides, Y_DOWN
  add     $x, $x, 8
  add     $y, $y, $y_step
  brnzdec $strips, .Lstrip

  add     $block, $block, CTXT_WORKERS
.Ltest_block:
  ld32    $scratch, $mvertex_base, STATE_BLOCKS
  cmpult  $scratch, $block, $scratch
  brnz    $scratch, .Lblock
  exitz   $mzero
