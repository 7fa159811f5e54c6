// Small kernels for the tests of the bindings.

// State: a span of words, then anything. Fills the span with the words of the state that follow it.
.globl copy_state
copy_state:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  add  $m2, $mvertex_base, 8
  bri  2f
1:
  ld32step $m3, $mzero, $m2+=, 1
  st32step $m3, $mzero, $m0+=, 1
2:
  brnzdec $m1, 1b
  exitz $mzero

// State: the address of a span of words, then a pointer. Copies the words to the pointer.
.globl copy_indirect
copy_indirect:
  ld32 $m2, $mvertex_base, 0
  ld32 $m0, $m2, 0
  ld32 $m1, $m2, 1
  ld32 $m2, $mvertex_base, 1
  bri  2f
1:
  ld32step $m3, $mzero, $m0+=, 1
  st32step $m3, $mzero, $m2+=, 1
2:
  brnzdec $m1, 1b
  exitz $mzero

// State: a pointer. Stores a random word there.
.globl draw
draw:
  ld32 $m0, $mvertex_base, 0
  urand32 $a0
  st32 $a0, $m0, 0
  exitz $mzero

// State: a pointer. Loads the word there, and drops it.
.globl peek
peek:
  ld32 $m0, $mvertex_base, 0
  ld32 $m0, $m0, 0
  exitz $mzero

// State: a pointer. Waits for the word there to be zero.
.globl spin
spin:
  ld32 $m0, $mvertex_base, 0
1:
  ld32 $m1, $m0, 0
  brnz $m1, 1b
  exitz $mzero

// Loads from two tensors at once, so they must lie in different banks.
.globl load_both
load_both:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  tapack $m2:3, $m0, $m1, $mzero
  ld2x64pace $a0:1, $a2:3, $m2:3+=, $mzero, 0
  exitz $mzero
