#include "isa/pto/tile_type.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim::pto {
namespace {

using Fields = std::map<std::string, std::string>;

// Both spellings, as the long one's keys.
Fields fields_of(Reader& reader, const Token& group) {
  static const std::set<std::string> kKeys = {"loc",   "dtype",   "rows",    "cols",    "v_row",
                                              "v_col", "valid",   "blayout", "slayout", "fractal",
                                              "pad",   "compact", "count"};
  Fields fields = {
      {"blayout", "row_major"}, {"slayout", "none_box"}, {"fractal", "512"}, {"pad", "0"}, {"compact", "0"}};
  Attributes strays;
  for (const Tokens& entry : comma_separated(group.inner)) {
    const std::string first(entry[0].text);
    const std::vector<std::string> parts = split(first, "x");
    const bool keyed = entry.size() >= 3 && entry[1].is("=");
    if (keyed && kKeys.contains(first)) {
      // A value may be wrapped, as in #pto.pad_value<zero>.
      fields[first] = entry.back().inner.empty() ? entry[2].text : entry.back().inner.back().text;
    } else if (!keyed && !fields.contains("loc")) {
      fields["loc"] = first;
    } else if (!keyed && parts.size() >= 3) {
      fields["rows"] = parts[0];
      fields["cols"] = parts[1];
      fields["dtype"] = first.substr(parts[0].size() + parts[1].size() + 2);
    } else {
      strays.add(entry);
    }
  }
  reader.report_unread(strays, "a tile's type");
  if (!fields.contains("valid")) return fields;
  const std::vector<std::string> valid = split(fields["valid"], "x");
  if (valid.size() != 2)
    fail("this tile's valid shape is '{}'; give two extents, as in valid=7x?", fields["valid"]);
  fields["v_row"] = valid[0];
  fields["v_col"] = valid[1];
  return fields;
}

int64_t extent_field(Fields& fields, const std::string& key) {
  const int64_t value = to_integer(fields[key]).value_or(-1);
  if (value < 0 || value > (1 << 24))
    fail("this tile's {} is '{}'; give a size, as in <mat, 16x64xf16>", key, fields[key]);
  return value;
}

Layout layout_field(Fields& fields, const TileHandle& tile) {
  const bool by_columns = choose("blayout", fields["blayout"], {"row_major", "col_major"}) == 1;
  switch (choose("slayout", fields["slayout"], {"none_box", "row_major", "col_major"})) {
    case 0: return by_columns && tile.rows * tile.cols > 1 ? Layout::kDn : Layout::kNd;
    case 1: return by_columns ? Layout::kNz : Layout::kZz;
    default: return by_columns ? Layout::kNn : Layout::kZn;
  }
}

Space space_field(Fields& fields, const TileHandle& tile) {
  static const std::map<std::string, Space> kPlaces = {
      {"mat", Space::kL1},  {"left", Space::kL0a},   {"right", Space::kL0b}, {"acc", Space::kL0c},
      {"bias", Space::kBt}, {"scaling", Space::kFb}, {"vec", Space::kUb}};
  if (!kPlaces.contains(fields["loc"])) refuse(fmt::format("a '{}' tile", fields["loc"]));
  const Space space = kPlaces.at(fields["loc"]);
  if (space != Space::kFb || tile.type != DType::kE8m0) return space;
  return by_column(tile.layout) ? Space::kScaleB : Space::kScaleA;
}

// Only L1 and UB hold a choice of layouts.
void check_layout(Reader& reader, const TileHandle& tile, const std::string& fractal) {
  const auto require = [&](bool holds, std::string_view spelling) {
    if (!holds)
      reader.breaks_rule("{} has only one layout, which cubesim uses. Declare {} with {}.",
                         title_of(tile.space), tile.name, spelling);
  };
  if (tile.space == Space::kL0a)
    require(tile.layout == Layout::kNz || tile.layout == Layout::kZz || tile.rows == 1, "slayout=row_major");
  if (tile.space == Space::kL0b) require(tile.layout == Layout::kZn, "blayout=row_major, slayout=col_major");
  if (tile.space == Space::kL0c) require(tile.layout == Layout::kNz, "blayout=col_major, slayout=row_major");
  if (tile.space == Space::kBt || tile.space == Space::kFb)
    require(tile.layout == Layout::kNd, "blayout=row_major, slayout=none_box");
  const std::string_view size =
      tile.space == Space::kL0c ? "1024" : (tile.type == DType::kE8m0 ? "32" : "512");
  if (is_fractal(tile.layout) && fractal != size)
    reader.breaks_rule("{} has fractal={}, but cubesim uses the chip's own size. Declare it with fractal={}.",
                       tile.name, fractal, size);
}

void check_box(Reader& reader, const TileHandle& tile) {
  const bool scales = tile.type == DType::kE8m0 && is_fractal(tile.layout);
  // One extent of FP4 may count pairs, so it is held only to the rule for bytes.
  const int64_t line = tile.space == Space::kL0c ? kFractalLines : 256 / std::max(bits_of(tile.type), 8);
  const int64_t lines = is_fractal(tile.layout) ? kFractalLines : 1;
  int64_t row_unit = by_column(tile.layout) ? line : lines;
  int64_t col_unit = by_column(tile.layout) ? lines : line;
  if (tile.rows == 1 || scales) row_unit = 1;
  if (scales) col_unit = 2;
  if (tile.rows % row_unit == 0 && tile.cols % col_unit == 0) return;
  reader.breaks_rule(
      "The box of {}, {}x{}, is not whole {}, and the assembler rejects it. Declare it {}x{} with "
      "valid={}x{}.",
      tile.name, tile.rows, tile.cols, is_fractal(tile.layout) ? "fractals" : "lines of 32 bytes",
      round_up(tile.rows, row_unit), round_up(tile.cols, col_unit), tile.valid_rows.text(),
      tile.valid_cols.text());
}

}  // namespace

