// Views of GM: five extents, five strides in elements, and a pointer.
#pragma once

#include "pto/detail/types.h"

namespace pto {
namespace lowering {

inline constexpr int kRank = GlobalTensorDim::TOTAL_DIM;

template <class... Values>
using IfIntegers = std::enable_if_t<(std::is_convertible_v<Values, int64_t> && ...), int>;

// Five values go by position, and fewer to the dynamic entries in order. Any other dynamic entry is 1.
constexpr void fill_entries(int64_t* entries, const int64_t* fixed, const int64_t* values, int count) {
  for (int axis = 0, next = 0; axis < kRank; ++axis) {
    if (fixed[axis] != DYNAMIC) {
      entries[axis] = fixed[axis];
    } else {
      entries[axis] = count == 0 ? 1 : values[count == kRank ? axis : next++];
    }
  }
}

template <int kCount, int64_t... kFixed, class... Values>
constexpr void set_entries(int64_t* entries, Values... given) {
  static_assert(kCount == 0 || kCount == kRank || kCount == ((kFixed == DYNAMIC ? 1 : 0) + ...),
                "Give a Shape or a Stride one value for each DYNAMIC entry, or all five");
  const int64_t fixed[] = {kFixed...};
  const int64_t values[] = {static_cast<int64_t>(given)..., 0};
  fill_entries(entries, fixed, values, kCount);
}

}  // namespace lowering

template <int64_t N1 = DYNAMIC, int64_t N2 = DYNAMIC, int64_t N3 = DYNAMIC, int64_t N4 = DYNAMIC,
          int64_t N5 = DYNAMIC>
struct Shape {
  static constexpr int64_t staticShape[lowering::kRank] = {N1, N2, N3, N4, N5};
  int64_t shape[lowering::kRank] = {};

  template <class... Values, lowering::IfIntegers<Values...> = 0>
  constexpr Shape(Values... values) {
    lowering::set_entries<sizeof...(Values), N1, N2, N3, N4, N5>(shape, values...);
  }
};

template <int64_t S1 = DYNAMIC, int64_t S2 = DYNAMIC, int64_t S3 = DYNAMIC, int64_t S4 = DYNAMIC,
          int64_t S5 = DYNAMIC>
struct Stride {
  static constexpr int64_t staticStride[lowering::kRank] = {S1, S2, S3, S4, S5};
  int64_t stride[lowering::kRank] = {};

  template <class... Values, lowering::IfIntegers<Values...> = 0>
  constexpr Stride(Values... values) {
    lowering::set_entries<sizeof...(Values), S1, S2, S3, S4, S5>(stride, values...);
  }
};

namespace lowering {

struct Entries {
  int64_t at[kRank];
};

// Arithmetic in which DYNAMIC spreads.
constexpr int64_t times(int64_t a, int64_t b) { return a == DYNAMIC || b == DYNAMIC ? DYNAMIC : a * b; }
constexpr int64_t divided(int64_t a, int64_t b) { return a == DYNAMIC ? DYNAMIC : a / b; }

// `line` is the number of elements in 32 bytes.
constexpr Entries matrix_shape(Layout layout, int64_t rows, int64_t cols, int64_t line) {
  switch (layout) {
    case Layout::NZ: return {1, divided(cols, line), divided(rows, 16), 16, line};
    case Layout::MX_A_ND: return {1, 1, rows, divided(cols, 2), 2};
    case Layout::MX_A_DN: return {1, 1, divided(cols, 2), rows, 2};
    case Layout::MX_A_ZZ: return {1, divided(rows, 16), divided(cols, 2), 16, 2};
    case Layout::MX_B_ND: return {1, 1, divided(rows, 2), cols, 2};
    case Layout::MX_B_DN: return {1, 1, cols, divided(rows, 2), 2};
    case Layout::MX_B_NN: return {1, divided(cols, 16), divided(rows, 2), 16, 2};
    default: return {1, 1, 1, rows, cols};
  }
}

constexpr Entries matrix_strides(Layout layout, int64_t rows, int64_t cols, int64_t line) {
  const int64_t all = times(rows, cols);
  switch (layout) {
    case Layout::DN: return {all, all, all, 1, rows};
    case Layout::NZ: return {all, times(rows, line), 16 * line, line, 1};
    case Layout::MX_A_ND: return {all, all, cols, 2, 1};
    case Layout::MX_A_DN: return {all, all, times(rows, 2), 2, 1};
    case Layout::MX_A_ZZ: return {all, times(cols, 16), 32, 2, 1};
    case Layout::MX_B_ND: return {all, all, times(cols, 2), 2, 1};
    case Layout::MX_B_DN: return {all, all, rows, 2, 1};
    case Layout::MX_B_NN: return {all, times(rows, 16), 32, 2, 1};
    default: return {all, all, all, cols, 1};
  }
}

using MatrixRule = Entries (*)(Layout, int64_t, int64_t, int64_t);

// A Shape or a Stride whose entries follow from a matrix's rows and columns.
template <template <int64_t, int64_t, int64_t, int64_t, int64_t> class Five, MatrixRule kRule, class T,
          int64_t kRows, int64_t kCols, Layout kLayout>
struct OfMatrix {
  static constexpr int64_t kLine = line_of(cxx::type_of<T>);
  static constexpr Entries kFixed = kRule(kLayout, kRows, kCols, kLine);
  using Base = Five<kFixed.at[0], kFixed.at[1], kFixed.at[2], kFixed.at[3], kFixed.at[4]>;

