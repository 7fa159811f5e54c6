// ipujit's stand-in for the SDK's description of the tile. Masks are not shifted.
#pragma once

#define TEXCH_SYNCZONE_LOCAL 2

#define CSR_W_WSR__CTXTID_M1__SHIFT 0
#define CSR_W_WSR__CTXTID_M1__MASK 7

// The rest is appended from the emulator's memory layout, register numbers and fields, and instruction table.
