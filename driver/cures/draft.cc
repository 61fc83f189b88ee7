#include "driver/cures/draft.h"

#include <algorithm>

#include "base/text.h"

namespace cubesim::cures {

using enum Edit::Action;

Draft::Draft(const std::string& source) {
  for (std::string& text : split(source, "\n"))
    lines_.push_back({std::move(text), static_cast<int>(lines_.size()) + 1, Origin::kUser});
}

Draft Draft::with(const Edits& edits) const {
  Draft edited;
  edited.removed_ = removed_;
  int number = 0;
  for (const Line& line : lines_) {
    ++number;
    const auto insert = [&](Edit::Action action, Origin origin) {
      for (const Edit& edit : edits) {
        if (edit.line != number || edit.action != action) continue;
        edited.lines_.push_back(
            {edit.text, line.original, line.origin == Origin::kUser ? origin : line.origin});
      }
    };
    const auto removes = [&](const Edit& edit) { return edit.line == number && edit.action == kRemove; };
    insert(kInsertBefore, Origin::kPutBefore);
    if (std::ranges::none_of(edits, removes)) {
      edited.lines_.push_back(line);
    } else if (line.origin == Origin::kUser) {
      edited.removed_.push_back({kRemove, line.original, line.text});
    }
    insert(kInsertAfter, Origin::kPutAfter);
  }
  return edited;
}

std::string Draft::text() const {
  std::string text;
  for (const Line& line : lines_) text.append(line.text).push_back('\n');
  return text;
}

Edits Draft::changes() const {
  Edits edits = removed_;
  for (const Line& line : lines_) {
    if (line.origin == Origin::kUser) continue;
    edits.push_back(
        {line.origin == Origin::kPutBefore ? kInsertBefore : kInsertAfter, line.original, line.text});
  }
  std::ranges::stable_sort(edits, {}, &Edit::line);
  return edits;
}

}  // namespace cubesim::cures
