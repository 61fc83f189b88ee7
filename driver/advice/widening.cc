#include "driver/advice/widening.h"

#include <algorithm>

#include "base/error.h"

namespace cubesim {

void explain_widening(Report& report, const Problem& problem, const Chip& chip) {
  const Input& b = problem.gemms[0].b;
  if (!b.widening) return;
  if (report.bound() != "vector" && report.bound() != "gm_to_ub" && report.bound() != "mte3") return;
  std::string verdict = fmt::format(
      "bound by the vector cores, which widen the weights: their loads are {:.0f}% busy, their arithmetic "
      "{:.0f}% and their stores {:.0f}%",
      100 * busy_ratio(report, "vector_mte2"), 100 * busy_ratio(report, "vector"),
      100 * busy_ratio(report, "vector_mte3"));
  const auto l2 = std::ranges::find(report.paths(), "l2", &pb::PathReport::name);
  if (!chip.routes[Space::kUb][Space::kL1] && l2 != report.paths().end() && l2->peak_gbps() > 0) {
    verdict += fmt::format(
        ". Each widened weight goes into L2 and out again, which is at {:.0f}% of what it sustains",
        100 * l2->gbps() / l2->peak_gbps() / chip.timing.l2_efficiency);
  }
  const bool could_be_narrower =
      !is_integer(b.type) && (b.type != DType::kF16 || problem.type_of(b.widening->scales) != DType::kF16);
  if (report.bound() == "vector" && could_be_narrower)
    verdict += ". With f16 activations and f16 scales they could work in f16, not f32";
  report.set_verdict(verdict);
}

}  // namespace cubesim
