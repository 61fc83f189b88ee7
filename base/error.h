#pragma once

#include <fmt/core.h>

#include <utility>

#include "cubesim/error.h"

namespace cubesim {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw InputError(fmt::format(text, std::forward<Args>(args)...));
}

// Runs `work`, and puts `place` in front of any complaint that it makes about its input.
template <class Work>
decltype(auto) located(std::string_view place, Work&& work) {
  try {
    return work();
  } catch (const Refusal& error) {
    throw Refusal(fmt::format("{}: {}", place, error.what()));
  } catch (const InputError& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace cubesim
