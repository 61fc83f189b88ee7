// The load that pads each row in UB, on its left and on its right.
#include <cstring>

#include "isa/op/cache_hint.h"
#include "isa/ops/table.h"
#include "isa/ops/transfer_rules.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

constexpr Attr kLeft{"left"}, kFirst{"first"};

bool check_padded_shape(const Op& op, Diagnostics& diagnostics) {
  const int64_t left = op.integer(kLeft);
  if (op.a().rows == op.out().rows && !op.a().empty() && left >= 0 && left <= op.out().cols - op.a().cols)
    return scalar_fits(op, op.out().type, diagnostics);
  return diagnostics.reject(FindingKind::kShape,
                            "{} does not fit {} from column {}; give both the same rows, and it more columns",
                            diagnostics.describe(op.a()), diagnostics.describe(op.out()), left);
}

void trace(const Op& op, const Memories& /*memories*/, Trace& trace) {
  const int64_t left = op.integer(kLeft);
  for (int64_t row = 0; row < op.out().rows; ++row) {
    for (int64_t col = 0; col < op.out().cols; ++col) {
      if (col >= left && col < left + op.a().cols) {
        trace.copies({row, col}, Role::kA, {row, col - left});
      } else if (op.on(kFirst)) {
        trace.copies({row, col}, Role::kA, {row, 0});
      }
    }
  }
}

void execute(const Op& op, const Memories& memories) {
  const Tile& out = op.out();
  const Tile& from = op.a();
  uint8_t* bytes = memories.of(out);
  const int64_t left = op.integer(kLeft);
  const int64_t end = left + from.cols;
  copy_tile(bytes, part_of(out, {0, left}, {from.rows, from.cols}), memories.of(from), from);
  const Geometry geometry(out);
  const int64_t size = host_bytes(out.type);
  uint64_t code = scalar_code(op, out.type);
  for (int64_t row = 0; row < out.rows; ++row) {
    if (op.on(kFirst)) std::memcpy(&code, bytes + geometry.offset(row, left) * size, size);
    fill_tile(bytes, part_of(out, {row, 0}, {1, left}), code);
    fill_tile(bytes, part_of(out, {row, end}, {1, out.cols - end}), code);
  }
}

}  // namespace

std::vector<OpDef> padded_load_ops() {
  std::vector<DType> types = kVectorNumbers;
  types.push_back(DType::kU64);
  return {{
      .name = "load_pad",
      .operands = {{&Role::kOut, Access::kWrite, {Space::kUb}, types},
                   {&Role::kA, Access::kRead, {Space::kGm}}},
      .attrs = {{&kLeft}, {&kFirst}, {&Attr::kP}, {&vector_attr::kN}, {&kBypassL2}},
      .flow = Flow::kTraced,
      .routed = true,
      .pipe = always_on<Pipe::kMte2>,
      .check_form = require_one_data_type,
      .check_shape = check_padded_shape,
      .check_rules = check_load_rules,
      .can_overtake = [](const Op& /*op*/, const TileUse& use,
                         const CoreSpec& /*core*/) { return use.writes(); },
      .cost = [](const Op& /*op*/, const CoreSpec& core) { return Cost{core.costs.transfer_issue}; },
      .execute = execute,
      .trace = trace,
  }};
}

}  // namespace cubesim
