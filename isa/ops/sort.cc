// Vector instructions that sort keys into records, and merge lists of records.
#include <cstring>

#include "base/error.h"
#include "isa/ops/element_moves.h"
#include "isa/ops/operand_lines.h"
#include "isa/ops/table.h"
#include "isa/ops/vector_cost.h"
#include "isa/ops/vector_op.h"
#include "isa/vector/sorting.h"

namespace cubesim {
namespace {

using vector_attr::kACols, vector_attr::kBCols, vector_attr::kCCols, vector_attr::kDCols,
    vector_attr::kExhausted, vector_attr::kRun;
using vector_role::kIndex;

constexpr int64_t kRecordBytes = 8;
constexpr int64_t kGroup = 32;  // keys that are sorted together, and records in a repeat
constexpr int64_t kMostLists = 4;
const std::vector<DType> kKeyTypes = {DType::kF32, DType::kF16};

int64_t record_elements(const Op& op) { return kRecordBytes / host_bytes(op.a().type); }

Cost sorting_cost(const Op& op, const CoreSpec& core, int64_t rows, int64_t records) {
  return VectorWork(op, core, op.a()).add(CostClass::kSort, rows * ceil_div(records, kGroup)).cost();
}

// Calls visit(row, the group's first column, the positions within it in sorted order).
template <class Visit>
void for_each_group(const Op& op, const Memories& memories, const std::vector<int64_t>& indices,
                    Visit&& visit) {
  const Tile& tile = op.a();
  const std::vector<float> keys = read_floats(memories, tile);
  for (int64_t row = 0; row < tile.rows; ++row) {
    const int64_t index_row = op.tile(kIndex).rows == 1 ? 0 : row;
    for (int64_t first = 0; first < tile.cols; first += kGroup) {
      const int64_t count = std::min(kGroup, tile.cols - first);
      visit(row, first,
            sorted_order(std::span(keys).subspan(row * tile.cols + first, count),
                         std::span(indices).subspan(index_row * tile.cols + first, count)));
    }
  }
}

void execute_sort(const Op& op, const Memories& memories) {
  OperandLines lines(op, memories, OperandLines::kAny);
  const Lines keys = lines.source(Role::kA);
  const Lines indices = lines.source(kIndex);
  const std::vector<int64_t> values = read_integers(memories, op.tile(kIndex));
  lines.write([&](const Lines& out) {
    for_each_group(op, memories, values, [&](int64_t row, int64_t first, const std::vector<int64_t>& order) {
      for (int64_t i = 0; i < std::ssize(order); ++i) {
        std::array<uint8_t, kRecordBytes> record{};
        std::memcpy(record.data(), keys.at(row, first + order[i]), host_bytes(keys.type));
        std::memcpy(&record[kRecordBytes / 2], indices.at(row, first + order[i]), kRecordBytes / 2);
        std::ranges::copy(record, out.at(row, (first + i) * record_elements(op)));
      }
    });
  });
}

// Every key of a group has a say in every record of it.
void trace_sort(const Op& op, const Memories& memories, Trace& trace) {
  const int64_t width = record_elements(op);
  const auto visit = [&](int64_t row, int64_t first, const std::vector<int64_t>& order) {
    const int64_t count = std::ssize(order);
    for (int64_t i = 0; i < count * width; ++i) {
      const Trace::Element part{row, first * width + i};
      for (int64_t key = first; key < first + count; ++key) trace.mixes(part, Role::kA, {row, key});
      if (i % width >= width / 2)
        trace.copies(part, kIndex, repeated_place(op.tile(kIndex), row, first + order[i / width]));
    }
  };
  for_each_group(op, memories, read_integers(memories, op.tile(kIndex)), visit);
}

OpDef sort() {
  OpDef def = vector_op("vsort32", Flow::kTraced,
                        {ub_source(Role::kA), ub_source(kIndex, {DType::kU32, DType::kS32})}, kKeyTypes);
  def.shape = [](Op& op) {
    const Extents keys = clipped(op, Role::kA);
    set_window(op, Role::kA, keys);
    set_window(op, kIndex, {op.tile(kIndex).rows == 1 ? 1 : keys.rows, keys.cols});
    set_window(op, Role::kOut,
               {keys.rows, std::clamp<int64_t>(keys.cols, 0, kMaxElements) * record_elements(op)});
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return sorting_cost(op, core, op.a().rows, op.a().cols);
  };
  def.trace = trace_sort;
  def.execute = execute_sort;
  return def;
}

// A stretch of one row of a source.
struct List {
  const Role* role;
  Trace::Element first;
  std::vector<float> keys;
};

List list_in(const Op& op, const Memories& memories, const Role& role, Trace::Element first,
             int64_t elements) {
  const std::vector<float> values = read_floats(memories, part_of(op.tile(role), first, {1, elements}));
  List list{&role, first};
  for (int64_t at = 0; at < elements; at += record_elements(op)) list.keys.push_back(values[at]);
  return list;
}

std::vector<uint8_t> merge_order(const Op& op, const std::vector<List>& lists) {
  std::vector<std::span<const float>> keys;
  keys.reserve(lists.size());
  for (const List& list : lists) keys.emplace_back(list.keys);
  return merged_order(keys, op.on(kExhausted));
}

// Writes from `start` on, as far as the destination goes. Returns the column that it reached.
int64_t trace_merge(const Op& op, const std::vector<List>& lists, Trace::Element start, Trace& trace) {
  const int64_t width = record_elements(op);
  std::array<int64_t, kMostLists> taken{};
  const auto head = [&](size_t list, int64_t part) {
    return Trace::Element{lists[list].first.row, lists[list].first.col + taken[list] * width + part};
  };
  int64_t col = start.col;
  for (const size_t winner : merge_order(op, lists)) {
    for (int64_t part = 0; part < width && col < op.out().cols; ++part, ++col) {
      trace.copies({start.row, col}, *lists[winner].role, head(winner, part));
      for (size_t list = 0; list < lists.size(); ++list) {
        if (taken[list] < std::ssize(lists[list].keys))
          trace.mixes({start.row, col}, *lists[list].role, head(list, 0));
      }
    }
    ++taken[winner];
  }
  return col;
}

OpDef merge_runs() {
  OpDef def = vector_op("vmerge_runs", Flow::kTraced, {ub_source(Role::kA)}, kKeyTypes);
  def.attrs.push_back({.attr = &kRun, .required = true});
  def.shape = [](Op& op) {
    const Extents extents = clipped(op, Role::kOut);
    set_window(op, Role::kOut, extents);
    set_window(op, Role::kA, extents);
  };
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    const int64_t run = op.integer(kRun);
    if (run > 0 && run <= op.a().cols && run % record_elements(op) == 0 &&
        op.a().cols % (kMostLists * run) == 0)
      return true;
    return diagnostics.reject(
        FindingKind::kShape,
        "{} columns are not fours of runs of {} elements, with {} elements to a record; change run= or cols=",
        op.a().cols, run, record_elements(op));
  };
  def.cost = [](const Op& op, const CoreSpec& core) {
    return sorting_cost(op, core, op.a().rows, op.a().cols / record_elements(op));
  };
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    const int64_t run = op.integer(kRun);
    for (int64_t row = 0; row < op.a().rows; ++row) {
      for (int64_t first = 0; first < op.a().cols; first += kMostLists * run) {
        std::vector<List> lists;
        for (int64_t i = 0; i < kMostLists; ++i)
          lists.push_back(list_in(op, memories, Role::kA, {row, first + i * run}, run));
        trace_merge(op, lists, {row, first}, trace);
      }
    }
  };
  def.execute = execute_trace;
  return def;
}

