#include "isa/pto/operation.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim::pto {
namespace {

std::vector<std::string> clause(const Operation& op, std::string_view keyword) {
  for (size_t i = 1; i < op.tokens.size(); ++i) {
    if (op.tokens[i - 1].is(keyword)) return value_names(op.tokens[i].inner);
  }
  return {};
}

bool takes_a_body(std::string_view name) {
  return name == "scf.for" || name == "scf.if" || name.starts_with("pto.section.") || name == "func.func" ||
         name == "module" || name == "builtin.module";
}

}  // namespace

void Attributes::add(std::span<const Token> entries) {
  for (const Tokens& entry : comma_separated(entries)) {
    const Token& last = entry.back().inner.empty() ? entry.back() : entry.back().inner.back();
    entries_.push_back({std::string(entry[0].text), lower(last.text)});
  }
}

std::optional<std::string> Attributes::take(std::string_view key) {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found == entries_.end()) return std::nullopt;
  found->read = true;
  return found->word;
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

DataOperands data_operands(const Operation& op, size_t least_ins, size_t most_ins) {
  std::vector<std::string> ins = clause(op, "ins");
  std::vector<std::string> outs = clause(op, "outs");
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
