#include "sim/values/deferred_copies.h"

#include <optional>

#include "isa/op/op_def.h"

namespace cubesim {
namespace {

// Every instruction is compared with them all. A double-buffered MX product has 16 at a time.
constexpr size_t kMostCopies = 32;

bool has_distinct_elements(const Tile& tile) {
  if (tile.step != 1) return false;
  const Tile by_row = (by_column(tile.layout) ? tile.transpose() : tile).whole_lines();
  return tile.pitch == 0 ||
         tile.pitch >= (by_row.layout == Layout::kNz ? by_row.row + by_row.rows : by_row.col + by_row.cols);
}

bool only_copies(const Op& op) {
  if (op.def->flow != Flow::kCopy || op.operands.size() != 2) return false;
  const Tile to = op.touched(Role::kOut);
  const Tile from = op.touched(Role::kA);
  return to.space != Space::kGm && to.space != Space::kUb && to.space != from.space &&
         (from.space == Space::kGm || from.space == Space::kL1) && to.type == from.type &&
         to.rows == from.rows && to.cols == from.cols && !to.empty() && has_distinct_elements(to);
}

bool have_equal_strides(const Geometry& one, const Geometry& other) {
  return one.line_stride() == other.line_stride() && one.strip_stride() == other.strip_stride() &&
         one.group_stride() == other.group_stride();
}

struct WindowOrigin {
  int64_t row, col;
};

// Where `part` starts within the window of `whole`, if each of its elements is one of that window's.
std::optional<WindowOrigin> origin_within(const Tile& part, const Tile& whole) {
  if (part.space != whole.space || part.type != whole.type || part.layout != whole.layout || part.step != 1)
    return std::nullopt;
  const Geometry geometry(whole);
  if (!have_equal_strides(Geometry(part), geometry)) return std::nullopt;
  WindowOrigin origin{part.row - whole.row, part.col - whole.col};
  // C++ kernels name a part by its own address.
  if (const int64_t bits = 8 * (part.address - whole.address); bits != 0) {
    const int64_t line_bits = geometry.width() * bits_of(whole.type);
    if (!is_fractal(whole.layout) || fractals_follow_lines(whole.layout) || bits < 0 || bits % line_bits != 0)
      return std::nullopt;
    const int64_t lines_in_strip = geometry.strip_stride() / geometry.width();
    (by_column(whole.layout) ? origin.col : origin.row) += bits / line_bits % lines_in_strip;
    (by_column(whole.layout) ? origin.row : origin.col) +=
        bits / line_bits / lines_in_strip * geometry.width();
  }
  const bool inside = origin.row >= 0 && origin.row + part.rows <= whole.rows && origin.col >= 0 &&
                      origin.col + part.cols <= whole.cols;
  return inside ? std::optional(origin) : std::nullopt;
}

Op plain_copy(const Tile& to, const Tile& from) {
  static const OpDef kCopyWindow{.execute = [](const Op& op, const Memories& memories) {
    copy_tile(memories.of(op.out()), op.out(), memories.of(op.a()), op.a());
  }};
  return {.def = &kCopyWindow,
          .operands = {{Role::kOut, {to, Access::kWrite}}, {Role::kA, {from, Access::kRead}}}};
}

}  // namespace

DeferredCopies::Span DeferredCopies::span_of(const Tile& tile) const {
  const Geometry geometry(tile);
  const auto base = reinterpret_cast<uintptr_t>(memories_.of(tile));
  return {base + geometry.first_byte(), base + geometry.end_byte()};
}

template <class Due>
void DeferredCopies::perform_if(Due&& due) {
  std::erase_if(copies_, [&](const Copy& copy) {
    if (!due(copy)) return false;
    perform_(plain_copy(copy.to, copy.from));
    return true;
  });
}

Tile DeferredCopies::holder_of(const Tile& window) {
  if (window.empty() || window.space == Space::kGm) return window;
  const Span span = span_of(window);
  for (const Copy& copy : copies_) {
    if (!copy.written.meets(span)) continue;
    const std::optional<WindowOrigin> origin = origin_within(window, copy.to);
    if (!origin) break;
    Tile source = copy.from.with_extents(window.rows, window.cols);
    source.row += origin->row;
    source.col += origin->col;
    return source;
  }
  perform_if([&](const Copy& copy) { return copy.written.meets(span); });
  return window;
}

bool DeferredCopies::defer(const Op& op) {
  if (!only_copies(op)) return false;
  const Tile to = op.touched(Role::kOut);
  const Tile from = holder_of(op.touched(Role::kA));
  const Span written = span_of(to);
  // What is overwritten whole can never be read.
  std::erase_if(copies_, [&](const Copy& old) {
    return old.written.meets(written) && (old.to == to || origin_within(old.to, to));
  });
  perform_if([&](const Copy& old) { return old.written.meets(written) || old.read.meets(written); });
  if (copies_.size() == kMostCopies) {
    perform_(plain_copy(copies_.front().to, copies_.front().from));
    copies_.erase(copies_.begin());
  }
  copies_.push_back({to, from, written, span_of(from)});
  return true;
}

void DeferredCopies::make_way_for(const TileUse& use) {
  const Tile tile = use.touched();
  if (tile.empty() || tile.space == Space::kUb || tile.space == Space::kL0c) return;
  const Span span = span_of(tile);
  perform_if(
      [&](const Copy& copy) { return copy.written.meets(span) || (use.writes() && copy.read.meets(span)); });
}

void DeferredCopies::make_way_for(const Op& op) {
  if (copies_.empty()) return;
  if (op.def->reached != nullptr) return perform_all();
  for (const auto& [role, use] : op.operands) make_way_for(use);
}

Factors DeferredCopies::make_way_for_product(const Op& product) {
  if (const TileUse* bias = product.operands.find(Role::kBias)) make_way_for(*bias);
  const Factors own = factors_of(product);
  return {holder_of(own.a), holder_of(own.b), holder_of(own.side_a), holder_of(own.side_b)};
}

void DeferredCopies::perform_all() {
  perform_if([](const Copy& /*copy*/) { return true; });
}

}  // namespace cubesim
