#include "isa/pto/operation.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim::pto {
namespace {

bool takes_a_body(std::string_view name) {
  return name == "scf.for" || name == "scf.if" || name.starts_with("pto.section.") || name == "func.func" ||
         name == "module" || name == "builtin.module";
}

}  // namespace

void Attributes::add(std::span<const Token> entries) {
  for (const Tokens& entry : comma_separated(entries)) {
    const Token& last = entry.back().inner.empty() ? entry.back() : entry.back().inner.back();
    entries_.push_back({std::string(entry[0].text), lower(last.text), entry});
  }
}

std::optional<std::string> Attributes::take(std::string_view key) {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found == entries_.end()) return std::nullopt;
  found->read = true;
  return found->word;
}

Tokens Attributes::take_tokens(std::string_view key) {
  return take(key) ? std::ranges::find(entries_, key, &Entry::key)->tokens : Tokens();
}

std::optional<int64_t> Attributes::take_integer(std::string_view key) {
  const Tokens entry = take_tokens(key);
  if (entry.empty()) return std::nullopt;
  const auto value = entry.size() > 2 ? to_integer(entry[2].text) : std::nullopt;
  if (!value) fail("'{0}' needs a whole number, as in {0} = 1", key);
  return value;
}

bool Attributes::take_flag(std::string_view key) {
  const Tokens entry = take_tokens(key);
  return entry.size() == 1 ||
         (entry.size() > 2 && choose(key, entry[2].text, {"false", "true", "0", "1"}) % 2 == 1);
}

std::vector<std::string> Attributes::unread() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (!entry.read) keys.push_back(entry.key);
  }
  return keys;
}

Operation::Operation(MlirOperation parsed) : MlirOperation(std::move(parsed)) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const auto follows = [&](std::string_view word) { return i > 0 && tokens[i - 1].is(word); };
    const bool properties = token.is_group('<') && token.inner.size() == 1 && token.inner[0].is_group('{');
    if (!token.is_group('{') && !properties) {
      std::ranges::move(value_names({&token, 1}), std::back_inserter(operands));
      for (const Token& inner : token.inner) {
        if (follows("ins") && inner.is_group('{')) attributes.add(inner.inner);
      }
    } else if (takes_a_body(name) && !properties && !follows("attributes") &&
               (bodies.empty() || follows("else"))) {
      bodies.push_back(&token);
    } else {
      attributes.add(properties ? token.inner[0].inner : token.inner);
    }
  }
  // MLIR's own note of which optional operands are there.
  attributes.take("operandSegmentSizes");
}

std::vector<std::string> Operation::clause(std::string_view keyword) const {
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1].is(keyword)) return value_names(tokens[i].inner);
  }
  return {};
}

std::span<const Token> Operation::result_type() const {
  const auto end = std::ranges::find_if(tokens, [](const Token& token) { return token.is("loc"); });
  auto start = end;
  while (start != tokens.begin() && !start[-1].is(":") && !start[-1].is("->")) --start;
  if (start == tokens.begin() || start == end) fail("{} has no type; end it with one", name);
  return {start, end};
}

DataOperands data_operands(const Operation& op, size_t least_ins, size_t most_ins) {
  std::vector<std::string> ins = op.clause("ins");
  std::vector<std::string> outs = op.clause("outs");
  if (ins.empty() && outs.empty() && !op.operands.empty()) {
    ins.assign(op.operands.begin(), op.operands.end() - 1);
    outs = {op.operands.back()};
  }
  if (ins.empty() || outs.size() != 1) fail("write it as {} ins(...) outs(%tile : ...)", op.name);
  if (ins.size() < least_ins || ins.size() > most_ins) {
    fail("{} has {} inputs, and takes {}{}; check its ins(...)", op.name, ins.size(),
         least_ins == most_ins ? "" : "at most ", most_ins);
  }
  return {std::move(ins), outs[0]};
}

}  // namespace cubesim::pto
