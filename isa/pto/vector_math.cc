// Arithmetic on vec tiles: elementwise operations, broadcasts, reductions and conversions.
#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"
#include "isa/pto/tiles.h"
#include "isa/pto/vector_operation.h"

namespace cubesim::pto {
namespace {

constexpr int64_t kBlockBytes = 32;
constexpr int64_t kRepeatBytes = 256;
// Where A2's library spreads a column when it is given no scratch tile, in groups of eight rows.
constexpr int64_t kLibraryScratch = int64_t{184} * 1024;
constexpr int64_t kRowsSpreadAtOnce = 8;

Draft arithmetic(std::string_view opcode, const TileHandle& out) {
  Draft draft(opcode);
  if (draft.takes("typed")) draft.set("typed");
  draft.clip(valid_shape(out));
  return draft;
}

Operand valid_part(Reader& reader, const TileHandle& tile) {
  Operand part = packed(reader, tile, tile.valid_rows, tile.valid_cols);
  part.pitch = tile.pitch != 0 ? tile.pitch : (by_column(tile.layout) ? tile.rows : tile.cols);
  return part;
}

Operand first_bytes(const Expr& address, const Expr& count) {
  return {.space = Space::kUb, .type = DType::kU8, .address = address, .box_rows = 1, .box_cols = count};
}

Operand lane_for_lane(Reader& reader, const Operation& op, const TileHandle& source, const TileHandle& out) {
  if (source.layout != out.layout && std::min({source.rows, source.cols, out.rows, out.cols}) > 1)
    reader.breaks_rule("{} does not transpose. Give {} and {} one layout.", op.name, source.name, out.name);
  return unrepeated(reader, op, source, valid_shape(out));
}

// `inputs` has a letter for each: a, b or c for that tile, and s for the scalar.
OpTable::mapped_type elementwise(const char* opcode, std::string_view inputs) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    Draft draft = arithmetic(opcode, operands.out());
    for (const char input : inputs) {
      if (input == 's') {
        draft.scalar(operands.scalar());
      } else {
        draft.tile({&input, 1}, lane_for_lane(reader, op, operands.tile(), operands.out()));
      }
    }
    operands.finish(draft);
  };
}

void read_scalar_division(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = arithmetic("vdiv", operands.out());
  const bool scalar_first = !operands.next_is_tile();
  if (scalar_first) draft.scalar(operands.scalar()).set("reverse");
  const TileHandle& source = operands.tile();
  draft.tile("a", lane_for_lane(reader, op, source, operands.out()));
  // A2 takes integers through floats, in the source's own bytes.
  if (is_integer(source.type) && !reader.has_a5_headers()) draft.tile("scratch", valid_part(reader, source));
  if (!scalar_first) draft.scalar(operands.scalar());
  operands.finish(draft);
}

void read_reciprocal(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = arithmetic("vdiv", operands.out());
  const TileHandle& source = operands.tile();
  const TileHandle& out = operands.out();
  const bool is_placed = reader.known.is_done || source.storage.empty();
  if (!reader.has_a5_headers() && is_placed)
    reader.expect(differs(source.address, out.address), FindingKind::kChip,
                  "On A2 pto.trecip fills its destination with ones first, so it cannot work in place. Give "
                  "it another tile.");
  operands.finish(draft.tile("a", lane_for_lane(reader, op, source, out)).scalar(1).set("reverse"));
}

void read_reciprocal_root(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = arithmetic("vrsqrt", operands.out());
  draft.tile("a", lane_for_lane(reader, op, operands.tile(), operands.out()));
  if (const auto tmp = operands.scratch()) draft.tile("scratch", first_bytes(tmp->address, kBlockBytes));
  operands.finish(draft);
}

void read_axpy(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = arithmetic("vmuladd", operands.out());
  draft.tile("a", lane_for_lane(reader, op, operands.tile(), operands.out()));
  draft.tile("c", box_of(reader, operands.out()));
  operands.finish(draft.scalar(operands.scalar()));
}

