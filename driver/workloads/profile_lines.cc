#include "driver/workloads/profile_lines.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int kMostLinesAboveAProfile = 20;
constexpr int kLinesToFindTheDecimalMark = 1000;
constexpr size_t kLongestHeader = 1 << 16;

// A title, in lower case and with only its letters and digits, and our name for its column.
const std::map<std::string, std::string>& column_names() {
  static const std::map<std::string, std::string> kNames = {{"type", "type"},
                                                            {"optype", "type"},
                                                            {"acceleratorcore", "core"},
                                                            {"tasktype", "core"},
                                                            {"durationus", "duration"},
                                                            {"taskdurationus", "duration"},
                                                            {"blockdim", "blocks"},
                                                            {"blocknum", "blocks"},
                                                            {"hf32eligible", "hf32"},
                                                            {"inputshapes", "input shapes"},
                                                            {"inputdatatypes", "input types"},
                                                            {"inputformats", "input formats"},
                                                            {"outputshapes", "output shapes"},
                                                            {"outputdatatypes", "output types"},
                                                            {"outputformats", "output formats"},
                                                            {"aicoretimeus", "core time"},
                                                            {"aictotalcycles", "core cycles"},
                                                            {"aicmacratio", "cube"},
                                                            {"aiccuberatio", "cube"},
                                                            {"aicmte1ratio", "mte1"},
                                                            {"aicmte2ratio", "mte2"},
                                                            {"aicfixpiperatio", "fixpipe"}};
  return kNames;
}

// Nothing if its only mark could as well be one of thousands, as in "346,567".
std::optional<char> decimal_mark_in(const std::string& cell) {
  const size_t last = cell.find_last_of(".,");
  if (last == std::string::npos || cell.find_first_not_of("0123456789.,") != std::string::npos)
    return std::nullopt;
  const size_t first = cell.find_first_of(".,");
  const bool could_be_thousands = cell.size() - last == 4 && first <= 3 && cell[0] != '0';
  return could_be_thousands && cell[first] == cell[last] ? std::nullopt : std::optional(cell[last]);
}

}  // namespace

std::optional<ProfileReader> ProfileReader::open(std::string_view text, const std::string& file) {
  ProfileReader reader{RecordReader(text, file)};
  for (int titles = 0; titles < kMostLinesAboveAProfile;) {
    const std::optional<Record> record = reader.records_.next();
    if (!record || record->text.size() > kLongestHeader) break;
    for (const char separator : {',', ';', '\t', '|'}) {
      if (!reader.take_header(*record, separator)) continue;
      if (!reader.columns_.contains("input shapes") || !reader.columns_.contains("output shapes"))
        fail("{}:{}: this profile lacks Input Shapes or Output Shapes; record it again at level 1 or above",
             file, record->line);
      reader.find_decimal_mark();
      return reader;
    }
    if (record->text.find_first_not_of(",;\t| ") != std::string::npos) ++titles;
  }
  return std::nullopt;
}

bool ProfileReader::take_header(const Record& record, char separator) {
  header_ = cells_of(record, separator);
  header_line_ = record.line;
  separator_ = separator;
  columns_.clear();
  for (size_t i = 0; i < header_.size(); ++i) {
    std::string title = lower(header_[i]);
    std::erase_if(title, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    if (const auto name = column_names().find(title); name != column_names().end())
      columns_.emplace(name->second, i);
  }
  return columns_.contains("type") && columns_.contains("duration") &&
         (columns_.contains("input shapes") || columns_.contains("core"));
}

// Times have three decimals, so a cell alone seldom says which mark a spreadsheet has used.
void ProfileReader::find_decimal_mark() {
  RecordReader ahead = records_;
  for (int lines = 0; lines < kLinesToFindTheDecimalMark; ++lines) {
    const std::optional<Record> record = ahead.next();
    if (!record) return;
    const std::vector<std::string> cells = cells_of(*record, separator_);
    for (const char* column : {"duration", "core time", "cube", "mte2"}) {
      decimal_mark_ = decimal_mark_in(text_in(cells, column));
      if (decimal_mark_) return;
    }
  }
}

std::string ProfileReader::text_in(const std::vector<std::string>& cells, const std::string& column) const {
  const auto found = columns_.find(column);
  if (found == columns_.end() || found->second >= cells.size()) return "";
  const std::string& cell = cells[found->second];
  return cell == "N/A" || cell == "NA" || cell == "n/a" || cell == "#N/A" ? "" : cell;
}

std::optional<double> ProfileReader::number_in(const std::vector<std::string>& cells,
                                               const std::string& column) const {
  std::string cell = text_in(cells, column);
  const bool percent = cell.ends_with('%');
  // With no other sign, a mark is a decimal one: the profiler itself writes none of thousands.
  const char decimal = decimal_mark_.value_or(cell.find(',') == std::string::npos ? '.' : ',');
  const char thousands = decimal == '.' ? ',' : '.';
  for (size_t at = cell.find(thousands); at != std::string::npos; at = cell.find(thousands, at + 1)) {
    if (std::min(cell.find_first_not_of("0123456789", at + 1), cell.size()) != at + 4) return std::nullopt;
  }
  std::erase_if(cell, [&](char c) { return c == thousands || c == ' ' || c == '\'' || c == '%'; });
  std::ranges::replace(cell, decimal, '.');
  const std::optional<double> value = to_real(cell);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return percent ? *value / 100 : *value;
}

std::optional<ProfileLine> ProfileReader::next() {
  while (const std::optional<Record> record = records_.next()) {
    const std::vector<std::string> cells = cells_of(*record, separator_);
    // Files that were joined repeat the header.
    if (cells.empty() || cells == header_) continue;
    const auto text = [&](const char* column) { return text_in(cells, column); };
    const std::string core = lower(text("core"));
    ProfileLine line{.number = record->line,
                     .task = {.type = text("type")},
                     .is_task = !core.empty() || !text("type").empty(),
                     .is_communication = core == "communication" || core == "hccl",
                     .duration_text = text("duration"),
                     .duration_us = number_in(cells, "duration")};
    if (!is_product_type(line.task.type)) return line;
    line.task.inputs = {text("input shapes"), text("input types"), text("input formats")};
    line.task.outputs = {text("output shapes"), text("output types"), text("output formats")};
    line.task.hf32 = lower(text("hf32")) == "yes";
    line.blocks = number_in(cells, "blocks");
    line.core_us = number_in(cells, "core time");
    line.core_cycles = number_in(cells, "core cycles");
    for (const char* pipe : {"cube", "mte1", "mte2", "fixpipe"}) {
      if (const auto ratio = number_in(cells, pipe)) line.ratios[pipe] = *ratio;
    }
    return line;
  }
  return std::nullopt;
}

}  // namespace cubesim
