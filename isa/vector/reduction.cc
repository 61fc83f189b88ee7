#include "isa/vector/reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cubesim {
namespace {

constexpr int64_t kRepeatBytes = 256;

// out = a op b, on at most kPiece numbers.
template <class Number>
void combine(LaneKernel<Number> kernel, DType type, const Number* a, const Number* b, int64_t count,
             Number* out) {
  kernel(a, b, nullptr, count, out);
  // Integers give the same low bits if they wrap only at the end.
  if (type == DType::kF32 || is_integer(type)) return;
  alignas(64) std::array<uint8_t, kPiece * sizeof(uint16_t)> codes;
  narrow(type, out, count, codes.data());
  widen(type, codes.data(), count, out);
}

// Several rows' trees are climbed together, so that the kernel's runs stay long.
template <class Number>
void fold_rows_as(LaneKernel<Number> kernel, const Lines& identity, const Lines& from, Extents extents,
                  const Lines& out) {
  const int64_t width = std::min(kRepeatBytes / host_bytes(from.type),
                                 static_cast<int64_t>(std::bit_ceil<uint64_t>(extents.cols)));
  const int64_t start = std::min(width, extents.cols);
  Number neutral;
  widen(identity.type, identity.first, 1, &neutral);
  LineReader<Number> reader(from);
  alignas(64) std::array<Number, kPiece> totals;
  alignas(64) std::array<Number, kPiece / 2> lefts;
  alignas(64) std::array<Number, kPiece / 2> rights;
  for (int64_t first = 0; first < extents.rows; first += kPiece / width) {
    const int64_t rows = std::min(kPiece / width, extents.rows - first);
    for (int64_t row = 0; row < rows; ++row) {
      Number* total = &totals[row * width];
      std::copy_n(reader.read(first + row, 0, start), start, total);
      std::fill(total + start, total + width, neutral);
      for (int64_t col = width; col < extents.cols; col += width) {
        const int64_t count = std::min(width, extents.cols - col);
        combine(kernel, from.type, total, reader.read(first + row, col, count), count, total);
      }
    }
    for (int64_t pairs = rows * width / 2; pairs >= rows; pairs /= 2) {
      for (int64_t i = 0; i < pairs; ++i) {
        lefts[i] = totals[2 * i];
        rights[i] = totals[2 * i + 1];
      }
      combine(kernel, from.type, lefts.data(), rights.data(), pairs, totals.data());
    }
    for (int64_t row = 0; row < rows; ++row) narrow(out.type, &totals[row], 1, out.at(first + row, 0));
  }
}

template <class Number>
void fold_columns_as(LaneKernel<Number> kernel, bool as_tree, const Lines& from, Extents extents,
                     const Lines& out) {
  LineReader<Number> reader(from);
  std::vector<Number> totals;
  for (int64_t col = 0; col < extents.cols; col += kPiece) {
    const int64_t count = std::min(kPiece, extents.cols - col);
    const int64_t kept = as_tree ? extents.rows : 1;
    totals.resize(kept * count);
    const auto total = [&](int64_t row) { return &totals[row * count]; };
    for (int64_t row = 0; row < kept; ++row) std::copy_n(reader.read(row, col, count), count, total(row));
    for (int64_t row = kept; row < extents.rows; ++row)
      combine(kernel, from.type, total(0), reader.read(row, col, count), count, total(0));
    for (int64_t gap = 1; gap < kept; gap *= 2) {
      for (int64_t row = 0; row + gap < kept; row += 2 * gap)
        combine(kernel, from.type, total(row), total(row + gap), count, total(row));
    }
    narrow(out.type, total(0), count, out.at(0, col));
  }
}

template <class Number>
void find_extremes_as(Extreme extreme, const Lines& from, Extents extents, const Lines& out) {
  std::vector<Number> values(extents.cols);
  for (int64_t row = 0; row < extents.rows; ++row) {
    widen(from.type, from.at(row, 0), extents.cols, values.data());
    auto found = std::ranges::find_if(values, [](Number value) { return std::isnan(value); });
    if (found == values.end())
      found =
          extreme == Extreme::kLargest ? std::ranges::max_element(values) : std::ranges::min_element(values);
    const int64_t position = found - values.begin();
    narrow(out.type, &position, 1, out.at(row, 0));
  }
}

}  // namespace

void fold_rows(const Fold& fold, const Lines& from, Extents extents, const Lines& out) {
  if (is_integer(from.type)) return fold_rows_as(fold.kernels.integers, fold.identity, from, extents, out);
  fold_rows_as(fold.kernels.floats, fold.identity, from, extents, out);
}

void fold_columns(const Fold& fold, bool as_tree, const Lines& from, Extents extents, const Lines& out) {
  if (is_integer(from.type)) return fold_columns_as(fold.kernels.integers, as_tree, from, extents, out);
  fold_columns_as(fold.kernels.floats, as_tree, from, extents, out);
}

void find_extremes(Extreme extreme, const Lines& from, Extents extents, const Lines& out) {
  if (is_integer(from.type)) return find_extremes_as<int64_t>(extreme, from, extents, out);
  find_extremes_as<float>(extreme, from, extents, out);
}

}  // namespace cubesim
