// Runs cubesim and a baseline in turn, and prints each figure of docs/speed.md beside its target.
// Usage: benchmark CUBESIM [FILTER]
#include <benchmark/benchmark.h>
#include <cblas.h>
#include <hwy/targets.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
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

Usage sgemm(int side) {
  // Unmapped at the end, so that no child starts with these pages counted as its own.
  const int64_t count = int64_t{side} * side;
  Storage storage(Bytes(3 * count * sizeof(float)));
  auto* a = reinterpret_cast<float*>(storage.data());
  std::fill_n(a, 3 * count, 0.5F);
  const double start = seconds_now();
  const std::clock_t ticks = std::clock();
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, a, side, a + count, side, 0,
              a + 2 * count, side);
  return {seconds_now() - start, static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC};
}

// OpenBLAS takes narrow vectors on a processor newer than itself, and whichever OPENBLAS_CORETYPE names. It
// chooses as it is loaded, so this starts the benchmark again with the kernel that is as wide as cubesim's.
void give_sgemm_the_widest_vectors(char** argv) {
  const int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX2) == 0) return;
  const std::string widest = (targets & HWY_AVX3) != 0 ? "SkylakeX" : "Haswell";
  const char* named = std::getenv("OPENBLAS_CORETYPE");
  if (named != nullptr && named == widest) {
    unsetenv("OPENBLAS_CORETYPE");  // cubesim's own OpenBLAS chooses as it would for a user
    return;
  }
  setenv("OPENBLAS_CORETYPE", widest.c_str(), 1);
  execv("/proc/self/exe", argv);
  fail("the benchmark could not start itself again");
}

struct Target {
  std::string figure;
  double limit;
  bool at_least = false;

  std::string verdict(double measured) const {
    return fmt::format("{} {} {}: {}", figure, at_least ? ">=" : "<=", limit,
                       (at_least ? measured >= limit : measured <= limit) ? "met" : "MISSED");
  }
};

struct Row {
  std::string name, arguments;
  std::function<Usage()> baseline = {};  // measured just before each run
  std::vector<Target> targets = {};
  double elements = 0;  // the vector unit's work, if the run is to be given as a time for each
};

void measure(const std::string& binary, const Row& row, benchmark::State& state) {
  Usage own;
  Usage base;
  for ([[maybe_unused]] auto iteration : state) {
    for (int round = 0; round < kRounds; ++round) {
      if (row.baseline) base.keep_best(row.baseline());
      own.keep_best(run(binary, row.arguments));
    }
    state.SetIterationTime(own.wall);
  }
  benchmark::UserCounters& figures = state.counters;
  figures.insert({{"MiB", own.mib}, {"wall_s", own.wall}, {"cpu_s", own.cpu}});
  if (row.elements > 0) figures["cpu_ns_per_element"] = own.cpu * 1e9 / row.elements;
  if (row.baseline) figures.insert({{"cpu_ratio", own.cpu / base.cpu}, {"speedup", base.wall / own.wall}});
  if (base.mib > 0) figures["memory_ratio"] = own.mib / base.mib;
  std::vector<std::string> verdicts;
  for (const Target& target : row.targets) verdicts.push_back(target.verdict(figures.at(target.figure)));
  state.SetLabel(join(verdicts, "; "));
}

class Rows {
 public:
  Rows(std::string binary, std::filesystem::path folder)
      : binary_(std::move(binary)), folder_(std::move(folder)) {}

  void add_all() const {
    against_sgemm();
    two_threads();
    small_runs();
    ten_times();
    other_kernels();
  }

 private:
  inline static const std::string kTwin = "run " CUBESIM_ROOT "/tests/end_to_end/cxx/same_gemm";
  inline static const std::string kElementwise =
      "run " CUBESIM_ROOT "/tests/benchmarks/elementwise.tile --threads 1";

  void add(const Row& row) const {
    benchmark::RegisterBenchmark(row.name.c_str(),
                                 [binary = binary_, row](auto& state) { measure(binary, row, state); })
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }

  std::function<Usage()> other_run(const std::string& arguments) const {
    return [binary = binary_, arguments] { return run(binary, arguments); };
  }

  static std::string cubed(int side, const std::string& more) {
    return fmt::format("matmul --m {0} --n {0} --k {0} {1}", side, more);
  }

  void against_sgemm() const {
    const auto add_cube = [&](const std::string& name, int side, const std::string& more,
                              const std::vector<Target>& targets) {
      add({fmt::format("{}/{}", name, side), cubed(side, more + " --threads 1"),
           [side] { return sgemm(side); }, targets});
    };
    add_cube("timing-only", 6144, "--timing-only --chip 910c", {{"cpu_ratio", 0.05}, {"MiB", 64}});
    add_cube("no-verify-f16", 2048, "--no-verify", {});
    add_cube("no-verify-f16", 4096, "--no-verify", {{"cpu_ratio", 1.5}});
    add_cube("no-verify-bf16", 4096, "--no-verify --dtype bf16", {{"cpu_ratio", 1.5}});
    add_cube("no-verify-mxfp8", 4096, "--no-verify --chip 950pr --mx --dtype e4m3", {});
    add_cube("no-verify-mxfp4", 4096, "--no-verify --chip 950pr --mx --dtype e2m1", {{"cpu_ratio", 1.5}});
    add_cube("no-verify-s8", 4096, "--no-verify --dtype s8", {{"cpu_ratio", 1.0}});
    add_cube("verified-f16", 4096, "--dtype f16", {{"cpu_ratio", 3.0}});
    add_cube("verified-mxfp4", 4096, "--chip 950pr --mx --dtype e2m1", {{"cpu_ratio", 3.0}});
    add_cube("verified-s8", 4096, "--dtype s8", {{"cpu_ratio", 3.0}});
  }

