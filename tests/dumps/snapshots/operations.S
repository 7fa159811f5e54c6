// One instruction for each way in which an operation is printed.
#include "arch/gc_tile_defines.h"
.globl supervisor
.supervisor
supervisor:
  put $CCCSLOAD, $m1
  ld128putcs 4
  setzi $m1, worker
  run $m1, $m0, 2
  sync 2
  runall $m1, $m0, 2
  call $lr, 1f
  trap 1
1:
  br $lr
.worker
worker:
  get $m0, $WSR
  shrs $m0, $m1, 3
  add $m0, $m1, -3
  popc $m0, $m1
  roll8l $m0, $m1, $m2
  movz $m0, $m1, $m2
  atom $m0, $a1
  tapack $m0:1, $m2, $m3, $m4
  lds16 $m0, $m1, $m2, 3
  ld128step $a0:3, $m1, $m2+=, $m3
  st32 $m0, $mworker_base, 1
  ldd16v2a32 $a0, $m0++, $m1, $m2@
  ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m2, 0b110001
  brneg $m0, worker
  setzi $a0, 7
  mov $a0:1, $a2:3
  andc $a0, $a1, 0x80000000
  sort4x32hi $a0:1, $a2:3, $a4:5
  f16v4mul $a0:1, $a2:BU, $a4:5
  f32cmple $a0, $a1, $a2
  f32oorx $a0, $a1
  f32int $a0, $a1, 3
  f16v4sum $a0:1, $a2:3
  f16v8tof8 $a0:1, $a4:7
  f16v8sqacc $a0:3
  f16v4cmac $a0:1, $a2:3
  f16v4mix $a0:1, $a2:3, $a4:5
  f16v4gacc $a0:1
  f32v2gina $a0:1, $a2:3, 1
  f16v4stacc $a0:1, TSTACC_P0
  f16v4stacc $a0:1, TSTACC_P1
  f16v4istacc $a0:1, $a2:3, $a4:5, TISTACC_P1
  f16v4sihoamp $a0, $a2:3, $a4:5, TAMP_F16V4_E4_P2
  urand64 $a0:1
  f16v2grand $a0
  f32v2rmask $a0:1, $a2:3, $a4
  uget $a0, $FP_STS
  uput $TAS, $a0
  exitnz $m0
