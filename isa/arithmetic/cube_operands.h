// An mmad's operands, widened out of their fractals into the order that the inner loops want.
#pragma once

#include <boost/align/aligned_allocator.hpp>

#include "isa/arithmetic/cube.h"
#include "isa/arithmetic/cube_kernel.h"

namespace cubesim {

template <class Real>
using AlignedVector = std::vector<Real, boost::alignment::aligned_allocator<Real, 64>>;

template <class Real>
class CubeOperands {
 public:
  // Expands a sparse operand, and rounds to HF32 if asked.
  void unpack(const Op& op, const Memories& memories);

  Real* a_row(int64_t row) { return a_.data() + row * a_pitch_; }
  Real* b_line(int64_t panel, int64_t k) { return b_.data() + panel * b_pitch_ + 16 * k; }
  Real a(int64_t row, int64_t k) { return a_row(row)[k]; }
  Real b(int64_t k, int64_t col) { return b_line(col / 16, k)[col % 16]; }
  void scale_a(Real factor) {
    for (Real& value : a_) value *= factor;
  }
  // The product over [first, first + count) of k, into `c`.
  Panels<Real> panels(int64_t first, int64_t count, Real* c) {
    return {a_row(0) + first,
            b_line(0, first),
            c,
            m_,
            count,
            panels_,
            a_pitch_,
            b_pitch_,
            16 * round_up(m_, kFractalLines)};
  }

 private:
  void unpack_a(const Tile& tile, const uint8_t* bytes);
  void unpack_b(const Tile& tile, const uint8_t* bytes);

  AlignedVector<Real> a_, b_;
  int64_t m_ = 0, panels_ = 0, a_pitch_ = 0, b_pitch_ = 0;
};

}  // namespace cubesim
