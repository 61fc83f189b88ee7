// Workload CSV files, as people and spreadsheets save them.
#include <algorithm>
#include <boost/tokenizer.hpp>
#include <regex>
#include <span>
#include <utility>

#include "base/text.h"
#include "driver/workloads/workload.h"

namespace cubesim {
namespace {

constexpr size_t kMostTitleLines = 20;
constexpr size_t kLongestNumber = 40;
constexpr char kEscape = '\x01';

struct Record {
  std::string text;
  int line;
};

// A record ends at a line end outside quotes. A doubled quote is escaped, as Boost's tokenizer wants.
std::vector<Record> records_of(std::string_view text, const std::string& file) {
  std::vector<Record> records = {{"", 1}};
  bool quoted = false;
  for (int line = 1; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\r\n")) continue;
    const bool ends_line = text[0] == '\n' || text[0] == '\r';
    line += ends_line ? 1 : 0;
    std::string& record = records.back().text;
    const size_t last = record.find_last_not_of(' ');
    const bool opens =
        text[0] == '"' && !quoted &&
        (last == std::string::npos || std::string_view(",;\t|").find(record[last]) != std::string::npos);
    const bool literal =
        (text[0] == '"' && !opens && (!quoted || text.starts_with("\"\""))) || text[0] == kEscape;
    if (literal) record += kEscape;
    if (literal && quoted && text[0] == '"') text.remove_prefix(1);
    if (text[0] == '"' && !literal) quoted = !quoted;
    if (ends_line && !quoted) {
      records.push_back({"", line});
    } else {
      record.push_back(text[0]);
    }
  }
  if (quoted) fail("{}:{}: a quote opens here and never closes; close it", file, records.back().line);
  return records;
}

std::vector<std::string> cells_of(const Record& record, char separator) {
  std::vector<std::string> cells;
  for (std::string cell :
       boost::tokenizer(record.text, boost::escaped_list_separator<char>(kEscape, separator, '"'))) {
    for (size_t at = 0; (at = cell.find("\u00A0")) != std::string::npos;) cell.replace(at, 2, " ");
    cells.push_back(trim(cell));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string column_key(const std::string& title) {
  std::string key = lower(title);
  std::ranges::replace_if(
      key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return key == "layer" || key == "layer_name" || key == "l" ? "name" : key;
}

// Undoes thousands marks and decimal commas, where there is only one way to read them.
std::string plain_number(std::string cell, bool whole, char separator, const std::string& column) {
  if (cell.size() > kLongestNumber || cell.find_first_of(",.' _") == std::string::npos) return cell;
  static const std::regex kGrouped(R"([-+]?[1-9]\d{0,2}([,' _]\d{3})+(\.\d+)?)");
  static const std::regex kOneMark(R"([-+]?[1-9]\d{0,2}[.,]\d{3})");
  static const std::regex kDecimalComma(R"([-+]?(\d+|[1-9]\d{0,2}([. ]\d{3})+),\d+([eE][-+]?\d+)?)");
  const bool comma = cell.find(',') != std::string::npos;
  if (std::regex_match(cell, kOneMark) && (whole ? !comma : comma && separator != ',')) {
    fail("{} is '{}', which could have a thousands mark or a decimal one; write it without a thousands mark",
         column, cell);
  }
  if (std::regex_match(cell, kGrouped)) {
    std::erase_if(cell,
                  [](char letter) { return std::string_view(",' _").find(letter) != std::string::npos; });
  } else if (std::regex_match(cell, kDecimalComma)) {
    std::erase_if(cell, [](char letter) { return letter == '.' || letter == ' '; });
    std::ranges::replace(cell, ',', '.');
  }
  return cell;
}

class CsvReader {
 public:
  CsvReader(const std::string& text, const std::string& file)
      : file_(file), records_(records_of(text, file)) {}

  Workload read(int64_t max_rows) {
    const size_t header = find_header();
    for (const Record& record : std::span(records_).subspan(header + 1)) {
      const std::vector<std::string> cells = cells_of(record, separator_);
      if (cells.empty()) continue;
      if (record.text.starts_with('#') && cells.size() < 3) continue;
      if (std::ranges::equal(cells, keys_, {}, column_key)) {
        workload_.notes.push_back(
            fmt::format("{}:{}: the header is repeated here, and is not a row", file_, record.line));
        continue;
      }
      if (std::ssize(workload_.rows) == max_rows)
        fail("{}:{}: there are more rows than the limit of {}; raise --max-rows", file_, record.line,
             max_rows);
      Row& row = workload_.rows.emplace_back(Row{.name = fmt::format("line {}", record.line),
                                                 .place = fmt::format("{}:{}", file_, record.line)});
      try {
        for (size_t i = 0; i < cells.size(); ++i) read_cell(i, cells[i], row);
      } catch (const InputError& error) {
        row.error = error.what();
      }
    }
    if (workload_.rows.empty())
      fail("{}:{}: there is a header but no rows; add one for each operation", file_, records_[header].line);
    return std::move(workload_);
  }

 private:
  static bool is_header(const std::vector<std::string>& keys) {
    const auto known = std::ranges::count_if(
        keys, [](const std::string& key) { return key == "name" || find_option(key) != nullptr; });
    return known >= 2 || (known == 1 && keys.size() == 1 && keys[0] != "name");
  }

  size_t find_header() {
    size_t titles = 0;
    for (size_t index = 0; index < records_.size() && titles < kMostTitleLines; ++index) {
      const Record& record = records_[index];
      if (lower(record.text).find("ifmap") != std::string::npos) {
        fail(
            "{}:{}: this is a SCALE-Sim convolution list (IFMAP...), not a list of matmuls; give M, N and K "
            "columns",
            file_, record.line);
      }
      for (const char separator : {',', ';', '\t', '|'}) {
        keys_.clear();
        for (const std::string& title : cells_of(record, separator)) keys_.push_back(column_key(title));
        if (!is_header(keys_)) continue;
        separator_ = separator;
        if (titles > 0)
          workload_.notes.push_back(fmt::format(
              "{}:{}: the {} line(s) above this header are taken as a title", file_, record.line, titles));
        check_columns(record.line);
        return index;
      }
      titles += record.text.find_first_not_of(",;\t| ") == std::string::npos ? 0 : 1;
    }
    fail("{}:1: no header was found; start with a line of column names, such as name,m,n,k", file_);
  }

  static bool is_ratio(const std::string& key) {
    return std::ranges::any_of(kPipeNames,
                               [&](const std::string& pipe) { return key == "measured_" + pipe + "_ratio"; });
  }

  void check_columns(int line) {
    for (const std::string& key : keys_) {
      const OptionInfo* option = find_option(key);
      columns_.push_back(option != nullptr && option->per_row ? option : nullptr);
      const bool known = columns_.back() != nullptr || key == "name" || key == "measured_us" || is_ratio(key);
      if (known && std::ranges::count(keys_, key) > 1)
        fail("{}:{}: there are two columns '{}'; remove one", file_, line, key);
      if (known || key.empty() || key == "note" || key == "source") continue;
      workload_.notes.push_back(
          fmt::format("{}:{}: warning: the column '{}' is unknown and is ignored{}", file_, line, key,
                      option != nullptr ? "" : did_you_mean(key, option_names(kMatmul))));
    }
  }

  double measurement(const std::string& key, const std::string& cell, double least, double most) const {
    const bool percent = cell.ends_with('%') && most == 1;
    const std::string digits = trim(percent ? cell.substr(0, cell.size() - 1) : cell);
    const double value =
        to_real(plain_number(digits, false, separator_, key)).value_or(-1) / (percent ? 100 : 1);
    if (!(value >= least && value <= most))
      fail("{} is '{}'; give a number from {} to {}", key, cell, least, most);
    return value;
  }

  void read_cell(size_t index, const std::string& cell, Row& row) {
    if (cell.empty()) return;
    const std::string key = index < keys_.size() ? keys_[index] : "";
    if (key.empty()) {
      if (index >= keys_.size() && to_real(cell))
        fail(
            "this row has more cells than the header's {}; put quotes round any value with a comma, such as "
            "\"1,024\" or \"128,256\"",
            keys_.size());
      if (!std::exchange(warned_of_extras_, true))
        workload_.notes.push_back(row.place + ": warning: cells under no column name are ignored");
    } else if (key == "name") {
      row.name = cell;
    } else if (key == "measured_us") {
      row.measured_us = measurement(key, cell, 1e-6, 1e12);
    } else if (is_ratio(key)) {
      row.measured_ratios[split(key, "_")[1]] = measurement(key, cell, 0, 1);
    } else if (const OptionInfo* option = columns_[index];
               option != nullptr && option->kind == OptionInfo::kList) {
      for (const std::string& entry : split(cell, " ")) {
        if (!entry.empty()) set_from_file(row.options, *option, entry, file_);
      }
    } else if (option != nullptr) {
      const bool whole = option->kind == OptionInfo::kInteger;
      if (whole && separator_ == ',' && cell.size() == 3 && cell[0] == '0' && to_integer(cell))
        fail("{} is '{}', which looks like the end of a number with a thousands comma; remove the comma", key,
             cell);
      const bool number = whole || option->kind == OptionInfo::kReal;
      set_from_file(row.options, *option, number ? plain_number(cell, whole, separator_, key) : cell, file_);
    }
  }

  const std::string& file_;
  std::vector<Record> records_;
  char separator_ = ',';
  std::vector<std::string> keys_;
  std::vector<const OptionInfo*> columns_;
  bool warned_of_extras_ = false;
  Workload workload_;
};

}  // namespace

Workload read_csv_workload(const std::string& text, const std::string& file, int64_t max_rows) {
  return CsvReader(text, file).read(max_rows);
}

}  // namespace cubesim