OpTable::mapped_type partial(const std::string& opcode) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    Draft draft = arithmetic(opcode, operands.out());
    for (const std::string role : {"a", "b"}) {
      const TileHandle& tile = operands.tile();
      draft.tile(role, box_of(reader, tile))
          .set(role + "_rows", tile.valid_rows)
          .set(role + "_cols", tile.valid_cols);
    }
    operands.finish(draft);
  };
}

OpTable::mapped_type by_row(const std::string& opcode) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    const TileHandle& out = operands.out();
    Draft draft = arithmetic(opcode, out);
    const TileHandle& first = operands.tile();
    const TileHandle& second = operands.tile();
    const bool swapped =
        first.layout == Layout::kDn && second.layout == Layout::kNd && out.layout == Layout::kNd;
    const TileHandle& values = swapped ? first : second;
    const std::string role = swapped ? "a" : "b";
    draft.tile(swapped ? "b" : "a", unrepeated(reader, op, swapped ? second : first, valid_shape(out)));
    const std::optional<Operand> tmp = operands.scratch();
    // A row-major tile has a block for each row, already spread.
    if (values.layout == Layout::kNd && values.cols > 1)
      return operands.finish(draft.tile(role, box_of(reader, values)).set(role + "_stride", 0));
    draft.tile(role, first_column(reader, values));
    const Expr spread = divide_up(out.valid_rows, kRowsSpreadAtOnce) * (kRowsSpreadAtOnce * kBlockBytes);
    const int64_t room = reader.chip.capacity[Space::kUb].count() - kLibraryScratch;
    if (tmp) {
      draft.tile("scratch", first_bytes(tmp->address, smaller(spread, tmp->box_rows * tmp->box_cols *
                                                                          bits_of(tmp->type) / 8)));
    } else if (!reader.has_a5_headers() && room > 0) {
      draft.tile("scratch", first_bytes(kLibraryScratch, smaller(spread, room)));
    }
    operands.finish(draft);
  };
}

OpTable::mapped_type by_column_of(const std::string& opcode) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    Draft draft = arithmetic(opcode, operands.out());
    draft.tile("a", unrepeated(reader, op, operands.tile(), valid_shape(operands.out())));
    operands.finish(draft.tile("b", first_row(reader, operands.tile())));
  };
}

OpTable::mapped_type broadcast(Operand (*repeated)(Reader&, const TileHandle&)) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    Draft draft = arithmetic("vcopy", operands.out());
    operands.finish(draft.tile("a", repeated(reader, operands.tile())));
  };
}

OpTable::mapped_type reduction(const std::string& opcode) {
  return [=](Reader& reader, Operation& op) {
    VectorOperands operands(reader, op);
    const TileHandle& source = operands.tile();
    Draft draft(opcode);
    draft.tile("a", box_of(reader, source)).clip(valid_shape(source));
    if (op.attributes.take_flag("isBinary")) draft.set("tree");
    if (std::optional<Operand> tmp = operands.scratch()) {
      // A row that fits one repeat is reduced at once.
      if (opcode.starts_with("vrow"))
        tmp->box_rows =
            select(less(kRepeatBytes * 8 / bits_of(source.type), source.valid_cols), tmp->box_rows, 0);
      draft.tile("scratch", *tmp);
    }
    operands.finish(draft);
  };
}

void read_conversion(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  const TileHandle& source = operands.tile();
  const TileHandle& out = operands.out();
  std::string mode = op.attributes.take("rmode").value_or("rint");
  const bool truncates = source.type == DType::kF32 && is_integer(out.type) && !reader.has_a5_headers();
  if (mode == "none") mode = truncates ? "trunc" : "rint";
  Draft draft = arithmetic("vconvert", out);
  draft.tile("a", unrepeated(reader, op, source, valid_shape(out)));
  draft.word("round", mode == "cast_rint" ? "rint" : mode);
  if (choose("satmode", op.attributes.take("satmode").value_or("off"), {"off", "on"}) == 1)
    draft.set("saturate");
  operands.finish(draft);
}

