#pragma once

#include <memory>
#include <span>

#include "base/units.h"

namespace cubesim {

// For a stretch of addresses that is set aside but hardly touched. Under a cap on the address space, such as
// `ulimit -v` sets, it is smaller in proportion.
Bytes affordable(Bytes wanted);

// Zeroed bytes that cost nothing until they are touched, between two stretches that trap every access.
class GuardedPages {
 public:
  GuardedPages() = default;
  // The bytes of a Storage may be `lent`. Its pages then move to the start of these, which is far quicker
  // than a copy, and move back when these go.
  GuardedPages(Bytes size, Bytes guard, std::span<uint8_t> lent = {});

  uint8_t* data() const { return data_.get(); }
  Bytes size() const { return size_; }

 private:
  struct Release {
    std::span<uint8_t> mapping, lent;
    void operator()(uint8_t* data) const;
  };
  std::unique_ptr<uint8_t, Release> data_{nullptr, Release{}};
  Bytes size_;
};

}  // namespace cubesim
