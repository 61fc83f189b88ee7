#include "sim/compiled/loaded_pass.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace cubesim {
namespace {

// A mangled name numbers lambdas in the order met, which #if can change from pass to pass: 3$_7, or E2_.
std::string without_lambda_numbers(std::string_view name) {
  const auto is_digit = [](char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; };
  std::string kept;
  for (size_t at = 0; at < name.size();) {
    const bool unnamed = name.substr(at).starts_with("$_");
    const bool numbered = name.substr(at).starts_with("T_E");
    const size_t length = unnamed ? 2 : numbered ? 3 : 1;
    while (unnamed && !kept.empty() && is_digit(kept.back())) kept.pop_back();
    kept += name.substr(at, length);
    for (at += length; length > 1 && at < name.size() && is_digit(name[at]);) ++at;
  }
  return kept;
}

}  // namespace

// A function that only the other pass defines is never called in this one, so binding must be lazy.
LoadedPass::LoadedPass(std::string path)
    : path_(std::move(path)), handle_(dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    failure_ = dlerror();
    return;
  }
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &map);
  base_ = map->l_addr;
  auto* image = reinterpret_cast<uint8_t*>(base_);  // NOLINT(performance-no-int-to-ptr)
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(image);
  for (const auto& segment :
       std::span(reinterpret_cast<const ElfW(Phdr)*>(image + header.e_phoff), header.e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    end_ = base_ + segment.p_vaddr + segment.p_memsz;
    if ((segment.p_flags & PF_W) == 0) constants_ = {image + segment.p_vaddr, segment.p_memsz};
  }
  statics_ = {static_cast<uint8_t*>(symbol("cubesim_statics_begin")),
              static_cast<uint8_t*>(symbol("cubesim_statics_end"))};
  for (const auto* one = *static_cast<const cxx::Callable**>(symbol("cubesim_callables")); one != nullptr;
       one = one->next)
    callables_.push_back(one);
}

void LoadedPass::finish() const { abi::__cxa_finalize(*static_cast<void**>(symbol("cubesim_handle"))); }

void* LoadedPass::symbol(const char* name) const { return dlsym(handle_, name); }

std::optional<uintptr_t> LoadedPass::offset_of(uintptr_t address) const {
  return address >= base_ && address < end_ ? std::optional(address - base_) : std::nullopt;
}

const cxx::Callable* LoadedPass::function(const std::string& name) const {
  const auto found = std::ranges::find_if(
      callables_, [&](const cxx::Callable* one) { return one->site == 0 && one->key == name; });
  return found == callables_.end() ? nullptr : *found;
}

const cxx::Callable* LoadedPass::counterpart(const cxx::Callable& launch) const {
  if (std::ranges::count(callables_, &launch) > 0) return &launch;
  const std::string key = without_lambda_numbers(launch.key);
  std::vector<const cxx::Callable*> at_site;
  for (const cxx::Callable* one : callables_) {
    if (one->site != launch.site) continue;
    if (without_lambda_numbers(one->key) == key) return one;
    at_site.push_back(one);
  }
  if (at_site.size() > 1)
    fail("this launch has other template arguments for each kind of core; choose by core inside the kernel");
  return at_site.empty() ? nullptr : at_site[0];
}

}  // namespace cubesim
