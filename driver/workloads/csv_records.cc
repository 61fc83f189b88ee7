#include "driver/workloads/csv_records.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr Bytes kLongestRecord = mebibytes(1);
constexpr char kEscape = '\x01';
constexpr std::string_view kSeparators = ",;\t|";

}  // namespace

std::optional<Record> RecordReader::next() {
  Record record{.line = line_};
  bool quoted = false;
  bool at_start_of_cell = true;  // or after only spaces
  Bytes length;
  while (!rest_.empty()) {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    const char letter = rest_[0];
    rest_.remove_prefix(1);
    const bool ends_line = letter == '\n' || letter == '\r';
    if (ends_line) ++line_;
    if (ends_line && !quoted) {
      if (!record.text.empty()) return record;
      record.line = line_;
      continue;
    }
    length += Bytes(1);
    if (length > kLongestRecord) {
      const bool quote_never_closes = quoted && letter != '"' && rest_.find('"') == std::string_view::npos;
      if (quote_never_closes) break;
      fail("{}:{}: this row is longer than the limit of {}; shorten it, or check its quotes", file_,
           record.line, size_text(kLongestRecord));
    }
    if (letter == '"' && quoted && rest_.starts_with('"')) {
      rest_.remove_prefix(1);
      record.text += kEscape;
    } else if (letter == '"' && (quoted || at_start_of_cell)) {
      quoted = !quoted;
    } else if (letter == '"' || letter == kEscape) {
      record.text += kEscape;
    }
    record.text += letter;
    if (letter != ' ') at_start_of_cell = kSeparators.find(letter) != std::string_view::npos;
  }
  if (quoted) fail("{}:{}: a quote opens here and never closes; close it", file_, record.line);
  return record.text.empty() ? std::nullopt : std::optional(record);
}

std::vector<std::string> cells_of(const Record& record, char separator) {
  std::vector<std::string> cells;
  size_t position = 0;
  for (const std::string& raw :
       boost::tokenizer(record.text, boost::escaped_list_separator<char>(kEscape, separator, '"'))) {
    ++position;
    std::string cell = trim(boost::replace_all_copy(raw, "\u00A0", " "));
    if (cell.empty()) continue;
    cells.resize(position);
    cells.back() = std::move(cell);
  }
  return cells;
}

}  // namespace cubesim
