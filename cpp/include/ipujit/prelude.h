// Included before every source: what Graphcore's compiler knows without any header.
#pragma once
#pragma clang system_header

// Without debug information, a fault inside such a function is blamed on the line that calls it.
#define IPUJIT_INLINE inline __attribute__((always_inline, nodebug))

typedef __fp16 half;

// No vector is aligned to more than 8 bytes on a tile.
#define IPUJIT_VECTOR(element, name, lanes)                                                                            \
  typedef element name##lanes                                                                                          \
      __attribute__((vector_size(lanes * sizeof(element)), aligned(lanes * sizeof(element) < 8 ? lanes * sizeof(element) : 8)));
#define IPUJIT_VECTORS(element, name) IPUJIT_VECTOR(element, name, 2) IPUJIT_VECTOR(element, name, 4)
IPUJIT_VECTORS(char, char)
IPUJIT_VECTORS(unsigned char, uchar)
IPUJIT_VECTORS(short, short)
IPUJIT_VECTORS(unsigned short, ushort)
IPUJIT_VECTORS(int, int)
IPUJIT_VECTORS(unsigned, uint)
IPUJIT_VECTORS(long, long)
IPUJIT_VECTORS(unsigned long, ulong)
IPUJIT_VECTORS(half, half)
IPUJIT_VECTORS(float, float)
IPUJIT_VECTOR(half, half, 8)
IPUJIT_VECTOR(long long, longlong, 2)
IPUJIT_VECTOR(unsigned long long, ulonglong, 2)

typedef unsigned short rptsize_t;

#include <ipujit/runtime.h>
#ifdef __IPU__
#include <ipujit/builtins.h>
#endif
