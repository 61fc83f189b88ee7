#include "runtime/front/profile/profiled_product.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int64_t kMostGroups = 1024;

// Where a type of task has its optional inputs.
struct Signature {
  size_t bias = 0;
  std::optional<size_t> scales, token_scales;
  bool grouped = false;
};

const Signature& signature_of(const std::string& type) {
  constexpr Signature kPlain{.bias = 2};
  static const std::map<std::string, Signature> kSignatures = {
      {"matmul", kPlain},
      {"matmulv2", kPlain},
      {"matmulv3", kPlain},
      {"batchmatmul", kPlain},
      {"batchmatmulv2", kPlain},
      {"batchmatmulv3", kPlain},
      {"quantbatchmatmulv3", {.bias = 4, .scales = 2, .token_scales = 5}},
      {"groupedmatmul", {.bias = 2, .scales = 3, .token_scales = 8, .grouped = true}}};
  const auto found = kSignatures.find(lower(type));
  if (found == kSignatures.end()) fail("this kind of product is not read");
  return found->second;
}

// An extent as it is stored, which may be padded to whole fractals.
struct Extent {
  int64_t stored = 0, granule = 1;

  bool could_be(int64_t extent) const { return ceil_div(extent, granule) * granule == stored; }
};

// The extent that two operands have in common, if they agree.
std::optional<int64_t> agreed(Extent one, Extent other) {
  const int64_t extent = std::min(one.stored, other.stored);
  return one.could_be(extent) && other.could_be(extent) ? std::optional(extent) : std::nullopt;
}

struct Matrix {
  ProfiledProduct::Operand operand;
  Extent rows, cols;

  Matrix as_used(bool transposed) const {
    Matrix used = *this;
    used.operand.transposed = transposed;
    if (transposed) std::swap(used.rows, used.cols);
    return used;
  }
};

class OperandList {
 public:
  explicit OperandList(const ProfiledOperands& operands)
      : shapes_(entries(operands.shapes)),
        types_(entries(operands.types)),
        formats_(entries(operands.formats)) {}

  // Empty if the operand is absent.
  Shape shape(size_t index) const {
    Shape shape;
    if (index >= shapes_.size() || shapes_[index].empty()) return shape;
    for (const std::string& part : split(shapes_[index], ",")) {
      const int64_t extent = to_integer(part).value_or(-1);
      if (extent < 0 || extent > kMaxExtent || shape.size() == kMaxRank)
        fail("the shape '{:.60}' is not a list of known sizes", shapes_[index]);
      shape.push_back(extent);
    }
    return shape;
  }

  bool has(std::optional<size_t> index) const { return index && !shape(*index).empty() && count(*index) > 0; }
  int64_t count(size_t index) const { return element_count(shape(index)); }

  Matrix matrix(size_t index) const {
    Shape extents = shape(index);
    if (extents.empty()) fail("its shapes were not recorded");
    if (element_count(extents) == 0) fail("an operand is empty");
    Matrix matrix{.operand = {.type = type(index), .nz = is_nz(index)}};
    const size_t rank = matrix.operand.nz ? 4 : 2;
    if (extents.size() < rank) fail("the shape '{:.60}' is not a matrix's", shapes_[index]);
    const auto last = extents.end() - static_cast<int>(rank);
    if (matrix.operand.nz) {
      // [fractals across, fractals down, a fractal's rows, a fractal's columns]
      matrix.rows = {last[1] * last[2], last[2]};
      matrix.cols = {last[0] * last[3], last[3]};
    } else {
      matrix.rows = {last[0]};
      matrix.cols = {last[1]};
    }
    matrix.operand.batch.assign(extents.begin(), last);
    return matrix;
  }

 private:
  static std::vector<std::string> entries(std::string list) {
    std::erase(list, '"');
    return split(lower(list), ";");
  }

  static std::string without_prefix(const std::string& word, std::string_view prefix) {
    return word.starts_with(prefix) ? word.substr(prefix.size()) : word;
  }

  DType type(size_t index) const {
    if (index >= types_.size() || types_[index].empty()) fail("its types were not recorded");
    const auto type = find_dtype(without_prefix(types_[index], "dt_"));
    if (!type) fail("the type '{:.40}' is unknown", types_[index]);
    return *type;
  }