TileType read_tile_type(Reader& reader, std::span<const Token> type, const std::string& name, bool is_view) {
  type = reader.resolved(type);
  const Token& group =
      type[type.size() > 1 && (type[0].is("!pto.tile_buf") || type[0].is("!pto.multi_tile_buf")) ? 1 : 0];
  if (!group.is_group('<')) refuse(fmt::format("a tile of type {}", type[0].text));
  Fields fields = fields_of(reader, group);
  TileHandle tile{.name = name};
  tile.rows = extent_field(fields, "rows");
  tile.cols = extent_field(fields, "cols");
  tile.type = element_type(fields["dtype"]);
  tile.pad =
      static_cast<int>(choose("pad", fields["pad"], {"0", "1", "2", "3", "null", "zero", "max", "min"}) % 4);
  const size_t compact =
      choose("compact", fields["compact"], {"0", "1", "2", "null", "normal", "row_plus_one"}) % 3;
  tile.compact = compact == 1;
  tile.layout = layout_field(fields, tile);
  tile.space = space_field(fields, tile);
  if (compact == 2 && tile.space == Space::kUb && tile.layout == Layout::kNz) tile.pitch = tile.rows + 1;
  if (fields.contains("count")) tile.copies = extent_field(fields, "count");
  const auto valid = [&](const std::string& key, int64_t whole) {
    return fields[key].empty() || fields[key] == "?" ? whole : extent_field(fields, key);
  };
  tile.valid_rows = valid("v_row", tile.rows);
  tile.valid_cols = valid("v_col", tile.cols);
  check_layout(reader, tile, fields["fractal"]);
  if (!is_view) check_box(reader, tile);
  // A one-row left tile is the flat vector that a GEMV reads.
  if (tile.space != Space::kL1 && tile.space != Space::kUb)
    tile.layout = tile.space == Space::kL0a && tile.rows == 1 ? Layout::kNd : Layout::kNative;
  return {tile, fields["v_row"] == "?", fields["v_col"] == "?"};
}

}  // namespace cubesim::pto
