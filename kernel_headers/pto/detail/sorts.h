// Sorting keys into records of a key and an index, and merging runs of those.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {

// The records that each list gave to a merge.
struct MrgSortExecutedNumList {
  uint16_t mrgSortList0, mrgSortList1, mrgSortList2, mrgSortList3;
};

namespace lowering {

inline RecordEvent sort(const Handle& out, const Handle& keys, const Handle& indices, const Operand& tmp) {
  return over(keys, "vsort32",
              {{"out", out.box},
               {"a", keys.box},
               {"index", indices.rows == 1 ? first_row(indices.box) : indices.box},
               {"scratch", tmp}});
}

struct Lists {
  Handle a, b, c, d;
};

inline RecordEvent merge(const Handle& out, MrgSortExecutedNumList& counts, const Operand& tmp,
                         const Lists& lists, bool exhausted) {
  const auto on_lists = [&](const char* instruction, const Operand& result, Field cols,
                            const Operand& scratch) {
    issue(instruction, {{"out", result},
                        {"a", lists.a.box},
                        {"b", lists.b.box},
                        {"c", lists.c.box},
                        {"d", lists.d.box},
                        {"a_cols", lists.a.cols},
                        {"b_cols", lists.b.cols},
                        {"c_cols", lists.c.cols},
                        {"d_cols", lists.d.cols},
                        {"exhausted", exhausted},
                        {"scratch", scratch},
                        cols});
  };
  // The chip leaves the counts in a register. Here they pass through the scratch tile, before the merge needs
  // it.
  if (exhausted && cxx::kOnVector) {
    const Operand four = cxx::local(Space::kUb, tmp.address, Type::kS16, 1, 4);
    on_lists("vmerge_counts", four, {}, {});
    counts = __builtin_bit_cast(MrgSortExecutedNumList, cxx::read<uint64_t>(four));
  }
  on_lists("vmerge", out.box, {"cols", out.cols}, tmp);
  return {};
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

// These merge two to four separate lists. With `kExhausted` they stop when one ends, and set `counts`.
template <class Out, class Tmp, class A, class B, bool kExhausted, class... Events>
lowering::After<Events...> TMRGSORT(Out& out, MrgSortExecutedNumList& counts, Tmp& tmp, A& a, B& b,
                                    Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return merge(vec(out), counts, vec(tmp).box, {vec(a), vec(b)}, kExhausted);
}

template <class Out, class Tmp, class A, class B, class C, bool kExhausted, class... Events>
lowering::After<Events...> TMRGSORT(Out& out, MrgSortExecutedNumList& counts, Tmp& tmp, A& a, B& b, C& c,
                                    Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return merge(vec(out), counts, vec(tmp).box, {vec(a), vec(b), vec(c)}, kExhausted);
}

template <class Out, class Tmp, class A, class B, class C, class D, bool kExhausted, class... Events>
lowering::After<Events...> TMRGSORT(Out& out, MrgSortExecutedNumList& counts, Tmp& tmp, A& a, B& b, C& c,
                                    D& d, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return merge(vec(out), counts, vec(tmp).box, {vec(a), vec(b), vec(c), vec(d)}, kExhausted);
}

}  // namespace pto
