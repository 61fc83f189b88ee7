#include "runtime/schedule/schedule.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {

std::vector<std::pair<std::string, std::string>> Schedule::options() const {
  return {{"tile-m", fmt::format("{},{}", m.l0, m.l1)},
          {"tile-n", fmt::format("{},{}", n.l0, n.l1)},
          {"tile-k", fmt::format("{},{},{}", k.l0, k.a_l1, k.b_l1)},
          {"core-tile", fmt::format("{}x{}", core.m, core.n)},
          {"buffers", std::to_string(buffers)},
          {"unit-flag", unit_flag ? "on" : "off"},
          {"swizzle", std::to_string(swizzle)},
          {"split-k", split_k == kSplitPerTile ? "tile" : std::to_string(split_k)},
          {"resident", kResidentNames[static_cast<size_t>(resident)]}};
}

std::string Schedule::flags() const {
  std::vector<std::string> parts;
  for (const auto& [name, value] : options()) parts.push_back(fmt::format("--{} {}", name, value));
  return join(parts, " ");
}

}  // namespace cubesim
