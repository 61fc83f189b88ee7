// Comparisons, which make a mask of one bit for each lane, and the selections that use one.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

inline RecordEvent compare(const Handle& mask, const Handle& a, Field other, CmpMode mode) {
  const char* const tests[] = {"eq", "ne", "lt", "le", "gt", "ge"};
  return over(
      a, "vcmp",
      {{"out", retyped(mask.box, Type::kU8)}, {"a", a.box}, other, {"test", tests[static_cast<int>(mode)]}});
}

inline RecordEvent select(const Handle& out, const Handle& mask, const Handle& a, Field other,
                          const Operand& tmp) {
  return over(
      out, "vsel",
      {{"out", out.box}, {"mask", retyped(mask.box, Type::kU8)}, {"a", a.box}, other, {"scratch", tmp}});
}

}  // namespace lowering

template <class Mask, class A, class B, class... Events>
lowering::After<Events...> TCMP(Mask& mask, A& a, B& b, CmpMode mode, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return compare(vec(mask), vec(a), {"b", vec(b).box}, mode);
}

template <class Mask, class A, class... Events>
lowering::After<Events...> TCMPS(Mask& mask, A& a, typename A::DType value, CmpMode mode, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return compare(vec(mask), vec(a), scalar(value), mode);
}

template <class Out, class Mask, class A, class B, class... Events>
lowering::After<Events...> TSEL(Out& out, Mask& mask, A& a, B& b, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return select(vec(out), vec(mask), vec(a), {"b", vec(b).box}, {});
}

template <class Out, class Mask, class A, class B, class Tmp, class... Events>
lowering::AfterTile<Tmp, Events...> TSEL(Out& out, Mask& mask, A& a, B& b, Tmp& tmp, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return select(vec(out), vec(mask), vec(a), {"b", vec(b).box}, scratch(tmp));
}

template <class Out, class Mask, class A, class Tmp, class... Events>
lowering::After<Events...> TSELS(Out& out, Mask& mask, A& a, Tmp& tmp, typename A::DType value,
                                 Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return select(vec(out), vec(mask), vec(a), scalar(value), scratch(tmp));
}

}  // namespace pto
