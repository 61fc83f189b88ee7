#include "sim/checks/undefined_flow.h"

#include <cmath>

#include "isa/arithmetic/values.h"
#include "isa/ops/transfer_keys.h"
#include "sim/checks/traced_labels.h"

namespace cubesim {
namespace {

// Stands for undefined data where a NaN would not survive: in an integer, or through a scale or saturation.
constexpr double kJunk = 12345;

Patches transposed(Patches patches) {
  for (Patch& patch : patches) patch = patch.transposed();
  return patches;
}

void append(Patches& to, const Patches& more) { to.insert(to.end(), more.begin(), more.end()); }

// An extent of 1 in `source` repeats over `out`.
Patches spread(Patches patches, const Tile& source, const Tile& out) {
  for (Patch& patch : patches) {
    if (source.rows == 1) patch.rows = out.rows;
    if (source.cols == 1) patch.cols = out.cols;
  }
  return patches;
}

// The first strip of fractals lies where it should at any pitch. This is the rest, which may be empty.
Patch beyond_first_strip(const Tile& tile) {
  const bool cuts_lines = fractals_follow_lines(tile.layout);
  const int64_t strip = cuts_lines ? kFractalLines : line_elements(tile.space, tile.type);
  if (cuts_lines != by_column(tile.layout)) {
    const int64_t skipped = std::clamp<int64_t>(strip - tile.row, 0, tile.rows);
    return {.row = skipped, .rows = tile.rows - skipped, .cols = tile.cols};
  }
  const int64_t skipped = std::clamp<int64_t>(strip - tile.col, 0, tile.cols);
  return {.col = skipped, .rows = tile.rows, .cols = tile.cols - skipped};
}

}  // namespace

Patches UndefinedFlow::read(const Started& started, const Tile& tile) {
  if (!tile || tile.empty()) return {};
  if (tile.space == Space::kGm) {
    origins_.note_load(tile);
    const auto found = gm_.find(tile.argument);
    Patches patches = found == gm_.end() ? Patches() : found->second.undefined(tile);
    for (Patch& patch : patches) {
      if (patch.label == kNeverWritten) patch.label = origins_.unpushed(started.op);
    }
    return patches;
  }
  TileWrites& writes = writes_[tile.space];
  Patches patches = memories_[tile.space].undefined(tile);
  for (Patch& patch : patches) {
    if (patch.label != kNeverWritten && !origins_.is_scratch(patch.label)) continue;
    const TileWrites::Write* around = writes.with_box_around(patch.of(tile));
    if (around == nullptr) around = empty_writes_[tile.space].with_box_around(patch.of(tile));
    if (around != nullptr && (patch.label == kNeverWritten || !around->covers(patch.of(tile)))) {
      patch.label = origins_.padding(context_, *around->site, around->window);
    } else if (patch.label == kNeverWritten) {
      patch.label = origins_.never_written(context_, started, tile);
    }
  }
  if (!is_cube_tile(tile)) return patches;
  if (tile.space == Space::kL0c && &tile != &started.op.out()) writes.note_read(tile);
  const TileWrites::Write* last = writes.at(Bytes(tile.address));
  if (last == nullptr || !is_cube_tile(last->window) || fractal_pitch(last->window) == fractal_pitch(tile))
    return patches;
  Patch scrambled = beyond_first_strip(tile);
  if (scrambled.of(tile).empty()) return patches;
  // What it finds unwritten at the wrong pitch is only a symptom.
  scrambled.label =
      origins_.wrong_pitch(started, tile, *last->site, fractal_pitch(last->window), fractal_pitch(tile));
  return {scrambled};
}

Patches UndefinedFlow::copied(const Started& started) {
  const Op& op = started.op;
  const TileUse& source = op.operands.at(Role::kA);
  const bool touches_more = source.extra_rows != 0 || source.extra_cols != 0;
  Patches patches = touches_more ? read(started, source.touched()) : read(started, source.tile);
  const Tile& words = op.tile(Role::kWords);
  append(patches, spread(read(started, words), words, op.out()));
  return patches;
}

Patches UndefinedFlow::elementwise(const Started& started) {
  Patches patches;
  for (const auto& [role, use] : started.op.operands) {
    if (!use.writes()) append(patches, spread(read(started, use.tile), use.tile, started.op.out()));
  }
  return patches;
}

// Each line of the factor that has anything undefined gives a line of `length` undefined results.
void UndefinedFlow::add_summed_lines(const Issued& op, const Factor& factor, int64_t length, Patches& lines) {
  // Patches come in bands of the same rows.
  for (auto band = factor.patches.begin(); band != factor.patches.end();) {
    Patch line{.row = band->row, .rows = band->rows, .cols = length, .label = band->label};
    int64_t padding = 0;
    for (; band != factor.patches.end() && band->row == line.row; ++band) {
      if (origins_.is_padding(band->label)) {
        padding += band->cols;
      } else {
        line.label = band->label;
      }
    }
    if (origins_.is_padding(line.label) && padding < factor.tile.cols)
      line.label = origins_.summed(line.label, op);
    lines.push_back(line);
  }
}

Patches UndefinedFlow::reduced(const Started& started) {
  const Issued& op = started.op;
  Factor source{op.a(), read(started, op.a())};
  if (op.out().cols != source.tile.cols) {
    Patches rows;
    add_summed_lines(op, source, 1, rows);
    source = {source.tile.with_extents(source.tile.rows, 1), rows};
  }
  if (op.out().rows == source.tile.rows) return source.patches;
  Patches cols;
  add_summed_lines(op, {source.tile.transpose(), in_bands(transposed(source.patches))}, 1, cols);
  return transposed(cols);
}

// Any integer times zero is zero, so a kernel need zero the padding of K in only one of its operands.
void UndefinedFlow::drop_what_meets_zeros(const Started& started, Factor& factor, const Factor& other) {
  const int64_t depth = factor.tile.cols;
  const auto is_whole_lines = [&](const Patch& patch) { return patch.cols == depth; };
  if (depth != other.tile.cols || std::ranges::all_of(factor.patches, is_whole_lines)) return;
  std::vector<double> values;
  read_values(effects_.caught_up(started.core), other.tile, other.tile.rows, depth, values);
  for (const Patch& patch : other.patches) {
    // A whole line that is undefined gives undefined results of its own.
    for (int64_t row = patch.row; row < patch.row + patch.rows; ++row)
      std::fill_n(values.begin() + row * depth + patch.col, patch.cols, is_whole_lines(patch) ? 0 : kJunk);
  }
  std::erase_if(factor.patches, [&](const Patch& patch) {
    for (int64_t row = 0; row < other.tile.rows; ++row) {
      const auto met = std::span(values).subspan(row * depth + patch.col, patch.cols);
      if (std::ranges::any_of(met, [](double value) { return value != 0; })) return false;
    }
    return !is_whole_lines(patch);
  });
}

Patches UndefinedFlow::multiplied(const Started& started) {
  const Issued& op = started.op;
  const Tile& out = op.out();
  const auto left = [&](const Tile& tile) { return Factor{tile, read(started, tile)}; };
  const auto right = [&](const Tile& tile) {
    return Factor{tile.transpose(), in_bands(transposed(read(started, tile)))};
  };
  Factor a = left(op.a());
  Factor b = right(op.b());
  if (is_integer(out.type) && !(a.patches.empty() && b.patches.empty())) {
    const Factor whole_a = a;
    drop_what_meets_zeros(started, a, b);
    drop_what_meets_zeros(started, b, whole_a);
  }
  Patches patches;
  Patches cols;
  add_summed_lines(op, a, out.cols, patches);
  add_summed_lines(op, b, out.rows, cols);
  if (const Tile& side = op.tile(Role::kSideA)) add_summed_lines(op, left(side), out.cols, patches);
  if (const Tile& side = op.tile(Role::kSideB)) add_summed_lines(op, right(side), out.rows, cols);
  append(patches, transposed(cols));
  const Tile& bias = op.tile(Role::kBias);
  append(patches, spread(read(started, bias), bias, out));
  return patches;
}

Patches UndefinedFlow::traced(const Started& started) {
  const Issued& op = started.op;
  TracedLabels labels(origins_, op);
  for (const auto& [role, use] : op.operands) {
    if (use.access == Access::kRead || use.access == Access::kUpdate)
      labels.add_source(*role, use.tile, read(started, use.tile));
  }
  if (!labels.any_undefined()) return {};
  op.def->trace(op, effects_.caught_up(started.core), labels);
  return labels.result();
}

// An undefined index may hold anything, and a gather within UB does no harm by itself. Each is reported if
// what it fetches reaches the output. Returns those lanes.
Patches UndefinedFlow::check_indices(const Started& started) {
  const Issued& op = started.op;
  const std::vector<StrayIndex> strays = op.def->stray_indices(op, effects_.caught_up(started.core));
  if (strays.empty()) return {};
  const Tile& indices = op.tile(*strays[0].indices);
  const Tile& indexed = op.tile(*strays[0].indexed);
  const bool spoils_its_lane =
      *strays[0].indexed == Role::kA && indexed.space == Space::kUb && indices.cols == op.out().cols;
  const Patches undefined = read(started, indices);
  Patches lanes;
  for (const StrayIndex& stray : strays) {
    const Trace::Element at = stray.at;
    const auto holds_it = [&](const Patch& patch) {
      return at.row >= patch.row && at.row < patch.row + patch.rows && at.col >= patch.col &&
             at.col < patch.col + patch.cols;
    };
    if (std::ranges::any_of(undefined, holds_it)) continue;
    const auto describe = [&] {
      return fmt::format("{}: the index at [{}, {}] of {} is {}, which points to no element of {} ({})",
                         op.def->name, at.row, at.col, context_.describe(indices), stray.value,
                         context_.describe(indexed), whereabouts(started));
    };
    if (!spoils_its_lane) {
      context_.findings.add(FindingKind::kBounds, Severity::kError, {op.site->place},
                            [&] { return describe() + ". Correct or clamp it."; });
      break;
    }
    lanes.push_back({at.row, at.col, 1, 1, lanes.empty() ? origins_.stray(op, describe) : lanes[0].label});
  }
  return lanes;
}

void UndefinedFlow::spoil_scratch(const Started& started) {
  for (const auto& [role, use] : started.op.operands) {
    const Tile& tile = use.tile;
    if (use.access != Access::kScratch || tile.empty()) continue;
    const Label label = origins_.scratch(context_, started.op, tile);
    memories_[tile.space].spoil(tile, {{.rows = tile.rows, .cols = tile.cols, .label = label}});
    writes_[tile.space].forget(tile);
  }
}

void UndefinedFlow::check_discarded(const Started& started) {
  const Issued& op = started.op;
  const TileWrites::Write* last = writes_[op.out().space].at(Bytes(op.out().address));
  if (last == nullptr || !last->unread_sum) return;
  context_.findings.add(
      FindingKind::kDiscarded, Severity::kWarning, {last->site->place, op.site->place}, [&] {
        return fmt::format(
            "Line {} starts a new sum in {}, and so discards the one from line {}, which nothing has read "
            "({}). Store that "
            "first, or add to it {}.",
            op.line(), context_.describe(op.out()), last->site->place.line, whereabouts(started),
            is_pto(op.site->place) ? "with the `.acc` form" : "by giving `init` only to the first step");
      });
}

void UndefinedFlow::write_locally(const Started& started, Patches patches) {
  const Issued& op = started.op;
  const TileUse& use = op.operands.at(Role::kOut);
  const Tile& out = use.tile;
  Definedness& memory = memories_[out.space];
  const bool product = op.def->flow == Flow::kProduct;
  const bool adds = op.accumulates() && op.def->flow_of(op) != Flow::kTraced;
  if (adds) {
    append(patches, read(started, out));
  } else if (product) {
    check_discarded(started);
  }
  // A lane that is padding means nothing, whatever else went into it.
  std::stable_partition(patches.begin(), patches.end(),
                        [&](const Patch& patch) { return !origins_.is_padding(patch.label); });
  if (adds) {
    memory.spoil(out, patches);
  } else {
    const Tile touched = use.touched();
    if (product && touched != out) {
      const Label padding = origins_.padding(context_, *op.site, out);
      patches.push_back({.row = out.rows, .rows = use.extra_rows, .cols = touched.cols, .label = padding});
      patches.push_back({.col = out.cols, .rows = out.rows, .cols = use.extra_cols, .label = padding});
    }
    memory.write(touched, patches);
  }
  if (op.on(kStrip)) return writes_[out.space].forget(out);
  const bool leaves_padding = out.rows != out.padded_rows() || out.cols != out.padded_cols();
  if (leaves_padding || is_cube_tile(out)) writes_[out.space].add(out, *op.site, product);
}

// The host's buffers start as zeros, which would often give just the values that were wanted.
void UndefinedFlow::poison(const Started& started) {
  const Op& op = started.op;
  const Tile& source = op.a();
  const bool keeps_nan = !is_integer(op.out().type) && bits_of(op.out().type) >= 16 &&
                         !is_integer(source.type) && !op.on(Attr::kSaturate);
  for (const Patch& patch : memories_[source.space].undefined(source))
    effects_.fill(started.core, patch.of(source), keeps_nan ? NAN : kJunk);
}

void UndefinedFlow::store(const Started& started, const Patches& patches) {
  const Tile& out = started.op.out();
  // A FIFO's entry is on its way to another core, not out. Its ring starts undefined.
  if (started.op.has(Attr::kEntry)) return gm_[out.argument].write(out, patches);
  Patches padding;
  std::map<Label, Label> reported;  // what each has become in GM
  for (Patch patch : patches) {
    const auto [stored, is_first] = reported.try_emplace(patch.label, patch.label);
    if (is_first && origins_.may_be_padding(started.op, patch.label)) {
      stored->second = origins_.report_later(context_, started, patch);
    } else if (is_first) {
      origins_.report(context_, started, patch);
    }
    patch.label = stored->second;
    if (origins_.is_padding(patch.label)) padding.push_back(patch);
  }
  if (!patches.empty()) poison(started);
  if (padding.empty() && !gm_.contains(out.argument)) return;
  const auto [entry, is_new] = gm_.try_emplace(out.argument);
  if (is_new) {
    const int64_t size = context_.buffers[out.argument].size.count();
    entry->second.write(
        {.space = Space::kGm, .type = DType::kU8, .box_rows = 1, .box_cols = size, .rows = 1, .cols = size});
  }
  if (!started.op.on(Attr::kAtomic)) entry->second.write(out);
  entry->second.spoil(out, padding);
}

void UndefinedFlow::note_empty(const Issued& op) {
  const Tile& out = op.out();
  if (out.space == Space::kUb && out.box_rows > 0 && out.box_cols > 0)
    empty_writes_[out.space].add(out, *op.site, false);
}

void UndefinedFlow::follow(const Started& started, UndefinedFlow& destination) {
  const Op& op = started.op;
  if (!op.out()) {
    for (const Patch& patch : read(started, op.a())) origins_.report(context_, started, patch);
    return;
  }
  const Patches strays = op.def->stray_indices != nullptr ? check_indices(started) : Patches();
  Patches patches;
  switch (op.def->flow_of(op)) {
    case Flow::kNone: break;
    case Flow::kCopy: patches = copied(started); break;
    case Flow::kElementwise: patches = elementwise(started); break;
    case Flow::kReduce: patches = reduced(started); break;
    case Flow::kProduct: patches = multiplied(started); break;
    case Flow::kTraced: patches = traced(started); break;
  }
  append(patches, strays);
  spoil_scratch(started);
  if (op.out().space == Space::kGm) return store(started, patches);
  destination.write_locally(started, std::move(patches));
}

}  // namespace cubesim