constexpr std::array kListLengths = {&kACols, &kBCols, &kCCols, &kDCols};  // of kDataSources

// Returns the elements in all.
int64_t clip_lists(Op& op) {
  int64_t total = 0;
  for (size_t i = 0; i < kDataSources.size(); ++i) {
    const Role& role = *kDataSources[i];
    if (!op.tile(role)) continue;
    set_window(op, role, {1, clipped(op, role, Attr::kRows, *kListLengths[i]).cols});
    total += std::clamp<int64_t>(op.tile(role).cols, 0, kMaxElements);
  }
  return total;
}

std::vector<List> lists_of(const Op& op, const Memories& memories) {
  std::vector<List> lists;
  for (const Role* role : kDataSources) {
    if (op.tile(*role)) lists.push_back(list_in(op, memories, *role, {0, 0}, op.tile(*role).cols));
  }
  return lists;
}

void check_lists(const Op& op) {
  if (op.tile(vector_role::kD) && !op.tile(vector_role::kC))
    fail("{} has d= but no c=; name the third list c", op.def->name);
  for (const Role* role : kDataSources) {
    if (op.tile(*role) && op.tile(*role).type != op.a().type)
      fail("the lists of {} differ in type; give them all one", op.def->name);
  }
}

OpDef list_op(std::string name, std::vector<DType> results) {
  OpDef def = vector_op(std::move(name), Flow::kTraced,
                        {ub_source(Role::kA, kKeyTypes), ub_source(Role::kB),
                         optional_ub_source(vector_role::kC), optional_ub_source(vector_role::kD)},
                        std::move(results));
  def.attrs.clear();
  add_settings(def, {&kACols, &kBCols, &kCCols, &kDCols, &kExhausted});
  def.check_form = check_lists;
  def.check_shape = [](const Op& op, Diagnostics& diagnostics) {
    return std::ranges::all_of(kDataSources, [&](const Role* role) {
      const int64_t length = op.tile(*role).cols;
      return length % record_elements(op) == 0 ||
             diagnostics.reject(FindingKind::kShape,
                                "the list '{}' has {} elements; give whole records of {}", role->name, length,
                                record_elements(op));
    });
  };
  return def;
}

