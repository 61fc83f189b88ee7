#include "driver/workloads/workload.h"

#include <filesystem>
#include <regex>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "driver/chains/bound_chain.h"
#include "driver/programs/binding.h"
#include "runtime/front/tensile/tensile.h"
#include "runtime/front/xla/dot.h"
#include "traces/totals.h"

namespace cubesim {
namespace {

// std::regex recurses over both the pattern and the name.
constexpr size_t kLongestFilter = 1000;

std::string beside(const std::string& value, const std::string& file, bool may_be_a_folder = false) {
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  std::error_code ignored;
  const bool is_there = std::filesystem::is_regular_file(folder / operand_path(value), ignored) ||
                        (may_be_a_folder && std::filesystem::is_directory(folder / value, ignored));
  return is_there ? (folder / value).string() : value;
}

}  // namespace

void Row::add_to_point(const std::string& field, const std::string& value) {
  point[field] = value;
  name += point_suffix(field, value);
}

void Workload::warn(const std::string& place, const std::string& message) {
  notes.push_back(fmt::format("{}: warning: {}", place, message));
  summary.add_warnings(message);
}

Workload read_workload(const std::string& path, const WorkloadRequest& request) {
  const std::string extension = extension_of(path);
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods")
    fail("{} is a spreadsheet; export it as CSV", path);
  const std::string text = read_text(path);
  const int64_t max_rows = request.max_rows;
  // In Hugging Face's cache, a config's file has no extension.
  if (extension == ".json" || (extension.empty() && text.starts_with('{')))
    return read_model_workload(text, path, request);
  if (request.tokens || request.devices)
    fail("--{} is for a model's config.json, and {} is not one; drop it", request.tokens ? "tokens" : "tp",
         path);
  FrontFile front;
  if (extension == ".yaml" || extension == ".yml") {
    front = read_tensile(text, path, request.tensile_fp8 == Fp8Meaning::kFnuz, max_rows);
  } else if (extension == ".mlir" || extension == ".stablehlo") {
    front = read_stablehlo(text, path);
  } else if (extension == ".hlo" || (extension == ".txt" && text.find("HloModule") != std::string::npos)) {
    front = read_hlo(text, path);
  } else if (auto profile = read_profile_workload(text, path, request)) {
    return *std::move(profile);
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
                             .translate = std::move(row.translate),
                             .count = row.count});
  return workload;
}

void set_from_file(Options& options, const OptionInfo& option, const std::string& value,
                   const std::string& file) {
  const size_t sign = value.find('=');
  if (option.kind == OptionInfo::kList && sign != std::string::npos) {
    options.set(option.name, value.substr(0, sign + 1) + beside(value.substr(sign + 1), file));
  } else if (option.kind == OptionInfo::kInput || option.kind == OptionInfo::kPaths) {
    options.set(option.name, beside(value, file, /*may_be_a_folder=*/option.kind == OptionInfo::kPaths));
  } else {
    options.set(option.name, value);
  }
}

std::optional<std::string> why_ignored(const Row& row, const OptionInfo& option) {
  if (option.name == "program") return std::nullopt;
  if (!row.options.has("program")) {
    if ((option.verbs & kMatmul) == 0) return "it goes with a `program`, and a matmul is run here";
    return std::nullopt;
  }
  if ((option.verbs & kRun) == 0) return "it describes a matmul, and a `program` is run here";
  const std::string& program = row.options.values().at("program").back();
  if (is_for_cxx(option) && !is_cxx(program) && !is_chain(program))
    return fmt::format("it is for C++, and {} is not", program);
  return std::nullopt;
}

void add_inputs_of_program(const std::string& path, InputFiles& inputs) {
  // A .pto file can name only a built-in chip, and a pipe can be read only once.
  std::error_code ignored;
  if (extension_of(path) == ".pto" || is_cxx(path) || std::filesystem::is_other(path, ignored)) return;
  try {
    if (is_chain(path)) {
      const Chain chain = read_chain(path);
      add_inputs(chain, inputs);
      inputs.add_chip(chip_named_by(chain, {}));
    } else {
      inputs.add_chip(read_program(path, {}, {}).chip);
    }
  } catch (const InputError&) {
    return;  // it will be the error of the run
  }
}

void add_inputs(const std::vector<Row>& rows, InputFiles& inputs) {
  std::set<std::string> programs;
  for (const Row& row : rows) {
    inputs.add_named_by(row.options, row.place);
    if (!row.options.has("program")) continue;
    const std::string& path = row.options.values().at("program").back();
    if (programs.insert(path).second) add_inputs_of_program(path, inputs);
  }
}

void select_rows(std::vector<Row>& rows, const WorkloadRequest& request) {
  if (const auto& filter = request.filter) {
    if (filter->size() > kLongestFilter)
      fail("--filter is longer than the limit of {} bytes; shorten it, or run it in parts", kLongestFilter);
    try {
      const std::regex pattern(*filter);
      std::erase_if(rows, [&](const Row& row) {
        return !std::regex_search(row.name.substr(0, kLongestFilter), pattern);
      });
    } catch (const std::regex_error& error) {
      fail("--filter '{}' is not a regular expression ({}); fix it", *filter, error.what());
    }
    if (rows.empty()) fail("no row's name matches --filter '{}'; --list shows the names", *filter);
  }
  if (request.limit && *request.limit < std::ssize(rows)) rows.resize(*request.limit);
  std::vector<Row> mine;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (i % request.shard.count == request.shard.index) mine.push_back(std::move(rows[i]));
  }
  rows = std::move(mine);
}

}  // namespace cubesim
