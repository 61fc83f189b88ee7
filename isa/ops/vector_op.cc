#include "isa/ops/vector_op.h"

#include <cmath>

#include "base/error.h"

namespace cubesim {

OperandDef ub_source(const Role& role, std::vector<DType> types) {
  return {&role, Access::kRead, {Space::kUb}, std::move(types)};
}

OperandDef optional_ub_source(const Role& role, std::vector<DType> types) {
  return {&role, Access::kRead, {Space::kUb}, std::move(types), true};
}

OpDef vector_op(std::string name, Flow flow, std::vector<OperandDef> sources, std::vector<DType> types) {
  sources.insert(sources.begin(), {&Role::kOut, Access::kWrite, {Space::kUb}, std::move(types)});
  for (const Role* role : {&Role::kScratch, &vector_role::kScratch2})
    sources.push_back({.role = role, .access = Access::kScratch, .spaces = {Space::kUb}, .optional = true});
  return {.name = std::move(name),
          .operands = std::move(sources),
          .attrs = {{&Attr::kRows}, {&Attr::kCols}},
          .flow = flow,
          .pipe = always_on<Pipe::kVector>,
          .check_form = require_one_data_type};
}

void add_settings(OpDef& def, std::initializer_list<const Attr*> attrs) {
  for (const Attr* attr : attrs) def.attrs.push_back({attr});
}

void require_one_data_type(const Op& op) {
  for (const Role* role : kDataSources) {
    const Tile& source = op.tile(*role);
    if (!source || source.type == op.out().type) continue;
    fail("{} does not convert {} to {}; give both one type, or use vconvert first", op.def->name,
         name_of(source.type), name_of(op.out().type));
  }
}

void require_one_second_operand(const Op& op) {
  if (op.b() && (op.has(Attr::kP) || op.has(vector_attr::kN)))
    fail("{} has both a second tile and a scalar; remove one", op.def->name);
}

void require_row_major(const Op& op, const Role& role) {
  const Layout layout = op.tile(role).layout;
  if (layout == Layout::kNd || layout == Layout::kNative) return;
  fail("'{}' of this {} must be nd, not {}; describe its bytes as an nd tile", role.name, op.def->name,
       name_of(layout));
}

std::vector<Need> needs_arithmetic(const Op& op, const CoreSpec& /*core*/) {
  const DType type = op.a().type;
  return {{fmt::format("vector arithmetic on {}, which {} needs", name_of(type), op.def->name),
           [=](const CoreSpec& core) {
             return core.any_types || core.vector_types[static_cast<size_t>(type)].arithmetic;
           }}};
}

Extents clipped(const Op& op, const Role& role, const Attr& rows, const Attr& cols) {
  const Tile& tile = op.tile(role);
  return {op.has(rows) ? op.integer(rows) : tile.rows, op.has(cols) ? op.integer(cols) : tile.cols};
}

void set_window(Op& op, const Role& role, Extents extents) {
  Tile& tile = op.operands[role].tile;
  tile.rows = extents.rows;
  tile.cols = extents.cols;
}

Tile part_of(Tile tile, Trace::Element origin, Extents extents) {
  tile.row += origin.row;
  tile.col += origin.col;
  return tile.with_extents(extents.rows, extents.cols);
}

void clip_unless_repeated(Op& op, const Role& role) {
  const Tile& tile = op.tile(role);
  if (!tile) return;
  const Extents extents = clipped(op, role);
  set_window(op, role, {tile.rows == 1 ? 1 : extents.rows, tile.cols == 1 ? 1 : extents.cols});
}

void clip_elementwise(Op& op) {
  if (!op.has(Attr::kRows) && !op.has(Attr::kCols)) return;
  set_window(op, Role::kOut, clipped(op, Role::kOut));
  for (const Role* role : kDataSources) clip_unless_repeated(op, *role);
}

bool sources_fit(const Op& op, const Tile& lanes, Diagnostics& diagnostics) {
  for (const Role* role : kDataSources) {
    const Tile& source = op.tile(*role);
    if (!source || fits_or_repeats(source, lanes)) continue;
    return diagnostics.reject(FindingKind::kShape, "{} does not fit {}; each extent must be equal, or 1",
                              diagnostics.describe(source), diagnostics.describe(lanes));
  }
  return true;
}

uint64_t scalar_code(const Op& op, DType type) {
  const bool has_integer = op.has(vector_attr::kN);
  if (!has_integer && !is_integer(type)) return encode(type, op.real(Attr::kP));
  int64_t integer = has_integer ? op.integer(vector_attr::kN) : static_cast<int64_t>(op.real(Attr::kP));
  uint64_t code = 0;
  convert_lanes({reinterpret_cast<uint8_t*>(&integer), DType::kS64}, {}, {1, 1},
                {reinterpret_cast<uint8_t*>(&code), type});
  return code;
}

bool scalar_fits(const Op& op, DType type, Diagnostics& diagnostics) {
  if (!op.has(Attr::kP)) return true;
  if (op.has(vector_attr::kN))
    return diagnostics.reject(FindingKind::kShape, "it has both p and n; give one scalar");
  const double p = op.real(Attr::kP);
  if (!is_integer(type) || (p == std::floor(p) && std::fabs(p) < 0x1p53)) return true;
  return diagnostics.reject(FindingKind::kShape,
                            "p is {}, but the elements are {}; give an integer with n=", p, name_of(type));
}

uint64_t pad_code(Pad pad, DType type) {
  if (pad == Pad::kZero) return 0;
  const double infinity = pad == Pad::kLargest ? HUGE_VAL : -HUGE_VAL;
  if (!is_integer(type)) {
    const uint64_t code = encode(type, infinity);
    return std::isnan(decode(type, code)) ? encode(type, infinity, Overflow::kSaturate) : code;
  }
  const long double limit = infinity;
  uint64_t code = 0;
  narrow(type, &limit, 1, reinterpret_cast<uint8_t*>(&code));
  return code;
}

}  // namespace cubesim