  void two_threads() const {
    const auto add_pair = [&](const std::string& name, const std::string& arguments) {
      add({"two-threads/" + name,
           arguments + " --threads 2",
           other_run(arguments + " --threads 1"),
           {{.figure = "speedup", .limit = 1.7, .at_least = true}}});
    };
    add_pair("no-verify", cubed(4096, "--no-verify"));
    add_pair("verified", cubed(4096, "--dtype f16"));
  }

  void small_runs() const {
    add({"small/verified-256", cubed(256, "--threads 2"), {}, {{"wall_s", 0.05}}});
    add({"small/verified-decode", "matmul --m 16 --n 8192 --k 8192 --dtype bf16 --threads 2"});
    std::string table = "m,n,k\n";
    for (int row = 0; row < 1000; ++row)
      table += fmt::format("{},{},{}\n", 64 + row % 10 * 48, 64 + row / 10 % 10 * 48, 64 + row / 100 * 48);
    const std::string path = folder_ / "rows.csv";
    write_file(path, table);
    const std::string sweep = "sweep " + path + " --timing-only --threads ";
    add({"small/1000-rows", sweep + "2", other_run(sweep + "1"), {{"wall_s", 3}}});
  }

  // Products in a row, each of which reads what the one before it wrote.
  std::string chain_of(int launches) const {
    std::string text = "version: 1\nbuffers: {x: 'f16[512, 512]', y: 'f16[512, 512]', w: 'f16[512, 512]'}\n";
    text += "launches:\n";
    for (int i = 0; i < launches; ++i) {
      text += fmt::format("  - {{name: step{}, program: '{}', blocks: 8, args: [{}, 512, 512, 512]}}\n", i,
                          CUBESIM_ROOT "/examples/gemm.tile", i % 2 == 0 ? "x, w, y" : "y, w, x");
    }
    const std::string path = folder_ / fmt::format("chain-{}.yaml", launches);
    write_file(path, text);
    return "run " + path + " --threads 1";
  }

  void ten_times() const {
    const auto add_pair = [&](const std::string& name, const std::string& small, const std::string& large) {
      add({"ten-times/" + name, large, other_run(small), {{"cpu_ratio", 10}, {"memory_ratio", 10}}});
    };
    const std::string gemm =
        "matmul --no-verify --threads 1 --split-k 1 --m 1536 --n 1024 --k 2048 --batch 1";
    for (const std::string more : {"m 15360", "k 20480", "batch 10"})
      add_pair("gemm-" + split(more, " ")[0], gemm, fmt::format("{} --{}", gemm, more));
    const std::string vector = kElementwise + " --arg passes=2 --blocks ";
    add_pair("vector", vector + "48", vector + "480");
    add_pair("chain", chain_of(20), chain_of(200));
    const std::string cxx = kTwin + ".cpp --blocks 24 --threads 1 --arg n=1024 --arg k=2048 --arg m=";
    add_pair("cxx", cxx + "1536", cxx + "15360");
  }

  void other_kernels() const {
    add({"timing-only/16384", cubed(16384, "--timing-only --chip 910c")});
    add({.name = "vector-elementwise", .arguments = kElementwise, .elements = 4.0 * 4096 * 32 * 16 * 48});
    add({"vector-flash-attention",
         "run " CUBESIM_ROOT "/examples/pto/flash_attention.pto --blocks 24 --arg S=8192 --threads 2"});
    const std::string sizes = " --blocks 24 --threads 2 --arg m=4096 --arg n=4096 --arg k=4096";
    const auto as_tile = other_run(kTwin + ".tile" + sizes);
    add({"cxx-over-tile/ascend-c", kTwin + ".cpp" + sizes, as_tile, {{"cpu_ratio", 1.2}}});
    add({"cxx-over-tile/pto",
         "run " CUBESIM_ROOT "/examples/gemm_pto.cpp" + sizes,
         as_tile,
         {{"cpu_ratio", 1.2}}});
    add({"cxx-cached", "run " CUBESIM_ROOT "/examples/ascend_c/add_queues.asc", {}, {{"cpu_s", 0.3}}});
  }

  std::string binary_;
  std::filesystem::path folder_;
};

}  // namespace
}  // namespace cubesim

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  cubesim::give_sgemm_the_widest_vectors(argv);
  benchmark::AddCustomContext(
      "sgemm", fmt::format("{} kernel, {} thread", openblas_get_corename(), openblas_get_num_threads()));
  const int64_t targets = hwy::SupportedTargets();
  benchmark::AddCustomContext("cubesim's vectors", hwy::TargetName(targets & -targets));
  const auto folder = std::filesystem::temp_directory_path() / fmt::format("cubesim-bench-{}", getpid());
  std::filesystem::create_directory(folder);
  cubesim::Rows(argv[1], folder).add_all();
  benchmark::RunSpecifiedBenchmarks(argc > 2 ? argv[2] : ".");
  std::filesystem::remove_all(folder);
}
