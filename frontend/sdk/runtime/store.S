// Stores at $m0 that are narrower than a word, or misaligned. Each rewrites whole words, so two contexts that store
// into one word race. The value is in $m1, or in $a0 if the name has an `f`.

// Replaces the byte at $m0 with the low byte of $m1.
.macro store_byte
  and     $m2, $m0, 3
  shl     $m2, $m2, 3
  andc    $m3, $m0, 3
  setzi   $m4, 0xff
  shl     $m4, $m4, $m2
  shl     $m2, $m1, $m2
  and     $m2, $m2, $m4
  ld32    $m5, $m3, 0
  andc    $m5, $m5, $m4
  or      $m5, $m5, $m2
  st32    $m5, $m3, 0
.endm

// Replaces the half at $m0, which is even, with the low half of $m1.
.macro store_half
  andc    $m3, $m0, 3
  and     $m2, $m0, 2
  ld32    $m4, $m3, 0
  brnz    $m2, 1f
  shr     $m4, $m4, 16
  sort4x16lo $m4, $m1, $m4
  bri     2f
1:
  sort4x16lo $m4, $m4, $m1
2:
  st32    $m4, $m3, 0
.endm

// Stores $m1 as `count` pieces of `bytes` each.
.macro in_pieces count, store, bytes
  setzi   $m6, \count - 1
3:
  \store
  add     $m0, $m0, \bytes
  shr     $m1, $m1, 8 * \bytes
  brnzdec $m6, 3b
.endm

routine __st8
  store_byte
  br      $lr

routine __st16
  store_half
  br      $lr

routine __st16f
  mov     $m1, $a0
  store_half
  br      $lr

routine __st16_misaligned __supervisor_st16_misaligned
  in_pieces 2, store_byte, 1
  br      $lr

routine __st16f_misaligned
  mov     $m1, $a0
  in_pieces 2, store_byte, 1
  br      $lr

routine __st32_align1 __supervisor_st32_align1
  in_pieces 4, store_byte, 1
  br      $lr

routine __st32f_align1
  mov     $m1, $a0
  in_pieces 4, store_byte, 1
  br      $lr

routine __st32_align2 __supervisor_st32_align2
  in_pieces 2, store_half, 2
  br      $lr

routine __st32f_align2
  mov     $m1, $a0
  in_pieces 2, store_half, 2
  br      $lr
