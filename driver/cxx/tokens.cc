#include "driver/cxx/tokens.h"

#include <algorithm>
#include <cctype>

namespace cubesim {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
    } else if (is_digit(text[++at]) && at + 2 < text.size()) {
      plain += static_cast<char>((text[at] - '0') * 64 + (text[at + 1] - '0') * 8 + (text[at + 2] - '0'));
      at += 2;
    } else {
      plain += text[at] == 't' ? '\t' : text[at] == 'n' ? '\n' : text[at];
    }
  }
  return plain;
}

class Tokeniser {
 public:
  explicit Tokeniser(std::string_view source) : source_(source) {}

  CxxTokens run() {
    while (at_ < source_.size()) {
      const char letter = source_[at_];
      if (letter == '#' && (at_ == 0 || source_[at_ - 1] == '\n')) {
        read_directive();
      } else if (in_system_header_) {
        at_ = std::min(source_.find("\n#", at_), source_.size() - 1) + 1;
      } else if (std::isspace(static_cast<unsigned char>(letter)) != 0) {
        line_ += source_[at_++] == '\n' ? 1 : 0;
      } else {
        const std::string_view text = source_.substr(at_, end_of_token() - at_);
        found_.tokens.push_back({text, file_, line_});
        line_ += static_cast<int>(std::ranges::count(text, '\n'));
        at_ += text.size();
      }
    }
    return std::move(found_);
  }

 private:
  // A #pragma, or a line marker: # 12 "file" 1 3, where 3 means a system header.
  void read_directive() {
    const std::string_view text = source_.substr(at_, source_.find('\n', at_) - at_);
    at_ += text.size();
    const size_t open = text.find('"');
    const size_t close = text.rfind('"');
    if (text.size() < 3 || !is_digit(text[2]) || open == close) return;
    line_ = std::atoi(&text[2]) - 1;
    in_system_header_ = text.find('3', close) != std::string_view::npos;
    if (!in_system_header_)
      file_ = &*found_.files.insert(unescaped(text.substr(open + 1, close - open - 1))).first;
  }

  size_t end_of_quoted(size_t open) const {
    size_t at = open + 1;
    while (at < source_.size() && source_[at] != source_[open] && source_[at] != '\n')
      at += source_[at] == '\\' ? 2 : 1;
    return std::min(at + 1, source_.size());
  }

  size_t end_of_raw_string(size_t open) const {
    const std::string closing =
        ")" + std::string(source_.substr(open + 1, source_.find('(', open) - open - 1)) + "\"";
    const size_t end = source_.find(closing, open);
    return end == std::string_view::npos ? source_.size() : end + closing.size();
  }

  size_t end_of_token() const {
    const std::string_view rest = source_.substr(at_);
    if (rest[0] == '"' || rest[0] == '\'') return end_of_quoted(at_);
    if (rest.starts_with("::") || rest.starts_with("->")) return at_ + 2;
    if (!is_in_word(rest[0])) return at_ + 1;
    size_t length = 0;
    // 1'000 is one number.
    while (length < rest.size() && (is_in_word(rest[length]) || (is_digit(rest[0]) && rest[length] == '\'')))
      ++length;
    const std::string_view word = rest.substr(0, length);
    const bool is_raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
    return is_raw && rest.substr(length).starts_with('"') ? end_of_raw_string(at_ + length) : at_ + length;
  }

  static inline const std::string kNoFile;

  std::string_view source_;
  size_t at_ = 0;
  const std::string* file_ = &kNoFile;
  int line_ = 1;
  bool in_system_header_ = false;
  CxxTokens found_;
};

}  // namespace

bool CxxToken::is_word() const { return is_in_word(text[0]) && !is_digit(text[0]); }

CxxTokens tokenise_cxx(std::string_view source) { return Tokeniser(source).run(); }

}  // namespace cubesim
