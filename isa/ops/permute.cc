// Gathers and scatters within UB, by index and by pattern.
#include <bit>
#include <cstring>

#include "base/error.h"
#include "isa/ops/element_moves.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"

namespace cubesim {
namespace {

using vector_attr::kByRows;
using vector_attr::kPattern;
using vector_role::kIndex;
using Element = Trace::Element;

// Finds the elements of an nd window by their distance in memory from its first.
class Addressed {
 public:
  explicit Addressed(const Tile& tile)
      : tile_(tile), pitch_(std::max<int64_t>(Geometry(tile).line_stride(), 1)) {}

  std::optional<Element> at(int64_t distance) const {
    if (distance < 0 || tile_.empty()) return std::nullopt;
    const int64_t row = std::min(distance / pitch_, tile_.rows - 1);
    const int64_t col = distance - row * pitch_;
    return col < tile_.cols ? std::optional(Element{row, col}) : std::nullopt;
  }

 private:
  const Tile& tile_;
  int64_t pitch_;
};

// Calls visit(lane, its index, that index's value, the element that it points to if there is one).
template <class Visit>
void for_each_element_index(const Op& op, const Memories& memories, const Role& indexed, Visit&& visit) {
  const Tile& tile = op.tile(kIndex);
  const std::vector<int64_t> indices = read_integers(memories, tile);
  const Addressed addressed(op.tile(indexed));
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t col = 0; col < tile.cols; ++col) {
      const int64_t index = indices[row * tile.cols + col];
      visit(Element{row, col}, Element{row, col}, index, addressed.at(index));
    }
  }
}

int64_t block_elements(const Op& op) { return kBlockBytes / host_bytes(op.out().type); }

// Likewise, where an index is the byte offset of a block of lanes.
template <class Visit>
void for_each_block_index(const Op& op, const Memories& memories, Visit&& visit) {
  const std::vector<int64_t> offsets = read_integers(memories, op.tile(kIndex));
  const Addressed addressed(op.a());
  const int64_t size = host_bytes(op.a().type);
  const int64_t block = block_elements(op);
  for (int64_t row = 0; row < op.out().rows; ++row) {
    for (int64_t col = 0; col < op.out().cols; ++col) {
      const int64_t offset = offsets[row * op.tile(kIndex).cols + col / block];
      const bool on_element = offset >= 0 && offset % size == 0;
      visit(Element{row, col}, Element{row, col / block}, offset,
            on_element ? addressed.at(offset / size + col % block) : std::nullopt);
    }
  }
}

// These two give visitors for the functions above.
auto fetch_into(Trace& trace) {
  return [&trace](Element lane, Element index, int64_t /*value*/, std::optional<Element> from) {
    trace.copies(lane, kIndex, index);
    if (from) trace.copies(lane, Role::kA, *from);
  };
}

auto note_strays(std::vector<StrayIndex>& strays, const Role& indexed) {
  return [&strays, &indexed](Element /*lane*/, Element index, int64_t value, std::optional<Element> target) {
    if (!target) strays.push_back({&kIndex, index, value, &indexed});
  };
}

// The usual case, which needs no division: the window has no gaps, and every index is inside it.
bool are_plain_offsets(const std::vector<int64_t>& indices, const Tile& indexed) {
  if (indexed.rows != 1 && Geometry(indexed).line_stride() != indexed.cols) return false;
  const int64_t size = indexed.rows * indexed.cols;
  return std::ranges::all_of(indices, [size](int64_t index) { return index >= 0 && index < size; });
}

template <const Role& kIndexed>
std::vector<StrayIndex> stray_elements(const Op& op, const Memories& memories) {
  if (are_plain_offsets(read_integers(memories, op.tile(kIndex)), op.tile(kIndexed))) return {};
  std::vector<StrayIndex> strays;
  for_each_element_index(op, memories, kIndexed, note_strays(strays, kIndexed));
  return strays;
}

