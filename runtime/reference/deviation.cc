#include "runtime/reference/deviation.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "runtime/reference/wide_product.h"

namespace cubesim {
namespace reference {
namespace {

constexpr int64_t kDeviationBlockSide = 1024;

struct Squares {
  double error = 0, signal = 0, max_abs = 0;
  int64_t non_finite = 0;

  void add(double got, double wanted) {
    non_finite += std::isfinite(got) ? 0 : 1;
    if (!std::isfinite(got) || !std::isfinite(wanted)) return;
    merge({(got - wanted) * (got - wanted), wanted * wanted, std::abs(got - wanted)});
  }
  void merge(const Squares& other) {
    error += other.error;
    signal += other.signal;
    max_abs = std::max(max_abs, other.max_abs);
    non_finite += other.non_finite;
  }
};

Squares measure_block(const Operands& operands, int64_t first_row, int64_t first_col) {
  const Gemm& gemm = operands.gemm;
  const int64_t rows = std::min(kDeviationBlockSide, gemm.m - first_row);
  const int64_t cols = std::min(kDeviationBlockSide, gemm.n - first_col);
  WideProduct product;
  product.compute(operands, first_row, rows, first_col, cols);
  Squares squares;
  double got = 0;
  const Outputs add = [&](const Step* step, const Element& wanted) {
    if (step == nullptr) squares.add(got, wanted[0].value);
  };
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      got = operands.value(gemm.out, first_row + row, first_col + col);
      run_epilogue(operands, first_row + row, first_col + col, {product.at(row, col)}, false, add);
    }
  }
  return squares;
}

}  // namespace
}  // namespace reference

Deviation measure_deviation(const Problem& problem, std::span<const Tensor* const> tensors, int threads) {
  using reference::kDeviationBlockSide;
  const Summation summation;
  reference::Squares total;
  for (const Gemm& gemm : problem.gemms) {
    const int64_t down = ceil_div(gemm.m, kDeviationBlockSide);
    const int64_t across = ceil_div(gemm.n, kDeviationBlockSide);
    // They are added up in order, so that the figure is the same with any number of threads.
    std::vector<reference::Squares> blocks(element_count(gemm.batch) * down * across);
    parallel_for(std::ssize(blocks), threads, [&](int64_t job) {
      blocks[job] = reference::measure_block({gemm, tensors, summation, job / (down * across)},
                                             job / across % down * kDeviationBlockSide,
                                             job % across * kDeviationBlockSide);
    });
    for (const reference::Squares& block : blocks) total.merge(block);
  }
  // Where the true result is all zeros, any error is the whole of what came out.
  const double signal = total.signal > 0 ? total.signal : total.error;
  return {signal > 0 ? std::sqrt(total.error / signal) : 0, total.max_abs, total.non_finite};
}

}  // namespace cubesim
