// mmad, by the definition in docs/operations.md. Each fast path gives the bits that the definition gives.
#include <algorithm>
#include <cmath>

#include "isa/arithmetic/cube_operands.h"
#include "isa/numbers/convert.h"

namespace cubesim {
namespace {

// Scaled by at most this power of two, no product or block sum of small floats leaves f32's exact range.
constexpr int kSafeScale = 40;
constexpr int64_t kLargestByteProduct = 128 * 128;
constexpr int kNanScale = 0xFF;

// Only GM is far from the host's cache, and its prefetcher does not follow short rows that lie far apart.
void add_far_runs(const Tile& tile, const Memories& memories, std::vector<HostRuns>& list) {
  if (tile.space != Space::kGm || tile.step != 1) return;
  Geometry(tile).for_each_runs([&](const Runs& runs) {
    list.push_back({memories.of(tile) + runs.start, runs.length, runs.stride, runs.count});
  });
}

class Mmad {
 public:
  Mmad(const Op& op, const Factors& factors, std::span<const HostRuns> wanted_next, const Memories& memories)
      : op_(op),
        factors_(factors),
        wanted_next_(wanted_next),
        memories_(memories),
        m_(op.out().rows),
        n_(op.out().cols),
        k_(depth_of(op)),
        panel_(16 * round_up(m_, kFractalLines)),
        count_(panel_ * ceil_div(n_, 16)),
        sums_(memories.of(op.out()) + op.out().address),
        exponent_(static_cast<int>(op.integer(Attr::kExponent))) {}

  void run() {
    const DType type = op_.out().type;
    const bool from_zero = op_.on(Attr::kInit) && !op_.tile(Role::kBias);
    if (type == DType::kF32 && !is_mx(op_)) {
      if (!from_zero) start_sums();
      return multiply(whole(operands<float>(exponent_), sums<float>()),
                      from_zero ? Chain::kFromZero : Chain::kContinue);
    }
    start_sums();
    if (is_mx(op_)) return multiply_mx();
    if (type == DType::kS32) return multiply_integers();
    if (type == DType::kF64)
      return multiply(whole(operands<double>(exponent_), sums<double>()), Chain::kContinue);
    std::vector<double> wide(count_);
    decode_run(type, sums_, count_, wide.data());
    multiply(whole(operands<double>(exponent_), wide.data()), Chain::kHalf);
    encode_run(type, wide.data(), count_, sums_, Overflow::kPropagate);
  }

 private:
  template <class Sum>
  Sum* sums() const {
    return reinterpret_cast<Sum*>(sums_);
  }
  int64_t place(int64_t row, int64_t col) const { return col / 16 * panel_ + row * 16 + col % 16; }

  template <class Value>
  CubeOperands<Value>& operands(int exponent, const BlockScales& scales = {}) const {
    static thread_local CubeOperands<Value> unpacked;
    unpacked.unpack(op_, factors_, memories_, scales);
    if (exponent != 0) unpacked.scale_a(std::ldexp(Value{1}, exponent));
    return unpacked;
  }

  template <class Value, class Sum>
  Panels<Value, Sum> whole(CubeOperands<Value>& unpacked, Sum* sums) const {
    Panels<Value, Sum> work = unpacked.panels(0, k_, sums);
    work.wanted_next = wanted_next_;
    return work;
  }

  void start_sums() const {
    if (!op_.on(Attr::kInit)) return;
    const Tile& out = op_.out();
    Tile bias = op_.tile(Role::kBias);
    if (!bias) return fill_tile(memories_.of(out), out.whole_fractals(), 0);
    bias.cols = n_;
    bias.rows = m_;
    if (bias.space == Space::kL0c) return copy_tile(memories_.of(out), out, memories_.of(bias), bias);
    Tile row = out.with_extents(1, n_);
    for (; row.row < m_; ++row.row)
      copy_tile(memories_.of(out), row, memories_.of(bias), bias.with_extents(1, n_));
  }

  void multiply_integers() const {
    auto* totals = sums<int32_t>();
    if (makes_pairs(op_.a().type) && makes_pairs(op_.b().type) &&
        largest_magnitude(totals, count_) + k_ * kLargestByteProduct <= INT32_MAX)
      return multiply(whole(operands<int32_t>(0), totals));
    CubeOperands<double>& unpacked = operands<double>(0);
    for (int64_t row = 0; row < m_; ++row) {
      for (int64_t col = 0; col < n_; ++col) {
        int64_t total = totals[place(row, col)];
        for (int64_t k = 0; k < k_; ++k) {
          total = std::clamp<int64_t>(
              total + static_cast<int64_t>(unpacked.a(row, k)) * static_cast<int64_t>(unpacked.b(k, col)),
              INT32_MIN, INT32_MAX);
        }
        totals[place(row, col)] = static_cast<int32_t>(total);
      }
    }
  }

