#include "driver/cxx/rewrite.h"

#include <algorithm>
#include <map>

#include "base/digest.h"
#include "base/error.h"

namespace cubesim {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter == '\n' ? ' ' : letter;
  }
  return literal + "\"";
}

std::string exposure(const std::string& key, const std::string& function) {
  return fmt::format("  ::cubesim::cxx::expose<&::{1}>({0}, &::{1}),\n", string_literal(key), function);
}

class Rewriter {
 public:
  explicit Rewriter(std::string_view source)
      : source_(source), found_(tokenise_cxx(source)), tokens_(found_.tokens) {}

  Rewritten run(const std::optional<std::string>& wanted) {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at] == "__global__" || tokens_[at] == "__cube__" || tokens_[at] == "__vector__")
        erase(at, at);
      if (tokens_[at] == "__mix__" && is(at + 1, "(")) erase(at, find(at, ")"));
      if (tokens_[at] == "[") erase_core_attribute(at);
      if (is_triple(at, "<") && !is(at - 1, "operator")) rewrite_launch(at);
    }
    Rewritten rewritten;
    const std::vector<FoundDefinition> functions = find_definitions(tokens_);
    // A helper in some namespace may have a kernel's name.
    const auto is_the_kernel = [&](const FoundDefinition& one) {
      return one.definition.is_kernel && one.definition.is_named_by(*wanted);
    };
    const bool wants_a_kernel = wanted && std::ranges::any_of(functions, is_the_kernel);
    std::string exposures;
    for (const auto& [definition, first, body] : functions) {
      const bool is_wanted =
          wanted && definition.is_named_by(*wanted) && (definition.is_kernel || !wants_a_kernel);
      if (!definition.is_kernel && !definition.is_extern_c && !is_wanted && definition.name != "main")
        continue;
      if (definition.is_kernel) declare_kind(first, body);
      rewritten.definitions.push_back(definition);
      const auto has_its_name = [&name = definition.name](const auto& one) {
        return one.definition.name == name;
      };
      if (is_wanted && wanted->find('<') != std::string::npos) {
        exposures += exposure(*wanted, definition.name + wanted->substr(wanted->find('<')));
      } else if (!definition.is_template && definition.name != "main" &&
                 std::ranges::count_if(functions, has_its_name) == 1) {
        exposures += exposure(definition.name, definition.name);
      }
    }
    rewritten.text = edited();
    if (!exposures.empty())
      rewritten.text +=
          "\n# 1 \"--kernel\"\nstatic const void* const cubesim_exposed[] = {\n" + exposures + "};\n";
    rewritten.files = std::move(found_.files);
    return rewritten;
  }

 private:
  bool is(size_t at, std::string_view text) const { return at < tokens_.size() && tokens_[at] == text; }

  size_t find(size_t from, std::string_view text) const {
    while (from + 1 < tokens_.size() && tokens_[from] != text) ++from;
    return from;
  }

  bool is_triple(size_t at, std::string_view bracket) const {
    return is(at, bracket) && is(at + 1, bracket) && is(at + 2, bracket) &&
           tokens_[at + 2].text.data() == tokens_[at].text.data() + 2;
  }

  void erase(size_t first, size_t last) {
    for (size_t at = first; at <= last; ++at) edits_[at] = std::string(tokens_[at].text.size(), ' ');
  }

  // [aicore] or [host, aicore], unless it indexes an array.
  void erase_core_attribute(size_t open) {
    size_t close = open + 1;
    bool names_the_core = false;
    for (; is(close, "aicore") || is(close, "host") || is(close, ","); ++close)
      names_the_core |= is(close, "aicore");
    if (!names_the_core || !is(close, "]") || close + 1 == tokens_.size()) return;
    const CxxToken& next = tokens_[close + 1];
    if (next.is_word() || next == "::" || next == "~" || next == "{" || next == "->" ||
        (next == "[" && is(close + 2, "[")))
      erase(open, close);
  }

  void declare_kind(size_t first, size_t body) {
    std::string kind;
    for (size_t at = first; at < body; ++at) {
      if (is(at, "__cube__")) kind = "kCube";
      if (is(at, "__vector__")) kind = "kVector";
      if (!is(at, "__mix__")) continue;
      const size_t comma = find(at, ",");
      edits_[body] = fmt::format("{{ ::cubesim_engine->declare(::cubesim::cxx::mix_of({}, {}));",
                                 spelling(at + 2, comma), spelling(comma + 1, find(comma, ")")));
    }
    if (!kind.empty())
      edits_[body] = "{ ::cubesim_engine->declare(::cubesim::cxx::KernelKind::" + kind + ");";
  }

  std::string spelling(size_t first, size_t end) const {
    std::string text;
    for (size_t at = first; at < end; ++at) {
      if (at > first && tokens_[at - 1].text.end() != tokens_[at].text.begin()) text += ' ';
      text += tokens_[at].text;
    }
    return text;
  }

  [[noreturn]] void refuse_launch(size_t at) const {
    fail("{}:{}: cannot read this launch; write it as kernel<<<blocks, nullptr, stream>>>(arguments)",
         *tokens_[at].file, tokens_[at].line);
  }

  // The position of the bracket that the one at `close` closes.
  size_t opening(size_t close, size_t launch) const {
    const std::string_view shut = tokens_[close].text;
    const std::string_view open = shut == ">" ? "<" : "(";
    int depth = 0;
    for (size_t at = close; at < tokens_.size() && tokens_[at] != ";"; --at) {
      if (shut == ">" && tokens_[at] == ")") at = opening(at, launch);
      if (tokens_[at] == shut) ++depth;
      if (tokens_[at] == open && --depth == 0) return at;
    }
    refuse_launch(launch);
  }

  // Goes back over ns::kernel<A, B<C>>.
  size_t start_of_kernel(size_t launch) const {
    if (is(launch - 1, ")")) return opening(launch - 1, launch);
    for (size_t at = launch;;) {
      if (is(at - 1, ">")) at = opening(at - 1, launch);
      if (at == 0 || !tokens_[--at].is_word()) refuse_launch(launch);
      if (is(at - 1, "template")) --at;
      if (!is(at - 1, "::")) return at;
      --at;
      const bool is_qualified = at > 0 && (tokens_[at - 1].is_word() || is(at - 1, ">"));
      if (!is_qualified || is(at - 1, "else") || is(at - 1, "return") || is(at - 1, "do")) return at;
    }
  }

  void rewrite_launch(size_t open) {
    const size_t first = start_of_kernel(open);
    size_t close = open + 3;
    for (int depth = 0; depth > 0 || !is_triple(close, ">") || !is(close + 3, "("); ++close) {
      if (close >= tokens_.size() || is(close, ";")) refuse_launch(open);
      depth += is(close, "(") ? 1 : is(close, ")") ? -1 : 0;
    }
    // The same in both passes, whatever #if leaves out around it.
    const std::string line = fmt::format("{}:{}", *tokens_[open].file, tokens_[open].line);
    const std::string site = digest_of(fmt::format("{}:{}", line, launches_[line]++));
    edits_[first] = fmt::format("::cubesim::cxx::launcher<0x{}ull | 1>([](auto&... cubesim_all) {{ {}", site,
                                tokens_[first].text);
    erase(open, open + 2);
    edits_[open] = fmt::format("(cubesim_all...); }}, {},", string_literal(spelling(first, open)));
    erase(close, close + 2);
    edits_[close] = ")";
    // Once it has been passed on, NULL is only a number.
    for (size_t at = close + 4; at < tokens_.size() && !is(at, ";"); ++at) {
      if (is(at, "__null")) edits_[at] = "nullptr";
    }
  }

  std::string edited() const {
    std::string text;
    const char* copied = source_.data();
    for (const auto& [at, replacement] : edits_) {
      text.append(copied, tokens_[at].text.data()).append(replacement);
      copied = tokens_[at].text.data() + tokens_[at].text.size();
    }
    return text.append(copied, source_.data() + source_.size());
  }

  std::string_view source_;
  CxxTokens found_;
  const std::vector<CxxToken>& tokens_;
  std::map<size_t, std::string> edits_;  // what replaces a token
  std::map<std::string, int> launches_;  // so far on each line
};

}  // namespace

Rewritten rewrite_cxx(std::string_view preprocessed, const std::optional<std::string>& wanted) {
  return Rewriter(preprocessed).run(wanted);
}

}  // namespace cubesim
