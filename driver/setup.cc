#include "driver/setup.h"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "driver/tensors/tensor_file.h"

namespace cubesim {
namespace {

constexpr double kShareOfHostMemory = 0.8;

Bytes memory_limit(const Options& options) {
  if (const auto gib = options.real("max-memory")) {
    if (*gib <= 0 || *gib > 1e6) fail("--max-memory is {}; give a positive number of GiB", *gib);
    return Bytes(static_cast<int64_t>(*gib * 0x1p30));
  }
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  // A container's cap.
  if (double cap = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> cap) bytes = std::min(bytes, cap);
  return Bytes(static_cast<int64_t>(bytes * kShareOfHostMemory));
}

void require_folder(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::path existing = fs::absolute(path, ignored);
  while (existing.has_relative_path() && !fs::exists(existing, ignored)) existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored))
    fail("cannot write into {}: {} is not a folder; choose another path", path, existing.string());
  located("--msprof " + path, [&] { require_writable(existing / "cubesim-trial"); });
}

}  // namespace

ChipFile chip_file(const Options& options, const std::string& fallback) {
  ChipFile file = ChipFile::load(options.text("chip").value_or(fallback.empty() ? "910b2" : fallback));
  const auto changes = options.pairs("set");
  if (!changes.empty()) file.set("calibration", "", "a field was changed");
  for (const auto& change : changes)
    located("--set " + change.first, [&] { file.set(change.first, change.second); });
  return file;
}

int thread_count(const Options& options) {
  return static_cast<int>(options.integer("threads", 1, 1024).value_or(host_threads()));
}

Setup::Setup(const Options& options, const std::string& fallback_chip)
    : chip(chip_file(options, fallback_chip).chip()),
      cores(static_cast<int>(options.integer("cores", 1, chip.cores).value_or(chip.cores))),
      values(!options.on("timing-only")),
      verify(values && !options.on("no-verify")),
      strict(options.on("strict")),
      saturate(options.on("saturate")),
      warm_l2(options.choice("l2", {"cold", "warm"}) == 1),
      launch_us(options.choice("launch", {"bare", "library"}) == 0 ? chip.timing.launch_us
                                                                   : chip.timing.library_launch_us),
      seed(options.integer("seed", INT64_MIN, INT64_MAX).value_or(0)),
      threads(thread_count(options)),
      max_steps(options.integer("max-steps", 1, INT64_MAX).value_or(kDefaultMaxSteps)),
      max_memory(memory_limit(options)) {}

Launch Setup::launch(const Program& program) const {
  return {.program = &program,
          .arguments = std::vector<Binding>(program.arguments.size()),
          .cores = cores,
          .values = values,
          .warm_l2 = warm_l2,
          .saturate = saturate,
          .threads = threads,
          .max_steps = max_steps};
}

void Setup::require_room(Bytes on_chip, Bytes on_host) const {
  if (on_chip > chip.capacity[Space::kGm]) {
    fail(
        "the tensors take {}, past the limit of {}'s memory, {}; use a smaller problem, or raise it with "
        "--set memory_gib=N",
        size_text(on_chip), chip.name, size_text(chip.capacity[Space::kGm]));
  }
  // The L2 model keeps four bytes for each line of GM.
  const Bytes needed = (values ? on_host : Bytes()) + Bytes(on_chip.count() / 128);
  if (needed > max_memory) {
    fail(
        "the tensors take {} of host memory, past the limit of {}; use --timing-only, or raise the limit "
        "with --max-memory GIB",
        size_text(needed), size_text(max_memory));
  }
}

void check_output_paths(const Options& options) {
  std::map<std::string, std::string> taken;
  const auto claim = [&](const std::string& flag, const std::string& path) {
    if (path == "-" && flag != "json" && flag != "csv" && flag != "emit")
      fail("--{} cannot go to standard output; name a file", flag);
    if (const auto [other, is_new] = taken.emplace(path, flag); !is_new && path != "/dev/null")
      fail("--{} and --{} both write {}; give each its own file", other->second, flag, path);
    require_writable(path);
  };
  for (const char* flag : {"json", "html", "trace", "csv", "junit", "emit", "out", "update"}) {
    if (options.has(flag)) claim(flag, *options.text(flag));
  }
  if (const auto path = options.text("emit");
      path && *path != "-" && extension_of(*path) != ".tile" && extension_of(*path) != ".pb") {
    fail("cannot save a program as {}; end the name with .tile or .pb", *path);
  }
  for (const auto& [name, path] : options.pairs("save")) {
    claim("save", path);
    require_tensor_path(path);
  }
  if (options.has("msprof")) require_folder(*options.text("msprof"));
}

}  // namespace cubesim
