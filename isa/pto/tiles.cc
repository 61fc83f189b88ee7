// .pto's views of GM and its tile handles.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/reader.h"

namespace cubesim::pto {
namespace {

using Fields = std::map<std::string, std::string>;

// Both spellings of a tile type, as the long one's keys.
Fields tile_fields(const Token& group) {
  Fields fields = {{"blayout", "row_major"}, {"slayout", "none_box"}, {"pad", "0"}, {"compact", "0"}};
  for (const Tokens& entry : comma_separated(group.inner)) {
    const std::string first(entry[0].text);
    if (entry.size() >= 3 && entry[1].is("=")) {
      // A value may be wrapped, as in #pto.pad_value<zero>.
      fields[first] = entry.back().inner.empty() ? entry[2].text : entry.back().inner.back().text;
    } else if (const std::vector<std::string> parts = split(first, "x"); !fields.contains("loc")) {
      fields["loc"] = first;
    } else if (parts.size() >= 3) {
      fields["rows"] = parts[0];
      fields["cols"] = parts[1];
      fields["dtype"] = first.substr(parts[0].size() + parts[1].size() + 2);
    }
  }
  if (const std::vector<std::string> valid = split(fields["valid"], "x"); valid.size() == 2) {
    fields["v_row"] = valid[0];
    fields["v_col"] = valid[1];
  }
  return fields;
}

int64_t extent_field(Fields& fields, const std::string& key) {
  const int64_t value = to_integer(fields[key]).value_or(-1);
  if (value < 0 || value > (1 << 24))
    fail("this tile's {} is '{}'; give a size, as in <mat, 16x64xf16>", key, fields[key]);
  return value;
}

void read_placement(Fields& fields, TileHandle& tile) {
  const bool fractals_by_column = fields["blayout"] == "col_major";
  if (fields["slayout"] == "none_box") {
    tile.layout = fractals_by_column && tile.cols > 1 ? Layout::kDn : Layout::kNd;
  } else if (fields["slayout"] == "row_major") {
    tile.layout = fractals_by_column ? Layout::kNz : Layout::kZz;
  } else {
    tile.layout = fractals_by_column ? Layout::kNn : Layout::kZn;
  }
  static const std::map<std::string, Space> kSpaces = {{"mat", Space::kL1},    {"left", Space::kL0a},
                                                       {"right", Space::kL0b}, {"acc", Space::kL0c},
                                                       {"bias", Space::kBt},   {"scaling", Space::kFb}};
  if (!kSpaces.contains(fields["loc"])) refuse(fmt::format("a '{}' tile", fields["loc"]));
  tile.space = kSpaces.at(fields["loc"]);
  if (tile.space == Space::kFb && tile.type == DType::kE8m0)
    tile.space = by_column(tile.layout) ? Space::kScaleB : Space::kScaleA;
  // Only L1 holds a choice of layouts. A one-row left tile is the flat vector that a GEMV reads.
  if (tile.space != Space::kL1)
    tile.layout = tile.space == Space::kL0a && tile.rows == 1 ? Layout::kNd : Layout::kNative;
}

}  // namespace

DType element_type(std::string_view spelling) {
  if (lower(spelling) == "f8e4m3") refuse("the type f8E4M3, which has infinities,");
  return parse_dtype(spelling);
}

std::span<const Token> Reader::resolved(std::span<const Token> type) const {
  const auto alias = aliases_.find(type[0].text);
  return alias == aliases_.end() || alias->second.empty() ? type : alias->second;
}

const GmView& Reader::view(const std::string& name) const {
  const GmView* found = std::get_if<GmView>(&value(name));
  if (found == nullptr) fail("{} is not a pointer or a view of GM, and one is needed here", name);
  return *found;
}

TileHandle& Reader::tile(const std::string& name) const {
  TileHandle* const* found = std::get_if<TileHandle*>(&value(name));
  if (found == nullptr) fail("{} is not a tile, and one is needed here", name);
  return **found;
}

// The first view gives an argument its shape, and all of them its size.
void Reader::declare_shape(const GmView& view) {
  Expr span = view.offset + 1;
  for (size_t axis = 0; axis < view.shape.size(); ++axis)
    span = span + (view.shape[axis] - 1) * view.strides[axis];
  if (!is_static(span) ||
      !std::ranges::all_of(view.shape, [&](const Expr& extent) { return is_static(extent); })) {
    dynamic_arguments_.insert(view.argument);
    return;
  }
  Argument& argument = program_.arguments[view.argument];
  if (argument.span && argument.span->terms() > Expr::kMaxTerms / 2) dynamic_arguments_.insert(view.argument);
  if (dynamic_arguments_.contains(view.argument) || argument.span == span) return;
  argument.span = argument.span ? larger(*argument.span, span) : span;
  if (argument.shape) return;
  argument.shape = view.shape;
  const size_t rank = view.shape.size();
  if (rank >= 2 && view.strides[rank - 2].is(1) && !view.strides[rank - 1].is(1))
    std::swap((*argument.shape)[rank - 2], argument.shape->back());
}

void Reader::make_view(const MlirOperation& op) {
  const std::vector<std::string> names = value_names(op.tokens);
  if (names.empty()) fail("{} needs a pointer or a view to start from", op.name);
  GmView made = view(names[0]);
  if (op.name == "pto.addptr") {
    made.offset = made.offset + scalar(names.back());
  } else if (op.name == "pto.partition_view") {
    const std::vector<Expr> offsets = scalars(find_value(op.tokens, "offsets"));
    made.shape = scalars(find_value(op.tokens, "sizes"));
    if (offsets.empty() || offsets.size() != made.strides.size() || made.shape.size() != offsets.size())
      fail("give offsets = [..] and sizes = [..], each with the view's {} axes", made.strides.size());
    for (size_t axis = 0; axis < offsets.size(); ++axis)
      made.offset = made.offset + offsets[axis] * made.strides[axis];
  } else {
    made.shape = scalars(find_value(op.tokens, "shape"));
    made.strides = scalars(find_value(op.tokens, "strides"));
    if (made.shape.empty() || made.shape.size() > kMaxRank || made.shape.size() != made.strides.size())
      fail("give shape = [..] and strides = [..] of one length");
    for (const Token& token : op.tokens) {
      for (const char* layout : {"<nz>", "<mx_a_", "<mx_b_"}) {
        if (token.is_group('{') && token.text.find(layout) != std::string_view::npos)
          refuse(fmt::format("a view with {}", token.text));
      }
    }
    declare_shape(made);
  }
  define(op, std::move(made));
}

void Reader::allocate(const MlirOperation& op) {
  const auto colon = std::ranges::find_if(op.tokens, [](const Token& token) { return token.is(":"); });
  if (colon == op.tokens.end() || colon + 1 == op.tokens.end())
    fail("this tile has no type; end it with : !pto.tile_buf<...>");
  const std::span<const Token> type = resolved({colon + 1, op.tokens.end()});
  const Token& group = type[type.size() > 1 && type[0].is("!pto.tile_buf") ? 1 : 0];
  if (!group.is_group('<')) refuse(fmt::format("a tile of type {}", type[0].text));
  Fields fields = tile_fields(group);
  TileHandle& tile = tiles_.emplace_back();
  tile.ordinal = tiles_.size() - 1;
  tile.rows = extent_field(fields, "rows");
  tile.cols = extent_field(fields, "cols");
  tile.type = element_type(fields["dtype"]);
  const std::string pad = fields["pad"];
  tile.pad = static_cast<int>(choose("pad", pad, {"0", "1", "2", "3", "null", "zero", "max", "min"}) % 4);
  tile.compact = fields["compact"] != "0" && fields["compact"] != "null";
  read_placement(fields, tile);
  const auto given = [&](std::string_view key) {
    const Token* name = find_value({op.tokens.begin(), colon}, key);
    return name == nullptr ? std::nullopt : std::optional(scalar(std::string(name->text)));
  };
  const auto valid = [&](const std::string& key, std::string_view operand, int64_t whole) -> Expr {
    if (fields[key] == "?") return out_.variable("valid", given(operand).value_or(whole));
    return fields[key].empty() ? whole : extent_field(fields, key);
  };
  tile.valid_rows = valid("v_row", "valid_row", tile.rows);
  tile.valid_cols = valid("v_col", "valid_col", tile.cols);
  tile.address = given("addr");
  define(op, &tile);
}

Expr Reader::address(TileHandle& tile) {
  if (tile.space == Space::kScaleA || tile.space == Space::kScaleB) {
    const auto later = bindings_.find(tile.ordinal);
    if (tile.operand == nullptr && later != bindings_.end() && later->second < tiles_.size())
      tile.operand = &tiles_[later->second];
    if (tile.operand != nullptr) return address(*tile.operand) / 16;
  }
  if (!tile.address) {
    const bool flat = tile.space == Space::kBt || tile.space == Space::kFb;
    const Layout native = flat                                                        ? Layout::kNd
                          : tile.space == Space::kL0b || tile.space == Space::kScaleB ? Layout::kZn
                                                                                      : Layout::kNz;
    const Tile shape{.space = tile.space,
                     .type = tile.type,
                     .layout = tile.layout == Layout::kNative ? native : tile.layout,
                     .box_rows = tile.rows,
                     .box_cols = tile.cols};
    const bool operand = tile.space == Space::kL0a || tile.space == Space::kL0b;
    const bool needs_1024 = tile.space == Space::kL0c || (operand && is_small_float(tile.type));
    const int64_t alignment = needs_1024                 ? 1024
                              : operand                  ? 512
                              : tile.space == Space::kFb ? 128
                              : tile.space == Space::kBt ? 64
                                                         : 32;
    const int64_t start = round_up(planned_[tile.space].count(), alignment);
    planned_[tile.space] = Bytes(start) + shape.box_size();
    tile.address = start;
  }
  return *tile.address;
}

Operand Reader::box(TileHandle& tile) {
  const bool packed = tile.compact && tile.space != Space::kL1;
  return {.space = tile.space,
          .type = tile.type,
          .layout = tile.layout,
          .address = address(tile),
          .box_rows = packed ? tile.valid_rows : tile.rows,
          .box_cols = packed ? tile.valid_cols : tile.cols};
}

bool Reader::read_declaration(const MlirOperation& op) {
  if (op.name == "pto.make_tensor_view" || op.name == "pto.partition_view" || op.name == "pto.addptr") {
    make_view(op);
  } else if (op.name == "pto.alloc_tile") {
    allocate(op);
  } else if (const std::vector<std::string> names = value_names(op.tokens);
             op.name == "pto.set_validshape" && names.size() == 3) {
    TileHandle& handle = tile(names[0]);
    for (const auto& [extent, name] :
         {std::pair(handle.valid_rows, names[1]), {handle.valid_cols, names[2]}}) {
      if (extent.is_variable()) out_.assign(extent, scalar(name));
      if (!extent.is_variable() && scalar(name).constant() && !(scalar(name) == extent))
        fail("{} has a fixed valid shape; declare it with '?'", names[0]);
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace cubesim::pto
