// Vectorised conversion of runs of host elements. Each gives the bits that decode and encode give.
#pragma once

#include <cstring>

#include "isa/numbers/dtype.h"

namespace cubesim {

// Whether every value of the type is an f32.
constexpr bool fits_f32(DType type) { return type == DType::kF32 || bits_of(type) <= 16; }

void decode_run(DType type, const uint8_t* codes, int64_t count, float* values);
void decode_run(DType type, const uint8_t* codes, int64_t count, double* values);
void encode_run(DType type, const float* values, int64_t count, uint8_t* codes, Overflow overflow);
void encode_run(DType type, const double* values, int64_t count, uint8_t* codes, Overflow overflow);

// The value of each of the 256 codes of a type of at most 8 bits.
const std::array<float, 256>& value_table(DType type);

inline uint64_t load_code(DType type, const uint8_t* codes, int64_t index) {
  const auto load = [&]<class Code>(Code code) {
    std::memcpy(&code, codes + index * sizeof code, sizeof code);
    return uint64_t{code};
  };
  switch (host_bytes(type)) {
    case 1: return codes[index];
    case 2: return load(uint16_t{});
    case 4: return load(uint32_t{});
    default: return load(uint64_t{});
  }
}

inline void store_code(DType type, uint8_t* codes, int64_t index, uint64_t code) {
  std::memcpy(codes + index * host_bytes(type), &code, host_bytes(type));
}

}  // namespace cubesim
