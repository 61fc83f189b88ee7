#include "isa/ops/transfer_rules.h"

#include <cmath>

#include "base/text.h"
#include "isa/numbers/quant_word.h"

namespace cubesim {
namespace {

using Space::kL1, Space::kL0a, Space::kL0b, Space::kBt, Space::kUb;

std::string type_names(const std::vector<DType>& types) {
  std::vector<std::string> names;
  for (const DType type : types) {
    if (std::ranges::count(names, name_of(type)) == 0) names.emplace_back(name_of(type));
  }
  return join(names, " or ");
}

// Follows "use", for a use that the chip has a rule about.
std::string types_for(const CoreSpec& core, TypedUse use) {
  const TypeRule& rule = *std::ranges::find(core.type_rules, use, &TypeRule::use);
  return rule.only.empty() ? "a type other than " + type_names(rule.except) : type_names(rule.only);
}

// The chip is given the window's address, so an aligned box is not enough.
void check_window_start(const Tile& tile, Bytes alignment, Diagnostics& diagnostics) {
  if (is_fractal(tile.layout)) return;
  const int64_t start = Geometry(tile).first_byte();
  if (start % alignment.count() == 0) return;
  diagnostics.warn("the window of {} starts at byte {}; start it on a multiple of {} bytes",
                   diagnostics.describe(tile), start, alignment.count());
}

void check_gap(const Tile& source, const CoreSpec& core, Diagnostics& diagnostics) {
  Geometry(source).for_each_runs([&](const Runs& runs) {
    if (runs.count == 1 || Bytes(runs.stride - runs.length) <= core.max_load_gap) return;
    diagnostics.warn("it steps over {} bytes of GM, past the limit of {} on {}; load each {} by itself",
                     runs.stride - runs.length, core.max_load_gap.count(), core.name,
                     is_fractal(source.layout) ? "strip of fractals" : "row");
  });
}

void check_ub_rows(const Tile& source, const CoreSpec& core, Diagnostics& diagnostics) {
  const Geometry geometry(source);
  if (geometry.outers() <= core.max_ub_load_rows || geometry.line_stride() == geometry.inners()) return;
  diagnostics.warn("the number of rows is {}, past the limit of {} on {}; load fewer at a time",
                   geometry.outers(), core.max_ub_load_rows, core.name);
}

void check_bias_conversion(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const DType from = op.a().type;
  const DType to = op.out().type;
  if (from == to || core.any_types) return;
  std::vector<DType> sources = {to};
  for (const ProductKind& kind : core.products) {
    if (kind.sum == to) sources.insert(sources.end(), kind.bias.begin(), kind.bias.end());
  }
  if (std::ranges::count(sources, from) > 0) return;
  diagnostics.warn("{} does not convert {} to {} on the way into BT; give the bias as {}", core.name,
                   name_of(from), name_of(to), type_names(sources));
}

void check_fractal_start(const Tile& tile, Diagnostics& diagnostics) {
  if (!is_fractal(tile.layout)) return;
  const int64_t line = line_elements(tile.space, tile.type);
  const int64_t row_unit = by_column(tile.layout) ? line : kFractalLines;
  const int64_t col_unit = by_column(tile.layout) ? kFractalLines : line;
  if (((tile.row & (row_unit - 1)) | (tile.col & (col_unit - 1))) == 0) return;
  diagnostics.warn(
      "the window of {} starts at [{}, {}], but the chip moves whole fractals; start it on multiples of "
      "[{}, {}]",
      diagnostics.describe(tile), tile.row, tile.col, row_unit, col_unit);
}

void check_move_into_l0(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& from = op.a();
  const Tile& to = op.out();
  if (is_fractal(from.layout) != is_fractal(to.layout)) {
    const Geometry geometry(from);
    if (geometry.outers() == 1 && geometry.inners() <= geometry.width()) return;
    diagnostics.warn(
        "only a load turns rows into fractals, and this goes from {} to {}; load the L1 tile as {}",
        name_of(from.layout), name_of(to.layout), is_fractal(to.layout) ? "nz or zn" : "nd");
  } else if (to.space == kL0a && transposes(op) && !core.takes(TypedUse::kTransposedIntoL0a, to.type)) {
    diagnostics.warn("{} cannot transpose {} on the way into L0A; store A as [M, K]", core.name,
                     name_of(to.type));
  }
}

// Padding at the box's edge means nothing, so a fill may as well cover it.
Tile with_edge_padding(const Tile& tile) {
  return tile.with_extents(tile.row + tile.rows >= tile.box_rows ? tile.padded_rows() - tile.row : tile.rows,
                           tile.col + tile.cols >= tile.box_cols ? tile.padded_cols() - tile.col : tile.cols);
}

void check_quant_word(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const QuantWord word(op.integer(Attr::kQuant));
  if (word.scale() != 0 && !std::isnormal(word.scale())) {
    diagnostics.warn(
        "the quant word's scale is {}, and may not be NaN, infinite or subnormal; put a normal "
        "f32 in bits 0 to 31",
        word.scale());
  } else if (word.shift() != 0 && !core.quant_shift) {
    diagnostics.warn(
        "{} ignores the quant word's shift of {}; clear bits 32 to 36, and divide the scale by {} "
        "if the shift is meant",
        core.name, word.shift(), 1 << word.shift());
  }
}

// One column of the fixpipe's own fractals, which have 16 columns whatever the type.
bool is_one_strip(const Tile& out) {
  return out.layout == Layout::kNd && out.cols <= kFractalLines && out.pitch == kFractalLines;
}

void check_write_to_l1(const Tile& out, const CoreSpec& core, Diagnostics& diagnostics) {
  if (!core.takes(TypedUse::kL0cToL1, out.type)) {
    diagnostics.warn("{} does not write {} from L0C to L1; use {}, or go through GM", core.name,
                     name_of(out.type), types_for(core, TypedUse::kL0cToL1));
  } else if (core.only_nz_to_l1 && out.layout != Layout::kNz && !is_one_strip(out)) {
    diagnostics.warn("{} writes only nz from L0C to L1, and this is {}; remove the layout, or go through GM",
                     core.name, name_of(out.layout));
  }
  check_window_start(out, core.alignment[kL1], diagnostics);
}

// The fixpipe's own fractals have 16 columns. It merges pairs of them, or splits them, to make lines of 32
// bytes.
void check_fractal_output(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& out = op.out();
  const int64_t line = line_elements(out.space, out.type);
  const bool splits = line < kFractalLines;
  if (core.any_types) return;
  if (out.layout != Layout::kNz) {
    diagnostics.warn("the fixpipe does not write {}; use nd, dn or nz", name_of(out.layout));
  } else if (splits && !core.takes(TypedUse::kChannelSplit, out.type)) {
    diagnostics.warn(
        "nz {} has fractals of {} columns, but {} writes those of this type with 16; store nd, "
        "which gives the chip's bytes if each 16 columns are a tile of pitch 16",
        name_of(out.type), line, core.name);
  } else if (splits && op.on(Attr::kUnitFlag)) {
    diagnostics.warn(
        "nz {} has fractals of {} columns, which need channel split, and that cannot be used with "
        "the unit flag; store nd, or use flags between the cube and the fixpipe",
        name_of(out.type), line);
  } else if (out.col % line != 0 || round_up(out.cols, kFractalLines) % line != 0) {
    diagnostics.warn(
        "nz {} has fractals of {} columns, which the chip makes from whole sets of 16, and this "
        "writes columns {} to {}; store whole fractals, or nd",
        name_of(out.type), line, out.col, out.col + out.cols - 1);
  }
}

}  // namespace

void check_load_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  if (op.out().space == kUb) return check_ub_rows(op.a(), core, diagnostics);
  check_window_start(op.out(), core.alignment[kL1], diagnostics);
  if (is_fractal(op.a().layout) == is_fractal(op.out().layout)) check_gap(op.a(), core, diagnostics);
}

