// The operations on one lane that C++'s operators do not give for both floats and integers. Integers are
// int64_t, sign-extended or zero-extended, and their results are cut to the elements' width afterwards.
#pragma once

#include <cmath>
#include <cstdint>

namespace cubesim::lane {

// NaN propagates.
inline float larger(float a, float b) { return a > b || std::isnan(a) ? a : b; }
inline float smaller(float a, float b) { return a < b || std::isnan(a) ? a : b; }
inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

inline int64_t negated(int64_t a) { return static_cast<int64_t>(-static_cast<uint64_t>(a)); }
inline float magnitude(float a) { return std::fabs(a); }
inline int64_t magnitude(int64_t a) { return a < 0 ? negated(a) : a; }

template <class Number>
Number relu(Number a) {
  return a <= 0 ? 0 : a;
}

inline float quotient(float a, float b) { return a / b; }
inline int64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return negated(a);
  return b == 0 ? 0 : a / b;
}

// With the sign of a.
inline float truncated_rest(float a, float b) { return std::fmod(a, b); }
inline int64_t truncated_rest(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

// With the sign of b.
template <class Number>
Number floored_rest(Number a, Number b) {
  const Number rest = truncated_rest(a, b);
  if (rest == 0) return b < 0 ? -Number() : Number();
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

inline int64_t power(int64_t a, int64_t b) {
  if (b < 0 && a != 1 && a != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(a);
  for (auto bits = static_cast<uint64_t>(b); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return static_cast<int64_t>(result);
}

inline int64_t shifted_left(int64_t a, int64_t b) { return static_cast<uint64_t>(b) < 64 ? a << b : 0; }
inline int64_t shifted_right(int64_t a, int64_t b) { return a >> (static_cast<uint64_t>(b) < 64 ? b : 63); }

}  // namespace cubesim::lane
