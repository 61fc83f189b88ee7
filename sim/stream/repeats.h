// The Ops that a source has given so far. An instruction outside GM mostly goes round a few buffers, so its
// Op is worked out once for each.
#pragma once

#include <boost/container/small_vector.hpp>
#include <deque>

#include "base/hash.h"
#include "isa/op/op.h"

namespace cubesim {

// It must outlive the Ops that it fills in, and their copies.
class Repeats {
 public:
  // Sets `op`, and numbers it if there is room. work_out(Op&) must depend on nothing but `pattern` and
  // input(0) to input(count - 1). A pattern always has as many inputs.
  template <class Input, class WorkOut>
  void fill_in(const void* pattern, size_t count, Input&& input, Op& op, WorkOut&& work_out) {
    Repeat*& place = place_of(pattern, count, input);
    if (place == nullptr) [[unlikely]] {
      work_out(op);
      if (repeats_.size() == kMostRepeats) return;
      op.repeat = repeats_.size();
      place = &repeats_.emplace_back(Repeat{op, pattern});
      for (size_t i = 0; i < count; ++i) place->inputs.push_back(input(i));
    }
    op.borrow(place->op);
  }

 private:
  struct Repeat {
    Op op;
    const void* pattern;
    boost::container::small_vector<int64_t, 4> inputs;
  };

  // The place that has this Op, or would get it.
  template <class Input>
  Repeat*& place_of(const void* pattern, size_t count, Input& input) {
    uint64_t hash = mixed_in(0, reinterpret_cast<uint64_t>(pattern));
    for (size_t i = 0; i < count; ++i) hash = mixed_in(hash, input(i));
    const auto is_same = [&](const Repeat& repeat) {
      if (repeat.pattern != pattern) return false;
      for (size_t i = 0; i < count; ++i) {
        if (repeat.inputs[i] != input(i)) return false;
      }
      return true;
    };
    for (uint64_t position = hash >> 48;; ++position) {
      Repeat*& place = places_[position % places_.size()];
      if (place == nullptr || is_same(*place)) return place;
    }
  }

  std::deque<Repeat> repeats_;
  std::array<Repeat*, 2 * kMostRepeats> places_{};  // by hash, or in the next free place
};

}  // namespace cubesim
