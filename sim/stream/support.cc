#include "sim/stream/support.h"

#include "base/error.h"
#include "isa/op/op_def.h"
#include "models/chip_file.h"

namespace cubesim {
namespace {

void require(const Chip& chip, const Need& need) {
  if (need.met_by(chip)) return;
  const std::string cure = need.cure.empty() ? chips_that(need.met_by) : "; " + need.cure;
  throw Refusal(fmt::format("UNSUPPORTED: {} has no {}{}", chip.name, need.what, cure));
}

}  // namespace

void require_support(const Chip& chip, const Op& op) {
  const Space from = op.a().space;
  const Space to = op.out().space;
  if (op.def->routed && !chip.routes[from][to]) {
    require(chip, {fmt::format("route from {} to {}", title_of(from), title_of(to)),
                   [=](const CoreSpec& core) { return core.routes[from][to].has_value(); }});
  }
  if (op.def->needs == nullptr) return;
  for (const Need& need : op.def->needs(op, chip)) require(chip, need);
}

}  // namespace cubesim
