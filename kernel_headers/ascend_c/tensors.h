// Tensors: where elements start, in GM or in a core's buffers.
#pragma once

#include "ascend_c/basics.h"

namespace AscendC {

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode { READ = 1, WRITE, RW };

namespace detail {

struct QueueBuffer;

// In the order of Hardware.
inline constexpr TPosition kDefaultPositions[] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                                  TPosition::A2, TPosition::B2,       TPosition::CO1,
                                                  TPosition::C2, TPosition::C2PIPE2GM};

struct L2Hint {
  bool reads_bypass = false, writes_bypass = false;
};

// The first element of a tensor, from which a call makes the tiles of its instructions.
struct Start {
  Space space;
  Type type;
  int64_t address;
  L2Hint hint = {};

  Start plus_bytes(int64_t bytes) const { return {space, type, address + bytes, hint}; }
  Start plus(int64_t elements) const { return plus_bytes(bytes_of(elements, type)); }
  Start as(Type other) const { return {space, other, address, hint}; }
  // Copies describe 4-bit data as bytes.
  Start whole_bytes() const { return bits_of(type) == 4 ? as(Type::kU8) : *this; }
  Operand tile(int64_t rows, int64_t cols, Layout layout = Layout::kNd, int64_t pitch = 0) const {
    return {space, type, layout, address, rows, cols, 0, 0, pitch};
  }
};

inline Field l2_hint(const Start& to, const Start& from) {
  return when(to.hint.writes_bypass || from.hint.reads_bypass, {"bypass_l2", 1});
}

// A tile reads a pitch of 0 as "packed", whereas the chip would lay all `count` pieces on one place.
inline int64_t nonzero_pitch(int64_t pitch, int64_t count, const char* field) {
  if (pitch == 0 && count > 1)
    refuse("%s = 0, where it would put several rows or strips in one place", field);
  return pitch;
}

// What `tensor(i)` gives. The access is an instruction, so it cannot be a T&. Only a temporary can be read:
// one kept in an `auto` variable would read late, where the chip reads at once.
template <class T>
class Element {
 public:
  explicit Element(const Start& start) : place_(start.tile(1, 1)) {}
  Element(const Element&) = delete;

  operator T() && { return read<T>(place_); }
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number> && std::is_class_v<T>, int> = 0>
  operator Number() && {
    return static_cast<Number>(read<T>(place_));
  }
  T operator=(T value) && {
    write<T>(place_, value);
    return value;
  }
  T operator=(Element&& other) && { return static_cast<Element&&>(*this) = read<T>(other.place_); }
  void operator+=(T other) && { write<T>(place_, read<T>(place_) + other); }
  void operator-=(T other) && { write<T>(place_, read<T>(place_) - other); }
  void operator*=(T other) && { write<T>(place_, read<T>(place_) * other); }
  void operator/=(T other) && { write<T>(place_, read<T>(place_) / other); }

 private:
  Operand place_;
};

}  // namespace detail

template <class T>
class GlobalTensor {
  using Value = std::remove_cv_t<T>;

 public:
  using PrimType = T;

  void SetGlobalBuffer(T* data, uint64_t elements = 0) {
    data_ = data;
    elements_ = elements;
  }
  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.SetGlobalBuffer(GetPhyAddr(offset), elements_ > offset ? elements_ - offset : 0);
    return rest;
  }
  uint64_t GetSize() const { return elements_; }
  const T* GetPhyAddr() const { return data_; }
  T* GetPhyAddr(uint64_t offset) const {
    return data_ +
           (detail::kBitsOf<T> == 4 ? static_cast<int64_t>(offset) / 2 : static_cast<int64_t>(offset));
  }

  Value GetValue(uint64_t offset) const { return detail::read<Value>((*this)[offset].start().tile(1, 1)); }
  void SetValue(uint64_t offset, Value value) const {
    detail::write((*this)[offset].start().tile(1, 1), value);
  }
  detail::Element<Value> operator()(uint64_t offset) const {
    return detail::Element<Value>((*this)[offset].start());
  }

  template <CacheRwMode kAccess = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode mode) {
    if (kAccess != CacheRwMode::WRITE) hint_.reads_bypass = mode == CacheMode::CACHE_MODE_DISABLE;
    if (kAccess != CacheRwMode::READ) hint_.writes_bypass = mode == CacheMode::CACHE_MODE_DISABLE;
  }

  detail::Start start() const {
    return {detail::Space::kGm, detail::kTypeOf<T>, reinterpret_cast<int64_t>(data_), hint_};
  }

 private:
  T* data_ = nullptr;
  uint64_t elements_ = 0;
  detail::L2Hint hint_;
};

