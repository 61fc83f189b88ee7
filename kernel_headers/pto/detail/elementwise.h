// Arithmetic lane by lane, over the destination's valid extent.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

// An instruction would repeat an extent of 1, where the chip reads on past the box.
inline const Operand& lane_for_lane(const Handle& source, const Handle& out) {
  const Operand& box = source.box;
  if (box.space == Space::kNone || cxx::kOnCube) return box;
  if ((box.rows == 1 && out.rows > 1) || (box.cols == 1 && out.cols > 1)) {
    check(false, Severity::kError, "shape",
          "This covers %ldx%ld, and does not repeat its source of %ldx%ld. To repeat it, use a T%sEXPAND "
          "instruction.",
          out.rows, out.cols, box.rows, box.cols, box.rows == 1 ? "COL" : "ROW");
  } else if (box.layout != out.box.layout && smaller(box.rows, box.cols) > 1 &&
             smaller(out.box.rows, out.box.cols) > 1) {
    check(false, Severity::kWarning, "chip", "This does not transpose. Give its tiles one layout.");
  }
  return box;
}

// The sources that an instruction does not have are left empty.
struct Sources {
  Handle a, b, c;
  Field scalar;
  Operand scratch;
};

inline RecordEvent lanes(const char* instruction, const Handle& out, const Sources& sources,
                         Field setting = {}) {
  return over(out, instruction,
              {{"out", out.box},
               {"a", lane_for_lane(sources.a, out)},
               {"b", lane_for_lane(sources.b, out)},
               {"c", lane_for_lane(sources.c, out)},
               {"scratch", sources.scratch},
               sources.scalar,
               typed_field(instruction),
               setting});
}

inline RecordEvent partial(const char* instruction, const Handle& out, const Handle& a, const Handle& b) {
  return over(out, instruction,
              {{"out", out.box},
               {"a", a.box},
               {"b", b.box},
               {"a_rows", a.rows},
               {"a_cols", a.cols},
               {"b_rows", b.rows},
               {"b_cols", b.cols}});
}

inline RecordEvent divide_by_scalar(const Handle& out, const Handle& a, bool integers, Field value,
                                    bool reverse) {
  // A2 takes integers through floats, in the source's own bytes.
  Operand spoilt;
  if (integers && !kOnA5) spoilt = packed(a, a.rows, a.cols).in(a.box.layout, a.box.cols);
  return lanes("vdiv", out, {a, {}, {}, value, spoilt}, when(reverse, {"reverse", 1}));
}

}  // namespace lowering

#define CUBESIM_UNARY(NAME, INSTRUCTION, ...)                          \
  template <__VA_ARGS__ class Out, class A, class... Events>           \
  lowering::After<Events...> NAME(Out& out, A& a, Events&... events) { \
    using namespace lowering;                                          \
    (events.Wait(), ...);                                              \
    return lanes(INSTRUCTION, vec(out), {vec(a)});                     \
  }
#define CUBESIM_BINARY(NAME, INSTRUCTION, ...)                               \
  template <__VA_ARGS__ class Out, class A, class B, class... Events>        \
  lowering::After<Events...> NAME(Out& out, A& a, B& b, Events&... events) { \
    using namespace lowering;                                                \
    (events.Wait(), ...);                                                    \
    return lanes(INSTRUCTION, vec(out), {vec(a), vec(b)});                   \
  }
#define CUBESIM_WITH_SCALAR(NAME, INSTRUCTION)                                                  \
  template <class Out, class A, class... Events>                                                \
  lowering::After<Events...> NAME(Out& out, A& a, typename A::DType value, Events&... events) { \
    using namespace lowering;                                                                   \
    (events.Wait(), ...);                                                                       \
    return lanes(INSTRUCTION, vec(out), {vec(a), {}, {}, scalar(value)});                       \
  }
#define CUBESIM_BINARY_AND_SCRATCH(NAME, INSTRUCTION)                                           \
  CUBESIM_BINARY(NAME, INSTRUCTION)                                                             \
  template <class Out, class A, class B, class Tmp, class... Events>                            \
  lowering::AfterTile<Tmp, Events...> NAME(Out& out, A& a, B& b, Tmp& tmp, Events&... events) { \
    using namespace lowering;                                                                   \
    (events.Wait(), ...);                                                                       \
    return lanes(INSTRUCTION, vec(out), {vec(a), vec(b), {}, {}, scratch(tmp)});                \
  }
