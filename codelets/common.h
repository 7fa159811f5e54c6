// What the example kernels share: entry points, loop lengths and ways to divide work.
#ifndef CODELETS_COMMON_H
#define CODELETS_COMMON_H

#include "poplar/StackSizeDefs.hpp"
#include "poplar/TileConstants.hpp"

#define LAST_WORKER (CTXT_WORKERS - 1)

// The second operand of a `rpt` whose body lies between two labels.
#define BODY(first, end) ((end - first) / 8 - 1)

// Opens a global function in a section of its own. `mode` is worker or supervisor.
.macro FUNCTION name, mode, stack_bytes=0
  DEF_STACK_USAGE \stack_bytes \name
  .section .text.\name
  .globl \name
  .type \name, @function
  .\mode
  .align 8
\name:
.endm

// id = the number of the running worker, from 0 to 5.
.macro WORKER_ID id
  get     \id, $WSR
  and     \id, \id, CSR_W_WSR__CTXTID_M1__MASK
.endm

// value = value / 6, rounded up. There is no integer division, so this multiplies by 2^18 / 6.
// That is exact up to 98,298, and a tile holds only 79,872 64-bit words.
.macro SIXTH value, temp
  add     \value, \value, LAST_WORKER
  setzi   \temp, 43691
  mul     \value, \value, \temp
  shr     \value, \value, 18
.endm

// Deals items out like cards: worker `id` takes items id, id + 6, and so on.
// `items` holds the total before, and this worker's share after.
.macro DEAL items, id, temp
  sub     \items, \items, \id
  SIXTH   \items, \temp
.endm

// Cuts items into six runs, for loops that cannot stride. The last worker's run ends with the last item.
// Before: the total in `items`, the worker's number in `first`. After: its run's length and first item.
.macro SLICE items, first, longest, temp
  mov     \longest, \items
  SIXTH   \longest, \temp
  mul     \first, \first, \longest
  min     \first, \first, \items
  sub     \items, \items, \first
  min     \items, \items, \longest
.endm

// The accumulators keep whatever the last vertex left, and arithmetic on that can trap.
.macro CLEAR_ACCUMULATORS temp
  setzi   \temp, 1 << CSR_W_FP_CLR__ZAACC__SHIFT
  uput    $FP_CLR, \temp
.endm

#endif
