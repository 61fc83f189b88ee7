// The compiler's vconv intrinsics, which kernels call on a tile's data(). They obey the vector mask.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto::lowering {

// Both strides count blocks of 32 bytes.
struct Repeats {
  int64_t address;
  Type type;
  int64_t block_stride, repeat_stride;

  // A row for each repeat.
  Operand box(int64_t first, int64_t count, int64_t lanes) const {
    const int64_t start = address + first * repeat_stride * BLOCK_BYTE_SIZE;
    return {Space::kUb, type, cxx::Layout::kNd, start, count, lanes, 0, 0, repeat_stride * line_of(type)};
  }
};

inline void convert_repeats(const Repeats& to, const Repeats& from, const char* rounding, int64_t first,
                            int64_t count, int64_t lanes, Field low = {}, Field high = {}) {
  // A pitch of 0 means dense to an instruction.
  if (count > 1 && (to.repeat_stride == 0 || from.repeat_stride == 0)) {
    for (int64_t repeat = first; repeat < first + count; ++repeat)
      convert_repeats(to, from, rounding, repeat, 1, lanes, low, high);
    return;
  }
  if (count == 0 || lanes == 0) return;
  issue("vconvert", {{"out", to.box(first, count, lanes)},
                     {"a", from.box(first, count, lanes)},
                     {"round", rounding},
                     {"saturate", to.type >= Type::kS64},
                     when(to.block_stride != 1, {"out_stride", to.block_stride}),
                     when(from.block_stride != 1, {"a_stride", from.block_stride}),
                     low,
                     high});
}

inline void convert_masked(const Repeats& to, const Repeats& from, const char* rounding, int64_t repeats) {
  constexpr int kWordBits = 64;
  const cxx::Modes& modes = cxx::modes();
  const int64_t lanes = REPEAT_BYTE * 8 / larger(bits_of(to.type), bits_of(from.type));
  if (modes.mask_counts) {
    const int64_t count = static_cast<uint32_t>(modes.mask_low);
    convert_repeats(to, from, rounding, 0, count / lanes, lanes);
    return convert_repeats(to, from, rounding, count / lanes, 1, count % lanes);
  }
  const auto is_set = [&](int64_t lane) {
    return ((lane < kWordBits ? modes.mask_low : modes.mask_high) >> lane % kWordBits & 1) != 0;
  };
  int64_t used = 0, set = 0;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    if (!is_set(lane)) continue;
    used = lane + 1;
    ++set;
  }
  // A mask of the first lanes is just a narrower window.
  convert_repeats(to, from, rounding, 0, repeats, used, when(set != used, {"lanes", modes.mask_low}),
                  when(set != used, {"lanes_high", modes.mask_high}));
}

}  // namespace pto::lowering

#define CUBESIM_VCONV(NAME, FROM, TO, ROUNDING)                                                       \
  inline void vconv_##NAME(void* to, void* from, uint8_t repeats, uint16_t to_block_stride,           \
                           uint16_t from_block_stride, uint16_t to_repeat_stride,                     \
                           uint16_t from_repeat_stride) {                                             \
    ::pto::lowering::convert_masked(                                                                  \
        {reinterpret_cast<int64_t>(to), ::cubesim::cxx::Type::TO, to_block_stride, to_repeat_stride}, \
        {reinterpret_cast<int64_t>(from), ::cubesim::cxx::Type::FROM, from_block_stride,              \
         from_repeat_stride},                                                                         \
        ROUNDING, repeats);                                                                           \
  }
// A last letter names the rounding. With none, it is to nearest even.
#define CUBESIM_VCONV_PLAIN(NAME, FROM, TO) CUBESIM_VCONV(NAME, FROM, TO, "rint")
#define CUBESIM_VCONV_ROUNDED(NAME, FROM, TO) \
  CUBESIM_VCONV(NAME##r, FROM, TO, "rint")    \
  CUBESIM_VCONV(NAME##a, FROM, TO, "round")   \
  CUBESIM_VCONV(NAME##f, FROM, TO, "floor")   \
  CUBESIM_VCONV(NAME##c, FROM, TO, "ceil")    \
  CUBESIM_VCONV(NAME##z, FROM, TO, "trunc")
#define CUBESIM_VCONV_BOTH(NAME, FROM, TO) \
  CUBESIM_VCONV_PLAIN(NAME, FROM, TO) CUBESIM_VCONV_ROUNDED(NAME, FROM, TO)

CUBESIM_VCONV_PLAIN(f162f32, kF16, kF32)
CUBESIM_VCONV_PLAIN(bf162f32, kBf16, kF32)
CUBESIM_VCONV_PLAIN(s162f32, kS16, kF32)
CUBESIM_VCONV_PLAIN(s82f16, kS8, kF16)
CUBESIM_VCONV_PLAIN(u82f16, kU8, kF16)
CUBESIM_VCONV_PLAIN(s42f16, kS4, kF16)
CUBESIM_VCONV_PLAIN(s322s16, kS32, kS16)
CUBESIM_VCONV_PLAIN(s322s64, kS32, kS64)
CUBESIM_VCONV_PLAIN(s642s32, kS64, kS32)
CUBESIM_VCONV_ROUNDED(f322f32, kF32, kF32)
CUBESIM_VCONV_ROUNDED(f322bf16, kF32, kBf16)
CUBESIM_VCONV_ROUNDED(f322s64, kF32, kS64)
CUBESIM_VCONV_ROUNDED(f322s32, kF32, kS32)
CUBESIM_VCONV_ROUNDED(f322s16, kF32, kS16)
CUBESIM_VCONV_ROUNDED(f162s32, kF16, kS32)
CUBESIM_VCONV_ROUNDED(f162s16, kF16, kS16)
CUBESIM_VCONV_ROUNDED(bf162s32, kBf16, kS32)
CUBESIM_VCONV_ROUNDED(s642f32, kS64, kF32)
CUBESIM_VCONV_BOTH(f322f16, kF32, kF16)
CUBESIM_VCONV_BOTH(f162s8, kF16, kS8)
CUBESIM_VCONV_BOTH(f162u8, kF16, kU8)
CUBESIM_VCONV_BOTH(f162s4, kF16, kS4)
CUBESIM_VCONV_BOTH(s162f16, kS16, kF16)
CUBESIM_VCONV_BOTH(s322f32, kS32, kF32)
CUBESIM_VCONV(f322f16o, kF32, kF16, "odd")

#undef CUBESIM_VCONV_BOTH
#undef CUBESIM_VCONV_ROUNDED
#undef CUBESIM_VCONV_PLAIN
#undef CUBESIM_VCONV
