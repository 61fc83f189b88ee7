#include "isa/vector/lines.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "isa/numbers/convert.h"
#include "isa/vector/rounding.h"

namespace cubesim {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

template <class From, class To>
void cast_each(const void* from, int64_t count, void* to) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const uint8_t*>(from) + i * sizeof value, sizeof value);
    const auto cast = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): an s8 is a number
    std::memcpy(static_cast<uint8_t*>(to) + i * sizeof cast, &cast, sizeof cast);
  }
}

}  // namespace

Extents joined(Extents extents, std::initializer_list<Lines> operands) {
  const bool follow = std::ranges::all_of(operands, [&](const Lines& lines) {
    return !lines || lines.is_scalar() || (!lines.one_column && lines.pitch == extents.cols);
  });
  return follow ? Extents{1, extents.rows * extents.cols} : extents;
}

long double least_integer(DType type) {
  return info(type).encoding == Encoding::kSigned ? -greatest_integer(type) - 1 : 0;
}

long double greatest_integer(DType type) {
  const int bits = bits_of(type) - (info(type).encoding == Encoding::kSigned ? 1 : 0);
  return ~uint64_t{0} >> (64 - bits);
}

void widen(DType type, const uint8_t* codes, int64_t count, float* values) {
  decode_run(type, codes, count, values);
}

void widen(DType type, const uint8_t* codes, int64_t count, double* values) {
  if (type == DType::kF32) return cast_each<float, double>(codes, count, values);
  if (type == DType::kS32) return cast_each<int32_t, double>(codes, count, values);
  decode_run(type, codes, count, values);
}

void widen(DType type, const uint8_t* codes, int64_t count, int64_t* values) {
  switch (type) {
    case DType::kS4:
      for (int64_t i = 0; i < count; ++i) values[i] = ((codes[i] & 15) ^ 8) - 8;
      return;
    case DType::kS8: return cast_each<int8_t, int64_t>(codes, count, values);
    case DType::kS16: return cast_each<int16_t, int64_t>(codes, count, values);
    case DType::kS32: return cast_each<int32_t, int64_t>(codes, count, values);
    case DType::kU4:
    case DType::kU8: return cast_each<uint8_t, int64_t>(codes, count, values);
    case DType::kU16: return cast_each<uint16_t, int64_t>(codes, count, values);
    case DType::kU32: return cast_each<uint32_t, int64_t>(codes, count, values);
    default: return cast_each<int64_t, int64_t>(codes, count, values);
  }
}

void widen(DType type, const uint8_t* codes, int64_t count, long double* values) {
  if (type == DType::kS64) return cast_each<int64_t, long double>(codes, count, values);
  if (type == DType::kU64) return cast_each<uint64_t, long double>(codes, count, values);
  for (int64_t i = 0; i < count; ++i) values[i] = decode(type, load_code(type, codes, i));
}

void narrow(DType type, const float* values, int64_t count, uint8_t* codes) {
  if (is_integer(type)) return convert_floats(values, count, type, {.clamps = true}, codes);
  encode_run(type, values, count, codes, Overflow::kPropagate);
}

void narrow(DType type, const double* values, int64_t count, uint8_t* codes) {
  encode_run(type, values, count, codes, Overflow::kPropagate);
}

void narrow(DType type, const int64_t* values, int64_t count, uint8_t* codes) {
  switch (bits_of(type)) {
    case 4:
      for (int64_t i = 0; i < count; ++i) codes[i] = values[i] & 15;
      return;
    case 8: return cast_each<int64_t, uint8_t>(values, count, codes);
    case 16: return cast_each<int64_t, uint16_t>(values, count, codes);
    case 32: return cast_each<int64_t, uint32_t>(values, count, codes);
    default: return cast_each<int64_t, uint64_t>(values, count, codes);
  }
}

// Only whole numbers come here, and only into integers.
void narrow(DType type, const long double* values, int64_t count, uint8_t* codes) {
  for (int64_t i = 0; i < count; ++i) {
    const long double value = std::clamp(values[i], least_integer(type), greatest_integer(type));
    const int64_t bits =
        value < 0 ? static_cast<int64_t>(value) : static_cast<int64_t>(static_cast<uint64_t>(value));
    narrow(type, &bits, 1, codes + i * host_bytes(type));
  }
}

template <class Number>
const Number* LineReader<Number>::read(int64_t row, int64_t col, int64_t count) {
  if (!lines_) return nullptr;
  const uint8_t* codes = lines_.at(row, col);
  if (!lines_.one_column) {
    if (std::is_same_v<Number, float> && lines_.type == DType::kF32)
      return reinterpret_cast<const Number*>(codes);
    widen(lines_.type, codes, count, buffer_.data());
  } else if (codes != repeated_ || count > filled_) {
    Number value;
    widen(lines_.type, codes, 1, &value);
    std::fill_n(buffer_.begin(), count, value);
    repeated_ = codes;
    filled_ = count;
  }
  return buffer_.data();
}

template class LineReader<float>;
template class LineReader<double>;
template class LineReader<int64_t>;
template class LineReader<long double>;

}  // namespace cubesim
