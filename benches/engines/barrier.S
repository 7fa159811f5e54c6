// Six workers each do rounds of 1,000 bundles on words of their own, and may meet after every round.
#include "poplar/TileConstants.hpp"

#define data    m0
#define flags   m1
#define rounds  m2
#define meets   m3
#define id      m4
#define round   m5
#define at      m6
#define trips   m7
#define value   m8
#define last    m9

// Replaces each of 200 words by 3 times itself, plus either the word before or a constant.
.macro KERNEL name, addend
.globl \name
.align 8
\name:
  ld32    $data, $mvertex_base, 0
  ld32    $flags, $mvertex_base, 1
  ld32    $rounds, $mvertex_base, 2
  ld32    $meets, $mvertex_base, 3
  get     $id, $WSR
  and     $id, $id, CSR_W_WSR__CTXTID_M1__MASK
  mul     $at, $id, 800
  add     $data, $data, $at
  ld32    $round, $flags, $id
  add     $rounds, $rounds, $round
1:
  mov     $at, $data
  setzi   $trips, 199
  setzi   $last, 1
2:
  ld32    $value, $at, 0
  mul     $value, $value, 3
  add     $last, $value, \addend
  st32step $last, $mzero, $at+=, 1
  brnzdec $trips, 2b

  add     $round, $round, 1
  shl     $at, $id, 2
  st32    $round, $flags, $at, 0
  brz     $meets, 4f
  setzi   $trips, CTXT_WORKERS - 1
3:
  ld32    $value, $flags, $trips
  cmpult  $value, $value, $round
  brnz    $value, 3b
  brnzdec $trips, 3b
4:
  cmpult  $value, $round, $rounds
  brnz    $value, 1b
  exitz   $mzero
.endm

KERNEL chain, $last
KERNEL stream, 1
