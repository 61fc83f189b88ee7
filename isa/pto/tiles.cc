#include "isa/pto/tiles.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

void expect_inside_box(Reader& reader, const TileHandle& tile, const Expr& rows, const Expr& cols) {
  reader.expect(
      both(at_least(tile.rows, rows), at_least(tile.cols, cols)), FindingKind::kShape,
      fmt::format("The valid shape of {}, {{}}x{{}}, is larger than its box, {}x{}. Enlarge the box.",
                  tile.name, tile.rows, tile.cols),
      {rows, cols});
}

void expect_fixed(Reader& reader, const TileHandle& tile, const Expr& fixed, const Expr& given) {
  reader.expect(
      equal(given, fixed), FindingKind::kIgnored,
      fmt::format("{} is given a valid extent of {{}}, but keeps the {} of its type. Write '?' there.",
                  tile.name, fixed.text()),
      {given});
}

void check_one_way_of_placing(Reader& reader, bool addressed) {
  bool& seen = addressed ? reader.found.has_addressed_tiles : reader.found.has_planned_tiles;
  if (std::exchange(seen, true) || !reader.found.has_addressed_tiles || !reader.found.has_planned_tiles)
    return;
  reader.breaks_rule(
      "Some tiles have an addr and some have none, so the planned ones may land on the others. Give every "
      "tile an addr, or none.");
}

void read_allocation(Reader& reader, Operation& op) {
  const auto colon = std::ranges::find_if(op.tokens, [](const Token& token) { return token.is(":"); });
  if (colon == op.tokens.end() || colon + 1 == op.tokens.end())
    fail("this tile has no type; end it with : !pto.tile_buf<...>");
  const TileType type =
      read_tile_type(reader, {colon + 1, op.tokens.end()}, op.results.empty() ? "" : op.results[0]);
  TileHandle& tile = reader.add_tile(type.tile);
  size_t understood = 0;
  const auto given = [&](std::string_view key) -> std::optional<Expr> {
    const Token* name = find_value({op.tokens.begin(), colon}, key);
    if (name == nullptr) return std::nullopt;
    ++understood;
    return reader.scalar(std::string(name->text));
  };
  const auto settle = [&](Expr& valid, bool dynamic, const std::optional<Expr>& extent) {
    if (!dynamic && extent) expect_fixed(reader, tile, valid, *extent);
    Expr first = dynamic ? extent.value_or(valid) : valid;
    if (dynamic) valid = reader.out.variable("valid", first);
    return first;
  };
  const Expr rows = settle(tile.valid_rows, type.dynamic_rows, given("valid_row"));
  const Expr cols = settle(tile.valid_cols, type.dynamic_cols, given("valid_col"));
  expect_inside_box(reader, tile, rows, cols);
  const std::optional<Expr> address = given("addr");
  if (!tile.is_scale()) check_one_way_of_placing(reader, address.has_value());
  if (address) {
    tile.address = *address;
  } else {
    reader.planner.declare(tile);
    tile.storage = {tile.ordinal};
    const auto planned = reader.known.addresses.find(tile.ordinal);
    tile.address = planned == reader.known.addresses.end() ? 0 : planned->second;
  }
  if (understood < op.operands.size())
    reader.object(FindingKind::kIgnored,
                  "pto.alloc_tile takes only addr, valid_row and valid_col, and cubesim ignores its other "
                  "operands. Check their spelling.");
  reader.define(op, &tile);
}

void read_set_valid_shape(Reader& reader, Operation& op) {
  if (op.operands.size() != 3) fail("write it as pto.set_validshape %tile, %rows, %columns");
  const TileHandle& tile = reader.tile(op.operands[0]);
  const Expr rows = reader.scalar(op.operands[1]);
  const Expr cols = reader.scalar(op.operands[2]);
  for (const auto& [extent, given] : {std::pair(tile.valid_rows, rows), {tile.valid_cols, cols}}) {
    if (extent.is_variable()) {
      reader.out.assign(extent, given);
    } else if (given.constant() && !(given == extent)) {
      fail("{} has a fixed valid shape; declare it with '?'", op.operands[0]);
    } else {
      expect_fixed(reader, tile, extent, given);
    }
  }
  expect_inside_box(reader, tile, rows, cols);
}

