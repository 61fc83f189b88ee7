#include <gtest/gtest.h>

#include "sim/stream/history.h"
#include "sim/stream/repeats.h"

namespace cubesim {
namespace {

// The Op of a pattern and an input has their sum as its id.
class RepeatsTest : public testing::Test {
 protected:
  void fill_in(const int64_t& pattern, int64_t input, Issued& op) {
    repeats_.fill_in(
        &pattern, 1, [&](size_t) { return input; }, op,
        [&](Op& fresh) {
          ++worked_out;
          fresh = {.attrs = {{Attr::kId, Scalar(pattern + input)}}};
        });
  }

  const std::array<int64_t, 2> patterns = {100, 200};
  int worked_out = 0;

 private:
  Repeats repeats_;
};

TEST_F(RepeatsTest, WorksOutAndNumbersEachOpOnce) {
  Issued op;
  for (int step = 0; step < 18; ++step) {
    fill_in(patterns[step % 2], step % 3, op);
    EXPECT_EQ(op.integer(Attr::kId), patterns[step % 2] + step % 3);
    EXPECT_EQ(op.repeat, step % 6);
  }
  EXPECT_EQ(worked_out, 6);
}

TEST_F(RepeatsTest, AChangeToOneOpReachesNoOther) {
  Issued op;
  fill_in(patterns[0], 1, op);
  const Issued copy = op;
  op.attrs[Attr::kId] = Scalar(7);
  EXPECT_EQ(op.integer(Attr::kId), 7);
  EXPECT_EQ(copy.integer(Attr::kId), 101);
  fill_in(patterns[0], 1, op);
  EXPECT_EQ(op.integer(Attr::kId), 101);
}

TEST_F(RepeatsTest, OnceFullItGivesNewOpsWithoutNumbers) {
  constexpr auto kRoom = static_cast<int64_t>(kMostRepeats);
  Issued first;
  fill_in(patterns[0], 0, first);
  Issued op;
  for (int64_t step = 0; step < 4 * kRoom; ++step) {
    const int64_t input = step % (2 * kRoom);
    fill_in(patterns[0], input, op);
    ASSERT_EQ(op.integer(Attr::kId), 100 + input);
    ASSERT_EQ(op.repeat.has_value(), input < kRoom);
  }
  EXPECT_EQ(worked_out, 3 * kRoom);
  EXPECT_EQ(first.integer(Attr::kId), 100);
}

// As in `vadd x <- x, x`, whose write asks about the reads before its own two.
TEST(History, KeepsTheReadOfTheInstructionBeforeHoweverOftenItIsThinnedOut) {
  const Tile window{.space = Space::kUb,
                    .type = DType::kU8,
                    .layout = Layout::kNd,
                    .box_rows = 1,
                    .box_cols = 32,
                    .rows = 1,
                    .cols = 32};
  History history;
  for (uint32_t tick = 1; tick < 100; ++tick) {
    const Footprint read = footprint_of(Issued(), window, tick);
    history.add(Pipe::kVector, Direction::kRead, read);
    history.add(Pipe::kVector, Direction::kRead, read);
    const Footprint* before = history.newest(Pipe::kVector, Direction::kRead, 0, read, tick);
    ASSERT_EQ(before != nullptr ? before->tick : 0, tick - 1);
  }
}

}  // namespace
}  // namespace cubesim
