// CSV text, cut into records and cells in time that is in proportion to its length.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubesim {

struct Record {
  std::string text;  // with doubled quotes escaped, as Boost's tokenizer wants
  int line = 1;
};

class RecordReader {
 public:
  RecordReader(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {}

  // A record ends at a line end outside quotes. Empty lines are passed over, and a huge record is refused.
  std::optional<Record> next();

 private:
  std::string_view rest_;
  std::string file_;
  int line_ = 1;
};

// Trimmed, and without any empty ones at the end.
std::vector<std::string> cells_of(const Record& record, char separator);

}  // namespace cubesim
