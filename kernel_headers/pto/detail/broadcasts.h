// Instructions that repeat a column or a row, and those that reduce a tile to one.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

// One of the sources has a value for each row. A2 first spreads each over 32 bytes of scratch, eight at a
// time.
inline RecordEvent with_column(const char* instruction, const Handle& out, const Handle& a, const Handle& b,
                               const Operand& room) {
  constexpr int64_t kSpreadAtOnce = 8;
  const bool swapped = a.box.layout == cxx::Layout::kDn && b.box.layout == cxx::Layout::kNd &&
                       out.box.layout == cxx::Layout::kNd;
  const Operand& values = swapped ? a.box : b.box;
  // A row-major tile has a block for each row, already spread.
  if (values.layout == cxx::Layout::kNd && values.cols > 1) {
    return over(out, instruction,
                {{"out", out.box}, {"a", a.box}, {"b", b.box}, {"b_stride", 0}, typed_field(instruction)});
  }
  const int64_t spread = smaller(round_up(out.rows, kSpreadAtOnce) * BLOCK_BYTE_SIZE,
                                 room.rows * room.cols * bits_of(room.type) / 8);
  return over(out, instruction,
              {{"out", out.box},
               {"a", swapped ? first_column(values) : a.box},
               {"b", swapped ? b.box : first_column(values)},
               {"scratch", kOnA5 ? Operand() : bytes_at(room.address, spread)},
               typed_field(instruction)});
}

inline RecordEvent with_row(const char* instruction, const Handle& out, const Handle& a, const Handle& b) {
  return over(out, instruction,
              {{"out", out.box}, {"a", a.box}, {"b", first_row(b.box)}, typed_field(instruction)});
}

inline RecordEvent reduce(const char* instruction, const Handle& out, const Handle& a, const Operand& tmp,
                          bool tree = false) {
  return over(a, instruction, {{"out", out.box}, {"a", a.box}, {"scratch", tmp}, when(tree, {"tree", 1})});
}

// A row that fits one repeat is reduced at once, with no scratch.
inline RecordEvent reduce_rows(const char* instruction, const Handle& out, const Handle& a,
                               const Operand& tmp) {
  return reduce(instruction, out, a, a.cols * bits_of(a.box.type) > REPEAT_BYTE * 8 ? tmp : Operand());
}

}  // namespace lowering

template <class Out, class A, class... Events>
lowering::After<Events...> TROWEXPAND(Out& out, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  // A2 reads each row's value with the scalar unit.
  if (!kOnA5) {
    PtoSetWaitFlag<PIPE_V, PIPE_S>();
    PtoSetWaitFlag<PIPE_S, PIPE_V>();
  }
  const Handle to = vec(out);
  over(to, "vcopy", {{"out", to.box}, {"a", first_column(vec(a).box)}});
  if (kOnA5 || to.rows == 0) return {};
  // So the source has been read before the next call issues, though the last row may still be on its way.
  PtoSetWaitFlag<PIPE_V, PIPE_S>();
  const Operand last_row = to.box.at(to.rows - 1, 0);
  issue("vcopy", {{"out", last_row}, {"a", last_row}, {"rows", 1}, {"cols", to.cols}});
  return {};
}

template <class Out, class A, class... Events>
lowering::After<Events...> TCOLEXPAND(Out& out, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle to = vec(out);
  return over(to, "vcopy", {{"out", to.box}, {"a", first_row(vec(a).box)}});
}

#define CUBESIM_BROADCASTS(NAME, INSTRUCTION)                                                               \
  template <class Out, class A, class B, class... Events>                                                   \
  lowering::After<Events...> TROWEXPAND##NAME(Out& out, A& a, B& b, Events&... events) {                    \
    using namespace lowering;                                                                               \
    (events.Wait(), ...);                                                                                   \
    return with_column(INSTRUCTION, vec(out), vec(a), vec(b), bytes_at(TMP_UB_OFFSET, TMP_UB_SIZE));        \
  }                                                                                                         \
  template <class Out, class A, class B, class Tmp, class... Events>                                        \
  lowering::AfterTile<Tmp, Events...> TROWEXPAND##NAME(Out& out, A& a, B& b, Tmp& tmp, Events&... events) { \
    using namespace lowering;                                                                               \
    (events.Wait(), ...);                                                                                   \
    return with_column(INSTRUCTION, vec(out), vec(a), vec(b), scratch(tmp));                                \
  }                                                                                                         \
  template <class Out, class A, class B, class... Events>                                                   \
  lowering::After<Events...> TCOLEXPAND##NAME(Out& out, A& a, B& b, Events&... events) {                    \
    using namespace lowering;                                                                               \
    (events.Wait(), ...);                                                                                   \
    return with_row(INSTRUCTION, vec(out), vec(a), vec(b));                                                 \
  }

CUBESIM_BROADCASTS(ADD, "vadd")
CUBESIM_BROADCASTS(SUB, "vsub")
CUBESIM_BROADCASTS(MUL, "vmul")
CUBESIM_BROADCASTS(DIV, "vdiv")
CUBESIM_BROADCASTS(MAX, "vmax")
CUBESIM_BROADCASTS(MIN, "vmin")
CUBESIM_BROADCASTS(EXPDIF, "vexpdif")
#undef CUBESIM_BROADCASTS

#define CUBESIM_REDUCTIONS(NAME, FUNCTION)                                                      \
  template <class Out, class A, class Tmp, class... Events>                                     \
  lowering::After<Events...> TROW##NAME(Out& out, A& a, Tmp& tmp, Events&... events) {          \
    using namespace lowering;                                                                   \
    (events.Wait(), ...);                                                                       \
    return reduce_rows("vrow" FUNCTION, vec(out), vec(a), scratch(tmp));                        \
  }                                                                                             \
  template <class Out, class A, class... Events>                                                \
  lowering::After<Events...> TCOL##NAME(Out& out, A& a, Events&... events) {                    \
    using namespace lowering;                                                                   \
    (events.Wait(), ...);                                                                       \
    return reduce("vcol" FUNCTION, vec(out), vec(a), {});                                       \
  }                                                                                             \
  template <class Out, class A, class Tmp, class... Events>                                     \
  lowering::AfterTile<Tmp, Events...> TCOL##NAME(Out& out, A& a, Tmp& tmp, Events&... events) { \
    using namespace lowering;                                                                   \
    (events.Wait(), ...);                                                                       \
    return reduce("vcol" FUNCTION, vec(out), vec(a), scratch(tmp));                             \
  }

CUBESIM_REDUCTIONS(SUM, "sum")
CUBESIM_REDUCTIONS(PROD, "prod")
CUBESIM_REDUCTIONS(MAX, "max")
CUBESIM_REDUCTIONS(MIN, "min")
CUBESIM_REDUCTIONS(ARGMAX, "argmax")
CUBESIM_REDUCTIONS(ARGMIN, "argmin")
#undef CUBESIM_REDUCTIONS

template <class Out, class A, class Tmp, class... Events>
lowering::After<Events...> TCOLSUM(Out& out, A& a, Tmp& tmp, bool pairwise, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return reduce("vcolsum", vec(out), vec(a), scratch(tmp), pairwise);
}

}  // namespace pto
