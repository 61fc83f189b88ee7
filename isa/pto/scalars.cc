// .pto's values and its integer arithmetic. All integers are held in 64 bits.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "isa/pto/reader.h"

namespace cubesim::pto {
namespace {

// A value stays an expression up to these sizes. One that only arguments decide may be a buffer's size, so
// it is kept for longer.
constexpr int kInlineTerms = 8;
constexpr int kInlineStaticTerms = 64;

const std::map<std::string, Operator, std::less<>> kBinary = {
    {"addi", Operator::kAdd},         {"subi", Operator::kSubtract},     {"muli", Operator::kMultiply},
    {"divsi", Operator::kDivide},     {"divui", Operator::kDivide},      {"remsi", Operator::kRemainder},
    {"remui", Operator::kRemainder},  {"ceildivsi", Operator::kCeilDiv}, {"ceildivui", Operator::kCeilDiv},
    {"minsi", Operator::kMin},        {"maxsi", Operator::kMax},         {"andi", Operator::kBitAnd},
    {"ori", Operator::kBitOr},        {"xori", Operator::kBitXor},       {"shli", Operator::kShiftLeft},
    {"shrsi", Operator::kShiftRight}, {"shrui", Operator::kShiftRight}};
const std::map<std::string, Operator, std::less<>> kComparisons = {
    {"eq", Operator::kEqual},     {"ne", Operator::kNotEqual}, {"lt", Operator::kLess},
    {"le", Operator::kLessEqual}, {"gt", Operator::kGreater},  {"ge", Operator::kGreaterEqual}};

// Flipping the top bit turns an unsigned order into the signed one.
Expr flipped(const Expr& value) { return {Operator::kBitXor, {value, INT64_MIN}}; }

Expr constant_of(const MlirOperation& op) {
  const auto literal =
      std::ranges::find_if(op.tokens, [](const Token& token) { return token.kind == Token::kWord; });
  const std::string_view text = literal == op.tokens.end() ? "" : literal->text;
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (const auto number = to_integer(text)) return *number;
  refuse(fmt::format("the constant '{}', which is not a 64-bit integer,", text));
}

std::optional<Expr> arithmetic(const MlirOperation& op, std::string_view name, const std::vector<Expr>& in) {
  if (name == "constant") return constant_of(op);
  if (in.size() == 1 &&
      (name.starts_with("index_cast") || name == "extsi" || name == "extui" || name == "trunci"))
    return in[0];
  if (in.size() == 3 && name == "select") return select(in[0], in[1], in[2]);
  if (in.size() != 2) return std::nullopt;
  if (const auto binary = kBinary.find(name); binary != kBinary.end()) return Expr(binary->second, in);
  if (name == "floordivsi") return 0 - divide_up(0 - in[0], in[1]);
  if (name == "minui" || name == "maxui")
    return flipped(Expr(name == "minui" ? Operator::kMin : Operator::kMax, {flipped(in[0]), flipped(in[1])}));
  const std::string_view predicate = op.tokens[0].text;
  const auto comparison = kComparisons.find(predicate.substr(predicate.size() == 3 ? 1 : 0));
  if (name != "cmpi" || comparison == kComparisons.end()) return std::nullopt;
  return Expr(comparison->second,
              predicate.starts_with('u') ? std::vector{flipped(in[0]), flipped(in[1])} : in);
}

}  // namespace

const Value& Reader::value(const std::string& name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    for (const std::string& spelling : {name, name + "#0"}) {
      if (const auto found = scope->find(spelling); found != scope->end()) return found->second;
    }
  }
  fail("{} is not defined here; define it before this line, in this region or one around it", name);
}

Expr Reader::scalar(const std::string& name) const {
  const Expr* expr = std::get_if<Expr>(&value(name));
  if (expr == nullptr) fail("{} is a tile or a view, and an integer is needed here", name);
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

bool Reader::is_static(const Expr& expr) const {
  if (expr.is_variable()) return expr.name() == "blocks" || program_.find_argument(expr.name());
  return std::ranges::all_of(expr.operands(), [&](const Expr& operand) { return is_static(operand); });
}

void Reader::define(const MlirOperation& op, Value value) {
  if (op.results.size() != 1) fail("{} gives one value; write %name = {} ...", op.name, op.name);
  if (const Expr* expr = std::get_if<Expr>(&value);
      expr != nullptr && expr->terms() > (is_static(*expr) ? kInlineStaticTerms : kInlineTerms)) {
    value = out_.variable("value", *expr);
  }
  scopes_.back()[op.results[0]] = std::move(value);
}

bool Reader::read_scalar(const MlirOperation& op) {
  const std::vector<std::string> names = value_names(op.tokens);
  if (op.name == "pto.get_block_idx" || op.name == "pto.get_block_num") {
    define(op, Expr::variable(op.name.ends_with("idx") ? "block" : "blocks"));
    return true;
  }
  if (op.name == "pto.load_scalar" && names.size() == 2) {
    const GmView& pointer = view(names[0]);
    const Operand element{.argument = program_.arguments[pointer.argument].name,
                          .type = pointer.type,
                          .address = pointer.offset + scalar(names[1]),
                          .box_rows = 1,
                          .box_cols = 1};
    const std::string result = out_.fresh_name("loaded");
    out_.add({.def = op_named("read"), .tiles = {{Role::kA, element}}, .result = result});
    if (!program_.arguments[pointer.argument].shape) dynamic_arguments_.insert(pointer.argument);
    define(op, Expr::variable(result));
    return true;
  }
  constexpr std::string_view kDialect = "arith.";
  if (!op.name.starts_with(kDialect)) return false;
  std::vector<Expr> in;
  in.reserve(names.size());
  for (const std::string& name : names) in.push_back(scalar(name));
  const auto result = arithmetic(op, std::string_view(op.name).substr(kDialect.size()), in);
  if (result) define(op, *result);
  return result.has_value();
}

}  // namespace cubesim::pto
