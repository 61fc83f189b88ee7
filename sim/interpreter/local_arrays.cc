#include "sim/interpreter/local_arrays.h"

namespace cubesim {

bool LocalArrays::set(size_t array, int64_t index, int64_t value) {
  if (!has(array, index)) return false;
  Elements& all = arrays_[array];
  if (index >= std::ssize(all.elements)) all.elements.resize(index + 1);
  all.elements[index] = {value, all.generation};
  return true;
}

std::optional<int64_t> LocalArrays::get(size_t array, int64_t index) const {
  const Elements& all = arrays_[array];
  if (index < 0 || index >= std::ssize(all.elements) || all.elements[index].generation != all.generation)
    return std::nullopt;
  return all.elements[index].value;
}

std::string LocalArrays::complaint(size_t array, int64_t index) const {
  const LocalArray& declared = *declared_[array];
  if (has(array, index))
    return fmt::format("this reads element {} of the array '{}', which nothing has set", index,
                       declared.name);
  return fmt::format("the index {} is outside the array '{}', which has {} elements", index, declared.name,
                     declared.size);
}

}  // namespace cubesim
