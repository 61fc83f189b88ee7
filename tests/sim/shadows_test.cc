// The two compact shadows, each against a plain array with an entry for every byte or element.
#include <gtest/gtest.h>

#include <random>

#include "sim/checks/definedness.h"
#include "sim/checks/gm_shadow.h"

namespace cubesim {
namespace {

class Shadows : public testing::Test {
 protected:
  int64_t below(int64_t end) { return static_cast<int64_t>(random_() % end); }

 private:
  std::mt19937_64 random_{14};
};

TEST_F(Shadows, GmStatesFollowEveryUpdate) {
  constexpr int64_t kSize = 20'000;
  GmShadow shadow;
  std::vector<GmShadow::State> plain(kSize);
  for (int round = 0; round < 2000; ++round) {
    const int64_t begin = below(kSize);
    const int64_t end = begin + 1 + below(std::min<int64_t>(kSize - begin, round % 10 == 0 ? kSize : 40));
    const auto step = static_cast<GmShadow::State>(below(3));
    int64_t next = begin;
    shadow.update(begin, end, [&](GmShadow::State state, int64_t first, int64_t size) {
      EXPECT_EQ(first, std::exchange(next, first + size));
      EXPECT_EQ(std::count(&plain[first], &plain[first] + size, state), size);
      const GmShadow::State changed = step == 0 ? 0 : (state + step) % 5;
      std::fill_n(&plain[first], size, changed);
      return changed;
    });
    ASSERT_EQ(next, end);
  }
}

TEST_F(Shadows, UndefinedPatchesCoverJustWhatWasSpoiltOrNeverWritten) {
  constexpr int64_t kRows = 40;
  constexpr int64_t kCols = 70;
  constexpr int kDefined = -1;
  const auto any_patch = [&] {
    const int64_t row = below(kRows);
    const int64_t col = below(kCols);
    return Patch{row, col, 1 + below(kRows - row), 1 + below(kCols - col), static_cast<Label>(1 + below(3))};
  };
  const auto paint = [](std::vector<int>& plain, const Patch& patch, int state) {
    for (int64_t row = patch.row; row < patch.row + patch.rows; ++row)
      std::fill_n(&plain[row * kCols + patch.col], patch.cols, state);
  };
  for (const Layout layout : {Layout::kNd, Layout::kNz, Layout::kZn, Layout::kZz}) {
    for (const DType type : {DType::kS8, DType::kF32}) {
      const Tile box{.space = Space::kL1,
                     .type = type,
                     .layout = layout,
                     .address = 96,
                     .box_rows = kRows,
                     .box_cols = kCols,
                     .rows = kRows,
                     .cols = kCols};
      Definedness memory;
      std::vector<int> plain(kRows * kCols, kNeverWritten);
      for (int round = 0; round < 25; ++round) {
        const Patch patch = any_patch();
        if (round % 3 == 2) {
          memory.spoil(box, {patch});
        } else {
          memory.write(patch.of(box));
        }
        paint(plain, patch, round % 3 == 2 ? patch.label : kDefined);
        std::vector<int> found(plain.size(), kDefined);
        for (const Patch& undefined : in_bands(memory.undefined(box)))
          paint(found, undefined, undefined.label);
        ASSERT_EQ(found, plain) << name_of(layout) << " " << name_of(type) << ", round " << round;
      }
    }
  }
}

}  // namespace
}  // namespace cubesim
