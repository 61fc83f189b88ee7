// What the dialects' headers ask of cubesim. It is not for kernels themselves, and may change.
//
// No call takes a source line: cubesim walks the stack, and skips the frames that are in its own headers.
#pragma once

#include <initializer_list>

#include "cubesim/boundary.h"

// cubesim sets this before any of the file's code runs.
extern "C" cubesim::cxx::Engine* cubesim_engine;

namespace cubesim::cxx {

// Each file is compiled once for each kind of core. The host's code runs from either.
#if defined(__DAV_CUBE__)
inline constexpr bool kOnCube = true;
#else
inline constexpr bool kOnCube = false;
#endif
inline constexpr bool kOnVector = !kOnCube;

inline const Core& core() { return cubesim_engine->core; }

// This core's own T, made at its first use in each block. Cores take turns on one thread, so a global would
// be shared by all of them.
template <class T>
T& core_state() {
  return *static_cast<T*>(cubesim_engine->state([]() -> void* { return new T(); },
                                                [](void* state) { delete static_cast<T*>(state); }));
}

constexpr Operand local(Space space, int64_t address, Type type, int64_t rows, int64_t cols) {
  return {space, type, Layout::kNative, address, rows, cols};
}
inline Operand global(const volatile void* pointer, Type type, int64_t rows, int64_t cols) {
  return {Space::kGm, type, Layout::kNd, reinterpret_cast<int64_t>(pointer), rows, cols};
}

constexpr Field when(bool present, const Field& field) { return present ? field : Field(); }

// Issues any instruction of docs/isa.md or docs/vector.md:
//
//   issue("store", {{"out", global(p, Type::kF16, 4, 64).in(Layout::kNd, 512)}, {"a", tile},
//                   {"atomic", "add"}});
//
// One for the other kind of core does nothing: it uses a pipe that this core lacks, or its source (else its
// destination) is in the other core's buffers. A form that the table or the chip lacks is refused.
inline void issue(const char* instruction, const Field* fields, size_t count) {
  cubesim_engine->issue(instruction, fields, count);
}
inline void issue(const char* instruction, std::initializer_list<Field> fields) {
  cubesim_engine->issue(instruction, fields.begin(), fields.size());
}

// The scalar unit's access to one T, at the address of an operand in GM or UB. It moves the bits as they are.
template <class T>
constexpr Operand one_element(const Operand& place) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
  constexpr Type kBits = sizeof(T) == 1   ? Type::kU8
                         : sizeof(T) == 2 ? Type::kU16
                         : sizeof(T) == 4 ? Type::kU32
                                          : Type::kU64;
  return {place.space, kBits, Layout::kNd, place.address, 1, 1};
}
template <class T>
T read(const Operand& place) {
  const Operand element = one_element<T>(place);
  const Field source("a", element);
  const int64_t bits = cubesim_engine->issue("read", &source, 1);
  T value;
  __builtin_memcpy(&value, &bits, sizeof(T));
  return value;
}
template <class T>
void write(const Operand& place, T value) {
  int64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  issue("write", {{"out", one_element<T>(place)}, {"element", bits}});
}

// Gives a finding unless `holds`, which it returns. The kinds are those of docs/validation.md, such as
// "shape".
[[gnu::format(printf, 4, 5)]] inline bool check(bool holds, Severity severity, const char* kind,
                                                const char* format, ...) {
  if (holds) return true;
  va_list values;
  va_start(values, format);
  cubesim_engine->report(severity, kind, format, values);
  va_end(values);
  return false;
}

// Gives an error and ends this core's block, for what would hang or trap on the chip.
[[noreturn, gnu::format(printf, 2, 3)]] inline void stop(const char* kind, const char* format, ...) {
  va_list values;
  va_start(values, format);
  cubesim_engine->report(Severity::kError, kind, format, values);
  va_end(values);
  cubesim_engine->stop();
  __builtin_unreachable();
}

// Ends the run with status 2 and "FILE:LINE: cubesim does not have WHAT", where this formats WHAT.
[[noreturn, gnu::format(printf, 1, 2)]] inline void refuse(const char* format, ...) {
  va_list values;
  va_start(values, format);
  cubesim_engine->refuse(format, values);
  va_end(values);
  __builtin_unreachable();
}

// Device memory is host memory, so memcpy and memset reach it. A launch is over when it returns.
// Null if there is no room. The bytes start as zeros.
inline void* allocate(size_t bytes) { return cubesim_engine->allocate(bytes); }
// False unless `allocate` gave this pointer.
inline bool release(void* memory) { return cubesim_engine->release(memory); }
// The bytes from there to the end of its allocation, or -1 if it is not device memory.
inline int64_t room(const void* memory) { return cubesim_engine->room(memory); }

// "cube_cores", "vector_cores", or the bytes of "l2" or of a buffer: "l1", "l0a", "ub" and so on.
inline int64_t chip(const char* figure) { return cubesim_engine->chip(figure); }

}  // namespace cubesim::cxx
