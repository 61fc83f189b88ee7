// Instructions that rearrange a Vec tile's elements, and those that make patterns to do it with.
#pragma once

#include "pto/detail/vector_op.h"

namespace pto {
namespace lowering {

// P0101 is the binary number 101.
constexpr int bits_of_pattern(MaskPattern pattern) {
  constexpr int kBits[] = {0b0101, 0b1010, 0b0001, 0b0010, 0b0100, 0b1000, 0b1111};
  return kBits[static_cast<int>(pattern) - 1];
}

// Each row's picks follow the last row's, whatever the destination's own shape.
inline RecordEvent pick(Operand to, Handle from, int pattern) {
  constexpr int kPeriod = 4;
  from.cols = from.cols * bits_of(from.box.type) / bits_of(to.type);
  int64_t picks = 0;
  for (int bit = 0; bit < kPeriod; ++bit) {
    if ((pattern >> bit & 1) != 0) picks += (from.cols + kPeriod - 1 - bit) / kPeriod;
  }
  if (from.rows > 1 && picks != to.cols) {
    to.rows = to.rows * to.cols / larger(picks, 1);
    to.cols = to.pitch = picks;
  }
  return over(from, "vpick", {{"out", to}, {"a", retyped(from.box, to.type)}, {"pattern", pattern}});
}

// Indices travel in float tiles, so a source is read as its destination's type.
inline RecordEvent gather(const char* instruction, const Handle& to, const Handle& from,
                          const Handle& indices, const Operand& tmp) {
  return over(
      to, instruction,
      {{"out", to.box}, {"a", retyped(from.box, to.box.type)}, {"index", indices.box}, {"scratch", tmp}});
}

inline RecordEvent count(const Handle& to, Field start, bool descending, const Operand& tmp) {
  return over(to, "viota", {{"out", to.box}, start, {"scratch", tmp}, when(descending, {"descending", 1})});
}

}  // namespace lowering

template <class Out, class A, class Tmp, class... Events>
lowering::After<Events...> TTRANS(Out& out, A& a, Tmp& tmp, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle from = vec(a);
  return over(from, "vtranspose", {{"out", vec(out).box}, {"a", from.box}, {"scratch", scratch(tmp)}});
}

template <class Out, class A, class B, class... Events>
lowering::After<Events...> TCONCAT(Out& out, A& a, B& b, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle left = vec(a), right = vec(b);
  Handle to = vec(out);
  to.cols = smaller(to.cols, left.cols + right.cols);
  return over(to, "vconcat", {{"out", to.box}, {"a", left.box}, {"b", right.box}, {"a_cols", left.cols}});
}

template <class Out, class T, int kDescending, class... Events>
lowering::After<Events...> TCI(Out& out, T start, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return count(vec(out), scalar(start), kDescending != 0, {});
}

template <class Out, class Tmp, class T, int kDescending, class... Events>
lowering::After<Events...> TCI(Out& out, T start, Tmp& tmp, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return count(vec(out), scalar(start), kDescending != 0, scratch(tmp));
}

template <class Out, int kUpper, class... Events>
lowering::After<Events...> TTRI(Out& out, int diagonal, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle to = vec(out);
  return over(to, "vtriangle", {{"out", to.box}, {"diagonal", diagonal}, when(kUpper != 0, {"upper", 1})});
}

template <class Out, class A, MaskPattern kPattern, class... Events>
lowering::After<Events...> TGATHER(Out& out, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return pick(vec(out).box, vec(a), bits_of_pattern(kPattern));
}

template <class Out, class A, class Indices, class... Events>
lowering::After<Events...> TGATHER(Out& out, A& a, Indices& indices, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return gather("vgather", vec(out), vec(a), vec(indices), {});
}

template <class Out, class A, class Indices, class Tmp, class... Events>
lowering::AfterTile<Tmp, Events...> TGATHER(Out& out, A& a, Indices& indices, Tmp& tmp, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return gather("vgather", vec(out), vec(a), vec(indices), scratch(tmp));
}

template <class Out, class A, class Offsets, class... Events>
lowering::After<Events...> TGATHERB(Out& out, A& a, Offsets& offsets, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  return gather("vgather_blocks", vec(out), vec(a), vec(offsets), {});
}

template <class Out, class A, class Indices, class... Events>
lowering::After<Events...> TSCATTER(Out& out, A& a, Indices& indices, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle from = vec(a);
  return over(from, "vscatter", {{"out", vec(out).box}, {"a", from.box}, {"index", vec(indices).box}});
}

template <MaskPattern kPattern, class Out, class A, class... Events>
lowering::After<Events...> TSCATTER(Out& out, A& a, Events&... events) {
  using namespace lowering;
  (events.Wait(), ...);
  const Handle to = vec(out);
  return over(to, "vspread", {{"out", to.box}, {"a", vec(a).box}, {"pattern", bits_of_pattern(kPattern)}});
}

}  // namespace pto
