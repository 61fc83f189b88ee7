#include "isa/vector/elementwise.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <type_traits>

namespace cubesim {
namespace {

template <class Code>
const Code* piece_of(const Lines& lines, int64_t row, int64_t col, int64_t count,
                     std::array<Code, kPiece>& buffer) {
  const auto* codes = reinterpret_cast<const Code*>(lines.at(row, col));
  if (!lines.one_column) return codes;
  std::fill_n(buffer.begin(), count, *codes);
  return buffer.data();
}

template <class Code>
void select_piece(const uint8_t* bits, const Lines& set, const Lines& clear, int64_t row, int64_t col,
                  int64_t count, const Lines& out) {
  // These copy a byte eight times, and keep another bit of each copy.
  constexpr uint64_t kCopies = 0x0101010101010101;
  constexpr uint64_t kOwnBits = 0x8040201008040201;
  std::array<uint8_t, kPiece> chosen;
  for (int64_t i = 0; i < count; i += 8) {
    const uint64_t eight = bits[i / 8] * kCopies & kOwnBits;
    std::memcpy(&chosen[i], &eight, sizeof eight);
  }
  std::array<Code, kPiece> set_buffer;
  std::array<Code, kPiece> clear_buffer;
  const Code* if_set = piece_of(set, row, col, count, set_buffer);
  const Code* if_clear = piece_of(clear, row, col, count, clear_buffer);
  auto* to = reinterpret_cast<Code*>(out.at(row, col));
  for (int64_t i = 0; i < count; ++i) {
    // Both are loaded, so that the loop has no branch.
    const Code one = if_set[i];
    const Code other = if_clear[i];
    to[i] = chosen[i] != 0 ? one : other;
  }
}

template <class Number, class Test>
void compare_with(Test test, const Lines& a, const Lines& b, Extents extents, const Lines& mask) {
  // Multiplying by this gathers the lowest bits of eight bytes into the highest byte.
  constexpr uint64_t kPackBits = 0x0102040810204080;
  LineReader<Number> lefts(a);
  LineReader<Number> rights(b);
  std::array<uint8_t, kPiece + 8> passed;
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t col = 0; col < extents.cols; col += kPiece) {
      const int64_t count = std::min(kPiece, extents.cols - col);
      const Number* left = lefts.read(row, col, count);
      const Number* right = rights.read(row, col, count);
      for (int64_t i = 0; i < count; ++i) passed[i] = test(left[i], right[i]) ? 1 : 0;
      std::fill_n(passed.begin() + count, 8, 0);
      uint8_t* bytes = mask.at(row, col / 8);
      for (int64_t i = 0; i < count; i += 8) {
        uint64_t eight = 0;
        std::memcpy(&eight, &passed[i], sizeof eight);
        bytes[i / 8] = eight * kPackBits >> 56;
      }
    }
  }
}

template <class Number>
void compare_as(Comparison test, const Lines& a, const Lines& b, Extents extents, const Lines& mask) {
  switch (test) {
    case Comparison::kEqual: return compare_with<Number>(std::equal_to(), a, b, extents, mask);
    case Comparison::kUnequal: return compare_with<Number>(std::not_equal_to(), a, b, extents, mask);
    case Comparison::kLess: return compare_with<Number>(std::less(), a, b, extents, mask);
    case Comparison::kAtMost: return compare_with<Number>(std::less_equal(), a, b, extents, mask);
    case Comparison::kGreater: return compare_with<Number>(std::less(), b, a, extents, mask);
    case Comparison::kAtLeast: return compare_with<Number>(std::less_equal(), b, a, extents, mask);
  }
}

}  // namespace

template <class Number>
void map_lanes(LaneKernel<Number> kernel, const LaneSources& sources, Extents extents, const Lines& out) {
  extents = joined(extents, {sources.a, sources.b, sources.c, out});
  LineReader<Number> a(sources.a);
  LineReader<Number> b(sources.b);
  LineReader<Number> c(sources.c);
  const bool in_place = std::is_same_v<Number, float> && out.type == DType::kF32;
  alignas(64) std::array<Number, kPiece> buffer;
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t col = 0; col < extents.cols; col += kPiece) {
      const int64_t count = std::min(kPiece, extents.cols - col);
      uint8_t* codes = out.at(row, col);
      kernel(a.read(row, col, count), b.read(row, col, count), c.read(row, col, count), count,
             in_place ? reinterpret_cast<Number*>(codes) : buffer.data());
      if (!in_place) narrow(out.type, buffer.data(), count, codes);
    }
  }
}

template void map_lanes(LaneKernel<float>, const LaneSources&, Extents, const Lines&);
template void map_lanes(LaneKernel<double>, const LaneSources&, Extents, const Lines&);
template void map_lanes(LaneKernel<int64_t>, const LaneSources&, Extents, const Lines&);
template void map_lanes(LaneKernel<long double>, const LaneSources&, Extents, const Lines&);

void copy_lanes(const Lines& from, Extents extents, const Lines& out) {
  extents = joined(extents, {from, out});
  with_code_of(out.type, [&]<class Code>(Code) {
    for (int64_t row = 0; row < extents.rows; ++row) {
      if (!from.one_column) {
        std::memmove(out.at(row, 0), from.at(row, 0), extents.cols * sizeof(Code));
        continue;
      }
      Code code;
      std::memcpy(&code, from.at(row, 0), sizeof code);
      std::fill_n(reinterpret_cast<Code*>(out.at(row, 0)), extents.cols, code);
    }
  });
}

void select_lanes(const Lines& mask, const Lines& set, const Lines& clear, Extents extents,
                  const Lines& out) {
  with_code_of(out.type, [&]<class Code>(Code) {
    for (int64_t row = 0; row < extents.rows; ++row) {
      for (int64_t col = 0; col < extents.cols; col += kPiece)
        select_piece<Code>(mask.at(row, col / 8), set, clear, row, col, std::min(kPiece, extents.cols - col),
                           out);
    }
  });
}

void compare_lanes(Comparison test, const Lines& a, const Lines& b, Extents extents, const Lines& mask) {
  if (is_integer(a.type)) return compare_as<int64_t>(test, a, b, extents, mask);
  compare_as<float>(test, a, b, extents, mask);
}

}  // namespace cubesim
