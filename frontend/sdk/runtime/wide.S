// 64-bit integers, low word first: the first and the result in $m0:1, and the second, or a shift, from $m2.

// Negates a pair if `sign` is all ones. It changes $m4.
.macro apply_sign low, high, sign
  xor     \low, \low, \sign
  xor     \high, \high, \sign
  cmpult  $m4, \low, \sign
  sub     \low, \low, \sign
  sub     \high, \high, \sign
  sub     \high, \high, $m4
.endm

// Unsigned: the quotient in $m0:1 and the remainder in $m2:3. Dividing by zero gives zero, and leaves the dividend.
// The dividend shifts into the remainder, $m4:5, as the quotient shifts in behind it.
.macro divide
  mov     $m4, $m0
  mov     $m5, $m1
  or      $m6, $m2, $m3
  brnz    $m6, 1f
  zero    $m0
  zero    $m1
  bri     4f
1:
  add     $sp, $sp, -8
  st32    $m7, $sp, 0
  st32    $m8, $sp, 1
  zero    $m4
  zero    $m5
  setzi   $m6, 63
2:
  shift_in $m5, $m4
  shift_in $m4, $m1
  shift_in $m1, $m0
  shl     $m0, $m0, 1
  cmpult  $m7, $m4, $m2
  cmpult  $m8, $m5, $m3
  brnz    $m8, 3f
  sub     $m8, $m5, $m3
  cmpult  $m8, $m8, $m7
  brnz    $m8, 3f
  sub     $m4, $m4, $m2
  sub     $m5, $m5, $m3
  sub     $m5, $m5, $m7
  or      $m0, $m0, 1
3:
  brnzdec $m6, 2b
  ld32    $m7, $sp, 0
  ld32    $m8, $sp, 1
  add     $sp, $sp, 8
4:
  mov     $m2, $m4
  mov     $m3, $m5
.endm

.macro shift_in high, low
  shl     \high, \high, 1
  shr     $m7, \low, 31
  or      \high, \high, $m7
.endm

// Leaves the sign of the quotient in $m5, and that of the remainder in $m6.
.macro divide_magnitudes
  shrs    $m6, $m1, 31
  shrs    $m5, $m3, 31
  apply_sign $m0, $m1, $m6
  apply_sign $m2, $m3, $m5
  xor     $m5, $m5, $m6
  add     $sp, $sp, -8
  st32    $m5, $sp, 0
  st32    $m6, $sp, 1
  divide
  ld32    $m5, $sp, 0
  ld32    $m6, $sp, 1
  add     $sp, $sp, 8
.endm

// Shifts by $m2, from 0 to 63, so that bits pass from the word `from` to the word `to`.
.macro shift from, to, from_shift, to_shift, back
  and     $m3, $m2, 32
  and     $m2, $m2, 31
  brnz    $m3, 1f
  sub     $m3, 31, $m2
  \back   $m4, \from, 1
  \back   $m4, $m4, $m3
  \to_shift \to, \to, $m2
  or      \to, \to, $m4
  \from_shift \from, \from, $m2
  br      $lr
1:
  \from_shift \to, \from, $m2
  \from_shift \from, \from, 16
  \from_shift \from, \from, 16
  br      $lr
.endm

routine __ashldi3 __supervisor_ashldi3
  shift $m0, $m1, shl, shl, shr

routine __lshrdi3 __supervisor_lshrdi3
  shift $m1, $m0, shr, shr, shl

routine __ashrdi3 __supervisor_ashrdi3
  shift $m1, $m0, shrs, shr, shl

routine __muldi3 __supervisor_muldi3
  mul     $m1, $m1, $m2
  mul     $m3, $m3, $m0
  add     $m1, $m1, $m3
  // The high word of $m0 * $m2, from their halves.
  shr     $m3, $m0, 16
  shr     $m4, $m2, 16
  mul     $m5, $m3, $m4
  add     $m1, $m1, $m5
  sort4x16lo $m5, $m0, $mzero
  mul     $m0, $m0, $m2
  sort4x16lo $m2, $m2, $mzero
  mul     $m3, $m3, $m2
  mul     $m4, $m4, $m5
  mul     $m2, $m2, $m5
  shr     $m2, $m2, 16
  add     $m3, $m3, $m2
  sort4x16lo $m2, $m3, $mzero
  add     $m4, $m4, $m2
  shr     $m3, $m3, 16
  shr     $m4, $m4, 16
  add     $m1, $m1, $m3
  add     $m1, $m1, $m4
  br      $lr

routine __udivdi3 __supervisor_udivdi3
  divide
  br      $lr

routine __umoddi3 __supervisor_umoddi3
  divide
  mov     $m0, $m2
  mov     $m1, $m3
  br      $lr

routine __divdi3 __supervisor_divdi3
  divide_magnitudes
  apply_sign $m0, $m1, $m5
  br      $lr

routine __moddi3 __supervisor_moddi3
  divide_magnitudes
  mov     $m0, $m2
  mov     $m1, $m3
  apply_sign $m0, $m1, $m6
  br      $lr