#define CUBESIM_WITH_SCALAR_AND_SCRATCH(NAME, INSTRUCTION)                                    \
  CUBESIM_WITH_SCALAR(NAME, INSTRUCTION)                                                      \
  template <class Out, class A, class Tmp, class... Events>                                   \
  lowering::AfterTile<Tmp, Events...> NAME(Out& out, A& a, typename A::DType value, Tmp& tmp, \
                                           Events&... events) {                               \
    using namespace lowering;                                                                 \
    (events.Wait(), ...);                                                                     \
    return lanes(INSTRUCTION, vec(out), {vec(a), {}, {}, scalar(value), scratch(tmp)});       \
  }
#define CUBESIM_THREE_TERMS(NAME, SCALAR_NAME, INSTRUCTION)                                                  \
  template <class Out, class A, class B, class C, class... Events>                                           \
  lowering::After<Events...> NAME(Out& out, A& a, B& b, C& c, Events&... events) {                           \
    using namespace lowering;                                                                                \
    (events.Wait(), ...);                                                                                    \
    return lanes(INSTRUCTION, vec(out), {vec(a), vec(b), vec(c)});                                           \
  }                                                                                                          \
  template <class Out, class A, class C, class... Events>                                                    \
  lowering::After<Events...> SCALAR_NAME(Out& out, A& a, typename A::DType value, C& c, Events&... events) { \
    using namespace lowering;                                                                                \
    (events.Wait(), ...);                                                                                    \
    return lanes(INSTRUCTION, vec(out), {vec(a), {}, vec(c), scalar(value)});                                \
  }
#define CUBESIM_PARTIAL(NAME, INSTRUCTION)                                   \
  template <class Out, class A, class B, class... Events>                    \
  lowering::After<Events...> NAME(Out& out, A& a, B& b, Events&... events) { \
    using namespace lowering;                                                \
    (events.Wait(), ...);                                                    \
    return partial(INSTRUCTION, vec(out), vec(a), vec(b));                   \
  }

CUBESIM_UNARY(TABS, "vabs")
CUBESIM_UNARY(TNEG, "vneg")
CUBESIM_UNARY(TNOT, "vnot")
CUBESIM_UNARY(TRELU, "vrelu")
CUBESIM_UNARY(TEXP, "vexp", ExpAlgorithm = ExpAlgorithm::DEFAULT, )
CUBESIM_UNARY(TLOG, "vlog", LogAlgorithm = LogAlgorithm::DEFAULT, )
CUBESIM_UNARY(TSQRT, "vsqrt", SqrtAlgorithm = SqrtAlgorithm::DEFAULT, )
CUBESIM_UNARY(TRSQRT, "vrsqrt", RsqrtAlgorithm = RsqrtAlgorithm::DEFAULT, )

CUBESIM_BINARY(TADD, "vadd")
CUBESIM_BINARY(TSUB, "vsub")
CUBESIM_BINARY(TMUL, "vmul")
CUBESIM_BINARY(TDIV, "vdiv", DivAlgorithm = DivAlgorithm::DEFAULT, )
CUBESIM_BINARY(TMAX, "vmax")
CUBESIM_BINARY(TMIN, "vmin")
CUBESIM_BINARY(TAND, "vand")
CUBESIM_BINARY(TOR, "vor")
CUBESIM_BINARY(TSHL, "vshl")
CUBESIM_BINARY(TSHR, "vshr")
CUBESIM_BINARY(TFMOD, "vfmod")
CUBESIM_BINARY(TADDRELU, "vaddrelu")
CUBESIM_BINARY_AND_SCRATCH(TXOR, "vxor")
CUBESIM_BINARY_AND_SCRATCH(TREM, "vrem")
CUBESIM_BINARY_AND_SCRATCH(TPOW, "vpow")
CUBESIM_BINARY_AND_SCRATCH(TPRELU, "vlrelu")

