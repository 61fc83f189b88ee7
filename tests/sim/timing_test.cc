#include "sim/memory/l2_cache.h"
#include "tests/support.h"

namespace cubesim {
namespace {

// Round numbers, so that the cycles below can be worked out by hand.
const std::string kPlainChip =
    "--timing-only --set mte1_efficiency=1 --set row_cycles=0 --set miss_row_cycles=0 --set "
    "hit_bytes_per_cycle=128 --set miss_bytes_per_cycle=32 "
    "--set hit_latency_cycles=100 --set miss_latency_cycles=400 --set shared_line_cycles=0 --set "
    "hbm_efficiency=1 --set l2_efficiency=1 ";

int64_t cycles_of(const std::string& body, const std::string& more = "") {
  return run_text("kernel k(a: f16[4096, 256]) {\n" + body + "\n}", kPlainChip + more).report.cycles();
}

const std::string kMmad = "mmad l0c[0]:f32[128, 256] <- l0a[0]:f16[128, 64], l0b[0]:f16[64, 256] init\n";
const std::string kLoad = "load l1[0]:f16[64, 256] <- a[block * 64, 0]\n";

TEST(Timing, MmadsIssueBackToBackAndShareOneLatency) {
  // 1 to issue, 8 x 16 x 4 steps + 2, and 21 of latency.
  EXPECT_EQ(cycles_of(kMmad), 1 + 514 + 21);
  EXPECT_EQ(cycles_of(kMmad + kMmad), 1 + 2 * 514 + 21);
  EXPECT_EQ(cycles_of(kMmad + "barrier cube\n" + kMmad), 1 + 2 * (514 + 21));
}

TEST(Timing, PipesOverlapUnlessAFlagJoinsThem) {
  const std::string move = "move l0b[0]:f16[64, 256] <- l1[0]:f16[64, 256]\n";  // 32 KiB at 128 a cycle, + 1
  EXPECT_EQ(cycles_of(move), 1 + 257);
  EXPECT_EQ(cycles_of(move + kMmad), 2 + 514 + 21);
  EXPECT_EQ(cycles_of(move + "set_flag mte1 -> cube, 0\nwait_flag mte1 -> cube, 0\n" + kMmad),
            1 + 257 + 2 + 514 + 21);
}

TEST(Timing, LoadsMissThenHitAndTheirLatenciesOverlap) {
  EXPECT_EQ(cycles_of(kLoad), 1 + 32768 / 32 + 500);
  EXPECT_EQ(cycles_of(kLoad, "--l2 warm"), 1 + 32768 / 128 + 100);
  EXPECT_EQ(cycles_of(kLoad + kLoad, "--l2 warm"), 1 + 2 * 256 + 100);
}

TEST(Timing, CoresContendForHbm) {
  // 180 GB/s at 1800 MHz is 100 bytes a cycle, for 24 tiles of 32 KiB.
  EXPECT_EQ(cycles_of(kLoad, "--blocks 24 --set hbm_gbps=180"), 1 + 7865 + 500);
}

TEST(Timing, AFullQueueStallsIssue) {
  // With room for one, the third mmad is issued only when the second starts, at 515.
  EXPECT_EQ(cycles_of(kMmad + kMmad + kMmad + kLoad, "--set queue_depth=1"), 516 + 1024 + 500);
  EXPECT_EQ(cycles_of(kMmad + kMmad + kMmad + kLoad), 1 + 3 * 514 + 21);
}

TEST(Timing, OverlapPays) {
  const std::string problem =
      "--m 1024 --n 1024 --k 2048 --tile-m 128 --tile-n 256 --tile-k 64,256 --timing-only ";
  EXPECT_LT(matmul(problem + "--buffers 2").cycles() * 3, matmul(problem + "--buffers 1").cycles() * 2);
  EXPECT_LT(matmul(problem + "--unit-flag on").cycles(), matmul(problem + "--unit-flag off").cycles());
}

TEST(L2, KeepsWhatFitsAndThrashesOnWhatDoesNot) {
  L2Cache cache(mebibytes(4), {mebibytes(8)});
  const auto sweep = [&](Bytes size, bool write) {
    Transfer total;
    for (int64_t start = 0; start < size.count(); start += 8192) {
      const Transfer part = cache.access(0, {start, 8192, 0, 1}, write);
      total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back};
    }
    return total;
  };
  EXPECT_EQ(sweep(mebibytes(3), true).misses, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(3), false).hits, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(8), false).written_back, mebibytes(3));
  EXPECT_EQ(sweep(mebibytes(8), false).hits, Bytes(0));
}

TEST(L2, CountsSectors) {
  L2Cache cache(mebibytes(4), {mebibytes(1)});
  EXPECT_EQ(cache.access(0, {100, 64, 1024, 2}, false).misses, Bytes(4 * 128));
  EXPECT_EQ(cache.access(0, {0, 512, 0, 1}, false).hits, Bytes(2 * 128));
}

}  // namespace
}  // namespace cubesim
