// TMATMUL and TGEMV, in all their forms.
#pragma once

#include "pto/detail/moves.h"

namespace pto {
namespace lowering {

// The operands are read packed to m, k and n, whatever their boxes. The sums give only their address.
class Product {
 public:
  template <class Sums, class Left, class Right>
  Product(bool gemv, Sums& sums, Left& a, Right& b)
      : sums_(handle_of(sums)),
        a_(handle_of(a)),
        b_(handle_of(b)),
        flat_(gemv || (kOnA5 && Left::Rows == 1)),
        k_(gemv ? b_.rows : a_.cols) {
    static_assert(Sums::Loc == TileType::Acc && Left::Loc == TileType::Left && Right::Loc == TileType::Right,
                  "A product takes an Acc, a Left and a Right tile, in that order");
    a_.k_aligned |= b_.k_aligned;
    // With one row the cube reads A as a flat vector. A5 can turn that off, and A2 is given a whole fractal.
    m_ = flat_ ? 1 : (a_.rows == 1 && !kOnA5 ? FRACTAL_NZ_ROW : a_.rows);
  }

  template <class Sums>
  Product& onto(Sums& earlier) {
    accumulates_ = true;
    if (cxx::kOnCube && reinterpret_cast<int64_t>(earlier.data()) != sums_.box.address) {
      check(
          false, Severity::kWarning, "chip",
          "The chip adds onto the first tile and never reads the second, which is other bytes. Name one tile "
          "as both.");
    }
    return *this;
  }

  template <class Bias>
  Product& plus(Bias& bias) {
    static_assert(Bias::Loc == TileType::Bias, "A product's bias is a Bias tile");
    bias_ = handle_of(bias).box;
    return *this;
  }

  template <class LeftScales, class RightScales>
  Product& scaled(LeftScales& of_a, RightScales& of_b) {
    static_assert(LeftScales::Loc == TileType::ScaleLeft && RightScales::Loc == TileType::ScaleRight,
                  "An MX product's scales are a TileLeftScale and a TileRightScale");
    k_ = a_.cols;
    a_scales_ = scales_for(handle_of(of_a), m_);
    b_scales_ = scales_for(handle_of(of_b), b_.cols);
    if (flat_) a_scales_.layout = cxx::Layout::kNd;
    return *this;
  }

  RecordEvent run(AccPhase phase) const {
    Operand a = packed(a_, m_, k_);
    if (flat_) a = a.in(cxx::Layout::kNd);
    issue("mmad", {{"out", packed(sums_, m_, b_.cols)},
                   {"a", a},
                   {"b", packed(b_, k_, b_.cols)},
                   {"bias", bias_},
                   {"side_a", a_scales_},
                   {"side_b", b_scales_},
                   {"init", !accumulates_},
                   when(phase != AccPhase::Unspecified, {"unit_flag", static_cast<int>(phase)})});
    return {};
  }

 private:
  Operand scales_for(const Handle& scales, int64_t lines) const {
    constexpr int64_t kGroup = 32;  // elements of K that share a scale
    const bool of_a = scales.box.space == Space::kScaleA;
    const int64_t groups = round_up(k_, kMxDepth) / kGroup;
    const int64_t written =
        scales.compact ? (of_a ? scales.cols : scales.rows) : (of_a ? scales.box.cols : scales.box.rows);
    check(cxx::kOnVector || round_up(written, 2) == groups || lines <= FRACTAL_NZ_ROW, Severity::kWarning,
          "pitch",
          "A tile of scales is laid out for %ld groups of K, but the cube reads it with %ld, which scrambles "
          "it. "
          "Make it compact, with a valid shape that fits K.",
          written, groups);
    return of_a ? packed(scales, lines, groups) : packed(scales, groups, lines);
  }

  Handle sums_, a_, b_;
  bool flat_;
  int64_t k_, m_;
  bool accumulates_ = false;
  Operand bias_, a_scales_, b_scales_;
};

}  // namespace lowering

// Each form may be given an AccPhase, or else its tiles' types, as its first template arguments.
#define CUBESIM_PRODUCT_FORM(NAME, TYPES, PARAMETERS, RESULT, PRODUCT)         \
  template <AccPhase kPhase, CUBESIM_LIST TYPES, class... Events>              \
  auto NAME(CUBESIM_LIST PARAMETERS, Events&... events)->CUBESIM_LIST RESULT { \
    (events.Wait(), ...);                                                      \
    return PRODUCT.run(kPhase);                                                \
  }                                                                            \
  template <CUBESIM_LIST TYPES, class... Events>                               \
  auto NAME(CUBESIM_LIST PARAMETERS, Events&... events)->CUBESIM_LIST RESULT { \
    (events.Wait(), ...);                                                      \
    return PRODUCT.run(AccPhase::Unspecified);                                 \
  }
#define CUBESIM_LIST(...) __VA_ARGS__

#define CUBESIM_PRODUCTS(NAME, GEMV)                                                                        \
  CUBESIM_PRODUCT_FORM(NAME, (class C, class A, class B), (C & c, A & a, B & b),                            \
                       (lowering::After<Events...>), lowering::Product(GEMV, c, a, b))                      \
  CUBESIM_PRODUCT_FORM(NAME##_ACC, (class C, class A, class B), (C & c, A & a, B & b),                      \
                       (lowering::After<Events...>), lowering::Product(GEMV, c, a, b).onto(c))              \
  CUBESIM_PRODUCT_FORM(NAME##_ACC, (class C, class A, class B), (C & c, C & earlier, A & a, B & b),         \
                       (lowering::AfterTile<B, Events...>), lowering::Product(GEMV, c, a, b).onto(earlier)) \
  CUBESIM_PRODUCT_FORM(NAME##_BIAS, (class C, class A, class B, class Bias),                                \
                       (C & c, A & a, B & b, Bias & bias), (lowering::After<Events...>),                    \
                       lowering::Product(GEMV, c, a, b).plus(bias))                                         \
  CUBESIM_PRODUCT_FORM(NAME##_MX, (class C, class A, class As, class B, class Bs),                          \
                       (C & c, A & a, As & as, B & b, Bs & bs), (lowering::After<Events...>),               \
                       lowering::Product(GEMV, c, a, b).scaled(as, bs))                                     \
  CUBESIM_PRODUCT_FORM(NAME##_MX, (class C, class A, class As, class B, class Bs),                          \
                       (C & c, C & earlier, A & a, As & as, B & b, Bs & bs),                                \
                       (lowering::AfterTile<Bs, Events...>),                                                \
                       lowering::Product(GEMV, c, a, b).scaled(as, bs).onto(earlier))                       \
  CUBESIM_PRODUCT_FORM(NAME##_MX, (class C, class A, class As, class B, class Bs, class Bias),              \
                       (C & c, A & a, As & as, B & b, Bs & bs, Bias & bias),                                \
                       (std::enable_if_t<Bias::Loc == TileType::Bias, lowering::After<Events...>>),         \
                       lowering::Product(GEMV, c, a, b).scaled(as, bs).plus(bias))

CUBESIM_PRODUCTS(TMATMUL, false)
CUBESIM_PRODUCTS(TGEMV, true)
#undef CUBESIM_PRODUCTS
#undef CUBESIM_PRODUCT_FORM
#undef CUBESIM_LIST

}  // namespace pto