CUBESIM_WITH_SCALAR(TADDS, "vadd")
CUBESIM_WITH_SCALAR(TSUBS, "vsub")
CUBESIM_WITH_SCALAR(TMULS, "vmul")
CUBESIM_WITH_SCALAR(TMAXS, "vmax")
CUBESIM_WITH_SCALAR(TMINS, "vmin")
CUBESIM_WITH_SCALAR(TANDS, "vand")
CUBESIM_WITH_SCALAR(TORS, "vor")
CUBESIM_WITH_SCALAR(TSHLS, "vshl")
CUBESIM_WITH_SCALAR(TSHRS, "vshr")
CUBESIM_WITH_SCALAR(TFMODS, "vfmod")
CUBESIM_WITH_SCALAR(TLRELU, "vlrelu")
CUBESIM_WITH_SCALAR_AND_SCRATCH(TXORS, "vxor")
CUBESIM_WITH_SCALAR_AND_SCRATCH(TREMS, "vrem")
CUBESIM_WITH_SCALAR_AND_SCRATCH(TPOWS, "vpow")

CUBESIM_THREE_TERMS(TADDC, TADDSC, "vadd3")
CUBESIM_THREE_TERMS(TSUBC, TSUBSC, "vsubadd")

CUBESIM_PARTIAL(TPARTADD, "vpartadd")
CUBESIM_PARTIAL(TPARTMUL, "vpartmul")
CUBESIM_PARTIAL(TPARTMAX, "vpartmax")
CUBESIM_PARTIAL(TPARTMIN, "vpartmin")

#undef CUBESIM_UNARY
#undef CUBESIM_BINARY
#undef CUBESIM_WITH_SCALAR
#undef CUBESIM_BINARY_AND_SCRATCH
#undef CUBESIM_WITH_SCALAR_AND_SCRATCH
#undef CUBESIM_THREE_TERMS
#undef CUBESIM_PARTIAL

template <DivAlgorithm = DivAlgorithm::DEFAULT, class Out, class A, class... Events>
lowering::After<Events...> TDIVS(Out& out, A& a, typename A::DType value, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return divide_by_scalar(vec(out), vec(a), std::is_integral_v<typename A::DType>, scalar(value), false);
}

template <DivAlgorithm = DivAlgorithm::DEFAULT, class Out, class A, class... Events>
lowering::After<Events...> TDIVS(Out& out, typename A::DType value, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return divide_by_scalar(vec(out), vec(a), std::is_integral_v<typename A::DType>, scalar(value), true);
}

template <RecipAlgorithm = RecipAlgorithm::DEFAULT, class Out, class A, class... Events>
lowering::After<Events...> TRECIP(Out& out, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  check(kOnA5 || cxx::kOnCube || out.data() != a.data(), Severity::kWarning, "chip",
        "On A2 TRECIP fills its destination with ones first, so it cannot work in place. Give it another "
        "tile.");
  return lanes("vdiv", vec(out), {vec(a), {}, {}, scalar(1)}, {"reverse", 1});
}

// It uses the first 32 bytes of its scratch tile.
template <RsqrtAlgorithm = RsqrtAlgorithm::DEFAULT, class Out, class A, class Tmp, class... Events>
lowering::AfterTile<Tmp, Events...> TRSQRT(Out& out, A& a, Tmp& tmp, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Operand used = kOnA5 ? Operand() : bytes_at(vec(tmp).box.address, BLOCK_BYTE_SIZE);
  return lanes("vrsqrt", vec(out), {vec(a), {}, {}, {}, used});
}

template <class Out, class A, class... Events>
lowering::After<Events...> TAXPY(Out& out, A& a, typename A::DType value, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return lanes("vmuladd", vec(out), {vec(a), {}, vec(out), scalar(value)});
}

template <class Out, class... Events>
lowering::After<Events...> TEXPANDS(Out& out, typename Out::DType value, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  if constexpr (Out::Loc == TileType::Mat) {
    issue("fill", {{"out", handle_of(out).box}, {"p", static_cast<double>(value)}});
    return {};
  } else {
    return lanes("vdup", vec(out), {{}, {}, {}, scalar(value)});
  }
}

}  // namespace pto
