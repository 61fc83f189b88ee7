// Printing and assertions in device code.
#pragma once

#include <cstdio>

#include "ascend_c/basics.h"

namespace AscendC {
namespace detail {

template <class T>
auto printable(T value) {
  if constexpr (is_number<T> && std::is_class_v<T>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

inline void require(bool holds, const char* condition) {
  if (!holds) stop("scalar", "The assertion `%s` does not hold", condition);
}

}  // namespace detail

template <class... Values>
void printf(const char* format, Values... values) {
  std::printf(format, detail::printable(values)..., 0);  // the 0 is for a format with no values
}
template <class... Values>
void PRINTF(const char* format, Values... values) {
  AscendC::printf(format, values...);
}

// It prints nothing: a tensor's values are not there until its pipe has run.
template <class... Anything>
void DumpTensor(const Anything&... /*arguments*/) {}

}  // namespace AscendC

#define ascendc_assert(condition, ...) ::AscendC::detail::require(static_cast<bool>(condition), #condition)
#define ASCENDC_ASSERT(condition, ...) ascendc_assert(condition)
