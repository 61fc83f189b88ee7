// Workload CSV files, as people and spreadsheets save them.
#include <algorithm>
#include <cmath>
#include <regex>
#include <set>
#include <utility>

#include "base/text.h"
#include "driver/cxx/compile.h"
#include "driver/workloads/csv_records.h"
#include "driver/workloads/workload.h"
#include "traces/json.h"

namespace cubesim {
namespace {

constexpr size_t kMostTitleLines = 20;
constexpr size_t kLongestNumber = 40;
constexpr double kLargestCount = 1e12;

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

// For a column that takes shapes or lists. Where commas separate, as in tiles of "64,256", only a cell that
// could be no list is one number.
bool is_one_marked_number(const std::string& cell, const OptionInfo& option) {
  if (cell.size() > kLongestNumber) return false;
  static const std::regex kNoList(R"([1-9]\d{0,2}(,0\d\d|([.' _]\d{3})+))");
  static const std::regex kCommas(R"([1-9]\d{0,2}(,\d{3})+(\.0+)?|\d+,0)");
  const bool commas_separate =
      option.kind != OptionInfo::kInput && option.name != "batch" && option.name != "split-k";
  return std::regex_match(cell, kNoList) || (!commas_separate && std::regex_match(cell, kCommas));
}

class CsvReader {
 public:
  CsvReader(const std::string& text, const std::string& file) : file_(file), records_(text, file) {}

  Workload read(int64_t max_rows) {
    const int header_line = find_header();
    while (const std::optional<Record> next = records_.next()) {
      const Record& record = *next;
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
        add_cxx_sources(row);
        warn_of_unused_cells(row);
      } catch (const InputError& error) {
        row.error = error.what();
      }
    }
    if (workload_.rows.empty())
      fail("{}:{}: there is a header but no rows; add one for each operation", file_, header_line);
    return std::move(workload_);
  }

 private:
  static bool is_header(const std::vector<std::string>& keys) {
    const auto known = std::ranges::count_if(
        keys, [](const std::string& key) { return key == "name" || find_option(key) != nullptr; });
    return known >= 2 || (known == 1 && keys.size() == 1 && keys[0] != "name");
  }

  // Returns its line.
  int find_header() {
    size_t titles = 0;
    for (auto next = records_.next(); next && titles < kMostTitleLines; next = records_.next()) {
      const Record& record = *next;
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
        return record.line;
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
      const bool known = columns_.back() != nullptr || key == "name" || key == "count" ||
                         key == "measured_us" || is_ratio(key);
      if (known && std::ranges::count(keys_, key) > 1)
        fail("{}:{}: there are two columns '{}'; remove one", file_, line, key);
      if (known || key.empty() || key == "note" || key == "source") continue;
      workload_.notes.push_back(fmt::format("{}:{}: warning: the column '{}' is unknown and is ignored{}",
                                            file_, line, key,
                                            option != nullptr ? "" : did_you_mean(key, row_option_names())));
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

  int64_t count_in_cell(const std::string& cell) const {
    refuse_split_number("count", cell);
    const double count = to_real(plain_number(cell, true, separator_, "count")).value_or(-1);
    if (!(count >= 0 && count <= kLargestCount) || count != std::trunc(count))
      fail("count is '{}'; give a whole number from 0 to {:.0f}", cell, kLargestCount);
    return static_cast<int64_t>(count);
  }

  void refuse_split_number(const std::string& key, const std::string& cell) const {
    if (separator_ == ',' && cell.size() == 3 && cell[0] == '0' && to_integer(cell))
      fail("{} is '{}', which looks like the end of a number with a thousands comma; remove the comma", key,
           cell);
  }

  // The column `source` says who measured a row, but beside a C++ program it may list more of its files.
  void add_cxx_sources(Row& row) const {
    if (!row.options.has("program") || !is_cxx(row.options.values().at("program").back())) return;
    for (const std::string& word : split(row.source, " ")) {
      if (is_cxx(word)) set_from_file(row.options, *find_option("source"), word, file_);
    }
  }

  // Once for each column.
  void warn_of_unused_cells(const Row& row) {
    for (const auto& [name, values] : row.options.values()) {
      const std::optional<std::string> reason = why_ignored(row, *find_option(name));
      if (!reason || !unused_columns_.insert(name).second) continue;
      workload_.notes.push_back(fmt::format("{}: warning: the cell under '{}' is ignored: {}", row.place,
                                            column_key(name), *reason));
    }
  }

  void read_cell(size_t index, const std::string& cell, Row& row) {
    if (cell.empty()) return;
    const std::string key = index < keys_.size() ? keys_[index] : "";
    const bool is_used = key == "name" || (index < columns_.size() && columns_[index] != nullptr);
    if (is_used && as_utf8(cell) != cell)
      fail("the cell under '{}' is not UTF-8 text; save the file as CSV UTF-8", key);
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
    } else if (key == "count") {
      row.count = count_in_cell(cell);
    } else if (key == "source") {
      row.source = cell;
    } else if (key == "measured_us") {
      row.measured_us = measurement(key, cell, 1e-6, 1e12);
    } else if (is_ratio(key)) {
      row.measured_ratios[split(key, "_")[1]] = measurement(key, cell, 0, 1);
    } else if (const OptionInfo* option = columns_[index]; option != nullptr && option->repeats()) {
      for (const std::string& entry : split(cell, " ")) {
        if (!entry.empty()) set_from_file(row.options, *option, entry, file_);
      }
    } else if (option != nullptr) {
      const bool whole = option->kind == OptionInfo::kInteger;
      if (whole) refuse_split_number(key, cell);
      const bool is_real = option->kind == OptionInfo::kReal;
      const bool is_number = whole || is_real || is_one_marked_number(cell, *option);
      set_from_file(row.options, *option, is_number ? plain_number(cell, !is_real, separator_, key) : cell,
                    file_);
    }
  }

  const std::string& file_;
  RecordReader records_;
  char separator_ = ',';
  std::vector<std::string> keys_;
  std::vector<const OptionInfo*> columns_;
  std::set<std::string> unused_columns_;
  bool warned_of_extras_ = false;
  Workload workload_;
};

}  // namespace

Workload read_csv_workload(const std::string& text, const std::string& file, int64_t max_rows) {
  return CsvReader(text, file).read(max_rows);
}

}  // namespace cubesim
