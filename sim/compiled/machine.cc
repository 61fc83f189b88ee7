#include "sim/compiled/machine.h"

#include "base/error.h"
#include "sim/compiled/guest.h"

namespace cubesim {

const LoadedPass& Machine::load(const std::string& object, const std::string& file) {
  const auto known = std::ranges::find(passes, object, &LoadedPass::path);
  if (known != passes.end()) return *known;
  setenv("CUBESIM_ENGINE", std::to_string(reinterpret_cast<uintptr_t>(&Guest::engine())).c_str(), 1);
  Guest loader(*this, [&] { passes.emplace_back(object); });
  loader.resume();
  if (loader.fibre().trap()) fail("{}: a global variable's constructor {}", file, loader.trap_text());
  if (const char* failure = passes.back().failure())
    fail("{}: cannot load its compiled code: {}", file, failure);
  sites.add_pass(passes.back(), file);
  return passes.back();
}

void Machine::add_constants() {
  for (const LoadedPass& pass : passes) memory.add_constants(pass.constants());
}

void Arguments::add(const void* bytes, size_t size) {
  const auto* first = static_cast<const uint8_t*>(bytes);
  values_.push_back(held_.emplace_back(std::make_unique<std::vector<uint8_t>>(first, first + size))->data());
}

}  // namespace cubesim
