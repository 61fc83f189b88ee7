// The files of the vendor's profiler. Each has a row for every core, and leaves the other kind's columns
// empty.
#include "base/error.h"
#include "traces/views/columns.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

const std::string kUbFile = "MemoryUB.csv";

class CoreProfile {
 public:
  CoreProfile(const Report& report, const pb::CoreReport& core)
      : core_(core),
        clock_mhz_(report.clock_mhz()),
        time_us_(static_cast<double>(core.cycles()) / clock_mhz_) {}

  std::map<std::string, Columns> files() const {
    const Columns main_memory = {{"read_main_memory_datas(KB)", kb({"gm_to_l1", "gm_to_ub"})},
                                 {"write_main_memory_datas(KB)", kb({"l0c_to_gm", "l1_to_gm", "ub_to_gm"})}};
    return {{"PipeUtilization.csv", row({on_cube(cube_pipes())}, vector_pipes())},
            {"Memory.csv", row({on_cube(cube_rates()), main_memory, on_cube(cube_sizes())}, vector_memory())},
            {"MemoryL0.csv", row({on_cube(l0())}, {})},
            {kUbFile, row({}, ub())},
            {"L2Cache.csv", row({on_cube(l2("aic"))}, l2("aiv"))}};
  }

 private:
  static Columns emptied_unless(bool applies, Columns columns) {
    for (auto& [name, cell] : columns) {
      if (!applies) cell.clear();
    }
    return columns;
  }
  Columns on_cube(Columns columns) const { return emptied_unless(!core_.has_vector(), std::move(columns)); }
  Columns on_vector(Columns columns) const { return emptied_unless(core_.has_vector(), std::move(columns)); }

  Columns times(const std::string& kind) const {
    return {{kind + "_time(us)", real(time_us_)}, {kind + "_total_cycles", std::to_string(core_.cycles())}};
  }

  Columns row(const std::vector<Columns>& first_parts, const Columns& vector_part) const {
    Columns columns = {
        {"block_id", std::to_string(core_.core())},
        {"sub_block_id", core_.has_vector() ? fmt::format("vector{}", core_.vector()) : "cube0"}};
    const auto append = [&](const Columns& more) { columns.insert(columns.end(), more.begin(), more.end()); };
    append(on_cube(times("aic")));
    for (const Columns& part : first_parts) append(part);
    append(on_vector(times("aiv")));
    append(on_vector(vector_part));
    return columns;
  }

  void add_pipe(Columns& columns, const std::string& label, const std::string& pipe) const {
    const int64_t waiting =
        pipe == "fixpipe" ? core_.unit_flag_cycles() : 0;  // the profiler counts it as work
    const double busy_us = static_cast<double>(count_in(core_.busy_cycles(), pipe) + waiting) / clock_mhz_;
    columns.emplace_back(label + "_time(us)", real(busy_us));
    columns.emplace_back(label + "_ratio", real(time_us_ > 0 ? busy_us / time_us_ : 0));
  }

  Columns cube_pipes() const {
    Columns columns;
    for (const std::string pipe : {"cube", "scalar", "mte1", "mte2", "mte3", "fixpipe"})
      add_pipe(columns, "aic_" + pipe, pipe);
    return columns;
  }

  Columns vector_pipes() const {
    Columns columns;
    add_pipe(columns, "aiv_vec", "vector");
    for (const std::string pipe : {"scalar", "mte2", "mte3"}) add_pipe(columns, "aiv_" + pipe, pipe);
    return columns;
  }

  Columns cube_rates() const {
    return {{"aic_l1_read_bw(GB/s)", rate({"l1_to_l0a", "l1_to_l0b", "l1_to_bt", "l1_to_fb", "l1_to_scale_a",
                                           "l1_to_scale_b", "l1_to_index", "l1_to_gm"})},
            {"aic_l1_write_bw(GB/s)", rate({"gm_to_l1", "l0c_to_l1"})},
            {"aic_main_mem_read_bw(GB/s)", rate({"gm_to_l1"})},
            {"aic_main_mem_write_bw(GB/s)", rate({"l0c_to_gm", "l1_to_gm"})}};
  }

