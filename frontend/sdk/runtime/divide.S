// Division of $m0 by $m1. Dividing by zero gives zero, and leaves the dividend as the remainder.

// Unsigned: the quotient in $m0 and the remainder in $m2. It finds one bit for each that the quotient can have.
.macro divide
  mov     $m2, $m0
  zero    $m0
  brz     $m1, 3f
  clz     $m3, $m1
  clz     $m4, $m2
  sub     $m3, $m3, $m4
  brneg   $m3, 3f
  shl     $m1, $m1, $m3
1:
  shl     $m0, $m0, 1
  cmpult  $m4, $m2, $m1
  brnz    $m4, 2f
  sub     $m2, $m2, $m1
  or      $m0, $m0, 1
2:
  shr     $m1, $m1, 1
  brnzdec $m3, 1b
3:
.endm

// Negates `value` into `result` if `sign` is all ones. `abs` would lose the least integer.
.macro apply_sign result, value, sign
  xor     \result, \value, \sign
  sub     \result, \result, \sign
.endm

.macro divide_magnitudes
  shrs    $m5, $m0, 31
  shrs    $m6, $m1, 31
  apply_sign $m0, $m0, $m5
  apply_sign $m1, $m1, $m6
  divide
.endm

routine __udivsi3 __supervisor_udivsi3
  divide
  br      $lr

routine __umodsi3 __supervisor_umodsi3
  divide
  mov     $m0, $m2
  br      $lr

routine __divsi3 __supervisor_divsi3
  divide_magnitudes
  xor     $m5, $m5, $m6
  apply_sign $m0, $m0, $m5
  br      $lr

routine __modsi3 __supervisor_modsi3
  divide_magnitudes
  apply_sign $m0, $m2, $m5
  br      $lr
