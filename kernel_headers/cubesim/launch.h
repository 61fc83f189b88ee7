// What cubesim rewrites a launch into, and how it learns of the functions that it can call.
#pragma once

#include <typeinfo>
#include <utility>

#include "cubesim/numbers.h"

extern "C" {
[[gnu::weak]] cubesim::cxx::Engine* cubesim_engine;
[[gnu::weak]] const cubesim::cxx::Callable* cubesim_callables;
// Names this file to the C++ runtime, which keeps its destructors.
[[gnu::visibility("hidden")]] extern void* __dso_handle;
[[gnu::weak]] void* cubesim_handle = &__dso_handle;
// The linker sends the file's calls of exit here. The real one would destroy cubesim's own objects.
[[gnu::weak]] void __wrap_exit(int status) { cubesim_engine->exit(status); }
}

namespace cubesim::cxx {

// Declared here, so that no file sees the C library's names unless it includes them.
extern "C" char* environment_value(const char* name) __asm__("getenv");

// Runs before the file's own constructors, which may already need cubesim.
[[gnu::constructor(101)]] static void find_engine() {
  uintptr_t address = 0;
  for (const char* digit = environment_value("CUBESIM_ENGINE"); digit != nullptr && *digit != 0; ++digit)
    address = address * 10 + (*digit - '0');
  cubesim_engine = reinterpret_cast<Engine*>(address);
}

// __mix__(cubes, vectors)
constexpr KernelKind mix_of(int cubes, int vectors) {
  if (cubes == 0) return KernelKind::kVector;
  return vectors == 0 ? KernelKind::kCube : vectors == 1 ? KernelKind::kMixOneVector : KernelKind::kMix;
}

template <class T>
constexpr Parameter parameter_of() {
  if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_cv_t<std::remove_pointer_t<T>>;
    // Pointers to bytes stand for any type, as GM_ADDR does.
    if constexpr (is_number<Element> && !std::is_same_v<Element, uint8_t> && !std::is_same_v<Element, char>) {
      return {Parameter::kPointer, type_of<Element>, sizeof(T)};
    } else {
      return {Parameter::kUntypedPointer, Type::kU8, sizeof(T)};
    }
  } else if constexpr (std::is_enum_v<T>) {
    return parameter_of<std::underlying_type_t<T>>();
  } else if constexpr (is_number<T>) {
    return {Parameter::kNumber, type_of<T>, sizeof(T)};
  } else {
    return {Parameter::kOther, Type::kU8, sizeof(T)};
  }
}

template <class... Arguments>
struct Signature {
  static constexpr Parameter kParameters[] = {parameter_of<std::decay_t<Arguments>>()..., {}};

  template <class Function, size_t... kIndex>
  static void call(const Function& function, void* const* values, std::index_sequence<kIndex...> /*order*/) {
    function(static_cast<Arguments>(*static_cast<std::decay_t<Arguments>*>(values[kIndex]))...);
  }

  static const Callable* listed(uint64_t site, const char* key, void (*entry)(void* const*)) {
    return cubesim_callables =
               new Callable{site, key, entry, kParameters, sizeof...(Arguments), cubesim_callables};
  }
};

// Each launch in the text is listed as the file loads, in the pass that never runs the host's code too.
template <uint64_t kSite, class Lambda, class... Arguments>
struct Launched {
  using Types = Signature<Arguments&...>;

  static void call(void* const* values) {
    const char empty = 0;  // it captures nothing, but C++17 cannot construct it
    Types::call(reinterpret_cast<const Lambda&>(empty), values, std::index_sequence_for<Arguments...>());
  }
  static inline const Callable* const kCallable = Types::listed(kSite, typeid(Launched).name(), call);
};

template <uint64_t kSite, class Lambda>
struct Launcher {
  const char* name;
  int64_t blocks;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    void* const values[] = {&arguments..., nullptr};
    cubesim_engine->launch(Launched<kSite, Lambda, Arguments...>::kCallable, name, blocks, values);
  }
};

// f<<<blocks, x, stream>>>(a) becomes launcher<SITE>([](auto&... all) { f(all...); }, "f", blocks, x,
// stream)(a).
template <uint64_t kSite, class Lambda, class... Ignored>
Launcher<kSite, Lambda> launcher(Lambda /*kernel*/, const char* name, int64_t blocks,
                                 const Ignored&... /*rest*/) {
  return {name, blocks};
}

// cubesim ends each file with a call of this for every function that --kernel may name.
template <auto kFunction, class Result, class... Arguments>
const Callable* expose(const char* name, Result (* /*function*/)(Arguments...)) {
  return Signature<Arguments...>::listed(0, name, [](void* const* values) {
    Signature<Arguments...>::call(kFunction, values, std::index_sequence_for<Arguments...>());
  });
}

}  // namespace cubesim::cxx
