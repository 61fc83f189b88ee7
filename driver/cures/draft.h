// A program's text while it is being edited. It remembers how each line relates to the user's own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cubesim::cures {

struct Edit {
  enum class Action : uint8_t { kInsertBefore, kInsertAfter, kRemove };
  Action action;
  int line;
  std::string text;  // without its indentation
};
// Edits that are made together, so all count the lines as they were before any of them.
using Edits = std::vector<Edit>;

inline Edit before(int line, std::string text) {
  return {Edit::Action::kInsertBefore, line, std::move(text)};
}
inline Edit after(int line, std::string text) { return {Edit::Action::kInsertAfter, line, std::move(text)}; }

class Draft {
 public:
  explicit Draft(const std::string& source);

  Draft with(const Edits& edits) const;
  std::string text() const;
  const std::string& line(int number) const { return lines_[number - 1].text; }
  // The user's number for a line; for a new one, that of the line which it was put beside.
  int original(int number) const { return lines_[number - 1].original; }
  // All that was done, by the user's line numbers and in the order of the file.
  Edits changes() const;

 private:
  enum class Origin : uint8_t { kUser, kPutBefore, kPutAfter };
  struct Line {
    std::string text;
    int original;
    Origin origin;
  };

  Draft() = default;

  std::vector<Line> lines_;
  Edits removed_;
};

}  // namespace cubesim::cures
