#include "isa/ops/lane_settings.h"

#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kAStride, vector_attr::kBStride, vector_attr::kCStride, vector_attr::kLanes,
    vector_attr::kLanesHigh, vector_attr::kOutStride;

constexpr int64_t kLargestStride = 65535;
constexpr int64_t kMostLanes = 1 << 22;

// No program gives this. It says that the windows have been made to span their strides.
constexpr Attr kSpanned{"spanned"};

struct StrideKey {
  const Role* role;
  const Attr* attr;
};
constexpr auto kStrides = std::to_array<StrideKey>({{&Role::kOut, &kOutStride},
                                                    {&Role::kA, &kAStride},
                                                    {&Role::kB, &kBStride},
                                                    {&vector_role::kC, &kCStride}});

int64_t stride_of(const Op& op, const Role& role) {
  const auto* key = std::ranges::find(kStrides, &role, &StrideKey::role);
  return key != kStrides.end() && op.has(*key->attr) ? op.integer(*key->attr) : 1;
}

bool names_strides(const Op& op) {
  return std::ranges::any_of(kStrides, [&](const StrideKey& key) { return op.has(*key.attr); });
}

bool is_masked(const Op& op) { return op.has(kLanes) || op.has(kLanesHigh); }
int64_t block_elements(const Tile& tile) { return kBlockBytes * 8 / bits_of(tile.type); }

// Why the strides cannot be followed, if they cannot.
std::optional<std::string> stride_fault(const Op& op) {
  for (const auto& [role, attr] : kStrides) {
    const Tile& tile = op.tile(*role);
    const int64_t stride = stride_of(op, *role);
    const int64_t least = *role == Role::kOut ? 1 : 0;
    if (stride < least || stride > kLargestStride)
      return fmt::format("{} is {}; give {} to {}", attr->name, stride, least, kLargestStride);
    if (stride != 1 && (!tile || tile.layout != Layout::kNd))
      return fmt::format("{} needs '{}' to be an nd tile; remove it", attr->name, role->name);
    if (!tile) continue;
    if (!has_sane_fields(tile) || tile.row + tile.rows > tile.padded_rows() ||
        tile.col + tile.cols > tile.padded_cols())
      return fmt::format("the window of '{}' reaches outside its box; clip it with rows= and cols=",
                         role->name);
    if (tile.rows * tile.cols > kMostLanes)
      return fmt::format("'{}' has more than {} lanes; use a smaller tile", role->name, kMostLanes);
    const Tile lanes = stride == 0 ? op.out().with_extents(op.out().rows, tile.cols) : op.out();
    if (!fits_or_repeats(tile, lanes))
      return fmt::format("'{}' does not fit the destination; each extent must be equal, or 1", role->name);
  }
  return std::nullopt;
}

Tile spanning(const Tile& tile, int64_t stride) {
  const int64_t pitch = Geometry(tile).line_stride();
  const int64_t block = block_elements(tile);
  const int64_t last = tile.cols - 1;
  Tile span = tile;
  span.box_rows = span.rows = 1;
  span.row = 0;
  span.col = tile.row * pitch + tile.col;
  span.cols = (tile.rows - 1) * pitch + last / block * stride * block + last % block + 1;
  span.box_cols = span.col + span.cols;
  span.pitch = tile.rows == 1 ? 0 : pitch;
  return span;
}

void span_strides(Op& op) {
  const Extents extents{op.out().rows, op.out().cols};
  for (const auto& [role, attr] : kStrides) {
    const Tile& tile = op.tile(*role);
    if (tile && *role != Role::kOut && stride_of(op, *role) == 0 && tile.cols != 1)
      set_window(op, *role, {tile.rows, std::min(extents.cols, block_elements(tile))});
  }
  if (op.out().empty() || stride_fault(op)) return;
  op.attrs[kSpanned] = Scalar(1);
  op.attrs[Attr::kRows] = Scalar(extents.rows);
  op.attrs[Attr::kCols] = Scalar(extents.cols);
  for (const auto& [role, attr] : kStrides) {
    const Tile& tile = op.tile(*role);
    if (!tile) continue;
    if (tile.cols == 1 || extents.cols <= block_elements(tile)) op.attrs.erase(*attr);
    if (stride_of(op, *role) > 1) op.operands[*role].tile = spanning(tile, stride_of(op, *role));
  }
}

