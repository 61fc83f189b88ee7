// XLA's dot: any batch and contracting dimensions, on arrays of any layout.
#pragma once

#include "runtime/front/front_row.h"

namespace cubesim {

struct XlaArray {
  std::string type;  // as the file spells it
  Shape shape;
  Shape minor_to_major;  // empty for row-major
};

struct Dot {
  XlaArray lhs, rhs, result;
  Shape lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;
  std::optional<XlaArray> lhs_scale, rhs_scale;  // of a scaled-dot
  std::string algorithm;  // as HLO names it, such as bf16_bf16_f32_x3; empty for the default

  // Of a cuBLAS call.
  std::complex<double> alpha = 1;
  double beta = 0;
  std::optional<XlaArray> c, bias, aux;
  bool has_input_scales = false, has_c_scale = false, has_d_scale = false;  // one value each
  Activation activation = Activation::kNone;
  bool amax = false;
  size_t unused_operands = 0;
};

Problem dot_problem(const Dot& dot, const Chip& chip);
// Where that Problem departs from what the file asks for.
std::vector<std::string> dot_notes(const Dot& dot);
// The result's shape: the batch, then what is free of the left, then of the right.
Shape dot_shape(const Dot& dot);

FrontFile read_hlo(const std::string& text, const std::string& file);
FrontFile read_stablehlo(const std::string& text, const std::string& file);

}  // namespace cubesim
