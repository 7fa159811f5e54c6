// The compiler's builtins, each as the instruction that it stands for.
#pragma once

#define IPUJIT_NULLARY(R, name, text)                                                                                  \
  IPUJIT_INLINE R __builtin_ipu_##name() {                                                                             \
    R result;                                                                                                          \
    asm volatile(text : "=r"(result));                                                                                 \
    return result;                                                                                                     \
  }
#define IPUJIT_UNARY(R, name, X, mnemonic)                                                                             \
  IPUJIT_INLINE R __builtin_ipu_##name(X x) {                                                                          \
    R result;                                                                                                          \
    asm volatile(mnemonic " %0, %1" : "=r"(result) : "r"(x));                                                          \
    return result;                                                                                                     \
  }
#define IPUJIT_BINARY(R, name, X, Y, mnemonic)                                                                         \
  IPUJIT_INLINE R __builtin_ipu_##name(X x, Y y) {                                                                     \
    R result;                                                                                                          \
    asm volatile(mnemonic " %0, %1, %2" : "=r"(result) : "r"(x), "r"(y));                                              \
    return result;                                                                                                     \
  }
// Most have two names: the instruction's, and one that is overloaded on the operands.
#define IPUJIT_UNARY_OF(R, prefix, name, X)                                                                            \
  IPUJIT_UNARY(R, prefix##name, X, #prefix #name) IPUJIT_UNARY(R, name, X, #prefix #name)
#define IPUJIT_BINARY_OF(prefix, name, X, Y)                                                                           \
  IPUJIT_BINARY(X, prefix##name, X, Y, #prefix #name) IPUJIT_BINARY(X, name, X, Y, #prefix #name)
#define IPUJIT_FLOAT_BINARY(name)                                                                                      \
  IPUJIT_BINARY_OF(f32, name, float, float)                                                                            \
  IPUJIT_BINARY_OF(f32v2, name, float2, float2)                                                                        \
  IPUJIT_BINARY_OF(f16v2, name, half2, half2)                                                                          \
  IPUJIT_BINARY_OF(f16v4, name, half4, half4)
#define IPUJIT_FUNCTION(name) IPUJIT_UNARY_OF(float, f32, name, float) IPUJIT_UNARY_OF(half2, f16v2, name, half2)
#define IPUJIT_BITWISE(name)                                                                                           \
  IPUJIT_BINARY(int, name##_i32, int, int, #name)                                                                      \
  IPUJIT_BINARY(int, name, int, int, #name)                                                                            \
  IPUJIT_BINARY(float, name##_f32, float, float, #name)                                                                \
  IPUJIT_BINARY(float, name, float, float, #name)                                                                      \
  IPUJIT_BINARY(float2, name##_v2f32, float2, float2, #name "64")                                                      \
  IPUJIT_BINARY(float2, name, float2, float2, #name "64")
#define IPUJIT_SAME(T, name) IPUJIT_BINARY(T, name, T, T, #name)

IPUJIT_FLOAT_BINARY(absadd)
IPUJIT_FLOAT_BINARY(absmax)
IPUJIT_FLOAT_BINARY(max)
IPUJIT_FLOAT_BINARY(min)
IPUJIT_FLOAT_BINARY(cmpeq)
IPUJIT_FLOAT_BINARY(cmpne)
IPUJIT_FLOAT_BINARY(cmplt)
IPUJIT_FLOAT_BINARY(cmple)
IPUJIT_FLOAT_BINARY(cmpgt)
IPUJIT_FLOAT_BINARY(cmpge)
IPUJIT_BINARY_OF(f32, clamp, float, float2)
IPUJIT_BINARY_OF(f32v2, clamp, float2, float2)
IPUJIT_BINARY_OF(f16v2, clamp, half2, half2)
IPUJIT_BINARY_OF(f16v4, clamp, half4, half2)
IPUJIT_BINARY_OF(f32v2, rmask, float2, float)
IPUJIT_BINARY_OF(f16v4, rmask, half4, float)
IPUJIT_BINARY_OF(f32v2, axpy, float2, float2)
IPUJIT_FUNCTION(exp)
IPUJIT_FUNCTION(exp2)
IPUJIT_FUNCTION(ln)
IPUJIT_FUNCTION(log2)
IPUJIT_FUNCTION(sigm)
IPUJIT_FUNCTION(tanh)
IPUJIT_UNARY(float, rsqrt, float, "f32oorx")
IPUJIT_UNARY_OF(half, f16v2, maxc, half2)
IPUJIT_UNARY_OF(half2, f16v4, maxc, half4)
IPUJIT_UNARY_OF(float, f16v2, sum, half2)
IPUJIT_UNARY_OF(float2, f16v4, sum, half4)

IPUJIT_BITWISE(and)
IPUJIT_BITWISE(andc)
IPUJIT_BITWISE(or)
IPUJIT_UNARY(float, not_f32, float, "not")
IPUJIT_UNARY(float, not, float, "not")
IPUJIT_UNARY(float2, not_v2f32, float2, "not64")
IPUJIT_UNARY(float2, not, float2, "not64")
IPUJIT_UNARY(unsigned, bitrev8, unsigned, "bitrev8")
IPUJIT_UNARY(unsigned, cms, int, "cms")
IPUJIT_UNARY(unsigned, popc, unsigned, "popc")
IPUJIT_UNARY(unsigned, sort8, unsigned, "sort8")
IPUJIT_UNARY(unsigned, swap8, unsigned, "swap8")
IPUJIT_SAME(unsigned, roll8l)
IPUJIT_SAME(unsigned, roll8r)
IPUJIT_SAME(unsigned, roll16)
IPUJIT_SAME(unsigned, shuf8x8hi)
IPUJIT_SAME(unsigned, shuf8x8lo)
IPUJIT_SAME(unsigned, sort8x8hi)
IPUJIT_SAME(unsigned, sort8x8lo)
IPUJIT_SAME(unsigned, sort4x16hi)
IPUJIT_SAME(unsigned, sort4x16lo)
IPUJIT_SAME(half2, roll16)
IPUJIT_SAME(half2, sort4x16hi)
IPUJIT_SAME(half2, sort4x16lo)
IPUJIT_SAME(float2, roll32)
IPUJIT_SAME(float2, sort4x32hi)
IPUJIT_SAME(float2, sort4x32lo)

IPUJIT_NULLARY(void *, get_vertex_base, "mov %0, $mvertex_base")
IPUJIT_NULLARY(unsigned, get_worker_id, "get %0, $WSR\nand %0, %0, 7")
IPUJIT_NULLARY(unsigned, get_tile_id, "get %0, $TILE_ID")
IPUJIT_NULLARY(half2, f16v2grand, "f16v2grand %0")
IPUJIT_NULLARY(float2, f32v2grand, "f32v2grand %0")
IPUJIT_NULLARY(float, urand32_as_float, "urand32 %0")
IPUJIT_NULLARY(float2, urand64_as_floats, "urand64 %0")
IPUJIT_NULLARY(half, urand_f16, "urand32 %0\nf16v2sufromui %0, %0")
IPUJIT_NULLARY(float, urand_f32, "urand32 %0\nf32sufromui %0, %0")
IPUJIT_INLINE unsigned __builtin_ipu_urand32() { return ipujit::bits<unsigned>(__builtin_ipu_urand32_as_float()); }
IPUJIT_INLINE unsigned long long __builtin_ipu_urand64() {
  return ipujit::bits<unsigned long long>(__builtin_ipu_urand64_as_floats());
}

// C++ has no cycle count, so the counters are declared and never defined: reading one faults.
extern "C" unsigned __builtin_ipu_get_scount_l(), __builtin_ipu_get_scount_u();

IPUJIT_INLINE unsigned __builtin_ipu_get(unsigned char index) {
  unsigned value;
  asm volatile("get %0, %1" : "=r"(value) : "i"(unsigned(index)));
  return value;
}
IPUJIT_INLINE void __builtin_ipu_put(unsigned value, unsigned char index) {
  asm volatile("put %1, %0" : : "r"(value), "i"(unsigned(index)));
}
IPUJIT_INLINE float __builtin_ipu_ugetf(unsigned char index) {
  float value;
  asm volatile("uget %0, %1" : "=r"(value) : "i"(unsigned(index)));
  return value;
}
IPUJIT_INLINE unsigned __builtin_ipu_uget(unsigned char index) {
  return ipujit::bits<unsigned>(__builtin_ipu_ugetf(index));
}
IPUJIT_INLINE void __builtin_ipu_uputf(float value, unsigned char index) {
  asm volatile("uput %1, %0" : : "r"(value), "i"(unsigned(index)));
}
// A float is written as it is, and any other number as an integer.
IPUJIT_INLINE void __builtin_ipu_uput(float value, unsigned char index) { __builtin_ipu_uputf(value, index); }
template <class T> IPUJIT_INLINE void __builtin_ipu_uput(T value, unsigned char index) {
  __builtin_ipu_uputf(ipujit::bits<float>(unsigned(value)), index);
}
IPUJIT_INLINE void __builtin_ipu_ld64putcs(unsigned index) { asm volatile("ld64putcs %0" : : "i"(index) : "memory"); }
IPUJIT_INLINE void __builtin_ipu_ld128putcs(unsigned index) { asm volatile("ld128putcs %0" : : "i"(index) : "memory"); }

IPUJIT_INLINE uint2 __builtin_ipu_tapack(const void *first, const void *second, const void *third) {
  uint2 packed;
  asm("tapack %0, %1, %2, %3" : "=r"(packed) : "r"(first), "r"(second), "r"(third));
  return packed;
}

#define IPUJIT_ACCUMULATE(prefix, name, T)                                                                             \
  IPUJIT_INLINE void __builtin_ipu_##prefix##name(T x, T y) { asm volatile(#prefix #name " %0, %1" : : "r"(x), "r"(y)); } \
  IPUJIT_INLINE void __builtin_ipu_##name(T x, T y) { __builtin_ipu_##prefix##name(x, y); }
IPUJIT_ACCUMULATE(f16v2, cmac, half2)
IPUJIT_ACCUMULATE(f16v4, cmac, half4)
IPUJIT_ACCUMULATE(f32, mac, float)
IPUJIT_ACCUMULATE(f32v2, mac, float2)

#define IPUJIT_GINA(name, T, mnemonic)                                                                                 \
  IPUJIT_INLINE T __builtin_ipu_##name(T x, unsigned flags) {                                                          \
    T result;                                                                                                          \
    asm volatile(mnemonic " %0, %1, %2" : "=r"(result) : "r"(x), "i"(flags));                                          \
    return result;                                                                                                     \
  }
IPUJIT_GINA(f16v2gina, half2, "f16v2gina")
IPUJIT_GINA(gina, half2, "f16v2gina")
IPUJIT_GINA(f32v2gina, float2, "f32v2gina")
IPUJIT_GINA(gina, float2, "f32v2gina")

IPUJIT_INLINE void __builtin_ipu_f32v2aop(float2 x, float2 y, unsigned char flags) {
  asm volatile("f32v2aop %0, %1, %2" : : "r"(x), "r"(y), "i"(unsigned(flags)));
}
IPUJIT_INLINE void __builtin_ipu_aop(float2 x, float2 y, unsigned char flags) { __builtin_ipu_f32v2aop(x, y, flags); }

// A scalar test gives 1, and a lane of a vector gives all ones.
#define IPUJIT_LANE_TEST(name, R, suffix, X)                                                                           \
  IPUJIT_INLINE R __builtin_ipu_##name##_##suffix(X x) {                                                               \
    R result;                                                                                                          \
    for (unsigned lane = 0; lane != sizeof x / sizeof x[0]; ++lane) result[lane] = -__builtin_ipu_##name(float(x[lane])); \
    return result;                                                                                                     \
  }                                                                                                                    \
  IPUJIT_INLINE R __builtin_ipu_##name(X x) { return __builtin_ipu_##name##_##suffix(x); }
#define IPUJIT_TEST(name)                                                                                              \
  IPUJIT_INLINE int __builtin_ipu_##name##_f32(float x) { return __builtin_##name(x) != 0; }                           \
  IPUJIT_INLINE int __builtin_ipu_##name(float x) { return __builtin_##name(x) != 0; }                                 \
  IPUJIT_LANE_TEST(name, int2, v2f32, float2)                                                                          \
  IPUJIT_LANE_TEST(name, short2, v2f16, half2)                                                                         \
  IPUJIT_LANE_TEST(name, short4, v4f16, half4)
IPUJIT_TEST(isfinite)
IPUJIT_TEST(isinf)
IPUJIT_TEST(isnan)
