// What the definitions of the vector unit's instructions share: operands, windows, scalars and types.
#pragma once

#include "isa/op/op_def.h"
#include "isa/ops/vector_keys.h"

namespace cubesim {

// What the vector unit computes in. An empty list stands for any real type.
inline const std::vector<DType> kVectorFloats = {DType::kF32, DType::kF16, DType::kBf16};
inline const std::vector<DType> kVectorIntegers = {DType::kS32, DType::kS64, DType::kS16, DType::kS8,
                                                   DType::kU32, DType::kU16, DType::kU8};
inline const std::vector<DType> kVectorNumbers = [] {
  std::vector<DType> types = kVectorFloats;
  types.insert(types.end(), kVectorIntegers.begin(), kVectorIntegers.end());
  return types;
}();
inline const std::vector<DType> kIndexTypes = {DType::kS32, DType::kU32, DType::kS16, DType::kU16};

// The operands that hold elements, as against indices, masks and scratch.
inline constexpr std::array kDataSources = {&Role::kA, &Role::kB, &vector_role::kC, &vector_role::kD};

OperandDef ub_source(const Role& role, std::vector<DType> types = {});
OperandDef optional_ub_source(const Role& role, std::vector<DType> types = {});

// An instruction on the vector pipe with a destination in UB, these sources, scratch, `rows` and `cols`. All
// its data have one type, unless the caller replaces check_form.
OpDef vector_op(std::string name, Flow flow, std::vector<OperandDef> sources, std::vector<DType> types = {});
void add_settings(OpDef& def, std::initializer_list<const Attr*> attrs);

void require_one_data_type(const Op& op);
// A tile `b` or a scalar, and not both.
void require_one_second_operand(const Op& op);
void require_row_major(const Op& op, const Role& role);
std::vector<Need> needs_arithmetic(const Op& op, const CoreSpec& core);

// The operand's extents, or those that two settings give instead.
Extents clipped(const Op& op, const Role& role, const Attr& rows = Attr::kRows,
                const Attr& cols = Attr::kCols);
void set_window(Op& op, const Role& role, Extents extents);
// `origin` counts within the window.
Tile part_of(Tile tile, Trace::Element origin, Extents extents);
// Clips a source that may be absent, except along an extent of 1.
void clip_unless_repeated(Op& op, const Role& role);
// Clips the destination and the data sources in that way.
void clip_elementwise(Op& op);

inline bool fits_or_repeats(const Tile& source, const Tile& lanes) {
  return (source.rows == lanes.rows || source.rows == 1) && (source.cols == lanes.cols || source.cols == 1);
}
// Each extent of a data source equals that of `lanes`, or is 1.
bool sources_fit(const Op& op, const Tile& lanes, Diagnostics& diagnostics);

// The element of a source that stands at [row, col] of the destination.
inline Trace::Element repeated_place(const Tile& source, int64_t row, int64_t col) {
  return {source.rows == 1 ? 0 : row, source.cols == 1 ? 0 : col};
}

// The scalar, `p` or `n`, as an element of that type.
uint64_t scalar_code(const Op& op, DType type);
// Rejects two scalars, and a `p` that an integer type would not hold as it was meant.
bool scalar_fits(const Op& op, DType type, Diagnostics& diagnostics);
uint64_t pad_code(Pad pad, DType type);

}  // namespace cubesim
