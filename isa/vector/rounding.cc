#include "isa/vector/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "isa/numbers/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/vector/rounding.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The compiler vectorises these loops for each target.
HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {

// A magnitude goes up to the next step if its fraction of a step is more than this.
template <class Real>
Real threshold(Rounding rounding, bool negative, bool odd) {
  const Real half = 0.5;
  const Real under_half = half - std::numeric_limits<Real>::epsilon() / 4;
  switch (rounding) {
    case Rounding::kNearestEven: return odd ? under_half : half;
    case Rounding::kNearestAway: return under_half;
    case Rounding::kDown: return negative ? 0 : 1;
    case Rounding::kUp: return negative ? 1 : 0;
    case Rounding::kOdd: return odd ? 1 : 0;
    case Rounding::kTowardZero: break;
  }
  return 1;
}

// Rounds to `steps` steps in each binade, where binades below `least` or above `most` count as those.
template <class Real>
HWY_INLINE void round_each(const Real* values, int64_t count, Rounding rounding, Real steps, Real least,
                           Real most, Real* HWY_RESTRICT rounded) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  // From here up every number is whole, so adding it and taking it away rounds.
  constexpr Real kWhole = 1 / std::numeric_limits<Real>::epsilon();
  const Real step = 1 / steps;
  const Real even_above = threshold<Real>(rounding, false, false);
  const Real odd_above = threshold<Real>(rounding, false, true);
  const Real even_below = threshold<Real>(rounding, true, false);
  const Real odd_below = threshold<Real>(rounding, true, true);
  for (int64_t i = 0; i < count; ++i) {
    const Real value = values[i];
    const Real own = std::bit_cast<Real>(std::bit_cast<Bits>(value) & kExponent);
    const Real raised = own < least ? least : own;
    const Real binade = raised > most ? most : raised;
    const Real exact = std::fabs(value) / binade * steps;
    const Real nearest = exact + kWhole - kWhole;
    const Real lower = nearest > exact ? nearest - 1 : nearest;
    const Real if_even = value < 0 ? even_below : even_above;
    const Real if_odd = value < 0 ? odd_below : odd_above;
    const Real limit = lower / 2 + kWhole - kWhole == lower / 2 ? if_even : if_odd;
    const Real whole = exact - lower > limit ? lower + 1 : lower;
    rounded[i] = exact < kWhole ? std::copysign(whole * step * binade, value) : value;
  }
}

void round_floats(const float* values, int64_t count, Rounding rounding, float steps, float least, float most,
                  float* rounded) {
  round_each(values, count, rounding, steps, least, most, rounded);
}

void round_doubles(const double* values, int64_t count, Rounding rounding, double steps, double least,
                   double most, double* rounded) {
  round_each(values, count, rounding, steps, least, most, rounded);
}

