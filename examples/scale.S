// y = x * factor, in single precision, on six workers.
#include "poplar/TileConstants.hpp"

.globl scale
.align 8
scale:
  ld32 $m0, $mvertex_base, 0  // x
  ld32 $m1, $mvertex_base, 1  // its length
  ld32 $m2, $mvertex_base, 2  // y
  ld32 $a0, $mvertex_base, 3  // factor
  get  $m3, $WSR
  and  $m3, $m3, CSR_W_WSR__CTXTID_M1__MASK
  bri  2f
1:
  ld32 $a1, $m0, $m3
  f32mul $a1, $a1, $a0
  st32 $a1, $m2, $m3
  add  $m3, $m3, CTXT_WORKERS
2:
  cmpult $m4, $m3, $m1
  brnz $m4, 1b
  exitz $mzero
