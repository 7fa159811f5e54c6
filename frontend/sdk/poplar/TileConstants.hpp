// ipujit's stand-in for Poplar's tile constants.
#pragma once

#include <arch/gc_tile_defines.h>

#define NUM_WORKERS CTXT_WORKERS
#define CSR_UPPER_MASK 0xff
#define NUM_STRIDE_BITS 10
#define CONV_UNIT_INPUT_LOAD_ELEMS_FLOAT 2
#define CONV_UNIT_INPUT_LOAD_ELEMS_HALF 4
