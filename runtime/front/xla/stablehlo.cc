// Walks StableHLO text, in its usual form or MLIR's generic one, for its dots and for the calls and loops
// that run them.
#include <algorithm>

#include "runtime/front/xla/module.h"
#include "runtime/front/xla/stablehlo_dot.h"
#include "runtime/front/xla/trip_count.h"

namespace cubesim {
namespace {

std::string_view without_dialect(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// The first @name or @"name" among the tokens, or after `key =` in their groups.
std::string symbol_in(std::span<const Token> tokens, std::string_view key) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is("@") && i + 1 < tokens.size()) return std::string(tokens[i + 1].text);
    if (tokens[i].kind == Token::kWord && tokens[i].text.starts_with('@'))
      return std::string(tokens[i].text.substr(1));
  }
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].is(key) && i + 2 < tokens.size()) {
      // The generic form gives a function's own name as a string.
      return std::string(tokens[i + 2].text);
    }
    if (find_value(tokens[i].inner, key) != nullptr) return symbol_in(tokens[i].inner, key);
  }
  return "";
}

// Whatever is in braces, dictionaries included, which hold no operation that matters here.
std::vector<const Token*> braces_in(std::span<const Token> tokens) {
  std::vector<const Token*> groups;
  for (const Token& token : tokens) {
    if (token.is_group('{')) groups.push_back(&token);
    if (token.is_group('(')) std::ranges::copy(braces_in(token.inner), std::back_inserter(groups));
  }
  return groups;
}

// A loop's condition and body follow the words `cond` and `do`, or stand in one pair of brackets.
std::vector<const Token*> loop_regions(const MlirOperation& op) {
  std::vector<const Token*> regions;
  for (size_t i = 1; i < op.tokens.size(); ++i) {
    const Token& token = op.tokens[i];
    if (token.is_group('{') && (op.tokens[i - 1].is("cond") || op.tokens[i - 1].is("do")))
      regions.push_back(&token);
    if (token.is_group('(')) std::ranges::copy(braces_in(token.inner), std::back_inserter(regions));
  }
  return regions;
}

bool gives_a_counter(const MlirOperation& op) {
  const auto is_type = [](const Token& token) { return token.is("tensor"); };
  const auto last = std::find_if(op.tokens.rbegin(), op.tokens.rend(), is_type);
  if (last == op.tokens.rend() || last == op.tokens.rbegin()) return false;
  const Token& type = *std::prev(last);
  return type.is("<i32>") || type.is("<i64>") || type.is("<ui32>") || type.is("<ui64>");
}

// What is known of a region's whole numbers.
struct Scope {
  const Scope* outer = nullptr;
  std::map<std::string, KnownValue> values;
  std::map<std::string, LoopTest> comparisons;
  std::vector<std::string> returned;

  // What an outer loop carries says nothing about this one.
  KnownValue find(const std::string& name) const {
    if (values.contains(name)) return values.at(name);
    const KnownValue value = outer == nullptr ? std::nullopt : outer->find(name);
    return value && !value->carried ? value : std::nullopt;
  }

  std::vector<KnownValue> find_all(const std::vector<std::string>& names) const {
    std::vector<KnownValue> list;
    list.reserve(names.size());
    for (const std::string& name : names) list.push_back(find(name));
    return list;
  }

  void carry(const std::vector<std::string>& names) {
    for (size_t i = 0; i < names.size(); ++i) values[names[i]] = LoopValue{.carried = i};
  }

  void follow(const MlirOperation& op) {
    const std::string_view name = without_dialect(op.name);
    if (name == "return") returned = value_names(op.tokens);
    if (op.results.size() != 1) return;
    if (name == "compare") return follow_comparison(op);
    if (!gives_a_counter(op)) return;
    const size_t dense = text_of(op).find("dense<");
    if (name == "constant" && dense != std::string_view::npos) {
      const std::string_view rest = text_of(op).substr(dense + std::string_view("dense<").size());
      values[op.results[0]] = constant_value(rest.substr(0, rest.find('>')));
    } else {
      values[op.results[0]] = computed_value(name, find_all(value_names(op.tokens)));
    }
  }

 private:
  static std::string_view text_of(const MlirOperation& op) {
    const std::string_view last = op.tokens.back().text;
    return {op.tokens.front().text.data(), last.data() + last.size()};
  }

  static std::string direction_in(std::span<const Token> tokens) {
    for (const Token& token : tokens) {
      for (const char* direction : {"LT", "LE", "GT", "GE", "NE", "EQ"}) {
        if (token.text == direction) return direction;
      }
      if (std::string inner = direction_in(token.inner); !inner.empty()) return inner;
    }
    return "";
  }