void read_quantisation(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op, 2);
  const TileHandle& source = operands.tile();
  Draft draft = arithmetic("vquant", operands.out());
  draft.tile("a", unrepeated(reader, op, source, valid_shape(operands.out())));
  draft.tile("b", first_column(reader, operands.tile()));
  const bool has_offset = choose("quant_type", op.attributes.take("quant_type").value_or("int8_sym"),
                                 {"int8_sym", "int8_asym"}) == 1;
  if (has_offset) draft.tile("c", first_column(reader, operands.tile()));
  if (!reader.has_a5_headers()) {
    draft.tile("scratch2", valid_part(reader, source));
    if (operands.outs().size() == 2) draft.tile("scratch", box_of(reader, reader.tile(operands.outs()[1])));
  }
  operands.finish(draft);
}

void read_dequantisation(Reader& reader, Operation& op) {
  VectorOperands operands(reader, op);
  Draft draft = arithmetic("vdequant", operands.out());
  draft.tile("a", unrepeated(reader, op, operands.tile(), valid_shape(operands.out())));
  draft.tile("b", first_column(reader, operands.tile()));
  operands.finish(draft.tile("c", first_column(reader, operands.tile())));
}

}  // namespace

OpTable vector_math_ops() {
  OpTable ops = {{"pto.texp", elementwise("vexp", "a")},
                 {"pto.tlog", elementwise("vlog", "a")},
                 {"pto.tsqrt", elementwise("vsqrt", "a")},
                 {"pto.tabs", elementwise("vabs", "a")},
                 {"pto.trelu", elementwise("vrelu", "a")},
                 {"pto.tnot", elementwise("vnot", "a")},
                 {"pto.tneg", elementwise("vneg", "a")},
                 {"pto.texpands", elementwise("vdup", "s")},
                 {"pto.taddc", elementwise("vadd3", "abc")},
                 {"pto.tsubc", elementwise("vsubadd", "abc")},
                 {"pto.taddsc", elementwise("vadd3", "asc")},
                 {"pto.tsubsc", elementwise("vsubadd", "asc")},
                 {"pto.taddrelu", elementwise("vaddrelu", "ab")},
                 {"pto.tlrelu", elementwise("vlrelu", "as")},
                 {"pto.tprelu", elementwise("vlrelu", "ab")},
                 {"pto.tdiv", elementwise("vdiv", "ab")},
                 {"pto.tdivs", read_scalar_division},
                 {"pto.trecip", read_reciprocal},
                 {"pto.trsqrt", read_reciprocal_root},
                 {"pto.taxpy", read_axpy},
                 {"pto.trowexpand", broadcast(first_column)},
                 {"pto.tcolexpand", broadcast(first_row)},
                 {"pto.tcvt", read_conversion},
                 {"pto.tquant", read_quantisation},
                 {"pto.tdequant", read_dequantisation}};
  // In these families `pto.tNAME` is `vNAME`.
  for (const char* opcode : {"vadd", "vsub", "vmul", "vmax", "vmin", "vand", "vor", "vxor", "vshl", "vshr",
                             "vrem", "vfmod", "vpow"}) {
    const std::string name = std::string("pto.t") + (opcode + 1);
    ops[name] = elementwise(opcode, "ab");
    ops[name + "s"] = elementwise(opcode, "as");
  }
  for (const std::string name : {"add", "mul", "max", "min"})
    ops["pto.tpart" + name] = partial("vpart" + name);
  for (const std::string name : {"add", "sub", "mul", "div", "max", "min", "expdif"}) {
    ops["pto.trowexpand" + name] = by_row("v" + name);
    ops["pto.tcolexpand" + name] = by_column_of("v" + name);
  }
  for (const std::string name : {"sum", "prod", "max", "min", "argmax", "argmin"}) {
    ops["pto.trow" + name] = reduction("vrow" + name);
    ops["pto.tcol" + name] = reduction("vcol" + name);
  }
  return ops;
}

}  // namespace cubesim::pto
