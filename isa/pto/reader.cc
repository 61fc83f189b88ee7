#include "isa/pto/reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/ops.h"

namespace cubesim::pto {
namespace {

// A value stays an expression up to these sizes. One that only arguments decide may be a buffer's size, so
// it is kept for longer.
constexpr int kInlineTerms = 8;
constexpr int kInlineStaticTerms = 96;
// Past these, a saved program could not hold what is built on a value.
constexpr int kInlineDepth = kMaxNesting - 8;
constexpr int kInlineOffsetTerms = Expr::kMaxTerms / 2;
// Calls are inlined, so a small file could otherwise stand for an endless one.
constexpr int64_t kMostOperations = 1'000'000;

int nesting_of(const Expr& expr) {
  int deepest = 0;
  for (const Expr& operand : expr.operands()) deepest = std::max(deepest, 1 + nesting_of(operand));
  return deepest;
}

const OpTable& all_ops() {
  static const OpTable kAll = [] {
    OpTable all;
    for (const auto family : {control_ops, scalar_ops, sync_ops, view_ops, tile_ops, load_ops, move_ops,
                              store_ops, product_ops, real_ops, element_ops, subview_ops, vector_math_ops,
                              vector_move_ops, vector_index_ops, signal_ops, fifo_ops, comm_ops})
      all.merge(family());
    return all;
  }();
  return kAll;
}

}  // namespace

void refuse(std::string_view what) {
  throw Refusal(fmt::format(
      "{} is outside the part of .pto that cubesim reads; leave it out, or write it another way", what));
}

DType element_type(std::string_view spelling) {
  if (lower(spelling) == "f8e4m3") refuse("the type f8E4M3, which has infinities,");
  return parse_dtype(spelling);
}

std::optional<DType> real_type(std::string_view spelling) {
  const bool is_real = spelling == "f32" || spelling == "f16" || spelling == "bf16" || spelling == "f64";
  return is_real ? find_dtype(spelling) : std::nullopt;
}

std::vector<Value> Reader::read_region(const Token& region, Names scope) {
  if (std::ssize(scopes_) >= kMaxNesting)
    fail("calls, loops and branches nest past the limit of {}; flatten them, and remove any recursion",
         kMaxNesting);
  scopes_.push_back(std::move(scope));
  endings_.emplace_back();
  std::vector<Value> yielded;
  for (MlirOperation& parsed : split_operations(region.inner)) {
    Operation op(std::move(parsed));
    set_line(op.line);
    planner.next_operation();
    if (++operations_ > kMostOperations)
      fail("with its calls written out, this function passes the limit of {} operations; use loops",
           kMostOperations);
    if (op.name == "scf.yield" || op.name == "return" || op.name == "func.return") {
      for (const std::string& name : op.operands) yielded.push_back(value(name));
    } else {
      read_operation(op);
    }
    set_line(op.line);
    report_unread(op.attributes, op.name);
  }
  for (const auto& write : endings_.back()) write();
  endings_.pop_back();
  scopes_.pop_back();
  return yielded;
}

void Reader::read_operation(Operation& op) {
  const auto entry = all_ops().find(op.name);
  if (entry == all_ops().end()) refuse(fmt::format("the operation '{}'", op.name));
  entry->second(*this, op);
}

void Reader::set_line(int line) {
  line_ = line;
  out.set_line(line);
}

Body Reader::take_code() {
  Body code = std::move(objections_);
  Body rest = out.take();
  std::ranges::move(rest, std::back_inserter(code));
  return code;
}

const Value& Reader::value(const std::string& name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    for (const std::string& spelling : {name, name + "#0"}) {
      if (const auto entry = scope->find(spelling); entry != scope->end()) return entry->second;
    }
  }
  fail("{} is not defined here; define it before this line, in this region or one around it", name);
}

Expr Reader::scalar(const std::string& name) const {
  const Expr* expr = std::get_if<Expr>(&value(name));
  if (expr == nullptr) fail("{} is a tile or a view, and a number is needed here", name);
  return *expr;
}

std::vector<Expr> Reader::scalars(const Token* list) const {
  std::vector<Expr> values;
  for (const Tokens& entry : comma_separated(list == nullptr ? Tokens() : list->inner)) {
    const auto number = to_integer(entry[0].text);
    values.push_back(number ? Expr(*number) : scalar(std::string(entry[0].text)));
  }
  return values;
}

const GmView& Reader::view(const std::string& name) const {
  const GmView* named = std::get_if<GmView>(&value(name));
  if (named == nullptr) fail("{} is not a pointer or a view of GM, and one is needed here", name);
  return *named;
}

TileHandle& Reader::tile(const std::string& name) {
  TileHandle* const* named = std::get_if<TileHandle*>(&value(name));
  if (named == nullptr) fail("{} is not a tile, and one is needed here", name);
  planner.use(**named);
  found.tile_users.insert((*named)->space == Space::kUb ? CoreKind::kVector : CoreKind::kCube);
  return **named;
}

TileHandle& Reader::add_tile(TileHandle handle) {
  handle.ordinal = tiles.size();
  handle.depth = planner.depth();
  return tiles.emplace_back(std::move(handle));
}

void Reader::define(const Operation& op, Value value) {
  if (op.results.size() != 1) fail("{} gives one value; write %name = {} ...", op.name, op.name);
  define(op.results[0], std::move(value));
}

void Reader::define(const std::string& name, Value value) {
  if (Expr* expr = std::get_if<Expr>(&value)) {
    if (expr->terms() > (is_static(*expr) ? kInlineStaticTerms : kInlineTerms) ||
        nesting_of(*expr) > kInlineDepth)
      *expr = out.variable("value", *expr);
  } else if (GmView* view = std::get_if<GmView>(&value);
             view != nullptr && view->offset.terms() > kInlineOffsetTerms) {
    view->offset = out.variable("offset", view->offset);
  }
  scopes_.back()[name] = std::move(value);
}

bool Reader::is_static(const Expr& expr) const {
  if (expr.is_variable()) return expr.name() == "blocks" || program.find_argument(expr.name());
  return std::ranges::all_of(expr.operands(), [&](const Expr& operand) { return is_static(operand); });
}

std::span<const Token> Reader::resolved(std::span<const Token> type) const {
  const auto alias = file.aliases.find(type[0].text);
  return alias == file.aliases.end() || alias->second.empty() ? type : alias->second;
}

void Reader::expect(const Expr& condition, FindingKind finding, std::string message,
                    std::vector<Expr> values) {
  if (condition.constant() && !condition.is(0)) return;
  out.add(Check{condition, Severity::kWarning, finding, std::move(message), std::move(values)});
}

void Reader::object(FindingKind finding, std::string message) {
  // A line has only one finding of a kind, so that one must say everything.
  if (!objections_.empty() && objections_.back().line == line_) {
    if (auto& earlier = std::get<Check>(objections_.back().what); earlier.kind == finding) {
      earlier.message += " " + message;
      return;
    }
  }
  objections_.push_back({Check{0, Severity::kWarning, finding, std::move(message)}, line_});
}

void Reader::report_unread(const Attributes& attributes, std::string_view owner) {
  const std::vector<std::string> keys = attributes.unread();
  if (keys.empty()) return;
  object(FindingKind::kIgnored, fmt::format("cubesim does not know '{}' on {}, and runs as if it were not "
                                            "there. Check the spelling, or remove it.",
                                            join(keys, "' or '"), owner));
}

}  // namespace cubesim::pto
