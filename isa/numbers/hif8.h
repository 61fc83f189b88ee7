// HiF8: a tapered 8-bit float, with three mantissa bits near 1 and none below 2^-15.
#pragma once

#include <cstdint>

namespace cubesim {

double decode_hif8(uint8_t code);
uint8_t encode_hif8(double value, bool saturate);
double hif8_spacing(double value);

}  // namespace cubesim