  bool is_nz(size_t index) const {
    const std::string format = index < formats_.size() ? without_prefix(formats_[index], "format_") : "";
    // The others, such as NCL and NCHW, only name the axes of a plain array.
    if (format != "fractal_nz" && (format.starts_with("fractal") || format.find("c0") != std::string::npos))
      fail("the format '{:.40}' is not read", format);
    return format == "fractal_nz";
  }

  std::vector<std::string> shapes_, types_, formats_;
};

// Every way in which A and B, transposed or not, give the result.
std::vector<ProfiledProduct> readings_of(const Matrix& stored_a, const Matrix& stored_b, const Matrix& out) {
  std::vector<ProfiledProduct> readings;
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      const Matrix a = stored_a.as_used(transpose_a);
      const Matrix b = stored_b.as_used(transpose_b);
      const auto m = agreed(a.rows, out.rows);
      const auto n = agreed(b.cols, out.cols);
      const auto k = agreed(a.cols, b.rows);
      if (m && n && k)
        readings.push_back({.m = *m, .n = *n, .k = *k, .a = a.operand, .b = b.operand, .out = out.operand});
    }
  }
  return readings;
}

void check_batches(const ProfiledProduct& product) {
  if (product.grouped) {
    const Shape& groups = product.b.batch;
    if (!product.a.batch.empty() || !product.out.batch.empty() || product.a.transposed || groups.size() != 1)
      fail("only groups of A's rows, against one stack of weights, are read");
    if (groups[0] > kMostGroups) fail("it has more than {} groups", kMostGroups);
    return;
  }
  const auto from_the_end = [](const Shape& batch, size_t axis) {
    return axis < batch.size() ? batch[batch.size() - 1 - axis] : 1;
  };
  for (size_t axis = 0; axis < kMaxRank; ++axis) {
    const int64_t a = from_the_end(product.a.batch, axis);
    const int64_t b = from_the_end(product.b.batch, axis);
    if ((a != b && std::min(a, b) != 1) || std::max(a, b) != from_the_end(product.out.batch, axis))
      fail("its operands' batches do not give the result's");
  }
}

}  // namespace

bool is_product_type(const std::string& type) {
  const std::string name = lower(type);
  return name.find("matmul") != std::string::npos || name.find("gemm") != std::string::npos;
}

ProfiledProduct product_of(const ProfiledTask& task, const TransposeHints& hints) {
  const Signature& signature = signature_of(task.type);
  const OperandList inputs(task.inputs);
  const Matrix a = inputs.matrix(0);
  const Matrix b = inputs.matrix(1);
  const std::vector<ProfiledProduct> readings = readings_of(a, b, OperandList(task.outputs).matrix(0));
  if (readings.empty()) fail("its operands' shapes do not give the result's, however they are transposed");

  // PyTorch's linear layers keep their weights as [N, K]. Batches and groups are seldom such layers.
  const bool wants_a = hints.a.value_or(false);
  const bool wants_b = hints.b.value_or(b.operand.batch.empty());
  ProfiledProduct product = *std::ranges::min_element(readings, {}, [&](const ProfiledProduct& reading) {
    return std::pair(reading.a.transposed != wants_a, reading.b.transposed != wants_b);
  });
  product.transposes_are_guessed = std::ranges::any_of(readings, [&](const ProfiledProduct& other) {
    return (!hints.a && other.a.transposed != product.a.transposed) ||
           (!hints.b && other.b.transposed != product.b.transposed);
  });
  product.grouped = signature.grouped;
  check_batches(product);
  product.bias = inputs.has(signature.bias);
  product.hf32 = task.hf32 && product.a.type == DType::kF32;
  if (product.out.type == DType::kS32) return product;  // the sums, whatever scales it was given
  product.token_scales = inputs.has(signature.token_scales);
  if (signature.scales && inputs.has(signature.scales))
    product.scales = inputs.count(*signature.scales) == 1 ? ProfiledProduct::Scales::kTensor
                                                          : ProfiledProduct::Scales::kChannels;
  return product;
}

}  // namespace cubesim