void check_store_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  if (op.word<Atomic>(Attr::kAtomic) != Atomic::kAdd || core.takes(TypedUse::kAtomicAdd, op.out().type))
    return;
  diagnostics.warn("{} has no atomic add of {}; use {}", core.name, name_of(op.out().type),
                   types_for(core, TypedUse::kAtomicAdd));
}

void check_move_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Space to = op.out().space;
  if (to == kBt) check_bias_conversion(op, core, diagnostics);
  if (to == kL0a || to == kL0b) check_move_into_l0(op, core, diagnostics);
  for (const Tile* tile : {&op.a(), &op.out()}) {
    check_fractal_start(*tile, diagnostics);
    check_window_start(*tile, core.alignment[tile->space], diagnostics);
  }
}

void check_fill_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  if (op.out().space != kL1) return;
  if (op.pipe != Pipe::kMte2)
    return diagnostics.warn(
        "the chip fills L1 on mte2; remove `pipe=`, and order the fill as you would a load");
  const int64_t block = core.fill_block.count();
  bool whole_blocks = true;
  Geometry(with_edge_padding(op.out())).for_each_runs([&](const Runs& runs) {
    whole_blocks &= (runs.start | runs.length | (runs.count > 1 ? runs.stride : 0)) % block == 0;
  });
  if (whole_blocks) return;
  diagnostics.warn(
      "the chip fills whole blocks of {} bytes, and [{}, {}] at [{}, {}] of {} covers parts of "
      "some; fill whole lines, as a load zeroes the rest of its last one",
      block, op.out().rows, op.out().cols, op.out().row, op.out().col, diagnostics.describe(op.out()));
}

void check_fixpipe_rules(const Op& op, const CoreSpec& core, Diagnostics& diagnostics) {
  const Tile& out = op.out();
  check_store_rules(op, core, diagnostics);
  if (op.has(Attr::kQuant)) check_quant_word(op, core, diagnostics);
  if (out.space == kL1) check_write_to_l1(out, core, diagnostics);
  if (is_fractal(out.layout)) check_fractal_output(op, core, diagnostics);
  if (out.layout == Layout::kDn)
    check_window_start(out, core.alignment_of(out.space, AlignedUse::kColumnStore), diagnostics);
}

}  // namespace cubesim
