// Runs cubesim and one-thread OpenBLAS sgemm of the same shape in turn, and prints the ratios.
// Usage: benchmark CUBESIM [FILTER]
#include <benchmark/benchmark.h>
#include <cblas.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>

#include "base/error.h"
#include "base/files.h"
#include "base/storage.h"
#include "base/text.h"

namespace cubesim {
namespace {

constexpr int kRounds = 3;  // the best is kept

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Usage {
  double wall = HUGE_VAL, cpu = HUGE_VAL, mib = 0;
  void keep_best(const Usage& other) {
    *this = {std::min(wall, other.wall), std::min(cpu, other.cpu), std::max(mib, other.mib)};
  }
};

// The whole process, start-up included.
Usage run(const std::string& binary, const std::string& arguments) {
  std::vector<std::string> words = split(arguments, " ");
  words.insert(words.begin(), binary);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const double start = seconds_now();
  const pid_t child = fork();
  if (child == 0 && freopen("/dev/null", "w", stdout) != nullptr) execv(argv[0], argv.data());
  if (child == 0) _exit(2);
  int status = 0;
  rusage used{};
  if (wait4(child, &status, 0, &used) < 0 || status != 0) fail("`cubesim {}` failed", arguments);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds_now() - start, seconds(used.ru_utime) + seconds(used.ru_stime),
          static_cast<double>(used.ru_maxrss) / 1024};
}

double sgemm_seconds(int side) {
  // Unmapped at the end, so that no child starts with these pages counted as its own.
  const int64_t count = int64_t{side} * side;
  Storage storage(Bytes(3 * count * sizeof(float)));
  auto* a = reinterpret_cast<float*>(storage.data());
  std::fill_n(a, 3 * count, 0.5F);
  const double start = seconds_now();
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, a, side, a + count, side, 0,
              a + 2 * count, side);
  return seconds_now() - start;
}

// `baseline` gives the seconds that the run is compared with, and is measured just before it. `elements` is
// the vector unit's work, if the run is to be given as a time for each.
void add(const std::string& binary, const std::string& name, const std::string& arguments,
         const std::function<Usage()>& baseline = {}, double elements = 0) {
  const auto measure = [=](benchmark::State& state) {
    Usage own;
    Usage base;
    for ([[maybe_unused]] auto iteration : state) {
      for (int round = 0; round < kRounds; ++round) {
        if (baseline) base.keep_best(baseline());
        own.keep_best(run(binary, arguments));
      }
      state.SetIterationTime(own.wall);
    }
    state.counters["MiB"] = own.mib;
    if (elements > 0) state.counters["cpu_ns_per_element"] = own.cpu * 1e9 / elements;
    if (baseline)
      state.counters.insert({{"cpu_ratio", own.cpu / base.cpu}, {"wall_ratio", own.wall / base.wall}});
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void add_all(const std::string& binary, const std::string& rows) {
  const auto cube = [&](const std::string& name, int side, const std::string& more,
                        bool against_sgemm = true) {
    const auto sgemm = [side] {
      const double seconds = sgemm_seconds(side);
      return Usage{seconds, seconds};
    };
    add(binary, fmt::format("{}/{}", name, side),
        fmt::format("matmul --m {0} --n {0} --k {0} --threads 2 {1}", side, more),
        against_sgemm ? sgemm : std::function<Usage()>());
  };
  cube("timing-only", 6144, "--timing-only --chip 910c");
  cube("timing-only", 16384, "--timing-only --chip 910c", false);
  cube("no-verify-f16", 2048, "--no-verify");
  for (const std::string type : {"f16", "bf16", "s8"})
    cube("no-verify-" + type, 4096, "--no-verify --dtype " + type);
  cube("no-verify-mxfp8", 4096, "--no-verify --chip 950pr --mx --dtype e4m3");
  cube("no-verify-mxfp4", 4096, "--no-verify --chip 950pr --mx --dtype e2m1");
  cube("verified-f16", 4096, "--dtype f16");
  cube("verified-f16", 256, "--dtype f16", false);
  add(binary, "verified-decode", "matmul --m 16 --n 8192 --k 8192 --dtype bf16 --threads 2");
  add(binary, "vector-elementwise", "run " CUBESIM_ROOT "/tests/benchmarks/elementwise.tile --threads 1", {},
      4.0 * 4096 * 32 * 16 * 48);
  add(binary, "vector-flash-attention",
      "run " CUBESIM_ROOT "/examples/pto/flash_attention.pto --blocks 24 --arg S=8192 --threads 2");

  const auto versus = [&](const std::string& name, const std::string& arguments, const std::string& other) {
    add(binary, name, arguments, [=] { return run(binary, other); });
  };
  const std::string twin = "run " CUBESIM_ROOT "/tests/end_to_end/cxx/same_gemm";
  const std::string sizes = " --blocks 24 --threads 2 --arg m=4096 --arg n=4096 --arg k=4096";
  versus("cxx-over-tile/ascend-c", twin + ".cpp" + sizes, twin + ".tile" + sizes);
  versus("cxx-over-tile/pto", "run " CUBESIM_ROOT "/examples/gemm_pto.cpp" + sizes, twin + ".tile" + sizes);
  add(binary, "cxx-cached", "run " CUBESIM_ROOT "/examples/ascend_c/add_queues.asc");
  const std::string sweep = "sweep " + rows + " --timing-only --threads ";
  versus("sweep-two-cores-over-one", sweep + "2", sweep + "1");
  const std::string base = "matmul --no-verify --threads 1 --split-k 1 --m 1536 --n 1024 --k 2048 --batch 1";
  for (const std::string more : {"m 15360", "k 20480", "batch 10"})
    versus("ten-times-" + split(more, " ")[0], fmt::format("{} --{}", base, more), base);
}

}  // namespace
}  // namespace cubesim

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const std::string rows =
      std::filesystem::temp_directory_path() / fmt::format("cubesim-rows-{}.csv", getpid());
  std::string table = "m,n,k\n";
  for (int row = 0; row < 1000; ++row)
    table += fmt::format("{},{},{}\n", 64 + row % 10 * 48, 64 + row / 10 % 10 * 48, 64 + row / 100 * 48);
  cubesim::write_file(rows, table);
  cubesim::add_all(argv[1], rows);
  benchmark::RunSpecifiedBenchmarks(argc > 2 ? argv[2] : ".");
  std::filesystem::remove(rows);
}