// For integers of up to 32 bits. From 2^62 up, an f32's low 32 bits are all 0.
void floats_to_integers(const float* whole, int64_t count, int64_t least, int64_t most, bool clamps,
                        int64_t* integers) {
  for (int64_t i = 0; i < count; ++i) {
    const float size = std::fabs(whole[i]);
    const float bounded = std::copysign(size > 0x1p62F ? 0x1p62F : size, whole[i]);
    const auto integer = static_cast<int64_t>(std::isnan(size) ? 0 : bounded);
    const int64_t raised = integer < least ? least : integer;
    const int64_t clamped = raised > most ? most : raised;
    integers[i] = size > std::numeric_limits<float>::max() || clamps ? clamped : integer;
  }
}

}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {
namespace {

HWY_EXPORT(round_floats);
HWY_EXPORT(round_doubles);
HWY_EXPORT(floats_to_integers);

// The values that a conversion rounds to, in round_each's terms.
struct Grid {
  double steps = 1, least = 1, most = 1;
};

Grid grid_of(DType type) {
  return {std::ldexp(1.0, info(type).mantissa_bits), std::ldexp(1.0, 1 - info(type).bias), HUGE_VAL};
}

void round_run(const float* values, int64_t count, Rounding rounding, Grid grid, float* rounded) {
  HWY_DYNAMIC_DISPATCH(round_floats)
  (values, count, rounding, static_cast<float>(grid.steps), static_cast<float>(grid.least),
   static_cast<float>(grid.most), rounded);
}

void round_run(const double* values, int64_t count, Rounding rounding, Grid grid, double* rounded) {
  HWY_DYNAMIC_DISPATCH(round_doubles)(values, count, rounding, grid.steps, grid.least, grid.most, rounded);
}

template <class Real>
void to_floats(const Real* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  const Overflow overflow = mode.clamps ? Overflow::kSaturate : Overflow::kPropagate;
  const bool tapered = to == DType::kHif8;
  const bool encoding_rounds_so =
      mode.rounding == Rounding::kNearestEven || (tapered && mode.rounding == Rounding::kNearestAway);
  if (encoding_rounds_so && !mode.to_whole) return encode_run(to, values, count, codes, overflow);
  std::array<Real, kPiece> rounded;
  if (tapered) {
    for (int64_t i = 0; i < count; ++i) {
      const double gap = std::min(spacing_at(to, values[i]), largest_value(to));
      // A double, in which dividing by the gap loses nothing.
      const double value = values[i];
      double result = 0;
      round_run(&value, 1, mode.rounding, {1, gap, gap}, &result);
      rounded[i] = static_cast<Real>(result);
    }
  } else {
    round_run(values, count, mode.rounding, mode.to_whole ? Grid() : grid_of(to), rounded.data());
  }
  encode_run(to, rounded.data(), count, codes, overflow);
}

// The slow way into an integer, for 64 bits on either side.
void store_whole(long double whole, DType to, bool clamps, uint8_t* code) {
  if (std::isnan(whole)) whole = 0;
  if (clamps || std::isinf(whole)) return narrow(to, &whole, 1, code);
  const auto size = static_cast<uint64_t>(std::fmod(std::fabs(whole), 0x1p64L));
  const auto bits = static_cast<int64_t>(whole < 0 ? -size : size);
  narrow(to, &bits, 1, code);
}

// Rounding to odd first leaves a second rounding, to two bits fewer or more, as if it were the only one.
double odd_double(long double value) {
  const auto nearest = static_cast<double>(value);
  if (nearest == value || (std::bit_cast<uint64_t>(nearest) & 1) != 0) return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VAL : -HUGE_VAL);
}

void convert_piece(const float* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  convert_floats(values, count, to, mode, codes);
}

// From integers of 32 bits to floats.
void convert_piece(const double* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  to_floats(values, count, to, mode, codes);
}

// Between integers, but for u64.
void convert_piece(const int64_t* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  if (!mode.clamps) return narrow(to, values, count, codes);
  const auto least = static_cast<int64_t>(least_integer(to));
  const auto most = static_cast<int64_t>(greatest_integer(to));
  std::array<int64_t, kPiece> clamped;
  for (int64_t i = 0; i < count; ++i) clamped[i] = std::clamp(values[i], least, most);
  narrow(to, clamped.data(), count, codes);
}

// From anything else.
void convert_piece(const long double* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  std::array<double, kPiece> reals;
  for (int64_t i = 0; i < count; ++i)
    reals[i] =
        to == DType::kF64 || std::isnan(values[i]) ? static_cast<double>(values[i]) : odd_double(values[i]);
  if (!is_integer(to)) return to_floats(reals.data(), count, to, mode, codes);
  std::array<double, kPiece> whole;
  round_run(reals.data(), count, mode.rounding, Grid(), whole.data());
  for (int64_t i = 0; i < count; ++i) {
    // What a double does not hold is a 64-bit integer, and so whole already.
    store_whole(reals[i] == values[i] ? whole[i] : values[i], to, mode.clamps, codes + i * host_bytes(to));
  }
}

template <class Number>
void convert_as(const Lines& from, ConversionMode mode, Extents extents, const Lines& out) {
  LineReader<Number> reader(from);
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t col = 0; col < extents.cols; col += kPiece) {
      const int64_t count = std::min(kPiece, extents.cols - col);
      convert_piece(reader.read(row, col, count), count, out.type, mode, out.at(row, col));
    }
  }
}

}  // namespace

void convert_floats(const float* values, int64_t count, DType to, ConversionMode mode, uint8_t* codes) {
  if (!is_integer(to)) return to_floats(values, count, to, mode, codes);
  std::array<float, kPiece> whole;
  round_run(values, count, mode.rounding, Grid(), whole.data());
  if (bits_of(to) == 64) {
    for (int64_t i = 0; i < count; ++i) store_whole(whole[i], to, mode.clamps, codes + i * host_bytes(to));
    return;
  }
  std::array<int64_t, kPiece> integers;
  HWY_DYNAMIC_DISPATCH(floats_to_integers)
  (whole.data(), count, static_cast<int64_t>(least_integer(to)), static_cast<int64_t>(greatest_integer(to)),
   mode.clamps, integers.data());
  narrow(to, integers.data(), count, codes);
}

void convert_lanes(const Lines& from, ConversionMode mode, Extents extents, const Lines& out) {
  extents = joined(extents, {from, out});
  const bool has_u64 = from.type == DType::kU64 || out.type == DType::kU64;
  if (is_integer(from.type) && is_integer(out.type) && !has_u64)
    return convert_as<int64_t>(from, mode, extents, out);
  if (fits_f32(from.type)) return convert_as<float>(from, mode, extents, out);
  if (bits_of(from.type) == 32 && !has_u64) return convert_as<double>(from, mode, extents, out);
  convert_as<long double>(from, mode, extents, out);
}

}  // namespace cubesim
#endif
