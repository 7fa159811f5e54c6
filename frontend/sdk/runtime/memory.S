// The C library's routines for $m2 bytes at $m0. They move whole words wherever alignment allows.

// Replaces the byte at the address `at` with the low byte of $m4. It changes $m4 to $m6.
.macro put_byte at
  and      $m4, $m4, 0xff
  and      $m5, \at, 3
  shl      $m5, $m5, 3
  shl      $m4, $m4, $m5
  setzi    $m6, 0xff
  shl      $m6, $m6, $m5
  andc     $m5, \at, 3
  ld32     $m5, $m5, 0
  andc     $m5, $m5, $m6
  or       $m4, $m4, $m5
  andc     $m5, \at, 3
  st32     $m4, $m5, 0
.endm

// Writes upward from $m0. The macros `byte` and `word` load $m4; words are used when `misfit` has no low bits.
.macro upward byte, word, misfit
  mov      $m3, $m0
1:
  brz      $m2, 4f
  or       $m4, $m3, \misfit
  and      $m4, $m4, 3
  shr      $m5, $m2, 2
  brnz     $m4, 3f
  brz      $m5, 3f
  and      $m2, $m2, 3
  add      $m5, $m5, -1
2:
  \word
  st32step $m4, $mzero, $m3+=, 1
  brnzdec  $m5, 2b
  bri      1b
3:
  \byte
  put_byte $m3
  add      $m3, $m3, 1
  add      $m2, $m2, -1
  bri      1b
4:
  br       $lr
.endm

.macro copy_upward
  upward "ldz8step $m4, $mzero, $m1+=, 1", "ld32step $m4, $mzero, $m1+=, 1", $m1
.endm

routine memset __supervisor_memset
  shuf8x8lo  $m1, $m1, $m1
  sort4x16lo $m1, $m1, $m1
  upward "mov $m4, $m1", "mov $m4, $m1", $mzero

routine memcpy __supervisor_memcpy
  copy_upward

routine memmove __supervisor_memmove
  sub      $m3, $m0, $m1
  cmpult   $m3, $m3, $m2
  brnz     $m3, 5f
  copy_upward
  // The destination starts within the source, so the copy must go downward.
5:
  brz      $m2, 7f
  add      $m3, $m0, $m2
  add      $m4, $m1, $m2
  or       $m4, $m4, $m3
  and      $m4, $m4, 3
  cmpult   $m5, $m2, 4
  or       $m4, $m4, $m5
  brnz     $m4, 6f
  add      $m2, $m2, -4
  ld32     $m4, $m1, $m2, 0
  st32     $m4, $m0, $m2, 0
  bri      5b
6:
  add      $m2, $m2, -1
  add      $m3, $m3, -1
  ldz8     $m4, $m1, $m2, 0
  put_byte $m3
  bri      5b
7:
  br       $lr

routine memcmp __supervisor_memcmp
  zero     $m3
  bri      2f
1:
  ldz8step $m3, $mzero, $m0+=, 1
  ldz8step $m4, $mzero, $m1+=, 1
  sub      $m3, $m3, $m4
  brnz     $m3, 3f
2:
  brnzdec  $m2, 1b
3:
  mov      $m0, $m3
  br       $lr
