// The edit distance between two byte strings, on the supervisor alone: a stack frame, a call for
// each byte of `a`, and a counted loop over `b`.
//
// `row` receives the distance from all of `a` to each prefix of `b`, so it is one longer than `b`
// and its last element is the answer. Either string may be empty.
#include "common.h"

// Vertex state, in words.
#define STATE_A        0
#define STATE_A_LENGTH 1
#define STATE_B        2
#define STATE_B_LENGTH 3
#define STATE_ROW      4

// The frame, in words: the caller's registers, then what the inner function would overwrite.
#define SAVED_M7    0
#define SAVED_M8    1
#define SAVED_LR    2
#define A_NEXT      3
#define A_LEFT      4
#define FRAME_BYTES 24

#define state    m0
#define letter   m1
#define b_next   m2
#define left     m3
#define row      m4
#define diagonal m5
#define above    m6
#define best     m7
#define scratch  m8

FUNCTION edit_distance, supervisor, FRAME_BYTES
  add     $sp, $sp, -FRAME_BYTES
  ld32    $row, $state, STATE_ROW
  ld32    $left, $state, STATE_B_LENGTH
  st32    $m7, $sp, SAVED_M7
  st32    $m8, $sp, SAVED_M8
  st32    $lr, $sp, SAVED_LR

  // From nothing, a prefix is as far away as it is long.
  setzi   $best, 0
.Lfirst_row:
  st32step $best, $mzero, $row+=, 1
  add     $best, $best, 1
  brnzdec $left, .Lfirst_row

  ld32    $scratch, $state, STATE_A
  ld32    $left, $state, STATE_A_LENGTH
  bri     .Ltest_letter
.Lletter:
  ldz8step $letter, $mzero, $scratch+=, 1
  st32    $left, $sp, A_LEFT
  st32    $scratch, $sp, A_NEXT
  call    $lr, .Lextend
  ld32    $scratch, $sp, A_NEXT
  ld32    $left, $sp, A_LEFT
.Ltest_letter:
  brnzdec $left, .Lletter

  ld32    $lr, $sp, SAVED_LR
  ld32    $m7, $sp, SAVED_M7
  ld32    $m8, $sp, SAVED_M8
  add     $sp, $sp, FRAME_BYTES
  br      $lr

// Updates the row for one more byte of `a`, given in $letter. Keeps only $state and $letter.
.Lextend:
  ld32    $row, $state, STATE_ROW
  ld32    $b_next, $state, STATE_B
  ld32    $left, $state, STATE_B_LENGTH
  ld32    $diagonal, $row, 0
  add     $best, $diagonal, 1
  st32step $best, $mzero, $row+=, 1
  brnzdec $left, .Lcell
  br      $lr
.Lcell:
  ldz8step $scratch, $mzero, $b_next+=, 1
  ld32    $above, $row, 0
  cmpne   $scratch, $scratch, $letter
  min     $best, $best, $above          // insert or delete a byte,
  add     $scratch, $scratch, $diagonal // or else keep or change one
  add     $best, $best, 1
  mov     $diagonal, $above
  min     $best, $best, $scratch
  st32step $best, $mzero, $row+=, 1
  brnzdec $left, .Lcell
  br      $lr
