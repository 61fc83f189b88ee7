#include "base/lexer.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <new>

#include "base/error.h"

namespace cubesim {
namespace {

constexpr std::string_view kOpeners = "([{<";
constexpr std::string_view kClosers = ")]}>";
constexpr std::array<std::string_view, 8> kPairs = {"->", "<-", "<=", ">=", "==", "!=", "&&", "||"};

class Lexer {
 public:
  Lexer(std::string_view text, const Syntax& syntax, const std::string& file)
      : text_(text), syntax_(syntax), file_(file) {}

  Tokens read_until(const Token* opener, int depth) {
    Tokens tokens;
    for (;;) {
      Token token = next();
      if (token.kind == Token::kEnd) {
        if (opener != nullptr) complain(*opener, fmt::format("this '{}' is never closed", opener->text));
        tokens.push_back(token);
        return tokens;
      }
      if (bracket(token, kClosers) != std::string_view::npos) {
        if (opener != nullptr && bracket(*opener, kOpeners) == bracket(token, kClosers)) return tokens;
        complain(token, fmt::format("this '{}' closes nothing; check the brackets before it", token.text));
      }
      if (bracket(token, kOpeners) != std::string_view::npos) {
        if (depth >= kMaxNesting)
          complain(token, fmt::format("brackets nest past the limit of {}", kMaxNesting));
        token.inner = read_until(&token, depth + 1);
        token.kind = Token::kGroup;
        token.text = {token.text.data(), text_.data() + at_};
      }
      tokens.push_back(std::move(token));
    }
  }

 private:
  [[noreturn]] void complain(const Token& token, std::string_view cause) const {
    fail("{}:{}:{}: {}", file_, token.line, token.column, cause);
  }

  size_t bracket(const Token& token, std::string_view among) const {
    const size_t kind =
        token.kind == Token::kSymbol && token.text.size() == 1 ? among.find(token.text) : among.npos;
    return kind != among.npos && syntax_.openers.find(kOpeners[kind]) != among.npos ? kind : among.npos;
  }

  Token token_here() const { return {.line = line_, .column = static_cast<int>(at_ - line_start_) + 1}; }
  bool ahead(std::string_view spelling) const { return text_.substr(at_).starts_with(spelling); }
  bool at_line_end() const { return ahead("\n") || (ahead("\r") && !ahead("\r\n")); }

  void advance() {
    if (at_line_end()) {
      ++line_;
      line_start_ = at_ + 1;
    }
    ++at_;
  }

  void skip_past(std::string_view closer, std::string_view what) {
    const size_t end = text_.find(closer, at_ + closer.size());
    if (end == std::string_view::npos)
      complain(token_here(), fmt::format("this {} is never closed; end it with {}", what, closer));
    while (at_ < end + closer.size()) advance();
  }

  void skip_blanks() {
    while (at_ < text_.size() && !(syntax_.by_line && at_line_end())) {
      if (ahead("//") || (syntax_.by_line && ahead("#"))) {
        while (at_ < text_.size() && !at_line_end()) advance();
      } else if (ahead("/*")) {
        skip_past("*/", "comment");
      } else if (syntax_.has_resources && ahead("{-#")) {
        skip_past("#-}", "list of resources");
      } else if (ahead("\x1b")) {
        complain(token_here(), "this is a terminal's colour code; save the text without colours");
      } else if (std::isspace(static_cast<unsigned char>(text_[at_])) != 0) {
        advance();
      } else {
        return;
      }
    }
  }

  bool in_word(size_t start) const {
    if (at_ >= text_.size() || ahead("->")) return false;
    const auto letter = static_cast<unsigned char>(text_[at_]);
    if (std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80) return true;
    if (syntax_.word_letters.find(text_[at_]) != std::string_view::npos) return true;
    const std::string_view word = text_.substr(start, at_ - start);
    const bool decimal =
        !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0 && !word.starts_with("0x");
    return decimal && (letter == '+' || letter == '-') && word.ends_with('e');
  }

  void read_string(Token& token) {
    const size_t start = ++at_;
    while (at_ < text_.size() && !ahead("\"")) {
      if (ahead("\\") && at_ + 1 < text_.size()) advance();
      advance();
    }
    if (at_ >= text_.size()) complain(token, "this string has no closing quote");
    token.kind = Token::kString;
    token.text = text_.substr(start, at_++ - start);
  }

  Token next() {
    skip_blanks();
    Token token = token_here();
    const size_t start = at_;
    if (at_ >= text_.size()) return token;
    if (ahead("\"")) {
      read_string(token);
      return token;
    }
    if (at_line_end()) {
      token.kind = Token::kLineEnd;
      advance();
    } else if (in_word(start)) {
      token.kind = Token::kWord;
      while (in_word(start)) ++at_;
    } else {
      token.kind = Token::kSymbol;
      const bool pair = std::ranges::any_of(kPairs, [&](auto spelling) { return ahead(spelling); });
      at_ += ahead("->") || (pair && syntax_.by_line) ? 2 : 1;
    }
    token.text = text_.substr(start, at_ - start);
    return token;
  }

  std::string_view text_;
  const Syntax& syntax_;
  const std::string& file_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
};

}  // namespace

Tokens tokenise(std::string_view text, const Syntax& syntax, const std::string& file) {
  try {
    return Lexer(text, syntax, file).read_until(nullptr, 0);
  } catch (const std::bad_alloc&) {
    fail("{}: its words and symbols do not fit in the host's memory; split the file, or raise the limit",
         file);
  }
}

std::vector<Tokens> comma_separated(std::span<const Token> tokens) {
  std::vector<Tokens> parts(1);
  for (const Token& token : tokens) {
    if (token.is(",")) {
      parts.emplace_back();
    } else {
      parts.back().push_back(token);
    }
  }
  std::erase_if(parts, [](const Tokens& part) { return part.empty(); });
  return parts;
}

const Token* find_value(std::span<const Token> tokens, std::string_view key) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text == key && i + 2 < tokens.size() && (tokens[i + 1].is("=") || tokens[i + 1].is(":"))) {
      return &tokens[i + 2];
    }
    if (const Token* found = find_value(tokens[i].inner, key)) return found;
  }
  return nullptr;
}

}  // namespace cubesim