template <const Role& kIndexed>
OpDef indexed_op(std::string name) {
  OpDef def =
      vector_op(std::move(name), Flow::kTraced, {ub_source(Role::kA), ub_source(kIndex, kIndexTypes)});
  def.check_form = [](const Op& op) {
    require_one_data_type(op);
    require_row_major(op, kIndexed);
    if (bits_of(op.a().type) < 8)
      fail("{} takes elements of 8 bits or more; name the bytes as u8", op.def->name);
  };
  def.stray_indices = stray_elements<kIndexed>;
  def.execute = execute_trace;
  return def;
}

// Row by row, the indices are scaled to bytes and then followed.
Cost gather_cost(const Op& op, const CoreSpec& core, const Tile& lanes) {
  VectorWork work(op, core, lanes);
  const int64_t lines = by_column(lanes.layout) ? lanes.cols : lanes.rows;
  return work.add(CostClass::kGather, lines * work.repeats_in_line(), lines).cost();
}

void execute_gather(const Op& op, const Memories& memories) {
  const std::vector<int64_t> indices = read_integers(memories, op.tile(kIndex));
  if (!are_plain_offsets(indices, op.a())) return execute_trace(op, memories);
  const uint8_t* from = memories.of(op.a()) + Geometry(op.a()).first_byte();
  with_code_of(op.a().type, [&]<class Code>(Code) {
    std::vector<Code> result(indices.size());
    for (size_t i = 0; i < indices.size(); ++i)
      std::memcpy(&result[i], from + indices[i] * sizeof(Code), sizeof(Code));
    scatter_tile(memories.of(op.out()), op.out(), reinterpret_cast<const uint8_t*>(result.data()));
  });
}

OpDef vgather() {
  OpDef def = indexed_op<Role::kA>("vgather");
  def.shape = [](Op& op) {
    const Extents extents = clipped(op, Role::kOut);
    set_window(op, Role::kOut, extents);
    set_window(op, kIndex, extents);
  };
  def.cost = [](const Op& op, const CoreSpec& core) { return gather_cost(op, core, op.out()); };
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    for_each_element_index(op, memories, Role::kA, fetch_into(trace));
  };
  def.execute = execute_gather;
  return def;
}

OpDef gather_blocks() {
  OpDef def = indexed_op<Role::kA>("vgather_blocks");
  def.shape = [](Op& op) {
    const Extents extents = clipped(op, Role::kOut);
    set_window(op, Role::kOut, extents);
    set_window(
        op, kIndex,
        {extents.rows, ceil_div(std::clamp<int64_t>(extents.cols, 0, kMaxElements), block_elements(op))});
  };
  def.cost = one_pass<CostClass::kBlockGather>;
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    for_each_block_index(op, memories, fetch_into(trace));
  };
  def.stray_indices = [](const Op& op, const Memories& memories) {
    std::vector<StrayIndex> strays;
    for_each_block_index(op, memories, note_strays(strays, Role::kA));
    return strays;
  };
  return def;
}

void trace_scatter(const Op& op, const Memories& memories, Trace& trace) {
  std::vector<std::optional<Element>> winners(op.out().rows * op.out().cols);
  for_each_element_index(op, memories, Role::kOut,
                         [&](Element lane, Element index, int64_t /*value*/, std::optional<Element> to) {
                           // An undefined index might have pointed anywhere.
                           trace.mixes(to.value_or(Element{0, 0}), kIndex, index);
                           if (to) winners[to->row * op.out().cols + to->col] = lane;
                         });
  for (int64_t i = 0; i < std::ssize(winners); ++i) {
    if (const auto& lane = winners[i]) trace.copies({i / op.out().cols, i % op.out().cols}, Role::kA, *lane);
  }
}

