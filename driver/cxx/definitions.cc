#include "driver/cxx/definitions.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/text.h"

namespace cubesim {
namespace {

using Tokens = std::span<const CxxToken>;

bool is_among(const CxxToken& token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, token.text) > 0;
}

bool contains(Tokens tokens, std::string_view text) {
  return std::ranges::any_of(tokens, [&](const CxxToken& token) { return token == text; });
}

// The position of the bracket that closes the one at `open`.
size_t closing(Tokens tokens, size_t open) {
  const bool angles = tokens[open] == "<";
  int depth = 0;
  for (size_t at = open; at < tokens.size(); ++at) {
    if (angles && tokens[at] == "(") at = closing(tokens, at);
    if (angles ? tokens[at] == "<" : is_among(tokens[at], {"(", "[", "{"})) ++depth;
    if ((angles ? tokens[at] == ">" : is_among(tokens[at], {")", "]", "}"})) && --depth == 0) return at;
  }
  return tokens.size() - 1;
}

// A name follows a type, so `uint32_t` or `unsigned int` alone has none.
std::string name_of_parameter(Tokens tokens) {
  std::string name;
  bool has_type = false;
  for (size_t at = 0; at < tokens.size() && tokens[at] != "="; ++at) {
    if (is_among(tokens[at], {"<", "[", "("})) {
      at = closing(tokens, at);
    } else if (tokens[at] == "::") {
      has_type = false;
    } else if (is_among(tokens[at], {"int", "char", "short", "long", "unsigned", "signed", "double"})) {
      has_type = true;
    } else if (tokens[at].is_word() &&
               !is_among(tokens[at], {"const", "volatile", "__restrict", "__restrict__", "struct", "typename",
                                      "__attribute__"})) {
      if (has_type) name = tokens[at].text;
      has_type = true;
    }
  }
  return name;
}

std::vector<std::string> names_of_parameters(Tokens list) {
  std::vector<std::string> names;
  if (list.empty() || (list.size() == 1 && list[0] == "void")) return names;
  for (size_t at = 0, first = 0; at <= list.size(); ++at) {
    if (at == list.size() || list[at] == ",") {
      names.push_back(name_of_parameter(list.subspan(first, at - first)));
      first = at + 1;
    } else if (is_among(list[at], {"<", "[", "(", "{"})) {
      at = closing(list, at);
    }
  }
  return names;
}

// `head` is all that comes before a { outside classes and functions.
std::optional<Definition> function_of(Tokens head) {
  std::optional<Definition> found;
  size_t name = 0;  // the latest word outside brackets
  for (size_t at = 0; at < head.size() && !(found && is_among(head[at], {"->", ":"})); ++at) {
    if (is_among(head[at], {"=", "operator", "class", "struct", "union", "enum"})) return std::nullopt;
    if (head[at].is_word()) name = at;
    if (!is_among(head[at], {"<", "[", "("})) continue;
    const size_t close = closing(head, at);
    if (head[at] == "(" && at > 0 && head[name].is_word() &&
        !is_among(head[name], {"__attribute__", "__mix__", "decltype", "alignas", "noexcept", "throw"})) {
      const Tokens list = head.subspan(at + 1, close - std::min(close, at + 1));
      const bool is_member = name > 0 && head[name - 1] == "::";
      if ((is_member && !contains(head, "__global__")) ||
          (contains(list, ".") && !contains(head, "template") && !contains(head, "__global__")))
        return std::nullopt;
      found = {.name = std::string(head[name].text), .parameters = names_of_parameters(list)};
      for (; name > 1 && head[name - 1] == "::"; name -= 2)
        found->name.insert(0, std::string(head[name - 2].text) + "::");
    }
    at = close;
  }
  if (!found) return found;
  found->is_kernel = contains(head, "__global__");
  found->is_template = contains(head, "template");
  found->is_extern_c = contains(head, "\"C\"");
  return found;
}

// A namespace, or an extern "C" block.
struct Enclosure {
  std::string prefix;
  bool is_extern_c = false;
};

std::optional<Enclosure> enclosure_of(Tokens head, Enclosure outer) {
  if (head.size() == 2 && head[0] == "extern") return Enclosure{outer.prefix, head[1] == "\"C\""};
  if (!contains(head.first(std::min<size_t>(head.size(), 2)), "namespace")) return std::nullopt;
  for (const CxxToken& token : head) {
    if (is_among(token, {"__attribute__", "["})) break;
    if (token.is_word() && !is_among(token, {"namespace", "inline"}))
      outer.prefix += std::string(token.text) + "::";
  }
  return outer;
}

}  // namespace

bool Definition::is_named_by(std::string_view spelt) const {
  const std::string bare = trim(spelt.substr(0, spelt.find('<')));
  return bare.starts_with("::") ? "::" + name == bare : ("::" + name).ends_with("::" + bare);
}

std::vector<FoundDefinition> find_definitions(const std::vector<CxxToken>& tokens) {
  std::vector<FoundDefinition> found;
  std::vector<Enclosure> enclosures(1);
  for (size_t at = 0, first = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "(") at = closing(tokens, at);
    if (!is_among(tokens[at], {"{", "}", ";"})) continue;
    const Tokens head = Tokens(tokens).subspan(first, at - first);
    if (tokens[at] == "}" && enclosures.size() > 1) enclosures.pop_back();
    if (tokens[at] == "{") {
      if (std::optional<Enclosure> inner = enclosure_of(head, enclosures.back())) {
        enclosures.push_back(*std::move(inner));
      } else {
        if (std::optional<Definition> function = function_of(head)) {
          function->name.insert(0, enclosures.back().prefix);
          function->is_extern_c |= enclosures.back().is_extern_c;
          found.push_back({*std::move(function), first, at});
        }
        at = closing(tokens, at);
      }
    }
    first = at + 1;
  }
  return found;
}

}  // namespace cubesim
