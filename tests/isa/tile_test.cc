#include <random>
#include <set>

#include "tests/support.h"

namespace cubesim {
namespace {

Tile tile_of(Space space, DType type, Layout layout, int64_t rows, int64_t cols) {
  return {.space = space,
          .type = type,
          .layout = layout,
          .box_rows = rows,
          .box_cols = cols,
          .rows = rows,
          .cols = cols};
}

TEST(Tile, OffsetsFollowTheManual) {
  const int64_t r = 19;
  const int64_t c = 37;
  // 20 x 40 pads to 32 x 48 in f16.
  EXPECT_EQ(Geometry(tile_of(Space::kL1, DType::kF16, Layout::kNz, 20, 40)).offset(r, c),
            c / 16 * 32 * 16 + r * 16 + c % 16);
  EXPECT_EQ(Geometry(tile_of(Space::kL0a, DType::kF16, Layout::kZz, 20, 40)).offset(r, c),
            r / 16 * 16 * 48 + c / 16 * 256 + r % 16 * 16 + c % 16);
  EXPECT_EQ(Geometry(tile_of(Space::kL0b, DType::kF32, Layout::kZn, 20, 40)).offset(r, c),
            r / 8 * 48 * 8 + c * 8 + r % 8);
  EXPECT_EQ(Geometry(tile_of(Space::kL0c, DType::kF32, Layout::kNz, 20, 40)).offset(r, c),
            c / 16 * 32 * 16 + r * 16 + c % 16);
  // Row 19, group 5 of 6.
  EXPECT_EQ(Geometry(tile_of(Space::kScaleA, DType::kE8m0, Layout::kZz, 20, 6)).offset(r, 5),
            1 * 3 * 32 + 2 * 32 + 3 * 2 + 1);
}

TEST(Tile, CopiesAndFootprintsAgreeWithTheOffsetOfEachElement) {
  std::mt19937 random(1);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  for (int draw = 0; draw < 400; ++draw) {
    const DType type =
        std::array{DType::kS4, DType::kS8, DType::kF16, DType::kF32, DType::kF64, DType::kE8m0}[below(6)];
    const int64_t rows = 1 + below(70);
    const int64_t cols = 1 + below(70);
    const auto window = [&] {
      const int64_t unit = below(2) == 0 ? 1 : 32;
      const int64_t row = below(3) * unit;
      const int64_t col = below(3) * unit;
      Tile tile = tile_of(Space::kL1, type, Layout(below(6)), row + rows + below(9), col + cols + below(9))
                      .with_extents(rows, cols);
      tile.row = row;
      tile.col = col;
      return tile;
    };
    const Tile from = window();
    const Tile to = window();
    std::vector<uint8_t> source(from.box_size().count());
    std::vector<uint8_t> target(to.box_size().count());
    std::ranges::generate(source, std::ref(random));
    copy_tile(target.data(), to, source.data(), from);

    const int64_t bits = bits_of(type);
    std::vector<uint8_t> wanted(target.size());
    std::set<int64_t> bytes;
    for (int64_t i = 0; i < rows * cols; ++i) {
      const int64_t read = Geometry(from).offset(i / cols, i % cols) * bits;
      const int64_t written = Geometry(to).offset(i / cols, i % cols) * bits;
      for (int64_t bit = 0; bit < bits; bit += 4) {
        wanted[(written + bit) / 8] |= (source[(read + bit) / 8] >> (read + bit) % 8 & 15)
                                       << (written + bit) % 8;
        bytes.insert((written + bit) / 8);
      }
    }
    ASSERT_TRUE(target == wanted) << draw;
    std::set<int64_t> footprint;
    Geometry(to).for_each_runs([&](const Runs& runs) {
      for (int64_t i = 0; i < runs.count * runs.length; ++i)
        footprint.insert(runs.start + i / runs.length * runs.stride + i % runs.length);
    });
    ASSERT_TRUE(footprint == bytes) << draw;
  }
}

}  // namespace
}  // namespace cubesim
