#pragma once

#include <array>
#include <cstddef>

namespace cubesim {

// An array with an entry for each value of an enum.
template <class Key, class Value, size_t kSize>
struct EnumArray : std::array<Value, kSize> {
  using std::array<Value, kSize>::operator[];
  constexpr Value& operator[](Key key) { return (*this)[static_cast<size_t>(key)]; }
  constexpr const Value& operator[](Key key) const { return (*this)[static_cast<size_t>(key)]; }
};

}  // namespace cubesim