OpDef vscatter() {
  OpDef def = indexed_op<Role::kOut>("vscatter");
  def.pipe_on = [](const Op& /*op*/, const CoreSpec& core) {
    return core.vector_pipe_scatters ? Pipe::kVector : Pipe::kScalar;
  };
  def.shape = [](Op& op) {
    const Extents extents = clipped(op, Role::kA);
    set_window(op, Role::kA, extents);
    set_window(op, kIndex, extents);
    if (op.a().empty()) set_window(op, Role::kOut, {});
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    // Two loads and a store for each element.
    Cost cost = core.vector_pipe_scatters ? gather_cost(op, core, op.a())
                                          : scalar_accesses(core, 3 * op.a().rows * op.a().cols);
    cost.occupancy += one_pass<CostClass::kCopy>(op, core).occupancy;
    return cost;
  };
  def.trace = trace_scatter;
  return def;
}

constexpr int64_t kPeriod = 4;
constexpr int64_t kWholePattern = (1 << kPeriod) - 1;

bool is_picked(const Op& op, int64_t col) { return (op.integer(kPattern) >> col % kPeriod & 1) != 0; }

// Picking rows is picking the columns of the transposes.
void shape_pattern(Op& op, const Role& whole, const Role& packed) {
  set_window(op, whole, clipped(op, whole));
  if (op.on(kByRows)) {
    for (const Role* role : {&whole, &packed}) op.operands[*role].tile = op.tile(*role).transpose();
  }
  const Tile& tile = op.tile(whole);
  const int64_t cols = std::max<int64_t>(tile.cols, 0);
  const int64_t pattern = op.integer(kPattern);
  // A pattern that check_shape will reject must not pass for an empty result.
  const auto bits = static_cast<uint64_t>(pattern > 0 && pattern <= kWholePattern ? pattern : kWholePattern);
  const int64_t picked =
      cols / kPeriod * std::popcount(bits) + std::popcount(bits & ((1U << cols % kPeriod) - 1));
  set_window(op, packed, {tile.rows, picked});
}

// Calls visit(element of the whole, its place among the picked).
template <class Visit>
void for_each_picked(const Op& op, const Tile& whole, Visit&& visit) {
  for (int64_t col = 0, packed = 0; col < whole.cols; ++col) {
    if (!is_picked(op, col)) continue;
    for (int64_t row = 0; row < whole.rows; ++row) visit(Element{row, col}, Element{row, packed});
    ++packed;
  }
}

OpDef pattern_op(std::string name) {
  OpDef def = vector_op(std::move(name), Flow::kTraced, {ub_source(Role::kA)});
  def.attrs.push_back({.attr = &kPattern, .required = true});
  add_settings(def, {&kByRows});
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    const int64_t pattern = op.integer(kPattern);
    return (pattern > 0 && pattern <= kWholePattern) ||
           diagnostics.reject(FindingKind::kShape, "pattern is {}; give 1 to {}", pattern, kWholePattern);
  };
  def.execute = execute_trace;
  return def;
}

OpDef pick() {
  OpDef def = pattern_op("vpick");
  def.shape = [](Op& op) { shape_pattern(op, Role::kA, Role::kOut); };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return op.on(kByRows) ? one_pass<CostClass::kCopy>(op, core)
                          : VectorWork(op, core, op.a()).pass(CostClass::kPick).cost();
  };
  def.trace = [](const Op& op, const Memories& /*memories*/, Trace& trace) {
    for_each_picked(op, op.a(),
                    [&](Element whole, Element packed) { trace.copies(packed, Role::kA, whole); });
  };
  return def;
}

OpDef spread() {
  OpDef def = pattern_op("vspread");
  def.shape = [](Op& op) { shape_pattern(op, Role::kOut, Role::kA); };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return VectorWork(op, core, op.out())
        .pass(CostClass::kCopy)
        .pass(op.on(kByRows) ? CostClass::kCopy : CostClass::kPick)
        .cost();
  };
  def.trace = [](const Op& op, const Memories& /*memories*/, Trace& trace) {
    for_each_picked(op, op.out(),
                    [&](Element whole, Element packed) { trace.copies(whole, Role::kA, packed); });
  };
  return def;
}

}  // namespace

std::vector<OpDef> permute_ops() { return {vgather(), gather_blocks(), vscatter(), pick(), spread()}; }

}  // namespace cubesim