void shape_lanes(Op& op) {
  clip_elementwise(op);
  if (names_strides(op)) span_strides(op);
  if (is_masked(op) || has_stride(op, Role::kOut)) op.operands[Role::kOut].access = Access::kUpdate;
}

void trace_lanes(const Op& op, const Memories& /*memories*/, Trace& trace) {
  const Extents extents = lane_extents(op);
  const Tile& out = op.out();
  const LaneMask mask(op);
  const LanePlaces targets(op, Role::kOut);
  std::vector<std::pair<const Role*, LanePlaces>> sources;
  for (const Role* role : kDataSources) {
    if (op.tile(*role)) sources.emplace_back(role, LanePlaces(op, *role));
  }
  std::vector<bool> written(out.rows * out.cols);
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t col = 0; col < extents.cols; ++col) {
      if (!mask.has(col)) continue;
      const Trace::Element target = targets.of(row, col);
      written[target.row * out.cols + target.col] = true;
      for (const auto& [role, places] : sources) trace.copies(target, *role, places.of(row, col));
    }
  }
  for (int64_t i = 0; i < std::ssize(written); ++i) {
    const Trace::Element kept{i / out.cols, i % out.cols};
    if (!written[i]) trace.copies(kept, Role::kOut, kept);
  }
}

}  // namespace

void add_lane_settings(OpDef& def) {
  add_settings(def, {&kLanes, &kLanesHigh});
  for (const auto& [role, attr] : kStrides) {
    if (def.find(*role) != nullptr) def.attrs.push_back({attr});
  }
  def.shape = shape_lanes;
  def.check_shape = lanes_fit;
  def.needs_trace = has_mask_or_strides;
  def.trace = trace_lanes;
}

bool lanes_fit(const Op& op, Diagnostics& diagnostics) {
  if (op.has(kSpanned)) return true;
  if (!names_strides(op)) return sources_fit(op, op.out(), diagnostics);
  return diagnostics.reject(FindingKind::kShape, "{}", stride_fault(op).value_or(""));
}

bool has_mask_or_strides(const Op& op) { return is_masked(op) || op.has(kSpanned); }
bool has_stride(const Op& op, const Role& role) { return stride_of(op, role) != 1; }

Extents lane_extents(const Op& op) {
  return op.has(kSpanned) ? clipped(op, Role::kOut) : Extents{op.out().rows, op.out().cols};
}

LaneMask::LaneMask(const Op& op) {
  if (!is_masked(op)) return;
  const auto is_wide = [&](const Role* role) { return op.tile(*role) && bits_of(op.tile(*role).type) > 16; };
  const bool wide = is_wide(&Role::kOut) || std::ranges::any_of(kDataSources, is_wide);
  words_ = {static_cast<uint64_t>(op.integer(kLanes)),
            static_cast<uint64_t>(op.integer(wide ? kLanes : kLanesHigh))};
}

LanePlaces::LanePlaces(const Op& op, const Role& role)
    : tile_(op.tile(role)), stride_(stride_of(op, role)), block_(block_elements(tile_)) {}

Trace::Element LanePlaces::of(int64_t row, int64_t col) const {
  if (stride_ == 1) return repeated_place(tile_, row, col);
  if (stride_ == 0) return repeated_place(tile_, row, col % block_);
  return {0, row * tile_.pitch + col / block_ * stride_ * block_ + col % block_};
}

}  // namespace cubesim
