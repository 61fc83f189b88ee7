#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "sim/memory/flows.h"
#include "sim/memory/l2_cache.h"

namespace cubesim {
namespace {

// Goes through the first `size` bytes of memory.
Transfer sweep(L2Cache& cache, Bytes size, Access access) {
  Transfer total;
  for (int64_t start = 0; start < size.count(); start += 8192) {
    const Transfer part = cache.access({start, 8192, 0, 1}, access);
    total = {total.hits + part.hits, total.misses + part.misses, total.written_back + part.written_back};
  }
  return total;
}

TEST(L2, KeepsWhatFitsAndThrashesOnWhatDoesNot) {
  L2Cache cache(mebibytes(4), Bytes(128));
  cache.cover(mebibytes(8));
  EXPECT_EQ(sweep(cache, mebibytes(3), Access::kWrite).misses, mebibytes(3));
  EXPECT_EQ(sweep(cache, mebibytes(3), Access::kRead).hits, mebibytes(3));
  EXPECT_EQ(sweep(cache, mebibytes(8), Access::kRead).written_back, mebibytes(3));
  EXPECT_EQ(sweep(cache, mebibytes(8), Access::kRead).hits, Bytes(0));
}

TEST(L2, OnceCleanedKeepsItsLinesAndWritesBackOnlyLaterStores) {
  for (const Bytes stored_again : {Bytes(0), mebibytes(1)}) {
    L2Cache cache(mebibytes(4), Bytes(128));
    cache.cover(mebibytes(8));
    sweep(cache, mebibytes(3), Access::kWrite);
    cache.clean();
    sweep(cache, stored_again, Access::kWrite);
    // The first two mebibytes are used again before they go, and the third is not.
    EXPECT_EQ(sweep(cache, mebibytes(2), Access::kRead).hits, mebibytes(2));
    Bytes written_back;
    for (int64_t start = mebibytes(3).count(); start < mebibytes(8).count(); start += 8192)
      written_back += cache.access({start, 8192, 0, 1}, Access::kRead).written_back;
    EXPECT_EQ(written_back, stored_again);
  }
}

TEST(L2, CountsSectorsAndKeepsThemAsMemoryGrows) {
  L2Cache cache(mebibytes(4), Bytes(128));
  cache.cover(kibibytes(2));
  EXPECT_EQ(cache.access({100, 64, 1024, 2}, Access::kRead).misses, Bytes(4 * 128));
  cache.cover(mebibytes(1));
  EXPECT_EQ(cache.access({0, 512, 0, 1}, Access::kRead).hits, Bytes(2 * 128));
}

TEST(L2, MissesJustTheSectorsThatNothingHasTouched) {
  std::mt19937 random(2);
  const auto up_to = [&](int64_t most) { return static_cast<int64_t>(random() % most); };
  L2Cache cache(mebibytes(4), Bytes(128));
  cache.cover(mebibytes(1));
  std::set<int64_t> held;
  for (int draw = 0; draw < 300; ++draw) {
    const Runs rows{up_to(1 << 19), 1 + up_to(1500), draw % 2 == 0 ? 512 * up_to(8) : up_to(4096),
                    1 + up_to(9)};
    Transfer wanted;
    for (int64_t row = 0, start = rows.start; row < rows.count; ++row, start += rows.stride) {
      for (int64_t sector = start / 128; sector <= (start + rows.length - 1) / 128; ++sector)
        (held.insert(sector).second ? wanted.misses : wanted.hits) += Bytes(128);
    }
    const Transfer got = cache.access(rows, Access::kRead);
    ASSERT_EQ(std::pair(got.hits, got.misses), std::pair(wanted.hits, wanted.misses)) << draw;
  }
}

TEST(Region, CountsTheLinesInCommonAsAListOfThemDoes) {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return static_cast<int64_t>(random() % most); };
  const auto lines_of = [](const Runs& rows) {
    std::set<int64_t> lines;
    for (int64_t row = 0; row < rows.count; ++row) {
      const int64_t start = rows.start + row * rows.stride;
      for (int64_t line = start / 512; line <= (start + rows.length - 1) / 512; ++line) lines.insert(line);
    }
    return lines;
  };
  for (int draw = 0; draw < 500; ++draw) {
    const int64_t pitch = 512 * (5 + up_to(4));
    const Runs own{up_to(6 * pitch), 1 + up_to(1500), pitch, 2 + up_to(6)};
    const Runs other{up_to(6 * pitch), 1 + up_to(1500), pitch, 2 + up_to(6)};
    const std::set<int64_t> mine = lines_of(own);
    const std::set<int64_t> theirs = lines_of(other);
    const auto common = std::ranges::count_if(mine, [&](int64_t line) { return theirs.contains(line); });
    EXPECT_DOUBLE_EQ(Region(own, Bytes(512)).share_touched_by(Region(other, Bytes(512))),
                     static_cast<double>(common) / static_cast<double>(mine.size()));
  }
}

// When each ends, in the order given.
std::vector<int64_t> ends_of(const std::vector<std::pair<int64_t, Demand>>& arrivals) {
  Flows flows(Bytes(512), Bytes(128));
  std::vector<int64_t> ends(arrivals.size());
  const auto land_until = [&](Cycles limit) {
    while (!flows.empty() && flows.next_end() <= limit) {
      const Cycles now = flows.next_end();
      for (const Landed& landed : flows.land(now)) ends[landed.ticket] = now.count();
    }
  };
  int ticket = 0;
  for (auto [start, demand] : arrivals) {
    land_until(Cycles(start));
    demand.ticket = demand.reader = ticket++;
    flows.add(demand, Cycles(start));
  }
  land_until(Cycles(INT64_MAX));
  return ends;
}

using Ends = std::vector<int64_t>;

TEST(Flows, ShareATierAsTheyComeAndGo) {
  for (const Demand& demand : {Demand{.alone = 10, .l2 = 100}, Demand{.alone = 10, .hbm = 100}}) {
    EXPECT_EQ(ends_of({{0, demand}}), Ends({100}));
    EXPECT_EQ(ends_of({{0, demand}, {0, demand}, {0, demand}}), Ends({300, 300, 300}));
    // The first is half done when the second comes, and the second is half done when the first goes.
    EXPECT_EQ(ends_of({{0, demand}, {50, demand}}), Ends({150, 200}));
  }
}

TEST(Flows, AreNotSlowedByATierThatHasRoomOrThatTheyDoNotUse) {
  const Demand light{.alone = 100, .l2 = 30, .hbm = 30};
  EXPECT_EQ(ends_of({{0, light}, {0, light}, {0, light}}), Ends({100, 100, 100}));
  const Demand miss{.alone = 10, .l2 = 1, .hbm = 100};
  EXPECT_EQ(ends_of({{0, miss}, {0, miss}, {0, {.alone = 40, .l2 = 4}}}), Ends({200, 200, 40}));
}

TEST(Flows, TakeTurnsAtTheLinesThatTheyShare) {
  const auto from_row = [](int64_t row) {
    return Demand{.alone = 10, .rows = {row * 1024, 512, 1024, 8}, .for_each_reader = 80};
  };
  EXPECT_EQ(ends_of({{0, from_row(0)}, {0, from_row(0)}, {0, from_row(0)}}), Ends({240, 240, 240}));
  EXPECT_EQ(ends_of({{0, from_row(0)}, {0, from_row(1)}}), Ends({160, 160}));  // most rows count as all
  EXPECT_EQ(ends_of({{0, from_row(0)}, {0, from_row(6)}}), Ends({100, 100}));  // two rows of eight
  EXPECT_EQ(ends_of({{0, from_row(0)}, {0, from_row(8)}}), Ends({80, 80}));
}

TEST(Flows, AHitOnBytesThatAreOnTheirWayWaitsForThem) {
  const Runs rows{0, 512, 1024, 8};
  const Demand miss{.alone = 500, .rows = rows, .fetches = true};
  EXPECT_EQ(ends_of({{0, miss}, {20, {.alone = 50, .rows = rows}}}), Ends({500, 500}));
  EXPECT_EQ(ends_of({{0, miss}, {20, {.alone = 50, .rows = {512, 512, 1024, 8}}}}), Ends({500, 70}));
}

}  // namespace
}  // namespace cubesim
