#pragma once

#include <memory>
#include <span>

#include "base/units.h"

namespace cubesim {

// Zeroed bytes that cost the host nothing until they are touched.
class Storage {
 public:
  Storage() = default;
  explicit Storage(Bytes size);

  uint8_t* data() { return bytes_.get(); }
  const uint8_t* data() const { return bytes_.get(); }
  Bytes size() const { return Bytes(bytes_ ? static_cast<int64_t>(bytes_.get_deleter().size) : 0); }
  std::span<uint8_t> span() { return {data(), static_cast<size_t>(size().count())}; }

 private:
  struct Release {
    size_t size;
    void operator()(uint8_t* bytes) const;
  };
  std::unique_ptr<uint8_t, Release> bytes_{nullptr, Release{0}};
};

}  // namespace cubesim
