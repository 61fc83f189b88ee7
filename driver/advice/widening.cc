#include "driver/advice/widening.h"

#include <algorithm>

#include "base/error.h"

namespace cubesim {

void explain_widening(Report& report, const Chip& chip) {
  if (report.bound() != "vector" && report.bound() != "gm_to_ub") return;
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
  if (report.bound() == "vector") verdict += ". f16 activations with f16 scales take the least arithmetic";
  report.set_verdict(verdict);
}

}  // namespace cubesim