  static constexpr Base make(int64_t rows, int64_t cols) {
    const Entries all =
        kRule(kLayout, kRows == DYNAMIC ? rows : kRows, kCols == DYNAMIC ? cols : kCols, kLine);
    return Base(all.at[0], all.at[1], all.at[2], all.at[3], all.at[4]);
  }
};

}  // namespace lowering

template <class T, int64_t kRows = DYNAMIC, int64_t kCols = DYNAMIC, Layout kLayout = Layout::ND>
struct TileShape2D : lowering::OfMatrix<Shape, lowering::matrix_shape, T, kRows, kCols, kLayout>::Base {
  using Rule = lowering::OfMatrix<Shape, lowering::matrix_shape, T, kRows, kCols, kLayout>;
  using Parent = typename Rule::Base;

  template <class... Values, std::enable_if_t<sizeof...(Values) != 2, lowering::IfIntegers<Values...>> = 0>
  constexpr TileShape2D(Values... values) : Parent(values...) {}
  constexpr TileShape2D(int64_t rows, int64_t cols) : Parent(Rule::make(rows, cols)) {}
};

template <class T, int64_t kRows = DYNAMIC, int64_t kCols = DYNAMIC, Layout kLayout = Layout::ND>
struct BaseShape2D : lowering::OfMatrix<Stride, lowering::matrix_strides, T, kRows, kCols, kLayout>::Base {
  using Rule = lowering::OfMatrix<Stride, lowering::matrix_strides, T, kRows, kCols, kLayout>;
  using Parent = typename Rule::Base;

  template <class... Values, std::enable_if_t<sizeof...(Values) != 2, lowering::IfIntegers<Values...>> = 0>
  constexpr BaseShape2D(Values... values) : Parent(values...) {}
  constexpr BaseShape2D(int64_t rows, int64_t cols) : Parent(Rule::make(rows, cols)) {}
};

template <class T, class ShapeT, class StrideT, Layout kLayout = Layout::ND>
class GlobalTensor {
 public:
  using DType = T;
  using RawDType = T;
  using Shape = ShapeT;
  using Stride = StrideT;
  static constexpr Layout layout = kLayout;
  static constexpr auto& staticShape = ShapeT::staticShape;
  static constexpr auto& staticStride = StrideT::staticStride;

  GlobalTensor() = default;
  GlobalTensor(T* start, const ShapeT& shape = ShapeT(), const StrideT& stride = StrideT())
      : data_(start), shape_(shape), stride_(stride) {}

  T* data() const { return data_; }
  void SetAddr(T* start) { data_ = start; }

  int64_t GetShape(int axis) const {
    return staticShape[axis] == DYNAMIC ? shape_.shape[axis] : staticShape[axis];
  }
  int64_t GetStride(int axis) const {
    return staticStride[axis] == DYNAMIC ? stride_.stride[axis] : staticStride[axis];
  }
  template <int kAxis>
  static constexpr int64_t GetShape() {
    return staticShape[kAxis];
  }
  template <int kAxis>
  static constexpr int64_t GetStride() {
    return staticStride[kAxis];
  }
  template <int... kAxes, class... Values>
  void SetShape(Values... values) {
    static_assert(((staticShape[kAxes] == DYNAMIC) && ...), "SetShape sets only DYNAMIC extents");
    ((shape_.shape[kAxes] = values), ...);
  }
  template <int... kAxes, class... Values>
  void SetStride(Values... values) {
    static_assert(((staticStride[kAxes] == DYNAMIC) && ...), "SetStride sets only DYNAMIC strides");
    ((stride_.stride[kAxes] = values), ...);
  }

  // The rest is cubesim's own.
  T* data_ = nullptr;
  ShapeT shape_;
  StrideT stride_;
};

template <class T>
inline constexpr bool is_global_data_v = false;
template <class T, class ShapeT, class StrideT, Layout kLayout>
inline constexpr bool is_global_data_v<GlobalTensor<T, ShapeT, StrideT, kLayout>> = true;

}  // namespace pto
