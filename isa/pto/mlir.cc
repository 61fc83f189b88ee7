#include "isa/pto/mlir.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int64_t kMostResults = 1024;
// `%name:N` stands for N names, so a small file could otherwise fill the memory.
constexpr int64_t kMostNumberedResults = 1'000'000;

bool is_value(const Token& token) { return token.kind == Token::kWord && token.text.starts_with('%'); }

// The N of `%name:N`, if that starts at `at`; otherwise 0.
int64_t numbered_results(const Tokens& tokens, size_t at) {
  if (at + 2 >= tokens.size() || !is_value(tokens[at]) || !tokens[at + 1].is(":")) return 0;
  return std::clamp<int64_t>(to_integer(tokens[at + 2].text).value_or(0), 0, kMostResults);
}

void count_numbered_results(const Tokens& tokens, const std::string& file, int64_t& total) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    total += numbered_results(tokens, at);
    if (total > kMostNumberedResults) {
      fail("{}:{}: the results that are written as %name:N pass the limit of {}; split the file", file,
           tokens[at].line, kMostNumberedResults);
    }
    count_numbered_results(tokens[at].inner, file, total);
  }
}

bool is_operation_name(const Tokens& tokens, size_t at) {
  if (at >= tokens.size()) return false;
  const Token& token = tokens[at];
  if (token.kind == Token::kString) return at + 1 < tokens.size() && tokens[at + 1].is_group('(');
  if (token.kind != Token::kWord || std::isalpha(static_cast<unsigned char>(token.text[0])) == 0)
    return false;
  return token.text.find('.') != std::string_view::npos || token.is("module") || token.is("return") ||
         token.is("call");
}

// If an operation starts at `at`, returns the position of its name.
std::optional<size_t> operation_at(const Tokens& tokens, size_t at, std::vector<std::string>& results) {
  const auto is = [&](size_t index, std::string_view spelling) {
    return index < tokens.size() && tokens[index].is(spelling);
  };
  if (at > 0 &&
      (is(at - 1, ":") || is(at - 1, "->") || is(at - 1, "=") || is(at - 1, ",") || is(at - 1, "@")))
    return std::nullopt;
  const bool alias =
      tokens[at].kind == Token::kWord && tokens[at].text.find_first_of("!#") == 0 && is(at + 1, "=");
  if (alias || is_operation_name(tokens, at)) return at;
  for (; at < tokens.size() && is_value(tokens[at]); ++at) {
    const int64_t count = numbered_results(tokens, at);
    const std::string name(tokens[at++].text);
    for (int64_t i = 0; i < count; ++i) results.push_back(name + "#" + std::to_string(i));
    if (count > 0) {
      at += 2;
    } else {
      results.push_back(name);
    }
    if (is(at, "=") && is_operation_name(tokens, at + 1)) return at + 1;
    if (!is(at, ",")) break;
  }
  return std::nullopt;
}

}  // namespace

Tokens tokenise_mlir(std::string_view text, const std::string& file) {
  Tokens tokens =
      tokenise(text, {.word_letters = "%@#!^.$?-", .openers = "([{<", .has_resources = true}, file);
  int64_t results = 0;
  count_numbered_results(tokens, file, results);
  return tokens;
}

std::vector<MlirOperation> split_operations(const Tokens& tokens) {
  std::vector<MlirOperation> operations;
  for (size_t at = 0; at < tokens.size() && tokens[at].kind != Token::kEnd; ++at) {
    std::vector<std::string> results;
    const int line = tokens[at].line;
    const auto name = operation_at(tokens, at, results);
    if (name || operations.empty()) {
      at = name.value_or(at);
      operations.push_back({name ? results : std::vector<std::string>(),
                            std::string(tokens[at].text.substr(0, 80)),
                            {tokens.data() + at + 1, 0},
                            line});
    } else {
      operations.back().tokens = {operations.back().tokens.data(), &tokens[at] + 1};
    }
  }
  return operations;
}

std::vector<const Token*> MlirOperation::regions() const {
  std::vector<const Token*> groups;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is_group('{') && (i == 0 || !tokens[i - 1].is("attributes"))) groups.push_back(&tokens[i]);
  }
  return groups;
}

std::vector<std::string> value_names(std::span<const Token> tokens) {
  std::vector<std::string> names;
  for (const Token& token : tokens) {
    if (is_value(token)) names.emplace_back(token.text);
    std::ranges::move(value_names(token.inner), std::back_inserter(names));
  }
  return names;
}

}  // namespace cubesim
