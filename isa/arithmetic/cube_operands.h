// An mmad's operands, widened out of their tiles into the order that the inner loops want.
#pragma once

#include <boost/align/aligned_allocator.hpp>

#include "isa/arithmetic/cube.h"
#include "isa/arithmetic/cube_kernel.h"
#include "isa/arithmetic/cube_widening.h"

namespace cubesim {

template <class Value>
using AlignedVector = std::vector<Value, boost::alignment::aligned_allocator<Value, 64>>;

// A Value is an f32, an f64, or an s32 that holds two s16 terms, and so two places of k.
template <class Value>
class CubeOperands {
 public:
  static constexpr int64_t kTerms = std::is_integral_v<Value> ? 2 : 1;

  // Expands a sparse operand, and rounds to HF32 if asked. Only f32 takes scales.
  void unpack(const Op& op, const Factors& factors, const Memories& memories, const BlockScales& scales = {});

  Value& a(int64_t row, int64_t k) { return a_[row * a_pitch_ + k]; }
  Value& b(int64_t k, int64_t col) { return b_[col / 16 * b_pitch_ + 16 * k + col % 16]; }
  void scale_a(Value factor) {
    for (Value& value : a_) value *= factor;
  }
  // The product over [first, first + count) of k, into `c`.
  template <class Sum>
  Panels<Value, Sum> panels(int64_t first, int64_t count, Sum* c) {
    return {.a = &a(0, first / kTerms),
            .b = &b(first / kTerms, 0),
            .c = c,
            .m = m_,
            .k = ceil_div(count, kTerms),
            .panels = panels_,
            .a_pitch = a_pitch_,
            .b_pitch = b_pitch_,
            .c_pitch = 16 * round_up(m_, kFractalLines)};
  }

 private:
  // Valid until the next call.
  const CodeGrid& grid_of(const Tile& window, const Memories& memories);
  void expand_sparse(const Op& op, const Factors& factors, const Memories& memories);

  AlignedVector<Value> a_, b_;
  int64_t m_ = 0, panels_ = 0, a_pitch_ = 0, b_pitch_ = 0;
  CodeGrid grid_;
  AlignedVector<uint8_t> rearranged_;  // a window that has no grid where it lies
};

}  // namespace cubesim
