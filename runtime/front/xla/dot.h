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
  bool tf32 = false;

  // Of a cuBLAS call.
  std::complex<double> alpha = 1;
  double beta = 0;
  std::optional<XlaArray> c, bias, aux;
  size_t scalar_scales = 0;  // A's and B's; then D's; or then C's and D's
  Activation activation = Activation::kNone;
  bool amax = false;
};

Problem dot_problem(const Dot& dot, const Chip& chip);
// The result's shape: the batch, then what is free of the left, then of the right.
Shape dot_shape(const Dot& dot);

FrontFile read_hlo(const std::string& text, const std::string& file);
FrontFile read_stablehlo(const std::string& text, const std::string& file);

// Adds a row whose dot is read now, and whose complaints wait until it is run.
void add_dot_row(FrontFile& rows, const std::string& name, int line, const std::function<Dot()>& read);
std::string other_operations_note(const std::string& file, size_t others);

}  // namespace cubesim
