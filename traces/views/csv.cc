// The CSV views: a sweep's table, and the files of the vendor's profiler.
#include <boost/algorithm/string/replace.hpp>

#include "base/error.h"
#include "base/text.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

// A leading apostrophe keeps a spreadsheet from taking the cell for a formula.
std::string text_cell(const std::string& raw) {
  const std::string text = as_utf8(raw);
  const bool formula = text.find_first_of("=+-@\t\r") == 0;
  if (!formula && text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  return fmt::format("\"{}{}\"", formula ? "'" : "", boost::replace_all_copy(text, "\"", "\"\""));
}

template <class Number>
std::string number_cell(bool known, Number value) {
  return known ? fmt::format("{}", value) : "";
}

using Columns = std::vector<std::pair<std::string, std::string>>;

void append_row(std::string& file, const Columns& columns) {
  std::vector<std::string> names;
  std::vector<std::string> cells;
  for (const auto& [name, cell] : columns) {
    names.push_back(name);
    cells.push_back(cell);
  }
  if (file.empty()) file = join(names, ",") + "\n";
  file += join(cells, ",") + "\n";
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
  return columns;
}

class CoreProfile {
 public:
  CoreProfile(const Report& report, const pb::CoreReport& core)
      : core_(core),
        clock_mhz_(report.clock_mhz()),
        time_us_(static_cast<double>(core.cycles()) / clock_mhz_) {}

  std::map<std::string, Columns> files() const {
    Columns pipes;
    for (const std::string pipe : {"cube", "scalar", "mte1", "mte2", "mte3", "fixpipe"}) {
      const double busy_us = static_cast<double>(count_in(core_.busy_cycles(), pipe)) / clock_mhz_;
      // No instruction here runs on a cube core's MTE3.
      pipes.emplace_back("aic_" + pipe + "_time(us)", pipe == "mte3" ? "" : real(busy_us));
      pipes.emplace_back("aic_" + pipe + "_ratio", pipe == "mte3" ? "" : real(busy_us / time_us_));
    }
    const double l1_read = bytes(
        {"l1_to_l0a", "l1_to_l0b", "l1_to_bt", "l1_to_fb", "l1_to_scale_a", "l1_to_scale_b", "l1_to_index"});
    std::map<std::string, Columns> files = {
        {"PipeUtilization.csv", pipes},
        {"Memory.csv",
         {{"aic_l1_read_bw(GB/s)", rate(l1_read)},
          {"aic_l1_write_bw(GB/s)", rate(bytes({"gm_to_l1", "l0c_to_l1"}))},
          {"aic_main_mem_read_bw(GB/s)", rate(bytes({"gm_to_l1"}))},
          {"aic_main_mem_write_bw(GB/s)", rate(bytes({"l0c_to_gm"}))},
          {"read_main_memory_datas(KB)", kb("gm_to_l1")},
          {"write_main_memory_datas(KB)", kb("l0c_to_gm")},
          {"GM_to_L1_datas(KB)", kb("gm_to_l1")},
          {"L0C_to_L1_datas(KB)", kb("l0c_to_l1")},
          {"L0C_to_GM_datas(KB)", kb("l0c_to_gm")}}},
        {"MemoryL0.csv",
         {{"aic_l0a_read_bw(GB/s)", rate(bytes({"l0a_to_cube"}))},
          {"aic_l0a_write_bw(GB/s)", rate(bytes({"l1_to_l0a"}))},
          {"aic_l0b_read_bw(GB/s)", rate(bytes({"l0b_to_cube"}))},
          {"aic_l0b_write_bw(GB/s)", rate(bytes({"l1_to_l0b"}))},
          {"aic_l0c_read_bw_cube(GB/s)", rate(bytes({"l0c_to_cube"}))},
          {"aic_l0c_write_bw_cube(GB/s)", rate(bytes({"cube_to_l0c"}))}}},
        {"L2Cache.csv",
         {{"aic_write_hit_rate(%)", share(bytes({"l2_write_hit"}), bytes({"l2_write"}))},
          {"aic_read_hit_rate(%)", share(bytes({"l2_read_hit"}), bytes({"l2_read"}))},
          {"aic_total_hit_rate(%)",
           share(bytes({"l2_read_hit", "l2_write_hit"}), bytes({"l2_read", "l2_write"}))}}}};
    for (auto& [name, columns] : files) {
      columns.insert(columns.begin(), {{"block_id", std::to_string(core_.core())},
                                       {"sub_block_id", "cube0"},
                                       {"aic_time(us)", real(time_us_)},
                                       {"aic_total_cycles", std::to_string(core_.cycles())}});
    }
    return files;
  }

 private:
  static std::string real(double value) { return fmt::format("{:.6f}", value); }
  static std::string share(double part, double whole) { return whole > 0 ? real(100 * part / whole) : ""; }
  // The profiler's GB is 2^30 bytes (Ascend/msopprof, pmu_calculate.h).
  std::string rate(double bytes) const { return real(bytes / 0x1p30 / (time_us_ / 1e6)); }
  std::string kb(const char* path) const { return real(bytes({path}) / 1024); }
  double bytes(std::initializer_list<const char*> paths) const {
    int64_t total = 0;
    for (const char* path : paths) total += count_in(core_.traffic(), path);
    return static_cast<double>(total);
  }

  const pb::CoreReport& core_;
  double clock_mhz_, time_us_;
};

}  // namespace

std::string sweep_csv(const pb::Sweep& sweep) {
  std::string file;
  for (const Report& row : sweep.rows()) append_row(file, sweep_columns(row));
  return file;
}

std::vector<std::string> msprof_names() {
  const pb::CoreReport idle;
  std::vector<std::string> names;
  for (const auto& [name, columns] : CoreProfile(Report(), idle).files()) names.push_back(name);
  return names;
}

std::map<std::string, std::string> msprof_files(const Report& report) {
  std::map<std::string, std::string> files;
  for (const pb::CoreReport& core : report.per_core()) {
    if (core.has_vector()) continue;
    for (const auto& [name, columns] : CoreProfile(report, core).files()) append_row(files[name], columns);
  }
  return files;
}

}  // namespace cubesim
