// What users do to their operands before a launch: casts, MX quantisation and 2-of-4 compression.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "driver/tensors/data.h"
#include "isa/tiles/tile.h"

namespace cubesim {
namespace {

// Calls visit(batch, w) for each row of A or column of B, once even if batches share it.
template <class Visit>
void for_each_line(const Gemm& gemm, const View& distinct_by, MatmulSide side, Visit&& visit) {
  const Shape strides = row_major_strides(gemm.batch);
  for (int64_t batch = 0; batch < element_count(gemm.batch); ++batch) {
    bool repeat = false;
    for (size_t axis = 0; axis < strides.size(); ++axis)
      repeat |= distinct_by.batch[axis] == 0 && batch / strides[axis] % gemm.batch[axis] > 0;
    for (int64_t w = 0; !repeat && w < (side == MatmulSide::kA ? gemm.m : gemm.n); ++w) {
      poll_interrupt();
      visit(batch, w);
    }
  }
}

// A row of A or a column of B, or of something laid out like them.
class Line {
 public:
  Line(const Gemm& gemm, const View& view, MatmulSide side, int64_t batch, int64_t w)
      : along_(side == MatmulSide::kA ? view.cols : view.rows) {
    Axes batches;
    for (size_t axis = 0; axis < gemm.batch.size(); ++axis)
      batches.push_back({gemm.batch[axis], view.batch[axis]});
    start_ = view.offset + offset_of(batches, batch) +
             offset_of(side == MatmulSide::kA ? view.rows : view.cols, w);
  }
  int64_t length() const { return extent_of(along_); }
  int64_t operator[](int64_t k) const { return start_ + offset_of(along_, k); }

 private:
  const Axes& along_;
  int64_t start_;
};

}  // namespace

Tensor converted(const Tensor& from, DType type, Overflow overflow) {
  if (is_complex(from.type()) && !is_complex(type))
    fail("complex values do not convert to {}; use c64 or c128", name_of(type));
  Tensor result(type, from.shape());
  if (is_complex(type) && !is_complex(from.type())) {
    for (int64_t i = 0; i < from.count(); ++i) result.set(2 * i, from.value(i));
    return result;
  }
  const DType source = real_part(from.type());
  const DType target = real_part(type);
  std::array<double, 4096> values;
  for (int64_t first = 0; first < from.real_count(); first += values.size()) {
    poll_interrupt();
    const int64_t count = std::min<int64_t>(values.size(), from.real_count() - first);
    decode_run(source, from.data() + first * host_bytes(source), count, values.data());
    encode_run(target, values.data(), count, result.data() + first * host_bytes(target), overflow);
  }
  return result;
}

Tensor permuted(const Tensor& from, const std::vector<size_t>& order) {
  const Shape from_strides = row_major_strides(from.shape());
  Shape shape;
  Axes axes;
  for (const size_t axis : order) {
    shape.push_back(from.shape()[axis]);
    axes.push_back({shape.back(), from_strides[axis]});
  }
  Tensor tensor(from.type(), shape);
  const Axis last = axes.empty() ? Axis{1, 1} : axes.back();
  for (int64_t first = 0; first < tensor.count(); first += last.extent) {
    const int64_t start = offset_of(axes, first);
    for (int64_t i = 0; i < last.extent; ++i)
      std::memcpy(tensor.data(first + i), from.data(start + i * last.stride), host_bytes(from.type()));
  }
  return tensor;
}

double quantise_mx(const Gemm& gemm, MatmulSide side, const Tensor& wide, Tensor& elements, Tensor& scales) {
  const Input& input = gemm.input(side);
  const int top_binade = std::ilogb(largest_value(elements.type()));
  double error = 0;
  double signal = 0;
  for_each_line(gemm, input.view, side, [&](int64_t batch, int64_t w) {
    const Line values(gemm, input.view, side, batch, w);
    const Line groups(gemm, input.scales, side, batch, w);
    for (int64_t group = 0; group < groups.length(); ++group) {
      const int64_t end = std::min((group + 1) * kMxBlock, gemm.k);
      double largest = 0;
      bool finite = true;
      for (int64_t k = group * kMxBlock; k < end; ++k) {
        largest = std::max(largest, std::abs(wide.value(values[k])));
        finite &= std::isfinite(wide.value(values[k]));
      }
      // Any scale suits a block of zeros. A block with an infinity or a NaN gets the NaN scale.
      const int exponent =
          largest > 0 && finite ? std::clamp(std::ilogb(largest) - top_binade, -127, 127) : 0;
      scales.set_code(groups[group], finite ? exponent + 127 : 0xFF);
      const double scale = std::ldexp(1.0, exponent);
      for (int64_t k = group * kMxBlock; k < end && finite; ++k) {
        const double value = wide.value(values[k]);
        elements.set_code(values[k], encode(elements.type(), value / scale, Overflow::kSaturate));
        error += std::pow(elements.value(values[k]) * scale - value, 2);
        signal += value * value;
      }
    }
  });
  return signal > 0 ? std::sqrt(error / signal) : 0;
}

void compress_sparse(const Gemm& gemm, MatmulSide side, Tensor& dense, const Tensor* table, Tensor& kept,
                     Tensor& indices, bool prune) {
  const Input& input = gemm.input(side);
  for_each_line(gemm, input.kept, side, [&](int64_t batch, int64_t w) {
    const Line values(gemm, input.view, side, batch, w);
    const Line kept_line(gemm, input.kept, side, batch, w);
    const Line index_line(gemm, input.indices, side, batch, w);
    const auto place = [&](int64_t k) {
      return values[k] + (table != nullptr ? static_cast<int64_t>(table->code(batch)) : 0);
    };
    for (int64_t first = 0; first < gemm.k; first += 4) {
      const uint64_t random = random_bits(0, place(first));
      std::vector<int64_t> nonzero;
      for (int64_t i = 0; i < std::min<int64_t>(4, gemm.k - first); ++i) {
        const bool chosen = i == static_cast<int64_t>(random % 4) ||
                            i == static_cast<int64_t>((random % 4 + 1 + (random >> 8) % 3) % 4);
        if (prune && !chosen) dense.set_code(place(first + i), 0);
        if (dense.value(place(first + i)) != 0) nonzero.push_back(i);
      }
      if (nonzero.size() > 2)
        fail("{} {} has {} non-zero values at k = {} to {}, and 2-of-4 allows two; prune it first",
             side == MatmulSide::kA ? "A's row" : "B's column", w, nonzero.size(), first, first + 3);
      // The first value is at 0 to 2 and the second at 1 to 3, so a lone value at 3 is the second.
      const int64_t low = !nonzero.empty() && nonzero.front() < 3 ? nonzero.front() : -1;
      const int64_t high = !nonzero.empty() && nonzero.back() != low ? nonzero.back() : -1;
      if (low >= 0) kept.set_code(kept_line[first / 2], dense.code(place(first + low)));
      if (high >= 0) kept.set_code(kept_line[first / 2 + 1], dense.code(place(first + high)));
      indices.set_code(index_line[first / 4], std::max<int64_t>(low, 0) | std::max<int64_t>(high - 1, 0)
                                                                              << 2);
    }
  });
}

}  // namespace cubesim