struct TBuffAddr {
  TPosition position = TPosition::MAX;
  uint32_t address = 0, bytes = 0;
  detail::QueueBuffer* buffer = nullptr;  // if it came from a queue
};

template <class T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() = default;
  LocalTensor(TPosition position, uint32_t address, uint32_t elements)
      : address_{position, address, bytes_of(elements)} {}
  explicit LocalTensor(const TBuffAddr& address) : address_(address) {}

  LocalTensor operator[](uint32_t offset) const {
    const uint32_t skipped = bytes_of(offset);
    return LocalTensor(TBuffAddr{address_.position, address_.address + skipped,
                                 address_.bytes > skipped ? address_.bytes - skipped : 0, address_.buffer});
  }
  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(address_);
  }

  uint32_t GetSize() const { return int64_t{address_.bytes} * 8 / detail::kBitsOf<T>; }
  void SetSize(uint32_t elements) { address_.bytes = bytes_of(elements); }
  void SetAddr(const TBuffAddr& address) { address_ = address; }
  int32_t GetPosition() const { return static_cast<int32_t>(address_.position); }
  uint64_t GetPhyAddr(uint32_t offset = 0) const { return address_.address + bytes_of(offset); }

  // The cube core has no UB, so there these do nothing.
  T GetValue(uint32_t offset) const { return detail::read<T>((*this)[offset].start().tile(1, 1)); }
  template <class Value>
  void SetValue(uint32_t offset, Value value) const {
    detail::write((*this)[offset].start().tile(1, 1), static_cast<T>(value));
  }
  detail::Element<T> operator()(uint32_t offset) const { return detail::Element<T>((*this)[offset].start()); }

  detail::Start start() const {
    const detail::Space space = detail::space_of(address_.position);
    if (space == detail::Space::kNone || space == detail::Space::kGm)
      detail::stop("bounds", "A LocalTensor here is in no buffer. Get it from a queue or a TBuf first");
    return {space, detail::kTypeOf<T>, address_.address};
  }

  TBuffAddr address_;

 private:
  static uint32_t bytes_of(uint32_t elements) { return elements * detail::kBitsOf<T> / 8; }
};

// It does not align.
template <Hardware kBuffer = Hardware::UB>
class LocalMemAllocator {
 public:
  uint32_t GetCurAddr() const { return next_; }

  template <TPosition kPosition, class T>
  LocalTensor<T> Alloc(uint32_t elements) {
    static_assert(detail::space_of(kPosition) == detail::space_of(kDefault),
                  "this position is not in the allocator's buffer");
    const LocalTensor<T> tensor(kPosition, next_, elements);
    next_ += tensor.address_.bytes;
    return tensor;
  }
  template <TPosition kPosition, class T, uint32_t kElements>
  LocalTensor<T> Alloc() {
    return Alloc<kPosition, T>(kElements);
  }
  template <class T>
  LocalTensor<T> Alloc(uint32_t elements) {
    return Alloc<kDefault, T>(elements);
  }
  template <class T, uint32_t kElements>
  LocalTensor<T> Alloc() {
    return Alloc<kDefault, T>(kElements);
  }

 private:
  static constexpr TPosition kDefault = detail::kDefaultPositions[static_cast<int>(kBuffer)];

  uint32_t next_ = 0;
};

}  // namespace AscendC
