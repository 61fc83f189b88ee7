// mmad, by the definition in docs/operations.md. Each fast path gives the bits that the definition gives.
#include <algorithm>
#include <cmath>

#include "isa/arithmetic/cube_operands.h"
#include "isa/numbers/convert.h"

namespace cubesim {
namespace {

// Scaled by at most this power of two, no product or block sum of small floats leaves f32's exact range.
constexpr int kSafeScale = 40;
// 1024 products of s8 values sum to at most 2^24, which f32 holds exactly.
constexpr int64_t kExactIntegerTerms = 1024;
constexpr int64_t kLargestIntegerProduct = 1 << 14;
constexpr int kNanScale = 0xFF;

class Mmad {
 public:
  Mmad(const Op& op, const Memories& memories)
      : op_(op),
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
      return multiply(operands<float>(exponent_).panels(0, k_, sums<float>()),
                      from_zero ? Chain::kFromZero : Chain::kContinue);
    }
    start_sums();
    if (is_mx(op_)) return multiply_mx();
    if (type == DType::kS32) return multiply_integers();
    if (type == DType::kF64)
      return multiply(operands<double>(exponent_).panels(0, k_, sums<double>()), Chain::kContinue);
    std::vector<double> wide(count_);
    decode_run(type, sums_, count_, wide.data());
    multiply(operands<double>(exponent_).panels(0, k_, wide.data()), Chain::kHalf);
    encode_run(type, wide.data(), count_, sums_, Overflow::kPropagate);
  }

 private:
  template <class Sum>
  Sum* sums() const {
    return reinterpret_cast<Sum*>(sums_);
  }
  int64_t place(int64_t row, int64_t col) const { return col / 16 * panel_ + row * 16 + col % 16; }

  template <class Real>
  CubeOperands<Real>& operands(int exponent) const {
    static thread_local CubeOperands<Real> unpacked;
    unpacked.unpack(op_, memories_);
    if (exponent != 0) unpacked.scale_a(std::ldexp(Real{1}, exponent));
    return unpacked;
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
    if (op_.a().type != DType::kS32 && op_.b().type != DType::kS32 &&
        largest_magnitude(totals, count_) + k_ * kLargestIntegerProduct <= INT32_MAX) {
      static thread_local AlignedVector<float> terms;
      terms.resize(count_);
      CubeOperands<float>& unpacked = operands<float>(0);
      for (int64_t first = 0; first < k_; first += kExactIntegerTerms) {
        multiply(unpacked.panels(first, std::min(kExactIntegerTerms, k_ - first), terms.data()),
                 Chain::kFromZero);
        for (int64_t at = 0; at < count_; at += panel_) add_whole_numbers(totals + at, &terms[at], 16 * m_);
      }
      return;
    }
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

  std::vector<uint8_t> scales(const Role& side, int64_t rows, int64_t cols) const {
    std::vector<uint8_t> codes(rows * cols);
    const Tile tile = op_.tile(side).with_extents(rows, cols);
    const Geometry geometry(tile);
    const uint8_t* bytes = memories_.of(tile);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < cols; ++col) codes[row * cols + col] = bytes[geometry.offset(row, col)];
    }
    return codes;
  }

  void multiply_mx() const {
    const int64_t blocks = k_ / kMxBlock;
    const std::vector<uint8_t> a_scales = scales(Role::kSideA, m_, blocks);
    const std::vector<uint8_t> b_scales = scales(Role::kSideB, blocks, n_);
    CubeOperands<float>& unpacked = operands<float>(0);
    const auto safe = [](uint8_t code) { return std::abs(code - 127) <= kSafeScale; };
    if (exponent_ == 0 && std::ranges::all_of(a_scales, safe) && std::ranges::all_of(b_scales, safe)) {
      scale_elements(unpacked, a_scales, b_scales);
      return multiply(unpacked.panels(0, k_, sums<float>()), Chain::kBlocks);
    }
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

  void scale_elements(CubeOperands<float>& unpacked, const std::vector<uint8_t>& a_scales,
                      const std::vector<uint8_t>& b_scales) const {
    const auto& value_of = value_table(DType::kE8m0);
    const int64_t blocks = k_ / kMxBlock;
    for (int64_t block = 0; block < blocks; ++block) {
      for (int64_t row = 0; row < m_; ++row) {
        const float scale = value_of[a_scales[row * blocks + block]];
        float* values = unpacked.a_row(row) + block * kMxBlock;
        for (int64_t i = 0; i < kMxBlock; ++i) values[i] *= scale;
      }
      for (int64_t first = 0; first < n_; first += 16) {
        std::array<float, 16> factors{};
        for (int64_t i = 0; i < std::min<int64_t>(16, n_ - first); ++i)
          factors[i] = value_of[b_scales[block * n_ + first + i]];
        float* values = unpacked.b_line(first / 16, block * kMxBlock);
        for (int64_t k = 0; k < kMxBlock; ++k) {
          for (int64_t i = 0; i < 16; ++i) values[16 * k + i] *= factors[i];
        }
      }
    }
  }

  const Op& op_;
  const Memories& memories_;
  int64_t m_, n_, k_;
  int64_t panel_, count_;  // elements in 16 columns of the result, and in all of it
  uint8_t* sums_;
  int exponent_;
};

}  // namespace

void multiply_tiles(const Op& product, const Memories& memories) { Mmad(product, memories).run(); }

}  // namespace cubesim
