// Single elements, of GM, of a vec tile or of a local array.
#include "isa/pto/elements.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/integers.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {
namespace {

void require_operands(const Operation& op, size_t count, std::string_view form) {
  if (op.operands.size() != count) fail("write it as {} {}", op.name, form);
}

// Counted from the tile's first byte, whatever its layout and its valid shape.
Operand tile_element(Reader& reader, const TileHandle& tile, const Expr& index) {
  if (tile.space != Space::kUb) refuse(fmt::format("a single element of a tile in {}", title_of(tile.space)));
  return {.space = tile.space,
          .type = tile.type,
          .address = tile.address,
          .box_rows = 1,
          .box_cols = size_of(tile).count() * 8 / bits_of(tile.type),
          .col = reader.out.let("index", index)};
}

void read_element_load(Reader& reader, Operation& op) {
  require_operands(op, 2, "%pointer[%index]");
  reader.define(op, read_element(reader, element_at(reader, reader.view(op.operands[0]),
                                                    reader.scalar(op.operands[1]))));
}

void read_element_store(Reader& reader, Operation& op) {
  require_operands(op, 3, "%value, %pointer[%index]");
  reader.found.writes_scalars = true;
  reader.out.add(write_element(element_at(reader, reader.view(op.operands[1]), reader.scalar(op.operands[2])),
                               reader.scalar(op.operands[0])));
}

void read_get(Reader& reader, Operation& op) {
  require_operands(op, 2, "ins(%tile, %index : ...) outs : type");
  reader.define(op, read_element(reader, tile_element(reader, reader.tile(op.operands[0]),
                                                      reader.scalar(op.operands[1]))));
}

void read_element_set(Reader& reader, Operation& op) {
  require_operands(op, 3, "ins(%index, %value : ...) outs(%tile : ...)");
  reader.out.add(
      write_element(tile_element(reader, reader.tile(op.operands[2]), reader.scalar(op.operands[0])),
                    reader.scalar(op.operands[1])));
}

struct ArrayType {
  std::vector<int64_t> shape;
  bool is_real;
};

// From the first !pto.local_array<8x8xi32> of the operation.
ArrayType array_type(const Reader& reader, const Operation& op) {
  for (size_t i = 0; i < op.tokens.size(); ++i) {
    const std::span<const Token> type = reader.resolved(op.tokens.subspan(i));
    if (type.size() < 2 || !type[0].is("!pto.local_array") || type[1].inner.empty()) continue;
    std::string_view rest = type[1].inner[0].text;
    std::vector<int64_t> shape;
    for (size_t cut = rest.find('x'); cut != std::string_view::npos && to_integer(rest.substr(0, cut));
         cut = rest.find('x')) {
      shape.push_back(std::clamp<int64_t>(*to_integer(rest.substr(0, cut)), 0, kMaxLocalElements + 1));
      rest.remove_prefix(cut + 1);
    }
    if (!shape.empty() && (real_type(rest) || integer_bits(rest)))
      return {shape, real_type(rest).has_value()};
  }
  fail("{} needs the array's type, as in !pto.local_array<64xi32>", op.name);
}

void read_array(Reader& reader, Operation& op) {
  const ArrayType type = array_type(reader, op);
  int64_t size = 1;
  for (const int64_t extent : type.shape) size = std::min(size * extent, kMaxLocalElements + 1);
  reader.define(op, reader.out.array("array", type.is_real, size));
}

// The indices follow the array, and `others` operands follow them.
Expr array_index(Reader& reader, const Operation& op, size_t others) {
  const std::vector<int64_t> shape = array_type(reader, op).shape;
  require_operands(op, 1 + shape.size() + others, "%array[%index], with an index for each axis");
  Expr index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + reader.scalar(op.operands[1 + axis]);
  return index;
}

Expr array_of(Reader& reader, const Operation& op) {
  Expr array = reader.scalar(op.operands[0]);
  if (!array.is_variable())
    fail("{} is not a local array; make one with pto.declare_local_array", op.operands[0]);
  return array;
}

void read_array_get(Reader& reader, Operation& op) {
  const Expr index = array_index(reader, op, 0);
  reader.define(op, reader.out.variable("element", element_of(array_of(reader, op), index)));
}

void read_array_set(Reader& reader, Operation& op) {
  const Expr index = array_index(reader, op, 1);
  reader.out.assign(array_of(reader, op), reader.scalar(op.operands.back()), index);
}

}  // namespace

Operand element_at(Reader& reader, const GmView& pointer, const Expr& index) {
  const Argument& argument = reader.program.arguments[pointer.argument];
  if (!argument.shape) reader.dynamic_arguments.insert(pointer.argument);
  return {.argument = argument.name,
          .type = pointer.type,
          .address = pointer.offset + index,
          .box_rows = 1,
          .box_cols = 1};
}

Expr read_element(Reader& reader, const Operand& element) {
  return reader.out.result_of("loaded", {.def = op_named("read"), .tiles = {{Role::kA, element}}});
}

Instruction write_element(const Operand& element, const Expr& value) {
  return {.def = op_named("write"), .tiles = {{Role::kOut, element}}, .attrs = {{Attr::kElement, value}}};
}

OpTable element_ops() {
  return {{"pto.load_scalar", read_element_load},
          {"pto.store_scalar", read_element_store},
          {"pto.tgetval", read_get},
          {"pto.tsetval", read_element_set},
          {"pto.declare_local_array", read_array},
          {"pto.local_array_get", read_array_get},
          {"pto.local_array_set", read_array_set}};
}

}  // namespace cubesim::pto
