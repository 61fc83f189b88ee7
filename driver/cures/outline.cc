#include "driver/cures/outline.h"

#include <algorithm>

namespace cubesim::cures {
namespace {

int last_line(const Token& token) {
  return token.line + static_cast<int>(std::ranges::count(token.text, '\n'));
}

}  // namespace

Outline::Outline(const std::string& text, const Notation& notation) {
  add_body(notation.tokens(text), nullptr, notation);
}

void Outline::add_body(const Tokens& tokens, const Span* parent, const Notation& notation) {
  const int body = bodies_++;
  for (const Phrase& phrase : notation.phrases(tokens)) {
    const Span* span = nullptr;
    if (phrase.kind != Phrase::Kind::kFrame) {
      span = &spans_.emplace_back(
          Span{.first = phrase.line,
               .last = phrase.tokens.empty() ? phrase.line : last_line(phrase.tokens.back()),
               .is_loop = phrase.kind == Phrase::Kind::kLoop,
               .parent = parent,
               .body = body});
    }
    // No line can be put between braces that share one.
    for (const Token& token : phrase.tokens) {
      if (token.is_group('{') && last_line(token) > token.line) add_body(token.inner, span, notation);
    }
  }
}

const Span* Outline::at(int line) const {
  const auto found =
      std::find_if(spans_.rbegin(), spans_.rend(), [&](const Span& span) { return span.holds(line); });
  return found == spans_.rend() ? nullptr : &*found;
}

std::pair<const Span*, const Span*> Outline::siblings(int one, int other) const {
  for (const Span* a = at(one); a != nullptr; a = a->parent) {
    for (const Span* b = at(other); b != nullptr; b = b->parent) {
      if (a->body == b->body) return a == b ? std::pair<const Span*, const Span*>() : std::pair(a, b);
    }
  }
  return {};
}

}  // namespace cubesim::cures
