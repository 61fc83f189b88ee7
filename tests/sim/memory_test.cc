#include <gtest/gtest.h>

#include "models/chip_file.h"
#include "sim/memory/contention.h"

namespace cubesim {
namespace {

TEST(L2, KeepsWhatFitsAndThrashesOnWhatDoesNot) {
  L2Cache cache(mebibytes(4), Bytes(128));
  cache.cover(mebibytes(8));
  const auto sweep = [&](Bytes size, Access access) {
    Transfer total;
    for (int64_t start = 0; start < size.count(); start += 8192) {
      const Transfer part = cache.access({start, 8192, 0, 1}, access);
      total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back};
    }
    return total;
  };
  EXPECT_EQ(sweep(mebibytes(3), Access::kWrite).misses, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(3), Access::kRead).hits, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(8), Access::kRead).written_back, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(8), Access::kRead).hits, Bytes(0));
}

TEST(L2, CountsSectorsAndKeepsThemAsMemoryGrows) {
  L2Cache cache(mebibytes(4), Bytes(128));
  cache.cover(kibibytes(2));
  EXPECT_EQ(cache.access({100, 64, 1024, 2}, Access::kRead).misses, Bytes(4 * 128));
  cache.cover(mebibytes(1));
  EXPECT_EQ(cache.access({0, 512, 0, 1}, Access::kRead).hits, Bytes(2 * 128));
}

// Round numbers for every term, at 1 GHz so that a GB/s is a byte a cycle.
class MemoryModel : public testing::Test {
 protected:
  static Chip chip_with(const std::string& changes) {
    ChipFile file = ChipFile::parse(R"(
      base: "910b2" clock_mhz: 1000 hbm_efficiency: 1 l2_efficiency: 1
      hit_bytes_per_cycle: 128 miss_bytes_per_cycle: 32 store_bytes_per_cycle: 64 vector_port_share: 0.5
      row_cycles: 2 vector_row_cycles: 4 miss_row_cycles: 3 unaligned_load_cycles: 20 unaligned_store_cycles: 10
      hit_latency_cycles: 100 miss_latency_cycles: 400 )" +
                                        changes,
                                    "test.textproto");
    return file.chip();
  }

  // Eight rows of 512 bytes.
  static Tile rows_at_pitch(int64_t pitch) {
    return {.space = Space::kGm,
            .type = DType::kU8,
            .box_rows = 8,
            .box_cols = 512,
            .rows = 8,
            .cols = 512,
            .pitch = pitch};
  }

  static Cost serve(Contention& memory, int core, Port port, Bytes buffer, Cycles start = {}) {
    const Tile tile = rows_at_pitch(1024);
    return memory.serve({.core = core, .port = port, .buffer = buffer, .tile = &tile, .start = start}).cost;
  }
};

TEST_F(MemoryModel, APortPaysForBytesRowsMissesAndPitch) {
  const Timing timing = chip_with("").timing;
  const Bytes all(4096);
  EXPECT_EQ(port_cycles(timing, Port::kCubeLoad, {0, 512, 1024, 8}, all, {}), 32 + 8 * 2);
  EXPECT_EQ(port_cycles(timing, Port::kCubeLoad, {0, 512, 1024, 8}, {}, all), 128 + 8 * (2 + 3));
  EXPECT_EQ(port_cycles(timing, Port::kVectorLoad, {0, 512, 1024, 8}, all, {}), 64 + 8 * 4);
  // A pitch on 128 bytes is two halvings of five short of 512.
  EXPECT_EQ(port_cycles(timing, Port::kCubeLoad, {0, 512, 640, 8}, all, {}), 32 + 8 * 2 + 8 * 8);
  EXPECT_EQ(port_cycles(timing, Port::kCubeStore, {0, 512, 640, 8}, all, {}), 64 + 8 * 2);
  EXPECT_EQ(port_cycles(timing, Port::kCubeStore, {0, 512, 642, 8}, all, {}), 64 + 8 * 2 + 8 * 10);
}

TEST_F(MemoryModel, AMissHasBothLatenciesAndTheNextReadHits) {
  const Chip chip = chip_with("shared_line_cycles: 0");
  Contention memory(chip);
  memory.restart(mebibytes(1));
  const Cost miss = serve(memory, 0, Port::kCubeLoad, {});
  EXPECT_EQ(miss.occupancy, Cycles(168));
  EXPECT_EQ(miss.latency, Cycles(500));
  const Cost hit = serve(memory, 0, Port::kCubeLoad, {}, Cycles(1000));
  EXPECT_EQ(hit.occupancy, Cycles(48));
  EXPECT_EQ(hit.latency, Cycles(100));
  EXPECT_EQ(serve(memory, 0, Port::kCubeLoad, kibibytes(64), Cycles(2000)).latency, Cycles(500))
      << "another buffer";
}

TEST_F(MemoryModel, CoresQueueForHbmAndForL2) {
  for (const char* narrow : {"hbm_gbps: 8", "l2_gbps: 8"}) {
    const Chip chip = chip_with(narrow);
    Contention memory(chip);
    memory.restart(mebibytes(1));
    for (int core = 0; core < 3; ++core)
      EXPECT_EQ(serve(memory, core, Port::kCubeLoad, kibibytes(64) * core).occupancy,
                Cycles(512) * (core + 1))
          << narrow;
  }
}

TEST_F(MemoryModel, CoresThatReadTheSameLinesTakeTurns) {
  const Chip chip = chip_with("shared_line_cycles: 30");
  Contention memory(chip);
  memory.restart(mebibytes(1));
  for (int core = 0; core < 3; ++core)
    EXPECT_EQ(serve(memory, core, Port::kCubeLoad, {}).occupancy, Cycles(8 * 30) * (core + 1));
}

}  // namespace
}  // namespace cubesim