  Columns cube_sizes() const {
    return {{"GM_to_L1_datas(KB)", kb({"gm_to_l1"})},
            {"L0C_to_L1_datas(KB)", kb({"l0c_to_l1"})},
            {"L0C_to_GM_datas(KB)", kb({"l0c_to_gm"})}};
  }

  Columns vector_memory() const {
    return {{"aiv_gm_to_ub_bw(GB/s)", rate({"gm_to_ub"})},
            {"aiv_ub_to_gm_bw(GB/s)", rate({"ub_to_gm"})},
            {"aiv_main_mem_read_bw(GB/s)", rate({"gm_to_ub", "gm_to_scalar"})},
            {"aiv_main_mem_write_bw(GB/s)", rate({"ub_to_gm", "scalar_to_gm"})},
            {"GM_to_UB_datas(KB)", kb({"gm_to_ub"})},
            {"UB_to_GM_datas(KB)", kb({"ub_to_gm"})}};
  }

  Columns l0() const {
    return {{"aic_l0a_read_bw(GB/s)", rate({"l0a_to_cube"})},
            {"aic_l0a_write_bw(GB/s)", rate({"l1_to_l0a"})},
            {"aic_l0b_read_bw(GB/s)", rate({"l0b_to_cube"})},
            {"aic_l0b_write_bw(GB/s)", rate({"l1_to_l0b"})},
            {"aic_l0c_read_bw_cube(GB/s)", rate({"l0c_to_cube"})},
            {"aic_l0c_write_bw_cube(GB/s)", rate({"cube_to_l0c"})}};
  }

  Columns ub() const {
    return {{"aiv_ub_read_bw_vector(GB/s)", rate({"ub_to_vector"})},
            {"aiv_ub_write_bw_vector(GB/s)", rate({"vector_to_ub"})},
            {"aiv_ub_read_bw_scalar(GB/s)", rate({"ub_to_scalar"})},
            {"aiv_ub_write_bw_scalar(GB/s)", rate({"scalar_to_ub"})}};
  }

  Columns l2(const std::string& kind) const {
    return {{kind + "_write_hit_rate(%)", share(bytes({"l2_write_hit"}), bytes({"l2_write"}))},
            {kind + "_read_hit_rate(%)", share(bytes({"l2_read_hit"}), bytes({"l2_read"}))},
            {kind + "_total_hit_rate(%)",
             share(bytes({"l2_read_hit", "l2_write_hit"}), bytes({"l2_read", "l2_write"}))}};
  }

  using Paths = std::initializer_list<const char*>;

  static std::string real(double value) { return fmt::format("{:.6f}", value); }
  static std::string share(double part, double whole) { return whole > 0 ? real(100 * part / whole) : ""; }
  // The profiler's GB is 2^30 bytes (Ascend/msopprof, pmu_calculate.h).
  std::string rate(Paths paths) const {
    return real(time_us_ > 0 ? bytes(paths) / 0x1p30 / (time_us_ / 1e6) : 0);
  }
  std::string kb(Paths paths) const { return real(bytes(paths) / 1024); }
  double bytes(Paths paths) const {
    int64_t total = 0;
    for (const char* path : paths) total += count_in(core_.traffic(), path);
    return static_cast<double>(total);
  }

  const pb::CoreReport& core_;
  double clock_mhz_, time_us_;
};

}  // namespace

std::vector<std::string> msprof_names() {
  const pb::CoreReport idle;
  std::vector<std::string> names;
  for (const auto& [name, columns] : CoreProfile(Report(), idle).files()) names.push_back(name);
  return names;
}

std::map<std::string, std::string> msprof_files(const Report& report) {
  std::map<std::string, std::string> files;
  for (const bool vector : {false, true}) {
    for (const pb::CoreReport& core : report.per_core()) {
      if (core.has_vector() != vector) continue;
      for (const auto& [name, columns] : CoreProfile(report, core).files()) append_row(files[name], columns);
    }
  }
  if (!report.has_vector_cores_used()) files.erase(kUbFile);
  return files;
}

}  // namespace cubesim
