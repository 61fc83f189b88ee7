// The cube's fast paths against its definition, one element at a time.
#include "isa/arithmetic/cube.h"

#include <cmath>
#include <random>

#include "isa/numbers/convert.h"
#include "isa/ops/table.h"
#include "models/chip_file.h"
#include "tests/support.h"

namespace cubesim {
namespace {

struct ProductTypes {
  DType input, sum;
  bool mx = false;
};

// A product whose factors lie in GM, as windows of any layout.
class DrawnProduct {
 public:
  DrawnProduct(const ProductTypes& types, uint32_t seed)
      : types_(types),
        random_(seed),
        m_(1 + below(20)),
        n_(1 + below(120)),
        k_(types.mx ? 64 * (1 + below(2)) : 1 + below(70)) {
    op_.def = op_named("mmad");
    add(Role::kOut, Space::kL0c, types.sum, Layout::kNz, m_, n_);
    add(Role::kA, Space::kL0a, types.input, Layout::kZz, m_, k_);
    add(Role::kB, Space::kL0b, types.input, Layout::kZn, k_, n_);
    if (types.mx) {
      add(Role::kSideA, Space::kScaleA, DType::kE8m0, Layout::kZz, m_, k_ / 32);
      add(Role::kSideB, Space::kScaleB, DType::kE8m0, Layout::kNn, k_ / 32, n_);
    }
    complete(op_);
    const Factors own = factors_of(op_);
    factors_ = {somewhere(own.a), somewhere(own.b), somewhere(own.side_a), somewhere(own.side_b)};
    start_.resize(op_.out().box_size().count());
    for (int64_t i = 0; i < op_.out().padded_rows() * op_.out().padded_cols(); ++i)
      store_code(types.sum, start_.data(), i, encode(types.sum, static_cast<double>(below(100))));
  }

  std::vector<double> by_definition() const {
    const std::vector<double> a = values_of(factors_.a, m_, k_);
    const std::vector<double> b = values_of(factors_.b, k_, n_);
    std::vector<double> sums = results_in(start_);
    for (int64_t i = 0; i < m_ * n_; ++i) {
      double chain = types_.mx ? 0 : sums[i];
      for (int64_t k = 0; k < k_; ++k) {
        const double x = a[i / n_ * k_ + k];
        const double y = b[k * n_ + i % n_];
        chain = types_.sum == DType::kF32 ? fmaf(x, y, chain) : round_to(types_.sum, fma(x, y, chain));
        if (!types_.mx || k % 32 != 31) continue;
        const double scale =
            value_at(factors_.side_a, i / n_, k / 32) * value_at(factors_.side_b, k / 32, i % n_);
        sums[i] = static_cast<float>(sums[i]) + static_cast<float>(std::exchange(chain, 0) * scale);
      }
      if (!types_.mx) sums[i] = chain;
    }
    return sums;
  }

  std::vector<double> by_the_cube(const CoreSpec& core) {
    std::vector<uint8_t*> arguments;
    for (std::vector<uint8_t>& bytes : gm_) arguments.push_back(bytes.data());
    std::vector<uint8_t> sums = start_;
    Memories memories{.core = &core, .arguments = arguments};
    memories.buffers[Space::kL0c] = sums.data();
    multiply_factors(op_, factors_, &factors_, memories);
    return results_in(sums);
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  void add(const Role& role, Space space, DType type, Layout layout, int64_t rows, int64_t cols) {
    op_.operands[role] = {{space, type, layout, 0, 0, rows, cols, 0, 0, rows, cols},
                          role == Role::kOut ? Access::kWrite : Access::kRead};
  }

  Tile somewhere(Tile tile) {
    if (!tile) return tile;
    const int64_t unit = below(4) == 0 ? 1 : 16;
    tile.space = Space::kGm;
    tile.layout = below(2) == 0 ? Layout::kNd : Layout(below(6));
    tile.argument = static_cast<int32_t>(gm_.size());
    tile.row = unit * below(2);
    tile.col = unit * below(3);
    tile.box_rows = tile.row + tile.rows;
    tile.box_cols = tile.col + tile.cols + below(3);
    std::vector<uint8_t>& bytes = gm_.emplace_back(tile.box_size().count());
    const DType unit_type = bits_of(tile.type) == 4 ? DType::kU8 : tile.type;
    for (int64_t i = 0; i < std::ssize(bytes) / host_bytes(tile.type); ++i) {
      const double real = static_cast<double>(below(1 << 24) - (1 << 23)) * 0x1p-21;
      store_code(unit_type, bytes.data(), i,
                 tile.type == DType::kE8m0 ? 120 + below(16)
                 : is_integer(unit_type)   ? below(256)
                                           : encode(tile.type, real));
    }
    return tile;
  }

  double value_at(const Tile& tile, int64_t row, int64_t col) const {
    const uint8_t* bytes = gm_[tile.argument].data();
    const int64_t at = Geometry(tile).offset(row, col);
    return decode(tile.type, bits_of(tile.type) == 4 ? bytes[at / 2] >> at % 2 * 4 & 15
                                                     : load_code(tile.type, bytes, at));
  }

  std::vector<double> values_of(const Tile& tile, int64_t rows, int64_t cols) const {
    std::vector<double> values(rows * cols);
    for (int64_t i = 0; i < rows * cols; ++i) values[i] = value_at(tile, i / cols, i % cols);
    return values;
  }

  std::vector<double> results_in(const std::vector<uint8_t>& sums) const {
    const Geometry geometry(op_.out());
    std::vector<double> values(m_ * n_);
    for (int64_t i = 0; i < m_ * n_; ++i)
      values[i] = decode(types_.sum, load_code(types_.sum, sums.data(), geometry.offset(i / n_, i % n_)));
    return values;
  }

  ProductTypes types_;
  std::mt19937 random_;
  int64_t m_, n_, k_;
  Op op_;
  Factors factors_;
  std::vector<std::vector<uint8_t>> gm_;
  std::vector<uint8_t> start_;
};

TEST(Cube, GivesTheDefinedChainOnEveryTargetWhereverItsFactorsLie) {
  using enum DType;
  const Chip chip = ChipFile::load("generic").chip();
  const std::vector<ProductTypes> kinds = {
      {kF16, kF32},  {kBf16, kF32}, {kF32, kF32},        {kE5m2, kF32},       {kHif8, kF32},
      {kE1m2, kF32}, {kE2m1, kF16}, {kE2m1, kF32, true}, {kE4m3, kF32, true}, {kE1m2, kF32, true},
      {kS8, kS32},   {kS4, kS32},   {kF16, kF16},        {kF64, kF64}};
  for (uint32_t seed = 0; seed < 10 * kinds.size(); ++seed) {
    DrawnProduct product(kinds[seed % kinds.size()], seed);
    const std::vector<double> wanted = product.by_definition();
    for_each_vector_target([&] { EXPECT_TRUE(product.by_the_cube(chip) == wanted) << seed; });
  }
}

}  // namespace
}  // namespace cubesim
