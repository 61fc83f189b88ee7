#include "runtime/schedule/foreign_terms.h"

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

std::string with_remarks(const std::string& code, std::string_view comment, const Schedule& schedule,
                         const Tiling& t, std::vector<std::string> remarks) {
  if (t.core_m > t.m1 || t.core_n > t.n1)
    remarks.push_back(fmt::format("a core takes {}x{} at a time", t.core_m, t.core_n));
  if (schedule.resident != Resident::kNone)
    remarks.push_back(fmt::format("{} stays in L1", schedule.resident == Resident::kA ? "A" : "B"));
  if (t.tail.tiles > 0) remarks.emplace_back("the last wave is cut up");
  if (schedule.buffers == 1) remarks.emplace_back("one buffer");
  return remarks.empty() ? code : fmt::format("{}  {} also: {}", code, comment, join(remarks, "; "));
}

}  // namespace

std::string in_pypto_terms(const Schedule& s, const Tiling& t) {
  const std::string k = s.k.a_l1 == s.k.b_l1 ? fmt::format("{}, {}", s.k.l0, s.k.a_l1)
                                             : fmt::format("{}, {}, {}", s.k.l0, s.k.a_l1, s.k.b_l1);
  const bool splits = s.split_k == kSplitPerTile;
  std::vector<std::string> remarks;
  if (t.slices > 1 && !splits) remarks.push_back(fmt::format("K in {} slices", t.slices));
  return with_remarks(fmt::format("pypto.set_cube_tile_shapes([{}, {}], [{}], [{}, {}]{})", s.m.l0, s.m.l1, k,
                                  s.n.l0, s.n.l1, splits ? ", enable_split_k=True" : ""),
                      "#", s, t, remarks);
}

std::string in_catlass_terms(const Schedule& s, const Tiling& t) {
  std::vector<std::string> remarks;
  if (t.slices > 1) remarks.push_back(fmt::format("SplitkMatmul with {} slices", t.slices));
  if (s.k.a_l1 != s.k.b_l1)
    remarks.push_back(fmt::format("L1 holds {} of K for A and {} for B", s.k.a_l1, s.k.b_l1));
  if (!s.unit_flag) remarks.emplace_back("no unit flag");
  if (!s.turn_back && s.swizzle < t.block_rows && t.block_cols > 1)
    remarks.emplace_back("bands do not turn back");
  return with_remarks(
      fmt::format("using L1TileShape = GemmShape<{}, {}, {}>; using L0TileShape = GemmShape<{}, {}, {}>; "
                  "using BlockScheduler = GemmIdentityBlockSwizzle<{}, 0>;",
                  s.m.l1, s.n.l1, std::min(s.k.a_l1, s.k.b_l1), s.m.l0, s.n.l0, s.k.l0, s.swizzle),
      "//", s, t, remarks);
}

}  // namespace cubesim
