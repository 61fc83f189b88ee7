// Cycles and bytes as types of their own, and the integer helpers that sizes need.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cubesim {

template <class Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(int64_t count) : count_(count) {}
  constexpr int64_t count() const { return count_; }
  constexpr double real() const { return static_cast<double>(count_); }
  constexpr auto operator<=>(const Quantity&) const = default;
  constexpr Quantity& operator+=(Quantity other) {
    count_ += other.count_;
    return *this;
  }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.count_ - b.count_); }
  friend constexpr Quantity operator*(Quantity a, int64_t times) { return Quantity(a.count_ * times); }

 private:
  int64_t count_ = 0;
};

using Cycles = Quantity<struct CycleUnit>;
using Bytes = Quantity<struct ByteUnit>;
using Shape = std::vector<int64_t>;

constexpr Bytes kibibytes(int64_t count) { return Bytes(count << 10); }
constexpr Bytes mebibytes(int64_t count) { return Bytes(count << 20); }
constexpr int64_t ceil_div(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }

// Rounds up, but not for the noise that a division leaves.
constexpr Cycles whole_cycles(double cycles) { return Cycles(static_cast<int64_t>(cycles + (1 - 1e-6))); }

// No tensor has more elements, so products of an extent and a stride cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;
inline constexpr int64_t kMaxExtent = (int64_t{1} << 31) - 1;
inline constexpr size_t kMaxRank = 16;

// Refuses a shape past the limits above.
int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);
Shape without_ones(Shape shape);

}  // namespace cubesim