OpDef merge() {
  OpDef def = list_op("vmerge", kKeyTypes);
  add_settings(def, {&Attr::kCols});
  def.check_form = [](const Op& op) {
    check_lists(op);
    require_one_data_type(op);
  };
  def.shape = [](Op& op) {
    set_window(op, Role::kOut, {1, std::min(clipped(op, Role::kOut).cols, clip_lists(op))});
    if (op.on(kExhausted)) op.operands[Role::kOut].access = Access::kUpdate;
  };
  // It merges all into scratch, and copies what fits.
  def.cost = [](const Op& op, const CoreSpec& core) {
    int64_t records = 0;
    for (const Role* role : kDataSources) records += op.tile(*role).cols / record_elements(op);
    return VectorWork(op, core, op.out())
        .add(CostClass::kSort, ceil_div(records, kGroup))
        .pass(CostClass::kCopy)
        .cost();
  };
  def.trace = [](const Op& op, const Memories& memories, Trace& trace) {
    for (int64_t col = trace_merge(op, lists_of(op, memories), {0, 0}, trace); col < op.out().cols; ++col)
      trace.copies({0, col}, Role::kOut, {0, col});
  };
  def.execute = execute_trace;
  return def;
}

OpDef merge_counts() {
  OpDef def = list_op("vmerge_counts", {DType::kS16});
  def.shape = [](Op& op) {
    clip_lists(op);
    set_window(op, Role::kOut, {1, kMostLists});
  };
  // The merge has left them in a register.
  def.cost = [](const Op& /*op*/, const CoreSpec& core) { return scalar_accesses(core, 1); };
  def.trace = [](const Op& op, const Memories& /*memories*/, Trace& trace) {
    for (const Role* role : kDataSources) {
      for (int64_t key = 0; op.on(kExhausted) && key < op.tile(*role).cols; key += record_elements(op)) {
        for (int64_t list = 0; list < kMostLists; ++list) trace.mixes({0, list}, *role, {0, key});
      }
    }
  };
  def.execute = [](const Op& op, const Memories& memories) {
    std::array<int16_t, kMostLists> counts{};
    for (const uint8_t list : merge_order(op, lists_of(op, memories))) ++counts[list];
    scatter_tile(memories.of(op.out()), op.out(), reinterpret_cast<const uint8_t*>(counts.data()));
  };
  return def;
}

}  // namespace

std::vector<OpDef> sort_ops() { return {sort(), merge_runs(), merge(), merge_counts()}; }

}  // namespace cubesim
