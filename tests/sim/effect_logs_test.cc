// The logs put copies off and read through them. The oracle carries out each instruction as it comes.
#include "sim/values/effect_logs.h"

#include <random>

#include "isa/ops/table.h"
#include "models/chip_file.h"
#include "tests/support.h"

namespace cubesim {
namespace {

constexpr int64_t kGmSide = 128;
constexpr int64_t kBytesInUse = 64 << 10;

// Few addresses and sizes, so that tiles often hold, replace and straddle each other.
class DrawnOps {
 public:
  explicit DrawnOps(uint32_t seed)
      : random_(seed), type_(std::array{DType::kF16, DType::kS8, DType::kS4}[seed % 3]) {}

  std::vector<Op> next() {
    switch (below(8)) {
      case 0: return {op("fill", {{Role::kOut, {in_l1(), Access::kWrite}}})};
      case 1: return {copy("store", in_gm(), in_l1())};
      case 2: return {copy("load", in_l1(), in_gm())};
      default: break;
    }
    // A step of a product, of which any part may be missing.
    const int64_t side = 16 * (1 + below(2));
    const int64_t depth = line() - (below(8) == 0 ? 3 : 0);
    const Tile a = local(Space::kL0a, Layout::kZz, side, depth);
    const Tile b = local(Space::kL0b, Layout::kZn, depth, 64);
    Tile sums = local(Space::kL0c, Layout::kNz, side, 64);
    sums.type = is_integer(type_) ? DType::kS32 : DType::kF32;
    std::vector<Op> ops;
    for (const Tile& operand : {a, b}) {
      const Tile held = in_l1();
      if (below(4) != 0) ops.push_back(copy("load", held, in_gm()));
      if (below(4) != 0) ops.push_back(copy("move", operand, part_of(held)));
    }
    ops.push_back(op("mmad", {{Role::kOut, {sums, Access::kWrite}}, {Role::kA, {a}}, {Role::kB, {b}}}));
    return ops;
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  int64_t line() const { return line_elements(Space::kL1, type_); }

  Tile local(Space space, Layout layout, int64_t rows, int64_t cols) {
    return {space, type_, layout, 0, 4096 * below(4), rows, cols, 0, 0, rows, cols};
  }

  Tile in_l1() {
    Tile tile = local(Space::kL1, below(4) == 0 ? Layout(below(6)) : Layout::kNz, 64 + 16 * below(2),
                      64 + 32 * below(2));
    tile.address *= 3;
    if (below(4) == 0) tile.pitch = 32 * (1 + below(4));  // the least make it overlap itself
    if (below(8) == 0) tile.rows -= 40;
    if (below(8) == 0) tile.cols -= 5;
    return tile;
  }

  Tile part_of(Tile tile) {
    tile.row = 16 * below(2);
    tile.col = line() * below(2);
    if (below(3) != 0) return tile;
    // As a C++ kernel names it.
    tile.address = Geometry(tile).first_byte();
    tile.row = tile.col = 0;
    return tile;
  }

  // Both arguments are the same bytes.
  Tile in_gm() {
    return {Space::kGm,
            type_,
            below(4) == 0 ? Layout::kDn : Layout::kNd,
            static_cast<int32_t>(below(2)),
            0,
            kGmSide,
            kGmSide,
            below(32),
            below(32)};
  }

  static Op op(const std::string& name, const Keyed<Role, TileUse>& operands) {
    Op made{.def = op_named(name), .operands = operands};
    for (auto& [role, use] : made.operands) {
      if (use.tile.rows == 0) use.tile = use.tile.with_extents(use.tile.box_rows, use.tile.box_cols);
    }
    made.def->shape(made);
    return made;
  }

  static Op copy(const std::string& name, const Tile& to, const Tile& from) {
    return op(name, {{Role::kOut, {to, Access::kWrite}}, {Role::kA, {from}}});
  }

  std::mt19937 random_;
  DType type_;
};

TEST(EffectLogs, LeaveTheBytesThatEachInstructionInTurnWould) {
  const Chip chip = ChipFile::load("910b2").chip();
  for (uint32_t seed = 0; seed < 90; ++seed) {
    std::mt19937 random(seed);
    std::vector<uint8_t> gm(kBytesInUse);
    // No f16 is infinite or NaN.
    std::ranges::generate(gm, [&] { return random() & 0xBF; });
    std::vector<uint8_t> plain_gm = gm;
    EffectLogs logs(chip, 1, {gm.data(), gm.data()}, 1 + static_cast<int>(seed % 2));
    EffectLogs plain(chip, 1, {plain_gm.data(), plain_gm.data()}, 1);
    plain.go_serial();
    DrawnOps ops(seed);
    for (int step = 0; step < 60; ++step) {
      for (const Op& op : ops.next()) {
        logs.append({}, op);
        plain.append({}, op);
      }
      if (step % 20 != 19) continue;
      for (const Space space : {Space::kL1, Space::kL0a, Space::kL0b, Space::kL0c}) {
        ASSERT_EQ(memcmp(logs.caught_up({}).buffers[space], plain.caught_up({}).buffers[space], kBytesInUse),
                  0)
            << name_of(space) << " " << seed;
      }
      ASSERT_TRUE(gm == plain_gm) << seed;
    }
  }
}

}  // namespace
}  // namespace cubesim
