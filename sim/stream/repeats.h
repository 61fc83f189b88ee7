// The Ops that a source has given so far. An instruction outside GM mostly goes round a few buffers, so its
// Op is worked out once for each.
#pragma once

#include <boost/container/small_vector.hpp>

#include "base/hash.h"
#include "sim/stream/source.h"

namespace cubesim {

// It must outlive the Ops that it fills in, and their copies.
class Repeats {
 public:
  using Inputs = std::span<const int64_t>;

  // Sets the Op of `op`, and its number if there is room for one. work_out(Op&) must depend on nothing but
  // `pattern` and `inputs`, of which a pattern always has as many.
  template <class WorkOut>
  void fill_in(const void* pattern, Inputs inputs, Issued& op, WorkOut&& work_out) {
    uint16_t& place = place_of(pattern, inputs);
    if (place == 0) [[unlikely]] {
      op.repeat.reset();
      work_out(op);
      if (repeats_.size() == kMostRepeats) return;
      repeats_.push_back(std::make_unique<Repeat>(Repeat{pattern, {inputs.begin(), inputs.end()}, op}));
      place = static_cast<uint16_t>(repeats_.size());
    }
    op.repeat = place - 1;
    op.borrow(repeats_[place - 1]->op);
  }

 private:
  struct Repeat {
    const void* pattern;
    boost::container::small_vector<int64_t, 4> inputs;
    Op op;
  };

  // The place that has this Op, or would get it.
  uint16_t& place_of(const void* pattern, Inputs inputs) {
    uint64_t hash = mixed_in(0, reinterpret_cast<uint64_t>(pattern));
    for (const int64_t input : inputs) hash = mixed_in(hash, input);
    const auto is_same = [&](const Repeat& repeat) {
      if (repeat.pattern != pattern) return false;
      int64_t difference = 0;
      for (size_t i = 0; i < inputs.size(); ++i) difference |= repeat.inputs[i] ^ inputs[i];
      return difference == 0;
    };
    for (uint64_t position = hash >> 48;; ++position) {
      uint16_t& place = places_[position % places_.size()];
      if (place == 0 || is_same(*repeats_[place - 1])) return place;
    }
  }

  std::vector<std::unique_ptr<Repeat>> repeats_;
  // By hash, or in the next free place: 1 + a position in `repeats_`.
  std::array<uint16_t, 2 * kMostRepeats> places_{};
};

}  // namespace cubesim
