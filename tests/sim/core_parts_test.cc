#include <gmock/gmock.h>

#include "sim/core/queue.h"

namespace cubesim {
namespace {

std::vector<int64_t> sequences_in(const Queue& queue) {
  std::vector<int64_t> sequences;
  queue.for_each([&](const Queued& entry) { sequences.push_back(entry.sequence); });
  return sequences;
}

TEST(Queue, KeepsItsOrderAndWhenEachPlaceCameFree) {
  Queue queue(2);
  queue.clear({Cycles(5)});
  queue.push({.sequence = 1}, {Cycles(10)});
  EXPECT_EQ(queue.next_room().time, Cycles(5));
  queue.push({.sequence = 2}, {Cycles(11)});
  EXPECT_TRUE(queue.full());

  queue.pop({Cycles(20)});
  EXPECT_EQ(queue.next_room().time, Cycles(20));
  queue.push({.sequence = 3}, {Cycles(21)});
  EXPECT_THAT(sequences_in(queue), testing::ElementsAre(2, 3));
  EXPECT_EQ(queue.front().since.time, Cycles(11));

  queue.pop({Cycles(30)});
  queue.pop({Cycles(40)});
  EXPECT_TRUE(queue.empty());
  EXPECT_EQ(queue.next_room().time, Cycles(30));
}

TEST(CriticalPath, StaysExactForEachBranchOfAChainThatIsFoldedAgainAndAgain) {
  constexpr int kLines = 100;
  LinkPool pool;
  Moment early;
  Moment end;
  for (int round = 1; round <= 50; ++round) {
    for (int line = 1; line <= kLines; ++line) end = Link::begin(pool, end, {.line = line}) + Cycles(line);
    if (round == 7) early = end;
  }
  const auto expect_rounds = [&](const Moment& moment, int64_t rounds) {
    const CriticalPath path = Link::path_to(moment);
    EXPECT_EQ(std::ssize(path), kLines);
    for (const auto& [spender, cycles] : path) EXPECT_EQ(cycles, Cycles(rounds * spender.line));
  };
  expect_rounds(end, 50);
  expect_rounds(early, 7);
}

}  // namespace
}  // namespace cubesim