  // Row-major.
  std::vector<uint8_t> scale_codes(const Tile& side, int64_t rows, int64_t cols) const {
    std::vector<uint8_t> codes(rows * cols);
    const Geometry geometry(side);
    const uint8_t* bytes = memories_.of(side);
    const int64_t lines = by_column(side.layout) ? cols : rows;
    const int64_t length = by_column(side.layout) ? rows : cols;
    const int64_t line_step = by_column(side.layout) ? 1 : cols;
    const int64_t inner_step = by_column(side.layout) ? cols : 1;
    std::vector<int64_t> starts(lines);
    for (int64_t line = 0; line < lines; ++line) starts[line] = geometry.line_offset(line);
    for (int64_t inner = 0; inner < length; ++inner) {
      const uint8_t* from = bytes + geometry.inner_offset(inner);
      uint8_t* to = &codes[inner * inner_step];
      const int64_t* start = starts.data();
      for (int64_t line = 0; line < lines; ++line) to[line * line_step] = from[start[line]];
    }
    return codes;
  }

  // Of safe scales, whose codes are f32 exponents. Each row is padded with zeros to `pitch`.
  static std::vector<float> scale_values(const std::vector<uint8_t>& codes, int64_t cols, int64_t pitch) {
    const int64_t rows = std::ssize(codes) / cols;
    std::vector<float> values(rows * pitch);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < cols; ++col)
        values[row * pitch + col] = std::bit_cast<float>(uint32_t{codes[row * cols + col]} << 23);
    }
    return values;
  }

  static bool are_safe(const std::vector<uint8_t>& scales) {
    uint8_t least = UINT8_MAX;
    uint8_t most = 0;
    for (const uint8_t code : scales) {
      least = std::min(least, code);
      most = std::max(most, code);
    }
    return least >= 127 - kSafeScale && most <= 127 + kSafeScale;
  }

  void multiply_mx() const {
    const int64_t blocks = k_ / kMxBlock;
    const std::vector<uint8_t> a_scales = scale_codes(factors_.side_a, m_, blocks);
    const std::vector<uint8_t> b_scales = scale_codes(factors_.side_b, blocks, n_);
    if (exponent_ == 0 && are_safe(a_scales) && are_safe(b_scales)) {
      std::vector<float> of_a = scale_values(a_scales, blocks, blocks);
      const std::vector<float> of_b = scale_values(b_scales, n_, round_up(n_, 16));
      const BlockScales scales{of_a.data(), of_b.data()};
      if (!makes_pairs(op_.a().type) || !makes_pairs(op_.b().type))
        return multiply(whole(operands<float>(0, scales), sums<float>()), Chain::kBlocks);
      // No sum of 32 products of FP4s is rounded, so integers give the same.
      for (float& scale : of_a) scale *= kFp4Step * kFp4Step;
      Panels<int32_t, float> work = whole(operands<int32_t>(0), sums<float>());
      work.scales = scales;
      return multiply(work);
    }
    CubeOperands<float>& unpacked = operands<float>(0);
    std::vector<float> partial(count_);
    for (int64_t block = 0; block < blocks; ++block) {
      multiply(unpacked.panels(block * kMxBlock, kMxBlock, partial.data()), Chain::kFromZero);
      for (int64_t row = 0; row < m_; ++row) {
        for (int64_t col = 0; col < n_; ++col) {
          const int a = a_scales[row * blocks + block];
          const int b = b_scales[block * n_ + col];
          sums<float>()[place(row, col)] +=
              a == kNanScale || b == kNanScale
                  ? NAN
                  : std::ldexp(partial[place(row, col)], a + b - 254 + exponent_);
        }
      }
    }
  }

  const Op& op_;
  const Factors& factors_;
  std::span<const HostRuns> wanted_next_;
  const Memories& memories_;
  int64_t m_, n_, k_;
  int64_t panel_, count_;  // elements in 16 columns of the result, and in all of it
  uint8_t* sums_;
  int exponent_;
};

}  // namespace

Factors factors_of(const Op& product) {
  const auto touched = [&](const Role& role) { return product.tile(role) ? product.touched(role) : Tile(); };
  return {touched(Role::kA), touched(Role::kB), touched(Role::kSideA), touched(Role::kSideB)};
}

void multiply_tiles(const Op& product, const Memories& memories) {
  multiply_factors(product, factors_of(product), nullptr, memories);
}

void multiply_factors(const Op& product, const Factors& factors, const Factors* next,
                      const Memories& memories) {
  static thread_local std::vector<HostRuns> wanted;
  wanted.clear();
  if (next != nullptr) {
    for (const Tile* tile : {&next->side_a, &next->side_b, &next->a, &next->b})
      add_far_runs(*tile, memories, wanted);
  }
  Mmad(product, factors, wanted, memories).run();
}

}  // namespace cubesim
