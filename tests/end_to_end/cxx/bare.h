// The least that a kernel needs, in neither dialect, so that tests of the engine compile quickly.
#pragma once

namespace bare {

using namespace cubesim::cxx;

inline Operand ub(int address, int count) { return local(Space::kUb, address, Type::kF32, 1, count); }
inline Operand gm(const void* pointer, int count) { return global(pointer, Type::kF32, 1, count); }

inline void load(int address, const void* from, int count) {
  issue("load", {{"out", ub(address, count)}, {"a", gm(from, count)}});
}
inline void store(void* to, int address, int count) {
  issue("store", {{"out", gm(to, count)}, {"a", ub(address, count)}});
}
inline void hand_over(pipe_t from, pipe_t to) {
  set_flag(from, to, 0);
  wait_flag(from, to, 0);
}
inline void copy(void* to, const void* from, int count) {
  load(0, from, count);
  hand_over(PIPE_MTE2, PIPE_MTE3);
  store(to, 0, count);
  hand_over(PIPE_MTE3, PIPE_MTE2);
}
// Each element of its own block, on whichever kind of core.
inline void put(int* out, int64_t index, int value) { write(global(out + index, Type::kS32, 1, 1), value); }

}  // namespace bare
