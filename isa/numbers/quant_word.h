// The fixpipe's 64-bit quantisation word.
#pragma once

#include <bit>
#include <cstdint>

namespace cubesim {

class QuantWord {
 public:
  constexpr explicit QuantWord(uint64_t bits) : bits_(bits) {}
  // The word keeps only 10 mantissa bits of the scale, truncated.
  constexpr QuantWord(float scale, int offset, bool is_signed)
      : bits_((std::bit_cast<uint32_t>(scale) & kScaleMask) | static_cast<uint64_t>(offset & 0x1FF) << 37 |
              static_cast<uint64_t>(is_signed) << 46) {}

  constexpr uint64_t bits() const { return bits_; }
  constexpr float scale() const { return std::bit_cast<float>(static_cast<uint32_t>(bits_ & kScaleMask)); }
  constexpr int offset() const { return static_cast<int>(static_cast<int64_t>(bits_ << 18) >> 55); }
  // When not 0, an s32 is first shifted right by this much and narrowed to s16.
  constexpr int shift() const { return (bits_ >> 36 & 1) != 0 ? static_cast<int>(bits_ >> 32 & 15) + 1 : 0; }
  constexpr QuantWord without_shift() const { return QuantWord(bits_ & ~kShiftMask); }
  constexpr bool is_signed() const { return (bits_ >> 46 & 1) != 0; }

 private:
  static constexpr uint32_t kScaleMask = 0xFFFFE000;
  static constexpr uint64_t kShiftMask = uint64_t{0x1F} << 32;
  uint64_t bits_;
};

}  // namespace cubesim
