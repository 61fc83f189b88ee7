// A C++ file as it was compiled for one kind of core, loaded into this process for good.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "isa/op/pipe.h"
#include "kernel_headers/cubesim/boundary.h"

namespace cubesim {

template <class Value>
using PerCoreKind = EnumArray<CoreKind, Value, 2>;
inline constexpr std::array kCoreKinds = {CoreKind::kCube, CoreKind::kVector};

class LoadedPass {
 public:
  // Runs the file's constructors, so this is for a fibre.
  explicit LoadedPass(std::string path);
  // Null if it could be loaded.
  const char* failure() const { return handle_ == nullptr ? failure_.c_str() : nullptr; }
  // Runs the file's destructors.
  void finish() const;

  const std::string& path() const { return path_; }
  void* symbol(const char* name) const;
  // The address as the file's line table has it, if it is in this file.
  std::optional<uintptr_t> offset_of(uintptr_t address) const;
  std::span<uint8_t> constants() const { return constants_; }
  // The static variables inside functions.
  std::span<uint8_t> statics() const { return statics_; }

  // Null if this pass lacks it.
  const cxx::Callable* function(const std::string& name) const;
  // The same launch as one of either pass.
  const cxx::Callable* counterpart(const cxx::Callable& launch) const;

 private:
  std::string path_, failure_;
  void* handle_;
  uintptr_t base_ = 0, end_ = 0;
  std::span<uint8_t> constants_, statics_;
  std::vector<const cxx::Callable*> callables_;
};

}  // namespace cubesim
