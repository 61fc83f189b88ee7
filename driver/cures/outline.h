// How a text's statements nest, and which lines each takes.
#pragma once

#include <deque>

#include "driver/cures/notation.h"

namespace cubesim::cures {

// A statement, with all that is inside it.
struct Span {
  int first, last;
  bool is_loop;
  const Span* parent;  // null at the top of a kernel or a section
  int body;            // the same for statements between the same braces

  bool holds(int line) const { return first <= line && line <= last; }
  int depth() const { return parent == nullptr ? 0 : parent->depth() + 1; }
  const Span& outermost() const { return parent == nullptr ? *this : parent->outermost(); }
  bool in_a_loop() const { return parent != nullptr && (parent->is_loop || parent->in_a_loop()); }
};

class Outline {
 public:
  Outline(const std::string& text, const Notation& notation);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  // In the order of the text, each before those inside it.
  const std::deque<Span>& spans() const { return spans_; }
  // The innermost statement that holds the line. Null if it shares the line with its kernel's heading.
  const Span* at(int line) const;
  // The statements around two lines that stand side by side in one body; nulls if there are none.
  std::pair<const Span*, const Span*> siblings(int one, int other) const;

 private:
  void add_body(const Tokens& tokens, const Span* parent, const Notation& notation);

  std::deque<Span> spans_;
  int bodies_ = 0;
};

}  // namespace cubesim::cures
