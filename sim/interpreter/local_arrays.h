// The local arrays of one block on one core, which know the elements that have been set.
#pragma once

#include "isa/program/program.h"

namespace cubesim {

class LocalArrays {
 public:
  explicit LocalArrays(const std::vector<const LocalArray*>& declared)
      : declared_(declared), arrays_(declared.size()) {}

  void unset_all(size_t array) { ++arrays_[array].generation; }
  // These fail for an index outside the array, and `get` also for an element that is not set.
  bool set(size_t array, int64_t index, int64_t value);
  std::optional<int64_t> get(size_t array, int64_t index) const;
  // Why one failed.
  std::string complaint(size_t array, int64_t index) const;

 private:
  // An element is set if it is of its array's generation.
  struct Element {
    int64_t value = 0, generation = 0;
  };
  struct Elements {
    std::vector<Element> elements;  // up to the last that was ever set
    int64_t generation = 1;
  };

  bool has(size_t array, int64_t index) const { return index >= 0 && index < declared_[array]->size; }

  const std::vector<const LocalArray*>& declared_;
  std::vector<Elements> arrays_;
};

}  // namespace cubesim
