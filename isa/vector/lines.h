// How the vector unit's kernels see an operand: as equally spaced rows of host elements.
#pragma once

#include <array>
#include <initializer_list>

#include "isa/numbers/dtype.h"

namespace cubesim {

inline constexpr int64_t kBlockBytes = 32;

struct Extents {
  int64_t rows = 0, cols = 0;
};

// A 4-bit element has a byte of its own.
struct Lines {
  uint8_t* first = nullptr;
  DType type = DType::kF32;
  int64_t pitch = 0;        // in elements; 0 repeats the first row
  bool one_column = false;  // it repeats along each row

  explicit operator bool() const { return first != nullptr; }
  bool is_scalar() const { return pitch == 0 && one_column; }
  uint8_t* at(int64_t row, int64_t col) const {
    return first + (row * pitch + (one_column ? 0 : col)) * host_bytes(type);
  }
};

// Rows that follow each other in every operand are one long row.
Extents joined(Extents extents, std::initializer_list<Lines> operands);

// Calls work(Code()), with the unsigned integer that is as wide as a host element of the type.
template <class Work>
void with_code_of(DType type, Work&& work) {
  switch (host_bytes(type)) {
    case 1: return work(uint8_t{});
    case 2: return work(uint16_t{});
    case 4: return work(uint32_t{});
    default: return work(uint64_t{});
  }
}

// Kernels work on a few types of number: float, double, int64_t and long double. These go between those and
// the elements. Floats round to nearest. An int64_t wraps into an integer, and the others saturate.
void widen(DType type, const uint8_t* codes, int64_t count, float* values);
void widen(DType type, const uint8_t* codes, int64_t count, double* values);
void widen(DType type, const uint8_t* codes, int64_t count, int64_t* values);
void widen(DType type, const uint8_t* codes, int64_t count, long double* values);
void narrow(DType type, const float* values, int64_t count, uint8_t* codes);
void narrow(DType type, const double* values, int64_t count, uint8_t* codes);
void narrow(DType type, const int64_t* values, int64_t count, uint8_t* codes);
void narrow(DType type, const long double* values, int64_t count, uint8_t* codes);

// An integer type's range. A long double holds every integer of 64 bits.
long double least_integer(DType type);
long double greatest_integer(DType type);

// Rows are worked on in pieces of at most this many elements, which stay in the host's first cache.
inline constexpr int64_t kPiece = 1024;

// Gives pieces of one source as numbers, in place where they already are such.
template <class Number>
class LineReader {
 public:
  explicit LineReader(const Lines& lines) : lines_(lines) {}

  // At most kPiece of them. Null for an absent source.
  const Number* read(int64_t row, int64_t col, int64_t count);

 private:
  Lines lines_;
  const uint8_t* repeated_ = nullptr;  // the element that the buffer is filled with
  int64_t filled_ = 0;
  alignas(64) std::array<Number, kPiece> buffer_;
};

}  // namespace cubesim
