// From one number format to another, in UB.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {

enum class QuantType { INT8_SYM = 1, INT8_ASYM };

namespace lowering {

template <class Out, class A>
RecordEvent convert(Out& out, A& a, RoundMode mode, SaturationMode saturation, const Operand& tmp) {
  constexpr bool kTruncates =
      !kOnA5 && std::is_same_v<typename A::DType, float> && std::is_integral_v<typename Out::DType>;
  const char* const roundings[] = {
      kTruncates ? "trunc" : "rint", "rint", "round", "floor", "ceil", "trunc", "odd"};
  const Handle to = vec(out);
  return over(to, "vconvert",
              {{"out", to.box},
               {"a", vec(a).box},
               {"scratch", tmp},
               {"round", roundings[static_cast<int>(mode)]},
               when(saturation == SaturationMode::ON, {"saturate", 1})});
}

}  // namespace lowering

template <class Out, class A, class... Events>
lowering::After<Events...> TCVT(Out& out, A& a, RoundMode mode, Events&... events) {
  (events.Wait(), ...);
  return lowering::convert(out, a, mode, SaturationMode::OFF, {});
}

template <class Out, class A, class... Events>
lowering::After<Events...> TCVT(Out& out, A& a, RoundMode mode, SaturationMode saturation,
                                Events&... events) {
  (events.Wait(), ...);
  return lowering::convert(out, a, mode, saturation, {});
}

template <class Out, class A, class Tmp, class... Events>
lowering::AfterTile<Tmp, Events...> TCVT(Out& out, A& a, Tmp& tmp, RoundMode mode, Events&... events) {
  (events.Wait(), ...);
  return lowering::convert(out, a, mode, SaturationMode::OFF, lowering::scratch(tmp));
}

template <class Out, class A, class Tmp, class... Events>
lowering::AfterTile<Tmp, Events...> TCVT(Out& out, A& a, Tmp& tmp, RoundMode mode, SaturationMode saturation,
                                         Events&... events) {
  (events.Wait(), ...);
  return lowering::convert(out, a, mode, saturation, lowering::scratch(tmp));
}

// A2 works in the source's own bytes.
template <QuantType kType, class Out, class A, class Column, class... Events>
lowering::After<Events...> TQUANT(Out& out, A& a, Column& scales, Column* offsets = nullptr,
                                  Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  if (kType == QuantType::INT8_ASYM && offsets == nullptr)
    cxx::stop("shape",
              "TQUANT<QuantType::INT8_ASYM> needs a tile of offsets; pass its address after the scales");
  const Handle to = vec(out), from = vec(a);
  return over(
      to, "vquant",
      {{"out", to.box},
       {"a", from.box},
       {"b", first_column(vec(scales).box)},
       {"c", kType == QuantType::INT8_ASYM ? first_column(vec(*offsets).box) : Operand()},
       {"scratch2", kOnA5 ? Operand() : packed(from, from.rows, from.cols).in(from.box.layout, A::Cols)}});
}

template <class Out, class A, class Column, class... Events>
lowering::After<Events...> TDEQUANT(Out& out, A& a, Column& scales, Column& offsets, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle to = vec(out);
  return over(to, "vdequant",
              {{"out", to.box},
               {"a", vec(a).box},
               {"b", first_column(vec(scales).box)},
               {"c", first_column(vec(offsets).box)}});
}

}  // namespace pto
