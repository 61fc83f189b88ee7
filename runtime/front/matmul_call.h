// A matmul as NumPy, PyPTO, TT-NN and PopXL users state it: whole arrays, and flags.
#pragma once

#include "runtime/problem/building.h"

namespace cubesim {

struct ArraySpec {
  Shape shape;  // as stored
  DType type = DType::kF16;
  bool transposed = false;
  bool nz = false;
};

struct MatmulCall {
  ArraySpec a, b;
  std::optional<ArraySpec> bias, c, quant_scales, a_scale, b_scale;
  std::optional<ArraySpec> token_scales, weight_scales, weight_zeros;
  std::optional<int64_t> group_size;  // lets the last group of weights be shorter than the rest
  bool scales_first = false;          // the scales undo a quantisation, so the epilogue follows them
  DType out_type = DType::kF16;
  DType sum = DType::kF32;
  bool out_nz = false;
  bool batch_inner = false;
  std::optional<std::array<int64_t, 3>> valid;  // M, N, K
  Shape groups;                                 // the rows of A that each matrix of B takes
  std::optional<double> quant_scale;
  int quant_offset = 0;
  std::optional<int64_t> log2_scale;
  Hf32 hf32 = Hf32::kOff;
  std::complex<double> alpha = 1, beta = 0;
  Step activation{Step::kActivate};
  bool saturate = false;
  bool sparse_a = false, sparse_b = false;

  // An operand's own extents: its batch, and the matrix after any transposition.
  struct Extents {
    Shape batch;
    int64_t rows, cols;
  };
  Extents a_extents() const;
  Extents b_extents() const;
  // Which axis of an operand, as it is stored, is K.
  size_t depth_axis(MatmulSide side) const;
  // Both need shapes that broadcast.
  Shape batch() const;
  Shape out_shape() const;

  // The shape that PyPTO gives A's or B's MX scales, and the plain one.
  Shape paired_scale_shape(MatmulSide side, bool transposed) const;
  Shape plain_scale_shape(MatmulSide side, bool transposed) const;
  // How many of a scale array's last axes are its matrix: 3, 2, or 0 if it fits neither form.
  size_t scale_rank(MatmulSide side) const;

  // The token scales' shape as it broadcasts to the result's; nothing unless there is one for each row.
  std::optional<Shape> token_shape() const;
  // Whether the vector cores turn B into A's type.
  bool widens() const;
  // How the weight scales cut up K and N. A size is 0 if that count does not divide the extent.
  struct Cut {
    int64_t count, size;
  };
  std::pair<Cut, Cut> weight_groups() const;
};

// Whether `shape`, aligned at the right, has 1 or the same extent on each axis.
bool broadcasts_to(const Shape& shape, const Shape& target);
Shape without_last(const Shape& shape, size_t axes);

// The call has passed the rules.
Problem make_problem(const MatmulCall& call);

}  // namespace cubesim
