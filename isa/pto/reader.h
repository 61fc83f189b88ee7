// The state of translating one .pto function. Each family of operations has a file, and a table in ops.h.
#pragma once

#include <fmt/core.h>

#include <deque>

#include "isa/program/builder.h"
#include "isa/pto/operation.h"
#include "isa/pto/planner.h"

namespace cubesim::pto {

using Aliases = std::map<std::string, std::span<const Token>, std::less<>>;
using Scope = std::map<std::string, Value>;

// What only the rest of the text can tell. A function is read twice: to find this, and then with it.
struct Survey {
  Addresses addresses;
  std::map<size_t, size_t> scale_operands;  // each MX scale tile's first operand, by their ordinals
  std::set<size_t> addressed_scales;        // the scale tiles that a tget_scale_addr binds
  std::set<const Token*> unordered_fills;   // by the tfillpad's first token
  bool has_flags = false, has_addressed_tiles = false, has_planned_tiles = false;
};

class Reader {
 public:
  Reader(Program& target, const CoreSpec& core, const Aliases& aliases, const Survey& earlier)
      : program(target), chip(core), known(earlier), aliases_(aliases) {}

  // Returns what the region yields.
  std::vector<Value> read_region(const Token& region, Scope scope);
  void set_line(int line);
  int line() const { return line_; }
  // The section, with the assembler's objections first.
  Body take_code();

  const Value& value(const std::string& name) const;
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
  void expect(const Expr& condition, FindingKind kind, std::string message, std::vector<Expr> values = {});
  // A warning about the text itself, given whether or not the line runs.
  void object(FindingKind kind, std::string message);
  template <class... Args>
  void breaks_rule(fmt::format_string<Args...> text, Args&&... args) {
    object(FindingKind::kChip, fmt::format(text, std::forward<Args>(args)...));
  }
  void report_unread(const Attributes& attributes, std::string_view owner);

  // The ISA has two sets of headers. The chips of the newer, A5's, are those whose loads can transpose.
  bool has_a5_headers() const { return chip.transposing_gm; }

  Program& program;
  const CoreSpec& chip;
  const Survey& known;  // empty on the first reading
  Survey found;
  Builder out;
  Planner planner;
  std::deque<TileHandle> tiles;
  std::set<size_t> dynamic_arguments;  // those whose size only a run can tell
  // The fills of L1 that no flag from MTE2 has followed yet, with their tiles.
  std::vector<std::pair<const Token*, const TileHandle*>> open_fills;

 private:
  void read_operation(Operation& op);

  const Aliases& aliases_;
  std::vector<Scope> scopes_;
  Body objections_;
  int line_ = 1;
};

// "f16", "!pto.hif8", "f8E4M3FN"
DType element_type(std::string_view spelling);
[[noreturn]] void refuse(std::string_view what);

}  // namespace cubesim::pto
