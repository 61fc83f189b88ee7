#include "driver/workloads/workload.h"

#include <filesystem>
#include <regex>

#include "base/text.h"
#include "driver/operation.h"
#include "driver/program_run.h"
#include "runtime/front/tensile/tensile.h"
#include "runtime/front/xla/dot.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

constexpr size_t kLongestFilter = 1000;

std::string beside(const std::string& value, const std::string& file) {
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / operand_path(value), ignored) ? (folder / value).string()
                                                                                 : value;
}

Finished run_alone(const Row& row, const Options& options) {
  if (!row.error.empty()) fail("{}", row.error);
  if (options.has("program")) return run_program(read_program(*options.text("program"), options), options);
  const Setup setup(options);
  Operation operation = row.translate ? bind_operands(row.translate(setup.chip), options)
                                      : matmul_operation(options, setup.chip);
  for (Gemm& gemm : operation.problem.gemms) {
    gemm.conversion.saturate = setup.saturate;
    if (gemm.conversion.stochastic_seed) gemm.conversion.stochastic_seed = setup.seed;
  }
  return run_operation(operation, setup, options);
}

}  // namespace

Workload read_workload(const std::string& path, const Options& options) {
  const std::string extension = extension_of(path);
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods")
    fail("{} is a spreadsheet; export it as CSV", path);
  const std::string text = read_text(path);
  const int64_t max_rows = options.integer("max-rows", 1, 100 * kDefaultMaxRows).value_or(kDefaultMaxRows);
  const bool fnuz = options.choice("tensile-fp8", {"ocp", "fnuz"}) == 1;
  FrontFile front;
  if (extension == ".yaml" || extension == ".yml") {
    front = read_tensile(text, path, fnuz, max_rows);
  } else if (extension == ".mlir" || extension == ".stablehlo") {
    front = read_stablehlo(text, path);
  } else if (extension == ".hlo" || (extension == ".txt" && text.find("HloModule") != std::string::npos)) {
    front = read_hlo(text, path);
  } else {
    return read_csv_workload(text, path, max_rows);
  }
  if (front.rows.empty())
    fail(
        "{}:1: there is no matmul in this file; it needs a dot, a dot_general, a cuBLAS call or a problem "
        "size",
        path);
  if (std::ssize(front.rows) > max_rows)
    fail("{} has more rows than the limit of {}; raise --max-rows", path, max_rows);
  Workload workload{.notes = std::move(front.notes)};
  for (FrontRow& row : front.rows)
    workload.rows.push_back({.name = row.name,
                             .place = fmt::format("{}:{}", path, row.line),
                             .translate = std::move(row.translate)});
  return workload;
}

void set_from_file(Options& options, const OptionInfo& option, const std::string& value,
                   const std::string& file) {
  const size_t sign = value.find('=');
  if (option.kind == OptionInfo::kList && sign != std::string::npos)
    return options.set(option.name, value.substr(0, sign + 1) + beside(value.substr(sign + 1), file));
  options.set(option.name, option.kind == OptionInfo::kInput ? beside(value, file) : value);
}

void select_rows(std::vector<Row>& rows, const Options& options) {
  if (const auto filter = options.text("filter")) {
    try {
      const std::regex pattern(filter->substr(0, kLongestFilter));
      std::erase_if(rows, [&](const Row& row) {
        return !std::regex_search(row.name.substr(0, kLongestFilter), pattern);
      });
    } catch (const std::regex_error& error) {
      fail("--filter '{}' is not a regular expression ({}); fix it", *filter, error.what());
    }
    if (rows.empty()) fail("no row's name matches --filter '{}'; --list shows the names", *filter);
  }
  rows.resize(std::min<size_t>(rows.size(), options.integer("limit", 1, INT64_MAX).value_or(INT64_MAX)));
  if (const auto shard = options.text("shard")) {
    const std::vector<std::string> parts = split(*shard, "/");
    const int64_t index = to_integer(parts.front()).value_or(-1);
    const int64_t count = to_integer(parts.back()).value_or(-1);
    if (parts.size() != 2 || index < 0 || index >= count)
      fail("--shard is '{}'; give I/N, with I from 0 to N - 1", *shard);
    std::vector<Row> mine;
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (i % count == index) mine.push_back(std::move(rows[i]));
    }
    rows = std::move(mine);
  }
}

Options options_for_rows(const Options& options, size_t rows) {
  Options shared = options;
  for (const char* flag : {"json", "html", "csv", "junit"}) shared.erase(flag);
  for (const char* flag : {"out", "emit", "trace", "msprof"}) {
    if (rows != 1 && options.has(flag))
      fail("--{} is for a single run, and there are {} rows; pick one with --filter or --limit 1", flag,
           rows);
  }
  shared.set("threads",
             std::to_string(std::max<size_t>(thread_count(options) / std::max<size_t>(rows, 1), 1)));
  return shared;
}

Options merged(const Options& shared, const Row& row) {
  Options options = shared;
  // A row's way of giving its operands replaces the command line's.
  for (const char* flag : {"m", "n", "k", "batch"}) {
    if (row.options.has("a")) options.erase(flag);
  }
  for (const char* flag : {"a", "b"}) {
    if (row.options.has("m")) options.erase(flag);
    if (row.options.has("dtype")) options.erase(std::string(flag) + "-dtype");
  }
  options.overlay(row.options);
  return options;
}

Report run_row(const Row& row, const Options& shared) {
  Report report;
  try {
    const Options options = merged(shared, row);
    Finished finished = run_alone(row, options);
    write_views(finished, options);
    report = std::move(finished.report);
  } catch (const InputError& error) {
    report = error_report(fmt::format("{}: {}", row.place, error.what()));
  } catch (const std::bad_alloc&) {
    report = error_report(row.place + ": the host ran out of memory; use --timing-only or fewer --threads");
  }
  report.set_name(row.name);
  report.clear_per_core();  // these two would be most of a long sweep's report
  report.clear_lines();
  if (!report.has_cycles()) return report;
  if (row.measured_us) report.set_measured_us(*row.measured_us);
  if (row.measured_us) report.set_time_error(report.time_us() / *row.measured_us - 1);
  for (const auto& [pipe, ratio] : row.measured_ratios)
    (*report.mutable_ratio_errors())[pipe] = busy_ratio(report, pipe) - ratio;
  return report;
}

}  // namespace cubesim
