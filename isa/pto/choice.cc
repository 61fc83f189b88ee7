#include "isa/pto/choice.h"

#include <algorithm>

#include "base/error.h"
#include "isa/pto/tiles.h"

namespace cubesim::pto {
namespace {

// Everything about a value that can differ at run time.
std::vector<Expr*> fields_of(Value& value) {
  if (auto* scalar = std::get_if<Expr>(&value)) return {scalar};
  if (auto* const* tile = std::get_if<TileHandle*>(&value))
    return {&(*tile)->address, &(*tile)->valid_rows, &(*tile)->valid_cols};
  auto& view = std::get<GmView>(value);
  std::vector<Expr*> fields = {&view.offset};
  for (std::vector<Expr>* list : {&view.shape, &view.strides, &view.origin, &view.limits}) {
    for (Expr& entry : *list) fields.push_back(&entry);
  }
  return fields;
}

// One whose fields can be changed without changing the original's.
Value copy_of(Reader& reader, const Value& value) {
  TileHandle* const* original = std::get_if<TileHandle*>(&value);
  if (original == nullptr) return value;
  TileHandle& copy = reader.add_tile(**original);
  copy.address = address_of(reader, **original);
  copy.operand = nullptr;
  copy.end_of_parent.reset();
  if (reader.known.addressed_scales.contains((*original)->ordinal))
    reader.found.addressed_scales.insert(copy.ordinal);
  return &copy;
}

// Makes `value` able to stand for `other` too, but for its fields.
void widen(Reader& reader, const Value& value, const Value& other) {
  if (value.index() != other.index())
    fail("one path gives an integer, a view or a tile, and the other something else; give both one type");
  if (const auto* view = std::get_if<GmView>(&value)) {
    const auto& second = std::get<GmView>(other);
    if (view->argument != second.argument) refuse("a run-time choice between views of two arguments");
    if (view->shape.size() != second.shape.size() ||
        view->stated.value_or(Layout::kNd) != second.stated.value_or(Layout::kNd) ||
        view->dense_columns != second.dense_columns)
      refuse("a run-time choice between views of two ranks or layouts");
  } else if (auto* const* tile = std::get_if<TileHandle*>(&value)) {
    const auto type_of = [](const TileHandle& one) {
      return std::tie(one.space, one.type, one.layout, one.rows, one.cols, one.pitch, one.compact);
    };
    const TileHandle& second = *std::get<TileHandle*>(other);
    if (type_of(**tile) != type_of(second))
      fail("{} and {} stand for each other here; give them one type", (*tile)->name, second.name);
    (*tile)->storage.insert(second.storage.begin(), second.storage.end());
    reader.planner.use(**tile);
  }
}

bool can_fault(const Expr& expr) {
  return expr.can_fault_here() || std::ranges::any_of(expr.operands(), can_fault);
}

}  // namespace

Value held(Reader& reader, Value value) {
  for (Expr* field : fields_of(value)) {
    if (!can_fault(*field)) continue;
    if (std::holds_alternative<TileHandle*>(value)) {
      value = copy_of(reader, value);
      field = &std::get<TileHandle*>(value)->address;
    }
    *field = reader.out.variable("held", *field);
  }
  return value;
}

Value chosen(Reader& reader, const Expr& condition, const Value& first, const Value& second) {
  const bool are_tiles =
      std::holds_alternative<TileHandle*>(first) && std::holds_alternative<TileHandle*>(second);
  if (are_tiles && std::get<TileHandle*>(first) == std::get<TileHandle*>(second) &&
      std::get<TileHandle*>(first)->depth <= reader.planner.depth())
    return first;
  Value result = copy_of(reader, first);
  Value other = copy_of(reader, second);
  widen(reader, result, other);
  const std::vector<Expr*> fields = fields_of(result);
  const std::vector<Expr*> others = fields_of(other);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!(*fields[i] == *others[i]))
      *fields[i] = reader.out.let("chosen", select(condition, *fields[i], *others[i]));
  }
  return result;
}

Value carried(Reader& reader, const Value& initial) {
  Value result = copy_of(reader, initial);
  const bool is_tile = std::holds_alternative<TileHandle*>(result);
  const std::vector<Expr*> fields = fields_of(result);
  for (Expr* field : fields) {
    // A fixed valid shape is part of the tile's type.
    if (!is_tile || field == fields[0] || field->is_variable())
      *field = reader.out.variable("carried", *field);
  }
  return result;
}

void hand_on(Reader& reader, const std::vector<Value>& variables, const std::vector<Value>& next) {
  std::vector<std::pair<Expr, Expr>> changes;
  for (size_t i = 0; i < variables.size(); ++i) {
    Value variable = variables[i];
    Value value = copy_of(reader, next[i]);
    widen(reader, variable, value);
    const std::vector<Expr*> targets = fields_of(variable);
    const std::vector<Expr*> sources = fields_of(value);
    for (size_t field = 0; field < targets.size(); ++field) {
      if (*targets[field] == *sources[field]) continue;
      if (!targets[field]->is_variable())
        fail("this loop yields a tile of another valid shape than it was given; declare both with '?'");
      changes.emplace_back(*targets[field], *sources[field]);
    }
  }
  // One may be made from another's old value.
  for (auto& [variable, value] : changes) {
    if (changes.size() > 1 && !value.constant()) value = reader.out.variable("next", value);
  }
  for (const auto& [variable, value] : changes) reader.out.assign(variable, value);
}

}  // namespace cubesim::pto
