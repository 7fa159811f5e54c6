// Comparisons of $a0 with $a1 that raise no exception on a quiet NaN. They leave all ones or zero in $m0.

// Gives `unordered` if either is a quiet NaN. Otherwise `test` decides.
.macro quietly test, unordered
  f32class $a2, $a0
  { mov    $m0, $a2      ; f32class $a2, $a1 }
  mov      $m1, $a2
  cmpeq    $m0, $m0, 2
  cmpeq    $m1, $m1, 2
  or       $m0, $m0, $m1
  brz      $m0, 1f
  add      $m0, $mzero, \unordered
  br       $lr
1:
  \test
  mov      $m0, $a2
  br       $lr
.endm

.macro compare relation, unordered
  quietly "f32cmp\relation $a2, $a0, $a1", \unordered
.endm

routine __strict_f32cmp_oeq
  compare eq, 0

routine __strict_f32cmp_one
  compare ne, 0

routine __strict_f32cmp_olt
  compare lt, 0

routine __strict_f32cmp_ole
  compare le, 0

routine __strict_f32cmp_ogt
  compare gt, 0

routine __strict_f32cmp_oge
  compare ge, 0

routine __strict_f32cmp_ueq
  compare eq, -1

routine __strict_f32cmp_une
  compare ne, -1

routine __strict_f32cmp_ult
  compare lt, -1

routine __strict_f32cmp_ule
  compare le, -1

routine __strict_f32cmp_ugt
  compare gt, -1

routine __strict_f32cmp_uge
  compare ge, -1

routine __strict_f32cmp_ord
  quietly "f32cmpeq $a2, $a0, $a0; f32cmpeq $a3, $a1, $a1; and $a2, $a2, $a3", 0

routine __strict_f32cmp_uno
  quietly "f32cmpne $a2, $a0, $a0; f32cmpne $a3, $a1, $a1; or $a2, $a2, $a3", -1
