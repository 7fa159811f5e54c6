// ipujit's stand-in for Poplar's support of `half` in the standard library.
#pragma once

#include <ipujit/functions.h>
#include <limits>

namespace std {
template <> class numeric_limits<half> : public numeric_limits<float> {
  static constexpr half of(unsigned short bits) { return __builtin_bit_cast(half, bits); }

public:
  static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
  static constexpr int min_exponent = -13, min_exponent10 = -4, max_exponent = 16, max_exponent10 = 4;
  static constexpr half min() { return of(0x0400); }
  static constexpr half max() { return of(0x7bff); }
  static constexpr half lowest() { return of(0xfbff); }
  static constexpr half epsilon() { return of(0x1400); }
  static constexpr half round_error() { return of(0x3800); }
  static constexpr half infinity() { return of(0x7c00); }
  static constexpr half quiet_NaN() { return of(0x7e00); }
  static constexpr half signaling_NaN() { return of(0x7d00); }
  static constexpr half denorm_min() { return of(0x0001); }
};

// These are templates so that no integer or double converts to `half` to call one.
#define IPUJIT_FOR_HALF(R) template <class T, enable_if_t<is_same<T, half>::value, int> = 0> IPUJIT_INLINE R
#define IPUJIT_OF_ONE(name) IPUJIT_FOR_HALF(half) name(T x) { return __builtin_##name##f(x); }
#define IPUJIT_OF_TWO(name) IPUJIT_INLINE half name(half x, half y) { return __builtin_##name##f(x, y); }
IPUJIT_MATH_FUNCTIONS(IPUJIT_OF_ONE, IPUJIT_OF_TWO)
IPUJIT_FOR_HALF(half) abs(T x) { return __builtin_fabsf(x); }
IPUJIT_INLINE bool isnan(half x) { return __builtin_isnan(float(x)); }
IPUJIT_INLINE bool isinf(half x) { return __builtin_isinf(float(x)); }
IPUJIT_INLINE bool isfinite(half x) { return __builtin_isfinite(float(x)); }
IPUJIT_INLINE bool signbit(half x) { return ipujit::bits<short>(x) < 0; }
IPUJIT_INLINE half fma(half x, half y, half z) { return float(x) * float(y) + float(z); }
#undef IPUJIT_OF_ONE
#undef IPUJIT_OF_TWO
} // namespace std
