// A sweep's table, as CSV.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/error.h"
#include "base/text.h"
#include "traces/json.h"
#include "traces/totals.h"
#include "traces/views/columns.h"
#include "traces/views/views.h"
#include "traces/views/words.h"

namespace cubesim {
namespace {

// A leading apostrophe keeps a spreadsheet from taking the cell for a formula.
std::string text_cell(const std::string& raw) {
  std::string text = as_utf8(raw);
  const bool formula = text.find_first_of("=+-@\t\r") == 0;
  if (!formula && text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  return fmt::format("\"{}{}\"", formula ? "'" : "", boost::replace_all_copy(text, "\"", "\"\""));
}

template <class Number>
std::string number_cell(bool known, Number value) {
  return known ? fmt::format("{}", value) : "";
}

Columns sweep_columns(const Report& row) {
  const bool ran = row.has_cycles();
  Columns columns = {{"name", text_cell(row.name())},
                     {"status", row.status()},
                     {"chip", text_cell(row.chip())},
                     {"operation", text_cell(row.operation())},
                     {"cycles", number_cell(ran, row.cycles())},
                     {"time_us", number_cell(ran, row.time_us())},
                     {"flops", number_cell(ran, row.flops())},
                     {"tflops", number_cell(ran, row.tflops())},
                     {"bound", row.bound()},
                     {"l2_hit_rate", number_cell(ran, row.l2_hit_rate())}};
  for (const std::string pipe : {"mte2", "mte1", "cube", "fixpipe"})
    columns.emplace_back(pipe + "_ratio", number_cell(ran, busy_ratio(row, pipe)));
  for (const char* path : {"gm_to_l1", "l1_to_l0a", "l1_to_l0b", "l0c_to_gm", "hbm_read", "hbm_write"})
    columns.emplace_back(path, number_cell(ran, count_in(row.traffic(), path)));
  columns.insert(columns.end(), {{"measured_us", number_cell(row.has_measured_us(), row.measured_us())},
                                 {"time_error", number_cell(row.has_time_error(), row.time_error())},
                                 {"schedule", text_cell(row.schedule())},
                                 {"message", text_cell(is_ok(row) ? "" : failure_of(row))}});
  columns.emplace_back("values", values_word(row));
  columns.emplace_back("count", number_cell(row.has_count(), row.count()));
  for (const std::string pipe : {"vector_mte2", "vector", "vector_mte3"})
    columns.emplace_back(pipe + "_ratio", number_cell(ran, busy_ratio(row, pipe)));
  for (const char* path : {"gm_to_ub", "ub_to_gm"})
    columns.emplace_back(path, number_cell(ran, count_in(row.traffic(), path)));
  return columns;
}

void add_measured_ratios(const Report& row, Columns& columns) {
  for (const std::string pipe : {"mte2", "mte1", "cube", "fixpipe"}) {
    const std::optional<double> ratio = measured_ratio(row, pipe);
    columns.emplace_back("measured_" + pipe + "_ratio", ratio ? fmt::format("{:.6g}", *ratio) : "");
  }
}

// A table has only rows, so each carries its point's total.
void add_totals(const Report& row, const pb::Summary& summary, const Points& points, Columns& columns) {
  columns.emplace_back("total_us", number_cell(row.has_cycles(), counted_us(row)));
  if (summary.has_weights()) columns.emplace_back("layer", row.layer());
  if (summary.varied().empty()) return;
  columns.emplace_back("point_total_us", number_cell(true, points.of(row).time_us()));
  for (const std::string& field : summary.varied()) {
    const bool is_taken = std::ranges::count(columns, field, &Columns::value_type::first) > 0;
    columns.emplace_back(text_cell(is_taken ? "varied_" + field : field), text_cell(row.point().at(field)));
  }
}

}  // namespace

std::string sweep_csv(const pb::Sweep& sweep) {
  std::string file;
  const Points points(sweep.summary());
  for (const Report& row : sweep.rows()) {
    Columns columns = sweep_columns(row);
    add_totals(row, sweep.summary(), points, columns);
    if (sweep.summary().has_mean_abs_ratio_error()) add_measured_ratios(row, columns);
    append_row(file, columns);
  }
  return file;
}

}  // namespace cubesim
