#include "isa/pto/vector_operation.h"

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {

Draft& Draft::tile(std::string_view role, const Operand& operand) {
  const auto& operands = instruction_.def->operands;
  const auto found =
      std::ranges::find_if(operands, [&](const OperandDef& one) { return one.role->name == role; });
  invariant(found != operands.end(), "the .pto reader names only operands that an instruction has");
  instruction_.tiles[*found->role] = operand;
  return *this;
}

bool Draft::takes(std::string_view setting) const {
  return std::ranges::any_of(instruction_.def->attrs,
                             [&](const AttrDef& one) { return one.attr->name == setting; });
}

const Attr& Draft::attr_named(std::string_view setting) const {
  for (const AttrDef& one : instruction_.def->attrs) {
    if (one.attr->name == setting) return *one.attr;
  }
  broken_invariant("the .pto reader names only settings that an instruction has");
}

Draft& Draft::set(std::string_view setting, const Expr& value) {
  instruction_.attrs[attr_named(setting)] = value;
  return *this;
}

Draft& Draft::word(std::string_view setting, std::string_view value) {
  return set(setting, static_cast<int64_t>(choose(setting, value, *attr_named(setting).words)));
}

VectorOperands::VectorOperands(Reader& reader, Operation& op, size_t most_outs)
    : reader_(reader), op_(op), ins_(op.clause("ins")), outs_(op.clause("outs")) {
  if (outs_.size() > most_outs) refuse(fmt::format("{} with {} outputs", op.name, outs_.size()));
  if (outs_.empty()) {
    DataOperands generic = data_operands(op, 1, op.operands.size());
    ins_ = std::move(generic.ins);
    outs_ = {generic.out};
  }
  op.attributes.take("precisionType");  // a result that is rounded correctly suits either setting
}

const std::string& VectorOperands::name() {
  if (left() == 0) fail("{} needs more than {} input(s); check its ins(...)", op_.name, ins_.size());
  return ins_[next_++];
}

const TileHandle& VectorOperands::vec_tile(const std::string& value) const {
  const TileHandle& handle = reader_.tile(value);
  if (handle.space != Space::kUb)
    fail("{} works on vec tiles, and {} is in {}; bring it to one first", op_.name, value,
         title_of(handle.space));
  return handle;
}

std::optional<Operand> VectorOperands::scratch(bool used_on_a5) {
  if (!next_is_tile()) return std::nullopt;
  Operand box = box_of(reader_, tile());
  return reader_.has_a5_headers() && !used_on_a5 ? std::nullopt : std::optional(std::move(box));
}

void VectorOperands::finish(Draft& draft, const Operand& destination) {
  if (const auto tmp = scratch()) draft.tile("scratch", *tmp);
  if (left() > 0) fail("{} has {} input(s) too many; check its ins(...)", op_.name, left());
  draft.tile("out", destination).add_to(reader_);
}

void VectorOperands::finish(Draft& draft) { finish(draft, box_of(reader_, out())); }

Expr would_repeat(const Extents& source, const Extents& covered) {
  return either(both(equal(source.rows, 1), less(1, covered.rows)),
                both(equal(source.cols, 1), less(1, covered.cols)));
}

Operand unrepeated(Reader& reader, const Operation& op, const TileHandle& source, const Extents& covered) {
  if (const Expr repeats = would_repeat({source.rows, source.cols}, covered); !repeats.is(0)) {
    reader.out.add(
        Check{equal(repeats, 0),
              Severity::kError,
              FindingKind::kShape,
              fmt::format("{} covers {{}}x{{}}, and does not repeat {}, which is {}x{}. To repeat it, use a "
                          "pto.t{}expand operation.",
                          op.name, source.name, source.rows, source.cols, source.rows == 1 ? "col" : "row"),
              {covered.rows, covered.cols}});
  }
  return box_of(reader, source);
}

Operand first_column(Reader& reader, const TileHandle& tile) {
  Operand column = box_of(reader, tile);
  column.box_cols = 1;
  if (tile.layout == Layout::kNd && tile.pitch == 0) column.pitch = tile.cols;
  return column;
}

Operand first_row(Reader& reader, const TileHandle& tile) {
  Operand row = box_of(reader, tile);
  row.box_rows = 1;
  if (tile.layout != Layout::kNd && tile.pitch == 0) row.pitch = tile.rows;
  return row;
}

Operand retyped(Operand operand, DType type) {
  if (bits_of(operand.type) != bits_of(type)) {
    for (Expr* length : {&operand.box_cols, &operand.col, &operand.pitch})
      *length = *length * bits_of(operand.type) / bits_of(type);
  }
  operand.type = type;
  return operand;
}

}  // namespace cubesim::pto
