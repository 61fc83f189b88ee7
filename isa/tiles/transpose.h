// Transposes a square of 16-byte rows in registers. Every host has 128-bit vectors, so this needs no
// dispatch.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

namespace cubesim {

template <class Element>
struct Square {
  static constexpr size_t kSide = 16 / sizeof(Element);
  using Row __attribute__((vector_size(16))) = Element;

  Row rows[kSide];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the vector attribute

  void load(size_t row, const void* from) { std::memcpy(&rows[row], from, sizeof(Row)); }
  void store(size_t row, void* to) const { std::memcpy(to, &rows[row], sizeof(Row)); }

  // Interleaving row i with row i + side/2, log2(side) times over, transposes.
  [[gnu::always_inline]] void transpose() {
#pragma GCC unroll 4
    for (size_t round = 1; round < kSide; round *= 2) {
      const Square before = *this;
#pragma GCC unroll 8
      for (size_t i = 0; i < kSide / 2; ++i) {
        rows[2 * i] =
            interleave<0>(before.rows[i], before.rows[i + kSide / 2], std::make_index_sequence<kSide>());
        rows[2 * i + 1] = interleave<kSide / 2>(before.rows[i], before.rows[i + kSide / 2],
                                                std::make_index_sequence<kSide>());
      }
    }
  }

 private:
  template <size_t kFrom, size_t... kLane>
  static Row interleave(Row a, Row b, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFrom + kLane / 2 + kLane % 2 * kSide)...);
  }
};

}  // namespace cubesim
