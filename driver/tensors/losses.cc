#include "driver/tensors/losses.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/interrupt.h"

namespace cubesim {
namespace {

constexpr int64_t kRun = 4096;
// Any narrowing takes a few tiny values to zero. More than this share means that the data is on the wrong
// scale.
constexpr double kUsualShareOfZeros = 0.1;

using Run = std::array<double, kRun>;

// Returns how many values there are from `first` on, up to a run.
int64_t decode_from(const Tensor& tensor, int64_t first, Run& values) {
  poll_interrupt();
  const DType type = real_part(tensor.type());
  const int64_t count = std::min(kRun, tensor.real_count() - first);
  decode_run(type, tensor.data() + first * host_bytes(type), count, values.data());
  return count;
}

struct Losses {
  int64_t non_zero = 0;
  int64_t out_of_range = 0;
  int64_t non_finite_replaced = 0;
  int64_t rounded = 0;
  int64_t rounded_to_zero = 0;  // among those rounded
};

Losses count_losses(const Tensor& from, const Tensor& to) {
  const DType target = real_part(to.type());
  const double most = largest_value(target) + spacing_at(target, largest_value(target)) / 2;
  double least = -most - (is_integer(target) ? 1 : 0);
  if (info(target).encoding == Encoding::kUnsigned) least = -0.5;
  Losses losses;
  Run before;
  Run after;
  for (int64_t first = 0; first < from.real_count(); first += kRun) {
    const int64_t count = decode_from(from, first, before);
    if (is_complex(from.type()) == is_complex(to.type())) {
      decode_from(to, first, after);
    } else {
      for (int64_t i = 0; i < count; ++i) after[i] = to.value(2 * (first + i));
    }
    for (int64_t i = 0; i < count; ++i) {
      const double was = before[i];
      const double is = after[i];
      if (was != 0) ++losses.non_zero;
      if (was == is || (std::isnan(was) && std::isnan(is))) continue;
      if (!std::isfinite(was)) {
        ++losses.non_finite_replaced;
      } else if (was >= most || was <= least || !std::isfinite(is)) {
        ++losses.out_of_range;
      } else {
        ++losses.rounded;
        if (is == 0) ++losses.rounded_to_zero;
      }
    }
  }
  return losses;
}

}  // namespace

int64_t count_non_finite(const Tensor& tensor) {
  if (is_integer(tensor.type())) return 0;
  int64_t total = 0;
  Run values;
  for (int64_t first = 0; first < tensor.real_count(); first += kRun) {
    const int64_t count = decode_from(tensor, first, values);
    total += std::count_if(values.data(), values.data() + count, [](double x) { return !std::isfinite(x); });
  }
  return total;
}

void note_losses(const Tensor& from, const Tensor& to, const std::string& name, Notes& notes) {
  const Losses losses = count_losses(from, to);
  const std::string_view type = name_of(to.type());
  if (losses.out_of_range > 0)
    notes.push_back(
        fmt::format("{} value(s) in {} are outside the range of {}", losses.out_of_range, name, type));
  if (losses.non_finite_replaced > 0) {
    notes.push_back(fmt::format("{} NaN or infinite value(s) in {} were replaced, as {} cannot hold them",
                                losses.non_finite_replaced, name, type));
  }
  if (static_cast<double>(losses.rounded_to_zero) >
      kUsualShareOfZeros * static_cast<double>(losses.non_zero)) {
    notes.push_back(fmt::format(
        "{} of the {} non-zero values in {} round to 0 as {}; scale them first, or use a wider type",
        losses.rounded_to_zero, losses.non_zero, name, type));
  } else if (losses.rounded > 0 && (is_integer(to.type()) || to.type() == DType::kE8m0)) {
    notes.push_back(fmt::format("{} value(s) in {} were rounded, as {} holds only {}", losses.rounded, name,
                                type, is_integer(to.type()) ? "whole numbers" : "powers of two"));
  }
}

}  // namespace cubesim
