// What compiled code calls without saying so: halves, the operands of inline assembly, and the emulator's hooks.
#pragma once

#define IPUJIT_HELPER inline __attribute__((used, always_inline, nodebug))
#define IPUJIT_SHARED __attribute__((weak, nodebug))

namespace ipujit {
template <class To, class From> IPUJIT_INLINE To bits(From from) { return __builtin_bit_cast(To, from); }

constexpr unsigned LEAST_NORMAL_HALF = (127 - 14) << 23;
constexpr unsigned LEAST_THAT_OVERFLOWS_HALF = 0x477ff000;

// Adding a power of two whose last place is the half's makes the addition do the rounding.
IPUJIT_INLINE unsigned nearestHalf(float value) {
  unsigned word = bits<unsigned>(value), exponent = word & 0x7f800000;
  exponent = exponent > LEAST_NORMAL_HALF ? exponent : LEAST_NORMAL_HALF;
  unsigned rounder = exponent + (13 << 23);
  unsigned units = bits<unsigned>(__builtin_fabsf(value) + bits<float>(rounder)) - rounder;
  return (((exponent - LEAST_NORMAL_HALF) >> 13) + units) | (word >> 16 & 0x8000);
}
} // namespace ipujit

extern "C" {
// The emulator supplies these.
void __ipujit_stray(unsigned address, unsigned bytes, unsigned site);
void __ipujit_access(unsigned address, unsigned description, unsigned site);
int __ipujit_refuel(unsigned site);
void __ipujit_overflow();
[[noreturn]] void __ipujit_divided_by_zero();
void __ipujit_assembly(unsigned key, unsigned long long *operands);
unsigned __ipujit_narrow_on_tile(float value);

// Keeps the imports that are called only once the emulator has added its checks.
IPUJIT_SHARED void __ipujit_hooks() {
  __ipujit_access(0, 0, 0);
  __ipujit_stray(__ipujit_refuel(0), 0, 0);
  __ipujit_overflow();
}

// Magnitudes below this are narrowed to nearest. The emulator makes it zero while rounding is stochastic.
IPUJIT_SHARED unsigned __ipujit_plain_below = ipujit::LEAST_THAT_OVERFLOWS_HALF;
IPUJIT_SHARED unsigned long long __ipujit_operands[64];

IPUJIT_HELPER void __ipujit_put(unsigned index, unsigned long long value) { __ipujit_operands[index] = value; }
IPUJIT_HELPER unsigned long long __ipujit_get(unsigned index) { return __ipujit_operands[index]; }
IPUJIT_HELPER void __ipujit_execute(unsigned key) { __ipujit_assembly(key, __ipujit_operands); }

// Calls that were merged would lose their lines.
IPUJIT_HELPER void __ipujit_check_divisor(unsigned isZero) {
  if (isZero) [[clang::nomerge]] __ipujit_divided_by_zero();
}

IPUJIT_HELPER float __ipujit_widen(unsigned half) {
  unsigned exponent = half & 0x7c00, leadingOne = exponent ? 0 : ipujit::LEAST_NORMAL_HALF;
  unsigned bias = exponent == 0x7c00 ? (255 - 31) << 23 : exponent ? (127 - 15) << 23 : leadingOne;
  float magnitude = ipujit::bits<float>(((half & 0x7fff) << 13) + bias) - ipujit::bits<float>(leadingOne);
  return ipujit::bits<float>(ipujit::bits<unsigned>(magnitude) | (half & 0x8000) << 16);
}

// The result of arithmetic or a conversion. What may overflow is left to the tile's own instruction.
IPUJIT_HELPER unsigned __ipujit_narrow(float value) {
  bool isPlain = (ipujit::bits<unsigned>(value) & 0x7fffffff) < __ipujit_plain_below;
  return __builtin_expect(isPlain, 1) ? ipujit::nearestHalf(value) : __ipujit_narrow_on_tile(value);
}

// The compiler may hold a half as a float. These two move it there and back with every bit intact.
IPUJIT_SHARED float __extendhfsf2(unsigned half) {
  if ((half & 0x7c00) != 0x7c00) return __ipujit_widen(half);
  return ipujit::bits<float>((half & 0x8000) << 16 | 0x7f800000 | (half & 0x3ff) << 13);
}
IPUJIT_SHARED unsigned __truncsfhf2(float value) {
  unsigned word = ipujit::bits<unsigned>(value), magnitude = word & 0x7fffffff;
  if (magnitude < ipujit::LEAST_THAT_OVERFLOWS_HALF) return ipujit::nearestHalf(value);
  return (word >> 16 & 0x8000) | 0x7c00 | (magnitude > 0x7f800000 ? word >> 13 & 0x3ff : 0);
}
}
