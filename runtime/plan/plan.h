// A Problem as the chip must see it: real products on matrices that its transfers can address, and the
// vector passes before and after that make it so.
#pragma once

#include "isa/program/program.h"
#include "models/chip.h"
#include "runtime/problem/problem.h"

namespace cubesim {

// A position in the batch: along each axis, and counted straight through.
struct BatchIndex {
  std::vector<Expr> axes;
  Expr linear;
};

// A batch of matrices in GM. Offsets and strides count elements as they lie there, padding included.
struct Matrix {
  std::string argument;
  DType type = DType::kF32;
  Layout layout = Layout::kNd;
  int64_t rows = 0, cols = 0;  // 1 where it repeats
  int64_t pitch = 0, step = 1;
  int64_t offset = 0;
  Shape batch;
  std::string table;       // an argument with a further offset for each batch
  int64_t table_unit = 1;  // elements in one unit of that offset

  explicit operator bool() const { return !argument.empty(); }
  Operand operand(const Expr& address) const;
  // Whether one load into L1 can step from row to row, or from one strip of fractals to the next.
  bool is_in_reach(const Chip& chip) const;
};

// Weights that the vector cores widen. All is as it is stored, so rows run along N if B is transposed.
struct NarrowWeights {
  Matrix codes, scales, zeros;
  int64_t group_rows = 1, group_cols = 1;
  DType working = DType::kF32;  // the narrowest type that gives the defined bits
};

struct Factor {
  Matrix data;  // of narrow weights: what they would be, were they widened in one piece
  Matrix side;  // MX scales or 2-of-4 indices
  std::optional<NarrowWeights> narrow;
  bool sparse() const { return side && side.type == DType::kU4; }
};

struct PlacedStep {
  Step step;
  Matrix view, factor;
};

struct Product {
  size_t gemm = 0;  // which of the Problem's
  Shape batch;
  int64_t m = 0, n = 0, k = 0;
  bool zero_depth = false;  // K is really 0, so the operands are filled with zeros, not loaded
  bool complex = false;     // the result's columns are real and imaginary parts in turn
  Factor a, b;
  Matrix bias, words, out;
  DType sum = DType::kF32, compute = DType::kF32;
  Hf32 hf32 = Hf32::kOff;
  int exponent = 0;
  std::vector<PlacedStep> steps;
  Conversion conversion;
  bool vector_stores = false;  // the fixpipe cannot write the result's layout or type

  int64_t batches() const { return element_count(batch); }
  bool mx() const { return a.side && !a.sparse(); }
  bool sparse() const { return a.sparse() || b.sparse(); }
  bool needs_vector() const { return !steps.empty() || conversion.stochastic_seed || vector_stores; }
  // The fixpipe writes fractals narrower than its own, which rules out the unit flag.
  bool splits_channels() const {
    return is_fractal(out.layout) && line_elements(Space::kGm, out.type) < kFractalLines && !needs_vector();
  }
  // Slices of K can then be added straight into the result.
  bool adds_atomically() const {
    return sum == DType::kS32 && out.type == sum && !needs_vector() && !conversion.relu && !conversion.word &&
           !words;
  }
  // What a tile's K must be a multiple of.
  int64_t k_unit() const;
};

struct VectorPass {
  enum Kind : uint8_t {
    kCopy,    // converting, and multiplying by `scale` if there is one
    kExpand,  // each complex row of B into the two real rows that A's parts meet
    kRowSums,
  };
  Kind kind = kCopy;
  Shape batch;
  Matrix from, to, scale;
  DType compute = DType::kF32;
  bool conjugate_a = false, conjugate_b = false, saturate = false;
};

struct Plan {
  std::vector<Argument> arguments;
  std::vector<VectorPass> before, after;
  std::vector<Product> products;

  // Returns the name that it got.
  std::string add_workspace(const std::string& hint, DType type, const Shape& shape);
};

Plan make_plan(const Problem& problem, const Chip& chip);

}  // namespace cubesim
