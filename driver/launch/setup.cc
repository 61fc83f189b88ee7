#include "driver/launch/setup.h"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "base/text.h"

namespace cubesim {
namespace {

constexpr double kShareOfHostMemory = 0.8;

Bytes usual_memory_limit() {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  // A container's cap.
  if (double cap = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> cap) bytes = std::min(bytes, cap);
  return Bytes(static_cast<int64_t>(bytes * kShareOfHostMemory));
}

}  // namespace

ChipFile chip_file(const ChipRequest& request, const std::string& fallback) {
  ChipFile file = ChipFile::load(request.name.value_or(fallback.empty() ? "910b2" : fallback));
  if (!request.changes.empty()) file.set("calibration", "", "a field was changed");
  for (const Assignment& change : request.changes)
    located("--set " + change.name, [&] { file.set(change.name, change.value); });
  return file;
}

Setup::Setup(const SimulationRequest& request, const std::string& fallback_chip)
    : chip_fields(chip_file(request.chip, fallback_chip)),
      chip(chip_fields.chip()),
      cores(request.cores ? static_cast<int>(request.cores->at_most(chip.cores)) : chip.cores),
      values(!request.timing_only),
      verify(values && !request.no_verify.get()),
      strict(request.strict),
      saturate(request.saturate),
      warm_l2(request.l2 == L2Start::kWarm),
      what_if(request.what_if),
      stands_alone(request.stands_alone),
      launch{.library = request.launch == LaunchCost::kLibrary},
      sync(request.sync == SyncTiming::kIdeal ? FlaglessSync::kIdeal : FlaglessSync::kAssembler),
      replays(request.replays),
      seed(request.seed),
      threads(request.host.thread_count()),
      max_steps(request.max_steps),
      max_memory(request.max_memory ? *request.max_memory : usual_memory_limit()) {}

LaunchKind Setup::kind_of(const Launch& of) const {
  LaunchKind kind = launch;
  kind.mixed = !of.kernels.empty() && of.kernels.front()->info().is_mixed();
  kind.cores = std::min(of.groups_on(chip), cores);
  return kind;
}

Setup Setup::timing_only() const {
  Setup setup = *this;
  setup.values = false;
  setup.verify = false;
  setup.what_if = false;
  setup.stands_alone = false;
  return setup;
}

ProgramCall Setup::call_of(const Program& program) const {
  return {.program = &program,
          .arguments = std::vector<Binding>(program.arguments.size()),
          .saturate = saturate,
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
  const Bytes needed =
      (values ? on_host : Bytes()) + Bytes(4) * (on_chip.count() / chip.timing.line().count());
  if (needed > max_memory) {
    fail(
        "the tensors take {} of host memory, past the limit of {}; use --timing-only, or raise the limit "
        "with --max-memory GIB",
        size_text(needed), size_text(max_memory));
  }
}

}  // namespace cubesim
