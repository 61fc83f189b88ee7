// The pipes of a core. Each runs its instructions in order, and all run at once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/enum_array.h"

namespace cubesim {

// Only a barrier names kAll.
enum class Pipe : uint8_t { kScalar, kMte2, kMte1, kCube, kFixpipe, kMte3, kVector, kAll };
inline constexpr size_t kPipes = static_cast<size_t>(Pipe::kAll);
inline const std::vector<std::string> kPipeNames = {"scalar",  "mte2", "mte1",   "cube",
                                                    "fixpipe", "mte3", "vector", "all"};
inline const std::string& name_of(Pipe pipe) { return kPipeNames[static_cast<size_t>(pipe)]; }

template <class Value>
using PerPipe = EnumArray<Pipe, Value, kPipes>;
inline constexpr std::array kEveryPipe = {Pipe::kScalar,  Pipe::kMte2, Pipe::kMte1,  Pipe::kCube,
                                          Pipe::kFixpipe, Pipe::kMte3, Pipe::kVector};

enum class CoreKind : uint8_t { kCube, kVector };
inline std::string name_of(CoreKind kind) { return kind == CoreKind::kCube ? "cube" : "vector"; }

constexpr bool has_pipe(CoreKind kind, Pipe pipe) {
  const bool cube_only = pipe == Pipe::kMte1 || pipe == Pipe::kCube || pipe == Pipe::kFixpipe;
  return kind == CoreKind::kCube ? pipe != Pipe::kVector : !cube_only;
}

}  // namespace cubesim
