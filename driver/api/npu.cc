#include "cubesim/npu.h"

#include "base/text.h"
#include "driver/api/platform_timing.h"
#include "driver/api/result.h"
#include "driver/api/tlm_memory.h"
#include "driver/cxx/compile.h"
#include "driver/launch/launch_program.h"
#include "driver/launch/outputs.h"
#include "driver/programs/binding.h"
#include "sim/interpreter/interpreted_program.h"

namespace cubesim {
namespace {

std::vector<TlmMemory::Argument> arguments_at(const std::map<std::string, uint64_t>& addresses,
                                              const ProgramCall& call) {
  const Program& program = *call.program;
  const std::vector<ArgumentUse> uses = argument_uses(program);
  std::vector<TlmMemory::Argument> arguments;
  for (const size_t i : call.buffer_arguments()) {
    const std::string& name = program.arguments[i].name;
    const Bytes size = call.arguments[i].size;
    const auto address = addresses.find(name);
    if (size > Bytes(0) && address == addresses.end())
      fail("{}: the argument '{}' has no address; add it to `addresses`", program.file, name);
    arguments.push_back({.name = name,
                         .address = size > Bytes(0) ? address->second : 0,
                         .size = size,
                         .written = uses[i].written});
  }
  return arguments;
}

const std::string kMemoryTiming = "memory-timing";

// It is no flag of `run`, so it is taken out before the rest are read.
bool take_platform_timing(std::multimap<std::string, std::string>& options) {
  const auto given = options.extract(kMemoryTiming);
  return given && choose(kMemoryTiming, given.mapped(), {"chip", "platform"}) == 1;
}

// Holds a launch's memory where invalidations will find it, however the launch ends.
class LaunchInProgress {
 public:
  LaunchInProgress(TlmMemory*& current, TlmMemory& memory) : current_(current) { current_ = &memory; }
  LaunchInProgress(const LaunchInProgress&) = delete;
  LaunchInProgress& operator=(const LaunchInProgress&) = delete;
  ~LaunchInProgress() { current_ = nullptr; }

 private:
  TlmMemory*& current_;
};

}  // namespace

class Npu::Parts : public tlm::tlm_bw_transport_if<> {
 public:
  explicit Parts(std::multimap<std::string, std::string> given)
      : timing(take_platform_timing(given) ? platform_timing() : nullptr),
        options(options_for(kRun, given)),
        setup(simulation_request(options)),
        device(setup.chip, {.groups = setup.cores, .vector_cores = true}, Device::Host::kPlatform,
               timing.get()) {}

  std::unique_ptr<PlatformTiming> platform_timing() {
    return std::make_unique<PlatformTiming>("platform_timing", [this](tlm::tlm_command command, Bytes address,
                                                                      Bytes length, sc_core::sc_time& delay) {
      memory->time_row(command, address, length, delay);
    });
  }

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override {
    if (memory != nullptr) memory->invalidate(first, last);
  }

  std::unique_ptr<PlatformTiming> timing;  // null while the chip's own L2 and HBM give the time
  Options options;
  Setup setup;
  Device device;
  TlmMemory* memory = nullptr;  // of the launch in progress, from the start of its delay
};

Npu::Npu(const sc_core::sc_module_name& name, const std::multimap<std::string, std::string>& options)
    : sc_module(name), parts_(std::make_unique<Parts>(options)) {
  gm.bind(*parts_);
}

Npu::~Npu() = default;

Result Npu::run(const std::string& program_path, const std::map<std::string, uint64_t>& addresses,
                const std::multimap<std::string, std::string>& options) {
  if (parts_->memory != nullptr) fail("{} is still running a launch; wait for it to return", name());
  if (options.contains(kMemoryTiming))
    fail("the memory's timing is fixed when the module is built; give '{}' to its constructor",
         kMemoryTiming);
  const Options own = options_for(kRun, options);
  for (const char* flag : {"chip", "set", "cores"}) {
    if (own.has(flag)) fail("the chip is fixed when the module is built; give '{}' to its constructor", flag);
  }
  Options all = parts_->options;
  all.overlay(own);
  for (const char* flag : {"expect", "save", "l2", "what-if"}) {
    if (all.has(flag))
      fail("'{}' does not apply inside a platform, whose memory holds the data; drop it", flag);
  }
  const ViewRequest views = view_request(all);
  Setup setup(simulation_request(all));
  // A timed write reads the bytes, so no other thread may be changing them.
  if (parts_->timing) setup.threads = 1;
  const RunRequest request = run_request(all);
  // The platform's chip runs it, whichever the file names.
  ChipRequest chip = simulation_request(all).chip;
  if (!chip.name) chip.name = setup.chip.name;
  if (is_cxx(program_path))
    fail(
        "{} is C++, which runs in a process of its own and so cannot use a platform's memory; give a tile "
        "program",
        program_path);
  const Program program = read_program(program_path, request, chip);
  InputFiles inputs(all);
  inputs.add_program(program_path, program.chip);
  check_output_paths(views.files, inputs);
  BoundProgram bound = bind_arguments(program, setup, request);
  TlmMemory memory(gm, arguments_at(addresses, bound.call), !parts_->timing);
  const LaunchInProgress launch(parts_->memory, memory);
  sc_core::wait(setup.launch_us({.kernels = InterpretedProgram(bound.call, setup.chip).kernels()}),
                sc_core::SC_US);
  Finished finished = launch_program(bound.call, memory, setup, views, {.device = &parts_->device});
  if (parts_->timing) parts_->timing->rethrow_failure();
  for (const std::string& note : bound.notes) finished.report.add_notes(note);
  settle_status(finished.report, setup.strict);
  emit_program(program, request, views.files);
  write_views(finished, views.files);
  return result_of(finished);
}

}  // namespace cubesim
