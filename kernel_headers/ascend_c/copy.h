// DataCopy and DataCopyPad, and the atomic mode of stores.
#pragma once

#include "ascend_c/copy_params.h"
#include "ascend_c/tensors.h"

namespace AscendC {
namespace detail {

// Equally spaced runs, in bytes.
struct Runs {
  int64_t count, length, source_pitch, destination_pitch;
};

// Keeps the tensors' type where the runs hold whole elements, since an atomic store needs it.
inline Type type_for(Type type, const Runs& runs) {
  const int64_t size = bits_of(type) / 8;
  return size > 0 && (runs.length | runs.source_pitch | runs.destination_pitch) % size == 0 ? type
                                                                                            : Type::kU8;
}

inline const char* copy_instruction(Space from, Space to) {
  if (from == Space::kGm && (to == Space::kUb || to == Space::kL1)) return "load";
  if (to == Space::kGm && (from == Space::kUb || from == Space::kL1)) return "store";
  if (from == Space::kUb && to == Space::kUb) return "vcopy";
  if (from == Space::kL1 && (to == Space::kBt || to == Space::kFb)) return "move";
  refuse("DataCopy between these positions; it has GM to and from UB and L1, UB to UB, and L1 to BT and FB");
}

inline void copy_runs(const Start& to, const Start& from, const Runs& runs) {
  const char* atomic = to.space == Space::kGm ? modes().atomic : nullptr;
  const Type wanted = atomic != nullptr ? modes().atomic_type : from.type;
  const Type type = type_for(wanted, runs);
  if (atomic != nullptr && type != wanted)
    stop("alignment", "An atomic store has a length or a stride that is not a whole number of elements");
  const int64_t cols = elements_in(runs.length, type);
  issue(copy_instruction(from.space, to.space),
        {{"out", to.as(type).tile(runs.count, cols, Layout::kNd, elements_in(runs.destination_pitch, type))},
         {"a", from.as(type).tile(runs.count, cols, Layout::kNd, elements_in(runs.source_pitch, type))},
         {"atomic", atomic},
         l2_hint(to, from)});
}

// The bytes that `blockLen` counts in.
inline int64_t copy_unit(Space to) { return to == Space::kFb ? 128 : to == Space::kBt ? 64 : kBlock; }

// The source's gap is in blocks, and the destination's in its own units.
inline void copy_units(const Start& to, const Start& from, int64_t count, int64_t units, int64_t source_gap,
                       int64_t destination_gap) {
  const int64_t unit = copy_unit(to.space);
  const int64_t length = units * unit;
  if (to.type == from.type || to.space == Space::kFb)
    return copy_runs(to, from,
                     {count, length, length + source_gap * kBlock, length + destination_gap * unit});
  if (to.space != Space::kBt) refuse("DataCopy between tensors of two types, except into BT");
  const int64_t cols = elements_in(length, from.type);
  issue("move",
        {{"out", to.tile(count, cols, Layout::kNd, cols + elements_in(destination_gap * unit, to.type))},
         {"a", from.tile(count, cols, Layout::kNd, cols + elements_in(source_gap * kBlock, from.type))}});
}

inline void copy_blocks(const Start& to, const Start& from, const DataCopyParams& params) {
  copy_units(to, from, params.blockCount, params.blockLen, params.srcStride, params.dstStride);
}

// The count is rounded down.
template <class T>
void copy_elements(const Start& to, const Start& from, uint32_t count) {
  copy_units(to, from, 1, count * kBitsOf<T> / 8 / copy_unit(to.space), 0, 0);
}

inline void load_fractals(const Start& to, const Start& from, const Nd2NzParams& params) {
  if (to.space != Space::kL1) refuse("DataCopy with Nd2NzParams to anywhere but L1");
  const int64_t line = elements_in(kBlock, to.type);
  const int64_t cols = params.dValue;
  const int64_t pitch = nonzero_pitch(params.dstNzC0Stride, round_up(cols, line) / line, "dstNzC0Stride");
  // A tile's lines follow each other, so any other spacing goes row by row.
  const int64_t rows = params.dstNzNStride == 1 && params.srcDValue != 0 ? params.nValue : 1;
  for (int64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    for (int64_t row = 0; row < params.nValue; row += rows) {
      const Start target = to.plus(matrix * params.dstNzMatrixStride + row * params.dstNzNStride * line);
      const Start source = from.plus(matrix * params.srcNdMatrixStride + row * params.srcDValue);
      issue("load", {{"out", target.tile(rows, cols, Layout::kNz, pitch)},
                     {"a", source.tile(rows, cols, Layout::kNd, params.srcDValue)},
                     l2_hint(to, from)});
    }
  }
}

struct Padding {
  int64_t left, right;  // in bytes
  bool has_value;
  uint64_t bits;
};

struct PadValue {
  bool is_set = false;
  uint64_t bits = 0;
};

template <class T>
uint64_t bits_in(const T& value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

constexpr Type unsigned_like(Type type) {
  const int bits = bits_of(type);
  return bits == 64 ? Type::kU64 : bits == 32 ? Type::kU32 : bits == 16 ? Type::kU16 : Type::kU8;
}

inline void load_padded(const Start& to, const Start& from, const DataCopyExtParams& params,
                        Padding padding) {
  if (to.space != Space::kUb) refuse("DataCopyPad to anywhere but UB");
  const int64_t length = params.blockLen;
  const int64_t padded = round_up(padding.left + length + padding.right, kBlock);
  const Runs runs{params.blockCount, length, length + params.srcStride, padded + params.dstStride * kBlock};
  if (padded == length || length == 0) return copy_runs(to, from, runs);
  check(padding.left <= kBlock && padding.right <= kBlock, Severity::kError, "limit",
        "DataCopyPad pads by at most 32 bytes on each side. Give fewer elements of padding");
  const Type type = type_for(unsigned_like(from.type), runs);
  const int64_t left = elements_in(padding.left, type), cols = elements_in(length, type);
  const Operand box = to.as(type).tile(runs.count, elements_in(padded, type), Layout::kNd,
                                       elements_in(runs.destination_pitch, type));
  const Operand source =
      from.as(type).tile(runs.count, cols, Layout::kNd, elements_in(runs.source_pitch, type));
  const Field hint = l2_hint(to, from);
  if (padding.left == 0 && padding.right == 0)
    return issue("load_pad", {{"out", box}, {"a", source}, {"first", 1}, hint});
  const PadValue value = padding.has_value ? PadValue{true, padding.bits} : core_state<PadValue>();
  if (value.is_set)
    return issue("load_pad", {{"out", box}, {"a", source}, {"left", left}, {"n", value.bits}, hint});
  issue("load", {{"out", box.at(0, left)}, {"a", source}, {"cols", cols}, {"scratch", box}, hint});
}

inline void store_bytes(const Start& to, const Start& from, const DataCopyExtParams& params) {
  if (from.space != Space::kUb) refuse("DataCopyPad from anywhere but UB or GM");
  const int64_t length = params.blockLen;
  copy_runs(to, from,
            {params.blockCount, length, round_up(length, kBlock) + params.srcStride * kBlock,
             length + params.dstStride});
}

inline DataCopyExtParams widened(const DataCopyParams& params) {
  return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, 0};
}

template <class T>
void set_atomic(const char* operation) {
  modes().atomic = operation;
  modes().atomic_type = type_of<T>;
}

}  // namespace detail

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params) {
  detail::copy_blocks(dst.start(), src.start(), params);
}
template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  detail::copy_blocks(dst.start(), src.start(), params);
}
template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params) {
  detail::copy_blocks(dst.start(), src.start(), params);
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count) {
  detail::copy_elements<T>(dst.start(), src.start(), count);
}
template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  detail::copy_elements<T>(dst.start(), src.start(), count);
}
template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {
  detail::copy_elements<U>(dst.start(), src.start(), count);
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
  detail::load_fractals(dst.start().whole_bytes(), src.start().whole_bytes(), params);
}

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad) {
  constexpr int64_t kSize = sizeof(T);
  detail::load_padded(
      dst.start(), src.start(), params,
      {pad.leftPadding * kSize, pad.rightPadding * kSize, pad.isPad, detail::bits_in(pad.paddingValue)});
}
template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad) {
  constexpr int64_t kSize = sizeof(T);
  detail::load_padded(dst.start(), src.start(), detail::widened(params),
                      {pad.leftPadding * kSize, pad.rightPadding * kSize, pad.isPad, pad.paddingValue});
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
  detail::store_bytes(dst.start(), src.start(), params);
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  detail::store_bytes(dst.start(), src.start(), detail::widened(params));
}

template <class T>
void SetPadValue(T value) {
  detail::core_state<detail::PadValue>() = {true, detail::bits_in(value)};
}

template <class T>
void SetAtomicAdd() {
  detail::set_atomic<T>("add");
}
template <class T>
void SetAtomicMax() {
  detail::set_atomic<T>("max");
}
inline void SetAtomicNone() { set_atomic_none(); }
inline void DisableDmaAtomic() { set_atomic_none(); }

}  // namespace AscendC
