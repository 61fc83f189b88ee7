#pragma once

#include "base/storage.h"
#include "isa/numbers/convert.h"

namespace cubesim {

// A plain row-major array on the host. Starts as zeros.
class Tensor {
 public:
  Tensor() = default;
  Tensor(DType type, Shape shape)
      : type_(type),
        shape_(std::move(shape)),
        count_(element_count(shape_)),
        storage_(Bytes(count_ * host_bytes(type))) {}

  DType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t count() const { return count_; }
  Bytes size() const { return storage_.size(); }
  std::span<uint8_t> bytes() { return storage_.span(); }
  uint8_t* data(int64_t index = 0) { return storage_.data() + index * host_bytes(type_); }
  const uint8_t* data(int64_t index = 0) const { return storage_.data() + index * host_bytes(type_); }

  // In a complex tensor these count real and imaginary parts.
  int64_t real_count() const { return is_complex(type_) ? 2 * count_ : count_; }
  uint64_t code(int64_t index) const { return load_code(real_part(type_), data(), index); }
  double value(int64_t index) const { return decode(real_part(type_), code(index)); }
  void set_code(int64_t index, uint64_t code) { store_code(real_part(type_), data(), index, code); }
  void set(int64_t index, double value) { set_code(index, encode(real_part(type_), value)); }

  // Reads the same bytes as another type and shape, of the same size.
  void reinterpret(DType type, Shape shape) {
    type_ = type;
    shape_ = std::move(shape);
    count_ = element_count(shape_);
  }

 private:
  DType type_ = DType::kF32;
  Shape shape_{0};
  int64_t count_ = 0;
  Storage storage_;
};

}  // namespace cubesim
