// ipujit's stand-in for Poplar's half that overflows to infinity, as IEEE 754 has it.
#pragma once

namespace poplar {
class IeeeHalf {
  unsigned short bits = 0;

public:
  IeeeHalf() = default;
  IPUJIT_INLINE IeeeHalf(float value) : bits(value != value ? 0x7e00 : __truncsfhf2(value)) {}
  IPUJIT_INLINE operator float() const { return __ipujit_widen(bits); }
  IPUJIT_INLINE unsigned short bit16() const { return bits; }
  static IPUJIT_INLINE IeeeHalf fromBits(unsigned short bits) { return ipujit::bits<IeeeHalf>(bits); }
};
} // namespace poplar
