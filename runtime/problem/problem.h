// The one form that every front end gives: tensors, and products over strided views of them.
// Rank, transposition, storage order and contraction dimensions are gone by here.
#pragma once

#include <complex>
#include <optional>
#include <string>

#include "isa/numbers/activation.h"
#include "isa/numbers/dtype.h"
#include "isa/numbers/quant_word.h"

namespace cubesim {

struct TensorSpec {
  enum Use : uint8_t {
    kInput,
    kOutput,
    kDense,       // the plain form of a 2-of-4 operand, which only the reference reads
    kCompressed,  // its kept values or their indices, made from it before the launch
  };
  std::string name;
  DType type;
  Shape shape;
  Use use = kInput;
  bool nz = false;
  // When the user gives no data: one value to repeat, or every value, or else seeded values of about this
  // size.
  std::vector<double> values;
  double magnitude = 1;
  // For a tensor stored with its axes in another order than users know it by: which of their axes each is.
  std::vector<size_t> axis_order;

  Shape logical_shape() const {
    Shape logical = shape;
    for (size_t axis = 0; axis < axis_order.size(); ++axis) logical[axis_order[axis]] = shape[axis];
    return logical;
  }
};

struct Axis {
  int64_t extent, stride;
};
// An index that is spread over several axes, outermost first.
using Axes = std::vector<Axis>;

inline int64_t extent_of(const Axes& axes) {
  int64_t extent = 1;
  for (const Axis& axis : axes) extent *= axis.extent;
  return extent;
}

inline int64_t offset_of(const Axes& axes, int64_t index) {
  if (axes.size() == 1) return index * axes[0].stride;
  int64_t offset = 0;
  for (size_t i = axes.size(); i > 0; --i) {
    offset += index % axes[i - 1].extent * axes[i - 1].stride;
    index /= axes[i - 1].extent;
  }
  return offset;
}

// A batch of matrices within a plain row-major tensor. Strides count elements; 0 repeats.
struct View {
  int tensor = -1;
  int64_t offset = 0;
  Shape batch;  // a stride for each batch axis
  Axes rows, cols;
  bool column_major = false;  // the rows, not the columns, lie side by side
  int table = -1;             // a tensor with a further offset for each batch

  explicit operator bool() const { return tensor >= 0; }
  View transposed() const { return {tensor, offset, batch, cols, rows, !column_major, table}; }
};

// One of the two operands of a product.
enum class MatmulSide : uint8_t { kA, kB };

// B is stored narrow, and used as (B - zero) x scale. The difference and the product each round to f32, and
// the result to the type that it is multiplied in.
struct Widening {
  View scales, zeros;  // one of each for a group; either may be absent
  int64_t group_k = 1, group_n = 1;
};

struct Input {
  View view;
  DType type = DType::kF16;  // that it is multiplied in; the tensor may be stored as another
  View prescale;             // one value, applied before that conversion
  View scales;               // MX: one for each 32 of K
  View kept, indices;        // 2-of-4: K/2 values and K/4 indices
  bool conjugate = false;
  std::optional<Widening> widening;
};

// One step of the epilogue on the running result r. Each operation rounds to the compute type.
struct Step {
  enum Kind : uint8_t {
    kScale,     // r *= constant
    kMultiply,  // r *= view
    kAdd,       // r += view * constant * factor
    kActivate,  // r = function(r)
    kGradient,  // r *= function(view)
    kGate,      // r = view * r + view
    kSave,      // view = r
    kAmax,      // view = max |r|
  };
  Kind kind;
  View view, factor;
  std::complex<double> constant = 1;
  Activation function = Activation::kNone;
  double p = 0, q = 0;
};

// to[i] = the sum of row i of `from`, for a bias gradient.
struct RowSums {
  View from, to;
};

// The last step: ReLU, a scale and an offset, then rounding to the result's type.
struct Conversion {
  bool relu = false;
  std::optional<QuantWord> word;
  std::optional<uint64_t> stochastic_seed;
  bool saturate = false;
};

// out = convert(steps(bias + 2^exponent a b))
struct Gemm {
  Shape batch;
  int64_t m = 0, n = 0, k = 0;
  Input a, b;
  View bias, words, out;
  DType sum = DType::kF32;
  DType compute = DType::kF32;
  Hf32 hf32 = Hf32::kOff;
  int exponent = 0;
  std::vector<Step> steps;
  Conversion conversion;
  std::vector<RowSums> row_sums;

  const Input& input(MatmulSide side) const { return side == MatmulSide::kA ? a : b; }
  bool scaled() const { return conversion.word || words; }
  bool empty() const { return m == 0 || n == 0 || element_count(batch) == 0; }
  double flops() const {
    return (is_complex(a.type) ? 8.0 : 2.0) * static_cast<double>(element_count(batch)) *
           static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }
};

// Several products run in one launch, as a grouped GEMM.
struct Problem {
  std::vector<TensorSpec> tensors;
  std::vector<Gemm> gemms;

  int add(TensorSpec tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<int>(tensors.size() - 1);
  }
  DType type_of(const View& view) const { return tensors[view.tensor].type; }
};

}  // namespace cubesim
