// What the vector unit's instructions share.
#pragma once

#include "pto/detail/events.h"
#include "pto/detail/tiles.h"

namespace pto::lowering {

template <class TileT>
Handle vec(const TileT& tile) {
  static_assert(TileT::Loc == TileType::Vec, "This instruction works on Vec tiles");
  return handle_of(tile);
}

template <class T>
Field scalar(T value) {
  return cxx::number(std::is_integral_v<T> ? "n" : "p", value);
}

// An instruction's scratch tile, which A2 overwrites and A5 leaves alone.
template <class TileT>
Operand scratch(const TileT& tile) {
  return kOnA5 ? Operand() : vec(tile).box;
}

inline Operand bytes_at(int64_t address, int64_t count) {
  return {Space::kUb, Type::kU8, cxx::Layout::kNd, address, 1, count};
}

inline Operand first_column(Operand box) {
  if (box.layout == cxx::Layout::kNd) box.pitch = box.cols;
  box.cols = 1;
  return box;
}

inline Operand first_row(Operand box) {
  if (box.layout != cxx::Layout::kNd && box.pitch == 0) box.pitch = box.rows;
  box.rows = 1;
  return box;
}

// The same bytes of a row-major tile, read as another type.
inline Operand retyped(Operand box, Type type) {
  box.cols = box.cols * bits_of(box.type) / bits_of(type);
  box.type = type;
  return box;
}

// Issues an instruction over the valid extent of `measure`.
inline RecordEvent over(const Handle& measure, const char* instruction, std::initializer_list<Field> fields) {
  constexpr int kMostFields = 16;
  Field all[kMostFields] = {{"rows", measure.rows}, {"cols", measure.cols}};
  size_t count = 2;
  for (const Field& field : fields) all[count++] = field;
  issue(instruction, all, count);
  return {};
}

// The chip's forms of these two take one type.
constexpr Field typed_field(const char* instruction) {
  return when(__builtin_strcmp(instruction, "vadd") == 0 || __builtin_strcmp(instruction, "vmul") == 0,
              {"typed", 1});
}

}  // namespace pto::lowering
