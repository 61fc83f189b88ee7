#include <gtest/gtest.h>

#include "tests/isa/one_op.h"

namespace cubesim {
namespace {

using OccupancyAndLatency = std::pair<int64_t, int64_t>;

OccupancyAndLatency cost_of(const std::string& line, const std::string& changes = "") {
  const Chip chip =
      ChipFile::parse("base: \"910b2\"\nmte1_efficiency: 0.5\n" + changes, "test.textproto").chip();
  const Op op = one_op(line, chip);
  const Cost cost = op.def->cost(op, chip);
  return {cost.occupancy.count(), cost.latency.count()};
}

TEST(Costs, AProductTakesAStepForEachFractalAndPadsK) {
  // 3 x 2 fractals of sums, and 2 cycles to issue.
  const auto product = [](const std::string& type, const std::string& sum, const std::string& more = "") {
    return fmt::format("mmad l0c[0]:{1}[40, 20] <- l0a[0]:{0}[40, 72], l0b[0]:{0}[72, 20] {2}", type, sum,
                       more);
  };
  EXPECT_EQ(cost_of(product("f16", "f32")), OccupancyAndLatency(6 * (80 / 16) + 2, 21));
  EXPECT_EQ(cost_of(product("s8", "s32")).first, 6 * (96 / 32) + 2);
  EXPECT_EQ(cost_of(product("f32", "f32")).first, 6 * (72 / 4) + 2);
  EXPECT_EQ(cost_of(product("f32", "f32", "hf32=rint")).first, 6 * (72 / 8) + 2);
  EXPECT_EQ(
      cost_of("mmad l0c[0]:s32[16, 16] <- l0a[0]:s8[16, 128], l0b[0]:s8[64, 16] side_b=index[0]:u4[32, 16]")
          .first,
      128 / 64 + 2);
}

TEST(Costs, AMoveTakesWholeFractalsAtItsRoutesRate) {
  const std::string ragged = "move l0a[0]:f16[17, 16] <- l1[0]:f16[17, 16]";
  EXPECT_EQ(cost_of(ragged), OccupancyAndLatency(1024 / 128 + 1, 0));
  EXPECT_EQ(cost_of("move l0b[0]:f16[16, 32] <- l1[0]:f16[16, 32]").first, 1024 / 64 + 1);
  EXPECT_EQ(cost_of("move fb[0]:u64[1, 16] <- l1[0]:u64[1, 16] nd"), OccupancyAndLatency(128 / 32 + 1, 15));
  EXPECT_EQ(cost_of(ragged, R"(route { from: "l1" to: "l0a" bytes_per_cycle: "2 * 8" latency_cycles: "7" })"),
            OccupancyAndLatency(1024 / 16 + 1, 7));
}

TEST(Costs, TheFixpipeIsHeldToItsBytesItsElementsAndItsIssue) {
  EXPECT_EQ(cost_of("fixpipe g[0]:f32[64, 60] <- l0c[0]:f32[64, 60]").first, 64 * 64 * 4 / 128);
  EXPECT_EQ(cost_of("fixpipe g[0]:s8[64, 64] <- l0c[0]:f32[64, 64] quant=1").first, 64 * 64 / 64);
  EXPECT_EQ(cost_of("fixpipe g[0]:f16[1, 16] <- l0c[0]:f32[1, 16]").first, 21);
}

TEST(Costs, VectorWorkIsPassesOverTheWidestOperand) {
  // 14 cycles to issue, and 256 bytes a cycle.
  EXPECT_EQ(cost_of("vadd ub[0]:f32[8, 64] <- ub[0]:f32[8, 64] p=1").first, 14 + 8);
  EXPECT_EQ(cost_of("vadd ub[0]:f16[8, 64] <- ub[0]:f32[8, 64] p=1").first, 14 + 2 * 8);
  EXPECT_EQ(cost_of("vcast ub[0]:f16[8, 64] <- ub[0]:f32[8, 64]").first, 14 + 8);
  EXPECT_EQ(cost_of("vamax ub[0]:f32[1, 1] <- ub[0]:f32[8, 64]").first, 14 + 2 * 8);
  const std::string gelu = "vactivate ub[0]:f32[8, 64] <- ub[0]:f32[8, 64] function=gelu";
  EXPECT_EQ(cost_of(gelu).first, 14 + 8 * 8);
  EXPECT_EQ(cost_of(gelu, R"(vector_cost { of: "transcendental" passes: 3 })").first, 14 + 3 * 8);
  EXPECT_EQ(cost_of("fill ub[0]:f32[8, 64]").first, 1 + 8);
}

}  // namespace
}  // namespace cubesim