  void follow_comparison(const MlirOperation& op) {
    const std::vector<KnownValue> sides = find_all(value_names(op.tokens));
    if (sides.size() == 2)
      comparisons[op.results[0]] = {
          .direction = direction_in(op.tokens), .left = sides[0], .right = sides[1]};
  }
};

// Where an operation stands.
struct Place {
  int module = 0;  // functions of different modules may share a name
  std::string function = "main";
  XlaModule::Body body = 0;
};

class StablehloReader {
 public:
  explicit StablehloReader(const std::string& file) : module_(file) {}

  FrontFile read(const Tokens& tokens) {
    Scope top;
    read_region(tokens, {.body = module_.new_body()}, top);
    return module_.finish();
  }

 private:
  XlaModule::Body function_named(const std::string& name, const Place& place) {
    return module_.body_named(std::to_string(place.module) + " " + name);
  }

  Place new_region(Place place) {
    place.body = module_.new_body();
    return place;
  }

  // In the generic form a region starts with `^bb0(its arguments):`.
  void read_region(const Tokens& tokens, const Place& place, Scope& scope) {
    if (!tokens.empty() && tokens[0].text.starts_with('^')) {
      const auto colon = std::ranges::find_if(tokens, [](const Token& token) { return token.is(":"); });
      if (colon != tokens.end()) {
        scope.carry(value_names({tokens.begin(), colon}));
        return read_operations(Tokens(colon + 1, tokens.end()), place, scope);
      }
    }
    read_operations(tokens, place, scope);
  }

  void read_operations(const Tokens& tokens, const Place& place, Scope& scope) {
    for (const MlirOperation& op : split_operations(tokens)) {
      if (is_dot(op)) {
        const std::string name = place.function + (op.results.empty() ? "" : "/" + op.results[0].substr(1));
        module_.add_dot(place.body, name, op.line, [&] { return read_dot(op); });
        continue;
      }
      if (!op.results.empty()) module_.add_other_operation();
      scope.follow(op);
      const std::string_view name = without_dialect(op.name);
      if (name == "call" || name == "composite") {
        const std::string callee = symbol_in(op.tokens, name == "call" ? "callee" : "decomposition");
        module_.add_call(place.body, function_named(callee, place), op.line);
      } else if (name == "while" && loop_regions(op).size() == 2) {
        read_loop(op, place, scope);
      } else {
        read_regions(op, place, scope);
      }
    }
  }

  void read_regions(const MlirOperation& op, const Place& place, const Scope& scope) {
    const std::string_view name = without_dialect(op.name);
    // What `split_operations` took for the name of an operation may itself be a region.
    for (const Token* region : braces_in({op.tokens.data() - 1, op.tokens.size() + 1})) {
      Place inside = new_region(place);
      if (name == "func") {
        inside.function = symbol_in(op.tokens, "sym_name");
        inside.body = function_named(inside.function, place);
      } else if (name == "module") {
        inside.module = ++modules_;
      } else if (name == "case" || name == "if") {
        module_.add_branch(place.body, inside.body, op.line);
      } else if (name == "manual_computation") {
        module_.add_call(place.body, inside.body, op.line);
      } else {
        module_.add_applied(place.body, inside.body, op.name, op.line);
      }
      Scope own{.outer = &scope};
      read_region(region->inner, inside, own);
    }
  }

  void read_loop(const MlirOperation& op, const Place& place, const Scope& scope) {
    // The usual form has `(%carried = %initial, ...)`, and the generic one `(%initial, ...)`.
    std::vector<std::string> carried;
    WhileLoop loop;
    for (const Tokens& entry : comma_separated(op.tokens[0].inner)) {
      const std::vector<std::string> names = value_names(entry);
      if (names.size() == 2) carried.push_back(names[0]);
      loop.initial.push_back(names.empty() ? std::nullopt : scope.find(names.back()));
    }
    Scope condition{.outer = &scope};
    condition.carry(carried);
    Scope body = condition;
    const Place in_condition = new_region(place);
    const Place in_body = new_region(place);
    const std::vector<const Token*> regions = loop_regions(op);
    read_region(regions[0]->inner, in_condition, condition);
    read_region(regions[1]->inner, in_body, body);
    if (condition.returned.size() == 1) loop.test = condition.comparisons[condition.returned[0]];
    loop.next = body.find_all(body.returned);
    module_.add_loop(place.body, in_condition.body, in_body.body, trip_count(loop), op.line);
  }

  XlaModule module_;
  int modules_ = 0;
};

}  // namespace

FrontFile read_stablehlo(const std::string& text, const std::string& file) {
  return StablehloReader(file).read(tokenise_mlir(text, file));
}

}  // namespace cubesim
