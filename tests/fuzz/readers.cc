// The libFuzzer target. CUBESIM_READER names the reader; whatever it accepts is also simulated.
// Only an InputError is a proper way to reject input.
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <filesystem>

#include "base/text.h"
#include "driver/programs/binding.h"
#include "driver/runs/runs.h"
#include "driver/workloads/job.h"
#include "driver/workloads/suite.h"

namespace cubesim {
namespace {

constexpr size_t kRowsTried = 3;
constexpr time_t kSecondsOfAHang = 25;

// Limits that keep each input quick. They overlay whatever the input asks for.
Options limits() {
  Options options;
  options.set("max-steps", "3000");
  options.set("max-memory", "0.001");
  options.set("max-rows", "2000");
  options.set("threads", "1");
  return options;
}

void run_rows(std::vector<Row> rows) {
  Options shared;
  shared.set("chip", "generic");
  rows.resize(std::min(rows.size(), kRowsTried));
  for (Row& row : rows) {
    row.options.overlay(limits());
    // Not run_row, which would hide a broken invariant.
    const Report report = report_or_error("", [&] { return run_job(row, job_of(row, shared)); });
    // What the runtime itself lowers must be right.
    if (status_of(report) == Status::kFailed && !row.options.has("program"))
      throw std::logic_error(failure_of(report));
  }
}

void feed(const std::string& reader, const std::string& path) {
  Options options = limits();
  if (reader == "tile" || reader == "pb" || reader.ends_with("pto")) {
    const Program program = read_program(path, {}, {});
    for (const Argument& argument : program.arguments) {
      if (argument.is_scalar && !argument.fallback) options.set("arg", argument.name + "=32");
    }
    run_program(program, simulation_request(options), run_request(options), {});
  } else if (reader == "expect") {
    static const Program kProgram = read_program(CUBESIM_ROOT "/examples/tiny.tile", {}, {});
    options.set("expect", trim(read_text(path)));
    run_program(kProgram, simulation_request(options), run_request(options), {});
  } else if (reader == "chain") {
    run_chain(read_chain(path), simulation_request(options), run_request(options), {}, {},
              CxxOutput::kToStandardError);
  } else if (reader == "npy" || reader == "safetensors") {
    for (const auto& [name, value] : {std::pair("a", path), {"b", path}, {"trans-b", "1"}, {"dtype", "e4m3"}})
      options.set(name, value);
    run_rows({{.options = options}});
  } else if (reader == "textproto") {
    for (const auto& [name, value] :
         {std::pair("chip", path), {"m", "40"}, {"n", "40"}, {"k", "40"}, {"bias", "40"}, {"alpha", "2"}})
      options.set(name, value);
    run_rows({{.options = options}});
  } else {
    run_rows(reader == "suite" ? read_suite(read_text(path), path).rows
                               : read_workload(path, workload_request(options)).rows);
  }
}

// libFuzzer's own limits go by the clock on the wall, which says little on a busy machine.
void limit_cpu_time() {
  static const double kSeconds = std::stod(std::getenv("CUBESIM_CPU_SECONDS"));
  if (static_cast<double>(std::clock()) / CLOCKS_PER_SEC > kSeconds) std::raise(SIGUSR1);  // it ends cleanly
  std::signal(SIGPROF, [](int) { std::abort(); });
  const itimerval hang{.it_value = {.tv_sec = kSecondsOfAHang}};
  setitimer(ITIMER_PROF, &hang, nullptr);
}

}  // namespace
}  // namespace cubesim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string kReader = std::getenv("CUBESIM_READER");
  static const std::string kPath =
      std::filesystem::current_path() / fmt::format("input-{}.{}", getpid(), kReader);
  std::ofstream(kPath, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  cubesim::limit_cpu_time();
  try {
    cubesim::feed(kReader, kPath);
  } catch (const cubesim::InputError&) {
  }
  return 0;
}
