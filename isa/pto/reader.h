// The state of translating one .pto function for one kind of core. Each family of operations has a file, and
// a table in ops.h.
#pragma once

#include <fmt/core.h>

#include <deque>

#include "isa/program/builder.h"
#include "isa/pto/fifo_state.h"
#include "isa/pto/operation.h"
#include "isa/pto/planner.h"
#include "isa/pto/source_file.h"

namespace cubesim::pto {

using Names = std::map<std::string, Value>;

// What only the rest of the text can tell. A function is read twice: to find this, and then with it.
struct Survey {
  Addresses addresses;
  std::map<size_t, size_t> scale_operands;  // each MX scale tile's first operand, by their ordinals
  std::set<size_t> addressed_scales;        // the scale tiles that a tget_scale_addr binds
  std::set<const Token*> unordered_fills;   // by the tfillpad's first token
  bool has_flags = false, has_addressed_tiles = false, has_planned_tiles = false;

  // Who runs it.
  std::set<CoreKind> sections;  // that it has, or whose functions it calls
  std::set<CoreKind> tile_users;
  bool writes_scalars = false, asks_for_subblock = false, has_unsplit_fifo = false;

  // What the two kinds of core must agree on.
  std::map<std::string, int64_t> reserved;    // each buffer's address, by its name
  std::map<std::string, int64_t> fifo_flags;  // how many cross-core flags each FIFO takes
  std::map<std::string, std::string> fifo_forms;
  std::map<std::string, std::set<int64_t>> fifo_splits;  // by FIFO and direction
  std::set<int64_t> signal_ids;                          // the flags that the kernel names itself
  std::map<size_t, int64_t> ring_bytes;  // one block's share of each argument that holds FIFOs

  bool is_done = false;
};

class Reader {
 public:
  // `other` is null if only this kind of core runs.
  Reader(Program& target, const CoreSpec& core, const SourceFile& source, CoreKind runner,
         const Survey& earlier, const Survey* other)
      : program(target), chip(core), file(source), kind(runner), known(earlier), peer(other) {}

  // Returns what the region yields, or returns.
  std::vector<Value> read_region(const Token& region, Names scope);
  void at_region_end(std::function<void()> write) { endings_.back().push_back(std::move(write)); }
  void set_line(int line);
  int line() const { return line_; }
  // The section, with the assembler's objections first.
  Body take_code();

  const Value& value(const std::string& name) const;
  bool is_tile(const std::string& name) const { return std::holds_alternative<TileHandle*>(value(name)); }
  Expr scalar(const std::string& name) const;
  std::vector<Expr> scalars(const Token* list) const;
  const GmView& view(const std::string& name) const;
  // Counts as a use of the tile's bytes.
  TileHandle& tile(const std::string& name);
  TileHandle& add_tile(TileHandle handle);
  void define(const Operation& op, Value value);
  void define(const std::string& name, Value value);
  // Whether the arguments alone decide it.
  bool is_static(const Expr& expr) const;
  std::span<const Token> resolved(std::span<const Token> type) const;

  // A warning if the condition is 0 when this line runs. Each "{}" of the message takes one of the values.
  void expect(const Expr& condition, FindingKind finding, std::string message, std::vector<Expr> values = {});
  // A warning about the text itself, given whether or not the line runs.
  void object(FindingKind finding, std::string message);
  template <class... Args>
  void breaks_rule(fmt::format_string<Args...> text, Args&&... args) {
    object(FindingKind::kChip, fmt::format(text, std::forward<Args>(args)...));
  }
  void report_unread(const Attributes& attributes, std::string_view owner);

  // The ISA has two sets of headers. The chips of the newer, A5's, are those whose loads can transpose.
  bool has_a5_headers() const { return chip.transposing_gm; }

  Program& program;
  const CoreSpec& chip;
  const SourceFile& file;
  const CoreKind kind;
  const Survey& known;  // empty on the first reading
  const Survey* const peer;
  Survey found;
  Builder out;
  Planner planner;
  std::deque<TileHandle> tiles;
  std::set<size_t> dynamic_arguments;  // those whose size only a run can tell
  // The fills of L1 that no flag from MTE2 has followed yet, with their tiles.
  std::vector<std::pair<const Token*, const TileHandle*>> open_fills;
  std::map<int64_t, Fifo> fifos;                    // by id
  std::map<std::string, int64_t> reserved_sizes;    // by buffer name
  std::map<std::string, std::string> buffer_names;  // of the values that reserved buffers gave

 private:
  void read_operation(Operation& op);

  std::vector<Names> scopes_;
  std::vector<std::vector<std::function<void()>>> endings_;  // by scope
  int64_t operations_ = 0;
  Body objections_;
  int line_ = 1;
};

// "f16", "!pto.hif8", "f8E4M3FN"
DType element_type(std::string_view spelling);
// Of a scalar: "f32", "f16", "bf16" or "f64".
std::optional<DType> real_type(std::string_view spelling);
[[noreturn]] void refuse(std::string_view what);

}  // namespace cubesim::pto
