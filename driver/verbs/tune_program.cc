// Runs a hand-written kernel with each combination of some constants, scalars and block counts.
#include <algorithm>

#include "base/text.h"
#include "driver/chains/chain_file.h"
#include "driver/cxx/cxx_program.h"
#include "driver/launch/outputs.h"
#include "driver/programs/binding.h"
#include "driver/progress/progress.h"
#include "driver/verbs/verbs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/workers.h"
#include "traces/json.h"
#include "traces/views/views.h"

namespace cubesim {
namespace {

constexpr size_t kMostVariants = 100'000;
constexpr size_t kMostDiscardsShown = 8;

void check_options(const Options& options) {
  for (const auto& [name, values] : options.values()) {
    if ((find_option(name)->verbs & (kRun | kMatmul)) == kMatmul)
      fail("--{} is for a matmul, and this tunes a program; drop one of them", name);
  }
  for (const char* flag : {"emit", "html", "trace", "msprof"}) {
    if (options.has(flag))
      fail("--{} is for a single run; give it to `cubesim run`, with the best variant's flags", flag);
  }
}

// Of the names to vary in a C++ file, those that are not parameters of its kernel.
std::set<std::string> macros_among(const std::vector<Assignment>& vary, const std::string& path,
                                   const Options& options) {
  std::set<std::string> macros;
  if (!is_cxx(path)) return macros;
  RunRequest request = run_request(options);
  const Setup setup(simulation_request(options));
  const Build build = outline_cxx(path, request, setup.chip);
  const std::vector<std::string>& parameters = entry_of(build, path, request.kernel).parameters;
  for (const auto& [name, list] : vary) {
    if (name == "blocks" || std::ranges::count(parameters, name) > 0) continue;
    const auto mentions_it = [&, &word = name](const std::string& file) {
      return !file.starts_with(own_headers()) && std::ifstream(file) &&
             read_file(file).find(word) != std::string::npos;
    };
    if (std::ranges::none_of(build.files, mentions_it))
      fail("--vary {}: {} has no macro or parameter of that name; check the spelling", name, path);
    macros.insert(name);
  }
  return macros;
}

std::vector<Row> variants_of(const std::string& path, const Options& options) {
  const std::vector<Assignment> vary = workload_request(options).vary;
  if (vary.empty()) fail("say what to try, as in --vary blocks=8,16,24 --vary TILE=64,128");
  const std::set<std::string> macros = macros_among(vary, path, options);
  std::vector<Row> rows(1);
  rows[0].place = path;
  rows[0].options.set("program", path);
  for (const auto& [name, list] : vary) {
    const std::vector<std::string> values = split(list, ",");
    if (rows.size() * values.size() > kMostVariants)
      fail("--vary {} makes more than {} variants; vary less", name, kMostVariants);
    const bool is_flag = name == "blocks";
    const char* flag = is_flag ? "blocks" : macros.contains(name) ? "define" : "arg";
    std::vector<Row> crossed;
    for (const Row& row : rows) {
      for (const std::string& value : values) {
        const std::string setting = is_flag ? trim(value) : name + "=" + trim(value);
        Row& variant = crossed.emplace_back(row);
        variant.options.set(flag, setting);
        variant.name = trim(fmt::format("{} --{} {}", row.name, flag, setting));
      }
    }
    rows = std::move(crossed);
  }
  return rows;
}

// Empty for a variant that may win.
std::string objection_to(const Report& report) {
  if (!is_ok(report)) return failure_of(report);
  return report.findings().empty() ? "" : report.findings(0).kind() + ": " + report.findings(0).message();
}

}  // namespace

TunedProgram tune_program_verb(const std::string& program_path, const Options& options) {
  check_options(options);
  if (!is_cxx(program_path) && !is_chain(program_path))
    refuse_cxx_options(program_path, run_request(options).cxx);
  const OutputRequest files = output_request(options);
  InputFiles inputs(options);
  inputs.add_program(program_path, "");
  add_inputs_of_program(program_path, inputs);
  inputs.add_possible_includes(files);
  check_output_paths(files, inputs);
  const SearchRequest request = search_request(options);
  const std::vector<Row> rows = variants_of(program_path, options);
  const Options shared = options_for_rows(options, rows.size());

  TunedProgram tuned{.program = program_path};
  Progress progress("tuning");
  // Past the deadline a variant returns at once, without a report.
  const auto run = [&](size_t job) {
    return job > 0 && progress.seconds() > request.budget.to_tune ? Report() : run_row(rows[job], shared);
  };
  std::vector<Report> reports(rows.size());
  size_t done = 0;
  run_on_workers(rows.size(), host_request(options).thread_count(), run, [&](size_t job, Report report) {
    reports[job] = std::move(report);
    progress.show(static_cast<double>(++done) / static_cast<double>(rows.size()));
  });
  for (Report& report : reports) {
    if (!report.has_status()) {
      ++tuned.untried;
    } else {
      (objection_to(report).empty() ? tuned.best : tuned.discarded).push_back(std::move(report));
    }
  }
  if (tuned.best.empty() && std::ranges::all_of(tuned.discarded, &Report::has_error))
    fail("{}", tuned.discarded[0].error());
  std::ranges::stable_sort(tuned.best, {}, &Report::cycles);
  tuned.sound = tuned.best.size();
  tuned.best.resize(std::min<size_t>(tuned.sound, request.top));
  if (files.json) write_file(*files.json, tune_json(tuned));
  return tuned;
}

std::string tune_text(const TunedProgram& tuned) {
  std::string text = fmt::format("{}: {} variant(s) run, and {} discarded\n", tuned.program,
                                 tuned.sound + tuned.discarded.size(), tuned.discarded.size());
  if (tuned.untried > 0) text += fmt::format("{} more were not tried; raise --budget\n", tuned.untried);
  if (!tuned.best.empty() && tuned.best[0].sync() == "unchecked") {
    text += "timing only: values and hazards were not checked\n";
  } else if (!tuned.best.empty() && !tuned.best[0].has_verification()) {
    text += "values were not compared, so a variant that leaves work out could win; give --expect\n";
  }
  for (size_t i = 0; i < tuned.best.size(); ++i) {
    const Report& report = tuned.best[i];
    text += fmt::format("\n{}. {:.2f} us, {} cycles, bound by {}\n   {}\n", i + 1, report.time_us(),
                        report.cycles(), report.bound(), report.name());
  }
  for (const Report& report :
       std::span(tuned.discarded).first(std::min(tuned.discarded.size(), kMostDiscardsShown)))
    text += fmt::format("\ndiscarded {}\n   {}\n", report.name(), split(objection_to(report), "\n")[0]);
  if (tuned.discarded.size() > kMostDiscardsShown) text += "\n--json has the other discarded variants\n";
  return text;
}

std::string tune_json(const TunedProgram& tuned) {
  Json json = json_of(tuned.best.empty() ? tuned.discarded[0] : tuned.best[0]);
  json["tried"] = tuned.sound + tuned.discarded.size();
  json["untried"] = tuned.untried;
  for (const char* list : {"best", "discarded"}) json[list] = Json::array();
  for (const Report& report : tuned.best)
    json["best"].push_back(
        {{"flags", report.name()}, {"cycles", report.cycles()}, {"time_us", report.time_us()}});
  for (const Report& report : tuned.discarded)
    json["discarded"].push_back({{"flags", report.name()}, {"why", objection_to(report)}});
  return dump(json, 1) + "\n";
}

}  // namespace cubesim
