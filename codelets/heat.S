// One round of the heat equation on a block of f32 cells: each becomes the mean of its four neighbours.
//
// A block has a halo of one row above and below, and of two columns on each side, which keeps its pairs of cells
// 8-byte aligned. The halo is read and not written. Rows have an even number of cells.
#include "common.h"

// Vertex state, in words. The sizes include the halo.
#define STATE_OLD     0
#define STATE_NEW     1
#define STATE_ROWS    2
#define STATE_COLUMNS 3

#define QUARTER 0x3e800000

#define north    m0
#define middle   m1
#define south    m2
#define new      m3
#define rows     m4
#define pairs    m5
#define pitch    m6
#define skip     m7
#define id       m8
#define scratch  m9

#define sum      a0:1
#define other    a2:3
#define west     a2
#define east     a3
#define cells    a4:5
#define left     a4
#define right    a5
#define quarter  a6

FUNCTION heat, worker
  ld32    $north, $mvertex_base, STATE_OLD
  ld32    $new, $mvertex_base, STATE_NEW
  ld32    $rows, $mvertex_base, STATE_ROWS
  ld32    $pitch, $mvertex_base, STATE_COLUMNS
  add     $rows, $rows, -2
  WORKER_ID $id
  DEAL    $rows, $id, $scratch
  ldconst $quarter, QUARTER
  shr     $pairs, $pitch, 1
  add     $pairs, $pairs, -2
  shl     $pitch, $pitch, 2

  // From the end of one of this worker's rows to the start of its next.
  mul     $skip, $pitch, LAST_WORKER
  add     $skip, $skip, 16
  mul     $scratch, $id, $pitch
  add     $scratch, $scratch, 8
  add     $north, $north, $scratch
  add     $new, $new, $scratch
  add     $new, $new, $pitch
  add     $middle, $north, $pitch
  add     $south, $middle, $pitch
  // One cell behind, so that both neighbours in the row have offsets that are not negative.
  add     $middle, $middle, -4
  setzi   $scratch, 4
  bri     4f

  .align 8
1:
  { rpt      $pairs, BODY(2f, 3f)            ; fnop }
2:
  { ld64step $sum, $mzero, $north+=, 1       ; fnop }
  { ld64step $other, $mzero, $south+=, 1     ; fnop }
  { ld64     $cells, $middle, $scratch, 0    ; f32v2add $sum, $sum, $other }
  { ld32     $east, $middle, 3               ; fnop }
  { ld32step $west, $mzero, $middle+=, 2     ; f32add   $east, $east, $left }
  { nop                                      ; f32add   $west, $west, $right }
  { nop                                      ; f32v2add $sum, $sum, $other }
  { nop                                      ; f32v2mul $sum, $quarter:B, $sum }
  { st64step $sum, $mzero, $new+=, 1         ; fnop }
3:
  add     $north, $north, $skip
  add     $middle, $middle, $skip
  add     $south, $south, $skip
  add     $new, $new, $skip
4:
  brnzdec $rows, 1b
  exitz   $mzero
