#include "driver/tensors/absolute_maximum.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/interrupt.h"

namespace cubesim {
namespace {

// A tensor's elements in memory order, each with its line along the axis and its group.
class Groups {
 public:
  Groups(const Tensor& wide, const Grouping& grouping)
      : wide_(wide),
        grouping_(grouping),
        depth_(wide.shape()[grouping.axis]),
        inner_(row_major_strides(wide.shape())[grouping.axis]),
        in_line_(ceil_div(depth_, grouping.group)) {}

  int64_t line_of(int64_t group) const { return group / (in_line_ * inner_) * inner_ + group % inner_; }

  // NaN for a group that is not all finite.
  std::vector<double> maxima(int64_t count) const {
    std::vector<double> maxima(count);
    for_each([&](int64_t element, int64_t group) {
      const double size = std::abs(wide_.value(element));
      maxima[group] = std::isfinite(size) ? std::max(maxima[group], size) : NAN;
    });
    return maxima;
  }

  // Returns the relative RMS error.
  double encode_into(Tensor& codes, const std::vector<double>& scales) const {
    double error = 0;
    double signal = 0;
    for_each([&](int64_t element, int64_t group) {
      if (std::isnan(scales[group])) return;
      const double value = wide_.value(element);
      codes.set_code(element, encode(codes.type(), value / scales[group], Overflow::kSaturate));
      error += std::pow(codes.value(element) * scales[group] - value, 2);
      signal += value * value;
    });
    return signal > 0 ? std::sqrt(error / signal) : 0;
  }

 private:
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (int64_t run = 0; run * inner_ < wide_.count(); ++run) {
      const int64_t k = run % depth_;
      if (k == 0 || inner_ > 1) poll_interrupt();
      if (k >= grouping_.valid) continue;
      const int64_t first_group = (run / depth_ * in_line_ + k / grouping_.group) * inner_;
      for (int64_t i = 0; i < inner_; ++i) visit(run * inner_ + i, first_group + i);
    }
  }

  const Tensor& wide_;
  Grouping grouping_;
  int64_t depth_, inner_, in_line_;
};

// A normal f32, unless the maximum is NaN. Any scale suits zeros.
double scale_for(double maximum, double largest_code) {
  if (maximum == 0) return 1;
  return round_to(DType::kF32, std::clamp<double>(maximum / largest_code, std::numeric_limits<float>::min(),
                                                  std::numeric_limits<float>::max()));
}

}  // namespace

double quantise_groups(const Tensor& wide, const Grouping& grouping, Tensor& codes, Tensor& scales) {
  const Groups groups(wide, grouping);
  std::vector<double> chosen = groups.maxima(scales.count());
  for (int64_t i = 0; i < scales.count(); ++i) {
    chosen[i] = scale_for(chosen[i], largest_value(codes.type()));
    scales.set(i, chosen[i]);
  }
  return groups.encode_into(codes, chosen);
}

double quantise_in_two_levels(const Tensor& wide, const Grouping& grouping, Tensor& codes,
                              Tensor& group_scales, Tensor& line_scales) {
  const double largest_code = largest_value(codes.type());
  const double largest_multiple = std::floor(largest_value(DType::kS8) / largest_code);
  const Groups lines(wide,
                     {grouping.axis, std::max<int64_t>(wide.shape()[grouping.axis], 1), grouping.valid});
  const std::vector<double> line_maxima = lines.maxima(line_scales.count());
  for (int64_t i = 0; i < line_scales.count(); ++i)
    line_scales.set(i, scale_for(line_maxima[i], largest_code * largest_multiple));

  const Groups groups(wide, grouping);
  std::vector<double> chosen = groups.maxima(group_scales.count());
  for (int64_t i = 0; i < group_scales.count(); ++i) {
    const double unit = line_scales.value(groups.line_of(i));
    const double multiple =
        std::isnan(unit) ? 1
                         : std::clamp(std::ceil(chosen[i] / (unit * largest_code)), 1.0, largest_multiple);
    group_scales.set(i, multiple);
    chosen[i] = unit * multiple;
  }
  return groups.encode_into(codes, chosen);
}

}  // namespace cubesim