void read_get_valid_shape(Reader& reader, Operation& op) {
  if (op.operands.size() != 1 || op.results.size() != 2)
    fail("write it as %rows, %columns = pto.get_validshape %tile");
  const TileHandle& tile = reader.tile(op.operands[0]);
  const auto as_it_is_now = [&](const Expr& extent) {
    return extent.constant() ? extent : reader.out.variable("extent", extent);
  };
  reader.define(op.results[0], as_it_is_now(tile.valid_rows));
  reader.define(op.results[1], as_it_is_now(tile.valid_cols));
}

void read_scale_address(Reader& reader, Operation& op) {
  const DataOperands names = data_operands(op, 1, 1);
  TileHandle& scale = reader.tile(names.out);
  bind_scale(reader, scale, reader.tile(names.ins[0]));
  reader.found.addressed_scales.insert(scale.ordinal);
}

}  // namespace

Expr address_of(Reader& reader, const TileHandle& tile) {
  const TileHandle* operand = tile.operand;
  // A scale tile may be filled before it is bound, and even before its operand is declared.
  if (const auto later = reader.known.scale_operands.find(tile.ordinal);
      operand == nullptr && later != reader.known.scale_operands.end()) {
    if (later->second < reader.tiles.size()) {
      operand = &reader.tiles[later->second];
    } else if (const auto planned = reader.known.addresses.find(later->second);
               planned != reader.known.addresses.end()) {
      return planned->second / kMxScaleAddressRatio;
    }
  }
  return operand == nullptr ? tile.address : operand->address / kMxScaleAddressRatio;
}

Operand packed(Reader& reader, const TileHandle& tile, const Expr& rows, const Expr& cols) {
  return {.space = tile.space,
          .type = tile.type,
          .layout = tile.layout,
          .address = address_of(reader, tile),
          .box_rows = rows,
          .box_cols = cols};
}

Operand box_of(Reader& reader, const TileHandle& tile) {
  Operand box = packed(reader, tile, tile.rows, tile.cols);
  box.pitch = tile.pitch;
  return box;
}

TileHandle& add_typed_tile(Reader& reader, const TileType& type, const std::vector<Expr>& valid) {
  TileHandle& tile = reader.add_tile(type.tile);
  if (!valid.empty() && valid.size() != 2) fail("give a valid shape as two values, rows and columns");
  if (!valid.empty()) std::tie(tile.valid_rows, tile.valid_cols) = std::pair(valid[0], valid[1]);
  // Only a variable of its own can be set later.
  if (type.dynamic_rows || !tile.valid_rows.constant())
    tile.valid_rows = reader.out.variable("valid", tile.valid_rows);
  if (type.dynamic_cols || !tile.valid_cols.constant())
    tile.valid_cols = reader.out.variable("valid", tile.valid_cols);
  return tile;
}

void bind_scale(Reader& reader, TileHandle& scale, const TileHandle& operand) {
  if (scale.space != (operand.space == Space::kL0a ? Space::kScaleA : Space::kScaleB) ||
      (operand.space != Space::kL0a && operand.space != Space::kL0b)) {
    fail(
        "a left tile takes f8E8M0 scales laid out ZZ, and a right tile NN; check the scale tile's type and "
        "layouts");
  }
  scale.operand = &operand;
  reader.found.scale_operands.try_emplace(scale.ordinal, operand.ordinal);
}

Instruction transfer(std::string_view opcode, const Operand& to, const Operand& from, const Expr& rows,
                     const Expr& cols) {
  return {.def = op_named(opcode),
          .tiles = {{Role::kOut, to}, {Role::kA, from}},
          .attrs = {{Attr::kRows, rows}, {Attr::kCols, cols}}};
}

void add_unit_flag(Instruction& instruction, Operation& op, std::string_view key) {
  const size_t mode =
      choose(key, op.attributes.take(key).value_or("unspecified"), {"unspecified", "partial", "final"});
  if (mode != 0) instruction.attrs[Attr::kUnitFlag] = mode == 1 ? kUnitFlagKeep : kUnitFlagFlip;
}

OpTable tile_ops() {
  return {{"pto.alloc_tile", read_allocation},
          {"pto.alloc_multi_tile", read_allocation},
          {"pto.get_validshape", read_get_valid_shape},
          {"pto.set_validshape", read_set_valid_shape},
          {"pto.tget_scale_addr", read_scale_address}};
}

}  // namespace cubesim::pto
