#pragma once

#include <memory>

#include "base/units.h"

namespace cubesim {

// Zeroed bytes that cost nothing until they are touched, between two stretches that trap every access.
class GuardedPages {
 public:
  GuardedPages() = default;
  GuardedPages(Bytes size, Bytes guard);

  uint8_t* data() const { return pages_.get() + guard_.count(); }
  Bytes size() const { return size_; }

 private:
  struct Release {
    size_t size;
    void operator()(uint8_t* pages) const;
  };
  std::unique_ptr<uint8_t, Release> pages_{nullptr, Release{0}};
  Bytes size_, guard_;
};

}  // namespace cubesim
