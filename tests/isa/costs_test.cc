#include <gtest/gtest.h>

#include <cmath>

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

TEST(Costs, OnA2TheSlopeHoldsTheVectorPipeAndTheLastFixedPartIsLatency) {
  const auto on_tiles = [](const std::string& line, const std::string& changes = "") {
    return cost_of(fmt::format(fmt::runtime(line), "ub[0]:f32[8, 128]", "ub[0]:f16[8, 128]"), changes);
  };
  // 16 repeats of f32, or 8 of f16.
  EXPECT_EQ(on_tiles("vadd {0} <- {0}, {0}"), OccupancyAndLatency(2 * 16, 24));
  EXPECT_EQ(on_tiles("vadd {0} <- {0} p=1"), OccupancyAndLatency(16, 24));
  EXPECT_EQ(on_tiles("vadd {0} <- {0} p=1 rows=1 cols=1"), OccupancyAndLatency(3, 24));
  EXPECT_EQ(on_tiles("vadd {0} <- {0}, {0} cols=65"), OccupancyAndLatency(2 * 8 * 2, 24 + 16));
  EXPECT_EQ(on_tiles("vadd {1} <- {0} p=1"), OccupancyAndLatency(16 + 32 + 16, 24));
  EXPECT_EQ(on_tiles("vexp {1} <- {1}"), OccupancyAndLatency(4 * 8, 32));
  EXPECT_EQ(on_tiles("vconvert {1} <- {0}"), OccupancyAndLatency(16, 32));
  EXPECT_EQ(on_tiles("vsub {0} <- {0}, ub[0]:f32[8, 1] dn"), OccupancyAndLatency(1 + 24 + 2 * 16, 24));
  EXPECT_EQ(on_tiles("vrowmax {0} <- {0}"), OccupancyAndLatency(2 * 8 + 24 + 7 * 8, 46));
  EXPECT_EQ(on_tiles("vcolsum {0} <- {0}"), OccupancyAndLatency(2 + 7 * (24 + 2 * 2), 24));
  EXPECT_EQ(on_tiles("vcolsum {0} <- {0} tree"), OccupancyAndLatency(2 + 3 * 24 + 7 * 2 * 2, 24));
  EXPECT_EQ(on_tiles("vexp {0} <- {0}", R"(vector_cost { of: "exponential" repeat_cycles: 3 })"),
            OccupancyAndLatency(3 * 16, 32));
  EXPECT_EQ(cost_of("fill ub[0]:f32[8, 64]").first, 1 + 8);
}

TEST(Costs, OnA5TheWholeOfAVectorInstructionHoldsThePipe) {
  const Chip chip = ChipFile::load("950pr").chip();
  const auto cycles = [&](const std::string& line) {
    const Op op = one_op(fmt::format(fmt::runtime(line), "ub[0]:f32[25, 256]"), chip);
    const Cost cost = op.def->cost(op, chip);
    EXPECT_EQ(cost.latency, Cycles(0));
    return cost.occupancy.real();
  };
  // pto-isa's formulas, for 100 repeats.
  EXPECT_EQ(cycles("vadd {0} <- {0}, {0}"), 125 + 55);
  EXPECT_EQ(cycles("vexp {0} <- {0}"), 197 + 63);
  EXPECT_EQ(cycles("vexpdif {0} <- {0}, {0}"), 125 + 197 + 63);
  EXPECT_EQ(cycles("vadd {0} <- {0}, {0} cols=128"), std::ceil((1.87 * 2 + 2.88) * 25 + 55));
}

}  // namespace
}  // namespace cubesim
