// Sorting keys into records of a key and an index, and merging runs of those.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

inline RecordEvent sort(const Handle& out, const Handle& keys, const Handle& indices, const Operand& tmp) {
  return over(keys, "vsort32",
              {{"out", out.box},
               {"a", keys.box},
               {"index", indices.rows == 1 ? first_row(indices.box) : indices.box},
               {"scratch", tmp}});
}

}  // namespace lowering

template <class Out, class Keys, class Indices>
RecordEvent TSORT32(Out& out, Keys& keys, Indices& indices) {
  using namespace lowering;
  return sort(vec(out), vec(keys), vec(indices), {});
}

template <class Out, class Keys, class Indices, class Tmp>
RecordEvent TSORT32(Out& out, Keys& keys, Indices& indices, Tmp& tmp) {
  using namespace lowering;
  return sort(vec(out), vec(keys), vec(indices), vec(tmp).box);
}

// Merges each four neighbouring runs of `run` elements.
template <class Out, class A, class... Events>
lowering::After<Events...> TMRGSORT(Out& out, A& a, uint32_t run, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle from = vec(a);
  return over(from, "vmerge_runs", {{"out", vec(out).box}, {"a", from.box}, {"run", run}});
}

// Only the merge of separate lists takes this, and the counts that it gives are in registers that cubesim
// lacks.
struct [[clang::unavailable("cubesim does not have TMRGSORT of separate lists")]] MrgSortExecutedNumList;

}  // namespace pto
