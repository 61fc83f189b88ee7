#include "runtime/reference/tolerance.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/reference/tolerance.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cubesim::reference::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// The whole vectors from `col` on. Returns the column after them.
template <class D>
size_t measure_vectors(D d, size_t col, std::span<double> values, const WideProduct::Row sums, double floor,
                       const Tolerance tolerance, RowErrors& errors) {
  const auto infinity = hn::Set(d, HUGE_VAL);
  auto largest = hn::Set(d, errors.largest);
  size_t in_doubt = 0;
  size_t nonzero = 0;
  for (; col + hn::Lanes(d) <= values.size(); col += hn::Lanes(d)) {
    const auto got = hn::LoadU(d, values.data() + col);
    const auto bias = hn::LoadU(d, sums.bias + col);
    const auto sum = hn::LoadU(d, sums.sums + col) + bias;
    const auto norms = hn::Set(d, sums.row_norm) * hn::LoadU(d, sums.col_norms + col);
    const auto bound = hn::Set(d, sums.relative) * (norms + hn::Abs(bias)) + hn::Set(d, sums.absolute);
    const auto wanted = hn::Max(sum, hn::Set(d, floor));
    const auto size = hn::Abs(wanted) + bound;
    const auto rounding = hn::Max(size * hn::Set(d, tolerance.relative), hn::Set(d, tolerance.absolute));
    const auto nearest = hn::Min(hn::Max(wanted, hn::Set(d, tolerance.least)), hn::Set(d, tolerance.most));
    const auto error = hn::Abs(got - nearest);
    const auto sure = hn::And(error <= bound + rounding, hn::Abs(sum) + bound < infinity);
    const auto result = hn::IfThenElse(sure, error, hn::Set(d, kInDoubt));
    hn::StoreU(result, d, values.data() + col);
    largest = hn::Max(largest, result);
    in_doubt += hn::Lanes(d) - hn::CountTrue(d, sure);
    nonzero += hn::CountTrue(d, hn::AndNot(got == hn::Zero(d), sure));
  }
  errors.in_doubt += static_cast<int64_t>(in_doubt);
  errors.nonzero += static_cast<int64_t>(nonzero);
  errors.largest = hn::GetLane(hn::MaxOfLanes(d, largest));
  return col;
}

RowErrors measure_row(std::span<double> values, const WideProduct::Row& sums, double floor,
                      const Tolerance& tolerance) {
  RowErrors errors;
  const size_t done = measure_vectors(hn::ScalableTag<double>(), 0, values, sums, floor, tolerance, errors);
  measure_vectors(hn::CappedTag<double, 1>(), done, values, sums, floor, tolerance, errors);
  return errors;
}

}  // namespace cubesim::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim::reference {

HWY_EXPORT(measure_row);

Tolerance::Tolerance(DType stored, bool saturate)
    : type(real_part(stored)),
      relative(type == DType::kHif8 ? 0 : unit_roundoff(type)),
      absolute(type == DType::kHif8 ? 0 : spacing_at(type, 0) / 2) {
  if (!saturate && !is_integer(type) && info(type).encoding != Encoding::kFinite) return;
  most = largest_value(type);
  least = info(type).encoding == Encoding::kUnsigned ? 0 : -most - (is_integer(type) ? 1 : 0);
}

bool Tolerance::allows(double got, const Bounded& x) const {
  const double size = std::abs(x.value) + x.error;
  const double rounding = type == DType::kHif8 ? spacing_at(type, size) : std::max(size * relative, absolute);
  if (std::abs(got - nearest(x)) <= x.error + rounding) return size < HUGE_VAL;
  const bool surely_overflows =
      most == HUGE_VAL && std::abs(x.value) - x.error > 2 * largest_value(type) && size < 1e30;
  return surely_overflows && encode(type, got) == encode(type, x.value);
}

RowErrors Tolerance::measure(std::span<double> values, const WideProduct::Row& sums, bool relu) const {
  return HWY_DYNAMIC_DISPATCH(measure_row)(values, sums, relu ? 0 : -HUGE_VAL, *this);
}

}  // namespace cubesim::reference
#endif
