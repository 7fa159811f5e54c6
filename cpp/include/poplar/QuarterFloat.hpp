// ipujit's stand-in for Poplar's 8-bit floats.
#pragma once

struct quarter {
  unsigned char __bits;
};

struct quarter_metadata {
  enum format : unsigned char { f152, f143 };
  format fmt;
  signed char scale;
};

extern "C" float __ipujit_from_quarter(unsigned bits, unsigned isF143, int scale);
extern "C" unsigned __ipujit_to_quarter(float value, unsigned isF143, int scale, unsigned nanOnOverflow);

namespace poplar {
using ::quarter;
using ::quarter_metadata;
using MetadataType = unsigned char;

// The top bit is the format, and the low six are a signed power of two.
IPUJIT_INLINE quarter_metadata unpackMetadata(const MetadataType *packed) {
  return {quarter_metadata::format(*packed >> 7), static_cast<signed char>(int(unsigned(*packed) << 26) >> 26)};
}
IPUJIT_INLINE MetadataType packMetadata(quarter_metadata metadata) { return metadata.fmt << 7 | (metadata.scale & 63); }

IPUJIT_INLINE float toFloat(quarter value, quarter_metadata metadata) {
  return __ipujit_from_quarter(value.__bits, metadata.fmt, metadata.scale);
}
IPUJIT_INLINE half toHalf(quarter value, quarter_metadata metadata) { return toFloat(value, metadata); }
IPUJIT_INLINE quarter toQuarter(float value, quarter_metadata metadata, bool nanOnOverflow = true) {
  return {static_cast<unsigned char>(__ipujit_to_quarter(value, metadata.fmt, metadata.scale, nanOnOverflow))};
}
} // namespace poplar
